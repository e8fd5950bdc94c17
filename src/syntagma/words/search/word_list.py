"""The unstemmed words of a segment, for prefix queries and spelling correction."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from string import ascii_lowercase

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, UInt8Array
from syntagma.core.model_state import ModelState

_LAST_CHARACTER = chr(0x10FFFF)


@dataclass(frozen=True, eq=False)
class WordList:
    """`data` has the sorted words in UTF-8, each followed by a newline."""

    data: UInt8Array
    term_ids: Int32Array

    @classmethod
    def from_words(cls, words: list[str], term_ids: Int32Array) -> WordList:
        term_by_word = dict(zip(words, term_ids.tolist(), strict=True))
        words = sorted(term_by_word)
        data = "\n".join([*words, ""]).encode(errors="replace")
        return cls(
            np.frombuffer(data, np.uint8), np.array([term_by_word[w] for w in words], np.int32)
        )

    @classmethod
    def restore(cls, stored: ModelState, term_count: int) -> WordList:
        data = stored.get_array("words", np.uint8, (None,))
        shape = (int(np.count_nonzero(data == ord("\n"))),)
        return cls(
            data, stored.get_array("word_terms", np.int32, shape, minimum=0, below=term_count)
        )

    def store(self) -> dict[str, np.ndarray]:
        return {"words": self.data, "word_terms": self.term_ids}

    def select_terms(self, term_mask: BoolArray) -> WordList:
        """Retain the words of some terms, and renumber those terms."""
        mask = term_mask[self.term_ids]
        term_ids = (term_mask.cumsum(dtype=np.int32) - 1)[self.term_ids[mask]]
        return WordList.from_words(list(compress(self._words, mask.tolist())), term_ids)

    def find_by_prefix(self, prefix: str) -> list[int]:
        """Return the terms of the words that start with `prefix`."""
        return list(dict.fromkeys(self.term_ids[self._find_range(prefix)].tolist()))

    def find_similar(self, word: str, max_edits: int) -> list[tuple[int, int]]:
        """Return the edit count and term of each near word. A wrong first letter is the only edit.

        That restriction, which few typing errors break, narrows the search twentyfold.
        """
        from rapidfuzz import distance, process

        span, words = self._find_range(word[0]), self._words
        matches = process.extract(
            word, words[span], scorer=distance.OSA.distance, score_cutoff=max_edits, limit=None
        )
        positions = [(edits, span.start + index) for _, edits, index in matches]
        variants = [letter + rest for letter in ascii_lowercase for rest in (word, word[1:])]
        for variant in (*variants, word[1:], word[1] + word[0] + word[2:]):
            position = bisect_left(words, variant)
            positions += [(1, position)] * (words[position : position + 1] == [variant])
        return [(edits, self.term_ids.item(position)) for edits, position in positions]

    def _find_range(self, prefix: str) -> slice:
        words = self._words
        return slice(bisect_left(words, prefix), bisect_left(words, prefix + _LAST_CHARACTER))

    @cached_property
    def _words(self) -> list[str]:
        return self.data.tobytes().decode(errors="replace").split("\n")[:-1]
