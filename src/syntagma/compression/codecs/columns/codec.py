"""The payload: a header, a zstd frame of the plan and tokens, one of the text, and raw bits."""

import re
import struct
from compression import zstd
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syntagma.compression import tokeniser
from syntagma.compression.codecs import zstandard
from syntagma.compression.codecs.columns import decoder, encoder, planning, values
from syntagma.compression.codecs.columns.layout import (
    COLUMN,
    MAX_COLUMN_COUNT,
    PLAN_FIELDS,
    STREAM_COUNT,
    TEXT,
    allocate_predictions,
)
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.compression.unaligned import pad_bytes
from syntagma.core.arrays import Int64Array, StructArray
from syntagma.core.ragged import compute_offsets

# The marker, the column count, the lengths of the tokens and the text, and those of their frames.
_HEADER = struct.Struct("<BHIIII")
_TABLE_ROW_COUNT = len(PLAN_FIELDS) + STREAM_COUNT
# A byte may be a row and an empty field, each with tokens and three bytes of template.
_MAX_EXPANSION = 8
_MIN_ZSTD_BLOCK_BYTES = 1000
_SHARED_ZSTD_BLOCK_BYTES = 4000
_MAX_ZSTD_BLOCK_BYTES = 1 << 20
_LEVEL, _MIN_MATCH = (
    zstd.CompressionParameter.compression_level,
    zstd.CompressionParameter.min_match,
)
# Among tokens, a short match is mostly chance and costs more than its literals. In a table of small
# integers even the longer ones are, and level 1, which finds few of them, gives the smaller frame.
_TOKEN_OPTIONS: list[dict[int, int]] = [{_LEVEL: 1}, {_LEVEL: 6, _MIN_MATCH: 6}]
_TEXT_OPTIONS: dict[int, int] = {_LEVEL: 9}
_STRONG_OPTIONS: dict[int, int] = {_LEVEL: 16, zstd.CompressionParameter.window_log: 24}
_SAMPLE_LINE_COUNT = 40
_MIN_SAMPLE_BYTES, _MAX_SAMPLE_BYTES, _SAMPLE_DIVISOR = 1 << 13, 1 << 18, 32
_MAX_LOG_DELIMITER_COUNT = 5
_DIGIT_PATTERN = re.compile(rb"\d")


class ColumnStreams(NamedTuple):
    """A block before zstd. `tokens` starts with the plan, and the lengths are of each stream."""

    marker: int
    column_count: int
    tokens: bytes
    token_lengths: Int64Array
    text: bytes
    text_lengths: Int64Array
    raw_bits: bytes


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    """Return the payload or, for a block that has every byte value, the block."""
    streams = split_columns(block)
    progress_callback(len(block))
    return pack_streams(streams, progress_callback) if streams else block


def split_columns(block: bytes) -> ColumnStreams | None:
    """Return the streams of `block`, or `None` if it has every byte value."""
    marker = next((byte for byte in (0, *range(255, 0, -1)) if byte not in block), None)
    return None if marker is None else split_rows(block, marker, *_choose_splitting(block, marker))


def _choose_splitting(block: bytes, marker: int) -> tuple[int, bool]:
    """Return the syntax, and whether to split messages. If it has any, try each on a sample."""
    size = min(max(len(block) // _SAMPLE_DIVISOR, _MIN_SAMPLE_BYTES), _MAX_SAMPLE_BYTES)
    start = block.find(b"\n", max(len(block) // 2 - size, 0)) + 1 if len(block) > size else 0
    sample = block[start : start + size] or block[:size]
    lines = sample.split(b"\n", _SAMPLE_LINE_COUNT)[:-1] or [sample]
    syntax = tokeniser.detect_syntax(lines)
    if syntax == tokeniser.LOG or 4 * _count_messages(lines, syntax) < len(lines):
        return syntax, False
    choices = [(syntax, False), (syntax, True)]
    # A narrow table may be a log with delimiters in each line's header.
    if syntax != tokeniser.JSON and lines[0].count(syntax) <= _MAX_LOG_DELIMITER_COUNT:
        choices.append((tokeniser.LOG, False))
    return min(
        choices,
        key=lambda choice: len(pack_streams(split_rows(sample, marker, *choice), lambda _: None)),
    )


def _count_messages(lines: list[bytes], syntax: int) -> int:
    """Count the fields that have a digit and several spaces."""
    separator = b'"' if syntax == tokeniser.JSON else bytes([syntax])
    cells = filter(_DIGIT_PATTERN.search, separator.join(lines).split(separator))
    return sum(cell.strip(b" :,").count(b" ") > 1 for cell in cells if b" " in cell)


def split_rows(block: bytes, marker: int, syntax: int, has_messages: bool) -> ColumnStreams:
    """Return the streams of `block`, which is not empty and does not contain the byte `marker`."""
    text = pad_bytes(block, capacity=_MAX_EXPANSION * len(block))
    fields, header_end = np.empty(2 * len(block) + 2, tokeniser.FIELD), block.find(b"\n") + 1
    field_count = tokeniser.split_fields(text, header_end, len(block), syntax, fields)
    if has_messages:
        whole_fields, fields = fields[:field_count], np.empty_like(fields)
        field_count = tokeniser.split_messages(text, whole_fields, fields)
    table, value_ids, field_counts = values.intern_fields(
        text, len(block), fields[:field_count], marker
    )
    columns = planning.plan_columns(table, value_ids, field_counts)
    streams, raw_bits = encoder.write_streams(
        table, value_ids, field_counts, columns, allocate_predictions(len(block)), marker
    )
    lengths = (columns["cursors"] - columns["starts"]).T
    plan = np.vstack([*(columns[name] for name in PLAN_FIELDS), lengths]).astype("<i4")
    # Byte planes compress better than integers.
    plan_bytes = plan.ravel().view(np.uint8).reshape(-1, 4).T.tobytes()
    token_count = lengths[:TEXT].sum()
    return ColumnStreams(
        marker,
        len(columns),
        plan_bytes + streams[:token_count].data,
        np.append(len(plan_bytes), lengths[:TEXT]),
        streams[token_count:].tobytes(),
        lengths[TEXT],
        raw_bits.tobytes(),
    )


def pack_streams(
    streams: ColumnStreams, progress_callback: ProgressCallback, *, is_strong: bool = False
) -> bytes:
    """Return the payload. `is_strong` makes text about 10% smaller, and ten times as slowly."""
    marker, column_count, tokens, token_lengths, text, text_lengths, raw_bits = streams
    token_frames = (
        _compress_streams(tokens, token_lengths, options, progress_callback)
        for options in _TOKEN_OPTIONS
    )
    token_frame = min(token_frames, key=len)
    text_options = _STRONG_OPTIONS if is_strong else _TEXT_OPTIONS
    text_frame = _compress_streams(text, text_lengths, text_options, progress_callback)
    sizes = token_lengths[1:].sum(), len(text), len(token_frame), len(text_frame)
    return b"".join([_HEADER.pack(marker, column_count, *sizes), token_frame, text_frame, raw_bits])


def _compress_streams(
    data: bytes, lengths: Int64Array, options: dict[int, int], progress_callback: ProgressCallback
) -> bytes:
    """Return one frame in which each long stream is a block, with its own Huffman table."""
    offsets, is_long = compute_offsets(lengths), lengths >= _MIN_ZSTD_BLOCK_BYTES
    ends_block = is_long | (np.diff(offsets // _SHARED_ZSTD_BLOCK_BYTES) > 0)
    bounds = {*range(0, len(data), _MAX_ZSTD_BLOCK_BYTES), len(data)}
    bounds.update(offsets[:-1][is_long].tolist(), offsets[1:][ends_block].tolist())
    compressor, view, chunks = zstd.ZstdCompressor(options=options), memoryview(data), []
    compressor.set_pledged_input_size(len(data))
    for start, end in pairwise(sorted(bounds)):
        chunks.append(compressor.compress(view[start:end], compressor.FLUSH_BLOCK))
        progress_callback(0)
    return b"".join([*chunks, compressor.flush()])


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    if len(payload) < _HEADER.size:
        raise DamagedBlockError
    marker, column_count, token_count, text_length, *frame_sizes = _HEADER.unpack_from(payload)
    is_too_long = max(token_count, text_length) > _MAX_EXPANSION * length
    if is_too_long or not 0 < column_count <= MAX_COLUMN_COUNT:
        raise DamagedBlockError
    body, plan_size = memoryview(payload)[_HEADER.size :], 4 * _TABLE_ROW_COUNT * column_count
    tokens = zstandard.decompress_frame(body[: frame_sizes[0]], plan_size + token_count)
    text = zstandard.decompress_frame(body[frame_sizes[0] : sum(frame_sizes)], text_length)
    columns = _parse_plan(tokens[:plan_size], token_count, text_length)
    streams = pad_bytes(memoryview(tokens)[plan_size:], text, body[sum(frame_sizes) :])
    text_end = token_count + text_length
    block = decoder.read_rows(streams, token_count, text_end, columns, marker, length)
    progress_callback(length)
    return block


def _parse_plan(plan_bytes: bytes, token_count: int, text_length: int) -> StructArray:
    planes = np.frombuffer(plan_bytes, np.uint8).reshape(4, -1)
    plan = planes.T.copy().view("<i4").reshape(_TABLE_ROW_COUNT, -1).astype(np.int64)
    columns = np.zeros(plan.shape[1], COLUMN)
    if not decoder.load_plan(plan, token_count, token_count + text_length, columns):
        raise DamagedBlockError
    return columns
