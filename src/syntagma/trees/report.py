"""The `show` report of a k-testable model."""

from collections.abc import Iterator

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import format_count, truncate_text
from syntagma.report import Block, Figure, Page, Table
from syntagma.trees import plots
from syntagma.trees.algorithms.counts import KRootCounts

_MAX_TABLE_ROWS = 30
_MAX_DRAWN_RULES = 12
_MAX_TEXT_WIDTH = 70


def build_page(counts: KRootCounts, k: int, smoothing: str) -> Page:
    class_sizes, has_classes = counts.root_counts[0], bool(counts.classes.names)
    shape_ids = _compute_shape_ids(counts)
    blocks: list[Block] = []
    if has_classes:
        blocks += [
            counts.classes.tabulate_sizes(class_sizes, "trees"),
            _tabulate_discriminative_rules(counts, shape_ids, k),
        ]
    for j in sorted({2, max(k, 2)}):
        blocks += _describe_frequent_rules(counts, shape_ids, j)
    blocks += _tabulate_roots_and_subtrees(counts, shape_ids, max(k - 1, 1))
    facts: dict[str, str | int] = {
        "k": k,
        "smoothing": smoothing,
        "trees": int(class_sizes.sum()),
        "nodes": int(counts.rule_counts.sum()),
        "labels": len(counts.vocabulary),
        "states": len(counts.node_counts[k - 1]),
        "rules": len(counts.node_counts[k]),
    }
    return Page("Tree classifier" if has_classes else "Tree grammar", facts, blocks)


def _compute_shape_ids(counts: KRootCounts) -> list[Int32Array]:
    """For j from 0, assign each j-root an id that is equal across classes."""
    shape_ids = [np.zeros(counts.classes.count, np.int32)]
    parts = np.arange(len(counts.vocabulary), dtype=np.int32)
    for rules in counts.levels:
        parts = rules.remap_ids(shape_ids[-1], parts).deduplicate()[1]
        shape_ids.append(parts)
    return shape_ids


def _describe_frequent_rules(
    counts: KRootCounts, shape_ids: list[Int32Array], j: int
) -> Iterator[Block]:
    # Leaves, and rules that only repeat their state, say nothing about structure.
    rule_ids, frequencies = _select_most_frequent(
        counts.node_counts[j] * (_compute_heights(counts, j) == j), shape_ids[j]
    )
    states = shape_ids[j - 1][counts.levels[j - 1].states[rule_ids]]
    probabilities = frequencies / np.bincount(shape_ids[j - 1], counts.node_counts[j - 1])[states]
    texts = _format_rules(counts, j, rule_ids)
    rows = list(zip(texts, frequencies.tolist(), probabilities.tolist(), strict=True))
    condition = "label" if j == 2 else f"top {j - 1} levels"
    note = f"The probability is that of the rule given its {condition}, before smoothing."
    untruncated = [index for index, text in enumerate(texts) if len(text) < _MAX_TEXT_WIDTH]
    if drawn := untruncated[:_MAX_DRAWN_RULES]:
        captions = [f"{frequencies[index]:,}" for index in drawn]
        title = f"Frequent rules of {j} levels, with their counts"
        yield Figure(
            title, lambda: plots.draw_forest(counts.to_forest(j, rule_ids[drawn]), captions)
        )
    yield Table(
        f"Most frequent rules ({j}-forks)", ["rule", "count", "probability"], rows, note, 12
    )


def _tabulate_roots_and_subtrees(
    counts: KRootCounts, shape_ids: list[Int32Array], j: int
) -> Iterator[Table]:
    """Tabulate j-roots and j-subtrees. A (j+1)-root without its last level is a j-subtree."""
    subtree_counts = counts.node_counts[j + 1] * (_compute_heights(counts, j + 1) <= j)
    for name, definition, depth, occurrences in [
        ("root", "the top of a tree", j, counts.root_counts[j]),
        ("subtree", "a complete subtree", j + 1, subtree_counts),
    ]:
        rule_ids, frequencies = _select_most_frequent(occurrences, shape_ids[depth])
        rows = list(zip(_format_rules(counts, depth, rule_ids), frequencies.tolist(), strict=True))
        note = f"Each is {definition}, of at most {format_count(j, 'level')}."
        yield Table(f"Most frequent {j}-{name}s", [name, "count"], rows, note, 5)


def _select_most_frequent(
    frequencies: Int64Array, shape_ids: Int32Array
) -> tuple[Int64Array, Int64Array]:
    """Return one representative of each most frequent shape, and its count over all classes."""
    totals = np.bincount(shape_ids, frequencies).astype(np.int64)
    rule_ids = np.argsort(-totals, kind="stable")[: min(_MAX_TABLE_ROWS, np.count_nonzero(totals))]
    return np.unique(shape_ids, return_index=True)[1][rule_ids], totals[rule_ids]


def _compute_heights(counts: KRootCounts, j: int) -> Int32Array:
    heights = np.ones(len(counts.levels[0]), np.int32)
    for rules in counts.levels[1:j]:
        child_heights, heights = heights, np.ones(len(rules), np.int32)
        np.maximum.at(heights, rules.part_rule_ids, child_heights[rules.parts] + 1)
    return heights


def _tabulate_discriminative_rules(
    counts: KRootCounts, shape_ids: list[Int32Array], k: int
) -> Table:
    j = min(k, 2)
    rules = np.flatnonzero(_compute_heights(counts, j) == j)
    frequencies, class_ids = counts.node_counts[j][rules], counts.truncate_ids(j, 0)[rules]
    return counts.classes.tabulate_discriminative_events(
        "rule",
        frequencies,
        class_ids,
        shape_ids[j][rules],
        lambda selected: _format_rules(counts, j, rules[selected]),
    )


def _format_rules(counts: KRootCounts, j: int, rules: Int64Array) -> list[str]:
    return [
        truncate_text(text, _MAX_TEXT_WIDTH) for text in counts.to_forest(j, rules).write("terms")
    ]
