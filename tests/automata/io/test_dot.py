import pygraphviz
import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, automata
from syntagma.automata import Machine
from tests.automata import naive

LABELLED_KINDS = ["dfa", "moore", "mealy"]
SPECIAL_SYMBOLS = st.text(' a,/:"\\|{}<>&;#?()[]\n\té-', max_size=5)


@pytest.mark.parametrize("kind", [*LABELLED_KINDS, "stochastic"])
@given(data=st.data())
def test_dot_export_round_trips_and_parses_in_graphviz(kind, data):
    machine = data.draw(naive.machines(kind, SPECIAL_SYMBOLS))
    text = machine.get_exporters()["dot"]()
    restored = Machine.from_dot(text)
    assert not restored.diff(machine)
    assert (restored.kind, restored.threshold) == (kind, machine.threshold)
    assert restored.counts.sum() == machine.counts.sum()
    assert pygraphviz.AGraph(string=text).number_of_edges() == machine.transitions + 1


@pytest.mark.parametrize(
    ("text", "traces", "expected"),
    [
        (
            "digraph { node [shape=doublecircle]; even; node [shape=circle]; in [shape=point]\n"
            'in -> even; even -> odd [label="a, b"]; odd -> even [label="a\\nb"] // parity\n}',
            ["a b", "a", ""],
            ["1", "0", "1"],
        ),
        (
            'digraph { __start0 -> q; q -> q [label="a/x & y, b/z / word"]'
            'q -> q [label=c]; q -> q [label="d/v"] }',
            ["a b c"],
            [["x & y", "z / word", None]],
        ),
        (
            "digraph g { q -> q [label=<a | b<br />x / y>]; __start0 -> q [label=<c<br/>z>] }",
            ["b a"],
            [["x / y", "x / y"]],
        ),
        (
            'digraph { B [label="{ B | on }"] A [label="A|off"] __start0 -> A A -> B [label=7] }',
            ["7", "", "7 7"],
            ["on", "off", None],
        ),
        (  # A LearnLib Moore machine.
            'digraph { a [label="0 / shut"] b [label="1 / a|b/c"] __start0 -> a\n'
            'a -> b [label="GET /x"] }',
            [[], ["GET /x"]],
            ["shut", "a|b/c"],
        ),
        (
            'digraph { a [label="q0/0"] b [label="q1/1"] __start0 -> a; a -> b [label=x] }',
            ["", "x"],
            ["0", "1"],
        ),
        (  # A LearnLib Mealy machine.
            'digraph { __start0 -> q; q -> q [label="PUT /a/b / 201, text/html"]\n'
            'q -> q [label="/c / x / y"] }',
            [["PUT /a/b", "/c"]],
            [["201, text/html", "x / y"]],
        ),
        (  # An AALpy Mealy machine.
            'digraph { __start0 -> q; q -> q [label="ls/a,b/c"] q -> q [label="GET /a/200"]\n'
            'q -> q [label="t/on:0.5"] q -> q [label="u/x / y"] }',
            [["ls", "GET /a", "t", "u"]],
            [["a,b/c", "200", "on:0.5", "x / y"]],
        ),
        (
            'digraph { __start0 -> p; p -> q [label="a/0,b/1"] q -> p [label="b/2"] }',
            ["a b b"],
            [["0", "2", "1"]],
        ),
        (  # The states of a DFA may be named like Moore states.
            'digraph {\n  # comment\n p [label="1|2" shape=doublecircle] q [label="3|4"]\n'
            "__start0 -> p; p -> q [label=a] # comment\n}",
            ["", "a"],
            ["1", "0"],
        ),
        (
            'digraph { p [shape=doublecircle] __start0 -> p; p -> p [label="0,0"]\n'
            'p -> q [label="0,1"] q -> q [label="0,0"] q -> p [label="0,1"] }',
            [["0,1"], ["0,1", "0,0", "0,1"]],
            ["0", "1"],
        ),
        ('digraph { kind="dfa" __start0 -> p; p -> p [label=a] }', ["a"], ["0"]),
    ],
)
def test_from_dot_reads_handwritten_dialects(text, traces, expected):
    assert Machine.from_dot(text).predict(traces) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("digraph { a -> b [label=x] }", "no start state"),
        ("digraph { __start0 -> a; a -> b [label=x] }", "no accepting state"),
        ("digraph { __start0 -> a } digraph { }", "several graphs"),
        ("digraph { __start0 -> a; a -> b [label=x", "is truncated"),
        ("digraph " + "{" * 500, "nesting limit"),
    ],
)
def test_from_dot_rejects_invalid_input(text, message):
    with pytest.raises(InputError, match=message):
        Machine.from_dot(text)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("a [peripheries=2] a -> b [label=x]\na -> a [label=x]", "line 2: 'a' has two"),
        ("a [peripheries=2] a -> a", "no symbol"),
        ('a [peripheries=2] a -> a [label="&epsilon;"]', "NFA"),
        ('a [shape=doublecircle] a -> a [label="( / push(x)"]', "pushdown"),
        ('a -> a [label="go:0.33"] a -> b [label="go:0.67"] b -> a [label="go : 1"]', "MDP"),
        ('a -> a [label="go/x:0.5"] a -> b [label="go/y:0.5"]', "stochastic Mealy"),
        ("a -> a [label=0.25] a -> b [label=0.75]", "Markov chain"),
        ('I -> a; a [label="0 #4 fin: 1:4"] a -> a [label="x "]', "FlexFringe"),
    ],
)
def test_from_dot_refuses_unsupported_models_by_name(statements, message):
    with pytest.raises(InputError, match=message):
        Machine.from_dot(f"digraph {{ __start0 -> a; {statements} }}")


def test_public_dot_files_load_and_round_trip(data):
    paths = sorted((data / "sequences").glob("*/*.dot"))
    assert len(paths) == 17
    for path in paths:
        machine = syntagma.load(path)
        assert machine.transitions == machine.table.size
        assert not Machine.from_dot(machine.get_exporters()["dot"]()).diff(machine)
    coffee = syntagma.load(data / "sequences/dot-dialects/coffee_mealy.dot")
    assert not automata.learn(coffee.sample(count=50)).diff(coffee)
