"""Register-tiled matrix multiplication (GEMM) on float32 rows of whole SIMD blocks.

A step of a small network takes less time than a BLAS call, and for a large one BLAS repacks the
same weights at every step. Each entry is summed in a fixed order, whatever the sizes.
"""

from typing import Any

from syntagma.core.arrays import Float32Array
from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.blocks import BLOCK_WIDTH
from syntagma.core.jit.simd.codegen import emit_broadcast

_TILE_ROWS, _TILE_BLOCKS, _NARROW_TILE_ROWS = 4, 4, 8
# This many rows of the right factor stay in the L1 cache while the left factor is traversed.
_PANEL_DEPTH = 32


def round_up_to_block(width: int) -> int:
    return -(-width // BLOCK_WIDTH) * BLOCK_WIDTH


class _Matrix:
    """Generates LLVM IR that addresses a matrix, or a stack of matrices."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        from llvmlite import ir

        self._builder = builder
        self._array_type = array_type
        self._context = context
        self._array = context.make_array(array_type)(context, builder, value)
        self.vector = ir.VectorType(ir.FloatType(), BLOCK_WIDTH)

    def _get_pointer(self, row: Any, column: Any, row_offset: int, block_offset: int) -> Any:
        """Address an entry. In a stack, `block_offset` selects the matrix and not the block."""
        from numba.core import cgutils

        add, index = self._builder.add, row.type
        row = add(row, index(row_offset))
        is_stack = self._array_type.ndim > 2
        indices = (
            [index(block_offset), row, column]
            if is_stack
            else [row, add(column, index(block_offset * BLOCK_WIDTH))]
        )
        return cgutils.get_item_pointer(
            self._context, self._builder, self._array_type, self._array, indices
        )

    def get_block_pointer(
        self, row: Any, column: Any, row_offset: int = 0, block_offset: int = 0
    ) -> Any:
        pointer = self._get_pointer(row, column, row_offset, block_offset)
        return self._builder.bitcast(pointer, self.vector.as_pointer())

    def load_broadcast(self, row: Any, column: Any, row_offset: int) -> Any:
        return emit_broadcast(
            self._builder,
            self._builder.load(self._get_pointer(row, column, row_offset, 0)),
            BLOCK_WIDTH,
        )


def _make_tile_intrinsic(row_count: int, block_count: int) -> Any:
    """Return an intrinsic that adds terms `start` to `stop` to one tile, held in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        from llvmlite import ir
        from numba.core import cgutils

        total, left, right = (
            _Matrix(context, builder, signature.args[index], arguments[index]) for index in range(3)
        )
        row, column, start, stop = arguments[3:]
        multiply_add = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(total.vector, [total.vector] * 3),
            f"llvm.fmuladd.v{BLOCK_WIDTH}f32",
        )
        # Without AVX-512 the registers hold the sums of one block at a time.
        blocks_per_pass = block_count if "+avx512f" in context.codegen().magic_tuple()[2] else 1
        for first in range(0, block_count, blocks_per_pass):
            block_indices = range(first, first + blocks_per_pass)
            pointers = {
                (i, j): total.get_block_pointer(row, column, i, j)
                for i in range(row_count)
                for j in block_indices
            }
            accumulators = {
                cell: cgutils.alloca_once_value(builder, builder.load(pointer, align=4))
                for cell, pointer in pointers.items()
            }
            with cgutils.for_range(builder, stop, start) as loop:
                a = [left.load_broadcast(row, loop.index, i) for i in range(row_count)]
                b = {
                    j: builder.load(right.get_block_pointer(loop.index, column, 0, j), align=4)
                    for j in block_indices
                }
                for (i, j), accumulator in accumulators.items():
                    builder.store(
                        builder.call(multiply_add, [a[i], b[j], builder.load(accumulator)]),
                        accumulator,
                    )
            for cell, pointer in pointers.items():
                builder.store(builder.load(accumulators[cell]), pointer, align=4)

    def declare_tile(
        _: Any, c: Any, a: Any, b: Any, row: Any, column: Any, start: Any, stop: Any
    ) -> Any:
        from numba import types

        return types.void(c, a, b, *[types.intp] * 4), generate

    return intrinsic(declare_tile)


_add_wide_tile = _make_tile_intrinsic(_TILE_ROWS, _TILE_BLOCKS)
_add_wide_row = _make_tile_intrinsic(1, _TILE_BLOCKS)
# Each addition depends on the previous one, so a narrow tile needs more rows to hide latency.
_add_narrow_tile = _make_tile_intrinsic(_NARROW_TILE_ROWS, 1)
_add_narrow_pair = _make_tile_intrinsic(2, 1)
_add_narrow_row = _make_tile_intrinsic(1, 1)


@intrinsic
def _transpose_square(_: Any, result: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Transpose a square block, by one perfect shuffle of its rows for each bit of an index."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (
            _Matrix(context, builder, signature.args[index], arguments[index]) for index in range(2)
        )
        (row, column), half = arguments[2:], BLOCK_WIDTH // 2
        shuffle = [index // 2 + index % 2 * BLOCK_WIDTH for index in range(2 * BLOCK_WIDTH)]
        masks = [
            ir.VectorType(ir.IntType(32), BLOCK_WIDTH)(m)
            for m in (shuffle[:BLOCK_WIDTH], shuffle[BLOCK_WIDTH:])
        ]
        rows = [
            builder.load(source.get_block_pointer(column, row, index), align=4)
            for index in range(BLOCK_WIDTH)
        ]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
        for index, block in enumerate(rows):
            builder.store(block, target.get_block_pointer(row, column, index), align=4)

    return types.void(result, matrix, types.intp, types.intp), generate


@intrinsic
def ravel(_: Any, matrix: Any) -> Any:
    """Return a flat view of a contiguous matrix, without Numba's reference counting."""
    row = matrix.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        view = context.make_array(row)(context, builder)
        step = array.itemsize
        layout = {"shape": [array.nitems], "strides": [step], "itemsize": step}
        context.populate_array(view, data=array.data, meminfo=None, **layout)
        return view._getvalue()

    return (row(matrix), generate) if matrix.layout == "C" else None


@tight_kernel
def add_product(total: Float32Array, left: Float32Array, right: Float32Array) -> None:
    """Compute `total += left @ right`, over the shorter of the two inner dimensions."""
    row_count, column_count = total.shape
    depth = min(left.shape[1], len(right))
    wide_tile_end = row_count - row_count % _TILE_ROWS
    narrow_tile_end = row_count - row_count % _NARROW_TILE_ROWS
    wide_column_end = column_count - column_count % (_TILE_BLOCKS * BLOCK_WIDTH)
    for start in range(0, depth, _PANEL_DEPTH):
        stop = min(start + _PANEL_DEPTH, depth)
        for column in range(0, wide_column_end, _TILE_BLOCKS * BLOCK_WIDTH):
            for row in range(0, wide_tile_end, _TILE_ROWS):
                _add_wide_tile(total, left, right, row, column, start, stop)
            for row in range(wide_tile_end, row_count):
                _add_wide_row(total, left, right, row, column, start, stop)
        for column in range(wide_column_end, column_count, BLOCK_WIDTH):
            for row in range(0, narrow_tile_end, _NARROW_TILE_ROWS):
                _add_narrow_tile(total, left, right, row, column, start, stop)
            for row in range(narrow_tile_end, row_count - 1, 2):
                _add_narrow_pair(total, left, right, row, column, start, stop)
            if row_count % 2:
                _add_narrow_row(total, left, right, row_count - 1, column, start, stop)


@tight_kernel
def add_products(
    totals: Float32Array, left: Float32Array, right_factors: Float32Array, first_row: int
) -> None:
    """Add each `left @ right_factors[i]` to the rows of `totals[i]`, starting at `first_row`."""
    matrix_count, _, column_count = totals.shape
    row_count, depth = left.shape
    if matrix_count != _TILE_BLOCKS or column_count >= _TILE_BLOCKS * BLOCK_WIDTH:
        for index in range(matrix_count):
            add_product(
                totals[index][first_row : first_row + row_count], left, right_factors[index]
            )
        return
    # Together, the narrow matrices of an LSTM's four gates fill a wide tile.
    stack = totals[:, first_row:]
    wide_tile_end = row_count - row_count % _TILE_ROWS
    for column in range(0, column_count, BLOCK_WIDTH):
        for row in range(0, wide_tile_end, _TILE_ROWS):
            _add_wide_tile(stack, left, right_factors, row, column, 0, depth)
        for row in range(wide_tile_end, row_count):
            _add_wide_row(stack, left, right_factors, row, column, 0, depth)


@tight_kernel
def transpose(result: Float32Array, matrix: Float32Array) -> None:
    """Write the transpose of the leading rows of `matrix` to `result`."""
    for row in range(0, result.shape[0], BLOCK_WIDTH):
        for column in range(0, result.shape[1], BLOCK_WIDTH):
            _transpose_square(result, matrix, row, column)
