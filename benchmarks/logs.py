"""Log templates against drain3, and anomalies in raw logs against IsolationForest."""

import itertools
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    Case,
    Entry,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
)
from syntagma import InputWarning, automata, logs
from syntagma.core.io import files
from syntagma.logs.algorithms.mining import Thresholds
from syntagma.logs.learning import learn_templates
from syntagma.logs.metrics import compare_groupings

_SYSTEMS = ("Apache", "BGL", "HDFS", "HealthApp", "Mac", "OpenStack", "Thunderbird")
_THRESHOLD_GRID = [Thresholds(*values) for values in itertools.product((3, 5, 8), (2, 5), (2, 3))]
_TIMED_LOGS = {"Mac": "templates/Mac-full.log.xz", "HDFS": "raw/hdfs-generated.log.xz"}
_LINE_COUNT, _GIGABYTE = 1_000_000, 10**9
_DRAIN_SCRIPT = """
import sys
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig

miner = TemplateMiner(config=TemplateMinerConfig())
for line in open(sys.argv[1], encoding="utf-8"):
    print(miner.add_log_message(line.rstrip())["cluster_id"])
"""

type _LabelledLog = tuple[logs.Log, list[str]]


def _load_systems() -> list[_LabelledLog]:
    paths = [get_data_path(f"logs/templates/{name}") for name in _SYSTEMS]
    return [
        (logs.read(f"{path}.log.xz"), list(logs.read(f"{path}.templates.txt.xz"))) for path in paths
    ]


def _group_with_defaults(systems: list[_LabelledLog]) -> list[list[int | None]]:
    return [logs.learn(log).predict(log) for log, _ in systems]


def _group_leaving_one_out(systems: list[_LabelledLog]) -> list[list[int | None]]:
    """Group each system's lines with the thresholds that are best on the other systems."""
    groupings = [
        [learn_templates(log, thresholds).predict(log) for thresholds in _THRESHOLD_GRID]
        for log, _ in systems
    ]
    accuracies = np.array(
        [
            [compare_groupings(groups, truth)["grouping_accuracy"] for groups in candidates]
            for candidates, (_, truth) in zip(groupings, systems, strict=True)
        ]
    )
    best_indices = (accuracies.sum(axis=0) - accuracies).argmax(axis=1)
    return [candidates[index] for candidates, index in zip(groupings, best_indices, strict=True)]


def _group_with_drain(systems: list[_LabelledLog], *, masks_digits: bool) -> list[list[int]]:
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    if masks_digits:
        config.drain_sim_th = 0.85
        config.masking_instructions = [MaskingInstruction(r"(?<!\S)\S*\d\S*", "NUM")]
    return [
        [miner.add_log_message(line)["cluster_id"] for line in log]
        for log, _ in systems
        for miner in [TemplateMiner(config=config)]
    ]


def _evaluate_groupings(systems: list[_LabelledLog], groupings: list[list[int]]) -> Quality:
    results = [
        compare_groupings(groups, truth)
        for groups, (_, truth) in zip(groupings, systems, strict=True)
    ]
    accuracies = [result["grouping_accuracy"] for result in results]
    return {
        "accuracy": float(np.mean(accuracies)),
        "lowest": min(accuracies),
        "template F1": float(np.mean([result["template_f1"] for result in results])),
    }


def _write_repeated_log(system: str, *, line_count: int = 0, byte_count: int = 0) -> Path:
    path = get_scratch_directory("logs") / f"{system}-{line_count}-{byte_count}.log"
    if not path.exists():
        data = files.read_bytes(get_data_path(f"logs/{_TIMED_LOGS[system]}"))
        lines = data.splitlines(keepends=True)
        line_count = line_count or len(lines) * byte_count // len(data)
        with path.open("wb") as file:
            file.writelines(itertools.islice(itertools.cycle(lines), line_count))
    return path


def _run_python(*arguments: object) -> None:
    with Path(os.devnull).open("wb") as output:
        subprocess.run([sys.executable, *map(str, arguments)], stdout=output, check=True)


def _run_commands(*verbs: str) -> partial[None]:
    def run_verbs(verbs: tuple[str, ...], path: Path) -> None:
        model = path.with_suffix(".syn")
        commands = {"learn": ("templates", path, "-o", model), "predict": (model, path)}
        for verb in verbs:
            _run_python("-m", "syntagma", verb, *commands[verb], "--threads", 1)

    return partial(run_verbs, verbs)


def _run_drain(path: Path) -> None:
    import drain3  # noqa: F401  The harness skips an entry whose peer cannot be imported.

    _run_python("-c", _DRAIN_SCRIPT, path)


def _create_speed_case(system: str) -> Case:
    prepare = partial(_write_repeated_log, system, line_count=_LINE_COUNT)
    entry = partial(Entry, prepare=prepare, whole_process=True, warm_up=False)
    return Case(
        f"Parsing speed: a million lines of {system}, whole commands",
        [
            entry("learn", run=_run_commands("learn")),
            entry("predict", run=_run_commands("predict")),
            entry("drain3", run=_run_drain, repeat_count=1),
        ],
        [
            Target(
                "learn is 20 times as fast as drain3",
                lambda learn, _, peer: 20 * learn.cpu_seconds <= peer.cpu_seconds,
            ),
            Target(
                "learn and predict together are 20 times as fast as drain3",
                lambda learn, predict, peer: (
                    20 * (learn.cpu_seconds + predict.cpu_seconds) <= peer.cpu_seconds
                ),
            ),
        ],
        needs_data=True,
    )


def _read_sessions(name: str) -> automata.Traces:
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return automata.read(get_data_path(f"logs/raw/{name}-generated.log.xz"))


def _detect_with_automaton(name: str) -> set[str]:
    traces = _read_sessions(name)
    rows = automata.learn(traces).predict_rows(traces).to_records()
    return {row["id"] for row in rows if row["label"] == "anomalous"}


def _detect_with_forest(name: str) -> set[str]:
    """Give the peer our sessions and templates, and the true rate of anomalies."""
    from sklearn.ensemble import IsolationForest

    traces = _read_sessions(name)
    counts = np.zeros((len(traces), len(traces.inputs.vocabulary)))
    sessions = np.arange(len(traces)).repeat(traces.inputs.lengths)
    np.add.at(counts, (sessions, traces.inputs.symbols.codes), 1)
    forest = IsolationForest(contamination=len(_read_anomalies(name)) / len(traces), random_state=0)
    return set(itertools.compress(traces.ids, forest.fit_predict(counts) < 0))


def _read_anomalies(name: str) -> set[str]:
    lines = logs.read(get_data_path(f"logs/raw/{name}-generated.labels.tsv.xz"))
    return {session for label, session in map(str.split, lines) if label == "anomalous"}


def _evaluate_detection(name: str, flagged: set[str]) -> Quality:
    expected = _read_anomalies(name)
    return {"F1": 2 * len(flagged & expected) / (len(flagged) + len(expected))}


def _create_detection_case(name: str) -> Case:
    entry = partial(Entry, prepare=lambda: name, evaluate=_evaluate_detection, repeat_count=1)
    return Case(
        f"Anomalies in the unlabelled raw log {name}-generated",
        [
            entry("Syntagma", run=_detect_with_automaton),
            entry("IsolationForest, given the rate", run=_detect_with_forest),
        ],
        [Target("F1 of 0.92", lambda ours, _: ours.quality["F1"] >= 0.92)],
        needs_data=True,
    )


_grouping_entry = partial(
    Entry, prepare=_load_systems, evaluate=_evaluate_groupings, warm_up=False, repeat_count=1
)

CASES = [
    Case(
        "Grouping accuracy on the raw lines of seven systems",
        [
            _grouping_entry("Syntagma", run=_group_with_defaults, warm_up=True),
            _grouping_entry("Syntagma, leaving one system out", run=_group_leaving_one_out),
            _grouping_entry("drain3", run=partial(_group_with_drain, masks_digits=False)),
            _grouping_entry("drain3, masks", run=partial(_group_with_drain, masks_digits=True)),
        ],
        [Target("0.87, held out", lambda _, held_out, *__: held_out.quality["accuracy"] >= 0.87)],
        needs_data=True,
    ),
    *map(_create_speed_case, _TIMED_LOGS),
    Case(
        "Memory for a gigabyte of log",
        [
            Entry(
                "learn and predict",
                partial(_write_repeated_log, "Mac", byte_count=_GIGABYTE),
                _run_commands("learn", "predict"),
                warm_up=False,
                repeat_count=1,
                whole_process=True,
            )
        ],
        [Target("under 1 GB", lambda ours: ours.megabytes < 1000)],
        needs_data=True,
    ),
    *map(_create_detection_case, ("hdfs", "service")),
]
