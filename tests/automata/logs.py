"""Generated sessions of a file server, as lists and as an event log."""

import random

import pandas as pd


def generate_sessions(count, seed=0, retry_probability=0.3):
    rng, sessions = random.Random(seed), []
    for _ in range(count):
        retries = ["retry"] * sum(rng.random() < retry_probability for _ in range(3))
        work = rng.choice([["read"], ["write", "sync"]])
        sessions.append(["open", *retries, *work, "close"])
    return sessions


def build_event_log(sessions, prefix="c", delays=None):
    """A step takes 2 or 3 s, `sync` 60 s more, and `delays[session, symbol]` is added."""
    rng, rows = random.Random(0), []
    for index, session in enumerate(sessions):
        time = pd.Timestamp("2024-03-01") + pd.Timedelta(hours=index)
        for symbol in session:
            seconds = rng.choice([2, 3]) + 60 * (symbol == "sync")
            time += pd.Timedelta(seconds=seconds + (delays or {}).get((index, symbol), 0))
            rows.append((f"{prefix}{index}", symbol, time.isoformat()))
    return pd.DataFrame(rows, columns=["case", "activity", "timestamp"])
