from syntagma.syntax import Word
from syntagma.syntax.algorithms.stem_lexicon import COLUMNS, StemLexicon
from syntagma.syntax.io.readers import as_sentences


def learn_stems(*words):
    corpus = as_sentences([[Word(form, tag, lemma=lemma) for form, lemma, tag in words]])
    return StemLexicon.learn(corpus.words.symbols, corpus.column("lemma"), corpus.tags)


def get_values(columns, word):
    return [columns[name].names[columns[name].codes[word]] for name in COLUMNS]


def test_stems_split_unseen_word_and_jackknife_training_words():
    lexicon, held_out = learn_stems(("suda", "su", "NOUN"), ("susun", "sus", "VERB"))
    columns = lexicon.look_up(as_sentences([["Sustular"]]).words.symbols)
    assert get_values(columns, 0) == ["VERB", "tular", "tu", "tul", "NOUN", "stular", "st", "stu"]
    assert get_values(held_out, 0) == ["?"] * 8
    assert get_values(held_out, 1)[:2] == ["NOUN", "sun"]


def test_stems_are_not_learned_without_inflection():
    assert learn_stems(("Dog", "dog", "NOUN"), ("ran", "ran", "VERB")) is None
