"""Self-organizing maps (SOM; Kohonen 1982) of tables and word spaces."""

from syntagma.maps.dataset import Data
from syntagma.maps.io.readers import read
from syntagma.maps.learning import learn
from syntagma.maps.model import Map

__all__ = ["Data", "Map", "learn", "read"]
