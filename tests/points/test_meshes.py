"""Coded connectivity restores the same triangles, whatever their topology."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import syntagma
from syntagma import points
from syntagma.compression.codecs.points import traversal
from syntagma.compression.codecs.points.front import order_triangles
from syntagma.compression.codecs.points.mesh_block import pack_mesh
from syntagma.points.algorithms import faces
from syntagma.points.algorithms.candidates import interleave_mesh
from tests.compression.helpers import list_codec_names, round_trip_codec, unpack_blocks
from tests.points.samples import POLYGONS, create_mesh, make_irregular_mesh, make_ply, make_surface

OPTIONS = {"precision": 1 / 64, "keep_order": False}
triangle_lists = st.lists(st.tuples(*[st.integers(0, 7)] * 3), min_size=1, max_size=30)


def normalise_rotations(triangles):
    return [min((a, b, c), (b, c, a), (c, a, b)) for a, b, c in np.asarray(triangles).tolist()]


def assert_restores_mesh(archive, positions, triangles):
    cloud = points.decompress(archive)
    rows, face = cloud.attributes["row"], cloud.elements["face"]
    restored = rows[face["vertex_indices"].values.reshape(-1, 3)][np.argsort(face["number"])]
    assert np.array_equal(cloud.positions[np.argsort(rows)], positions)
    assert normalise_rotations(restored) == normalise_rotations(triangles)


@settings(max_examples=30)
@given(triangle_lists, st.integers(1, 5))
def test_compress_restores_any_triangles(triangles, modulus):
    positions = np.random.default_rng(modulus).integers(modulus, size=(9, 3)) / 4
    archive = points.compress(create_mesh(positions, triangles), fast=True, **OPTIONS)
    assert_restores_mesh(archive, positions, triangles)


@settings(max_examples=30)
@given(triangle_lists)
def test_mesh_codec_restores_triangles_in_any_order(triangles):
    rows = np.array([[0, 0, 0, 2], [5, 1, 0, 0], [0, 0, 0, 1], [2, 7, 1, 1]])
    block = pack_mesh(rows, np.array(triangles))
    assert round_trip_codec("mesh", block, fast=True) == block


@settings(max_examples=60)
@given(triangle_lists, st.sampled_from([1, 2, 5, 2**14, 2**30]))
def test_interleaved_codec_restores_any_triangles_and_positions(triangles, size):
    cells = np.int32(np.random.default_rng(len(triangles)).integers(size, size=(9, 3)))
    block = interleave_mesh(cells, np.array(triangles), lambda _: None).data
    assert round_trip_codec("interleaved", block) == block


def compress_shape(positions, triangles):
    archive = points.compress(create_mesh(positions, triangles, {}), test=True, **OPTIONS)
    assert "interleaved" in list_codec_names(archive)
    return len(unpack_blocks(archive)[1].payload)


def test_mirror_image_costs_a_fraction_of_its_original():
    positions, triangles = make_irregular_mesh()
    both = np.vstack((positions, positions * [1, -1, 1] - 3))
    size = compress_shape(both, np.vstack((triangles, triangles[:, ::-1] + len(positions))))
    assert size < 1.3 * compress_shape(positions, triangles)


def test_repeated_vertex_on_a_seam_saves_a_byte():
    positions, triangles = make_irregular_mesh()
    face_charts = np.int64(positions[triangles[:, :1], 0] // 16)
    used, indices = np.unique(triangles + len(positions) * face_charts, return_inverse=True)
    charts, rows = np.divmod(used, len(positions))
    separated = compress_shape(positions[rows] + 20 * charts[:, None], indices)
    assert compress_shape(positions[rows], indices) < separated - (len(used) - len(positions))


@given(triangle_lists)
def test_order_triangles_only_permutes_and_rotates(triangles):
    order, rotated = order_triangles(
        np.int32(np.arange(24).reshape(8, 3) ** 2), np.array(triangles)
    )
    assert sorted(order) == list(range(len(triangles)))
    assert normalise_rotations(rotated) == normalise_rotations(np.array(triangles)[order])


def test_regular_connectivity_costs_under_a_bit_per_triangle():
    positions, triangles = make_surface(50)
    mesh = points.compress(create_mesh(positions, triangles, {}), **OPTIONS)
    cloud = points.compress(positions[::-1][np.argsort(positions[:, 2], stable=True)], **OPTIONS)
    assert 8 * (len(mesh) - len(cloud)) < len(triangles)
    assert syntagma.Archive(mesh)._repr_html_().count("<svg") == 2


def test_compress_restores_triangles_between_and_beyond_blocks(monkeypatch):
    monkeypatch.setattr(faces, "MAX_TRIANGLES", 90)
    monkeypatch.setattr(traversal, "partition_points", lambda _, rows: [rows[70:], rows[:70]])
    archive = points.compress(create_mesh(*make_surface()), test=True, **OPTIONS)
    assert sum(name in ("mesh", "interleaved") for name in list_codec_names(archive)) == 2
    assert_restores_mesh(archive, *make_surface())


@pytest.mark.parametrize("polygons", [POLYGONS, [[0, 1, 9]]], ids=["polygons", "missing vertex"])
def test_compress_keeps_the_order_of_other_faces(polygons, write):
    cloud = points.read(write("mesh.ply", make_ply("ascii", polygons)))
    restored = points.decompress(points.compress(cloud, **OPTIONS))
    assert np.array_equal(restored.positions, cloud.positions)
    indices = restored.elements["face"]["vertex_indices"].values
    assert indices.tolist() == [index for polygon in polygons for index in polygon]


def test_write_ply_narrows_64_bit_face_properties(tmp_path):
    points.write(create_mesh(*make_surface(3)), tmp_path / "mesh.ply")
    assert points.read(tmp_path / "mesh.ply").elements["face"]["number"].tolist() == list(range(8))


@pytest.mark.parametrize("name", ["mesh-1", "mesh-1-fast", "interleaved-1"])
def test_released_archive_decodes(name):
    archive = (Path(__file__).with_name("archives") / f"{name}.synz").read_bytes()
    assert name.partition("-")[0] in list_codec_names(archive)
    assert_restores_mesh(archive, *make_surface())
