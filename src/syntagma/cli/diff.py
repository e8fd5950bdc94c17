"""`syntagma diff A B`. A structural diff imports neither NumPy nor Numba."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, get_args

import click

from syntagma import diffs
from syntagma.cli.diff_methods import TREE_FORMATS, are_git_arguments, compare_paths
from syntagma.cli.messages import translate_parameters
from syntagma.cli.options import (
    JSON,
    PATH,
    THREADS,
    create_force_option,
    create_output_option,
    get_explicit_options,
    reject_options,
)
from syntagma.cli.printing import print_lines, print_result
from syntagma.core.errors import InputError, escape_control_characters
from syntagma.core.io import files
from syntagma.diffs.io.formats import Format
from syntagma.report import Showable

_COLOURS = {
    **dict.fromkeys(("rename", "update"), "yellow"),
    "delete": "red",
    "insert": "green",
    "move": "blue",
    "annotate": "cyan",
}
_OUTPUT_OPTION = create_output_option("Write an HTML page, side by side.", required=False)


class _DiffCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Git appends its arguments without `--`, so a file's name could be read as an option."""
        if "GIT_DIFF_PATH_COUNTER" in os.environ:
            starts = (index for index in range(len(args)) if are_git_arguments(args[index:]))
            start = next(starts, len(args))
            if "--" not in args[:start]:
                args = [*args[:start], "--", *args[start:]]
        return super().parse_args(ctx, args)


@click.command(
    cls=_DiffCommand, params=[_OUTPUT_OPTION, create_force_option("report"), THREADS, JSON]
)
@click.argument("paths", nargs=-1, type=PATH, metavar="A B")
@click.option(
    "--method",
    type=click.Choice(["structural", "edit-distance"], case_sensitive=False),
    help="[default: edit-distance for bracketed trees and CoNLL-U, otherwise structural]",
)
@click.option(
    "--format",
    type=click.Choice([*get_args(Format), *TREE_FORMATS], case_sensitive=False),
    metavar="FORMAT",
    help=f"{', '.join([*get_args(Format), *TREE_FORMATS])}.  [default: detected]",
)
@click.option("--encoding", help="The text encoding, such as cp1252.  [default: detected]")
@click.option("--patch", is_flag=True, help="Print a JSON Patch (RFC 6902).")
@click.option(
    "--exit-code", is_flag=True, help="Exit with status 1 if they differ, and 2 on an error."
)
@click.option("--comments", is_flag=True, help="For edit-distance, compare comments too.")
@click.option(
    "--labels",
    type=click.Choice(["all", "structure"], case_sensitive=False),
    help="For edit-distance; with `structure`, words and values are left out.",
)
@click.option("--insert", type=float, help="The cost of inserting a node.  [default: 1]")
@click.option("--delete", type=float, help="The cost of deleting a node.  [default: 1]")
@click.option("--rename", type=float, help="The cost of changing a label.  [default: 1]")
@click.option("--costs", type=PATH, help="A JSON file of costs by label.")
def diff(
    paths: Sequence[str],
    output: str | None,
    as_json: bool,
    patch: bool,
    exit_code: bool,
    force: bool,
    **values: Any,
) -> None:
    """Show how two documents, directories, trees or machines differ.

    For documents and source code, print what was inserted, deleted, updated and moved. For
    trees, print the cheapest edits that turn A into B. For machines, print a shortest trace that
    tells them apart. Git can call this command as its external diff.
    """
    options = get_explicit_options(values)
    if len(paths) == 1 and "GIT_DIFF_PATH_COUNTER" in os.environ:
        print_lines([f"unmerged\t\t{escape_control_characters(paths[0])}"])
        return
    if bool(output) + as_json + patch > 1:
        raise click.UsageError("Pass only one of --output, --json and --patch.")
    with _raise_comparison_errors() if exit_code else nullcontext():
        if output:
            files.check_output(output, [*paths, *filter(None, [options.get("costs")])])
        if patch:
            options.setdefault("method", "structural")
        difference = compare_paths(paths, options)
        if output and not isinstance(difference, Showable):
            reject_options({"output": output}, "to machines")
        if output:
            difference.show(output, force=force)
        elif patch and isinstance(difference, diffs.Diff):
            print_lines([difference.format_patch()])
        elif patch:
            reject_options({"patch": patch}, "with --method edit-distance")
        elif as_json or not _is_colour_enabled():
            print_result(difference, as_json=as_json)
        else:
            _print_in_colour(difference.format_lines())
    if exit_code and difference:
        raise SystemExit(1)


class _ComparisonError(click.ClickException):
    """With `--exit-code`, status 1 means that the inputs differ."""

    exit_code = 2


@contextmanager
def _raise_comparison_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _ComparisonError(translate_parameters(str(error))) from error
    except MemoryError as error:
        raise _ComparisonError("there is not enough memory for this input") from error


def _is_colour_enabled() -> bool:
    is_terminal = sys.stdout.isatty() or "GIT_PAGER_IN_USE" in os.environ
    return is_terminal and not os.environ.get("NO_COLOR")


def _print_in_colour(lines: Iterable[str]) -> None:
    for line in lines:
        kind, _, fields = line.partition("\t")
        if kind in _COLOURS:
            text, _, location = fields.partition("\t")
            change = click.style(f"{kind:<6}  {text:<40}", fg=_COLOURS[kind])
            click.echo(f"{change}  {click.style(location, dim=True)}", color=True)
        else:
            print_lines([line])
