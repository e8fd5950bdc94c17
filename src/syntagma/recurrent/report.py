"""The report of a network, for `show`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import Vocabulary
from syntagma.recurrent import plots
from syntagma.recurrent.algorithms import inspection, sequence_batch
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.weights import CANDIDATE, START, Weights
from syntagma.recurrent.plots import StateProjection
from syntagma.report import Block, Figure, Page
from syntagma.report.page import Cell

_MAX_STEPS, _TIMELINE_STEPS = 3_000, 70
_MAX_SYMBOLS = 30


class NetworkView(NamedTuple):
    """The data of a network that its report shows."""

    name: str
    summary: str
    kind: str
    weights: Weights
    symbols: Vocabulary
    curve: Float64Array
    training_sample: SequenceBatch


class MachineView(NamedTuple):
    """The data of an extracted machine that its network's report shows."""

    blocks: Sequence[Block]
    state_count: int
    states: Int32Array  # The machine's state after each step of the training sample.


def build_page(
    network: NetworkView, extra_facts: Mapping[str, Cell], machine: MachineView | None = None
) -> Page:
    weights = network.weights
    sample = network.training_sample.slice_steps(0, _MAX_STEPS)
    states = sequence_batch.compute_states(weights, sample)
    active = inspection.find_active_units(weights)
    active_states = states[:, active] if len(active) else states
    facts: dict[str, Cell] = {
        "model": network.summary,
        "kind": network.kind,
        "symbols": len(network.symbols),
        "weights": weights.size,
        "active units": len(active),
        "updates": int(network.curve[:, 0].max(initial=0)),
        "entropy of a unit, in bits": inspection.entropy(states),
        **extra_facts,
    }
    names = [*map(str, network.symbols), "<start>", "<unknown>"]
    symbol_counts = np.bincount(sample.codes.clip(-1) + 1)[1:]
    frequent_codes = select_top_k(symbol_counts, _MAX_SYMBOLS)
    if machine is None:
        projection = StateProjection(active_states, sample.codes, sample.codes, names, names)
        colour = "the last symbol"
    else:
        groups = [*(f"s{state}" for state in range(machine.state_count)), "none"]
        projection = StateProjection(
            active_states, sample.codes, machine.states[: len(states)], names, groups
        )
        colour = "the machine's state"
    gate_suffix = " of the candidate gate" * (weights.method == "lstm")
    frequent_names = [names[code] for code in frequent_codes]
    timeline = [names[code] if code != START else "▶" for code in sample.codes[:_TIMELINE_STEPS]]
    blocks: list[Block] = [
        *(machine.blocks if machine else []),
        Figure("Learning curve", partial(plots.plot_learning_curve, network.curve), _CURVE_CAPTION),
        Figure(
            "Weights",
            partial(
                plots.plot_weights,
                weights.inputs[CANDIDATE, frequent_codes],
                frequent_names,
                weights.recurrent[CANDIDATE],
            ),
            f"To each hidden unit{gate_suffix}, from frequent symbols and from the hidden state.",
        ),
        Figure(
            "Activations over time",
            partial(plots.plot_activations, states[:_TIMELINE_STEPS], timeline),
            "The hidden state after each symbol of some training data. ▶ starts a sequence.",
        ),
        Figure(
            "Hidden states",
            projection.plot_embeddings,
            f"Two views of the active units, coloured by {colour}.",
        ),
        Figure("Each symbol's transitions", projection.plot_transitions, _TRANSITIONS_CAPTION),
        Figure("Entropy of each unit", partial(plots.plot_entropies, states), _ENTROPY_CAPTION),
        Figure(
            "Recovery after a perturbation",
            lambda: plots.plot_recovery(inspection.measure_recovery(weights, sample)),
            _RECOVERY_CAPTION,
        ),
    ]
    return Page(network.name, facts, blocks)


_CURVE_CAPTION = (
    "The mean loss of a target. It includes the effect of any noise, so it rises as that does."
)
_TRANSITIONS_CAPTION = (
    "How frequent symbols move the hidden state, on its first two principal components."
)
_ENTROPY_CAPTION = (
    "Over ten equal bins from -1 to 1. A constant unit has 0 bits, one that is only ever on or off "
    "has up to 1, and one that takes every value has 3.3."
)
_RECOVERY_CAPTION = (
    "Normal noise is added to the hidden state once. A network that implements a "
    "machine returns to the unperturbed state, unless the noise has moved it to another."
)
