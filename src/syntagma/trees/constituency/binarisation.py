"""A treebank as a binary grammar, with vertical and horizontal Markovisation.

A chain of unary rules becomes one rule, so a span takes at most one (Klein and Manning 2003).
"""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.symbols import Vocabulary
from syntagma.trees.constituency.hypergraph import RULE, UNIT_ITEM, Hypergraph
from syntagma.trees.constituency.treebank import Parse

# Symbol 0 is that of the unit item, and tag `t` is the symbol `FIRST_TAG_SYMBOL + t`.
ROOT_SYMBOL, FIRST_TAG_SYMBOL = 1, 2
NO_LABEL = -1
MAX_CHAIN_LENGTH = 4

_TREES_PER_GRAPH = 128


class Markovisation(NamedTuple):
    """What a symbol remembers: `ancestor_count` labels above it and `sibling_count` beside it."""

    ancestor_count: int = 0
    sibling_count: int = 0
    is_right_branching: bool = True


class BinaryGrammar(NamedTuple):
    """A rule is a row of `rules`: its parent, left and right symbols; the right is 0 if unary.

    `rule_labels` has the labels of the brackets that a rule puts on its span, from the top down.
    """

    rules: Int32Array
    rule_labels: Int32Array
    probabilities: Float64Array
    symbol_count: int


class _Node(NamedTuple):
    """A phrase, or a tag if it has no children."""

    label: int
    children: list[_Node]


def binarise_treebank(
    parses: Sequence[Parse], tags: Vocabulary, labels: Vocabulary, markovisation: Markovisation
) -> tuple[BinaryGrammar, list[Hypergraph]]:
    """Return the relative-frequency grammar of `parses`, and their derivations in blocks."""
    builder = _GrammarBuilder(len(tags), markovisation)
    trees = (_nest_brackets(parse, tags, labels) for parse in parses)
    graphs = list(map(builder.add_trees, batched(trees, _TREES_PER_GRAPH, strict=False)))
    table = np.array(list(builder.rule_ids), np.int32)
    counts = np.bincount(np.concatenate([graph.edges[:, RULE] for graph in graphs]))
    probabilities = counts / np.bincount(table[:, 0], counts)[table[:, 0]]
    symbol_count = FIRST_TAG_SYMBOL + len(tags) + len(builder.symbol_ids)
    return BinaryGrammar(table[:, :3].copy(), table[:, 3:], probabilities, symbol_count), graphs


def _nest_brackets(parse: Parse, tags: Vocabulary, labels: Vocabulary) -> _Node:
    root = _Node(NO_LABEL, [])
    open_phrases, pending = [(root, len(parse.words))], parse.brackets[::-1]
    for position, tag in enumerate(tags.encode(parse.tags).tolist()):
        while open_phrases[-1][1] <= position:
            open_phrases.pop()
        while pending and pending[-1].start == position:
            label, _, end = pending.pop()
            open_phrases[-1][0].children.append(phrase := _Node(labels.index[label], []))
            open_phrases.append((phrase, end))
        open_phrases[-1][0].children.append(_Node(tag, []))
    return root


class _GrammarBuilder:
    """Numbers symbols and rules as they occur, and records each block's derivations."""

    def __init__(self, tag_count: int, markovisation: Markovisation) -> None:
        self.symbol_ids: dict[tuple[object, ...], int] = {}
        self.rule_ids: dict[tuple[int, ...], int] = {}
        self._first_phrase_symbol = FIRST_TAG_SYMBOL + tag_count
        self._markovisation = markovisation
        self._word_count = 0

    def add_trees(self, trees: Sequence[_Node]) -> Hypergraph:
        self._item_symbols, self._edges, self._leaves = [0], list[tuple[int, ...]](), list[int]()
        roots = [self._add_subtree(tree, ()) for tree in trees]
        positions = range(self._word_count, self._word_count + len(self._leaves))
        self._word_count = positions.stop
        columns = self._edges[::-1], self._item_symbols, roots, self._leaves, positions
        return Hypergraph(*(np.array(column, np.int32) for column in columns))

    def _add_subtree(self, node: _Node, ancestors: tuple[int, ...]) -> int:
        """Add the items and edges of a subtree, bottom-up, and return its top item."""
        if not node.children:
            self._leaves.append(self._add_item(FIRST_TAG_SYMBOL + node.label))
            return self._leaves[-1]
        context = (node.label, *ancestors[: self._markovisation.ancestor_count])
        symbol = ROOT_SYMBOL if node.label == NO_LABEL else self._get_symbol(context)
        if len(node.children) == 1:
            *chain, bottom = _iterate_chain(node)
            chain_labels = [phrase.label for phrase in chain]
            child = self._add_subtree(bottom, (*chain_labels[::-1], *ancestors))
            return self._add_edge(symbol, child, UNIT_ITEM, chain_labels)
        items = [self._add_subtree(child, (node.label, *ancestors)) for child in node.children]
        # Each step attaches one more child to the part that is already built.
        is_right_branching = self._markovisation.is_right_branching
        order = list(range(len(items)))[:: -1 if is_right_branching else 1]
        built = items[order[0]]
        for step, index in enumerate(order[1:], 2):
            pair = (items[index], built) if is_right_branching else (built, items[index])
            upcoming = order[step : step + self._markovisation.sibling_count]
            siblings = [node.children[sibling] for sibling in upcoming]
            history = tuple((sibling.label, bool(sibling.children)) for sibling in siblings)
            if step < len(order):
                built = self._add_edge(self._get_symbol((context, history)), *pair, [])
            else:
                built = self._add_edge(symbol, *pair, [node.label])
        return built

    def _get_symbol(self, key: tuple[object, ...]) -> int:
        return self._first_phrase_symbol + self.symbol_ids.setdefault(key, len(self.symbol_ids))

    def _add_item(self, symbol: int) -> int:
        self._item_symbols.append(symbol)
        return len(self._item_symbols) - 1

    def _add_edge(self, symbol: int, left: int, right: int, labels: list[int]) -> int:
        labels = [label for label in labels if label != NO_LABEL] + [NO_LABEL] * MAX_CHAIN_LENGTH
        child_symbols = self._item_symbols[left], self._item_symbols[right]
        key = (symbol, *child_symbols, *labels[:MAX_CHAIN_LENGTH])
        rule = self.rule_ids.setdefault(key, len(self.rule_ids))
        self._edges.append((parent := self._add_item(symbol), left, right, rule))
        return parent


def _iterate_chain(node: _Node) -> Iterator[_Node]:
    """Yield `node` and its only children, down to a tag or a branching phrase."""
    yield node
    while len(node.children) == 1:
        node = node.children[0]
        yield node
