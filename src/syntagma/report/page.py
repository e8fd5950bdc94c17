"""A page of facts, tables and figures, rendered as text, JSON or HTML."""

import base64
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, ClassVar, NamedTuple

from syntagma.core.errors import InputError, escape_control_characters
from syntagma.core.io import files, output
from syntagma.core.io.provenance import inherit_inputs
from syntagma.report.units import Seconds, format_duration

_REPORT_MARKER = " · Syntagma</title>".encode()


class HighlightedText(NamedTuple):
    """Text with one part highlighted."""

    before: str
    marked: str
    after: str

    def __str__(self) -> str:
        return f"{self.before}[{self.marked}]{self.after}"


type Cell = str | int | float | HighlightedText


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    max_terminal_rows: int = 20

    template: ClassVar[str] = "table.html"

    @property
    def numeric_column_mask(self) -> list[bool]:
        return [
            any(isinstance(row[column], int | float) for row in self.rows)
            for column in range(len(self.header))
        ]

    def format_lines(self) -> Iterator[str]:
        visible_rows = [self.header, *self.rows[: self.max_terminal_rows]]
        texts = [[_format_cell(cell) for cell in row] for row in visible_rows]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        aligners = [str.rjust if numeric else str.ljust for numeric in self.numeric_column_mask]
        yield escape_control_characters(self.title)
        for row in texts:
            cells = (
                align(text, width) for align, text, width in zip(aligners, row, widths, strict=True)
            )
            yield f"  {'  '.join(cells)}".rstrip()
        if len(self.rows) > self.max_terminal_rows:
            yield f"  … and {len(self.rows) - self.max_terminal_rows:,} more in the HTML report"


@dataclass(frozen=True)
class Figure:
    """An image. `draw` returns SVG with all user text escaped, and is called only for HTML."""

    title: str
    draw: Callable[[], str]
    note: str = ""

    template: ClassVar[str] = "figure.html"


class GraphView(NamedTuple):
    """One level of detail of a graph. Its elements are identified by their SVG class names."""

    draw: Callable[[], str]
    caption: str
    # By mode and element: the label's lines, and the stroke width of an edge.
    styles: Mapping[str, Mapping[str, tuple[Sequence[str], float | None]]]


class GraphPath(NamedTuple):
    elements: Sequence[str]
    fault: str  # The element to emphasise.


@dataclass(frozen=True)
class GraphExplorer:
    """A graph at increasing levels of detail, beside a table whose rows highlight paths in it.

    A fragment has no script, so it shows the initial view alone.
    """

    title: str
    views: Sequence[GraphView]
    initial_view: int
    note: str = ""
    table: Table | None = None
    row_paths: Sequence[GraphPath] = ()

    template: ClassVar[str] = "explorer.html"


Block = Table | Figure | GraphExplorer


class Showable(ABC):
    """An object that is printed, saved and displayed in a notebook through its report page."""

    @abstractmethod
    def describe(self) -> Page:
        """Build the report page that `show` presents."""

    def show(self, path: files.FilePath | None = None, *, force: bool = False) -> None:
        """Print a summary, or write the full report as one HTML page.

        Parameters
        ----------
        path : path, optional
            The HTML file to write. By default, the summary is printed.
        force : bool, default=False
            Replace an existing file even if it is not a report.
        """
        if path is None:
            print(self)
        else:
            with inherit_inputs(self):
                self.describe().save(path, force=force)

    def __str__(self) -> str:
        return "\n".join(self.describe().format_lines())

    def _repr_html_(self) -> str:
        return self.describe().render_fragment()


@dataclass(frozen=True)
class Page(Showable):
    title: str
    facts: Mapping[str, Cell]
    blocks: Sequence[Block]

    def describe(self) -> Page:
        return self

    def format_lines(self) -> Iterator[str]:
        yield escape_control_characters(self.title)
        names = list(map(escape_control_characters, self.facts))
        width = max(map(len, names), default=0)
        for name, value in zip(names, self.facts.values(), strict=True):
            yield f"  {name:<{width}}  {_format_cell(value)}"
        for table in self._tables:
            yield ""
            yield from table.format_lines()

    def to_records(self) -> Iterator[dict[str, Any]]:
        tables = {
            table.title: [
                dict(zip(table.header, map(_serialise_cell, row), strict=True))
                for row in table.rows
            ]
            for table in self._tables
        }
        yield {"title": self.title, **self.facts, **tables}

    def render_html(self) -> str:
        """Render a self-contained HTML document."""
        script = ""
        if any(isinstance(block, GraphExplorer) for block in self.blocks):
            script = resources.read_text("syntagma.report", "templates/explorer.js")
        # The page's content security policy allows this script alone.
        script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        return self._render_template(
            "page.html", is_interactive=True, script=script, script_hash=script_hash
        )

    def render_fragment(self) -> str:
        """Render HTML to embed in another page, such as a notebook."""
        return self._render_template("fragment.html", is_interactive=False)

    def save(self, path: files.FilePath, *, force: bool = False) -> None:
        if files.get_suffix(path) not in ("", ".html", ".htm"):
            message = "a report must be named .html; `syntagma export` writes other formats"
            raise InputError(message, file=str(path))
        if not force:
            output.check_replaceable(
                path, lambda header: _REPORT_MARKER in header, "exists and is not a report"
            )
        files.write_file(path, self.render_html())

    @property
    def _tables(self) -> list[Table]:
        blocks = (
            block.table if isinstance(block, GraphExplorer) else block for block in self.blocks
        )
        return [block for block in blocks if isinstance(block, Table)]

    def _render_template(self, template: str, **variables: object) -> str:
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("syntagma.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["format_cell"] = _format_cell
        return environment.get_template(template).render(page=self, **variables)


def _serialise_cell(cell: Cell) -> str | int | float:
    return str(cell) if isinstance(cell, HighlightedText) else cell


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, Seconds):
        return format_duration(cell)
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:#.3g}".rstrip(".")
    return f"{cell:,}" if isinstance(cell, int) else escape_control_characters(str(cell))
