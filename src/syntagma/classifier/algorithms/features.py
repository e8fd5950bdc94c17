"""Features of texts: the presence of words, of word pairs and of character n-grams within words.

A feature's value is the square root of its inverse document frequency. Each of the three groups
is scaled to a fixed norm, in which unknown features count too.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.interning import intern_spans
from syntagma.core.memory import check_memory
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_lengths, compute_offsets, compute_row_ids
from syntagma.core.symbols import UNKNOWN_CODE, SymbolSequences, Vocabulary

_GRAM_LENGTHS = range(2, 6)
# The norms of words, pairs and character n-grams, chosen by cross-validation.
_GROUP_NORMS = np.array([0.55, 0.55, 0.63], np.float32)
# Past the first number of weights, features of only one record are dropped. Past the second, as
# many rare features as necessary.
_MAX_UNPRUNED_WEIGHTS, _MAX_WEIGHTS = 1 << 19, 1 << 26
_BYTES_PER_ENTRY = 24


class Occurrences(NamedTuple):
    """All features of some records. The matrices are CSR arrays of ones."""

    words: Vocabulary
    pairs: Int64Array  # [pair, 2], as codes in `words`
    grams: list[str]
    groups: list[Any]  # [record, feature], for words, pairs and grams
    word_grams: Any  # [word, gram]

    @classmethod
    def extract(cls, terms: SymbolSequences) -> Self:
        words, codes = terms.vocabulary, terms.symbols.codes
        records = compute_row_ids(terms.offsets)
        starts = np.flatnonzero(records[:-1] == records[1:])
        keys, pair_codes = np.unique(_pack_pairs(codes[starts], codes[starts + 1]), False, True)
        grams, word_grams = _extract_grams(list(map(str, words)))
        word_matrix = _build_presence_matrix(records, codes, (len(terms), len(words)))
        pair_matrix = _build_presence_matrix(records[starts], pair_codes, (len(terms), len(keys)))
        entry_count = np.diff(word_grams.indptr)[word_matrix.indices].sum()
        check_memory(_BYTES_PER_ENTRY * entry_count, "the text's features", "use fewer records")
        gram_matrix = word_matrix @ word_grams
        gram_matrix.data[:] = 1
        pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
        return cls(words, pairs, grams, [word_matrix, pair_matrix, gram_matrix], word_grams)

    def count_records(self) -> list[Int64Array]:
        """Return the document frequencies of each group's features."""
        return [np.bincount(group.indices, minlength=group.shape[1]) for group in self.groups]


@dataclass(frozen=True, eq=False)
class Features:
    """The features of a model. Its columns are the words, the pairs, the grams and a constant."""

    words: Vocabulary
    pair_keys: Int64Array  # Sorted; `first << 32 | second`.
    grams: Vocabulary
    # The value of each feature, and last that of an unknown one. `None` means ones, not normalised.
    values: Float32Array | None

    @classmethod
    def select(cls, occurrences: Occurrences, output_count: int) -> Self:
        """Retain as many of the most frequent features as the weight limits allow."""
        counts = occurrences.count_records()
        all_counts = np.concatenate(counts)
        is_large = len(all_counts) * output_count > _MAX_UNPRUNED_WEIGHTS
        threshold = 2 if is_large and (all_counts > 1).any() else 1
        if len(all_counts) > (capacity := _MAX_WEIGHTS // output_count):
            threshold = max(threshold, np.partition(all_counts, -capacity)[-capacity] + 1)
        word_ids, pair_ids, gram_ids = (np.flatnonzero(group >= threshold) for group in counts)
        # A pair is never more frequent than its words, so they are retained too.
        pairs = np.searchsorted(word_ids, occurrences.pairs[pair_ids])
        frequencies = np.append(all_counts[all_counts >= threshold], 1)
        idf = 1 + np.log((1 + occurrences.groups[0].shape[0]) / (1 + frequencies))
        return cls(
            Vocabulary(tuple(map(occurrences.words.symbols.__getitem__, word_ids.tolist()))),
            _pack_pairs(pairs[:, 0], pairs[:, 1]),
            Vocabulary(tuple(map(occurrences.grams.__getitem__, gram_ids.tolist()))),
            np.sqrt(idf, dtype=np.float32),
        )

    @property
    def column_count(self) -> int:
        return len(self.words) + len(self.pair_keys) + len(self.grams) + 1

    def find_columns(self, occurrences: Occurrences) -> list[np.ndarray]:
        """Return the column of each group's features, or `UNKNOWN_CODE`."""
        words = self.words.encode(occurrences.words)
        # A pair with an unknown word has a negative key.
        keys = _pack_pairs(*words[occurrences.pairs].T)
        positions = np.searchsorted(self.pair_keys, keys)
        is_known = (keys >= 0) & (np.append(self.pair_keys, -1)[positions] == keys)
        pairs = np.where(is_known, positions + len(self.words), UNKNOWN_CODE)
        grams = self.grams.encode(occurrences.grams)
        grams[grams != UNKNOWN_CODE] += len(self.words) + len(self.pair_keys)
        return [words, pairs.astype(np.int32), grams]

    def compute_values(self, occurrences: Occurrences, columns: list[np.ndarray]) -> list[Any]:
        """Return each group's matrix with the values of its features in place of ones."""
        if self.values is None:
            return occurrences.groups
        matrices = []
        for group, group_columns, norm in zip(
            occurrences.groups, columns, _GROUP_NORMS, strict=True
        ):
            values = self.values[group_columns]
            factors = norm / np.sqrt(np.maximum(group @ values**2, 1))
            data = values[group.indices] * factors.repeat(np.diff(group.indptr))
            matrices.append(type(group)((data, group.indices, group.indptr), group.shape))
        return matrices

    def build_matrix(self, occurrences: Occurrences, constant: float = 1) -> Any:
        """Return the CSR array [record, column]."""
        from scipy.sparse import csr_array, hstack

        columns = self.find_columns(occurrences)
        constants = csr_array(np.full((occurrences.groups[0].shape[0], 1), constant, np.float32))
        matrix = hstack([*self.compute_values(occurrences, columns), constants], format="csr")
        indices = np.concatenate([*columns, [self.column_count - 1]], dtype=np.int32)[
            matrix.indices
        ]
        matrix.data *= indices != UNKNOWN_CODE
        shape = (matrix.shape[0], self.column_count)
        matrix = csr_array((matrix.data, np.maximum(indices, 0), matrix.indptr), shape)
        matrix.eliminate_zeros()
        return matrix

    def format_phrase(self, column: int) -> str:
        """Return the text of a word's or a pair's column."""
        if column < len(self.words):
            return str(self.words[column])
        codes = divmod(int(self.pair_keys[column - len(self.words)]), 1 << 32)
        return " ".join(str(self.words[code]) for code in codes)

    def store(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        settings = {"feature_words": list(self.words), "feature_grams": list(self.grams)}
        values = {} if self.values is None else {"feature_values": self.values}
        return settings, {"feature_pairs": self.pair_keys, **values}

    @classmethod
    def restore(cls, stored: ModelState) -> Self:
        words = Vocabulary.restore(stored, "feature_words")
        grams = Vocabulary.restore(stored, "feature_grams")
        keys = stored.get_array("feature_pairs", np.int64, (None,), minimum=0)
        check_pair_keys(keys, len(words))
        values = None
        if "feature_values" in stored.arrays:
            shape = (len(words) + len(keys) + len(grams) + 1,)
            values = stored.get_array("feature_values", np.float32, shape, minimum=0, below=100)
        return cls(words, keys, grams, values)


def check_pair_keys(keys: Int64Array, word_count: int) -> None:
    is_known = (keys >= 0) & (keys >> 32 < word_count) & (keys & 0xFFFFFFFF < word_count)
    check_integrity(is_known.all() and (np.diff(keys) > 0).all(), "its word pairs are malformed")


def _pack_pairs(first: np.ndarray, second: np.ndarray) -> Int64Array:
    return np.asarray(first.astype(np.int64) << 32 | second)


def _build_presence_matrix(rows: Int64Array, columns: np.ndarray, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    positions = rows.astype(np.int32), columns.astype(np.int32)
    matrix = csr_array((np.ones(len(rows), np.float32), positions), shape)
    matrix.data[:] = 1
    return matrix


def _extract_grams(words: list[str]) -> tuple[list[str], Any]:
    """Return the character n-grams of the words between spaces, and the matrix [word, gram]."""
    padded = [f" {word} " for word in words]
    data = "".join(padded).encode(errors="replace")
    is_character_start = np.frombuffer(data, np.uint8) & 0xC0 != 0x80
    byte_offsets = np.append(np.flatnonzero(is_character_start), len(data)).astype(np.int32)
    word_offsets = compute_offsets(compute_lengths(padded))
    word_ids = compute_row_ids(word_offsets)
    remaining_lengths = word_offsets[word_ids + 1] - np.arange(len(word_ids))
    lengths = np.array(_GRAM_LENGTHS)
    starts, length_ids = np.nonzero(remaining_lengths[:, None] >= lengths)
    ends = starts + lengths[length_ids]
    grams, codes = intern_spans(data, byte_offsets[starts], byte_offsets[ends])
    return grams, _build_presence_matrix(word_ids[starts], codes, (len(words), len(grams)))
