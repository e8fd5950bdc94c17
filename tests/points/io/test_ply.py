import numpy as np
import pytest

from syntagma import points
from tests.points import samples

ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]


@pytest.mark.parametrize("faces", [samples.TRIANGLES, samples.POLYGONS, []], ids=str)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_ply_mesh_round_trips(round_trip, encoding, faces):
    mesh = samples.make_ply(encoding, faces)
    assert round_trip("mesh.ply", mesh).replace(b".0", b"") == mesh.replace(b".0", b"")
    cloud = points.read("scan.synz")
    assert np.column_stack((cloud.positions, cloud.attributes["red"])).tolist() == [
        list(vertex) for vertex in samples.VERTICES
    ]
    lengths, corners = cloud.elements["face"]["vertex_indices"]
    assert lengths.tolist() == list(map(len, faces))
    assert corners.tolist() == [corner for face in faces for corner in face]


def test_ply_keeps_precision_beyond_declared_type(write):
    mesh = samples.make_ply("ascii").replace(b"9 0 3 30", b"636896.32 0.100000001 3 300")
    cloud = points.read(write("map.ply", mesh))
    assert (cloud.positions[2, 0], cloud.attributes["red"][2]) == (636896.32, 300)
    mesh = samples.make_ply("ascii").replace(b"9 0 3", b"123.456787 0.100000001 3")
    assert points.read(write("plain.ply", mesh)).positions.dtype == np.float32
