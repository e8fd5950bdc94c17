"""Automaton extraction from a recurrent network, by quantising its hidden states.

The search is breadth-first (Giles et al., 1992). Two hidden states are merged if they behave alike
on probe suffixes, or if their active units have the same signs (Oliva, 2020). Among the resulting
automata and one from state merging, that of minimum description length is selected.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from syntagma.automata.algorithms import likelihood, operations
from syntagma.automata.algorithms.description_length import compute_error_bits
from syntagma.automata.automaton import (
    MAX_CELLS,
    NO_STATE,
    Automaton,
    Kind,
    Steps,
    pad_table,
    run_traces,
)
from syntagma.automata.learning import learn
from syntagma.automata.traces import Traces
from syntagma.core.arrays import Float32Array, Float64Array, Int32Array
from syntagma.core.linalg import log_softmax
from syntagma.core.parallel import split_range
from syntagma.core.ragged import compute_offsets
from syntagma.core.rng import create_rng
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, SymbolSequences, Vocabulary
from syntagma.recurrent.algorithms.inspection import find_active_units
from syntagma.recurrent.algorithms.sequence_batch import (
    SequenceBatch,
    advance_states,
    iterate_windows,
    predict_classes,
)
from syntagma.recurrent.algorithms.weights import START, Weights

Grouping = Literal["probes", "saturation"]

_PROBE_COUNT, _PROBE_LENGTH = 64, 8
# Merge thresholds, tried in order: the number of probes on which two states may differ or, for a
# generator, the relative difference in a probe's probability.
_TOLERANCES = (4, 0, 12)
_GENERATOR_TOLERANCES = (0.3, 0.5, 0.7, 0.15)
_NEGLIGIBLE_PROBABILITY = 0.01
_STATE_BATCH_SIZE = 8
# A machine up to this size has memorised nothing, so state merging is not tried.
_MAX_SMALL_STATES = 8
_SEARCH_SECONDS = 1
_MIN_MERGED_ACCURACY = 0.9


class ExtractionResult(NamedTuple):
    machine: Automaton
    # The number of clusters of hidden states, before minimisation.
    cluster_count: int
    # The fractions of outputs on which the machine matches the network, and the data.
    agreement: float
    accuracy: float | None
    # The description length in bits of the machine, and of the data given the machine.
    description_length: float


@dataclass(frozen=True, eq=False)
class Extractor:
    """A network and a batch of traces. Only the transitions that the traces take are extracted."""

    weights: Weights
    batch: SequenceBatch
    kind: Kind
    symbols: Vocabulary
    labels: Vocabulary

    @cached_property
    def predictions(self) -> Int32Array:
        return predict_classes(self.weights, self.batch)

    @cached_property
    def steps(self) -> Steps:
        """The automaton's input: it reads step `i` of these after step `i` of the batch."""
        codes, end = np.roll(self.batch.codes, -1), len(self.symbols)
        codes = np.where(codes == START, end, np.where(codes == UNKNOWN_CODE, end + 1, codes))
        return Steps(codes.astype(np.int32), self.batch.bounds[:-1], self.batch.last_steps)

    @cached_property
    def probes(self) -> Int32Array:
        """Substrings of the traces, [step, probe]. A generator needs more, as few are possible."""
        is_generator, codes = self.kind == "stochastic", self.steps.codes
        codes = codes[codes < len(self.symbols) + is_generator]
        codes = codes if len(codes) else np.zeros(1, np.int32)
        starts = create_rng(0).integers(len(codes), size=_PROBE_COUNT * (8 if is_generator else 1))
        return codes.take(starts + np.arange(_PROBE_LENGTH)[:, None], mode="wrap")

    def extract(self, grouping: Grouping, max_states: int) -> ExtractionResult | None:
        """Return the machine of minimum description length, or `None` past `max_states`."""
        max_states = min(max_states, MAX_CELLS // (len(self.symbols) + 2))
        tolerances = _GENERATOR_TOLERANCES if self.kind == "stochastic" else _TOLERANCES
        best = None
        for tolerance in tolerances if grouping == "probes" else [0]:
            table = self._explore_states(grouping, tolerance, max_states)
            result = None if table is None else self._build_machine(table)
            if result and (best is None or result.description_length < best.description_length):
                best = result
            if best and best.agreement == 1 and best.machine.is_complete:
                return best
        is_small = best is not None and best.machine.states <= _MAX_SMALL_STATES
        if grouping == "saturation" or self.kind == "stochastic" or is_small:
            return best
        candidates = filter(None, [best, self._merge_states(max_states)])
        return min(candidates, key=lambda result: result.description_length, default=None)

    def _merge_states(self, max_states: int) -> ExtractionResult | None:
        """Learn the predictions with noise, since a network may have memorised wrong labels."""
        steps, is_mealy = self.steps, self.kind == "mealy"
        codes = self.predictions[self.batch.symbol_mask if is_mealy else self.batch.last_steps]
        if len(np.unique(codes)) < 2:
            return None
        offsets = compute_offsets(steps.ends - steps.starts)
        inputs = SymbolSequences(Categorical(self.symbols, steps.drop_ends(steps.codes)), offsets)
        targets = Categorical(self.labels, codes)
        traces = Traces(inputs, outputs=targets) if is_mealy else Traces(inputs, labels=targets)
        search = 0 if is_mealy else _SEARCH_SECONDS
        machine = learn(traces, kind=self.kind, noise=True, search=search, chars=False)
        # Merging can fit any sample, so its agreement there does not show that it generalises.
        accuracy = (machine.estimate and machine.estimate.value) or 0
        if machine.states > max_states or accuracy < _MIN_MERGED_ACCURACY:
            return None
        table = np.full((machine.states, len(self.symbols)), NO_STATE, np.int32)
        table[:, self.symbols.encode(machine.symbols)] = machine.table
        return self._build_machine(table)

    def _explore_states(
        self, grouping: Grouping, tolerance: float, max_states: int
    ) -> Int32Array | None:
        """Build a transition table. A successor within `tolerance` of a known state joins it."""
        logits, start = advance_states(self.weights, None, np.full((1, 1), START, np.int32))
        states = list(start)
        signatures = self._compute_signatures(grouping, start, logits[0])
        table = np.full((max_states, len(self.symbols)), NO_STATE, np.int32)
        while True:
            visits = self._count_visits(table[: len(states)])[:, :-1]
            sources, codes = np.nonzero((visits > 0) & (table[: len(states)] == NO_STATE))
            if not len(codes):
                return table[: len(states)]
            order = np.argsort(-visits[sources, codes], kind="stable")
            sources, codes = sources[order], codes[order]
            successors = self._iterate_successors(grouping, np.array(states)[sources], codes)
            for source, code, (state, signature) in zip(sources, codes, successors, strict=True):
                distances = self._compute_distances(grouping, signatures, signature)
                if distances.min() <= tolerance:
                    table[source, code] = distances.argmin()
                    continue
                if len(states) == max_states:
                    return None
                table[source, code] = len(states)
                signatures = np.vstack([signatures, signature])
                states.append(state)

    def _iterate_successors(
        self, grouping: Grouping, sources: Float32Array, codes: np.ndarray
    ) -> Iterator[tuple[Float32Array, np.ndarray]]:
        for chunk in split_range(len(codes), _STATE_BATCH_SIZE):
            logits, states = advance_states(self.weights, sources[chunk], codes[None, chunk])
            signatures = self._compute_signatures(grouping, states, logits[0])
            yield from zip(states, signatures, strict=True)

    def _compute_signatures(
        self, grouping: Grouping, states: Float32Array, logits: Float32Array
    ) -> np.ndarray:
        """Return a row for each state. Its first entry is the label, if states have labels."""
        labels = logits.argmax(axis=1) * (self.kind in ("dfa", "moore"))
        if grouping == "saturation":
            return np.column_stack([labels, states[:, find_active_units(self.weights)] > 0])
        probe_count, end = self.probes.shape[1], len(self.symbols)
        codes = np.tile(np.where(self.probes == end, START, self.probes), len(states))
        outputs, _ = advance_states(self.weights, states.repeat(probe_count, axis=0), codes)
        if self.kind != "stochastic":
            # A polynomial hash of each probe's outputs, which may overflow.
            digests = 1_000_003 ** np.arange(_PROBE_LENGTH) @ outputs.argmax(axis=2)
            return np.column_stack([labels, digests.reshape(-1, probe_count)])
        # The probability of each prefix of each probe. A symbol is predicted one step earlier.
        first_logits = logits.repeat(probe_count, axis=0)[None]
        distributions = log_softmax(np.concatenate([first_logits, outputs[:-1]]))
        probe_codes = np.tile(self.probes, len(states))[..., None]
        log_probabilities = np.take_along_axis(distributions, probe_codes, 2)[..., 0]
        prefix_probabilities = np.exp(log_probabilities.cumsum(axis=0))
        return np.reshape(prefix_probabilities.T, (len(states), -1))

    def _compute_distances(
        self, grouping: Grouping, signatures: np.ndarray, signature: np.ndarray
    ) -> Float64Array:
        distances: Float64Array
        if grouping == "probes" and self.kind == "stochastic":
            totals = signatures + signature + _NEGLIGIBLE_PROBABILITY
            distances = (abs(signatures - signature) / totals).max(axis=1)
        else:
            has_same_label = signatures[:, 0] == signature[0]
            distances = np.where(has_same_label, (signatures != signature).sum(axis=1), np.inf)
        return distances

    def _count_visits(self, table: Int32Array) -> np.ndarray:
        """Count how often the traces take each [state, symbol or end]."""
        shape = len(table) + 1, len(self.symbols) + 2
        cells = run_traces(table, self.steps)
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)[:-1, :-1]

    def _build_machine(self, table: Int32Array) -> ExtractionResult:
        counts = self._count_visits(table)
        outputs = np.full(counts.shape, UNKNOWN_CODE, np.int32)
        machine = Automaton(self.kind, self.symbols, table, self.labels, outputs, counts)
        if self.kind == "stochastic":
            return self._build_generator(machine)
        cells = self._find_output_cells(table)
        outputs = self._vote_outputs(cells, counts.shape)
        machine = operations.minimise_automaton(replace(machine, outputs=outputs))
        machine_outputs = pad_table(machine.outputs, len(self.symbols), machine.sink_output).ravel()
        machine_outputs = machine_outputs[self._find_output_cells(machine.table)]
        output_steps = self.batch.symbol_mask if self.kind == "mealy" else self.batch.last_steps
        has_target = self.batch.targets != UNKNOWN_CODE
        agrees = (machine_outputs == self.predictions)[output_steps]
        # Unlabelled traces are described by the network's predictions.
        is_correct, accuracy = agrees, None
        if has_target.any():
            is_correct = (machine_outputs == self.batch.targets)[has_target]
            accuracy = compute_fraction(is_correct)
        bits_per_transition = math.log2(machine.states * max(2, len(self.labels)))
        error_bits = compute_error_bits(
            compute_fraction(is_correct), len(is_correct), len(self.labels)
        )
        bits = machine.transitions * bits_per_transition + error_bits
        return ExtractionResult(machine, len(table), compute_fraction(agrees), accuracy, bits)

    def _find_output_cells(self, table: Int32Array) -> Int32Array:
        """Return the index into the padded outputs for each step of the batch."""
        cells, width = run_traces(table, self.steps), len(self.symbols) + 2
        if self.kind == "mealy":
            return np.roll(cells, 1)
        return cells - cells % width + len(self.symbols)

    def _vote_outputs(self, cells: Int32Array, shape: tuple[int, ...]) -> Int32Array:
        """Return the majority prediction in each cell. Ends of traces outweigh other steps."""
        voting_steps = self.batch.symbol_mask if self.kind == "mealy" else slice(None)
        cell_count = (shape[0] + 1) * (shape[1] + 1)
        label_count = len(self.labels)
        weights = np.ones(len(cells))
        weights[self.batch.last_steps] = 1 if self.kind == "mealy" else len(cells)
        vote_keys = (cells.astype(np.int64) * label_count + self.predictions)[voting_steps]
        if cell_count * label_count > len(vote_keys):
            distinct_keys, vote_keys = np.unique(vote_keys, return_inverse=True)
        else:
            distinct_keys = np.arange(cell_count * label_count)
        votes = np.bincount(vote_keys, weights[voting_steps], len(distinct_keys))
        # In ascending order of votes, so that the last assignment to a cell is the majority's.
        order = np.argsort(votes, kind="stable")
        ranked_keys = distinct_keys[order[np.count_nonzero(votes == 0) :]]
        outputs = np.full(cell_count, UNKNOWN_CODE, np.int32)
        outputs[ranked_keys // label_count] = ranked_keys % label_count
        return np.ascontiguousarray(outputs.reshape(shape[0] + 1, -1)[:-1, :-1])

    def _build_generator(self, machine: Automaton) -> ExtractionResult:
        """Measure agreement as the mean overlap of the two next-symbol distributions."""
        sample = self.batch.slice_steps(0, 20_000)
        states = self.trace_states(machine)[: len(sample.codes)]
        totals = machine.counts.sum(axis=1).clip(1)
        machine_probabilities = np.pad(machine.counts / totals[:, None], ((0, 1), (0, 1)))
        overlap = 0.0
        for steps, rows, window in iterate_windows(self.weights, sample):
            logits = window.logits[rows, : self.weights.output_count]
            network_probabilities = np.exp(log_softmax(logits))
            overlap += np.minimum(network_probabilities, machine_probabilities[states[steps]]).sum()
        log_likelihood = likelihood.score_traces(
            machine, self.steps, leave_one_out=True
        ).log_probabilities.sum()
        bits = -log_likelihood / math.log(2) + machine.transitions * math.log2(2 * machine.states)
        agreement = overlap / len(states)
        return ExtractionResult(
            operations.minimise_automaton(machine), machine.states, agreement, None, bits
        )

    def trace_states(self, machine: Automaton) -> Int32Array:
        """Return the machine's state after each step, or the state count where it has none."""
        return run_traces(machine.table, self.steps) // (len(self.symbols) + 2)


def compute_fraction(mask: np.ndarray) -> float:
    """Return the fraction of true values, which is 1 for an empty mask."""
    return float(mask.mean()) if len(mask) else 1.0


def convert_to_moore(machine: Automaton, separator: int) -> Automaton:
    """Convert a Mealy machine to a Moore machine by splitting states on their incoming output.

    The initial state takes its most frequent incoming output, on `separator` if there is one.
    """
    table = machine.table
    mealy_outputs = machine.outputs[:, :-1]
    counts = machine.counts[:, :-1]
    has_transition = table != NO_STATE
    label_count = len(machine.labels) + 1
    entering = (table == 0) & (separator == UNKNOWN_CODE or np.arange(table.shape[1]) == separator)
    # A Moore state is a pair of a Mealy state and an incoming output, packed into one integer.
    initial_pair = np.bincount(mealy_outputs[entering] + 1, counts[entering] + 1, 1).argmax()
    successors = table.astype(np.int64) * label_count + mealy_outputs + 1
    pairs = np.union1d(successors[has_transition], [initial_pair])
    successor_states = np.searchsorted(pairs, successors)
    split_table = np.where(has_transition, successor_states, NO_STATE).astype(np.int32)
    outputs = np.full((len(pairs), table.shape[1] + 1), UNKNOWN_CODE, np.int32)
    outputs[:, -1] = pairs % label_count - 1
    counts = np.zeros(outputs.shape, np.int64)
    moore = Automaton(
        "moore", machine.symbols, split_table[pairs // label_count], machine.labels, outputs, counts
    )
    initial_state = int(np.searchsorted(pairs, initial_pair))
    return operations.minimise_automaton(operations.renumber_states(moore, initial_state))
