import gzip
import json

import pandas as pd
import pytest

from syntagma import InputError, automata

LOG = [
    ("c2", "Pay", "2024-01-13 09:00"),
    ("c1", "Ship it", "2024-02-01 09:00"),
    ("c1", "Order", "2024-01-02 10:00"),
    ("c2", "Order", "2024-01-05 08:00"),
    ("c1", "Pay", "2024-01-20 08:00"),
]
CASES = [["Order", "Pay"], ["Order", "Pay", "Ship it"]]


def format_log(header="case,activity,timestamp", separator=",", time_format="%Y-%m-%d %H:%M"):
    rows = [[case, activity, f"{pd.Timestamp(time):{time_format}}"] for case, activity, time in LOG]
    return "".join(separator.join(row) + "\n" for row in [header.split(","), *rows])


def format_xes():
    def format_trace(name):
        events = (
            f'<event><string key="concept:name" value="{activity}">'
            '<string key="concept:name" value="nested"/></string>'
            f'<date key="time:timestamp" value="{time}"/></event>'
            for case, activity, time in LOG
            if case == name
        )
        return f'<trace><string key="concept:name" value="{name}"/>{"".join(events)}</trace>'

    default = '<global scope="event"><string key="concept:name" value="none"/></global>'
    return f'<log xmlns="http://www.xes-standard.org/">{default}{format_trace("c2")}{format_trace("c1")}</log>'


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("log.csv", format_log()),
        ("log.txt", format_log("Case ID,ACTIVITY,Complete Timestamp", ";", "%d/%m/%Y %H:%M")),
        ("log.tsv", format_log("case:concept:name,concept:name,when", "\t", "%m/%d/%Y %I:%M %p")),
        ("log.csv", "Orders, 2024\n\n" + format_log(time_format="%d.%m.%y") + ",,\n# done\n"),
        (
            "log.csv",
            "sep=|\n" + format_log(separator="|", time_format="%d %b %Y").replace("\n", "|\r\n"),
        ),
        ("log.csv", format_log(time_format="%s").encode("utf-16")),
        ("log.csv.gz", gzip.compress(format_log().encode(), mtime=0)),
        ("log", format_xes()),
        (
            "log.csv",
            format_log().replace("c2,Order", "\ufeffcase,activity,timestamp\nc2,Order"),
        ),
        (
            "log.csv",
            format_log("case,activity,Start Date,Start Time", time_format="%Y-%m-%d,%H:%M"),
        ),
        ("log.csv", format_log("case,activity,Time,Day", time_format="%I:%M %p,%d.%m.%Y")),
        ("log.csv", format_log("case,activity,Created", ";", "%b %d, %Y %H:%M:%S")),
        ("log.csv", format_log(separator=";", time_format="%Y-%m-%d %H:%M:%S,000")),
        ("log.csv", format_log(time_format="%d/%b/%Y:%H:%M:%S -0700")),
        ("log.csv", format_log(time_format="%F %R CEST").replace("08:00 CEST", "08:00 CET")),
        ("log.csv", format_log(time_format="%a %b %d %T IST %Y")),
        ("log.csv", format_log(time_format="%a %b %d %Y %T GMT+0200 (Eastern European Time)")),
        ("log.tsv", format_log("case,activity,time,note", "\t", '%F %R\t"urgent')),
        ("log.csv", format_log().replace("Ship it", " Ship\N{NO-BREAK SPACE}it ")),
        (
            "log.jsonl",
            "\n".join(json.dumps({"caseId": c, "Event": a, "time": t}) for c, a, t in LOG),
        ),
    ],
)
def test_read_event_log_variants_give_same_traces(write, name, contents):
    traces = automata.read(write(name, contents))
    assert (list(traces), traces.ids) == (CASES, ["c2", "c1"])


def test_read_selects_columns_and_learn_accepts_data_frame(write):
    path = write("log.csv", format_log("ticket,step,when"))
    assert list(automata.read(path, case="Ticket", activity="step", time="when")) == CASES
    assert not automata.learn(pd.read_csv(write("a.csv", format_log()))).diff(automata.learn(CASES))


def test_event_order_uses_utc_offsets_and_is_stable(write):
    rows = "1,b,2024-01-01T09:30+00:00\n1,a,2024-01-01T10:00+02:00\n"
    assert list(automata.read(write("a.csv", "case,activity,time\n" + rows))) == [["a", "b"]]
    for rows in ("1,z,1\n1,y,1\n1,x,2\n", "1,x,2\n1,y,1\n1,z,1\n"):
        assert automata.read(write("a.csv", "case,activity,time\n" + rows))[0] == ["z", "y", "x"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-10-27 02:30 CEST", "2024-10-27 02:10 CET"),
        ("11/3/2024 1:30 AM CDT", "11/3/2024 1:10 AM CST"),
        ("Jan 13 2024 10:00 GMT+2", "Jan 13 2024 09:00 UTC"),
        ("2024-01-13T10:00+02:00[Europe/Riga]", "2024-01-13T09:00Z"),
    ],
)
def test_event_order_uses_time_zones(write, earlier, later):
    path = write("a.csv", f"case,activity,time\n1,b,{later}\n1,a,{earlier}\n")
    assert automata.read(path, day_first=False)[0] == ["a", "b"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("31012024", "1022024"), ("12312023", "01012024"), ("20231231", "20240101")],
)
def test_event_order_parses_dates_without_separators(write, earlier, later):
    path = write("a.csv", f"case,activity,date\n1,b,{later}\n1,a,{earlier}\n")
    assert automata.read(path)[0] == ["a", "b"]


def test_comments_option_controls_hash_lines(write):
    path = write("a.txt", "# a\nb # c\n")
    assert list(automata.read(path, comments=False)) == [["#", "a"], ["b", "#", "c"]]
    assert list(automata.read(path, comments=True)) == [["b", "#", "c"]]
    sample = "\n".join(automata.learn([["#", "a"]] * 9).sample(count=1).format_lines())
    assert list(automata.read(write("a.txt", sample))) == [["#", "a"]]


def test_day_first_is_required_only_if_order_depends_on_it(write):
    path = write("log.csv", "case,activity,date\n1,a,01/02/2024\n1,b,02/01/2024\n")
    with pytest.raises(InputError, match="`day_first=True`"):
        automata.read(path)
    assert automata.read(path, day_first=True)[0] == ["b", "a"]
    assert automata.read(path, day_first=False)[0] == ["a", "b"]
    path = write("log.csv", "case,activity,date\n1,a,01/03/2024\n1,b,01/02/2024\n")
    assert automata.read(path)[0] == ["b", "a"]


@pytest.mark.parametrize(
    ("name", "contents", "traces", "labels"),
    [
        ("a.txt", 'a "b c"\n\n""\n', [["a", "b c"], []], None),
        ("a.txt", "# saved, today\n#yes\ta\nyes\ta b\n", [["a", "b"]], ["yes"]),
        ("a.txt", '"yes"\t"a b"\n"no"\t""\n', [["a", "b"], []], ["yes", "no"]),
        ("a.txt", "yes\ta b\nno\t\n", [["a", "b"], []], ["yes", "no"]),
        ("a.txt", "\x0ca,b\nc\nd\n", [["a,b"], ["c"], ["d"]], None),
        ("a.txt", "a b\n======\nb\n", [["a", "b"], ["b"]], None),
        ("a.txt", "5 22\n5 22 5\n", [["5", "22"], ["5", "22", "5"]], None),
        ("a.txt", "3 2\n1 2 0 1\n0 0\n-1 1 1\n", [["0", "1"], [], ["1"]], ["1", "0", None]),
        ("a.txt", "2 3\r\n2 0 2\r\n0\r\n", [["0", "2"], []], None),
        ("a.txt", "blk_1,5 22\nblk_2,5\n", [["5", "22"], ["5"]], None),
        ("a.txt", "[ ] [ [ ] ]\n", [list("[][[]]")], None),
        ("a.csv", "label,trace\nok,a b\nbad,\n", [["a", "b"], []], ["ok", "bad"]),
        ("a.csv", "label,trace\nok,\"['a b', 'c']\"\nbad,[]\n", [["a b", "c"], []], ["ok", "bad"]),
        ("a.csv", 'label,trace\nok,"a b, c"\nbad,c\n', [["a b", "c"], ["c"]], ["ok", "bad"]),
        ("a.txt", "f(a,b) , g(c,d)\n", [["f(a,b)", ",", "g(c,d)"]], None),
        ("a.tsv", "Label\tSequence\nok\ta b\n", [["a", "b"]], ["ok"]),
        ("a.jsonl", '["a", 1]\n[]\n', [["a", 1], []], None),
        ("a.jsonl", '[{"trace": ["a"]}]', [["a"]], None),
        ("a.json", '[["a"], ["b", "c"]]', [["a"], ["b", "c"]], None),
        (
            "a",
            '{"trace": ["a"], "label": true}\n{"Trace": [], "label": 0}',
            [["a"], []],
            ["true", 0],
        ),
    ],
)
def test_read_one_trace_per_line(write, name, contents, traces, labels):
    result = automata.read(write(name, contents))
    assert (list(result), result.labels and result.labels.tolist()) == (traces, labels)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.txt", '"GET /"/"200 OK" quit/bye'),
        ("a.jsonl", '{"inputs": ["GET /", "quit"], "outputs": ["200 OK", "bye"]}'),
        ("a.jsonl", '[["GET /", "200 OK"], ["quit", "bye"]]'),
        ("a.csv", "session,input,output\n1,GET /,200 OK\n1,quit,bye"),
    ],
)
def test_read_input_output_pairs(write, name, contents):
    machine = automata.learn(automata.read(write(name, contents)), kind="mealy")
    assert machine.predict([["GET /", "quit"]]) == [["200 OK", "bye"]]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.txt", " \n", "is empty"),
        ("a.txt", bytes(range(256)) * 9, "binary"),
        ("a.gz", gzip.compress(b"a b\n" * 999, mtime=0)[:-9], "damaged"),
        ("a.txt", "9 2\n" + "1 2 0 1\n" * 5, "has 5 traces, but its header declares 9"),
        (
            "a.txt",
            "6 2\n" + "1 2 0 1\n" * 5 + "1 2 0",
            "line 7: the trace does not have its declared length",
        ),
        ("a.txt", 'a "b\n', "line 1: a quote is opened"),
        ("a.txt", "a #\n# b\n", "line 2: this may be a comment"),
        ("a.txt", "# a\n# b\n", "line 1: this may be a comment"),
        ("a.txt", "ok\ta\nOK\tb\n", "'OK', 'ok' differ only in case"),
        ("a.txt", "a b\t1\nb\t0\nb a\t1\na\t0\n", "labels seem to follow"),
        ("a.txt", "['a', 'b']\n['c']\n", "as Python prints them"),
        ("a.csv", 'case,event\n1,"a\n1,b\n1,5" nail\n', "line 2: its quotes do not match"),
        ("a.csv", "case,event,time\n1,a,Dec 31 23:59:00\n1,b,Jan  1 00:01:00", "end of a year"),
        ("a.csv", '"', "is empty"),
        ("a.txt", "Runs of Monday\n\na b\na\nb\n", "line 1: 'Runs of Monday' may be a title"),
        ("a.txt", "Runs of Monday\na b\na\nb\n", "line 1: 'Runs of Monday' may be a title"),
        ("a.txt", "RUNS\n2024-01-05\n" + "a b\n" * 12, "line 1: 'RUNS' may be a title"),
        ("a.txt", "a b\na\nb\n3 rows\n", "line 4: '3 rows' may be a title or footer"),
        ("a.txt", "a b\n" * 12 + "end of report", "line 13: 'end of report' may be a title"),
        ("a.txt", "a b\na\nb\n-----\nSumme: 3\n", "line 5: 'Summe: 3' may be a title or footer"),
        ("a.csv", format_log() + "c3,Pay,2024-01-01 10:00 CST", "line 7: .* is not a time"),
        pytest.param("a.csv", format_log() + "c3,Pay,10:" + "0" * 50_000, "not a time", id="long"),
        ("a.txt", "Test runs\t\nyes\ta b\n", "may be a title"),
        ("a.txt", "open, read, close\nopen, close", "`format='rows'`"),
        ("a.tsv", "ticket\tactivity\n1\ta\n", "`case`"),
        ("a.csv", format_log(time_format="%y-%m-%d"), "`time_format`"),
        (
            "a.csv",
            format_log("case,activity,at,time", time_format="%F %R,%H"),
            "select one with `time`",
        ),
        ("a.txt", "digraph { a -> b }", "DOT graph"),
        ("a.txt", format_log("ticket,step,when"), "set `case` to one of 'ticket'"),
        ("a.csv", format_log("case,step,time"), "set `activity`"),
        ("a.csv", "case,activity\n", "no rows"),
        ("a.csv", format_log() + "Total,5,\n,,\n", "line 7: this looks like a row of totals"),
        ("a.csv", format_log() + "c3,Pa", "line 7: the column 'timestamp' is empty"),
        ("a.csv", format_log() + "c3,Pay,soon", "line 7: 'soon' is not a time"),
        ("a.csv", format_log() + 'c3,"a\nb",1\nc3,a,b,c,d', "line 9: has more cells"),
        ("a.csv", format_log() + 'c3,"Pay', "line 7: a quote is opened"),
        ("a.csv", "case,activity,date\n1,a,13/01/2024\n1,b,01/13/2024", "line 3: '01/13/2024'"),
        ("a.xes", format_xes()[:-30], "is truncated"),
        ("a.xml", "<?xml version='1.0'?><html/>", "not an XES log"),
        ("a.jsonl", '["a"]\n["b"', "line 2, column 5: is not valid JSON"),
        ("a.jsonl", '["a"]\n5', "not a trace"),
        ("a.jsonl", '["a", null]', "not None"),
        (
            "a.jsonl",
            '{"trace": ["a"], "label": 1}\n{"trace": []}',
            "line 2: this object has no label",
        ),
    ],
)
def test_read_error_names_file_and_cause(write, name, contents, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        automata.read(write(name, contents))


def test_join_cases_is_required_for_case_in_two_files(write):
    header, *rows = format_log().splitlines(keepends=True)
    paths = [write(f"{n}.csv", header + "".join(rows[n::2])) for n in range(2)]
    with pytest.raises(InputError, match=r"1\.csv, line 2: the case 'c1' .* `join_cases=True`"):
        automata.read(paths)
    assert list(automata.read(paths, join_cases=True)) == CASES
    assert len(automata.read(paths, join_cases=False)) == 4
    with pytest.raises(InputError, match="other columns"):
        automata.read(*paths, write("2.csv", "activity,case\nPay,c1"), join_cases=True)


def test_read_rows_format(write):
    path = write("a.csv", 'a\nb c; "d;e";;\n\n')
    assert list(automata.read(path, format="rows")) == [["a"], ["b c", "d;e"]]
    with pytest.raises(InputError, match="a quote is opened"):
        automata.read(write("a.csv", 'a,"b'), format="rows")


@pytest.mark.parametrize(
    "data",
    [
        [("a b", True), ("", False)],
        [(["a", "b"], "yes"), ([], "no")],
        ["yes\ta b", "no\t"],
        {("a", "b"): 1, (): 0},
        pd.DataFrame({"trace": [["a", "b"], []], "label": ["yes", "no"]}),
    ],
)
def test_learn_accepts_labelled_python_objects(data):
    machine = automata.learn(data)
    assert machine.predict([["a", "b"], []]) == [machine.labels[1], machine.labels[0]]


def test_read_public_event_logs(data):
    from_csv, from_xes, receipt = (
        automata.read(data / "sequences/event-logs" / name)
        for name in ("helpdesk.csv.xz", "helpdesk.xes.gz", "receipt.csv.xz")
    )
    assert from_csv.inputs.tolist() == from_xes.inputs.tolist()
    assert (len(from_csv), len(from_csv.inputs.symbols)) == (4580, 21_348)
    assert (len(receipt), len(receipt.inputs.vocabulary)) == (1434, 27)


@pytest.mark.parametrize(
    "text",
    [
        "open close\n" * 12 + "kernel panic\n",
        "open close\n" * 12 + "FATAL\n",
        "Open Door\n" + "Open Close\n" * 12,
        "The first line.\nA second one.\nAnd so on.\nIt ends here.\n",
    ],
)
def test_read_keeps_unusual_trace_at_either_end(write, text):
    assert len(automata.read(write("a.txt", text))) == text.count("\n")


def test_read_selects_columns_of_data_frame():
    import pandas as pd

    frame = pd.DataFrame({"Ticket": [1, 2, 1], "Status": ["new", "new", "done"]})
    with pytest.raises(InputError, match=r"set `case` of `automata\.read`"):
        automata.learn(frame)
    machine = automata.learn(automata.read(frame, case="Ticket", activity="Status"))
    assert machine.read(frame).inputs.tolist() == [["new", "done"], ["new"]]
