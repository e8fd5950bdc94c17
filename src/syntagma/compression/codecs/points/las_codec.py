"""The `las` codec: lossless coding of whole LAS point records, in their own order."""

import numpy as np

from syntagma.compression.codecs.points import las_model
from syntagma.compression.codecs.points.las_layout import (
    BLUE,
    FIRST_EXTENDED_FORMAT,
    GREEN,
    MAX_RECORD_SIZE,
    RED,
    STANDARD_SIZES,
    RecordLayout,
)
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.arithmetic_coder import (
    check_payload,
    code_uniform,
    finish_encoding,
    init_coder,
)
from syntagma.compression.entropy.bit_predictor import init_bit_predictor
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.core.arrays import Int64Array
from syntagma.core.jit.structs import Struct, allocate_struct
from syntagma.core.parallel import split_range

_CHUNK_BYTES = 1 << 18


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    model = allocate_struct(las_model.MODEL)
    init_coder(model.coder)
    layout = RecordLayout(*settings.las_layout)
    _code_block(model, block, layout, settings.fast, progress_callback)
    return finish_encoding(model.coder)


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    model = allocate_struct(las_model.MODEL)
    init_coder(model.coder, payload)
    return _code_block(model, bytes(length), RecordLayout(0, 0), False, progress_callback)


def _code_block(
    model: Struct,
    block: bytes,
    layout: RecordLayout,
    fast: bool,
    progress_callback: ProgressCallback,
) -> bytes:
    coder = model.coder
    model.fast = code_uniform(coder, int(fast), 2)
    layout = RecordLayout(
        code_uniform(coder, layout.point_format, len(STANDARD_SIZES)),
        code_uniform(coder, layout.record_size, MAX_RECORD_SIZE + 1),
    )
    if not layout.is_supported() or len(block) % layout.record_size:
        raise DamagedBlockError
    model.return_bits = 4 if layout.point_format >= FIRST_EXTENDED_FORMAT else 3
    if not model.fast:
        slot_bits = min(len(block).bit_length() + 1, 19)
        init_bit_predictor(model.bit_predictor, slot_bits, las_model.CONTEXT_COUNT, 3)
    records = np.frombuffer(bytearray(block), np.uint8).reshape(-1, layout.record_size)
    records[0] = [code_uniform(coder, byte, 256) for byte in records[0].tolist()]
    fields = layout.list_fields()
    views = {
        column: records[:, offset : offset + width].view(f"<u{width}")[:, 0]
        for column, (offset, width) in enumerate(fields)
        if width
    }
    values = np.zeros((len(records), len(fields)), np.int64)
    # The decoder knows only the first record so far.
    known = values[:1] if coder.decoding else values
    for column, view in views.items():
        known[:, column] = view[: len(known)]
        varies = code_uniform(coder, int((known[:, column] != known[0, column]).any()), 2)
        model.bits[column] = 8 * view.itemsize * varies
    # Sixteen-bit fields are often scaled up from fewer bits, so their ranks are coded.
    groups = [[RED, GREEN, BLUE]] if RED in views else []
    groups += [[c] for c in views if model.bits[c] == 16 and c not in (RED, GREEN, BLUE)]
    alphabets = [_convert_to_ranks(model, known, columns) for columns in groups]
    # This fills the constant columns.
    values[len(known) :] = values[0]
    for chunk in split_range(len(records), _CHUNK_BYTES // layout.record_size):
        las_model.code_rows(model, values, max(chunk.start, 1), chunk.stop)
        check_payload(coder)
        progress_callback((chunk.stop - chunk.start) * layout.record_size)
    column_alphabets = {
        column: alphabet
        for columns, alphabet in zip(groups, alphabets, strict=True)
        for column in columns
    }
    # In chunks, which stay in the cache while each column is copied.
    for chunk in split_range(len(records), _CHUNK_BYTES // layout.record_size):
        for column, view in views.items():
            coded, alphabet = values[chunk, column], column_alphabets.get(column)
            view[chunk] = coded if alphabet is None else alphabet.take(coded, mode="clip")
    return records.tobytes()


def _convert_to_ranks(model: Struct, values: Int64Array, columns: list[int]) -> Int64Array:
    """Code the sorted values that `columns` use, replace each by its rank, and return them."""
    used = np.flatnonzero(np.bincount(values[:, columns].ravel()))
    size = 1 + code_uniform(model.coder, len(used) - 1, 1 << 16)
    gaps = np.resize(np.diff(used, prepend=0), size)
    las_model.code_gaps(model, gaps)
    alphabet: Int64Array = gaps.cumsum() & 0xFFFF
    ranks = np.zeros(1 << 16, np.int64)
    ranks[alphabet] = np.arange(size)
    values[:, columns] = ranks[values[:, columns]]
    return alphabet
