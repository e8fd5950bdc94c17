"""Binarisation by Otsu's threshold (1979), with cropping and scale normalisation."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from syntagma.core.arrays import BoolArray, Float32Array
from syntagma.core.errors import InputError
from syntagma.handwriting.algorithms.background_removal import remove_background
from syntagma.handwriting.algorithms.rule_removal import ALL_NEIGHBOURS

_BLANK_IMAGE_MESSAGE = "is blank: no writing stands out from the paper"
PAGE_HINT = "to find its words, pass `pages=True`; to learn them, give its PAGE XML file"

# The minimum contrast of ink: as a fraction of the brightest grey, and relative to the noise.
_MIN_CONTRAST, _MIN_SIGNAL_TO_NOISE = 0.08, 3.3
# More components than this, spread over the image, look like noise and need a higher ratio.
_MAX_COMPONENTS, _MIN_SCATTERED_SIGNAL_TO_NOISE = 20, 5.5
# The minimum area of the largest component, as a fraction of the image's longer side.
_MIN_SPAN = 0.02
# A component below this fraction of the largest one's area is included only if it lies within the
# margin of the others, which is a fraction of their height.
_SMALL_COMPONENT_FRACTION, _MARGIN = 0.08, 0.4
# The working size is where the ink's rows have this standard deviation, in pixels.
_WORKING_DEVIATION = 14.0
_MAX_ELONGATION = 12
# Unsharp masking preserves hairlines, and opens loops that a broad pen has nearly filled.
_FINE_BLUR, _BROAD_BLUR, _SHARPENING = 0.8, 3.5, 0.6
# Ink thresholds, as fractions of the mean ink intensity, the noise level and the local maximum.
_MEAN_INK_FRACTION, _NOISE_FRACTION, _LOCAL_MAX_FRACTION = 0.25, 0.3, 0.65
# The denoising blur in pixels, if the noise were as intense as the ink.
_NOISE_BLUR = 4
_SPECK_PIXELS = 6
# A word has fewer components of this area, and of this fraction of the image's longer side.
_MAX_WORD_COMPONENTS, _MIN_LETTER_PIXELS, _MIN_LETTER_SPAN = 45, 20, 0.01


def binarise_image(grey: Float32Array, *, checks_layout: bool = True) -> BoolArray:
    """Return the ink mask of an image, cropped and scaled to the working size.

    With `checks_layout`, boxes, underlines and squared paper are removed, and a page is an error.
    """
    intensity = remove_background(grey, removes_rules=checks_layout)
    is_ink, noise = _detect_ink(intensity, float(np.abs(grey).max()))
    if checks_layout and _is_page(is_ink):
        raise InputError(f"is a page, not one word; {PAGE_HINT}")
    box = _find_bounding_box(is_ink)
    intensity, is_ink = (
        np.asarray(Image.fromarray(array).crop(box)) for array in (intensity - noise, is_ink)
    )
    smooth = ndimage.gaussian_filter(intensity, _NOISE_BLUR * noise / (noise + intensity.max()))
    ink = _threshold_ink(_normalise_scale(smooth, is_ink), noise)
    return _remove_specks(ink)


def binarise_strokes(intensity: Float32Array) -> BoolArray:
    """Return the ink mask at the working size of strokes that are already cut out of a page."""
    is_ink = intensity > compute_otsu_threshold(intensity)
    return _remove_specks(_threshold_ink(_normalise_scale(np.pad(intensity, 2), is_ink), 0))


def _is_page(is_ink: BoolArray) -> bool:
    components, areas = _label_components(is_ink)
    if len(large := np.flatnonzero(areas >= _MIN_LETTER_PIXELS)) <= _MAX_WORD_COMPONENTS:
        return False
    windows = ndimage.find_objects(components)
    spans = np.array([max(components[windows[index - 1]].shape) for index in large])
    return bool((spans > _MIN_LETTER_SPAN * max(is_ink.shape)).sum() > _MAX_WORD_COMPONENTS)


def _threshold_ink(intensity: Float32Array, noise: float) -> BoolArray:
    fine, broad = (
        ndimage.gaussian_filter(intensity, sigma, truncate=3) for sigma in (_FINE_BLUR, _BROAD_BLUR)
    )
    sharp = np.maximum(fine - _SHARPENING * broad, 0)
    mean_ink = sharp[sharp > compute_otsu_threshold(sharp)].mean()
    threshold = max(_MEAN_INK_FRACTION * mean_ink, _NOISE_FRACTION * noise)
    if not (box := Image.fromarray(sharp > threshold).getbbox()):
        raise InputError(_BLANK_IMAGE_MESSAGE)
    sharp = sharp[box[1] : box[3], box[0] : box[2]]
    local_max = ndimage.maximum_filter(sharp, 5)
    return np.asarray(sharp > np.maximum(threshold, _LOCAL_MAX_FRACTION * local_max))


def compute_otsu_threshold(intensity: Float32Array) -> float:
    from skimage.filters import threshold_otsu

    if not intensity.size or intensity.min() == intensity.max():
        raise InputError(_BLANK_IMAGE_MESSAGE)
    min_intensity, step = intensity.min(), np.ptp(intensity) / 64
    counts = np.bincount(np.rint((intensity - min_intensity) / step).astype(np.intp).ravel())
    level = threshold_otsu(hist=counts)  # type: ignore[no-untyped-call]
    return float(min_intensity + (level + 0.5) * step)


def _detect_ink(intensity: Float32Array, brightest: float) -> tuple[BoolArray, float]:
    """Return a conservative ink mask, and the noise level of the paper.

    If ink is sparse, Otsu's threshold splits the noise, so it is applied again to the upper class.
    """
    foreground = intensity
    for _ in range(4):
        is_ink = intensity > compute_otsu_threshold(foreground)
        foreground, background = intensity[is_ink], intensity[~is_ink]
        contrast, noise = foreground.mean() - background.mean(), background.std()
        is_clear = contrast > max(_MIN_CONTRAST * brightest, float(_MIN_SIGNAL_TO_NOISE * noise))
        if is_clear and (
            contrast > _MIN_SCATTERED_SIGNAL_TO_NOISE * noise or not _is_scattered(is_ink)
        ):
            return is_ink, float(np.median(background))
    raise InputError(_BLANK_IMAGE_MESSAGE)


def _is_scattered(ink: BoolArray) -> bool:
    """Detect many evenly spread components. A uniform spread has a deviation of 0.29 per side."""
    spreads = np.argwhere(ink).std(axis=0) / ink.shape
    return bool(spreads.min() > 0.2 and len(_label_components(ink)[1]) > _MAX_COMPONENTS)


def _label_components(ink: BoolArray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's connected component and their areas. The background is 0 in both."""
    components, _ = ndimage.label(ink, ALL_NEIGHBOURS)
    return components, np.bincount(components[ink], minlength=1)


def _find_bounding_box(is_ink: BoolArray) -> tuple[int, int, int, int]:
    """Return left, top, right and bottom, with a margin that may extend outside the image."""
    components, areas = _label_components(is_ink)
    if areas.max() < max(_MIN_SPAN * max(is_ink.shape), 3):
        raise InputError(_BLANK_IMAGE_MESSAGE)
    rows, columns = np.nonzero((areas >= _SMALL_COMPONENT_FRACTION * areas.max()).take(components))
    margin = min(math.ceil(_MARGIN * (np.ptp(rows) + 1)), is_ink.shape[1])
    # Pillow does not accept NumPy integers.
    left, top, right, bottom = map(int, (columns.min(), rows[0], columns.max(), rows[-1]))
    return left - margin, top - margin, right + margin + 1, bottom + margin + 1


def compute_working_scale(xs: np.ndarray, ys: np.ndarray) -> float:
    return float(_WORKING_DEVIATION / max(ys.std(), xs.std() / _MAX_ELONGATION, 1))


def _normalise_scale(intensity: Float32Array, is_ink: BoolArray) -> Float32Array:
    rows, columns = np.nonzero(is_ink)
    scale = compute_working_scale(columns, rows)
    size = [math.ceil(scale * side) for side in intensity.shape[::-1]]
    return np.pad(np.asarray(Image.fromarray(intensity).resize(size, Image.Resampling.BICUBIC)), 4)


def _remove_specks(ink: BoolArray) -> BoolArray:
    """Remove specks by an area opening. An opening by a disc would remove hairlines too."""
    components, areas = _label_components(ink)
    if areas.max() <= _SPECK_PIXELS:
        raise InputError(_BLANK_IMAGE_MESSAGE)
    return np.asarray((areas > _SPECK_PIXELS).take(components))
