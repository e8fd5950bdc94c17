"""Nearest-neighbour recognition of handwritten words, digits and symbols."""

from syntagma.handwriting.algorithms.feature_trees import Weights
from syntagma.handwriting.dataset import feature_trees
from syntagma.handwriting.io.readers import Images, read
from syntagma.handwriting.learning import learn
from syntagma.handwriting.model import Recogniser

__all__ = ["Images", "Recogniser", "Weights", "feature_trees", "learn", "read"]
