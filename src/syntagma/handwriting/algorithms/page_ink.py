"""The ink of a page: deskewed, scaled to a fixed line pitch, and without borders and rules."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int32Array
from syntagma.handwriting.algorithms.binarisation import compute_otsu_threshold
from syntagma.handwriting.algorithms.rule_removal import ALL_NEIGHBOURS, find_frame, find_underline
from syntagma.handwriting.algorithms.straight_lines import Rules

# The distance between text lines at the working size, in pixels.
PITCH = 56

_PREVIEW_PIXELS, _MAX_WORKING_PIXELS = 600_000, 24_000_000
_MIN_CONTRAST, _SPECK_PIXELS = 0.12, 8
# Fractions of Otsu's threshold.
_STRONG_INK, _WEAK_INK = 0.8, 0.4
_SKEW_ANGLES, _MIN_SKEW = np.radians(np.arange(-10, 10.1, 0.25)), math.radians(0.9)
# The line pitch in heights of a typical component: its plausible range, and its default.
_MIN_PITCH_RATIO, _MAX_PITCH_RATIO, _DEFAULT_PITCH_RATIO = 1.0, 3.2, 2.0


class PageInk(NamedTuple):
    """One element per ink pixel. `transform` maps (x, y, 1) to the original image."""

    xs: Int32Array
    ys: Int32Array
    components: Int32Array
    is_strong: BoolArray
    is_solid: BoolArray  # Strong, and not a speck.
    intensity: Float32Array
    weak_threshold: float
    transform: Float64Array


def extract_page_ink(grey: Float32Array) -> PageInk | None:
    """Return the writing on a page, or `None` if it is blank."""
    factor = math.ceil(math.sqrt(grey.size / _PREVIEW_PIXELS))
    preview = np.asarray(Image.fromarray(grey).reduce(factor))
    low, median, high = np.quantile(preview, [0.001, 0.5, 0.999])
    if high - median > 2 * (median - low) and median < high / 2:  # Light ink on a dark ground.
        grey, preview = grey.max() - grey, grey.max() - preview
    intensity = _compute_intensity(preview, max(max(preview.shape) // 40, 12))
    if intensity.max() < _MIN_CONTRAST:
        return None
    intensity /= compute_otsu_threshold(intensity)
    skew = _estimate_skew(intensity > _STRONG_INK)
    if not (pitch := _estimate_pitch(_rotate(intensity, skew)[0])):
        return None
    scale = min(PITCH / (pitch * factor), math.sqrt(_MAX_WORKING_PIXELS / grey.size))
    size = np.ceil(scale * np.array(grey.shape[::-1])).astype(int)
    resized = Image.fromarray(grey).resize(size.tolist(), Image.Resampling.BICUBIC, reducing_gap=2)
    intensity, rotation = _rotate(_compute_intensity(np.asarray(resized), int(0.7 * PITCH)), skew)
    if intensity.max() < _MIN_CONTRAST:
        return None
    threshold = max(compute_otsu_threshold(intensity), _MIN_CONTRAST)
    transform = rotation * (grey.shape[::-1] / size)[:, None]
    return _select_writing(intensity, threshold, transform)


def _compute_intensity(grey: Float32Array, window: int) -> Float32Array:
    """Return the contrast with the paper, from 0 to 1, and 0 on a scanner's dark border."""
    image, factor = Image.fromarray(grey), max(window // 8, 1)
    paper = ndimage.grey_closing(np.asarray(image.reduce(factor)), window // factor)
    is_border = ndimage.maximum_filter(paper <= 0.6 * np.median(paper), 5)
    # An infinitely dark background gives no contrast.
    paper = np.where(is_border, 0, ndimage.uniform_filter(paper, 3))
    paper = np.asarray(Image.fromarray(paper).resize(image.size, Image.Resampling.NEAREST))
    ratio = np.divide(grey, paper, out=np.ones_like(grey), where=paper > 0)
    return np.asarray(np.clip(1 - ratio, 0, 1, out=ratio))


def _estimate_skew(ink: BoolArray) -> float:
    """Return the angle at which the row profile is sharpest."""
    ys, xs = np.nonzero(ink)
    if np.ptp(xs) < 0.3 * ink.shape[1] or xs.std() < 0.1 * max(ink.shape):
        return 0.0
    step = len(xs) // 15_000 + 1
    offsets = (ys[::step] - math.tan(angle) * xs[::step] + ink.shape[1] for angle in _SKEW_ANGLES)
    scores = np.array([np.square(np.bincount(rows.astype(np.intp))).sum() for rows in offsets])
    skew = float(_SKEW_ANGLES[scores.argmax()])
    is_clear = scores.max() > 1.05 * scores[len(scores) // 2]
    return skew if abs(skew) >= _MIN_SKEW and is_clear else 0.0


def _rotate(intensity: Float32Array, angle: float) -> tuple[Float32Array, Float64Array]:
    """Return the deskewed image, and the affine map from its pixels to those of `intensity`."""
    if not angle:
        return intensity, np.eye(2, 3)
    matrix = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    size = np.array(intensity.shape[::-1])
    new_size = np.ceil(np.abs(matrix) @ size).astype(int)
    transform = np.column_stack([matrix, (size - matrix @ new_size) / 2])
    rotated = Image.fromarray(intensity).transform(
        new_size.tolist(),
        Image.Transform.AFFINE,
        transform.ravel().tolist(),
        Image.Resampling.BILINEAR,
    )
    return np.asarray(rotated), transform


def _estimate_pitch(intensity: Float32Array) -> float:
    """Return the first prominent period of the row profiles that suits the writing's size."""
    length = max(0.15 * max(intensity.shape), 0.4 * min(intensity.shape))
    ink = (
        _erase_rules(intensity, _WEAK_INK, length, min(length, 0.97 * len(intensity))) > _STRONG_INK
    )
    components, _ = ndimage.label(ink, ALL_NEIGHBOURS)
    heights = np.array([rows.stop - rows.start for rows, _ in ndimage.find_objects(components)])
    areas = np.bincount(components[ink])[1:]
    if not (is_large := heights > 3).any():
        return 0.0
    weights = np.sqrt(areas[is_large])
    height = float(np.quantile(heights[is_large], 0.6, weights=weights, method="inverted_cdf"))
    profiles = np.array([strip.sum(axis=1) for strip in np.array_split(ink, 8, axis=1)], float)
    profiles -= ndimage.uniform_filter1d(profiles, int(6 * height), axis=1, mode="constant")
    spectrum = np.square(np.abs(np.fft.rfft(profiles, 2 * len(ink)))).sum(axis=0)
    correlation = np.fft.irfft(spectrum)[: min(len(ink), int(_MAX_PITCH_RATIO * height))]
    is_peak = correlation == ndimage.maximum_filter1d(correlation, int(height) | 1)
    lags = np.flatnonzero((is_peak & (correlation > 0.15 * correlation[0]))[:-1])
    lags = lags[lags >= _MIN_PITCH_RATIO * height]
    return float(lags[0]) if len(lags) else _DEFAULT_PITCH_RATIO * height


def _erase_rules(
    intensity: Float32Array, threshold: float, min_width: float, min_height: float
) -> Float32Array:
    """Erase long lines in two passes, since dark ones pass for writing beside faint ones."""
    for _ in range(2):
        intensity = Rules.from_ink(intensity > threshold, min_width, min_height).erase(intensity)
    return intensity


def _erase_fields(intensity: Float32Array, threshold: float) -> Float32Array:
    """Erase the boxes and underlines of a form's fields, in place."""
    components, _ = ndimage.label(intensity > threshold, ALL_NEIGHBOURS)
    for index, (rows, columns) in enumerate(ndimage.find_objects(components), 1):
        if min(rows.stop - rows.start, columns.stop - columns.start) >= 0.4 * PITCH:
            window = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in (rows, columns))
            component = components[window] == index
            if rules := find_frame(component) or find_underline(component):
                intensity[window] = rules.erase(intensity[window])
    return intensity


def _select_writing(
    intensity: Float32Array, threshold: float, transform: Float64Array
) -> PageInk | None:
    """Erase frames and rules, threshold with hysteresis, and drop specks and remains of lines."""
    weak, strong = _WEAK_INK * threshold, _STRONG_INK * threshold
    intensity = _erase_fields(np.array(intensity), weak)
    intensity = _erase_rules(intensity, weak, 3 * PITCH, 2 * PITCH)
    labels, count = ndimage.label(ink := intensity > weak, ALL_NEIGHBOURS)
    if not count:
        return None
    ys, xs = np.divmod(np.flatnonzero(ink).astype(np.int32), ink.shape[1])
    components, is_strong = labels[ys, xs] - 1, intensity[ys, xs] > strong
    heights, widths = np.array(
        [[side.stop - side.start for side in window] for window in ndimage.find_objects(labels)]
    ).T
    is_hairline = (
        (widths < 0.07 * PITCH)
        & (heights > 3 * widths)
        & (np.bincount(components, is_strong) < 0.5 * np.bincount(components))
    )
    is_dash = (heights < 0.12 * PITCH) & (widths > 0.5 * PITCH)
    is_writing = np.bincount(components, is_strong) >= 0.002 * PITCH**2
    retained = (is_writing & (heights < 3 * PITCH) & ~is_hairline & ~is_dash)[components]
    if not retained.any():
        return None
    cores = ndimage.label(intensity > strong, ALL_NEIGHBOURS)[0][ys, xs]
    is_solid = is_strong & (np.bincount(cores)[cores] > _SPECK_PIXELS)
    pixels = (values[retained] for values in (xs, ys, components, is_strong, is_solid))
    return PageInk._make([*pixels, intensity, weak, transform])
