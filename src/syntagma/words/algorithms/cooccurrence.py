"""Word-context co-occurrence counts, for sliding windows and for documents.

Counts are exact integers, so the counts of parts sum to those of the whole corpus.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.jit.intrinsics import prefetch
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_offsets
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import Vocabulary
from syntagma.words.algorithms.blocks import LINE_END_TOKEN, Block
from syntagma.words.algorithms.counts import (
    CountMatrix,
    PackedRows,
    RowAccumulator,
    SumOperand,
    accumulate,
    pack_row,
)
from syntagma.words.algorithms.terms import LINE_BREAK, Analyser, TermEncoder, restore_words

# Counting a batch takes eight bytes per word.
BATCH_WORDS = 1 << 25
MAX_LINE_WORDS = 10**9

_SHARD_CHARACTERS = 1 << 25
# A word's occurrences are scattered, so their windows are prefetched this far ahead.
_PREFETCH_DISTANCE = 6
# A context explains a similarity only if its observed to expected ratio exceeds this.
_MIN_ASSOCIATION_RATIO = 1.5


class Window(NamedTuple):
    """Neighbour weights by distance. Without weights, a word's context is its line."""

    weights: tuple[int, ...] = ()
    # With 2 sides, left and right neighbours have separate columns.
    sides: int = 1

    def count_columns(self, word_count: int, line_count: int) -> int:
        return self.sides * word_count if self.weights else line_count


@dataclass(frozen=True, eq=False)
class Cooccurrences:
    """Every word of a corpus, in descending frequency, with its row of context counts."""

    window: Window
    words: Vocabulary
    frequencies: Int64Array
    line_count: int
    counts: CountMatrix

    @classmethod
    def restore(
        cls, stored: ModelState, window: Window, frequent_words: Vocabulary
    ) -> Cooccurrences:
        words = Vocabulary(frequent_words.symbols + restore_words(stored, "rare_words").symbols)
        check_integrity(len(set(words)) == len(words), "a word is both common and rare")
        frequencies = stored.get_array("frequencies", np.int64, (len(words),), minimum=1)
        line_count = stored.get_setting("lines", int)
        check_integrity(0 <= line_count < 2**31, "the number of lines is out of range")
        counts = CountMatrix.restore(
            stored, len(words), window.count_columns(len(words), line_count)
        )
        return cls(window, words, frequencies, line_count, counts)

    def find_shared_contexts(self, words: Sequence[int], other: int, top: int) -> list[str]:
        """Return the `top` contexts most associated with both `other` and any of `words`."""
        query_strengths = np.max([self._compute_associations(word) for word in words], axis=0)
        strengths = np.minimum(query_strengths, self._compute_associations(other))
        columns = [
            column for column in select_top_k(strengths, top).tolist() if strengths[column] > 0
        ]
        if not self.window.weights:
            return [f"document {column + 1}" for column in columns]
        patterns = ["{}"] if self.window.sides == 1 else ["{} _", "_ {}"]
        neighbours = (divmod(column, self.window.sides) for column in columns)
        return [patterns[side].format(self.words[word]) for word, side in neighbours]

    def _compute_associations(self, word: int) -> Float64Array:
        """Score each context of `word` by its PMI, weighted by the square root of its count."""
        _, columns, counts = self.counts.unpack(slice(word, word + 1), self.counts.width)
        strengths = np.zeros(self.counts.width)
        if not self.window.weights:
            strengths[columns] = np.log1p(counts)
            return strengths
        expected = self.frequencies[columns // self.window.sides] / self.frequencies.sum()
        pmi = np.log(counts / counts.sum() / expected * self.window.sides / _MIN_ASSOCIATION_RATIO)
        strengths[columns] = pmi * np.sqrt(counts / self.window.weights[0])
        return strengths

    def __add__(self, other: Cooccurrences) -> Cooccurrences:
        names = list(dict.fromkeys(chain(self.words, other.words)))
        codes = Vocabulary(tuple(names)).encode(other.words)
        frequencies = np.pad(self.frequencies, (0, len(names) - len(self.words)))
        frequencies[codes] += other.frequencies
        words, frequencies, ranks = rank_by_frequency(names, frequencies)
        first = self._make_operand(ranks[: len(self.words)], len(words), 0)
        second = other._make_operand(ranks[codes], len(words), self.line_count)
        line_count = self.line_count + other.line_count
        counts = CountMatrix.sum(first, second, self.window.count_columns(len(words), line_count))
        return Cooccurrences(self.window, words, frequencies, line_count, counts)

    def _make_operand(self, ranks: Int32Array, word_count: int, first_line: int) -> SumOperand:
        rows = np.full(word_count, -1, np.int32)
        rows[ranks] = np.arange(len(ranks))
        sides = self.window.sides
        neighbours = (ranks[:, None] * sides + np.arange(sides)).ravel()
        columns = neighbours if self.window.weights else first_line + np.arange(self.line_count)
        return SumOperand(self.counts.packed, rows, columns.astype(np.int32))


def rank_by_frequency(
    names: Sequence[object], frequencies: Int64Array
) -> tuple[Vocabulary, Int64Array, Int32Array]:
    """Sort the names that occur by descending frequency, then alphabetically.

    Returns their vocabulary, their frequencies, and the rank of each input name (or -1).
    """
    spellings = list(map(str, names))
    observed = np.flatnonzero(frequencies).tolist()
    order = np.array(sorted(observed, key=spellings.__getitem__), int)
    order = order[np.argsort(-frequencies[order], kind="stable")]
    ranks = np.full(len(names), -1, np.int32)
    ranks[order] = np.arange(len(order))
    return Vocabulary(tuple(np.array(spellings, object)[order])), frequencies[order], ranks


def count_cooccurrences(
    blocks: Iterable[Block], analyser: Analyser, window: Window
) -> Cooccurrences:
    """Count the co-occurrences in blocks of text."""
    encoder, total = TermEncoder(analyser), None
    for codes in _make_batches(encoder.encode(blocks)):
        batch = count_codes(codes, encoder.terms, window)
        total = batch if total is None else total + batch
        del batch, codes
    assert total is not None
    return total


def count_in_shards(
    blocks: Iterable[Block], analyser: Analyser, window: Window, executor: Executor
) -> Cooccurrences:
    """Compute `count_cooccurrences` as a sum over shards that `executor` counts."""
    count_shard = partial(count_cooccurrences, analyser=analyser, window=window)
    sums = list[Cooccurrences]()
    with Progress("Counting") as progress:
        results = map_blocks(count_shard, _split_shards(blocks), executor)
        for shard_count, shard_counts in enumerate(results, 1):
            sums.append(shard_counts)
            # A sum rewrites both operands, so merge equal sizes, as a binary counter carries.
            while len(sums) > shard_count.bit_count():
                sums[-2:] = [sums[-2] + sums[-1]]
            progress.advance()
    return reduce(lambda later, earlier: earlier + later, reversed(sums))


def _split_shards(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    shard, size = list[Block](), 0
    for block in blocks:
        if size >= _SHARD_CHARACTERS and LINE_END_TOKEN in shard[-1][-1:]:
            yield shard
            shard, size = [], 0
        shard.append(block)
        size += len(block)
    yield shard


def _make_batches(chunks: Iterable[Int32Array]) -> Iterator[Int32Array]:
    """Regroup encoded chunks into at least one batch of whole lines."""
    pending, word_count = bytearray(), 0
    with Progress("Reading") as progress:
        for codes in chunks:
            word_count += len(codes)
            progress.advance(detail=f"{word_count:,} words")
            breaks = np.flatnonzero(codes == LINE_BREAK)
            # Each batch rewrites the total, so batches grow with it to keep the time linear.
            if breaks.size and len(pending) // codes.itemsize >= max(BATCH_WORDS, word_count // 4):
                pending += codes[: breaks[-1] + 1].data
                yield np.frombuffer(pending, np.int32)
                pending, codes = bytearray(), codes[breaks[-1] + 1 :]
            pending += codes.data
            if len(pending) // codes.itemsize > 2 * MAX_LINE_WORDS:
                raise InputError(f"a line exceeds the limit of {MAX_LINE_WORDS:,} words")
    pending += np.int32(LINE_BREAK).tobytes()
    yield np.frombuffer(pending, np.int32)


def count_codes(codes: Int32Array, terms: Sequence[str], window: Window) -> Cooccurrences:
    """Count co-occurrences in lines of codes that each end in `LINE_BREAK`; overwrites `codes`."""
    frequencies = np.zeros(len(terms), np.int64)
    _add_frequencies(codes, frequencies)
    words, frequencies, ranks = rank_by_frequency(terms, frequencies)
    offsets = compute_offsets(frequencies)
    text = _PositionalIndex(codes, np.empty(offsets[-1], np.int32), offsets)
    line_count = _index_positions(text, ranks, offsets.copy(), not window.weights)
    weights = np.array(window.weights, np.int64)

    def fill_block(rows: slice, accumulator: RowAccumulator, block: PackedRows) -> None:
        _count_rows(rows.start, text, weights, window.sides, accumulator, block)

    max_lengths = frequencies * max(1, 2 * len(weights))
    counts = CountMatrix.build(
        fill_block, max_lengths, window.count_columns(len(words), line_count), "Counting"
    )
    return Cooccurrences(window, words, frequencies, line_count, counts)


class _PositionalIndex(NamedTuple):
    """A positional index: word `w` occurs at `positions[offsets[w]:offsets[w + 1]]`."""

    contexts: Int32Array
    positions: Int32Array
    offsets: Int64Array


@tight_kernel
def _add_frequencies(codes: Int32Array, frequencies: Int64Array) -> None:
    """Count each code without the 64-bit copy of the text that `np.bincount` makes."""
    for code in codes:
        if code != LINE_BREAK:
            frequencies[code] += 1


@tight_kernel
def _index_positions(
    text: _PositionalIndex, ranks: Int32Array, next_slots: Int64Array, by_line: bool
) -> int:
    """Fill `text.positions`, replace each code by its context id, and count non-empty lines."""
    line_count, has_words = 0, False
    for position, code in enumerate(text.contexts):
        if code == LINE_BREAK:
            line_count, has_words = line_count + has_words, False
            continue
        word, has_words = ranks[code], True
        text.positions[next_slots[word]] = position
        next_slots[word] += 1
        text.contexts[position] = line_count if by_line else word
    return line_count


@tight_kernel
def _count_rows(
    start: int,
    text: _PositionalIndex,
    weights: Int64Array,
    sides: int,
    accumulator: RowAccumulator,
    block: PackedRows,
) -> None:
    """Accumulate and pack the context counts of a block of words, from word `start`."""
    last = len(text.positions) - 1
    for row in range(len(block.offsets) - 1):
        for occurrence in range(text.offsets[start + row], text.offsets[start + row + 1]):
            position = text.positions[occurrence]
            upcoming = text.positions[min(occurrence + _PREFETCH_DISTANCE, last)]
            prefetch(text.contexts, upcoming - len(weights))
            prefetch(text.contexts, upcoming + len(weights))
            if len(weights) == 0:
                accumulate(accumulator, text.contexts[position], 1)
            for side in range(2):
                direction = 2 * side - 1
                # Left of the first word, index -1 wraps to the `LINE_BREAK` that ends the text.
                for distance, weight in enumerate(weights):
                    neighbour = text.contexts[position + direction * (distance + 1)]
                    if neighbour == LINE_BREAK:
                        break
                    accumulate(accumulator, neighbour * sides + side * (sides - 1), weight)
        pack_row(accumulator, block, row)
