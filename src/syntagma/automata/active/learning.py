"""Active learning of a Mealy machine from a live system."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Annotated, Any

from syntagma.automata.active import observation_log
from syntagma.automata.active.alphabet import read_alphabet
from syntagma.automata.active.learner import Learner
from syntagma.automata.active.process import (
    DEFAULT_TIMEOUT,
    ProcessSystem,
    RestartOption,
    TimeoutOption,
)
from syntagma.automata.active.systems import QueryError, System, adapt_system
from syntagma.automata.active.teacher import Teacher
from syntagma.automata.algorithms.operations import renumber_states
from syntagma.automata.model import Machine
from syntagma.automata.traces import TraceData
from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.validation import check_range
from syntagma.report import Page

_RECOVERY_FILE = "observations.jsonl"


@dataclass(frozen=True, eq=False, repr=False)
class QueriedMachine(Machine):
    """A Mealy machine that was learned from a live system. It is saved like any other machine.

    Attributes
    ----------
    input_count, reset_count : int
        The inputs and resets that this run sent to the system.
    is_tested : bool
        Whether it passed all its tests, instead of being cut short by `max_steps`.
    outvoted_count : int
        The outputs that were taken to be wrong, because repeating their trace gave another.
    """

    input_count: int = 0
    reset_count: int = 0
    is_tested: bool = False
    outvoted_count: int = 0

    def summary(self) -> str:
        cost = f"{format_count(self.input_count, 'input')} and "
        cost += format_count(self.reset_count, "reset")
        if self.outvoted_count:
            cost += f", with {format_count(self.outvoted_count, 'wrong output')} outvoted"
        return f"{super().summary()}, from {cost}; equivalence {self._describe_equivalence()}"

    def describe(self) -> Page:
        page = super().describe()
        facts = {"inputs sent": self.input_count, "resets": self.reset_count}
        return replace(
            page, facts={**page.facts, **facts, "equivalence": self._describe_equivalence()}
        )

    def _describe_equivalence(self) -> str:
        if self.is_tested:
            return "tested, not proved"
        return "neither fully tested nor proved, because the step limit was reached"


def learn_active(
    system: System | Any,
    inputs: Iterable[object],
    seed: int = 0,
    max_steps: int | None = None,
    *,
    traces: TraceData | None = None,
    observations: FilePath | None = None,
) -> QueriedMachine:
    """Learn the Mealy machine of a live system by querying it.

    Learning stops once the machine has predicted up to 200 inputs for each of its transitions.
    Occasional wrong outputs are outvoted by repeating their traces.

    Parameters
    ----------
    system : object
        Has ``reset()``, and ``step(symbol)``, which returns an output. AALpy's `SUL` works too.
    inputs : iterable
        The input alphabet.
    seed : int, default=0
        The random seed.
    max_steps : int, optional
        Return the current machine, which may be partial, after this many inputs and resets.
    traces : Traces or iterable, optional
        Earlier traces of the system, with outputs, which need not be queried again.
    observations : path, optional
        A file to which each trace is appended. Learning resumes from the traces that it has.

    Returns
    -------
    QueriedMachine
        The machine. Its equivalence to the system is tested, not proved.

    Raises
    ------
    QueryError
        If the system raises an exception or is not deterministic.
    """
    check_range("max_steps", max_steps, 0)
    rng = create_rng(seed)
    with adapt_system(system) as adapted:
        teacher = Teacher(adapted, inputs, math.inf if max_steps is None else max_steps)
        known_traces = [] if traces is None else observation_log.convert_to_io_traces(traces)
        if observations is not None:
            known_traces += observation_log.open_log(observations)
            teacher.record_trace = partial(observation_log.append_trace, observations)
        teacher.add_traces(known_traces)
        learner = Learner(teacher, rng)
        try:
            is_tested = learner.learn()
        finally:
            teacher.end_trace()
    return QueriedMachine(
        **vars(renumber_states(learner.build_automaton())),
        input_count=teacher.input_count,
        reset_count=teacher.reset_count,
        is_tested=is_tested,
        outvoted_count=teacher.outvoted_count,
    )


def learn_from_command(
    traces: TraceData | None = None,
    *,
    system: Annotated[str | None, "Learn by querying this command; DATA is optional."] = None,
    inputs: Annotated[PathLike[str] | None, "The system's inputs, one a line."] = None,
    timeout: TimeoutOption = DEFAULT_TIMEOUT,
    restart: RestartOption = False,
    max_steps: Annotated[int | None, "Stop after this many inputs and resets."] = None,
    observations: Annotated[
        PathLike[str] | None, "Append the system's traces to this file, and resume from it."
    ] = None,
    seed: SeedOption = 0,
    encoding: EncodingOption = None,
) -> QueriedMachine:
    """Run `learn automaton --system`, and save the observations of a run that fails."""
    if system is None or inputs is None:
        raise InputError("`system` needs `inputs`, a file with one input a line")
    symbols = read_alphabet(inputs, encoding)
    try:
        with ProcessSystem(system, timeout=timeout, restart=restart) as process:
            return learn_active(
                process, symbols, seed, max_steps, traces=traces, observations=observations
            )
    except QueryError as error:
        if not error.observations:
            raise
        path = observations or files.find_unused_path(_RECOVERY_FILE)
        if observations is None:
            files.write_file(path, "".join(map(observation_log.format_trace, error.observations)))
        hint = f"`observations` {quote_value(path, 200)} resumes the run"
        raise InputError(f"{error.message}; {hint}") from error
