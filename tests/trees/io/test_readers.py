from xml.etree import ElementTree

import nltk
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import InputError, trees
from syntagma.core.errors import InputWarning
from syntagma.trees.io.conllu import TokenTable

CONLLU = """# text = We can't go
1\tWe\twe\tPRON\t_\t_\t4\tnsubj\t_\t_
2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\t_
2\tca\tcan\tAUX\t_\t_\t4\taux\t_\t_
3\tn't\tnot\tPART\t_\t_\t2\tneg\t_\t_
3.1\tx\t_\t_\t_\t_\t_\t_\t_\t_
4\tgo\tgo\tVERB\t_\t_\t0\troot\t_\t_

1\tHi\thi\tINTJ\t_\t_\t0\troot\t_\t_
"""


def parse_to_terms(source, **options):
    return "\n".join(trees.parse(source, **options).write("terms"))


@given(st.text('a (){}"\\,#\t\né', max_size=12), st.sampled_from(["penn", "braces", "terms"]))
def test_parse_accepts_or_rejects_any_text(text, notation):
    try:
        forest = trees.parse(text, format=notation)
    except InputError:
        return
    assert len(trees.parse(str(forest), format=notation)) == len(forest)


@pytest.mark.parametrize(
    "tree",
    [
        "(S (NP it) (VP runs))",
        "( (S\n\t(NP it)\n\t(VP runs) ) )",
        "# a comment\n{S{NP{it}}{VP{runs}}}",
        "{S\n  {NP{it}}\n  {VP{runs}}\n}",
        "S(NP(it), VP(runs))",
        "<S><NP><it/></NP>\n<!-- c --><VP><runs/></VP></S>",
        ("S", ("NP", "it"), ("VP", "runs")),
        ("S", [("NP", ["it"]), ("VP", [("runs", [])])]),
        nltk.Tree.fromstring("( (S (NP it) (VP runs)))"),
        ElementTree.fromstring("<S><NP><it/></NP><VP><runs/></VP></S>"),
    ],
)
def test_as_tree_is_independent_of_input_form(tree):
    forest = trees.as_tree(tree)
    assert forest.write("penn") == ["(S (NP it) (VP runs))"]
    assert forest.write("braces") == ["{S{NP{it}}{VP{runs}}}"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a b)\n (é (b c)\n(a b)", "line 2, column 2: this bracket is never closed"),
        ("(é b))", "line 1, column 6: this bracket closes nothing"),
        ("(a b)\nwords (a b)", "line 2, column 1: 'words"),
        ("x\ty\t(a b)", "line 1, column 3"),
        ("{a{b}c}", "line 1, column 6"),
        ("a(b\n", "line 1, column 2: this bracket is never closed"),
        ("1:{a{b}}", "line 1, column 1: '1:{a{b}}' is outside any label"),
        ('{"a": 1}\n{"a":\n{"b": 2}\n', "in the value that starts on line 2"),
        ("a((b))", "line 1, column 3"),
        ("just some prose", "line 1, column 6"),
        ('a("b)', "column 3: this quote"),
        ("x\t(a b)\n(a b)", "line 2: this tree has no class"),
        ('{"a": 1}\n{"a": }', "line 2, column 7"),
        ("\n<a>\n<b></a>", "line 3, column 6: is not valid XML: mismatched tag"),
        (CONLLU.replace("4\tnsubj", "9\tnsubj"), "line 2: the head '9' is not a word"),
        (CONLLU.replace("4\taux", "3\taux"), "line 4: the head '3' leads into a cycle"),
        (CONLLU.replace("4\taux", "0\taux"), "line 7: the head '0' makes a second root"),
        (CONLLU.replace("\tneg", ""), "line 5: CoNLL-U has 10 fields"),
        (CONLLU.replace("\n\n", "\n"), "line 8: the id '1' is out of order"),
        (" \n", "no trees"),
    ],
)
def test_parse_error_reports_location(text, message):
    with pytest.raises(InputError, match=message):
        trees.parse(text)


def test_conllu_gives_dependency_trees():
    assert parse_to_terms(CONLLU) == "root(nsubj(We) aux(ca neg(n't)) go)\nroot(Hi)"
    assert parse_to_terms(CONLLU, labels="structure").endswith(
        "aux(AUX neg(PART)) VERB)\nroot(INTJ)"
    )
    table = TokenTable.parse(CONLLU.replace("4\taux", "_\taux"))
    assert table.get_column("lemma").tolist() == ["we", "can", "not", "go", "hi"]
    assert (table.parse_heads().tolist(), table.offsets.tolist()) == ([4, -1, 2, 0, 0], [0, 4, 5])


def test_penn_structure_omits_words():
    assert parse_to_terms("( (S (NP it) (VP (V runs) (X))))", labels="structure") == "S(NP VP(V X))"


@pytest.mark.parametrize("tree", ["(a b)", "{a{b}}", "a(b)", "<a>b</a>", '{"a": 1}'])
def test_parse_reads_class_before_tab(tree):
    forest = trees.parse(f"x y\t{tree}\n\nz\t{tree}\t\n")
    assert forest.classes.tolist() == ["x y", "z"]
    assert forest == trees.as_forest([tree, tree])


@pytest.mark.parametrize("tree", ["(a b)", "{a{b}}", "a(b)", "<a>b</a>", '{"a": 1}'])
def test_parse_reads_one_tree_per_line(tree):
    assert list(trees.parse(f"{tree}\n{tree}\n")) == [trees.as_tree(tree)] * 2


def test_read_accepts_table_with_header(write):
    forest = trees.read(write("a.csv", 'Id,Tree,Label\n7,"(a (, ,))",x\n'))
    assert (forest.classes.tolist(), str(forest), forest.lines[0]) == (["x"], "(a (, ,))", 2)
    assert str(trees.read(write("b", "a(b, label, text)"))) == "a(b label text)"


def test_read_does_not_parse_header_as_tree(write):
    assert trees.read(write("a.csv", "tree\na(b)\n")).write() == ["a(b)"]
    assert len(trees.read(write("b.csv", "tree,label\na(b),\n"), labelled=False)) == 1
    with pytest.raises(InputError, match="may be a header"):
        trees.read(write("a.tsv", "class\tparse\nx\ta(b)\n"))
    with pytest.raises(InputError, match="one column"):
        trees.as_forest(pd.DataFrame({"tree": ["a(b)"]}))


def test_as_forest_parses_each_text_separately():
    for texts in (["(a", "(b))"], ["a", "", "b"]):
        with pytest.raises(InputError):
            trees.as_forest(texts)


def test_read_takes_classes_from_subdirectories(tmp_path, write):
    for name in ("cats/deep", "dogs"):
        (tmp_path / name).mkdir(parents=True)
    write("README.md", "About these.")
    write("cats/deep/1.xml", "<a/>")
    write("dogs/.hidden", "(")
    write("dogs/2.txt", "(b c)\n(d e)")
    forest = trees.read(tmp_path)
    assert forest.classes.tolist() == ["cats", "dogs", "dogs"]
    assert forest.names()[1:] == [f"{tmp_path}/dogs/2.txt:{line}" for line in (1, 2)]
    write("loose.json", "[]")
    with pytest.raises(InputError, match=r"loose\.json: its trees have no class"):
        trees.read(tmp_path)
    assert trees.read(tmp_path, labelled=False).classes is None


def test_read_visits_symlinks_once_and_skips_models(tmp_path, write):
    for name, other in ("ab", "ba"):
        (tmp_path / name).mkdir()
        write(f"{name}/tree", name)
        (tmp_path / name / "up").symlink_to(tmp_path)
        (tmp_path / name / "across").symlink_to(tmp_path / other)
    trees.learn("x").save(tmp_path / "a/model.syn")
    assert trees.read(tmp_path / "a", labelled=False).write() == ["b", "a"]


def test_predict_rejects_file_name_as_tree(write):
    with pytest.raises(InputError, match="is a file"):
        trees.learn("a(b)").predict(str(write("new.xml", "<a/>")))


def test_parse_handles_deep_and_wide_trees():
    count = 100_000
    deep = trees.parse("<a>" * count + "</a>" * count)
    wide = trees.as_tree(("a", *"b" * count))
    assert (deep.depths.max(), wide.child_counts.max()) == (count - 1, count)
    for notation in ("penn", "braces", "terms"):
        assert trees.as_forest(deep.write(notation) + wide.write(notation)) == trees.as_forest(
            [deep, wide]
        )


def test_read_matches_nltk_on_treebank(data):
    path = data / "trees/gum_six_genres_nowords.ptb"
    assert trees.read(path) == trees.as_forest(
        map(nltk.Tree.fromstring, path.read_text().splitlines())
    )


@pytest.mark.parametrize("name", ["a.mrg", "a.txt"])
def test_read_skips_penn_headers(write, name):
    text = "*x*x*x*x*\n*x* Copyright (C) *x*\n*x*x*x*x*\n\n( (S (N owls)) )\n"
    forest = trees.read(write(name, text * 2))
    assert (forest.write(), forest.lines[0]) == (["(S (N owls))"] * 2, 5)


@pytest.mark.parametrize("name", ["a.conllup", "a.txt"])
def test_read_orders_conllu_plus_columns_by_header(write, name):
    text = "# global.columns = FORM X:Y HEAD DEPREL\n# a\nOwls\t*\t2\tnsubj \nhunt\t_\t0\troot\n"
    assert trees.read(write(name, text)).write() == ["root(nsubj(Owls) hunt)"]
    with pytest.raises(InputError, match=r"line 3: global\.columns names 4 fields, not 3"):
        trees.read(write(name, text.replace("\t*", "")))


@pytest.mark.parametrize(
    ("name", "text", "format_name"),
    [
        ("a.yml", "a(b)", "YAML"),
        ("a", "{size: 2, image: web}", "YAML"),
        ("a", "---\n{\n  size: 2\n}", "YAML"),
        ("a", "# config\nsize: 2\n", "YAML"),
        ("a.jsonc", "{}", "JSONC"),
        ("a", '{ // note\n"a": 1}', "JSONC"),
        ("a", '/* note */\n{"a": 1}', "JSONC"),
        ("a.json", '{"a": "//",\n// note\n"b": 1}', "line 2.*JSONC"),
        ("a.json", '{"a": 1,}', "JSONC"),
        ("a.toml", "[a]", "TOML"),
    ],
)
def test_read_refuses_unsupported_formats_by_name(write, name, text, format_name):
    with pytest.raises(InputError, match=format_name):
        trees.read(write(name, text))


def test_format_overrides_refusal():
    assert trees.parse("{a: b}", format="braces").label(0) == "a: b"
    assert trees.parse("{xml:lang{a:b}}").labels.tolist() == ["xml:lang", "a:b"]


def test_read_skips_and_counts_binary_files_in_directory(tmp_path, write):
    write("a.txt", "(a b)")
    font = write("b.ttf", b"\0\1\0\0" + bytes(range(256)) * 4)
    with pytest.warns(InputWarning, match="skipped 1 file with binary data"):
        assert trees.read(tmp_path).write() == ["(a b)"]
    with pytest.raises(InputError, match="binary"):
        trees.read(font)


def test_read_uses_encoding(write):
    path = write("a.ptb", "(a é)".encode("cp850"))
    assert trees.read(path, encoding="cp850").write() == ["(a é)"]
    assert trees.learn("a").read(path, encoding="cp850").write() == ["(a é)"]


@pytest.mark.parametrize("method", ["siblings", "nearest", "tree-to-automaton"])
def test_model_file_is_independent_of_data_directory(tmp_path, write, method):
    for directory in ("first", "second"):
        for name in "ab":
            (tmp_path / directory / name).mkdir(parents=True)
            write(f"{directory}/{name}/1.xml", f"<{name}/>")
        model = trees.learn(trees.read(tmp_path / directory), method=method)
        model.save(tmp_path / f"{directory}.syn")
    assert (tmp_path / "first.syn").read_bytes() == (tmp_path / "second.syn").read_bytes()
