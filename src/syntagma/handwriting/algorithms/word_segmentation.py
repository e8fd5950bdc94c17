"""Grouping the fragments of a line into words, by the Viterbi path of a semi-Markov model.

The weights here and in `fragments` are those of a conditional random field (Sarawagi and Cohen
2004) that was fitted to three pages of the Washington letters. The bias of a cut was then raised,
because joining two words loses both.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from syntagma.core.preorder import NO_PARENT
from syntagma.handwriting.algorithms.binarisation import compute_working_scale
from syntagma.handwriting.algorithms.page_ink import PITCH, PageInk
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.algorithms.straight_lines import dilate_rows

# Left, top, right and bottom; the last two are exclusive.
type Box = tuple[int, int, int, int]
# The first fragment of a word, and the one after its last.
type Span = tuple[int, int]

# A cut that scores outside this range is decided without matching.
_MIN_CUT_SCORE, _MAX_CUT_SCORE = -0.8, 1.7
_MAX_FRAGMENTS = 8
# Lengths are in line pitches.
_MIN_WORD_AREA, _MIN_WORD_HEIGHT = 0.012, 0.11
_LOCAL_MAX_FRACTION = 0.6


class FragmentedLine(NamedTuple):
    """The pixels of each fragment of a line, from the left, and the score of each cut."""

    ink: PageInk
    fragments: list[Int64Array]
    cut_scores: Float64Array

    def list_spans(self) -> Iterator[Span]:
        """Yield each run of fragments that may be a word, in order of its start."""
        ends = [
            *(np.flatnonzero(self.cut_scores > _MIN_CUT_SCORE) + 1).tolist(),
            len(self.fragments),
        ]
        for index, start in enumerate([0, *ends[:-1]] if self.fragments else []):
            for end in ends[index : index + _MAX_FRAGMENTS]:
                yield start, end
                if end < len(self.fragments) and self.cut_scores[end - 1] > _MAX_CUT_SCORE:
                    break

    def sketch_candidates(self) -> Iterator[tuple[Span, Skeleton]]:
        """Yield a rough skeleton of each word-sized span. Each fragment is thinned only once."""
        parts = [self._trace_fragment(index) for index in range(len(self.fragments))]
        for span in self.list_spans():
            _, height, area = self._measure_size(span)
            if area >= _MIN_WORD_AREA and height >= _MIN_WORD_HEIGHT:
                yield span, _concatenate_skeletons(parts[slice(*span)])

    def select_words(self, relative_distances: Mapping[Span, float]) -> list[Span]:
        """Return the words of the best partition, given each span's distance over the median."""
        best: dict[int, tuple[float, list[Span]]] = {0: (0.0, [])}
        for span in self.list_spans():
            start, end = span
            score, words = best[start]
            score += self.cut_scores[start - 1] if start else 0
            if span in relative_distances:
                score += _score_word(relative_distances[span] - 1, *self._measure_size(span))
                words = [*words, span]
            if end not in best or score > best[end][0]:
                best[end] = score, words
        return best[len(self.fragments)][1]

    def crop(self, span: Span) -> Float32Array:
        """Return the intensity of the span's own strokes, without those of its neighbours."""
        xs, ys = self._get_points(span)
        left, top = max(xs.min() - 1, 0), max(ys.min() - 1, 0)
        intensity = self.ink.intensity[top : ys.max() + 2, left : xs.max() + 2]
        mask = np.zeros(intensity.shape, bool)
        mask[ys - top, xs - left] = True
        return np.asarray(intensity * dilate_rows(dilate_rows(mask).T).T)

    def compute_box(self, span: Span, size: tuple[int, int]) -> Box:
        """Return the box of the solid ink in the original image, of (width, height) `size`."""
        xs, ys = self._get_points(span, self.ink.is_solid)
        if not len(xs):
            xs, ys = self._get_points(span, self.ink.is_strong)
        points = self.ink.transform @ np.array([xs + 0.5, ys + 0.5, np.ones(len(xs))])
        radius = np.hypot(*self.ink.transform[0, :2]) / 2
        left, top = np.clip(np.rint(points.min(axis=1) - radius), 0, np.subtract(size, 1))
        right, bottom = np.clip(np.rint(points.max(axis=1) + radius), (left + 1, top + 1), size)
        return int(left), int(top), int(right), int(bottom)

    def _get_points(
        self, span: Span, mask: BoolArray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        pixels = np.concatenate(self.fragments[slice(*span)])
        pixels = pixels if mask is None else pixels[mask[pixels]]
        return self.ink.xs[pixels], self.ink.ys[pixels]

    def _measure_size(self, span: Span) -> tuple[float, float, float]:
        """Return the width, height and area of the strong ink."""
        xs, ys = self._get_points(span, self.ink.is_strong)
        return (np.ptp(xs) + 1) / PITCH, (np.ptp(ys) + 1) / PITCH, len(xs) / PITCH**2

    def _trace_fragment(self, index: int) -> Skeleton:
        xs, ys = self._get_points((index, index + 1))
        intensity = self.crop((index, index + 1))
        threshold = np.maximum(
            _LOCAL_MAX_FRACTION * ndimage.maximum_filter(intensity, 3), self.ink.weak_threshold
        )
        points, parents = Skeleton.from_ink(intensity > threshold)
        return Skeleton(points + np.array([xs.min(), ys.min()], np.float32), parents)


def _concatenate_skeletons(parts: list[Skeleton]) -> Skeleton:
    """Return the union of `parts`, at the working size of a word."""
    points = np.concatenate([part.points for part in parts])
    offsets = np.cumsum([0, *(len(part.parents) for part in parts[:-1])], dtype=np.int32)
    parents = [
        np.where(part.parents == NO_PARENT, NO_PARENT, part.parents + offset)
        for part, offset in zip(parts, offsets, strict=True)
    ]
    return Skeleton(points * np.float32(compute_working_scale(*points.T)), np.concatenate(parents))


def _score_word(excess_distance: float, width: float, height: float, area: float) -> float:
    """Return the log-odds that a span is a word. Tall and narrow spans tend to be capitals."""
    match_weight = 7.5 + math.sqrt(width) if excess_distance < 0 else 3.3 * math.sqrt(width)
    return -(
        match_weight * excess_distance
        + 3.2 * max(1 - area / 0.06, 0)
        + 0.7 * max(1 - height / 0.25, 0)
        + 0.4 * max(1 - width / 0.8, 0)
        + (height > 0.5) * max(1 - width / 1.2, 0)
    )
