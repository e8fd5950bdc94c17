"""The parts of the `interleaved` and `octree` codecs, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import expit, softmax

from syntagma.compression.codecs.points import kriging, lifting, network, network_coder, traversal
from syntagma.compression.codecs.points.network import BATCH_SIZE, MAX_FEATURES, WIDTH
from syntagma.compression.entropy.arithmetic_coder import finish_encoding, init_coder
from syntagma.core.jit.structs import allocate_struct

FEATURE_COUNT = 20
ANCHORS, SCALES = np.linspace(0, 60, 12), np.resize([9.0, -14.0], 12)


def compute_loss(weights, features, value):
    """Return the nats of `value` in `range(64)`, under the mixture that `weights` predict."""
    outputs = features @ weights[:FEATURE_COUNT]
    for layer in weights[MAX_FEATURES:].reshape(-1, WIDTH, WIDTH):
        outputs = np.maximum(outputs, 0) @ layer
    logits, shifts, widths = outputs[:36].reshape(3, 12)
    deviations = (np.arange(65)[:, None] - 0.5 - ANCHORS) / (np.abs(SCALES) * np.exp(widths) + 0.02)
    cdf = expit(deviations - 3 * shifts * np.sign(SCALES)) @ softmax(logits)
    return -np.log((cdf[value + 1] - cdf[value]) / (cdf[-1] - cdf[0]))


def test_code_coordinate_has_the_mixture_code_length_and_gradient():
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.1, (network.WEIGHT_ROWS, WIDTH))
    examples = [(random.normal(size=FEATURE_COUNT), n % 64) for n in range(0, 7 * BATCH_SIZE, 7)]
    networks, state = network.create_networks(weights), allocate_struct(network_coder.NETWORK_CODER)
    init_coder(state.coder)
    state.anchors[:], state.scales[:], networks.feature_count = ANCHORS, SCALES, FEATURE_COUNT
    for features, value in examples:
        networks.features[:FEATURE_COUNT] = features
        assert network_coder.code_coordinate(state, networks, 0, value, 0, 64) == value

    def compute_total(weights):
        return sum(compute_loss(weights, *example) for example in examples)

    expected_size = compute_total(weights) / np.log(256)
    assert len(finish_encoding(state.coder)) == pytest.approx(expected_size, abs=1.5)
    # After one batch, Adam's first moment is a fifth of the gradient.
    gradient = 5 * networks.first_moments[0]
    slope = (compute_total(weights + 1e-6 * gradient) - compute_total(weights)) / 1e-6
    assert slope == pytest.approx((gradient**2).sum(), rel=0.03)
    assert compute_total(networks.weights[0]) < compute_total(weights)


def test_predict_height_equals_the_gaussian_process_mean():
    state = allocate_struct(kriging.KRIGING)
    state.offsets[:10] = np.random.default_rng(0).integers(-400, 400, size=(10, 3))
    plane = state.offsets[:, :2] * np.sqrt(0.25 / (1 + (state.offsets**2).sum() / 10))
    distances = ((plane[:, None] - plane) ** 2).sum(axis=2)
    covariance = 100 * (1 + plane @ plane.T) + 1 / (1 + distances) + 0.03 * np.eye(11)
    expected = covariance[10, :10] @ np.linalg.solve(covariance[:10, :10], state.offsets[:10, 2])
    assert kriging.predict_height(state, 0.03)[0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_lift_point_is_invertible_and_follows_the_frame(seed):
    random = np.random.default_rng(seed)
    frame, point = Rotation.random(rng=random).as_matrix(), random.integers(-(2**30), 2**30, 3)
    shears = lifting.build_lifting.__wrapped__(frame)
    lifted = lifting.lift_point.__wrapped__(shears, point)
    assert list(lifting.restore_point.__wrapped__(shears, *lifted)) == list(
        point[list(shears.axes)]
    )
    assert np.multiply(lifted[:2], shears.units) == pytest.approx(frame[[1, 0]] @ point, abs=1.5)


def test_sort_in_morton_order_matches_interleaved_strings():
    random = np.random.default_rng(0)
    cells = np.int32(random.integers(2**30, size=(300, 3)) >> random.integers(30, size=(300, 1)))
    keys = [list(zip(*(f"{value:030b}" for value in cell), strict=True)) for cell in cells]
    expected = sorted(range(len(cells)), key=keys.__getitem__)
    assert np.array_equal(traversal.sort_in_morton_order(cells), cells[expected])
