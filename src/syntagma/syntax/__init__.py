"""Sentence structure: a tagger, a chunker and a dependency parser, and Sak's graph clustering."""

from syntagma.syntax import sak
from syntagma.syntax.io.readers import read
from syntagma.syntax.learning import learn
from syntagma.syntax.model import SyntaxModel
from syntagma.syntax.sentences import Sentences, Word

__all__ = ["Sentences", "SyntaxModel", "Word", "learn", "read", "sak"]
