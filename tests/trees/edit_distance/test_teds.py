import json

import pytest

from syntagma import InputError, trees

ROWS = "<tr><td>Name</td><td colspan=2><b>Age</b></td></tr><tr><td>Ann</td><td>41</td></tr>"
TABLE = f"<table>{ROWS}</table>"


@pytest.mark.parametrize(
    ("change", "cost", "structure_cost"),
    [
        (("Ann", "Anna"), 1 / 4, 0),
        (("<b>Age</b>", "Age"), 2 / 5, 0),
        (("colspan=2", "colspan=3"), 1, 1),
        (("<td>41</td>", ""), 1, 1),
        (("colspan=2", "colspan=' 02' rowspan=x"), 0, 0),
        (("<td>Name</td>", "<TH>Name</TH><!-- note -->"), 0, 0),
        (("<td>Name</td>", "<th>Game</th>"), 1 / 4, 0),
    ],
)
def test_teds_charges_expected_costs(change, cost, structure_cost):
    predicted = TABLE.replace(*change)
    assert trees.teds(predicted, TABLE) == pytest.approx(1 - cost / 7)
    assert trees.teds(predicted, TABLE, structure_only=True) == pytest.approx(
        1 - structure_cost / 7
    )


@pytest.mark.parametrize(
    "html", [ROWS, f"<html><body>{TABLE}</body></html>", f"```html\n<div>{TABLE}</div>\n```"]
)
def test_teds_ignores_markup_around_table(html):
    assert trees.teds(html, TABLE) == 1


def test_teds_handles_missing_and_empty_tables():
    assert trees.teds("", TABLE) == trees.teds("<p>no</p>", TABLE) == 0
    assert trees.teds("<table></table>", "<table></table>") == 1
    with pytest.raises(InputError, match="no table"):
        trees.teds(TABLE, "<p>no</p>")


def test_cli_prints_teds_scores(cli, write):
    write("a.html", TABLE.replace("Ann", "Änn").encode("utf-16")), write("b.html", TABLE)
    assert float(cli("distance", "--teds", "a.html", "b.html")) == pytest.approx(
        1 - 1 / 21, abs=1e-11
    )
    assert cli("distance", "--teds", "--structure-only", "a.html", "b.html") == "1\n"
    write("a.json", json.dumps({"x": TABLE}))
    write("b.json", json.dumps({"x": {"html": TABLE}, "y": TABLE}))
    assert cli("distance", "--teds", "a.json", "b.json") == "1\tx\n0\ty\n"
    assert "two of a kind" in cli.error("distance", "--teds", "a.json", "b.html")
    assert "share no name" in cli.error(
        "distance", "--teds", write("c.json", '{"z": ""}'), "b.json"
    )
    assert "--rename" in cli.error(
        "distance", "--teds", "a.html", "b.html", "--rename", 2, status=2
    )


@pytest.mark.parametrize("name", ["teds", "teds_structure_only"])
def test_teds_matches_reference_scores(data, name):
    predicted, true, scores = (
        json.loads((data / f"tree-distance/pubtabnet_sample_{part}.json").read_text())
        for part in ("pred", "gt", "scores")
    )
    actual = trees.teds_by_name(predicted, true, structure_only=name != "teds")
    assert actual == pytest.approx({table: scores[table][name] for table in scores}, abs=1e-9)
