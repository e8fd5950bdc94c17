import math
import random
from pathlib import Path

import numpy as np
import pytest

import syntagma
from syntagma import InputError, trees
from syntagma.core.search.metric_index import aesa, laesa
from syntagma.trees.algorithms.kroots import compute_heights, extract_k_roots
from tests.trees.edit_distance.naive import apply_random_edits, generate_costs, generate_tree

TRAINING = "np\tNP(DT NN)\nnp\tNP(DT JJ NN)\nvp\tVP(VB NP(NN))\nvp\tVP(VB)\n"


def search_brute_force(distances, top, threshold=math.inf):
    order = np.argsort(distances, kind="stable")[:top].tolist()
    return [(index, distances[index]) for index in order if distances[index] <= threshold]


@pytest.mark.parametrize("search", ["bounds", "aesa", "laesa"])
@pytest.mark.parametrize("seed", range(4))
def test_nearest_matches_brute_force(search, seed):
    rng = random.Random(seed)
    costs = [{}, {"rename": 0.1}, {"rename": 0}, {"costs": generate_costs(rng)[0]}][seed]
    if search != "bounds" and seed == 3:
        with pytest.raises(InputError, match="triangle"):
            trees.learn(["a"], method="nearest", search=search, **costs)
        return
    large = generate_tree(rng, 700, "random")
    stored = [
        *(generate_tree(rng, rng.randint(1, 12)) for _ in range(80)),
        large,
        apply_random_edits(rng, large, 3),
    ]
    queries = [*(generate_tree(rng, rng.randint(1, 12), letters="abd") for _ in range(20)), large]
    model = trees.learn(stored, method="nearest", search=search, **costs)
    for query, row in zip(queries, trees.distance_matrix(queries, stored, **costs), strict=True):
        for top, threshold in ((1, math.inf), (5, math.inf), (100, 3)):
            assert model.nearest(query, top=top, threshold=threshold) == search_brute_force(
                row, top, threshold
            )


def test_aesa_rejects_non_metric_costs():
    with pytest.raises(InputError, match="triangle"):
        trees.learn(
            ["a"],
            method="nearest",
            search="aesa",
            rename=0.1,
            costs={"insert": {"a": 5}, "delete": {"a": 5}},
        )


@pytest.mark.parametrize(("index", "max_calls"), [(aesa, 8), (laesa, 25)])
def test_metric_index_needs_few_metric_calls(index, max_calls):
    points, calls = np.random.default_rng(0).random((330, 2)).tolist(), []

    def metric(a, b):
        calls.append(1)
        return math.dist(a, b)

    built = index(points[:300], metric)
    calls.clear()
    for query in points[300:]:
        assert built.nearest(query, 2) == search_brute_force(
            [math.dist(query, p) for p in points[:300]], 2
        )
    assert len(calls) < 30 * max_calls
    with pytest.raises(InputError, match="finite"):
        index([1, 2], lambda a, b: math.nan)


@pytest.mark.parametrize("search", ["bounds", "laesa"])
def test_evaluate_without_trees_leaves_one_out(search):
    rng = random.Random(5)
    stored = [generate_tree(rng, rng.randint(1, 8)) for _ in range(60)]
    classes = np.array([rng.choice("xy") for _ in stored])
    matrix = trees.distance_matrix(stored) + np.diag([math.inf] * 60)
    model = trees.learn(stored, classes, method="nearest", search=search)
    assert model.evaluate()["accuracy"] == np.mean(classes[matrix.argmin(axis=1)] == classes)


@pytest.mark.parametrize("k", [2, 3, 5])
def test_tree_to_automaton_sums_fragment_distances(k):
    rng = random.Random(k)
    groups = [
        [generate_tree(rng, rng.randint(1, max_size)) for _ in range(6)] for max_size in (3, 10)
    ]
    model = trees.learn(groups[0] + groups[1], "x" * 6 + "y" * 6, method="tree-to-automaton", k=k)

    def get_min_distance(fragment, known):
        return min(
            (trees.distance(fragment, other) for other in known), default=len(fragment.sizes)
        )

    for _ in range(5):
        tree, expected = trees.as_tree(generate_tree(rng, 9)), []
        for group in groups:
            forks, subtrees = trees.k_forks(group, k), trees.k_subtrees(group, k - 1)
            fragments = zip(
                extract_k_roots(tree, np.arange(9), k), compute_heights(tree), strict=True
            )
            total = sum(
                get_min_distance(fragment, forks if height >= k else subtrees)
                for fragment, height in fragments
            )
            expected.append(
                total + get_min_distance(trees.k_roots(tree, k - 1), trees.k_roots(group, k - 1))
            )
        assert model.distances(tree).tolist() == [expected]
    assert not model.distances(groups[1])[:, 1].any()


def test_cli_finds_nearest_trees(cli, write):
    write("train.txt", TRAINING), write("test.txt", "np\tNP(JJ NN)\nnp\tVP(VB RB)\n")
    assert "4 trees" in cli("learn", "trees", "train.txt", "--method", "nearest", "-o", "m.syn")
    assert cli("nearest", "m.syn", "VP(VB NP(DT NN))", "--top", 2) == "3\t1\tvp\n1\t2\tnp\n"
    output = cli("nearest", "m.syn", "--queries", "test.txt", "--threshold", 1)
    assert output.splitlines() == [
        "test.txt:1\t1\t1\tnp",
        "test.txt:1\t2\t1\tnp",
        "test.txt:2\t4\t1\tvp",
    ]
    assert cli("predict", "m.syn", "test.txt") == "np\ttest.txt:1\t1\t1\nvp\ttest.txt:2\t1\t4\n"
    assert cli("evaluate", "m.syn", "test.txt") == "accuracy\t0.5\ntrees\t2\n"
    assert "NN" in cli("show", "m.syn")
    assert "No such file" in cli.error("nearest", "m.syn", "typo.txt")
    assert "QUERY" in cli.error("nearest", "m.syn")
    assert "top" in cli.error("nearest", "m.syn", "a(b)", "--top", 0)


def test_nearest_names_files_relative_to_common_directory(cli, write, tmp_path):
    (tmp_path / "code").mkdir()
    write("code/a.py", "x = 1\n"), write("code/b.py", "import os\n"), write("q.py", "import re\n")
    options = "--method", "nearest", "--labels", "structure"
    cli("learn", "trees", tmp_path / "code", *options, "-o", "m.syn")
    assert cli("nearest", "m.syn", "q.py", "--top", 1) == "b.py\t0\n"


@pytest.mark.parametrize(
    "options", [["nearest", "--search", "aesa", "--rename", 0.5], ["tree-to-automaton", "--k", 2]]
)
def test_update_equals_learning_at_once(cli, write, tmp_path, options):
    write("all.txt", TRAINING * 2), write("half.txt", TRAINING)
    for name in ("all", "half"):
        cli("learn", "trees", f"{name}.txt", "--method", *options, "-o", f"{name}.syn")
    cli("learn", "trees", "half.txt", "--update", "half.syn", "-o", "updated.syn")
    assert (tmp_path / "updated.syn").read_bytes() == (tmp_path / "all.syn").read_bytes()
    assert "merged" in cli.error(
        "learn", "trees", "half.txt", "--update", "half.syn", "--rename", 3, "-o", "x.syn"
    )


@pytest.mark.parametrize(("name", "distance"), [("nearest-1", 0.5), ("tree-to-automaton-1", 1.5)])
def test_load_reads_released_models(name, distance):
    rows = syntagma.load(Path(__file__).with_name(f"{name}.syn")).predict_rows("VP(VBD)")
    assert (rows["label"], rows["distance"]) == (["vp"], [distance])


def test_tree_to_automaton_evaluation_requires_data(cli, write):
    cli(
        "learn",
        "trees",
        write("train.txt", TRAINING),
        "--method",
        "tree-to-automaton",
        "-o",
        "m.syn",
    )
    assert "Missing argument" in cli.error("evaluate", "m.syn", status=2)


def test_learn_rejects_invalid_input():
    with pytest.raises(InputError, match="function"):
        trees.learn(["a"], method="nearest", rename=lambda a, b: 1)
    with pytest.raises(InputError, match="classes"):
        trees.learn(["a"], method="tree-to-automaton")
    with pytest.raises(InputError, match="no trees"):
        trees.learn([], method="nearest")
