"""Progress bars, notices and cancellation. Output goes to stderr, and only on a terminal."""

import math
import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TYPE_CHECKING, Self

from syntagma.core.errors import escape_control_characters

if TYPE_CHECKING:
    import rich.progress

_DISPLAY_DELAY_SECONDS = 0.3

_cancel_event: ContextVar[Event | None] = ContextVar("cancel_event", default=None)


@contextmanager
def run_in_background(cancel_event: Event) -> Iterator[None]:
    """Hide progress bars in the block; `Progress.advance()` raises once `cancel_event` is set."""
    with _cancel_event.set(cancel_event):
        yield


def print_notice(message: str) -> None:
    if _is_terminal():
        print(escape_control_characters(message), file=sys.stderr)


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


class Progress:
    """A progress bar that appears after a short delay, and is erased on exit."""

    def __init__(self, description: str, total: float | None = None) -> None:
        self._description = escape_control_characters(description)
        self._total = total
        self._completed = 0.0
        is_visible = _is_terminal() and _cancel_event.get() is None
        self._display_time = time.monotonic() + _DISPLAY_DELAY_SECONDS if is_visible else math.inf
        self._bar: rich.progress.Progress | None = None

    def advance(self, amount: float = 1, detail: str = "") -> None:
        """Add `amount` to the completed work. This is also the cancellation point of workers."""
        if (cancel_event := _cancel_event.get()) and cancel_event.is_set():
            raise CancelledError
        self._completed += amount
        if time.monotonic() >= self._display_time:
            self._bar = self._bar or self._start_bar()
            detail = escape_control_characters(detail)
            self._bar.update(self._bar.task_ids[0], completed=self._completed, detail=detail)

    def _start_bar(self) -> rich.progress.Progress:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(self._description, total=self._total, detail="")
        bar.start()
        # SIGINT terminates a command immediately, so a hidden cursor would never be restored.
        bar.console.show_cursor()
        return bar

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
