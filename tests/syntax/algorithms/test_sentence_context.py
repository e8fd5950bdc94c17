from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms.sentence_context import COLUMNS, with_sentence_context
from syntagma.syntax.algorithms.token_features import TokenFeatures
from syntagma.syntax.io.readers import as_sentences

SENTENCES = st.lists(
    st.lists(st.sampled_from(["DET", "NOUN", "VERB", "AUX", "PUNCT"]), min_size=1), min_size=1
)


def compute_context(sentences):
    corpus = as_sentences([[(tag.lower(), tag) for tag in tags] for tags in sentences])
    features = TokenFeatures.from_words(corpus.words)
    return with_sentence_context(features.with_columns(tag=corpus.tags, fine=corpus.tags))


def test_context_skips_modifiers_and_compounds():
    features = compute_context([["VERB", "DET", "NOUN", "NOUN", "PUNCT", "AUX"], ["VERB"]])
    assert features.get_text("next_heads3", 0) == "NOUN,PUNCT,AUX"
    assert features.get_text("next_verb", 0) == "AUX,none"
    assert features.get_text("previous_verb", 3) == "VERB,VERB"
    assert features.get_text("next_verb_count", 0) == "0"
    assert features.get_text("previous_mark", 5) == "punct"


@given(SENTENCES)
def test_context_depends_only_on_own_sentence(sentences):
    together = compute_context(sentences).stack_hashes(COLUMNS)[:, 1:]
    separate = [compute_context([tags]).stack_hashes(COLUMNS)[:, 1:] for tags in sentences]
    assert together.T.tolist() == [row for part in separate for row in part.T.tolist()]
