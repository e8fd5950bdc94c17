"""Applies a machine's detector, or a threshold on the surprise of a step, to a log."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.likelihood import StepModel
from syntagma.automata.anomalies.detector import Detector, score_order
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.automata.anomalies.outliers import TrainingOutliers
from syntagma.automata.anomalies.reasons import Reason, explain_failures, explain_order
from syntagma.core.arrays import BoolArray
from syntagma.core.errors import InputError


class Detection(NamedTuple):
    is_flagged: BoolArray
    explain: Callable[[], dict[int, Reason]]  # Returns the reason of each flagged trace.


def detect_anomalies(
    detector: Detector,
    outliers: TrainingOutliers,
    step_model: StepModel,
    log: EncodedLog,
    *,
    is_open: bool,
) -> Detection:
    evidence = detector.score(step_model, log, is_open=is_open)
    failures = evidence.find_failures(detector.thresholds[int(is_open)])
    # An outlier may only be incomplete, so a prefix is not looked up.
    outlier_indices = np.full(len(log.traces), -1) if is_open else outliers.find(log)
    is_outlier = outlier_indices >= 0

    def explain() -> dict[int, Reason]:
        return explain_failures(detector, log, evidence, failures & ~is_outlier) | {
            index: outliers.get_reason(outlier_indices[index])
            for index in np.flatnonzero(is_outlier).tolist()
        }

    return Detection(failures.any(axis=0) | is_outlier, explain)


def detect_unlikely_steps(
    step_model: StepModel, log: EncodedLog, threshold: float | None, *, is_open: bool
) -> Detection:
    if threshold is None or math.isnan(threshold):
        raise InputError(f"`threshold` must be a number, not {threshold}")
    order, variants = score_order(step_model, log.steps, is_open=is_open), log.variants.indices
    is_flagged = (order.scores > threshold)[variants]

    def explain() -> dict[int, Reason]:
        indices = np.flatnonzero(is_flagged).tolist()
        return {index: explain_order(log, order, variants[index]) for index in indices}

    return Detection(is_flagged, explain)
