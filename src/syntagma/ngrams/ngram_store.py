"""The n-grams of a model: as counts, or as probability tables that a file maps into memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.model_state import MAPPED_PREFIX, CorruptModelError, ModelState, check_integrity
from syntagma.core.symbols import Symbol, Vocabulary
from syntagma.model import ModelContents
from syntagma.ngrams.algorithms.backoff import LOG_ZERO, Backoff, estimate_backoff
from syntagma.ngrams.algorithms.packed_arrays import BLOCK_LENGTH, PackedIntegers, QuantisedFloats
from syntagma.ngrams.algorithms.symbol_table import SymbolTable
from syntagma.ngrams.algorithms.trie import MARKER_COUNT, MAX_NODES, Trie
from syntagma.ngrams.algorithms.trie_lookup import ChildIndex

# Present in every vocabulary; represents all out-of-vocabulary symbols.
UNKNOWN_SYMBOL = "<unk>"

# Up to this many n-grams, smoothing on loading takes no noticeable time.
_MAX_UNTABULATED_NODES = 1 << 17
# A stored count is a byte. This value defers to the next item of `large_counts`.
_LARGE_COUNT = 255


@dataclass(frozen=True, eq=False)
class CountedNgrams:
    """Counts, which are smoothed on first use."""

    trie: Trie
    vocabulary: Vocabulary
    method: str

    has_counts = True

    @cached_property
    def backoff(self) -> Backoff:
        return estimate_backoff(self.trie, self.method, len(self.vocabulary))

    @cached_property
    def symbol_table(self) -> SymbolTable:
        return SymbolTable.from_symbols(self.vocabulary)

    def decode_symbols(self, codes: list[int]) -> list[Symbol]:
        return [self.vocabulary[code] for code in codes]

    def store(self) -> ModelContents:
        if len(self.trie.counts) <= _MAX_UNTABULATED_NODES:
            return {"symbols": list(self.vocabulary)}, self.trie.store()
        counts = self.trie.counts[self.trie.level_offsets[1] :]
        settings, arrays = _tabulate(self.backoff, self.vocabulary)
        return settings, arrays | {
            f"{MAPPED_PREFIX}counts": np.minimum(counts, _LARGE_COUNT).astype(np.uint8),
            f"{MAPPED_PREFIX}large_counts": counts[counts >= _LARGE_COUNT],
        }

    @classmethod
    def restore(cls, stored: ModelState, root_count: int, order: int, method: str) -> Self:
        vocabulary = Vocabulary.restore(stored, "symbols")
        _check_vocabulary(vocabulary)
        return cls(Trie.restore(stored, root_count, order, len(vocabulary)), vocabulary, method)


@dataclass(frozen=True, eq=False)
class TabulatedNgrams:
    """Stored probabilities. Queries read them in place; anything else validates them first."""

    stored: ModelState
    root_count: int
    order: int
    backoff: Backoff
    symbol_table: SymbolTable

    @classmethod
    def from_backoff(
        cls, model: Backoff, vocabulary: Vocabulary, root_count: int, order: int
    ) -> Self:
        return cls.restore(ModelState("ngram", 2, *_tabulate(model, vocabulary)), root_count, order)

    @classmethod
    def restore(cls, stored: ModelState, root_count: int, order: int) -> Self:
        node_count, context_count = (stored.get_setting(key, int) for key in ("nodes", "contexts"))
        is_ordered = root_count <= context_count <= node_count <= MAX_NODES
        check_integrity(is_ordered, "its trie has the wrong size")
        table = SymbolTable(
            stored.get_mapped_array("pool", np.uint8, (None,)),
            stored.get_mapped_array("pool_offsets", np.int32, (None,)),
            stored.get_mapped_array("slots", np.int64, (None,)),
        )
        check_integrity(1 < len(table.offsets) <= len(table.slots), "its symbols are malformed")
        index = ChildIndex(
            _restore_array(stored, "child_offsets", np.int32, context_count + 1),
            _restore_array(stored, "symbols", np.int32, node_count),
            context_count,
            node_count,
            len(table.offsets) - 1 + MARKER_COUNT,
        )
        model = Backoff(
            index,
            _restore_array(stored, "log_probabilities", np.float32, node_count),
            _restore_array(stored, "log_backoff_weights", np.float32, context_count),
            stored.get_setting("log_uniform", float),
        )
        numbers = stored.get_setting("numbers", dict).values()
        check_integrity(set(map(type, numbers)) <= {int, float, bool}, "'numbers' is malformed")
        return cls(stored, root_count, order, model, table)

    @property
    def has_counts(self) -> bool:
        return f"{MAPPED_PREFIX}counts" in self.stored.arrays

    @cached_property
    def vocabulary(self) -> Vocabulary:
        self.stored.verify_mapped_arrays()
        vocabulary = Vocabulary(tuple(self.decode_symbols(None)))
        _check_vocabulary(vocabulary)
        return vocabulary

    @cached_property
    def trie(self) -> Trie:
        """The validated trie. Without stored counts, each is 1."""
        vocabulary_size = len(self.vocabulary)
        child_offsets, symbols = self.backoff.unpack_trie()
        check_integrity(child_offsets[0] == self.root_count, "its trie has the wrong size")
        for values in self.backoff.unpack_values():
            check_integrity((np.abs(values) < 1e4).all(), "its probabilities are out of range")
        arrays = {
            "child_counts": np.diff(child_offsets),
            "symbols": symbols[self.root_count :],
            "counts": self._restore_counts(len(symbols) - self.root_count),
        }
        stored = replace(self.stored, arrays=arrays)
        return Trie.restore(stored, self.root_count, self.order, vocabulary_size)

    def decode_symbols(self, codes: list[int] | None) -> list[Symbol]:
        numbers = self.stored.settings["numbers"]
        try:
            return [numbers.get(text, text) for text in self.symbol_table.decode(codes)]
        except ValueError as error:
            raise CorruptModelError("the model is damaged: its symbols are malformed") from error

    def store(self) -> ModelContents:
        self.stored.verify_mapped_arrays()
        return dict(self.stored.settings), dict(self.stored.arrays)

    def _restore_counts(self, length: int) -> np.ndarray:
        if not self.has_counts:
            return np.ones(length, np.int64)
        counts = self.stored.get_mapped_array("counts", np.uint8, (length,)).astype(np.int64)
        is_large = counts == _LARGE_COUNT
        shape = (int(is_large.sum()),)
        counts[is_large] = self.stored.get_mapped_array("large_counts", np.int64, shape)
        return counts


type NgramStore = CountedNgrams | TabulatedNgrams


def _check_vocabulary(vocabulary: Vocabulary) -> None:
    texts = list(map(str, vocabulary))
    check_integrity(all(map(str.__lt__, texts, texts[1:])), "its symbols are out of order")
    check_integrity(UNKNOWN_SYMBOL in texts, f"its symbols lack {UNKNOWN_SYMBOL}")


def _tabulate(model: Backoff, vocabulary: Vocabulary) -> ModelContents:
    index, table = model.child_index, SymbolTable.from_symbols(vocabulary)
    settings = {
        "nodes": index.node_count,
        "contexts": index.context_count,
        "log_uniform": model.log_uniform,
        "numbers": {str(symbol): symbol for symbol in vocabulary if not isinstance(symbol, str)},
    }
    arrays: dict[str, np.ndarray] = {
        "pool": table.pool,
        "pool_offsets": table.offsets,
        "slots": table.slots,
        **_flatten_array("child_offsets", index.child_offsets, index.context_count + 1),
        **_flatten_array("symbols", index.symbols, index.node_count),
        **_flatten_array("log_probabilities", model.log_probabilities, index.node_count),
        **_flatten_array("log_backoff_weights", model.log_backoff_weights, index.context_count),
    }
    return settings, {MAPPED_PREFIX + name: array for name, array in arrays.items()}


def _flatten_array(name: str, values: Any, length: int) -> dict[str, np.ndarray]:
    match values:
        case QuantisedFloats(codes, codebook):
            return _flatten_array(name, codes, length) | {f"{name}_codebook": codebook}
        case PackedIntegers(headers, words):
            return {f"{name}_headers": headers, f"{name}_words": words}
    if values.dtype.kind == "f":
        return {name: np.maximum(values[:length], LOG_ZERO, dtype=np.float32)}
    return {name: values[:length]}


def _restore_array(stored: ModelState, name: str, dtype: Any, length: int) -> Any:
    """Invert `_flatten_array`."""
    if MAPPED_PREFIX + name in stored.arrays:
        return stored.get_mapped_array(name, dtype, (length,))
    header_count = -(-length // BLOCK_LENGTH) + 1
    headers: Int32Array = stored.get_mapped_array(f"{name}_headers", np.int32, (header_count, 2))
    packed = PackedIntegers(headers, stored.get_mapped_array(f"{name}_words", np.uint64, (None,)))
    check_integrity(len(packed.words) >= 2, f"the array '{name}_words' is too short")
    if dtype is np.int32:
        return packed
    codebook = stored.get_mapped_array(f"{name}_codebook", np.float32, (None,))
    check_integrity(len(codebook) > 0, f"the array '{name}_codebook' is empty")
    return QuantisedFloats(packed, codebook)
