"""`syntagma demo logs`: finds the anomalous sessions in the raw log of a local web server."""

from syntagma.automata.algorithms.label_polarity import ANOMALOUS
from syntagma.automata.learning import learn
from syntagma.automata.model import Machine
from syntagma.logs.demo_server import record_log

_SESSION_COUNT = 400


def learn_demo() -> tuple[str, Machine]:
    lines = record_log(_SESSION_COUNT)
    machine = learn(lines)
    rows = [row for row in machine.predict_rows(lines).format_lines() if row.startswith(ANOMALOUS)]
    description = (
        f"Ran a web shop on http.server, on loopback, for {_SESSION_COUNT} scripted customers, of "
        f"whom one in a hundred misbehaves.\nLearned from the {len(lines):,} lines of its raw log, "
        f"without labels or options, and found these sessions:\n"
    )
    return description + "\n".join("  " + row.replace("\t", "  ") for row in rows), machine
