"""Conventions that all areas share: arguments, their validation and their documentation."""

import inspect
import math
import re
from pathlib import Path

import pytest

import syntagma
from docs import reference
from syntagma import InputError, automata, logs, maps, ngrams, records, trees, words, worlds
from syntagma.cli.options import create_options
from syntagma.core.registry import KINDS
from syntagma.core.validation import check_range

TESTS_DIRECTORY = Path(__file__).parent
MODEL_FILES = sorted(
    path.relative_to(TESTS_DIRECTORY).as_posix() for path in TESTS_DIRECTORY.rglob("*.syn")
)


@pytest.fixture(scope="module")
def machine():
    return syntagma.load(TESTS_DIRECTORY / "automata/version-1.syn")


@pytest.mark.parametrize("name", KINDS)
def test_learners_take_seed_and_document_options(name):
    kind = KINDS[name]
    options = create_options(kind.resolve(kind.learn), kind.resolve(kind.read))
    assert "seed" in {option.name for option in options}
    assert [o.name for o in options if not o.help.partition("  [")[0].endswith(".")] == []


@pytest.mark.parametrize("file", MODEL_FILES)
def test_model_descriptions_share_conventions(file):
    model = syntagma.load(TESTS_DIRECTORY / file)
    assert [name for name in model.describe().facts if name[0].isupper()] == []
    assert not model.summary().startswith(("a ", "an "))
    assert "classes" not in inspect.signature(model.evaluate).parameters


@pytest.mark.parametrize(
    ("learn", "data"),
    [
        (ngrams.learn, ["a b"]),
        (trees.learn, ["a(b)"]),
        (words.learn, ["a b"]),
        (words.learn_index, ["a b"]),
    ],
    ids=["ngram", "trees", "words", "index"],
)
def test_update_rejects_other_kind(learn, data, machine):
    with pytest.raises(InputError, match=r"`update` must be .*, not '<"):
        learn(data, update=machine)


@pytest.mark.parametrize("area", ["ngrams", "trees", "words", "trees/edit_distance"])
def test_merge_rejects_other_kind(area, machine):
    models = (syntagma.load(path) for path in (TESTS_DIRECTORY / area).glob("*.syn"))
    for model in [model for model in models if hasattr(model, "merge")] or [None]:
        with pytest.raises(InputError, match="models of different kinds"):
            model.merge(machine)


@pytest.mark.parametrize("call", [automata.read, maps.read, trees.learn, words.learn])
def test_unknown_keyword_raises(call):
    with pytest.raises(TypeError, match="'lable'"):
        call("data", lable="x")


@pytest.mark.parametrize("file", ["words/dictionary-version-1.syn", "worlds/version-1.syn"])
def test_translate_requires_one_string(file):
    with pytest.raises(InputError, match="`text` must be one string"):
        syntagma.load(TESTS_DIRECTORY / file).translate(["a", "b"])


def test_inapplicable_option_raises():
    with pytest.raises(InputError, match="`units` does not apply to the method rules"):
        worlds.learn(worlds.example("singers"), units=5)


@pytest.mark.parametrize("value", [0, 2.5, math.nan, math.inf])
def test_check_range_names_parameter(value):
    with pytest.raises(InputError, match=f"`min_count` must be from 1 to 2, not {value}"):
        check_range("min_count", value, 1, 2)


def test_map_evaluate_takes_labels():
    rows, labels = [[0], [0.1], [5], [5.1]], ["low", "low", "high", "high"]
    som = maps.learn(rows, labels, size=(1, 4))
    assert som.evaluate(rows, labels)["accuracy"] == 1
    assert som.evaluate(rows, labels[::-1])["accuracy"] == 0


@pytest.mark.parametrize(("name", "function"), reference.list_public_functions())
def test_public_docstring_names_every_parameter(name, function):
    headings = re.findall(r"^([\w*, ]+?)(?: :|$)", inspect.getdoc(function) or "", re.MULTILINE)
    documented = set(re.findall(r"\w+", " ".join(headings)))
    parameters = inspect.signature(function).parameters.values()
    expected = {p.name for p in parameters if p.kind is not p.VAR_KEYWORD} - {"self"}
    assert expected - documented == set()


@pytest.mark.parametrize("call", [logs.learn, records.learn, words.learn_index, maps.read])
def test_data_frame_is_not_read_as_its_column_names(call):
    import pandas as pd

    with pytest.raises(InputError, match="DataFrame"):
        call(pd.DataFrame({f"column {number}": ["a"] for number in range(12)}))
