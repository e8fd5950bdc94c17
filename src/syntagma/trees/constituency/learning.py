"""Learning a constituency parser from a treebank."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError
from syntagma.core.symbols import Vocabulary
from syntagma.core.validation import check_range
from syntagma.trees.constituency.binarisation import MAX_CHAIN_LENGTH, NO_LABEL
from syntagma.trees.constituency.model import MAX_K, MAX_LABEL_COUNT, ConstituencyParser
from syntagma.trees.constituency.training import train_ensemble
from syntagma.trees.constituency.treebank import Parse, convert_forest, find_wrapper_label
from syntagma.trees.forest import Forest

_EXAMPLE_COUNT, _EXAMPLE_LENGTH = 3, 8


def learn_parser(forest: Forest, k: int | None, rng: np.random.Generator) -> ConstituencyParser:
    check_range("k", k, 2, MAX_K)
    parses = [parse for parse in convert_forest(forest) if parse.words]
    tags = Vocabulary.from_values(tag for parse in parses for tag in parse.tags)
    labels = Vocabulary.from_values(label for parse in parses for label, *_ in parse.brackets)
    if not len(labels):
        raise InputError("there are no trees with phrases to learn from")
    for noun, vocabulary in (("tags", tags), ("phrase labels", labels)):
        if len(vocabulary) > MAX_LABEL_COUNT:
            message = f"{len(vocabulary):,} different {noun} exceed the limit of {MAX_LABEL_COUNT}"
            raise InputError(message)
    sentences = dict.fromkeys(" ".join(parse.words) for parse in parses)
    examples = sorted(sentences, key=lambda text: abs(text.count(" ") + 1 - _EXAMPLE_LENGTH))
    return ConstituencyParser(
        train_ensemble(parses, tags, labels, k, rng),
        tags,
        labels,
        _collect_chains(parses, labels),
        find_wrapper_label(forest),
        k,
        len(parses),
        examples[:_EXAMPLE_COUNT],
    )


def _collect_chains(parses: Sequence[Parse], labels: Vocabulary) -> Int32Array:
    """Return each sequence of distinct labels that shares a span in some tree, padded."""
    chains = set()
    for parse in parses:
        for _, brackets in groupby(parse.brackets, lambda bracket: (bracket.start, bracket.end)):
            chain = dict.fromkeys(labels.index[bracket.label] for bracket in brackets)
            chains.add((*chain, *[NO_LABEL] * MAX_CHAIN_LENGTH)[:MAX_CHAIN_LENGTH])
    return np.array(sorted(chains), np.int32)
