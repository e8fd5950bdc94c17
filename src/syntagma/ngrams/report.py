"""The report of an n-gram model: counts by order and rank, and discriminative n-grams."""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import Vocabulary
from syntagma.ngrams.algorithms.class_conditional import Classes
from syntagma.ngrams.algorithms.trie import MARKER_COUNT, Trie
from syntagma.ngrams.io.arpa import MARKER_NAMES
from syntagma.ngrams.io.corpus import Unit
from syntagma.report import Block, Figure, Page, Table, plots
from syntagma.report.page import Cell

_MAX_TABLE_ROWS = 40
_MAX_DISPLAYED_ORDER = 6


class _PooledCounts(NamedTuple):
    """The n-grams of one order: a representative node and the count over all classes."""

    order: int
    nodes: Int64Array
    counts: Int64Array


def build_page(
    trie: Trie, vocabulary: Vocabulary, classes: Classes, method: str, unit: Unit
) -> Page:
    def format_ngrams(nodes: Int64Array) -> list[str]:
        return _format_ngrams(trie, nodes, vocabulary, unit)

    ngram_ids, levels = _pool_classes(trie)
    class_sizes = trie.counts[trie.start_nodes]
    blocks: list[Block] = []
    if classes.names:
        max_order = min(trie.order, 4 if unit == "characters" else 2)
        nodes = np.arange(trie.level_offsets[1], trie.level_offsets[max_order + 1])
        entries = trie.counts[nodes], trie.class_ids[nodes], ngram_ids[nodes]
        blocks += [
            classes.tabulate_sizes(class_sizes, "sequences"),
            classes.tabulate_discriminative_events(
                "n-gram", *entries, lambda selected: format_ngrams(nodes[selected])
            ),
        ]
    rows = [(order, len(counts), int(np.count_nonzero(counts == 1))) for order, _, counts in levels]
    blocks.append(Table("Orders", ["n", "distinct n-grams", "singletons"], rows))

    # The boundary markers sort first and are not symbols.
    unigrams = _PooledCounts(1, levels[0].nodes[MARKER_COUNT:], levels[0].counts[MARKER_COUNT:])
    displayed = [level for level in (unigrams, *levels[1:_MAX_DISPLAYED_ORDER]) if len(level.nodes)]
    if displayed:
        note = "Where a curve reaches 1, the n-grams are singletons and smoothing dominates."
        blocks.append(Figure("Counts by rank", lambda: _plot_counts_by_rank(displayed), note))
    for level in displayed:
        top = select_top_k(level.counts, _MAX_TABLE_ROWS)
        top_rows = zip(format_ngrams(level.nodes[top]), level.counts[top].tolist(), strict=True)
        title = f"Most frequent {level.order}-grams"
        blocks.append(Table(title, ["n-gram", "count"], list(top_rows), max_terminal_rows=5))

    facts: dict[str, Cell] = {
        "order": trie.order,
        "smoothing": method,
        "sequences": int(class_sizes.sum()),
        unit: int(unigrams.counts.sum()),
        "distinct symbols": len(unigrams.nodes),
    }
    return Page("N-gram classifier" if classes.names else "N-gram model", facts, blocks)


def build_table_page(trie: Trie, symbol_count: int, classes: Classes, form: str) -> Page:
    """Describe a model that has probabilities, but no counts."""
    facts: dict[str, Cell] = {"order": trie.order, "form": form, "distinct symbols": symbol_count}
    rows = list(enumerate(np.diff(trie.level_offsets[1:]).tolist(), 1))
    title = "N-gram classifier" if classes.names else "N-gram model"
    return Page(title, facts, [Table("Orders", ["n", "n-grams"], rows)])


def _pool_classes(trie: Trie) -> tuple[Int64Array, list[_PooledCounts]]:
    """Give the nodes of one n-gram in different classes a common id, and sum their counts."""
    ngram_ids, levels = np.zeros(len(trie.counts), np.int64), []
    for order in range(1, trie.order + 1):
        level = trie.get_level(order)
        keys = ngram_ids[trie.parents[level]] << 32 | trie.symbols[level]
        _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
        ngram_ids[level] = inverse + level.start
        counts = np.bincount(inverse, trie.counts[level]).astype(np.int64)
        levels.append(_PooledCounts(order, first_indices + level.start, counts))
    return ngram_ids, levels


def _format_ngrams(trie: Trie, nodes: Int64Array, vocabulary: Vocabulary, unit: Unit) -> list[str]:
    names = np.array([*MARKER_NAMES, *map(str, vocabulary)], object)
    ngrams = (names[trie.get_ngram(node)] for node in nodes.tolist())
    if unit == "characters":
        return ["".join(ngram).replace(" ", "␣") for ngram in ngrams]
    return list(map(" ".join, ngrams))


def _plot_counts_by_rank(levels: list[_PooledCounts]) -> str:
    with plots.create_plot() as plot:
        for level in levels:
            counts = np.sort(level.counts)[::-1]
            ranks = np.unique(np.geomspace(1, len(counts), 200).round().astype(int))
            plot.axes.loglog(ranks, counts[ranks - 1], label=f"{level.order}-grams")
        for axis in (plot.axes.xaxis, plot.axes.yaxis):
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter("")
        plot.axes.set(xlabel="rank", ylabel="count")
        plot.axes.legend()
        return plot.render_svg()
