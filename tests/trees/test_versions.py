"""The fixtures were written by release 0.1.0, from `DOCUMENTS` with the classes x and y."""

from pathlib import Path

import pytest

import syntagma
from syntagma import InputError, trees
from syntagma.trees.versions import convert_to_version

DOCUMENTS = ["<a>b</a>", "<a><c> d </c> <c/></a>"]
METHODS = ["siblings", "nearest", "tree-to-automaton"]


def load_fixture(method):
    return syntagma.load(Path(__file__).with_name(f"xml-{method}-1.syn"))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.xml", "<?p?><a> x<?q?>y <b/> <b> </b></a>", "a(xy b b)"),
        ("a.xml", '<!DOCTYPE a SYSTEM "d"><a b="x&e;&amp;e;">&e;</a>', "a(@b(x&e;) &e;)"),
        ("a.xml", '<a xmlns:p="u">p:e\u0301</a>', "a(p:\xe9)"),
        ("a.json", "[0.10000000000000000001, 1e400]", '"[]"(0.1 Infinity)'),
        ("a.py", "type A[T = B] = C", "Module(TypeAlias(Name:A TypeVar:T(Name:B) Name:C))"),
        ("a.py", "(x): B", "Module(AnnAssign(Name:x Name:B))"),
    ],
)
def test_convert_to_version_1_gives_released_tree(name, text, expected):
    forest = trees.as_forest([trees.parse("z"), trees.parse(text, name)])
    assert convert_to_version(forest, "1").write() == ["z", expected]
    assert convert_to_version(forest[1], "1").write() == [expected]


@pytest.mark.parametrize("method", METHODS)
def test_released_model_keeps_its_answers(tmp_path, write, method):
    load_fixture(method).save(tmp_path / "copy.syn")
    model, path = syntagma.load(tmp_path / "copy.syn"), write("a.xml", "\n".join(DOCUMENTS))
    expected = model.predict_rows(["a(b)", "a(c(d) c)"])
    for data in (DOCUMENTS, trees.read(path), model.read(path)):
        rows = model.predict_rows(data)
        assert {name: rows[name] for name in expected} == expected


def test_only_new_model_tells_text_from_element():
    assert load_fixture("nearest").nearest("<a><b/></a>", top=1) == [(0, 0)]
    assert trees.learn(DOCUMENTS, method="nearest").nearest("<a><b/></a>", top=1) == [(0, 1)]
    assert load_fixture("siblings").automaton("x").accepts(DOCUMENTS) == [True, False]


@pytest.mark.parametrize("method", METHODS)
def test_released_model_is_updated_and_merged_in_its_version(method):
    released = load_fixture(method)
    options = {"method": method} | ({} if method == "nearest" else {"k": 3})
    assert trees.learn(DOCUMENTS, ["x", "y"], update=released).reader_version == "1"
    assert released.merge(trees.learn(["a(b)"], ["x"], **options)).reader_version == "1"
    with pytest.raises(InputError, match="reads these documents differently"):
        released.merge(trees.learn(DOCUMENTS, ["x", "y"], **options))
