"""Templates of raw logs: the constant text of each type of message, and its variables."""

from syntagma.logs.io.readers import Log, read
from syntagma.logs.learning import learn
from syntagma.logs.model import Templates

__all__ = ["Log", "Templates", "learn", "read"]
