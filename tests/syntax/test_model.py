import pytest

import syntagma
from syntagma import syntax
from syntagma.syntax.demo import generate_treebank
from tests.syntax.samples import learn_model, to_chunked


@pytest.mark.parametrize(
    "options", [{}, {"beam": 4}, {"method": "sak"}, {"method": "convolution"}], ids=str
)
def test_predict_handles_extreme_sentence_lengths(options):
    parsed = learn_model(**options).predict(
        [["Go"], ["the", "crane", "will", "lift", "λόγος"] * 1000]
    )
    assert list(map(len, parsed)) == [1, 5000]
    assert len(parsed.phrases()["kind"]) > 50


def test_chunker_uses_input_or_predicted_tags():
    metrics = syntax.learn(to_chunked(generate_treebank(300))).evaluate(
        to_chunked(generate_treebank(100, seed=1))
    )
    assert metrics["chunk_f1"] >= metrics["chunk_f1_from_words"] > 0.97


def test_predict_is_independent_of_threads_and_blocks():
    sentences = [[word.form for word in sentence] for sentence in generate_treebank(4000, seed=2)]
    with syntagma.use_threads(1):
        single_threaded = learn_model().predict(sentences)
    with syntagma.use_threads(3):
        assert str(learn_model().predict(sentences)) == str(single_threaded)
    assert learn_model().predict(sentences[-1:])[0] == single_threaded[-1]


def test_evaluate_from_raw_text_rejects_plain_text():
    with pytest.raises(syntagma.InputError, match="needs annotated sentences"):
        learn_model().evaluate("The crane will lift.", raw=True)
