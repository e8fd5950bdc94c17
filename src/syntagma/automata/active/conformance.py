"""Conformance testing of a live system against a machine."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

from syntagma.automata.active.folding import Hypothesis
from syntagma.automata.active.learner import Learner
from syntagma.automata.active.suites import (
    Method,
    Word,
    build_suite,
    convert_to_mealy,
    get_hypothesis,
)
from syntagma.automata.active.systems import System, adapt_system
from syntagma.automata.active.teacher import Teacher
from syntagma.automata.algorithms.prefix_tree import NO_NODE, ROOT
from syntagma.automata.automaton import NO_STATE, Automaton
from syntagma.automata.io import predictions
from syntagma.automata.model import Machine
from syntagma.automata.traces import Traces
from syntagma.core.errors import format_count
from syntagma.core.io.sequence_files import format_sequence
from syntagma.core.progress import Progress
from syntagma.core.results import Samples, format_cell
from syntagma.core.rng import create_rng
from syntagma.core.symbols import Symbol, SymbolSequences
from syntagma.core.validation import check_instance

MethodOption = Annotated[Method, "The Wp-method, or the larger suite of the W-method."]
ExtraStatesOption = Annotated[int, "How many more states than the machine the system may have."]

# The search for a shorter failure sends at most this many inputs for each transition.
_SHORTENING_FACTOR = 200
_MIN_FAILURE_CONFIDENCE = 3


@dataclass(frozen=True)
class Conformance:
    """The result of a conformance test; true if the system passed.

    Attributes
    ----------
    test_count : int
        The size of the suite.
    extra_states : int
        A system that passes is equivalent, unless it has more extra states than this.
    trace : list of symbols or None
        The inputs of a shortest failing trace.
    expected, observed : symbol or None
        The last output on `trace` of the machine, and of the system.
    """

    test_count: int
    extra_states: int
    trace: list[Symbol] | None = None
    expected: Symbol | None = None
    observed: Symbol | None = None

    def __bool__(self) -> bool:
        return self.trace is None

    def format_lines(self) -> Iterator[str]:
        if self.trace is None:
            bound = format_count(self.extra_states, "extra state")
            tests = format_count(self.test_count, "test")
            yield f"conforms: passed {tests}, which is proof for a system with up to {bound}"
            return
        yield f"fails on\t{format_sequence(self.trace)}"
        yield f"expected\t{format_cell(self.expected)}"
        yield f"observed\t{format_cell(self.observed)}"

    def to_records(self) -> Iterator[dict[str, object]]:
        record = {"conforms": bool(self), "tests": self.test_count}
        failure = {"trace": self.trace, "expected": self.expected, "observed": self.observed}
        yield {**record, "extra_states": self.extra_states, **({} if self else failure)}


def generate_tests(
    machine: Machine, *, method: MethodOption = "wp", extra_states: ExtraStatesOption = 1
) -> Samples:
    """Generate a conformance test suite.

    Parameters
    ----------
    machine : Machine
        A Mealy machine. A DFA or Moore machine outputs the label of the state that it enters.
    method : {"wp", "w"}, default="wp"
        The Wp-method, or the W-method, whose suite is larger and detects the same faults.
    extra_states : int, default=1
        The suite detects every fault of a system with at most this many more states.

    Returns
    -------
    Samples
        The tests, shortest first. Each is a list of ``(input, expected output)`` pairs.
    """
    check_instance("machine", machine, Machine, "a machine")
    mealy = convert_to_mealy(machine)
    words = build_suite(get_hypothesis(mealy), method, extra_states)
    symbols = list(mealy.symbols)
    traces = Traces(SymbolSequences.from_lists([[symbols[code] for code in w] for w in words]))
    return predictions.build_samples(traces, mealy.predict(traces), "mealy", chars=False)


def check_conformance(
    machine: Machine,
    system: System | Any,
    *,
    method: MethodOption = "wp",
    extra_states: ExtraStatesOption = 1,
) -> Conformance:
    """Run the suite of `generate_tests` on a live system.

    Parameters
    ----------
    machine : Machine
        The specification.
    system : object
        Has ``reset()`` and ``step(symbol)``, as for `learn_active`.
    method : {"wp", "w"}, default="wp"
        The method that generates the suite.
    extra_states : int, default=1
        The suite detects every fault of a system with at most this many more states.

    Returns
    -------
    Conformance
        True if the system passed, and otherwise a shortest failing trace.
    """
    check_instance("machine", machine, Machine, "a machine")
    mealy = convert_to_mealy(machine)
    specification = get_hypothesis(mealy)
    suite = build_suite(specification, method, extra_states)
    result = Conformance(len(suite), extra_states)
    with adapt_system(system) as adapted:
        teacher = _create_teacher(adapted, mealy)
        if (node := _find_failure(teacher, specification, suite)) == NO_NODE:
            return result
        word = teacher.tree.get_word(node)
        observed = teacher.output_symbols[teacher.tree.outputs[node]]
        # A new tree is small, so the learner is fast on it.
        teacher = _create_teacher(adapted, mealy)
        shorter = _find_shorter_failure(teacher, specification, tuple(word))
        if node := _find_failure(teacher, specification, [shorter]):
            word = teacher.tree.get_word(node)
            observed = teacher.output_symbols[teacher.tree.outputs[node]]
    trace = [mealy.symbols[symbol] for symbol in word]
    state = 0
    for symbol in word[:-1]:
        state = mealy.table.item(state, symbol)
    expected = mealy.labels[mealy.outputs[state, word[-1]]]
    return replace(result, trace=trace, expected=expected, observed=observed)


def _create_teacher(system: System, machine: Automaton) -> Teacher:
    """Return a teacher with the symbol and output codes of `machine`."""
    teacher = Teacher(system, machine.symbols)
    for label in machine.labels:
        teacher.encode_output(label)
    return teacher


def _find_failure(teacher: Teacher, machine: Hypothesis, tests: Iterable[Word]) -> int:
    """Return the first node whose output is wrong in several runs, or `NO_NODE`."""
    with Progress("Testing") as progress:
        for test in tests:
            progress.advance()
            node, state = teacher.compare(ROOT, test, machine, 0)
            while state == NO_STATE:
                confidence = max(teacher.required_confidence, _MIN_FAILURE_CONFIDENCE)
                if teacher.tree.confidences[node] >= confidence:
                    return node
                teacher.confirm(node, confidence)
                node, state = teacher.compare(ROOT, test, machine, 0)
    return NO_NODE


def _find_shorter_failure(teacher: Teacher, machine: Hypothesis, failure: Word) -> Word:
    """Learn the system's own machine, and search its product with `machine` breadth first."""
    teacher.query(ROOT, failure)
    teacher.max_steps = _SHORTENING_FACTOR * machine.table.size
    learner = Learner(teacher, create_rng(0))
    learner.learn()
    learned = learner.build_hypothesis()
    teacher.max_steps = float("inf")
    queue: deque[tuple[int, int, Word]] = deque([(0, 0, ())])
    visited = {(0, 0)}
    while queue and len(queue[0][2]) + 1 < len(failure):
        first, second, word = queue.popleft()
        rows = machine.table[first].tolist(), learned.table[second].tolist()
        for symbol, pair in enumerate(zip(*rows, strict=True)):
            if NO_STATE in pair:
                continue
            if machine.outputs[first, symbol] != learned.outputs[second, symbol]:
                return (*word, symbol)
            if pair not in visited:
                visited.add(pair)
                queue.append((*pair, (*word, symbol)))
    return ()
