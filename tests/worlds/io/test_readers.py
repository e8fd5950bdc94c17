import json

import pytest

import syntagma
from tests.worlds.samples import OBSERVATIONS, SENTENCES


@pytest.mark.parametrize(
    "observations",
    [
        OBSERVATIONS,
        "Weather;;;\n\nid;Rain;Wet(Road);Sun;Note\n1;yes;TRUE;0;fog\n2;1;1;no\n\n3;0;1;1\n4;0;0;1\n",
    ],
)
def test_read_combines_observations_and_sentences(cli, write, observations):
    sentences = write("s.tsv", SENTENCES)
    cli("learn", "world", sentences, write("o.csv", observations), "-o", "w.syn")
    beliefs = syntagma.load("w.syn").predict("the road is wet")[0]
    assert list(beliefs.values()) == pytest.approx([2 / 3, 1, 1 / 3])
    assert json.loads(cli("evaluate", "w.syn", sentences, "--json"))["understood"] == 1


def test_count_column_equals_repeated_rows(cli, write):
    def learn_and_predict(observations, sentences):
        tables = write("o.csv", observations), write("s.csv", sentences)
        cli("learn", "world", *tables, "--method", "network", "--epochs", 1, "-o", "w.syn")
        world = syntagma.load("w.syn")
        return world.situations.probabilities.tolist(), world.understand("wet").tolist()

    rows, sentences = "a,b\n1,0\n1,0\n1,0\n0,1\n", "text,meaning\nwet,a\nwet,a\ndry,b\n"
    counted = "a,b,Count\n1,0,3.000\n0,1,1000\n1,1,0\n", "text,count,meaning\nwet,2,a\ndry,1,b\n"
    assert learn_and_predict(*counted) == learn_and_predict(rows, sentences)
    assert learn_and_predict(*counted) != learn_and_predict(
        rows, sentences.replace("wet,a\n", "", 1)
    )


def test_read_locates_table_errors(cli, write):
    def get_error(observations, sentences):
        tables = write("o.csv", observations), write("s.tsv", sentences)
        return cli.error("learn", "world", *tables, "-o", "w.syn")

    assert "o.csv, line 6: '2' in the column 'sun'" in get_error(
        OBSERVATIONS + "0,0,2\n", SENTENCES
    )
    assert "s.tsv, line 5: in 'hot'" in get_error(OBSERVATIONS, SENTENCES + "hot\tsunn\n")
    assert "'both' means 'rain & sun'" in get_error(OBSERVATIONS, SENTENCES + "both\train & sun\n")


@pytest.mark.parametrize(("true", "false"), [("WAHR", "FALSCH"), ("Vrai", "Faux"), ("1,0", "0")])
def test_read_accepts_localised_booleans(write, true, false):
    observations = syntagma.worlds.read(write("o.csv", f"a;b\n1;{true}\n0;{false}\n")).observations
    assert observations.rows.tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize("cells", [["on", "off", "on"], ["x", "", "x"], ["a", "b", "c"] * 3])
def test_read_names_cell_of_unknown_event_values(write, cells):
    path = write("o.csv", "a,b\n" + "".join(f"1,{cell}\n" for cell in cells))
    with pytest.raises(syntagma.InputError, match=f"line 2: '{cells[0]}' in the column 'b'"):
        syntagma.worlds.read(path)


def test_read_warns_about_free_text(write):
    with pytest.warns(syntagma.InputWarning, match="skipped the text column 'who'"):
        definition = syntagma.worlds.read(write("o.csv", "who,a\nann,1\nbob,0\ncy,1\n"))
    assert len(definition.observations.events) == 1
