from concurrent.futures import Executor, Future
from itertools import count

import pytest

from syntagma.core import broadcast
from syntagma.core.broadcast import map_with_broadcast


class RoundRobinExecutor(Executor):
    """Gives each simulated worker its own cache, and counts the tasks that carry the function."""

    def __init__(self, worker_count, monkeypatch):
        self.caches, self.monkeypatch = [{} for _ in range(worker_count)], monkeypatch
        self.task_ids, self.carrier_count = count(), 0

    def submit(self, task):
        cache = self.caches[next(self.task_ids) % len(self.caches)]
        self.monkeypatch.setattr(broadcast, "_cached_functions", cache)
        self.carrier_count += "builtins" in repr(task)
        future = Future()
        future.set_result(task())
        return future


@pytest.mark.parametrize(("worker_count", "max_carriers"), [(1, 2), (2, 2), (7, 10), (32, 42)])
def test_broadcast_sends_function_with_few_shards(worker_count, max_carriers, monkeypatch):
    executor = RoundRobinExecutor(worker_count, monkeypatch)
    assert list(map_with_broadcast(str, range(1000), executor)) == list(map(str, range(1000)))
    assert worker_count <= executor.carrier_count <= max_carriers
    assert list(map_with_broadcast(abs, [-1] * 50, executor)) == [1] * 50
