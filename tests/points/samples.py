"""Small scans, made with integer arithmetic so that they are the same on every machine."""

import io
import struct
from datetime import date

import laspy
import numpy as np
from scipy.spatial import Delaunay

from syntagma import points
from syntagma.points.cloud import ListColumn
from syntagma.points.io import formats

TRIANGLES = [[0, 1, 2], [2, 1, 3], [4, 3, 1]]
POLYGONS = [[0, 1, 2], [4, 3, 2, 1], []]
VERTICES = [
    (0.5, 1.25, -2, 10),
    (1.5, 1, -2.5, 20),
    (9, 0, 3, 30),
    (2, 7.75, 0, 40),
    (0.5, 1.25, -2, 255),
]


def make_saddle(side=30):
    """Return a grid on a curved surface, with noise and duplicates, in scrambled order."""
    index = np.arange(side * side + 9) * 7919 % (side * side)
    x, y, noise = index // side * 40, index % side * 40, index * index * 31 % 101 % 5
    return np.stack((x + y // 7, y + noise, x * y // 2000 + noise // 2), axis=1) / 64


def make_attributed_cloud():
    """Return a cloud that needs each kind of block."""
    positions = make_saddle(12).astype(np.float32)
    positions[[3, 70]] = [[np.nan] * 3, [1, np.inf, 2]]
    count = np.arange(len(positions))
    attributes = {"red": (count * 5 % 256).astype(np.uint8), "time": 1e9 + count / 8}
    return points.Cloud(positions, attributes | {"name": [f"p{n % 7}" for n in count]})


def make_ply(encoding, faces=TRIANGLES):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment made for a test\nelement vertex {len(VERTICES)}\n"
        "property float x\nproperty float y\nproperty float z\nproperty uchar red\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nproperty short part\n"
        "end_header\n"
    )
    rows = [("fffB", vertex) for vertex in VERTICES]
    rows += [(f"B{len(face)}ih", (len(face), *face, -index)) for index, face in enumerate(faces)]
    if encoding == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode()
    order = "<" if "little" in encoding else ">"
    return header.encode() + b"".join(struct.pack(order + types, *row) for types, row in rows)


def make_las(point_format, compressed=False, version="1.4", point_count=5):
    survey = laspy.create(point_format=point_format, file_version=version)
    survey.add_extra_dim(laspy.ExtraBytesParams("gain", "u2"))
    survey.x, survey.y, survey.z = np.random.default_rng(0).random((3, point_count)) * 50
    survey.gain = np.arange(point_count) % 1000
    survey.write(stream := io.BytesIO(), do_compress=compressed)
    return stream.getvalue()


def make_survey(point_format=3, compressed=False, point_count=400):
    """Return a LAS or LAZ file of scan lines, in which every fifth pulse has two returns."""
    survey = laspy.create(point_format=point_format, file_version="1.4")
    survey.header.creation_date, survey.header.generating_software = date(2020, 1, 1), "test"
    index = np.arange(point_count)
    pulse, is_second = index - (index + 1) // 6, index % 6 == 5
    survey.X, survey.Y = pulse % 50 * 70 + is_second * 9, pulse // 50 * 90 + index * index % 3
    survey.Z = 4000 + pulse % 50 - is_second * 300
    survey.return_number, survey.number_of_returns = 1 + is_second, 1 + (index % 6 >= 4)
    survey.intensity = index * index % 7 * 256
    names = set(survey.point_format.dimension_names)
    if "gps_time" in names:
        survey.gps_time = 1e5 + pulse / 1e5 + pulse // 100 % 2 * 900
    if "red" in names:
        survey.red, survey.green, survey.blue = [(index // 9 + n) % 256 * 257 for n in range(3)]
    survey.write(stream := io.BytesIO(), do_compress=compressed)
    return stream.getvalue()


def create_mesh(positions, triangles, attributes=None):
    """Return a mesh whose "row" attribute and "number" face property identify each in any order."""
    indices = ListColumn(np.full(len(triangles), 3, np.uint8), np.int32(triangles).ravel())
    if attributes is not None:
        return points.Cloud(positions, attributes, {"face": {"vertex_indices": indices}})
    face = {"vertex_indices": indices, "number": np.arange(len(triangles))}
    return points.Cloud(positions, {"row": np.arange(len(positions))}, {"face": face})


def make_surface(side=14):
    """Return the positions and triangles of a bumpy sheet with a hole."""
    row, column = np.divmod(np.arange(side * side), side)
    noise = (row * 31 + column * column * 17) % 7
    positions = np.stack((row * 32 + noise, column * 32 - noise, row * column // 2), axis=1) / 64
    corners = np.flatnonzero((row < side - 1) & (column < side - 1) & ((row != 3) | (column != 4)))
    offsets = [[0, side, 1], [1, side, side + 1]]
    return positions, (corners[:, None, None] + offsets).reshape(-1, 3)


def make_mesh_file(suffix):
    return b"".join(formats.serialise(create_mesh(*make_surface(3), {}), f"mesh{suffix}"))


def make_irregular_surface(point_count=600):
    """Return pseudorandom samples of a smooth surface."""
    index = np.arange(point_count)
    x, y = index**3 * 7919 % 4093, index**2 * 104729 % 4091
    return np.stack((x, y, (x * x + 2 * x * y - y * y) // 9000), axis=1) / 64


def make_irregular_mesh():
    """Return the positions and Delaunay triangles of those samples."""
    positions = np.unique(make_irregular_surface(), axis=0)
    return positions, Delaunay(positions[:, :2]).simplices


def add_row_attribute(positions):
    """Return a cloud whose "row" attribute identifies each point in any order."""
    return points.Cloud(positions, {"row": np.arange(len(positions))})


def restore_original_order(cloud):
    return cloud.positions[np.argsort(cloud.attributes["row"])]
