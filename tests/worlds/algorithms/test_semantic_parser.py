import pandas as pd
import pytest

from syntagma import worlds
from tests.worlds.samples import GAMES


def test_beliefs_equal_conditional_probabilities():
    world = worlds.learn(worlds.example("singers"))
    table = pd.DataFrame(world.situations.holds.T, columns=world.events)
    expected = table[table["writes(lc)"] & ~table["accompanied"]].mean().to_dict()
    steps = world.unfold("lc writes_book and is single.")
    assert world.predict([["LC", "writes_book"]]) == [steps[1]]
    assert (steps[1]["home(lc)"], len(steps)) == (1, 5)
    assert steps[-1] == world.predict("LC writes_book and is single")[0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_word_rules_respect_order_in_unseen_sentences(seed):
    world = worlds.learn(GAMES, hold_out=0.4, seed=seed)
    assert world.evaluate()["held_out_inference_error"] < 1e-9
    one, other = world.predict(["ann beats bob", "bob beats ann"])
    assert (one["beats(ann,bob)"], other["beats(ann,bob)"], one["rain"]) == (1, 0, 0.75)


def test_predict_handles_disjunction_and_negation():
    grammar = {
        "S": ["Who sings => sings($1)", "Who does not sing => !sings($1)"],
        "Who": ["ann => ann", "somebody => ann | bob", "nobody => !(ann | bob)"],
    }
    world = worlds.learn(
        {"world": {"events": ["sings(ann)", "sings(bob)"]}, "grammar": {"en": grammar}}
    )
    beliefs = world.predict(["somebody sings", "nobody sings", "ann does not sing"])
    assert [each["sings(ann)"] for each in beliefs] == pytest.approx([2 / 3, 0, 0])


def test_unfold_anticipates_completions(bilingual):
    _, plays, guitar = bilingual.unfold("Joe plays guitar")
    assert plays["playgame"] + plays["playinstr"] == pytest.approx(1)
    assert 0 < plays["playinstr"] < guitar["playinstr"] == 1
