import json
import shlex
import sys
from pathlib import Path

import pytest

from syntagma import InputError
from syntagma.automata.active.alphabet import read_alphabet
from syntagma.automata.active.observation_log import append_trace, open_log

SERVER = """
import sys, time
is_open = False
for line in sys.stdin:
    line = line.strip()
    if line == "RESET":
        is_open = False
        print("OK", flush=True)
        continue
    if line == "read file" and is_open:
        {fault}
    print("ok" if is_open != (line == "open") else "error", flush=True)
    is_open = line == "open" or (is_open and line != "close")
"""


@pytest.fixture
def create_command(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("inputs.txt", "open\r\nread file\r\n\r\nclose\r\n")

    def create(fault="pass"):
        return shlex.join([sys.executable, "-IS", str(write("s.py", SERVER.format(fault=fault)))])

    return create


def list_arguments(command, *options):
    return (
        "learn",
        "automaton",
        "--system",
        command,
        "--inputs",
        "inputs.txt",
        "-o",
        "m.syn",
        *options,
    )


def test_cli_learns_and_checks_process(cli, create_command):
    assert "2 states and 6 transitions" in cli(*list_arguments(create_command()))
    assert cli("check", "m.syn", "--system", create_command()).startswith("conforms")
    assert '"read file"/ok' in cli("check", "m.syn")
    result = cli.invoke("check", "m.syn", "--system", create_command("is_open = False"), "--json")
    assert (result.exit_code, json.loads(result.stdout)["trace"]) == (3, ["open", "read file"])


def test_cli_restarts_process(cli, create_command):
    command = create_command()
    Path("s.py").write_text(Path("s.py").read_text().replace('"OK"', "1 / 0"))
    assert "step limit" in cli(*list_arguments(command, "--restart", "--max-steps", "15"))


@pytest.mark.parametrize(
    ("fault", "options", "message"),
    [
        ("raise KeyError(7)", (), "exit status 1, 'KeyError: 7'"),
        ("time.sleep(60)", ("--timeout", "1"), "within the --timeout of 1 s"),
        ("sys.stdout.write('a\\n')", (), "more than one line"),
    ],
)
def test_cli_failure_keeps_observations(cli, create_command, fault, options, message):
    error = cli.error(*list_arguments(create_command(fault), *options))
    assert message in error
    assert """"read file"'; --observations 'observations.jsonl'""" in error
    assert not Path("m.syn").exists()
    assert "2 states" in cli(
        *list_arguments(create_command(), "--observations", "observations.jsonl")
    )


def test_cli_rejects_missing_program_and_other_options(cli, create_command):
    assert "at its first reset: './missing' cannot be started" in cli.error(
        *list_arguments("./missing")
    )
    assert "--kind does not apply with" in cli.error(
        *list_arguments("x", "--kind", "dfa"), status=2
    )
    arguments = "learn", "automaton", "inputs.txt", "-o", "m.syn", "--max-steps", "5"
    assert "--max-steps does not apply without" in cli.error(*arguments, status=2)


def test_read_alphabet_skips_comments_and_unquotes(write):
    path = write("keys.txt", '# The keypad\n#\n#1\n\n"# held"\n hang up \n')
    assert read_alphabet(path) == ["#", "#1", "# held", "hang up"]


@pytest.mark.parametrize("line", ["get put", "get,put", "get;put"])
def test_read_alphabet_rejects_inputs_on_one_line(write, line):
    with pytest.raises(InputError, match="may be several inputs"):
        read_alphabet(write("keys.txt", line))
    assert read_alphabet(write("keys.txt", f'"{line}"')) == [line]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("end", [" ", '\n{"inputs": ["c'])
def test_open_log_keeps_every_complete_line(write, newline, end):
    text = '{"outputs":["x"],"inputs":["a"]}\n{"inputs": ["b"], "outputs": ["y"], "run": 2}' + end
    path = write("log.jsonl", "")
    path.write_text(text, newline=newline)
    assert open_log(path) == [[("a", "x")], [("b", "y")]]
    append_trace(path, [("c", "z")])
    assert open_log(path) == [[("a", "x")], [("b", "y")], [("c", "z")]]


def test_open_log_does_not_modify_invalid_file(write):
    path = write("log.jsonl", text := '{"inputs": ["a"], "outputs": []}\nmy notes')
    with pytest.raises(InputError):
        open_log(path)
    assert path.read_text() == text
