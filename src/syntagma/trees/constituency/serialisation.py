"""An ensemble in a model file. Expected counts are stored, and smoothed on loading."""

import math
from typing import Any

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.symbols import Vocabulary
from syntagma.model import ModelContents
from syntagma.trees.constituency.binarisation import (
    FIRST_TAG_SYMBOL,
    MAX_CHAIN_LENGTH,
    NO_LABEL,
    BinaryGrammar,
)
from syntagma.trees.constituency.ensemble import Ensemble, GrammarFamily
from syntagma.trees.constituency.latent_grammar import LatentCounts
from syntagma.trees.constituency.lexicon import Lexicon
from syntagma.trees.constituency.state_vectors import MAX_STATES
from syntagma.trees.constituency.tagger import Tagger

_MAX_COUNT = 1e12


def store_ensemble(ensemble: Ensemble) -> ModelContents:
    lexicon = ensemble.lexicon
    settings: dict[str, Any] = {
        "words": list(lexicon.words),
        "family_sizes": [len(family.members) for family in ensemble.families],
    }
    arrays: dict[str, np.ndarray] = {
        "pair_words": lexicon.pair_words,
        "pair_tags": lexicon.pair_tags,
        "pair_frequencies": lexicon.pair_frequencies,
        "tagger_weights": ensemble.tagger.weights.astype(np.float16),
    }
    for family_index, family in enumerate(ensemble.families):
        arrays[f"rules_{family_index}"] = family.grammar.rules
        arrays[f"rule_labels_{family_index}"] = family.grammar.rule_labels
        arrays[f"probabilities_{family_index}"] = family.grammar.probabilities
        for member_index, member in enumerate(family.members):
            suffix = f"{family_index}_{member_index}"
            arrays[f"state_counts_{suffix}"] = member.state_counts
            arrays[f"expansions_{suffix}"] = member.expansions
            arrays |= _store_counts(f"expansion_counts_{suffix}", member.expansion_counts)
            arrays |= _store_counts(f"pair_counts_{suffix}", member.pair_counts)
    return settings, arrays


def _store_counts(name: str, counts: Float64Array) -> dict[str, np.ndarray]:
    """Most counts are 0, so a bit mask locates the others."""
    return {f"{name}_mask": np.packbits(counts > 0), name: counts[counts > 0].astype(np.float32)}


def _restore_counts(stored: ModelState, name: str, row_count: int) -> Float64Array:
    shape, size = (row_count, MAX_STATES), row_count * MAX_STATES
    packed_mask = stored.get_array(f"{name}_mask", np.uint8, (math.ceil(size / 8),))
    mask = np.unpackbits(packed_mask, count=size).view(bool).reshape(shape)
    counts, value_count = np.zeros(shape), int(mask.sum())
    counts[mask] = stored.get_array(name, np.float32, (value_count,), minimum=0, below=_MAX_COUNT)
    return counts


def restore_ensemble(stored: ModelState, tag_count: int, label_count: int) -> Ensemble:
    words = Vocabulary.restore(stored, "words")
    pair_words = stored.get_array("pair_words", np.int32, (None,), minimum=0, below=len(words))
    pair_tags = stored.get_array(
        "pair_tags", np.int32, pair_words.shape, minimum=0, below=tag_count
    )
    pairs = set(zip(pair_words.tolist(), pair_tags.tolist(), strict=True))
    check_integrity(0 < len(pairs) == len(pair_words), "its lexicon is empty or has duplicates")
    check_integrity(len(np.unique(pair_tags)) == tag_count, "a tag has no word")
    frequencies = stored.get_array(
        "pair_frequencies", np.int64, pair_words.shape, minimum=1, below=_MAX_COUNT
    )
    lexicon = Lexicon(words, pair_words, pair_tags, frequencies, tag_count)
    sizes = stored.get_setting("family_sizes", list)
    is_valid = bool(sizes) and all(type(size) is int and size > 0 for size in sizes)
    check_integrity(is_valid, "its numbers of grammars are not positive integers")
    families = [
        _restore_family(stored, index, size, lexicon, label_count)
        for index, size in enumerate(sizes)
    ]
    weights = stored.get_array("tagger_weights", np.float16, (None,)).astype(np.float32)
    check_integrity(len(weights) > tag_count, "its tagger has too few weights")
    return Ensemble(families, lexicon, label_count, Tagger(lexicon, weights))


def _restore_family(
    stored: ModelState, index: int, member_count: int, lexicon: Lexicon, label_count: int
) -> GrammarFamily:
    symbol_count = len(stored.get_array(f"state_counts_{index}_0", np.int32, (None,)))
    tag_symbols = np.arange(lexicon.tag_count) + FIRST_TAG_SYMBOL
    check_integrity(symbol_count > tag_symbols[-1], "its grammar has too few symbols")
    rules = stored.get_array(f"rules_{index}", np.int32, (None, 3), minimum=0, below=symbol_count)
    is_valid = len(rules) > 0 and rules[:, :2].all() and not np.isin(rules[:, 0], tag_symbols).any()
    check_integrity(is_valid, "its rules are missing, or expand a tag")
    labels_shape = len(rules), MAX_CHAIN_LENGTH
    grammar = BinaryGrammar(
        rules,
        stored.get_array(
            f"rule_labels_{index}", np.int32, labels_shape, minimum=NO_LABEL, below=label_count
        ),
        stored.get_array(
            f"probabilities_{index}", np.float64, (len(rules),), minimum=0, below=1.001
        ),
        symbol_count,
    )
    members = []
    for suffix in (f"{index}_{member_index}" for member_index in range(member_count)):
        state_counts = stored.get_array(
            f"state_counts_{suffix}", np.int32, (symbol_count,), minimum=1, below=MAX_STATES + 1
        )
        expansions = stored.get_array(f"expansions_{suffix}", np.int32, (None, 3), minimum=0)
        is_valid = (expansions < [len(rules), MAX_STATES, MAX_STATES]).all()
        check_integrity(is_valid, "a rule or state of its grammar is out of range")
        expansion_counts = _restore_counts(stored, f"expansion_counts_{suffix}", len(expansions))
        pair_counts = _restore_counts(stored, f"pair_counts_{suffix}", len(lexicon.pair_tags))
        members.append(LatentCounts(state_counts, expansions, expansion_counts, pair_counts))
    return GrammarFamily(grammar, members, lexicon)
