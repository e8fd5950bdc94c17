"""The scans, meshes and surveys of the `points` benchmarks.

Those that no tuning saw are the sample data of CGAL and lidR, which their package managers fetch.
"""

import io
import subprocess
import tarfile
from pathlib import Path

import numpy as np

from benchmarks.harness import MissingPeerError, get_data_path, get_scratch_directory
from syntagma import points

type Scans = dict[str, np.ndarray]
type Mesh = tuple[np.ndarray, np.ndarray]

# The models were tuned without the last two, and never at 17 bits.
SCAN_FILES = {
    "bunny": "stanford-bunny-ascii-mesh.ply.xz",
    "autzen": "autzen-airborne-lidar.laz",
    "room": "room-laser-scan.ply.xz",
    "kinect": "kinect-frame.ply.xz",
    "horse": "horse.ply",
    "igea": "igea.ply.xz",
}
_MESH_FILES = {
    **{name: f"records/{name}.obj.xz" for name in ("nefertiti", "cow", "fandisk", "horse")},
    "bunny": f"points/{SCAN_FILES['bunny']}",
}
_CGAL_SCANS = ("b9_training.ply", "building.ply", "hippo1.ply", "kitten.xyz", "radar.xyz")
_SURVEYS = ("Megaplot", "MixedConifer", "Topography", "dbh")


def _run_package_manager(directory: Path, *command: str) -> None:
    try:
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise MissingPeerError(f"{command[0]} cannot fetch the sample data") from error


def _fetch_cgal_data() -> Path:
    directory = get_scratch_directory("cgal")
    if not (directory / "data").exists():
        _run_package_manager(directory, "apt-get", "download", "libcgal-demo")
        _run_package_manager(directory, "dpkg", "-x", next(directory.glob("*.deb")).name, ".")
        with tarfile.open(directory / "usr/share/doc/libcgal-dev/data.tar.gz") as archive:
            archive.extractall(directory)
    return directory / "data"


def read_held_out_surveys() -> dict[str, bytes]:
    prefix = get_scratch_directory("lidr") / "environment"
    if not prefix.exists():
        options = "--yes", "--no-deps", "--channel=conda-forge", f"--prefix={prefix}"
        _run_package_manager(prefix.parent, "micromamba", "create", *options, "r-lidr")
    directory = prefix / "lib/R/library/lidR/extdata"
    return {name: (directory / f"{name}.laz").read_bytes() for name in _SURVEYS}


def _move_to_origin(positions: np.ndarray) -> np.ndarray:
    """Draco computes in 32-bit floats, which cannot hold map coordinates."""
    return np.array(positions - positions.min(axis=0), np.float32)


def read_scans(*, shuffled: bool = False) -> Scans:
    """Positions alone. Draco takes no rows that are not finite."""
    scans = {}
    for name, file in SCAN_FILES.items():
        positions = points.read(get_data_path(f"points/{file}")).positions
        positions = positions[np.isfinite(positions).all(axis=1)]
        positions = _move_to_origin(positions) if name == "autzen" else positions
        order = np.random.default_rng(0).permutation(len(positions)) if shuffled else slice(None)
        scans[name] = positions[order].astype(np.float32)
    return scans


def read_held_out_scans() -> Scans:
    import laspy

    directory = _fetch_cgal_data() / "points_3"
    scans = {Path(file).stem: points.read(directory / file).positions for file in _CGAL_SCANS}
    scans |= {
        name: laspy.read(io.BytesIO(data)).xyz
        for name, data in read_held_out_surveys().items()
        if name != "dbh"
    }
    return {name: _move_to_origin(positions) for name, positions in scans.items()}


def resample_held_out_meshes() -> Scans:
    import trimesh

    scans = {}
    for name in ("armadillo", "camel", "turbine"):
        mesh = trimesh.load_mesh(_fetch_cgal_data() / f"meshes/{name}.off", process=False)
        scans[f"{name}, random"] = trimesh.sample.sample_surface(mesh, 20_000, seed=1)[0]
        scans[f"{name}, even"] = trimesh.sample.sample_surface_even(mesh, 20_000, seed=1)[0]
    return {name: _move_to_origin(positions) for name, positions in scans.items()}


def sample_plane() -> Scans:
    return {"plane": _move_to_origin(np.random.default_rng(1).random((20_000, 3)) * [1, 1, 0])}


def _merge_vertices(positions: np.ndarray, triangles: np.ndarray) -> Mesh:
    """Merge equal vertices, and drop unused ones and degenerate triangles, as Draco does."""
    distinct, indices = np.unique(positions.astype(np.float32), axis=0, return_inverse=True)
    triangles = indices[triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    used, indices = np.unique(triangles, return_inverse=True)
    return distinct[used], indices.reshape(-1, 3).astype(np.int32)


def read_meshes() -> dict[str, Mesh]:
    clouds = {name: points.read(get_data_path(file)) for name, file in _MESH_FILES.items()}
    return {
        name: _merge_vertices(
            cloud.positions, cloud.elements["face"]["vertex_indices"].values.reshape(-1, 3)
        )
        for name, cloud in clouds.items()
    }


def read_held_out_meshes() -> dict[str, Mesh]:
    """Every OFF file of 20 kB to 2 MB, but for versions of the meshes above."""
    import trimesh

    meshes = {}
    for path in sorted((_fetch_cgal_data() / "meshes").glob("*.off")):
        if 20_000 < path.stat().st_size < 2e6 and not path.stem.startswith(tuple(_MESH_FILES)):
            mesh = trimesh.load_mesh(path, process=False)
            meshes[path.stem] = _merge_vertices(np.array(mesh.vertices), np.array(mesh.faces))
    return meshes


def simplify_held_out_meshes() -> dict[str, Mesh]:
    """Quadric simplification leaves no symmetry and no regular connectivity."""
    import fast_simplification
    import trimesh

    meshes = {}
    for name in ("armadillo", "bear", "diplodocus", "man"):
        mesh = trimesh.load_mesh(_fetch_cgal_data() / f"meshes/{name}.off")
        for count in (500, 3000):
            simplified = fast_simplification.simplify(
                mesh.vertices, mesh.faces, target_count=2 * count
            )
            meshes[f"{name}, {count}"] = _merge_vertices(*simplified)
    return meshes
