"""Type aliases for NumPy arrays, by element type, and helpers for their memory layout."""

import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

type BoolArray = NDArray[np.bool_]
type UInt8Array = NDArray[np.uint8]
type Int16Array = NDArray[np.int16]
type Int32Array = NDArray[np.int32]
type Int64Array = NDArray[np.int64]
type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
type StructArray = NDArray[np.void]

CACHE_LINE_BYTES = 64


def compute_row_keys(matrix: np.ndarray) -> StructArray:
    """View each row as one opaque value, which `np.unique` sorts much faster than with `axis=0`."""
    row_bytes = matrix.shape[1] * matrix.itemsize
    return np.ascontiguousarray(matrix).view(f"V{row_bytes}").ravel()


def allocate_aligned(*shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return zeros that start on a cache line, so that no SIMD vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + CACHE_LINE_BYTES, dtype)
    offset = -buffer.ctypes.data % CACHE_LINE_BYTES // buffer.itemsize
    return buffer[offset : offset + size].reshape(shape)
