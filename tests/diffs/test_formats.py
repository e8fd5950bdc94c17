"""A diff is empty if, and only if, the documents have the same meaning."""

import ast
from itertools import combinations, product

import pytest

from syntagma import InputWarning, diffs
from tests.trees.io import test_equality

DIFFERENT = [
    *test_equality.DIFFERENT,
    ("json", '{"a": 1, "a": 2}', '{"a": 2}'),
    ("json", "[1] // a", "[1] // b"),
    ("xml", "<a><!--x--></a>", "<a><!--y--></a>"),
    ("xml", *(f'<!DOCTYPE a [<!ENTITY e "<b>{text}</b>">]><a>&e;</a>' for text in "xy")),
    ("python", "a  # noqa\nb", "a\nb  # noqa"),
    ("python", "a  # noqa\nb", "a\n# noqa\nb"),
    ("python", "{**a, b: c}", "{b: a, **c}"),
    ("python", "a - b - c", "a - (b - c)"),
    ("python", "a < b > c", "a > b < c"),
    ("yaml", "a: 1", "a: '1'"),
    ("yaml", "a: no", "a: 'no'"),
    ("yaml", "a: 1e3", "a: '1e3'"),
    ("yaml", "1: a", "'1': a"),
    ("yaml", "a: !x b", "a: !y b"),
    ("yaml", "a: | # x\n b\n", "a: | # y\n b\n"),
    ("yaml", "a: |\n b\n", "a: |-\n b\n"),
    ("yaml", "{a: &x 1, b: &x 2, c: *x}", "{b: &x 2, a: &x 1, c: *x}"),
    ("yaml", "a\n---\nb", "[a, b]"),
    ("toml", "a = 1", "a = 1.0"),
    ("toml", "a = 0.10000000000000000001", "a = 0.1"),
    ("toml", "a = 2020-01-01 00:00:00Z", "a = 2020-01-01 00:00:00"),
    ("toml", "a = '#' # x", "a = '#' # y"),
    ("html", "<b>x</b>\n<b>y</b>", "<b>x</b><b>y</b>"),
    ("html", "<pre>a  b</pre>", "<pre>a b</pre>"),
    ("html", "<p>a&nbsp;b", "<p>a b"),
    ("html", "<script>a\nb</script>", "<script>a b</script>"),
    ("html", "<html></html>x", "<html></html>y"),
    ("html", "<!doctype html><p>", "<p>"),
    ("html", "<p><b>x</p>y", "<p><b>x</b></p>y"),
    ("html", "a <!--c--> b", "a<!--c-->b"),
    ("text", "a", "a\n"),
]
EQUAL = [
    ("json", '{"a": [1.50, "\\u00e9"], "b": 1}', '{"b":1,"a":[1.5,"é",],}'),
    ("xml", '<a c="1" b="2"><d>x</d></a>', "<a b='2' c='1'>\n  <d><![CDATA[x]]></d>\n</a>"),
    ("xml", '<p:a xmlns:p="u"/>', '<a xmlns="u"/>'),
    ("python", "x = (1 +\n 'a')  # sum", 'x = 1+"a" # sum'),
    ("yaml", "{a: [b, 2], c: '# x'}", 'c: "# x"\na:\n- "b"\n- 2\n'),
    ("toml", "a = {b = 1_0, c.d = 'x'}", '[a]\nb = 10\n[a."c"]\nd = """x"""'),
    (
        "html",
        "<UL><li a=1 b>x &lt; y<li>z</ul>",
        '<ul>\n <li b a="1">x\n &#60; y</li><li>z</li></ul>',
    ),
]


def list_lines(old, new, format):
    return [line.split("\t") for line in diffs.compare(old, new, format=format).format_lines()]


@pytest.mark.parametrize(("format", "old", "new"), DIFFERENT)
def test_different_documents_have_changes(format, old, new):
    assert list_lines(old, new, format)
    assert list_lines(new, old, format)


@pytest.mark.parametrize(("format", "old", "new"), EQUAL)
def test_equivalent_documents_have_no_changes(format, old, new):
    assert list_lines(old, new, format) == []


@pytest.mark.parametrize("template", test_equality.PYTHON_TEMPLATES[1:])
def test_distinct_python_programs_have_changes(template):
    choices = [part.split("|") for part in template.replace("}", "{").split("{")]
    for old, new in combinations(map("".join, product(*choices)), 2):
        is_different = ast.dump(ast.parse(old)) != ast.dump(ast.parse(new))
        assert bool(list_lines(old, new, "python")) == is_different


def test_distinct_python_parameters_have_visible_changes():
    parameters = [
        "",
        "a",
        "a: x",
        "a=x",
        "a, /",
        "*a",
        "*, a",
        "*, a=x",
        "**a",
        "a, b=x",
        "a=x, b=x",
    ]
    for old, new in combinations(parameters, 2):
        assert list_lines(f"def f({old}): x", f"def f({new}): x", "python")


@pytest.mark.parametrize(
    ("format", "template", "location"),
    [
        ("json", '{"é": 0,\n "a/b": [0,\n  %s]}', "line 3 /a~1b/1"),
        ("jsonl", '{"a": 0}\n\n{"a": %s, "b": 0}', "line 3 /1/a"),
        ("yaml", "é😀: 0 # é\na:\n  - b: %s\n    c: 0\n", "line 3 /a/0/b"),
        (
            "toml",
            "[[a]]\n[[a]]\nx = 0\n[a.'b.c']\nd = [0,\n {e = %s, f = 0}]",
            "line 6 /a/1/b.c/d/1/e",
        ),
        ("xml", "<?xml version='1.0'?><!--<b>-->\n<a><b/>\n<b c='>'>%s</b></a>", "line 3 /a/b[2]"),
        ("html", "<ul><li>é<br>\n<li class=a>%s</ul>", "line 2 /ul/li[2]"),
        ("python", "class A:\n  def f():\n    return 'é', %s", "line 3 /A/f"),
    ],
)
def test_update_has_source_text_line_and_path(format, template, location):
    assert list_lines(template % 11, template % 22, format) == [["update", "11 → 22", location]]


def test_moved_function_is_one_line():
    f, g = "@cache\ndef f(a):\n    return a  # x\n", "def g(b):\n    pass\n"
    assert list_lines(f + g + "x = 1", g + "x = 1\n" + f, "python") == [
        ["move", "@cache def f(a): return a  # x", "line 1 /f → line 4 /f"]
    ]


def test_wrapped_statement_is_moved():
    assert list_lines("run(job)", "if job:\n    run(job)", "python") == [
        ["insert", "if job: run(job)", "line 1"],
        ["move", "run(job)", "line 1 → line 2"],
    ]


def test_extended_chain_is_one_line():
    names = [f"operand_{index}" for index in range(20)]
    lines = list_lines("+".join(names), "+".join(["x", *names]), "python")
    assert lines == [["insert", "x", "line 1"]]
    assert len(list_lines("().".join(names) + "()", "().".join(names) + "().x()", "python")) == 1


def test_long_update_shows_first_difference():
    ((_, text, _),) = list_lines(f"['{'x' * 300}a']", f"['{'x' * 300}b']", "python")
    assert text == f"…{'x' * 20}a' → …{'x' * 20}b'"


@pytest.mark.parametrize("format", [None, "json", "yaml", "toml", "xml", "python"])
def test_invalid_text_gets_line_diff(format):
    with pytest.warns(InputWarning, match="line diff"):
        lines = list_lines("} a\nb\n", "} a\nc\n", format)
    assert lines == [["update", "b → c", "line 2"]]


@pytest.mark.parametrize(("format", "start", "end"), [("yaml", "[", "]"), ("xml", "<a>", "</a>")])
def test_deep_nesting_gets_line_diff(format, start, end):
    with pytest.warns(InputWarning, match="nest.*line diff"):
        assert list_lines(*(start * 2000 + text + end * 2000 for text in "xy"), format)
