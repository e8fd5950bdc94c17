"""`syntagma demo`: learns the Mealy machine of a SQLite connection by querying a child process."""

import sys
from pathlib import Path

from syntagma.automata.active.conformance import check_conformance
from syntagma.automata.active.learning import learn_active
from syntagma.automata.active.process import ProcessSystem
from syntagma.automata.active.sqlite_system import STATEMENTS
from syntagma.automata.model import Machine

_SCRIPT = Path(__file__).parent / "active" / "sqlite_system.py"


def learn_demo() -> tuple[str, Machine]:
    with ProcessSystem([sys.executable, "-I", str(_SCRIPT)]) as system:
        machine = learn_active(system, STATEMENTS)
        result = check_conformance(machine, system)
    description = (
        f"Sent {machine.input_count:,} statements to sqlite3 in a child process, recorded which "
        "ones fail, and learned its Mealy machine.\nThe connection then "
        f"{'passed' if result else 'failed'} a Wp suite of {result.test_count:,} conformance tests."
    )
    return description, machine
