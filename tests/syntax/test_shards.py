import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from syntagma import InputError
from syntagma.syntax.demo import generate_treebank
from syntagma.syntax.shards import cut_text
from syntagma.trees.io.conllu import TokenTable
from tests.syntax.samples import join_forms, learn_model

LINES = [line.replace(" .", ".") for line in join_forms(generate_treebank(120, seed=3))]
TEXTS = {
    "paragraphs": "\n \n\n" * 500 + " \n\n ".join(LINES) + "\n\n" * 900,
    "one paragraph": "\n".join(LINES),
    "lines": [""] * 1500 + [text for line in LINES for text in (line, " ")],
}


@pytest.mark.parametrize("name", TEXTS)
def test_shards_give_result_of_whole_text(name, monkeypatch):
    model, text = learn_model(), TEXTS[name]
    expected = model.predict(text)
    monkeypatch.setattr("syntagma.syntax.model._BLOCK_WORDS", 250)
    assert len(cut_text(text, model.splitter, 1000)) > 3
    with ThreadPoolExecutor(2) as executor:
        result = model.predict(text, executor=executor)
    assert str(result) == str(expected) == str(model.predict(model.split(text)))
    assert list(result) == list(expected)
    parsed = TokenTable.parse(str(expected))
    assert np.array_equal(result.table.bounds, parsed.bounds)
    assert np.array_equal(result.table.lines, parsed.lines)


def test_shards_of_blank_lines_give_empty_sentences(monkeypatch):
    monkeypatch.setattr("syntagma.syntax.model._BLOCK_WORDS", 1)
    assert list(learn_model().predict([""] * 9)) == [[]] * 9


def test_pickle_omits_tables_and_preserves_predictions():
    expected = str(learn_model().predict(LINES))
    payload = pickle.dumps(learn_model())
    assert str(pickle.loads(payload).predict(LINES)) == expected
    assert len(payload) < learn_model().pipeline.tagger.weights.table.rows.nbytes


def test_explain_rejects_executor():
    with ThreadPoolExecutor(1) as executor, pytest.raises(InputError, match="executor"):
        learn_model().predict_rows(LINES, explain=True, executor=executor)
