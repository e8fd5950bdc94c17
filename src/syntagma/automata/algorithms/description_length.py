"""Description lengths, which show whether a model's training accuracy carries over to new data.

A model that is much shorter than the labels that it explains cannot have memorised them (Occam's
razor; Blumer, Ehrenfeucht, Haussler and Warmuth 1987), and so needs no cross-validation.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.automaton import Automaton
from syntagma.core.symbols import UNKNOWN_CODE

_MIN_COMPRESSION_RATIO = 2
# A model this small cannot overfit, even if it explains nothing.
_NEGLIGIBLE_BITS_PER_LABEL = 0.01


class LabelInformation(NamedTuple):
    """The number of distinct labelled prefixes, and the bits that their labels need."""

    label_count: float
    bits: float

    @classmethod
    def from_labels(cls, pairs: np.ndarray, symbols: np.ndarray, weight: float = 1) -> Self:
        """Measure (symbol, label) `pairs` given their `symbols`. Each stands for `weight` pairs."""
        bits = _compute_entropy_bits(pairs) - _compute_entropy_bits(symbols)
        return cls(weight * len(pairs), weight * bits)

    def is_compressed_by(self, model_bits: float, accuracy: float, class_count: int) -> bool:
        saved_bits = self.bits - compute_error_bits(accuracy, self.label_count, class_count)
        return model_bits <= max(
            saved_bits / _MIN_COMPRESSION_RATIO, _NEGLIGIBLE_BITS_PER_LABEL * self.label_count
        )


def compute_machine_bits(machine: Automaton) -> float:
    """Return the bits that encode the transitions and outputs, up to renumbering of the states."""
    target_bits = machine.transitions * math.log2(machine.states)
    numbering_bits = math.lgamma(machine.states) / math.log(2)
    output_count = int(np.count_nonzero(machine.outputs != UNKNOWN_CODE))
    return target_bits - numbering_bits + output_count * math.log2(len(machine.labels))


def compute_error_bits(accuracy: float, label_count: float, class_count: int) -> float:
    """Return the bits that encode which of `label_count` predictions are wrong, and their fixes."""
    entropy = -sum(p * math.log2(p) for p in (accuracy, 1 - accuracy) if p)
    return label_count * (entropy + (1 - accuracy) * math.log2(max(1, class_count - 1)))


def _compute_entropy_bits(values: np.ndarray) -> float:
    counts = np.unique_counts(values).counts
    return float(counts @ np.log2(len(values) / counts))
