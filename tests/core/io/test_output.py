import subprocess
import sys
from pathlib import Path

import pytest

import syntagma
from syntagma import InputError, ngrams
from syntagma.core.io.exports import check_export_output

COMMANDS = [
    "learn ngram a.txt -o out",
    "merge m.syn m.syn -o out",
    "show m.syn -o out",
    "compress a.txt -o out",
    "export m.syn --format arpa -o out",
    "export m.syn --format syn -o out",
]


@pytest.fixture(autouse=True)
def model(cli, write):
    model = ngrams.learn(ngrams.read(write("a.txt", "a b\n")))
    model.save("m.syn")
    return model


@pytest.mark.parametrize("command", COMMANDS)
def test_command_replaces_data_only_with_force(cli, write, command):
    path = write("out", "data")
    assert "--force" in cli.error(*command.split())
    assert path.read_text() == "data"
    cli(*command.split(), "--force")
    assert path.read_bytes() != b"data"


@pytest.mark.parametrize("command", COMMANDS)
def test_command_replaces_empty_file_and_its_own_output(cli, write, command):
    path = write("out", "")
    cli(*command.split())
    cli(*command.split())
    assert path.stat().st_size


@pytest.mark.parametrize("command", COMMANDS)
def test_read_only_file_is_rejected_despite_force(cli, write, command):
    write("out", "").chmod(0o444)
    assert "read-only" in cli.error(*command.split(), "--force")


def test_save_replaces_data_only_with_force(model):
    with pytest.raises(InputError, match="not a model file; use `force=True`"):
        model.save("a.txt")
    model.save("a.txt", force=True)
    assert Path("a.txt").read_bytes() == Path("m.syn").read_bytes()


def test_export_does_not_replace_model(model):
    with pytest.raises(InputError, match="not an earlier"):
        model.export("m.syn", format="arpa")


def test_export_replaces_its_own_compressed_output(model):
    model.export("m.arpa.gz")
    model.export("m.arpa.gz", quantise=True)
    assert syntagma.load("m.arpa.gz").order == model.order


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("csv", "row,name\n1,a\n"),
        ("tsv", "a dog\ten hund\t0.9\nno\tnej\tlater\n"),
        ("json", '{\n "kind": "Pod"\n}'),
        ("dot", "digraph machine { a -> b }"),
        ("svg", '<svg xmlns="http://www.w3.org/2000/svg"/>'),
        *((format, "2 2\n1 3 0 1 1\n0 0\n") for format in ("vec", "bin")),
    ],
)
def test_export_check_rejects_other_file_of_same_format(write, format, text):
    with pytest.raises(InputError, match="not an earlier"):
        check_export_output(write("data", text), format)


def test_decompress_does_not_replace_archive(cli, write):
    write("a.synz", syntagma.compress(b"a"))
    write("b.synz", syntagma.compress(b"b"))
    assert "is an archive" in cli.error("decompress", "-o", "a.synz", "b.synz")


def test_descriptor_is_written_in_place(model, write):
    path = write("log", "earlier\n")
    with path.open("ab") as stream:
        Path("link").symlink_to(f"/dev/fd/{stream.fileno()}")
        model.save("link")
    assert path.read_bytes() == b"earlier\n" + Path("m.syn").read_bytes()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
@pytest.mark.parametrize("command", ["--help", "sample m.syn", "compress a.txt -o -"])
def test_full_stdout_is_one_line_error(command):
    with Path("/dev/full").open("wb") as stream:
        arguments = [sys.executable, "-m", "syntagma", *command.split()]
        result = subprocess.run(arguments, stdout=stream, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "No space left" in result.stderr
