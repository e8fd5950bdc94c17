"""Converts plain Python objects to traces."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from syntagma.automata.traces import Trace, Traces
from syntagma.core.errors import InputError, quote_value
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, SymbolSequences, factorise_values

_SEQUENCE_TYPES = (list, tuple, np.ndarray)


def convert_items(items: Iterable[Any], chars: bool | None, name: str = "the traces") -> Traces:
    """An item is a line of text, a list of symbols or of `(input, output)`, or `(trace, label)`."""
    if isinstance(items, Mapping):
        return attach_targets(convert_items(items.keys(), chars), labels=items.values())
    items = list(items)
    item_types = set(map(type, items))
    if items and all(issubclass(item_type, str) for item_type in item_types):
        return Traces.from_texts(items, name, chars, detect_labels=True)
    if not item_types <= {list, tuple}:
        items = [_convert_to_list(item, chars, name) for item in items]
    first: Any = next((item for item in items if len(item)), ())
    is_labelled_text = item_types == {tuple} and all(map(_is_labelled_text, items))
    is_nested = len(first) > 0 and isinstance(first[0], _SEQUENCE_TYPES)
    if not is_labelled_text and not is_nested:
        return Traces(SymbolSequences.from_lists(items))
    if len(first) == 2 and not isinstance(first[1], _SEQUENCE_TYPES):
        traces, labels = _unzip_pairs(items, "a (trace, label) pair")
        return attach_targets(convert_items(traces, chars), labels=labels)
    return _convert_io_traces(items, has_tuple_steps=isinstance(first[0], tuple))


def attach_targets(
    traces: Traces, labels: Iterable[object] | None = None, outputs: Iterable[Trace] | None = None
) -> Traces:
    """Add one label per trace, or one output per input symbol."""
    if labels is not None:
        traces = replace(traces, labels=Categorical.from_labels(labels, len(traces), "trace"))
    if outputs is None:
        return traces
    sequences = convert_items(outputs, traces.chars).inputs
    if len(sequences) != len(traces):
        raise InputError(f"there are outputs for {len(sequences):,} traces, not {len(traces):,}")
    if (is_mismatched := sequences.lengths != traces.inputs.lengths).any():
        location = traces.format_location(int(is_mismatched.argmax()))
        raise InputError(f"{location}: each input needs one output")
    return replace(traces, outputs=sequences.symbols)


def _is_labelled_text(item: tuple[object, ...]) -> bool:
    return (
        len(item) == 2
        and isinstance(item[0], str)
        and isinstance(item[1], int | np.integer | np.bool_)
    )


def _convert_io_traces(traces: list[Any], *, has_tuple_steps: bool) -> Traces:
    """Few (input, output) pairs are distinct, so they are interned before being split."""
    steps = chain.from_iterable(traces)
    try:
        pairs, codes = factorise_values(steps if has_tuple_steps else map(tuple, steps))
    except TypeError as error:
        raise InputError(f"each step must be an (input, output) pair: {error}") from error
    inputs, outputs = (
        Categorical.from_codes(column, codes)
        for column in _unzip_pairs(pairs, "an (input, output) pair")
    )
    if (inputs.codes == UNKNOWN_CODE).any():
        raise InputError("a symbol must be text or a number, not None")
    return Traces(SymbolSequences(inputs, compute_offsets(compute_lengths(traces))), outputs)


def _convert_to_list(item: object, chars: bool | None, name: str) -> list[Any]:
    if isinstance(item, str):
        return Traces.from_texts([item], name, chars)[0]
    if isinstance(item, Mapping | set) or not isinstance(item, Iterable):
        raise InputError(f"{quote_value(repr(item))} is not a trace: a list of symbols, or a line")
    return item.tolist() if isinstance(item, np.ndarray) else list(item)


def _unzip_pairs(pairs: list[Any], expected: str) -> tuple[list[Any], list[Any]]:
    for pair in pairs:
        if not isinstance(pair, _SEQUENCE_TYPES) or len(pair) != 2:
            raise InputError(f"{quote_value(repr(pair))} is not {expected}")
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
