import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.fixed_point import add_scaled, compute_dot_product
from syntagma.core.jit.structs import allocate_struct, define_struct


@tight_kernel
def apply_intrinsics(vectors, step):
    product = compute_dot_product(vectors.weights, vectors.inputs)
    add_scaled(vectors.weights, vectors.inputs, step)
    return product, hash_integers(product, step)


@given(st.integers(0, 2**32), st.integers(-(2**31), 2**31 - 1))
def test_intrinsics_wrap_on_overflow_like_numpy(seed, step):
    vectors = allocate_struct(define_struct(weights=(np.int32, 32), inputs=(np.int32, 32)))
    weights, inputs = np.random.default_rng(seed).integers(-(2**31), 2**31, (2, 32), np.int32)
    vectors.weights, vectors.inputs = weights, inputs
    product, digest = apply_intrinsics(vectors, step)
    assert product == ((weights >> 4) * inputs).sum(dtype=np.int32)
    assert (vectors.weights == weights + ((inputs * np.int32(step) + 2**15) >> 16)).all()
    state = 2
    for part in (product, step, 0):
        state = (state + part) * 0x9E3779B97F4A7C15 % 2**64
        state ^= state >> 32
    assert digest % 2**64 == state
