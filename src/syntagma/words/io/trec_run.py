"""TREC's run format, which `trec_eval` reads."""

from collections.abc import Iterator
from itertools import groupby

from syntagma.core.errors import InputError, quote_value
from syntagma.core.results import ResultTable, format_cell

_RUN_NAME = "syntagma"


class TrecRun(ResultTable):
    """The columns `query`, `name` and `score`, printed as `query Q0 name rank score run`."""

    def format_lines(self) -> Iterator[str]:
        for id_ in (*self["query"], *self["name"]):
            if id_.split() != [id_]:
                raise InputError(f"a TREC run cannot have white space in the id {quote_value(id_)}")
        rows = zip(self["query"], self["name"], self["score"], strict=True)
        for query, matches in groupby(rows, lambda row: row[0]):
            for rank, (_, name, score) in enumerate(matches, 1):
                yield " ".join(map(format_cell, (query, "Q0", name, rank, score, _RUN_NAME)))
