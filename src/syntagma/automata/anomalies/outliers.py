"""The outliers of the training log.

A detector that is calibrated on a log accepts that log's recurring faults. Its outliers are
therefore found separately, and stored as hashes, which `predict` looks up.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from syntagma.automata.algorithms import isolation
from syntagma.automata.algorithms.count_profile import CountProfile
from syntagma.automata.algorithms.durations import DurationProfile
from syntagma.automata.algorithms.likelihood import build_step_model
from syntagma.automata.algorithms.occurrences import (
    Occurrences,
    encode_ngrams,
    find_indices,
    find_row_maxima,
)
from syntagma.automata.algorithms.variants import HashArray
from syntagma.automata.anomalies.detector import (
    MIN_CALIBRATION_TRACES,
    UNSEEN,
    Detector,
    arrange_thresholds,
)
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.automata.anomalies.reasons import Reason, explain_failures
from syntagma.automata.automaton import Automaton, pad_table, run_traces
from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.errors import format_count
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.symbols import Categorical, SymbolSequences
from syntagma.model import ModelContents

MAX_EXAMPLES = 50
_DURATION_GAP = isolation.Gap(1, 0.05)
# Above this fraction of outliers, a long tail of normal variants is a likely cause.
_LONG_TAIL_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class OutlierExamples:
    """For the report: one trace for each of the most frequent reasons."""

    traces: SymbolSequences
    outlier_indices: Int64Array  # Into the arrays of `TrainingOutliers`.
    trace_counts: Int64Array  # The number of outliers with the same reason.
    ids: list[str]  # Empty if the log has no ids.


@dataclass(frozen=True, eq=False)
class TrainingOutliers:
    outlier_count: int
    trace_count: int  # Including any dropped outliers.
    log_hash: int  # The sum of the hashes of all training traces.
    hashes: HashArray  # Of the distinct outliers, ascending.
    reasons: Categorical
    positions: Int64Array
    examples: OutlierExamples

    @classmethod
    def from_reasons(cls, log: EncodedLog, reasons: dict[int, Reason]) -> Self:
        indices = np.fromiter(reasons, np.int64, len(reasons))
        hashes, firsts = np.unique(log.trace_hashes[indices], return_index=True)
        distinct = [reasons[index] for index in indices[firsts].tolist()]
        return cls(
            len(reasons),
            len(log.traces),
            int(log.trace_hashes.sum()),
            hashes,
            Categorical.from_values(reason.text for reason in distinct),
            np.array([reason.position for reason in distinct], np.int64),
            _select_examples(log, reasons, hashes),
        )

    def find(self, log: EncodedLog) -> Int64Array:
        """Return each trace's index among the outliers, or -1.

        Without ids, only the whole training log is recognised, at the start of `log`. A new trace
        that merely equals an outlier may be a rare normal variant.
        """
        indices = find_indices(self.hashes, log.trace_hashes)
        if log.traces.ids is None:
            is_training_log = int(log.trace_hashes[: self.trace_count].sum()) == self.log_hash
            indices[self.trace_count if is_training_log else 0 :] = -1
        return indices

    def get_reason(self, index: int) -> Reason:
        text = self.reasons.vocabulary[self.reasons.codes[index]]
        return Reason(str(text), int(self.positions[index]))

    def summarise(self, *, is_dropped: bool) -> str:
        text = format_count(self.outlier_count, "outlier") + " dropped" * is_dropped
        if not self.outlier_count:
            return text
        fraction = self.outlier_count / self.trace_count
        caveat = ", so many may be rare but normal" * (fraction > _LONG_TAIL_FRACTION)
        return f"{text} ({fraction:.1%}{caveat})"

    def store(self) -> ModelContents:
        examples = self.examples
        settings = {
            "outlier_count": self.outlier_count,
            "log_trace_count": self.trace_count,
            "outlier_reasons": list(self.reasons.vocabulary),
            "example_symbols": list(examples.traces.vocabulary),
            "example_ids": examples.ids,
        }
        return settings, {
            "log_hash": np.array([self.log_hash], np.uint64),
            "outlier_hashes": self.hashes,
            "outlier_reasons": self.reasons.codes,
            "outlier_positions": self.positions,
            "example_symbols": examples.traces.symbols.codes,
            "example_offsets": examples.traces.offsets,
            "example_outliers": examples.outlier_indices,
            "example_counts": examples.trace_counts,
        }

    @classmethod
    def restore(cls, stored: ModelState) -> Self:
        outlier_count = stored.get_setting("outlier_count", int)
        trace_count = stored.get_setting("log_trace_count", int)
        check_integrity(0 <= outlier_count <= trace_count < 2**48, "its outlier count is wrong")
        hashes = stored.get_array("outlier_hashes", np.uint64, (None,))
        check_integrity((hashes[1:] > hashes[:-1]).all(), "its outliers are not sorted")
        return cls(
            outlier_count,
            trace_count,
            stored.get_array("log_hash", np.uint64, (1,)).item(),
            hashes,
            Categorical.restore(stored, "outlier_reasons", len(hashes)),
            stored.get_array("outlier_positions", np.int64, hashes.shape, minimum=0),
            _restore_examples(stored, len(hashes)),
        )


def find_outliers(machine: Automaton, log: EncodedLog) -> dict[int, Reason]:
    """Return the reason of each outlier of the log that `machine` was learned from."""
    if len(log.traces) < MIN_CALIBRATION_TRACES:
        return {}
    bigrams = encode_ngrams(log.steps.codes, len(log.symbols), 2)[1]
    is_rare = isolation.isolate_variants(
        log.occurrences,
        Occurrences.from_codes(bigrams, np.append(log.steps.starts, len(bigrams))),
        log.variants.weights,
        len(log.symbols),
    )[log.variants.indices]
    is_inlier = ~(is_rare | _find_slow_traces(log))
    if is_inlier.all() or not is_inlier.any():
        return {}
    return _explain_outliers(machine, log, is_inlier)


def _find_slow_traces(log: EncodedLog) -> BoolArray:
    if (steps := log.timed_steps) is None:
        return np.zeros(len(log.traces), bool)
    step_ratios = DurationProfile.fit(steps).compare_with_fences(steps)
    ratios, _ = find_row_maxima(step_ratios, log.timed_step_offsets)
    weights = np.ones(len(ratios), np.int64)
    return ratios >= isolation.find_cut(ratios, weights, _DURATION_GAP)


def _explain_outliers(
    machine: Automaton, log: EncodedLog, is_inlier: BoolArray
) -> dict[int, Reason]:
    """Compare the outliers with the inliers alone, and relax the thresholds until a test fails."""
    detector = Detector.fit_profiles(log, is_inlier)
    evidence = detector.score(build_step_model(_recount_steps(machine, log, is_inlier)), log)
    failures = np.zeros(evidence.scores.shape, bool)
    minority = -detector.counts.trace_count / isolation.MIN_ODDS
    for thresholds in (
        arrange_thresholds(repetition=1, presence=UNSEEN, count=UNSEEN, duration=1),
        arrange_thresholds(presence=minority, count=minority),
        arrange_thresholds(order=-np.inf),
    ):
        failures |= evidence.find_failures(thresholds) & ~failures.any(axis=0)
    full_profile = CountProfile.fit(log.occurrences, log.variants.weights, len(log.symbols))
    return explain_failures(detector, log, evidence, failures & ~is_inlier, full_profile)


def _recount_steps(machine: Automaton, log: EncodedLog, mask: BoolArray) -> Automaton:
    """Return the automaton with the counts of the traces in `mask`."""
    steps, padded = log.steps, pad_table(machine.counts, len(machine.symbols), 0)
    weights = log.variants.count_traces(mask).repeat(steps.ends - steps.starts + 1)
    counts = np.bincount(run_traces(machine.table, steps), weights, padded.size)
    return replace(machine, counts=counts.reshape(padded.shape)[:-1, :-1].astype(np.int64))


def _select_examples(
    log: EncodedLog, reasons: dict[int, Reason], hashes: HashArray
) -> OutlierExamples:
    """Take the most frequent variant of each reason. Hashes break ties, whatever the order."""
    groups = defaultdict(list)
    for index in sorted(reasons, key=log.trace_hashes.__getitem__):
        groups[reasons[index].text].append(index)
    ranking = sorted(groups, key=lambda text: (-len(groups[text]), text))[:MAX_EXAMPLES]
    selected = np.zeros(len(ranking), np.int64)
    for rank, text in enumerate(ranking):
        variants = log.variants.indices[groups[text]].tolist()
        selected[rank] = groups[text][variants.index(Counter(variants).most_common(1)[0][0])]
    traces, ids = log.traces.inputs.take(selected), log.traces.ids
    return OutlierExamples(
        traces.select(np.ones(len(traces), bool)),
        np.searchsorted(hashes, log.trace_hashes[selected]),
        np.array([len(groups[text]) for text in ranking], np.int64),
        [ids[index] for index in selected] if ids else [],
    )


def _restore_examples(stored: ModelState, outlier_count: int) -> OutlierExamples:
    indices = stored.get_array(
        "example_outliers", np.int64, (None,), minimum=0, below=outlier_count
    )
    offsets = stored.get_array("example_offsets", np.int64, (len(indices) + 1,), minimum=0)
    ids = list(map(str, stored.get_setting("example_ids", list)))
    is_consistent = offsets[0] == 0 and (np.diff(offsets) >= 0).all()
    check_integrity(is_consistent and len(ids) in (0, len(indices)), "its examples are malformed")
    symbols = Categorical.restore(stored, "example_symbols", int(offsets[-1]))
    counts = stored.get_array("example_counts", np.int64, indices.shape, minimum=1)
    return OutlierExamples(SymbolSequences(symbols, offsets), indices, counts, ids)
