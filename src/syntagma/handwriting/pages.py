"""Finding the words of a page, with a recogniser's help."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError
from syntagma.core.parallel import map_items
from syntagma.handwriting.algorithms.binarisation import binarise_strokes
from syntagma.handwriting.algorithms.fragments import estimate_slant, split_line
from syntagma.handwriting.algorithms.matching import Matcher
from syntagma.handwriting.algorithms.page_ink import extract_page_ink
from syntagma.handwriting.algorithms.registration import MAX_POINTS
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.algorithms.text_lines import find_text_lines
from syntagma.handwriting.algorithms.word_segmentation import (
    Box,
    FragmentedLine,
    Span,
)

MAX_PAGE_FRAGMENTS = 10_000


class Word(NamedTuple):
    """A word on a page. `line` counts from 1."""

    line: int
    box: Box
    skeleton: Skeleton


class WordFinder(NamedTuple):
    """Segments pages, preferring the cuts whose words match the examples of `matcher`."""

    matcher: Matcher
    select_points: Callable[[Skeleton], Skeleton]
    is_cursive: bool

    def find_words(self, grey: Float32Array) -> list[Word]:
        """Return the words in reading order."""
        lines = self._split_page(grey)
        distances = map_items("Finding words", self._estimate_distances, lines)
        if not (all_distances := [value for line in distances for value in line.values()]):
            return []
        median, size = float(np.median(all_distances)) or 1, (grey.shape[1], grey.shape[0])

        def extract_words(index: int) -> list[tuple[Box, Skeleton]]:
            line = lines[index]
            spans = line.select_words(
                {span: value / median for span, value in distances[index].items()}
            )
            return [
                (line.compute_box(span, size), skeleton)
                for span in spans
                if (skeleton := self._extract_skeleton(line.crop(span)))
            ]

        words = filter(None, map_items("Reading words", extract_words, range(len(lines))))
        return [Word(number, *word) for number, line in enumerate(words, 1) for word in line]

    def _split_page(self, grey: Float32Array) -> list[FragmentedLine]:
        if (ink := extract_page_ink(grey)) is None:
            return []
        text_lines = find_text_lines(ink)
        slant = estimate_slant(ink, text_lines)
        lines = [
            FragmentedLine(ink, *split_line(ink, line, slant, is_cursive=self.is_cursive))
            for line in text_lines
        ]
        if sum(len(line.fragments) for line in lines) > MAX_PAGE_FRAGMENTS:
            raise InputError(
                f"is past the limit of {MAX_PAGE_FRAGMENTS:,} word fragments on a page"
            )
        return lines

    def _estimate_distances(self, line: FragmentedLine) -> dict[Span, float]:
        return {
            span: self.matcher.estimate_distance(skeleton)
            for span, sketch in line.sketch_candidates()
            if len((skeleton := self.select_points(sketch)).parents) <= MAX_POINTS
        }

    def _extract_skeleton(self, intensity: Float32Array) -> Skeleton | None:
        """Return `None` for a span that is only specks, or is a drawing."""
        with suppress(InputError):
            skeleton = self.select_points(Skeleton.from_ink(binarise_strokes(intensity)))
            return skeleton if len(skeleton.parents) <= MAX_POINTS else None
        return None
