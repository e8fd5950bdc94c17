"""Learning a classifier's automaton by membership queries (Kearns and Vazirani 1994).

A sample of labelled words stands in for equivalence queries. A classifier need not be regular, so
the result is the hypothesis that best trades errors on the sample against states.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from syntagma.automata.automaton import NO_STATE, Steps, run_traces
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import format_count
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_lengths, compute_offsets

type Word = tuple[int, ...]
type Classifier = Callable[[Sequence[Word]], list[int]]

# A state must correct this many words of the sample.
_STATE_PENALTY = 0.5


class Candidate(NamedTuple):
    table: Int32Array
    labels: Int64Array  # The majority label of the words that end in each state.
    error_count: int


@dataclass(eq=False)
class _Node:
    """A leaf with a state, or an inner node whose children are indexed by the label of a suffix."""

    state: int = NO_STATE
    suffix: Word = ()
    children: dict[int, _Node] = field(default_factory=dict)


def learn_classifier(
    classify: Classifier, sample: list[Word], symbol_count: int, max_states: int
) -> Candidate:
    """Return the best hypothesis with at most `max_states` states."""
    candidates = _iterate_candidates(classify, sample, symbol_count, max_states)
    best = next(candidates)
    with Progress("Querying", max_states) as progress:
        for candidate in candidates:
            progress.advance(detail=format_count(len(candidate.table), "state"))
            added_count = len(candidate.table) - len(best.table)
            saved_count = best.error_count - candidate.error_count
            if saved_count > _STATE_PENALTY * added_count or not candidate.error_count:
                best = candidate
    return best


def encode_words(words: Sequence[Word], symbol_count: int) -> Steps:
    offsets = compute_offsets(compute_lengths(words) + 1)
    codes = np.fromiter((code for word in words for code in (*word, symbol_count)), np.int32)
    return Steps(codes, offsets[:-1], offsets[1:] - 1)


def _iterate_candidates(
    classify: Classifier, sample: list[Word], symbol_count: int, max_states: int
) -> Iterator[Candidate]:
    sample = sorted(sample, key=len)
    steps, labels = encode_words(sample, symbol_count), np.array(classify(sample))
    tree = _DiscriminationTree(classify, symbol_count, max_states)
    while True:
        table = tree.table[: len(tree.prefixes)].copy()
        states = run_traces(table, steps) // (symbol_count + 2)
        final_states, own_labels = states[steps.ends], np.array(classify(tree.prefixes))
        votes = np.zeros((len(table), max(labels.max(), own_labels.max()) + 1))
        votes[np.arange(len(table)), own_labels] = 0.5
        np.add.at(votes, (final_states, labels), 1)
        majorities = votes.argmax(axis=1)
        error_count = int(np.count_nonzero(majorities[final_states] != labels))
        yield Candidate(table, majorities, error_count)
        counterexamples = np.flatnonzero(own_labels[final_states] != labels)
        if not len(counterexamples) or len(table) == max_states:
            return
        index = counterexamples[0]
        tree.split_state(
            sample[index], states[steps.starts[index] : steps.ends[index] + 1].tolist()
        )


class _DiscriminationTree:
    def __init__(self, classify: Classifier, symbol_count: int, max_states: int) -> None:
        self.table = np.zeros((max_states, symbol_count), np.int32)
        self.prefixes: list[Word] = []  # The access sequence of each state.
        self._classify = classify
        self._leaves: list[_Node] = []
        self._root = _Node(children={classify([()])[0]: self._add_state(())})
        self._sift([(0, symbol, self._root) for symbol in range(symbol_count)])

    def split_state(self, word: Word, states: list[int]) -> None:
        """Add a state for a counterexample that visits `states` (Rivest and Schapire 1993)."""
        label = self._classify([word])
        low, high = 0, len(word)
        while high - low > 1:
            middle = (low + high) // 2
            if self._classify([self.prefixes[states[middle]] + word[middle:]]) == label:
                low = middle
            else:
                high = middle
        old_state, prefix = states[high], self.prefixes[states[low]] + word[low:high]
        node, state_count = self._leaves[old_state], len(self.prefixes)
        node.state, node.suffix = NO_STATE, word[high:]
        old_label = self._classify([self.prefixes[old_state] + node.suffix])[0]
        self._leaves[old_state] = _Node(old_state)
        node.children = {old_label: self._leaves[old_state], label[0]: self._add_state(prefix)}
        incoming = np.argwhere(self.table[:state_count] == old_state).tolist()
        self._sift(
            [(state, symbol, node) for state, symbol in incoming]
            + [(state_count, symbol, self._root) for symbol in range(self.table.shape[1])]
        )

    def _add_state(self, prefix: Word) -> _Node:
        self._leaves.append(_Node(len(self.prefixes)))
        self.prefixes.append(prefix)
        return self._leaves[-1]

    def _sift(self, pending: list[tuple[int, int, _Node]]) -> None:
        """Move each (state, symbol) from its node down to a leaf, with one batch for each level."""
        while pending:
            words = [
                (*self.prefixes[state], symbol, *node.suffix) for state, symbol, node in pending
            ]
            level, pending = pending, []
            for (state, symbol, node), label in zip(level, self._classify(words), strict=True):
                if label not in node.children and len(self.prefixes) < len(self.table):
                    child = node.children[label] = self._add_state((*self.prefixes[state], symbol))
                    symbols = range(self.table.shape[1])
                    pending += [(child.state, other, self._root) for other in symbols]
                child = node.children.get(label) or next(iter(node.children.values()))
                if child.state == NO_STATE:
                    pending.append((state, symbol, child))
                else:
                    self.table[state, symbol] = child.state
