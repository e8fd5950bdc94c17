import json
from pathlib import Path

import pytest

from tests.automata import naive

PARITY = "".join(
    f"{'No' if word.count('a') % 2 else 'Yes'}\t{' '.join(word)}\n"
    for word in naive.enumerate_words("ab", 5)
)
COFFEE = "coin/beep push/coffee push/idle\npush/idle coin/beep coin/beep push/coffee\n"


def test_dfa_supports_every_command(cli, write):
    write("parity.txt", PARITY)
    assert "DFA with 2 states" in cli("learn", "automaton", "parity.txt", "-o", "m.syn")
    assert cli("predict", "m.syn", "-", stdin="a a b\na\nz a a\n") == "Yes\nNo\nNo\n"
    assert "--chars" in cli.error("predict", "m.syn", "-", stdin="aab\nbab\n")
    assert cli("predict", "m.syn", "-", "--chars", stdin="aab\nbab\n") == "Yes\nNo\n"
    assert cli("score", "m.syn", "-", stdin="a z\n").split("\t")[1:3] == ["2", "z"]
    write("sample.txt", cli("sample", "m.syn", "--count", 50))
    assert json.loads(cli("evaluate", "m.syn", "sample.txt", "--json"))["accuracy"] == 1
    assert "accepts          Yes" in cli("show", "m.syn")
    for suffix in ("svg", "json", "mmd", "dot"):
        cli("export", "m.syn", "-o", f"m.{suffix}")
    assert "s0 --> s1: a (" in Path("m.mmd").read_text()
    assert cli("diff", "m.syn", "-", stdin=Path("m.dot").read_bytes()) == "equivalent\n"
    write("other.dot", "digraph { __start0 -> q; q [shape=doublecircle]; q -> q [label=b] }")
    assert cli("diff", "m.dot", "other.dot").startswith("differ on\ta a\nfirst label\tYes\n")


def test_mealy_machine_requires_kind_and_prints_outputs(cli, write):
    write("coffee.txt", COFFEE)
    assert "--kind mealy" in cli.error("learn", "automaton", "coffee.txt", "-o", "m.syn")
    cli("learn", "automaton", "coffee.txt", "-o", "m.syn", "--kind", "mealy")
    assert cli("predict", "m.syn", "-", stdin="coin push\ncoin kick\n") == "beep coffee\nbeep ?\n"
    assert cli("evaluate", "m.syn", "-", stdin=cli("sample", "m.syn")).startswith("accuracy\t1\n")


def test_chars_is_required_for_single_words_and_stored(cli, write):
    write("words.txt", "abab\nab\nababab\n" * 20)
    assert "--chars" in cli.error("learn", "automaton", "words.txt", "-o", "m.syn")
    cli("learn", "automaton", "words.txt", "-o", "m.syn", "--chars")
    assert cli("predict", "m.syn", "-", stdin="abab\nabb\n").startswith("normal\t")
    assert set(cli("sample", "m.syn")) == set("ab\n")


def test_event_log_gives_ids_and_report(cli, write):
    write("log.csv", "case,activity\n" + "".join(f"{n},open\n{n},shut\n" for n in range(99)))
    cli("learn", "automaton", "log.csv", "-o", "m.syn")
    prediction = cli("predict", "m.syn", "-", stdin="Case;Activity\nx7;shut\n")
    assert prediction.startswith("anomalous\tx7\tlacks `open`")
    cli("show", "m.syn", "-o", "report.html")
    assert "open (99)" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("1\ta b\n\n0\ta b\n", [], "in.txt, line 1 and line 3 label"),
        ("1\ta b\n1\tb\n", [], "--kind stochastic"),
        ('""', ["--kind", "mealy"], "every trace is empty"),
        ("a b\n", ["--kind", "dfa"], "needs a label"),
        ("a/x b\n", ["--kind", "mealy"], "line 1: 'b' has no output"),
        (PARITY, ["--accept", "maybe"], "--accept must be one of the labels"),
        (PARITY, ["--noise", "0.7"], "from 0 to 0.49"),
        ("a,b\n1,2\n", ["--case", "who"], "no column 'who'"),
    ],
)
def test_learn_error_preserves_existing_model(cli, write, contents, options, message):
    write("in.txt", contents)
    old = write("m.syn", "old")
    assert message in cli.error("learn", "automaton", "in.txt", "-o", "m.syn", "--force", *options)
    assert old.read_text() == "old"


@pytest.mark.parametrize("noise", [["--noise"], ["--noise", "0.1"]])
def test_noise_option_accepts_flag_or_rate(cli, write, noise):
    write("in.txt", PARITY + "No\ta a\n")
    assert "2 states" in cli("learn", "automaton", "in.txt", *noise, "-o", "m.syn")


def test_demo_learns_sqlite_and_preserves_existing_report(cli, write):
    old = write("syntagma-demo-automaton.html", "mine")
    assert "passed a Wp suite" in cli("demo")
    assert old.read_text() == "mine"
    assert "<svg" in Path("syntagma-demo-automaton-2.html").read_text()
