"""N-gram models of text and traces, and classifiers made of them."""

from syntagma.ngrams.io.corpus import Corpus, read
from syntagma.ngrams.learning import learn
from syntagma.ngrams.model import NgramModel

__all__ = ["Corpus", "NgramModel", "learn", "read"]
