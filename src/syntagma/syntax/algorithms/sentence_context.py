"""Token features that summarise the tags before and after a word, beyond any fixed window.

They tell a greedy parser what it has not read yet, such as whether another verb follows. The word
kinds are those of Universal Dependencies; with other tags, only `head` and `heads` say anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.syntax.algorithms.token_features import NONE, Column, TokenFeatures

# Column names are stored in model files. A head is a word other than a modifier, a break is a verb,
# a conjunction or punctuation, and a mark is punctuation. A plural is the tags of the nearest two.
# `verb` includes whether no other break precedes it, and `verb_count` stops at 2.
_KINDS = ("head", "heads", "heads3", "verb", "verb_count", "breaks", "break_word", "mark")
COLUMNS = tuple(f"{side}_{kind}" for side in ("next", "previous") for kind in _KINDS)

_MODIFIER_TAGS = ("DET", "ADJ", "NUM", "ADV")
_NOUN_TAGS, _VERB_TAGS = ("NOUN", "PROPN"), ("VERB", "AUX")
_BREAK_TAGS = (*_VERB_TAGS, "PUNCT", "CCONJ", "SCONJ")
_HASH_FACTOR = 0x01000193

# A column, and the index of the word to read it from for each word.
type _Part = tuple[str, Int64Array]


@dataclass(frozen=True)
class _JoinedTexts(Sequence[str]):
    """The text of several `parts` for each word, formatted on demand."""

    token_features: TokenFeatures
    parts: tuple[_Part, ...]

    def __len__(self) -> int:
        return self.token_features.word_count

    def __getitem__(self, word: Any) -> Any:
        texts = (self.token_features.get_text(name, words[word]) for name, words in self.parts)
        return ",".join(text.strip() for text in texts)


def with_sentence_context(token_features: TokenFeatures) -> TokenFeatures:
    """Add the `COLUMNS` to tagged words."""

    def has_tag(*names: str) -> BoolArray:
        tags = token_features.columns["tag"]
        return np.array([name in names for name in tags.names]).take(tags.codes)

    def join_parts(*parts: _Part) -> Column:
        total: Int32Array = np.zeros(len(codes), np.int32)
        for name, words in parts:
            total = total * _HASH_FACTOR + hashes[name].take(words[:-1] + 1)
        return Column(_JoinedTexts(token_features, parts), total, codes)

    names, codes = ("tag", "fine", "word"), np.arange(token_features.word_count, dtype=np.int32)
    hashes = dict(zip(names, token_features.stack_hashes(names), strict=True))
    is_noun = has_tag(*_NOUN_TAGS)
    is_compound = is_noun & np.roll(is_noun, -1)
    is_compound[token_features.offsets[1:] - 1] = False
    is_head = ~(has_tag(*_MODIFIER_TAGS) | is_compound)
    masks = is_head, has_tag(*_VERB_TAGS), has_tag("VERB"), has_tag(*_BREAK_TAGS), has_tag("PUNCT")
    columns: dict[str, Column] = {}
    for side in ("next", "previous"):
        head, verb, main_verb, break_, mark = (
            _find_nearest(mask, token_features.offsets, is_next=side == "next") for mask in masks
        )
        heads = ("fine", head), ("tag", head[head]), ("tag", head[head[head]])
        verb_counts = (main_verb != NONE).astype(np.int32) + (main_verb[main_verb] != NONE)
        values = (
            *(join_parts(*heads[:count]) for count in (1, 2, 3)),
            join_parts(("fine", verb), ("tag", np.where(verb == break_, verb, NONE))),
            Column.from_names("012", verb_counts[:-1]),
            join_parts(("fine", break_), ("fine", break_[break_])),
            join_parts(("word", break_)),
            join_parts(("word", mark)),
        )
        columns |= {f"{side}_{kind}": column for kind, column in zip(_KINDS, values, strict=True)}
    return TokenFeatures(token_features.columns | columns, token_features.offsets)


def _find_nearest(mask: BoolArray, offsets: Int64Array, *, is_next: bool) -> Int64Array:
    """Return each word's nearest word in `mask` on one side, with a final element for `NONE`."""
    matches, ranks = np.append(np.flatnonzero(mask), NONE), mask.cumsum()
    nearest = matches.take(ranks if is_next else ranks - mask - 1)
    if is_next:
        nearest[nearest >= offsets[1:].repeat(np.diff(offsets))] = NONE
    else:
        nearest[nearest < offsets[:-1].repeat(np.diff(offsets))] = NONE
    return np.append(nearest, NONE)
