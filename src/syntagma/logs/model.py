"""The `Templates` model: parsing, evaluation and storage."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import ExecutorOption
from syntagma.core.results import Metrics, ResultStream, ResultTable, check_test_set_size
from syntagma.logs import metrics, report
from syntagma.logs.algorithms.header import MAX_HEADER_FIELDS
from syntagma.logs.algorithms.scanner import DELIMITED_FIELD
from syntagma.logs.algorithms.shapes import WILDCARD, Pattern
from syntagma.logs.io import readers
from syntagma.logs.io.readers import Log, LogData
from syntagma.logs.layout import Layout
from syntagma.logs.parser import ParsedBlock, Parser, propagate_ids
from syntagma.logs.rows import ParsedRows, ParsedTable
from syntagma.model import Exporters, Model, ModelContents
from syntagma.report import Page

_EXPORT_COLUMNS = ("id", "records", "template")


@dataclass(frozen=True, eq=False, repr=False)
class Templates(Model):
    """The templates of a log. The one with id `i` is at index `i - 1`.

    Attributes
    ----------
    texts : list of str
        Each template, with `<*>` for each variable. A line's header is its first variable.
    counts : ndarray of shape (template_count,)
        The number of training records of each template.
    """

    layout: Layout
    patterns: list[Pattern]
    messages: list[str]
    counts: Int64Array
    max_words: Int32Array

    stored_kind = "templates"

    @cached_property
    def texts(self) -> list[str]:
        prefix = f"{WILDCARD} " if self.layout.header else ""
        return [(prefix + message).rstrip() for message in self.messages]

    @cached_property
    def parser(self) -> Parser:
        return Parser(
            self.layout, tuple(self.patterns), tuple(self.max_words.tolist()), tuple(self.messages)
        )

    def store(self) -> ModelContents:
        settings = {
            "message_key": self.layout.message_key,
            "patterns": [" ".join(pattern) for pattern in self.patterns],
            "messages": self.messages,
        }
        arrays: dict[str, np.ndarray] = {
            "header_fields": np.array(self.layout.header, np.uint8),
            "template_counts": self.counts,
            "max_words": self.max_words,
        }
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Self:
        header = stored.get_array("header_fields", np.uint8, (None,), below=DELIMITED_FIELD + 1)
        check_integrity(len(header) <= MAX_HEADER_FIELDS, "its header has too many fields")
        message_key = stored.settings.get("message_key")
        check_integrity(isinstance(message_key, str | None), "'message_key' is malformed")
        patterns, messages = (stored.get_setting(name, list) for name in ("patterns", "messages"))
        check_integrity(set(map(type, patterns + messages)) == {str}, "a template is malformed")
        check_integrity(len(patterns) == len(messages), "a template has no text")
        shape = (len(patterns),)
        return cls(
            Layout(tuple(header.tolist()), message_key),
            [tuple(filter(None, pattern.split(" "))) for pattern in patterns],
            messages,
            stored.get_array("template_counts", np.int64, shape, minimum=1, below=2**48),
            stored.get_array("max_words", np.int32, shape, minimum=0),
        )

    def summary(self) -> str:
        """Summarise the templates in one line.

        Returns
        -------
        str
            The numbers of templates and of training records.
        """
        records = format_count(int(self.counts.sum()), "record")
        return f"{format_count(len(self.patterns), 'template')}, from {records}"

    def describe(self) -> Page:
        return report.build_page(self.texts, self.counts.tolist(), self.layout.message_key)

    def get_exporters(self) -> Exporters:
        return {"csv": self._format_csv, "json": self._format_json}

    def read(self, *sources: FilePath, encoding: EncodingOption = None) -> Log:
        """Open raw logs, as `logs.read` does.

        Parameters
        ----------
        *sources : path
            The files or directories; "-" is stdin.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Log
            The files, in order.
        """
        return readers.read(*sources, encoding=encoding)

    def predict(self, lines: LogData, *, executor: ExecutorOption = None) -> list[int | None]:
        """Find the template of each line.

        Parameters
        ----------
        lines : Log, str or iterable of str
            The result of `read`, the text of a log, or its lines.
        executor : concurrent.futures.Executor, optional
            Parses shards of the log, for example on a Dask cluster.

        Returns
        -------
        list
            Per line, a template's id, or `None` if no template matches. A continuation line
            has the id of its record.
        """
        return [
            template_id or None
            for block in self._parse_blocks(lines, executor)
            for template_id in block.ids.tolist()
        ]

    def predict_rows(self, lines: LogData, *, executor: ExecutorOption = None) -> ResultTable:
        """Find the template and the variables of each line.

        Parameters
        ----------
        lines : Log, str or iterable of str
            The result of `read`, the text of a log, or its lines.
        executor : concurrent.futures.Executor, optional
            Parses shards of the log, for example on a Dask cluster.

        Returns
        -------
        dict of lists
            The columns "id", "template" and "variables", which `pandas.DataFrame` accepts.
        """
        table = ParsedTable(id=[], template=[], variables=[])
        for block in self._parse_blocks(lines, executor):
            for name, column in ParsedRows(block, self.texts).tabulate().items():
                table[name] += column
        return table

    def stream_rows(self, lines: LogData, *, executor: ExecutorOption = None) -> ResultStream:
        """Return what `predict_rows` does, one block at a time."""
        blocks = self._parse_blocks(lines, executor)
        return ResultStream(ParsedRows(block, self.texts) for block in blocks)

    def follow(self, source: FilePath, *, encoding: EncodingOption = None) -> Iterator[ResultTable]:
        """Parse the lines of a stream as they arrive.

        Parameters
        ----------
        source : path
            A pipe or a file; "-" is stdin.
        encoding : str, optional
            The text encoding. By default, UTF-8.

        Yields
        ------
        dict of lists
            The result of `predict_rows` for the lines that have arrived.
        """
        blocks = map(self.parser.parse_block, readers.follow_blocks(source, encoding))
        for block in propagate_ids(blocks):
            yield ParsedRows(block, self.texts).tabulate()

    def evaluate(
        self,
        lines: LogData,
        labels: Iterable[object] | None = None,
        *,
        truth: Annotated[
            os.PathLike[str] | None, "A file with the expected template of each line."
        ] = None,
    ) -> Metrics:
        """Measure how many lines match a template, and how well the templates group them.

        Parameters
        ----------
        lines : Log, str or iterable of str
            The result of `read`, the text of a log, or its lines.
        labels : iterable, optional
            The expected template of each line, as any text or id.
        truth : path, optional
            A file with one of `labels` per line.

        Returns
        -------
        dict
            "matched" and "lines", preceded by "grouping_accuracy" and "template_f1" if there
            are labels.
        """
        ids = self.predict(lines)
        check_test_set_size(len(ids), "lines")
        result: Metrics = {"matched": 1 - ids.count(None) / len(ids), "lines": len(ids)}
        if labels is None and truth is not None:
            labels = files.read_text(truth).removesuffix("\n").split("\n")
        if labels is None:
            return result
        if len(expected := list(map(str, labels))) != len(ids):
            raise InputError(
                f"each line needs one label, and there are {len(expected):,} for {len(ids):,}"
            )
        return metrics.compare_groupings(ids, expected) | result

    def _parse_blocks(self, lines: LogData, executor: ExecutorOption) -> Iterator[ParsedBlock]:
        blocks = readers.convert_to_log(lines).iterate_blocks()
        return propagate_ids(readers.map_log_blocks(self.parser.parse_block, blocks, executor))

    def _list_rows(self) -> list[tuple[int, int, str]]:
        return [(i + 1, int(self.counts[i]), text) for i, text in enumerate(self.texts)]

    def _format_csv(self) -> str:
        from syntagma.core.io.tables import format_csv

        return format_csv(_EXPORT_COLUMNS, self._list_rows())

    def _format_json(self) -> str:
        records = [dict(zip(_EXPORT_COLUMNS, row, strict=True)) for row in self._list_rows()]
        return json.dumps(records, ensure_ascii=False, indent=1) + "\n"
