import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.core.tokens import CHARACTER, LINE_END, NUMBER, SYMBOL, WORD, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't pay $1,200.50, Ann.", "Don|'|t|pay|$|1,200.50|,|Ann|."),
        ("mp3 2nd 3.5mm v1.", "mp3|2nd|3.5mm|v1|."),
        ("हिन्दी भाषा।", "हिन्दी|भाषा|।"),
        ("می\u200cخواهم co\xadop", "می\u200cخواهم|co\xadop"),
        ("东京はAI、ｶﾞ", "东|京|は|AI|、|ｶﾞ"),
        ("a\u00a0b\u200bc\n\nd", "a|b|c|\n|\n|d"),
    ],
)
def test_tokenize_splits_text(text, tokens):
    assert tokenize(text).tolist() == tokens.split("|")


def test_tokenize_assigns_kinds():
    assert tokenize("7up 7 字!\n").kinds.tolist() == [WORD, NUMBER, CHARACTER, SYMBOL, LINE_END]


@given(st.text())
def test_tokenize_drops_only_whitespace(text):
    expected = [c for c in text if c == "\n" or not (c.isspace() or c == "\u200b")]
    assert "".join(tokenize(text).tolist()) == "".join(expected)


@given(st.text("aéñ한국が1., ≠"))
def test_tokenize_is_invariant_to_unicode_normalisation(text):
    decomposed = tokenize(unicodedata.normalize("NFD", text)).tolist()
    assert [unicodedata.normalize("NFC", token) for token in decomposed] == tokenize(text).tolist()
