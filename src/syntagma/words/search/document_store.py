"""The texts of an index, stored for snippets and for rebuilding."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from syntagma.core.arrays import BoolArray, Int64Array, UInt8Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import Vocabulary
from syntagma.words.algorithms.counts import restore_offsets
from syntagma.words.algorithms.terms import Analyser, replace_newlines

_SNIPPET_TOKENS = 24
_MAX_DIGITS = 100
_LEAD_TOKENS = 4
_MAX_SNIPPET_LENGTH = 300


@dataclass(frozen=True, eq=False)
class DocumentStore:
    """Document `i` is `data[offsets[i]:offsets[i + 1]]`, in UTF-8."""

    ids: Vocabulary
    data: UInt8Array
    offsets: Int64Array

    @classmethod
    def from_texts(cls, documents: Mapping[str, str]) -> DocumentStore:
        texts = [text.encode(errors="replace") for text in documents.values()]
        offsets = compute_offsets(compute_lengths(texts))
        return cls(Vocabulary(tuple(documents)), np.frombuffer(b"".join(texts), np.uint8), offsets)

    @classmethod
    def restore(cls, stored: ModelState) -> DocumentStore:
        ids, data = Vocabulary.restore(stored, "ids"), stored.get_array("texts", np.uint8, (None,))
        check_integrity(all(isinstance(id_, str) for id_ in ids), "an id is not text")
        return cls(ids, data, restore_offsets(stored, "text_offsets", len(ids), len(data)))

    def store(self) -> dict[str, np.ndarray]:
        return {"texts": self.data, "text_offsets": self.offsets}

    def get_text(self, index: int) -> str:
        start, end = self.offsets[index : index + 2]
        return self.data[start:end].tobytes().decode(errors="replace")

    def select(self, mask: BoolArray) -> DocumentStore:
        lengths, ids = np.diff(self.offsets), Vocabulary(tuple(compress(self.ids, mask.tolist())))
        return DocumentStore(ids, self.data[mask.repeat(lengths)], compute_offsets(lengths[mask]))

    @cached_property
    def next_number(self) -> int:
        """A number that is above all ids."""
        numbers = filter(str.isdecimal, self.ids.index)
        return max((int(id_) for id_ in numbers if len(id_) < _MAX_DIGITS), default=-1) + 1


def extract_snippet(text: str, terms: Collection[str], analyser: Analyser) -> str:
    """Return the passage of `text` that contains the most of `terms`."""
    tokens = analyser.tokenize(replace_newlines(text))
    distinct, codes = tokens.factorise()
    normalised, scores = (
        np.array(analyser.normalise_tokens(distinct), object),
        np.zeros(len(tokens)),
    )
    token_indices = np.arange(len(tokens))
    sentinel = 2 * len(tokens) + _SNIPPET_TOKENS
    for term in terms:
        positions = np.append(np.flatnonzero((normalised == term)[codes]), sentinel)
        distances = positions[np.searchsorted(positions, token_indices)] - token_indices
        # Among passages with the same terms, prefer one that starts with a term.
        scores += (distances < _SNIPPET_TOKENS - _LEAD_TOKENS) + 0.5 * (distances == 0)
    first = max(0, int(scores.argmax()) - _LEAD_TOKENS) if len(tokens) else 0
    stop = first + _SNIPPET_TOKENS
    start = tokens.starts[first] if first else 0
    end = tokens.starts[stop] if stop < len(tokens) else len(tokens.data)
    text = re.sub(r"\s+", " ", tokens.data[start:end].decode()).strip()
    is_truncated = end < len(tokens.data) or len(text) > _MAX_SNIPPET_LENGTH
    return "…" * bool(start) + text[:_MAX_SNIPPET_LENGTH] + "…" * bool(is_truncated)
