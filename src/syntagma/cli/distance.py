"""`syntagma distance A [B]`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from syntagma.cli.options import (
    JSON,
    PATH,
    THREADS,
    create_options,
    get_explicit_options,
    reject_options,
)
from syntagma.cli.printing import print_result
from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, add_error_context
from syntagma.core.io import files
from syntagma.core.results import Printable, ResultTable, format_cell

if TYPE_CHECKING:
    from syntagma.trees import Forest

COMMENTS = click.Option(
    ["--comments"], is_flag=True, help="Compare the comments of Python and XML too."
)


class TreeCommand(click.Command):
    """Adds the options of `trees.read` and of `function` lazily, to keep `--help` fast."""

    def __init__(self, *arguments: Any, function: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.function = function

    @cached_property
    def tree_options(self) -> list[click.Parameter]:
        from syntagma import trees

        options = create_options(getattr(trees, self.function), trees.read)
        return [option for option in options if option.name != "labelled"]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.tree_options, *super().get_params(ctx)]


def pop_reader_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `trees.read` from `options`, and return them."""
    names = "format", "labels", "comments", "encoding"
    return {name: options.pop(name) for name in names if name in options}


@click.command(cls=TreeCommand, function="distance_matrix", params=[COMMENTS, THREADS, JSON])
@click.argument("a", type=PATH)
@click.argument("b", type=PATH, required=False)
@click.option("--pairs", is_flag=True, help="List the pairs within the threshold, one a line.")
@click.option("--teds", is_flag=True, help="Score the HTML tables of A against the true ones of B.")
@click.option("--structure-only", is_flag=True, help="With --teds, ignore what the cells hold.")
def distance(
    a: str,
    b: str | None,
    pairs: bool,
    teds: bool,
    structure_only: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Print tree edit distances.

    There is a row for each tree of A, with its distance to each tree of B, or of A again.
    """
    from syntagma import trees

    options = get_explicit_options(values)
    if a == b == files.STANDARD_STREAM:
        raise click.UsageError("Only one of A and B can be stdin.")
    if teds:
        if options.get("labels") == "structure":
            structure_only = bool(options.pop("labels"))
        encoding = options.pop("encoding", None)
        reject_options(options | ({"pairs": pairs} if pairs else {}), "with --teds")
        print_result(_score_tables(a, b, structure_only, encoding), as_json=as_json)
        return
    if structure_only:
        raise click.UsageError(
            "--structure-only goes with --teds; for trees, use --labels structure."
        )
    reader_options = pop_reader_options(options)
    first = trees.read(a, labelled=False, **reader_options)
    second = None if b is None else trees.read(b, labelled=False, **reader_options)
    result: Printable
    if pairs:
        options.setdefault("threshold", math.inf)
        matches = trees.pairs_within(first, second, **options)
        result = _tabulate_pairs(matches, _get_tree_names(first), _get_tree_names(second or first))
    else:
        result = _Matrix(trees.distance_matrix(first, second, **options), _get_tree_names(first))
    print_result(result, as_json=as_json)


def _get_tree_names(forest: Forest) -> list[Any]:
    """Name trees by file or, if all come from one file, by 1-based index."""
    has_several_files = forest.files is not None and len(forest.files.vocabulary) > 1
    return (has_several_files and forest.names()) or list(range(1, len(forest) + 1))


def _tabulate_pairs(pairs: list[tuple[int, int, float]], a: list[Any], b: list[Any]) -> ResultTable:
    return ResultTable(
        a=[a[i] for i, _, _ in pairs],
        b=[b[j] for _, j, _ in pairs],
        distance=[distance for _, _, distance in pairs],
    )


@dataclass(frozen=True)
class _Matrix:
    distances: Float64Array
    names: list[Any]

    def format_lines(self) -> Iterator[str]:
        # A row has few distinct values, and formatting a number is the slow part.
        for row in self.distances:
            distinct, inverse = np.unique(row, return_inverse=True)
            texts = np.array(
                [format_cell(_to_json_number(value) or value) for value in distinct.tolist()],
                object,
            )
            yield "\t".join(texts[inverse].tolist())

    def to_records(self) -> Iterator[dict[str, Any]]:
        for name, row in zip(self.names, self.distances, strict=True):
            yield {"tree": name, "distances": list(map(_to_json_number, row.tolist()))}


def _to_json_number(distance: float) -> float | None:
    """Convert whole numbers to int, and infinity, which JSON lacks, to None."""
    if distance == math.inf:
        return None
    return int(distance) if distance.is_integer() else distance


def _score_tables(a: str, b: str | None, structure_only: bool, encoding: str | None) -> ResultTable:
    from syntagma.trees.edit_distance.teds import teds, teds_by_name
    from syntagma.trees.io.html_tables import read_tables

    if b is None:
        raise click.UsageError("--teds needs the predicted tables as A and the true ones as B.")
    predicted, true = read_tables(a, encoding), read_tables(b, encoding)
    with add_error_context(file=f"{files.get_source_name(a)} against {files.get_source_name(b)}"):
        if isinstance(predicted, str) and isinstance(true, str):
            return _Scores(teds=[teds(predicted, true, structure_only=structure_only)])
        if isinstance(predicted, str) or isinstance(true, str):
            raise InputError("one is a page and the other has tables by name; give two of a kind")
        scores = teds_by_name(predicted, true, structure_only=structure_only)
    return _Scores(teds=list(scores.values()), name=list(scores))


class _Scores(ResultTable):
    def format_column(self, column: str) -> Iterator[str]:
        """Scores are compared with other tools' to more digits than other figures need."""
        return (
            f"{value:.12g}" if column == "teds" else format_cell(value) for value in self[column]
        )
