"""Phrase-structure trees normalised as EVALB expects, and their labelled-bracket scores."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syntagma.core.errors import InputError, quote_value
from syntagma.core.metrics import compute_precision_recall, divide_or_zero
from syntagma.core.results import Metrics
from syntagma.trees.forest import Forest

MAX_DEPTH = 200

_WRAPPER_LABELS = {"ROOT", "TOP", "VROOT", "S1"}
_EMPTY_TAG = "-NONE-"
_PUNCTUATION_TAGS = {",", ":", ".", "``", "''"}
_EQUIVALENT_LABELS = {"PRT": "ADVP"}
_FUNCTION_TAG_PATTERN = re.compile(r"(?<=[^-=])[-=].*")


class Bracket(NamedTuple):
    """A phrase over the words from `start` up to `end`."""

    label: str
    start: int
    end: int


class Parse(NamedTuple):
    """A tree without its root wrapper. `brackets` are in preorder, and exclude the tags."""

    words: list[str]
    tags: list[str]
    brackets: list[Bracket]


def convert_forest(forest: Forest) -> list[Parse]:
    """Drop root wrappers, function tags, indices and empty elements from each tree."""
    if len(forest) and forest.depths.max() > MAX_DEPTH:
        raise InputError(f"a tree exceeds the parser's limit of {MAX_DEPTH} levels")
    labels, sizes = list(map(str, forest.labels.tolist())), forest.sizes.tolist()

    def add_subtree(node: int, parse: Parse, tree_index: int) -> None:
        if sizes[node] == 1:
            location = (forest.names() or [])[tree_index : tree_index + 1]
            message = f"{quote_value(labels[node])} in tree {tree_index + 1} has no tag of its own"
            hint = "a parser needs trees with words, as in (NP (DT the) (NN cat))"
            raise InputError(f"{message}; {hint}", file=next(iter(location), None))
        if sizes[node] == 2:
            if labels[node] != _EMPTY_TAG:
                parse.tags.append(labels[node])
                parse.words.append(labels[node + 1])
            return
        start, position = len(parse.words), len(parse.brackets)
        for child in forest.iterate_children(node):
            add_subtree(child, parse, tree_index)
        is_wrapper = node == forest.roots[tree_index] and labels[node] in _WRAPPER_LABELS
        if len(parse.words) > start and not is_wrapper:
            label = _FUNCTION_TAG_PATTERN.sub("", labels[node])
            parse.brackets.insert(position, Bracket(label, start, len(parse.words)))

    parses = [Parse([], [], []) for _ in range(len(forest))]
    for tree_index, root in enumerate(forest.roots.tolist()):
        add_subtree(root, parses[tree_index], tree_index)
    return parses


def find_wrapper_label(forest: Forest) -> str:
    """Return the label of the treebank's root wrapper, or ROOT if it has none."""
    root_labels = Counter(map(forest.label, forest.roots.tolist()))
    return max(sorted(_WRAPPER_LABELS), key=root_labels.__getitem__)


def format_parse(parse: Parse, wrapper_label: str) -> str:
    """Format `parse` in Penn brackets, on one line. A sentence without words gives no text."""
    if not parse.words:
        return ""
    leaves = [f"({tag} {word})" for tag, word in zip(parse.tags, parse.words, strict=True)]
    for label, start, end in reversed(parse.brackets):
        leaves[start] = f"({label} {leaves[start]}"
        leaves[end - 1] += ")"
    return f"({wrapper_label} {' '.join(leaves)})"


def score_parses(expected: Sequence[Parse], predicted: Sequence[Parse]) -> Metrics:
    """Compute EVALB's scores, with the settings of its `COLLINS.prm` and no length cut-off."""
    totals = Counter[str]()
    for gold, parse in zip(expected, predicted, strict=True):
        is_scored = [tag not in _PUNCTUATION_TAGS for tag in gold.tags]
        gold_brackets = Counter(_iterate_scored_brackets(gold, is_scored))
        brackets = Counter(_iterate_scored_brackets(parse, is_scored))
        tag_pairs = zip(gold.tags, parse.tags, is_scored, strict=True)
        totals.update(
            matched=(gold_brackets & brackets).total(),
            expected=gold_brackets.total(),
            predicted=brackets.total(),
            exact=int(gold_brackets == brackets),
            words=sum(is_scored),
            tagged=sum(counts and gold_tag == tag for gold_tag, tag, counts in tag_pairs),
        )
    scores = compute_precision_recall(
        totals["matched"], expected_count=totals["expected"], predicted_count=totals["predicted"]
    )
    return {
        "f1": scores.f1,
        "precision": scores.precision,
        "recall": scores.recall,
        "exact_match": divide_or_zero(totals["exact"], len(expected)),
        "tag_accuracy": divide_or_zero(totals["tagged"], totals["words"]),
        "sentences": len(expected),
    }


def _iterate_scored_brackets(parse: Parse, is_scored: list[bool]) -> Iterator[Bracket]:
    """Renumber the brackets so that punctuation takes no position."""
    positions = [0]
    for counts in is_scored:
        positions.append(positions[-1] + counts)
    for label, start, end in parse.brackets:
        if positions[start] < positions[end]:
            yield Bracket(_EQUIVALENT_LABELS.get(label, label), positions[start], positions[end])
