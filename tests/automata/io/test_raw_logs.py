import gzip
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import syntagma
from syntagma import InputWarning, automata
from tests.logs.samples import FORMATS, TEMPLATE_COUNT, format_log, generate_events

EVENTS = generate_events(60)
LOG = format_log(EVENTS)
CYCLES = "".join(
    f"2024-03-01 10:{second // 60:02}:{second % 60:02} INFO {message}\n"
    for second, message in enumerate(["pump started", "valve opened", "pump stopped"] * 40)
)
ORDERS = "order,step,at\n" + "".join(f"{n},pay,2\n{n},pick,1\n" for n in range(30))
ORDER_OPTIONS = ("--case", "order", "--activity", "step", "--time", "at")


@pytest.mark.parametrize("name", FORMATS)
def test_read_discovers_sessions_and_times(write, name):
    traces = automata.read(write("app.log", format_log(EVENTS, name)))
    assert len(traces.inputs.vocabulary) == TEMPLATE_COUNT
    assert traces.inputs.lengths.tolist() == np.bincount([event[1] for event in EVENTS]).tolist()
    assert np.ptp(traces.timestamps) == (EVENTS[-1][0] - EVENTS[0][0]).total_seconds()


def test_model_stores_templates_and_key(cli, write):
    summary = cli("learn", "automaton", write("app.log", LOG), "-o", "m")
    assert "from 60 traces" in summary
    assert r"session key \bsession=" in summary
    first, second, *_, last = format_log(generate_events(1, seed=5)).splitlines()
    crash = "2024-03-09 23:58:05 INFO session=s0 disk 3 caught fire"
    write("new.log", "\n".join([first, second, crash, last]))
    row = json.loads(cli("predict", "m", "new.log", "--json"))
    assert (row["label"], row["id"], row["line"], row["text"]) == ("anomalous", "s0", 3, crash)
    assert "`disk <*> caught fire`" in row["reason"]


def test_predict_applies_own_templates_to_any_form(write):
    machine, text = automata.learn(LOG), format_log(generate_events(2, seed=1))
    path = write("new.log", text.replace("user ", "user zo"))
    expected = machine.score(text).tolist()
    for data in (machine.read(path), automata.read(path, case="session"), text.splitlines()):
        assert machine.score(data).tolist() == expected


@pytest.mark.parametrize(
    ("name", "case", "first_id"),
    [
        ("plain", r"session=s(\d+)", "0"),
        ("plain", r"\bs\d+", "s0"),
        ("plain", "session", "s0"),
        ("json", "ctx.id", "r0"),
    ],
)
def test_case_selects_key(write, name, case, first_id):
    traces = automata.read(write("app.log", format_log(EVENTS, name)), case=case)
    assert (len(traces), traces.ids[0]) == (60, first_id)


@pytest.mark.parametrize(
    "data", [LOG.encode("utf-16"), LOG.replace("\n", "\r"), f"Export\n\n{LOG}"], ids=range(3)
)
def test_read_ignores_encoding_newlines_and_title(write, data):
    expected = automata.read(write("a", LOG)).inputs.tolist()
    assert automata.read(write("b", data)).inputs.tolist() == expected


def test_read_counts_records_without_key(write):
    with pytest.warns(InputWarning, match="skipped 1 record without the session key"):
        assert len(automata.read(write("a", LOG + "2024-03-10 01:00:00 INFO all idle\n"))) == 60


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CYCLES, (), "no session key was found; set --case to a .* or set --window"),
        (LOG, ("--case", "("), "--case must be a regular expression"),
        (LOG, ("--case", r"job=(\d+)"), "no record has the session key"),
        (LOG, ("--window", "0"), "--window must be a positive number"),
        (LOG, ("--time", "at"), "--time does not apply to a raw log"),
        ("a b\nb a\n", ("--window", "2"), "--window applies to a log"),
        ("event\na\nb\n", ("--window", "2s", "--activity", "event"), "have no times"),
    ],
    ids=range(7),
)
def test_learn_names_option_in_error(cli, write, text, options, message):
    assert re.search(
        message, cli.error("learn", "automaton", write("a", text), "-o", "m", *options)
    )


def test_read_joins_rotated_files_from_oldest(write):
    lines = LOG.splitlines(keepends=True)
    newest = write("app.log", "".join(lines[200:]))
    oldest = write("app.log.1.gz", gzip.compress("".join(lines[:200]).encode()))
    expected = automata.read(write("whole.txt", LOG)).inputs.tolist()
    for sources in ([newest, oldest], [write("empty.log", ""), oldest, newest]):
        assert automata.read(sources).inputs.tolist() == expected


def test_read_interleaves_logs_by_time(write):
    paths = [
        write(f"{parity}.log", format_log([event for event in EVENTS if event[2] % 2 == parity]))
        for parity in (0, 1)
    ]
    assert automata.read(paths, case="session")[0] == automata.read(write("a", LOG))[0]


def test_read_access_log_by_route(write):
    requests = ["GET /login?next=1", "GET /v2/orders/17", "POST /logout"]
    text = "".join(
        f'10.0.0.{client} - - [09/Mar/2024:10:00:0{step} +0000] "{request} HTTP/1.1" 200 5\n'
        for client in range(20)
        for step, request in enumerate(requests)
    )
    traces = automata.read(write("access.log", text))
    assert traces.ids[3] == "10.0.0.3"
    assert traces[3] == ["GET /login 200", "GET /v2/orders/<*> 200", "POST /logout 200"]


def test_trace_file_named_log_stays_traces(write):
    assert automata.read(write("runs.log", "open read close\n" * 50))[0] == [
        "open",
        "read",
        "close",
    ]


@pytest.mark.parametrize(
    ("window", "lengths", "last_id"), [(50, [50] * 3, "line 71"), ("1m", [60] * 2, "line 61")]
)
def test_window_cuts_log(write, window, lengths, last_id):
    traces = automata.read(write("a.log", CYCLES), window=window)
    assert (traces.inputs.lengths.tolist(), traces.ids[-1]) == (lengths, last_id)


def test_model_stores_window(cli, write):
    assert "window 3" in cli("learn", "automaton", write("a", CYCLES), "--window", "3", "-o", "m")
    rows = cli("predict", "m", "-", stdin=CYCLES.replace("valve opened", "pump started", 1))
    assert [row.split("\t")[:2] for row in rows.splitlines()[:2]] == [
        ["anomalous", "line 1"],
        ["normal", "line 4"],
    ]


def test_model_stores_columns(cli, write):
    cli("learn", "automaton", write("orders.txt", ORDERS), "-o", "m", *ORDER_OPTIONS)
    frame = pd.read_csv(io.StringIO(ORDERS))
    expected = cli("predict", "m", "orders.txt", *ORDER_OPTIONS)
    assert cli("predict", "m", "orders.txt") == expected
    assert cli("predict", "m", write("a.jsonl", frame.to_json(orient="records"))) == expected
    assert syntagma.load("m").predict(frame) == ["normal"] * 30
    # Files without those columns are read as usual.
    assert cli("predict", "m", "-", stdin="pick pay\n").startswith("normal")
    assert cli("predict", "m", "-", stdin="case,activity\n1,pick\n1,pay\n").startswith("normal\t1")


def test_demo_finds_scripted_faults(cli, tmp_path):
    rows = [line for line in cli("demo", "logs").splitlines() if line.startswith("  anomalous")]
    assert sum("payment" in row for row in rows) >= 4  # A busy machine may add slow steps.
    assert (tmp_path / "syntagma-demo-logs.html").exists()
