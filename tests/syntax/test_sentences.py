from syntagma import syntax, trees
from tests.syntax.samples import SPANISH


def test_sentences_convert_trees_to_phrases_and_forest(write):
    sentences = syntax.read(write("es.conllu", SPANISH))
    phrases = sentences.phrases()
    assert phrases["phrase"] == ["Vamos", "a", "el mar", "El Sr. Sol", "canta"]
    assert phrases["kind"] == ["VP", "PP", "NP", "NP", "VP"]
    assert trees.as_forest(sentences) == trees.parse(SPANISH)
    assert list(sentences[1:]) == [sentences[1]]
