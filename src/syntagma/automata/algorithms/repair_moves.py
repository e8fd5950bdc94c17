"""The moves of a local search over complete Mealy machines, scored by the errors that they fix.

An edit changes one transition's target or output, either everywhere or only in copies of the states
on a path to it. A deletion replaces a state by another.
"""

import math
from typing import NamedTuple

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel

# An edit starts and ends among this many distinct transitions before an error.
MAX_EDIT_TRANSITIONS = 20
_CHANGE_OUTPUT = -1
# A move is abandoned once it has added this many more errors than it has fixed.
_MAX_DEFICIT = 30
# Of two edits that fix as much, the one that starts at the rarer transition is safer.
_RARITY_WEIGHT = 1e-3


class Corpus(NamedTuple):
    """Concatenated traces of input and output codes."""

    inputs: Int32Array
    outputs: Int32Array
    offsets: Int64Array


class Workspace(NamedTuple):
    """A machine with spare rows for new states, and an index of its runs on a corpus."""

    table: Int32Array
    outputs: Int32Array
    corpus: Corpus
    states: Int32Array  # The state before each step.
    error_counts: Int32Array  # For each trace.
    # The traces that take each [state, symbol], or visit [state, end]; those with errors first.
    postings: Int32Array
    posting_offsets: Int64Array
    work: Int64Array  # One element: the steps that were simulated.


class Edit(NamedTuple):
    """Copy the states after step `first` up to step `last`, and change that step's transition."""

    first: int
    last: int
    target: int


@tight_kernel
def count_errors(table: Int32Array, outputs: Int32Array, corpus: Corpus, trace: int) -> int:
    state, error_count = 0, 0
    for step in range(corpus.offsets[trace], corpus.offsets[trace + 1]):
        error_count += outputs[state, corpus.inputs[step]] != corpus.outputs[step]
        state = table[state, corpus.inputs[step]]
    return error_count


@tight_kernel
def index_runs(space: Workspace, last_traces: Int32Array) -> None:
    """Run the corpus, and rebuild the postings by counting sort. `last_traces` is scratch."""
    corpus, ends, width = space.corpus, space.posting_offsets, space.table.shape[1] + 1
    trace_count = len(space.error_counts)
    for key in range(len(ends)):
        ends[key] = 0
    # Pass 0 counts. Passes 1 and 2 fill each list from its end, without and then with errors.
    for phase in range(3):
        for key in range(len(last_traces)):
            last_traces[key] = -1
        for trace in range(trace_count):
            if not phase:
                space.error_counts[trace] = count_errors(space.table, space.outputs, corpus, trace)
            elif (space.error_counts[trace] > 0) != (phase == 2):
                continue
            state = 0
            for step in range(corpus.offsets[trace], corpus.offsets[trace + 1]):
                space.states[step] = state
                for key in (state * width + corpus.inputs[step], state * width + width - 1):
                    if last_traces[key] != trace:
                        last_traces[key] = trace
                        ends[key] += -1 if phase else 1
                        if phase:
                            space.postings[ends[key]] = trace
                state = space.table[state, corpus.inputs[step]]
        for key in range(1, 0 if phase else len(ends)):
            ends[key] += ends[key - 1]


@tight_kernel
def _measure_gain(space: Workspace, key: int, min_gain: float) -> float:
    """Return the errors saved on the traces of `key`, or minus infinity if at most `min_gain`."""
    gain, offsets = 0, space.corpus.offsets
    for trace in space.postings[space.posting_offsets[key] : space.posting_offsets[key + 1]]:
        if gain < -_MAX_DEFICIT or (gain <= min_gain and not space.error_counts[trace]):
            return -math.inf
        gain += space.error_counts[trace]
        gain -= count_errors(space.table, space.outputs, space.corpus, trace)
        space.work[0] += offsets[trace + 1] - offsets[trace]
    return gain if gain > min_gain else -math.inf


@tight_kernel
def find_replacement(space: Workspace, state_count: int, state: int, min_gain: float) -> int:
    """Return the state that best replaces `state`, or -1 if none gains more than `min_gain`."""
    width, best = space.table.shape[1] + 1, -1
    _copy_state(space, state, state_count)
    for other in range(state_count):
        if other != state:
            _copy_state(space, other, state_count + 1)
            adopt_transitions(space, state_count, other)
            _copy_state(space, other, state)
            gain = _measure_gain(space, state * width + width - 1, min_gain)
            if gain > min_gain:
                best, min_gain = other, gain
            _copy_state(space, state_count + 1, other)
    _copy_state(space, state_count, state)
    return best


@tight_kernel
def adopt_transitions(space: Workspace, source: int, target: int) -> None:
    """Copy the transitions of `source` to those of `target` that no trace takes."""
    for symbol in range(space.table.shape[1]):
        key = target * (space.table.shape[1] + 1) + symbol
        if space.posting_offsets[key] == space.posting_offsets[key + 1]:
            space.table[target, symbol] = space.table[source, symbol]
            space.outputs[target, symbol] = space.outputs[source, symbol]


@tight_kernel
def _copy_state(space: Workspace, source: int, target: int) -> None:
    for symbol in range(space.table.shape[1]):
        space.table[target, symbol] = space.table[source, symbol]
        space.outputs[target, symbol] = space.outputs[source, symbol]


@tight_kernel
def apply_edit(space: Workspace, state_count: int, edit: Edit, copies: Int32Array) -> int:
    """Return the number of new states. `copies` is scratch, and all -1."""
    table, inputs, states = space.table, space.corpus.inputs, space.states
    new_count = 0
    for state in states[edit.first + 1 : edit.last + 1]:
        if copies[state] < 0:
            copies[state] = state_count + new_count
            _copy_state(space, state, state_count + new_count)
            new_count += 1
    for state in range(state_count, state_count + new_count):
        for symbol, target in enumerate(table[state]):
            if copies[target] >= 0:
                table[state, symbol] = copies[target]
    source = states[edit.last]
    if new_count:
        table[states[edit.first], inputs[edit.first]] = state_count
        source = copies[source]
    if edit.target == _CHANGE_OUTPUT:
        space.outputs[source, inputs[edit.last]] = space.corpus.outputs[edit.last]
    else:
        table[source, inputs[edit.last]] = edit.target
    for state in states[edit.first + 1 : edit.last + 1]:
        copies[state] = -1
    return new_count


@tight_kernel
def find_edit(
    space: Workspace,
    state_count: int,
    trace: int,
    steps: Int64Array,
    penalties: tuple[float, float],
    copies: Int32Array,
) -> Edit:
    """Return the best edit among `steps`, which go back from an error. `first` is -1 for none.

    Its gain must exceed the first of `penalties`, plus the second for each new state.
    """
    table, outputs, width = space.table, space.outputs, space.table.shape[1] + 1
    best, best_score = Edit(-1, -1, -1), penalties[0]
    for span in range(len(steps)):
        for index in range(len(steps) - span):
            first, last = steps[index + span], steps[index]
            source, symbol = space.states[first], space.corpus.inputs[first]
            old_target, old_output = table[source, symbol], outputs[source, symbol]
            key = source * width + symbol
            trace_count = space.posting_offsets[key + 1] - space.posting_offsets[key]
            for target in range(0 if index else _CHANGE_OUTPUT, state_count if index else 0):
                edit = Edit(first, last, target)
                cost = penalties[1] * apply_edit(space, state_count, edit, copies)
                cost += _RARITY_WEIGHT * math.log(trace_count)
                space.work[0] += width * (1 + span)
                if count_errors(table, outputs, space.corpus, trace) < space.error_counts[trace]:
                    score = _measure_gain(space, key, best_score + cost) - cost
                    if score > best_score:
                        best, best_score = edit, score
                table[source, symbol], outputs[source, symbol] = old_target, old_output
    return best
