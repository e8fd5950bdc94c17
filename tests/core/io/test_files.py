from contextlib import nullcontext

import pytest

from syntagma import InputError, InputWarning
from syntagma.core.io import files

BLOCK_BYTES = files._TEXT_BLOCK_BYTES
NON_ASCII_TEXT = "Récits of the café and the entrée, in the émigré résumé.\r\n" * 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "ascii_length", [0, BLOCK_BYTES - 2, BLOCK_BYTES - 57, 2 * BLOCK_BYTES - 2]
)
def test_read_text_blocks_is_independent_of_block_boundary(write, encoding, ascii_length):
    text = ("Some plain words. " * ascii_length)[:ascii_length] + NON_ASCII_TEXT
    path = write("a.txt", text.encode(encoding))
    with pytest.warns(InputWarning) if encoding == "cp1252" else nullcontext():
        assert "".join(files.read_text_blocks(path)) == text.replace("\r\n", "\n")


def test_read_text_blocks_decodes_character_split_by_lookahead(write):
    text = "x" + "å" * (2 * BLOCK_BYTES)
    assert "".join(files.read_text_blocks(write("a.txt", text))) == text


@pytest.fixture
def directory(tmp_path):
    for name in ("b.txt", "a.csv", "model.syn", ".hidden", ".git/config", "sub/c.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "cycle").symlink_to(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["a.csv", "b.txt", "sub/c.txt"]),
        ({"recursive": False}, ["a.csv", "b.txt"]),
        ({"accept": lambda path: path.suffix == ".txt"}, ["b.txt", "sub/c.txt"]),
        ({"prefer": lambda path: path.suffix == ".csv"}, ["a.csv"]),
        ({"prefer": lambda path: path.suffix == ".xml"}, ["a.csv", "b.txt", "sub/c.txt"]),
    ],
)
def test_list_files_filters_directory(directory, options, expected):
    assert files.list_files(directory, **options) == [directory / name for name in expected]


@pytest.mark.parametrize("source", ["-", "missing.txt"])
def test_list_files_returns_other_sources_unfiltered(source):
    assert files.list_files(source, lambda _: False) == [source]


def test_list_files_rejects_directory_without_match(directory):
    with pytest.raises(InputError, match="this directory has no images"):
        files.list_files(directory, lambda _: False, description="images")
