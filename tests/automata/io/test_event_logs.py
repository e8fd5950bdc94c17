import json

import pandas as pd
import pytest

from syntagma import InputError, automata
from syntagma.core.errors import InputWarning

EVENTS = pd.DataFrame(
    {
        "case": [7, 7, 8],
        "activity": ["pay", "order", "order"],
        "time": pd.to_datetime(["2023-05-02", "2023-05-01", "2023-05-03"]),
    }
)


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_case_label_comes_from_any_filled_row(write):
    text = "case,activity,label\n1,a,\n1,b,bad\n2,a,ok\n2,c,\n"
    assert automata.read(write("a.csv", text)).labels.tolist() == ["bad", "ok"]
    with pytest.warns(InputWarning, match="no label for 1 case"):
        traces = automata.read(write("b.csv", text + "3,a,\n"))
    assert traces.labels.tolist() == ["bad", "ok", None]


def test_conflicting_label_names_its_line(write):
    path = write("a.csv", "case,activity,label\n1,a,x\n1,b,x\n2,a,y\n2,b,x\n")
    with pytest.raises(InputError, match=r"line 5: the label differs .* `labelled=False`"):
        automata.read(path)
    assert automata.read(path, labelled=False).labels is None


def test_event_attributes_are_not_labels(write):
    assert not automata.read(write("a.csv", "case,activity,class\n1,a,Cart\n1,b,Bank\n")).labels
    assert not automata.read(write("b.csv", "case,activity,category\n1,a,x\n2,b,y\n")).labels


@pytest.mark.parametrize("line", ["# checked, twice", "#1,undo", "Stand 2023-05-01, von Eva"])
def test_comments_and_footers_are_not_events(write, line):
    path = write("a.csv", f"case,activity\n1,a\n1,b\n2,a\n{line}\n")
    assert list(automata.read(path)) == [["a", "b"], ["a"]]


def test_read_parquet_like_csv(tmp_path):
    paths = tmp_path / "a.parquet", tmp_path / "a.csv"
    EVENTS.to_parquet(paths[0])
    EVENTS.to_csv(paths[1], index=False)
    for path in paths:
        traces = automata.read(path)
        assert (list(traces), traces.ids) == ([["order", "pay"], ["order"]], ["7", "8"])
    assert automata.read(paths, join_cases=True)[1] == ["order", "order"]


def test_data_frame_rows_are_never_comments():
    frame = pd.DataFrame({"case": ["# 1", "2", "2"], "activity": ["a", "b", "c"]})
    assert automata.learn(frame).predict([["a"]]) == ["normal"]


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_encoding_option(write, extension):
    text = "case,event\n1,Società\n" if extension == "csv" else '{"case": 1, "event": "Società"}'
    path = write(f"a.{extension}", text.encode("cp850"))
    assert automata.read(path, encoding="cp850")[0] == ["Società"]


def test_json_nested_case_key_skips_records_without_it(write):
    text = format_json_lines(
        {"ts": 3, "span": {"job": {"id": 5}}, "msg": "stop"},
        {"ts": 2, "span": None, "msg": "tick"},
        {"ts": 1, "span": {"job": {"id": 5}}, "msg": "start"},
    )
    with pytest.warns(InputWarning, match=r"skipped 1 record without 'span\.job\.id'"):
        traces = automata.read(write("a.jsonl", text), case="span.job.id", activity="msg")
    assert (list(traces), traces.ids) == ([["start", "stop"]], ["5"])


def test_json_case_with_missing_time_keeps_file_order(write):
    events = [(1, "a", 5), (1, "b", None), (1, "c", 6), (2, "b", 2), (2, "a", 1), (2, "c", 3)]
    text = format_json_lines(*({"case": c, "event": a, "time": t} for c, a, t in events))
    assert list(automata.read(write("a.jsonl", text))) == [list("abc"), list("abc")]
