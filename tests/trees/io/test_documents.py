import ast
import json
from xml.etree import ElementTree

import pytest

from syntagma import InputError, trees


def parse_to_terms(source, **options):
    return "\n".join(trees.parse(source, **options).write("terms"))


def test_json_sorts_keys_and_distinguishes_numbers_from_strings():
    value = {"b": [1, "1", None], "a": {"c": True}}
    forest = trees.parse(json.dumps(value, indent=1))
    assert forest == trees.as_tree(value)
    assert forest.labels.tolist() == ["{}", "a", "{}", "c", "true", "b", "[]", "1", '"1"', "null"]
    assert trees.as_tree(value, "structure").labels.tolist() == ["{}", "a", "{}", "c", "b", "[]"]


def test_xml_ignores_prefixes_and_attribute_order():
    text = '<p:a xmlns:p="u" z="1" xml:lang="en">x<p:b/>\n<c/>y</p:a>'
    assert trees.parse(text).write("braces") == [
        r'{a{@xml:lang{en}}{@xmlns{u}}{@z{1}}{"x"}{b}{"\\n"}{c{@xmlns{}}}{"y"}}'
    ]
    assert parse_to_terms(text, labels="structure") == "a(@xml:lang @xmlns @z b c(@xmlns))"
    assert trees.parse(text) == trees.as_tree(ElementTree.fromstring(text))


def test_xml_external_entities_are_not_fetched(write):
    uri = write("other.txt", "contents").as_uri()
    text = f'<!DOCTYPE a SYSTEM "{uri}" [<!ENTITY e SYSTEM "{uri}"><!ENTITY i "in">]>'
    forest = trees.parse(text + '<a xmlns:p="u" n="&uuml;&i;">&e;&i;&uuml;</a>')
    assert forest.labels.tolist()[-3:] == ["@n", "&uuml;in", '"&e;in&uuml;"']


def test_xml_entity_expansion_is_bounded():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    with pytest.raises(InputError, match="amplification"):
        trees.parse(f'<!DOCTYPE a [<!ENTITY e0 "{"x" * 99}">{entities}]><a>&e10;</a>')


def test_python_retains_names_lines_and_optional_fields():
    source = "def f(a):\n    return a[1:] + a[:1]\n"
    forest = trees.parse(source, "f.py")
    assert forest == trees.as_tree(ast.parse(source))
    assert str(forest) == (
        "Module(FunctionDef:f(arguments(arg:a) Return(BinOp("
        "Subscript(Name:a Slice(Constant:1)) Add Subscript(Name:a Slice(upper(Constant:1)))))))"
    )
    assert forest.lines.tolist() == [1] * 4 + [2] * 12
    assert forest.path(12) == "/Module/FunctionDef:f/Return/BinOp/Subscript[2]/Name:a"


def test_xml_accepts_fifth_edition_names():
    text = '<ș:preț xmlns:ș="u" 𐐀="一ț">&#x4e01;ț</ș:preț>'
    assert trees.parse(text).labels.tolist() == ["preț", "@xmlns", "u", "@𐐀", "一ț", '"丁ț"']
    assert len(trees.parse("<preț/>\n<preț/>\n")) == 2
    with pytest.raises(InputError, match="column 9: is not valid XML: mismatched tag"):
        trees.parse("<preț></preș>")


@pytest.mark.parametrize(
    ("source", "name", "comment"),
    [("x = 1{}\n", "a.py", "  # noqa"), ("<a>b{}</a>", "a.xml", "<!-- c -->")],
)
def test_comments_are_nodes_on_request(source, name, comment):
    texts = source.format(""), source.format(comment)
    assert trees.distance(*(trees.parse(text, name) for text in texts)) == 0
    difference = trees.diff(*(trees.parse(text, name, comments=True) for text in texts))
    assert [edit.new for edit in difference.script] == [comment.strip()]
