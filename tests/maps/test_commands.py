import csv
import json
from pathlib import Path

import syntagma
from syntagma import words

VERSION_1 = Path(__file__).with_name("version-1.syn")

TABLE = """\
id,<b>size</b>,=weight,kind,constant
a,1,10,small,5
b,2,NA,small,5
c,9,80,<i>large</i>,5
d,8,90,<i>large</i>,5
"""


def test_cli_runs_every_command(cli, write):
    table = write("t.csv", TABLE)
    output = cli("learn", "map", table, "--size", "3x2", "-o", "m.syn")
    assert "('<b>size</b>', '=weight', 'constant'); left out 'id', 'kind'" in output
    lines = [line.split("\t") for line in cli("predict", "m.syn", table).splitlines()]
    assert [(line[1], line[3]) for line in lines][1:3] == [("b", "small"), ("c", "<i>large</i>")]
    first = json.loads(cli("predict", "m.syn", table, "--json").splitlines()[0])
    assert "{},{}".format(*first["cell"]) == lines[0][0]
    assert json.loads(cli("evaluate", "m.syn", table, "--json"))["accuracy"] == 1
    cli("export", "m.syn", "-o", "cells.csv")
    cells = list(csv.DictReader(Path("cells.csv").read_text().splitlines()))
    weights = syntagma.load("m.syn").weights[..., 1].ravel().tolist()
    assert [float(cell["'=weight"]) for cell in cells] == weights
    cli("show", "m.syn", "-o", "m.html")
    page = Path("m.html").read_text()
    assert page.count("<svg") == 4
    assert "<b>" not in page
    assert "<i>" not in page
    assert "'=weight'" in cli.error("predict", "m.syn", "-", stdin="<b>size</b>,constant\n1,2\n")


def test_cli_learns_map_of_word_space(cli):
    lines = ["the cat eats fish", "the dog eats meat", "a car needs fuel", "a bus needs oil"] * 9
    space = words.learn(lines)
    space.save("w.syn")
    cli("learn", "map", "w.syn", "--grid", "hexagonal", "-o", "m.syn")
    som = syntagma.load("m.syn")
    assert not som.standardised
    assert (som.weights == syntagma.maps.learn(space, grid="hexagonal").weights).all()
    assert "\tcat\t" in cli("predict", "m.syn", "w.syn")
    assert "neither a table nor a word space" in cli.error("learn", "map", "m.syn", "-o", "n.syn")


def test_demo_reports_labels(cli):
    assert "cultivar 3" in cli("demo", "maps")


def test_load_reads_format_version_1():
    som = syntagma.load(VERSION_1)
    assert (som.columns, som.hits.sum()) == (["<b>size</b>", "=weight", "constant"], 4)
    assert som.predict_rows([[9, 85, 5]])["label"] == ["<i>large</i>"]
