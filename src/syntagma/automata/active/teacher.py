"""Output queries to a live system, with caching, a step budget and votes on doubtful outputs."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from syntagma.automata.active.folding import Hypothesis
from syntagma.automata.active.observation_tree import ObservationTree
from syntagma.automata.active.systems import IOTrace, QueryError, System
from syntagma.automata.algorithms.prefix_tree import NO_NODE, ROOT
from syntagma.automata.automaton import NO_STATE
from syntagma.core.errors import InputError, emit_warning, format_count, format_values, quote_value
from syntagma.core.io.sequence_files import format_sequence
from syntagma.core.symbols import Symbol, Vocabulary, normalise_symbol, to_symbol

MAX_INPUTS = 500

# With this many dissenting votes and a negative confidence, a node is not deterministic.
_MAX_DISSENT = 12
_CONFLICT_CONFIDENCE = 2
# The accepted probability that all votes for a confirmed output are wrong.
_MAX_ERROR_PROBABILITY = 1e-7
_MAX_CONFIDENCE = 16


class StepLimitError(Exception):
    """The budget of inputs and resets is spent."""


class Teacher:
    """Answers queries from the observation tree, and from the system where the tree ends."""

    def __init__(self, system: System, inputs: Iterable[Any], max_steps: float = math.inf) -> None:
        if isinstance(inputs, str) or not isinstance(inputs, Iterable):
            raise InputError(f"`inputs` must be a list of symbols, not {quote_value(inputs)}")
        values = list(inputs)
        names = list(map(convert_to_symbol, values))
        self.symbols = inputs if isinstance(inputs, Vocabulary) else Vocabulary.from_values(names)
        if not 0 < len(self.symbols) <= MAX_INPUTS:
            message = f"`inputs` must have from 1 to the limit of {MAX_INPUTS} symbols"
            raise InputError(f"{message}, not {len(self.symbols):,}")
        self.record_trace: Callable[[IOTrace], object] = lambda trace: None
        self.output_symbols: list[Symbol] = []
        self.tree = ObservationTree()
        self.max_steps = max_steps
        self.input_count = self.reset_count = 0
        self.position = ROOT  # The node that the system is at.
        self.oldest_changed_node: float = math.inf  # The lowest node whose majority has changed.
        self._system = system
        self._inputs = dict(zip(self.symbols.encode(names).tolist(), values, strict=True))
        self._output_codes: dict[str, int] = {}
        self._observations: list[IOTrace] = []
        self._trace: IOTrace = []
        self._pairs: dict[tuple[int, int], tuple[Symbol, Symbol]] = {}
        # For each symbol: the votes at known nodes, and those against the majority.
        self._repeat_counts = [0] * len(self.symbols)
        self._dissent_counts = [0] * len(self.symbols)

    @property
    def cost(self) -> int:
        return self.input_count + self.reset_count

    @property
    def outvoted_count(self) -> int:
        return sum(votes.total() - max(votes.values()) for votes in self.tree.disputes.values())

    @property
    def is_noisy(self) -> bool:
        return bool(self.tree.disputes)

    @property
    def required_confidence(self) -> int:
        """The confidence at which an output is certain, at the error rate of the worst input."""
        if not self.is_noisy:
            return _CONFLICT_CONFIDENCE
        rate = (np.array(self._dissent_counts) / (np.array(self._repeat_counts) + 50)).max()
        confidence = math.log(_MAX_ERROR_PROBABILITY) / math.log(rate)
        return min(max(math.ceil(confidence), _CONFLICT_CONFIDENCE), _MAX_CONFIDENCE)

    def add_traces(self, traces: Iterable[IOTrace]) -> None:
        """Add earlier observations, each up to its first input outside the alphabet."""
        truncated_count = 0
        for trace in traces:
            node = ROOT
            for name, output in trace:
                if (symbol := self.symbols.index.get(normalise_symbol(name))) is None:
                    truncated_count += 1
                    break
                node = self._add_vote(node, symbol, self.encode_output(output))
            self._observations.append(trace)
        if truncated_count:
            count = format_count(truncated_count, "trace")
            emit_warning(f"truncated {count} at a symbol that is not among the `inputs`")

    def query(self, node: int, word: Sequence[int]) -> int:
        """Observe `word` after `node`, and return the node where it ends."""
        for symbol in word:
            node = self.tree.get_child(node, symbol) or self._send_from(node, symbol)
        return node

    def compare(
        self, node: int, word: Sequence[int], hypothesis: Hypothesis, state: int
    ) -> tuple[int, int]:
        """Observe `word` after `node` while the outputs are those of `hypothesis` from `state`.

        Return the last node and its state, which is `NO_STATE` if its output was not predicted.
        """
        for symbol in word:
            node = self.tree.get_child(node, symbol) or self._send_from(node, symbol)
            expected = hypothesis.outputs.item(state, symbol)
            state = hypothesis.table.item(state, symbol)
            if state == NO_STATE or not self.has_output(node, expected):
                return node, NO_STATE
        return node, state

    def has_output(self, node: int, expected: int) -> bool:
        """Return whether `node` has the `expected` output, which also decides a tied vote."""
        tree = self.tree
        while tree.outputs[node] != expected:
            if not self.is_noisy or tree.confidences[node] >= _CONFLICT_CONFIDENCE:
                return False
            self._replay(node)
            previous = tree.outputs[node]
            tree.break_tie(node, expected)
            self._note_change(node, previous)
        return True

    def confirm(self, node: int, confidence: int) -> None:
        """Repeat the trace to `node` until its output has `confidence`."""
        while self.tree.confidences[node] < confidence:
            self._replay(node)

    def encode_output(self, output: object) -> int:
        code = self._output_codes.setdefault(normalise_symbol(output), len(self._output_codes))
        if code == len(self.output_symbols):
            self.output_symbols.append(convert_to_symbol(output))
        return code

    def end_trace(self) -> None:
        trace, self._trace = self._trace, []
        if trace:
            self._observations.append(trace)
            self.record_trace(trace)

    def _replay(self, node: int) -> None:
        self._send_from(self.tree.parents.item(node), self.tree.symbols.item(node))

    def _send_from(self, node: int, symbol: int) -> int:
        """Bring the system to `node`, without a reset if it is at an ancestor. Send `symbol`."""
        if node != self.position or not self.reset_count:
            path = self.tree.get_path(node)
            if self.position in path:
                path = path[path.index(self.position) + 1 :]
            else:
                self._reset()
            for step in path:
                self._send(self.tree.symbols.item(step))
        return self._send(symbol)

    def _reset(self) -> None:
        self._check_budget()
        try:
            self._system.reset()
        except Exception as error:
            raise self._build_failure(error, "to reset after", self.position) from error
        self.end_trace()
        self.reset_count += 1
        self.position = ROOT

    def _send(self, symbol: int) -> int:
        self._check_budget()
        try:
            response = self._system.step(self._inputs[symbol])
        except Exception as error:
            raise self._build_failure(error, "on", self.position, symbol) from error
        self.input_count += 1
        output = self.encode_output(response)
        pair = self.symbols[symbol], self.output_symbols[output]
        self._trace.append(self._pairs.setdefault((symbol, output), pair))
        self.position = self._add_vote(self.position, symbol, output)
        return self.position

    def _check_budget(self) -> None:
        if self.cost >= self.max_steps:
            raise StepLimitError

    def _add_vote(self, parent: int, symbol: int, output: int) -> int:
        tree = self.tree
        if (node := tree.get_child(parent, symbol)) == NO_NODE:
            return tree.add_vote(parent, symbol, output)
        previous = tree.outputs[node]
        tree.add_vote(parent, symbol, output)
        self._repeat_counts[symbol] += 1
        if output != previous:
            self._dissent_counts[symbol] += 1
            self._note_change(node, previous)
            self._check_determinism(node)
        return node

    def _note_change(self, node: int, previous_output: int) -> None:
        if self.tree.outputs[node] != previous_output:
            self.oldest_changed_node = min(self.oldest_changed_node, node)

    def _check_determinism(self, node: int) -> None:
        votes = self.tree.disputes[node]
        if self.tree.confidences[node] < 0 and votes.total() - max(votes.values()) >= _MAX_DISSENT:
            outputs = format_values((self.output_symbols[code] for code in votes), 3)
            detail = (
                f"is not deterministic: in {votes.total()} runs it gave {outputs} at the end of"
            )
            raise self._build_error(detail, self.tree.get_word(node))

    def _build_failure(self, error: Exception, action: str, node: int, *last: int) -> QueryError:
        detail = error.message if isinstance(error, InputError) else repr(error)
        word = [*self.tree.get_word(node), *last]
        if not word and not self.reset_count:
            message = f"the system failed at its first reset: {detail}"
            return QueryError(message, [], self._observations)
        return self._build_error(f"failed ({detail}) {action}", word)

    def _build_error(self, detail: str, word: list[int]) -> QueryError:
        self.end_trace()
        trace = [self.symbols[symbol] for symbol in word]
        message = f"the system {detail} the trace {quote_value(format_sequence(trace), 4000)}"
        return QueryError(message, trace, self._observations)


def convert_to_symbol(value: object) -> Symbol:
    """Return text and numbers as they are, and any other value as its text."""
    try:
        return to_symbol(value)
    except InputError:
        return normalise_symbol(value)
