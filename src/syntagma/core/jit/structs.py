"""Kernel state as a struct: one NumPy record, which is passed as a single pointer."""

from typing import Any

import numpy as np

from syntagma.core.arrays import CACHE_LINE_BYTES, UInt8Array, allocate_aligned

# Fields are attributes, both in Python and in kernels, which type checkers cannot verify.
type Struct = Any

_WORD_BYTES = 8


def define_struct(**fields: Any) -> np.dtype[np.void]:
    """Return an aligned struct dtype. A field is `int`, a struct dtype, or `(dtype, shape)`."""
    dtypes = [np.dtype(np.int64 if field is int else field) for field in fields.values()]
    offsets, size = [], 0
    for dtype in dtypes:
        size += -size % _choose_alignment(dtype.itemsize)
        offsets.append(size)
        size += dtype.itemsize
    size += -size % _choose_alignment(size)
    return np.dtype(
        {"names": list(fields), "formats": dtypes, "offsets": offsets, "itemsize": size}
    )


def _choose_alignment(size: int) -> int:
    return CACHE_LINE_BYTES if size >= 2 * CACHE_LINE_BYTES else _WORD_BYTES


def allocate_struct(dtype: np.dtype[np.void]) -> Struct:
    """Return a zeroed, cache-aligned struct. Pages that are never touched use no memory."""
    return allocate_struct_bytes(dtype).view(dtype, np.recarray)[0]


def allocate_struct_bytes(dtype: np.dtype[np.void]) -> UInt8Array:
    """Return the bytes of a new struct, for a kernel that calls `view(dtype)` itself.

    Passing a large struct from Python takes about 10 µs, and passing its bytes well under 1.
    """
    return allocate_aligned(dtype.itemsize, dtype=np.uint8)
