"""Dispatch between point file formats: by contents for reading, by extension for writing."""

from collections.abc import Iterable

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.io.tables import is_binary_table
from syntagma.points.cloud import Cloud
from syntagma.points.io import las, mesh_reader, mesh_writer, ply, text

SUFFIXES = (".ply", ".las", ".laz", *mesh_reader.SUFFIXES, *text.SUFFIXES)


def parse_cloud(data: bytes, name: FilePath, encoding: str | None) -> Cloud:
    """Parse the contents of a point file."""
    suffix = files.get_suffix(name)
    if ply.SIGNATURE.match(data):
        return ply.parse_ply(data)
    if data.startswith(las.SIGNATURE):
        return las.parse_las(data)
    if data.startswith(mesh_reader.GLB_SIGNATURE):
        suffix = ".glb"
    if suffix in mesh_reader.SUFFIXES:
        return mesh_reader.parse_mesh(data, name, suffix, encoding)
    if suffix and suffix not in text.SUFFIXES:
        if is_binary_table(name):
            return text.read_binary_table(name)
        raise InputError("is not a PLY, LAS, LAZ, OBJ, STL, glTF, XYZ, CSV, Parquet or xlsx file")
    return text.parse_text(data, name, encoding)


def check_complete(cloud: Cloud, *, force: bool) -> None:
    """Unless `force` is set, reject a cloud whose reader omitted part of its file."""
    if (omitted := cloud.layout.pop("omitted", None)) and not force:
        raise InputError(f"its {', '.join(omitted)} would be lost; pass `force=True` to omit that")


def serialise(cloud: Cloud, path: FilePath = "", *, force: bool = False) -> Iterable[bytes]:
    """Return a file's contents, in the format that `path` names or else in the cloud's own."""
    suffix = get_output_suffix(path) or cloud.format
    if suffix == ".ply":
        chunks, losses = ply.serialise(cloud)
    elif suffix in mesh_reader.SUFFIXES:
        chunks, losses = mesh_writer.serialise(cloud, suffix)
    else:
        chunks, losses = (text if suffix in text.SUFFIXES else las).serialise(cloud, suffix)
    if losses and not force:
        alternative = "another format" if suffix == cloud.format else cloud.format
        hint = f"write {alternative}, or pass `force=True` to omit that"
        raise InputError(f"a {suffix} file cannot hold {', '.join(losses)}; {hint}")
    return files.compress_by_suffix(path, chunks)


def get_output_suffix(path: FilePath) -> str:
    """Return the extension of `path`, which must be empty or name a format."""
    if (suffix := files.get_suffix(path)) and suffix not in SUFFIXES:
        raise InputError(f"points are written as {', '.join(SUFFIXES)}, not {quote_value(suffix)}")
    return suffix
