"""Recurrent neural networks, and the extraction of automata from them."""

from syntagma.recurrent.algorithms.certificate import Certificate
from syntagma.recurrent.algorithms.inspection import entropy
from syntagma.recurrent.io.readers import read, stream
from syntagma.recurrent.learning import learn
from syntagma.recurrent.models.base import Network
from syntagma.recurrent.models.documents import DocumentNetwork
from syntagma.recurrent.models.extracted_machine import Extracted
from syntagma.recurrent.models.text import TextNetwork
from syntagma.recurrent.models.traces import TraceNetwork
from syntagma.recurrent.query_extraction import extract

__all__ = [
    "Certificate",
    "DocumentNetwork",
    "Extracted",
    "Network",
    "TextNetwork",
    "TraceNetwork",
    "entropy",
    "extract",
    "learn",
    "read",
    "stream",
]
