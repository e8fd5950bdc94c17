"""Dictionary features for tokenisation: the known tokens that end at, or cross, each boundary.

They matter in scripts without spaces, where each character is a subtoken.
"""

from collections.abc import Iterator

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.syntax.algorithms.token_features import Column, TokenFeatures

# Column names are stored in model files. Each holds the length, in subtokens, of the longest known
# token that ends with this subtoken, starts with the next one, or includes both.
COLUMNS = ("match_before", "match_after", "match_across")

_MAX_LENGTH = 4
_FOLD_COUNT = 10
_HASH_FACTOR = np.int32(0x01000193)


def learn_known_tokens(
    subtokens: TokenFeatures, has_gap: BoolArray, is_last: BoolArray
) -> tuple[Int32Array, TokenFeatures]:
    """Return the hashes of the training tokens, and `subtokens` with jackknifed `COLUMNS`."""
    is_first, token_ids = np.roll(is_last, 1), is_last.cumsum() - is_last
    folds = np.arange(len(is_last)) * _FOLD_COUNT // len(is_last)
    known_hashes, known_folds = [], []
    for length, starts, hashes in _iterate_spans(subtokens, has_gap):
        ends = starts + length - 1
        is_token = is_first[starts] & is_last[ends] & (token_ids[starts] == token_ids[ends])
        known_hashes.append(hashes[is_token])
        known_folds.append(folds[starts[is_token]])
    known, token_folds = np.concatenate(known_hashes), np.concatenate(known_folds)
    lengths = np.zeros((len(COLUMNS), len(is_last)), np.int32)
    for fold in range(_FOLD_COUNT):
        matches = _find_matches(subtokens, has_gap, known[token_folds != fold])
        np.copyto(lengths, matches, where=folds == fold)
    return np.unique(known), _with_lengths(subtokens, lengths)


def with_matches(subtokens: TokenFeatures, has_gap: BoolArray, known: Int32Array) -> TokenFeatures:
    """Add the `COLUMNS`."""
    return _with_lengths(subtokens, _find_matches(subtokens, has_gap, known))


def _iterate_spans(
    subtokens: TokenFeatures, has_gap: BoolArray
) -> Iterator[tuple[int, Int64Array, Int32Array]]:
    """Yield each length, and the start and hash of each span of that length without a gap."""
    column = subtokens.columns["word"]
    words = column.hashes[column.codes]
    starts, hashes = np.arange(len(words)), words
    for length in range(2, _MAX_LENGTH + 1):
        continues = ~has_gap[starts + length - 2]
        starts = starts[continues]
        hashes = hashes[continues] * _HASH_FACTOR + words[starts + length - 1]
        yield length, starts, hashes


def _find_matches(subtokens: TokenFeatures, has_gap: BoolArray, known: Int32Array) -> Int32Array:
    lengths = np.zeros((len(COLUMNS), len(has_gap)), np.int32)
    before, after, across = lengths
    for length, starts, hashes in _iterate_spans(subtokens, has_gap):
        matched = starts[np.isin(hashes, known)]
        before[matched + length - 1] = after[matched[matched > 0] - 1] = length
        for offset in range(length - 1):
            across[matched + offset] = length
    return lengths


def _with_lengths(subtokens: TokenFeatures, lengths: Int32Array) -> TokenFeatures:
    names = list(map(str, range(_MAX_LENGTH + 1)))
    added = {
        name: Column.from_names(names, row) for name, row in zip(COLUMNS, lengths, strict=True)
    }
    return TokenFeatures(subtokens.columns | added, subtokens.offsets)
