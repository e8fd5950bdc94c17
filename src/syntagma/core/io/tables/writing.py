"""Writing tables as CSV that a spreadsheet does not evaluate."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA_PATTERN = re.compile(r"\s*(?![-+]?[\d.]+$)[-=+@]")


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return f"'{text}" if _FORMULA_PATTERN.match(text) else text


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Format a table as CSV, with formulas escaped."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    )
    return text.getvalue()
