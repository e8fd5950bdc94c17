from functools import partial

import pytest

from reproductions.letosa_honkela import compute_word_accuracy, score_translations
from syntagma import InputError, worlds
from tests.worlds.samples import GAMES


@pytest.mark.parametrize("direction", [("en", "es"), ("es", "en")])
def test_translate_reproduces_translation_experiment(bilingual, direction):
    assert (len(bilingual.situations), len(bilingual.meanings)) == (153, 300)
    translate = partial(bilingual.translate, from_=direction[0], to=direction[1])
    exact, maps = (
        list(score_translations(bilingual, *direction, partial(translate, method=method)))
        for method in ("exact", "maps")
    )
    assert all(all(result.correct) for result in exact if result.has_reference)
    assert compute_word_accuracy(maps) > 0.85


def test_translation_reports_ambiguity(bilingual):
    bench = bilingual.translation("Jose se_sienta banco")
    assert (bench.text, bench.notes()) == (
        "Joe sits bench",
        "banco can mean bank or bench, here bench",
    )
    assert bilingual.translation("Joe fails")[:2] == ("Jose fracasa", ["Jose suspende"])
    assert not bilingual.translation("Joe gets").exact
    assert bilingual.translate("woman, takeout, money", to="ES") == "Sofía saca dinero"
    with pytest.raises(InputError, match="'juega' is not in the grammar 'en'"):
        bilingual.translate("Joe juega football")


def test_translate_reorders_words():
    world = worlds.learn(GAMES)
    assert world.translate("cy beats di") == "di is beaten by cy"
    assert world.translate("beats(cy,di) & rain", to="passive") == "di is beaten by cy"
