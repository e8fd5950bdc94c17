"""Compression and decompression of point clouds, as arrays, `Cloud` objects and files."""

import io
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import BinaryIO, Unpack

import numpy as np
from numpy.typing import ArrayLike

from syntagma.compression import streams
from syntagma.compression.streams import (
    Buffer,
    CompressionOptions,
    QuantisationSummary,
    open_buffer,
)
from syntagma.core.errors import InputError, add_error_context, emit_warning
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.parallel import ExecutorOption
from syntagma.core.validation import check_not_a_path
from syntagma.points.cloud import Cloud, convert_positions
from syntagma.points.decoder import decode_cloud
from syntagma.points.encoder import encode_cloud
from syntagma.points.header import report_damage
from syntagma.points.io import formats


def read(path: FilePath, *, encoding: EncodingOption = None) -> Cloud:
    """Read a point cloud.

    Parameters
    ----------
    path : path
        A PLY, LAS, LAZ, OBJ, STL, glTF, XYZ, CSV, Parquet or xlsx file, or an archive of points.
    encoding : str, optional
        The encoding of a point file in text, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Cloud
        The points, with all attributes and elements.
    """
    data = files.read_bytes(path)
    with add_error_context(file=files.get_source_name(path)):
        if streams.is_point_archive(stream := io.BytesIO(data)):
            return decode_cloud(streams.decode_stream(stream))[1]
        cloud = formats.parse_cloud(data, path, encoding)
    if omitted := cloud.layout.pop("omitted", None):
        emit_warning(f"omitted its {', '.join(omitted)}", file=files.get_source_name(path))
    return cloud


def write(points: Cloud | ArrayLike, path: FilePath, *, force: bool = False) -> None:
    """Write a point cloud in the format that the extension names.

    Parameters
    ----------
    points : Cloud or array_like
        A cloud, or an array whose last axis is x, y and z.
    path : path
        The output file.
    force : bool, default=False
        Omit what the format cannot hold, and do not raise `InputError`.
    """
    if isinstance(points, Cloud):
        cloud = points.validate()
    else:
        cloud = Cloud(convert_positions(points).reshape(-1, 3))
    chunks = formats.serialise(cloud, path, force=force)
    with files.open_output(path) as stream:
        stream.writelines(chunks)


def compress(
    points: Cloud | ArrayLike, *, force: bool = False, **options: Unpack[CompressionOptions]
) -> bytes:
    """Compress a point cloud. Without `bits` or `precision`, compression is lossless.

    Parameters
    ----------
    points : Cloud or array_like
        A cloud, or an array whose last axis is x, y and z.
    force : bool, default=False
        Quantise coordinates even if they look like degrees.
    bits : int, optional
        Quantise to ``2**bits - 1`` steps along the longest side of the bounding box.
    precision : float, optional
        Quantise to multiples of this step.
    keep_order : bool, default=True
        Preserve the order of the points when quantising. False can give a smaller archive.
    encoding : str, optional
        The encoding of a point file in text, such as `cp1252`. By default, it is detected.
    method : {"walk", "rico"}, default="walk"
        The codec for quantised positions.
    level : {1, 2, 3}, default=3
        Levels 1 and 2 use a faster model, for a larger archive.
    fast : bool, default=False
        The same as ``level=2``.
    k : int, optional
        The order of the k-gram and tree codecs, which do not apply to points.
    test : bool, default=False
        Verify each block by decoding it.
    executor : concurrent.futures.Executor, optional
        An executor that encodes the blocks, such as a Dask cluster's.

    Returns
    -------
    bytes
        The archive.
    """
    check_not_a_path(points, "points")
    if options.get("method") and not streams.is_lossy(options):
        raise InputError("`method` needs `bits` or `precision`")
    if isinstance(points, Cloud):
        cloud, shape = points.validate(), None
    else:
        positions = convert_positions(points)
        cloud = Cloud(positions.reshape(-1, 3))
        shape = list(positions.shape)
    _, chunks = encode_cloud(cloud, options, shape, force=force)
    return b"".join(chunks)


def decompress(archive: Buffer, *, executor: ExecutorOption = None) -> Cloud | np.ndarray:
    """Decompress an archive of points.

    Parameters
    ----------
    archive : bytes-like
        The archive.
    executor : concurrent.futures.Executor, optional
        An executor that decodes the blocks.

    Returns
    -------
    numpy.ndarray or Cloud
        An array of the original shape and type if an array was compressed, or else a cloud.
    """
    if not streams.is_point_archive(stream := open_buffer(archive, "decompress")):
        raise InputError("this is not an archive of points; use `syntagma.decompress`")
    header, cloud = decode_cloud(streams.decode_stream(stream, executor))
    with report_damage():
        return cloud.positions.reshape(header.shape) if header.shape else cloud


def encode_file(
    data: bytes, name: FilePath, options: CompressionOptions, *, force: bool
) -> tuple[Iterable[bytes], QuantisationSummary]:
    """Compress the contents of a point file. Return the archive's chunks and a summary."""
    cloud = formats.parse_cloud(data, name, options.get("encoding"))
    formats.check_complete(cloud, force=force)
    header, chunks = encode_cloud(cloud, options, force=force)
    return chunks, QuantisationSummary(header.point_count, header.max_error, header.keeps_order)


def decode_file(
    stream: BinaryIO,
    source: FilePath,
    target: FilePath,
    force: bool,
    executor: Executor | None,
    encoding: str | None,
) -> Iterable[bytes]:
    """Return the contents of an archive in the format of `target`.

    A lossless archive holds a file in the format of `source`.
    """
    formats.get_output_suffix(target)
    if streams.is_point_archive(stream):
        cloud = decode_cloud(streams.decode_stream(stream, executor))[1]
    else:
        cloud = formats.parse_cloud(
            b"".join(streams.decode_stream(stream, executor)), source, encoding
        )
        formats.check_complete(cloud, force=force)
    return formats.serialise(cloud, target, force=force)
