"""Estimates of a model's quality on unseen data, compared with a constant prediction."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self, cast, get_args

import numpy as np

from syntagma.core.arrays import BoolArray
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.rng import create_rng

type FoldEvaluator = Callable[[BoolArray, BoolArray], np.ndarray]
Metric = Literal["accuracy", "rmse"]

FOLD_COUNT = 5
MIN_GROUP_COUNT = 10

# Further folds are evaluated only until this many groups have been tested.
_SUFFICIENT_TEST_GROUPS = 200
# To be better, a model must beat the baseline by this many standard errors.
_MIN_Z_SCORE = 2


@dataclass(frozen=True)
class Baseline:
    """The mean and standard deviation of the loss of the best constant prediction."""

    metric: Metric
    loss: float
    deviation: float

    @classmethod
    def from_class_counts(cls, counts: np.ndarray) -> Self:
        error_rate = float(1 - counts.max() / counts.sum())
        return cls("accuracy", error_rate, math.sqrt(error_rate * (1 - error_rate)))

    @classmethod
    def from_scores(cls, scores: np.ndarray) -> Self:
        losses = (scores - scores.mean()) ** 2
        return cls("rmse", float(losses.mean()), float(losses.std()))

    def compare(self, loss: float, sample_count: int) -> Estimate:
        """Compare a model's mean 0-1 or squared `loss` on `sample_count` independent samples."""
        baseline = self._convert_loss(self.loss)
        if not sample_count:
            return Estimate(self.metric, None, baseline, is_better=False)
        margin = _MIN_Z_SCORE * self.deviation / math.sqrt(sample_count)
        is_better = bool(loss < self.loss - margin)
        return Estimate(self.metric, self._convert_loss(loss), baseline, is_better)

    def _convert_loss(self, loss: float) -> float:
        return float(1 - loss if self.metric == "accuracy" else math.sqrt(loss))


@dataclass(frozen=True)
class Estimate:
    """A model's estimated quality on unseen data.

    Attributes
    ----------
    metric : {"accuracy", "rmse"}
        What `value` and `baseline` measure.
    value : float or None
        The estimate, or `None` if there were too few distinct training examples.
    baseline : float
        The result of always predicting the majority class, or the mean score.
    is_better : bool
        Whether `value` beats `baseline` by more than two standard errors.
    """

    metric: Metric
    value: float | None
    baseline: float
    is_better: bool

    def store(self) -> dict[str, Any]:
        return {
            "estimate_metric": self.metric,
            "estimate_value": self.value,
            "estimate_baseline": self.baseline,
            "estimate_is_better": self.is_better,
        }

    @classmethod
    def restore(cls, stored: ModelState) -> Self | None:
        """Return the stored estimate. It is optional in a model file."""
        if "estimate_metric" not in stored.settings:
            return None
        metric = stored.get_setting("estimate_metric", str)
        check_integrity(metric in get_args(Metric), "the metric of its estimate is unknown")
        has_value = stored.settings.get("estimate_value") is not None
        return cls(
            cast("Metric", metric),
            stored.get_setting("estimate_value", float) if has_value else None,
            stored.get_setting("estimate_baseline", float),
            stored.get_setting("estimate_is_better", bool),
        )

    def __str__(self) -> str:
        name, baseline_name, spec = "accuracy", "the majority baseline", ".1%"
        if self.metric == "rmse":
            name, baseline_name, spec = "RMSE", "the mean baseline", ".3g"
        baseline = f"{baseline_name} of {self.baseline:{spec}}"
        if self.value is None:
            return f"too few distinct examples to compare {name} on unseen data with {baseline}"
        relation = "against" if self.is_better else "statistically no better than"
        return f"estimated {name} on unseen data {self.value:{spec}}, {relation} {baseline}"


def append_estimate(summary: str, estimate: Estimate | None) -> str:
    return summary if estimate is None else f"{summary}; {estimate}"


def cross_validate(
    group_ids: np.ndarray,
    evaluate_fold: FoldEvaluator,
    baseline: Baseline,
    *,
    max_fold_count: int = FOLD_COUNT,
    training_fraction: float = 1,
) -> Estimate:
    """Estimate a learner's loss by grouped cross-validation.

    Records with equal `group_ids`, such as duplicates, are in the same fold, and the folds do not
    depend on the order of the records. `evaluate_fold(is_training, is_test)` trains a model and
    returns its loss on each test item. It trains on at most `training_fraction` of the groups.
    """
    groups, record_groups = np.unique(group_ids, return_inverse=True)
    if len(groups) < MIN_GROUP_COUNT:
        return baseline.compare(baseline.loss, 0)
    ranks = create_rng(0).permutation(len(groups))
    losses, test_group_count = [], 0
    for fold in range(max_fold_count):
        is_test = ranks % FOLD_COUNT == fold
        is_training = ~is_test & (ranks * (1 - 1 / FOLD_COUNT) < training_fraction * len(groups))
        losses.append(evaluate_fold(is_training[record_groups], is_test[record_groups]))
        test_group_count += int(is_test.sum())
        if test_group_count >= _SUFFICIENT_TEST_GROUPS:
            break
    pooled = np.concatenate(losses)
    return baseline.compare(
        float(pooled.sum() / max(1, len(pooled))), min(len(pooled), test_group_count)
    )
