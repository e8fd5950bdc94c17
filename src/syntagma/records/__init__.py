"""Compression of small records, each on its own, with a model learned from samples."""

from syntagma.records.io.readers import read
from syntagma.records.learning import learn
from syntagma.records.model import Compressor

__all__ = ["Compressor", "learn", "read"]
