"""Encoding a `Cloud` as an archive: a header, blocks of positions, then tables of the rest."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np

from syntagma.compression import container, streams
from syntagma.compression.codecs.points import traversal
from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from syntagma.compression.container import Block
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.compression.registry import MODEL_MEMORY_BYTES
from syntagma.compression.streams import CompressionOptions
from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.points.algorithms import array_serialisation, faces, quantisation
from syntagma.points.algorithms.array_serialisation import ArrayEntry, Arrays, TableChunk
from syntagma.points.algorithms.candidates import Candidate, list_candidates
from syntagma.points.algorithms.degrees import check_not_degrees
from syntagma.points.cloud import Cloud, ListColumn
from syntagma.points.header import Header

_MAX_TABLE_WIDTH = 8
_NO_TRIANGLES = np.zeros((0, 3), np.int64)


class _EncodedGroup(NamedTuple):
    """A block of positions, and the indices of the points and faces that it holds, in order."""

    block: Block
    row_count: int
    points: Int64Array
    faces: Int64Array


def encode_cloud(
    cloud: Cloud, options: CompressionOptions, shape: list[int] | None = None, *, force: bool
) -> tuple[Header, Iterator[bytes]]:
    """Return the header and the archive's chunks. `shape` is that of an input array, if any."""
    streams.resolve_settings(options)
    is_quantised = np.isfinite(cloud.positions).all(axis=1) & streams.is_lossy(options)
    positions = cloud.positions if is_quantised.all() else cloud.positions[is_quantised]
    may_reorder = options.get("keep_order") is not None and not options["keep_order"]
    keep_order = not may_reorder or len(shape or ()) > 2 or not is_quantised.all()
    method: str = options.get("method") or "walk"
    groups: list[_EncodedGroup] = []
    order, quantiser, arrays = np.zeros(0, np.int64), None, Arrays()
    if len(positions):
        quantiser = quantisation.choose_quantiser(
            positions, cloud.lattice, options.get("bits"), options.get("precision")
        )
        cells = quantiser.quantise(positions)
        if not force:
            check_not_degrees(positions, cells, quantiser)
        triangles = None if keep_order or method == "rico" else faces.get_triangles(cloud)
        keep_order = keep_order or _depends_on_order(cloud, is_mesh=triangles is not None)
        if keep_order or triangles is None:
            triangles = _NO_TRIANGLES
        method = "mesh" if len(triangles) else method
        groups = _encode_positions(cells, triangles, method, keep_order, options)
        order = np.concatenate([group.points for group in groups])
        if len(triangles):
            coded_faces = np.concatenate([group.faces for group in groups])
            cloud = faces.remove_coded_triangles(cloud, triangles, order, coded_faces)
        indices, corrections = quantisation.compute_corrections(quantiser, positions, cells, order)
        if len(indices):
            arrays["fixes", "places"] = indices.astype(np.uint32)
            arrays["fixes", "changes"] = corrections
    is_reordered = (order != np.arange(len(order))).any()
    if keep_order and is_reordered:
        arrays["order",] = order.astype(np.uint32)
    arrays |= _collect_point_arrays(cloud, is_quantised, order) | _flatten_elements(cloud)
    prepared = dict(starmap(array_serialisation.prepare_array, arrays.items()))
    header = Header(
        point_count=len(cloud),
        dtype=cloud.positions.dtype.name,
        shape=shape,
        method=method,
        block_sizes=[group.row_count for group in groups],
        quantiser=quantiser,
        keeps_order=bool(keep_order or not (is_reordered or method == "mesh")),
        arrays=list(prepared),
        elements=list(cloud.elements),
        comments=cloud.comments,
        lattice=None if quantiser else cloud.lattice,
        format=cloud.format,
        layout=cloud.layout,
    )
    blocks = [group.block for group in groups]
    all_blocks = chain([header.to_block()], blocks, _encode_arrays(prepared, options))
    return header, container.pack_archive(all_blocks)


def _depends_on_order(cloud: Cloud, *, is_mesh: bool) -> bool:
    """Return whether the cloud is a grid, or has elements that may refer to points by index."""
    is_declared = any(line.startswith("obj_info num_") for line in cloud.comments)
    if is_mesh:
        return is_declared
    return is_declared or bool(cloud.get_nonempty_elements()) or traversal.is_grid(cloud.positions)


def _collect_point_arrays(cloud: Cloud, is_quantised: BoolArray, order: Int64Array) -> Arrays:
    """Return the positions that are stored losslessly, and every point's attributes."""
    arrays = Arrays()
    if len(lossless_rows := np.flatnonzero(~is_quantised)):
        arrays["exact", "rows"] = lossless_rows.astype(np.uint32)
        arrays["exact", "positions"] = cloud.positions[lossless_rows]
    # Attributes are stored in traversal order, in which they vary slowly. Lossless rows come last.
    rows = np.concatenate((np.flatnonzero(is_quantised)[order], lossless_rows))
    return arrays | {
        ("attributes", name): values[rows] for name, values in cloud.attributes.items()
    }


def _flatten_elements(cloud: Cloud) -> Arrays:
    arrays = Arrays()
    for element, columns in cloud.elements.items():
        for key, column in columns.items():
            if not isinstance(column, ListColumn):
                arrays["elements", element, key] = column
                continue
            width = int(column.lengths.max(initial=0))
            is_table = 1 < width <= _MAX_TABLE_WIDTH and (column.lengths == width).all()
            arrays["lists", element, key, "lengths"] = column.lengths
            arrays["lists", element, key, "values"] = column.values.reshape(
                (-1, width) if is_table else -1
            )
    return arrays


def _encode_positions(
    cells: Int32Array,
    triangles: Int64Array,
    method: str,
    keep_order: bool,
    options: CompressionOptions,
) -> list[_EncodedGroup]:
    rows = np.arange(len(cells))
    consecutive_groups = [rows[chunk] for chunk in split_range(len(rows), MAX_POINTS)]
    groups = consecutive_groups if keep_order else traversal.partition_points(cells, rows)
    parts = list(zip(groups, faces.partition_triangles(triangles, groups), strict=True))
    test = bool(options.get("test"))
    encode = partial(_encode_group, method, streams.resolve_settings(options), test, keep_order)
    sources = ((cells[group], local_triangles) for group, (_, local_triangles) in parts)
    progress = Progress("Compressing points", len(cells))
    # A mesh also holds its half-edges, and its triangles in each candidate order.
    memory_bytes = MODEL_MEMORY_BYTES * (2 if method == "mesh" else 1)
    executor = options.get("executor")
    encoded = list(
        streams.map_with_progress(encode, sources, progress, executor, lambda _: memory_bytes)
    )
    return [
        result._replace(points=group[result.points], faces=face_indices[result.faces])
        for (group, (face_indices, _)), result in zip(parts, encoded, strict=True)
    ]


def _encode_group(
    method: str,
    settings: CodecSettings,
    test: bool,
    keep_order: bool,
    source: tuple[Int32Array, Int64Array],
    progress_callback: ProgressCallback,
) -> _EncodedGroup:
    """Encode one block's cells and triangles in each candidate way, and return the smallest."""
    cells, triangles = source
    candidates = list_candidates(
        method, cells, triangles, progress_callback, keep_order=keep_order, fast=settings.fast
    )
    pass_count = len(candidates) * (1 + test)

    def encode_candidate(candidate: Candidate) -> _EncodedGroup:
        def report_points(amount: float) -> None:
            progress_callback(amount * len(cells) / len(candidate.data) / pass_count)

        block = streams.encode_block(candidate.codec, candidate.data, settings, test, report_points)
        return _EncodedGroup(block, candidate.row_count, candidate.points, candidate.faces)

    return min(map(encode_candidate, candidates), key=lambda group: len(group.block.payload))


def _encode_arrays(
    prepared: dict[ArrayEntry, np.ndarray], options: CompressionOptions
) -> Iterator[Block]:
    test = bool(options.get("test"))
    size = sum(array.nbytes for array in prepared.values())
    encode = partial(_encode_chunk, streams.resolve_settings(options), test)
    progress = Progress("Compressing attributes", size * (1 + test))
    return streams.map_with_progress(
        encode, array_serialisation.iterate_chunks(prepared), progress, options.get("executor")
    )


def _encode_chunk(
    settings: CodecSettings, test: bool, chunk: TableChunk, progress_callback: ProgressCallback
) -> Block:
    method = "table" if chunk.widths else "plain"
    return streams.encode_block(
        method, chunk.data, settings._replace(widths=chunk.widths), test, progress_callback
    )
