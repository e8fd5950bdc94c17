import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks._problems import generate_abbadingo_problem, generate_stochastic_machine
from syntagma import InputError, automata
from tests.automata import naive

trace_sets = st.lists(st.text("abc", max_size=6), min_size=2, max_size=14, unique=True)


@given(trace_sets, st.integers(2, 3), st.randoms())
def test_learn_is_consistent_with_training_labels(traces, label_count, rng):
    labels = [0, 1, *(rng.randrange(label_count) for _ in traces[2:])]
    machine = automata.learn(traces, labels, chars=True)
    assert machine.predict(traces) == labels
    assert machine.kind == ("dfa" if max(labels) == 1 else "moore")
    assert machine.counts.sum() == sum(len(trace) + 1 for trace in traces)


@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy"])
@given(data=st.data())
def test_learn_identifies_target_from_complete_sample(kind, data):
    target = data.draw(naive.machines(kind, max_states=3)).complete()
    words = list(naive.enumerate_words("ab", 8))
    expected = target.predict(words)
    if kind == "mealy":
        expected = [[output or "sink" for output in outputs] for outputs in expected]
        learned = automata.learn(words, outputs=expected)
    elif len(set(expected := [label or "sink" for label in expected])) > 1:
        learned = automata.learn(words, expected, kind=kind)
    else:
        return
    assert learned.predict(words) == expected
    assert learned.states == target.minimise().states


@pytest.mark.parametrize("kind", ["dfa", "mealy", "stochastic"])
def test_learn_is_invariant_to_trace_order(kind, tmp_path):
    problem = generate_abbadingo_problem(16, 300, seed=3)
    rows = list(zip(problem.strings, problem.labels, strict=True))
    for name in ("first", "second"):
        traces, labels = zip(*rows, strict=True)
        outputs = [np.cumsum(trace) % 3 for trace in traces] if kind == "mealy" else None
        automata.learn(traces, labels, outputs=outputs, kind=kind).save(tmp_path / name)
        random.Random(0).shuffle(rows)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_learn_recovers_stochastic_automaton():
    target = generate_stochastic_machine(10, 6, seed=0).minimise()
    learned = automata.learn(target.sample(count=20_000))
    assert learned.table.tolist() == target.table.tolist()


def test_learn_handles_long_trace_without_recursion():
    assert automata.learn([["tick", "tock"] * 200_000] * 2).states == 2


def test_conflicting_labels_raise_unless_noise_is_set():
    traces, labels = ["a b", "b", "a b", "a b"], ["yes", "no", "no", "yes"]
    with pytest.raises(InputError, match=r"trace 1 and trace 3 label .*'a b'.* `noise`"):
        automata.learn(traces, labels)
    assert automata.learn(traces * 9, labels * 9, noise=0.2).predict(["a b"]) == ["yes"]
    with pytest.raises(
        InputError, match=r"trace 1 and trace 2 map the input 'a b' to 'y' and to 'z'"
    ):
        automata.learn(["a/x b/y c/x", "a/x b/z"], kind="mealy")


@pytest.mark.parametrize(
    ("labels", "options", "accepted"),
    [
        (["Reject", "Accept", "Accept"], {}, "Accept"),
        ([False, True, True], {}, True),
        (["dog", "cat", "cat"], {}, "dog"),
        ([0, 1, 1], {"accept": "0"}, 0),
    ],
)
def test_learn_selects_accepting_label(labels, options, accepted):
    machine = automata.learn([["a"], ["b"], ["b", "b"]], labels, **options)
    assert machine.labels[1] == accepted
