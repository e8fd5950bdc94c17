import unicodedata

import pytest

from syntagma.words.algorithms.terms import Analyser


@pytest.mark.parametrize("form", ["NFD", "NFKC"])
def test_analyser_folds_case_and_normal_form(form):
    text = "Straße ΛΌΓΟΣ ΐ café ﬁn İz ılık Ｗide 한국어 がき co\xadop"
    terms = Analyser().extract_terms(text)
    assert terms[:6] == ["strasse", "λόγος", "ΐ", "café", "fin", "iz"]
    assert Analyser().extract_terms(unicodedata.normalize(form, text.upper())) == terms


def test_analyser_distinguishes_turkish_dotless_i():
    assert Analyser("turkish").extract_terms("IŞIK İz ışık") == ["ışık", "iz", "ışık"]


def test_analyser_uses_bigrams_for_unsegmented_text():
    assert Analyser().extract_terms("我在图书馆。好") == ["我在", "在图", "图书", "书馆", "好"]
    assert Analyser().extract_terms("我 在 图书馆 。") == ["我", "在", "图书馆"]
