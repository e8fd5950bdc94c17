"""State machines learned from traces: DFAs, Moore and Mealy machines, and stochastic automata."""

from syntagma.automata.active.conformance import Conformance, check_conformance, generate_tests
from syntagma.automata.active.learning import QueriedMachine, learn_active
from syntagma.automata.active.process import ProcessSystem
from syntagma.automata.active.systems import QueryError
from syntagma.automata.algorithms.equivalence import Difference
from syntagma.automata.io.readers import read
from syntagma.automata.learning import learn
from syntagma.automata.model import Machine
from syntagma.automata.traces import Traces

__all__ = [
    "Conformance",
    "Difference",
    "Machine",
    "ProcessSystem",
    "QueriedMachine",
    "QueryError",
    "Traces",
    "check_conformance",
    "generate_tests",
    "learn",
    "learn_active",
    "read",
]
