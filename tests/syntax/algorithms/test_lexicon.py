from syntagma.core.symbols import SymbolSequences
from syntagma.syntax.algorithms.lexicon import Lexicon
from syntagma.syntax.io.readers import as_sentences


def test_lexicon_jackknifes_training_words():
    corpus = as_sentences([[("Can", "AUX")] * 15, [("can", "NOUN")] * 4, [("once", "ADV")]])
    lexicon, held_out = Lexicon.learn(corpus.words.symbols, corpus.tags)
    assert held_out["class"].tolist()[-2:] == ["AUX|NOUN", None]
    result = lexicon.look_up(SymbolSequences.from_lists([["CAN", "once", "never"]]).symbols)
    assert result["class"].tolist() == ["AUX|NOUN", "ADV", None]
    assert result["form_class"].tolist() == [None, "ADV", None]
    assert result["usual"].tolist() == ["AUX*5", "ADV*1", None]


def test_lexicon_finds_affix_that_starts_with_combining_mark():
    known = as_sentences([[("за\u0301мок", "NOUN")]])
    lexicon, _ = Lexicon.learn(known.words.symbols, known.tags)
    assert lexicon.look_up(known.words.symbols)["ending_class"].tolist() == ["NOUN"]


def test_lexicon_backs_off_to_affixes():
    known = as_sentences([[("Crane", "NOUN"), ("slowly", "ADV"), ("lift", "VERB")]])
    lexicon, _ = Lexicon.learn(known.words.symbols, known.tags)
    result = lexicon.look_up(as_sentences([["cranes", "lowly", "SHIFT", "LIFT"]]).words.symbols)
    assert result["clipped_class"].tolist() == ["NOUN", None, None, None]
    assert result["tail_class"].tolist() == [None, "ADV", "VERB", "VERB"]
    assert result["guess"].tolist() == [None, "ADV", None, "VERB"]
