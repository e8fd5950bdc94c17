"""Generated point clouds without a usable order: resampled objects, buildings and surveys."""

import numpy as np
import trimesh
from scipy.spatial import cKDTree

from scripts._shapes import Mesh, Random, draw_log_uniform, generate_waves


def sample_surface(random: Random, mesh: Mesh) -> np.ndarray:
    """Sample a mesh at random, evenly, or by the centroids of voxels, and perhaps add noise."""
    surface, count = (
        trimesh.Trimesh(*mesh, process=False),
        int(draw_log_uniform(random, 1000, 5000)),
    )
    spacing, kind = np.sqrt(surface.area / count), random.choice(3, p=[0.4, 0.4, 0.2])
    points = np.array(
        trimesh.sample.sample_surface(surface, count * (1, 4, 8)[kind], seed=random)[0]
    )
    if kind == 1:
        points = _thin_evenly(points, spacing * random.uniform(0.4, 0.9))
    elif kind == 2:
        _, voxels = np.unique(points // spacing @ [1, 1 << 12, 1 << 24], return_inverse=True)
        sums = [np.bincount(voxels, column) for column in points.T]
        points = np.column_stack(sums) / np.bincount(voxels)[:, None]
    noise = spacing * draw_log_uniform(random, 0.005, 0.4) * (random.random() < 0.5)
    return points + noise * random.standard_t(4, points.shape)


def _thin_evenly(points: np.ndarray, radius: float) -> np.ndarray:
    """Return a Poisson-disk sample: a maximal set of points that are `radius` apart."""
    pairs = cKDTree(points).query_pairs(radius, output_type="ndarray")
    is_retained = np.ones(len(points), bool)
    while len(pairs):
        is_first = np.bincount(pairs[:, 1], minlength=len(points)) == 0
        is_retained[pairs[is_first[pairs[:, 0]], 1]] = False
        pairs = pairs[is_retained[pairs].all(axis=1)]
    return points[is_retained]


def generate_survey(random: Random) -> np.ndarray:
    """An airborne scan of terrain, roofs and trees, in lines from one or more flights."""
    flights = []
    for _ in range(random.choice([1, 1, 2, 3])):
        line_count = int(draw_log_uniform(random, 20, 70))
        size = 2000 // line_count
        lines, steps = np.indices((line_count, size)).reshape(2, -1)
        jitter = random.normal(0, draw_log_uniform(random, 0.005, 0.4), (len(lines), 2))
        plane = np.column_stack((lines, steps + random.random(line_count)[lines])) + jitter
        angle = random.uniform(0, np.pi)
        rotation = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        flights.append((plane / [line_count, size] - 0.5) @ rotation)
    plane = random.permutation(np.concatenate(flights))[: random.integers(1500, 5000)]
    ground = generate_waves(random, plane, 4) * draw_log_uniform(random, 0.002, 0.08)
    height = ground + random.normal(0, draw_log_uniform(random, 1e-4, 3e-3), len(plane))
    for _ in range(random.integers(6)):
        offsets = np.abs((plane - random.uniform(-0.5, 0.5, 2)) @ rotation)
        is_roof = (offsets < random.uniform(0.05, 0.2, 2)).all(axis=1)
        roof = random.uniform(0.1, 0.25) - random.choice([0, 0.5]) * offsets[:, 0] - ground
        height = np.where(is_roof, height + roof, height)
    canopy = generate_waves(random, plane, draw_log_uniform(random, 6, 25)) + random.uniform(
        -2, 1.5
    )
    is_leaf = (canopy > 0) & (random.random(len(plane)) < random.uniform(0.4, 0.95))
    crowns = np.sqrt(canopy.clip(0)) * random.beta(random.uniform(1, 8), 1, len(plane))
    return np.column_stack((plane, height + is_leaf * crowns * random.uniform(0.05, 0.35)))


def generate_range_image(random: Random) -> np.ndarray:
    """A depth camera's or a laser stripe's view of a smooth surface, with steps and holes."""
    plane = np.indices(random.integers(25, 70, 2)).reshape(2, -1).T / 50 * random.uniform(0.6, 1, 2)
    depth = np.zeros(len(plane))
    for frequency in (2, 6, 18):
        depth += generate_waves(random, plane, frequency) * random.uniform(0, 0.8) / frequency**1.7
    depth += (generate_waves(random, plane, 4) > 1) * random.uniform(0, 0.3)
    depth += random.normal(0, draw_log_uniform(random, 5e-5, 4e-3), len(plane))
    perspective = np.exp(depth * random.choice([0, 0.2, 0.6]))
    points = np.column_stack((plane * perspective[:, None], depth))
    return points[generate_waves(random, plane, 6) < 1.5]


def scan_mesh(random: Random, mesh: Mesh) -> np.ndarray:
    """The returns of a rotating scanner, whose rings are sparser than the points along them."""
    points = np.array(
        trimesh.sample.sample_surface(trimesh.Trimesh(*mesh, process=False), 40_000, seed=random)[0]
    )
    rays = points - points.mean(axis=0) - np.ptp(points, axis=0) * random.normal(0, 0.6, 3)
    ranges = np.linalg.norm(rays, axis=1)
    angles = np.column_stack((np.arctan2(rays[:, 1], rays[:, 0]), np.arcsin(rays[:, 2] / ranges)))
    steps = np.sqrt(angles.std(axis=0).prod()) / 15 * np.array([1, draw_log_uniform(random, 1, 5)])
    errors = np.abs(angles / steps - (angles / steps).round()) @ steps
    beams = (angles / steps).round() @ [1, 1 << 20]
    order = np.lexsort((errors, beams))
    hits = order[np.unique(beams[order], return_index=True)[1]]
    azimuth, elevation = ((angles[hits] / steps).round() * steps).T
    directions = (
        np.cos(azimuth) * np.cos(elevation),
        np.sin(azimuth) * np.cos(elevation),
        np.sin(elevation),
    )
    return np.column_stack(directions) * ranges[hits, None]
