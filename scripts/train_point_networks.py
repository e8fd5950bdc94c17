"""Train the initial weights of the `interleaved` and `octree` codecs, on generated shapes alone.

    uv run --with fast-simplification --with manifold3d python -m scripts.train_point_networks CODEC

The weights are part of the archive format, so new ones need a new version of the codec. Training is
the codec's own online learning: it codes many shapes in turn, a few symbols of each at a time.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from scripts import _scans, _shapes
from scripts._shapes import Mesh, Random
from syntagma.compression.codecs.points import interleaved_codec, network, octree_codec
from syntagma.compression.codecs.points.front import order_triangles
from syntagma.compression.codecs.points.traversal import merge_duplicates, sort_in_morton_order
from syntagma.core.jit.structs import Struct

_ACTIVE_SHAPE_COUNT = 48
_POINTS_PER_TURN = 16
_PEAK_LEARNING_RATE = 2e-3

# Codes one shape, and yields after each turn.
type Job = Iterator[None]


def quantise_points(random: Random, points: np.ndarray, rotation_probability: float) -> np.ndarray:
    """Rotate or permute the axes, and quantise at a resolution that is coarse to fine."""
    if random.random() < rotation_probability:
        points = Rotation.random(rng=random).apply(points)
    points = np.roll(points - points.min(axis=0), random.integers(3), axis=1)
    return np.rint(points / points.max() * 2 ** random.triangular(7, 13, 16)).astype(np.int32)


def code_mesh(random: Random, networks: Struct, mesh: Mesh) -> Job:
    is_mirrored = random.random() < 0.25
    points, triangles = _shapes.mirror_mesh(mesh) if is_mirrored else mesh
    if random.random() < 0.15:
        points, triangles = _shapes.split_charts(random, (points, triangles))
    used, indices = np.unique(triangles, return_inverse=True)
    cells = quantise_points(random, points[used], 0.3)
    _, triangles = order_triangles(cells, indices.reshape(-1, 3))
    cells, triangles = interleaved_codec.number_by_first_use(cells, triangles)
    model = interleaved_codec.create_model(cells, None)
    for stop in range(0, len(triangles), 2 * _POINTS_PER_TURN):
        yield interleaved_codec.advance_front(model, networks, triangles, stop)


def code_scan(random: Random, networks: Struct, mesh: Mesh) -> Job:
    match random.choice(5, p=[0.36, 0.2, 0.12, 0.2, 0.12]):
        case 0:
            points = _scans.sample_surface(random, mesh)
        case 1:
            points = _scans.generate_survey(random)
        case 2:
            points = _scans.scan_mesh(random, mesh)
        case 3:
            points = _scans.generate_range_image(random)
        case _:
            points = mesh[0][np.unique(mesh[1])]
    rows = merge_duplicates(sort_in_morton_order(quantise_points(random, points, 0.3)))
    model = octree_codec.create_model(rows, None)
    for stop in range(0, len(rows), _POINTS_PER_TURN):
        yield octree_codec.visit_cells(model, networks, rows, stop)


def train_networks(
    start_job: Callable[[Random, Struct, Mesh], Job], meshes: list[Mesh], point_count: int
) -> np.ndarray:
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.13, (network.NETWORK_COUNT, network.WEIGHT_ROWS, network.WIDTH))
    weights[:, : network.MAX_FEATURES] *= 0.6
    weights[:, -network.WIDTH :] *= 0.1
    networks = network.create_networks(weights.astype(np.float32))
    networks.dense_example_count = 1 << 62
    jobs: list[Job] = [iter(())] * _ACTIVE_SHAPE_COUNT
    turn_count = point_count // _POINTS_PER_TURN
    for turn in range(turn_count):
        networks.learning_rate = _PEAK_LEARNING_RATE * min(turn / 300, 1 - turn / turn_count)
        if next(jobs[turn % len(jobs)], True):
            jobs[turn % len(jobs)] = start_job(
                random, networks, meshes[random.integers(len(meshes))]
            )
    return networks.weights.astype(np.float16)


def generate_training_meshes(surface_count: int = 150) -> list[Mesh]:
    random = np.random.default_rng(0)
    meshes = (mesh for _ in range(surface_count) for mesh in _shapes.generate_meshes(random))
    return [mesh for mesh in meshes if len(mesh[1]) > 50]


_JOBS = {"interleaved": code_mesh, "octree": code_scan}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("codec", choices=_JOBS)
    parser.add_argument("--point-count", type=int, default=4_000_000)
    arguments = parser.parse_args()
    trained = train_networks(
        _JOBS[arguments.codec], generate_training_meshes(), arguments.point_count
    )
    np.save(Path(network.__file__).with_name("weights") / arguments.codec, trained)
