import gzip
import json
import lzma
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, InputWarning, logs, use_threads
from syntagma.logs.io import readers
from tests.logs.samples import FORMATS, TEMPLATE_COUNT, format_log, generate_events

EVENTS = generate_events(60)
RECORDS = """2024-03-01 10:00:00 INFO sent 12 bytes to 10.0.0.1
2024-03-01 10:00:01 ERROR request 7 failed
Traceback (most recent call last):
  File "a.py", line 3

2024-03-01 10:00:02 INFO sent 5 bytes to 10.0.0.2
"""
ROWS = """1\t2024-03-01 10:00:00 INFO\t12\t10.0.0.1
2\t2024-03-01 10:00:01 ERROR\t7
2
2
2
1\t2024-03-01 10:00:02 INFO\t5\t10.0.0.2
"""


@pytest.mark.parametrize("name", FORMATS)
def test_learn_groups_each_format(name):
    text = format_log(EVENTS, name)
    model = logs.learn(text)
    labels = [event[2] for event in EVENTS for _ in format_log([event], name).splitlines()]
    assert len(model.texts) == TEMPLATE_COUNT
    assert model.evaluate(text, labels)["grouping_accuracy"] == 1


@pytest.mark.parametrize("options", [(), ("--follow",)])
def test_predict_prints_row_per_line(cli, write, options):
    assert "2 templates, from 3 records" in cli(
        "learn", "templates", write("a", RECORDS), "-o", "m"
    )
    assert cli("predict", "m", "-", *options, stdin=RECORDS) == ROWS
    assert cli("predict", "m", "-", *options, stdin="2024-03-01 10:00:00 INFO lost 3") == (
        "?\t2024-03-01 10:00:00 INFO\t3\n"
    )
    assert json.loads(cli("predict", "m", "a", "--json", *options).splitlines()[1]) == {
        "id": 2,
        "template": "<*> request <*> failed",
        "variables": ["2024-03-01 10:00:01 ERROR", "7"],
    }


@given(st.lists(st.text("ab1é中/=:[ \t", max_size=12), max_size=8))
def test_templates_cover_their_training_lines(suffixes):
    lines = ["a", *("a" + suffix for suffix in suffixes)]
    model = logs.learn(lines)
    table = model.predict_rows(lines)
    assert [table["id"].count(i + 1) for i in range(len(model.texts))] == model.counts.tolist()
    assert [text.count("<*>") for text in table["template"]] == list(map(len, table["variables"]))
    (block,) = model.stream_rows(lines).parts
    assert block.format_lines() == ["\n".join(table.format_lines())]


def test_results_do_not_depend_on_blocks_or_threads(monkeypatch):
    text = format_log(EVENTS, "log4j")
    model = logs.learn(text)
    expected = model.predict_rows(text)
    monkeypatch.setattr(readers, "_BLOCK_LENGTH", 70)
    with use_threads(3):
        assert model.predict_rows(text) == expected


def test_learn_removes_formatting_within_json():
    lines = [json.dumps({"log": text}) for text in ("\x1b[32msent\x1b[0m 5\n", "sent\xa07")]
    assert logs.learn(lines).texts == ["sent <*>"]


def test_read_orders_rotated_files(tmp_path, write):
    names = ["app.log.10.gz", "app.log.2.gz", "app.log.1", "app.log", "b.log-20240131", "b.log"]
    for name in names:
        write(name, gzip.compress(name.encode()) if name.endswith(".gz") else name)
    assert list(logs.read(tmp_path)) == names


def test_learn_truncates_huge_line():
    with pytest.warns(InputWarning, match="truncated to the limit of 1,048,576"):
        model = logs.learn("sent " + "x" * 3_000_000 + "\nsent 5\n")
    assert (model.texts, model.counts.tolist()) == (["sent <*>"], [2])


@pytest.mark.parametrize(
    ("data", "message"), [("\n \n", "is empty"), (" a\n b\n", "no records"), ([1], "must be text")]
)
def test_learn_rejects_input_without_records(data, message):
    with pytest.raises(InputError, match=message):
        logs.learn(data)


def test_evaluate_reads_truth(cli, write):
    cli("learn", "templates", write("a.log", "got 1\ngot 2\nput 3\nput 4\n"), "-o", "m")
    result = json.loads(
        cli("evaluate", "m", "a.log", "--truth", write("t", "g\ng\np\nq\n"), "--json")
    )
    assert result == {"grouping_accuracy": 0.5, "template_f1": 0.4, "matched": 1, "lines": 4}
    assert "there are 1 for 4" in cli.error("evaluate", "m", "a.log", "--truth", write("t", "g"))


def test_outputs_keep_log_text_as_text(tmp_path):
    model = logs.learn(["@cmd() <script>alert()"])
    model.show(tmp_path / "a.html")
    model.export(tmp_path / "a.csv")
    assert "&lt;script&gt;alert" in (tmp_path / "a.html").read_text()
    assert (tmp_path / "a.csv").read_text().startswith("id,records,template\n1,1,'@cmd()")


def test_version_1_file_keeps_its_answers():
    model = syntagma.load(Path(__file__).with_name("version-1.syn"))
    header = "2027-01-08 10:00:00,123 INFO shop:"
    table = model.predict_rows([f"{header} session=a1 user zoe logged out", f"{header} crashed"])
    assert (table["id"], table["variables"]) == ([3, None], [[header, "a1", "zoe"], [header]])


@pytest.mark.parametrize("system", ["Apache", "BGL", "Mac", "OpenStack", "Thunderbird"])
def test_grouping_accuracy_on_loghub(data, system):
    log = logs.read(data / f"logs/templates/{system}.log.xz")
    truth = lzma.decompress((data / f"logs/templates/{system}.templates.txt.xz").read_bytes())
    assert logs.learn(log).evaluate(log, truth.splitlines())["grouping_accuracy"] > 0.93
