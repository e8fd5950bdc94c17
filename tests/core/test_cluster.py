"""Work sent to an executor, and to a real Dask scheduler with two workers, all on loopback."""

import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import numpy as np
import pytest

import syntagma
from syntagma import InputError, automata, logs, maps, ngrams, trees, words
from syntagma.compression import registry
from tests.logs import samples

RNG = np.random.default_rng(0)
LINES = [" ".join(f"w{chr(97 + n % 26)}" for n in RNG.zipf(1.3, 12)) for _ in range(400)]
TREES = [f"{{r{{{line[:2]}{{{line[3:5]}}}}}{{{line[6:8]}}}}}" for line in LINES[:150]]
CLASSES = ["early"] * 100 + ["late"] * 300
ROWS = RNG.normal(size=(20_000, 5))
LOG = [samples.FORMATS["log4j"](t, s, m, "INFO") for t, s, _, m in samples.generate_events(40)]
LOG_TEXT = "\n".join(LOG) + "\n"
TEXT = "\n".join(LINES).encode()


def get_model_state(model):
    settings, arrays = model.store()
    return settings, {name: (array.dtype, array.tolist()) for name, array in arrays.items()}


def read_sessions(**options):
    with NamedTemporaryFile("w", suffix=".log") as file:
        print(LOG_TEXT, end="", file=file, flush=True)
        traces = automata.read(file.name, file.name, **options)
    return list(traces), traces.ids, traces.timestamps.tolist(), traces.line_numbers.tolist()


JOBS = {
    "templates": lambda **options: get_model_state(logs.learn(LOG_TEXT, **options)),
    "variables": lambda **options: logs.learn(LOG[:9]).predict_rows(LOG_TEXT, **options),
    "sessions": read_sessions,
    "level 1": lambda **options: syntagma.compress(LOG_TEXT.encode(), level=1, **options),
    "words": lambda **options: get_model_state(words.learn(LINES, dimensions=8, **options)),
    "documents": lambda **options: get_model_state(
        words.learn(LINES, method="lsa", dimensions=8, **options)
    ),
    "ngram": lambda **options: get_model_state(ngrams.learn(LINES, CLASSES, **options)),
    "trees": lambda **options: get_model_state(trees.learn(TREES, CLASSES[:150], k=3, **options)),
    "map": lambda **options: get_model_state(maps.learn(ROWS, size="8x8", epochs=2, **options)),
    "matrix": lambda **options: trees.distance_matrix(TREES, normalise=True, **options).tolist(),
    "pairs": lambda **options: trees.pairs_within(
        TREES, TREES[:70], threshold=1, rename=0.7, **options
    ),
    "compress": lambda **options: syntagma.compress(TEXT, **options),
    "decompress": lambda **options: syntagma.decompress(syntagma.compress(TEXT), **options),
}


@pytest.fixture(autouse=True)
def _use_small_shards(monkeypatch):
    for name, size in {
        "core.io.files._TEXT_BLOCK_BYTES": 1000,
        "logs.io.readers._BLOCK_LENGTH": 1000,
        "logs.io.readers._BLOCKS_PER_SHARD": 2,
        "words.algorithms.blocks._BLOCK_CHARACTERS": 1000,
        "words.algorithms.cooccurrence._SHARD_CHARACTERS": 2000,
        "ngrams.algorithms.trie._SHARD_SYMBOLS": 700,
        "trees.algorithms.counts._SHARD_NODES": 100,
        "trees.edit_distance.tiles._TILE_NODES": 40,
        "trees.edit_distance.tiles._BOUNDED_TILE_NODES": 40,
    }.items():
        monkeypatch.setattr(f"syntagma.{name}", size)
    for name in ("plain", "columns"):
        monkeypatch.setitem(registry.CODECS, name, registry.CODECS[name]._replace(block_bytes=3000))


class CountingExecutor(Executor):
    """Counts submitted shards, and calls `on_second_shard` after the second."""

    def __init__(self, executor, on_second_shard=lambda: None):
        self.executor, self.on_second_shard, self.shard_count = executor, on_second_shard, 0

    def submit(self, task):
        future = self.executor.submit(task)
        self.shard_count += 1
        if self.shard_count == 2:
            self.on_second_shard()
        return future


class Cluster:
    def __init__(self, directory, stack):
        self.directory, self.stack = directory, stack
        scheduler_file = directory / "scheduler.json"
        self.scheduler = self.start_process(
            "scheduler", "--port", "0", "--scheduler-file", scheduler_file
        )
        deadline = time.monotonic() + 120
        while not (scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(scheduler_file.read_text())["address"]

    def start_process(self, *arguments):
        loopback = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        command = [sys.executable, "-m", "dask", *map(str, arguments), *loopback]
        process = subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL)
        self.stack.callback(lambda: (process.kill(), process.wait()))
        return process

    def add_workers(self, count):
        from distributed import Client

        options = "--no-nanny", "--nthreads", "1", "--local-directory", self.directory
        with Client(self.address, set_as_default=False) as client:
            expected_count = len(client.nthreads()) + count
            started = [self.start_process("worker", self.address, *options) for _ in range(count)]
            client.wait_for_workers(expected_count, timeout=120)
        return started


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler without workers."""
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.mark.parametrize("job", JOBS)
def test_executor_matches_local_result(job):
    with ThreadPoolExecutor(3) as pool:
        counting = CountingExecutor(pool)
        assert JOBS[job](executor=counting) == JOBS[job]()
    assert counting.shard_count > 2


def test_cluster_matches_local_result_when_worker_is_killed(cluster):
    worker, _ = cluster.add_workers(2)
    with syntagma.cluster(cluster.address) as executor:
        for name, job in JOBS.items():
            assert job(executor=executor) == job(), name
        # Suspending the worker first ensures that it is killed with an unfinished shard.
        worker.send_signal(signal.SIGSTOP)
        counting = CountingExecutor(executor, lambda: (time.sleep(0.5), worker.kill()))
        assert JOBS["words"](executor=counting) == JOBS["words"]()
        assert worker.poll() == -signal.SIGKILL


def test_cluster_option_matches_local_output_and_errors(cluster, cli, write):
    cluster.add_workers(2)
    cluster_flags = "--cluster", cluster.address
    text, forest = write("text.txt", TEXT), write("trees.txt", "\n".join(TREES))
    table = write("rows.csv", "\n".join(",".join(map(str, row)) for row in ROWS[:300]))
    log = write("app.log", LOG_TEXT)
    inputs = {"words": text, "ngram": text, "trees": forest, "map": table}
    for kind, data in (inputs | {"automaton": log, "templates": log}).items():
        cli("learn", kind, data, "-o", "local.syn")
        cli("learn", kind, data, "-o", "remote.syn", *cluster_flags)
        assert Path("local.syn").read_bytes() == Path("remote.syn").read_bytes()
    assert cli("predict", "local.syn", log, *cluster_flags) == cli("predict", "local.syn", log)
    traces = write("traces.txt", "a b\n")
    assert "only raw logs" in cli.error("learn", "automaton", traces, "-o", "a.syn", *cluster_flags)
    assert cli("distance", forest, *cluster_flags) == cli("distance", forest)
    cli("compress", text, *cluster_flags)
    assert cli("decompress", "text.txt.synz", "-o", "-", *cluster_flags) == TEXT.decode()
    broken = write("broken.txt", "(a (b c))\n" * 3 + "(a (b c)\n")
    arguments = "compress", broken, "--method", "tree-rules"
    assert cli.error(*arguments, *cluster_flags) == cli.error(*arguments)


def test_cluster_reports_missing_idle_or_lost_scheduler(cluster, cli, write, monkeypatch):
    text = write("text.txt", TEXT)
    monkeypatch.setattr("syntagma.core.cluster.TIMEOUT_SECONDS", 2)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening_socket.getsockname()[1]}"
        assert "cannot connect" in cli.error("compress", text, "--cluster", address)
    assert "has no workers" in cli.error("compress", text, "--cluster", cluster.address)
    assert not Path("text.txt.synz").exists()
    cluster.add_workers(1)
    with monkeypatch.context() as patch:
        # This changes the version in this process alone.
        patch.setattr("importlib.metadata.distribution", lambda _: SimpleNamespace(version="9"))
        assert "install Syntagma 9" in cli.error("compress", text, "--cluster", cluster.address)
    with (
        pytest.raises(InputError, match="cancelled the tasks"),
        syntagma.cluster(cluster.address) as executor,
    ):
        JOBS["words"](executor=CountingExecutor(executor, cluster.scheduler.kill))


def test_cluster_without_dask_names_the_extra(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    error = cli.error("compress", write("text.txt", TEXT), "--cluster", "127.0.0.1:1")
    assert "pip install '.[dask]'" in error
