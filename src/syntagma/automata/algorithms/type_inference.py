"""Infers the kind of automaton from the traces, and selects the training data for that kind."""

from dataclasses import replace

import numpy as np

from syntagma.automata.algorithms.label_polarity import is_accepting, is_failure
from syntagma.automata.algorithms.last_outputs import expand_last_outputs
from syntagma.automata.automaton import Kind
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray
from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, Vocabulary
from syntagma.core.validation import check_choice


def infer_kind(traces: Traces, kind: Kind | None, chars: bool | None) -> Kind:
    """Return `kind`, or infer it if it is `None`. Ambiguous tokenisation is an error."""
    if not len(traces):
        raise InputError("there are no traces to learn from")
    if kind is not None:
        check_choice("kind", kind, Kind)
    if traces.outputs is None and traces.has_io_tokens:
        if kind is None:
            raise InputError(
                f"{traces.format_location(0)}: every symbol has the form input/output; "
                "pass `kind='mealy'` to split them, or another `kind` to keep them whole"
            )
    elif traces.has_ambiguous_tokens and chars is None:
        raise traces.build_tokenisation_error()
    if kind is not None:
        return kind
    if traces.outputs is not None:
        return "mealy"
    if traces.labels is None:
        return "stochastic"
    return "dfa" if len(traces.labels.vocabulary) <= 2 else "moore"


def prepare_training_traces(traces: Traces, kind: Kind, accept: object) -> Traces:
    """Return the traces that `kind` learns from, with their outputs split or labels ordered."""
    if accept is not None:
        _check_accept(traces.labels, kind, accept)
    if kind == "mealy":
        if not len(traces.inputs.symbols):
            raise InputError("every trace is empty, so there are no outputs to learn")
        if traces.labels is not None and traces.outputs is None and not traces.has_io_tokens:
            return expand_last_outputs(traces)
        return traces.split_io_tokens()
    if kind == "stochastic":
        if traces.labels is None:
            return traces
        return traces.select(_mask_normal_traces(traces.labels, accept))
    if traces.labels is None:
        raise InputError(
            f"`kind='{kind}'` needs a label for each trace, before a tab or in the `label` column"
        )
    traces = traces.select(traces.labels.codes != UNKNOWN_CODE)
    assert traces.labels is not None
    vocabulary = traces.labels.vocabulary
    if len(vocabulary) == 1:
        raise InputError(
            f"every trace has the label {quote_value(vocabulary[0])}; "
            "pass `kind='stochastic'` to learn from a single class"
        )
    if kind == "moore":
        return traces
    if len(vocabulary) > 2:
        raise InputError(
            f"a DFA has two labels, got {format_values(vocabulary)}; pass `kind='moore'`"
        )
    ordered = _order_dfa_labels(traces.labels, accept)
    return replace(traces, labels=Categorical(ordered, traces.labels.encode_with(ordered)))


def _check_accept(labels: Categorical | None, kind: Kind, accept: object) -> None:
    if labels is None:
        raise InputError("`accept` applies only to labelled traces")
    if kind in ("moore", "mealy"):
        raise InputError(f"`accept` does not apply to `kind='{kind}'`")
    if accept not in labels.vocabulary:
        choices = format_values(labels.vocabulary)
        raise InputError(f"`accept` must be one of the labels {choices}, not {quote_value(accept)}")


def _mask_normal_traces(labels: Categorical, accept: object) -> BoolArray:
    """Select the label `accept`, or else exclude failure labels, unless every trace has one."""
    if accept is not None:
        return np.asarray(labels.codes == labels.vocabulary.encode([accept])[0])
    # The extra last element is indexed by UNKNOWN (-1).
    is_failed = np.array([*map(is_failure, labels.vocabulary), False])[labels.codes]
    return np.asarray(~is_failed | is_failed.all())


def _order_dfa_labels(labels: Categorical, accept: object) -> Vocabulary:
    """Order two labels as (reject, accept): by `accept`, then polarity, then rarity."""
    vocabulary, counts = labels.vocabulary, np.bincount(labels.codes)

    def rank_label(code: int) -> tuple[bool, float, int]:
        is_selected = accept is not None and vocabulary.encode([accept])[0] == code
        polarity = is_accepting(vocabulary[code])
        return is_selected, 0.5 if polarity is None else polarity, -counts[code]

    return Vocabulary(tuple(vocabulary[code] for code in sorted(range(2), key=rank_label)))
