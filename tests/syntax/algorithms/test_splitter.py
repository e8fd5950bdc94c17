import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import syntax
from syntagma.core.symbols import normalise_symbol
from syntagma.trees.io.conllu import TokenTable
from tests.syntax.samples import build_conllu, join_forms, learn_model


def test_splitter_splits_learned_suffix_off_unseen_token():
    names = ["Ann", "Bo", "Cy", "Di", "Ed"]
    text = "".join(
        build_conllu(f"1-2 {n}'s _ _ _\n1 {n} PROPN 0 root\n2 's PART 1 case") for n in names
    )
    model = syntax.learn(syntax.Sentences(TokenTable.parse(text * 9)))
    assert join_forms(model.split(["Zed’s"])) == ["Zed ’s"]


@pytest.mark.parametrize(
    "token",
    [
        "https://example.com/a?b=1&c=2#d",
        "https://ru.example.org/wiki/Мост_(река)",
        "www.example.org/",
        "ann.lee+x@mail.example.org",
        "👍🏽",
        "👩\u200d🔧",
        "🇪🇸",
    ],
)
def test_splitter_preserves_urls_and_emoji(token):
    predicted = " ".join(
        join_forms(learn_model().split(f"{token} lifts é ({token}), “{token}” at {token}."))
    )
    assert predicted.split().count(token) == 4


def test_splitter_strips_byte_order_mark():
    assert join_forms(learn_model().split("\ufeffThe wall")) == ["The wall"]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_splitter_is_lossless(text):
    concatenated = "".join(
        word.form for sentence in learn_model().predict(f"{text} .") for word in sentence
    )
    assert (
        "".join(concatenated.split())
        == "".join(normalise_symbol(text).replace("\u200b", " ").split()) + "."
    )


def test_splitter_splits_prefix_off_unseen_token():
    stems = ["bait", "sefer", "yom", "derek", "ir", "kelev", "shir", "gan"]
    text = "".join(
        build_conllu(
            f"1 {stem} NOUN 0 root\n2-3 we{stem} _ _ _\n2 we CCONJ 3 cc\n3 {stem} NOUN 1 conj"
        )
        for stem in stems
    )
    model = syntax.learn(syntax.Sentences(TokenTable.parse(text * 3)))
    assert join_forms(model.split(["tal wemelek"])) == ["tal we melek"]


@given(st.text("aé\u0301語.'|\\ \t\r\n\u00a0\u200b\ufeff\u1100\u1161👍"))
def test_splitter_records_offsets_and_spaces(text):
    text = f"{text}a"
    sentences = learn_model().split(text)
    assert normalise_symbol(sentences.restore_text()) == normalise_symbol(text)
    for word in (word for sentence in sentences for word in sentence):
        source = normalise_symbol(text[word.start : word.end]).replace("\ufeff", "")
        assert "".join(source.split()) == "".join(word.form.replace("\ufeff", "").split())


def test_splitter_counts_offsets_in_each_line():
    sentences = learn_model().split(["  The wall", "", "A  beam "])
    assert [[word[-2:] for word in sentence] for sentence in sentences] == [
        [(2, 5), (6, 10)],
        [],
        [(0, 1), (3, 7)],
    ]
    assert sentences.restore_text() == "  The wall\n\nA  beam \n"
