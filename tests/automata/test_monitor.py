import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from syntagma import automata
from syntagma.automata import monitor
from tests.logs.samples import format_log, generate_events

LOG = format_log(generate_events(100))
CRASH = "2024-03-09 23:58:02 INFO session=s0 disk 3 caught fire\n"


@pytest.fixture(scope="module")
def machine():
    return automata.learn(LOG)


@pytest.fixture
def follow_lines(monkeypatch):
    """Follow a stream whose lines arrive one by one; return each row with the lines read so far."""

    def follow_text(machine, text, **options):
        arrived = []

        def read_lines(*_):
            for line in text.splitlines(keepends=True):
                arrived.append(line)
                yield line

        monkeypatch.setattr("syntagma.core.io.files.read_arriving_text", read_lines)
        tables = machine.follow("-", **options)
        return [row | {"arrived": len(arrived)} for table in tables for row in table.to_records()]

    return follow_text


def test_follow_reports_before_pipe_closes(machine):
    reader, writer = os.pipe()
    os.write(writer, (LOG.splitlines(keepends=True)[0] + CRASH).encode())
    tables = machine.follow(f"/dev/fd/{reader}")
    with ThreadPoolExecutor(1) as pool:
        try:
            table = pool.submit(next, tables).result(timeout=120)
        finally:
            os.close(writer)
    assert (table["label"], table["id"], table["text"]) == (["anomalous"], ["s0"], [CRASH.strip()])
    assert list(tables) == []
    os.close(reader)


def test_follow_reports_each_session_once(machine, follow_lines):
    lines = LOG.splitlines(keepends=True)[:200]
    lines.remove(next(line for line in lines if "s1 Connection closed" in line))
    text = "".join([lines[0], CRASH, *lines[1:]])
    rows = {row["id"]: row for row in follow_lines(machine, text)}
    expected = machine.predict_rows(text)
    assert [rows[name]["label"] for name in expected["id"]] == expected["label"]
    assert (rows["s0"]["arrived"], rows["s0"]["line"]) == (2, 2)
    # The truncated session is reported at its timeout, before the stream ends.
    assert rows["s1"]["label"] == "anomalous"
    assert rows["s1"]["arrived"] < len(lines)


def test_follow_with_open_accepts_unfinished_session(cli, machine):
    machine.save("m")
    first_line = LOG.splitlines()[0]
    assert cli("predict", "m", "-", "--follow", stdin=first_line).startswith("anomalous\ts0")
    assert cli("predict", "m", "-", "--follow", "--open", stdin=first_line).startswith("normal\ts0")
    assert "one stream" in cli.error("predict", "m", "a", "b", "--follow", status=2)


def test_follow_evicts_least_recent_session(machine, follow_lines, monkeypatch):
    monkeypatch.setattr(monitor, "MAX_BUFFERED_EVENTS", 3)
    first_line = LOG.splitlines(keepends=True)[0]
    text = "".join(first_line.replace("s0", f"s{number}") for number in range(6))
    rows = follow_lines(machine, text)[:2]
    assert [(row["id"], row["label"], row["arrived"]) for row in rows] == [
        ("s0", "normal", 4),
        ("s1", "normal", 5),
    ]


@pytest.mark.parametrize(
    ("header", "template", "line"),
    [("order,step\n", "{},{}\n", 5), ("", '{{"order": {}, "step": "{}"}}\n', 4)],
)
def test_follow_reads_event_log(write, follow_lines, header, template, line):
    def format_events(events):
        return header + "".join(template.format(*event) for event in events)

    training = format_events((number, step) for number in range(50) for step in ("pick", "pay"))
    machine = automata.learn(automata.read(write("a", training), case="order", activity="step"))
    rows = follow_lines(machine, format_events([(1, "pick"), (2, "pick"), (1, "pay"), (2, "x")]))
    assert [(row["id"], row["label"], row["line"]) for row in rows] == [
        ("2", "anomalous", line),
        ("1", "normal", None),
    ]


def test_follow_reads_whole_traces(follow_lines):
    rows = follow_lines(automata.learn(["a b"] * 50), "a b\n\nb b\n")
    assert [(row["label"], row["line"]) for row in rows] == [("normal", None), ("anomalous", 3)]


@pytest.mark.parametrize("window", [2, "2s"])
def test_follow_cuts_windows_as_read_does(write, follow_lines, window):
    messages = ["pump started", "pump stopped"] * 25
    text = "".join(f"2024-03-01 10:00:{n:02} INFO {m}\n" for n, m in enumerate(messages))
    machine = automata.learn(automata.read(write("a.log", text), window=window))
    text = text.replace("03 INFO pump stopped", "03 INFO pump broke")
    rows, expected = follow_lines(machine, text), machine.predict_rows(text)
    assert [[row[name] for row in rows] for name in ("id", "label")] == [
        expected["id"],
        expected["label"],
    ]
    assert expected["label"].count("anomalous") == 1
