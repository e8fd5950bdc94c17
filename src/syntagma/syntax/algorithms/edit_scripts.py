"""String rewriting by edit scripts (Chrupała 2008), ranked with a lexicon (Müller et al. 2015).

The output is a lemma or, with tabs in it, the words of a multiword token.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from syntagma.core.arrays import BoolArray
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.candidate_ranker import Candidates, Ranker
from syntagma.syntax.algorithms.script_candidates import (
    COLUMNS,
    MAX_WORD_LENGTH,
    Edits,
    Entry,
    Inventory,
    Script,
)
from syntagma.syntax.algorithms.structured_perceptron import TrainingConfig
from syntagma.syntax.algorithms.substring_hashes import hash_strings
from syntagma.syntax.algorithms.token_features import NONE, Column, TokenFeatures

POSITIONS = ("0",)

_IDENTITY = Script()
_MIN_PRECISION = 0.01
_SINGLE_OUTPUT = np.ones((1, 1), np.int32)


@dataclass(frozen=True)
class Rewriter:
    """Rewrites the words that are not among its `inventory.examples`."""

    inventory: Inventory
    ranker: Ranker

    @classmethod
    def learn(
        cls,
        config: TrainingConfig,
        examples: dict[Entry, str],
        token_features: TokenFeatures,
        random: np.random.Generator,
        *,
        truncates: bool,
    ) -> Rewriter:
        """Train on `examples`, each of which has one row of `token_features`."""
        counts = Counter(
            Script.from_pair(word, output)
            for (word, _), output in examples.items()
            if max(len(word), len(output)) <= MAX_WORD_LENGTH
        )
        # A script of one example would be a candidate only where it is right.
        frequent = [script for script, count in counts.most_common() if count > 1]
        inventory = Inventory(examples, _prepend_identity(frequent), truncates)
        edits, is_gold, _ = _list_training_edits(inventory)
        # Scripts that nearly always fail cost most of the time, and the ranker never selects them.
        surpluses = np.bincount(edits.scripts, is_gold - _MIN_PRECISION, len(inventory.scripts))
        precise = list(compress(inventory.scripts, surpluses >= 0))
        inventory = Inventory(examples, _prepend_identity(precise), truncates)
        edits, is_gold, columns = _list_training_edits(inventory)
        features, candidates = _build_candidates(token_features, edits, columns)
        gold = np.full((len(examples), 2), (NONE, 0), np.int32)
        gold[edits.entries[is_gold], 0] = np.flatnonzero(is_gold)
        ranker = Ranker.learn(config, features, candidates, _SINGLE_OUTPUT, gold, random)
        return cls(inventory, ranker)

    def predict(self, entries: Sequence[Entry], token_features: TokenFeatures) -> list[str]:
        """Rewrite `entries`, each of which has one row of `token_features`."""
        if not entries:
            return []
        edits, _, columns = self.inventory.list_edits(entries, is_training=False)
        features, candidates = _build_candidates(token_features, edits, columns)
        order = np.lexsort((-self.ranker.score(features, candidates)[1], edits.entries))
        return self.inventory.apply_edits(entries, edits.select(order[candidates.offsets[:-1]]))

    def store(self, name: str) -> ModelContents:
        settings, arrays = self.ranker.store(name)
        examples = [(*entry, output) for entry, output in self.inventory.examples.items()]
        rows = {f"{name}_examples": examples, f"{name}_scripts": self.inventory.scripts}
        return settings | rows, arrays

    @classmethod
    def restore(
        cls, stored: ModelState, name: str, columns: Collection[str], *, truncates: bool
    ) -> Rewriter:
        rows = restore_text_rows(stored, f"{name}_examples", 3)
        examples = {(word, group): output for word, group, output in rows}
        scripts = [Script(*row) for row in restore_text_rows(stored, f"{name}_scripts", 4)]
        ranker = Ranker.restore(stored, name, POSITIONS, (*columns, *COLUMNS), 1)
        return cls(Inventory(examples, _prepend_identity(scripts), truncates), ranker)


def restore_text_rows(stored: ModelState, name: str, field_count: int) -> list[list[str]]:
    """Load the setting `name`, a list of rows with `field_count` strings each."""
    rows = stored.get_setting(name, list)
    are_rows = all(isinstance(row, list) and len(row) == field_count for row in rows)
    is_text = are_rows and set(map(type, chain.from_iterable(rows))) <= {str}
    check_integrity(is_text, f"'{name}' is malformed")
    return rows


def _prepend_identity(scripts: list[Script]) -> list[Script]:
    return list(dict.fromkeys([_IDENTITY, *scripts]))


def _list_training_edits(inventory: Inventory) -> tuple[Edits, BoolArray, dict[str, Column]]:
    """Return the edits of the examples, whether each gives its example's output, and `COLUMNS`."""
    edits, outputs, columns = inventory.list_edits(list(inventory.examples), is_training=True)
    return edits, outputs == hash_strings(list(inventory.examples.values()))[edits.entries], columns


def _build_candidates(
    token_features: TokenFeatures, edits: Edits, columns: dict[str, Column]
) -> tuple[TokenFeatures, Candidates]:
    """Return a row of features for each edit: those of its word, and `columns`."""
    rows = token_features.select_words(edits.entries)
    positions = np.arange(rows.word_count, dtype=np.int32)[:, None]
    ranges = np.tile(np.array([0, 1], np.int32), (rows.word_count, 1))
    candidates = Candidates(positions, ranges, compute_offsets(np.bincount(edits.entries)))
    return TokenFeatures(rows.columns | columns, rows.offsets), candidates
