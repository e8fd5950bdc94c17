"""Distance-weighted k-nearest-neighbour voting, and the calibration of a rejection threshold."""

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError
from syntagma.handwriting.algorithms.matching import SearchResult

# The index of the matched example, and its distance.
type Match = tuple[int, float]

# An example that is 4% farther than another has half its vote.
_VOTE_POWER = 16
_REJECT_QUANTILE = 0.9
_REJECT_FRACTION_OF_MEDIAN = 0.85
# A smaller distance is a duplicate image, which says nothing about variation in handwriting.
_DUPLICATE_DISTANCE = 1e-6


def select_by_vote(neighbours: SearchResult, label_codes: Int32Array) -> Match:
    """Return the nearest example of the class with the largest weighted vote."""
    indices, distances = neighbours
    classes = label_codes[indices]
    votes = ((distances[0] + 1e-9) / (distances + 1e-9)) ** _VOTE_POWER
    best = np.bincount(classes, votes)[classes].argmax()
    return int(indices[best]), float(distances[best])


def calibrate_reject_distance(matches: dict[int, Match], label_codes: Int32Array) -> float:
    """`matches` has the leave-one-out match of some examples, by their indices."""
    outcomes = [
        (distance, label_codes[match] == label_codes[index])
        for index, (match, distance) in matches.items()
        if distance > _DUPLICATE_DISTANCE
    ]
    if not outcomes:
        raise InputError("too few distinct examples to calibrate on; give `reject` a distance")
    correct_distances = [distance for distance, is_correct in outcomes if is_correct]
    if 2 * len(correct_distances) >= len(outcomes):
        return float(np.quantile(correct_distances, _REJECT_QUANTILE))
    return _REJECT_FRACTION_OF_MEDIAN * float(np.median([distance for distance, _ in outcomes]))
