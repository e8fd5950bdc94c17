"""Finds the most specific template for a shape, through an index of each template's rarest word."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from syntagma.logs.algorithms.shapes import WILDCARD, Pattern, Spans, count_constants, is_state


class Match(NamedTuple):
    """A template's index, and the range of the shape that each of its wildcards covers."""

    template: int
    spans: Spans


class TemplateIndex:
    """The wildcards of `patterns[i]` may cover any variables, and `max_words[i]` words in all."""

    def __init__(self, patterns: Sequence[Pattern], max_words: Sequence[int]) -> None:
        self._patterns, self._max_words = patterns, max_words
        self._exact = {pattern: index for index, pattern in enumerate(patterns)}
        self._constant_counts = list(map(count_constants, patterns))
        frequencies = Counter(word for pattern in patterns for word in set(pattern))
        self._by_word: defaultdict[str, list[int]] = defaultdict(list)
        for index, pattern in enumerate(patterns):
            constants = [word for word in pattern if word != WILDCARD]
            if 0 < len(constants) < len(pattern):
                self._by_word[min(constants, key=frequencies.__getitem__)].append(index)

    def match_shape(self, shape: Pattern) -> Match | None:
        if (exact := self._exact.get(shape)) is not None:
            return Match(exact, locate_wildcards(shape))
        word_count = count_constants(shape)
        candidates = [
            (extra_count, self._patterns[index], index)
            for word in set(shape)
            for index in self._by_word.get(word, ())
            if (extra_count := word_count - self._constant_counts[index]) >= 0
            and extra_count <= max(1, self._max_words[index])
        ]
        for extra_count, pattern, index in sorted(candidates):
            spans = align_pattern(pattern, shape)
            if spans is not None and (
                extra_count <= self._max_words[index] or self._is_substitution(index, shape, spans)
            ):
                return Match(index, spans)
        return None

    def _is_substitution(self, index: int, shape: Pattern, spans: Spans) -> bool:
        """Return whether a name stands where the training records had only masked values."""
        return self._constant_counts[index] >= 2 and all(
            end - start == 1 and (shape[start] == WILDCARD or not is_state(shape[start]))
            for start, end in spans
        )


def locate_wildcards(pattern: Pattern) -> Spans:
    return [(index, index + 1) for index, word in enumerate(pattern) if word == WILDCARD]


def align_pattern(pattern: Pattern, shape: Pattern) -> Spans | None:
    """Match as a glob does, giving each wildcard the shortest non-empty range that fits."""
    spans, position, index = [], 0, 0
    for end, _ in [*locate_wildcards(pattern), (len(pattern), 0)]:
        segment, start = pattern[index:end], position
        if index:
            is_last = end == len(pattern)
            position = max(start + 1, len(shape) - len(segment) if is_last else 0)
            while position < len(shape) and shape[position : position + len(segment)] != segment:
                position += 1
            spans.append((start, position))
        if shape[position : position + len(segment)] != segment:
            return None
        position, index = position + len(segment), end + 1
    return spans if position == len(shape) else None
