"""The `octree` codec: a set of distinct points, with no bits spent on their order.

Space is halved along x, y and z in turn, depth first, until a cell has one point. A network
predicts which halves are occupied, and three more that point's position. In this order all earlier
points are known exactly, so the surface that they lie on predicts even the largest cells.

A block is in the order of `build_tour`, which suits attributes better, so the decoder repeats it.
"""

import numpy as np

from syntagma.compression.codecs.points.cell_context import (
    CELL_CONTEXT,
    describe_cell,
    find_neighbours,
    fit_plane,
)
from syntagma.compression.codecs.points.integer_coder import DIRECT_ESTIMATES, code_integer_directly
from syntagma.compression.codecs.points.kdtree import init_kdtree, insert_point
from syntagma.compression.codecs.points.kriging import KRIGING
from syntagma.compression.codecs.points.leaf_coder import code_leaf, orient_leaf
from syntagma.compression.codecs.points.network import (
    add_feature,
    approximate_log2,
    create_networks,
    read_weights,
)
from syntagma.compression.codecs.points.network_coder import NETWORK_CODER, code_class
from syntagma.compression.codecs.points.position_block import (
    allocate_rows,
    iter_row_chunks,
    pack_rows,
    unpack_rows,
)
from syntagma.compression.codecs.points.traversal import build_tour, sort_in_morton_order
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.arithmetic_coder import (
    check_payload,
    code_uniform,
    finish_encoding,
    init_coder,
)
from syntagma.compression.interface import MAX_COORDINATE_BITS, CodecSettings, ProgressCallback
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

# A cell has one point, or else has several in these halves.
_SINGLE, _LOWER, _UPPER, _BOTH = range(4)
_MAX_DEPTH = 3 * MAX_COORDINATE_BITS
_DESCRIBED_ANCESTORS = 4
# Above this mean error, the search for a lattice is not worth its time before a leaf.
_MAX_LATTICE_ERROR = 0.2

_MODEL = define_struct(
    # -1 once every cell has been visited.
    depth=int,
    point_count=int,
    # For the cell at each depth of the current path: its occupancy, and its first point.
    occupancies=(np.int64, _MAX_DEPTH + 1),
    first_points=(np.int64, _MAX_DEPTH + 1),
    # Moving means: the depth of leaves, each coordinate's bits less those of its cell's side, the
    # logarithm of the last coordinate's error, and the relative error of the lattice's candidate.
    leaf_depth=np.float64,
    excess_lengths=(np.float64, 3),
    height_error=np.float64,
    lattice_error=np.float64,
    estimates=DIRECT_ESTIMATES,
    kriging=KRIGING,
    cell=CELL_CONTEXT,
    network_coder=NETWORK_CODER,
)


def encode(block: bytes, _: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    rows = sort_in_morton_order(unpack_rows(block))
    model = create_model(rows, None)
    _code_rows(model, rows, progress_callback)
    return finish_encoding(model.network_coder.coder)


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    rows = allocate_rows(length)
    _code_rows(create_model(rows, payload), rows, progress_callback)
    return pack_rows(rows[build_tour(rows[:, :3], progress_callback).order])


def create_model(rows: Int32Array, payload: bytes | None) -> Struct:
    """Return the state that encodes `rows`, in Morton order, or else decodes `payload`."""
    model = allocate_struct(_MODEL)
    coder = model.network_coder.coder
    init_coder(coder, payload)
    bits = code_uniform(coder, int(rows[:, :3].max()).bit_length(), MAX_COORDINATE_BITS + 1)
    init_kdtree(model.cell.kdtree, bits)
    model.cell.sides[:] = 1 << bits
    return model


def _code_rows(model: Struct, rows: Int32Array, progress_callback: ProgressCallback) -> None:
    networks = create_networks(read_weights("octree"))
    for chunk in iter_row_chunks(len(rows), progress_callback):
        visit_cells(model, networks, rows, chunk.stop)
        check_payload(model.network_coder.coder)
        if model.point_count < chunk.stop:
            raise DamagedBlockError


@tight_kernel
def visit_cells(model: Struct, networks: Struct, rows: Int32Array, stop: int) -> None:
    """Code cells until `stop` of the `rows` are done."""
    cell = model.cell
    while model.point_count < stop and model.depth >= 0:
        point, axis = model.point_count, model.depth % 3
        find_neighbours(cell)
        fit_plane(cell, axis, (axis + 1) % 3)
        occupancy = _code_occupancy(model, networks, rows)
        if occupancy != _SINGLE:
            model.occupancies[model.depth], model.first_points[model.depth] = occupancy, point
            model.depth += 1
            cell.sides[axis] >>= 1
            cell.corner[axis] += cell.sides[axis] * (occupancy == _UPPER)
            continue
        _code_point(model, networks, rows)
        _move_to_next_cell(model)


@tight_kernel
def _code_point(model: Struct, networks: Struct, rows: Int32Array) -> None:
    """Code the position and the repeat count of the current cell's only point."""
    point, kdtree, row = model.point_count, model.cell.kdtree, rows[model.point_count]
    orient_leaf(model.cell)
    _describe_path(model, networks)
    code_leaf(model, networks, row)
    for axis in range(3):
        kdtree.points[point, axis] = row[axis]
    insert_point(kdtree, point)
    context = hash_integers(min(rows[point - 1, 3], 3) if point else 0)
    coder = model.network_coder.coder
    row[3] = code_integer_directly(model.estimates, coder, row[3], 1, context)
    model.point_count += 1
    model.leaf_depth += 0.1 * (model.depth - model.leaf_depth)


@tight_kernel
def _move_to_next_cell(model: Struct) -> None:
    """Ascend to the nearest lower half whose upper half is occupied, and move to that."""
    cell = model.cell
    for depth in range(model.depth - 1, -1, -1):
        axis = depth % 3
        if model.occupancies[depth] == _BOTH and not cell.corner[axis] & cell.sides[axis]:
            cell.corner[axis] += cell.sides[axis]
            model.depth = depth + 1
            return
        cell.corner[axis] &= ~cell.sides[axis]
        cell.sides[axis] <<= 1
    model.depth = -1


@tight_kernel
def _code_occupancy(model: Struct, networks: Struct, rows: Int32Array) -> int:
    cell, depth, state = model.cell, model.depth, model.network_coder
    if depth == 3 * cell.kdtree.bits:
        return _SINGLE
    occupancy, count, axis = 0, 0, depth % 3
    for point in range(model.point_count, 0 if state.coder.decoding else len(rows)):
        outside = 0
        for other in range(3):
            outside |= (rows[point, other] ^ cell.corner[other]) & -cell.sides[other]
        if outside or occupancy == _BOTH:
            break
        occupancy |= _UPPER if rows[point, axis] & cell.sides[axis] >> 1 else _LOWER
        count += 1
    _describe_path(model, networks)
    describe_cell(cell, networks, model.lattice_error < _MAX_LATTICE_ERROR)
    # The only occupied half of a cell has all of its several points.
    low = int(depth > 0 and model.occupancies[depth - 1] != _BOTH)
    occupancy = occupancy if count > 1 else _SINGLE
    return code_class(state, networks, 0, occupancy, low, _BOTH + 1)


@tight_kernel
def _describe_path(model: Struct, networks: Struct) -> None:
    """Set the features to those of the cell's ancestors, and of the latest leaves."""
    cell, bits = model.cell, model.cell.kdtree.bits
    networks.feature_count = 0
    add_feature(networks, 1.0)
    add_feature(networks, 10 * model.lattice_error - 2)
    add_feature(networks, 0.5 * (model.depth - model.leaf_depth))
    add_feature(networks, 0.3 * (model.height_error - approximate_log2(cell.scale)) + 1)
    for index in range(3):
        add_feature(networks, 0.5 * model.excess_lengths[index])
    for level in range(1, _DESCRIBED_ANCESTORS + 1):
        depth = max(model.depth - level, 0)
        is_upper = cell.corner[depth % 3] >> max(bits - 1 - depth // 3, 0) & 1
        count = model.point_count - model.first_points[depth]
        add_feature(networks, 2.0 * is_upper - 1)
        add_feature(networks, 2.0 * (model.occupancies[depth] == _BOTH) - 1)
        add_feature(networks, 0.7 * approximate_log2(count + 1.0))
    # Across each upper face: whether the half that is still to come is occupied, and its size.
    for index in range(3):
        axis = cell.axes[index]
        level = 0
        while cell.corner[axis] & cell.sides[axis] << level:
            level += 1
        depth = (model.depth + 2 - axis) // 3 * 3 - 3 * level - 3 + axis
        is_occupied = depth >= 0 and model.occupancies[depth] == _BOTH
        add_feature(networks, (2.0 if is_occupied else 0.0) / (1 + level) - 1.0 * (not is_occupied))
