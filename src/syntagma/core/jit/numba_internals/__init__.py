"""Every use of Numba's private API. On any version but the tested one, the public API serves."""

from collections.abc import Callable
from functools import cache, cached_property
from importlib import metadata
from typing import Any, cast

TESTED_VERSION = "0.68."


@cache
def is_supported() -> bool:
    """Return whether the installed Numba is the tested version, without importing it."""
    return metadata.version("numba").startswith(TESTED_VERSION)


def get_unmanaged_options() -> dict[str, bool]:
    """Return the `njit` options that turn reference counting off, which only saves time."""
    return {"_nrt": False} if is_supported() else {}


def define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """As `numba.extending.intrinsic`, but without importing Numba until a kernel is compiled."""
    if is_supported():
        return _LazyIntrinsic(definition)
    from numba.extending import intrinsic

    return cast(Callable[..., Any], intrinsic(definition))


class _LazyIntrinsic:
    def __init__(self, definition: Callable[..., Any]) -> None:
        self.__wrapped__ = definition

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.__wrapped__.__name__} can only be called from a kernel")

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target
        from numba.extending import intrinsic

        # The typing context holds only a weak reference.
        self._intrinsic = intrinsic(self.__wrapped__)
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(self._intrinsic)
