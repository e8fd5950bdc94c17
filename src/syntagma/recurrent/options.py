"""The training options of `learn`, and their validation."""

import math
from typing import Annotated, Any, TypedDict

from syntagma.core.errors import InputError
from syntagma.core.validation import check_choice, check_keywords, check_range
from syntagma.recurrent.algorithms.trainer import Optimiser
from syntagma.recurrent.algorithms.weights import MAX_UNITS, Method

Ramp = tuple[float, float]


class Options(TypedDict, total=False):
    method: Annotated[
        Method | None, "The network.  [default: dual, or lstm for text and documents]"
    ]
    units: Annotated[int | None, "Hidden units.  [default: from the data]"]
    dense: Annotated[int | None, "Units in a Dual network's second layer."]
    updates: Annotated[int | None, "Gradient updates.  [default: from the data]"]
    lanes: Annotated[int | None, "The batch size: sequences that an update reads in parallel."]
    window: Annotated[int | None, "Time steps that an update reads in each batch row."]
    optimiser: Annotated[Optimiser | None, "The update rule.  [default: adam]"]
    rate: Annotated[float | None, "The learning rate."]
    momentum: Annotated[float | None, "The momentum, or Adam's first-moment decay.  [default: 0.9]"]
    state_noise: Annotated[float | None, "Hidden state noise.  [default: 1 for labelled traces]"]
    noise_ramp: Annotated[Ramp | None, "The fractions of training between which the noise rises."]
    l1: Annotated[float | None, "The L1 penalty.  [default: 0.04 for labelled traces]"]
    l1_ramp: Annotated[Ramp | None, "The fractions of training between which the penalty rises."]
    dropout: Annotated[float | None, "Gaussian dropout on the hidden layer's output."]


_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["units", "dense"], (1, MAX_UNITS)),
    **dict.fromkeys(["lanes", "window"], (1, 10_000)),
    **dict.fromkeys(["rate", "state_noise", "l1", "dropout"], (0, math.inf)),
    "updates": (1, 10**9),
    "momentum": (0, 0.999),
}
_CHOICES = {"method": Method, "optimiser": Optimiser}


def check_options(options: Options) -> None:
    check_keywords(options, Options)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in _RANGES:
            check_range(name, value, *_RANGES[name])
        elif name in _CHOICES:
            check_choice(name, value, _CHOICES[name])
        elif not (len(value) == 2 and 0 <= value[0] <= value[1] <= 1):
            raise InputError(f"`{name}` must be a start and an end, from 0 to 1")
