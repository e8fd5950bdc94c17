import threading
import time

import pytest

from syntagma import use_threads
from syntagma.core.memory import MAX_PENDING_BYTES
from syntagma.core.parallel import get_thread_count, map_blocks
from syntagma.core.progress import Progress


def test_map_blocks_cancels_running_blocks_on_interrupt():
    started, finished_blocks = threading.Event(), []

    def process_block(block):
        if block == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        with Progress("Working") as progress:
            for _ in range(60_000):
                time.sleep(0.001)
                progress.advance()
        finished_blocks.append(block)

    with use_threads(2), pytest.raises(KeyboardInterrupt):
        list(map_blocks(process_block, range(5)))
    assert finished_blocks == []


@pytest.mark.parametrize(("fraction", "expected_count"), [(0.3, 3), (2, 1)])
def test_map_blocks_bounds_the_memory_of_running_blocks(fraction, expected_count):
    barrier, running, running_counts = threading.Barrier(expected_count), set(), []

    def process_block(block):
        running.add(block)
        barrier.wait(timeout=60)
        time.sleep(0.005)
        running_counts.append(len(running))
        running.remove(block)
        return block

    with use_threads(64):
        byte_count = fraction * MAX_PENDING_BYTES
        results = map_blocks(process_block, range(12), estimate_memory=lambda _: byte_count)
        assert list(results) == list(range(12))
    assert max(running_counts) == expected_count


def test_map_blocks_starts_no_threads_inside_a_block():
    with use_threads(3):
        assert list(map_blocks(lambda _: get_thread_count(), range(2))) == [1, 1]
        assert list(map_blocks(lambda _: get_thread_count(), range(1))) == [3]
