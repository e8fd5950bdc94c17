"""Sizes, speeds and memory of the compressor of 3D scans, beside Draco at its highest level."""

import lzma
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

import syntagma
from benchmarks import _point_inputs as inputs
from benchmarks._inputs import generate_terrain
from benchmarks._point_inputs import SCAN_FILES, Mesh, Scans
from benchmarks.harness import (
    Case,
    Entry,
    Measurement,
    Quality,
    SkippedMeasurement,
    Target,
    get_data_path,
    get_scratch_directory,
    run_command,
)
from syntagma import points
from syntagma.core.io import files
from syntagma.points.cloud import ListColumn

_OUR_OPTIONS = {"default": {}, "--fast": {"fast": True}, "--method rico": {"method": "rico"}}

Encoder = Callable[[Any, int], bytes]
Decoder = Callable[[bytes], Any]


def _encode_draco(positions: np.ndarray, bits: int) -> bytes:
    import DracoPy

    return DracoPy.encode(positions, quantization_bits=bits, compression_level=10)


def _decode_draco(archive: bytes) -> np.ndarray:
    import DracoPy

    return DracoPy.decode(archive).points


def _encode_ours(positions: np.ndarray, bits: int, **options: Any) -> bytes:
    # Draco does not keep the order either.
    return points.compress(positions, bits=bits, keep_order=False, **options)


_CODECS: dict[str, tuple[Encoder, Decoder]] = {
    "Draco": (_encode_draco, _decode_draco),
    **{
        name: (partial(_encode_ours, **options), points.decompress)
        for name, options in _OUR_OPTIONS.items()
    },
}


def _encode_all(encode: Encoder, bits: int, sources: dict[str, Any]) -> dict[str, bytes]:
    return {name: encode(source, bits) for name, source in sources.items()}


def _measure_bits_per_point(
    decode: Decoder, bits: int, scans: Scans, archives: dict[str, bytes]
) -> Quality:
    """Each archive must decode to points within half a step of the scan's, and the reverse."""
    for name, positions in scans.items():
        restored = decode(archives[name])
        step = np.ptp(positions, axis=0).max() / (2**bits - 1)
        for queries, targets in ((positions, restored), (restored, positions)):
            # Draco's float32 arithmetic has a slightly larger error.
            assert cKDTree(targets).query(queries, p=np.inf)[0].max() < 0.55 * step, name
    return {name: 8 * len(archives[name]) / len(positions) for name, positions in scans.items()}


def _make_size_entry(name: str, read: Callable[[], Scans], bits: int) -> Entry:
    encode, decode = _CODECS[name]
    measure = partial(_measure_bits_per_point, decode, bits)
    return Entry(name, read, partial(_encode_all, encode, bits), measure, False, repeat_count=1)


def _make_size_case(bits: int, *, shuffled: bool = False) -> Case:
    read = partial(inputs.read_scans, shuffled=shuffled)
    entries = [_make_size_entry(name, read, bits) for name in _CODECS]
    targets = [
        Target(
            "smaller than Draco on every scan",
            lambda draco, ours, *_: min(_compute_gains(draco, ours)) > 1,
        ),
        Target(
            "1.4 times smaller overall",
            lambda draco, ours, *_: _compute_mean_gain(draco, ours) >= 1.4,
        ),
        Target(
            "--fast smaller overall",
            lambda draco, _, fast, __: _compute_mean_gain(draco, fast) > 1,
        ),
    ]
    title = f"Bits per point at {bits} bits" + ", shuffled" * shuffled
    return Case(title, entries, targets if bits in (11, 14) else (), needs_data=True)


def _make_speed_case(scan: str, read: Callable[[], Scans], *, decoding: bool) -> Case:
    def prepare(encode: Encoder) -> Any:
        return encode(read()[scan], 14) if decoding else read()[scan]

    def get_microseconds(measured: Measurement) -> float:
        return 1e6 * measured.cpu_seconds / len(read()[scan])

    entries = [
        Entry(name, partial(prepare, encode), decode if decoding else partial(encode, bits=14))
        for name, (encode, decode) in _CODECS.items()
    ]
    targets = [
        Target("20 µs a point", lambda _, default, *__: get_microseconds(default) <= 20),
        Target("--fast 5 µs a point", lambda _, __, fast, ___: get_microseconds(fast) <= 5),
    ]
    title = f"Speed of {'decompressing' if decoding else 'compressing'} {scan} at 14 bits"
    return Case(title, entries, targets, needs_data=True)


def _write_terrain(count: int) -> Path:
    points.write(generate_terrain(count), path := get_scratch_directory("points") / "terrain.ply")
    return path


def _run_round_trip(path: Path, *options: str) -> Quality:
    run_command("compress", path, "--precision", 0.01, "--no-keep-order", "--force", *options)
    run_command("decompress", f"{path}.synz", "-o", path.with_name("back.ply"))
    return {"archive bytes": Path(f"{path}.synz").stat().st_size}


def _make_command_entry(name: str, count: int, *options: str) -> Entry:
    return Entry(
        name,
        partial(_write_terrain, count),
        lambda path: _run_round_trip(path, *options),
        lambda _, sizes: sizes,
        # The smallest run compiles for all.
        warm_up=count < 10**6,
        repeat_count=1,
        thread_count=2,
        whole_process=True,
    )


def _read_files() -> dict[str, bytes]:
    return {
        name: files.read_bytes(get_data_path(f"points/{file}")) for name, file in SCAN_FILES.items()
    }


def _encode_draco_mesh(mesh: Mesh, bits: int) -> bytes:
    import DracoPy

    return DracoPy.encode(*mesh, quantization_bits=bits, compression_level=10)


def _encode_our_mesh(mesh: Mesh, bits: int) -> bytes:
    positions, triangles = mesh
    indices = ListColumn(np.full(len(triangles), 3, np.uint8), triangles.ravel())
    cloud = points.Cloud(positions, elements={"face": {"vertex_indices": indices}})
    return _encode_ours(cloud, bits)


def _decode_draco_corners(archive: bytes) -> np.ndarray:
    import DracoPy

    mesh = DracoPy.decode(archive)
    return mesh.points[mesh.faces]


def _decode_our_corners(archive: bytes) -> np.ndarray:
    cloud = points.decompress(archive)
    return cloud.positions[cloud.elements["face"]["vertex_indices"].values.reshape(-1, 3)]


def _measure_bits_per_vertex(
    decode: Decoder, meshes: dict[str, Mesh], archives: dict[str, bytes]
) -> Quality:
    """Each triangle must come back, with its centroid within half a step."""
    for name, (positions, triangles) in meshes.items():
        centroids = decode(archives[name]).mean(axis=1, dtype=np.float64)
        expected = positions[triangles].mean(axis=1, dtype=np.float64)
        error = cKDTree(centroids).query(expected, p=np.inf)[0].max()
        assert error < 0.55 * np.ptp(positions, axis=0).max() / (2**14 - 1), name
    return {name: 8 * len(archives[name]) / len(mesh[0]) for name, mesh in meshes.items()}


def _compute_gains(peer: Measurement, ours: Measurement, *_: Measurement) -> list[float]:
    return [peer.quality[name] / ours.quality[name] for name in peer.quality]


def _compute_mean_gain(*runs: Measurement) -> float:
    return geometric_mean(_compute_gains(*runs))


def _tabulate_gains(runs: Sequence[Measurement]) -> list[list[Any]]:
    """A row for each input, with the peer's size, ours and their ratio."""
    if skipped := [run.reason for run in runs if isinstance(run, SkippedMeasurement)]:
        return [["Skipped"], skipped[:1]]
    (peer, ours), gains = runs, _compute_gains(*runs)
    rows = zip(peer.quality, peer.quality.values(), ours.quality.values(), gains, strict=True)
    summaries = {"geometric mean": geometric_mean, "median": median, "minimum": min}
    return [
        ["", "Peer", "Default", "Gain"],
        *map(list, rows),
        *([name, "", "", summarise(gains)] for name, summarise in summaries.items()),
        ["CPU seconds", peer.cpu_seconds, ours.cpu_seconds, ""],
    ]


def _make_mesh_case(title: str, read: Callable[[], dict[str, Mesh]]) -> Case:
    entries = [
        Entry(
            name,
            read,
            partial(_encode_all, encode, 14),
            partial(_measure_bits_per_vertex, decode),
            warm_up=False,
            repeat_count=1,
        )
        for name, encode, decode in (
            ("Draco", _encode_draco_mesh, _decode_draco_corners),
            ("default", _encode_our_mesh, _decode_our_corners),
        )
    ]
    targets = [
        Target("1.2 times smaller", lambda *runs: _compute_mean_gain(*runs) >= 1.2),
        Target("1.1 times smaller on each", lambda *runs: min(_compute_gains(*runs)) >= 1.1),
    ]
    return Case(f"{title}: bits per vertex at 14 bits", entries, targets, True, _tabulate_gains)


def _make_scan_case(title: str, read: Callable[[], Scans], target: Target) -> Case:
    entries = [_make_size_entry(name, read, 14) for name in ("Draco", "default")]
    return Case(f"{title}: bits per point at 14 bits", entries, [target], table=_tabulate_gains)


def _compute_plane_entropy(cell_count: int = 4**14, point_count: int = 20_000) -> float:
    """The bits per point of a random subset of the cells of a plane, which no code can beat."""
    return float(
        np.log2((cell_count - np.arange(point_count)) / np.arange(1, point_count + 1)).mean()
    )


def _read_autzen(level: int | None = None) -> bytes:
    """The LAZ file, or its archive at `level`."""
    data = files.read_bytes(get_data_path(f"points/{SCAN_FILES['autzen']}"))
    return syntagma.compress(data, level=level) if level else data


def _compress_verified(data: bytes) -> bytes:
    archive = syntagma.compress(data)
    assert syntagma.decompress(archive) == data
    return archive


def _decode_with_lazrs(data: bytes) -> object:
    import laspy

    return laspy.read(data, laz_backend=laspy.LazBackend.Lazrs)


def _measure_input(data: bytes, _: object) -> Quality:
    return {"bytes": len(data)}


def _make_file_entry(
    name: str, read: Callable[[], Any], compress: Callable[[bytes], bytes]
) -> Entry:
    def measure_sizes(contents: dict[str, bytes]) -> Quality:
        return {name: len(compress(data)) for name, data in contents.items()}

    return Entry(name, read, measure_sizes, lambda _, sizes: sizes, False, repeat_count=1)


_SCAN_TARGET = Target("1.4 times smaller", lambda *runs: _compute_mean_gain(*runs) >= 1.4)
_SURVEY_TARGET = Target("20% smaller", lambda *runs: _compute_mean_gain(*runs) >= 1.25)

CASES = [
    _make_scan_case("Held-out scans", inputs.read_held_out_scans, _SCAN_TARGET),
    _make_scan_case("Held-out meshes, resampled", inputs.resample_held_out_meshes, _SCAN_TARGET),
    _make_scan_case(
        "A plane, sampled at random",
        inputs.sample_plane,
        Target(
            f"within 2% of its entropy, {_compute_plane_entropy():.2f} bits",
            lambda _, ours: ours.quality["plane"] < 1.02 * _compute_plane_entropy(),
        ),
    ),
    _make_mesh_case("Five meshes", inputs.read_meshes),
    _make_mesh_case("Held-out meshes", inputs.read_held_out_meshes),
    _make_mesh_case("Held-out meshes, simplified", inputs.simplify_held_out_meshes),
    Case(
        "Held-out LAZ files: bytes, losslessly",
        [
            _make_file_entry("LAZ", inputs.read_held_out_surveys, bytes),
            _make_file_entry("default", inputs.read_held_out_surveys, _compress_verified),
        ],
        [_SURVEY_TARGET],
        table=_tabulate_gains,
    ),
    Case(
        "Lossless LAZ: size, and time to decompress 110,000 points",
        [
            Entry("lazrs", _read_autzen, _decode_with_lazrs, _measure_input),
            Entry("default", partial(_read_autzen, 3), syntagma.decompress, _measure_input),
            Entry("--level 1", partial(_read_autzen, 1), syntagma.decompress, _measure_input),
        ],
        [
            _SURVEY_TARGET,
            Target("500,000 points a second", lambda _, __, fast: fast.cpu_seconds <= 0.22),
        ],
        needs_data=True,
    ),
    *(_make_size_case(bits) for bits in (11, 14, 9, 17)),
    *(_make_size_case(bits, shuffled=True) for bits in (11, 14)),
    # A scan in no useful order, one whose own order is tried too, and one for the octree.
    *(
        _make_speed_case(scan, read, decoding=decoding)
        for scan, read in (
            ("igea", inputs.read_scans),
            ("autzen", inputs.read_scans),
            ("plane", inputs.sample_plane),
        )
        for decoding in (False, True)
    ),
    Case(
        "Whole files, with attributes and faces",
        [
            _make_file_entry(name, _read_files, compress)
            for name, compress in {
                "xz": lzma.compress,
                "--bits 14": partial(syntagma.compress, bits=14, keep_order=False),
            }.items()
        ],
        needs_data=True,
    ),
    Case(
        "Large scans: compress and decompress as commands",
        [
            _make_command_entry("100,000 points", 10**5),
            _make_command_entry("1 million points", 10**6),
            _make_command_entry("10 million points", 10**7),
            _make_command_entry("10 million points, --fast", 10**7, "--fast"),
        ],
        [
            Target("under 4 GB", lambda *runs: max(run.megabytes for run in runs) < 4000),
            Target("about linear", lambda _, one, ten, __: ten.cpu_seconds < 12 * one.cpu_seconds),
        ],
    ),
]
