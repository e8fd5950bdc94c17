"""Moving a mesh's triangles into the blocks of their points, and renumbering the rest."""

from dataclasses import replace

import numpy as np

from syntagma.compression.codecs.points.half_edges import MAX_TRIANGLES
from syntagma.core.arrays import Int64Array
from syntagma.points.cloud import Cloud, ListColumn

INDEX_COLUMNS = ("vertex_indices", "vertex_index")


def get_triangles(cloud: Cloud) -> Int64Array | None:
    """Return the faces if all are valid triangles, and nothing else depends on their order."""
    if cloud.get_nonempty_elements() != ["face"]:
        return None
    columns = cloud.elements["face"]
    lists = {key: column for key, column in columns.items() if isinstance(column, ListColumn)}
    if len(lists) != 1 or (key := next(iter(lists))) not in INDEX_COLUMNS:
        return None
    lengths, indices = lists[key]
    are_triangles = (lengths == 3).all() and 0 < indices.size == 3 * len(lengths)
    if not are_triangles or indices.dtype.kind not in "iu":
        return None
    others = (column for column in columns.values() if not isinstance(column, ListColumn))
    # Any vertex may get the highest index, which the type must hold.
    is_valid = 0 <= indices.min() <= indices.max() < len(cloud) <= np.iinfo(indices.dtype).max + 1
    if not is_valid or any(len(column) != len(lengths) for column in others):
        return None
    return indices.reshape(-1, 3).astype(np.int64)


def invert_permutation(order: Int64Array) -> Int64Array:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


def partition_triangles(
    triangles: Int64Array, groups: list[Int64Array]
) -> list[tuple[Int64Array, Int64Array]]:
    """Return for each group of points its faces' indices, and those faces in its own numbering."""
    if not len(triangles):
        return [(np.zeros(0, np.int64), triangles)] * len(groups)
    inverse = invert_permutation(np.concatenate(groups))
    group_indices = np.repeat(np.arange(len(groups)), list(map(len, groups)))[inverse]
    local_indices = np.concatenate([np.arange(len(group)) for group in groups])[inverse]
    corners = group_indices[triangles]
    owners = np.where((corners == corners[:, :1]).all(axis=1), corners[:, 0], -1)
    members = (np.flatnonzero(owners == index)[:MAX_TRIANGLES] for index in range(len(groups)))
    return [(faces, local_indices[triangles[faces]]) for faces in members]


def remove_coded_triangles(
    cloud: Cloud, triangles: Int64Array, point_order: Int64Array, coded_faces: Int64Array
) -> Cloud:
    """Return `cloud` with `coded_faces` first, and vertex indices only for the other faces."""
    remaining = np.delete(np.arange(len(triangles)), coded_faces)
    indices = invert_permutation(point_order)[triangles[remaining]].ravel()
    face_order = np.concatenate((coded_faces, remaining))
    columns = {
        key: column._replace(values=indices.astype(column.values.dtype))
        if isinstance(column, ListColumn)
        else column[face_order]
        for key, column in cloud.elements["face"].items()
    }
    return replace(cloud, elements=cloud.elements | {"face": columns})


def restore_coded_triangles(cloud: Cloud, triangles: Int64Array) -> None:
    """Undo `remove_coded_triangles`, given the `triangles` of all blocks."""
    columns = cloud.elements["face"]
    for key, column in columns.items():
        if isinstance(column, ListColumn):
            indices = np.append(triangles.astype(column.values.dtype), column.values)
            if len(indices) != 3 * len(column.lengths):
                raise ValueError("the blocks and the header differ in their number of faces")
            columns[key] = column._replace(values=indices)
