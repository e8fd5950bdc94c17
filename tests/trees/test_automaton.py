import numpy as np
import pytest

from syntagma import InputError, trees

RULES = [
    ("a", [], "q1", 0.5),
    ("b", [], "q2", 0.3),
    ("a", ["q2"], "q1", 0.5),
    ("a", ["q1", "q2"], "q2", 0.7),
]


def test_automaton_score_multiplies_rule_probabilities():
    automaton = trees.TreeAutomaton(RULES, {"q2": 1})
    scores = automaton.score(["a(a(a(a b)) b)", "a", "a(b b)", "c"])
    assert np.exp(scores) == pytest.approx([0.011025, 0, 0, 0])


def test_automaton_without_probabilities_accepts_or_rejects():
    automaton = trees.TreeAutomaton([rule[:3] for rule in RULES], ["q2"])
    assert automaton.run(["a(a b)", "a(b)", "b(a)"]) == ["q2", "q1", None]
    assert automaton.accepts(["a(a b)", "a(b)", "b(a)"]) == [True, False, False]


@pytest.mark.parametrize(
    ("rules", "final", "message"),
    [
        (RULES[:3], {"q2": 1}, "lead to 'q2' sum to 0.3"),
        (RULES, {"q2": 0.5}, "final states sum to 0.5"),
        (RULES + RULES[:1], ["q2"], "same label and children"),
        ([("a", [], "q")], {"q": 1}, "needs a probability"),
    ],
)
def test_automaton_rejects_malformed_rules(rules, final, message):
    with pytest.raises(InputError, match=message):
        trees.TreeAutomaton(rules, final)
