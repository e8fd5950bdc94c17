import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, ngrams
from syntagma.core.io import model_file
from syntagma.ngrams import ngram_store
from syntagma.ngrams.algorithms.packed_arrays import PackedIntegers, unpack_array
from tests.ngrams import naive

RNG = np.random.default_rng(0)
LINES = [" ".join(f"w{n % 40}" for n in RNG.zipf(1.4, RNG.integers(1, 9))) for _ in range(400)]
QUERIES = [*LINES[:20], "w1 zebra w2", ""]
# The 3-gram has neither its prefix nor its suffix.
ARPA = """A comment
\\data\\
ngram 1=4
ngram 2=1
ngram 3=1

\\1-grams:
-99 <s> -0.5
-1 </s>
-0.5 a -0.25
-0.7 b -0.125

\\2-grams:
-0.1\t<s> a\t-0.3

\\3-grams:
-0.2 a b a
\\end\\
"""


@pytest.fixture(scope="module")
def model():
    return ngrams.learn(LINES)


@pytest.fixture
def mapped_path(model, monkeypatch, tmp_path):
    monkeypatch.setattr(ngram_store, "_MAX_UNTABULATED_NODES", 0)
    monkeypatch.setattr(model_file, "_MAX_DEFLATED_BYTES", 0)
    model.save(tmp_path / "mapped.syn")
    return tmp_path / "mapped.syn"


def test_mapped_model_keeps_answers_and_counts(model, mapped_path):
    loaded = syntagma.load(mapped_path)
    assert not loaded.ngrams.backoff.log_probabilities.flags.owndata
    assert loaded.score(QUERIES) == pytest.approx(model.score(QUERIES))
    assert loaded.predict(QUERIES) == model.predict(QUERIES)
    assert ngrams.learn(["w1 x"], update=loaded).serialise() == (
        ngrams.learn([*LINES, "w1 x"]).serialise()
    )


def test_damaged_mapped_model_is_not_merged(model, mapped_path):
    data = bytearray(mapped_path.read_bytes())
    data[data.index(b"mapped/counts.npy") + 400] ^= 2
    mapped_path.write_bytes(data)
    with pytest.raises(InputError, match="wrong checksum"):
        model.merge(syntagma.load(mapped_path))


@given(st.lists(st.text('ab" \t\n\xa0\x1c\xe9e\u0301', max_size=9), max_size=4))
def test_score_of_lines_matches_general_tokeniser(lines):
    model = ngrams.learn(["a b \xe9", 'ab "" a'], order=2)
    assert model.score(lines).tolist() == model.score_rows(lines)["score"]


@given(st.lists(st.integers(0, 2**31 - 1), min_size=1, max_size=5), st.integers(1, 200))
def test_packed_integers_round_trip(values, repeat_count):
    values = np.repeat(values, repeat_count)
    assert np.array_equal(unpack_array(PackedIntegers.from_values(values), len(values)), values)


def test_prune_drops_rare_ngrams_and_renormalises(model):
    pruned = model.prune(2)
    assert pruned.ngrams.backoff.child_index.node_count < len(model.ngrams.trie.counts) / 3
    assert sum(pruned.probabilities(QUERIES).values()) == pytest.approx(1, abs=1e-5)
    assert pruned.score(["w1"]) == pytest.approx(model.score(["w1"]))
    with pytest.raises(InputError, match="no counts to be updated"):
        ngrams.learn(["a"], update=pruned)


def test_quantise_approximates_scores(model, cli):
    model.save("m.syn")
    cli("export", "m.syn", "--quantise", "-o", "small.syn")
    small = syntagma.load("small.syn")
    assert "quantised" in small.summary()
    assert small.score(QUERIES) == pytest.approx(model.score(QUERIES), rel=0.01)


def test_predict_top_lists_head_of_distribution(model, cli):
    distribution = model.probabilities(QUERIES)
    del distribution["<unk>"]
    for row, pairs in enumerate(model.predict(QUERIES, top=7)):
        expected = sorted((column[row] for column in distribution.values()), reverse=True)[:7]
        assert [probability for _, probability in pairs] == pytest.approx(expected)
        assert [distribution[symbol][row] for symbol, _ in pairs] == pytest.approx(expected)
    # A large batch sorts the children of the contexts that it shares.
    assert model.predict(QUERIES * 20, top=7) == model.predict(QUERIES, top=7) * 20
    ngrams.learn(["one red boat", "one red car"]).save("m.syn")
    row = cli("predict", "m.syn", "-", "--top", 99, stdin="one red\n").split("\t")
    assert (row[:4:2], len(row)) == (["boat", "car"], 10)


@pytest.mark.parametrize("labels", [None, [len(line) % 3 for line in LINES]])
def test_token_scores_sum_to_sequence_score(cli, labels):
    model = ngrams.learn(LINES, labels)
    totals = [sum(score for _, score in row) for row in model.score_tokens(QUERIES)]
    assert totals == pytest.approx(model.score(QUERIES))
    model.save("m.syn")
    record = json.loads(cli("score", "m.syn", "-", "--tokens", "--json", stdin="w1 x\n"))
    assert record["tokens"] == ["w1", "x", "</s>"]


@pytest.mark.parametrize("chars", [False, True])
def test_arpa_file_round_trips(write, chars):
    model = ngrams.learn([*LINES, "<s> a"], order=3, chars=chars)
    loaded = syntagma.load(write("a.arpa.gz", gzip.compress(model.format_arpa().encode())))
    assert loaded.score(QUERIES) == pytest.approx(model.score(QUERIES), rel=1e-5)
    assert len(loaded.sample(count=2)) == 2


def test_arpa_file_without_substrings_backs_off(write):
    model = syntagma.load(write("a.arpa", ARPA.replace("\n", "\r\n")))
    [scores] = model.score_tokens(["a b a"])
    expected = [-0.1, -0.3 - 0.25 - 0.7, -0.2, -0.25 - 1]
    assert [score / np.log(10) for _, score in scores] == pytest.approx(expected)
    exported = naive.parse_arpa(model.format_arpa())
    assert exported(("b", "b"), "a") == pytest.approx(10 ** (-0.125 - 0.5))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "truncated"),
        ("2=1", "2=5", "declares 5 2-grams"),
        ("-0.2 a b a", "-0.2 a b", "line 17: a 3-gram needs"),
        ("a b a", "a c a", "line 17: a word is not a 1-gram"),
        ("-0.7 b", "x b", "line 11: a log probability"),
        ("-0.7 b", "-0.7 a", "line 11: this 1-gram is repeated"),
        ("\\2-grams:", "", "each section once"),
        ("</s>", "c", "no 1-gram '</s>'"),
    ],
)
def test_malformed_arpa_file_is_rejected(cli, write, old, new, message):
    assert message in cli.error("show", write("a.arpa", ARPA.replace(old, new)))


@pytest.mark.parametrize("name", ["tables-version-2.syn", "quantised-version-2.syn"])
def test_load_reads_format_version_2(name):
    model = syntagma.load(Path(__file__).with_name(name))
    assert model.predict(["the cat", "the dog sat"]) == ["sat", "</s>"]
