"""A transition-based dependency parser, scored by an averaged perceptron.

Greedy training uses a dynamic oracle with exploration (Goldberg and Nivre 2013). Beam search
training uses max-violation updates (Huang, Fayong and Guo 2012).
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int16Array, Int32Array, Int64Array, StructArray
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.progress import Progress
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import arc_hybrid
from syntagma.syntax.algorithms.arc_hybrid import (
    FORBIDDEN_COST,
    MOVES,
    POSITIONS,
    SHIFT,
    STATE_DTYPE,
    Oracle,
)
from syntagma.syntax.algorithms.averaged_weights import (
    Accumulators,
    GrowingWeights,
    Weights,
    update_weights,
)
from syntagma.syntax.algorithms.feature_templates import (
    CompiledTemplates,
    Templates,
    apply_dropout,
    compute_keys,
)
from syntagma.syntax.algorithms.structured_perceptron import TrainingConfig
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures
from syntagma.syntax.algorithms.weight_table import Table, compute_scores, get_score_width

MAX_BEAM = 64

_BATCH_WORDS = 500


class _Search(NamedTuple):
    """Search buffers for the longest sentence.

    The beam of step `t` is the `width` states from index `t * (width + 1)`. In training, the next
    state is the gold one.
    """

    features: CompiledTemplates
    states: StructArray
    positions: Int32Array
    scores: Int16Array
    width: int
    # For training only: the bonus of a wrong attachment, and the feature dropout rate.
    margin: int
    dropout: float

    @classmethod
    def allocate(
        cls,
        templates: Templates,
        hashes: Int32Array,
        offsets: Int64Array,
        width: int,
        margin: int = 0,
        dropout: float = 0.0,
    ) -> _Search:
        max_steps = 2 * np.diff(offsets).max(initial=0) + 1
        features = templates.compile(hashes)
        states = np.empty(max_steps * (width + 1), STATE_DTYPE)
        positions = np.empty(len(POSITIONS), np.int32)
        scores = np.zeros(get_score_width(len(MOVES)), np.int16)
        return cls(features, states, positions, scores, width, margin, dropout)


@dataclass(frozen=True)
class Parser:
    templates: Templates
    weights: Weights
    beam: int

    @classmethod
    def learn(
        cls,
        config: TrainingConfig,
        tag_variants: Sequence[TokenFeatures],
        heads: Int32Array,
        beam: int,
        random: np.random.Generator,
        selected: Int64Array | None = None,
    ) -> Parser:
        """Train on the sentences with the indices `selected`, or on all of them.

        The epochs cycle through `tag_variants`, which are taggings of the same sentences.
        """
        templates = config.templates.restrict(tag_variants[0].columns)
        offsets = tag_variants[0].offsets
        selected = np.arange(len(offsets) - 1) if selected is None else selected
        variants = [variant.stack_hashes(templates.columns) for variant in tag_variants]
        training = GrowingWeights(len(MOVES), config.compute_max_features(len(heads)))
        oracle = Oracle.from_heads(heads)
        epochs = config.compute_epoch_count(len(heads))
        with Progress("Learning the parser", epochs * len(selected)) as progress:
            for epoch in training.iterate_epochs(epochs):
                hashes = variants[epoch % len(variants)]
                hashes = templates.drop_words(hashes, config.word_dropout, random)
                search = _Search.allocate(
                    templates, hashes, offsets, beam, config.margin, config.dropout
                )
                order = random.permutation(selected)
                for batch in training.iterate_batches(order, offsets, _BATCH_WORDS):
                    table, accumulators = training.table, training.accumulators
                    if beam == 1:
                        _train_greedy(
                            table, accumulators, search, oracle, offsets, batch, epoch > 0
                        )
                    else:
                        _train_beam(table, accumulators, search, oracle, offsets, batch)
                    progress.advance(len(batch))
        return cls(templates, training.compute_average(), beam)

    def parse(self, token_features: TokenFeatures) -> Int32Array:
        """Return each word's head index, or `NONE` for a root."""
        return self._search_sentences(token_features, 0)[0]

    def find_attachment_positions(self, token_features: TokenFeatures) -> Int32Array:
        """Return the `POSITIONS` of the state in which each word is attached."""
        return self._search_sentences(token_features, token_features.word_count)[1]

    def _search_sentences(
        self, token_features: TokenFeatures, position_count: int
    ) -> tuple[Int32Array, Int32Array]:
        heads = np.empty(token_features.word_count, np.int32)
        attachment_positions = np.empty((position_count, len(POSITIONS)), np.int32)
        hashes = token_features.stack_hashes(self.templates.columns)
        search = _Search.allocate(self.templates, hashes, token_features.offsets, self.beam)
        _parse_sentences(
            self.weights.table,
            search,
            Oracle.from_heads(heads[:0]),
            token_features.offsets,
            heads,
            attachment_positions,
        )
        return heads, attachment_positions

    def store(self, name: str) -> ModelContents:
        settings = {f"{name}_templates": self.templates.texts, _get_beam_key(name): self.beam}
        return settings, self.weights.store(name)

    @classmethod
    def restore(cls, stored: ModelState, name: str, columns: Collection[str]) -> Parser:
        beam = stored.get_setting(_get_beam_key(name), int)
        check_integrity(1 <= beam <= MAX_BEAM, "its beam is out of range")
        templates = Templates.restore(stored, name, POSITIONS, columns)
        return cls(templates, Weights.restore(stored, name, len(MOVES)), int(beam))


def _get_beam_key(name: str) -> str:
    """Return the name of a stage's beam in a model file: `beam` or `backward_beam`."""
    return name.replace("parser", "beam")


@inline_kernel
def _extract_keys(search: _Search, index: int, start: int, end: int, step_count: int) -> None:
    """Compute the feature keys of the state at `index`."""
    arc_hybrid.fill_positions(search.states, index, start, end, search.positions)
    compute_keys(search.features, search.positions)
    if search.dropout:
        apply_dropout(search.features.keys, search.dropout, step_count)


@inline_kernel
def _score_moves(
    table: Table, search: _Search, index: int, start: int, end: int, step_count: int
) -> None:
    _extract_keys(search, index, start, end, step_count)
    compute_scores(table, search.features.keys, search.features.slots, search.scores)


@tight_kernel
def _parse_sentences(
    table: Table,
    search: _Search,
    oracle: Oracle,
    offsets: Int64Array,
    heads: Int32Array,
    attachment_positions: Int32Array,
) -> None:
    """Search each sentence, then backtrack from the best final state to collect its arcs."""
    states = search.states
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        _beam_search(table, search, oracle, start, end, sentence)
        index = 2 * (end - start) * (search.width + 1)
        while index:
            index, move = states[index].previous, states[index].move
            if move != SHIFT:
                heads[states[index].s0] = arc_hybrid.get_assigned_head(states, index, move, end)
                if len(attachment_positions):
                    positions = attachment_positions[states[index].s0]
                    arc_hybrid.fill_positions(states, index, start, end, positions)


@tight_kernel
def _beam_search(
    table: Table, search: _Search, oracle: Oracle, start: int, end: int, step_count: int
) -> None:
    """Fill each step's beam, best state first. With a margin, the gold path must be filled."""
    states, width, state_count = search.states, search.width, 1
    arc_hybrid.initialise_state(states, start)
    for step in range(2 * (end - start)):
        beam_start, next_start, next_count = step * (width + 1), (step + 1) * (width + 1), 0
        for index in range(beam_start, beam_start + state_count):
            # In greedy search, a state with one legal move needs no scores.
            if width > 1 or (states[index].s0 != NONE and states[index].next < end):
                _score_moves(table, search, index, start, end, step_count)
            for move in range(len(MOVES)):
                if not arc_hybrid.is_allowed(states, index, move, end):
                    continue
                total, is_gold = states[index].score + search.scores[move], False
                if search.margin:
                    is_gold = states[index].is_gold and move == states[next_start + width].move
                    head = arc_hybrid.get_assigned_head(states, index, move, end)
                    if move != SHIFT and head != oracle.heads[states[index].s0]:
                        total += search.margin
                rank = _open_beam_slot(states[next_start : next_start + width], next_count, total)
                if rank < width:
                    arc_hybrid.apply_move(states, index, move, next_start + rank)
                    states[next_start + rank].score = total
                    states[next_start + rank].is_gold = is_gold
                    next_count = min(next_count + 1, width)
        state_count = next_count


@tight_kernel
def _open_beam_slot(beam: StructArray, state_count: int, total: int) -> int:
    """Shift the states that score less than `total` down by one, and return the free rank."""
    rank = state_count
    while rank and beam[rank - 1].score < total:
        if rank < len(beam):
            beam[rank] = beam[rank - 1]
        rank -= 1
    return rank


@tight_kernel
def _train_greedy(
    table: Table,
    accumulators: Accumulators,
    search: _Search,
    oracle: Oracle,
    offsets: Int64Array,
    batch: Int64Array,
    explores: bool,
) -> None:
    """Train with the dynamic oracle. If `explores`, follow wrong predictions too."""
    states, scores = search.states, search.scores
    for sentence in batch:
        start = offsets[sentence]
        end = offsets[sentence + 1]
        step_count = accumulators.step_count[0]
        arc_hybrid.initialise_state(states, start)
        arc_hybrid.initialise_oracle(oracle, start, end)
        for index in range(2 * (end - start)):
            _score_moves(table, search, index, start, end, step_count)
            oracle_move, competitor = _select_competing_moves(oracle, states, index, end, scores)
            difference = (
                scores[oracle_move] - scores[competitor]
                if oracle_move != competitor
                else FORBIDDEN_COST
            )
            if difference < search.margin:
                for move, delta in ((oracle_move, 1), (competitor, -1)):
                    update_weights(table, accumulators, search.features.keys, move, delta)
            move = competitor if explores and difference < 0 else oracle_move
            arc_hybrid.update_oracle(oracle, states, index, move)
            arc_hybrid.apply_move(states, index, move, index + 1)
        accumulators.step_count[0] += 1


@tight_kernel
def _select_competing_moves(
    oracle: Oracle, states: StructArray, index: int, end: int, scores: Int16Array
) -> tuple[int, int]:
    """Return the top-scoring move of minimum cost, and the top-scoring costlier one.

    If no legal move costs more, both are the same.
    """
    oracle_move, min_cost = 0, FORBIDDEN_COST
    for move in range(len(MOVES)):
        cost = arc_hybrid.compute_move_cost(oracle, states, index, move, end)
        if cost < min_cost or (cost == min_cost and scores[move] > scores[oracle_move]):
            oracle_move, min_cost = move, cost
    competitor = oracle_move
    for move in range(len(MOVES)):
        is_costlier = (
            min_cost
            < arc_hybrid.compute_move_cost(oracle, states, index, move, end)
            < FORBIDDEN_COST
        )
        if is_costlier and (competitor == oracle_move or scores[move] > scores[competitor]):
            competitor = move
    return oracle_move, competitor


@tight_kernel
def _train_beam(
    table: Table,
    accumulators: Accumulators,
    search: _Search,
    oracle: Oracle,
    offsets: Int64Array,
    batch: Int64Array,
) -> None:
    """Update on the prefix at which the best state's score most exceeds the gold state's."""
    states, width = search.states, search.width
    for sentence in batch:
        start = offsets[sentence]
        end = offsets[sentence + 1]
        step_count = accumulators.step_count[0]
        _fill_gold_path(table, search, oracle, start, end, step_count)
        _beam_search(table, search, oracle, start, end, step_count)
        violation_index, max_violation = 0, 0
        for best in range(width + 1, (2 * (end - start) + 1) * (width + 1), width + 1):
            violation = states[best].score - states[best + width].score
            if violation >= max_violation and not states[best].is_gold:
                violation_index, max_violation = best, violation
        predicted, gold = violation_index, violation_index + width
        while not states[predicted].is_gold:
            for index, delta in ((gold, 1), (predicted, -1)):
                _extract_keys(search, states[index].previous, start, end, step_count)
                update_weights(table, accumulators, search.features.keys, states[index].move, delta)
            predicted, gold = states[predicted].previous, states[gold].previous
        accumulators.step_count[0] += 1


@tight_kernel
def _fill_gold_path(
    table: Table, search: _Search, oracle: Oracle, start: int, end: int, step_count: int
) -> None:
    """Fill each step's gold state by the top-scoring move of minimum cost."""
    states, index = search.states, 0
    arc_hybrid.initialise_state(states, start)
    arc_hybrid.initialise_oracle(oracle, start, end)
    for step in range(1, 2 * (end - start) + 1):
        _score_moves(table, search, index, start, end, step_count)
        move, _ = _select_competing_moves(oracle, states, index, end, search.scores)
        target = step * (search.width + 1) + search.width
        arc_hybrid.update_oracle(oracle, states, index, move)
        arc_hybrid.apply_move(states, index, move, target)
        states[target].score, index = states[index].score + search.scores[move], target
