"""HTML tables as trees, labelled as TEDS requires."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files, json_values

# HTML text, or a PubTabNet record that has it under the key "html".
type TableSource = str | Mapping[str, object] | None

_CELL_TAGS = ("td", "th")
_SPAN = re.compile(r"\s*\+?0*(\d+)")
_JSON_OBJECT = re.compile(r"\s*\{")
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")


class TableLabel(NamedTuple):
    """Nodes of different `kind` cost 1 to rename. A cell's kind is its spans."""

    kind: str
    tokens: str | tuple[str, ...] = ""


class ParsedTable(NamedTuple):
    labels: list[TableLabel]
    sizes: Int32Array
    # Unlike the tree, this leaves out the table itself and includes the markup inside cells.
    element_count: int


def read_tables(source: files.FilePath, encoding: str | None = None) -> str | dict[str, Any]:
    """One page's HTML, or tables by name from a JSON object or a directory of pages."""
    if Path(source).is_dir():
        paths = files.list_files(source, _is_page, description=".html files", recursive=False)
        return {Path(path).name: files.read_text(path, encoding) for path in paths}
    text = files.read_text(source, encoding)
    if files.get_suffix(source) != ".json" and not _JSON_OBJECT.match(text):
        return text
    by_name = json_values.parse_single_value(text, files.get_source_name(source))
    if not isinstance(by_name, dict) or not by_name:
        raise InputError(
            "is not a JSON object of tables by name", file=files.get_source_name(source)
        )
    return by_name


def _is_page(path: Path) -> bool:
    return files.get_suffix(path) in _PAGE_SUFFIXES


def get_html(value: TableSource) -> Any:
    return value.get("html", value) if isinstance(value, Mapping) else value or ""


def parse_table(html: str, structure_only: bool) -> ParsedTable | None:
    """Parse the first table in `html`, or return None if there is none."""
    from lxml import etree

    if not isinstance(html, str):
        raise InputError(f"a table is HTML text, not {quote_value(repr(html))}")
    parser = etree.HTMLParser(
        remove_comments=True, remove_pis=True, encoding="utf-8", huge_tree=True
    )
    page = etree.fromstring(html.encode(errors="replace"), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise InputError(f"the HTML exceeds the parser's limits ({fatal[0].message.strip()})")
    if page is None:
        return None
    if not (tables := page.xpath("body/table") or page.xpath("(//table)[1]")):
        if not (rows := page.xpath("(//thead|//tbody|//tr)[1]/..")):
            return None
        tables = [etree.Element("table")]
        tables[0].extend(rows[0].xpath("caption|colgroup|thead|tbody|tfoot|tr"))

    labels: list[TableLabel] = []
    sizes: list[int] = []
    open_nodes: list[int] = []
    walk = etree.iterwalk(tables[0], ("start", "end"))
    for event, element in walk:
        if event == "end":
            node = open_nodes.pop()
            sizes[node] = len(sizes) - node
            continue
        open_nodes.append(len(sizes))
        sizes.append(1)
        if element.tag in _CELL_TAGS:
            walk.skip_subtree()
            spans = _parse_spans(element.get("colspan"), element.get("rowspan"))
            labels.append(TableLabel(spans, "" if structure_only else _get_cell_content(element)))
        else:
            labels.append(TableLabel(element.tag))
    return ParsedTable(labels, np.array(sizes, np.int32), int(tables[0].xpath("count(.//*)")))


@lru_cache
def _parse_spans(colspan: str | None, rowspan: str | None) -> str:
    """As in a browser, a span that is not a number is 1."""
    spans = (_SPAN.match(text or "") for text in (colspan, rowspan))
    return " ".join(span[1] if span else "1" for span in spans)


def _get_cell_content(cell: Any) -> str | tuple[str, ...]:
    return tuple(_tokenise_cell(cell))[1:-1] if len(cell) else cell.text or ""


def _tokenise_cell(cell: Any) -> Iterator[str]:
    """Characters and tags. `<unk>`, a recogniser's unknown character, is not closed."""
    from lxml import etree

    for event, element in etree.iterwalk(cell, ("start", "end")):
        if event == "start":
            yield f"<{element.tag}>"
            yield from element.text or ""
            continue
        if element.tag != "unk":
            yield f"</{element.tag}>"
        if element is not cell and element.tag != "td":
            yield from element.tail or ""
