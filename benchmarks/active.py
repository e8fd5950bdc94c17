"""Active learning, extraction by queries, and the repair of passively learned machines."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from random import Random
from statistics import geometric_mean, median
from typing import Any
from unittest.mock import patch

import numpy as np

import syntagma
from benchmarks.automata import _measure_excess_perplexity
from benchmarks.harness import Case, Entry, Quality, Target, get_data_path
from syntagma import automata, recurrent
from syntagma.automata.active.learner import Learner
from syntagma.automata.automaton import Steps, compute_output_codes
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical, SymbolSequences

# Settings were tuned on seeds from 100 on, and never on these.
_SEEDS, _SERVER_SEEDS, _PEER_SEEDS = range(11), range(3), range(5)
_PEER_STEP_LIMIT = 5_000_000
_PAUTOMAC = (7, 9, 24, 42, 1, 28, 38, 3, 29, 43)
_SERVERS = "tcp_server*"


class _StopError(Exception):
    """The hypothesis is exact, or the budget is spent."""


class Simulator:
    """A Mealy machine as a live system. With `noise`, an output is another one."""

    def __init__(self, machine: automata.Machine, noise: float = 0, seed: int = 0) -> None:
        self.machine, self.cost, self.max_cost = machine, 0, math.inf
        self._table, self._outputs = machine.table.tolist(), machine.outputs.tolist()
        self._noise, self._rng = noise, Random(seed)

    def reset(self) -> None:
        self._state, self.cost = 0, self.cost + 1
        if self.cost > self.max_cost:
            raise _StopError

    def step(self, symbol: str) -> Any:
        column, labels = self.machine.symbols.index[symbol], self.machine.labels.symbols
        output = self._outputs[self._state][column]
        self._state, self.cost = self._table[self._state][column], self.cost + 1
        if self._noise and self._rng.random() < self._noise:
            output = (output + self._rng.randrange(1, len(labels))) % len(labels)
        return labels[output]


def _load_protocols(pattern: str = "*") -> dict[str, Any]:
    paths = sorted(get_data_path("sequences/protocols").glob(f"{pattern}.dot"))
    return {path.stem[:14]: syntagma.load(path) for path in paths}


def _get_seeds(machine: automata.Machine) -> range:
    return _SERVER_SEEDS if machine.states > 50 else _SEEDS


def count_until_exact(machine: automata.Machine, seed: int) -> float:
    """Return the inputs and resets before the first exact hypothesis; infinity if there is none."""
    system, test_hypothesis = Simulator(machine), Learner._test_hypothesis

    def stop_if_exact(learner: Learner, hypothesis: Any, coverage: Any) -> bool:
        if len(hypothesis.table) == machine.states:
            learned = automata.Machine(**vars(learner.build_automaton()))
            if not learned.diff(machine):
                raise _StopError
        return test_hypothesis(learner, hypothesis, coverage)

    with patch.object(Learner, "_test_hypothesis", stop_if_exact), suppress(_StopError):
        automata.learn_active(system, machine.symbols, seed)
        return math.inf
    return system.cost


def count_aalpy_until_exact(
    machine: automata.Machine, seed: int, method: str, oracle_name: str
) -> float:
    """The same for AALpy, whose oracle is unbounded so that it never stops early."""
    import random

    import aalpy
    from aalpy import learning_algs, oracles

    system, inputs = Simulator(machine), list(machine.symbols)
    system.max_cost = _PEER_STEP_LIMIT
    members = {"pre": lambda _: system.reset(), "post": lambda _: None}
    sul = type("Sul", (aalpy.SUL,), members | {"step": lambda _, symbol: system.step(symbol)})()
    oracle = {
        "W": partial(oracles.RandomWMethodEqOracle, walks_per_state=100, walk_len=12),
        "Wp": partial(oracles.RandomWpMethodEqOracle, num_tests=10**9),
        "walk": partial(oracles.RandomWalkEqOracle, num_steps=10**9),
    }[oracle_name](inputs, sul)
    find_counterexample = oracle.find_cex

    def search_until_exact(hypothesis: Any) -> Any:
        if len(hypothesis.states) == machine.states and _is_exact(hypothesis, machine):
            return None
        while (counterexample := find_counterexample(hypothesis)) is None:
            oracle.freq_dict = {}
        return counterexample

    oracle.find_cex = search_until_exact
    random.seed(seed)
    with suppress(_StopError):
        getattr(learning_algs, f"run_{method}")(inputs, sul, oracle, "mealy", print_level=0)
    return system.cost


def _is_exact(hypothesis: Any, machine: automata.Machine) -> bool:
    pairs = [(hypothesis.initial_state, 0)]
    for state, row in pairs:
        for column, symbol in enumerate(machine.symbols):
            if state.output_fun[symbol] != machine.labels[machine.outputs[row, column]]:
                return False
            if (pair := (state.transitions[symbol], machine.table[row, column])) not in pairs:
                pairs.append(pair)
    return True


def count_best_aalpy(machine: automata.Machine) -> float:
    """The lowest median of the learners and oracles. The TCP servers get one seed."""
    seeds = _PEER_SEEDS[: 1 if machine.states > 50 else None]
    return min(
        median(count_aalpy_until_exact(machine, seed, method, oracle) for seed in seeds)
        for method in ("KV", "Lsharp")
        for oracle in ("W", "Wp", "walk")
    )


def count_median(machine: automata.Machine) -> float:
    return median(count_until_exact(machine, seed) for seed in _get_seeds(machine))


def _build_entry(name: str, measure: Callable[[Any], Quality], pattern: str = "*") -> Entry:
    prepare = partial(_load_protocols, pattern)
    return Entry(name, prepare, measure, lambda _, result: result, warm_up=False, repeat_count=1)


def _measure_each(count: Callable[[Any], float], machines: dict[str, Any]) -> Quality:
    return {name: count(machine) for name, machine in machines.items()}


def measure_whole_runs(machines: dict[str, Any], seed_count: int = 3) -> Quality:
    """Run to the default stopping rule, without and with 1% wrong outputs."""
    exact_counts, ratios, factors = [0, 0], [], []
    for machine in machines.values():
        costs: list[list[int]] = [[], []]
        for seed in range(seed_count):
            for index, noise in enumerate((0, 0.01)):
                system = Simulator(machine, noise, seed)
                learned = automata.learn_active(system, machine.symbols, seed)
                exact_counts[index] += not learned.diff(machine)
                costs[index].append(system.cost)
        ratios.append(median(costs[1]) / median(costs[0]))
        factors.append(median(costs[0]) / machine.transitions)
    return {
        "Runs": seed_count * len(machines),
        "Exact": exact_counts[0],
        "Exact, noisy": exact_counts[1],
        "Median inputs a transition": median(factors),
        "Max inputs a transition": max(factors),
        "Noisy / clean": geometric_mean(ratios),
        "Max noisy / clean": max(ratios),
    }


def measure_networks(_: Any = None) -> Quality:
    """Extract from the even-indexed words, and measure the error on the others."""
    quality: Quality = {}
    for name in ("1.0", "1.1", "1.2", "1.9"):
        stem = get_data_path(f"networks/taysir-{name}")
        words = automata.read(f"{stem}.words.txt.xz").inputs.tolist()
        machine = recurrent.extract(f"{stem}.onnx", words[::2])
        labels = np.loadtxt(f"{stem}.labels.txt.xz", int)[1::2]
        quality[f"{name} states"] = machine.states
        quality[f"{name} error"] = 1 - machine.evaluate(words[1::2], labels)["accuracy"]
    return quality


def _generate_traces(machine: automata.Machine, count: int, seed: int) -> automata.Traces:
    """Generate traces of 5 to 25 uniformly random inputs."""
    rng = np.random.default_rng(seed)
    offsets = compute_offsets(rng.integers(5, 26, count))
    codes = rng.integers(len(machine.symbols), size=offsets[-1], dtype=np.int32)
    inputs = SymbolSequences(Categorical(machine.symbols, codes), offsets)
    outputs = compute_output_codes(machine, Steps.from_sequences(inputs, machine.symbols))
    return automata.Traces(inputs, Categorical(machine.labels, outputs))


def measure_passive(count: int, noise: float, machines: dict[str, Any]) -> Quality:
    """Learn with and without the repair."""
    (machine,) = machines.values()
    traces, test = _generate_traces(machine, count, 0), _generate_traces(machine, 100_000, 1)
    quality: Quality = {}
    repair = automata.learning.repair_machine

    def record_repair(merged: Any, *arguments: Any) -> Any:
        start = time.process_time()
        repaired = repair(merged, *arguments)
        quality.setdefault("Repair, s", time.process_time() - start)
        for name, result in (("merged", merged), ("repaired", repaired)):
            accuracy = automata.Machine(**vars(result)).evaluate(test)["accuracy"]
            quality.setdefault(f"States, {name}", result.states)
            quality.setdefault(f"Accuracy, {name}", accuracy)
        return repaired

    with patch.object(automata.learning, "repair_machine", record_repair):
        automata.learn(traces, noise=noise)
    return quality


def measure_pautomac(_: Any = None) -> Quality:
    quality = {}
    for number in _PAUTOMAC:
        traces = automata.read(get_data_path(f"sequences/pautomac/{number}.pautomac.train"))
        quality[f"No. {number}"] = _measure_excess_perplexity(number, automata.learn(traces))
    return quality


def _compute_ratio(ours: Any, peer: Any) -> float:
    return geometric_mean(ours.quality[name] / peer.quality[name] for name in ours.quality)


_count_lsharp = partial(count_aalpy_until_exact, seed=0, method="Lsharp", oracle_name="Wp")

CASES = [
    Case(
        "Inputs and resets until exact, 13 protocols",
        [
            _build_entry("Syntagma", partial(_measure_each, count_median)),
            _build_entry("AALpy's best", partial(_measure_each, count_best_aalpy)),
        ],
        [Target("0.4 of the peer's", lambda ours, peer: _compute_ratio(ours, peer) <= 0.4)],
        needs_data=True,
    ),
    Case(
        "The stopping rule, and 1% wrong outputs",
        [_build_entry("Syntagma", measure_whole_runs)],
        [
            Target("always exact", lambda ours: ours.quality["Exact"] == ours.quality["Runs"]),
            Target(
                "with wrong outputs, always exact with 1.3 times the inputs",
                lambda ours: (
                    ours.quality["Exact, noisy"] == ours.quality["Runs"]
                    and ours.quality["Noisy / clean"] <= 1.3
                ),
            ),
        ],
        needs_data=True,
    ),
    Case(
        "The TCP servers, until exact",
        [
            _build_entry(
                "Syntagma", partial(_measure_each, partial(count_until_exact, seed=0)), _SERVERS
            ),
            _build_entry("AALpy L#", partial(_measure_each, _count_lsharp), _SERVERS),
        ],
        [Target("a tenth", lambda ours, peer: 10 * ours.cpu_seconds <= peer.cpu_seconds)],
        needs_data=True,
    ),
    Case(
        "TAYSIR networks",
        [_build_entry("Syntagma", measure_networks)],
        [
            Target(
                "1.2 without error in 8 states",
                lambda ours: ours.quality["1.2 error"] == 0 and ours.quality["1.2 states"] <= 8,
            ),
            Target("0.008 on 1.9", lambda ours: ours.quality["1.9 error"] <= 0.008),
        ],
        needs_data=True,
    ),
    Case(
        "Passive, a million TCP traces",
        [_build_entry("Syntagma", partial(measure_passive, 10**6, 0), "tcp_server_ubuntu*")],
        [
            Target(
                "at most 57 states, and no less accurate",
                lambda ours: (
                    ours.quality["States, repaired"] <= 57
                    and ours.quality["Accuracy, repaired"] >= ours.quality["Accuracy, merged"]
                ),
            )
        ],
        needs_data=True,
    ),
    Case(
        "Passive, 20,000 clean Mosquitto traces with --noise 0.01",
        [_build_entry("Syntagma", partial(measure_passive, 20_000, 0.01), "mosquitto*")],
        [Target("99.8%", lambda ours: ours.quality["Accuracy, repaired"] >= 0.998)],
        needs_data=True,
    ),
    Case(
        "PAutomaC, per cent of perplexity above the optimum",
        [_build_entry("Syntagma", measure_pautomac)],
        [Target("each within 0.5%", lambda ours: max(ours.quality.values()) <= 0.5)],
        needs_data=True,
    ),
]
