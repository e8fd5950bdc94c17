from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.automata.algorithms.count_profile import CountProfile
from syntagma.automata.algorithms.occurrences import Occurrences, encode_ngrams, find_row_maxima
from syntagma.automata.algorithms.variants import Variants
from syntagma.core.ragged import compute_lengths, compute_offsets, split_rows
from syntagma.core.symbols import SymbolSequences

SYMBOL_COUNT = 4
ROWS = st.lists(st.lists(st.integers(0, SYMBOL_COUNT - 1), max_size=6), min_size=2, max_size=12)


def flatten_rows(rows, dtype=np.int32):
    values = np.array([value for row in rows for value in row], dtype)
    return values, compute_offsets(compute_lengths(rows))


def fit_profile(rows):
    occurrences = Occurrences.from_codes(*flatten_rows(rows))
    return CountProfile.fit(occurrences, np.ones(len(rows), np.int64), SYMBOL_COUNT), occurrences


def score_naively(row, training):
    """Return the presence, count and repetition scores of `row`."""
    presence, count, repetition = [], [-np.inf], [0 if row else -np.inf]
    unseen_count = sum(all(symbol not in other for other in training) for symbol in set(row))
    for symbol in range(SYMBOL_COUNT):
        counts = [other.count(symbol) for other in training if symbol in other]
        if symbol not in row:
            presence.append(len(counts) - len(training))
            continue
        presence.append(unseen_count - len(counts))
        if counts:
            repetition.append(row.count(symbol) / max(counts))
            [(mode, support)] = Counter(counts).most_common(1)
            if support >= 0.9 * len(counts) and row.count(symbol) != mode:
                count.append(-counts.count(row.count(symbol)))
    return max(presence), max(count), max(repetition)


@given(ROWS)
def test_occurrences_match_counter(rows):
    occurrences = Occurrences.from_codes(*flatten_rows(rows))
    entries = list(zip(*(column.tolist() for column in occurrences[2:]), strict=True))
    assert split_rows(entries, occurrences.offsets) == [
        [(symbol, count, row.index(symbol)) for symbol, count in Counter(row).items()]
        for row in rows
    ]


@given(ROWS)
def test_find_row_maxima_matches_max(rows):
    values, offsets = flatten_rows(rows, np.float64)
    maxima, indices = find_row_maxima(values, offsets)
    assert maxima.tolist() == [max(row, default=-np.inf) for row in rows]
    assert indices.tolist() == [
        start + row.index(max(row)) if row else -1
        for start, row in zip(offsets, rows, strict=False)
    ]


@given(ROWS)
def test_encode_ngrams_matches_padded_windows(rows):
    codes, _ = flatten_rows([[*row, SYMBOL_COUNT] for row in rows])
    ngrams, indices = encode_ngrams(codes, SYMBOL_COUNT, 3)
    padded = [[SYMBOL_COUNT, SYMBOL_COUNT, *row, SYMBOL_COUNT] for row in rows]
    expected = [row[start : start + 3] for row in padded for start in range(len(row) - 2)]
    assert ngrams[indices].tolist() == expected


@given(ROWS)
def test_variants_group_equal_traces(rows):
    variants = Variants.from_sequences(SymbolSequences.from_lists(rows))
    assert [variants.traces[index] for index in variants.indices] == rows
    assert sorted(variants.weights) == sorted(Counter(map(tuple, rows)).values())


def test_variant_hash_is_stable():
    traces = SymbolSequences.from_lists([["open", "close"]])
    assert Variants.from_sequences(traces).hashes.tolist() == [0x5685A269DF5FE5E2]


@given(ROWS, ROWS)
def test_count_profile_matches_naive_scores(training, rows):
    profile, occurrences = fit_profile(training)[0], fit_profile(rows)[1]
    scores = [
        profile.score_presence(occurrences, leave_one_out=False, is_open=False).scores,
        profile.score_counts(occurrences, leave_one_out=False, is_open=False).scores,
        profile.score_repetition(occurrences, leave_one_out=False).scores,
    ]
    assert list(zip(*scores, strict=True)) == [score_naively(row, training) for row in rows]


@given(ROWS)
def test_count_profile_leave_one_out_matches_refitting(rows):
    profile, occurrences = fit_profile(rows)
    expected = [score_naively(row, rows[:i] + rows[i + 1 :]) for i, row in enumerate(rows)]
    presence, _, repetition = map(list, zip(*expected, strict=True))
    scores = profile.score_presence(occurrences, leave_one_out=True, is_open=False).scores
    assert scores.tolist() == presence
    assert profile.score_repetition(occurrences, leave_one_out=True).scores.tolist() == repetition
