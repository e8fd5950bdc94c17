import json
import subprocess
import sys
from pathlib import Path

import pytest

import syntagma
from tests.compression import samples

TEXT = samples.make_one_line_trees(40)


def list_file_names():
    return sorted(path.name for path in Path.cwd().iterdir())


def test_commands_round_trip_a_file_and_keep_the_input(cli, write):
    source = write("bank.ptb", TEXT)
    assert cli("compress", "bank.ptb").startswith(f"bank.ptb -> bank.ptb.synz: {len(TEXT):,} bytes")
    assert Path("bank.ptb.synz").read_bytes() == syntagma.compress(source.read_bytes())
    source.unlink()
    assert "intact" in cli("decompress", "--test", "bank.ptb.synz")
    assert list_file_names() == ["bank.ptb.synz"]
    result = json.loads(cli("decompress", "bank.ptb.synz", "--json"))
    assert (result["output"], result["original_bytes"]) == ("bank.ptb", len(TEXT))
    assert (source.read_bytes(), list_file_names()) == (TEXT, ["bank.ptb", "bank.ptb.synz"])


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["--fast", "--test"], {"fast": True}),
        (["--level", 1, "--test"], {"level": 1}),
        (["--method", "tree-ppm", "--k", 4], {"method": "tree-ppm", "k": 4}),
    ],
)
def test_compress_options_match_the_python_api(cli, write, arguments, options):
    cli("compress", write("bank.ptb", TEXT), "-o", "out", *arguments)
    assert Path("out").read_bytes() == syntagma.compress(TEXT, **options)


def test_commands_round_trip_through_pipes():
    data = TEXT
    for command_name in ("compress", "decompress"):
        command = [sys.executable, "-m", "syntagma", command_name]
        data = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
        assert (data == TEXT) == (command_name == "decompress")


def test_commands_replace_a_file_only_with_force(cli, write):
    source, archive = write("a", TEXT), write("a.synz", "existing")
    assert "use --force" in cli.error("compress", "a")
    assert "is an input" in cli.error("compress", "a", "-o", "a", "--force")
    assert (source.read_bytes(), archive.read_text()) == (TEXT, "existing")
    cli("compress", "a", "--force")
    assert "use --force" in cli.error("decompress", "a.synz")
    assert "is an archive already" in cli.error("compress", "a.synz")
    assert "does not end in .synz" in cli.error("decompress", "a")


def test_compress_continues_after_an_error(cli, write):
    write("b", TEXT)
    result = cli.invoke("compress", "missing", "b")
    assert (result.exit_code, result.stderr) == (1, "Error: missing: No such file or directory\n")
    assert list_file_names() == ["b", "b.synz"]


def test_decompress_writes_nothing_for_a_damaged_archive(cli, write):
    damaged = syntagma.compress(TEXT) + syntagma.compress(TEXT)[:-9]
    write("a.synz", damaged)
    assert "a.synz: the archive is truncated" in cli.error("decompress", "a.synz")
    assert "stdin: the archive is truncated" in cli.error("decompress", stdin=damaged)
    assert list_file_names() == ["a.synz"]


def test_compress_writes_nothing_for_rejected_input(cli, write):
    write("bank.ptb", "(a b)\n(a (b\n")
    message = cli.error("compress", "bank.ptb", "--method", "tree-rules")
    assert "bank.ptb, line 2, column 1: this bracket is never closed" in message
    assert list_file_names() == ["bank.ptb"]


def test_commands_preserve_restrictive_permissions(cli, write):
    write("a", TEXT).chmod(0o600)
    cli("compress", "a")
    cli("decompress", "a.synz", "-o", "b")
    assert [Path(name).stat().st_mode & 0o777 for name in ("a.synz", "b")] == [0o600, 0o600]


def test_demo_beats_bzip2_and_xz_in_each_format(cli):
    rows = [line.split() for line in cli("demo", "compression").splitlines()]
    result = [[int(cell.replace(",", "")) for cell in row[1:]] for row in rows[-5:-2]]
    assert [row[0] for row in rows[-5:-2]] == ["Brackets", "JSON", "XML"]
    assert all(ours < min(others) for *others, ours in result)
    assert "<svg" in Path("syntagma-demo-compression.html").read_text()


def test_decompress_names_flags_in_the_error_of_one_file(cli, write):
    write("a", TEXT)
    assert "pass --output" in cli.error("decompress", "a")
