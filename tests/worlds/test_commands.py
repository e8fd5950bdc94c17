import json
from pathlib import Path

import syntagma
from tests.worlds.samples import GAMES, OBSERVATIONS

VERSION_1 = Path(__file__).with_name("version-1.syn")


def test_cli_runs_every_command(cli, write):
    assert "1,458 situations and 84 sentences" in cli(
        "learn", "world", write("w.toml", GAMES), "-o", "w.syn"
    )
    (record,) = map(
        json.loads, cli("predict", "w.syn", "-", "--json", stdin="Ann beats Bob.").splitlines()
    )
    assert (record["sentence"], record["beliefs"]["beats(bob,ann)"]) == ("Ann beats Bob.", 0)
    steps = cli(
        "predict", "w.syn", "-", "--word-by-word", stdin="ann beats bob in rain"
    ).splitlines()
    assert [step[:10] for step in steps] == ["rain=0.750"] * 4 + ["rain=1.000"]
    assert "comprehension\t1\n" in cli("evaluate", "w.syn")
    assert (
        cli("translate", "w.syn", "bob loses to cy", "--to", "passive") == "bob is beaten by cy\n"
    )
    cli("show", "w.syn", "-o", "w.html", "--sentence", "ann beats bob in <b>sun</b>")
    page = Path("w.html").read_text()
    assert (page.count("<svg"), "<b>" in page) == (7, False)
    assert "line 2: the word 'Bobb' is unknown; did you mean 'bob'?" in cli.error(
        "predict", "w.syn", "-", stdin="ann beats bob\nann beats Bobb"
    )
    assert "contradictory" in cli.error("predict", "w.syn", "-", stdin="ann beats ann")
    assert "'rain'" in cli.error(
        "predict", "w.syn", "-", stdin="ann beats bob in <b>sun</b> in rain"
    )


def test_cli_detects_contradictions_and_formulas(cli, write):
    grammar = '[grammar.en]\nS = ["it rains => rain", "it shines => sun", "it is dull => !sun"]'
    cli("learn", "world", write("o.csv", OBSERVATIONS), write("w.toml", grammar), "-o", "w.syn")
    assert "contradictory" in cli.error("predict", "w.syn", "-", stdin="It rains. It shines.")
    assert "rain=1.000" in cli("predict", "w.syn", "-", stdin="It rains. It is dull.")
    for formula in ("rain -> sun", "sun ^ false"):
        assert cli("translate", "w.syn", formula) == "it shines\n"


def test_load_reads_format_version_1():
    world = syntagma.load(VERSION_1)
    assert world.predict("ann beats bob")[0]["beats(ann,bob)"] > 0.7
    assert world.translate("cy beats di") == "di is beaten by cy"
