"""Model files and archives that released commits wrote still give their recorded outputs."""

import json
import lzma
import os
import re
import shlex
from pathlib import Path

import pytest

FLOAT_PATTERN = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")


def list_released_commands():
    if not (data_directory := os.environ.get("SYNTAGMA_DATA")):
        return []
    return [
        pytest.param(path.parent, command, expected, id=f"{path.parent.name} {command}")
        for path in sorted(Path(data_directory).resolve().glob("released/*/expected.json.xz"))
        for command, expected in json.loads(lzma.decompress(path.read_bytes())).items()
    ]


@pytest.mark.parametrize(("directory", "command", "expected"), list_released_commands())
def test_released_file_gives_recorded_output(cli, monkeypatch, directory, command, expected):
    monkeypatch.chdir(directory)
    actual = cli(*shlex.split(command))
    if command.startswith("decompress"):
        assert actual == expected
        return
    # The last digits of a float depend on the processor.
    actual_parts, expected_parts = FLOAT_PATTERN.split(actual), FLOAT_PATTERN.split(expected)
    assert actual_parts[::2] == expected_parts[::2]
    expected_floats = pytest.approx([*map(float, expected_parts[1::2])], rel=1e-5, abs=1e-6)
    assert [*map(float, actual_parts[1::2])] == expected_floats
