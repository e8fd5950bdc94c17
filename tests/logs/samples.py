"""A generated service's sessions, written in the line formats of common loggers."""

import json
import random
from datetime import datetime, timedelta

USERS = ["alice", "bob", "carol", "dave", "erin", "fred", "admin", "root"]
THREADS = ["main", "IPC Server handler 3", "Allocator", "event handler"]
TRACEBACK = (
    "\njava.lang.IllegalStateException: bad 5\n\tat a.B.c(B.java:12)\nCaused by: org.h2.X: y"
)
TEMPLATE_COUNT = 6

# Each takes the time, the session's number, the message and a random level.
FORMATS = {
    "plain": lambda t, s, m, level: f"{t:%F %T} {level} session=s{s} {m}",
    "syslog": lambda t, s, m, level: f"{t:%b %e %T} {level.lower()}host sshd[{2000 + s}]: {m}",
    "log4j": lambda t, s, m, level: (
        f"{t:%F %T},123 {level} [{THREADS[t.second % 4]}] org.app.Main: {m} (TID {s})"
        + TRACEBACK * ("failed" in m)
    ),
    "logcat": lambda t, s, m, level: f"{t:%m-%d %T}.811  1702 {900 + s:5} {level[0]} Power: {m}",
    "loguru": lambda t, s, m, level: f"{t:%F %T} | {level:8} | app:run:7 - {m} for order-{s}",
    "colours": lambda t, s, m, level: f"{t:%FT%T}Z \x1b[32m{level}\x1b[0m {m} #{s}",
    "logfmt": lambda t, s, m, level: f'ts={t:%FT%T}Z level={level.lower()} msg="{m}" req=r{s}',
    "json": lambda t, s, m, level: json.dumps(
        {"level": level, "ts": t.timestamp(), "msg": m, "ctx": {"id": f"r{s}"}}
    ),
    "structlog": lambda t, s, m, level: json.dumps(
        {"event": m, "session_id": f"r{s}", "timestamp": t.isoformat()}
    ),
}


def generate_events(session_count, seed=0):
    """Return the time, session, template index and message of interleaved sessions' events."""
    rng, events = random.Random(seed), []
    for session in range(session_count):
        time = datetime(2024, 3, 9, 23, 58) + timedelta(seconds=3 * session)
        steps = [
            (0, f"Accepted connection from 10.0.0.{rng.randrange(250)} port {rng.randrange(9999)}"),
            (1, f"Authenticated user {rng.choice(USERS)}"),
            *[(2, f"Fetched {rng.randrange(999)} rows in {rng.random():.2f} ms")]
            * rng.randint(1, 3),
            rng.choice([(3, "job finished"), (4, "job failed")]),
            (5, "Connection closed"),
        ]
        for template, message in steps:
            time += timedelta(seconds=rng.randint(1, 2))
            events.append((time, session, template, message))
    return sorted(events)


def format_log(events, name="plain"):
    rng = random.Random(0)
    return "".join(
        FORMATS[name](time, session, message, rng.choice(["INFO", "WARN", "DEBUG"])) + "\n"
        for time, session, _, message in events
    )
