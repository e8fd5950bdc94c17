"""Arithmetic coding, as a byte-wise range coder with carry propagation (Martin, 1979).

The interface is symmetric: a `code_*` function writes its value argument when encoding, ignores it
when decoding, and returns the true value in both cases. Each model is thus written once for both
directions.
"""

import numpy as np

from syntagma.compression.container import MAX_BLOCK_BYTES, DamagedBlockError
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

PROBABILITY_BITS = 16
PROBABILITY_ONE = 1 << PROBABILITY_BITS

_RANGE_BYTES = 6
_MAX_RANGE = 1 << 8 * _RANGE_BYTES
_MIN_RANGE = _MAX_RANGE >> 8
# A longer code wraps around. That is harmless, as a block that does not shrink is stored instead.
_CAPACITY = 2 * MAX_BLOCK_BYTES

CODER = define_struct(
    decoding=int,
    # The start of the range. When decoding, the offset of the code value from that start.
    low=int,
    range_size=int,
    position=int,
    # When decoding, the largest `position` that a valid payload reaches.
    max_position=int,
    stream=(np.uint8, _CAPACITY),
)


def init_coder(coder: Struct, payload: bytes | None = None) -> None:
    """Initialise a zeroed coder to decode `payload`, or to encode if it is `None`."""
    coder.range_size = _MAX_RANGE
    coder.max_position = _CAPACITY - 1
    if payload is not None:
        coder.decoding = True
        coder.stream[: len(payload)] = np.frombuffer(payload, np.uint8)
        coder.low = int.from_bytes(coder.stream[:_RANGE_BYTES].tobytes())
        coder.position = _RANGE_BYTES
        coder.max_position = len(payload) + _RANGE_BYTES - 1


def finish_encoding(coder: Struct) -> bytes:
    """Flush the encoder and return the payload. One byte suffices, as the decoder pads with 0."""
    narrow_range(coder, int(-coder.low % _MIN_RANGE), _MIN_RANGE - 1)
    return bytes(coder.stream[: coder.position].data)


def check_payload(coder: Struct) -> None:
    """Raise `DamagedBlockError` if the decoder has read past the end of its payload."""
    if coder.decoding and is_exhausted(coder):
        raise DamagedBlockError


@tight_kernel
def start_message(coder: Struct, size: int) -> None:
    """Reset a coder to decode the first `size` bytes of its stream, or to encode if `size` is -1.

    A message is a payload so short that the call from Python and one byte of it both matter.
    """
    coder.decoding, coder.range_size, coder.low, coder.position = size >= 0, _MAX_RANGE, 0, 0
    coder.max_position = _CAPACITY - 1
    if coder.decoding:
        for index in range(_RANGE_BYTES):
            coder.stream[size + index] = 0
            coder.low = coder.low << 8 | coder.stream[index]
        coder.position, coder.max_position = _RANGE_BYTES, size + _RANGE_BYTES


@tight_kernel
def finish_message(coder: Struct) -> int:
    """Flush the encoder, with no byte if zeros fall in its range. Return the payload's length."""
    if -coder.low % _MAX_RANGE < coder.range_size:
        narrow_range(coder, -coder.low % _MAX_RANGE, _MIN_RANGE)
    else:
        narrow_range(coder, -coder.low % _MIN_RANGE, _MIN_RANGE - 1)
    return int(coder.position)


@tight_kernel
def is_message_complete(coder: Struct) -> bool:
    """Return whether the decoder stopped where `finish_message` could have."""
    unread_count = coder.max_position - coder.position
    return bool(unread_count == 0 or (unread_count == 1 and coder.low < _MIN_RANGE))


@tight_kernel
def is_exhausted(coder: Struct) -> bool:
    return bool(coder.position > coder.max_position)


@tight_kernel
def code_bit(coder: Struct, bit: int, probability: int) -> int:
    """Code `bit`. `probability` is that of a 1, strictly between 0 and `PROBABILITY_ONE`."""
    one_range = (coder.range_size >> PROBABILITY_BITS) * probability
    if coder.decoding:
        bit = 1 if coder.low < one_range else 0
    narrow_range(coder, 0 if bit else one_range, one_range if bit else coder.range_size - one_range)
    return bit


@tight_kernel
def peek_cumulative_count(coder: Struct, total: int) -> int:
    """When decoding, return a count below `total` that lies in the next symbol's interval."""
    return int(min(coder.low // (coder.range_size // total), total - 1))


@tight_kernel
def code_interval(coder: Struct, cumulative: int, count: int, total: int) -> None:
    """Code the symbol whose interval is `[cumulative, cumulative + count)` of `total` < 2**40."""
    unit = coder.range_size // total
    narrow_range(coder, cumulative * unit, count * unit)


@tight_kernel
def code_uniform(coder: Struct, value: int, total: int) -> int:
    """Code one of `total` equally likely values."""
    value = peek_cumulative_count(coder, total) if coder.decoding else value
    code_interval(coder, value, 1, total)
    return value


@tight_kernel
def narrow_range(coder: Struct, offset: int, range_size: int) -> None:
    """Select a subrange, then renormalise by shifting out leading bytes."""
    low = coder.low - offset if coder.decoding else coder.low + offset
    if low >= _MAX_RANGE:
        _propagate_carry(coder)
        low -= _MAX_RANGE
    while range_size < _MIN_RANGE:
        index = coder.position & (_CAPACITY - 1)
        if not coder.decoding:
            coder.stream[index] = low // _MIN_RANGE
        next_byte = coder.stream[index] if coder.decoding else 0
        low = (low << 8) & (_MAX_RANGE - 1) | next_byte
        coder.position += 1
        range_size <<= 8
    coder.low, coder.range_size = low, range_size


@tight_kernel
def _propagate_carry(coder: Struct) -> None:
    for index in range(min(coder.position, _CAPACITY) - 1, -1, -1):
        coder.stream[index] += 1
        if coder.stream[index]:
            break
