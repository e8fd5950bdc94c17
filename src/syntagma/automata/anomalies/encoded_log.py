"""A log in the encodings that the anomaly tests share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syntagma.automata.algorithms.durations import TimedSteps
from syntagma.automata.algorithms.occurrences import Occurrences
from syntagma.automata.algorithms.variants import HashArray, Variants, combine_hashes, hash_texts
from syntagma.automata.automaton import Steps
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary


@dataclass(frozen=True, eq=False)
class EncodedLog:
    """`steps` and `occurrences` have one row per variant, and use the codes of `symbols`."""

    traces: Traces
    symbols: Vocabulary

    @cached_property
    def variants(self) -> Variants:
        return Variants.from_sequences(self.traces.inputs)

    @cached_property
    def steps(self) -> Steps:
        return Steps.from_sequences(self.variants.traces, self.symbols)

    @cached_property
    def occurrences(self) -> Occurrences:
        """Each unknown symbol has its own code, from `len(symbols)` on."""
        variants = self.variants.traces
        codes = variants.symbols.encode_with(self.symbols)
        codes = np.where(codes == UNKNOWN_CODE, len(self.symbols) + variants.symbols.codes, codes)
        return Occurrences.from_codes(codes, variants.offsets)

    @cached_property
    def timed_steps(self) -> TimedSteps | None:
        if self.traces.timestamps is None:
            return None
        steps = TimedSteps.from_timestamps(self.traces.inputs, self.traces.timestamps, self.symbols)
        return steps if len(steps.events) else None

    @cached_property
    def timed_step_offsets(self) -> Int64Array:
        """The index in `timed_steps` of each trace's first step."""
        assert self.timed_steps is not None
        return np.searchsorted(self.timed_steps.events, self.traces.inputs.offsets)

    def select_timed_steps(self, trace_mask: BoolArray) -> TimedSteps | None:
        if self.timed_steps is None:
            return None
        mask = trace_mask.repeat(np.diff(self.timed_step_offsets))
        return self.timed_steps.select(mask) if mask.any() else None

    @cached_property
    def trace_hashes(self) -> HashArray:
        """A hash of each trace's symbols, and of its id if it has one."""
        hashes = self.variants.hashes[self.variants.indices]
        ids = self.traces.ids
        return hashes if ids is None else combine_hashes(hashes, hash_texts(ids))
