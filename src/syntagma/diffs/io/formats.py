"""The formats of the structural diff, and their detection."""

import json
import re
from pkgutil import resolve_name
from typing import Literal

from syntagma.core.errors import InputError
from syntagma.core.io.paths import get_suffix
from syntagma.diffs.nodes import Node, Source

Format = Literal["json", "jsonl", "yaml", "toml", "xml", "html", "python", "text"]

# Imported on demand, since each takes a noticeable part of a small diff's time.
_PARSERS = {
    "json": "json_text:parse_json",
    "jsonl": "json_text:parse_json_lines",
    "yaml": "yaml_text:parse_yaml",
    "toml": "toml_text:parse_toml",
    "xml": "xml_text:parse_xml",
    "html": "html_text:parse_html",
    "python": "python_text:parse_python",
}
# The other formats whose values JSON can represent.
JSON_LOADERS = {"yaml": "yaml_text:load_yaml", "toml": "toml_text:load_toml"}
_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "json": (".json", ".jsonc", ".geojson", ".ipynb"),
    "jsonl": (".jsonl", ".ndjson"),
    "yaml": (".yaml", ".yml"),
    "toml": (".toml",),
    "xml": (".xml", ".svg", ".xsd", ".xsl", ".xhtml"),
    "html": (".html", ".htm"),
    "python": (".py", ".pyi", ".pyw"),
}
_PATTERNS: dict[Format, str] = {
    "json": r'\s*(?:\[\s*(?:[\[\]{"\d-]|true|false|null)'
    r'|\{\s*"(?:[^"\\\n]|\\.)*"\s*:(?!\{[^"\s}]))',
    "html": r"(?i)\s*<(?:!doctype html|html)\b",
    "xml": r"\s*<(?![^\s<>]*>\()[\w?!]",
    "python": r"#!.*\bpython",
}
_TREE_SUFFIXES = ".conllu", ".conll", ".conllx", ".conllup", ".mrg", ".ptb", ".bracket"
# After any comments: a bracket in the first word, CoNLL-U, or a table with a column of trees.
_TREE_START = re.compile(
    r"(?:\s*+#.*)*+\s*+(?:(?:.*\t)?[^\s(){}]*[({]|\d[\d.-]*(?:\t.*?){4}|1(?: +\S+){9}$|\*x\*"
    r"""|(?:.*[,;\t])?"?(?i:tree|parse)"?(?:[,;\t].*)?\n.*[({])""",
    re.MULTILINE,
)
_PROGRAM_SUFFIX = re.compile(
    r"\.(md|rst|tex|dot|gv|[cm]?[jt]sx?|[ch](pp)?|s?css|go|rs|rb|r|sh|sql|lua|el)"
)
# A line of a program or of DOT, which may start like a tree.
_PROGRAM_LINE = re.compile(r"^[^#\n]*(?:;|\S \{)$|^[^(){}#\n]* = ", re.MULTILINE)


def detect_format(*sources: Source) -> Format | None:
    """Detect the format from the extension of any source, or else from the start of any."""
    suffixes = [get_suffix(source.name) for source in sources if source.name]
    candidates = [key for suffix in suffixes for key in _SUFFIXES if suffix in _SUFFIXES[key]]
    candidates += [
        format
        for source in sources
        for format, pattern in _PATTERNS.items()
        if re.match(pattern, source.text[:2000])
    ]
    return next(iter(candidates), None)


def resembles_trees(source: Source) -> bool:
    """Whether `source` has bracketed trees or CoNLL-U, without loading their compiled parsers."""
    suffix = get_suffix(source.name or "")
    if suffix in _TREE_SUFFIXES or _PROGRAM_SUFFIX.fullmatch(suffix):
        return suffix in _TREE_SUFFIXES
    start = source.text[:4000]
    return bool(_TREE_START.match(start)) and not _PROGRAM_LINE.search(start)


def parse_document(source: Source, format: Format) -> Node:
    root: Node = resolve_name(f"syntagma.diffs.io.{_PARSERS[format]}")(source)
    return root


def convert_to_json(source: Source, format: Format) -> Source:
    """Convert a valid document in one of `JSON_LOADERS`. Dates become ISO 8601 strings."""
    value = resolve_name(f"syntagma.diffs.io.{JSON_LOADERS[format]}")(source)
    try:
        text = json.dumps(value, allow_nan=False, default=lambda date: date.isoformat())
    except (ValueError, TypeError, AttributeError) as error:
        message = "has a value that `patch` cannot represent in JSON, such as infinity"
        raise InputError(message, file=source.name) from error
    return Source(text, source.name)
