import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import syntagma
from benchmarks._problems import generate_stochastic_machine
from syntagma import InputError, automata
from tests.automata.logs import build_event_log, generate_sessions


@pytest.fixture(scope="module")
def machine():
    return automata.learn(build_event_log(generate_sessions(400)))


def count_anomalies(machine, traces, **options):
    return machine.predict(traces, **options).count("anomalous")


@pytest.mark.parametrize(
    ("trace", "reason"),
    [
        ("open retry read close", None),
        (f"open {'retry ' * 1000}read close", "`retry` 1,000 times; training maximum 3"),
        ("open read", "lacks `close`, present in 100% of training traces"),
        ("open crash read close", "has `crash`, present in none of 400 training traces"),
        ("open read read close", "`read` 2 times; training maximum 1"),
        ("open write close", "`close` after `write`; expected `sync`"),
        ("open read close retry", "`retry` after `close`; expected the end"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_predict_rows_gives_reason(machine, trace, reason):
    rows = machine.predict_rows([trace])
    assert (rows["label"], rows["reason"]) == (["anomalous" if reason else "normal"], [reason])


@pytest.mark.parametrize("rate", [0.01, 0.1])
@pytest.mark.parametrize("is_open", [False, True])
def test_false_alarms_stay_near_setting(rate, is_open):
    source = generate_stochastic_machine(10, 6, seed=0)
    machine = automata.learn(source.sample(count=5000), false_alarms=rate)
    alarm_count = count_anomalies(machine, source.sample(count=5000, seed=1), open=is_open)
    assert alarm_count / 5000 == pytest.approx(rate, rel=0.5)


def test_frequent_unknown_symbols_are_not_anomalous():
    def generate_traces(user):
        return [["open", f"{user}{n}" if n % 10 == 0 else "read", "close"] for n in range(500)]

    assert count_anomalies(automata.learn(generate_traces("a")), generate_traces("b")) == 0


def test_single_long_trace_flags_unseen_transition():
    cycle = ["boot", "connect", "send", "stop"]
    machine = automata.learn([cycle * 100])
    assert machine.predict([cycle * 150, [*cycle, "boot", "send", "stop"]]) == [
        "normal",
        "anomalous",
    ]


def test_predict_prints_slow_step_with_id_and_source(cli, machine):
    machine.save("m.syn")
    log = build_event_log([["open", "write", "sync", "close"]] * 2, "new", {(1, "close"): 60})
    log.to_csv("new.csv", index=False)
    normal, anomalous = (row.split("\t") for row in cli("predict", "m.syn", "new.csv").splitlines())
    assert normal == ["normal", "new0", "", ""]
    assert anomalous[:2] == ["anomalous", "new1"]
    assert anomalous[2].startswith("slow: `close` 1.1 min after `sync`; training median ")
    assert anomalous[3] == f"new.csv:9: {Path('new.csv').read_text().splitlines()[8]}"


def test_predict_open_judges_prefixes_and_forecasts(cli, machine):
    machine.save("m.syn")
    log = build_event_log([["open", "write"], ["open", "read", "close"], ["open", "sync"]], "new")
    output = cli("predict", "m.syn", "-", "--open", "--json", stdin=log.to_csv(index=False))
    running, finished, wrong = map(json.loads, output.splitlines())
    assert (running["label"], running["id"], running["next"]) == ("normal", "new0", "sync")
    assert running["remaining_seconds"] == pytest.approx(65, abs=1)
    assert (finished["next"], finished["remaining_seconds"]) == ("<end>", 0)
    assert (wrong["label"], wrong["line"]) == ("anomalous", 8)


def test_forecast_uses_earlier_events():
    machine = automata.learn(["a x x b", "c x x d"] * 30)
    rows = machine.predict_rows(["a x x", "c x x"], open=True)
    assert (rows["next"], rows["remaining_seconds"]) == (["b", "d"], [None, None])


def test_durations_give_bottlenecks_and_exports(machine):
    bottlenecks = machine.list_bottlenecks()
    assert (bottlenecks["first"][0], bottlenecks["second"][0]) == ("write", "sync")
    assert bottlenecks["median_seconds"][0] == pytest.approx(62.5, abs=0.5)
    assert '"median_seconds": 6' in machine.get_exporters()["json"]()
    assert machine.minimise().durations is not None
    assert "Bottlenecks" in str(machine.complete())
    with pytest.raises(InputError, match="timestamps"):
        automata.learn(generate_sessions(5)).list_bottlenecks()


def test_options_are_refused_for_other_kinds():
    with pytest.raises(InputError, match="`drop_outliers` does not apply"):
        automata.learn(["a b", "b"], [0, 1], drop_outliers=True)
    with pytest.raises(InputError, match="`open` does not apply"):
        automata.learn(["a b", "b"], [0, 1]).predict(["a b"], open=True)


def test_machine_without_detector_uses_threshold():
    machine = syntagma.load(Path(__file__).parents[1] / "version-1.syn")
    rows = machine.predict_rows(["open read", "open open"], open=True)
    assert (rows["label"], rows["next"][0]) == (["normal", "anomalous"], "close")
    assert rows["reason"][1].startswith("`open` after `open`")


def test_load_reads_format_version_2():
    machine = syntagma.load(Path(__file__).parents[1] / "version-2.syn")
    log = build_event_log([["open", "crash"], ["open", "write", "sync", "close"]], "c")
    assert machine.predict_rows(log)["reason"] == [
        "has `crash`, present in only 3 of 60 training traces",
        None,
    ]
    rows = machine.predict_rows(build_event_log([["open", "write"]]), open=True)
    assert (rows["next"], rows["remaining_seconds"]) == (["sync"], [65])


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from("abc"), max_size=5), min_size=1, max_size=6),
    st.lists(st.lists(st.sampled_from("abz"), max_size=5), max_size=4),
    st.sampled_from([0, 0.002, 1]),
    st.booleans(),
)
def test_any_log_round_trips_and_explains_each_anomaly(tmp_path, variants, new, rate, drop):
    traces = variants + variants[:2] * 12
    learned = automata.learn(traces, false_alarms=rate, drop_outliers=drop, chars=False)
    learned.save(tmp_path / "m.syn")
    machine = syntagma.load(tmp_path / "m.syn")
    for is_open in (False, True):
        rows = machine.predict_rows(traces + new, open=is_open)
        assert rows["label"] == learned.predict(traces + new, open=is_open)
        assert [label == "anomalous" for label in rows["label"]] == list(map(bool, rows["reason"]))
        assert np.isfinite(rows["surprise"]).all()
    assert machine.predict([]) == []
    assert str(machine) == str(learned)
