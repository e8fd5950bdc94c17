"""The public functions that compress and decompress bytes and files.

`syntagma.points` is imported inside functions, so that other inputs do not pay for loading it.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Unpack

from syntagma.archives.file_io import (
    ensure_seekable,
    get_archive_path,
    get_original_path,
    transform_file,
    write_chunks,
)
from syntagma.archives.result import CompressionResult
from syntagma.compression import streams
from syntagma.compression.codecs.records import RecordModel
from syntagma.compression.container import MAGIC, SUFFIX
from syntagma.compression.streams import Buffer, CompressionOptions, open_buffer
from syntagma.core.errors import InputError, add_error_context
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.output import check_replaceable
from syntagma.core.io.permissions import ignore_earlier_inputs
from syntagma.core.parallel import ExecutorOption

# A lossless archive is converted if its name and the output's have two different ones of these.
_POINT_SUFFIXES = {".ply", ".las", ".laz", ".xyz", ".csv", ".obj", ".stl", ".gltf", ".glb"}


def compress(
    data: Buffer,
    *,
    force: bool = False,
    model: RecordModel | None = None,
    **options: Unpack[CompressionOptions],
) -> bytes:
    """Compress bytes, losslessly unless `bits` or `precision` quantises a point file.

    Parameters
    ----------
    data : bytes, bytearray or memoryview
        The contents of any file.
    force : bool, default=False
        Quantise coordinates even if they look like degrees.
    model : records.Compressor, optional
        A record compressor, which codes each line on its own. Decompressing needs it too.
    bits : int, optional
        Treat the input as a point file, and quantise its coordinates to ``2**bits - 1`` steps
        along the longest side. From 1 to 30.
    precision : float, optional
        Like `bits`, but gives the quantisation step in the units of the file.
    keep_order : bool, default=True
        Preserve the order of the points when quantising. False can give a smaller archive.
    encoding : str, optional
        The encoding of a point file in text, such as `cp1252`. By default, it is detected.
    method : str, optional
        The codec. By default it is detected for each block.
    level : {1, 2, 3}, default=3
        Level 1 is for everyday use, with columns and zstd. Levels 2 and 3 use context mixing;
        2 takes about a third of the time of 3, for an archive about 20% larger.
    fast : bool, default=False
        The same as ``level=2``.
    k : int, optional
        Bytes in a k-gram, or levels in a tree rule. The default is 3, or 6 for ``"ppm"``.
    test : bool, default=False
        Decode each block again before it is written.
    executor : concurrent.futures.Executor, optional
        Codes the blocks, in place of local threads.

    Returns
    -------
    bytes
        The archive.
    """
    stream = open_buffer(data, "compress")
    streams.check_model(model, options)
    if streams.is_lossy(options):
        from syntagma.points.compression import encode_file

        chunks, _ = encode_file(stream.read(), "", options, force=force)
        return b"".join(chunks)
    return b"".join(streams.encode_stream(stream.read, memoryview(data).nbytes, options, model))


def decompress(
    archive: Buffer, *, model: RecordModel | None = None, executor: ExecutorOption = None
) -> bytes:
    """Decompress an archive in memory.

    Parameters
    ----------
    archive : bytes, bytearray or memoryview
        One archive, or several lossless archives concatenated.
    model : records.Compressor, optional
        The record compressor that the archive was written with, if any.
    executor : concurrent.futures.Executor, optional
        Decodes the blocks, in place of local threads.

    Returns
    -------
    bytes
        The original bytes or, for a lossy archive, the quantised points in their original format.
    """
    stream = open_buffer(archive, "decompress")
    return b"".join(_decode_archive(stream, "", "", force=False, model=model, executor=executor))


def compress_file(
    path: FilePath,
    output: FilePath | None = None,
    *,
    force: bool = False,
    model: RecordModel | None = None,
    **options: Unpack[CompressionOptions],
) -> CompressionResult:
    """Compress a file. Lossless compression streams it, in bounded memory.

    Parameters
    ----------
    path : str or path-like
        The input file, or ``"-"`` for stdin.
    output : str or path-like, optional
        The archive to write or replace, or ``"-"`` for stdout. The default is `path` + ``.synz``.
    force : bool, default=False
        Replace a file at the default output path, or an `output` that is not an archive, accept
        an archive as input, quantise coordinates even if they look like degrees, and omit what a
        mesh file holds beyond its triangles, normals and colours.
    model : records.Compressor, optional
        A record compressor, which codes each line on its own. Decompressing needs it too.
    bits : int, optional
        Treat the input as a point file, and quantise its coordinates to ``2**bits - 1`` steps
        along the longest side. From 1 to 30.
    precision : float, optional
        Like `bits`, but gives the quantisation step in the units of the file.
    keep_order : bool, default=True
        Preserve the order of the points when quantising. False can give a smaller archive.
    encoding : str, optional
        The encoding of a point file in text, such as `cp1252`. By default, it is detected.
    method : str, optional
        The codec. By default it is detected for each block.
    level : {1, 2, 3}, default=3
        Level 1 is for everyday use, with columns and zstd. Levels 2 and 3 use context mixing;
        2 takes about a third of the time of 3, for an archive about 20% larger.
    fast : bool, default=False
        The same as ``level=2``.
    k : int, optional
        Bytes in a k-gram, or levels in a tree rule. The default is 3, or 6 for ``"ppm"``.
    test : bool, default=False
        Decode each block again before it is written.
    executor : concurrent.futures.Executor, optional
        Codes the blocks, in place of local threads.

    Returns
    -------
    CompressionResult
        The paths, `original_bytes` and `archive_bytes`, and `rounded` for a lossy archive.
    """
    streams.resolve_settings(options)
    streams.check_model(model, options)
    name = files.get_source_name(path)
    target = get_archive_path(path) if output is None else output
    if output is None and not force and name.lower().endswith(SUFFIX):
        message = "is an archive already; `syntagma decompress --test` checks it"
        raise InputError(message, file=name)
    files.check_output(target, [path], replace=force or output is not None)
    if not force and Path(target).suffix.lower() != SUFFIX:
        check_replaceable(target, _is_archive_header, "exists and is not an archive")
    with ignore_earlier_inputs():
        if streams.is_lossy(options):
            return _compress_point_file(path, target, options, force=force)
        return _compress_file_losslessly(path, target, options, model)


def decompress_file(
    path: FilePath,
    output: FilePath | None = None,
    *,
    force: bool = False,
    encoding: EncodingOption = None,
    model: RecordModel | None = None,
    executor: ExecutorOption = None,
) -> CompressionResult:
    """Decompress an archive to a file.

    Parameters
    ----------
    path : str or path-like
        The archive, or ``"-"`` for stdin.
    output : str or path-like, optional
        The file to write or replace, or ``"-"`` for stdout. The default is `path` without
        ``.synz``. Points are written in the format that its extension names.
    force : bool, default=False
        Replace a file at the default output path, or an `output` that is an archive, and drop
        any point data that the output format cannot hold.
    encoding : str, optional
        The encoding of a losslessly stored text file whose points are converted.
    model : records.Compressor, optional
        The record compressor that the archive was written with, if any.
    executor : concurrent.futures.Executor, optional
        Decodes the blocks, in place of local threads.

    Returns
    -------
    CompressionResult
        The paths, `original_bytes`, `archive_bytes`, and whether the points were `converted`.
    """
    target = get_original_path(path) if output is None else output
    files.check_output(target, [path], replace=force or output is not None)
    if not force:
        check_replaceable(target, lambda header: not _is_archive_header(header), "is an archive")
    with ignore_earlier_inputs():
        return _decompress_to_file(
            path, target, force=force, encoding=encoding, model=model, executor=executor
        )


def check_archive(
    path: FilePath, *, model: RecordModel | None = None, executor: ExecutorOption = None
) -> CompressionResult:
    """Decode an archive and discard the output.

    Parameters
    ----------
    path : str or path-like
        The archive, or ``"-"`` for stdin.
    model : records.Compressor, optional
        The record compressor that the archive was written with, if any.
    executor : concurrent.futures.Executor, optional
        Decodes the blocks, in place of local threads.

    Returns
    -------
    CompressionResult
        `original_bytes` and `archive_bytes`. Its `output` is `None`.

    Raises
    ------
    InputError
        If the archive is truncated or damaged.
    """
    result = _decompress_to_file(path, os.devnull, force=True, model=model, executor=executor)
    return result._replace(output=None)


def _is_archive_header(header: bytes) -> bool:
    return header.startswith(MAGIC)


def _compress_file_losslessly(
    path: FilePath, target: FilePath, options: CompressionOptions, model: RecordModel | None
) -> CompressionResult:
    original_bytes = 0

    def encode_input(stream: BinaryIO) -> Iterator[bytes]:
        def read_and_count(size: int) -> bytes:
            nonlocal original_bytes
            data = stream.read(size)
            original_bytes += len(data)
            return data

        total_bytes = Path(path).stat().st_size if files.is_regular_file(path) else None
        return streams.encode_stream(read_and_count, total_bytes, options, model)

    archive_bytes = write_chunks(transform_file(path, encode_input), path, target)
    return CompressionResult(
        files.get_source_name(path), os.fspath(target), original_bytes, archive_bytes
    )


def _compress_point_file(
    path: FilePath, target: FilePath, options: CompressionOptions, *, force: bool
) -> CompressionResult:
    from syntagma.points.compression import encode_file

    name, data = files.get_source_name(path), files.read_bytes(path)
    with add_error_context(file=name):
        chunks, rounded = encode_file(data, path, options, force=force)
    archive_bytes = write_chunks(chunks, path, target)
    return CompressionResult(name, os.fspath(target), len(data), archive_bytes, rounded)


def _decompress_to_file(
    path: FilePath,
    target: FilePath,
    *,
    force: bool,
    model: RecordModel | None,
    executor: ExecutorOption,
    encoding: str | None = None,
) -> CompressionResult:
    archive_bytes = 0

    def decode_input(stream: BinaryIO) -> Iterator[bytes]:
        nonlocal archive_bytes
        # The archive is read twice: to verify its checksums, then to decode it.
        with ensure_seekable(stream) as archive:
            yield from _decode_archive(
                archive,
                path,
                target,
                force=force,
                model=model,
                executor=executor,
                encoding=encoding,
            )
            archive_bytes = archive.tell()

    original_bytes = write_chunks(transform_file(path, decode_input), path, target)
    return CompressionResult(
        files.get_source_name(path),
        os.fspath(target),
        original_bytes,
        archive_bytes,
        converted=_is_format_conversion(path, target),
    )


def _decode_archive(
    stream: BinaryIO,
    path: FilePath,
    target: FilePath,
    *,
    force: bool,
    model: RecordModel | None,
    executor: ExecutorOption,
    encoding: str | None = None,
) -> Iterable[bytes]:
    streams.check_model(model)
    if streams.is_point_archive(stream) or _is_format_conversion(path, target):
        from syntagma.points.compression import decode_file

        original_name = os.fspath(path).lower().removesuffix(SUFFIX)
        return decode_file(stream, original_name, target, force, executor, encoding)
    return streams.decode_stream(stream, executor, model)


def _is_format_conversion(path: FilePath, target: FilePath) -> bool:
    original_name = os.fspath(path).lower().removesuffix(SUFFIX)
    suffixes = {Path(original_name).suffix, Path(target).suffix.lower()}
    return len(suffixes & _POINT_SUFFIXES) == 2
