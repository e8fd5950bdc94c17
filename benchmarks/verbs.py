"""Every verb on every kind of model, as a command and in Python, reading and saving included.

The inputs are generated, and nothing was tuned on them. The large size is ten times the
typical one.
"""

import os
import shlex
import signal
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import syntagma
from benchmarks import _inputs
from benchmarks.harness import (
    Case,
    Entry,
    Measurement,
    Quality,
    Target,
    get_scratch_directory,
    run_command,
)
from syntagma.core.registry import KINDS

_MODEL = "model.syn"
_SYSTEM = shlex.join([sys.executable, "-S", "adapter.py"])


class Step(NamedTuple):
    """The same work as command-line arguments and as a Python call."""

    arguments: list[Any]
    run_in_python: Callable[[], object]


def _format_flags(options: dict[str, Any]) -> list[str]:
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [
        flag if value is True else f"--no-{flag[2:]}" if value is False else f"{flag}={value}"
        for flag, value in flags.items()
    ]


def create_learn_step(
    name: str, *files: str, output: str = _MODEL, read: dict[str, Any] | None = None, **options: Any
) -> Step:
    kind, read = KINDS[name], read or {}

    def run_in_python() -> None:
        kind.resolve(kind.learn)(kind.resolve(kind.read)(*files, **read), **options).save(output)

    return Step(
        ["learn", name, *files, "-o", output, *_format_flags(read | options)], run_in_python
    )


def create_data_step(verb: str, file: str, **options: Any) -> Step:
    def run_in_python() -> object:
        model = syntagma.load(_MODEL)
        return getattr(model, verb)(model.read(file), **options)

    return Step([verb, _MODEL, file, *_format_flags(options)], run_in_python)


def create_query_step(verb: str, *query: str, **options: Any) -> Step:
    return Step(
        [verb, _MODEL, *query, *_format_flags(options)],
        lambda: getattr(syntagma.load(_MODEL), verb)(*query, **options),
    )


def create_output_step(verb: str, file: str) -> Step:
    return Step([verb, _MODEL, "-o", file], lambda: getattr(syntagma.load(_MODEL), verb)(file))


def create_merge_step(other: str) -> Step:
    return Step(
        ["merge", _MODEL, other, "-o", "sum.syn"],
        lambda: syntagma.load(_MODEL).merge(syntagma.load(other)).save("sum.syn"),
    )


def create_evaluation_steps(file: str) -> list[Step]:
    return [create_data_step(verb, file) for verb in ("predict", "score", "evaluate")]


def _compare_trees(function: str, *files: str) -> object:
    return getattr(syntagma.trees, function)(*map(syntagma.trees.read, files))


def create_archive_steps(
    file: str, restored: str, model: str | None = None, **options: Any
) -> list[Step]:
    flags = ["--force", *(["--model", model] if model else [])]

    def get_arguments() -> dict[str, Any]:
        return {"force": True, "model": model and syntagma.load(model)}

    return [
        Step(
            ["compress", file, "-o", "data.synz", *flags, *_format_flags(options)],
            lambda: syntagma.compress_file(file, "data.synz", **get_arguments(), **options),
        ),
        Step(
            ["decompress", "data.synz", "-o", restored, *flags],
            lambda: syntagma.decompress_file("data.synz", restored, **get_arguments()),
        ),
    ]


def _learn_system() -> None:
    with syntagma.automata.ProcessSystem(_SYSTEM) as system:
        syntagma.automata.learn_active(system, Path("inputs.txt").read_text().split()).save(_MODEL)


def _check_system() -> object:
    with syntagma.automata.ProcessSystem(_SYSTEM) as system:
        return syntagma.automata.check_conformance(syntagma.load(_MODEL), system)


SAMPLE, SHOW = create_query_step("sample", count=1000), create_output_step("show", "report.html")
MERGE = create_merge_step(_MODEL)
EXTRACT = Step(
    ["extract", _MODEL, "-o", "machine.syn"],
    lambda: syntagma.load(_MODEL).extract().save("machine.syn"),
)
DISTANCE = Step(
    ["distance", "queries.ptb", "data.ptb"],
    partial(_compare_trees, "distance_matrix", "queries.ptb", "data.ptb"),
)
DIFF = Step(
    ["diff", "old.json", "new.json"],
    lambda: str(syntagma.diffs.compare_files("old.json", "new.json")),
)


class Workload(NamedTuple):
    title: str
    files: Callable[[int], _inputs.Files]
    small: int
    typical: int
    steps: Sequence[Step]

    @property
    def large(self) -> int:
        return 10 * self.typical


WORKLOADS = [
    Workload(
        "Automaton, from traces",
        _inputs.generate_traces,
        300,
        30_000,
        [
            create_learn_step("automaton", "data.txt"),
            *create_evaluation_steps("data.txt"),
            SAMPLE,
            SHOW,
            create_output_step("export", "a.dot"),
        ],
    ),
    Workload(
        "Automaton, from an event log's cases",
        _inputs.generate_event_log,
        300,
        5_000,
        [create_learn_step("automaton", "data.csv"), create_data_step("predict", "data.csv")],
    ),
    Workload(
        "Raw log, of sessions",
        _inputs.generate_log,
        100,
        5_000,
        [
            create_learn_step("templates", "data.log"),
            create_data_step("predict", "data.log"),
            SHOW,
            create_output_step("export", "a.csv"),
        ],
    ),
    Workload(
        "Automaton, from a raw log's sessions",
        _inputs.generate_log,
        100,
        5_000,
        [create_learn_step("automaton", "data.log"), create_data_step("predict", "data.log"), SHOW],
    ),
    Workload(
        "Live system, of states",
        _inputs.generate_system,
        5,
        10,
        [
            Step(
                ["learn", "automaton", "--system", _SYSTEM, "--inputs=inputs.txt", "-o", _MODEL],
                _learn_system,
            ),
            Step(["check", _MODEL, "--system", _SYSTEM], _check_system),
        ],
    ),
    Workload(
        "DFA, from labelled traces",
        _inputs.generate_labelled_traces,
        1_000,
        10_000,
        [
            create_learn_step("automaton", "data.txt"),
            create_data_step("predict", "data.txt"),
            create_data_step("evaluate", "data.txt"),
            SAMPLE,
            SHOW,
        ],
    ),
    Workload(
        "N-grams, from lines of 20 words",
        _inputs.generate_text,
        300,
        25_000,
        [
            create_learn_step("ngram", "data.txt"),
            *create_evaluation_steps("data.txt"),
            SAMPLE,
            MERGE,
            SHOW,
            create_output_step("export", "a.arpa"),
        ],
    ),
    Workload(
        "Classifier, from documents",
        _inputs.generate_labelled_documents,
        200,
        5_000,
        [create_learn_step("classifier", "data.tsv"), *create_evaluation_steps("data.tsv"), SHOW],
    ),
    Workload(
        "Network, from labelled traces",
        _inputs.generate_labelled_traces,
        1_000,
        10_000,
        [
            create_learn_step("network", "data.txt"),
            *create_evaluation_steps("data.txt"),
            SAMPLE,
            EXTRACT,
            SHOW,
        ],
    ),
    Workload(
        "Network of 64 units, in 200 updates from lines of text",
        _inputs.generate_text,
        100,
        1_000,
        [
            create_learn_step("network", "data.txt", read={"kind": "text"}, updates=200, units=64),
            *create_evaluation_steps("data.txt"),
            create_query_step("sample"),
            SHOW,
        ],
    ),
    Workload(
        "Network, in 200 updates from documents",
        _inputs.generate_labelled_documents,
        200,
        2_000,
        [
            create_learn_step("network", "data.tsv", read={"kind": "documents"}, updates=200),
            *create_evaluation_steps("data.tsv"),
            SHOW,
        ],
    ),
    Workload(
        "Tree grammar, from trees",
        _inputs.generate_treebank,
        200,
        10_000,
        [
            create_learn_step("trees", "data.ptb"),
            *create_evaluation_steps("data.ptb"),
            SAMPLE,
            MERGE,
            SHOW,
            create_output_step("export", "a.pcfg"),
        ],
    ),
    Workload(
        "Constituency parser for 20 queries, from trees",
        _inputs.generate_treebank,
        50,
        300,
        [
            create_learn_step("trees", "data.ptb", method="parser"),
            create_data_step("predict", "queries.txt"),
            create_data_step("evaluate", "queries.ptb"),
            SHOW,
        ],
    ),
    Workload(
        "Archive, of trees",
        _inputs.generate_treebank,
        200,
        5_000,
        create_archive_steps("data.ptb", "copy.ptb"),
    ),
    Workload(
        "Level 1 archive, of a log's sessions",
        _inputs.generate_log,
        100,
        5_000,
        create_archive_steps("data.log", "copy.log", level=1),
    ),
    Workload(
        "Record compressor, from records",
        _inputs.generate_records,
        300,
        10_000,
        [
            create_learn_step("compressor", "data.jsonl"),
            *create_archive_steps("data.jsonl", "copy.jsonl", _MODEL),
            create_data_step("evaluate", "data.jsonl"),
            SHOW,
        ],
    ),
    Workload(
        "Nearest tree for 20 queries, among trees",
        _inputs.generate_labelled_trees,
        200,
        3_000,
        [
            create_learn_step("trees", "data.txt", method="nearest"),
            create_data_step("predict", "queries.txt"),
            create_data_step("evaluate", "queries.txt"),
            create_query_step("nearest", "(P2 (T2 be) (T2 bi))"),
            MERGE,
            SHOW,
        ],
    ),
    Workload(
        "Distances from 20 trees, to trees", _inputs.generate_treebank, 100, 3_000, [DISTANCE]
    ),
    Workload("Two versions of JSON records", _inputs.generate_json_versions, 50, 2_000, [DIFF]),
    Workload(
        "Word space, from lines of 20 words",
        _inputs.generate_text,
        1_000,
        25_000,
        [
            create_learn_step("words", "data.txt"),
            create_query_step("nearest", "be"),
            create_data_step("evaluate", "pairs.tsv"),
            MERGE,
            SHOW,
            create_output_step("export", "a.vec"),
        ],
    ),
    Workload(
        "Index, from documents",
        _inputs.generate_documents,
        200,
        5_000,
        [
            create_learn_step("index", "data.tsv"),
            create_query_step("nearest", "fe gu"),
            create_data_step("evaluate", "qrels.tsv", queries="queries.tsv"),
            SHOW,
            create_learn_step("index", "other.tsv", output="other.syn"),
            create_merge_step("other.syn"),
        ],
    ),
    Workload(
        "Dictionary, from sentence pairs",
        _inputs.generate_sentence_pairs,
        500,
        20_000,
        [
            create_learn_step("dictionary", "data.tsv"),
            create_query_step("nearest", "be"),
            create_query_step("translate", "be bi bo"),
            create_data_step("evaluate", "list.tsv"),
            SHOW,
            create_output_step("export", "a.tsv"),
        ],
    ),
    Workload(
        "Map, from rows of 20 numbers",
        _inputs.generate_table,
        300,
        30_000,
        [
            create_learn_step("map", "data.csv"),
            create_data_step("predict", "data.csv"),
            create_data_step("evaluate", "data.csv"),
            SHOW,
            create_output_step("export", "a.csv"),
        ],
    ),
    Workload(
        "Tagger and parser, from sentences",
        _inputs.generate_dependency_treebank,
        200,
        5_000,
        [
            create_learn_step("syntax", "data.conllu"),
            create_data_step("predict", "data.conllu"),
            create_data_step("predict", "data.txt"),
            create_data_step("evaluate", "data.conllu"),
            SHOW,
        ],
    ),
    Workload(
        "Unsupervised phrases, from sentences",
        _inputs.generate_dependency_treebank,
        200,
        1_000,
        [
            create_learn_step("syntax", "data.txt", method="unsupervised"),
            create_data_step("predict", "data.txt"),
        ],
    ),
    Workload(
        "World of pairs, from sentences",
        _inputs.generate_situation_pairs,
        100,
        500,
        [
            create_learn_step("world", "data.tsv"),
            create_data_step("predict", "data.txt"),
            create_data_step("evaluate", "data.tsv"),
            SHOW,
        ],
    ),
    Workload(
        "World of 30 events, from sentences",
        _inputs.generate_world,
        100,
        500,
        [
            create_learn_step("world", "observations.csv", "sentences.tsv"),
            create_data_step("predict", "data.txt"),
            create_data_step("evaluate", "sentences.tsv"),
            SHOW,
        ],
    ),
    Workload(
        "Scan, of points with a shade",
        _inputs.generate_scan,
        3_000,
        100_000,
        create_archive_steps("data.xyz", "copy.ply", bits=14),
    ),
    Workload(
        "Mesh, of vertices",
        _inputs.generate_mesh,
        1_000,
        10_000,
        create_archive_steps("data.obj", "copy.obj", bits=14, keep_order=False),
    ),
    Workload(
        "Handwriting, 20 queries among images",
        _inputs.generate_word_images,
        40,
        200,
        [
            create_learn_step("handwriting", "train"),
            create_data_step("predict", "test"),
            create_data_step("evaluate", "test"),
            create_query_step("nearest", "test/ba/0.png"),
            create_query_step("predict", "page.png", pages=True),
            SHOW,
        ],
    ),
]


def _enter_directory(workload: Workload, size: int) -> None:
    os.chdir(get_scratch_directory(f"{WORKLOADS.index(workload)}-{size}"))


def _generate_inputs(workload: Workload, sizes: Sequence[int]) -> None:
    for size in sizes:
        _enter_directory(workload, size)
        for name, contents in workload.files(size).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def _measure_signal_latency(work: Callable[[], object]) -> float:
    """The most CPU time that a signal, such as Ctrl-C, would wait for Python to see it."""
    signal_times = [time.process_time()]
    signal.signal(signal.SIGALRM, lambda *_: signal_times.append(time.process_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return max(map(float.__sub__, [*signal_times[1:], time.process_time()], signal_times))


class Costs(NamedTuple):
    """One step's measurements. The first run is the first after the steps before it."""

    first_run: Measurement
    command_small: Measurement
    command_large: Measurement
    python: Measurement  # Its quality has the CPU seconds at each size.

    @property
    def growth(self) -> float:
        return self.python.quality["large"] / self.python.quality["typical"]

    @property
    def signal_latency(self) -> float:
        return self.python.quality["signal_latency"]


def _time_in_python(workload: Workload, step: Step) -> Quality:
    quality = {}
    # The first run of the small size only loads the code.
    for name in ("small", "small", "typical", "large"):
        _enter_directory(workload, getattr(workload, name))
        start = time.process_time()
        quality["signal_latency"] = _measure_signal_latency(step.run_in_python)
        quality[name] = time.process_time() - start
    return quality


def _create_entries(workload: Workload, step: Step) -> list[Entry]:
    """In the order of `Costs`. A workload has a cache of compiled kernels of its own."""

    def enter(size: int) -> None:
        os.environ["NUMBA_CACHE_DIR"] = str(
            get_scratch_directory(f"{WORKLOADS.index(workload)}-cache")
        )
        _enter_directory(workload, size)

    def create_command_entry(size: int) -> Entry:
        def run(_: None) -> None:
            run_command(*step.arguments, "--threads=1")

        return Entry(
            "", partial(enter, size), run, warm_up=False, repeat_count=1, whole_process=True
        )

    python_entry = Entry(
        "",
        partial(enter, workload.small),
        lambda _: _time_in_python(workload, step),
        lambda _, quality: quality,
        warm_up=False,
        repeat_count=1,
    )
    sizes = workload.small, workload.small, workload.large
    return [*map(create_command_entry, sizes), python_entry]


def _group_by_step(measured: Sequence[Measurement]) -> list[Costs]:
    """The first measurement is that of generating the files."""
    size = len(Costs._fields)
    return [Costs(*measured[start : start + size]) for start in range(1, len(measured), size)]


def _format_table(workload: Workload, measured: Sequence[Measurement]) -> list[list[Any]]:
    sizes = ("small", "typical", "large")
    titles = ["First run", "Command, small", "Command, large", *map("Python, {}".format, sizes)]
    rows: list[list[Any]] = [["CPU seconds", *titles, "Growth", "Peak MB", "Signal latency"]]
    for step, costs in zip(workload.steps, _group_by_step(measured), strict=True):
        seconds = [command.cpu_seconds for command in costs[:-1]]
        seconds += [costs.python.quality[size] for size in sizes]
        memory = max(costs.command_large.megabytes, costs.python.megabytes)
        rows.append([step.arguments[0], *seconds, costs.growth, memory, costs.signal_latency])
    return rows


def _create_step_target(text: str, is_met: Callable[[Costs], bool]) -> Target:
    return Target(text, lambda *measured: all(map(is_met, _group_by_step(measured))))


TARGETS = [
    _create_step_target(
        "no first run takes over 10 s", lambda costs: costs.first_run.cpu_seconds <= 10
    ),
    _create_step_target(
        "ten times the input takes at most 15 times as long, or under a second",
        lambda costs: costs.growth <= 15 or costs.python.quality["large"] < 1,
    ),
    _create_step_target(
        "Python sees Ctrl-C within 1.5 s", lambda costs: costs.signal_latency <= 1.5
    ),
]


def _create_case(workload: Workload) -> Case:
    sizes = workload.small, workload.typical, workload.large
    generate = Entry("", lambda: _generate_inputs(workload, sizes), lambda _: None)
    entries = [entry for step in workload.steps for entry in _create_entries(workload, step)]
    title = "{}: {:,}, {:,} and {:,}".format(workload.title, *sizes)
    return Case(title, [generate, *entries], TARGETS, table=partial(_format_table, workload))


CASES = list(map(_create_case, WORKLOADS))
