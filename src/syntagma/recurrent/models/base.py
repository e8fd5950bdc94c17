"""The base class of all networks: storage, the report and sampling."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import format_count
from syntagma.core.generalisation import Estimate
from syntagma.core.linalg import log_softmax
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import split_range
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary
from syntagma.model import Model, ModelContents
from syntagma.recurrent import report
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch, advance_states
from syntagma.recurrent.algorithms.weights import START, Weights
from syntagma.report import Page

_METHOD_NAMES = {"dual": "Dual", "elman": "Elman", "lstm": "LSTM"}
_SAMPLING_BATCH_SIZE = 256
# Above any trained weight, and far below where an overflow would invalidate a certificate.
_MAX_WEIGHT = 1e8


@dataclass(frozen=True, eq=False, repr=False)
class Network(Model):
    """A trained recurrent network. `learn` and `syntagma.load` return one of its subclasses.

    Attributes
    ----------
    kind : str
        The kind of data that it reads, which determines its class.
    symbols : Vocabulary
        The input symbols.
    estimate : Estimate or None
        For labelled data, the estimated accuracy or RMSE on unseen data (`value`), the `baseline`
        of a constant prediction, and whether the network `is_better`.
    """

    kind: Any
    weights: Weights
    symbols: Vocabulary
    # The learning curve: rows of (update count, mean loss).
    curve: Float64Array
    # Some of the training data, for `extract` and the report.
    training_sample: SequenceBatch
    estimate: Estimate | None = field(default=None, kw_only=True)

    stored_kind = "network"
    format_version = 2
    # The values of `kind` that a subclass handles.
    _kinds: ClassVar[tuple[str, ...]] = ()

    def store(self) -> ModelContents:
        settings, arrays = self.weights.store()
        settings |= {"kind": self.kind, "symbols": list(self.symbols)}
        if self.estimate:
            settings |= self.estimate.store()
        training_sample = {
            "kept_codes": self.training_sample.codes,
            "kept_targets": self.training_sample.targets,
        }
        return settings, arrays | training_sample | {"curve": self.curve}

    @classmethod
    def restore(cls, stored: ModelState) -> Network:
        kind = stored.get_setting("kind", str)
        classes = {
            name: subclass for subclass in Network.__subclasses__() for name in subclass._kinds
        }
        check_integrity(kind in classes, "its kind of network is unknown")
        symbols = Vocabulary.restore(stored, "symbols")
        output_count = stored.get_array("output", np.float32, (None, None)).shape[1]
        codes = stored.get_array("kept_codes", np.int32, (None,), minimum=START, below=len(symbols))
        targets = stored.get_array(
            "kept_targets", np.int32, codes.shape, minimum=UNKNOWN_CODE, below=output_count
        )
        check_integrity(len(symbols) > 0, "it has no symbols")
        check_integrity(len(codes) > 0 and codes[0] == START, "its training sample is malformed")
        bounds = np.append(np.flatnonzero(codes == START), len(codes))
        training_sample = SequenceBatch(codes, bounds, targets)
        weights = Weights.restore(stored, len(symbols), output_count)
        max_weight = max(np.abs(layer).max(initial=0) for layer in weights.store()[1].values())
        check_integrity(max_weight < _MAX_WEIGHT, "its weights are out of range")
        curve = stored.get_array("curve", np.float64, (None, 2), minimum=0)
        fields = classes[kind]._restore_fields(stored, weights, symbols)
        estimate = Estimate.restore(stored)
        return classes[kind](
            kind, weights, symbols, curve, training_sample, *fields, estimate=estimate
        )

    @staticmethod
    @abstractmethod
    def _restore_fields(
        stored: ModelState, weights: Weights, symbols: Vocabulary
    ) -> tuple[Any, ...]:
        """Return the fields that the subclass adds, in their order."""

    def describe(self) -> Page:
        return report.build_page(self._get_view(), {})

    def _get_view(self) -> report.NetworkView:
        return report.NetworkView(
            self.name,
            self.summary(),
            self.kind,
            self.weights,
            self.symbols,
            self.curve,
            self.training_sample,
        )

    @property
    def name(self) -> str:
        units = format_count(self.weights.unit_count, "hidden unit")
        return f"{_METHOD_NAMES[self.weights.method]} network with {units}"

    def _sample_sequences(
        self, count: int, end: int, max_length: int, rng: np.random.Generator
    ) -> Iterator[Int32Array]:
        """Sample sequences by ancestral sampling, each until the code `end` or `max_length`."""
        for chunk in split_range(count, _SAMPLING_BATCH_SIZE):
            active_rows, states = np.arange(chunk.stop - chunk.start), None
            codes = np.full(len(active_rows), START, np.int32)
            steps: list[Int32Array] = []
            while len(active_rows) and len(steps) < max_length:
                logits, states = advance_states(self.weights, states, codes[None])
                # The last output is for unknown symbols.
                cumulative = np.exp(log_softmax(logits[0, :, :-1])).cumsum(axis=1)
                uniforms = rng.random((len(active_rows), 1))
                codes = (cumulative[:, :-1] < uniforms).sum(axis=1, dtype=np.int32)
                steps.append(np.full(chunk.stop - chunk.start, end, np.int32))
                steps[-1][active_rows] = codes
                is_active = codes != end
                active_rows = active_rows[is_active]
                states, codes = states[is_active], codes[is_active]
            yield from (row[row != end] for row in np.array(steps).T)
