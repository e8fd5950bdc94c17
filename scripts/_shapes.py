"""Generated meshes of the kinds that people store: scanned, simplified, modelled and machined."""

import fast_simplification
import numpy as np
import trimesh
from manifold3d import CrossSection, Manifold
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

type Mesh = tuple[np.ndarray, np.ndarray]
Random = np.random.Generator


def draw_log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def generate_waves(random: Random, points: np.ndarray, frequency: float) -> np.ndarray:
    """Return a smooth random field with unit variance at `points`."""
    phases = points @ random.normal(0, frequency, (points.shape[1], 8)) + random.uniform(0, 7, 8)
    return np.sin(phases.astype(np.float32)).sum(axis=1) / 2


def generate_organic(random: Random, resolution: int = 44) -> Mesh:
    """A level set of smoothed noise, with detail whose amount varies over the surface."""
    shape = (resolution,) * 3
    field = ndimage.gaussian_filter(random.normal(size=shape), random.uniform(3, 8))
    radii = ((np.indices(shape) / (resolution - 1) * 2 - 1) ** 2).sum(axis=0)
    field = field / field.std() - random.uniform(1, 6) * radii
    points, triangles, *_ = marching_cubes(field, np.quantile(field, random.uniform(0.75, 0.93)))
    mesh = trimesh.Trimesh(points / resolution, triangles, process=False)
    average = trimesh.smoothing.laplacian_calculation(mesh).tocsr()
    points = mesh.vertices.view(np.ndarray)
    for _ in range(random.choice([0, 2, 4, 10], p=[0.05, 0.25, 0.4, 0.3])):
        points = (points + average @ points) / 2
    amplitude = draw_log_uniform(random, 0.002, 0.03) * np.exp(
        0.7 * generate_waves(random, points, 4)
    )
    decay = random.uniform(0.3, 0.6)
    for octave in range(4):
        waves = [generate_waves(random, points, 6 * 2**octave) for _ in range(3)]
        points = points + (amplitude * decay**octave)[:, None] * np.column_stack(waves)
    return points * random.uniform(0.5, 1, 3), triangles


def simplify_mesh(random: Random, mesh: Mesh) -> Mesh:
    reduction = 1 - draw_log_uniform(random, 0.06, 0.5)
    return fast_simplification.simplify(*mesh, reduction, agg=random.uniform(2, 7))


def subdivide_mesh(random: Random, mesh: Mesh) -> Mesh:
    points, triangles = fast_simplification.simplify(*mesh, target_count=random.integers(100, 500))
    coarse = trimesh.Trimesh(*trimesh.remesh.subdivide(points, triangles), process=False)
    fine = coarse.subdivide() if random.random() < 0.5 else coarse
    trimesh.smoothing.filter_taubin(fine, iterations=int(random.integers(2, 12)))
    return fine.vertices.view(np.ndarray), fine.faces.view(np.ndarray)


def relax_mesh(random: Random, mesh: Mesh) -> Mesh:
    """An irregular mesh whose triangles are evened out, as remeshing leaves them."""
    relaxed = trimesh.Trimesh(*simplify_mesh(random, mesh), process=False)
    trimesh.smoothing.filter_taubin(relaxed, iterations=int(random.integers(2, 16)))
    return relaxed.vertices.view(np.ndarray), relaxed.faces.view(np.ndarray)


def generate_loft(random: Random) -> Mesh:
    """A tube or sheet of quadrilaterals, each split in two, as modellers make them."""
    ring_count, ring_size = random.integers(5, 36), random.choice([6, 8, 10, 12, 16, 20, 24, 32])
    is_exact, is_closed = random.random() < 0.25, random.random() < 0.7
    heights = np.exp(random.normal(0, random.uniform(0, 0.7), ring_count)).cumsum()
    angles = np.exp(random.normal(0, 0.3 * random.random() * (not is_exact), ring_size)).cumsum()
    turn = 2 * np.pi * (1 if is_closed else random.uniform(0.1, 0.7))
    z, angle = np.meshgrid(heights / heights[-1], angles / angles[-1] * turn, indexing="ij")
    radius = np.exp(0.4 * generate_waves(random, z.reshape(-1, 1), 5)) * random.uniform(0.05, 0.4)
    points = np.column_stack(
        (radius * np.cos(angle.ravel()), radius * np.sin(angle.ravel()), z.ravel())
    )
    for frequency in () if is_exact else (3, 10, 60):
        waves = [generate_waves(random, points, frequency) for _ in range(3)]
        points += np.column_stack(waves) * draw_log_uniform(random, 0.02, 0.4) / frequency
    grid = np.arange(len(points)).reshape(ring_count, ring_size)
    grid = np.column_stack((grid, grid[:, 0])) if is_closed else grid
    quads = np.stack((grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]), -1).reshape(
        -1, 4
    )
    diagonals = np.linalg.norm(points[quads[:, :2]] - points[quads[:, 2:]], axis=2)
    is_flipped = random.choice(
        [np.zeros(len(quads)), random.random(len(quads)) < 0.5, diagonals.argmin(axis=1)],
        p=[0.5, 0.2, 0.3],
    )
    quads = np.where(is_flipped[:, None], np.roll(quads, 1, axis=1), quads)
    return points, np.concatenate((quads[:, :3], quads[:, [0, 2, 3]]))


def generate_part(random: Random) -> Mesh:
    """A machined part: unions and differences of boxes, cylinders and solids of revolution."""
    part = Manifold.cube(random.uniform(0.3, 1, 3), center=True)
    for _ in range(random.integers(3, 12)):
        segments, size = int(random.choice([8, 12, 16, 24, 36])), random.uniform(0.05, 0.35)
        solid = random.choice(
            [
                Manifold.cube(random.uniform(0.1, 0.8, 3), center=True),
                Manifold.cylinder(
                    random.uniform(0.1, 1), size, size * random.choice([1, 1, 0.6]), segments
                ),
                Manifold.sphere(size, segments),
                CrossSection.circle(size / 3, segments // 2).translate((size, 0)).revolve(segments),
            ],
            p=[0.3, 0.5, 0.1, 0.1],
        )
        angles = random.choice([0, 90, 30], 3, p=[0.5, 0.42, 0.08])
        solid = solid.rotate(angles).translate(random.uniform(-0.4, 0.4, 3).round(1))
        part = part + solid if random.random() < 0.6 else part - solid
    if random.random() < 0.5:
        part = part.refine_to_length(random.uniform(0.05, 0.2))
    mesh = part.to_mesh()
    return np.array(mesh.vert_properties[:, :3], float), np.array(mesh.tri_verts, int)


def join_meshes(meshes: list[Mesh]) -> Mesh:
    joined = trimesh.util.concatenate([trimesh.Trimesh(*mesh, process=False) for mesh in meshes])
    return joined.vertices.view(np.ndarray), joined.faces.view(np.ndarray)


def mirror_mesh(mesh: Mesh) -> Mesh:
    """Cut the mesh at its mean x, and weld one half to its mirror image."""
    points, triangles = mesh
    points = points - [points[triangles, 0].mean(), 0, 0]
    triangles = triangles[(points[triangles, 0] > 0).any(axis=1)]
    is_shared = points[:, 0] <= 0
    points[is_shared, 0] = 0
    images = np.where(is_shared[triangles], triangles, triangles + len(points))[:, ::-1]
    return np.vstack((points, points * [-1, 1, 1])), np.vstack((triangles, images))


def split_charts(random: Random, mesh: Mesh) -> Mesh:
    """Duplicate the vertices along the seams of a texture atlas."""
    points, triangles = mesh
    seeds = points[random.choice(triangles.ravel(), random.integers(2, 20))]
    charts = ((points[triangles].mean(axis=1)[:, None] - seeds) ** 2).sum(axis=2).argmin(axis=1)
    return np.tile(points, (len(seeds), 1)), triangles + len(points) * charts[:, None]


def generate_meshes(random: Random) -> list[Mesh]:
    """Return a mesh of each kind. Several derive from one surface, which is the costly part."""
    surface, loft = generate_organic(random), generate_loft(random)
    copies = [
        (Rotation.random(rng=random).apply(loft[0]) + random.normal(size=3), loft[1])
        for _ in range(2)
    ]
    patch = surface[1][surface[0][surface[1][:, 0], 0] < np.quantile(surface[0][:, 0], 0.25)]
    return [
        (surface[0], patch),
        *(simplify_mesh(random, surface) for _ in range(3)),
        relax_mesh(random, surface),
        subdivide_mesh(random, surface),
        join_meshes([*copies, generate_loft(random), generate_loft(random)]),
        generate_loft(random),
        generate_part(random),
    ]
