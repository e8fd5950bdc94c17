import random

from syntagma import automata
from tests.automata.logs import build_event_log, generate_sessions

FAULTS = [["open", "crash"]] * 12 + [
    ["open", *["retry"] * 1000, "read", "close"],
    ["open", "sync", "write", "close"],
]
SESSIONS = FAULTS + generate_sessions(486)


def list_anomalies(machine, traces):
    return [index for index, label in enumerate(machine.predict(traces)) if label == "anomalous"]


def test_learn_finds_outliers_of_training_log():
    machine = automata.learn(SESSIONS)
    assert machine.summary().endswith("from 500 traces; 14 outliers (2.8%)")
    assert list_anomalies(machine, SESSIONS) == list(range(14))
    assert machine.predict_rows(SESSIONS)["reason"][11:14] == [
        "has `crash`, present in only 12 of 500 training traces",
        "`retry` 1,000 times; training maximum 3",
        "`sync` after `open`; expected `retry`",
    ]


def test_learn_finds_no_outliers_in_clean_log():
    assert automata.learn(generate_sessions(500)).summary().endswith("; 0 outliers")


def test_training_log_is_recognised_shuffled_or_grown():
    machine = automata.learn(SESSIONS)
    assert len(list_anomalies(machine, random.Random(0).sample(SESSIONS, 500))) == 14
    assert list_anomalies(machine, [*SESSIONS, FAULTS[0]]) == list(range(14))


def test_outlier_is_recognised_by_id_and_trace():
    machine = automata.learn(build_event_log(SESSIONS))
    assert list_anomalies(machine, build_event_log([FAULTS[0], SESSIONS[-1]])) == [0]
    assert list_anomalies(machine, build_event_log([FAULTS[0]], "other")) == []


def test_slow_step_is_outlier():
    log = build_event_log(generate_sessions(200), delays={(n, "close"): 600 for n in (5, 6, 7)})
    rows = automata.learn(log).predict_rows(log)
    reasons = {key: text for key, text in zip(rows["id"], rows["reason"], strict=True) if text}
    assert set(reasons) == {"c5", "c6", "c7"}
    assert reasons["c5"].startswith("slow: `close` 10 min after")


def test_drop_outliers_flags_same_fault_in_new_data(cli, write):
    write("log.txt", "".join(f"{' '.join(session)}\n" for session in SESSIONS))
    summary = cli("learn", "automaton", "log.txt", "-o", "m.syn", "--drop-outliers")
    assert "from 486 traces; 14 outliers dropped" in summary
    assert cli("predict", "m.syn", "log.txt").count("anomalous") == 14
    assert cli("predict", "m.syn", "-", stdin="open crash\n").startswith("anomalous\thas `crash`")
    assert "only 12 of 500" in cli("show", "m.syn")
