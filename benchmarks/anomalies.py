"""Anomalies: new traces, training outliers beside IsolationForest, running cases, and diff."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Case, Entry, Quality, Target, get_data_path
from syntagma import automata
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import SymbolSequences

_HDFS_NORMAL_PER_ABNORMAL = 552_640 / 16_838
_NORMAL_PER_FAULT = 100 / 3
_BGL_NORMAL_WEIGHT = 3
_NOVA_SETS = ("nova-0.03", "nova-0.15", "nova-modes-0.06", "nova-modes-0.24")
_SECONDS_PER_DAY = 86_400
_FALSE_ALARM_RATES = (0.002, 0.02)
_SPLIT_COUNT = 60


def _read_sessions(name: str) -> tuple[automata.Traces, np.ndarray]:
    """Return the traces without their labels, and whether each is anomalous."""
    traces = automata.read(get_data_path(f"logs/sessions/{name}.txt.xz"))
    labels = traces.labels.tolist() if traces.labels else []
    return replace(traces, labels=None), np.array(labels) == "anomalous"


def _flag_traces(machine: automata.Machine, traces: Any, **options: Any) -> np.ndarray:
    return np.array(machine.predict(traces, **options)) == "anomalous"


def _compute_f1(recall: float, false_alarm_rate: float, normal_per_anomaly: float) -> float:
    return 2 * recall / (recall + 1 + false_alarm_rate * normal_per_anomaly)


def _measure_hdfs(_: Any, machine: automata.Machine) -> Quality:
    """A sample represents the normal test blocks, so each false alarm counts several times."""
    abnormal = automata.read(get_data_path("sequences/hdfs/loghub_abnormal.txt.xz"))
    recall = _flag_traces(machine, abnormal).mean()
    rate = _flag_traces(machine, _read_sessions("hdfs.normal")[0]).mean()
    f1 = _compute_f1(recall, rate, _HDFS_NORMAL_PER_ABNORMAL)
    return {"F1": f1, "Recall": recall, "False alarms, %": 100 * rate}


def _build_clean_entry(name: str) -> Entry:
    def measure_quality(_: Any, machine: automata.Machine) -> Quality:
        traces, expected = _read_sessions(f"{name}.test")
        flags = _flag_traces(machine, traces)
        recall, rate = flags[expected].mean(), flags[~expected].mean()
        ratio = _NORMAL_PER_FAULT
        if name == "bgl":
            ratio = _BGL_NORMAL_WEIGHT * (~expected).sum() / expected.sum()
        return {"F1": _compute_f1(recall, rate, ratio), "False alarms, %": 100 * rate}

    return Entry(name, lambda: _read_sessions(f"{name}.train")[0], automata.learn, measure_quality)


def _find_outliers(traces: automata.Traces, _: float) -> np.ndarray:
    return _flag_traces(automata.learn(traces), traces)


def _count_symbols(traces: automata.Traces) -> np.ndarray:
    inputs = traces.inputs
    counts = np.zeros((len(inputs), len(inputs.vocabulary)))
    np.add.at(counts, (np.arange(len(inputs)).repeat(inputs.lengths), inputs.symbols.codes), 1)
    return counts


def _run_isolation_forest(traces: automata.Traces, rate: float | str) -> np.ndarray:
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(contamination=rate, random_state=0)
    return forest.fit_predict(_count_symbols(traces)) < 0


def _run_nearest_neighbours(traces: automata.Traces, rate: float) -> np.ndarray:
    """Flag the fraction `rate` of traces that is farthest from its neighbours, on tf-idf.

    The neighbourhood is as large as that fraction, so that recurring anomalies cannot fill it.
    """
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.neighbors import NearestNeighbors

    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(_count_symbols(traces)).toarray()
    distinct, inverse = np.unique(vectors, axis=0, return_inverse=True)
    anomaly_count = round(rate * len(vectors))
    distances, _ = NearestNeighbors(n_neighbors=anomaly_count).fit(vectors).kneighbors(distinct)
    flags = np.zeros(len(vectors), bool)
    flags[np.argsort(-distances.mean(axis=1)[inverse])[:anomaly_count]] = True
    return flags


def _build_unlabelled_case(title: str, names: tuple[str, ...], *targets: Target) -> Case:
    def measure_quality(logs: list[Any], results: list[np.ndarray]) -> Quality:
        return {
            name: 2 * (flags & expected).sum() / (flags.sum() + expected.sum())
            for name, (_, expected), flags in zip(names, logs, results, strict=True)
        }

    detectors = {
        "Syntagma": _find_outliers,
        "IsolationForest": lambda traces, _: _run_isolation_forest(traces, "auto"),
        "IsolationForest, given the rate": _run_isolation_forest,
        "nearest neighbours, given the rate": _run_nearest_neighbours,
    }
    entries = [
        Entry(
            name,
            lambda: [_read_sessions(f"{name}.contaminated") for name in names],
            lambda logs, detect=detect: [detect(log, labels.mean()) for log, labels in logs],
            measure_quality,
            repeat_count=1,
        )
        for name, detect in detectors.items()
    ]
    return Case(f"Unlabelled {title}, F1", entries, targets, needs_data=True)


class _RunningCases(NamedTuple):
    """Every proper prefix of some cases."""

    cases: automata.Traces
    prefixes: automata.Traces
    last: list[Any]
    next: list[Any]
    remaining: np.ndarray

    @classmethod
    def from_cases(cls, cases: automata.Traces) -> _RunningCases:
        inputs, times = cases.inputs, cases.timestamps
        starts = inputs.offsets[:-1].repeat(inputs.lengths)
        ends = inputs.offsets[1:].repeat(inputs.lengths) - 1
        last = np.flatnonzero(np.arange(len(ends)) < ends)
        events = np.concatenate([np.arange(starts[event], event + 1) for event in last])
        offsets = compute_offsets(last - starts[last] + 1)
        prefixes = SymbolSequences(inputs.symbols.select(events), offsets)
        return cls(
            cases,
            automata.Traces(prefixes, timestamps=times[events]),
            inputs.symbols.select(last).tolist(),
            inputs.symbols.select(last + 1).tolist(),
            times[ends[last]] - times[last],
        )


def _read_event_log(name: str) -> automata.Traces:
    return automata.read(get_data_path(f"sequences/event-logs/{name}.csv.xz"))


def _split_cases(name: str) -> list[_RunningCases]:
    """Settings were tuned by cross-validation within the first of these halves."""
    log = _read_event_log(name)
    is_training = np.random.default_rng(0).random(len(log)) < 0.5
    return [_RunningCases.from_cases(log.select(mask)) for mask in (is_training, ~is_training)]


def _forecast(splits: list[_RunningCases]) -> tuple[list[Any], list[float]]:
    rows = automata.learn(splits[0].cases).predict_rows(splits[1].prefixes, open=True)
    return rows["next"], rows["remaining_seconds"]


def _forecast_by_last_activity(average: Any, splits: list[_RunningCases]) -> tuple[Any, Any]:
    training, test = splits
    groups = defaultdict(list)
    for index, activity in enumerate(training.last):
        groups[activity].append(index)

    def summarise(indices: Any) -> tuple[Any, float]:
        [(mode, _)] = Counter(training.next[index] for index in indices).most_common(1)
        return mode, average(training.remaining[indices])

    rules = {activity: summarise(indices) for activity, indices in groups.items()}
    default = summarise(np.arange(len(training.last)))
    return tuple(zip(*(rules.get(activity, default) for activity in test.last), strict=True))


def _measure_forecast(splits: list[_RunningCases], forecast: Any) -> Quality:
    (symbols, seconds), test = forecast, splits[1]
    return {
        "Next activity": np.mean(np.array(symbols) == test.next),
        "Error, days": np.abs(seconds - test.remaining).mean() / _SECONDS_PER_DAY,
    }


def _build_running_case(name: str) -> Case:
    def measure_quality(splits: list[_RunningCases], forecast: Any) -> Quality:
        quality = _measure_forecast(splits, forecast)
        for rate in _FALSE_ALARM_RATES:
            machine = automata.learn(splits[0].cases, false_alarms=rate)
            flags = _flag_traces(machine, splits[1].prefixes, open=True)
            quality[f"Alarms at {rate:.1%}"] = 100 * flags.mean()
        return quality

    prepare = partial(_split_cases, name)
    entries = [Entry("Syntagma", prepare, _forecast, measure_quality)] + [
        Entry(
            f"Last activity, {average.__name__}",
            prepare,
            partial(_forecast_by_last_activity, average),
            _measure_forecast,
        )
        for average in (np.mean, np.median)
    ]
    targets = [
        Target(
            "next activity and remaining time better than both baselines",
            lambda ours, *peers: all(
                ours.quality["Next activity"] > peer.quality["Next activity"]
                and ours.quality["Error, days"] < peer.quality["Error, days"]
                for peer in peers
            ),
        ),
        Target(
            "false alarms at most twice the setting",
            lambda ours, *_: all(
                ours.quality[f"Alarms at {rate:.1%}"] <= 200 * rate for rate in _FALSE_ALARM_RATES
            ),
        ),
    ]
    return Case(f"Running cases, {name}", entries, targets, needs_data=True)


def _compare_halves(log: automata.Traces) -> float:
    """Return the fraction of random halvings in which `diff` finds nothing."""
    rng, results = np.random.default_rng(0), []
    for _ in range(_SPLIT_COUNT):
        mask = rng.permutation(len(log)) < len(log) // 2
        results.append(not automata.learn(log.select(mask)).diff(automata.learn(log.select(~mask))))
    return float(np.mean(results))


def _read_hdfs_sample() -> automata.Traces:
    return automata.read(get_data_path("sequences/hdfs/loghub_normal_sample.txt"))


_DIFF_LOGS = {
    "HDFS": _read_hdfs_sample,
    "helpdesk": partial(_read_event_log, "helpdesk"),
    "receipt": partial(_read_event_log, "receipt"),
}

CASES = [
    Case(
        "Clean training, HDFS",
        [Entry("Syntagma", _read_hdfs_sample, automata.learn, _measure_hdfs)],
        [
            Target("F1 of 0.975", lambda ours: ours.quality["F1"] >= 0.975),
            Target(
                "at most 0.3% false alarms", lambda ours: ours.quality["False alarms, %"] <= 0.3
            ),
        ],
        needs_data=True,
    ),
    Case(
        "Clean training, other logs",
        [_build_clean_entry(name) for name in ("bgl", "nova", "helpdesk", "receipt")],
        needs_data=True,
    ),
    _build_unlabelled_case(
        "HDFS",
        ("hdfs-0.01", "hdfs-0.03", "hdfs-0.1"),
        Target("0.92 at 3%", lambda ours, *_: ours.quality["hdfs-0.03"] >= 0.92),
    ),
    _build_unlabelled_case(
        "nova",
        _NOVA_SETS,
        Target(
            "at least IsolationForest given the rate",
            lambda ours, _, peer, __: all(
                ours.quality[key] >= peer.quality[key] for key in _NOVA_SETS
            ),
        ),
    ),
    _build_unlabelled_case("long-tailed logs", ("bgl-0.03", "helpdesk-0.03", "receipt-0.03")),
    _build_running_case("helpdesk"),
    _build_running_case("receipt"),
    Case(
        f"diff of {_SPLIT_COUNT} random halvings",
        [
            Entry(
                name,
                read_log,
                _compare_halves,
                lambda _, fraction: {"No difference": fraction},
                warm_up=False,
                repeat_count=1,
            )
            for name, read_log in _DIFF_LOGS.items()
        ],
        [
            Target(
                "no difference in 95%",
                lambda *logs: all(log.quality["No difference"] >= 0.95 for log in logs),
            )
        ],
        needs_data=True,
    ),
]
