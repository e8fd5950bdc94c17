"""File modes that keep each output no more readable than the inputs that were read before it.

All inputs of the process count, from any thread, except those read before the innermost scope
began. `provenance` starts a scope with the inputs of one model or data set.
"""

import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import BinaryIO, NamedTuple


class ReadAccess(NamedTuple):
    """Who can read a file, besides its owner."""

    group_id: int
    by_group: bool
    by_others: bool

    @classmethod
    def from_status(cls, status: os.stat_result) -> ReadAccess:
        required = 0o5 if stat.S_ISDIR(status.st_mode) else 0o4
        group_bits, other_bits = status.st_mode >> 3 & required, status.st_mode & required
        return cls(status.st_gid, group_bits == required, other_bits == required)

    def restrict_mode(self, mode: int, group_id: int) -> int:
        """Clear the bits of `mode` that would give a file of `group_id` to further users."""
        by_group, by_others = self.by_group, self.by_others
        if group_id != self.group_id:
            by_group = by_others = by_group and by_others
        return mode & (stat.S_IRWXU | stat.S_IRWXG * by_group | stat.S_IRWXO * by_others)


_clock = itertools.count()
_last_read_times: dict[ReadAccess, int] = {}
# The start time of the scope, and the inputs that it inherits.
_scope: ContextVar[tuple[int, frozenset[ReadAccess]]] = ContextVar(
    "scope", default=(0, frozenset())
)


@contextmanager
def ignore_earlier_inputs(inherited: frozenset[ReadAccess] = frozenset()) -> Iterator[None]:
    """Start a scope for an operation that reads all of its inputs itself, except `inherited`."""
    with _scope.set((next(_clock), inherited)):
        yield


def record_input(source: str | os.PathLike[str] | BinaryIO) -> None:
    """Restrict later outputs to the users who can read `source`."""
    with suppress(OSError):  # An in-memory stream has no descriptor.
        file = source if isinstance(source, str | os.PathLike) else source.fileno()
        status = os.stat(file)  # noqa: PTH116, as `Path` takes no descriptor.
        # The mode of a pipe or terminal says nothing about its data.
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            _last_read_times[ReadAccess.from_status(status)] = next(_clock)


def list_inputs() -> frozenset[ReadAccess]:
    start_time, inherited = _scope.get()
    read_times = _last_read_times.copy()
    return inherited.union(access for access in read_times if read_times[access] >= start_time)


def restrict_to_inputs(mode: int, group_id: int) -> int:
    """Restrict `mode`, for a file of `group_id`, to the users who can read every input."""
    for access in list_inputs():
        mode = access.restrict_mode(mode, group_id)
    return mode
