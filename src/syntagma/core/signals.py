"""Signal handling: immediate termination on SIGINT, and cleanup before termination."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

type _Handler = Callable[[int, FrameType | None], object] | signal.Handlers

_TERMINATION_SIGNALS = [
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def terminate_on_interrupt() -> AbstractContextManager[None]:
    """Let SIGINT terminate the process, because `KeyboardInterrupt` waits for compiled code."""
    return _replace_handlers([signal.SIGINT], signal.default_int_handler, signal.SIG_DFL)


def clean_up_on_signal(callback: Callable[[], object]) -> AbstractContextManager[None]:
    """Inside the block, run `callback` before a signal terminates the process."""

    def handle_signal(signal_number: int, _: FrameType | None) -> None:
        callback()
        signal.signal(signal_number, signal.SIG_DFL)
        signal.raise_signal(signal_number)

    return _replace_handlers(_TERMINATION_SIGNALS, signal.SIG_DFL, handle_signal)


@contextmanager
def _replace_handlers(
    signal_numbers: Iterable[int], default_handler: _Handler, new_handler: _Handler
) -> Iterator[None]:
    """Replace only `default_handler`, so that the host program's own handlers stay installed."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    replaced = [
        number
        for number in signal_numbers
        if is_main_thread and signal.getsignal(number) is default_handler
    ]
    for number in replaced:
        signal.signal(number, new_handler)
    try:
        yield
    finally:
        for number in replaced:
            signal.signal(number, default_handler)
