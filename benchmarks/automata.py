"""Automata: accuracy and speed beside AALpy, scaling, and start-up."""

import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import syntagma
from benchmarks._problems import Problem, generate_abbadingo_problem, generate_inputs
from benchmarks.harness import Case, Entry, Quality, Target, get_data_path, run_command
from syntagma import automata

# Settings were tuned on seeds from 1000 on, and never on these.
_SEEDS = range(20)
_PAUTOMAC = (7, 9, 24, 42)


def _generate_problems(size: int, count: int = 20, noise: float = 0) -> list[Problem]:
    automata.learn(*generate_abbadingo_problem(16, 60, 0)[:2])  # Loads the kernels.
    return [generate_abbadingo_problem(64, size, seed, noise) for seed in _SEEDS[:count]]


def _load_problem() -> list[Problem]:
    stem = get_data_path("sequences/abbadingo-style/dfa64_3478")
    columns = []
    for split in ("train", "test"):
        traces = automata.read(f"{stem}.{split}")
        columns.append(list(map(tuple, traces.inputs.tolist())))
        columns.append(list(map(int, traces.labels.tolist())))
    return [Problem(*columns)]


def _generate_easy_problems() -> list[Problem]:
    """Return the first five problems that RPNI solves."""
    problems = (generate_abbadingo_problem(64, 3478, seed) for seed in range(1000))
    solved = (
        problem
        for problem in problems
        if _measure_dfa_accuracy(problem, _learn_aalpy_dfa("RPNI", problem)) >= 0.99
    )
    return [next(solved) for _ in range(5)]


def _learn_dfa(problem: Problem, **options: Any) -> Any:
    return automata.learn(problem.strings, problem.labels, **options)


def _learn_aalpy_dfa(method: str, problem: Problem) -> Any:
    from aalpy import learning_algs

    data = list(zip(problem.strings, map(bool, problem.labels), strict=True))
    return getattr(learning_algs, f"run_{method}")(data, "dfa", print_info=False)


def _measure_dfa_accuracy(problem: Problem, machine: Any) -> float:
    if isinstance(machine, automata.Machine):
        return machine.evaluate(problem.test_strings, problem.test_labels)["accuracy"]
    predicted = []
    for string in problem.test_strings:
        state = machine.initial_state
        for symbol in string:
            state = state and state.transitions.get(symbol)
        predicted.append(bool(state and state.is_accepting))
    return float(np.mean(np.array(predicted) == problem.test_labels))


def _build_dfa_entry(name: str, problems: Any, learn: Any, *, repeats: int = 1) -> Entry:
    def run_learner(prepared: list[Problem]) -> list[tuple[Any, float]]:
        results = []
        for problem in prepared:
            start = time.process_time()
            results.append((learn(problem), time.process_time() - start))
        return results

    def measure_quality(prepared: list[Problem], results: list[tuple[Any, float]]) -> Quality:
        machines, seconds = zip(*results, strict=True)
        accuracies = np.array(list(map(_measure_dfa_accuracy, prepared, machines)))
        solved = {"Solved": int((accuracies >= 0.99).sum()), "Of": len(prepared)}
        times = {"Median s": float(np.median(seconds)), "Longest s": max(seconds)}
        return solved | {"Mean accuracy": accuracies.mean()} | times

    return Entry(
        name, problems, run_learner, measure_quality, warm_up=repeats > 1, repeat_count=repeats
    )


def _build_comparison_case(
    title: str, problems: Any, method: str, speedup: int, needs_data: bool = False
) -> Case:
    entries = [
        _build_dfa_entry("Syntagma", problems, _learn_dfa, repeats=3),
        _build_dfa_entry(f"AALpy {method}", problems, partial(_learn_aalpy_dfa, method)),
    ]
    target = Target(
        f"{speedup} times {method} in total, solving as many",
        lambda ours, peer: (
            peer.cpu_seconds >= speedup * ours.cpu_seconds
            and ours.quality["Solved"] >= peer.quality["Solved"]
        ),
    )
    return Case(f"DFA, 3,478 strings, {title}", entries, [target], needs_data)


def _build_sparse_case(title: str, problems: Any, solved: int, **options: Any) -> Case:
    entry = _build_dfa_entry("Syntagma", problems, partial(_learn_dfa, **options))
    target = Target(f"99% on {solved} of 20", lambda ours: ours.quality["Solved"] >= solved)
    return Case(f"DFA, {title}", [entry], [target])


def _generate_protocol_traces(pattern: str, count: int) -> list[tuple[list[Any], list[Any]]]:
    """For each machine, training and test traces of inputs and outputs."""
    splits = []
    for path in sorted(get_data_path("sequences/protocols").glob(pattern)):
        machine: Any = syntagma.load(path)
        inputs = generate_inputs(list(machine.symbols), count + 1000, seed=0)
        traces = [
            list(zip(*columns, strict=True))
            for columns in zip(inputs, machine.predict(inputs), strict=True)
        ]
        splits.append((traces[:count], traces[count:]))
    return splits


def _learn_aalpy_mealy(traces: list[Any]) -> Any:
    from aalpy import run_GSM

    with warnings.catch_warnings(action="ignore"):
        return run_GSM(traces, output_behavior="mealy", data_format="io_traces")


def _measure_mealy_accuracy(machine: Any, traces: list[Any]) -> float:
    if isinstance(machine, automata.Machine):
        return machine.evaluate(traces)["accuracy"]

    def is_correct(trace: list[Any]) -> bool:
        state = machine.initial_state
        for symbol, output in trace:
            if state.output_fun.get(symbol) != output:
                return False
            state = state.transitions[symbol]
        return True

    return float(np.mean(list(map(is_correct, traces))))


def _build_mealy_entry(name: str, pattern: str, count: int, learn: Any) -> Entry:
    def measure_quality(splits: list[Any], machines: list[Any]) -> Quality:
        names = sorted(get_data_path("sequences/protocols").glob(pattern))
        return {
            f"{path.stem[:14]}": _measure_mealy_accuracy(machine, test)
            for path, machine, (_, test) in zip(names, machines, splits, strict=True)
        }

    is_ours = learn is automata.learn
    prepare = partial(_generate_protocol_traces, pattern, count)
    return Entry(
        name,
        prepare,
        lambda splits: [learn(training) for training, _ in splits],
        measure_quality,
        warm_up=is_ours,
        repeat_count=3 if is_ours else 1,
    )


def _measure_excess_perplexity(number: int, machine: automata.Machine) -> float:
    stem = get_data_path(f"sequences/pautomac/{number}.pautomac")
    true_probabilities = np.loadtxt(f"{stem}_solution.txt")[1:]
    true_probabilities /= true_probabilities.sum()
    scores = machine.score(automata.read(f"{stem}.test"))
    log_ratios = np.log(true_probabilities) - scores + np.logaddexp.reduce(scores)
    return 100 * float(np.expm1(true_probabilities @ log_ratios))


def _build_cli_entry(
    name: str, source: str, count: int, *options: str, cold_cache: bool = False
) -> Entry:
    """Time the CLI on `count` traces, sampled from the machine in or learned from `source`."""

    def write_traces() -> tempfile.TemporaryDirectory[str]:
        directory, model = tempfile.TemporaryDirectory(), get_data_path(f"sequences/{source}")
        if model.suffix != ".dot":
            machine = automata.learn(automata.read(model))
            model = Path(directory.name, "source.syn")
            machine.save(model)
        with Path(directory.name, "traces.txt").open("w") as file:
            for seed in range(max(1, count // 10_000)):
                sample = syntagma.load(model).sample(count=min(count, 10_000), seed=seed)
                file.writelines(f"{line}\n" for line in sample.format_lines())
        return directory

    def run_learner(directory: tempfile.TemporaryDirectory[str]) -> str:
        data, model = Path(directory.name, "traces.txt"), Path(directory.name, "model.syn")
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=directory.name)} if cold_cache else {}
        return run_command("learn", "automaton", data, "-o", model, *options, **cache)

    def measure_quality(directory: tempfile.TemporaryDirectory[str], _: str) -> Quality:
        machine: Any = syntagma.load(Path(directory.name, "model.syn"))
        automata.learn(
            machine.sample(count=100).format_lines(), kind=machine.kind
        )  # Loads the kernels.
        traces = automata.read(Path(directory.name, "traces.txt"))
        start = time.process_time()
        automata.learn(traces, kind=machine.kind)
        return {"States": machine.states, "Learning alone, s": time.process_time() - start}

    repeats = 1 if cold_cache or count > 100_000 else 3
    return Entry(
        name,
        write_traces,
        run_learner,
        measure_quality,
        warm_up=False,
        repeat_count=repeats,
        whole_process=True,
    )


def _build_scaling_case(title: str, source: str, *options: str) -> Case:
    entries = [_build_cli_entry(f"{n:,} traces", source, n, *options) for n in (100_000, 1_000_000)]
    target = Target(
        "as a whole process, at most 10 times the time and the memory",
        lambda small, large: (
            large.cpu_seconds <= 10 * small.cpu_seconds and large.megabytes <= 10 * small.megabytes
        ),
    )
    return Case(f"Scaling, {title}, whole process", entries, [target], needs_data=True)


_TCP, _MEALY = "protocols/tcp_server_ubuntu_trans.dot", ("--kind", "mealy")
_DFA = "abbadingo-style/dfa64_3478.train"

CASES = [
    _build_comparison_case("from a file", _load_problem, "EDSM", 400, needs_data=True),
    _build_comparison_case(
        "five generated problems", partial(_generate_problems, 3478, 5), "EDSM", 400
    ),
    _build_comparison_case("five that RPNI solves", _generate_easy_problems, "RPNI", 6),
    _build_sparse_case("2,499 strings", partial(_generate_problems, 2499), 18),
    _build_sparse_case(
        "1,521 strings, --search 60", partial(_generate_problems, 1521), 10, search=60
    ),
    _build_sparse_case(
        "10,000 strings, 5% wrong", partial(_generate_problems, 10_000, noise=0.05), 18, noise=True
    ),
    Case(
        "Mealy, 13 protocols, 2,000 traces each",
        [
            _build_mealy_entry("Syntagma", "*.dot", 2000, automata.learn),
            _build_mealy_entry("AALpy GSM", "*.dot", 2000, _learn_aalpy_mealy),
        ],
        [
            Target(
                "50 times as fast", lambda ours, peer: peer.cpu_seconds >= 50 * ours.cpu_seconds
            ),
            Target(
                "at least as accurate on each",
                lambda ours, peer: all(
                    ours.quality[name] >= peer.quality[name] for name in ours.quality
                ),
            ),
        ],
        needs_data=True,
    ),
    Case(
        "Mealy, 20,000 TCP traces, whole process",
        [_build_cli_entry("Syntagma", _TCP, 20_000, *_MEALY)],
        [Target("under 400 MB", lambda ours: ours.megabytes < 400)],
        needs_data=True,
    ),
    Case(
        "PAutomaC, per cent of perplexity above the optimum",
        [
            Entry(
                "Syntagma",
                lambda: [
                    get_data_path(f"sequences/pautomac/{n}.pautomac.train") for n in _PAUTOMAC
                ],
                lambda paths: [automata.learn(automata.read(path)) for path in paths],
                lambda _, machines: {
                    f"No. {number}": _measure_excess_perplexity(number, machine)
                    for number, machine in zip(_PAUTOMAC, machines, strict=True)
                },
            )
        ],
        [Target("within 0.1%", lambda ours: max(ours.quality.values()) <= 0.1)],
        needs_data=True,
    ),
    _build_scaling_case("stochastic, as HDFS", "hdfs/deeplog_train.txt"),
    _build_scaling_case("Mealy, TCP", _TCP, *_MEALY),
    _build_scaling_case("DFA", _DFA),
    Case(
        "Start-up",
        [
            Entry("--help", lambda: None, lambda _: run_command("--help"), whole_process=True),
            _build_cli_entry("100 labelled traces", _DFA, 100),
            _build_cli_entry("the same, compiling", _DFA, 100, cold_cache=True),
        ],
        [
            Target("--help in 0.2 s", lambda usage, warm, cold: usage.cpu_seconds <= 0.2),
            Target("a small job in 1.5 s", lambda usage, warm, cold: warm.cpu_seconds <= 1.5),
            Target("compiling in 30 s", lambda usage, warm, cold: cold.cpu_seconds <= 30),
        ],
        needs_data=True,
    ),
]
