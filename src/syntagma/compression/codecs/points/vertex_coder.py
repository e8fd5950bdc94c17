"""Coding the position of a gate's new apex: across the gate, along it, and then its height."""

from syntagma.compression.codecs.points.gate_context import (
    AFTER,
    ALIGNED_MATCH,
    BEFORE,
    BEHIND_AFTER,
    BEHIND_BEFORE,
    END,
    MATCH,
    PIVOT,
    PREDICTION_COUNT,
    STATISTIC_COUNT,
    add_length_feature,
)
from syntagma.compression.codecs.points.half_edges import get_offset
from syntagma.compression.codecs.points.kriging import NEIGHBOUR_COUNT, NOISE_LEVELS, predict_height
from syntagma.compression.codecs.points.lifting import (
    Lifting,
    build_lifting,
    lift_point,
    restore_point,
)
from syntagma.compression.codecs.points.network import add_feature, approximate_log2
from syntagma.compression.codecs.points.network_coder import (
    EXACT_SCALE,
    code_coordinate,
    set_component,
)
from syntagma.compression.codecs.points.vectors import (
    Frame,
    Vector,
    add_scaled,
    compute_distance,
    cross,
    dot,
    get_row,
    normalise,
)
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct


@tight_kernel
def code_apex_position(model: Struct, networks: Struct, frame: Frame, apex: int) -> None:
    """Code row `apex` of the mesh's points. Call `describe_gate` first."""
    context, state = model.context, model.network_coder
    points, pivot, lifting = context.mesh.points, context.neighbours[PIVOT], build_lifting(frame)
    lifted = lift_point(lifting, get_offset(context.mesh, pivot, apex))
    size = 1 << context.boundary_points.bits
    first = _code_planar(model, networks, lifting, 0, int(lifted[0]), 8 * size)
    planar_length = state.code_length
    second = _code_planar(model, networks, lifting, 1, int(lifted[1]), 8 * size)
    planar_length += state.code_length
    _set_height_components(
        model, networks, frame, lifting.axes[2], second * lifting.units[1], first * lifting.units[0]
    )
    low = -points[pivot, lifting.axes[2]]
    third = code_coordinate(state, networks, 3, int(lifted[2]), low, low + size)
    restored = restore_point(lifting, first, second, third)
    for index, axis in enumerate(lifting.axes):
        # The mask keeps a corrupt payload's points in bounds.
        points[apex, axis] = (points[pivot, axis] + restored[index]) & (size - 1)
    _record_statistics(context, apex, planar_length, state.code_length)


@tight_kernel
def _code_planar(
    model: Struct, networks: Struct, lifting: Lifting, index: int, value: int, limit: int
) -> int:
    """Code lifted coordinate `index`, and add it and each prediction's error to the features."""
    context, state, unit = model.context, model.network_coder, lifting.units[index]
    scale = context.scale / unit
    for row in range(PREDICTION_COUNT):
        anchor = lift_point(lifting, get_row(context.predictions, row))[index]
        width = 0.1 * scale if row < MATCH else 1 / unit if row == MATCH else EXACT_SCALE / unit
        set_component(state, row, anchor, width)
    centre = context.local_offsets[END, 0] / 2 / unit if index else 0.7 * scale
    for extra, (anchor, width) in enumerate(
        ((state.anchors[MATCH], 0.05), (centre, 0.15), (centre, 0.5))
    ):
        set_component(state, PREDICTION_COUNT + extra, anchor, width * scale)
    value = code_coordinate(state, networks, 1 + index, value, -limit, limit)
    add_feature(networks, 2 * (value - centre) / scale)
    for row in range(PREDICTION_COUNT):
        add_length_feature(networks, abs(value - state.anchors[row]))
    return value


@tight_kernel
def _extend_plane(context: Struct, vertex: int, other: int, behind: int, point: Vector) -> float:
    """Return the height at `point` of the plane through three neighbours."""
    offsets = context.local_offsets
    origin = get_row(offsets, vertex)
    side = add_scaled(get_row(offsets, other), -1.0, origin)
    normal = normalise(cross(side, add_scaled(get_row(offsets, behind), -1.0, origin)))
    distance = dot(normal, add_scaled(origin, -1.0, point))
    return distance * normal[2] / max(normal[2] * normal[2], 0.01)


@tight_kernel
def _set_height_components(
    model: Struct, networks: Struct, frame: Frame, axis: int, along: float, across: float
) -> None:
    """Set the components of world coordinate `axis`, given the apex's position in the plane."""
    context, state, kriging = model.context, model.network_coder, model.kriging
    for row in range(NEIGHBOUR_COUNT):
        kriging.offsets[row, 0] = context.local_offsets[row, 0] - along
        kriging.offsets[row, 1] = context.local_offsets[row, 1] - across
        kriging.offsets[row, 2] = context.local_offsets[row, 2]
    smooth, smooth_deviation = predict_height(kriging, NOISE_LEVELS[0])
    rough, rough_deviation = predict_height(kriging, NOISE_LEVELS[1])
    point, roughness = (along, across, 0.0), context.roughness
    after = _extend_plane(context, END, AFTER, BEHIND_AFTER, point)
    before = _extend_plane(context, PIVOT, BEFORE, BEHIND_BEFORE, point)
    matched = dot(frame[2], get_row(context.predictions, MATCH))
    base, unit = along * frame[0][axis] + across * frame[1][axis], frame[2][axis]
    for row in range(ALIGNED_MATCH, PREDICTION_COUNT):
        set_component(state, row, context.predictions[row, axis], EXACT_SCALE * unit)
    heights = (
        (0.0, 2 * EXACT_SCALE),
        (after, 1.0),
        (before, 1.0),
        (smooth, 0.5 * smooth_deviation),
        (rough, 0.5 * rough_deviation),
        (matched, 1.0),
        (matched, 0.1 * roughness),
        (0.5 * (smooth + rough), 0.2 * roughness),
        (0.0, 0.3 * roughness + 0.03 * context.scale),
    )
    for index, (height, width) in enumerate(heights):
        row = index if index < ALIGNED_MATCH else index + PREDICTION_COUNT - ALIGNED_MATCH
        set_component(state, row, base + height * unit, width * unit)
    for height in (after, before, smooth, rough):
        add_feature(networks, height / roughness)
    for deviation in (smooth_deviation, rough_deviation):
        add_feature(networks, 0.5 * approximate_log2(deviation / roughness))


@tight_kernel
def _record_statistics(
    context: Struct, apex: int, planar_length: float, height_length: float
) -> None:
    offset = get_offset(context.mesh, context.neighbours[PIVOT], apex)
    error, scale_bits = context.scale, approximate_log2(context.scale)
    for row in range(MATCH):
        error = min(error, compute_distance(offset, get_row(context.predictions, row)))
    match_error = compute_distance(offset, get_row(context.predictions, MATCH))
    statistics = (
        0.2 * (planar_length - 2 * scale_bits),
        0.3 * (height_length - scale_bits + 2),
        0.5 * approximate_log2((error + 0.5) / context.scale) + 1,
        0.3 * approximate_log2(min(match_error, context.scale) + 0.5) - 1,
    )
    for column in range(STATISTIC_COUNT):
        context.statistics[apex, column] = statistics[column]
        context.mean_statistics[column] += 0.05 * (
            statistics[column] - context.mean_statistics[column]
        )
