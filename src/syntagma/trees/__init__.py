"""Labelled ordered trees: readers, k-testable grammars and classifiers, and edit distance."""

from syntagma.trees.automaton import TreeAutomaton
from syntagma.trees.constituency.model import ConstituencyParser
from syntagma.trees.edit_distance.diff import diff
from syntagma.trees.edit_distance.distances import distance, distance_matrix, pairs_within
from syntagma.trees.edit_distance.teds import teds, teds_by_name
from syntagma.trees.forest import Forest
from syntagma.trees.fragments import k_forks, k_roots, k_subtrees
from syntagma.trees.io.readers import as_forest, as_tree, parse, read
from syntagma.trees.learning import learn
from syntagma.trees.model import TreeModel

__all__ = [
    "ConstituencyParser",
    "Forest",
    "TreeAutomaton",
    "TreeModel",
    "as_forest",
    "as_tree",
    "diff",
    "distance",
    "distance_matrix",
    "k_forks",
    "k_roots",
    "k_subtrees",
    "learn",
    "pairs_within",
    "parse",
    "read",
    "teds",
    "teds_by_name",
]
