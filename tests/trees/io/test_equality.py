"""Documents have equal trees if, and only if, they have the same meaning."""

import ast
import json
from decimal import Decimal
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from syntagma import trees

DOCTYPE = '<!DOCTYPE a SYSTEM "a.dtd">'
SCHEMA = '<s:element xmlns:s="http://www.w3.org/2001/XMLSchema" type="T" xmlns="{}"/>'
DIFFERENT = [
    ("xml", "<a>b</a>", "<a><b/></a>"),
    ("xml", '<a b="c"/>', "<a>@b<c/></a>"),
    ("xml", "<a> b</a>", "<a>b</a>"),
    ("xml", "<a> </a>", "<a/>"),
    ("xml", "<a>\xa0<b/></a>", "<a><b/></a>"),
    ("xml", "<a><b>x</b> <b>y</b></a>", "<a><b>x</b><b>y</b></a>"),
    ("xml", "<a>x<b/>\n<b/></a>", "<a>x<b/><b/></a>"),
    ("xml", '<a xml:space="preserve"><b>\n<c/></b></a>', '<a xml:space="preserve"><b><c/></b></a>'),
    ("xml", DOCTYPE + '<a b="&x;"/>', DOCTYPE + '<a b="&y;"/>'),
    ("xml", DOCTYPE + '<a b="&x;"/>', DOCTYPE + '<a b="&amp;x;"/>'),
    ("xml", DOCTYPE + "<a>&x;</a>", DOCTYPE + "<a><![CDATA[&x;]]></a>"),
    ("xml", DOCTYPE + "<a/>", DOCTYPE.replace("a.dtd", "b.dtd") + "<a/>"),
    ("xml", *(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{name}">]><a>&e;</a>' for name in "xy")),
    ("xml", *(f'<!DOCTYPE a [%p;<!ENTITY e "{name}">]><a>&e;</a>' for name in "xy")),
    ("xml", "<a><?run x?></a>", "<a><?run y?></a>"),
    ("xml", "<?style x?><a/>", "<a/><?style x?>"),
    ("xml", '<a xmlns:p="u" b="p:c"/>', '<a xmlns:p="v" b="p:c"/>'),
    ("xml", SCHEMA.format("u"), SCHEMA.format("v")),
    ("json", "0.30000000000000000001", "0.30000000000000000002"),
    ("json", "1e400", "2e400"),
    ("json", "1e-400", "0.0"),
    ("json", "1e99999999999999999999", "1e99999999999999999998"),
    ("json", "1e-99999999999999999999", "0.0"),
    ("json", "9007199254740993.0", "9007199254740993"),
    ("python", "type A[T: int] = T", "type A[T = int] = T"),
    ("python", "x: int", "(x): int"),
    ("python", "'\xe9'", "'e\u0301'"),
]
EQUAL = [
    ("json", '"\xe9"', '"e\u0301"'),
    ("xml", '<a c="1" b="2"><d>x</d></a>', "<a b='2' c='1'>\n  <d>x</d>\n</a>"),
    ("xml", "<a>x&lt;<!-- c -->y</a>", '<?xml version="1.0"?><a><![CDATA[x<y]]></a>'),
    ("xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "<a>x</a>"),
    ("xml", '<p:a xmlns:p="u"/>', '<a xmlns="u"/>'),
    ("json", "[1.50, 1e400, 1E2]", "[1.5000000000000000000000, 10E399, 100.0]"),
    ("python", "x = (1 +\n 2)  # sum", "x = 1+2"),
]


@pytest.mark.parametrize(("format", "first", "second"), DIFFERENT)
def test_different_documents_have_positive_distance(format, first, second):
    a, b = trees.parse(first, format=format), trees.parse(second, format=format)
    assert trees.distance(a, b) > 0
    assert trees.diff(a, b).apply(a) == b


@pytest.mark.parametrize(("format", "first", "second"), EQUAL)
def test_equivalent_documents_have_equal_trees(format, first, second):
    assert trees.parse(first, format=format) == trees.parse(second, format=format)


def test_lxml_elements_equal_parsed_text():
    text = '<a xmlns:p="u" b="p:c">x<?run y?> <!-- c -->z</a>'
    assert trees.as_tree(etree.fromstring(text)) == trees.parse(text)


@given(st.lists(st.from_regex(r"-?[01]\.0{0,20}[0-2](e-?(0|1|400))?", fullmatch=True), min_size=1))
def test_json_number_labels_are_exact(numbers):
    labels = trees.parse(f"[{','.join(numbers)}]").labels.tolist()[1:]
    assert list(map(Decimal, labels)) == list(map(Decimal, numbers))


def test_small_json_values_have_distinct_trees():
    values = [1, 1.0, True, None, "1", "[]", "{}", [], {}]
    for _ in range(2):
        values += [[value] for value in values] + [
            {key: value} for key in ("1", "[]", "{}") for value in values
        ]
    texts = list(set(map(json.dumps, values)))
    assert len(set(trees.parse("\n".join(texts), format="json").write())) == len(texts)


def test_small_xml_documents_have_distinct_trees():
    parts = ["", "b", " ", "@b", '"b"', "<b/>", "<b>b</b>", '<b b="b"/>', "<?b?>", "&lt;?b?>"]
    texts = {f"<a>{''.join(content)}</a>" for content in product(parts, repeat=3)}
    canonical = set(map(ElementTree.canonicalize, texts))
    assert len(set(trees.parse("\n".join(texts)).write())) == len(canonical)


PYTHON_TEMPLATES = [
    "{|@x\n}{|async }def f{|[T]|[T: x]|[T = x]|[*T = x]}({|a|a: x|a=x|a, /|*a|*, a|*, a=x|**a})"
    "{| -> x}: {x|pass}",
    "class C{|[T: x]|[T = x]}({|x|*x|a=x|**x}): x",
    "x[{|x|None}:{|x|None}:{|x|None}]",
    "try: x\nexcept{| x|* x| x as a}: x{|\nelse: x}{|\nfinally: x}",
    "{x|(x)|x.a}: x{| = x}",
    "from {a|.a|.|..a} import {a|a as a|a, a}",
    "raise{| x| x from x}",
    "with x{| as x}{|, x}: x",
    "[x {|async }for x in x{| if x}{| for x in x}]",
    "match x:\n case {a|_|[*a]|[*_]|x(a)|x(a=a)|x(a, a=a)|None|_ as a}{| if x}: x",
    "{if|while} x:\n x{|\n x}{|\nelse: x}",
]


@pytest.mark.parametrize("template", PYTHON_TEMPLATES)
def test_distinct_python_asts_have_distinct_trees(template):
    choices = [part.split("|") for part in template.replace("}", "{").split("{")]
    modules = [ast.parse("".join(parts)) for parts in product(*choices)]
    assert len(set(trees.as_forest(modules).write())) == len(set(map(ast.dump, modules)))


def test_diff_reports_changes_of_annotation_and_class():
    row = "1\tOwls\towl\t{}\t_\t_\t0\troot\t_\t_\n"
    difference = trees.diff(row.format("NOUN"), row.format("PROPN"))
    assert str(difference) == "annotate\towl NOUN _ _ → owl PROPN _ _\t/root/Owls"
    assert difference.apply(row.format("NOUN")).write() == ["root(Owls)"]
    assert "Owls [owl PROPN _ _]" in difference._repr_html_()
    assert str(trees.diff("x\ta(b)", "y\ta(b)")) == "annotate\tx → y\t/a"


def test_diff_reports_word_order_of_non_projective_sentence():
    def format_sentence(*words):
        rows = (
            f"{index}\t{form}\t_\t_\t_\t_\t{head}\tdep\t_\t_\n"
            for index, (form, head) in enumerate(words, 1)
        )
        return "".join(rows)

    projective = format_sentence(("a", 3), ("b", 1), ("c", 0))
    assert trees.diff(projective, format_sentence(("a", 2), ("c", 0), ("b", 1)))
