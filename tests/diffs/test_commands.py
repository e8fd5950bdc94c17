import json
import os
import shutil
import subprocess
import sys

import pytest

from syntagma import InputError, diffs


@pytest.fixture(autouse=True)
def _write_inputs(write):
    write("a.json", '{"k": [1, 2],\n"s": "<script>", "m": ["first", 0, 0]}')
    write("b.json", '{"k": [1],\n"s": "b&c", "m": [0, 0, "first"]}')


def test_diff_prints_changes_patch_and_records(cli):
    assert cli("diff", "a.json", "b.json").splitlines() == [
        "delete\t2\ta.json:1 /k/1",
        'update\t"<script>" → "b&c"\tb.json:2 /s',
        'move\t"first"\ta.json:2 /m/0 → b.json:2 /m/2',
    ]
    assert json.loads(cli("diff", "a.json", "b.json", "--patch"))[0] == {
        "op": "remove",
        "path": "/k/1",
    }
    record = json.loads(cli("diff", "a.json", "b.json", "--json").splitlines()[0])
    assert record == {"kind": "delete", "path": "/k/1", "line": 1, "file": "a.json", "old": "2"}


def test_diff_exit_codes_follow_posix_diff(cli):
    assert cli("diff", "a.json", "a.json", "--exit-code") == ""
    assert cli.invoke("diff", "a.json", "b.json", "--exit-code").exit_code == 1
    assert "c.json" in cli.error("diff", "a.json", "c.json", "--exit-code", status=2)


def test_diff_rejects_options_of_other_method(cli, write):
    arguments = "diff", "a.json", "b.json"
    assert "--rename" in cli.error(*arguments, "--method", "structural", "--rename", 2, status=2)
    assert "--patch" in cli.error(*arguments, "--method", "edit-distance", "--patch", status=2)
    assert "two paths" in cli.error("diff", "a.json", status=2)
    assert "JSON" in cli.error("diff", write("a.py", "a"), write("b.py", "b"), "--patch")


def test_diff_page_shows_moves_and_escapes_source(cli, tmp_path):
    cli("diff", "a.json", "b.json", "-o", "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<script>" not in page
    assert all(text in page for text in ("&lt;script&gt;", 'class="move"', "/m/0 → /m/2"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.txt", "Dear %s (and all)\n"),
        ("x.js", "f(a, %s)\n"),
        ("x", "f(%s))\n"),
        ("x.json", "{%s"),
    ],
)
def test_diff_of_other_text_says_it_compares_lines(cli, write, name, text):
    result = cli.invoke("diff", write(f"a{name}", text % 1), write(f"b{name}", text % 2))
    assert (result.exit_code, result.stdout[:7]) == (0, "update\t")
    assert "line diff" in result.stderr


def test_diff_reports_line_endings_of_plain_text(cli, write):
    assert "line endings" in cli("diff", write("a.md", "x\n"), write("b.md", "x\r\n"))


def test_diff_compares_directories(cli, write, tmp_path):
    for directory, version in (("old", 1), ("new", 2)):
        (tmp_path / directory / "sub").mkdir(parents=True)
        write(f"{directory}/sub/.c.yaml", f"a: {version}")
        write(f"{directory}/{directory}.py", "pass")
        write(f"{directory}/same.txt", "same")
        write(f"{directory}/x.bin", b"\0\xff\xfe\x01\0\0" * 9 + bytes([version]))
    lines = [line.split("\t") for line in cli("diff", "old", "new").splitlines()]
    assert [(kind, location) for kind, _, location in lines] == [
        ("insert", "new/new.py:1"),
        ("delete", "old/old.py:1"),
        ("update", "new/sub/.c.yaml:1 /a"),
        ("update", "new/x.bin"),
    ]
    assert cli("diff", "old/sub/.c.yaml", "new/sub").startswith("update\t1 → 2")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_calls_diff_as_external_diff(write, tmp_path):
    def run_git(*arguments):
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-c", f"diff.external='{sys.executable}' -m syntagma diff", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")

    write("gone.py", "pass")
    run_git("init", "-q"), run_git("add", ".")
    tree = run_git("write-tree").strip()
    (tmp_path / "gone.py").unlink()
    (tmp_path / "a.json").rename(tmp_path / "c.json").chmod(0o755)
    write("b.json", '{"k": [7],\n"s": "b&c", "m": [0, 0, "first"]}'), write("-new.toml", "a = 1")
    run_git("add", ".")
    assert run_git("diff", tree).splitlines() == [
        "insert\ta = 1\t-new.toml:1",
        "update\t1 → 7\tb.json:1 /k/0",
        "move\tc.json\ta.json → c.json",
        "update\tmode 100644 → mode 100755\tc.json",
        "delete\tpass\tgone.py:1",
    ]


@pytest.mark.parametrize("name", ["-oout", "--patch", "-", "--"])
def test_git_argument_is_not_an_option(cli, write, monkeypatch, name):
    monkeypatch.setenv("GIT_DIFF_PATH_COUNTER", "1")
    write("old", "one\n"), write(name, "two\n")
    arguments = name, "old", "1" * 40, "100644", name, "0" * 40, "100644"
    result = cli.invoke("diff", "--json", *arguments)
    assert (json.loads(result.stdout)["new"], result.stderr) == ("two\n", "")


def test_compare_rejects_names_of_files(cli):
    with pytest.raises(InputError, match="compare_files"):
        diffs.compare("a.json", "b.json")


def test_report_has_one_caption_for_consecutive_lines():
    page = diffs.compare("a\nz\n", "a\nb\nc\nz\nd\n", format="text").describe()
    assert [bool(row.caption) for row in page.blocks[0].rows] == [True, False, True]


def test_structural_diff_imports_no_numerical_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "syntagma", "diff", "a.json", "b.json"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr
    assert b"syntagma.diffs" in imports
    assert b"numpy" not in imports
