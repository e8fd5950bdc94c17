"""Background removal by the morphological top-hat transform.

It removes the paper's colour, shading, shadows, borders and ruled lines.
"""

import numpy as np
from scipy import ndimage

from syntagma.core.arrays import Float32Array
from syntagma.handwriting.algorithms.rule_removal import remove_word_rules

_MIN_WINDOW = 9
# The local contrast of ink at the image border, as a fraction of the grey range.
_MIN_BORDER_CONTRAST = 0.22


def remove_background(grey: Float32Array, *, removes_rules: bool) -> Float32Array:
    """Return each pixel's contrast with the surrounding paper, for dark or light ink."""
    high_pass = grey - ndimage.uniform_filter(grey, max(min(grey.shape) // 4, _MIN_WINDOW))
    if _is_ink_light(high_pass):
        grey, high_pass = -grey, -high_pass
    # A region that contains this structuring element is too wide to be a stroke.
    window = max(min(max(grey.shape) // 2, *grey.shape), _MIN_WINDOW)
    if min(grey.shape) < 2 * _MIN_WINDOW or _is_cropped_tight(high_pass, float(np.ptp(grey))):
        intensity: Float32Array = ndimage.black_tophat(grey, window)
        return remove_word_rules(intensity, is_cropped_tight=True) if removes_rules else intensity
    # Edge padding extends a dark border outwards, so that it counts as background.
    padding = window // 2
    padded = np.pad(grey, padding, "edge")
    intensity = ndimage.black_tophat(padded, window)[padding:-padding, padding:-padding]
    if removes_rules:
        intensity = remove_word_rules(intensity, is_cropped_tight=False)
    return _remove_ruled_lines(intensity)


def _get_borders(image: Float32Array) -> list[Float32Array]:
    return [image[0], image[-1], image[:, 0], image[:, -1]]


def _is_ink_light(high_pass: Float32Array) -> bool:
    """Decide polarity by skewness, or if that is small, by the mean along the borders."""
    scaled = high_pass / (high_pass.std() or 1)
    skew = (scaled * scaled * scaled).mean()
    border_mean = np.concatenate(_get_borders(scaled)).mean()
    return bool(skew > np.clip(2 * border_mean, -0.8, 0.8))


def _is_cropped_tight(high_pass: Float32Array, contrast: float) -> bool:
    """Return whether strokes touch all four borders without covering them, as a frame would."""
    border_masks = [border < -_MIN_BORDER_CONTRAST * contrast for border in _get_borders(high_pass)]
    coverage = float(np.concatenate(border_masks).mean())
    return all(border.any() for border in border_masks) and coverage < 0.8


def _remove_ruled_lines(intensity: Float32Array) -> Float32Array:
    """Subtract horizontal lines that span the whole width."""
    margin = max(intensity.shape[1] // 40, 1)
    regions = intensity[:, :margin], intensity, intensity[:, -margin:]
    line_intensities = np.min([region.mean(axis=1) for region in regions], axis=0)
    # The median is the noise level of the paper.
    return np.asarray(
        intensity - np.maximum(line_intensities - np.median(line_intensities), 0)[:, None]
    )
