"""The memory limits of one large allocation, and of the blocks that threads process at once."""

import os
from functools import cache

from syntagma.core.errors import InputError

# With the interpreter, Numba and the blocks being read and written, a process stays under 1 GB.
MAX_PENDING_BYTES = 640 << 20

_GIB = 2**30
_MAX_BYTES = 8 * _GIB


@cache
def get_memory_limit() -> int:
    """Return the bytes that one operation may use: half of physical memory, at most 8 GiB."""
    if not hasattr(os, "sysconf"):
        return _MAX_BYTES
    physical_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(_MAX_BYTES, physical_bytes // 2)


def check_memory(byte_count: float, description: str, hint: str = "") -> None:
    """Raise `InputError` if `byte_count` exceeds the limit; `description` names what needs it."""
    limit = get_memory_limit()
    if byte_count > limit:
        message = (
            f"{description} needs {byte_count / _GIB:,.1f} GiB, "
            f"past the limit of {limit / _GIB:.1f} GiB of memory"
        )
        raise InputError(f"{message}; {hint}" if hint else message)
