from pathlib import Path

import pytest

from tests.worlds.samples import GAMES


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "!beats(p,p)",
            "!beets(p,p)",
            "rule '!beets(p,p)': there is no event 'beets(ann,ann)'; did",
        ),
        ("=> rain", "=> rian", "rule Weather = 'in rain => rian': no event has"),
        ("=> rain", "=> beats(ann)", "'ann beats ann in rain': there is no event 'beats(ann)'"),
        (
            '"!beats(p,p)"',
            '"rain", "!rain", "true"',
            "the rule '!rain' and those before it allow no",
        ),
        ("in rain", "in rain Weather", "infinite, as the rule Weather leads back to itself"),
        ("[Weather]", "[Wether]", "uses the rule Weather; is it misspelt as 'Wether'?"),
        (
            'contradictions = "skip"',
            "",
            "'ann beats ann' means 'beats(ann,ann)', which breaks the rule",
        ),
        ("!beats(p,p)", "__import__('os')", "expected an event"),
        ("$4", "$5", "must stand for parts"),
        (
            "Name is",
            "Nmae is",
            "`$1` is the word 'Nmae', which has no meaning; did you mean 'Name'?",
        ),
        ("$5,$1", "$4,$1", "`$4` is the word 'by'"),
        ("rain => rain", "rain -> rain", "follows `=>`, not `->`"),
        ("rain => rain", "rain = rain", "follows `=>`, not `=`"),
        ("in rain => rain", "in rain", "'in rain': it has no meaning"),
        ("[Weather]", "[Weather", "expected ']'"),
        ("rules =", "rule =", "did you mean 'rules'?"),
        ("rain = 3", "rain = -3", "above 0"),
        ("weights = { rain = 3 }", 'define = { a = "b", b = "a" }', "defined through itself"),
        (
            "[grammar.passive]",
            '[held_out]\nx = ["ann *", "an *"]\n[grammar.passive]',
            "'an *' matches no",
        ),
        ("[world]", "[world", "not valid TOML"),
    ],
)
def test_learn_rejects_invalid_world_file(cli, write, old, new, message):
    world = write("w.toml", GAMES.replace(old, new))
    assert message in cli.error("learn", "world", world, "-o", "w.syn")
    assert not Path("w.syn").exists()
