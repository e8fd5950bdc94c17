"""Evidence for a state merge, as a log Bayes factor.

Labelled data gives a Bayesian form of the EDSM score (Lang, Pearlmutter and Price 1998).
Unlabelled data gives a Dirichlet-multinomial test on the transition counts, in place of the
Hoeffding test of ALERGIA (Carrasco and Oncina 1994).
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.jit.kernels import tight_kernel

_DIRICHLET_CONCENTRATION = 0.1
_MARGIN_TABLE_SIZE = 32
_COUNT_TABLE_SIZE = 4096
# Indices into `concentrations` and `log_rising_factorials`.
_EDGE_LEVEL, _STATE_LEVEL = 0, 1


class EvidenceModel(NamedTuple):
    """The parameters and lookup tables that score a merge."""

    uses_counts: bool
    # The concentration of the Chinese restaurant process prior: higher values favour new states.
    new_state_weight: float
    # A merge is rejected once its running evidence falls this far below its peak. Otherwise the
    # agreement between two states' successors would mask a difference between the states.
    tolerance: float
    # The log odds of a correct label against a wrong one.
    label_log_odds: float
    # [label, vote margin]: the log likelihood of an edge's votes, relative to all being correct.
    vote_log_likelihoods: Float64Array
    # The Dirichlet concentration of one edge, and its sum over a state's edges.
    concentrations: tuple[float, float]
    # [level, n]: log(c (c + 1) ... (c + n - 1)), where c is `concentrations[level]`.
    log_rising_factorials: Float64Array

    @property
    def is_strict(self) -> bool:
        """Whether one conflicting label rejects a merge."""
        return self.label_log_odds == math.inf


def build_label_evidence(
    label_priors: Float64Array, noise: float, *, is_dense: bool
) -> EvidenceModel:
    """Score merges by label agreement; a label with a low prior gives more evidence.

    `is_dense` means that every step is labelled. Sparse labels rarely contradict a wrong merge,
    so their prior favours new states.
    """
    error_odds = noise / (1 - noise)
    error_likelihoods = np.outer(1 - label_priors, error_odds ** np.arange(_MARGIN_TABLE_SIZE))
    return EvidenceModel(
        uses_counts=False,
        new_state_weight=0.1 if is_dense else 80.0,
        tolerance=11.0,
        label_log_odds=-math.log(error_odds) if noise else math.inf,
        vote_log_likelihoods=np.log(label_priors[:, None] + error_likelihoods),
        concentrations=(0.0, 0.0),
        log_rising_factorials=np.zeros((2, 0)),
    )


def build_count_evidence(symbol_count: int) -> EvidenceModel:
    """Score merges by counts, with a symmetric Dirichlet prior on each state's next symbol."""
    concentrations = (_DIRICHLET_CONCENTRATION, _DIRICHLET_CONCENTRATION * symbol_count)
    factors = np.add.outer(concentrations, np.arange(_COUNT_TABLE_SIZE - 1))
    return EvidenceModel(
        uses_counts=True,
        new_state_weight=1.0,
        tolerance=8.0,
        label_log_odds=0.0,
        vote_log_likelihoods=np.zeros((0, 0)),
        concentrations=concentrations,
        log_rising_factorials=np.pad(np.log(factors).cumsum(axis=1), ((0, 0), (1, 0))),
    )


@tight_kernel
def merge_edges(evidence: EvidenceModel, target: np.void, source: np.void) -> float:
    """Add the statistics of edge `source` to `target`, and return the log Bayes factor."""
    gain = 0.0
    if evidence.uses_counts:
        gain = _score_pooling(evidence, _EDGE_LEVEL, target["edge_visits"], source["edge_visits"])
    elif source["vote_margin"]:
        gain = _merge_labels(evidence, target, source)
    target["edge_visits"] += source["edge_visits"]
    return gain


@tight_kernel
def merge_state_counts(evidence: EvidenceModel, target: np.void, source: np.void) -> float:
    """Add the visits of state `source` to `target`, and return the change in the normaliser."""
    gain = -_score_pooling(evidence, _STATE_LEVEL, target["state_visits"], source["state_visits"])
    target["state_visits"] += source["state_visits"]
    return gain


@tight_kernel
def _merge_labels(evidence: EvidenceModel, target: np.void, source: np.void) -> float:
    """Combine two edges' votes. Each pair of opposing votes implies one wrong label."""
    gain = -_get_vote_likelihood(evidence, target) - _get_vote_likelihood(evidence, source)
    if target["label"] == source["label"]:
        target["vote_margin"] += source["vote_margin"]
    else:
        gain -= evidence.label_log_odds * min(target["vote_margin"], source["vote_margin"])
        if source["vote_margin"] > target["vote_margin"]:
            target["label"] = source["label"]
        target["vote_margin"] = abs(target["vote_margin"] - source["vote_margin"])
    return gain + _get_vote_likelihood(evidence, target)


@tight_kernel
def _get_vote_likelihood(evidence: EvidenceModel, edge: np.void) -> float:
    margin = min(edge["vote_margin"], _MARGIN_TABLE_SIZE - 1)
    return float(evidence.vote_log_likelihoods[edge["label"], margin])


@tight_kernel
def _score_pooling(evidence: EvidenceModel, level: int, first: int, second: int) -> float:
    """Return the change in log rising factorials when two counts are replaced by their sum."""
    table, concentration = evidence.log_rising_factorials, evidence.concentrations[level]
    total = first + second
    if total < _COUNT_TABLE_SIZE:
        return float(table[level, total] - table[level, first] - table[level, second])
    separate = math.lgamma(first + concentration) + math.lgamma(second + concentration)
    return math.lgamma(total + concentration) + math.lgamma(concentration) - separate
