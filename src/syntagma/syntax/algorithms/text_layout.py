"""Where tokens stand in the original text, before its whitespace and Unicode are normalised."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from syntagma.core import tokens
from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.interning import intern_spans
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import normalise_symbol
from syntagma.syntax.sentences import BLANK, Text
from syntagma.syntax.surface_tokens import NO_SPACE, format_gap, format_spaces

BYTE_ORDER_MARK = "\ufeff"

_UNITS = np.array([f"{number:0{width}}" for width in (1, 3) for number in range(1000)], object)


class TextLayout(NamedTuple):
    """Token `i` is `text[starts[i]:ends[i]]`, and its offsets count from `origins[i]`."""

    text: str
    starts: Int32Array
    ends: Int32Array
    origins: Int64Array
    # The MISC attributes for each token's whitespace, with a trailing separator.
    spacings: np.ndarray

    @classmethod
    def from_boundaries(
        cls, text: Text, parts: list[str], is_last: BoolArray, origin: int
    ) -> TextLayout:
        """Locate the tokens, given which subtokens end one.

        `parts` add up to `text`, which starts at the offset `origin` if it is running text.

        Normalisation changes the bytes of a subtoken but never its boundaries, so the original text
        has the same number of subtokens.
        """
        original = "".join(parts)
        subtokens = tokens.tokenize(
            "".join(f" {part[1:]}" if part[:1] == BYTE_ORDER_MARK else part for part in parts)
        )
        subtokens = subtokens.select(subtokens.kinds != tokens.LINE_END)
        data = original.encode(errors="replace")
        # The character offset of each byte, and the inverse.
        characters = _find_character_starts(subtokens.data).cumsum(dtype=np.int32) - 1
        byte_offsets = np.flatnonzero(_find_character_starts(data)).astype(np.int32)
        starts, ends = characters[subtokens.starts], characters[subtokens.ends]
        gaps, codes = intern_spans(
            data, byte_offsets[ends], byte_offsets[np.append(starts[1:], len(original))]
        )
        spacings = np.array(list(map(format_gap, gaps)), object)[codes[is_last]]
        has_spaces = np.array([gap not in ("", " ") for gap in gaps])[codes] & ~is_last
        spaced_tokens = np.unique(is_last.cumsum()[has_spaces])
        starts, ends = starts[np.roll(is_last, 1)], ends[is_last]
        for token in spaced_tokens.tolist():
            spacings[token] += format_spaces("SpacesInToken", original[starts[token] : ends[token]])
        if starts[0]:
            spacings[0] += format_spaces("SpacesBefore", original[: starts[0]])
        origins = compute_offsets(compute_lengths([text] if isinstance(text, str) else parts))
        origins = origins[np.searchsorted(origins, starts, side="right") - 1] - origin
        return cls(original, starts, ends, origins, spacings)

    def format_miscs(self) -> np.ndarray:
        """Return a row of strings for each token, which add up to its MISC field."""
        fields = np.empty((len(self.starts), 5), object)
        fields[:, 0] = self.spacings
        fields[:, 1], fields[:, 2] = _format_integers("TokenRange=", self.starts - self.origins)
        fields[:, 3], fields[:, 4] = _format_integers(":", self.ends - self.origins)
        return fields

    def format_word_miscs(self, token: int, words: list[str]) -> Iterator[str]:
        """Yield the MISC field of each of `words`, which add up to the token at index `token`."""
        source = self.text[self.starts[token] : self.ends[token]]
        sizes = [len(normalise_symbol(source[: end + 1])) for end in range(len(source))]
        cuts = np.searchsorted(sizes, [*accumulate(map(len, words[:-1]))], side="right").tolist()
        before, separator, leading = self.spacings[token].partition("SpacesBefore=")
        spacings = [f"{NO_SPACE}|"] * len(cuts) + [before]
        spacings[0] += separator + leading
        origin = self.starts[token] - self.origins[token]
        for spacing, (start, end) in zip(spacings, pairwise([0, *cuts, len(source)]), strict=True):
            yield f"{spacing}TokenRange={origin + start}:{origin + end}"


class SpaceLayout(NamedTuple):
    """Only whether a space follows each token, which is all that a model without offsets writes."""

    has_gap: BoolArray

    def format_miscs(self) -> np.ndarray:
        return np.where(self.has_gap, BLANK, NO_SPACE).astype(object)[:, None]

    def format_word_miscs(self, token: int, words: list[str]) -> Iterator[str]:
        yield from [NO_SPACE] * (len(words) - 1)
        yield BLANK if self.has_gap[token] else NO_SPACE


def _format_integers(prefix: str, values: Int64Array) -> tuple[np.ndarray, np.ndarray]:
    """Return `prefix` with the thousands of each value, and its last digits, as shared strings."""
    thousands, units = np.divmod(values, 1000)
    first = int(thousands.min())
    heads = [f"{prefix}{number or ''}" for number in range(first, thousands.max() + 1)]
    return np.array(heads, object)[thousands - first], _UNITS[units + 1000 * (thousands > 0)]


def _find_character_starts(data: bytes) -> BoolArray:
    """Return whether each byte of UTF-8, and the position after the last, starts a character."""
    return np.asarray(np.frombuffer(data + b" ", np.uint8) & 0xC0 != 0x80)
