"""Rule induction by greedy set cover: a rule maps a word pattern to one conjunct of a meaning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.parallel import split_range
from syntagma.worlds.algorithms.patterns import (
    END,
    FIRST_WORD,
    PADDING,
    START,
    UNORDERED,
    extract_patterns,
    unpack_patterns,
)
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import Words

# A rule with less support may be a coincidence.
MIN_RELIABLE_SUPPORT = 3

_SENTENCES_PER_BLOCK = 500


class WordRule(NamedTuple):
    """`support` counts the training sentences with `pattern`, all of which assert `fact`."""

    pattern: int
    fact: Formula
    support: int


@dataclass(frozen=True, eq=False)
class WordRules:
    """Rules in order of descending support, and the code of each word."""

    codes: Mapping[str, int]
    rules: Sequence[WordRule]

    @classmethod
    def learn(cls, codes: Mapping[str, int], meanings: Mapping[Words, Formula]) -> WordRules:
        """For each fact, cover the sentences that assert it with patterns that no others have."""
        from scipy.sparse import csr_array

        if not meanings:
            return cls(codes, [])
        occurrences, offsets = extract_patterns(
            [_encode_sentence(words, codes) for words in meanings]
        )
        patterns, columns = np.unique(occurrences, return_inverse=True)
        incidence = csr_array((np.ones(len(occurrences), bool), columns, offsets))
        incidence.sum_duplicates()
        supports = np.bincount(incidence.indices, minlength=len(patterns))
        costs = _compute_costs(patterns, supports)
        rows_by_fact: dict[Formula, list[int]] = {}
        for row, meaning in enumerate(meanings.values()):
            for fact in meaning.get_conjuncts():
                rows_by_fact.setdefault(fact, []).append(row)
        rules: list[WordRule] = []
        for fact, rows in rows_by_fact.items():
            positives = incidence[rows]
            present, counts = np.unique(positives.indices, return_counts=True)
            pure = present[counts == supports[present]]
            pure = pure[np.argsort(costs[pure], kind="stable")]
            # Selects the columns `pure`, cheapest first.
            selector = csr_array(
                (np.ones(len(pure), bool), (pure, np.arange(len(pure)))), (len(patterns), len(pure))
            )
            selected = pure[list(_find_greedy_cover(positives @ selector))]
            rules += (
                WordRule(int(patterns[column]), fact, int(supports[column])) for column in selected
            )
        return cls(codes, sorted(rules, key=lambda rule: -rule.support))

    def find_matching_rules(
        self, sentences: Sequence[Words], complete_flags: Sequence[bool]
    ) -> Iterator[list[WordRule]]:
        """Yield each sentence's matching rules. An incomplete sentence does not match `END`."""
        for block in split_range(len(sentences), _SENTENCES_PER_BLOCK):
            pairs = zip(sentences[block], complete_flags[block], strict=True)
            occurrences, offsets = extract_patterns(
                [_encode_sentence(words, self.codes, is_complete) for words, is_complete in pairs]
            )
            hits = np.flatnonzero(np.isin(occurrences, list(self._by_pattern)))
            for patterns in np.split(occurrences[hits], np.searchsorted(hits, offsets[1:-1])):
                indices = {
                    index for pattern in patterns.tolist() for index in self._by_pattern[pattern]
                }
                yield [self.rules[index] for index in sorted(indices)]

    @cached_property
    def _by_pattern(self) -> dict[int, list[int]]:
        indices: dict[int, list[int]] = {}
        for index, rule in enumerate(self.rules):
            indices.setdefault(rule.pattern, []).append(index)
        return indices


def _encode_sentence(words: Words, codes: Mapping[str, int], is_complete: bool = True) -> list[int]:
    """Encode a sentence. An incomplete one ends in a code that no pattern contains."""
    last = END if is_complete else FIRST_WORD + len(codes)
    return [START, *(FIRST_WORD + codes[word] for word in words), last]


def _compute_costs(patterns: Int64Array, supports: Int64Array) -> Int64Array:
    """Return the tie-breaking cost of each pattern, for patterns of equal coverage.

    Shorter patterns cost less, unless there is too little support to tell which words matter.
    Ordered words with gaps are safer than unordered words, and more general than adjacent words.
    """
    parts = unpack_patterns(patterns)
    sizes = (parts[:, :3] != PADDING).sum(axis=1)
    flags = parts[:, 3]
    word_counts = (parts[:, :3] >= FIRST_WORD).sum(axis=1)
    order_cost = np.where(flags == UNORDERED, 1, 2 * np.bitwise_count(flags))
    return np.asarray(
        8 * np.where(supports >= MIN_RELIABLE_SUPPORT, sizes, 6 - word_counts) + order_cost
    )


def _find_greedy_cover(incidence: Any) -> Iterator[int]:
    """Yield the columns of a greedy set cover of a sparse matrix's rows; ties go to the first."""
    by_column = incidence.tocsc()
    counts = np.bincount(incidence.indices, minlength=incidence.shape[1])
    uncovered = np.ones(incidence.shape[0], bool)
    while counts.any():
        column = int(counts.argmax())
        yield column
        rows = by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]
        np.subtract.at(counts, incidence[rows[uncovered[rows]]].indices, 1)
        uncovered[rows] = False
