"""Reading OBJ, STL and glTF triangle meshes through trimesh, and listing what a `Cloud` omits."""

import io
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from syntagma.core.errors import InputError, quote_value
from syntagma.core.extras import import_extra
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.points.cloud import Cloud, ListColumn

SUFFIXES = (".obj", ".stl", ".gltf", ".glb")
NORMALS, COLOURS = ("nx", "ny", "nz"), ("red", "green", "blue", "alpha")
GLB_SIGNATURE = b"glTF"

_OBJ_FEATURES = {"mtllib": "materials", "usemtl": "materials", "vt": "texture coordinates"}
_OBJ_TEXTURE_INDEX = re.compile(r"(?<= )(-?\d+)/-?\d*(?:(/-?\d+)|/?)")
_GLTF_FEATURES = ("materials", "images", "animations", "skins", "cameras")
_GLTF_TRIANGLES, _GLTF_UNSIGNED_BYTE = 4, 5121
_STL_HEADER_BYTES, _STL_FACE_BYTES = 84, 50


def import_trimesh() -> Any:
    return import_extra("trimesh", "meshes", "An OBJ, STL or glTF file")


def parse_mesh(data: bytes, name: FilePath, suffix: str, encoding: str | None) -> Cloud:
    """Parse a mesh. Its `layout["omitted"]` describes what the file has and the cloud lacks."""
    import_trimesh()
    try:
        with np.errstate(all="ignore"):
            if suffix == ".obj":
                cloud, omitted = _parse_obj(files.decode_text(data, str(name), encoding))
            elif suffix == ".stl":
                cloud, omitted = _parse_stl(data)
            else:
                cloud, omitted = _parse_gltf(data, Path(name).parent)
    except InputError, MemoryError:
        raise
    except Exception as error:  # trimesh raises many types.
        raise InputError(f"is cut short, or damaged: {quote_value(str(error))}") from error
    cloud.format, cloud.layout = suffix, {"omitted": sorted(omitted)} if omitted else {}
    return cloud


def _load_cloud(data: bytes, file_type: str, has_normals: bool, **options: Any) -> Cloud:
    """Return all the triangle meshes of a scene as one, in world coordinates."""
    trimesh = import_trimesh()
    scene = trimesh.load_scene(
        io.BytesIO(data), file_type, process=False, skip_materials=True, **options
    )
    positions, triangles, normals, colours, point_count = [], [], [], [], 0
    for transform, key in map(scene.graph.get, scene.graph.nodes_geometry):
        mesh = scene.geometry[key]
        if not isinstance(mesh, trimesh.Trimesh) or not len(mesh.faces):
            continue
        if not 0 <= mesh.faces.min() <= mesh.faces.max() < len(mesh.vertices):
            raise ValueError("a face refers to a missing vertex")
        matrix = transform[:3, :3]
        positions.append(trimesh.transform_points(mesh.vertices, transform))
        # A reflection reverses the winding.
        triangles.append(point_count + mesh.faces[:, :: -1 if np.linalg.det(matrix) < 0 else 1])
        point_count += len(mesh.vertices)
        if has_normals and np.array_equal(matrix, np.eye(3)):
            normals.append(mesh.vertex_normals)
        elif has_normals:
            normals.append(trimesh.unitize(mesh.vertex_normals @ np.linalg.pinv(matrix)))
        colours.append(_get_colours(mesh))
    if not positions:
        raise InputError("has no triangles")
    attributes = dict(zip(NORMALS, np.concatenate(normals).T, strict=True)) if normals else {}
    if any(part is not None for part in colours):
        white = [np.full((len(part), 4), 255, np.uint8) for part in positions]
        filled = [
            default if part is None else part for part, default in zip(colours, white, strict=True)
        ]
        attributes |= dict(zip(COLOURS, np.concatenate(filled).T, strict=True))
    return _create_cloud(np.concatenate(positions), np.concatenate(triangles), attributes)


def _get_colours(mesh: Any) -> np.ndarray | None:
    if mesh.visual.kind == "vertex":
        return np.asarray(mesh.visual.vertex_colors)
    colours = getattr(mesh.visual, "vertex_attributes", {}).get("color")
    return None if colours is None else np.asarray(import_trimesh().visual.color.to_rgba(colours))


def _create_cloud(
    positions: np.ndarray, triangles: np.ndarray, attributes: dict[str, np.ndarray]
) -> Cloud:
    indices = ListColumn(np.full(len(triangles), 3, np.uint8), np.int32(triangles).ravel())
    return Cloud(np.asarray(positions), attributes, {"face": {"vertex_indices": indices}})


def _parse_obj(text: str) -> tuple[Cloud, set[str]]:
    """Pass trimesh only the geometry, as it would split the mesh by materials and seams."""
    lines, comments, omitted, keywords = [], [], set(), set()
    group_count, is_interleaved = 0, False
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        statement, is_comment, comment = line.partition("#")
        keyword, *values = statement.split() or [""]
        comments += [comment.strip()] if is_comment and comment.strip() else []
        group_count += keyword in ("g", "o")
        is_interleaved |= keyword in ("v", "vn") and "f" in keywords
        keywords.add(keyword)
        if keyword == "f" and len(values) != 3:
            omitted.add("polygons (split into triangles)")
        if keyword in ("v", "vn") and (len(values) < 3 or "," in statement):
            raise InputError(f"{quote_value(line)} must have three numbers with decimal points")
        if keyword in ("v", "vn", "f"):
            lines.append(" ".join([keyword, *values]))
        elif keyword not in ("", "g", "o") and (keyword != "s" or values not in (["0"], ["off"])):
            omitted.add(_OBJ_FEATURES.get(keyword, "other statements"))
    omitted |= {"groups"} if group_count > 1 else set()
    geometry = _OBJ_TEXTURE_INDEX.sub(
        lambda m: f"{m[1]}/{m[2]}" if m[2] else m[1], "\n".join(lines)
    )
    if re.search(r"^f.*[ /]-?0+\b", geometry, re.MULTILINE):
        raise InputError("has a face with the index 0, but OBJ indices start at 1")
    # trimesh would count these from the end of the file.
    if is_interleaved and re.search(r"^f .*-", geometry, re.MULTILINE):
        raise InputError("has negative indices between its vertices, which are not supported")
    has_normals = "//" in geometry
    cloud = _load_cloud(
        f"{geometry}\n".encode(), "obj", has_normals, maintain_order=not has_normals
    )
    cloud.comments = comments
    return cloud, omitted


def _parse_stl(data: bytes) -> tuple[Cloud, set[str]]:
    """Merge the equal corners of the separate triangles that the format stores."""
    face_count = int.from_bytes(data[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    if len(data) == _STL_HEADER_BYTES + _STL_FACE_BYTES * face_count:
        records = np.frombuffer(data, np.uint8, offset=_STL_HEADER_BYTES)
        omitted = {"colours"} if records.reshape(-1, _STL_FACE_BYTES)[:, -2:].any() else set()
        corners = _load_cloud(data, "stl", has_normals=False).positions.astype(np.float32)
    else:
        # Only the names of solids, which are not kept, can be other than ASCII.
        text = data.decode("ascii", "ignore").lower().replace("\r", "\n").encode()
        if text.rfind(b"endsolid") <= text.rfind(b"vertex"):
            raise ValueError("no endsolid, and not the size of a binary STL file")
        omitted = {"groups"} if text.count(b"endsolid") > 1 else set()
        corners = _load_cloud(text, "stl", has_normals=False).positions
    positions, indices = np.unique(corners, axis=0, return_inverse=True)
    return _create_cloud(positions, indices.reshape(-1, 3), {}), omitted


def _parse_gltf(data: bytes, directory: Path) -> tuple[Cloud, set[str]]:
    is_binary = data.startswith(GLB_SIGNATURE)
    text = data[20 : 20 + int.from_bytes(data[12:16], "little")] if is_binary else data
    document = json.loads(text, parse_float=_parse_number)
    # trimesh takes neither a byte-order mark nor an index that is written as 1.0.
    data = data if is_binary else json.dumps(document).encode()
    if required := document.get("extensionsRequired"):
        raise InputError(f"needs the glTF extension {quote_value(required[0])}")
    for accessor in document.get("accessors", ()):
        if "sparse" in accessor or "bufferView" not in accessor:
            raise InputError("has sparse accessors, which are not supported")
    uris = {buffer.get("uri", "data:") for buffer in document.get("buffers", ())}
    buffers = {uri: _read_buffer(directory, uri) for uri in uris if not uri.startswith("data:")}
    primitives = [part for mesh in document.get("meshes", ()) for part in mesh["primitives"]]
    has_normals = all("NORMAL" in primitive["attributes"] for primitive in primitives)
    cloud = _load_cloud(data, "glb" if is_binary else "gltf", has_normals, resolver=buffers)
    # Values that no transform has changed are 32-bit floats.
    if np.array_equal(single := cloud.positions.astype(np.float32), cloud.positions):
        cloud.positions = single
    for name in NORMALS if has_normals else ():
        cloud.attributes[name] = cloud.attributes[name].astype(np.float32)
    return cloud, _list_gltf_omissions(document, primitives, has_normals)


def _parse_number(text: str) -> int | float:
    return int(value) if (value := float(text)).is_integer() else value


def _list_gltf_omissions(
    document: dict[str, Any], primitives: list[dict[str, Any]], has_normals: bool
) -> set[str]:
    omitted = {feature for feature in _GLTF_FEATURES if document.get(feature)}
    supported = {"POSITION", "COLOR_0", "NORMAL"} if has_normals else {"POSITION", "COLOR_0"}
    instance_count = sum("mesh" in node for node in document.get("nodes", ()))
    for primitive in primitives:
        attributes = primitive["attributes"]
        colours = document["accessors"][attributes["COLOR_0"]] if "COLOR_0" in attributes else {}
        notes = {
            "scene hierarchy": max(len(primitives), instance_count) > 1,
            "texture coordinates or other attributes": attributes.keys() - supported,
            "morph targets": primitive.get("targets"),
            "primitives other than triangles": primitive.get("mode", _GLTF_TRIANGLES)
            != _GLTF_TRIANGLES,
            "colours past 8 bits": colours and colours["componentType"] != _GLTF_UNSIGNED_BYTE,
        }
        omitted |= {note for note, applies in notes.items() if applies}
    return omitted


def _read_buffer(directory: Path, uri: str) -> bytes:
    path = directory / unquote(uri)
    if not path.resolve().is_relative_to(directory.resolve()):
        raise InputError(f"its buffer {quote_value(uri)} is outside its directory")
    return files.read_bytes(path)
