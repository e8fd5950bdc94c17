import numpy as np
import pytest

import syntagma
from syntagma import InputError


@pytest.mark.parametrize("header", ["3 2\n", "\ufeff3 2 \r\n", ""])
def test_text_vectors_open_as_model(cli, write, header):
    path = write("a.vec", header + "C++ 1.0 0.0 \ndog 0.9 0.1\nelm -1e-1 3\n")
    assert cli("nearest", path, "C++", "--top", 1).startswith("dog\t0.99388")


@pytest.mark.parametrize("name", ["b.bin", "b.vec.gz", "b.syn"])
def test_exported_vectors_round_trip(write, tmp_path, name):
    space = syntagma.load(write("a.vec", "2 3\ncafé 3 0 4\ndog 1 1 -2\n"))
    space.export(tmp_path / name)
    loaded = syntagma.load(tmp_path / name)
    assert list(loaded.words) == ["café", "dog"]
    assert np.allclose(loaded.vectors, space.vectors, atol=1e-6)
    assert "café" in str(loaded)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("3 2\na 1 0\nb 0 1\n", "declares 3 words"),
        ("2 2\na 1 0\nb 0\n", "line 3: expected a word and 2 numbers"),
        ("2 2\na 1 0\nb 0 x\n", "line 3: the vector of 'b'"),
        ("2 2\na 1 0\nb 0 nan\n", "'b' is not finite"),
        ("0 2\n", "at least one word"),
        (b"1 2\na \0\0\0\0\0", "truncated"),
    ],
)
def test_malformed_vectors_are_rejected(write, contents, message):
    with pytest.raises(InputError, match=message):
        syntagma.load(write("a.vec", contents))
