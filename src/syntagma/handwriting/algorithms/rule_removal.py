"""Telling printed boxes, underlines and squared paper from the straight strokes of writing."""

import numpy as np
from scipy import ndimage

from syntagma.core.arrays import BoolArray, Float32Array
from syntagma.handwriting.algorithms.straight_lines import Rules, dilate_rows, find_straight_runs

ALL_NEIGHBOURS = np.ones((3, 3), bool)

# Fractions of the image's or component's size.
_MIN_FRAME_SIDE, _MIN_SPANNING_LENGTH, _MIN_UNDERLINE_LENGTH = 0.7, 0.97, 0.6
# A line's thickness as a fraction of its length.
_MAX_THICKNESS = 0.07
_MIN_WORD_FRAME_PIXELS = 24
# Fractions of the strongest ink's intensity.
_INK_THRESHOLD, _MAX_FAINT_INTENSITY = 0.15, 0.7


def find_frame(component: BoolArray) -> Rules | None:
    """Return the lines of a connected component that is a box, a row of boxes or a table."""
    height, width = component.shape
    rules = Rules.from_ink(component, _MIN_FRAME_SIDE * width, _MIN_FRAME_SIDE * height)
    if not (rules.horizontal.any() and rules.vertical.any()):
        return None
    # The sides of a printed box end at its corners, so both sets of lines have the same extent.
    extents = np.array([_compute_extent(mask) for mask in rules])
    if np.abs(extents[0] - extents[1]).max() > 2 + 0.04 * min(height, width):
        return None
    top, bottom, left, right = extents[0]
    interior = ndimage.binary_fill_holes(lines := rules.horizontal | rules.vertical) & ~lines
    is_closed = interior.sum() > (1 - 4 * _MAX_THICKNESS) * (bottom - top) * (right - left)
    return rules if is_closed else None


def remove_word_rules(intensity: Float32Array, *, is_cropped_tight: bool) -> Float32Array:
    """Erase the squared paper, box or underline of an image of one word or symbol."""
    if min(intensity.shape) < _MIN_WORD_FRAME_PIXELS:
        return intensity
    noise = float(np.median(intensity[::3, ::3]))
    ink = intensity > 1.5 * noise + _INK_THRESHOLD * (intensity.max() - noise)
    horizontal = find_straight_runs(ink, _MIN_UNDERLINE_LENGTH / 2 * ink.shape[1])
    if not horizontal.any():
        return intensity
    rules = _find_grid(ink, intensity) or _find_word_frame(ink)
    if rules is None and not is_cropped_tight:
        rules = find_underline(ink)
    return intensity if rules is None else np.maximum(rules.erase(intensity), np.float32(noise))


def _compute_extent(mask: BoolArray) -> tuple[int, int, int, int]:
    """Return top, bottom, left and right of a mask that is not empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1


def _count_thin_lines(runs: BoolArray) -> int:
    """Count the horizontal lines of a mask, or return 0 if they are as thick as pen strokes."""
    line_count = int(np.median((runs[1:] & ~runs[:-1]).sum(axis=0) + runs[0]))
    thickness = runs.sum() / runs.shape[1] / max(line_count, 1)
    return line_count if thickness <= _MAX_THICKNESS * min(runs.shape) else 0


def _find_grid(ink: BoolArray, intensity: Float32Array) -> Rules | None:
    """Find lines from edge to edge in both directions: too many or too faint for a letter."""
    height, width = ink.shape
    rules = Rules.from_ink(ink, _MIN_SPANNING_LENGTH * width, _MIN_SPANNING_LENGTH * height)
    if not (rules.horizontal.any() and rules.vertical.any()):
        return None
    line_count = min(_count_thin_lines(rules.horizontal), _count_thin_lines(rules.vertical.T))
    is_faint = (
        np.quantile(intensity[rules.horizontal], 0.6) < _MAX_FAINT_INTENSITY * intensity.max()
    )
    if line_count < (1 if is_faint else 2):
        return None
    if not is_faint:
        return rules
    # A sloping line may leave the image through a side.
    is_as_faint = ink & (intensity < 1.3 * np.quantile(intensity[rules.horizontal], 0.6))
    short = Rules.from_ink(is_as_faint, width / 3, height / 3)
    return Rules(rules.horizontal | short.horizontal, rules.vertical | short.vertical)


def _find_word_frame(ink: BoolArray) -> Rules | None:
    """Find a box that encloses most of the other ink."""
    top, bottom, left, right = _compute_extent(ink)
    components, _ = ndimage.label(ink, ALL_NEIGHBOURS)
    for index, window in enumerate(ndimage.find_objects(components), 1):
        height, width = components[window].shape
        is_outermost = height > 0.7 * (bottom - top) and width > 0.7 * (right - left)
        is_large = min(height, width) >= max(_MIN_WORD_FRAME_PIXELS, 0.5 * min(ink.shape))
        if is_outermost and is_large and (frame := find_frame(components[window] == index)):
            rules = Rules(np.zeros_like(ink), np.zeros_like(ink))
            rules.horizontal[window], rules.vertical[window] = frame
            return rules
    return None


def find_underline(ink: BoolArray) -> Rules | None:
    """Find a thin line at the foot of the writing that is too long to be part of it."""
    line = find_straight_runs(ink, _MIN_UNDERLINE_LENGTH * ink.shape[1])
    if not line.any() or not (writing := ink & ~dilate_rows(line)).any():
        return None
    line_top, line_bottom, line_left, line_right = _compute_extent(line)
    top, bottom, left, right = _compute_extent(writing)
    length, height = line_right - line_left, bottom - top
    thickness = line.sum() / length
    is_thin = thickness <= min(length / 10, height / 6)
    is_at_foot = (
        writing[:line_top].sum() > 0.7 * writing.sum() and line_bottom > bottom - height / 2
    )
    if not (is_thin and is_at_foot):
        return None
    # A stroke of the writing is joined to the rest, and is as thick.
    stroke_width = 2 * writing.sum() / sum(np.diff(writing, axis=axis).sum() for axis in (0, 1))
    is_finer = thickness < 0.8 * stroke_width and line_left < left and right < line_right
    is_distinct = is_finer or not (dilate_rows(dilate_rows(line)) & writing).any()
    is_under_word = length > max(2.5 * height, 0.95 * (right - left))
    is_under_symbol = length > max(0.75 * ink.shape[1], 1.25 * (right - left)) and is_distinct
    return Rules(line, np.zeros_like(line)) if is_under_word or is_under_symbol else None
