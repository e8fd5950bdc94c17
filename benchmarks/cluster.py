"""The speed-up of each clustered job with two one-thread Dask workers on loopback.

Wall times need an idle machine. The CPU seconds of the client and the scheduler show the share of
a job that more workers cannot shorten.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import syntagma
from benchmarks.harness import (
    Case,
    Entry,
    Measurement,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
)
from syntagma import automata, logs, maps, ngrams, syntax, trees, words
from syntagma.core.io import files

_MIN_SPEED_UP = 1.6
_WARM_UP_SCALE = 0.01
_TIMEOUT_SECONDS = 120
_LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
_LOG, _TEXT = "logs/templates/Mac-full.log.xz", "words/wikipedia-vital-5m.txt.gz"
_BLOCK_BYTES = 16_700_000

# From the fraction of the full input to a function that takes `executor=`, which alone is timed.
type Job = Callable[[float], Callable[..., object]]


@cache
def _write_input(name: str, byte_count: float) -> Path:
    """Write the lines of a data file, repeated up to `byte_count`."""
    data = files.read_bytes(get_data_path(name))
    data = (data * int(byte_count // len(data) + 1))[: int(byte_count)].rpartition(b"\n")[0]
    path = get_scratch_directory(f"cluster-{os.getpid()}") / f"{len(data)}-{Path(name).stem}"
    path.write_bytes(data + b"\n")
    return path


def _prepare_compression(level: int, block_count: int, scale: float) -> Callable[..., object]:
    path = _write_input(_LOG, scale * block_count * _BLOCK_BYTES)
    return partial(syntagma.compress_file, path, f"{path}.{level}.synz", level=level)


def _prepare_decompression(level: int, block_count: int, scale: float) -> Callable[..., object]:
    archive = syntagma.compress(_write_input(_LOG, scale * _BLOCK_BYTES).read_bytes(), level=level)
    path = get_scratch_directory(f"cluster-{os.getpid()}") / f"{level}-{scale}.synz"
    path.write_bytes(archive * block_count)
    return partial(syntagma.decompress_file, path, os.devnull)


def _prepare_distance(scale: float) -> Callable[..., object]:
    forest = trees.read(get_data_path("trees/gum_six_genres_nowords.ptb"))
    return partial(trees.distance_matrix, forest.select(slice(0, int(scale * 1200))))


def _prepare_learning(area: Any, name: str, byte_count: int, scale: float) -> Callable[..., object]:
    path = _write_input(name, scale * byte_count)
    return lambda executor: area.learn(area.read(path), executor=executor)


def _prepare_map(scale: float) -> Callable[..., object]:
    rows = np.random.default_rng(0).normal(size=(int(scale * 200_000), 50))
    return partial(maps.learn, rows, size="50x50", epochs=5)


def _prepare_parsing(scale: float) -> Callable[..., object]:
    log = logs.read(_write_input(_LOG, scale * 200_000_000))
    templates = logs.learn(list(islice(log, 20_000)))

    def format_rows(executor: Executor | None) -> None:
        for part in templates.stream_rows(log, executor=executor).parts:
            part.format_lines()

    return format_rows


def _prepare_templates(scale: float) -> Callable[..., object]:
    return partial(logs.learn, logs.read(_write_input(_LOG, scale * 200_000_000)))


def _prepare_sessions(scale: float) -> Callable[..., object]:
    return partial(automata.read, _write_input("logs/raw/hdfs-generated.log.xz", scale * 10**8))


def _prepare_sentences(scale: float) -> Callable[..., object]:
    treebank = syntax.read(get_data_path("trees/en_ewt-ud-dev.conllu.xz"))
    model = syntax.learn(treebank[: int(scale * len(treebank))])
    path = _write_input(_TEXT, scale * 16_000_000)
    return lambda executor: str(model.predict(syntax.read(path), executor=executor))


JOBS: dict[str, Job] = {
    "compress --level 1": partial(_prepare_compression, 1, 24),
    "compress --level 2": partial(_prepare_compression, 2, 4),
    "compress --level 3": partial(_prepare_compression, 3, 4),
    "decompress, level 1": partial(_prepare_decompression, 1, 24),
    "decompress, level 2": partial(_prepare_decompression, 2, 4),
    "distance": _prepare_distance,
    "learn words": partial(_prepare_learning, words, _TEXT, 64_000_000),
    "learn ngram": partial(_prepare_learning, ngrams, _TEXT, 32_000_000),
    "learn trees": partial(_prepare_learning, trees, "trees/inex05.train.tree", 10_000_000),
    "learn map": _prepare_map,
    "learn templates": _prepare_templates,
    "predict with templates": _prepare_parsing,
    "sessions of a raw log": _prepare_sessions,
    "predict with a syntax model": _prepare_sentences,
}


@contextmanager
def _start_dask(*arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def _wait_for_address(scheduler_file: Path) -> str:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}")):
        if time.monotonic() > deadline:
            raise TimeoutError("the Dask scheduler did not start")
        time.sleep(0.05)
    return str(json.loads(scheduler_file.read_text())["address"])


def _load_kernels(names: Sequence[str]) -> None:
    with syntagma.use_threads(1):
        for name in names:
            JOBS[name](_WARM_UP_SCALE)(executor=None)


def _time_job(
    run: Callable[..., object], executor: Executor | None, groups: dict[str, list[int]]
) -> Quality:
    """Return the wall seconds of `run`, and the CPU seconds of each group of process ids."""
    import psutil

    def read_clocks() -> Quality:
        return {"wall": time.perf_counter()} | {
            name: sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)
            for name, pids in groups.items()
        }

    start = read_clocks()
    run(executor=executor)
    return {name: seconds - start[name] for name, seconds in read_clocks().items()}


def _measure_jobs(names: Sequence[str]) -> Quality:
    """Time each job locally, on two workers, and on one."""
    from distributed import Client

    directory = get_scratch_directory("cluster")
    scheduler_file = directory / "scheduler.json"
    result: Quality = {}
    with ExitStack() as stack:
        start = stack.enter_context
        scheduler = start(_start_dask("scheduler", "--port", 0, "--scheduler-file", scheduler_file))
        address = _wait_for_address(scheduler_file)
        options = "--no-nanny", "--nthreads", 1, "--local-directory", directory
        workers = [start(_start_dask("worker", address, *options)) for _ in range(2)]
        client = start(Client(address, set_as_default=False))
        client.wait_for_workers(len(workers), timeout=_TIMEOUT_SECONDS)
        _load_kernels(names)
        worker_addresses = list(client.nthreads())
        for worker in worker_addresses:
            client.submit(_load_kernels, names, workers=worker, pure=False).result()
        runs = {name: JOBS[name](1) for name in names}
        executor = start(syntagma.cluster(address))
        groups = {
            "client": [os.getpid()],
            "scheduler": [scheduler.pid],
            "workers": [worker.pid for worker in workers],
        }

        def time_jobs(mode: str, executor: Executor | None) -> None:
            for name, run in runs.items():
                for key, seconds in _time_job(run, executor, groups).items():
                    result[f"{name}|{mode} {key}"] = seconds

        time_jobs("local", None)
        time_jobs("two", executor)
        client.retire_workers(worker_addresses[:1], close_workers=False)
        time_jobs("one", executor)
    return result


def _compute_speed_up(measurement: Measurement, name: str, baseline: str) -> float:
    return measurement.quality[f"{name}|{baseline} wall"] / measurement.quality[f"{name}|two wall"]


def _build_table(results: Sequence[Measurement]) -> list[list[Any]]:
    [measurement] = results
    columns = {
        "Local, s": "local wall",
        "One worker, s": "one wall",
        "Two workers, s": "two wall",
        "Local CPU s": "local client",
        "Client CPU s": "two client",
        "Scheduler CPU s": "two scheduler",
        "Workers' CPU s": "two workers",
    }
    rows = [
        [
            name,
            *(_compute_speed_up(measurement, name, baseline) for baseline in ("local", "one")),
            *(measurement.quality[f"{name}|{key}"] for key in columns.values()),
        ]
        for name in dict.fromkeys(key.partition("|")[0] for key in measurement.quality)
    ]
    return [["Job", "Over local", "Over one worker", *columns], *rows]


def _make_target(name: str) -> Target:
    return Target(
        f"{name} is {_MIN_SPEED_UP} times as fast as on one local thread",
        lambda measurement: _compute_speed_up(measurement, name, "local") >= _MIN_SPEED_UP,
    )


_ENTRY = Entry(
    "all jobs", lambda: list(JOBS), _measure_jobs, lambda _, result: result, False, repeat_count=1
)
CASES = [
    Case(
        "Two Dask workers on loopback",
        [_ENTRY],
        list(map(_make_target, JOBS)),
        needs_data=True,
        table=_build_table,
    )
]
