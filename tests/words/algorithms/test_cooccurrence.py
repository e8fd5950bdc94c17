from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import use_threads, words
from syntagma.words.algorithms import blocks, cooccurrence
from syntagma.words.algorithms.cooccurrence import Window, count_cooccurrences
from syntagma.words.algorithms.terms import Analyser
from syntagma.words.io import corpus
from tests.words import samples

TEXTS = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=12), max_size=8)
WINDOWS = st.sampled_from([Window(), Window((3, 2, 1)), Window((2**33, 256), sides=2)])


def count_lines(lines, window):
    return count_cooccurrences(corpus.split_into_blocks(lines), Analyser(), window)


def convert_to_dict(actual):
    cells = actual.counts.to_csr(slice(0, len(actual.words)), actual.counts.width).todok()
    sides = actual.window.sides
    get_context = (
        (lambda c: (actual.words[c // sides], c % sides)) if actual.window.weights else int
    )
    return {
        (actual.words[row], get_context(column)): value for (row, column), value in cells.items()
    }


def count_naively(lines, window):
    counts = Counter()
    for line_index, line in enumerate(filter(None, lines)):
        for i, word in enumerate(line):
            counts[word, line_index] += not window.weights
            for j, other in enumerate(line):
                if 0 < abs(i - j) <= len(window.weights):
                    side = int(j > i and window.sides == 2)
                    counts[word, (other, side)] += window.weights[abs(i - j) - 1]
    return +counts


@given(TEXTS, TEXTS, WINDOWS)
def test_counts_match_reference_whole_and_summed(first, second, window):
    expected = count_naively(first + second, window)
    assert convert_to_dict(count_lines(first + second, window)) == expected
    assert convert_to_dict(count_lines(first, window) + count_lines(second, window)) == expected


def test_count_matrix_bridges_wide_gaps():
    lines = [["a"], *[["b"]] * 140_000, ["a"]]
    twice = count_lines(lines, Window()) + count_lines(lines, Window())
    assert twice.counts.unpack(slice(1, 2), twice.line_count)[1].tolist() == [
        0,
        140_001,
        140_002,
        280_003,
    ]


@pytest.mark.parametrize("method", ["ppmi", "ri", "ri-documents", "lsa", "hal"])
def test_merge_and_update_equal_joint_training(method, tmp_path):
    lines = [
        *samples.generate_lines(),
        *["zebra yak"] * 3,
        *samples.generate_lines(90, seed=1),
        *["yak zebra"] * 3,
    ]
    expected = samples.save_to_bytes(words.learn(lines, method=method), tmp_path)
    first, second = (words.learn(part, method=method) for part in (lines[:310], lines[310:]))
    assert samples.save_to_bytes(first.merge(second), tmp_path) == expected
    assert samples.save_to_bytes(words.learn(lines[310:], update=first), tmp_path) == expected


@pytest.mark.parametrize("separator", ["\n", " "])
def test_learn_is_independent_of_block_size_and_threads(separator, monkeypatch, tmp_path):
    text = [separator.join(samples.generate_lines())]
    expected = samples.save_to_bytes(words.learn(text), tmp_path)
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", 64)
    monkeypatch.setattr(cooccurrence, "BATCH_WORDS", 500)
    with use_threads(3):
        assert samples.save_to_bytes(words.learn(text), tmp_path) == expected
