"""The `interleaved` codec: each vertex of a mesh is coded with the first triangle that has it.

At each gate a network predicts an operation, as in Edgebreaker (Rossignac, 1999), and three more
predict the position of a new vertex. Vertices are coded in the order of their first use, but a
block has them in that of `build_tour`, which suits attributes better, so the decoder repeats it.
"""

import numpy as np

from syntagma.compression.codecs.points.congruence import index_last_triangle
from syntagma.compression.codecs.points.front import add_triangle, order_vertices, select_gate
from syntagma.compression.codecs.points.gate_context import (
    GATE_CONTEXT,
    add_boundary_vertex,
    describe_gate,
)
from syntagma.compression.codecs.points.half_edges import (
    BACKWARD,
    FORWARD,
    follow_front,
    get_corner,
)
from syntagma.compression.codecs.points.integer_coder import DIRECT_ESTIMATES, code_integer_directly
from syntagma.compression.codecs.points.kdtree import MAX_POINTS, init_kdtree
from syntagma.compression.codecs.points.kriging import KRIGING
from syntagma.compression.codecs.points.mesh_block import (
    TRIANGLE_BYTES,
    allocate_triangles,
    pack_mesh,
    unpack_mesh,
)
from syntagma.compression.codecs.points.network import create_networks, read_weights
from syntagma.compression.codecs.points.network_coder import NETWORK_CODER, code_class
from syntagma.compression.codecs.points.position_block import ROW_BYTES
from syntagma.compression.codecs.points.traversal import build_tour
from syntagma.compression.codecs.points.vertex_coder import code_apex_position
from syntagma.compression.entropy.arithmetic_coder import (
    check_payload,
    code_uniform,
    finish_encoding,
    init_coder,
)
from syntagma.compression.interface import MAX_COORDINATE_BITS, CodecSettings, ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct
from syntagma.core.parallel import split_range

# The apex is new, or is 1, 2, ... half-edges before or after the gate on the front, in turn. Or
# there is none, or its index is coded.
_NEW, _BOUNDARY, _INDEXED = 0, 25, 26
_CHUNK_TRIANGLES = 1 << 13

_MODEL = define_struct(
    vertex_count=int,
    coded_count=int,
    estimates=DIRECT_ESTIMATES,
    kriging=KRIGING,
    context=GATE_CONTEXT,
    network_coder=NETWORK_CODER,
)


def encode(block: bytes, _: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    rows, triangles = unpack_mesh(block)
    points, triangles = number_by_first_use(
        np.repeat(rows[:, :3], 1 + rows[:, 3], axis=0), triangles
    )
    model = create_model(points, None)
    code_uniform(model.network_coder.coder, len(points) - len(rows), len(points))
    _code_mesh(model, triangles, progress_callback)
    return finish_encoding(model.network_coder.coder)


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    model = create_model(np.zeros((1, 3), np.int32), payload)
    repeat_count = code_uniform(model.network_coder.coder, 0, int(model.vertex_count))
    triangles = allocate_triangles(length, model.vertex_count - repeat_count)
    _code_mesh(model, triangles, progress_callback)
    tour = build_tour(model.context.mesh.points[: model.vertex_count], progress_callback)
    return pack_mesh(tour.rows, np.argsort(tour.order)[triangles])


def number_by_first_use(points: Int32Array, triangles: Int64Array) -> tuple[Int32Array, Int64Array]:
    order = order_vertices(triangles, len(points))
    return points[order], np.argsort(order)[triangles]


def create_model(points: Int32Array, payload: bytes | None) -> Struct:
    """Return the state that encodes a mesh with these `points`, or else decodes `payload`."""
    model = allocate_struct(_MODEL)
    coder = model.network_coder.coder
    init_coder(coder, payload)
    model.vertex_count = 1 + code_uniform(coder, len(points) - 1, MAX_POINTS)
    bits = code_uniform(coder, int(points.max()).bit_length(), MAX_COORDINATE_BITS + 1)
    init_kdtree(model.context.boundary_points, bits)
    model.context.mesh.points[: len(points)] = points
    return model


def _code_mesh(model: Struct, triangles: Int64Array, progress_callback: ProgressCallback) -> None:
    networks = create_networks(read_weights("interleaved"))
    for chunk in split_range(len(triangles), _CHUNK_TRIANGLES):
        advance_front(model, networks, triangles, chunk.stop)
        check_payload(model.network_coder.coder)
        progress_callback(TRIANGLE_BYTES * (chunk.stop - chunk.start))
    _code_unused_vertices(model)
    check_payload(model.network_coder.coder)
    progress_callback(ROW_BYTES * model.vertex_count)


@tight_kernel
def advance_front(model: Struct, networks: Struct, triangles: Int64Array, stop: int) -> None:
    """Code `triangles` and their vertices until `stop` of them are done."""
    context, mesh = model.context, model.context.mesh
    while mesh.triangle_count < stop:
        face, gate = mesh.triangle_count, select_gate(mesh)
        if gate < 0:
            for corner in range(3):
                triangles[face, corner] = _code_seed(model, triangles[face, corner], corner)
        else:
            a, b = get_corner(mesh, gate, 1), get_corner(mesh, gate, 0)
            is_across = triangles[face, 0] == a and triangles[face, 1] == b
            c = _code_apex(model, networks, gate, triangles[face, 2] if is_across else -1)
            if c < 0:
                add_boundary_vertex(context, b)
                continue
            triangles[face, 0], triangles[face, 1], triangles[face, 2] = a, b, c
        add_triangle(mesh, triangles[face, 0], triangles[face, 1], triangles[face, 2])
        index_last_triangle(context.congruence, mesh)


@tight_kernel
def _code_apex(model: Struct, networks: Struct, gate: int, apex: int) -> int:
    """Code the third vertex of the triangle across `gate`, or -1 for none."""
    mesh, coder = model.context.mesh, model.network_coder.coder
    frame = describe_gate(model.context, networks, gate)
    operation = _BOUNDARY if apex < 0 else _NEW
    if 0 <= apex < model.coded_count and not coder.decoding:
        operation = 1
        while operation < _BOUNDARY and _find_front_vertex(mesh, gate, operation) != apex:
            operation += 1
        operation += operation == _BOUNDARY
    low, high = int(model.coded_count == model.vertex_count), _INDEXED + 1
    operation = code_class(model.network_coder, networks, 0, operation, low, high)
    if operation == _NEW:
        code_apex_position(model, networks, frame, model.coded_count)
        model.coded_count += 1
        return int(model.coded_count - 1)
    if operation == _INDEXED:
        return code_uniform(coder, apex, max(model.coded_count, 1))
    return -1 if operation == _BOUNDARY else _find_front_vertex(mesh, gate, operation)


@tight_kernel
def _find_front_vertex(mesh: Struct, edge: int, operation: int) -> int:
    direction = BACKWARD if operation & 1 else FORWARD
    for _ in range((operation + 1) // 2):
        edge = follow_front(mesh, edge, direction)
    return get_corner(mesh, edge, direction & 1)


@tight_kernel
def _code_seed(model: Struct, vertex: int, corner: int) -> int:
    """Code a corner of a triangle that is across no gate."""
    if _code_integer(model, int(vertex < model.coded_count), 1, 2 + corner):
        return code_uniform(model.network_coder.coder, vertex, max(model.coded_count, 1))
    vertex = min(model.coded_count, model.vertex_count - 1)
    _code_step(model, vertex, min(corner, 1))
    model.coded_count = vertex + 1
    return int(vertex)


@tight_kernel
def _code_unused_vertices(model: Struct) -> None:
    for vertex in range(model.coded_count, model.vertex_count):
        _code_step(model, vertex, 0)


@tight_kernel
def _code_step(model: Struct, vertex: int, kind: int) -> None:
    """Code a position by its difference from the previous vertex."""
    points, size = model.context.mesh.points, 1 << model.context.boundary_points.bits
    for axis in range(3):
        previous = points[vertex - 1, axis] if vertex else 0
        step = _code_integer(model, points[vertex, axis] - previous, 1 + (size >> 9), kind)
        points[vertex, axis] = (previous + step) & (size - 1)


@tight_kernel
def _code_integer(model: Struct, value: int, unit: int, kind: int) -> int:
    coder = model.network_coder.coder
    return code_integer_directly(model.estimates, coder, value, unit, hash_integers(kind))
