import json

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def _write_inputs(write):
    write("a.txt", "{a{b}}\n{a{c}}\n{x{y}{z}}\n")
    write("b.xml", "<a><b/></a>")


def test_distance_prints_row_per_tree(cli):
    assert cli("distance", "a.txt") == "0\t1\t3\n1\t0\t3\n3\t3\t0\n"
    assert cli("distance", "a.txt", "b.xml") == "0\n1\n3\n"
    assert cli("distance", "-", "b.xml", stdin="(a c)") == "1\n"
    assert cli("distance", "b.xml", "a.txt", "--normalise") == "0\t0.25\t0.6\n"


def test_distance_applies_threshold(cli):
    assert cli("distance", "b.xml", "a.txt", "--threshold", 1) == "0\t1\tinf\n"
    record = json.loads(cli("distance", "b.xml", "a.txt", "--threshold", 1, "--json"))
    assert record == {"tree": 1, "distances": [0, 1, None]}
    assert cli("distance", "a.txt", "--pairs", "--threshold", 2) == "1\t2\t1\n"


def test_distance_reads_cost_file(cli, write):
    write("costs.json", '{"insert": {"z": 0.25}, "rename": {"b": {"c": 0.1}}, "delete": 7}')
    assert (
        cli("distance", "b.xml", "a.txt", "--costs", "costs.json", "--rename", 2)
        == "0\t0.1\t4.25\n"
    )


@pytest.mark.parametrize(
    ("contents", "expected_message"),
    [
        ("{", "not valid JSON"),
        ("[]", "keys"),
        ('{"replace": 1}', "keys"),
        ('{"rename": {"a": 1}}', "old label"),
        ('{"insert": {"a": NaN}}', "the cost to insert 'a'"),
    ],
)
def test_distance_rejects_invalid_cost_file(cli, write, contents, expected_message):
    message = cli.error("distance", "a.txt", "--costs", write("costs.json", contents))
    assert expected_message in message
    assert "costs.json" in message


def test_distance_reports_usage_errors(cli):
    assert "cost to delete" in cli.error("distance", "a.txt", "--delete", -1)
    assert "missing.txt" in cli.error("distance", "missing.txt")
    assert "stdin" in cli.error("distance", "-", "-", status=2)
    assert "--teds" in cli.error("distance", "a.txt", "--structure-only", status=2)


def test_diff_and_distance_take_encoding_and_comments(cli, write):
    a, b = write("a.py", "é = 1".encode("cp850")), write("b.py", "é = 1  # é".encode("cp850"))
    assert cli("distance", a, b, "--encoding", "cp850") == "0\n"
    assert cli("distance", a, b, "--encoding", "cp850", "--comments") == "1\n"
    for method in ("structural", "edit-distance"):
        output = cli("diff", a, b, "--encoding", "cp850", "--comments", "--method", method)
        assert output.startswith("insert\t# é\t")


def test_diff_exit_code_tells_error_from_difference(cli, write):
    a, b = write("a.txt", "a(b)"), write("b.txt", "a(c)")
    assert cli.invoke("diff", a, b, "--exit-code").exit_code == 1
    arguments = a, write("c.yaml", "a: 1"), "--method", "edit-distance", "--exit-code"
    assert "YAML" in cli.error("diff", *arguments, status=2)


def test_diff_and_distance_read_tables(cli, tmp_path, write):
    text_table, parquet = write("a.csv", "tree,label\na(b),x\n"), tmp_path / "b.parquet"
    pd.DataFrame({"label": ["x"], "tree": ["a(c)"]}).to_parquet(parquet)
    assert cli("diff", text_table, parquet) == "rename\tb → c\t/a/b\n"
    assert cli("distance", text_table, parquet) == "1\n"
