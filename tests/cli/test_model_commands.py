import json
import subprocess
import sys
from pathlib import Path

import pytest

from syntagma.core.registry import KINDS, Kind


@pytest.fixture(autouse=True)
def register_word_counts(cli, write, monkeypatch):
    monkeypatch.setitem(
        KINDS, "word-counts", Kind("Counts of words.", "tests.word_count_model", ":WordCounts")
    )
    write("words.txt", "a B a ab")
    assert cli("learn", "word-counts", "words.txt", "-o", "m.syn") == "m.syn: counts of 4\n"


def test_options_come_from_method_and_reader(cli):
    assert cli("predict", "m.syn", "words.txt") == "2\ta\n1\tB\n2\ta\n1\tab\n"
    output = cli("predict", "m.syn", "words.txt", "--times", 3, "--case", "lower")
    assert output == "6\ta\n0\tb\n6\ta\n3\tab\n"
    assert "--times" in cli("predict", "m.syn", "--help")
    assert "--times" not in cli("predict", "--help")


def test_options_may_precede_model(cli):
    assert cli("predict", "--times", 2, "m.syn", "words.txt").startswith("4\ta\n")


def test_json_prints_one_object_per_line(cli):
    lines = cli("predict", "m.syn", "words.txt", "--json").splitlines()
    assert json.loads(lines[1]) == {"count": 1, "word": "B"}
    assert json.loads(cli("show", "m.syn", "--json"))["Words"][0] == {"word": "a", "count": 2}


def test_options_repeat_and_load_models(cli):
    options = ["--skip", "B", "--skip", "ab", "--update", "m.syn"]
    assert (
        cli("learn", "word-counts", "words.txt", "-o", "n.syn", *options) == "n.syn: counts of 6\n"
    )


def test_commands_call_model_methods(cli):
    assert cli("nearest", "m.syn", "a", "--top", 2) == "a\nab\n"
    assert cli("translate", "m.syn", "hi", "--to", "upper") == "HI\n"
    assert cli("merge", "m.syn", "m.syn", "-o", "n.syn") == "n.syn: counts of 8\n"
    assert cli("extract", "m.syn", "-o", "n.syn") == "n.syn: counts of 3\n"


def test_unsupported_command_lists_supported_ones(cli):
    assert "no command 'sample'; it has predict, nearest," in cli.error("sample", "m.syn")
    assert "diff" in cli.error("diff", "m.syn", "m.syn")


def test_commands_use_standard_streams(cli):
    model = cli.invoke("learn", "word-counts", "-", "-o", "-", stdin="x x").stdout_bytes
    assert "x         2" in cli("show", "-", stdin=model)


@pytest.mark.parametrize(
    "command",
    [
        ["learn", "word-counts", "words.txt", "-o", "./words.txt"],
        ["show", "m.syn", "-o", "m.syn"],
        ["merge", "m.syn", "m.syn", "-o", "m.syn"],
    ],
)
def test_output_never_overwrites_input(cli, command):
    assert "is an input" in cli.error(*command)


@pytest.mark.parametrize(
    "command",
    [["predict", "m.syn"], ["predict"], ["learn", "nothing"], ["translate", "m.syn", "hi"], ["x"]],
)
def test_usage_error_is_one_line_with_status_2(cli, command):
    assert "--help" in cli.error(*command, status=2)


@pytest.mark.parametrize("words", [["--help"], *(["learn", kind, "--help"] for kind in KINDS)])
def test_help_imports_no_slow_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "syntagma", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numba", "pandas", "rich", *(["numpy"] if words == ["--help"] else [])}


@pytest.mark.parametrize(
    ("command_line", "completions"),
    [
        ("pre", "plain,predict"),
        ("learn ngram --method ka", "plain,katz"),
        ("learn ngram --update mo", "file,mo"),
        (f"sample {Path(__file__).parents[1]}/ngrams/version-1.syn --co", "plain,--count"),
        ("sample missing.syn --js", "plain,--json"),
        ("sample - --js", "plain,--json"),
        ("demo wor", "plain,words\nplain,world"),
    ],
    ids=range(7),
)
def test_shell_completion(cli, monkeypatch, command_line, completions):
    monkeypatch.setenv("_SYNTAGMA_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"syntagma {command_line}")
    monkeypatch.setenv("COMP_CWORD", str(len(command_line.split())))
    assert cli().strip() == completions
