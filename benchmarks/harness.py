"""Benchmark cases, and the measurement of one entry of a case."""

import importlib
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from benchmarks.peers.timing import get_peak_megabytes
from syntagma import use_threads

Quality = dict[str, float]

SCRATCH_VARIABLE = "SYNTAGMA_BENCHMARK_SCRATCH"


@dataclass(frozen=True)
class Entry:
    """One implementation. Only `run` is timed: it gets `prepare`'s result, and `evaluate` both."""

    name: str
    prepare: Callable[[], Any]
    run: Callable[[Any], Any]
    evaluate: Callable[[Any, Any], Quality] = lambda data, result: {}
    # Without this, the first run would count loading the compiled kernels.
    warm_up: bool = True
    repeat_count: int = 3
    thread_count: int = 1
    # Report the memory of the commands that `run` starts, and not that of the process around them.
    whole_process: bool = False


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float
    quality: Quality


@dataclass(frozen=True)
class PeerTiming:
    """What a peer script measured in its own environment. It replaces the harness's timing."""

    seconds: float
    cpu_seconds: float
    megabytes: float


class MissingPeerError(Exception):
    """A peer is not installed, or its environment cannot be built."""


@dataclass(frozen=True)
class SkippedMeasurement:
    """The row of a missing peer. A target that reads it is skipped too."""

    reason: str

    def __getattr__(self, name: str) -> Any:
        if name in Measurement.__dataclass_fields__:
            raise MissingPeerError(self.reason)
        raise AttributeError(name)


@dataclass(frozen=True)
class Target:
    """`is_met` gets one measurement per entry."""

    text: str
    is_met: Callable[..., bool]


@dataclass(frozen=True)
class Case:
    """Entries that do the same work. Times are compared with the first."""

    title: str
    entries: Sequence[Entry]
    targets: Sequence[Target] = ()
    needs_data: bool = False
    # A header and rows made from the measurements, in place of a row for each entry.
    table: Callable[[Sequence[Measurement]], list[list[Any]]] | None = None


def get_data_path(name: str) -> Path:
    return Path(os.environ["SYNTAGMA_DATA"], name)


def get_scratch_directory(name: str) -> Path:
    """A directory that the entries of a run share. It is deleted when the run ends."""
    directory = Path(os.environ[SCRATCH_VARIABLE], name)
    directory.mkdir(exist_ok=True)
    return directory


def run_command(*arguments: object, **environment: str) -> str:
    """Run the command line as a whole process, and return what it prints."""
    return subprocess.run(
        [Path(sys.executable).with_name("syntagma"), *map(str, arguments)],
        env=os.environ | environment,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout


def run_peer_script(name: str, *arguments: object) -> PeerTiming:
    """Run a script of `benchmarks/peers` in the environment that its inline metadata declares."""
    script = Path(__file__).with_name("peers") / f"run_{name}.py"
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        raise MissingPeerError(f"{name} needs uv to build its environment")
    if subprocess.run([uv, "sync", "--script", script], capture_output=True).returncode:
        raise MissingPeerError(f"the environment of {name} cannot be built")
    command_line = [uv, "run", "--quiet", "--script", script, *map(str, arguments)]
    return PeerTiming(**json.loads(subprocess.check_output(command_line)))


def measure_entry(area: str, case_index: int, entry_index: int) -> Measurement | SkippedMeasurement:
    """The best of an entry's repeats. Call it in a fresh process, for the sake of peak memory."""
    entry = importlib.import_module(f"benchmarks.{area}").CASES[case_index].entries[entry_index]
    try:
        return _time_entry(entry)
    except ModuleNotFoundError as error:
        if str(error.name).startswith(("syntagma", "benchmarks", "reproductions")):
            raise
        return SkippedMeasurement(f"{error.name} is not installed")
    except MissingPeerError as error:
        return SkippedMeasurement(str(error))


def _time_entry(entry: Entry) -> Measurement:
    with use_threads(entry.thread_count):
        data = entry.prepare()
        if entry.warm_up:
            entry.run(data)
        timings = []
        for _ in range(entry.repeat_count):
            result = None  # Free the last result before making the next.
            wall, cpu = time.perf_counter(), _get_cpu_seconds()
            result = entry.run(data)
            timings.append((time.perf_counter() - wall, _get_cpu_seconds() - cpu))
        scope = resource.RUSAGE_CHILDREN if entry.whole_process else resource.RUSAGE_SELF
        costs = (*map(min, zip(*timings, strict=True)), get_peak_megabytes(scope))
        if isinstance(result, PeerTiming):
            costs = astuple(result)
        return Measurement(*costs, entry.evaluate(data, result))


def _get_cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
