"""A classifier in an ONNX file, run by ONNX Runtime."""

from typing import Any

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError, truncate_text
from syntagma.core.extras import import_extra
from syntagma.core.io import files
from syntagma.core.io.files import FilePath

_INPUT_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
_FATAL_SEVERITY = 4


class OnnxFunction:
    """Maps symbols of shape [batch, length] to the model's first output."""

    def __init__(self, path: FilePath) -> None:
        runtime = import_extra("onnxruntime", "onnx", "an ONNX model")
        self.name = files.get_source_name(path)
        options = runtime.SessionOptions()
        # Batches are small, and threads could change a logit's rounding and so its label.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_SEVERITY
        contents = files.read_bytes(path)
        try:
            self._session = runtime.InferenceSession(contents, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its exceptions share no other base class.
            message = f"is not a self-contained ONNX model: {truncate_text(error, 200)}"
            raise InputError(message, file=self.name) from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or not _is_symbol_input(inputs[0]):
            actual = ", ".join(f"'{item.name}' {item.type} {item.shape}" for item in inputs)
            message = "must have one integer input of shape [batch, length], for any length"
            raise InputError(f"{message}, but has {actual or 'none'}", file=self.name)
        self._input = inputs[0]
        self._output_names = [self._session.get_outputs()[0].name]

    def __call__(self, symbols: Int64Array) -> np.ndarray:
        batch = symbols.astype(_INPUT_TYPES[self._input.type])
        batches = batch[:, None] if self._input.shape[0] == 1 else [batch]
        outputs = [self._session.run(self._output_names, {self._input.name: b})[0] for b in batches]
        return np.concatenate([np.atleast_1d(output) for output in outputs])


def _is_symbol_input(item: Any) -> bool:
    if item.type not in _INPUT_TYPES or len(item.shape) != 2:
        return False
    batch_size, length = item.shape
    return not isinstance(length, int) and (batch_size == 1 or not isinstance(batch_size, int))
