"""Microworlds: distributed situation spaces, sentence comprehension and translation."""

from syntagma.worlds.fuzzy_logic import (
    belief,
    comprehension,
    conditional_belief,
    conjunction,
    disjunction,
    exclusive_or,
    negation,
)
from syntagma.worlds.io.readers import example, read, read_sentences
from syntagma.worlds.learning import learn
from syntagma.worlds.model import World
from syntagma.worlds.pair_model import PairWorld

__all__ = [
    "PairWorld",
    "World",
    "belief",
    "comprehension",
    "conditional_belief",
    "conjunction",
    "disjunction",
    "example",
    "exclusive_or",
    "learn",
    "negation",
    "read",
    "read_sentences",
]
