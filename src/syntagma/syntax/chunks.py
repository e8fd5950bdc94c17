"""Flat phrases (chunks): conversion from BIO or BIOES labels and from dependency trees."""

import re
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.preorder import NO_PARENT
from syntagma.core.symbols import UNKNOWN_CODE, Categorical

# A letter for the word's position in its phrase, and the kind of phrase.
CHUNK_LABEL_PATTERN = re.compile(r"O|[BIESLU](?:-[^\s|]+)?")
UNLABELLED = "X"

_PHRASE_TYPES = {
    **dict.fromkeys(["NOUN", "PROPN", "PRON", "NUM", "DET"], "NP"),
    **dict.fromkeys(["VERB", "AUX"], "VP"),
    "ADJ": "ADJP",
    "ADV": "ADVP",
    "ADP": "PP",
    "SCONJ": "SBAR",
    "INTJ": "INTJ",
}
_MODIFIER_RELATIONS = "det|amod|nummod|compound|flat|fixed|goeswith|clf|aux|nmod:poss"


class Chunks(NamedTuple):
    """The phrase type of each word, and whether the word begins a phrase.

    A word outside all phrases has an unknown type, and counts as a segment of its own.
    """

    kinds: Categorical
    begins: BoolArray

    @classmethod
    def from_labels(cls, labels: Categorical, offsets: Int64Array) -> Chunks:
        """Decode labels as conlleval does: an `I` that continues no phrase begins one."""
        kinds = labels.rename_symbols(
            [_parse_phrase_type(str(label)) for label in labels.vocabulary]
        )
        begins = labels.map_symbols(lambda label: label[0] in "OBSU")
        ends = labels.map_symbols(lambda label: label[0] in "ESLU")
        begins[1:] |= ends[:-1] | (kinds.codes[1:] != kinds.codes[:-1])
        begins[offsets[:-1]] = True
        return cls(kinds, begins)

    @classmethod
    def from_trees(cls, tags: Categorical, heads: Int32Array, relations: Categorical) -> Chunks:
        """Group each word with its adjacent determiners, modifiers and auxiliaries."""
        words = np.arange(len(heads))
        is_modifier = _match_prefix(relations, _MODIFIER_RELATIONS)
        is_modifier |= _match_prefix(relations, "advmod") & _match_prefix(tags, "AD[JV]")[heads]
        phrase_heads = np.where(is_modifier & (heads != NO_PARENT), heads, words)
        # Pointer jumping resolves chains of modifiers to the head of the phrase.
        while (phrase_heads != (ancestors := phrase_heads[phrase_heads])).any():
            phrase_heads = ancestors
        # A hyphen, a negation or an `and` does not break the phrase around it.
        infixes = np.flatnonzero(phrase_heads[:-2] == phrase_heads[2:]) + 1
        infixes = infixes[_match_prefix(relations, "punct|advmod|cc|case")[infixes]]
        phrase_heads[infixes] = phrase_heads[infixes - 1]
        runs = np.cumsum(np.diff(phrase_heads, prepend=NO_PARENT) != 0)
        # A word that is not contiguous with its phrase head becomes a phrase of its own.
        phrase_heads = np.where(runs[phrase_heads] == runs, phrase_heads, words)
        kinds = tags.rename_symbols(
            [_PHRASE_TYPES.get(str(tag)) for tag in tags.vocabulary]
        ).select(phrase_heads)
        return cls(
            kinds, (np.diff(phrase_heads, prepend=NO_PARENT) != 0) | (kinds.codes == UNKNOWN_CODE)
        )

    @classmethod
    def from_boundaries(cls, begins: BoolArray) -> Chunks:
        return cls(Categorical.from_codes([UNLABELLED], np.zeros(len(begins), np.int32)), begins)

    def to_labels(self, *, mark_ends: bool = False) -> Categorical:
        """Encode as BIO labels or, with `mark_ends`, as BIOES, which is easier to learn."""
        ends = np.append(self.begins[1:], True) & mark_ends
        names = [f"{letter}-{kind}" for kind in self.kinds.vocabulary for letter in "IBES"]
        codes = 4 * self.kinds.codes + self.begins + 2 * ends
        return Categorical.from_codes(
            [*names, "O"], np.where(self.kinds.codes == UNKNOWN_CODE, len(names), codes)
        )

    def find_segments(self) -> tuple[Int64Array, Int64Array]:
        """Return the start and end index of each segment."""
        starts = np.flatnonzero(self.begins)
        return starts, np.append(starts[1:], len(self.begins))

    def list_spans(self) -> list[tuple[int, int, str]]:
        """Return the start, end and type of each phrase."""
        starts, ends = self.find_segments()
        kinds = self.kinds.vocabulary.decode(self.kinds.codes[starts])
        return [span for span in zip(starts.tolist(), ends.tolist(), kinds, strict=True) if span[2]]


def _parse_phrase_type(label: str) -> str | None:
    return None if label == "O" else label[2:] or UNLABELLED


def _match_prefix(column: Categorical, pattern: str) -> BoolArray:
    return column.map_symbols(lambda name: bool(re.match(pattern, name)))
