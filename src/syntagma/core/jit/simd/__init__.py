"""Explicit SIMD for kernels, where Numba's loop vectoriser does not apply."""
