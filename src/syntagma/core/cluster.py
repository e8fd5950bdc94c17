"""A `concurrent.futures.Executor` backed by a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from types import SimpleNamespace
from typing import Any

from syntagma.core.errors import InputError, format_values
from syntagma.core.extras import import_extra

TIMEOUT_SECONDS = 5

# Shards carry their data, so Dask's warning about large tasks does not apply.
_DASK_CONFIG = {"distributed.admin.large-graph-warning-threshold": "4GB"}


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler for the duration of a ``with`` block.

    Parameters
    ----------
    address : str
        The scheduler's address, such as ``"tcp://host:8786"``. The scheduler and its workers
        need the same version of Syntagma as this process.

    Returns
    -------
    context manager of concurrent.futures.Executor
        The executor to pass as ``executor=``.
    """
    distributed = import_extra("distributed", "dask", "a cluster")
    from dask import config

    try:
        client = distributed.Client(address, timeout=TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot connect to a Dask scheduler at {address}: {error}") from error
    with client, config.set(_DASK_CONFIG):
        _wait_for_worker(client, address)
        _check_versions(client, address)
        try:
            yield _BufferExecutor(client.get_executor(pure=False))
        except (CancelledError, distributed.KilledWorker) as error:
            raise InputError(
                f"the cluster at {address} cancelled the tasks: its scheduler stopped, "
                "or workers were killed repeatedly, usually for lack of memory"
            ) from error


class _BufferExecutor(Executor):
    """Sends tasks and results as arrays, which Dask forwards without copying or unpickling them."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        buffers = _serialise(partial(function, *args, **kwargs))
        return self._executor.submit(partial(_run_task, buffers))


class _BufferedResult:
    """Is unpickled as `value` itself."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _deserialise, (_serialise(self._value),)


def _run_task(buffers: list[Any]) -> _BufferedResult:
    return _BufferedResult(_deserialise(buffers)())


def _serialise(value: object) -> list[Any]:
    """Pickle `value` in chunks. Long strings of bytes become chunks without a copy."""
    import numpy as np
    from cloudpickle import Pickler

    chunks: list[bytes] = []
    Pickler(SimpleNamespace(write=chunks.append)).dump(value)
    return [np.frombuffer(chunk, np.uint8) for chunk in chunks]


def _deserialise(buffers: list[Any]) -> Any:
    return pickle.loads(b"".join(buffers))


def _wait_for_worker(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
    except TimeoutError as error:
        hint = f"start one with `dask worker {address}`"
        raise InputError(f"the cluster at {address} has no workers; {hint}") from error


def _check_versions(client: Any, address: str) -> None:
    local_version = version("syntagma")
    remote_versions = client.run(version, "syntagma", on_error="return")
    try:
        remote_versions[address] = client.run_on_scheduler(version, "syntagma")
    except PackageNotFoundError:
        remote_versions[address] = None
    mismatched = [node for node, remote in remote_versions.items() if remote != local_version]
    if mismatched:
        raise InputError(
            f"install Syntagma {local_version}, the local version, at {format_values(mismatched)}"
        )
