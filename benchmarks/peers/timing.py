"""Timing for peer scripts. They run on an older Python, without Syntagma."""

import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any


def get_peak_megabytes(scope: int = resource.RUSAGE_SELF) -> float:
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(scope).ru_maxrss * unit_bytes / 1e6


def print_timing(run: Callable[[], Any], repeat_count: int) -> None:
    """Print the best time of `run` as JSON, with the fields of `harness.PeerTiming`."""
    timings = []
    for _ in range(repeat_count):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        run()
        timings.append((time.perf_counter() - wall_start, time.process_time() - cpu_start))
    seconds, cpu_seconds = map(min, zip(*timings, strict=True))
    timing = {"seconds": seconds, "cpu_seconds": cpu_seconds, "megabytes": get_peak_megabytes()}
    print(json.dumps(timing))
