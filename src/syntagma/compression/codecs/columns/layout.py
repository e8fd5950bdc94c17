"""What the encoder and the decoder share: column state, predictions and integer tokens."""

import numpy as np

from syntagma.compression.unaligned import get_bit_length, load_word, store_word, widen
from syntagma.core.arrays import Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

MAX_COLUMN_COUNT = 1 << 12
# The column whose values are the rows' templates. In a template, it marks the end.
TEMPLATE_COLUMN = 0

# A column's mode: a dictionary indexed from its oldest or newest value, or numbers without one.
FROM_OLDEST, FROM_NEWEST, DIRECT = range(3)
# A parent or a reference that is not a column. `LAST_CODED` is the column's last new number.
NONE, LAST_CODED = -1, -2
# The codes of an index stream. `FIRST_INDEX` and above are dictionary indices.
PREDICTED, NEW_VALUE, FIRST_INDEX = range(3)
# The codes of a shape stream. `FIRST_SHAPE` and above are the column's earlier shapes.
# A numeric column whose shape stream is empty has only decimals.
DECIMAL, NEW_SHAPE, FIRST_SHAPE = range(3)
# A column's streams. All but the last hold integer tokens.
INDICES, SHAPES, NUMBERS, TEXT = range(STREAM_COUNT := 4)

# The encoder's choices, which the payload stores.
PLAN_FIELDS = (
    "mode", "parent", "reference", "is_numeric", "scale", "min_scale", "fixed_digit_count",
)  # fmt: skip
COLUMN = define_struct(
    **dict.fromkeys(PLAN_FIELDS, int),
    starts=(np.int64, STREAM_COUNT),
    ends=(np.int64, STREAM_COUNT),
    cursors=(np.int64, STREAM_COUNT),
    value_count=int,
    shape_count=int,
    # The latest value as a context for child columns: its index, or in direct mode its number.
    context=int,
    number=int,
    last_coded_number=int,
)


def _tabulate_tokens() -> tuple[Int64Array, Int64Array, Int64Array]:
    """Below 128 a token is the integer. Above, it is an exponent and 3, 1 or 0 mantissa bits."""
    bases, raw_bit_counts, first_tokens = list(range(128)), [0] * 128, [0] * 8
    for exponent in range(7, 63):
        raw_bit_count = exponent - (3 if exponent < 15 else 1 if exponent < 31 else 0)
        first_tokens.append(len(bases))
        bases += range(1 << exponent, 2 << exponent, 1 << raw_bit_count)
        raw_bit_counts += [raw_bit_count] * (1 << exponent - raw_bit_count)
    return np.array(bases), np.array(raw_bit_counts), np.array(first_tokens)


_TOKEN_BASES, RAW_BIT_COUNTS, _FIRST_TOKENS = _tabulate_tokens()


def allocate_predictions(block_length: int) -> Int64Array:
    """Return the direct-mapped table of the value that last followed each parent context."""
    return np.zeros(1 << min(max(block_length.bit_length() - 5, 10), 18), np.int64)


@inline_kernel
def find_prediction_slot(columns: StructArray, column_index: int, predictions: Int64Array) -> int:
    context = columns[columns[column_index].parent].context
    return int((context + (context >> 18) * 40503 + column_index * 162013) & (len(predictions) - 1))


@inline_kernel
def get_reference_number(columns: StructArray, column: Struct) -> int:
    if column.reference >= 0:
        return int(columns[column.reference].number)
    return int(column.last_coded_number) if column.reference == LAST_CODED else 0


@tight_kernel
def encode_zigzag(value: int) -> int:
    return (value << 1) ^ (value >> 63)


@inline_kernel
def compute_token(value: int) -> int:
    if value < 128:
        return value
    first_token = _FIRST_TOKENS[get_bit_length(value)]
    return int(first_token + ((value - _TOKEN_BASES[first_token]) >> RAW_BIT_COUNTS[first_token]))


@inline_kernel
def write_integer(
    streams: UInt8Array, position: int, raw_bits: UInt8Array, bit_position: int, value: int
) -> int:
    """Write the token at `position` and the rest to `raw_bits`. Return the next bit position."""
    streams[position] = token = compute_token(value)
    if token < 128:
        return bit_position
    rest, index, shift = value - _TOKEN_BASES[token], bit_position >> 3, bit_position & 7
    store_word(raw_bits, index, raw_bits[index] | rest << shift)
    raw_bits[index + 8] = rest >> 8 >> (56 - shift)
    return int(bit_position + RAW_BIT_COUNTS[token])


@inline_kernel
def read_integer(streams: UInt8Array, position: int, bit_position: int) -> tuple[int, int]:
    """Return the integer whose token is at `position`, and the next bit position in `streams`."""
    token = widen(streams[position])
    if token < 128:
        return int(token), bit_position
    index, shift, bit_count = bit_position >> 3, bit_position & 7, RAW_BIT_COUNTS[token]
    low = widen(np.uint64(load_word(streams, index)) >> np.uint64(shift))
    rest = low | widen(streams[index + 8]) << 8 << (56 - shift)
    return _TOKEN_BASES[token] + (rest & ((1 << bit_count) - 1)), bit_position + bit_count
