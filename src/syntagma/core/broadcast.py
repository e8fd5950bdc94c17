"""Mapping a large function, such as a model's method, without sending it with every shard.

An executor can neither address a worker nor tell how many it has. So workers cache the function by
its digest, and only a few shards carry it: more for as long as other shards report a cache miss.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from hashlib import sha256
from itertools import batched
from threading import Lock
from typing import Any

from syntagma.core.parallel import map_blocks

_BATCH_BLOCKS = 128
_MIN_CARRIERS, _CARRIER_GROWTH = 2, 4

# A worker retains only the last function, which bounds its memory.
_cached_functions: dict[bytes, Callable[[Any], Any]] = {}
_cache_lock = Lock()


def map_with_broadcast[Block, Result](
    function: Callable[[Block], Result],
    blocks: Iterable[Block],
    executor: Executor | None,
    block_bytes: int = 0,
) -> Iterator[Result]:
    """As `map_blocks`, but each worker process of `executor` unpickles `function` only once.

    `block_bytes` is the peak memory of one call, which bounds the number of local threads.
    """
    if executor is None:
        yield from map_blocks(function, blocks, estimate_memory=lambda _: block_bytes)
        return
    payload = pickle.dumps(function)
    digest, carrier_count = sha256(payload).digest(), _MIN_CARRIERS
    for batch in batched(blocks, _BATCH_BLOCKS, strict=False):
        results: dict[int, Result] = {}
        while pending := [index for index in range(len(batch)) if index not in results]:
            tasks = (
                (digest, payload if rank < carrier_count else None, batch[index])
                for rank, index in enumerate(pending)
            )
            for index, hits in zip(pending, map_blocks(_call_cached, tasks, executor), strict=True):
                results |= {index: hits[0]} if hits else {}
            has_misses = len(results) < len(batch)
            carrier_count = max(_CARRIER_GROWTH * carrier_count, _MIN_CARRIERS) if has_misses else 0
        yield from (results[index] for index in range(len(batch)))


def _call_cached(task: tuple[bytes, bytes | None, Any]) -> list[Any]:
    """Return a list of the result for a block, which is empty on a cache miss."""
    digest, payload, block = task
    with _cache_lock:
        if payload and digest not in _cached_functions:
            _cached_functions.clear()
            _cached_functions[digest] = pickle.loads(payload)
        function = _cached_functions.get(digest)
    return [function(block)] if function else []
