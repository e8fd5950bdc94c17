"""Seeded random number generation."""

from typing import Annotated

import numpy as np

from syntagma.core.validation import check_range

SeedOption = Annotated[int, "Seed of the random number generator."]
UnusedSeedOption = Annotated[int, "Has no effect, because this learner is deterministic."]


def create_rng(seed: int) -> np.random.Generator:
    check_range("seed", seed, 0)
    return np.random.default_rng(seed)
