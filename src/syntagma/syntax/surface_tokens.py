"""Tokens as they stand in the text, and the MISC attributes that record their spacing and offsets.

The attributes are those of UDPipe: `SpaceAfter=No`, `SpacesAfter`, `SpacesBefore`, `SpacesInToken`
and `TokenRange`. A multiword token has them on its range line.
"""

import re
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.symbols import normalise_symbol
from syntagma.trees.io.conllu import Column, TokenTable

NO_SPACE = "SpaceAfter=No"

_COLUMNS: tuple[Column, ...] = ("form", "misc")

_RANGE_LINE = re.compile(rb"\n *(\d{1,9})-(\d{1,9}) *\t([^\t]*)\t.*\t(.*)")
_NEW_PARAGRAPH = re.compile(rb"\n# ?new(?:par|doc)")
_TOKEN_RANGE = re.compile(r"(?:^|\|)TokenRange=(\d{1,18}):(\d{1,18})(?=\||$)")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_NEEDS_ESCAPE = re.compile(r"[\s|\\\u200b\ufeff]")
_ESCAPE_SEQUENCE = re.compile(r"\\(?:[strnp\\]|u[\dA-Fa-f]{4})", re.ASCII)
# The default spacing of punctuation, for a corpus without `SpaceAfter=No`.
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]}»”]+$|['\u2019]\w{1,2}$|n't$")
_NO_SPACE_AFTER = re.compile(r"[(\[{«“¿¡$]$")


class SurfaceTokens(NamedTuple):
    """Token `i` has the words from `offsets[i]` to `offsets[i + 1]` of `table`."""

    table: TokenTable
    forms: list[str]
    miscs: list[str]
    offsets: Int64Array
    is_multiword: BoolArray

    @classmethod
    def from_table(cls, table: TokenTable) -> SurfaceTokens:
        forms, miscs = (np.array(table.get_column(name).tolist(), object) for name in _COLUMNS)
        is_first, is_multiword = np.ones(len(forms) + 1, bool), np.zeros(len(forms), bool)
        matches = list(_RANGE_LINE.finditer(table.data))
        sentence_ends = table.offsets[1:].repeat(np.diff(table.offsets))
        for match, first in zip(matches, _find_following_words(table, matches), strict=True):
            word_count = int(match[2]) - int(match[1]) + 1
            if first < len(forms) and is_first[first] and word_count > 0:
                forms[first], miscs[first] = normalise_symbol(match[3].decode()), match[4].decode()
                is_first[first + 1 : min(first + word_count, sentence_ends[first])] = False
                is_multiword[first] = True
        offsets = np.flatnonzero(is_first)
        firsts = offsets[:-1]
        return cls(
            table, forms[firsts].tolist(), miscs[firsts].tolist(), offsets, is_multiword[firsts]
        )

    def infer_gaps(self, paragraph_break: str) -> list[str]:
        """Return what follows each token in a treebank's text: "", a space or `paragraph_break`."""
        lacks_space = [NO_SPACE in misc for misc in self.miscs]
        if not any(lacks_space):
            lacks_space = [
                bool(_NO_SPACE_AFTER.match(form) or _NO_SPACE_BEFORE.match(following))
                for form, following in zip(self.forms, [*self.forms[1:], ""], strict=False)
            ]
        gaps = ["" if lacks else " " for lacks in lacks_space]
        words = _find_following_words(self.table, list(_NEW_PARAGRAPH.finditer(self.table.data)))
        for token in np.searchsorted(self.offsets, words).tolist() if gaps else ():
            gaps[token - 1] = paragraph_break
        return gaps

    def restore_text(self) -> str:
        parts = []
        for form, misc in zip(self.forms, self.miscs, strict=True):
            values = dict(item.partition("=")[::2] for item in misc.split("|"))
            default_gap = "" if values.get("SpaceAfter") == "No" else " "
            parts += [
                _unescape(values.get("SpacesBefore", "")),
                _unescape(values.get("SpacesInToken", "")) or form,
                _unescape(values.get("SpacesAfter", default_gap)),
            ]
        return "".join(parts)

    def parse_word_ranges(self) -> tuple[list[int | None], list[int | None]]:
        """Return the start and end offset of each word's token, or `None` if it has none."""
        matches = map(_TOKEN_RANGE.search, self.miscs)
        ranges = [(int(match[1]), int(match[2])) if match else (None, None) for match in matches]
        starts, ends = np.array(ranges, object).reshape(-1, 2).repeat(np.diff(self.offsets), 0).T
        return starts.tolist(), ends.tolist()


def format_gap(gap: str) -> str:
    """Format the attribute for the whitespace after a token, with a trailing separator."""
    if gap == " ":
        return ""
    return format_spaces("SpacesAfter", gap) if gap else f"{NO_SPACE}|"


def format_spaces(attribute: str, text: str) -> str:
    """Format an attribute whose value has whitespace, with a trailing separator."""
    value = _NEEDS_ESCAPE.sub(lambda match: _ESCAPES.get(match[0], rf"\u{ord(match[0]):04X}"), text)
    return f"{attribute}={value}|"


def _unescape(value: str) -> str:
    return _ESCAPE_SEQUENCE.sub(
        lambda match: _UNESCAPES.get(match[0]) or chr(int(match[0][2:], 16)), value
    )


def _find_following_words(table: TokenTable, matches: list[re.Match[bytes]]) -> list[int]:
    """Return the index of the first word after each match."""
    positions = np.searchsorted(table.bounds[:, 0], [match.start() for match in matches])
    return list(map(int, positions))
