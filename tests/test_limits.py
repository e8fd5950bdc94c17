"""Input past each row of docs/limits.md. A limit that is slow to reach is lowered first."""

import gzip
import re
import sys
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import syntagma
from syntagma import (
    InputError,
    automata,
    maps,
    ngrams,
    points,
    records,
    recurrent,
    syntax,
    trees,
    words,
    worlds,
)
from syntagma.core.io import files
from tests.handwriting.samples import draw_page

TESTS_DIRECTORY = Path(__file__).parent
NESTED_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def write_file(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def make_names(count, prefix="w"):
    return [f"{prefix}{number}" for number in range(count)]


def load_dot(statements):
    text = f"digraph {{ kind=dfa; __start0 -> w0; {statements} }}"
    return syntagma.load(write_file("a.dot", text))


def create_counter():
    steps = []
    return SimpleNamespace(reset=steps.clear, step=lambda _: steps.append(0) or len(steps))


def read_long_line():
    with automata.ProcessSystem([sys.executable, "-c", "print('a' * 70_000)"]) as system:
        system.step("a")


def learn_world(*sentences, events=("a",), options=None, **keys):
    grammar = {"grammar": {"en": {"S": sentences}}} if sentences else {}
    return worlds.learn({"world": {"events": events, **keys}, **grammar}, **options or {})


def make_choice(count):
    return f"({' | '.join(make_names(count))}) "


# A row's area and subject, a call that goes past it, the message, and any constant to lower.
CASES = [
    (
        "all: Memory for one piece of work",
        lambda: maps.learn([[0] * 9999, [1] * 9999], size=(500, 500)),
        "GiB, past the limit",
    ),
    (
        "all: A file that is read whole",
        lambda: files.read_text(write_file("a.gz", gzip.compress(b"a" * 999))),
        "2 GiB",
        "core.io.files.MAX_FILE_BYTES",
        99,
    ),
    (
        "all: A model file, unpacked",
        lambda: syntagma.load(TESTS_DIRECTORY / "ngrams/version-1.syn"),
        "8 GiB",
        "core.io.model_file.MAX_UNCOMPRESSED_BYTES",
        99,
    ),
    (
        "all: A model file, unpacked",
        lambda: ngrams.learn(["a b c"]).save("m.syn"),
        "8 GiB",
        "core.io.model_file.MAX_UNCOMPRESSED_BYTES",
        9,
    ),
    (
        "all: Cells of a table",
        lambda: automata.read(write_file("a.csv", "case,event" + "," * 50_000 + "\n1,a" * 50_000)),
        "GiB",
    ),
    (
        "all: Cells of a table",
        lambda: automata.read(
            write_file("a", "".join(f'{{"{key}": 1}}' for key in make_names(50_000)))
        ),
        "GiB",
    ),
    ("all: Depth of JSON", lambda: trees.parse("[" * 100_000), "about 900"),
    ("all: Digits of an integer in JSON or TOML", lambda: trees.parse(f"[{'9' * 4301}]"), "4,300"),
    ("all: Digits of an integer in JSON or TOML", lambda: worlds.learn("a=" + "9" * 4301), "4300"),
    (
        "all: Records in one call of `sample`",
        lambda: ngrams.learn(["a"]).sample(count=10_000_001),
        "10,000,000",
    ),
    (
        "automata: Symbols to learn from",
        lambda: automata.learn(["a b"]),
        "from 3 symbols needs",
        "core.memory.get_memory_limit",
        lambda: 99,
    ),
    (
        "automata: States that are learned",
        lambda: automata.learn([[("a", output) for output in make_names(20)]]),
        "limit of 8 states",
        "automata.learning.MAX_STATES",
        8,
    ),
    (
        "automata: States times symbols",
        lambda: load_dot("".join(f"{w} -> w0 [label={w}];" for w in make_names(4500))),
        "20,000,000",
    ),
    (
        "automata: Edges of one arrow in DOT",
        lambda: load_dot("->".join(["{" + " ".join(make_names(4500)) + "}"] * 2)),
        "20,000 edges",
    ),
    (
        "automata: Inputs of a live system",
        lambda: automata.learn_active(create_counter(), make_names(501)),
        "limit of 500",
    ),
    (
        "automata: States of a live system",
        lambda: automata.learn_active(create_counter(), ["a"]),
        "limit of 5 states",
        "automata.active.learner.MAX_ACTIVE_STATES",
        5,
    ),
    ("automata: Bytes in an output line", read_long_line, "65,536 bytes"),
    (
        "automata: Tests in a conformance suite",
        lambda: automata.generate_tests(load_dot('w0 -> w0 [label="a, b"]'), extra_states=9),
        "limit of 99 tests",
        "automata.active.suites.MAX_TEST_COUNT",
        99,
    ),
    ("automata: Depth of DOT", lambda: load_dot("{" * 101 + "}" * 101), "100 levels"),
    (
        "automata: Symbols in a sample",
        lambda: load_dot(
            "kind=stochastic; threshold=1; w0 [stops=1]; w0->w0 [label=a count=99999999999]"
        ).sample(),
        "10,000,000 symbols a trace or 200,000,000",
    ),
    (
        "logs: Templates",
        lambda: syntagma.logs.learn(["started", "stopped", "failed"]),
        "limit of 2 templates",
        "logs.learning.MAX_TEMPLATES",
        2,
    ),
    ("n-grams: Order", lambda: ngrams.learn(["a"], order=33), "to 32"),
    (
        "n-grams: Symbols to learn from at once, and n-grams in a model",
        lambda: ngrams.learn(["a b c d e f g h i"]),
        "2 billion symbols",
        "ngrams.algorithms.trie.MAX_NODES",
        9,
    ),
    (
        "n-grams: Symbols to learn from at once, and n-grams in a model",
        lambda: ngrams.learn(["a b c d e f"]),
        "2 billion n-grams",
        "ngrams.algorithms.trie.MAX_NODES",
        9,
    ),
    (
        "n-grams: Classes, also of trees and of a classifier",
        lambda: ngrams.learn(make_names(5001), make_names(5001)),
        "5,000",
    ),
    (
        "n-grams: Classes, also of trees and of a classifier",
        lambda: trees.learn(make_names(5001), make_names(5001)),
        "5,000",
    ),
    (
        "n-grams: Symbols in a sampled sequence",
        lambda: ngrams.learn(["a " * 99_999]).sample(),
        "limit of 9 symbols",
        "ngrams.inference._MAX_SAMPLE_LENGTH",
        9,
    ),
    (
        "trees: Depth of XML and of Python objects",
        lambda: trees.parse("<a>" * 12 + "</a>" * 12),
        "over 9 levels",
        "trees.io.converters.MAX_DEPTH",
        9,
    ),
    (
        "trees: Depth of Python source",
        lambda: trees.parse("(" * 201 + ")" * 201, format="python"),
        "too many nested",
    ),
    (
        "trees: Growth of XML by its entities",
        lambda: trees.parse(f'<!DOCTYPE a [<!ENTITY e0 "ha">{NESTED_ENTITIES}]><a>&e9;</a>'),
        "amplification",
    ),
    ("trees: k", lambda: trees.learn(["a(b(c))"], method="parser", k=5), "to 4"),
    (
        "trees: Depth of a parser's trees",
        lambda: trees.learn(["a(" * 202 + "b" + ")" * 202], method="parser"),
        "200 levels",
    ),
    (
        "trees: A parser's tags, or phrase labels",
        lambda: trees.learn([f"s({tag}(a))" for tag in make_names(513)], method="parser"),
        "limit of 512",
    ),
    ("trees: k", lambda: trees.learn(["a(b)"], k=33), "to 32"),
    (
        "trees: Nodes in a sample",
        lambda: trees.learn(["a(b)"]).sample(count=2000),
        "2,000 nodes",
        "trees.algorithms.sampling.MAX_NODES",
        2000,
    ),
    (
        "distance: A pair of trees",
        lambda: trees.distance("r(" + "a(a) " * 100_000 + ")", "r(" + "b(b) " * 110_000 + ")"),
        r"200,001 and 220,001 nodes.*GiB",
    ),
    (
        "distance: A matrix or list of pairs",
        lambda: trees.distance_matrix(make_names(33_000)),
        "33,000 by 33,000",
    ),
    (
        "distance: The cost of an insertion or deletion",
        lambda: trees.distance("a", "b", insert=2e9),
        "1e9",
    ),
    ("compression: k", lambda: syntagma.compress(b"a", method="ppm", k=9), "to 8"),
    (
        "compression: A line, for the tree methods",
        lambda: syntagma.compress(b"(a" + b" b" * 2**21 + b")\n", method="tree-ppm"),
        "line 1",
    ),
    ("words: Dimensions", lambda: words.learn(["a b"], dimensions=10_001), "10,000"),
    ("words: Window", lambda: words.learn(["a b"], window=101), "to 100"),
    ("words: Window", lambda: words.learn(["a b"], window=17, method="ri"), "to 16"),
    ("words: Characters without a space", lambda: words.learn(["a" * (2**26 + 1)]), "67,108,864"),
    (
        "words: Words on one line",
        lambda: words.learn(["a b " * 9]),
        "limit of 9 words",
        "words.algorithms.cooccurrence.MAX_LINE_WORDS",
        9,
    ),
    (
        "words: Words in a sentence of a pair",
        lambda: words.learn_dictionary([("a " * 5001, "b")]),
        "pair 1 is past the limit of 5,000",
    ),
    (
        "words: Sentence pairs to align",
        lambda: words.learn_dictionary([("a " * 5000,) * 2] * 30),
        "give fewer or shorter pairs",
    ),
    ("networks: Units in a layer", lambda: recurrent.learn(["a b"], units=4097), "4,096"),
    ("networks: Outputs", lambda: recurrent.learn([make_names(10_001)]), "10,000"),
    (
        "networks: Distinct characters of a text",
        lambda: recurrent.learn("".join(map(chr, range(20_000, 30_001))), kind="text"),
        "10,000",
    ),
    (
        "networks: Classes of documents",
        lambda: recurrent.learn(make_names(201), make_names(201), kind="documents"),
        "limit of 200",
    ),
    ("maps: Cells", lambda: maps.learn([[0], [1]], size=(1001, 1)), "1,000 cells a side"),
    ("maps: Cells", lambda: maps.learn([[0], [1]], size=(501, 500)), "250,000"),
    ("maps: Size of a value", lambda: maps.learn([[0], [2e100]]), r"row 2 .* 1e\+100"),
    ("worlds: Events", lambda: learn_world(events=make_names(1001)), "1,000"),
    ("worlds: Sentences", lambda: learn_world(make_choice(317) * 2 + "=> a"), "100,000"),
    ("worlds: Words in a sentence", lambda: learn_world("w " * 41 + "=> a"), "40 words"),
    (
        "worlds: Distinct words of a language learned from pairs",
        lambda: worlds.learn({"sentence": make_names(2001), "x": range(2001)}),
        "2,000 distinct words",
    ),
    (
        "worlds: Repeats of an entry by `each`",
        lambda: learn_world(events="e(p,q)", each=dict.fromkeys("pq", make_names(317))),
        "100,000",
    ),
    (
        "worlds: Depth of brackets, definitions or grammar rules",
        lambda: learn_world(rules="(" * 999),
        "more than 50 deep",
    ),
    (
        "worlds: Depth of brackets, definitions or grammar rules",
        lambda: learn_world(define={f"w{n}": f"w{n + 1}" for n in range(99)}, rules="w0"),
        "many others",
    ),
    (
        "worlds: Depth of brackets, definitions or grammar rules",
        lambda: worlds.learn(
            {
                "world": {"events": "a"},
                "grammar": {"en": {f"w{n}": f"w{n + 1}" for n in range(999)}},
            }
        ),
        "more than 50 rules deep",
    ),
    (
        "worlds: A formula with its definitions written out",
        lambda: learn_world(rules=reduce("!({} ^ {})".format, "a" * 15)),
        "20,000 parts or 25",
    ),
    (
        "worlds: Cells of a map or competitive layer",
        lambda: learn_world(options={"space": "map", "size": (101, 100)}),
        "10,000",
    ),
    (
        "worlds: Cells that a network reads into",
        lambda: learn_world("it => w0", events=make_names(13), options={"method": "network"}),
        "5,000",
    ),
    (
        "worlds: A language that is to have word maps",
        lambda: learn_world(make_choice(501) + "=> a").translate("w0", to="en", method="maps"),
        "500 words",
    ),
    ("records: Length of a record", lambda: records.learn([b"a" * (2**20 + 1)]), "limit of 1 MiB"),
    (
        "points: Steps along an axis",
        lambda: points.compress([[0, 0, 0], [2.0**30, 0, 0]], precision=1),
        "too small",
    ),
    ("points: Size of a coordinate", lambda: points.compress([[2e300, 0, 0]], bits=9), "too large"),
    (
        "points: Attributes, or properties of an element",
        lambda: points.Cloud([[0, 0, 0]], {name: [0] for name in make_names(1001)}),
        "1,000",
    ),
    ("syntax: Words in a sentence", lambda: syntax.learn([[("a", "X")] * 100_001]), "100,000"),
    (
        "syntax: Different tags, chunk labels or relations",
        lambda: syntax.learn([[("a", tag) for tag in make_names(513)]]),
        "limit of 512",
    ),
    ("syntax: Beam", lambda: syntax.learn([[("a", "X", 0, "root")]], beam=65), "to 64"),
    (
        "handwriting: Pixels in an image",
        lambda: syntagma.handwriting.learn(np.zeros((8001, 8000), bool), "a"),
        "64 megapixels",
    ),
    (
        "handwriting: Points along the strokes of an image",
        lambda: syntagma.handwriting.learn(np.eye(30), "a"),
        "too many strokes",
        "handwriting.io.readers.MAX_POINTS",
        5,
    ),
    (
        "handwriting: Word fragments on a page",
        lambda: syntagma.handwriting.learn(np.eye(30), "a").predict(
            draw_page(["ALOT"] * 2)[0], pages=True
        ),
        "word fragments",
        "handwriting.pages.MAX_PAGE_FRAGMENTS",
        5,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_input_past_limit_is_rejected(case, tmp_path, monkeypatch):
    _, call, message, *lowered = case
    monkeypatch.chdir(tmp_path)
    if lowered:
        monkeypatch.setattr(f"syntagma.{lowered[0]}", lowered[1])
    with pytest.raises(InputError, match=message):
        call()


def test_documented_limits_have_cases():
    page = (TESTS_DIRECTORY.parent / "docs/limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([a-z].*?) \| (.*?) \|", page, re.MULTILINE)
    assert set(map(": ".join, rows)) == {case[0] for case in CASES}
