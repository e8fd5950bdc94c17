"""Result types of the model methods, which print as plain text or as JSON Lines."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from syntagma.core.errors import InputError, escape_control_characters
from syntagma.core.validation import check_range

if TYPE_CHECKING:  # A structural diff prints its result without NumPy.
    import numpy as np

type Metrics = dict[str, int | float]
CountOption = Annotated[int, "Number of samples to generate."]

MAX_SAMPLE_COUNT = 10_000_000


class Printable(Protocol):
    """A result that the command line can print."""

    def format_lines(self) -> Iterable[str]:
        """Return the lines of the plain-text output."""

    def to_records(self) -> Iterable[Mapping[str, Any]]:
        """Return the objects of the `--json` output, one per line."""


class ResultStream:
    """A result of any length, whose `parts` are computed and printed one at a time."""

    def __init__(self, parts: Iterable[Printable]) -> None:
        self.parts = parts


class ResultTable(dict[str, list[Any]]):
    """Named columns with one row per input record; `pandas.DataFrame` accepts it directly.

    A column that is `None` is omitted.
    """

    def __init__(self, **columns: Sequence[Any] | np.ndarray | None) -> None:
        super().__init__(
            (name, column.tolist() if hasattr(column, "tolist") else list(column))
            for name, column in columns.items()
            if column is not None
        )

    def format_lines(self) -> Iterator[str]:
        columns = map(self.format_column, self)
        return map("\t".join, zip(*columns, strict=True))

    def format_column(self, column: str) -> Iterable[str]:
        """Format a column for the plain-text output."""
        return map(format_cell, self[column])

    def to_records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self, row, strict=True)) for row in zip(*self.values(), strict=True))


class PairedTable(ResultTable):
    """A table with two adjacent columns of lists, such as labels and their probabilities.

    A line of plain text alternates between the two lists.
    """

    def format_lines(self) -> Iterator[str]:
        for row in zip(*self.values(), strict=True):
            first = next(index for index, cell in enumerate(row) if isinstance(cell, list))
            pairs = zip(row[first], row[first + 1], strict=True)
            yield "\t".join(map(format_cell, chain(row[:first], *pairs, row[first + 2 :])))

    def list_pairs(self) -> list[list[tuple[Any, float]]]:
        """Pair up the lists of each row, which must be in the first two columns."""
        rows = zip(*self.values(), strict=True)
        return [list(zip(row[0], row[1], strict=True)) for row in rows]


class Samples(list[Any]):
    """Generated records. `labels` has the label of each, if the model generates labels."""

    def __init__(
        self,
        samples: list[Any],
        labels: list[Any] | None,
        json_key: str,
        format_sample: Callable[[Any], str],
    ) -> None:
        super().__init__(samples)
        self.labels = labels
        self._json_key = json_key
        self._format_sample = format_sample

    def format_lines(self) -> Iterable[str]:
        texts = [self._format_sample(sample) for sample in self]
        return ResultTable(label=self.labels, text=texts).format_lines()

    def to_records(self) -> Iterable[dict[str, Any]]:
        return ResultTable(label=self.labels, **{self._json_key: self}).to_records()


def check_sample_count(count: int) -> None:
    check_range("count", count, 0, MAX_SAMPLE_COUNT)


def compute_perplexity(log_likelihood: float, unit_count: int, unit: str = "symbol") -> Metrics:
    """Return the perplexity and the bits per `unit`, given a total natural-log likelihood."""
    bits = -float(log_likelihood) / unit_count / math.log(2)
    max_exponent = sys.float_info.max_exp - 1
    return {"perplexity": 2 ** min(bits, max_exponent), f"bits_per_{unit}": bits}


def check_test_set_size(record_count: int, plural_noun: str) -> None:
    if not record_count:
        raise InputError(f"there are no {plural_noun} to evaluate")


def format_cell(value: object) -> str:
    """Format a value as one cell of a tab-separated row."""
    if isinstance(value, float):
        return f"{value:.9g}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else escape_control_characters(text)
