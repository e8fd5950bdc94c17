"""Token features (form, affixes, word shape and casing) as named columns of hashed text."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_lengths
from syntagma.core.symbols import Categorical, SymbolSequences, compact_codes, to_code_points

# The index of a missing word. It selects the padding of `TokenFeatures.stack_hashes`.
NONE = -1
WINDOW = ("-3", "-2", "-1", "0", "1", "2", "3")

_SHAPES_OF_CATEGORIES = {"Nd": "9", "So": "★", "Mn": "", "Mc": "", "Cf": ""}
_QUOTES = {"\u2018": "'", "\u2019": "'", "“": '"', "”": '"'}
_CRC_TABLE = np.array([crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)])
_AFFIX_SIZES = range(1, 6)
_LETTER_FACTORS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1], np.uint32)
_AFFIXES = [f"{end}{size}" for end in ("prefix", "suffix") for size in _AFFIX_SIZES]
# The three letters before the last 1 to 9, where agglutination puts inner suffixes.
_TRIGRAM_SHIFTS = range(1, 10)
_TRIGRAMS = [f"trigram#{shift}" for shift in _TRIGRAM_SHIFTS]
ORTHOGRAPHIC_COLUMNS = ("form", "word", "shape", "casing", *_AFFIXES, *_TRIGRAMS)
_CASINGS = ("lower", "few", "some", "many", "most", "capitals")


class Column(NamedTuple):
    """One feature. Word `i` has the text `names[codes[i]][letters]`; names may repeat."""

    names: Sequence[str]
    hashes: Int32Array
    codes: Int32Array
    letters: slice = slice(None)

    @classmethod
    def from_names(cls, names: Sequence[str], codes: Int32Array) -> Column:
        data = np.frombuffer("".join(names).encode(errors="replace"), np.uint8)
        hashes = np.empty(len(names), np.int32)
        _compute_checksums(data, compute_lengths(names), hashes)
        return cls(names, hashes, codes)

    @classmethod
    def from_numbers(cls, values: np.ndarray) -> Column:
        """Fold an integer for each word into 32 bits. The column has no text."""
        hashes = (values ^ values >> 32).astype(np.int32)
        return cls((), hashes, np.arange(len(values), dtype=np.int32))

    @classmethod
    def from_coded(cls, coded: Categorical) -> Column:
        """Convert a coded column. An unknown symbol becomes `?`."""
        return cls.from_names([*map(str, coded.vocabulary), "?"], coded.codes)


@dataclass(frozen=True)
class TokenFeatures:
    """A table with one row per word. Sentence `i` is rows `offsets[i]` to `offsets[i + 1]`."""

    columns: dict[str, Column]
    offsets: Int64Array

    @classmethod
    def from_words(cls, words: SymbolSequences) -> TokenFeatures:
        """Compute the `ORTHOGRAPHIC_COLUMNS`, once per distinct word."""
        forms, codes = list(map(str, words.vocabulary)), words.symbols.codes
        lower = normalise_forms(forms)
        texts = {"form": forms, "word": lower, "shape": _compute_shapes(forms)}
        columns = {name: Column.from_names(text, codes) for name, text in texts.items()}
        endings = _encode_letters([word[::-1] for word in lower])
        prefixes, suffixes = _hash_prefixes(_encode_letters(lower)), _hash_prefixes(endings)
        for shift, name in zip(_TRIGRAM_SHIFTS, _TRIGRAMS, strict=True):
            hashes = _hash_prefixes(endings[shift : shift + 3])[-1]
            columns[name] = Column(lower, hashes, codes, slice(-shift - 3, -shift))
        for size in _AFFIX_SIZES:
            columns[f"prefix{size}"] = Column(lower, prefixes[size - 1], codes, slice(size))
            columns[f"suffix{size}"] = Column(lower, suffixes[size - 1], codes, slice(-size, None))
        columns["casing"] = Column.from_names(_CASINGS, _compute_casings(forms, words))
        return cls(columns, words.offsets)

    @property
    def word_count(self) -> int:
        return int(self.offsets[-1])

    def with_columns(self, **columns: Categorical | Column) -> TokenFeatures:
        added: dict[str, Column] = {}
        by_vocabulary: dict[int, Column] = {}
        for name, coded in columns.items():
            if isinstance(coded, Column):
                added[name] = coded
                continue
            if (identity := id(coded.vocabulary)) not in by_vocabulary:
                by_vocabulary[identity] = Column.from_coded(coded)
            added[name] = by_vocabulary[identity]._replace(codes=coded.codes)
        return TokenFeatures(self.columns | added, self.offsets)

    def slice_sentences(self, sentences: slice) -> TokenFeatures:
        offsets = self.offsets[sentences.start : sentences.stop + 1]
        return self._select_rows(slice(offsets[0], offsets[-1]), offsets - offsets[0])

    def select_words(self, indices: Int64Array) -> TokenFeatures:
        """Return the words at `indices` as one sentence."""
        return self._select_rows(indices, np.array([0, len(indices)]))

    def reverse(self) -> TokenFeatures:
        """Reverse the order of all words, and so of the sentences too."""
        return self._select_rows(slice(None, None, -1), self.word_count - self.offsets[::-1])

    def _select_rows(self, rows: slice | Int64Array, offsets: Int64Array) -> TokenFeatures:
        columns = {
            name: column._replace(codes=column.codes[rows]) for name, column in self.columns.items()
        }
        return TokenFeatures(columns, offsets)

    def stack_hashes(self, names: Sequence[str]) -> Int32Array:
        """Return a row for each of the columns `names`: a padding value, then each word's hash."""
        values = np.empty((len(names), self.word_count + 1), np.int32)
        values[:, 0] = NONE
        for row, name in zip(values, names, strict=True):
            self.columns[name].hashes.take(self.columns[name].codes, out=row[1:], mode="wrap")
        return values

    def get_text(self, name: str, word: int) -> str:
        column = self.columns[name]
        return "none" if word == NONE else column.names[column.codes[word]][column.letters]

    def compute_window_positions(self) -> Int32Array:
        """Return the word index at each `WINDOW` offset, or `NONE` outside the sentence."""
        steps, starts, ends = np.array(WINDOW, np.int32), self.offsets[:-1], self.offsets[1:]
        positions = np.arange(self.word_count, dtype=np.int32)[:, None] + steps
        for column, step in zip(positions.T, steps.tolist(), strict=True):
            for distance in range(abs(step)):
                words = starts + distance if step < 0 else ends - 1 - distance
                column[words[ends - starts > distance]] = NONE
        return positions


def reverse_heads(heads: Int32Array) -> Int32Array:
    """Convert head indices to or from the word order of `TokenFeatures.reverse`."""
    return np.where(heads == NONE, NONE, len(heads) - 1 - heads)[::-1].astype(np.int32)


def normalise_forms(forms: Sequence[str]) -> list[str]:
    """Convert to lower case and straight quotes, since most treebanks have few curly ones."""
    text = "\n".join(forms).lower()
    for curly, straight in _QUOTES.items():
        text = text.replace(curly, straight)
    return text.split("\n") if forms else []


def _compute_shapes(forms: list[str]) -> list[str]:
    """Return word shapes, such as `Xx-9` for `Covid-19`."""
    code_points, codes = compact_codes(to_code_points("\n".join(forms)))
    symbols = np.array(list(map(_classify_character, code_points.tolist())), np.int32)[codes]
    symbols = symbols[symbols != NONE]
    is_retained = (np.diff(symbols, prepend=NONE) != 0) | (symbols == ord("\n"))
    return symbols[is_retained].tobytes().decode("utf-32-le").split("\n") if forms else []


@cache
def _classify_character(code_point: int) -> int:
    """Map a letter to its script and case, such as `X` or `c`, and a mark to `NONE`."""
    character = chr(code_point)
    if character.isalpha():
        script = unicodedata.name(character, "?").replace("LATIN", "X")[0]
        return ord(script if character.isupper() else script.lower())
    shape = _SHAPES_OF_CATEGORIES.get(unicodedata.category(character), character)
    return ord(shape) if shape else NONE


def _compute_casings(forms: list[str], words: SymbolSequences) -> Int32Array:
    """Bucket each word's sentence by its fraction of capitalised words: none, or by quarter."""
    initials = np.array(forms, "U1")
    upper_counts, lower_counts = (
        np.add.reduceat(
            predicate(initials)[words.symbols.codes], words.offsets[:-1], dtype=np.int32
        )
        for predicate in (np.char.isupper, np.char.islower)
    )
    quarters = 4 * upper_counts // np.maximum(upper_counts + lower_counts, 1)
    return np.where(upper_counts, quarters + 1, 0).repeat(words.lengths)


def _encode_letters(words: list[str]) -> np.ndarray:
    """Return a row of code points for each of the words' first letters, padded with zeros."""
    width = max(_TRIGRAM_SHIFTS) + 3
    return np.array(words, f"U{width}").view(np.uint32).reshape(-1, width).T.copy()


def _hash_prefixes(letters: np.ndarray) -> list[Int32Array]:
    """Return the hashes for each prefix length."""
    terms = map(np.multiply, letters, _LETTER_FACTORS)
    return [hashes.view(np.int32) for hashes in accumulate(terms)]


@tight_kernel
def _compute_checksums(data: UInt8Array, lengths: Int64Array, checksums: Int32Array) -> None:
    """Write the CRC-32 of each string of `data`, which is UTF-8. `lengths` counts characters."""
    position = np.uint64(0)
    for index, length in enumerate(lengths):
        checksum = 0xFFFFFFFF
        while position < len(data):
            length -= data[position] & 0xC0 != 0x80
            if length < 0:
                break
            checksum = _CRC_TABLE[(checksum ^ data[position]) & 0xFF] ^ checksum >> 8
            position += np.uint64(1)
        checksums[index] = ~checksum
