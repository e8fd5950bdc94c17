"""The settings and arrays that a model file stores, and their validation on loading."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntagma.core.errors import InputError

# Marks an array that is memory-mapped if it is large, so that loading does not read it.
MAPPED_PREFIX = "mapped/"


class CorruptModelError(InputError):
    """A model file is malformed, or its contents are inconsistent."""


def check_integrity(condition: bool | np.bool_, message: str) -> None:
    """Raise `CorruptModelError` with `message` unless `condition` holds."""
    if not condition:
        raise CorruptModelError(message)


@dataclass(frozen=True)
class ModelState:
    """The contents of a model file. The getters validate, because kernels do no bounds checks."""

    kind: str
    version: int
    settings: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]
    # For each array that was mapped, the CRC-32 of its header, and that of header and data.
    checksums: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def get_setting[Value](self, name: str, expected_type: type[Value]) -> Value:
        """Return the setting `name`, which must be of `expected_type` and, if a float, finite."""
        value = self.settings.get(name)
        if not isinstance(value, expected_type):
            raise CorruptModelError(f"the setting '{name}' is missing or of the wrong type")
        check_integrity(
            not isinstance(value, float) or math.isfinite(value), f"'{name}' is not finite"
        )
        return value

    def get_array[Element: np.generic](
        self,
        name: str,
        dtype: type[Element],
        shape: tuple[int | None, ...],
        *,
        minimum: float = -math.inf,
        below: float = math.inf,
    ) -> NDArray[Element]:
        """Return the array `name`, whose values must be finite and in `[minimum, below)`.

        `None` in `shape` allows any length along that axis.
        """
        values = self._get_typed_array(name, dtype, shape)
        if values.size:
            smallest, largest = float(values.min()), float(values.max())
            is_in_range = math.isfinite(smallest) and minimum <= smallest and largest < below
            check_integrity(is_in_range, f"the array '{name}' has values out of range")
        return values

    def get_mapped_array[Element: np.generic](
        self, name: str, dtype: type[Element], shape: tuple[int | None, ...]
    ) -> NDArray[Element]:
        """Return a mapped array without reading it. Its users must be safe for any values."""
        return self._get_typed_array(MAPPED_PREFIX + name, dtype, shape)

    def verify_mapped_arrays(self) -> None:
        """Read all mapped arrays and compare their checksums, which loading skips."""
        for name, (initial, expected) in self.checksums.items():
            is_intact = zlib.crc32(self.arrays[name].data, initial) == expected
            check_integrity(is_intact, f"the model is damaged: '{name}' has the wrong checksum")

    def _get_typed_array[Element: np.generic](
        self, name: str, dtype: type[Element], shape: tuple[int | None, ...]
    ) -> NDArray[Element]:
        check_integrity(name in self.arrays, f"the array '{name}' is missing")
        values = self.arrays[name]
        if values.dtype != dtype:
            raise CorruptModelError(
                f"the array '{name}' must have dtype {np.dtype(dtype)}, not {values.dtype}"
            )
        if not _matches_shape(values.shape, shape):
            expected = str(shape).replace("None", "any")
            raise CorruptModelError(
                f"the array '{name}' must have shape {expected}, not {values.shape}"
            )
        return values


def _matches_shape(actual: tuple[int, ...], expected: tuple[int | None, ...]) -> bool:
    return len(actual) == len(expected) and all(
        expected_length in (None, length)
        for length, expected_length in zip(actual, expected, strict=True)
    )
