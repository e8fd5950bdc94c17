"""Round trips of arrays and clouds: the error bound holds, and nothing else changes."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import syntagma
from syntagma import InputError, points
from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from tests.points import samples
from tests.points.samples import add_row_attribute, restore_original_order

METHODS = [{}, {"fast": True}, {"method": "rico"}]
SHAPES = {
    "none": np.zeros((0, 3)),
    "one": np.array([[1.5, -2, 1e9]]),
    "equal": np.full((500, 3), 0.1),
    "line": np.outer(np.arange(500), [1, 2, -3.0]),
    "two clusters": np.concatenate((samples.make_saddle(9), samples.make_saddle(9) + 1e7)),
    "map in floats": (samples.make_saddle() * 9 + [636000, 849000, 400]).astype(np.float32),
    "map in doubles": samples.make_saddle() / 3 + [636000, 5849000, 400],
    "halves": samples.make_saddle().astype(np.float16),
    "bytes": (samples.make_saddle() * 900).astype(int).astype(np.uint8),
    "tiny": samples.make_saddle() * 1e-40,
}

for_each_method = pytest.mark.parametrize("options", METHODS, ids=["walk", "fast", "rico"])


def round_trip(cloud, **options):
    return points.decompress(points.compress(cloud, **options))


def compute_half_step(positions, bits):
    return (
        np.ptp(positions.astype(float), axis=0).max() / (2**bits - 1) / 2 if len(positions) else 0
    )


@for_each_method
@pytest.mark.parametrize("shape", SHAPES)
def test_quantisation_error_is_at_most_half_a_step(shape, options):
    positions = SHAPES[shape]
    for bits in (1, 9, 30):
        restored = restore_original_order(
            round_trip(add_row_attribute(positions), bits=bits, keep_order=False, **options)
        )
        assert restored.dtype == positions.dtype
        errors = np.abs(restored.astype(float) - positions)
        assert errors.max(initial=0) <= compute_half_step(positions, bits) * (1 + 2e-6)


@given(
    arrays(np.float32, st.tuples(st.integers(1, 40), st.just(3))),
    st.integers(1, 30),
    st.sampled_from(METHODS),
)
def test_quantisation_bounds_any_floats_and_preserves_non_finite_rows(scan, bits, options):
    restored = round_trip(scan, bits=bits, force=True, **options)
    finite = np.isfinite(scan).all(axis=1)
    assert restored[~finite].tobytes() == scan[~finite].tobytes()
    errors = np.abs(restored[finite].astype(float) - scan[finite])
    assert errors.max(initial=0) <= compute_half_step(scan[finite], bits)


def test_bits_count_steps_as_draco_does():
    line = np.outer(np.linspace(2, 9, 999), [1, 0, 0])
    assert np.unique(round_trip(line, bits=3)[:, 0]).tolist() == [2, 3, 4, 5, 6, 7, 8, 9]


def test_precision_gives_multiples_and_is_idempotent():
    once = round_trip([[636896.324, 0.996, -1.004], [636890.0, 5.556, 0]], precision=0.01)
    assert sorted(once.tolist()) == [[636890, 5.56, 0], [636896.32, 1, -1]]
    assert sorted(round_trip(once, precision=0.01).tolist()) == sorted(once.tolist())


def test_compress_is_lossless_by_default():
    scan = samples.make_saddle() / 3
    assert round_trip(scan).tobytes() == scan.tobytes()


@for_each_method
def test_attributes_of_any_type_follow_their_points(options):
    rng = np.random.default_rng(0)
    scan = rng.permutation(samples.make_saddle(9))
    types = ["u1", "i2", ">u4", "i8", "f2", "f4", "f8"]
    columns = {t: np.frombuffer(rng.bytes(len(scan) * int(t[-1])), t) for t in types}
    columns |= {"decimals": -scan[:, 0].round(2), "flag": scan[:, 0] > 2}
    columns |= {"text": [f'é\n"{row}' for row in range(len(scan))], "row": np.arange(len(scan))}
    cloud = points.Cloud(scan, columns)
    restored = round_trip(cloud, bits=8, keep_order=False, **options).attributes
    inverse_order = np.argsort(restored["row"])
    assert (inverse_order != np.arange(len(scan))).any()
    for name, values in cloud.attributes.items():
        assert restored[name].dtype == values.dtype
        np.testing.assert_array_equal(restored[name][inverse_order], values)
    assert np.signbit(restored["decimals"]).all()


@pytest.mark.parametrize("width", [4, 31, 64])
def test_compress_keeps_grid_order(width):
    y, x = np.mgrid[:37, :width]
    grid = np.stack((x, y, (x * y) % 3 / 8), axis=-1)
    assert (round_trip(grid, precision=1 / 8, keep_order=False, method="rico") == grid).all()
    rows = grid.reshape(-1, 3)
    assert (round_trip(rows, precision=1 / 8, keep_order=False, method="rico") == rows).all()


@pytest.mark.parametrize("keep_order", [False, True])
def test_compress_is_independent_of_threads_and_executor(keep_order):
    scan = samples.make_saddle(int(MAX_POINTS**0.5) + 5)
    options = {"precision": 1 / 64, "fast": True, "keep_order": keep_order}
    archive = points.compress(scan, **options)
    with syntagma.use_threads(1), ThreadPoolExecutor(2) as executor:
        assert points.compress(scan, executor=executor, **options) == archive
        restored = points.decompress(archive, executor=executor)
    if not keep_order:
        scan, restored = (rows[np.lexsort(rows.T)] for rows in (scan, restored))
    assert (restored == scan).all()


@pytest.mark.parametrize(
    ("scan", "options", "message"),
    [
        (samples.make_saddle(), {"precision": 1e-12}, "too small for points"),
        (samples.make_saddle(), {"precision": 1e-320}, "too small for points"),
        (samples.make_saddle(), {"precision": float("nan")}, "above 0"),
        (samples.make_saddle(), {"bits": 0}, "from 1 to 30"),
        (samples.make_saddle(), {"bits": 8, "precision": 1}, "only one"),
        (samples.make_saddle(), {"bits": 8, "method": "ppm"}, "one of walk, rico"),
        (samples.make_saddle(), {"method": "rico"}, "needs `bits` or `precision`"),
        ([[-1e308, 0, 0], [1e308, 0, 0]], {"bits": 8}, "too large"),
        (np.zeros((5, 4)), {"bits": 8}, r"shape \(n, 3\)"),
        ([[1, 2, 3], [4]], {"bits": 8}, "rows of three"),
        ([["a", "b", "c"]], {"bits": 8}, "must be numbers"),
    ],
)
def test_compress_rejects_invalid_arguments(scan, options, message):
    with pytest.raises(InputError, match=message):
        points.compress(scan, **options)


def test_clouds_and_archives_pickle_and_draw():
    cloud = pickle.loads(pickle.dumps(samples.make_attributed_cloud()))
    assert repr(cloud) == "<153 points with red, time, name>"
    archive = pickle.loads(pickle.dumps(syntagma.Archive(points.compress(cloud, bits=9))))
    assert archive._repr_html_().count("<svg") == 2


def test_compress_keeps_order_by_default():
    scan = samples.make_saddle()
    assert (round_trip(scan, precision=1 / 64, fast=True) == scan).all()


@pytest.mark.parametrize("extents", [(0.01, 0.01, 60), (2, 1, 900), (0.01, 0.02, 0)])
def test_compress_rejects_coarse_step_for_degrees(extents):
    scan = np.random.default_rng(0).random((50, 3)) * extents + [-122.4, 37.7, 5]
    with pytest.raises(InputError, match="look like degrees"):
        points.compress(scan, precision=0.01, fast=True)
    assert np.abs(round_trip(scan, precision=1e-6, fast=True) - scan).max() < 1e-6
    assert len(round_trip(scan, precision=0.01, fast=True, force=True)) == 50


def test_compress_accepts_tall_object_at_origin():
    mast = np.random.default_rng(0).uniform([-0.2, -0.2, 0], [0.2, 0.2, 30], (50, 3))
    assert np.abs(round_trip(mast, precision=0.01, fast=True) - mast).max() <= 0.005
