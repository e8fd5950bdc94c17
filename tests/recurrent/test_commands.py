import json
from pathlib import Path

import pytest

import syntagma
from syntagma import recurrent
from tests.recurrent import languages

FIXTURE_DIRECTORY = Path(__file__).parent
SYMBOLS, LABELS = languages.generate_labelled_symbols("parity", 3000)
FAST_OPTIONS = ["--updates", 300, "--starts", 1]


def test_cli_learns_stream_and_extracts_machine(cli, write):
    write("x.txt", SYMBOLS + "\n"), write("y.txt", LABELS), write("new.txt", "$aab?")
    assert "100%" in cli("learn", "network", "x.txt", "--outputs", "y.txt", "-o", "n.syn")
    assert cli("predict", "n.syn", "new.txt").startswith("1 0 1 1 ")
    assert -1 < float(cli("score", "n.syn", "x.txt", "--outputs", "y.txt")) < 0
    metrics = json.loads(cli("evaluate", "n.syn", "x.txt", "--outputs", "y.txt", "--json"))
    assert metrics == {"accuracy": 1, "symbols": 3000, "unknown_symbols": 0}
    assert "--outputs" in cli.error("evaluate", "n.syn", "x.txt")
    output = cli("extract", "n.syn", "-o", "m.syn")
    assert "2 states" in output
    assert "network 100% and the data 100%; certified to agree on every trace" in output
    write("drawn.txt", cli("sample", "n.syn", "--count", 50))
    assert cli("evaluate", "m.syn", "drawn.txt").startswith("accuracy\t1\n")
    assert cli("evaluate", "n.syn", "drawn.txt", "--format", "lines").startswith("accuracy\t1\n")
    assert "is not a stream" in cli.error("predict", "n.syn", "drawn.txt")
    facts = json.loads(cli("extract", "n.syn", "x.txt", "--kind", "moore", "-o", "m.syn", "--json"))
    assert (facts["title"], facts["agreement with the network"]) == ("Moore machine", 1)
    assert "never saw the symbol '?'" in cli.error("extract", "n.syn", "new.txt", "-o", "m.syn")


@pytest.mark.parametrize(
    "format_stream", [" ".join, "\r\n".join, lambda text: f"\ufeff{text[:70]}\n{text[70:]}\n\n"]
)
def test_learn_is_independent_of_stream_layout_and_threads(cli, write, format_stream):
    write("x.txt", format_stream(SYMBOLS)), write("y.txt", format_stream(LABELS))
    ramp = ["--noise-ramp", 0, 0.5, "--threads", 1]
    cli("learn", "network", "x.txt", "--outputs", "y.txt", *FAST_OPTIONS, *ramp, "-o", "a.syn")
    stream = recurrent.stream(SYMBOLS, outputs=LABELS)
    recurrent.learn(stream, updates=300, starts=1, noise_ramp=(0, 0.5)).save("b.syn")
    assert Path("a.syn").read_bytes() == Path("b.syn").read_bytes()


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        ("yes\t<b> a\nno\t<b> a\nno\ta a\nyes\t<b>\n", []),
        ("<b>/1 a/0\na/1\n", ["--kind", "mealy"]),
        ("case,activity\n1,<b>\n1,a\n2,a\n", []),
        ("<b>\n", ["--kind", "text"]),
        ("label,text\n<b>,good film\nneg,bad film\n", ["--kind", "documents"]),
    ],
)
def test_cli_supports_commands_for_every_kind(cli, write, contents, options):
    write("data.txt", contents)
    cli("learn", "network", "data.txt", *options, "--updates", 40, "-o", "n.syn")
    for verb in ("predict", "score", "evaluate"):
        assert json.loads(cli(verb, "n.syn", "data.txt", "--json").split("\n")[0])
    cli("show", "n.syn", "-o", "report.html")
    page = Path("report.html").read_text()
    assert "<b>" not in page
    assert "Isomap" in page


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (LABELS[1:], [], "3,000 symbols in x.txt and 2,999 in y.txt"),
        ("1" * 3000, [], "nothing to classify"),
        ("\n", [], "y.txt: is empty"),
        (LABELS, ["--rate", "1e9"], "diverged"),
        (LABELS, ["--rate", "30"], "no better than a constant prediction"),
        (LABELS, ["--rate", "nan"], "--rate must be 0 or more"),
        (LABELS, ["--units", "0"], "--units must be from 1 to 4,096"),
        (LABELS, ["--method", "lstm", "--dense", "4"], "--dense does not apply"),
        (LABELS, ["--l1-ramp", "0.5", "0.1"], "a start and an end"),
        (LABELS, ["--stem"], "--stem does not apply to traces"),
        (LABELS, ["--kind", "text"], "--outputs does not apply"),
        (LABELS, ["-o", "y.txt"], "is an input"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_learn_rejects_bad_input_without_writing(cli, write, labels, options, message):
    write("x.txt", SYMBOLS), write("y.txt", labels)
    command = ["learn", "network", "x.txt", "--outputs", "y.txt", *FAST_OPTIONS, "-o", "n.syn"]
    assert message in cli.error(*command, *options)
    assert not Path("n.syn").exists()


def test_load_reads_version_1():
    stream, text, documents = (
        syntagma.load(FIXTURE_DIRECTORY / f"{name}-version-1.syn")
        for name in ("stream", "text", "documents")
    )
    assert stream.predict(["$aab"]) == [list("1011")]
    assert stream.extract().certificate
    assert text.predict(["the doo"]) == ["r"]
    assert text.evaluate("the door is shut\n")["bits_per_symbol"] < 0.5
    assert documents.predict(["a lovely film", "hating it"]) == ["good", "bad"]


def test_extract_defaults_to_learned_moore_kind(tmp_path):
    recurrent.learn(recurrent.stream(SYMBOLS, outputs=LABELS), kind="moore").save(tmp_path / "n")
    network = syntagma.load(tmp_path / "n")
    assert network.extract().predict([[], ["a"]]) == ["1", "0"]
    assert network.extract(kind="mealy").kind == "mealy"


def test_learn_rejects_separator_for_traces(cli, write):
    error = cli.error("learn", "network", write("a", "a b\n"), "--separator", "b", "-o", "m.syn")
    assert "--separator does not apply" in error


def test_demo_certifies_machine(cli):
    output = cli("demo", "recurrent")
    assert "accuracy is 100.0%" in output
    assert "certified to agree" in output
