from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import ngrams
from tests.ngrams import naive

REFERENCES = {
    "kneser-ney": naive.build_kneser_ney,
    "katz": naive.build_katz,
    "absolute": naive.build_absolute,
    "linear": naive.build_linear,
    "ppm": naive.build_ppm,
}
METHODS = [*REFERENCES, "interpolation"]
LINES = st.lists(st.lists(st.sampled_from("abc"), max_size=8), min_size=1, max_size=8)


def generate_zipf_lines(count, seed):
    rng = np.random.default_rng(seed)
    return [[f"w{n % 300}" for n in rng.zipf(1.4, rng.integers(9))] for _ in range(count)]


def assert_matches_reference(method, lines, order, queries):
    alphabet = {symbol for line in lines for symbol in line} | {"</s>", "<unk>"}
    reference = REFERENCES[method](naive.count_ngrams(lines, order), alphabet)
    known = [[symbol if symbol in alphabet else "<unk>" for symbol in line] for line in queries]
    expected = [naive.compute_log_probability(reference, line, order) for line in known]
    assert ngrams.learn(lines, order=order, method=method).score(queries) == pytest.approx(expected)


@given(st.sampled_from(list(REFERENCES)), LINES, st.integers(1, 4), LINES)
def test_smoothing_matches_reference_on_small_inputs(method, lines, order, queries):
    assert_matches_reference(method, lines, order, [*queries, ["z", "a"]])


@pytest.mark.parametrize("method", REFERENCES)
def test_smoothing_matches_reference_with_estimated_discounts(method):
    assert_matches_reference(method, generate_zipf_lines(200, 0), 2, generate_zipf_lines(2, 1))


@given(st.sampled_from(METHODS), LINES, st.integers(1, 3))
def test_arpa_export_is_normalised_and_preserves_scores(method, lines, order):
    model = ngrams.learn(lines, order=order, method=method)
    probability, symbols = naive.parse_arpa(model.format_arpa()), list(model.vocabulary)
    for context in product(["<s>", *symbols], repeat=order - 1):
        assert sum(probability(context, s) for s in [*symbols, "</s>"]) == pytest.approx(1, 1e-4)
    queries = [*lines, symbols, symbols[::-1]]
    expected = [naive.compute_log_probability(probability, line, order) for line in queries]
    assert model.score(queries) == pytest.approx(expected, abs=1e-4)


@given(st.sampled_from(METHODS), LINES, LINES)
def test_predict_returns_most_probable_symbol(method, lines, queries):
    model = ngrams.learn(lines, method=method)
    probability, seen = naive.parse_arpa(model.format_arpa()), {"</s>"}.union(*lines)
    rows = model.predict_rows(queries)
    for query, predicted, reported in zip(queries, rows["next"], rows["probability"], strict=True):
        context = ("<s>", *(symbol if symbol in seen else "<unk>" for symbol in query))[-2:]
        best = max(probability(context, symbol) for symbol in seen)
        assert [reported, probability(context, predicted)] == pytest.approx([best, best], 1e-4)


def test_interpolation_weights_only_predictive_contexts():
    rng = np.random.default_rng(0)
    noise, held_out = rng.integers(30, size=(2, 40, 50)).tolist()
    unigram, four_gram = (ngrams.learn(noise, order=n, method="interpolation") for n in (1, 4))
    assert (
        four_gram.evaluate(held_out)["perplexity"] < 1.03 * unigram.evaluate(held_out)["perplexity"]
    )
    regular = [list(range(30))] * 40
    assert ngrams.learn(regular, method="interpolation").evaluate(regular)["perplexity"] < 1.01


@pytest.mark.parametrize("method", METHODS)
def test_sample_frequencies_match_scores(method):
    lines = [["a"], ["a", "b"], ["a"], ["b", "<unk>"], [], ["a", "b"]] * 2
    model = ngrams.learn(lines, method=method)
    most_frequent = Counter(map(tuple, model.sample(count=20_000))).most_common(6)
    expected = np.exp(model.score([line for line, _ in most_frequent]))
    assert [count / 20_000 for _, count in most_frequent] == pytest.approx(expected, abs=0.012)


@given(LINES, LINES, st.integers(1, 4), st.booleans())
def test_merge_and_update_equal_joint_training(tmp_path, first, second, order, labelled):
    def learn(lines, **options):
        return ngrams.learn(lines, [len(line) for line in lines] if labelled else None, **options)

    second = [[*line, "d"] for line in second]
    model = learn(first, order=order)
    learn(first + second, order=order).save(tmp_path / "whole")
    for added in (learn(second, update=model), learn(second, order=order).merge(model)):
        added.save(tmp_path / "added")
        assert (tmp_path / "added").read_bytes() == (tmp_path / "whole").read_bytes()
