from syntagma import syntax
from syntagma.syntax import Word


def inflect(stem):
    return [
        Word(stem.title(), "NOUN", lemma=stem, features="Number=Sing", xpos="NN"),
        Word(f"ge{stem}t", "VERB", lemma=f"{stem}en", features="Tense=Past", xpos="VBN"),
        Word(f"{stem}ies", "NOUN", lemma=f"{stem}y", features="Number=Plur", xpos="NNS"),
        Word("went", "VERB", lemma="go", features="Tense=Past", xpos="VBD"),
    ]


def test_model_predicts_morphology_of_unseen_words():
    stems = ["mach", "sag", "lob", "kauf", "hol", "lern", "spiel", "wohn", "frag", "leb"]
    assert syntax.learn(map(inflect, stems)).predict([[word.form for word in inflect("prüf")]])[
        0
    ] == inflect("prüf")
