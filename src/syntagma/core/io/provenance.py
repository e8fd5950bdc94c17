"""Tracing data and models to their input files, so that only those restrict an output's mode.

An object that is not traced, such as a plain list, may hold any input that has been read. All of
them then count, so a function without one of these decorators is merely too strict.
"""

import os
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import wraps
from itertools import filterfalse
from typing import NamedTuple

from syntagma.core.io.permissions import ReadAccess, ignore_earlier_inputs, list_inputs


class _Provenance(NamedTuple):
    inputs: frozenset[ReadAccess]
    # A copy of a result that is a dict, to which the caller may add other data.
    items: dict[object, object] | None


_provenance_by_id: dict[int, _Provenance] = {}


def trace_reader[**P, R](read: Callable[P, R]) -> Callable[P, R]:
    """Trace the result of a function whose positional arguments are paths."""
    return _trace_calls(read, takes_paths=True)


def trace_learner[**P, R](learn: Callable[P, R]) -> Callable[P, R]:
    """Trace the result of a function whose positional arguments are data."""
    return _trace_calls(learn, takes_paths=False)


def inherit_inputs(*sources: object) -> AbstractContextManager[None]:
    """Start a scope whose inputs are those of `sources`, if all of them are traced."""
    inputs: set[ReadAccess] = set()
    for source in sources:
        provenance = _provenance_by_id.get(id(source))
        if provenance is None or (provenance.items is not None and provenance.items != source):
            return nullcontext()
        inputs |= provenance.inputs
    return ignore_earlier_inputs(frozenset(inputs))


def _trace_calls[**P, R](function: Callable[P, R], *, takes_paths: bool) -> Callable[P, R]:
    @wraps(function)
    def call_and_trace(*args: P.args, **keywords: P.kwargs) -> R:
        if takes_paths:  # A DataFrame is data, and so is a model to update.
            values = [*args, *keywords.values()]
            sources = [v for v in values if not (_is_option(v) or isinstance(v, list | tuple))]
        else:
            sources = [*args, *filterfalse(_is_option, keywords.values())]
        # Without positional arguments, a string among the keywords may be the data.
        with inherit_inputs(*sources) if args else nullcontext():
            result = function(*args, **keywords)
            _record_provenance(result, list_inputs())
        return result

    return call_and_trace


def _is_option(value: object) -> bool:
    return value is None or isinstance(value, str | int | float | os.PathLike)


def _record_provenance(result: object, inputs: frozenset[ReadAccess]) -> None:
    with suppress(TypeError):  # A list or tuple has no weak references, and stays untraced.
        weakref.finalize(result, _provenance_by_id.pop, id(result), None)
        items = dict(result) if isinstance(result, dict) else None
        _provenance_by_id[id(result)] = _Provenance(inputs, items)
