"""Prediction of a traversal's next step from the steps taken at its nearest neighbours.

Scanners sample in lines, so a step tends to repeat one on an adjacent line. Each of the nearest
earlier points contributes three candidate steps. A log-linear model, trained online by
multiplicative updates, gives each candidate a probability.
"""

import numpy as np

from syntagma.compression.codecs.points.integer_coder import floor_log2
from syntagma.compression.codecs.points.kdtree import MAX_NEIGHBOURS, find_nearest, insert_point
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

NEIGHBOUR_COUNT = MAX_NEIGHBOURS
# Candidate 0 is the consensus of the others, and candidate 1 is the second-last step. Then come,
# per neighbour: its outgoing step, its incoming step reversed, and the step from it to this point.
FIRST_NEIGHBOUR_CANDIDATE = 2
CANDIDATE_COUNT = FIRST_NEIGHBOUR_CANDIDATE + 3 * NEIGHBOUR_COUNT

_FEATURE_COUNT = 3
_LEARNING_RATE = 0.1

STEP_PREDICTOR = define_struct(
    mean_squared_step=np.float64,
    # Whether the traversal has visited the current position before.
    is_revisit=int,
    # From 0 to 7: the quantised probability mass near the consensus.
    agreement=int,
    # Relative to the current point.
    neighbour_offsets=(np.float32, (3, NEIGHBOUR_COUNT)),
    steps=(np.float32, (3, CANDIDATE_COUNT)),
    probabilities=(np.float32, CANDIDATE_COUNT),
    # Squared distances: between the last step and the step that preceded a candidate, and from a
    # candidate's end point to the nearest visited point.
    mismatches=(np.float32, CANDIDATE_COUNT),
    clearances=(np.float32, CANDIDATE_COUNT),
    posteriors=(np.float64, CANDIDATE_COUNT),
    # A candidate's probability is proportional to the product of the weights of its features.
    features=(np.int64, (_FEATURE_COUNT, CANDIDATE_COUNT)),
    weights=(np.float32, (_FEATURE_COUNT, 1024)),
)


def init_step_predictor(predictor: Struct) -> None:
    predictor.weights[:] = 1


@tight_kernel
def get_step(kdtree: Struct, point: int, axis: int) -> int:
    """Return one coordinate of the step that ends at `point`, which is 0 for `point <= 0`."""
    return int(kdtree.points[max(point, 0), axis] - kdtree.points[max(point - 1, 0), axis])


@tight_kernel
def predict_step(predictor: Struct, kdtree: Struct, current: int) -> None:
    """Compute the candidates for the step from point `current`, and insert it in `kdtree`."""
    for axis in range(3):
        kdtree.query[axis] = kdtree.points[current, axis]
    find_nearest(kdtree, NEIGHBOUR_COUNT)
    predictor.is_revisit = kdtree.distances[0] == 0
    if not predictor.is_revisit:
        insert_point(kdtree, current)
    _gather_candidates(predictor, kdtree, current)
    _compute_clearances(predictor)
    _compute_consensus(predictor, _compute_probabilities(predictor))


@tight_kernel
def update_step_predictor(predictor: Struct, kdtree: Struct, point: int) -> None:
    """Raise the feature weights of the candidates near the step that ends at `point`."""
    x = get_step(kdtree, point, 0)
    y = get_step(kdtree, point, 1)
    z = get_step(kdtree, point, 2)
    total = 0.0
    for candidate in range(1, CANDIDATE_COUNT):
        error = _compute_squared_distance(predictor, candidate, x, y, z) + 0.4
        predictor.posteriors[candidate] = predictor.probabilities[candidate] / (error * error)
        total += predictor.posteriors[candidate]
    for candidate in range(1, CANDIDATE_COUNT):
        posterior = predictor.posteriors[candidate] / total
        gain = 1 + _LEARNING_RATE * (posterior - predictor.probabilities[candidate])
        for feature in range(_FEATURE_COUNT):
            value = predictor.features[feature, candidate]
            weight = predictor.weights[feature, value] * gain
            predictor.weights[feature, value] = max(1e-3, min(weight, 1e3))
    clipped = min(x * x + y * y + z * z, 4 * predictor.mean_squared_step + 1)
    predictor.mean_squared_step += (clipped - predictor.mean_squared_step) * 0.03


@tight_kernel
def _gather_candidates(predictor: Struct, kdtree: Struct, current: int) -> None:
    """Collect the candidates. Candidate 0 holds the last step until the consensus replaces it."""
    steps, mismatches = predictor.steps, predictor.mismatches
    for axis in range(3):
        steps[axis, 0] = get_step(kdtree, current, axis)
        steps[axis, 1] = get_step(kdtree, current - 1, axis)
    for rank in range(NEIGHBOUR_COUNT):
        point = kdtree.neighbours[rank]
        forward = FIRST_NEIGHBOUR_CANDIDATE + rank
        backward = forward + NEIGHBOUR_COUNT
        outward = forward + 2 * NEIGHBOUR_COUNT
        mismatches[forward] = mismatches[backward] = mismatches[outward] = 0
        for axis in range(3):
            last_step = steps[axis, 0]
            offset = kdtree.points[point, axis] - kdtree.points[current, axis]
            incoming = get_step(kdtree, point, axis)
            outgoing = get_step(kdtree, min(point + 1, current), axis)
            predictor.neighbour_offsets[axis, rank] = offset
            steps[axis, forward] = outgoing
            steps[axis, backward] = -incoming
            steps[axis, outward] = -offset
            mismatches[forward] += (last_step - incoming) * (last_step - incoming)
            mismatches[backward] += (last_step + outgoing) * (last_step + outgoing)
            mismatches[outward] += (last_step + offset) * (last_step + offset)
        age = min(current - point, 4) + 5 * predictor.is_revisit
        for candidate in (forward, backward, outward):
            predictor.features[0, candidate] = age * CANDIDATE_COUNT + candidate


@tight_kernel
def _compute_clearances(predictor: Struct) -> None:
    steps = predictor.steps
    neighbour_offsets = predictor.neighbour_offsets
    for candidate in range(CANDIDATE_COUNT):
        predictor.clearances[candidate] = 1e30
    for rank in range(NEIGHBOUR_COUNT):
        to_x = neighbour_offsets[0, rank]
        to_y = neighbour_offsets[1, rank]
        to_z = neighbour_offsets[2, rank]
        for candidate in range(CANDIDATE_COUNT):
            x = steps[0, candidate] - to_x
            y = steps[1, candidate] - to_y
            z = steps[2, candidate] - to_z
            squared_distance = x * x + y * y + z * z
            predictor.clearances[candidate] = min(predictor.clearances[candidate], squared_distance)


@tight_kernel
def _compute_probabilities(predictor: Struct) -> int:
    """Compute each candidate's probability, and return the most probable."""
    steps = predictor.steps
    features = predictor.features
    weights = predictor.weights
    scale = 1 / (predictor.mean_squared_step + 0.5)
    total = 0.0
    best = 1
    jump_level = min(floor_log2(2 * scale * _compute_squared_distance(predictor, 0, 0, 0, 0)), 3)
    for candidate in range(1, CANDIDATE_COUNT):
        length = _compute_squared_distance(predictor, candidate, 0, 0, 0) + 0.1
        x, y, z = steps[0, 0], steps[1, 0], steps[2, 0]
        turn = _compute_squared_distance(predictor, candidate, x, y, z)
        group = (candidate + NEIGHBOUR_COUNT - FIRST_NEIGHBOUR_CANDIDATE) // NEIGHBOUR_COUNT
        candidate_kind = group * 2 + predictor.is_revisit
        mismatch_level = min(floor_log2(256 * scale * predictor.mismatches[candidate]), 11)
        clearance_level = min(floor_log2(64 * predictor.clearances[candidate] / length), 7)
        clearance_kind = clearance_level * 2 + predictor.is_revisit
        turn_level = min(floor_log2(16 * scale * turn), 7)
        length_level = min(floor_log2(16 * scale * length), 9)
        features[1, candidate] = (candidate_kind * 12 + mismatch_level) * 8 + turn_level
        features[2, candidate] = (clearance_kind * 10 + length_level) * 4 + jump_level
        probability = (
            weights[0, features[0, candidate]]
            * weights[1, features[1, candidate]]
            * weights[2, features[2, candidate]]
        )
        predictor.probabilities[candidate] = probability
        total += probability
        best = candidate if probability > predictor.probabilities[best] else best
    for candidate in range(1, CANDIDATE_COUNT):
        predictor.probabilities[candidate] /= total
    return best


@tight_kernel
def _compute_consensus(predictor: Struct, best: int) -> None:
    """Set candidate 0 to the weighted mean of the candidates near `best`, which reduces noise."""
    steps = predictor.steps
    squared_radius = 0.15 * _compute_squared_distance(predictor, best, 0, 0, 0) + 4
    best_x, best_y, best_z = steps[0, best], steps[1, best], steps[2, best]
    x = y = z = total = 0.0
    for candidate in range(1, CANDIDATE_COUNT):
        distance = _compute_squared_distance(predictor, candidate, best_x, best_y, best_z)
        probability = predictor.probabilities[candidate] * (distance < squared_radius)
        x += probability * steps[0, candidate]
        y += probability * steps[1, candidate]
        z += probability * steps[2, candidate]
        total += probability
    steps[0, 0] = x / total
    steps[1, 0] = y / total
    steps[2, 0] = z / total
    predictor.probabilities[0] = total / 32
    predictor.agreement = min(int(8 * total * total), 7)


@tight_kernel
def _compute_squared_distance(
    predictor: Struct, candidate: int, x: float, y: float, z: float
) -> float:
    """Return the squared distance between a candidate and the step (x, y, z)."""
    steps = predictor.steps
    dx = steps[0, candidate] - float(x)
    dy = steps[1, candidate] - float(y)
    dz = steps[2, candidate] - float(z)
    return float(dx * dx + dy * dy + dz * dz)
