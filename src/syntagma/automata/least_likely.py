"""The least likely training traces, which a model stores for its report."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from syntagma.automata.algorithms.likelihood import TraceScores
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import Categorical, SymbolSequences, Vocabulary

TRACES_PER_RANKING = 10


@dataclass(frozen=True, eq=False)
class LeastLikelyTraces:
    """The distinct traces with the lowest log probability, and those with the highest surprise."""

    codes: Int32Array = field(default_factory=lambda: np.zeros(0, np.int32))
    lengths: Int64Array = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: Int64Array = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def from_scores(
        cls, traces: SymbolSequences, end_nodes: Int32Array, scores: TraceScores
    ) -> Self:
        """`end_nodes` identifies equal traces, and breaks ties independently of their order."""
        node_counts = np.bincount(end_nodes)
        representatives = np.zeros(len(node_counts), np.int64)
        representatives[end_nodes] = np.arange(len(traces))
        distinct = representatives[node_counts > 0]
        rankings = [
            select_top_k(values[distinct], TRACES_PER_RANKING)
            for values in (-scores.log_probabilities, scores.surprises)
        ]
        selected = distinct[np.unique(np.concatenate(rankings))]
        spans = zip(traces.offsets[selected], traces.offsets[selected + 1], strict=True)
        codes = np.concatenate([traces.symbols.codes[start:stop] for start, stop in spans])
        return cls(codes, traces.lengths[selected], node_counts[end_nodes[selected]])

    def to_sequences(self, symbols: Vocabulary) -> SymbolSequences:
        return SymbolSequences(Categorical(symbols, self.codes), compute_offsets(self.lengths))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"odd_codes": self.codes, "odd_lengths": self.lengths, "odd_counts": self.counts}

    @classmethod
    def from_stored(cls, stored: ModelState, symbol_count: int) -> Self:
        codes = stored.get_array("odd_codes", np.int32, (None,), minimum=0, below=symbol_count)
        lengths = stored.get_array(
            "odd_lengths", np.int64, (None,), minimum=0, below=len(codes) + 1
        )
        check_integrity(
            lengths.sum() == len(codes), "its least likely traces have the wrong lengths"
        )
        return cls(
            codes, lengths, stored.get_array("odd_counts", np.int64, lengths.shape, minimum=1)
        )
