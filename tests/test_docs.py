"""Each page's examples, run from top to bottom in an empty directory, and its links.

`sh`, `console` and `python` blocks run. What a `console` block prints is checked, and so is a
Python expression whose comment starts with a value. `bash` blocks install or start things.
"""

import ast
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from docs import reference

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
# These pages show real tasks on public data.
DATA_DIRECTORIES = {
    "docs/classifier.md": "text",
    "docs/syntax.md": "syntax",
    "docs/words.md": "words",
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"(-?\d+\.\d+)")


def read_page(page):
    return (ROOT / page).read_text(encoding="utf-8")


def run_shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, f"{script}\n{process.stderr}"
    return process.stdout


def run_console(session):
    for exchange in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = exchange.partition("\n")
        printed = run_shell(command)
        if shown:
            # The last digits depend on the processor.
            actual, expected = NUMBER.split(printed), NUMBER.split(shown)
            assert actual[::2] == expected[::2], command
            assert [*map(float, actual[1::2])] == pytest.approx(
                [*map(float, expected[1::2])], rel=0.01
            )


def run_python(source, names):
    lines = source.splitlines()
    for statement in ast.parse(source).body:
        if not isinstance(statement, ast.Expr):
            exec(ast.unparse(statement), names)
            continue
        value = eval(ast.unparse(statement), names)
        comment = lines[statement.end_lineno - 1].partition("  # ")[2]
        for shown in parse_stated_values(comment):
            actual = value.tolist() if hasattr(value, "tolist") else value
            assert actual == (pytest.approx(shown, rel=0.01) if isinstance(shown, float) else shown)


def parse_stated_values(comment):
    """The value that a comment starts with, if it has one without an ellipsis."""
    ends = [len(comment), *(match.start() for match in re.finditer("[:,] [a-z]", comment))]
    for end in ends if "..." not in comment else []:
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(comment[:end])]
    return []


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(read_page(page))])
def test_page_examples_run(page, tmp_path, monkeypatch, request):
    if page in DATA_DIRECTORIES:
        for source in (request.getfixturevalue("data") / DATA_DIRECTORIES[page]).iterdir():
            (tmp_path / source.name).symlink_to(source)
    monkeypatch.chdir(tmp_path)
    names = {}
    runners = {"sh": run_shell, "console": run_console, "python": lambda s: run_python(s, names)}
    for language, code in BLOCK.findall(read_page(page)):
        runners.get(language, str)(code)


def test_wrong_example_fails():
    with pytest.raises(AssertionError):
        run_python("[1, 2]  # [1, 3], in order\n", {})
    with pytest.raises(AssertionError):
        run_console("$ echo 0.5\n0.6\n")


@pytest.mark.parametrize("page", PAGES)
def test_page_links_resolve(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", read_page(page)))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in read_page("README.md")] == []


def test_api_reference_is_current():
    assert read_page("docs/api.md") == reference.format_page(), "run `make docs`"
