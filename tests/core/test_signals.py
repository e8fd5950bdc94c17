"""Signals and closed pipes, with the command line in a subprocess."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from syntagma import ngrams


def start_command(directory, *arguments, **streams):
    command = [sys.executable, "-m", "syntagma", *arguments]
    # A test runner in the background may ignore SIGINT, which a subprocess inherits.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, **streams)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_during_write_preserves_output_and_removes_temp_file(tmp_path, name):
    if name == "SIGKILL":
        try:
            os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
        except AttributeError, OSError:
            pytest.skip("the file system does not support O_TMPFILE")
    (tmp_path / "out.synz").write_text("earlier")
    with start_command(
        tmp_path, "compress", "-", "-o", "out.synz", stdin=subprocess.PIPE
    ) as process:
        # This exceeds the pipe's buffer, so it blocks until the output is open.
        process.stdin.write(bytes(200_000))
        process.stdin.flush()
        process.send_signal(signal.Signals[name])
        assert (process.wait(60), process.stderr.read()) == (-signal.Signals[name], b"")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.synz": "earlier"}


def test_sigint_during_learn_leaves_no_traceback_or_file(tmp_path):
    with start_command(
        tmp_path, "learn", "ngram", "-", "-o", "out.syn", stdin=subprocess.PIPE
    ) as process:
        # This exceeds the pipe's buffer, so it blocks until the command is reading.
        process.stdin.write(b"a b c\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command", ["sample model.syn --count 20000", "export model.syn -o - --format arpa"]
)
def test_closed_pipe_prints_no_error(tmp_path, command):
    ngrams.learn(np.random.default_rng(0).integers(50, size=(2000, 9)).tolist()).save(
        tmp_path / "model.syn"
    )
    with start_command(tmp_path, *command.split(), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
