"""Training the tagger and the grammars of an ensemble."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.symbols import Vocabulary
from syntagma.trees.constituency.binarisation import Markovisation, binarise_treebank
from syntagma.trees.constituency.ensemble import Ensemble, GrammarFamily
from syntagma.trees.constituency.latent_grammar import LatentCounts, SplitMergeTrainer
from syntagma.trees.constituency.lexicon import Lexicon
from syntagma.trees.constituency.tagger import train_tagger
from syntagma.trees.constituency.treebank import Parse

_GRAMMARS_PER_FAMILY = 4
# Most expected counts are smaller, and dropping them shrinks the model file.
_MIN_COUNT = 1e-4


def train_ensemble(
    parses: Sequence[Parse],
    tags: Vocabulary,
    labels: Vocabulary,
    k: int | None,
    rng: np.random.Generator,
) -> Ensemble:
    """Train latent grammars or, given `k`, the one k-testable grammar."""
    words, word_ids = Vocabulary.factorise(list(chain.from_iterable(p.words for p in parses)))
    tag_ids = tags.encode(chain.from_iterable(parse.tags for parse in parses))
    keys = word_ids * np.int64(len(tags)) + tag_ids
    pairs, word_pairs, frequencies = np.unique(keys, return_inverse=True, return_counts=True)
    pair_words, pair_tags = np.array(np.divmod(pairs, len(tags)), np.int32)
    lexicon = Lexicon(words, pair_words, pair_tags, frequencies, len(tags))
    markovisations = [Markovisation(is_right_branching=right) for right in (True, False)]
    if k is not None:
        markovisations = [Markovisation(k - 2, sibling_count=2 if k == 2 else 1)]
    families = []
    with Progress("Training grammars", len(markovisations) * _GRAMMARS_PER_FAMILY) as progress:
        for markovisation in markovisations:
            grammar, graphs = binarise_treebank(parses, tags, labels, markovisation)
            trainer = SplitMergeTrainer(grammar, graphs, lexicon, word_pairs.astype(np.int32))
            members = [trainer.count_unsplit()] if k else _train_members(trainer, rng, progress)
            families.append(GrammarFamily(grammar, members, lexicon))
    tagger = train_tagger([parse.words for parse in parses], tag_ids, lexicon, rng)
    return Ensemble(families, lexicon, len(labels), tagger)


def _train_members(
    trainer: SplitMergeTrainer, rng: np.random.Generator, progress: Progress
) -> list[LatentCounts]:
    def train_member(member_rng: np.random.Generator) -> LatentCounts:
        with Progress("Running EM") as member_progress:
            state_counts, expansions, *counts = trainer.train(member_rng, member_progress.advance)
        return LatentCounts(state_counts, expansions, *map(_round_counts, counts))

    members = []
    for member in map_blocks(train_member, rng.spawn(_GRAMMARS_PER_FAMILY)):
        members.append(member)
        progress.advance()
    return members


def _round_counts(counts: Float64Array) -> Float64Array:
    """Round to the stored precision, so that a saved model gives the same answers."""
    return np.where(counts < _MIN_COUNT, 0, counts).astype(np.float32).astype(np.float64)
