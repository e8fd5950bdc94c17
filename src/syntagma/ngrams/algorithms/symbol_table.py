"""A hash table from UTF-8 symbols to their codes, in arrays that can be memory-mapped.

It uses open addressing with linear probing. As in KenLM, a 64-bit hash stands for the symbol, so
a lookup reads one cache line and compares no text. Lookups are safe for any contents of the arrays.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.intrinsics import prefetch
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE

# Model files depend on the hash function.
_HASH_MULTIPLIER = np.uint64(0x1E3779B97F4A7C15)
_EMPTY_SLOT = 0
_PREFETCH_DISTANCE = 16
_TAB, _NEWLINE, _CARRIAGE_RETURN, _FILE_SEPARATOR, _SPACE, _QUOTE = b'\t\n\r\x1c "'


class Spans(NamedTuple):
    """Substrings of a buffer, with their hashes."""

    data: UInt8Array
    starts: Int32Array
    ends: Int32Array
    hashes: Int64Array

    @classmethod
    def from_symbols(cls, symbols: Iterable[object]) -> Self:
        texts = [str(symbol).encode(errors="surrogatepass") for symbol in symbols]
        offsets = compute_offsets(compute_lengths(texts)).astype(np.int32)
        data = np.frombuffer(bytearray().join(texts), np.uint8)
        return cls(data, offsets[:-1], offsets[1:], _hash_spans(data, offsets))


class SymbolTable(NamedTuple):
    """Symbol `code` is `pool[offsets[code]:offsets[code + 1]]`.

    A hash's high bits select a slot, which has its low bits followed by the code plus 1.
    """

    pool: UInt8Array
    offsets: Int32Array
    slots: Int64Array

    @classmethod
    def from_symbols(cls, symbols: Iterable[object]) -> Self:
        spans = Spans.from_symbols(symbols)
        slots = np.full(5 * len(spans.hashes) // 2 + 1, _EMPTY_SLOT, np.int64)
        _fill_slots(spans.hashes, len(spans.hashes).bit_length(), slots)
        return cls(spans.data, np.append(np.int32(0), spans.ends), slots)

    def decode(self, codes: Iterable[int] | None = None) -> list[str]:
        """Return the symbols of `codes`, or all of them."""
        if codes is None:
            spans: Iterable[Iterable[int]] = pairwise(self.offsets.tolist())
        else:
            spans = (self.offsets[code : code + 2].tolist() for code in codes)
        pool = self.pool.data
        return [str(pool[start:end], "utf-8", "surrogatepass") for start, end in spans]


@kernel
def split_tokens(data: UInt8Array, line_count: int) -> tuple[Spans, Int64Array]:
    """Split `line_count` lines, each with its newline, at ASCII white space.

    Returns the tokens, and the offset of each line among them. `""` alone is an empty line.
    """
    starts, ends = np.empty(len(data) // 2 + 1, np.int32), np.empty(len(data) // 2 + 1, np.int32)
    hashes, offsets = np.empty(len(starts), np.int64), np.zeros(line_count + 1, np.int64)
    count, line, start, state = np.uint64(0), 0, 0, 0
    for position in range(len(data)):
        byte = data[position]
        is_space = (np.uint8(byte - _TAB) <= _CARRIAGE_RETURN - _TAB) | (
            np.uint8(byte - _FILE_SEPARATOR) <= _SPACE - _FILE_SEPARATOR
        )
        # Branchless: the token is written at every byte, and stays if it ends here.
        starts[count], ends[count], hashes[count] = start, position, state
        count += np.uint64(is_space & (position > start))
        start += (position + 1 - start) * is_space  # type: ignore[assignment]
        state = _update_hash(state, byte) & (np.int64(is_space) - 1)  # type: ignore[assignment]
        if byte == _NEWLINE and line < line_count:
            first = offsets[line]
            if count == first + 1 and ends[first] == starts[first] + 2:
                count -= np.uint64(data[starts[first]] == data[starts[first] + 1] == _QUOTE)
            line += 1
            offsets[line] = count
    return Spans(data, starts[:count], ends[:count], hashes[:count]), offsets


def find_codes(table: SymbolTable, spans: Spans) -> Int32Array:
    """Return the code of each span, or `UNKNOWN_CODE`."""
    codes = np.empty(len(spans.hashes), np.int32)
    symbol_count = len(table.offsets) - 1
    _probe_slots(spans.hashes, symbol_count.bit_length(), table.slots, symbol_count, codes)
    return codes


@kernel
def join_unknown_non_ascii(spans: Spans, codes: Int32Array) -> UInt8Array:
    """Return the unknown tokens that are not ASCII, each followed by a space."""
    joined, length = np.empty(len(spans.data), np.uint8), 0
    for span in range(len(codes)):
        if codes[span] == UNKNOWN_CODE:
            all_bits, end = 0, length
            for position in range(spans.starts[span], spans.ends[span]):
                joined[end] = spans.data[position]
                all_bits, end = all_bits | spans.data[position], end + 1
            joined[end] = _SPACE
            length = end + 1 if all_bits >= 0x80 else length
    return joined[:length]


@tight_kernel
def _probe_slots(
    hashes: Int64Array, code_bits: int, slots: Int64Array, symbol_count: int, codes: Int32Array
) -> None:
    for index in range(len(hashes)):
        upcoming = hashes[min(index + _PREFETCH_DISTANCE, len(hashes) - 1)]
        prefetch(slots, _get_home_slot(upcoming, len(slots)))
        slot, codes[index] = _get_home_slot(hashes[index], len(slots)), UNKNOWN_CODE
        for _ in range(len(slots)):
            code = (slots[slot] ^ hashes[index] << code_bits) - 1
            if slots[slot] == _EMPTY_SLOT:
                break
            if 0 <= code < symbol_count:
                codes[index] = code
                break
            slot = slot + 1 if slot + 1 < len(slots) else 0


@tight_kernel
def _fill_slots(hashes: Int64Array, code_bits: int, slots: Int64Array) -> None:
    for code in range(len(hashes)):
        slot = _get_home_slot(hashes[code], len(slots))
        while slots[slot] != _EMPTY_SLOT:
            slot = (slot + 1) % len(slots)
        slots[slot] = hashes[code] << code_bits | code + 1


@tight_kernel
def _get_home_slot(hash_value: int, slot_count: int) -> int:
    return (hash_value >> 33 & 0x7FFFFFFF) * slot_count >> 31


@tight_kernel
def _update_hash(state: int, byte: int) -> int:
    """Rotate by half a word, so that the high bits reach the low ones, then add and multiply."""
    rotated = np.uint64(state << 32 | state >> 32 & 0xFFFFFFFF)
    return int(np.int64((rotated + np.uint64(byte + 1)) * _HASH_MULTIPLIER))


@kernel
def _hash_spans(data: UInt8Array, offsets: Int32Array) -> Int64Array:
    hashes = np.zeros(len(offsets) - 1, np.int64)
    for span in range(len(hashes)):
        for byte in data[offsets[span] : offsets[span + 1]]:
            hashes[span] = _update_hash(hashes[span], byte)
    return hashes
