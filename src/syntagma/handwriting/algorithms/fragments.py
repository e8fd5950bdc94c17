"""Cutting a text line into fragments at the gaps of its core, and scoring each cut."""

from itertools import pairwise

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.handwriting.algorithms.page_ink import PITCH, PageInk
from syntagma.handwriting.algorithms.text_lines import TextLine

# Lengths are in line pitches. Offsets are below the centre of the line.
_MIN_GAP, _CORE_RADIUS, _BODY_RADIUS = 0.09, 0.12, 0.25
_MAX_MARK_DISTANCE, _MIN_MARK_OFFSET, _MAX_MARK_OFFSET = 0.3, -0.5, 0.3
_SLANTS = np.linspace(-0.6, 1.4, 21)
# Log-odds of a word boundary. The weights are for the horizontal gap in the core, in the body and
# in all ink, and for the Euclidean distance, each clipped to `_GAP_RANGE`.
_GAP_WEIGHTS, _GAP_RANGE = np.array([4.2, 4.9, -3.7, 12.3]), (-0.2, 0.4)
_CURSIVE_BIAS, _SYMBOL_BIAS, _BRIDGE_WEIGHT = -2.9, -1.5, 1.7


def estimate_slant(ink: PageInk, lines: list[TextLine]) -> float:
    """Return the shear that maximises the squared column sums."""
    scores = np.zeros(len(_SLANTS))
    for pixels, offsets in lines:
        xs, ys = ink.xs[pixels[::3]], offsets[::3]
        for index, slant in enumerate(_SLANTS):
            columns = np.rint(xs + slant * ys).astype(np.intp)
            scores[index] += np.square(np.bincount((columns - columns.min()) // 2)).sum()
    return float(_SLANTS[scores.argmax()])


def split_line(
    ink: PageInk, line: TextLine, slant: float, *, is_cursive: bool
) -> tuple[list[Int64Array], Float64Array]:
    """Return each fragment's pixels, from the left, and the score of each cut between them.

    Only cursive writing is cut inside a connected component.
    """
    positions, offsets = (ink.xs[line.pixels] + slant * line.offsets) / PITCH, line.offsets / PITCH
    components = np.unique(ink.components[line.pixels], return_inverse=True)[1]
    if not (is_core := (np.abs(offsets) < _CORE_RADIUS) & ink.is_strong[line.pixels]).any():
        return [], np.empty(0)
    lefts, rights = _compute_ranges(positions, components, is_core)
    core = np.sort(positions[is_core])
    cuts = (core[:-1] + core[1:])[np.diff(core) > _MIN_GAP] / 2
    is_bridged = ((lefts < cuts[:, None]) & (cuts[:, None] < rights)).any(axis=1)
    if not is_cursive:
        cuts, is_bridged = cuts[~is_bridged], is_bridged[~is_bridged]
    # Ascenders and descenders follow their component, and a detached mark goes by its centre.
    centres, heights = (
        np.bincount(components, values) / np.bincount(components) for values in (positions, offsets)
    )
    is_mark, reach = np.isinf(lefts), _MAX_MARK_DISTANCE
    is_stray = core.searchsorted(centres - reach) == core.searchsorted(centres + reach)
    is_stray |= (heights < _MIN_MARK_OFFSET) | (heights > _MAX_MARK_OFFSET)
    # A mark below the core is punctuation, which belongs to the word before it.
    lefts[is_mark] = rights[is_mark] = (centres - reach * (heights > 0))[is_mark]
    fragment_ids = np.searchsorted(cuts, np.clip(positions, lefts[components], rights[components]))
    is_retained = ~(is_mark & is_stray)[components]
    fragments = [line.pixels[is_retained & (fragment_ids == id)] for id in range(len(cuts) + 1)]
    ranges = (
        _compute_ranges(positions, fragment_ids, is_retained & mask)
        for mask in (is_core, np.abs(offsets) < _BODY_RADIUS, is_retained)
    )
    gaps = [
        *(starts[1:] - ends[:-1] for starts, ends in ranges),
        _measure_distances(ink, fragments),
    ]
    scores = _GAP_WEIGHTS @ np.clip(gaps, *_GAP_RANGE) + _BRIDGE_WEIGHT * is_bridged
    return fragments, scores + (_CURSIVE_BIAS if is_cursive else _SYMBOL_BIAS)


def _compute_ranges(positions: Float64Array, groups: Int64Array, mask: BoolArray) -> Float64Array:
    """Return each group's minimum and maximum position within `mask`; infinite if it has none."""
    ranges = np.full((2, groups.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(ranges[0], groups[mask], positions[mask])
    np.maximum.at(ranges[1], groups[mask], positions[mask])
    return ranges


def _measure_distances(ink: PageInk, fragments: list[Int64Array]) -> Float64Array:
    """Return the Euclidean distance between each two neighbouring fragments."""
    from scipy.spatial import KDTree

    points = (np.column_stack([ink.xs[pixels], ink.ys[pixels]]) / PITCH for pixels in fragments)
    return np.array(
        [
            KDTree(left, balanced_tree=False)
            .query(right[::2], distance_upper_bound=_GAP_RANGE[1])[0]
            .min()
            for left, right in pairwise(points)
        ]
    )
