import io

import pytest

from syntagma import syntax
from syntagma.syntax.io.readers import as_sentences
from syntagma.syntax.metrics import compare_sentences, compare_tokenisations
from syntagma.syntax.sentences import Sentences
from syntagma.trees.io.conllu import TokenTable


def test_metrics_match_conll_definitions():
    def compare(gold, predicted):
        return compare_sentences(as_sentences([gold]), as_sentences([predicted]))

    gold = [("a", "X", 0, "root"), ("b", "X", 1, "obl:arg"), (".", "PUNCT", 1, "punct")]
    predicted = [("a", "X", 0, "dep"), ("b", "X", 1, "obl"), (".", "X", 2, "punct")]
    assert compare(gold, predicted) == {"upos": 2 / 3, "uas": 2 / 3, "las": 1 / 3}
    labels = "B-NP I-NP B-NP O B-VP I-VP", "I-NP I-NP B-NP O I-VP I-PP"
    metrics = compare(*([("w", None, label) for label in row.split()] for row in labels))
    assert (metrics["chunk_precision"], metrics["chunk_recall"]) == (2 / 4, 2 / 3)
    assert (metrics["boundary_f1"], metrics["segment_f1"]) == (6 / 7, 6 / 9)


def parse_rows(text):
    """Lines of `id form lemma tag feats head relation`."""
    rows = [line.split() for line in text.strip().split("\n")]
    lines = ["\t".join([*row[:4], "_", *row[4:], "_", "_"]) if row else "" for row in rows]
    return Sentences(TokenTable.parse("\n".join(lines)))


def test_metrics_from_text_match_conll_definitions():
    gold = parse_rows("""
        1 Vamos ir VERB Mood=Ind|Style=Coll 0 root
        2-3 al _ _ _ _ _
        2 a a ADP _ 4 case
        3 el el DET _ 4 det
        4 mar _ NOUN _ 1 obl:arg
        5 hoy hoy ADV _ 1 advmod
    """)
    predicted = parse_rows("""
        1 Vamos vamos VERB Mood=Ind 0 root
        2-3 al _ _ _ _ _
        2 a a ADP _ 4 case
        3 l el DET _ 4 det
        4 mar mar NOUN _ 1 obl

        1 ho ho ADV _ 0 root
        2 y y CCONJ _ 1 cc
    """)
    metrics = compare_tokenisations(gold, predicted)
    assert (metrics["tokens_f1"], metrics["sentences_f1"]) == (6 / 9, 0)
    assert metrics["words_f1"] == metrics["las"] == metrics["ufeats"] == 6 / 11
    assert (metrics["clas"], metrics["mlas"], metrics["blex"]) == (4 / 6, 2 / 6, 2 / 6)


def test_metrics_from_text_equal_official_scorer(data):
    udeval = pytest.importorskip("udtools.udeval")
    treebank = syntax.read(data / "syntax/he_htb-ud-dev.conllu.xz")
    model, gold = syntax.learn(treebank[:60]), treebank[60:]
    predicted = model.predict(gold.restore_text())
    scores = udeval.evaluate(
        *(udeval.load_conllu(io.StringIO(str(side)), "", {}) for side in (gold, predicted))
    )
    metrics = model.evaluate(gold, raw=True)
    for name in scores.keys() - {"ELAS", "EULAS"}:
        assert metrics.get(f"{name.lower()}_f1", metrics.get(name.lower())) == scores[name].f1
