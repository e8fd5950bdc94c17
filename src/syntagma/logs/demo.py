"""`syntagma demo templates`: learns the templates of a log that a local web server writes."""

from syntagma.logs.demo_server import record_log
from syntagma.logs.learning import learn
from syntagma.logs.model import Templates

_SESSION_COUNT = 100


def learn_demo() -> tuple[str, Templates]:
    lines = record_log(_SESSION_COUNT)
    description = (
        f"Ran a web shop on http.server, on loopback, and learned the templates of the "
        f"{len(lines):,} lines that it logged for {_SESSION_COUNT} scripted customers, such as:\n"
        f"  {lines[0]}"
    )
    return description, learn(lines)
