"""Evaluation metrics for predicted labels, output sequences and anomalies."""

from typing import TypedDict

import numpy as np

from syntagma.automata.algorithms.label_polarity import is_anomalous, parse_boolean
from syntagma.automata.algorithms.likelihood import TraceScores
from syntagma.automata.automaton import ACCEPT
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray
from syntagma.core.errors import InputError, format_values
from syntagma.core.metrics import compare_masks, compute_accuracy, divide_or_zero
from syntagma.core.ragged import compute_offsets
from syntagma.core.results import Metrics, compute_perplexity
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, Symbol


class MachineMetrics(TypedDict, total=False):
    """The result of `Machine.evaluate`. The keys present depend on the kind of machine."""

    accuracy: float
    output_accuracy: float
    precision: float
    recall: float
    f1: float
    perplexity: float
    bits_per_symbol: float
    anomalous: int
    traces: int


def evaluate_labels(traces: Traces, predictions: Categorical, *, is_dfa: bool) -> Metrics:
    """Compare predicted labels, ignoring letter case and the spelling of true and false."""
    if traces.labels is None:
        raise InputError(
            "evaluation needs a label for each trace, before a tab or in the `label` column"
        )
    labels, model_labels = traces.labels.vocabulary, predictions.vocabulary
    normalised = {_normalise_label(label): code for code, label in enumerate(model_labels)}
    normalised_codes = [normalised.get(_normalise_label(label), UNKNOWN_CODE) for label in labels]
    exact_codes = model_labels.encode(labels)
    codes = np.where(exact_codes == UNKNOWN_CODE, normalised_codes, exact_codes)
    if is_dfa and (codes == UNKNOWN_CODE).any():
        raise InputError(
            f"the DFA has the labels {format_values(model_labels)}, not {format_values(labels)}"
        )

    is_labelled = traces.labels.codes != UNKNOWN_CODE
    expected, predicted = codes[traces.labels.codes[is_labelled]], predictions.codes[is_labelled]
    is_correct = (predicted == expected) & (predicted != UNKNOWN_CODE)
    result: Metrics = {"accuracy": float(np.mean(is_correct))}
    if is_dfa:
        result |= compare_masks(expected == ACCEPT, predicted == ACCEPT).to_dict()
    return result | {"traces": len(expected)}


def _normalise_label(label: Symbol) -> bool | str:
    boolean = parse_boolean(label)
    return str(label).casefold() if boolean is None else boolean


def evaluate_outputs(traces: Traces, predictions: Categorical) -> Metrics:
    """Compare predicted outputs. A trace is correct if all of its outputs are."""
    expected = traces.require_outputs().encode_with(predictions.vocabulary)
    is_error = (predictions.codes != expected) | (expected == UNKNOWN_CODE)
    cumulative_errors = compute_offsets(is_error)
    errors_per_trace = np.diff(cumulative_errors[traces.inputs.offsets])
    return {
        "accuracy": float(np.mean(errors_per_trace == 0)),
        "output_accuracy": 1 - divide_or_zero(is_error.sum(), len(is_error)),
        "traces": len(traces),
    }


def evaluate_anomalies(traces: Traces, scores: TraceScores, is_flagged: BoolArray) -> Metrics:
    """Compute perplexity, with each end as a symbol, and detection metrics if there are labels."""
    result = compute_perplexity(
        scores.log_probabilities.sum(), len(traces.inputs.symbols) + len(traces)
    )
    if traces.labels is not None:
        polarities = [is_anomalous(label) for label in traces.labels.vocabulary]
        if None in polarities:
            raise InputError(
                f"the labels {format_values(traces.labels.vocabulary)} "
                "do not identify the anomalous "
                "class; use normal and anomalous, or 0 and 1"
            )
        is_labelled = traces.labels.codes != UNKNOWN_CODE
        expected = np.array(polarities)[traces.labels.codes[is_labelled]]
        result["accuracy"] = compute_accuracy(expected, is_flagged[is_labelled])
        result |= compare_masks(expected, is_flagged[is_labelled]).to_dict()
    return result | {"anomalous": int(is_flagged.sum()), "traces": len(traces)}
