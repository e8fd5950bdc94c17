"""Demo: translation in the bilingual example world."""

from syntagma.model import Model
from syntagma.worlds.io.readers import example
from syntagma.worlds.learning import learn

_SENTENCES = ("Sofía saca dinero banco", "Jose se_sienta banco", "Joe plays guitar")


def learn_demo() -> tuple[str, Model]:
    world = learn(example("bilingual"), hold_out=0.1)
    description = "A reconstruction of Letosa and Honkela's world of English and Spanish sentences."
    lines = [f"'{text}' becomes '{world.translate(text)}'" for text in _SENTENCES]
    return "\n".join([description, *lines]), world
