"""Decorators that compile a function with Numba on first use, and cache its machine code."""

import os
import threading
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, cast

from syntagma.core.jit import numba_internals
from syntagma.core.jit.fingerprint import compute_fingerprint
from syntagma.core.progress import print_notice

_dispatcher_lock = threading.Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function`. It releases the GIL, so it can run on a thread pool."""
    return cast(Function, _LazyDispatcher(function))


def tight_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `kernel` that allocates and returns no array, without reference counting.

    In a small function that takes arrays, reference counting can cost more than the work.
    """
    return cast(Function, _LazyDispatcher(function, counts_references=False))


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `tight_kernel` that is always inlined, as a call passes 7 words for each array."""
    dispatcher = _LazyDispatcher(function, counts_references=False)
    dispatcher.jit_options["forceinline"] = True
    return cast(Function, dispatcher)


class _LazyDispatcher:
    """A proxy for Numba's dispatcher, so that importing an area does not import Numba."""

    def __init__(self, function: Callable[..., Any], *, counts_references: bool = True) -> None:
        update_wrapper(self, function)
        self.jit_options = {"nogil": True, "error_model": "numpy"}
        if not counts_references:
            self.jit_options |= numba_internals.get_unmanaged_options()
        self._function = function
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self.get_dispatcher())(*arguments)

    def get_dispatcher(self) -> Any:
        """Return the dispatcher for calls from Python."""
        with _dispatcher_lock:
            if self._dispatcher is None:
                self._dispatcher = self._create_dispatcher()
        return self._dispatcher

    @cached_property
    def callee_dispatcher(self) -> Any:
        """The dispatcher for calls from other kernels."""
        if not numba_internals.is_supported():
            return self.get_dispatcher()
        from syntagma.core.jit.numba_internals.compiler import create_callee_dispatcher

        return create_callee_dispatcher(self._function, self.jit_options)

    def _create_dispatcher(self) -> Any:
        numba = _import_numba()
        cache_root = get_cache_directory()
        # Numba's own key misses changes to callees and constants that other files define.
        cache_name = f"{self._function.__name__}-{compute_fingerprint(self)}"
        cache_path = cache_root and cache_root / cache_name
        if numba_internals.is_supported():
            from syntagma.core.jit.numba_internals.compiler import create_entry_dispatcher

            return create_entry_dispatcher(self._function, self.jit_options, cache_path)
        is_writable = cache_root is not None and os.access(cache_root, os.W_OK)
        default_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_path)
        try:
            return numba.njit(cache=is_writable, **self.jit_options)(self._function)
        finally:
            numba.config.CACHE_DIR = default_directory


@cache
def _import_numba() -> Any:
    """Import Numba, and register the proxy type and the first-compilation notice with it."""
    import numba
    from numba.core import event
    from numba.extending import typeof_impl

    class CompilationListener(event.Listener):  # type: ignore[misc]
        has_notified = False

        def on_start(self, compile_event: Any) -> None:
            module_name = compile_event.data["dispatcher"].py_func.__module__
            if module_name.startswith("syntagma.") and not self.has_notified:
                self.has_notified = True
                print_notice("Compiling for this machine. Later runs skip this step.")

        def on_end(self, compile_event: Any) -> None:
            pass

    event.register("numba:compile", CompilationListener())
    typeof_impl.register(_LazyDispatcher, lambda proxy, _: numba.typeof(proxy.callee_dispatcher))
    return numba


@cache
def get_cache_directory() -> Path | None:
    """Return the directory of the kernel cache, or `None` if it cannot be created."""
    try:
        parent = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
        directory = Path(parent or Path.home() / ".cache", "syntagma")
        directory.mkdir(parents=True, exist_ok=True)
    except OSError, RuntimeError:
        return None
    return directory
