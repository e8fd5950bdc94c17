import json
from pathlib import Path

import pytest

import syntagma
from syntagma import InputError, syntax
from syntagma.syntax.demo import generate_treebank
from tests.syntax.samples import COLUMNS, SPANISH, build_conllu, learn_model

FIXTURE_DIRECTORY = Path(__file__).parent


@pytest.fixture
def spanish_model(cli, write):
    cli("learn", "syntax", write("es.conllu", SPANISH * 30), "-o", "es.syn")
    return "es.syn"


def test_predict_reads_only_forms_and_preserves_other_columns(cli, spanish_model):
    rows = [line.split("\t") for line in SPANISH.split("\n")]
    for row in (row for row in rows if row[0].isdigit()):
        row[3], row[6], row[7] = "WRONG", "99", ""
    assert cli("predict", spanish_model, "-", stdin="\n".join(map("\t".join, rows))) == SPANISH
    metrics = json.loads(cli("evaluate", spanish_model, "-", "--json", stdin=SPANISH))
    scores = dict.fromkeys(["upos", "lemmas", "uas", "las", "clas", "mlas", "blex"], 1)
    assert metrics == scores | {"sentences": 2, "words": 10}


@pytest.mark.parametrize("padding", ["", "\n", "\n\n \n"])
def test_predict_joins_blocks_into_normalised_conllu(cli, spanish_model, monkeypatch, padding):
    monkeypatch.setattr("syntagma.syntax.model._BLOCK_WORDS", 4)
    text = padding + (SPANISH * 5).replace("PUNCT", "_").strip() + padding
    assert cli("predict", spanish_model, "-", stdin=text) == SPANISH * 5
    assert json.loads(cli("evaluate", spanish_model, "-", "--json", stdin=SPANISH * 5))["las"] == 1


def test_splitter_follows_treebank_conventions(cli, spanish_model):
    output = cli("predict", spanish_model, "-", stdin="Vamos al\nmar. El Sr. Sol canta.\n\nAl mar")
    rows = [line.split("\t") for line in output.split("\n")]
    assert [row[0] for row in rows if "# text" in row[0]] == [
        "# text = Vamos al mar.",
        "# text = El Sr. Sol canta.",
        "# text = Al mar",
    ]
    rows = [row for row in rows if len(row) > 1]
    words = " ".join(f"{row[0]}:{row[1]}" + "+" * ("=No" in row[9]) for row in rows)
    assert words == (
        "1:Vamos 2-3:al 2:a 3:el 4:mar+ 5:. 1:El 2:Sr. 3:Sol 4:canta+ 5:. 1-2:Al 1:A 2:el 3:mar+"
    )


def test_predict_preserves_given_segmentation(cli, spanish_model):
    for format, expected in [
        ("lines", "Vamos a el mar . El mar"),
        ("words", "Vamos al mar. El mar"),
    ]:
        output = cli(
            "predict",
            spanish_model,
            "-",
            "--format",
            format,
            "--json",
            stdin="Vamos al mar. El mar\n",
        )
        assert " ".join(word["form"] for word in json.loads(output)["words"]) == expected


def test_learn_trains_tagger_and_chunker_from_columns(cli, write):
    output = cli("learn", "syntax", write("c.txt", COLUMNS * 30), "-o", "c.syn")
    assert "tagger and chunker from 60 sentences" in output
    assert cli("predict", "c.syn", "-", "--phrases", stdin="The old crane doesn't lift it.") == (
        "NP\tThe old crane\t1\t1\t3\t0\t13\nVP\tdoes n't lift\t1\t4\t6\t14\t26\n"
        "NP\tit\t1\t7\t7\t27\t29\n"
    )
    output = write("out.conllu", cli("predict", "c.syn", "-", stdin="Builders wait."))
    row = "2\twait\t_\t_\tVBP\t_\t_\t_\t_\tChunk=B-VP|SpaceAfter=No|TokenRange=9:13\n"
    assert row in output.read_text()
    assert "chunk_f1\t1\n" in cli("evaluate", "c.syn", output)


@pytest.mark.parametrize("method", ["perceptron", "convolution", "unsupervised", "sak"])
def test_model_is_deterministic_and_report_escapes_text(cli, write, method):
    path = write("t.conllu", SPANISH.replace("mar", "<b>$x$") * 3)
    for name in ("a.syn", "b.syn"):
        cli("learn", "syntax", path, "--method", method, "-o", name)
    assert Path("a.syn").read_bytes() == Path("b.syn").read_bytes()
    cli("show", "a.syn", "-o", "a.html")
    assert "&lt;b&gt;$x$" in Path("a.html").read_text()
    assert "<b>" not in Path("a.html").read_text()
    assert (
        cli("predict", "a.syn", "-", stdin="")
        == cli("predict", "a.syn", "-", "--phrases", stdin=" ")
        == ""
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SPANISH.replace("0\troot\t_\t_", "4\troot\t_\t_"),
            "line 3: the head '4' leads into a cycle",
        ),
        (SPANISH.replace("4\tcase", "9\tcase"), "line 5: the head '9' is not a word"),
        (SPANISH.replace("\tdet\t_\t_", "\tdet", 1), "line 6: CoNLL-U has 10 fields"),
        (COLUMNS.replace("RB ", ""), "line 5: has 2 fields, and other lines have 3"),
        (COLUMNS.replace("B-VP", "VP", 1), "line 4: 'VP' is not a chunk label"),
        ("".join(f"w\tT{n}\n" for n in range(9000)), "bad.txt: 9,000 different tags"),
        ("Just some words.\n", "plain text has nothing to learn from"),
        (build_conllu("1 a _ _ _"), "no tags, heads or chunks"),
    ],
    ids=["cycle", "range", "short", "columns", "label", "tags", "text", "bare"],
)
def test_learn_reports_invalid_data(cli, write, text, message):
    assert message in cli.error("learn", "syntax", write("bad.txt", text), "-o", "m.syn")


def test_learn_reports_error_line_in_second_file(cli, write):
    paths = write("a.conllu", SPANISH), write("b.conllu", SPANISH.replace("4\tcase", "2\tcase"))
    assert "b.conllu, line 5" in cli.error("learn", "syntax", *paths, "-o", "m.syn")
    paths = paths[0], write("c.txt", COLUMNS)
    assert "c.txt: has no heads" in cli.error("learn", "syntax", *paths, "-o", "m.syn")


@pytest.mark.parametrize(
    "data", [5, [["a", 3]], [["a\tb"]], [[""]], [["a"], "b"], {"a": 1}], ids=str
)
def test_predict_rejects_invalid_objects(data):
    with pytest.raises(InputError):
        learn_model().predict(data)


@pytest.mark.parametrize("options", [{"beam": 0}, {"k": 3}, {"method": "sak", "beam": 2}], ids=str)
def test_learn_rejects_invalid_options(options):
    with pytest.raises(InputError):
        syntax.learn(generate_treebank(2), **options)


@pytest.mark.parametrize(
    "name", ["version-1.syn", "convolution-version-1.syn", "sak-version-1.syn"]
)
def test_load_opens_released_files(name):
    phrases = syntagma.load(FIXTURE_DIRECTORY / name).phrases(
        "The old crane will lift a beam near the wall."
    )
    assert phrases["phrase"][0] == "The old crane"
    assert "start" not in phrases


def test_load_opens_version_2_file():
    (words,) = syntagma.load(FIXTURE_DIRECTORY / "version-2.syn").predict("Vamos al mar.")
    assert words[0] == syntax.Word("Vamos", "VERB", 0, "root", None, "vamos", "Mood=Ind", "V", 0, 5)
    assert [word.form for word in words[1:3]] == ["a", "el"]
