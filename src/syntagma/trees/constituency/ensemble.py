"""Bracket posteriors of a sentence, averaged over an ensemble of grammars (Petrov 2010).

A tagger supplies the lexical scores. Each binarisation's plain grammar prunes the chart, and its
latent grammars rescore what remains.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.trees.constituency.binarisation import FIRST_TAG_SYMBOL, NO_LABEL, BinaryGrammar
from syntagma.trees.constituency.chart import (
    ChartGrammar,
    PrunedChart,
    build_pruned_chart,
    index_grammar,
)
from syntagma.trees.constituency.hypergraph import (
    IDENTITY_RULE,
    PARENT,
    RULE,
    RuleWeights,
    run_inside_outside,
)
from syntagma.trees.constituency.latent_grammar import (
    LatentCounts,
    estimate_weights,
)
from syntagma.trees.constituency.lexicon import Lexicon
from syntagma.trees.constituency.tagger import Tagger

# With both at 1, Bayes' rule gives P(word | tag). These trust the tagger more, which parses better.
_TAGGER_EXPONENT, _PRIOR_EXPONENT = 1.1, 0.8
_MIN_TAG_PROBABILITY = 1e-3


@dataclass(frozen=True, eq=False)
class GrammarFamily:
    """The grammars that share one binarisation of the treebank."""

    grammar: BinaryGrammar
    members: Sequence[LatentCounts]
    lexicon: Lexicon

    @cached_property
    def chart_grammar(self) -> ChartGrammar:
        return index_grammar(self.grammar)

    @cached_property
    def latent_grammars(self) -> list[tuple[RuleWeights, Float64Array]]:
        """Each member's rule weights and lexical scores."""
        rules, lexicon = self.grammar.rules, self.lexicon
        return [
            (estimate_weights(counts, rules), lexicon.estimate_scores(counts.pair_counts))
            for counts in self.members
        ]


class Posteriors(NamedTuple):
    """The probabilities `brackets[start, end, label]` and `tags[position, tag]`."""

    brackets: Float64Array
    tags: Float64Array


@dataclass(frozen=True, eq=False)
class Ensemble:
    families: Sequence[GrammarFamily]
    lexicon: Lexicon
    label_count: int
    tagger: Tagger

    def compute_posteriors(self, words: list[str]) -> Posteriors:
        """If no grammar parses `words`, every bracket has probability 0."""
        tag_probabilities, priors = self.tagger.predict_tags(words), self.lexicon.tag_priors
        all_scores = (tag_probabilities + 1e-9) ** _TAGGER_EXPONENT / priors**_PRIOR_EXPONENT
        likely_scores = all_scores * (tag_probabilities > _MIN_TAG_PROBABILITY)
        results = []
        for family in self.families:
            chart = build_pruned_chart(family.chart_grammar, likely_scores)
            if chart := chart or build_pruned_chart(family.chart_grammar, all_scores):
                results.append(self._rescore_chart(family, chart, words, all_scores))
        if not (parsed := list(filter(None, results))):
            return Posteriors(
                np.zeros((len(words), len(words) + 1, self.label_count)), tag_probabilities
            )
        return Posteriors(*(np.mean(arrays, axis=0) for arrays in zip(*parsed, strict=True)))

    def _rescore_chart(
        self,
        family: GrammarFamily,
        chart: PrunedChart,
        words: list[str],
        tag_scores: Float64Array,
    ) -> Posteriors | None:
        """Average over the members of `family` that derive the sentence, if any does."""
        graph = chart.graph
        positions, tags = graph.leaf_positions, graph.item_symbols[graph.leaves] - FIRST_TAG_SYMBOL
        rows = self.lexicon.find_rows([words[position] for position in positions], tags.tolist())
        leaf_factors = tag_scores[positions, tags, None]
        edge_sums, leaf_sums, member_count = np.zeros(len(graph.edges)), np.zeros(len(tags)), 0
        for weights, lexical_scores in family.latent_grammars:
            scores = run_inside_outside(graph, weights, lexical_scores[rows] * leaf_factors)
            if scores.edge_posteriors.any():
                edge_sums += scores.edge_posteriors
                leaf_sums += scores.compute_posteriors(graph.leaves).sum(axis=1)
                member_count += 1
        if not member_count:
            return None
        tag_posteriors = np.zeros(tag_scores.shape)
        tag_posteriors[positions, tags] = leaf_sums / member_count
        shape = len(words), len(words) + 1, self.label_count
        brackets = _sum_by_bracket(chart, family.grammar, edge_sums / member_count, shape)
        return Posteriors(brackets, tag_posteriors)


def _sum_by_bracket(
    chart: PrunedChart, grammar: BinaryGrammar, posteriors: Float64Array, shape: tuple[int, ...]
) -> Float64Array:
    """Add each edge's posterior to the brackets that its rule puts on its span."""
    rules = chart.graph.edges[:, RULE]
    labels = grammar.rule_labels[rules]
    edges, depths = np.nonzero((labels != NO_LABEL) & (rules != IDENTITY_RULE)[:, None])
    parents = chart.graph.edges[edges, PARENT]
    indices = chart.item_starts[parents], chart.item_ends[parents], labels[edges, depths]
    sums = np.bincount(np.ravel_multi_index(indices, shape), posteriors[edges], math.prod(shape))
    return sums.reshape(shape).astype(np.float64, copy=False)
