"""A network's architecture and training configuration, with the user's overrides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from syntagma.core.memory import check_memory
from syntagma.core.validation import check_unused
from syntagma.recurrent.algorithms.trainer import TrainingConfig
from syntagma.recurrent.algorithms.weights import Method, Weights


@dataclass(frozen=True)
class Hyperparameters:
    """The fields, and those of `config`, are named like the options of `learn`."""

    method: Method
    units: int
    config: TrainingConfig
    dense: int | None = None

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """Return a copy in which each option that is not `None` replaces its default."""
        overrides = {name: value for name, value in options.items() if value is not None}
        own_names = [field.name for field in fields(self) if field.name in overrides]
        architecture = {name: overrides.pop(name) for name in own_names}
        result = replace(self, config=replace(self.config, **overrides), **architecture)
        if result.method != "dual":
            check_unused(f"the method {result.method}", dense=options.get("dense"))
        return result

    def initialise_weights(
        self,
        symbol_count: int,
        output_count: int,
        rng: np.random.Generator,
        input_deviation: float = 0.5,
    ) -> Weights:
        gate_count = 4 if self.method == "lstm" else 1
        width = self.units * gate_count + (self.dense or self.units)
        row_count = symbol_count + self.units + output_count
        check_memory(24 * row_count * width, "a network of this size")
        return Weights.initialise(
            self.method,
            symbol_count,
            self.units,
            output_count,
            rng,
            dense=self.dense,
            input_deviation=input_deviation,
        )


def compute_update_count(
    step_count: int, epochs: float, steps_per_update: int, min_count: int, max_count: int
) -> int:
    """Return the updates that make `epochs` passes over the data, clipped to a range."""
    update_count = math.ceil(epochs * step_count / steps_per_update)
    return min(max(update_count, min_count), max_count)
