import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import trees

RICO = ["b(a(a b) b(a b))", "b(a b)"]


def test_pcfg_matches_nltk_induction():
    texts = ["(S (NP (N it)) (, ,) (VP runs))", "(S (NP (N N) (N x)) (VP runs))", "(S (VP runs))"]
    rules = [
        rule
        for text in texts
        for rule in nltk.Tree.fromstring(text.replace("(, ", "(C ")).productions()
    ]
    expected = nltk.induce_pcfg(nltk.Nonterminal("S"), rules)
    actual = nltk.PCFG.fromstring(trees.learn(texts, k=2).exported().replace("_<2c>", "C"))
    assert (actual.start(), set(actual.productions())) == (
        expected.start(),
        set(expected.productions()),
    )


def test_pcfg_of_order_three_matches_model():
    model = trees.learn(RICO, k=3, method="unsmoothed")
    (parse,) = nltk.ViterbiParser(nltk.PCFG.fromstring(model.exported())).parse("abab")
    assert parse.prob() == pytest.approx(2 / 9)


@given(st.lists(st.text("a-'\"\n\\#|[ é$^", max_size=3), min_size=1, max_size=5, unique=True))
def test_pcfg_escapes_any_label(labels):
    model = trees.learn([(label, label) for label in [*labels, "START"]], k=2)
    assert len(nltk.PCFG.fromstring(model.exported()).productions()) == 2 * len(labels) + 2
