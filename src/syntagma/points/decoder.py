"""Decoding a `Cloud` from the blocks of an archive."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from syntagma.compression.codecs.points.mesh_block import unpack_mesh
from syntagma.compression.codecs.points.position_block import ROW_BYTES, unpack_rows
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.streams import CONCATENATION_ERROR
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.memory import check_memory
from syntagma.points.algorithms import array_serialisation, faces, quantisation
from syntagma.points.algorithms.array_serialisation import Arrays
from syntagma.points.cloud import Cloud, Columns, ListColumn
from syntagma.points.header import Header, report_damage


def decode_cloud(chunks: Iterator[bytes]) -> tuple[Header, Cloud]:
    """Build the header and the cloud from `chunks`, the archive's decoded blocks."""
    header = Header.parse(next(chunks))
    with report_damage():
        blocks = list(iter_position_blocks(header, chunks))
        arrays = array_serialisation.restore_arrays(header.arrays, partial(_read_bytes, chunks))
        if next(chunks, None) is not None:
            raise InputError(CONCATENATION_ERROR)
        positions = _restore_positions(header, [rows for rows, _ in blocks], arrays)
        inverse_order = _invert_order(header.point_count, arrays)
        cloud = Cloud(
            positions[inverse_order],
            {
                name[1]: values[inverse_order]
                for name, values in arrays.items()
                if name[0] == "attributes"
            },
            _restore_elements(header, arrays),
            header.comments,
            header.quantiser.get_position_lattice() if header.quantiser else header.lattice,
            header.format,
            header.layout,
        )
        if header.method == "mesh":
            faces.restore_coded_triangles(cloud, np.concatenate([part for _, part in blocks]))
        return header, cloud


def iter_position_blocks(
    header: Header, chunks: Iterator[bytes]
) -> Iterator[tuple[Int32Array, Int64Array]]:
    """Yield the rows of each block of positions, and its triangles as indices into all points."""
    point_count = 0
    for size in header.block_sizes:
        if header.method != "mesh":
            yield unpack_rows(_read_bytes(chunks, ROW_BYTES * size)), np.zeros((0, 3), np.int64)
            continue
        rows, triangles = unpack_mesh(next(chunks, b""))
        yield rows, triangles + point_count
        point_count += len(rows) + int(rows[:, 3].sum())


def _restore_positions(header: Header, blocks: list[Int32Array], arrays: Arrays) -> np.ndarray:
    """Return the quantised positions in block order, followed by the lossless ones."""
    lossless = arrays.get(("exact", "positions"), np.zeros((0, 3), header.dtype))
    # The fourth column is a point's duplicate count in a walk, and its child count in a tree.
    has_duplicates = header.method != "rico"
    counts = [1 + rows[:, 3].astype(np.int64) * has_duplicates for rows in blocks]
    if sum(map(np.sum, counts)) + len(lossless) != header.point_count:
        raise DamagedBlockError
    check_memory(lossless.itemsize * 3 * header.point_count, "restoring the points")
    if not (quantiser := header.quantiser):
        return lossless
    quantised = (quantiser.dequantise(rows[:, :3]) for rows in blocks)
    repeated = map(partial(np.repeat, axis=0), quantised, counts)
    positions = np.concatenate([*repeated, lossless])
    if ("fixes", "places") in arrays:
        quantisation.apply_corrections(
            positions, arrays["fixes", "places"], arrays["fixes", "changes"]
        )
    return positions


def _invert_order(point_count: int, arrays: Arrays) -> Int64Array:
    """Return the stored index of each row of the cloud."""
    lossless = arrays.get(("exact", "rows"), np.zeros(0, np.int64))
    order = arrays.get(("order",), slice(None))
    quantised = np.delete(np.arange(point_count), lossless)[order]
    inverse_order = np.zeros(point_count, np.int64)
    inverse_order[np.concatenate((quantised, lossless))] = np.arange(point_count)
    return inverse_order


def _read_bytes(chunks: Iterator[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size and (chunk := next(chunks, None)):
        data += chunk
    if len(data) != size:
        raise DamagedBlockError
    return data


def _restore_elements(header: Header, arrays: Arrays) -> dict[str, Columns]:
    elements: dict[str, Columns] = {name: {} for name in header.elements}
    for name, values in arrays.items():
        match name:
            case ("elements", element, key):
                elements[element][key] = values
            case ("lists", element, key, "lengths"):
                elements[element][key] = ListColumn(values, arrays[*name[:-1], "values"].ravel())
    return elements
