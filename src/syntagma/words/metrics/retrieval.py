"""Mean average precision (MAP) and normalised discounted cumulative gain (nDCG)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from syntagma.core.results import Metrics

RANKING_DEPTH = 1000

_NDCG_DEPTH = 10


def rank_matches(matches: Iterable[tuple[str, float]]) -> list[str]:
    """Order ids as trec_eval does: by single-precision score, and ties by descending id."""
    keys = [(float(np.float32(score)), id_) for id_, score in matches]
    return [id_ for _, id_ in sorted(keys, reverse=True)]


def evaluate_rankings(
    rankings: Iterable[Sequence[str]], judged: Iterable[Mapping[str, float]]
) -> Metrics:
    """Compute MAP and nDCG; `judged` has the grades of each query's relevant documents.

    A query without relevant documents scores 0.
    """
    discounts = 1 / np.log2(np.arange(_NDCG_DEPTH) + 2)
    average_precisions, ndcgs = [], []
    for ranking, relevant in zip(rankings, judged, strict=True):
        grades = np.array([relevant.get(id_, 0) for id_ in ranking], float)
        ranks = np.flatnonzero(grades) + 1
        precisions = np.arange(1, len(ranks) + 1) / ranks
        average_precisions.append(precisions.sum() / max(len(relevant), 1))
        ideal = np.sort(list(relevant.values()))[::-1]
        dcg, ideal_dcg = (top[:_NDCG_DEPTH] @ discounts[: len(top)] for top in (grades, ideal))
        ndcgs.append(dcg / ideal_dcg if relevant else 0)
    return {"map": float(np.mean(average_precisions)), f"ndcg@{_NDCG_DEPTH}": float(np.mean(ndcgs))}
