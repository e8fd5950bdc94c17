"""A child process as a live system, over a protocol of one output line for each input line."""

import os
import selectors
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Annotated, Self

from syntagma.core.errors import InputError, quote_value
from syntagma.core.signals import clean_up_on_signal
from syntagma.core.validation import check_range

TimeoutOption = Annotated[float, "Seconds to wait for each line from the system."]
RestartOption = Annotated[bool, "Reset the system by starting it again."]

DEFAULT_TIMEOUT = 10.0
MAX_LINE_BYTES = 1 << 16

_RESET_LINE, _RESET_REPLY = "RESET", "OK"
_MAX_TIMEOUT = 86_400
_EXIT_TIMEOUT = 1.0


class ProcessSystem:
    """A system that is a child process. Use it in a `with` block, which ends the process.

    Parameters
    ----------
    command : str or sequence of str
        The program and its arguments. A string is split as by a shell, but no shell runs it.
    timeout : float, default=10
        The seconds to wait for each line.
    restart : bool, default=False
        Reset by starting the program again, instead of sending the line `RESET`.
    """

    def __init__(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = DEFAULT_TIMEOUT,
        restart: bool = False,
    ) -> None:
        check_range("timeout", timeout, 0.001, _MAX_TIMEOUT)
        try:
            self._arguments = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise InputError(f"`system` is not a valid command: {error}") from error
        if not self._arguments:
            raise InputError("`system` is an empty command")
        self._timeout, self._should_restart = timeout, restart
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()

    def reset(self) -> None:
        """Return to the initial state."""
        if self._should_restart:
            self.close()
        elif (reply := self._exchange_line(_RESET_LINE)).upper() != _RESET_REPLY:
            raise InputError(f"it answered {_RESET_LINE} with {quote_value(reply)}, not OK")

    def step(self, symbol: object) -> str:
        """Send one input, and return its output.

        Parameters
        ----------
        symbol : str
            The input line, without a line ending.

        Returns
        -------
        str
            The output line, without surrounding whitespace.
        """
        line = str(symbol)
        if "\n" in line or (line == _RESET_LINE and not self._should_restart):
            raise InputError(f"the line protocol has no input {quote_value(line)}; rename it")
        return self._exchange_line(line)

    def close(self) -> None:
        """End the process and those that it started."""
        self._resources.close()
        self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_process(self) -> subprocess.Popen[bytes]:
        self._stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            process = subprocess.Popen(
                self._arguments,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                start_new_session=True,
            )
        except OSError as error:
            program = quote_value(self._arguments[0])
            raise InputError(f"{program} cannot be started: {error.strerror}") from error
        assert process.stdin
        assert process.stdout
        self._resources.enter_context(process)
        self._resources.enter_context(clean_up_on_signal(lambda: _kill_group(process)))
        self._resources.callback(_stop_process, process)
        self._selector = self._resources.enter_context(selectors.DefaultSelector())
        self._selector.register(process.stdout, selectors.EVENT_READ)
        # A child that does not read must cause a timeout, not block a write.
        os.set_blocking(process.stdin.fileno(), False)
        return process

    def _exchange_line(self, line: str) -> str:
        process = self._process = self._process or self._start_process()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):  # Reading reports the exit.
            process.stdin.write(f"{line}\n".encode())
        deadline, data = time.monotonic() + self._timeout, b""
        while b"\n" not in data:
            if not self._selector.select(deadline - time.monotonic()):
                limit = f"the `timeout` of {self._timeout:g} s"
                raise InputError(f"it flushed no line within {limit}")
            if not (chunk := process.stdout.read(MAX_LINE_BYTES)):
                raise InputError(self._describe_exit(process))
            if len(data := data + chunk) > MAX_LINE_BYTES:
                raise InputError(f"its line exceeds the limit of {MAX_LINE_BYTES:,} bytes")
        reply, _, excess = data.decode(errors="backslashreplace").partition("\n")
        if excess:
            raise InputError(f"it printed more than one line, first {quote_value(reply)}")
        return reply.strip()

    def _describe_exit(self, process: subprocess.Popen[bytes]) -> str:
        try:
            status = process.wait(_EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            return "it closed its stdout"
        termination = f"exit status {status}" if status >= 0 else f"signal {-status}"
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - MAX_LINE_BYTES))
        lines = self._stderr.read().decode(errors="replace").strip().splitlines()
        return f"{termination}, {quote_value(lines[-1], 200)}" if lines else termination


def _stop_process(process: subprocess.Popen[bytes]) -> None:
    """Close stdin so that the child can exit by itself, and then kill what remains."""
    assert process.stdin
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_EXIT_TIMEOUT)
    _kill_group(process)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
