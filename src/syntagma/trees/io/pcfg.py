"""A model as a probabilistic context-free grammar, in the text form that NLTK reads."""

import re
from collections import Counter

import numpy as np

from syntagma.trees.algorithms.counts import KRootCounts
from syntagma.trees.algorithms.rules import Rules

# NLTK lets a nonterminal hold word characters and `/^<>-`, but start with the first two alone.
_UNWRITABLE = re.compile(r"[^\w/-]|^-|^(?=START$)|^$")
_START = "START"


def format_pcfg(counts: KRootCounts, k: int, class_id: int) -> str:
    """Leaves are terminals, and a nonterminal is the (k-1)-root of a node with children.

    The rules come from level 3 or deeper, as level 2 does not tell which children are leaves.
    """
    depth, state_depth = len(counts.levels), max(k, 2) - 1
    rules = counts.levels[-1]
    is_leaf = counts.levels[-2].arities == 0
    labels = [str(label) for label in counts.vocabulary]
    nonterminals = _name_nonterminals(counts, state_depth, labels)
    # Each state of the deepest rules is one symbol; several states may be the same symbol.
    # A terminal's key is the bitwise complement of its label code, so it is negative.
    keys = np.where(
        is_leaf, ~counts.get_label_codes(depth - 1), counts.truncate_ids(depth - 1, state_depth)
    )
    distinct, inverse = np.unique(keys, return_inverse=True)
    symbols = inverse.astype(np.int32)
    names = [
        _quote_terminal(labels[~key]) if key < 0 else nonterminals[key] for key in distinct.tolist()
    ]
    root_states = np.flatnonzero(
        counts.root_counts[-2] * (counts.truncate_ids(depth - 1, 0) == class_id)
    )
    starts = Rules.from_pairs(np.full(len(root_states), len(names)), symbols[root_states])
    productions, production_ids = Rules.concatenate(
        [starts, rules.remap_ids(symbols, symbols)]
    ).deduplicate()
    weights = counts.rule_counts * (counts.truncate_ids(depth, 0) == class_id) * (rules.arities > 0)
    frequencies = np.bincount(
        production_ids, np.append(counts.root_counts[-2][root_states], weights)
    )
    start, first_symbol = len(names), int(symbols[root_states[0]])
    # If all trees start with one nonterminal, it replaces the artificial start symbol.
    if (symbols[root_states] == first_symbol).all() and distinct[first_symbol] >= 0:
        start, frequencies[0] = first_symbol, 0
    return _format_productions(productions, frequencies, np.array([*names, _START], object), start)


def _format_productions(
    productions: Rules, frequencies: np.ndarray, names: np.ndarray, start: int
) -> str:
    """Format the productions, the start symbol's first, each symbol's by falling frequency."""
    left_sides = productions.states
    order = np.lexsort((-frequencies, left_sides, left_sides != start))
    order = order[frequencies[order] > 0]
    totals = np.bincount(left_sides, frequencies)[left_sides[order]]
    probabilities, probability_ids = np.unique(frequencies[order] / totals, return_inverse=True)
    # NLTK reads no exponents.
    suffixes = np.array(
        [
            f" [{np.format_float_positional(probability, trim='0')}]\n"
            for probability in probabilities
        ],
        object,
    )
    words, offsets = names[productions.parts].tolist(), productions.offsets
    spans = map(slice, offsets[order].tolist(), offsets[order + 1].tolist())
    right_sides = map(" ".join, map(words.__getitem__, spans))
    return "".join(
        map("{} -> {}{}".format, names[left_sides[order]], right_sides, suffixes[probability_ids])
    )


def _name_nonterminals(counts: KRootCounts, j: int, labels: list[str]) -> dict[int, str]:
    """Name the j-root of each internal node. For j > 1 the name has a numeric suffix."""
    internal_states = np.unique(counts.truncate_ids(j + 1, j)[counts.levels[j].arities > 0])
    internal_states = internal_states[
        np.argsort(-counts.node_counts[j][internal_states], kind="stable")
    ]
    codes = counts.get_label_codes(j)[internal_states].tolist()
    class_ids = counts.truncate_ids(j, 0)[internal_states].tolist()
    names, name_counts = {}, Counter[tuple[int, int]]()
    for state, code, class_id in zip(internal_states.tolist(), codes, class_ids, strict=True):
        name_counts[code, class_id] += 1
        name = _UNWRITABLE.sub(lambda match: f"_<{match[0].encode().hex()}>", labels[code])
        names[state] = f"{name}^{name_counts[code, class_id]}" if j > 1 else name
    return names


def _quote_terminal(label: str) -> str:
    """NLTK has no escapes, so a line end, or a quote beside the other kind, is written in hex."""
    text = label.replace("\n", "_<0a>").replace("\r", "_<0d>")
    return f"'{text}'" if "'" not in text else '"' + text.replace('"', "_<22>") + '"'
