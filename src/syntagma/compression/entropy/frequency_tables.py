"""Adaptive frequency tables for alphabets of any size, as Fenwick trees (Fenwick, 1994).

A symbol is identified by its rank, the order in which it was added to its context. The trees of all
contexts share one pool, and coding takes logarithmic time.
"""

from typing import NamedTuple

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import code_interval, peek_cumulative_count
from syntagma.core.arrays import Int32Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct

ESCAPE = -1

_CONTEXT = np.dtype([(name, np.int32) for name in ("start", "capacity", "size", "total")])


class FrequencyTables(NamedTuple):
    contexts: StructArray
    # Both are indexed by a context's start plus a rank. `sums[0]` is the pool's used length.
    sums: Int32Array
    symbols: Int32Array


def create_tables(context_count: int, symbol_count: int) -> FrequencyTables:
    """Allocate for `symbol_count` symbols in total, and for the cells abandoned by doubling."""
    sums, symbols = np.zeros((2, 4 * symbol_count + 1), np.int32)
    return FrequencyTables(np.zeros(context_count, _CONTEXT), sums, symbols)


@tight_kernel
def add_symbol(tables: FrequencyTables, context: int, symbol: int) -> int:
    """Add `symbol` to `context` with a count of 1, and return its rank."""
    table, sums = tables.contexts[context], tables.sums
    if table.size == table.capacity:
        start = sums[0] + 1
        for rank in range(table.size):
            sums[start + rank] = sums[table.start + rank]
            tables.symbols[start + rank] = tables.symbols[table.start + rank]
        table.start = start
        table.capacity = max(2 * table.capacity, 1)
        sums[0] += table.capacity
        sums[start + table.capacity - 1] = table.total
    rank, table.size = table.size, table.size + 1
    tables.symbols[table.start + rank] = symbol
    _increment_count(tables, table, rank, 1)
    return int(rank)


@tight_kernel
def code_symbol(
    tables: FrequencyTables, coder: Struct, context: int, rank: int, may_escape: bool
) -> int:
    """Code the symbol of `rank`, update its count and return it, or code and return `ESCAPE`.

    Each occurrence adds 2, and the escape count is the number of distinct symbols (PPM method D).
    """
    table, sums = tables.contexts[context], tables.sums
    if not table.size:
        return ESCAPE
    total = table.total + (table.size if may_escape else 0)
    if coder.decoding:
        target = peek_cumulative_count(coder, total)
        rank = ESCAPE if target >= table.total else _find_rank(sums, table, target)
    if rank == ESCAPE:
        code_interval(coder, table.total, table.size, total)
        return ESCAPE
    cumulative = _compute_prefix_sum(sums, table, rank)
    code_interval(coder, cumulative, _compute_prefix_sum(sums, table, rank + 1) - cumulative, total)
    _increment_count(tables, table, rank, 2)
    return int(tables.symbols[table.start + rank])


@tight_kernel
def _increment_count(tables: FrequencyTables, table: Struct, rank: int, amount: int) -> None:
    table.total += amount
    while rank < table.capacity:
        tables.sums[table.start + rank] += amount
        rank |= rank + 1


@tight_kernel
def _compute_prefix_sum(sums: Int32Array, table: Struct, rank: int) -> int:
    count = 0
    while rank:
        count += sums[table.start + rank - 1]
        rank &= rank - 1
    return count


@tight_kernel
def _find_rank(sums: Int32Array, table: Struct, target: int) -> int:
    rank, step = 0, table.capacity >> 1
    while step:
        if sums[table.start + rank + step - 1] <= target:
            target -= sums[table.start + rank + step - 1]
            rank += step
        step >>= 1
    return rank
