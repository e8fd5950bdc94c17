"""Selecting the codecs and orders in which a block of points is worth coding.

Each codec that is tried costs time, and is compiled on first use, so cheap statistics of a tour
through the points rule most of them out.
"""

from typing import NamedTuple

import numpy as np

from syntagma.compression.codecs.points import front, traversal
from syntagma.compression.codecs.points.mesh_block import pack_mesh
from syntagma.compression.codecs.points.mst import build_spanning_tree
from syntagma.compression.codecs.points.position_block import OrderedPoints, pack_rows
from syntagma.compression.interface import ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.points.algorithms.faces import invert_permutation

# The bits per point by which a scanner's order may be rougher than the tour, and still beat that
# or the octree.
_TOUR_MARGIN, _OCTREE_MARGIN = 4, 1
_NO_FACES = np.zeros(0, np.int64)


class Candidate(NamedTuple):
    """A codec's input, and the indices of the points and faces that it holds, in order."""

    codec: str
    data: bytes
    row_count: int
    points: Int64Array
    faces: Int64Array


def list_candidates(
    method: str,
    cells: Int32Array,
    triangles: Int64Array,
    progress_callback: ProgressCallback,
    *,
    keep_order: bool,
    fast: bool,
) -> list[Candidate]:
    """Return the candidates for a block of `cells`. `method` is "walk", "mesh" or "rico"."""
    if method == "rico":
        return [_pack_points("rico", build_spanning_tree(cells, progress_callback))]
    tour = traversal.build_tour(cells, progress_callback)
    input_order = OrderedPoints(np.arange(len(cells)), traversal.merge_duplicates(cells))
    excess_bits = _compute_roughness(input_order.rows) - _compute_roughness(tour.rows)
    # A scanner's order can beat a smoother tour, as each scan line repeats the previous one. With
    # `keep_order`, any other order also costs the permutation that restores it.
    if keep_order and excess_bits < _TOUR_MARGIN + _compute_roughness(tour.order):
        return [_pack_points("walk", input_order)]
    is_scanned = excess_bits < _TOUR_MARGIN and not np.array_equal(tour.rows, input_order.rows)
    walks = [tour, input_order] if is_scanned and not fast else [tour]
    cells_in_tour = tour.rows[:, :3].astype(np.int64)
    steps = cells_in_tour[1:] - cells_in_tour[:-1]
    is_irregular = not fast and _is_irregular(steps)
    if method == "walk":
        if is_irregular and excess_bits > _OCTREE_MARGIN:
            return [_pack_points("octree", tour)]
        return [_pack_points("walk", walk) for walk in walks]
    # Points come first at less cost if few triangles share them, or if they share coordinates, as
    # those of an isosurface do.
    if is_irregular and len(triangles) > len(cells) and (steps == 0).mean() < 0.1:
        return [interleave_mesh(cells, triangles, progress_callback)]
    candidates = [_pack_points_first(cells, triangles, walk) for walk in walks]
    return (
        candidates if fast else [*candidates, interleave_mesh(cells, triangles, progress_callback)]
    )


def interleave_mesh(
    cells: Int32Array, triangles: Int64Array, progress_callback: ProgressCallback
) -> Candidate:
    face_order, ordered = front.order_triangles(cells, triangles)
    # As in the decoder's tour, vertices that share a cell are in the order of their first use.
    first_uses = front.order_vertices(ordered, len(cells))
    tour = traversal.build_tour(cells[first_uses], progress_callback)
    order = first_uses[tour.order]
    data = pack_mesh(tour.rows, invert_permutation(order)[ordered])
    return Candidate("interleaved", data, len(tour.rows), order, face_order)


def _pack_points_first(cells: Int32Array, triangles: Int64Array, walk: OrderedPoints) -> Candidate:
    renumbered = invert_permutation(walk.order)[triangles]
    face_order, ordered = front.order_triangles(cells[walk.order], renumbered)
    return Candidate("mesh", pack_mesh(walk.rows, ordered), len(walk.rows), walk.order, face_order)


def _pack_points(codec: str, points: OrderedPoints) -> Candidate:
    return Candidate(codec, pack_rows(points.rows), len(points.rows), points.order, _NO_FACES)


def _is_irregular(steps: Int64Array) -> bool:
    """Return whether under a quarter of a tour's `steps` nearly repeat the one before."""
    if len(steps) < 2:
        return False
    changes = np.abs(np.diff(steps, axis=0)).sum(axis=1)
    # Half a cell is added for rounding, which hides any lattice among steps of a few cells.
    return bool(6 * (np.quantile(changes, 0.25) + 0.5) > np.median(np.abs(steps).sum(axis=1)))


def _compute_roughness(values: np.ndarray) -> float:
    """Return the mean bit length of the second differences of `values`."""
    _, bit_lengths = np.frexp(np.diff(values, 2, axis=0))
    return int(bit_lengths.sum()) / len(values)
