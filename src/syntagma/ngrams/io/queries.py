"""Encoding the sequences to score with a model's symbol table."""

from collections.abc import Iterator

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.model_state import check_integrity
from syntagma.core.ragged import compute_lengths, compute_offsets, partition_by_size
from syntagma.core.symbols import UNKNOWN_CODE, SymbolSequences, normalise_symbol
from syntagma.ngrams.algorithms.symbol_table import (
    Spans,
    SymbolTable,
    find_codes,
    join_unknown_non_ascii,
    split_tokens,
)
from syntagma.ngrams.ngram_store import UNKNOWN_SYMBOL

_BLOCK_CHARACTERS = 1 << 17


class QueryEncoder:
    """Maps symbols to codes, and unknown ones to the code of `<unk>`."""

    def __init__(self, table: SymbolTable) -> None:
        self._table = table
        [self._unknown_code] = find_codes(table, Spans.from_symbols([UNKNOWN_SYMBOL]))
        check_integrity(self._unknown_code >= 0, f"the model is damaged: it lacks {UNKNOWN_SYMBOL}")

    def encode_sequences(self, sequences: SymbolSequences) -> Int32Array:
        codes = self._find_vocabulary(sequences)
        codes[codes == UNKNOWN_CODE] = self._unknown_code
        return codes[sequences.symbols.codes]

    def count_unknown(self, sequences: SymbolSequences) -> int:
        is_unknown = self._find_vocabulary(sequences) == UNKNOWN_CODE
        return int(np.count_nonzero(is_unknown[sequences.symbols.codes]))

    def encode_lines(self, lines: list[str]) -> tuple[Int32Array, Int64Array]:
        """Return the codes and offsets of the lines' tokens, without making a string of each."""
        spans, offsets = _split_lines(lines)
        codes = find_codes(self._table, spans)
        # A known token is in normal form, so only an unknown one may need normalising.
        unknown_text = join_unknown_non_ascii(spans, codes)[:-1].tobytes().decode()
        if unknown_text != _normalise_line(unknown_text):
            spans, offsets = _split_lines(
                [line if line.isascii() else _normalise_line(line) for line in lines]
            )
            codes = find_codes(self._table, spans)
        codes[codes == UNKNOWN_CODE] = self._unknown_code
        return codes, offsets

    def _find_vocabulary(self, sequences: SymbolSequences) -> Int32Array:
        return find_codes(self._table, Spans.from_symbols(sequences.vocabulary))


def split_line_blocks(lines: list[str]) -> Iterator[list[str]]:
    """Split the lines into blocks whose arrays stay in the cache."""
    offsets = compute_offsets(compute_lengths(lines) + 1)
    if offsets[-1] < _BLOCK_CHARACTERS:
        return iter([lines])
    return (lines[block] for block in partition_by_size(offsets, _BLOCK_CHARACTERS))


def _split_lines(lines: list[str]) -> tuple[Spans, Int64Array]:
    texts = [line.replace("\n", " ").encode(errors="backslashreplace") for line in lines]
    data = bytearray(b"\n").join([*texts, b""])
    return split_tokens(np.frombuffer(data, np.uint8), len(lines))


def _normalise_line(line: str) -> str:
    return " ".join(normalise_symbol(line).split())
