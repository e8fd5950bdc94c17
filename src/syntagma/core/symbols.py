"""Dictionary encoding of symbols: vocabularies, categorical columns and ragged sequences."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, count, repeat
from typing import Any, Self

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_lengths, compute_offsets, gather_rows, split_rows

Symbol = str | int | float | bool

# The code of a missing or out-of-vocabulary symbol. As an index, it selects an appended sentinel.
UNKNOWN_CODE = -1

_normalise_unicode = partial(unicodedata.normalize, "NFC")


def normalise_symbol(symbol: object) -> str:
    """Return the NFC text that identifies a symbol: `1` equals `"1"`, and both forms of `é`."""
    return _normalise_unicode(str(symbol))


def normalise_symbols(values: Iterable[object]) -> list[str]:
    """Apply `normalise_symbol()` to each value, with a fast path for ASCII."""
    texts = list(map(str, values))
    return texts if "".join(texts).isascii() else list(map(_normalise_unicode, texts))


def to_code_points(text: str) -> Int32Array:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.int32)


def to_symbol(value: object) -> Symbol:
    """Convert `value` to a type that a model file can store as JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return normalise_symbol(value)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise InputError(
        f"a symbol or label must be text or a finite number, not {quote_value(repr(value))}"
    )


@dataclass(frozen=True)
class Vocabulary:
    """Distinct symbols. A symbol's code is its index."""

    symbols: tuple[Symbol, ...]

    @classmethod
    def from_values(cls, values: Iterable[object]) -> Self:
        """Collect the distinct values, sorted by text so that the input order has no effect."""
        return cls.factorise(list(values))[0]

    @classmethod
    def factorise(cls, values: Sequence[object]) -> tuple[Self, Int32Array]:
        """Return the sorted vocabulary of `values`, and the code of each value.

        If a symbol occurs both as a number and as a string, the vocabulary stores the string.
        """
        is_all_text = set(map(type, values)) <= {str}
        symbols: Sequence[object] = values if is_all_text else list(map(to_symbol, values))
        texts = normalise_symbols(symbols)
        order = sorted(range(len(texts)), key=texts.__getitem__)
        sorted_texts = np.array(texts, object)[order]
        is_first = np.ones(len(texts), bool)
        is_first[1:] = sorted_texts[1:] != sorted_texts[:-1]
        codes = np.empty(len(texts), np.int32)
        codes[order] = is_first.cumsum() - 1
        distinct = sorted_texts[is_first]
        if not is_all_text:
            is_number = np.array([not isinstance(symbol, str) for symbol in symbols], bool)
            is_number &= ~np.isin(codes, codes[~is_number])
            distinct[codes[is_number]] = np.array(symbols, object)[is_number]
        return cls(tuple(distinct.tolist())), codes

    @classmethod
    def restore(cls, state: ModelState, name: str) -> Self:
        """Load the vocabulary from the setting `name`."""
        symbols = state.get_setting(name, list)
        check_integrity(
            set(map(type, symbols)) <= {str, int, float, bool}, f"'{name}' is malformed"
        )
        vocabulary = cls(tuple(symbols))
        check_integrity(len(vocabulary.index) == len(symbols), f"'{name}' has duplicates")
        return vocabulary

    @cached_property
    def index(self) -> dict[str, int]:
        """The code of each symbol, keyed by its text."""
        return dict(zip(map(str, self.symbols), range(len(self)), strict=True))

    def encode(self, values: Iterable[object]) -> Int32Array:
        """Return the code of each value, or `UNKNOWN_CODE`."""
        return np.fromiter(
            map(self.index.get, normalise_symbols(values), repeat(UNKNOWN_CODE)), np.int32
        )

    def decode(self, codes: Int32Array, unknown: object = None) -> list[Any]:
        """Return the symbol of each code, or `unknown` for `UNKNOWN_CODE`."""
        decoded: list[Any] = np.array([*self.symbols, unknown], object)[codes].tolist()
        return decoded

    def __len__(self) -> int:
        return len(self.symbols)

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self.symbols)

    def __getitem__(self, code: int) -> Symbol:
        return self.symbols[code]

    def __contains__(self, value: object) -> bool:
        return normalise_symbol(value) in self.index


@dataclass(frozen=True, eq=False)
class Categorical:
    """A column of symbols, as codes into a vocabulary. `UNKNOWN_CODE` marks a missing value."""

    vocabulary: Vocabulary
    codes: Int32Array

    @classmethod
    def from_values(cls, values: Iterable[object]) -> Categorical:
        """Encode `values`, in which `None` is a missing value."""
        try:
            distinct, codes = factorise_values(values)
        except TypeError as error:
            raise InputError(f"a symbol or label must be text or a number ({error})") from error
        return cls.from_codes(distinct, codes)

    @classmethod
    def from_characters(cls, text: str) -> Categorical:
        codes = to_code_points(text)
        characters = [chr(code) for code in range(codes.max(initial=0) + 1)]
        return cls.from_codes(characters, codes)

    @classmethod
    def from_labels(
        cls, labels: Iterable[object], record_count: int, record_noun: str
    ) -> Categorical:
        """Encode `labels`, which must have exactly one value for each record."""
        column = cls.from_values(labels)
        label_count = np.count_nonzero(column.codes != UNKNOWN_CODE)
        if not label_count == len(column) == record_count:
            raise InputError(
                f"each {record_noun} needs one label, "
                f"and there are {label_count:,} for {record_count:,}"
            )
        return column

    @classmethod
    def from_codes(cls, names: Sequence[object], codes: Int32Array) -> Categorical:
        """Encode `names[codes]`. Names may be duplicated, unused, unsorted or `None`."""
        is_used = np.zeros(len(names) + 1, bool)
        is_used[codes] = True
        old_codes = [
            code for code in np.flatnonzero(is_used[:-1]).tolist() if names[code] is not None
        ]
        vocabulary, new_codes = Vocabulary.factorise([names[code] for code in old_codes])
        code_map = np.full(len(names) + 1, UNKNOWN_CODE, np.int32)
        code_map[old_codes] = new_codes
        return cls(vocabulary, code_map[codes])

    @classmethod
    def concatenate(cls, parts: Sequence[Categorical]) -> Categorical:
        if len(parts) == 1:
            return parts[0]
        vocabulary = Vocabulary.from_values(chain.from_iterable(part.vocabulary for part in parts))
        return cls(vocabulary, np.concatenate([part.encode_with(vocabulary) for part in parts]))

    @classmethod
    def restore(cls, state: ModelState, name: str, length: int) -> Categorical:
        """Load the vocabulary from the setting `name`, and the codes from the array `name`."""
        vocabulary = Vocabulary.restore(state, name)
        codes = state.get_array(name, np.int32, (length,), minimum=0, below=len(vocabulary))
        return cls(vocabulary, codes)

    def map_symbols(self, function: Callable[[str], object]) -> np.ndarray:
        """Apply `function` to the text of each element, calling it once per distinct symbol."""
        return np.array([function(str(symbol)) for symbol in self.vocabulary]).take(self.codes)

    def combine_with(self, other: Categorical, join: Callable[[str, str], str]) -> Categorical:
        """Combine two columns elementwise, calling `join` once per distinct pair."""
        radix = len(other.vocabulary)
        pair_keys, codes = compact_codes(self.codes * np.int64(radix) + other.codes)
        names = [
            join(str(self.vocabulary[key // radix]), str(other.vocabulary[key % radix]))
            for key in pair_keys
        ]
        return Categorical.from_codes(names, codes)

    def encode_with(self, vocabulary: Vocabulary) -> Int32Array:
        """Return the codes of the same symbols in another vocabulary."""
        if vocabulary is self.vocabulary:
            return self.codes
        code_map = np.append(vocabulary.encode(self.vocabulary), np.int32(UNKNOWN_CODE))
        return code_map[self.codes]

    def rename_symbols(self, names: Sequence[object]) -> Categorical:
        """Replace the symbol with code `i` by `names[i]`, merging equal names."""
        return Categorical.from_codes(names, self.codes)

    def select(self, selection: BoolArray | Int64Array) -> Categorical:
        """Select elements by mask or by index, and drop unused symbols from the vocabulary."""
        # The shift makes all codes non-negative, with UNKNOWN at 0.
        shifted, codes = compact_codes(self.codes[selection] - UNKNOWN_CODE)
        old_codes = (shifted[shifted > 0] + UNKNOWN_CODE).tolist()
        vocabulary = Vocabulary(tuple(map(self.vocabulary.symbols.__getitem__, old_codes)))
        has_unknown = len(shifted) > len(old_codes)
        return Categorical(vocabulary, codes - np.int32(has_unknown))

    def tolist(self, unknown: object = None) -> list[Any]:
        return self.vocabulary.decode(self.codes, unknown)

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(frozen=True, eq=False)
class SymbolSequences:
    """A ragged array of symbols: sequence `i` is `symbols[offsets[i]:offsets[i + 1]]`."""

    symbols: Categorical
    offsets: Int64Array

    @classmethod
    def from_lists(cls, sequences: Sequence[Sequence[object]]) -> SymbolSequences:
        symbols = Categorical.from_values(chain.from_iterable(sequences))
        if (symbols.codes == UNKNOWN_CODE).any():
            raise InputError("a symbol must be text or a number, not None")
        return cls(symbols, compute_offsets(compute_lengths(sequences)))

    @classmethod
    def concatenate(cls, parts: Sequence[SymbolSequences]) -> SymbolSequences:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(
            Categorical.concatenate([part.symbols for part in parts]), compute_offsets(lengths)
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return self.symbols.vocabulary

    @property
    def lengths(self) -> Int64Array:
        return np.diff(self.offsets)

    def select(self, mask: BoolArray) -> SymbolSequences:
        lengths = self.lengths
        return SymbolSequences(
            self.symbols.select(mask.repeat(lengths)), compute_offsets(lengths[mask])
        )

    def take(self, indices: np.ndarray) -> SymbolSequences:
        """Select sequences by index, and retain the whole vocabulary."""
        positions, offsets = gather_rows(self.offsets, indices)
        return SymbolSequences(Categorical(self.vocabulary, self.symbols.codes[positions]), offsets)

    def get_symbols_at(self, positions: Int64Array, end: object) -> list[Any]:
        """Return the symbol at `positions[i]` of each sequence `i`, or `end` at its length."""
        codes = np.append(self.symbols.codes, UNKNOWN_CODE)[self.offsets[:-1] + positions]
        codes[positions == self.lengths] = UNKNOWN_CODE
        return self.vocabulary.decode(codes, end)

    def find_sequence_index(self, position: int) -> int:
        """Return the index of the sequence that contains `symbols[position]`."""
        return int(np.searchsorted(self.offsets, position, side="right")) - 1

    def tolist(self, unknown: object = None) -> list[list[Any]]:
        return split_rows(self.symbols.tolist(unknown), self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[Symbol]:
        index = range(len(self))[index]  # Resolves a negative index, and checks the bounds.
        codes = self.symbols.codes[self.offsets[index] : self.offsets[index + 1]]
        return [self.vocabulary[code] for code in codes.tolist()]


def factorise_values(values: Iterable[object]) -> tuple[list[Any], Int32Array]:
    """Return the distinct values in order of first occurrence, and the code of each value."""
    code_by_value: defaultdict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_value.__getitem__, values), np.int32)
    return list(code_by_value), codes


def compact_codes(codes: np.ndarray) -> tuple[Int64Array, Int32Array]:
    """Return `np.unique(codes, return_inverse=True)`; linear time for small non-negative codes."""
    code_range = codes.max(initial=0) + 1
    if code_range > len(codes):
        distinct, inverse = np.unique(codes, return_inverse=True)
        return distinct, inverse.astype(np.int32)
    is_used = np.zeros(code_range, bool)
    is_used[codes] = True
    code_map = is_used.cumsum(dtype=np.int32) - 1
    return np.flatnonzero(is_used), code_map[codes]


def concatenate_field[Column](
    parts: Sequence[object], field: str, concatenate: Callable[[list[Any]], Column]
) -> Column | None:
    """Concatenate the attribute `field` of all parts, or return `None` if it is `None` in any."""
    columns = [getattr(part, field) for part in parts]
    return None if any(column is None for column in columns) else concatenate(columns)
