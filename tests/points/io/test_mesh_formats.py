"""OBJ, STL and glTF files keep their triangles, and nothing else is dropped without a message."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh

from syntagma import InputError, InputWarning, points
from tests.points.samples import POLYGONS, create_mesh, make_mesh_file, make_ply, make_surface

SQUARE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0.5\n"


def list_triangles(cloud, names=()):
    """Return each triangle's corners, from the least, in an order that ignores numbering."""
    rows = np.column_stack([cloud.positions, *(cloud.attributes[name] for name in names)])
    corners = rows[cloud.elements["face"]["vertex_indices"].values.reshape(-1, 3)].tolist()
    return sorted(min([a, b, c], [b, c, a], [c, a, b]) for a, b, c in corners)


@pytest.mark.parametrize("suffix", [".obj", ".stl", ".gltf", ".glb"])
def test_commands_restore_triangles_normals_and_colours(suffix, cli):
    positions, triangles = make_surface(6)
    index = np.arange(len(positions))
    attributes = {name: np.float32(index % 3 == n) for n, name in enumerate(["nx", "ny", "nz"])}
    attributes |= {name: np.uint8(index * len(name)) for name in ("red", "green", "blue")}
    mesh = create_mesh(positions, triangles, {} if suffix == ".stl" else attributes)
    points.write(mesh, f"mesh{suffix}")
    cli("compress", f"mesh{suffix}", "--precision", 1 / 64, "--no-keep-order", "-o", "mesh.synz")
    cli("decompress", "mesh.synz", "-o", f"back{suffix}")
    restored = points.read(f"back{suffix}")
    assert len(restored) == len(mesh)
    assert list_triangles(restored, mesh.attributes) == list_triangles(mesh, mesh.attributes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_obj_keeps_order_and_unused_vertices(encoding, write):
    text = f"# by hand\no part\n{SQUARE}v 9 9 1e-9\n\ns off\nf 3 2 \\\n 4\nf\t-5 -4 -3\n"
    cloud = points.read(write("MESH.OBJ", text.replace("\n", "\r\n").encode(encoding)))
    assert cloud.elements["face"]["vertex_indices"].values.tolist() == [2, 1, 3, 0, 1, 2]
    assert (cloud.positions[4].tolist(), cloud.comments) == ([9, 9, 1e-9], ["by hand"])


@pytest.mark.parametrize(
    ("statements", "omitted"),
    [
        ("f 1 2 4 3", "polygons"),
        ("vt 0 0\nf 1/1 2/1 3/1\nf 3/1 2/1 4/1", "texture coordinates"),
        ("vt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1\nf 3/1/1 2/1/1 4/1/1", "texture coordinates"),
        ("usemtl a\nf 1 2 3\nusemtl b\nf 3 2 4", "materials"),
        ("g a\nf 1 2 3\ng b\nf 3 2 4", "groups"),
    ],
)
def test_compress_needs_force_to_omit_part_of_an_obj_file(statements, omitted, cli, write):
    write("mesh.obj", SQUARE + statements)
    assert omitted in cli.error("compress", "mesh.obj", "--bits", 9)
    assert not Path("mesh.obj.synz").exists()
    cli("compress", "mesh.obj", "--bits", 9, "--force")
    with pytest.warns(InputWarning, match=omitted):
        assert len(points.read("mesh.obj")) == 4
    assert len(list_triangles(points.read("mesh.obj.synz"))) == 2


@pytest.mark.parametrize(
    "text", ["", SQUARE, SQUARE + "f 1 2 9", SQUARE + "f 0 1 2", "v 1 x\nf 1 1 1"]
)
def test_read_rejects_an_invalid_obj_file(text, write):
    with pytest.raises(InputError, match=r"^[^\n]*mesh\.obj[^\n]*$"):
        points.read(write("mesh.obj", text))


@pytest.mark.parametrize("vertex", ["v 1,5 0 0", "v 1 0"])
def test_read_obj_quotes_a_malformed_vertex(vertex, write):
    with pytest.raises(InputError, match=f"'{vertex}' must have three numbers"):
        points.read(write("mesh.obj", f"{vertex}\n{SQUARE}f 1 2 3"))


def test_read_gltf_accepts_a_byte_order_mark_and_decimal_indices(write):
    original = make_mesh_file(".gltf")
    text = json.dumps(json.loads(original, parse_int=float)).encode("utf-8-sig")
    expected = list_triangles(points.read(write("original.gltf", original)))
    assert list_triangles(points.read(write("mesh.gltf", text))) == expected


def test_read_stl_accepts_text_and_rejects_truncation(write):
    box = trimesh.creation.box()
    text, binary = box.export(file_type="stl_ascii"), box.export(file_type="stl")
    cloud = points.read(
        write("text.stl", text.upper().replace("SOLID", "SOLID é", 1).replace("\n", "\r"))
    )
    assert list_triangles(cloud) == list_triangles(points.read(write("binary.stl", binary)))
    for truncated in (text + text[:400], binary[:-9]):
        with pytest.raises(InputError, match="no endsolid"):
            points.read(write("truncated.stl", truncated))


def test_read_gltf_applies_transforms_and_confines_buffers(write):
    scene = trimesh.Scene()
    mesh = trimesh.Trimesh([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0, 1, 2]])
    scene.add_geometry(mesh, transform=np.diag([-2.0, 1, 1, 1]))
    paths = {name: write(name, data) for name, data in scene.export(file_type="gltf").items()}
    assert list_triangles(points.read(paths["model.gltf"])) == [[[-2, 0, 0], [0, 0, 1], [0, 1, 0]]]
    document = json.loads(paths["model.gltf"].read_text())
    document["buffers"][0]["uri"] = "../other.bin"
    with pytest.raises(InputError, match="outside its directory"):
        points.read(write("model.gltf", json.dumps(document)))


def test_write_names_what_a_mesh_format_cannot_hold(write, tmp_path):
    cloud = points.read(write("mesh.ply", make_ply("ascii", POLYGONS)))
    with pytest.raises(InputError, match=r"'part'.*other than triangles.*'red'.*comment"):
        points.write(cloud, tmp_path / "mesh.stl")
    points.write(cloud, tmp_path / "mesh.stl", force=True)
    assert len(list_triangles(points.read(tmp_path / "mesh.stl"))) == 3
    with pytest.raises(InputError, match="needs faces"):
        points.write(cloud.positions, tmp_path / "mesh.glb")
