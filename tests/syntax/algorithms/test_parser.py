import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import syntax
from syntagma.syntax.demo import generate_treebank
from tests.syntax.samples import learn_model


@pytest.mark.parametrize("beam", [1, 4])
def test_parser_learns_generated_grammar(beam):
    metrics = learn_model(beam=beam).evaluate(generate_treebank(100, seed=1))
    assert metrics["upos"] > 0.98
    assert metrics["las"] > 0.94


@pytest.mark.parametrize("beam", [1, 4])
@given(
    st.lists(st.lists(st.sampled_from(["the", "lift", "мы", "語", "."]), min_size=1), min_size=1)
)
def test_parser_returns_one_tree_per_sentence(beam, sentences):
    parsed = learn_model(beam=beam).predict(sentences)
    assert len(parsed.forest()) == len(sentences)
    for sentence in parsed:
        assert [word.head for word in sentence if word.relation == "root"] == [0]


def test_learn_accepts_nonprojective_and_single_word_sentences():
    crossing = [("a", "X", 2, "x"), ("b", "X", 0, "top"), ("c", "X", 1, "y"), ("d", "X", 2, "x")]
    for beam in (1, 4):
        assert syntax.learn([crossing] * 20, beam=beam).evaluate([crossing])["las"] == 1
    single_word_model = syntax.learn([[("Go", "VERB", 0, "top")]])
    assert {word.relation for word in single_word_model.predict([["Go", "on"]])[0]} == {
        "top",
        "dep",
    }


def test_parser_accuracy_on_taiga(data):
    model = syntax.learn(syntax.read(data / "syntax/ru_taiga-2020-ud-train.conllu.xz"))
    metrics = model.evaluate(syntax.read(data / "syntax/ru_taiga-ud-dev.conllu.xz"))
    assert metrics["upos"] > 0.91
    assert metrics["las"] > 0.64
    assert metrics["lemmas"] > 0.85
