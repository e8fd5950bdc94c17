"""Writing OBJ, STL and glTF triangle meshes through trimesh."""

from typing import Any

import numpy as np

from syntagma.core.errors import InputError, quote_value
from syntagma.points.algorithms.faces import INDEX_COLUMNS
from syntagma.points.cloud import Cloud, ListColumn
from syntagma.points.io.conversion_loss import (
    Serialised,
    list_lost_comments,
    list_lost_elements,
    list_lost_records,
)
from syntagma.points.io.mesh_reader import COLOURS, NORMALS, import_trimesh

_MAX_DECIMALS = 24
# As a fraction of the mesh's extent: the rounding that 32-bit floats may add without a message.
_MAX_RELATIVE_ERROR = 1e-6


def serialise(cloud: Cloud, suffix: str) -> Serialised:
    trimesh = import_trimesh()
    triangles, losses = _triangulate_faces(cloud, suffix)
    if not (np.abs(cloud.positions) <= np.finfo(np.float32).max).all():
        raise InputError(f"a {suffix} file needs finite coordinates in the range of 32-bit floats")
    columns = {} if suffix == ".stl" else cloud.attributes
    normals = _select_columns(columns, NORMALS, "f")
    colours = _select_columns(columns, COLOURS, "B") or _select_columns(columns, COLOURS[:3], "B")
    if suffix == ".obj" and (colours.get("alpha", np.uint8(255)) != 255).any():
        del colours["alpha"]
    omitted = [name for name in cloud.attributes if name not in normals | colours]
    losses += [f"the attribute {quote_value(name)}" for name in omitted]
    losses += [loss for loss in list_lost_elements(cloud) if loss != "the faces"]
    losses += list_lost_records(cloud)
    if suffix == ".stl" and len(np.unique(triangles)) < len(cloud):
        losses.append("the points that are in no face")
    with np.errstate(all="ignore"):
        mesh = trimesh.Trimesh(
            cloud.positions,
            triangles,
            vertex_normals=np.column_stack([*normals.values()]) if normals else None,
            vertex_colors=np.column_stack([*colours.values()]) if colours else None,
            process=False,
        )
        if suffix == ".obj":
            return Serialised([_export_obj(mesh, cloud, normals)], losses)
        losses += list_lost_comments(cloud)
        error = np.abs(mesh.vertices.astype(np.float32) - mesh.vertices).max()
        if error > _MAX_RELATIVE_ERROR * np.ptp(mesh.vertices, axis=0).max():
            losses.append("the last digits of the coordinates")
        return Serialised([_export_single_precision(mesh, suffix, bool(normals))], losses)


def _select_columns(
    columns: dict[str, np.ndarray], names: tuple[str, ...], type_code: str
) -> dict[str, np.ndarray]:
    """Return the columns `names` if all have `type_code` as their dtype's kind or character."""
    dtypes = [columns[name].dtype for name in names if name in columns]
    matches = sum(type_code in (dtype.kind, dtype.char) for dtype in dtypes) == len(names)
    return {name: columns[name] for name in names} if matches else {}


def _triangulate_faces(cloud: Cloud, suffix: str) -> tuple[np.ndarray, list[str]]:
    """Return each face as a fan of triangles, and descriptions of what that omits."""
    columns = cloud.elements.get("face", {})
    key = next((key for key in INDEX_COLUMNS if key in columns), "")
    column = columns.get(key)
    if not isinstance(column, ListColumn) or not (column.lengths >= 3).any():
        raise InputError(f"a {suffix} file needs faces, and these points have none")
    if not 0 <= column.values.min() <= column.values.max() < len(cloud):
        raise InputError("a face refers to a missing point")
    lengths, indices = column.lengths.astype(np.int64), column.values.astype(np.int64).ravel()
    starts = np.repeat(lengths.cumsum() - lengths, lengths)
    ends = np.flatnonzero(np.arange(len(indices)) - starts >= 2)
    losses = [f"the faces' {quote_value(name)}" for name in columns if name != key]
    losses += ["faces other than triangles"] if (lengths != 3).any() else []
    return indices[np.column_stack((starts[ends], ends - 1, ends))], losses


def _export_obj(mesh: Any, cloud: Cloud, normals: dict[str, np.ndarray]) -> bytes:
    # Colours need three decimals to keep their 8 bits.
    decimals = max(3, *map(_count_decimals, [cloud.positions, *normals.values()]))
    text = mesh.export(file_type="obj", include_normals=bool(normals), digits=decimals, header=None)
    comments = (line for comment in cloud.comments for line in comment.splitlines())
    return ("".join(f"# {line}\n" for line in comments) + str(text)).encode(errors="replace")


def _count_decimals(values: np.ndarray) -> int:
    """Return the fewest decimal places that reproduce `values` in their own type."""
    doubles = values.astype(np.float64)
    for decimals in range(_MAX_DECIMALS):
        if np.array_equal(doubles.round(decimals).astype(values.dtype), values):
            return decimals
    return _MAX_DECIMALS


def _export_single_precision(mesh: Any, suffix: str, has_normals: bool) -> bytes:
    if suffix == ".stl":
        return bytes(mesh.export(file_type="stl"))
    gltf = import_trimesh().exchange.gltf
    options = {"include_normals": has_normals, "unitize_normals": False}
    if suffix == ".glb":
        return bytes(gltf.export_glb(mesh, **options))
    return bytes(gltf.export_gltf(mesh, embed_buffers=True, **options)["model.gltf"])
