import numpy as np
import pytest

import syntagma
from syntagma import words
from tests.words import samples

GROUPS = [["San Remo", "C++", "1984", "snake_case"], ["co-op", "Harbour", "ferry", "e.g."]]
RNG = np.random.default_rng(0)
TOKEN_LISTS = [RNG.choice(GROUPS[index % 2], 8).tolist() for index in range(100)]


@pytest.fixture(scope="module")
def space():
    return words.learn(iter(tokens) for tokens in TOKEN_LISTS)


def test_learn_retains_whole_tokens_in_model_file(space, tmp_path):
    space.save(tmp_path / "m.syn")
    assert set(syntagma.load(tmp_path / "m.syn").words) == {*GROUPS[0], *GROUPS[1]}
    assert b"\nSan_Remo " in space.get_exporters()["vec"]()


@pytest.mark.parametrize("token", [*GROUPS[0], *GROUPS[1]])
def test_queries_find_whole_tokens(space, token):
    expected = pytest.approx(space.vectors[space.words.index[token]], abs=1e-5)
    assert space.vector(token) == expected
    assert space.vector(token.lower()) == expected
    assert space.vector(f"{token} + ferry - ferry") == expected
    assert space.embed([[token]])[0] == expected


def test_learn_gives_equal_models_for_lines_and_token_lists(tmp_path):
    lines = samples.generate_lines(60)
    mixed = [line.split() if index % 7 else line for index, line in enumerate(lines)]
    first, second = (words.learn(corpus, stem=True) for corpus in (lines, mixed))
    assert samples.save_to_bytes(first, tmp_path) == samples.save_to_bytes(second, tmp_path)


def test_embed_analyses_unknown_tokens():
    space = words.learn(samples.generate_lines(60))
    assert (space.embed([["Cat", "dog-ship", " "]]) == space.embed(["cat dog ship"])).all()
    assert space.embed([]).shape == (0, space.vectors.shape[1])


def test_learn_dictionary_retains_whole_tokens():
    pairs = [(["E-mail"], ["e-post"]), (["ice cream"], ["glass"]), (["red"], ["röd"])]
    dictionary = words.learn_dictionary(pairs)
    assert dictionary.translate("Red (e-mail).") == "röd (e-post)."
    assert dictionary.nearest("Ice cream")[0][0] == "glass"
