"""Coding the position of the only point of a cell, with the axis nearest to the normal last."""

import math

from syntagma.compression.codecs.points.cell_context import (
    CENTROID,
    NORMAL,
    add_compressed_feature,
    describe_cell,
    describe_probe,
    fit_plane,
    get_centre,
)
from syntagma.compression.codecs.points.kdtree import MAX_NEIGHBOURS, find_nearest
from syntagma.compression.codecs.points.kriging import NEIGHBOUR_COUNT, NOISE_LEVELS, predict_height
from syntagma.compression.codecs.points.network import add_feature, approximate_log2
from syntagma.compression.codecs.points.network_coder import (
    EXACT_SCALE,
    code_coordinate,
    set_component,
)
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct

# The components of the first two coordinates: the nearest point's, those of the lattice's best
# candidates, some that are spread over the cell, and three that differ between the two.
_LATTICE_COUNT, _SPREAD_COUNT = 2, 6
_FIRST_SPREAD = 1 + _LATTICE_COUNT
_FIRST_EXTRA = _FIRST_SPREAD + _SPREAD_COUNT


@tight_kernel
def orient_leaf(cell: Struct) -> None:
    """Reorder the axes of a cell that has its plane, so that the normal's largest is last."""
    last = 0
    for index in range(1, 3):
        last = index if abs(cell.plane[NORMAL, index]) > abs(cell.plane[NORMAL, last]) else last
    last = cell.axes[last]
    fit_plane(cell, int(last == 0), 2 - int(last == 2))


@tight_kernel
def code_leaf(model: Struct, networks: Struct, row: Int32Array) -> None:
    """Code the coordinates in `row`. Call `orient_leaf` first."""
    cell = model.cell
    describe_cell(cell, networks, True)
    _set_planar_components(model, 0)
    for extra in range(3):
        _set_offset_component(
            model, 0, _FIRST_EXTRA + extra, cell.offsets[1 + extra, 0], EXACT_SCALE
        )
    x = _code_axis(model, networks, row, 0)
    _describe_line(model, networks, x)
    y = _code_axis(model, networks, row, 1)
    height = _describe_height(model, networks, x, y)
    z = _code_axis(model, networks, row, 2)
    # The moving mean of the error tells how noisy the surface is.
    error = abs(z - height)
    model.height_error += 0.1 * (approximate_log2(error + 0.3) - model.height_error)


@tight_kernel
def _code_axis(model: Struct, networks: Struct, row: Int32Array, index: int) -> float:
    """Code a coordinate, and return its offset from the cell's centre."""
    cell, state = model.cell, model.network_coder
    axis = cell.axes[index]
    low = cell.corner[axis]
    value = code_coordinate(state, networks, 1 + index, row[axis], low, low + cell.sides[axis])
    row[axis] = value
    excess = state.code_length - approximate_log2(float(cell.sides[axis]))
    model.excess_lengths[index] += 0.05 * (excess - model.excess_lengths[index])
    return value - get_centre(cell, index)


@tight_kernel
def _set_offset_component(
    model: Struct, index: int, component: int, offset: float, scale: float
) -> None:
    set_component(model.network_coder, component, get_centre(model.cell, index) + offset, scale)


@tight_kernel
def _set_planar_components(model: Struct, index: int) -> None:
    cell = model.cell
    side = cell.sides[cell.axes[index]]
    _set_offset_component(model, index, 0, cell.offsets[0, index], EXACT_SCALE)
    for candidate in range(_LATTICE_COUNT):
        offset = cell.lattice.offsets[candidate, index]
        _set_offset_component(model, index, 1 + candidate, offset, 0.03 * cell.scale)
    for step in range(_SPREAD_COUNT):
        offset = side * (step / (_SPREAD_COUNT - 1) - 0.5)
        _set_offset_component(model, index, _FIRST_SPREAD + step, offset, 0.1 * side)


@tight_kernel
def _describe_line(model: Struct, networks: Struct, x: float) -> None:
    """Add the features and set the components of the second coordinate, given the first."""
    cell, offsets, component = model.cell, model.cell.offsets, _FIRST_EXTRA
    add_feature(networks, 4 * x / cell.sides[cell.axes[0]])
    _set_planar_components(model, 1)
    for candidate in range(_LATTICE_COUNT):
        error = abs(x - cell.lattice.offsets[candidate, 0]) / cell.scale
        add_feature(networks, 0.5 * approximate_log2(error + 0.005) + 1)
    # A scanner's points lie on lines.
    for start, end in ((0, 1), (0, 2), (1, 2)):
        run, rise = offsets[end, 0] - offsets[start, 0], offsets[end, 1] - offsets[start, 1]
        slope = rise * run / (run * run + 0.01)
        y = offsets[start, 1] + slope * (x - offsets[start, 0])
        _set_offset_component(model, 1, component, y, (1 + abs(slope)) * (0.5 + 0.02 * cell.scale))
        add_compressed_feature(networks, 2 * y / cell.scale)
        component += 1
    for step in range(4):
        y = cell.sides[cell.axes[1]] * (step - 1.5) / 3
        describe_probe(cell, networks, (x, y, _intersect_plane(cell, x, y)))


@tight_kernel
def _intersect_plane(cell: Struct, x: float, y: float) -> float:
    """Return the last coordinate of the point in the cell that is nearest to the plane."""
    plane, limit = cell.plane, (cell.sides[cell.axes[2]] - 1) / 2
    rise = (x - plane[CENTROID, 0]) * plane[NORMAL, 0] + (y - plane[CENTROID, 1]) * plane[NORMAL, 1]
    return float(max(-limit, min(plane[CENTROID, 2] - rise / max(plane[NORMAL, 2], 0.5), limit)))


@tight_kernel
def _describe_height(model: Struct, networks: Struct, x: float, y: float) -> float:
    """Add the features and set the components of the last coordinate, and return its estimate."""
    cell, kdtree, offsets = model.cell, model.cell.kdtree, model.kriging.offsets
    add_feature(networks, 4 * y / cell.sides[cell.axes[1]])
    error = (abs(x - cell.lattice.offsets[0, 0]) + abs(y - cell.lattice.offsets[0, 1])) / cell.scale
    model.lattice_error += 0.05 * (min(error, 0.3) - model.lattice_error)
    add_feature(networks, 0.5 * approximate_log2(error + 0.005) + 1)
    height, side = _intersect_plane(cell, x, y), cell.sides[cell.axes[2]]
    for index, offset in enumerate((x, y, height)):
        kdtree.query[cell.axes[index]] = int(get_centre(cell, index) + offset)
    find_nearest(kdtree, MAX_NEIGHBOURS)
    origin = kdtree.query[cell.axes[2]] - get_centre(cell, 2)
    for rank in range(NEIGHBOUR_COUNT):
        # Kriging measures the noise on its last rows, which are the nearest.
        row = NEIGHBOUR_COUNT - 1 - rank
        for index in range(3):
            axis = cell.axes[index]
            offsets[row, index] = kdtree.points[kdtree.neighbours[rank], axis] - kdtree.query[axis]
    smooth, smooth_deviation = predict_height(model.kriging, NOISE_LEVELS[0])
    rough, rough_deviation = predict_height(model.kriging, NOISE_LEVELS[1])
    nearest = offsets[NEIGHBOUR_COUNT - 1, 2]
    components = (
        (nearest, EXACT_SCALE),
        (nearest, 0.5 * rough_deviation),
        (offsets[NEIGHBOUR_COUNT - 2, 2], 0.5 * rough_deviation),
        (smooth, 0.3 * smooth_deviation),
        (smooth, smooth_deviation),
        (rough, 0.3 * rough_deviation),
        (rough, rough_deviation),
        (cell.lattice.offsets[0, 2] - origin, 0.3 * rough_deviation),
        (height - origin, 0.5 * cell.thickness),
        (-origin - side / 2, 0.1 * side),
        (-origin + side / 2, 0.1 * side),
        (-origin, 0.3 * side),
    )
    for component, (offset, scale) in enumerate(components):
        _set_offset_component(model, 2, component, origin + offset, scale)
    add_compressed_feature(networks, 2 * (origin + rough) / side)
    for offset in (smooth, nearest, height - origin):
        add_compressed_feature(networks, (offset - rough) / rough_deviation)
    for deviation in (smooth_deviation, rough_deviation):
        add_feature(networks, 0.5 * (approximate_log2(deviation) - model.height_error))
    add_feature(networks, 0.4 * approximate_log2(rough_deviation / side) + 1)
    distance = math.sqrt(kdtree.distances[0] + 1.0)
    add_feature(networks, 0.5 * approximate_log2(distance / side))
    return float(origin + smooth)
