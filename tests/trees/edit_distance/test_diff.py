import json
import random

import pytest

from syntagma import InputError, trees
from syntagma.trees.edit_distance.script import Edit
from tests.trees.edit_distance.naive import generate_costs, generate_tree

COMMAND = "diff", "--method", "edit-distance"
OLD = "def area(r):\n    return 3.14 * r * r\n\n\nprint(area(2))\n"
NEW = "def area(r):\n    return pi * r * r\n\n\nprint(area(2), 1)\n"


def test_diff_returns_script_and_mapping():
    difference = trees.diff("f(a e(c(b) d))", "f(x c(e(b d)))")
    assert difference.distance == 3
    assert difference.script[0] == Edit("rename", 1, node=1, old="a", target=1, new="x")
    assert difference.mapping[:2] == [(0, 0), (1, 1)]
    assert len(difference.mapping) == 5
    assert difference
    assert not trees.diff({"a": [1]}, {"a": [1]})


def test_diff_insertion_adopts_children():
    (edit,) = trees.diff("a(b c d e)", "a(b x(c d) e)").script
    assert edit == Edit("insert", 1, target=2, new="x", parent=0, adopts=2)


def test_apply_transforms_forests():
    rng = random.Random(4)
    for trial in range(200):
        a, b = (
            trees.as_forest(
                [generate_tree(rng, rng.randint(1, 6)) for _ in range(rng.randint(1, 4))]
            )
            for _ in range(2)
        )
        difference = trees.diff(a, b, costs=generate_costs(rng)[0] if trial % 2 else None)
        assert difference.apply(a) == b
        assert sum(edit.cost for edit in difference.script) == pytest.approx(difference.distance)


def test_apply_patches_compatible_trees_only():
    difference = trees.diff("a(b c)", "a(x(b c) d)")
    assert str(difference.apply("r(s t)")) == "r(x(s t) d)"
    for script, tree in ((difference, "a"), (trees.diff("a(b)", "a(c)"), "a(z)")):
        with pytest.raises(InputError, match="does not fit"):
            script.apply(tree)


def test_diff_reports_source_lines(cli, write):
    write("a.py", OLD), write("b.py", NEW)
    assert cli(*COMMAND, "a.py", "b.py").splitlines() == [
        "rename\tConstant:3.14 → Name:pi\ta.py:2",
        "insert\tConstant:1\tb.py:5",
    ]
    assert cli(*COMMAND, "a.py", "-", stdin=NEW).endswith("stdin:5\n")
    records = [json.loads(line) for line in cli(*COMMAND, "a.py", "b.py", "--json").splitlines()]
    assert [(r["kind"], r["line"]) for r in records] == [("rename", 2), ("insert", 5)]
    assert records[1]["path"] == "/Module/Expr/Call/Constant:1"


def test_diff_reports_paths_and_exit_status(cli, write):
    write("a.json", '{"k": [1, 2], "s": "digraph {"}')
    write("b.json", '{"s": "digraph {", "k": [1]}')
    assert (
        cli(*COMMAND, "a.json", "-", stdin='{"s": "digraph {", "k": [1]}')
        == "delete\t2\t/{}/k/[]/2\n"
    )
    assert cli(*COMMAND, "a.json", "a.json", "--exit-code") == ""
    assert cli.invoke("diff", "a.json", "b.json", "--exit-code").exit_code == 1
    assert cli(*COMMAND, "a.json", "b.json", "--labels", "structure") == ""


def test_diff_page_folds_unchanged_rows_and_escapes_labels(cli, write, tmp_path):
    rest = " ".join(f"(x{i} y)" for i in range(30))
    write("a.ptb", f"(S (A <script>) {rest})"), write("b.ptb", f"(S (A b&c) {rest})")
    assert cli("diff", "a.ptb", "b.ptb", "-o", "page.html") == ""
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page
    assert all(text in page for text in ("&lt;script&gt;", "b&amp;c", "58 unchanged", "a.ptb"))
    assert "is an input" in cli.error("diff", "a.ptb", "b.ptb", "-o", "a.ptb")


def test_demo_writes_diff_page(cli, tmp_path):
    assert "\tline " in cli("demo", "distance")
    assert "FunctionDef:" in (tmp_path / "syntagma-demo-distance.html").read_text("utf-8")


def test_diff_escapes_control_characters():
    assert str(trees.diff(("a", "\x1b[2J\n"), ("a",))) == "delete\t\\x1b[2J\\n\t/a/\\x1b[2J\\n"
