import json
import sys

from syntagma.cli.printing import print_lines, print_result
from syntagma.report import Page, Table

TEXT = "a\x1b]0;b\x07\x7f\x9b"
ESCAPED_TEXT = r"a\x1b]0;b\x07\x7f\x9b"
PAGE = Page(TEXT, {TEXT: TEXT}, [Table(TEXT, [TEXT], [[TEXT]])])


def test_page_escapes_control_characters(capsys):
    PAGE.show()
    assert capsys.readouterr().out.split() == [ESCAPED_TEXT] * 6


def test_metric_names_escape_control_characters(capsys):
    print_result({TEXT: 1}, as_json=False)
    assert capsys.readouterr().out == f"{ESCAPED_TEXT}\t1\n"


def test_json_escapes_control_characters(capsys):
    print_result(PAGE, as_json=True)
    line = capsys.readouterr().out.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line)["title"] == TEXT


def test_any_line_is_escaped_on_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_lines([f"{TEXT}\tc"])
    assert capsys.readouterr().out == f"{ESCAPED_TEXT}\tc\n"


def test_summary_escapes_control_characters(cli, write):
    write("a.txt", "a b\n")
    assert cli("learn", "ngram", "a.txt", "-o", TEXT).startswith(ESCAPED_TEXT)
