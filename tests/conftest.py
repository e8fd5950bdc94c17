import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from syntagma.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The directory of public data. Tests that ask for it are skipped without it."""
    if not os.environ.get("SYNTAGMA_DATA") or not Path(os.environ["SYNTAGMA_DATA"]).is_dir():
        pytest.skip("SYNTAGMA_DATA does not name a directory")
    return Path(os.environ["SYNTAGMA_DATA"]).resolve()


@pytest.fixture
def write(tmp_path):
    """Write a file into the test's own directory, and return its path."""

    def write_file(name, contents):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write_file


class CommandLine:
    def invoke(self, *arguments, stdin=None):
        strings = [str(argument) for argument in arguments]
        return CliRunner().invoke(
            main, strings, stdin, catch_exceptions=False, prog_name="syntagma"
        )

    def __call__(self, *arguments, stdin=None):
        """Run a command that must succeed quietly, and return what it prints."""
        result = self.invoke(*arguments, stdin=stdin)
        assert (result.exit_code, result.stderr) == (0, "")
        return result.stdout

    def error(self, *arguments, stdin=None, status=1):
        """Run a command that must fail in one line, and return that line."""
        result = self.invoke(*arguments, stdin=stdin)
        assert (result.exit_code, result.stdout) == (status, "")
        assert result.stderr.count("\n") == 1, result.stderr
        return result.stderr


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, run in the test's own directory."""
    monkeypatch.chdir(tmp_path)
    return CommandLine()
