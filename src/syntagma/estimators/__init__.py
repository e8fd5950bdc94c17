"""Syntagma's models as scikit-learn estimators. A fitted one has its model as `model_`."""

from syntagma.estimators.classifiers import (
    AutomatonClassifier,
    HandwritingClassifier,
    NetworkClassifier,
    NgramClassifier,
    TextClassifier,
    TreeClassifier,
)
from syntagma.estimators.maps import MapClassifier, SelfOrganizingMap
from syntagma.estimators.text import TextVectorizer

__all__ = [
    "AutomatonClassifier",
    "HandwritingClassifier",
    "MapClassifier",
    "NetworkClassifier",
    "NgramClassifier",
    "SelfOrganizingMap",
    "TextClassifier",
    "TextVectorizer",
    "TreeClassifier",
]
