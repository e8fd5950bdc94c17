"""Small regular languages, each defined by a membership test."""

import re
from random import Random

from syntagma import recurrent

ACCEPTS = {
    "parity": lambda text: text.count("a") % 2 == 0,
    "no bbb": lambda text: "bbb" not in text,
    "b to a": lambda text: bool(re.fullmatch("b.*a", text)),
}


def generate_labelled_symbols(name, size, seed=0, weights=(0.45, 0.45, 0.1)):
    """Symbols, and for each whether the string since the last `$` is accepted."""
    symbols = "$" + "".join(Random(seed).choices("ab$", weights, k=size - 1))
    strings = symbols[1:].split("$")
    labels = (ACCEPTS[name](text[:end]) for text in strings for end in range(len(text) + 1))
    return symbols, "".join(str(int(label)) for label in labels)


def make_stream(name, size=8000, seed=0):
    symbols, labels = generate_labelled_symbols(name, size, seed)
    return recurrent.stream(symbols, outputs=labels)


def generate_strings(count, max_length=12, seed=0):
    rng = Random(seed)
    return ["".join(rng.choices("ab", k=rng.randrange(max_length + 1))) for _ in range(count)]
