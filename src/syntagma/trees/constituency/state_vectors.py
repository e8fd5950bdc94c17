"""SIMD operations on rows of `MAX_STATES` float64 values, one for each latent state.

Numba does not vectorise loops this short. The arrays must be contiguous, and no row is checked.
"""

from typing import Any

import numpy as np

from syntagma.core.arrays import Float64Array, allocate_aligned
from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.codegen import emit_broadcast, emit_vector_pointer

MAX_STATES = 16


def allocate_rows(row_count: int) -> Float64Array:
    return allocate_aligned(row_count, MAX_STATES, dtype=np.float64)


def _emit_row_addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Address the rows that the first two pairs of (array, row) arguments select."""
    pointers = (
        emit_vector_pointer(context, builder, signature.args[index], arguments[index], MAX_STATES)
        for index in (0, 2)
    )
    return [
        builder.gep(pointer, [row]) for pointer, row in zip(pointers, arguments[1::2], strict=True)
    ]


@intrinsic
def add_scaled_row(
    _: Any, target: Any, target_row: Any, source: Any, source_row: Any, factor: Any
) -> Any:
    """Compute `target[target_row] += factor * source[source_row]`."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _emit_row_addresses(context, builder, signature, arguments)
        total, addend = (builder.load(address, align=8) for address in addresses)
        scaled = builder.fmul(addend, emit_broadcast(builder, arguments[4], MAX_STATES))
        builder.store(builder.fadd(total, scaled), addresses[0], align=8)

    return types.void(target, types.intp, source, types.intp, types.float64), generate


@intrinsic
def dot_rows(_: Any, left: Any, left_row: Any, right: Any, right_row: Any) -> Any:
    """Return `left[left_row] @ right[right_row]`, summed in a fixed order."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _emit_row_addresses(context, builder, signature, arguments)
        terms = builder.fmul(*(builder.load(address, align=8) for address in addresses))
        while width := terms.type.count // 2:
            mask_type = ir.VectorType(ir.IntType(32), width)
            masks = (mask_type(list(range(start, start + width))) for start in (0, width))
            terms = builder.fadd(*(builder.shuffle_vector(terms, terms, mask) for mask in masks))
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float64(left, types.intp, right, types.intp), generate


def sum_rows(values: Float64Array, group_ids: np.ndarray, group_count: int) -> Float64Array:
    """Add up the rows of `values` by group."""
    sums = allocate_rows(group_count)
    _add_rows(sums, group_ids.astype(np.int64, copy=False), np.ascontiguousarray(values))
    return sums


@tight_kernel
def _add_rows(sums: Float64Array, group_ids: np.ndarray, values: Float64Array) -> None:
    for row in range(len(values)):
        add_scaled_row(sums, group_ids[row], values, row, 1.0)
