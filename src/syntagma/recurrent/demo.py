"""`syntagma demo`: learn which strings `float` accepts, and extract the automaton."""

from random import Random

from syntagma.recurrent.learning import learn
from syntagma.recurrent.models.traces import TraceNetwork

_SYMBOLS, _SYMBOL_WEIGHTS = "1-.e", (5, 1, 1, 1)
_TRAINING_SIZE, _TEST_SIZE = 6_000, 2_000


def learn_demo() -> tuple[str, TraceNetwork]:
    rng = Random(0)
    training = _generate_texts(_TRAINING_SIZE, 10, rng)
    test = _generate_texts(_TEST_SIZE, 30, rng)
    network = learn(training, map(_label_text, training), chars=True)
    assert isinstance(network, TraceNetwork)
    accuracy = network.evaluate(test, map(_label_text, test))["accuracy"]
    description = (
        f"Asked Python's `float` about {_TRAINING_SIZE:,} random texts of {' '.join(_SYMBOLS)}, "
        "trained a network on its answers, and extracted the machine in the network.\n"
        f"On {_TEST_SIZE:,} other texts, up to three times as long, its accuracy is {accuracy:.1%}."
    )
    return description, network


def _generate_texts(count: int, max_length: int, rng: Random) -> list[str]:
    lengths = (rng.randrange(max_length + 1) for _ in range(count))
    return ["".join(rng.choices(_SYMBOLS, _SYMBOL_WEIGHTS, k=length)) for length in lengths]


def _label_text(text: str) -> str:
    try:
        float(text)
    except ValueError:
        return "no"
    return "yes"
