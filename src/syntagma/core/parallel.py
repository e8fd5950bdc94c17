"""Deterministic parallel map over blocks of work, on a thread pool or any executor."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import batched, chain, groupby, islice
from threading import Event
from typing import Annotated

from syntagma.core.memory import MAX_PENDING_BYTES
from syntagma.core.progress import Progress, run_in_background
from syntagma.core.validation import check_range

ExecutorOption = Annotated[Executor | None, "A Dask scheduler whose workers run the tasks."]

# An executor does not report its worker count, so this constant bounds the memory in use.
_MAX_PENDING_SHARDS = 32
_MIN_SHARD_COUNT, _MAX_BLOCKS_PER_SHARD = 16, 16
_ITEMS_PER_BLOCK = 4
# The working memory of a block whose caller gives no estimate.
_DEFAULT_BLOCK_BYTES = 16 << 20

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Limit the number of threads inside a ``with`` block. Results do not depend on it.

    Parameters
    ----------
    count : int or None
        Maximum number of threads, at least 1. ``None`` uses all cores, which is the default
        outside the block.

    Returns
    -------
    context manager
        Restores the previous limit on exit.
    """
    check_range("count", count, 1)
    with _thread_limit.set(count):
        yield


def get_thread_count() -> int:
    return _thread_limit.get() or os.process_cpu_count() or 1


def split_range(length: int, block_size: int) -> list[slice]:
    """Split `range(length)` into consecutive blocks of at most `block_size`."""
    return [slice(start, min(start + block_size, length)) for start in range(0, length, block_size)]


def choose_shard_size(block_count: int) -> int:
    """Return a `blocks_per_shard` for short blocks, which leaves enough shards to balance."""
    return min(max(block_count // _MIN_SHARD_COUNT, 1), _MAX_BLOCKS_PER_SHARD)


def map_blocks[Block, Result](
    function: Callable[[Block], Result],
    blocks: Iterable[Block],
    executor: Executor | None = None,
    *,
    blocks_per_shard: int = 1,
    estimate_memory: Callable[[Block], int] = lambda _: _DEFAULT_BLOCK_BYTES,
) -> Iterator[Result]:
    """Yield `function(block)` for each block, in order, with a bounded number pending.

    `estimate_memory` returns the peak bytes of one call. Threads stay idle rather than let the sum
    exceed `MAX_PENDING_BYTES`. A call on a pool thread starts no further threads.

    With an `executor`, `function` and the blocks must be picklable, and `function` idempotent.
    Each task costs Dask several milliseconds, which `blocks_per_shard` amortises.
    """
    if executor is not None:
        shards = batched(blocks, blocks_per_shard, strict=False)
        tasks = ((partial(_run_shard, function, shard), 0) for shard in shards)
        for results in _run_in_order(executor, tasks, _MAX_PENDING_SHARDS):
            yield from results
        return
    for runs_alone, group in groupby(blocks, lambda b: 2 * estimate_memory(b) > MAX_PENDING_BYTES):
        if runs_alone:
            yield from map(function, group)
        else:
            yield from _map_on_threads(function, group, estimate_memory)


def run_blocks(function: Callable[[slice], object], blocks: list[slice]) -> None:
    """Call `function` on every block for its side effects; blocks must write disjoint rows."""
    for _ in map_blocks(function, blocks):
        pass


def map_items[Item, Result](
    description: str, function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Map `function` over items that take milliseconds each, on threads, with a progress bar."""

    def process_block(block: slice) -> list[Result]:
        return [function(item) for item in items[block]]

    results: list[Result] = []
    with Progress(description, len(items)) as progress:
        for block_results in map_blocks(process_block, split_range(len(items), _ITEMS_PER_BLOCK)):
            results += block_results
            progress.advance(len(block_results))
    return results


def _run_shard[Block, Result](
    function: Callable[[Block], Result], blocks: Iterable[Block], cancel_event: Event | None = None
) -> list[Result]:
    """Run on one thread, because the pool or the executor controls the concurrency."""
    with use_threads(1), run_in_background(cancel_event or Event()):
        return list(map(function, blocks))


def _map_on_threads[Block, Result](
    function: Callable[[Block], Result],
    blocks: Iterator[Block],
    estimate_memory: Callable[[Block], int],
) -> Iterator[Result]:
    worker_count = get_thread_count()
    first_blocks = list(islice(blocks, 2))
    is_serial = worker_count == 1 or len(first_blocks) < 2
    # An exhausted iterator releases its list, and with it those blocks.
    blocks = chain(iter(first_blocks), blocks)
    del first_blocks
    if is_serial:
        yield from map(function, blocks)
        return

    cancel_event = Event()
    tasks = (
        (partial(_run_shard, function, [block], cancel_event), estimate_memory(block))
        for block in blocks
    )
    with ThreadPoolExecutor(worker_count) as pool:
        try:
            yield from chain.from_iterable(_run_in_order(pool, tasks, worker_count + 1))
        finally:
            # After an interrupt or an error, running blocks stop at their next progress update.
            cancel_event.set()


def _run_in_order[Result](
    executor: Executor, tasks: Iterable[tuple[Callable[[], Result], int]], max_pending: int
) -> Iterator[Result]:
    """Each task comes with the bytes that it needs in this process."""
    pending: deque[Future[Result]] = deque()
    byte_counts: deque[int] = deque()
    try:
        for task, byte_count in tasks:
            byte_counts.append(byte_count)
            while pending and sum(byte_counts) > MAX_PENDING_BYTES:
                byte_counts.popleft()
                yield pending.popleft().result()
            pending.append(executor.submit(task))
            if len(pending) == max_pending:
                byte_counts.popleft()
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
