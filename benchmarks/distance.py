"""Tree edit distance beside x-ted and apted."""

import json
import lzma
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Case, Entry, Measurement, Quality, Target, get_data_path, run_command
from syntagma import trees
from syntagma.trees import Forest

Pairs = list[tuple[Forest, Forest]]

_PARSES = "tree-distance/ud_english_pud.bracket"
_X_TED_MATRIX = r"""
import re, sys, xted
trees = []
for line in open(sys.argv[1]):
    parents, labels, stack = [], [], [-1]
    for label, closed in re.findall(r"\{([^{}]*)(\}*)", line):
        parents.append(stack[-1])
        stack.append(len(labels))
        labels.append(label)
        del stack[len(stack) - len(closed):]
    trees.append((parents, labels))
rows = [[0] * len(trees) for _ in trees]
for i, a in enumerate(trees):
    for j in range(i):
        rows[i][j] = rows[j][i] = xted.x_ted_compute(*a, *trees[j])
for row in rows:
    print("\t".join(map(str, row)))
"""


def _read_trees(name: str) -> list[Forest]:
    return list(trees.read(get_data_path(f"tree-distance/{name}.bracket")))


def _load_parse_pairs() -> Pairs:
    return list(pairwise(_read_trees("ud_english_pud"))) * 5


def _load_pairs_of_size(name: str, node_count: int, count: int) -> Pairs:
    return list(
        pairwise(
            sorted(_read_trees(name), key=lambda t: abs(len(t.sizes) - node_count))[: count + 1]
        )
    )


def _load_version_pairs() -> Pairs:
    with lzma.open(get_data_path("tree-distance/cpython_ast_version_pairs.jsonl.xz")) as lines:
        return [(trees.parse(r["t1"]), trees.parse(r["t2"])) for r in map(json.loads, lines)]


def _load_module_pairs() -> Pairs:
    modules = sorted(
        (old for old, _ in _load_version_pairs()), key=lambda t: abs(len(t.sizes) - 2000)
    )
    return list(pairwise(modules[:6]))


def _load_shape_pair(index: int) -> Pairs:
    a, b = _read_trees("generated_shapes")[2 * index : 2 * index + 2]
    return [(a, b)]


def _generate_zigzag_pair(node_count: int) -> Pairs:
    def generate_zigzag(seed: int) -> Forest:
        letters = iter(np.random.default_rng(seed).choice(list("abcdefgh"), node_count + 1))
        text = next(letters)
        for level in range(node_count // 2):
            children = [text, next(letters)][:: 1 if level % 2 else -1]
            text = f"{next(letters)}({' '.join(children)})"
        return trees.parse(text)

    return [(generate_zigzag(0), generate_zigzag(1))]


def _convert_for_x_ted(pairs: Pairs) -> list[list[Any]]:
    return [[x for t in pair for x in (t.parents.tolist(), t.labels.tolist())] for pair in pairs]


def _run_x_ted(pairs: list[list[Any]]) -> list[float]:
    import xted

    return _compute_each(xted.x_ted_compute, pairs)


def _compute_each(distance: Callable[..., float], pairs: list[Any]) -> list[float]:
    return [distance(*pair) for pair in pairs]


def _sum_distances(_: object, distances: Any) -> Quality:
    return {"Sum of distances": float(np.sum(distances))}


def _require_speedup(speedup: float) -> Target:
    def is_met(ours: Measurement, peer: Measurement, *_: Measurement) -> bool:
        return peer.cpu_seconds >= speedup * ours.cpu_seconds and peer.quality == ours.quality

    return Target(f"the same answers, at least {speedup} times as fast", is_met)


def _build_x_ted_case(
    title: str, pairs: Callable[[], Pairs], speedup: float, repeats: int = 3
) -> Case:
    entries = [
        Entry(
            "Syntagma",
            pairs,
            partial(_compute_each, trees.distance),
            _sum_distances,
            repeat_count=5,
        ),
        Entry(
            "x-ted",
            lambda: _convert_for_x_ted(pairs()),
            _run_x_ted,
            _sum_distances,
            repeat_count=repeats,
        ),
    ]
    return Case(title, entries, [_require_speedup(speedup)], needs_data=True)


def _time_version_pairs(pairs: Pairs) -> list[tuple[float, float, bool]]:
    """Each pair's time here and in x-ted, as the median of their ratios needs both."""
    import xted

    _compute_each(trees.distance, pairs)  # Different pairs load different kernels.
    results = []
    for pair, arguments in zip(pairs, _convert_for_x_ted(pairs), strict=True):
        start, ours, middle = time.process_time(), trees.distance(*pair), time.process_time()
        agree = ours == xted.x_ted_compute(*arguments)
        results.append((middle - start, time.process_time() - middle, agree))
    return results


def _summarise_timings(_: object, results: list[tuple[float, float, bool]]) -> Quality:
    ours, peer, agree = zip(*results, strict=True)
    ratios = np.divide(peer, ours)
    return {
        "Median ms": 1000 * statistics.median(ours),
        "Median ms of x-ted": 1000 * statistics.median(peer),
        "Median ratio": statistics.median(ratios),
        "Minimum ratio": ratios.min(),
        "Equal": sum(agree),
    }


def _build_process_entry(name: str, run: Callable[[Path], str], **settings: Any) -> Entry:
    parses = partial(get_data_path, _PARSES)
    return Entry(name, parses, run, _sum_printed_distances, whole_process=True, **settings)


def _build_threads_entry(threads: int) -> Entry:
    def prepare() -> Forest:
        return trees.read(get_data_path(_PARSES))

    return Entry("Syntagma", prepare, trees.distance_matrix, _sum_distances, thread_count=threads)


def _run_x_ted_matrix(path: Path) -> str:
    return subprocess.check_output([sys.executable, "-c", _X_TED_MATRIX, path], text=True)


def _sum_printed_distances(_: object, printed: str) -> Quality:
    return _sum_distances(None, list(map(int, printed.split())))


def _load_pubtabnet(part: str) -> Any:
    return json.loads(get_data_path(f"tree-distance/pubtabnet_sample_{part}.json").read_text())


def _load_tables() -> tuple[Any, Any]:
    return _load_pubtabnet("pred"), _load_pubtabnet("gt")


def _compute_levenshtein(a: Any, b: Any) -> float:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        diagonal, row[0] = row[0], i
        for j, y in enumerate(b, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (x != y))
    return row[-1] / max(len(a), len(b), 1)


def _compute_apted_teds(tables: tuple[Any, Any], *, compiled: bool) -> dict[str, float]:
    """PubTabNet's own script compares cells in plain Python. A compiled distance helps apted."""
    from apted import APTED, Config
    from rapidfuzz.distance import Levenshtein

    from syntagma.trees.io.html_tables import parse_table

    string_distance = Levenshtein.normalized_distance if compiled else _compute_levenshtein

    class Node:
        def __init__(self, table: Any, node: int = 0) -> None:
            self.label, self.children, child = table.labels[node], [], node + 1
            while child < node + table.sizes[node]:
                self.children.append(Node(table, child))
                child += table.sizes[child]

    class Costs(Config):
        def rename(self, a: Node, b: Node) -> float:
            if a.label.kind != b.label.kind:
                return 1.0
            return string_distance(a.label.tokens, b.label.tokens)

    scores = {}
    for name, true in tables[1].items():
        a, b = parse_table(tables[0][name], False), parse_table(true["html"], False)
        distance = APTED(Node(a), Node(b), Costs()).compute_edit_distance()
        scores[name] = 1 - distance / max(a.element_count, b.element_count)
    return scores


def _count_reference_matches(_: object, scores: dict[str, float]) -> Quality:
    reference = _load_pubtabnet("scores")
    return {"Within 1e-9": sum(abs(scores[n] - reference[n]["teds"]) <= 1e-9 for n in reference)}


def _build_search_entry(name: str, search: str) -> Entry:
    def prepare() -> tuple[Any, list[Forest]]:
        stored, queries = _split_parses()
        return trees.learn(stored, method="nearest", search=search), queries

    return Entry(
        name, prepare, lambda d: [d[0].nearest(q, top=1)[0] for q in d[1]], _summarise_matches
    )


def _split_parses() -> tuple[Forest, list[Forest]]:
    forest = trees.read(get_data_path(_PARSES))
    is_query = np.arange(len(forest)) % 10 == 0
    return forest.select(~is_query), list(forest.select(is_query))


def _search_by_scan(data: tuple[Forest, list[Forest]]) -> list[tuple[int, float]]:
    matrix = trees.distance_matrix(data[1], data[0])
    return list(zip(matrix.argmin(axis=1), matrix.min(axis=1), strict=True))


def _summarise_matches(_: object, matches: list[tuple[int, float]]) -> Quality:
    indices, distances = zip(*matches, strict=True)
    return {"Sum of indices": float(sum(indices)), **_sum_distances(None, distances)}


def _is_at_most_cubic(*sizes: Measurement) -> bool:
    """Small tables fit in the cache and large ones do not, so only the last doubling counts."""
    return sizes[-1].cpu_seconds <= 2**3.15 * sizes[-2].cpu_seconds


def _build_growth_entry(node_count: int) -> Entry:
    def prepare() -> Pairs:
        trees.distance(*_generate_zigzag_pair(500)[0])
        return _generate_zigzag_pair(node_count)

    run = partial(_compute_each, trees.distance)
    return Entry(
        f"{node_count:,} nodes",
        prepare,
        run,
        warm_up=False,
        repeat_count=1 if node_count > 1000 else 3,
    )


CASES = [
    _build_x_ted_case(
        "Unrelated: 4,995 pairs of parse trees, 42 nodes", _load_parse_pairs, 4, repeats=5
    ),
    *(
        _build_x_ted_case(
            f"Unrelated: 9 pairs of {kind}, {n} nodes", partial(_load_pairs_of_size, name, n, 9), 4
        )
        for kind, name in (("syntax trees", "python_ast_sample"), ("XML", "swissprot_sample"))
        for n in (100, 500, 1000)
    ),
    _build_x_ted_case("Unrelated: 5 pairs of modules, 2,000 nodes", _load_module_pairs, 4),
    Case(
        "Matrix of 1,000 parse trees, as a whole process",
        [
            _build_process_entry(
                "Syntagma", lambda path: run_command("distance", path, "--threads", 1)
            ),
            _build_process_entry("x-ted", _run_x_ted_matrix, warm_up=False, repeats=1),
        ],
        [_require_speedup(5)],
        needs_data=True,
    ),
    Case(
        "Threads: the same matrix, in Python",
        [_build_threads_entry(1), _build_threads_entry(2)],
        [Target("1.5 times as fast on two", lambda one, two: one.seconds >= 1.5 * two.seconds)],
        needs_data=True,
    ),
    Case(
        "Versions: 89 pairs of Python modules",
        [
            Entry(
                "Both in turn",
                _load_version_pairs,
                _time_version_pairs,
                _summarise_timings,
                False,
                1,
            )
        ],
        [
            Target(
                "the same answers, at least 30 times as fast (median)",
                lambda both: both.quality["Median ratio"] >= 30 and both.quality["Equal"] == 89,
            )
        ],
        needs_data=True,
    ),
    *(
        _build_x_ted_case(
            f"Shapes: {name}, 500 nodes", partial(_load_shape_pair, index), 1, repeats=1
        )
        for index, name in enumerate(["left comb", "right comb", "zigzag", "full binary"])
    ),
    Case(
        "Shapes: growth on zigzags",
        [_build_growth_entry(node_count) for node_count in (500, 1000, 2000, 4000)],
        [Target("cubic at worst, with 10% for noise", _is_at_most_cubic)],
    ),
    Case(
        "TEDS of 20 PubTabNet tables",
        [
            Entry(
                "Syntagma",
                _load_tables,
                lambda d: trees.teds_by_name(*d),
                _count_reference_matches,
                repeat_count=5,
            ),
            Entry(
                "apted",
                _load_tables,
                partial(_compute_apted_teds, compiled=False),
                _count_reference_matches,
                False,
                1,
            ),
            Entry(
                "apted with RapidFuzz",
                _load_tables,
                partial(_compute_apted_teds, compiled=True),
                _count_reference_matches,
            ),
        ],
        [
            _require_speedup(500),
            Target("the reference's scores", lambda m, *_: m.quality["Within 1e-9"] == 20),
        ],
        needs_data=True,
    ),
    Case(
        "Nearest of 900 parse trees, for 100 others",
        [
            _build_search_entry("Bounds, one call per query", "bounds"),
            Entry("Scan", _split_parses, _search_by_scan, _summarise_matches),
            _build_search_entry("AESA", "aesa"),
            _build_search_entry("LAESA", "laesa"),
        ],
        [_require_speedup(20)],
        needs_data=True,
    ),
]
