"""Encoding a stream as an archive and decoding it, with blocks coded in parallel."""

import io
import math
import operator
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Annotated, BinaryIO, Literal, NamedTuple, TypedDict, get_args

from zlib_ng.zlib_ng import crc32

from syntagma.compression import blocks, container
from syntagma.compression.codecs.points import las_blocks
from syntagma.compression.codecs.records import RecordCodec, RecordModel
from syntagma.compression.container import Block, DamagedBlockError
from syntagma.compression.interface import (
    MAX_COORDINATE_BITS,
    MAX_K,
    MAX_LEVEL,
    BlockCodec,
    CodecSettings,
    ProgressCallback,
)
from syntagma.compression.registry import (
    CODECS,
    MIXING_METHODS,
    MODEL_MEMORY_BYTES,
    Method,
    PointMethod,
)
from syntagma.core.errors import InputError, format_count
from syntagma.core.io.files import EncodingOption
from syntagma.core.parallel import ExecutorOption, map_blocks
from syntagma.core.progress import Progress
from syntagma.core.validation import (
    check_choice,
    check_instance,
    check_keywords,
    check_range,
    check_unused,
)

Buffer = bytes | bytearray | memoryview

CONCATENATION_ERROR = "an archive of points cannot be joined to another archive"

_CODEC_NAMES = {(codec.number, codec.version): name for name, codec in CODECS.items()}


class CompressionOptions(TypedDict, total=False):
    bits: Annotated[int | None, "Round a 3D scan to 2^BITS - 1 steps along its longest side."]
    precision: Annotated[float | None, "Round a 3D scan to this step, in the file's units."]
    keep_order: Annotated[bool | None, "Keep a scan's point order when rounding.  [default: keep]"]
    encoding: EncodingOption
    method: Annotated[Literal[Method, PointMethod] | None, "The codec.  [default: by the contents]"]
    level: Annotated[int | None, "1 is the fastest, and 3 the smallest.  [default: 3]"]
    fast: Annotated[bool, "The same as --level 2."]
    k: Annotated[int | None, "Bytes in a k-gram, or levels in a rule.  [default: 3, or 6 for ppm]"]
    test: Annotated[bool, "Decode each block again before it is written."]
    executor: ExecutorOption


class QuantisationSummary(NamedTuple):
    """The outcome of lossy compression: no coordinate has moved by more than `largest_error`."""

    points: int
    largest_error: float
    keeps_order: bool

    def __str__(self) -> str:
        count = format_count(self.points, "point")
        order = "the same" if self.keeps_order else "a new"
        return f"{count} in {order} order; each coordinate is within {self.largest_error:.9g}"


def open_buffer(data: Buffer, function_name: str) -> BinaryIO:
    """Wrap `data` in a stream. `function_name` is the caller, which a type error names."""
    if not isinstance(data, Buffer):
        hint = f"see `{function_name}_file()`"
        if function_name == "compress":
            hint += " and `points.compress`"
        raise InputError(f"`{function_name}()` takes bytes, not {type(data).__name__}; {hint}")
    return io.BytesIO(data if isinstance(data, bytes) else bytes(data))


def is_lossy(options: CompressionOptions) -> bool:
    """Return whether `options` select lossy compression of a point file."""
    return options.get("bits") is not None or options.get("precision") is not None


def resolve_settings(options: CompressionOptions) -> CodecSettings:
    """Validate `options`, and return the settings for the codec."""
    check_keywords(options, CompressionOptions)
    _check_quantisation(options.get("bits"), options.get("precision"))
    if not is_lossy(options):
        check_unused("lossless compression", encoding=options.get("encoding"))
    method = options.get("method")
    level = _resolve_level(options)
    k = options.get("k")
    if method in get_args(PointMethod) and not is_lossy(options):
        raise InputError(f"the method {method} is lossy, so it needs `bits` or `precision`")
    if method is not None:
        check_choice("method", method, PointMethod if is_lossy(options) else Method)
    codec = CODECS[method or "plain"]
    method_description = f"the method {method}" if method else "the default method"
    if not codec.has_fast_level:
        check_unused(
            method_description, fast=options.get("fast") or None, level=options.get("level")
        )
    if level == 1 and not is_lossy(options):
        check_unused("level 1", method=method)
    if codec.default_k is None:
        check_unused(method_description, k=k)
    check_range("k", k, codec.min_k, MAX_K)
    return CodecSettings(level < MAX_LEVEL, operator.index(k or codec.default_k or 0), level=level)


def check_model(model: RecordModel | None, options: CompressionOptions | None = None) -> None:
    """Reject a `model` that is no record compressor, or `options` that select another codec."""
    check_instance("model", model, RecordModel, "a record compressor")
    if model is not None and options:
        names = ("bits", "precision", "method", "level", "fast")
        check_unused("a record compressor", **{name: options.get(name) or None for name in names})


def _resolve_level(options: CompressionOptions) -> int:
    level = options.get("level")
    if level is None:
        return 2 if options.get("fast") else MAX_LEVEL
    if level not in range(1, MAX_LEVEL + 1):
        raise InputError(f"`level` must be 1, 2 or 3, not {level!r}")
    if options.get("fast") and level != 2:
        raise InputError(f"`fast` means level 2, but `level` is {level}")
    return int(level)


def _check_quantisation(bits: int | None, precision: float | None) -> None:
    if bits is not None and precision is not None:
        raise InputError("`bits` and `precision` both set the step, so give only one")
    if bits is not None and bits not in range(1, MAX_COORDINATE_BITS + 1):
        raise InputError(
            f"`bits` must be a whole number from 1 to {MAX_COORDINATE_BITS}, not {bits}"
        )
    if precision is not None and not 0 < precision < math.inf:
        raise InputError(f"`precision` must be a number above 0, not {precision}")


def encode_stream(
    read: Callable[[int], bytes],
    total_bytes: int | None,
    options: CompressionOptions,
    model: RecordModel | None = None,
) -> Iterator[bytes]:
    """Yield the archive of the bytes from `read`. `total_bytes` is for the progress bar only."""
    method = options.get("method") if model is None else "records"
    test = bool(options.get("test"))
    settings = resolve_settings(options)
    split = blocks.split_blocks if method else las_blocks.split_stream
    codec = CODECS["columns" if settings.level == 1 else method or "plain"]
    sources = split(read, codec.block_bytes)
    if settings.level > 1 and method in (None, *MIXING_METHODS):
        sources = blocks.mark_primed_blocks(sources)
    pass_count = 2 if test else 1
    coded_blocks = map_with_progress(
        partial(_encode_source_block, method, settings, test, model),
        sources,
        Progress("Compressing", total_bytes and total_bytes * pass_count),
        options.get("executor"),
        lambda source: (CODECS["primed"] if source.is_primed else codec).memory_bytes,
    )
    yield from container.pack_archive(coded_blocks)


def decode_stream(
    stream: BinaryIO, executor: Executor | None = None, model: RecordModel | None = None
) -> Iterator[bytes]:
    """Yield the contents of a seekable archive, after verifying all of its checksums."""
    start = stream.tell()
    total_bytes = sum(block.length for block in iter_verified_blocks(stream))
    stream.seek(start)
    yield from map_with_progress(
        partial(_decode_block, model),
        container.unpack_archive(stream.read),
        Progress("Decompressing", total_bytes),
        executor,
        lambda block: CODECS[get_codec_name(block)].memory_bytes,
    )


def iter_verified_blocks(stream: BinaryIO) -> Iterator[Block]:
    """Yield an archive's blocks, after checking that a known codec accepts each."""
    for index, block in enumerate(container.unpack_archive(stream.read)):
        if block.length > CODECS[get_codec_name(block)].block_bytes:
            raise DamagedBlockError
        if index > 0 and block.codec == CODECS["points"].number:
            raise InputError(CONCATENATION_ERROR)
        yield block


def is_point_archive(stream: BinaryIO) -> bool:
    """Return whether a seekable stream is at the start of a point archive."""
    start = stream.tell()
    signature = container.build_signature(CODECS["points"].number)
    prefix = stream.read(len(signature))
    stream.seek(start)
    return prefix == signature


def map_with_progress[Source, Result](
    function: Callable[[Source, ProgressCallback], Result],
    sources: Iterable[Source],
    progress: Progress,
    executor: Executor | None,
    estimate_memory: Callable[[Source], int] = lambda _: MODEL_MEMORY_BYTES,
) -> Iterator[Result]:
    """Yield `function(source, report_progress)` for each source, in order.

    Local threads report progress continuously, and an executor's workers once per source.
    """
    lock = threading.Lock()

    def report_progress(amount: float) -> None:
        with lock:
            progress.advance(amount)

    with progress:
        if executor is None:
            yield from map_blocks(
                lambda source: function(source, report_progress),
                sources,
                estimate_memory=estimate_memory,
            )
            return
        remote_function = partial(_run_and_sum_progress, function)
        for result, amount in map_blocks(remote_function, sources, executor):
            report_progress(amount)
            yield result


def _run_and_sum_progress[Source, Result](
    function: Callable[[Source, ProgressCallback], Result], source: Source
) -> tuple[Result, float]:
    amounts: list[float] = []
    return function(source, amounts.append), sum(amounts)


def _encode_source_block(
    method: str | None,
    settings: CodecSettings,
    test: bool,
    model: RecordModel | None,
    source: blocks.SourceBlock,
    progress_callback: ProgressCallback,
) -> Block:
    original, line_offset = source.block, source.line_offset
    if source.method:
        settings = settings._replace(las_layout=source.las_layout, laz_chunks=source.laz_chunks)
        return encode_block(source.method, original, settings, test, progress_callback)
    try:
        if settings.level == 1:
            from syntagma.compression import level_1

            candidate = level_1.encode(original, progress_callback)
            return _build_block(*candidate, original, test, progress_callback)
        method = method or blocks.detect_format(original)
        if source.is_primed:
            method, settings = "primed", settings._replace(inner_codec=CODECS[method].number)
        return encode_block(method, original, settings, test, progress_callback, model)
    except InputError as error:
        line = error.line and error.line + line_offset
        raise InputError(error.message, line=line, column=error.column) from error


def encode_block(
    method: str,
    original: bytes,
    settings: CodecSettings,
    test: bool,
    progress_callback: ProgressCallback,
    model: RecordModel | None = None,
) -> Block:
    """Encode `original` with codec `method`, or store it if that is no smaller."""
    payload = _load_codec(method, model).encode(original, settings, progress_callback)
    return _build_block(method, payload, original, test, progress_callback, model)


def _build_block(
    method: str,
    payload: bytes,
    original: bytes,
    test: bool,
    progress_callback: ProgressCallback,
    model: RecordModel | None = None,
) -> Block:
    codec = CODECS[method]
    if len(payload) >= len(original):
        codec, payload = CODECS["stored"], original
    block = Block(codec.number, codec.version, len(original), crc32(original), payload)
    if test:
        _decode_block(model, block, progress_callback)
    return block


def get_codec_name(block: Block) -> str:
    if (block.codec, block.version) not in _CODEC_NAMES:
        description = f"codec {block.codec}, version {block.version}"
        raise InputError(f"the archive needs a newer Syntagma ({description})")
    return _CODEC_NAMES[block.codec, block.version]


def _load_codec(name: str, model: RecordModel | None) -> BlockCodec:
    return RecordCodec(model) if name == "records" else CODECS[name].load()


def _decode_block(
    model: RecordModel | None, block: Block, progress_callback: ProgressCallback
) -> bytes:
    codec = _load_codec(get_codec_name(block), model)
    original = codec.decode(block.payload, block.length, progress_callback)
    if (len(original), crc32(original)) != (block.length, block.crc):
        raise DamagedBlockError
    return original
