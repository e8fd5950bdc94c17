"""A sparse matrix of exact counts, delta-encoded in about three bytes per non-zero.

A row is a run of (gap, digit) entries. The gap is the difference from the previous column, starting
from -1. The digit is the count's least significant byte; entries with a gap of 0 carry its higher
bytes. A count of 0 bridges a gap that exceeds 16 bits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_offsets, partition_by_size

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The alias is lazy, so signatures can be inspected without the slow import of SciPy.
type CsrArray = csr_array

_MAX_GAP = 2**16 - 1
_MAX_DIGITS = 8
# De Bruijn multiplication maps each power of two to a distinct value of the top 6 bits.
_DE_BRUIJN = 0x03F79D71B4CB0A89
_EXPONENTS = np.argsort([(_DE_BRUIJN << exponent) >> 58 & 63 for exponent in range(64)])


class PackedRows(NamedTuple):
    """Encoded rows: row `i` is the entries `offsets[i]:offsets[i + 1]`."""

    offsets: Int64Array
    gaps: NDArray[np.uint16]
    digits: UInt8Array

    def slice_rows(self, rows: slice) -> PackedRows:
        return self._replace(offsets=self.offsets[rows.start : rows.stop + 1])


class RowAccumulator(NamedTuple):
    """A dense row accumulator; a two-level bitmap yields its non-zero columns in order."""

    sums: Int64Array
    bitmap: Int64Array
    summary_bitmap: Int64Array


class SumOperand(NamedTuple):
    """An operand of a sum, with its row (or -1) for each result row and its column map."""

    packed: PackedRows
    rows: Int32Array
    columns: Int32Array


@dataclass(frozen=True, eq=False)
class CountMatrix:
    packed: PackedRows
    width: int

    @classmethod
    def build(
        cls,
        fill: Callable[[slice, RowAccumulator, PackedRows], None],
        max_lengths: Int64Array,
        width: int,
        progress_label: str,
    ) -> CountMatrix:
        """Build a matrix in blocks of rows; `fill` accumulates and packs one block.

        Row `i` has at most `max_lengths[i]` non-zero columns.
        """
        capacities = np.minimum(max_lengths, width) * _MAX_DIGITS + width // _MAX_GAP

        def pack_block(rows: slice) -> PackedRows:
            accumulator = RowAccumulator(
                *(np.zeros((width >> shift) + 1, np.int64) for shift in (0, 6, 12))
            )
            size, offsets = capacities[rows].sum(), np.zeros(rows.stop - rows.start + 1, np.int64)
            block = PackedRows(offsets, np.empty(size, np.uint16), np.empty(size, np.uint8))
            fill(rows, accumulator, block)
            return block

        # A bytearray grows in place; concatenating blocks would double the peak memory.
        lengths, gaps, digits = bytearray(), bytearray(), bytearray()
        blocks = partition_by_size(compute_offsets(max_lengths), max(1 << 18, width))
        with Progress(progress_label, len(blocks)) as progress:
            for block in map_blocks(pack_block, blocks):
                lengths += np.diff(block.offsets).data
                gaps += block.gaps[: block.offsets[-1]].data
                digits += block.digits[: block.offsets[-1]].data
                progress.advance()
        offsets = compute_offsets(np.frombuffer(lengths, np.int64))
        packed = PackedRows(
            offsets, np.frombuffer(gaps, np.uint16), np.frombuffer(digits, np.uint8)
        )
        return cls(packed, width)

    @classmethod
    def sum(cls, first: SumOperand, second: SumOperand, width: int) -> CountMatrix:
        def fill_block(rows: slice, accumulator: RowAccumulator, block: PackedRows) -> None:
            _sum_rows(rows.start, first, second, accumulator, block)

        operands = (first, second)
        max_lengths = [
            np.append(np.diff(operand.packed.offsets), 0)[operand.rows] for operand in operands
        ]
        return cls.build(fill_block, max_lengths[0] + max_lengths[1], width, "Adding counts")

    @classmethod
    def restore(cls, stored: ModelState, row_count: int, width: int) -> CountMatrix:
        gaps = stored.get_array("count_gaps", np.uint16, (None,))
        digits = stored.get_array("count_digits", np.uint8, gaps.shape)
        offsets = restore_offsets(stored, "count_offsets", row_count, len(gaps))
        for rows in partition_by_size(offsets):
            starts = np.unique(offsets[rows.start : rows.stop + 1])
            block, row_starts = gaps[starts[0] : starts[-1]], starts[:-1] - starts[0]
            row_extents = np.add.reduceat(block, row_starts, dtype=np.int64)
            check_integrity(block[row_starts].all(), "a row of counts starts with a gap of 0")
            check_integrity((row_extents <= width).all(), "a count's column is out of range")
        return cls(PackedRows(offsets, gaps, digits), width)

    def store(self) -> dict[str, np.ndarray]:
        offsets, gaps, digits = self.packed
        return {"count_offsets": offsets, "count_gaps": gaps, "count_digits": digits}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.packed)

    def split_rows(self, row_count: int) -> list[slice]:
        """Split the first `row_count` rows into blocks small enough to unpack."""
        return partition_by_size(self.packed.offsets[: row_count + 1])

    def unpack(self, rows: slice, width: int) -> tuple[Int64Array, Int32Array, Int64Array]:
        """Return the CSR offsets, columns and counts of `rows`, below column `width`."""
        packed = self.packed.slice_rows(rows)
        offsets, size = np.zeros_like(packed.offsets), packed.offsets[-1] - packed.offsets[0]
        columns, counts = np.empty(size, np.int32), np.empty(size, np.int64)
        _unpack_rows(packed, width, offsets, columns, counts)
        return offsets, columns[: offsets[-1]], counts[: offsets[-1]]

    def to_csr(self, rows: slice, width: int) -> CsrArray:
        """Return the result of `unpack` as a SciPy array."""
        from scipy.sparse import csr_array

        offsets, columns, counts = self.unpack(rows, width)
        return csr_array((counts, columns, offsets), shape=(len(offsets) - 1, width))


def restore_offsets(stored: ModelState, name: str, row_count: int, entry_count: int) -> Int64Array:
    offsets = stored.get_array(name, np.int64, (row_count + 1,), minimum=0)
    in_order = offsets[0] == 0 and offsets[-1] == entry_count and (np.diff(offsets) >= 0).all()
    check_integrity(in_order, f"the array '{name}' is out of order")
    return offsets


@tight_kernel
def accumulate(accumulator: RowAccumulator, column: int, count: int) -> None:
    # Unsigned indices avoid Numba's check for negative indices.
    accumulator.sums[np.uint64(column)] += count
    accumulator.bitmap[np.uint64(column >> 6)] |= 1 << (column & 63)
    accumulator.summary_bitmap[np.uint64(column >> 12)] |= 1 << (column >> 6 & 63)


@tight_kernel
def pack_row(accumulator: RowAccumulator, block: PackedRows, row: int) -> None:
    """Encode the accumulator as row `row` of `block`, and clear it."""
    position, previous = block.offsets[row], -1
    for high in range(len(accumulator.summary_bitmap)):
        while accumulator.summary_bitmap[high]:
            middle = high << 6 | _pop_lowest_bit(accumulator.summary_bitmap, high)
            while accumulator.bitmap[middle]:
                column = middle << 6 | _pop_lowest_bit(accumulator.bitmap, middle)
                position = _pack_entry(block, position, column - previous, accumulator.sums[column])
                accumulator.sums[column], previous = 0, column
    block.offsets[row + 1] = position


@tight_kernel
def _pop_lowest_bit(bits: Int64Array, index: int) -> int:
    """Clear the lowest set bit of `bits[index]` and return its position."""
    lowest = bits[index] & -bits[index]
    bits[index] ^= lowest
    return int(_EXPONENTS[np.uint64(lowest) * np.uint64(_DE_BRUIJN) >> np.uint64(58)])


@tight_kernel
def _pack_entry(block: PackedRows, position: int, gap: int, count: int) -> int:
    """Write one count at `position` and return the position after it."""
    while gap > _MAX_GAP:
        block.gaps[position], block.digits[position] = _MAX_GAP, 0
        position, gap = position + 1, gap - _MAX_GAP
    while count > 0:
        block.gaps[position], block.digits[position] = gap, count & 255
        position, gap, count = position + 1, 0, count >> 8
    return position


@tight_kernel
def read_entry(packed: PackedRows, position: int, end: int, column: int) -> tuple[int, int, int]:
    """Decode the entry at `position`; return its column, its count and the next position."""
    column += packed.gaps[np.uint64(position)]
    count, shift, position = int(packed.digits[np.uint64(position)]), 8, position + 1
    while position < end and packed.gaps[np.uint64(position)] == 0:
        count |= int(packed.digits[position]) << min(shift, 48)
        shift, position = shift + 8, position + 1
    return column, count, position


@tight_kernel
def _unpack_rows(
    packed: PackedRows, width: int, offsets: Int64Array, columns: Int32Array, counts: Int64Array
) -> None:
    entry_count = 0
    for row in range(len(offsets) - 1):
        position, end, column = packed.offsets[row], packed.offsets[row + 1], -1
        while position < end:
            column, count, position = read_entry(packed, position, end, column)
            if column >= width:
                break
            columns[np.uint64(entry_count)], counts[np.uint64(entry_count)] = column, count
            entry_count += count > 0
        offsets[row + 1] = entry_count


@tight_kernel
def _sum_rows(
    start: int,
    first: SumOperand,
    second: SumOperand,
    accumulator: RowAccumulator,
    block: PackedRows,
) -> None:
    for row in range(len(block.offsets) - 1):
        _add_row(accumulator, first, first.rows[start + row])
        _add_row(accumulator, second, second.rows[start + row])
        pack_row(accumulator, block, row)


@tight_kernel
def _add_row(accumulator: RowAccumulator, operand: SumOperand, row: int) -> None:
    if row < 0:
        return
    position, end, column = operand.packed.offsets[row], operand.packed.offsets[row + 1], -1
    while position < end:
        column, count, position = read_entry(operand.packed, position, end, column)
        if count:
            accumulate(accumulator, operand.columns[column], count)
