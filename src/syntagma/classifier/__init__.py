"""A text classifier: a linear model over word and character n-grams."""

from syntagma.classifier.io.readers import read
from syntagma.classifier.learning import learn
from syntagma.classifier.model import Classifier

__all__ = ["Classifier", "learn", "read"]
