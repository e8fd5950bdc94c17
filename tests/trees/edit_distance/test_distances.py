import json
import lzma
import math
import random

import numpy as np
import pytest
from apted import APTED, Config

from syntagma import InputError, trees, use_threads
from syntagma.core import memory
from syntagma.trees.edit_distance import dispatch, forest_pair, heavy_paths, tiles
from syntagma.trees.edit_distance.bounds import (
    build_pattern,
    compute_histogram_bounds,
    compute_string_bound,
)
from tests.trees.edit_distance.naive import (
    SHAPES,
    apply_random_edits,
    compute_naive_distance,
    generate_costs,
    generate_tree,
)


class UnitCosts(Config):
    def rename(self, a, b):
        return int(a.label != b.label)


class Node:
    def __init__(self, tree):
        self.label, self.children = tree[0], [Node(child) for child in tree[1:]]


def generate_pair(rng, max_size):
    a = generate_tree(rng, rng.randint(1, max_size))
    if rng.random() < 0.5:
        return a, apply_random_edits(rng, a, rng.randint(0, 6))
    return a, generate_tree(rng, rng.randint(1, max_size))


@pytest.fixture(params=["default", "full tables", "heavy paths", "band"])
def algorithm(request, monkeypatch):
    """Force small trees through the code paths for large ones."""
    if request.param == "default":
        return
    monkeypatch.setattr(dispatch, "compute_small_distance", lambda *arguments: dispatch.TOO_LARGE)
    monkeypatch.setattr(dispatch._PairSolver, "_estimate_slack", lambda self, edits: 0)
    monkeypatch.setattr(dispatch, "_BAND_CELL_COST", 1e-3 if request.param == "band" else math.inf)
    monkeypatch.setattr(heavy_paths, "_COLUMNS_PER_CALL", 5)
    if request.param == "heavy paths":
        monkeypatch.setattr(heavy_paths, "estimate_heavy_path_cells", lambda a, b: 0)


def test_distance_matches_definition(algorithm):
    rng = random.Random(1)
    for trial in range(500):
        a, b = generate_pair(rng, 18)
        costs, functions = generate_costs(rng) if trial % 2 else (None, {})
        expected = round(compute_naive_distance(a, b, **functions), 9)
        assert trees.distance(a, b, costs=costs) == expected, (a, b, costs)
        for threshold in (expected, rng.randint(0, 8)):
            within = expected if expected <= threshold else math.inf
            assert trees.distance(a, b, threshold=threshold, **functions) == within, (a, b, costs)

        difference = trees.diff(a, b, costs=costs)
        assert difference.distance == expected
        assert sum(edit.cost for edit in difference.script) == pytest.approx(expected)
        assert difference.apply(a) == trees.as_tree(b)


def test_distance_matches_apted(algorithm):
    rng = random.Random(2)
    for _ in range(60):
        a, b = generate_pair(rng, 70)
        assert trees.distance(a, b) == APTED(Node(a), Node(b), UnitCosts()).compute_edit_distance()


@pytest.mark.parametrize("shape", SHAPES)
def test_heavy_paths_match_full_tables_across_strips(shape, monkeypatch):
    rng = random.Random(shape)
    a, b = generate_tree(rng, 300, shape), generate_tree(rng, 270, "random")
    monkeypatch.setattr(heavy_paths, "estimate_heavy_path_cells", lambda a, b: math.inf)
    expected = trees.distance(a, b)
    monkeypatch.setattr(dispatch, "compute_small_distance", lambda *arguments: dispatch.TOO_LARGE)
    monkeypatch.setattr(heavy_paths, "estimate_heavy_path_cells", lambda a, b: 0)
    assert trees.distance(a, b) == trees.distance(b, a) == expected


def test_bounds_match_string_and_histogram_distances():
    from rapidfuzz.distance import Levenshtein

    rng = random.Random(3)
    sizes = [1, 2, 63, 64, 65, 128, 129, 200]
    forest = trees.as_forest([generate_tree(rng, size) for size in sizes])
    indexed, exact = forest_pair.index_forest(forest), trees.distance_matrix(forest)
    labels, bounds = [tree.labels.tolist() for tree in forest], np.empty(len(sizes), np.int32)
    for i in range(len(sizes)):
        compute_histogram_bounds(indexed, i, indexed, 0, bounds)
        for j in range(len(sizes)):
            plain, mirror = (
                compute_string_bound(build_pattern(indexed, i), indexed, j, d) for d in (0, 1)
            )
            assert plain == Levenshtein.distance(labels[i], labels[j])
            assert abs(sizes[i] - sizes[j]) <= bounds[j] <= min(plain, mirror)
            assert max(plain, mirror) <= exact[i, j]


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_matrix_and_pairs_match_single_distances(seed, normalise, monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_NODES", 30)
    monkeypatch.setattr(tiles, "_BOUNDED_TILE_NODES", 40)
    rng = random.Random(seed)
    large = generate_tree(rng, 700, "random")
    a = [
        *(generate_tree(rng, rng.randint(1, 9)) for _ in range(25)),
        large,
        apply_random_edits(rng, large, 2),
    ]
    b = [generate_tree(rng, rng.randint(1, 9), letters="abd") for _ in range(10)]
    options = {
        "normalise": normalise,
        **[{}, {"rename": 0.5}, {"insert": 2}, {"costs": generate_costs(rng)[0]}][seed],
    }
    threshold = 0.3 if normalise else 3
    for others in (None, b):
        full = np.array([[trees.distance(x, y, **options) for y in others or a] for x in a])
        assert trees.distance_matrix(a, others, **options) == pytest.approx(full)
        assert not normalise or 0 <= full.min() <= full.max() <= 1
        with use_threads(1):
            near = trees.distance_matrix(a, others, threshold=threshold, **options)
        assert near == pytest.approx(np.where(full <= threshold, full, math.inf))
        pairs = trees.pairs_within(a, others, threshold=threshold, **options)
        expected = [(i, j, near[i, j]) for i, j in np.argwhere(near < math.inf).tolist()]
        assert pairs == [
            (i, j, d) for i, j, d in expected if others or i < j or (seed > 1 and i > j)
        ]


def test_normalise_divides_by_rebuild_cost():
    chain, flat = "a(b(c(d(e))))", "v(w x y z)"
    assert trees.distance(chain, flat) == 8
    assert trees.distance(chain, flat, normalise=True) == 0.8
    assert trees.distance(chain, flat, normalise=True, insert=0, delete=0) == 0


def test_normalise_does_not_round_above_one():
    assert trees.distance("a", "b", insert=0.7, delete=0.1, rename=5, normalise=True) == 1


def test_rounding_does_not_accumulate_over_unchanged_nodes():
    wide = "r(" + "a(b c) " * 30_000 + ")"
    assert trees.distance(wide, wide, insert=0.1, delete=3) == 0
    assert trees.distance(wide, wide.replace("a(b c)", "a(b c d)", 7), insert=0.1, delete=3) == 0.7


def test_diff_of_scattered_renames_fits_narrow_band(monkeypatch):
    monkeypatch.setattr(memory, "get_memory_limit", lambda: 2**25)
    old, new = ("r(" + f"k({x}) a(b c) " * 4_000 + ")" for x in "xy")
    assert [edit.kind for edit in trees.diff(old, new).script] == ["rename"] * 4_000


def test_distance_accepts_python_objects():
    assert trees.distance({"a": 1, "b": [1, 2]}, {"b": [1, 3], "a": 1}) == 1
    assert type(trees.distance("a(b)", "{a{c}}")) is int


def test_distance_handles_large_similar_trees():
    chain = "{a" * 50_000 + "}" * 50_000
    assert trees.distance(chain, "{b" + chain + "}") == 1
    assert trees.distance(chain, "a(a a)") == 49_999
    combs = ("{a" * 200_000 + leaf + "{b}}" * 200_000 for leaf in ("{x}", "{y}"))
    assert trees.distance(*combs) == 1
    wide = "r(" + "a(b c) " * 50_000 + ")"
    assert len(trees.diff(wide, wide.replace("a(b c)", "a(c)", 3)).script) == 3


def test_distance_handles_large_deleted_block():
    start, block, end = "a(b c) " * 40_000, "x(y) " * 10_000, "d(e) " * 40_000
    assert trees.distance(f"r(s({start} {block} f {end}) t)", f"r(s({start} g {end}) t)") == 20_001


def test_threshold_avoids_memory_limit():
    a, b = ("r(" + f"{x}({x}) " * size + ")" for x, size in (("a", 100_000), ("b", 110_000)))
    assert trees.distance(a, b, threshold=5) == math.inf


@pytest.mark.parametrize("cost", [-1, math.nan, math.inf, "1", None])
@pytest.mark.parametrize("edit", ["insert", "delete", "rename"])
def test_distance_rejects_invalid_costs(edit, cost):
    by_label = {"a": {"b": cost}} if edit == "rename" else {"a": cost}
    for options in ({edit: cost}, {edit: lambda *labels: cost}, {"costs": {edit: by_label}}):
        with pytest.raises(InputError, match=f"the cost to {edit}"):
            trees.distance("a", "b", **options)


@pytest.mark.parametrize("threshold", [-1, math.nan])
def test_distance_rejects_invalid_threshold(threshold):
    with pytest.raises(InputError, match="threshold"):
        trees.distance("a", "b", threshold=threshold)


def test_distance_matches_public_cases(data):
    directory = data / "tree-distance"
    cases = json.loads((directory / "apted_correctness_test_cases.json").read_text())
    cases += map(
        json.loads,
        lzma.decompress(
            (directory / "cpython_ast_version_pairs.jsonl.xz").read_bytes()
        ).splitlines(),
    )
    cases = [(case["t1"], case["t2"], case["d"]) for case in cases]
    lines = (directory / "tree_similarity_ted_test_data.txt").read_text().splitlines()
    cases += zip(lines[1::4], lines[2::4], map(float, lines[3::4]), strict=True)
    lines = (directory / "generated_shapes.bracket").read_text().splitlines()
    cases += zip(lines[::2], lines[1::2], [391, 399, 418, 458], strict=True)
    assert len(cases) == 77 + 89 + 81 + 4
    for a, b, expected in cases:
        difference = trees.diff(a, b)
        assert trees.distance(a, b) == difference.distance == len(difference.script) == expected
        assert difference.apply(a) == trees.as_tree(b)


def test_matrix_and_join_match_public_results(data):
    directory = data / "tree-distance"
    parses, streets = (
        trees.read(directory / f"{n}.bracket") for n in ("ud_english_pud", "bolzano_streets")
    )
    assert trees.distance_matrix(parses[:300]).sum() == 2 * 1_886_992
    assert [len(trees.pairs_within(parses, threshold=t)) for t in (5, 10)] == [26, 664]
    counts = list(map(int, (directory / "bolzano_streets_join_counts.txt").read_text().split()))
    assert [len(trees.pairs_within(streets, threshold=t)) for t in range(1, 16)] == counts
