"""The interface of a live system, and the error for one that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from syntagma.core.errors import InputError, quote_value
from syntagma.core.symbols import Symbol

type IOTrace = list[tuple[Symbol, Symbol]]


class System(Protocol):
    """A system under learning."""

    def reset(self) -> object:
        """Return to the initial state."""

    def step(self, symbol: Any, /) -> object:
        """Send one input, and return its output."""


class QueryError(InputError):
    """A live system crashed, timed out or was not deterministic.

    Parameters
    ----------
    message : str
        The failure, and the inputs that show it.
    trace : list of symbols
        Those inputs, from the last reset. Also an attribute.
    observations : list of lists of (input, output)
        Every trace observed so far, which `learn_active` accepts as `traces`. Also an attribute.
    """

    def __init__(self, message: str, trace: list[Symbol], observations: list[IOTrace]) -> None:
        super().__init__(message)
        self.trace = trace
        self.observations = observations


class _AalpyAdapter:
    """Adapts AALpy's `SUL`, which brackets each trace with `pre()` and `post()`."""

    def __init__(self, system: Any) -> None:
        self._system, self._is_open = system, False
        self.step = system.step

    def reset(self) -> None:
        self.close()
        self._system.pre()
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._system.post()


@contextmanager
def adapt_system(system: Any) -> Iterator[System]:
    """Yield `system` as a `System`."""
    if all(hasattr(system, name) for name in ("reset", "step")):
        yield system
    elif all(hasattr(system, name) for name in ("pre", "post", "step")):
        adapter = _AalpyAdapter(system)
        try:
            yield adapter
        finally:
            adapter.close()
    else:
        raise InputError(
            f"`system` must have the methods reset and step, got {quote_value(repr(system))}"
        )
