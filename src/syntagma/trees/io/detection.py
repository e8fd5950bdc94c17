"""Detecting the format of trees, and refusing known formats that would be misread."""

import re

from syntagma.core.errors import InputError
from syntagma.core.io.files import FilePath, get_suffix
from syntagma.trees.forest import Format
from syntagma.trees.io.conllu import PLUS_HEADER, SUFFIXES

# The copyright notice of the Penn Treebank's files.
PENN_HEADER = re.compile(r"^\*x\*.*\*[^\S\n]*$", re.MULTILINE)

_FORMAT_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys(SUFFIXES, "conllu"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".mrg", ".ptb"), "penn"),
    **dict.fromkeys((".py", ".pyi"), "python"),
    ".xml": "xml",
}
_FIRST_LINE = re.compile(r"^[^\S\n]*+([^\s#].*)", re.MULTILINE)
_CLASS = r"(?:[^\s(){<\[][^\t\n]*(?:\t[^\t\n(){<\[]*)*\t[^\S\n]*)?"
_FORMAT_PATTERNS: dict[Format, str] = {
    "conllu": r"\d[\d.-]*(?:\t[^\t\n]*){4}|1(?: +\S+){9}",
    "json": _CLASS + r'(?:\[|\{\s*"(?:[^"\\\n]|\\.)*"\s*:(?!\{[^"\s}]))',
    "xml": _CLASS + r"<(?![^\s<>]*>\()",
    "braces": _CLASS + r"(?:\d+:)?\{",
    "penn": _CLASS + r"\(|\*x\*.*\* *\n",
}
_UNSUPPORTED_SUFFIXES = {
    ".json5": "JSON5",
    ".jsonc": "JSONC",
    ".toml": "TOML",
    ".yaml": "YAML",
    ".yml": "YAML",
}
_KEY = r"""(?:[\w./-]+|'[^'\n]*')"""
# These would otherwise parse as braces or terms, or fail with an unrelated message.
_UNSUPPORTED_PATTERNS = {
    "JSONC": r"\{\s*(?://\s|/\*|//.*\n\s*[\"/])|(?://|/\*)(?s:.*?)\n\s*[{\[]|/\*.*\*/\s*[{\[]",
    "YAML": (
        rf"%YAML|(?:---\s+)?(?:\{{\s*(?:#.*\n\s*)*{_KEY}:(?:\s|[^{{}},\n]+,\s*{_KEY}:)"
        rf"|{_KEY}:(?: +\S| *\n +\S)|- +\S)"
    ),
}


def detect_tree_format(text: str, name: str | None = None) -> Format:
    """Detect the format from the extension of `name`, or else from the first line."""
    if name and (by_name := get_format_by_suffix(name)):
        return by_name
    if PLUS_HEADER.match(text):
        return "conllu"
    start = _get_start(text)
    return next(
        (format for format in _FORMAT_PATTERNS if re.match(_FORMAT_PATTERNS[format], start)),
        "terms",
    )


def detect_supported_format(text: str, name: str | None = None) -> Format:
    """Detect the format as `detect_tree_format` does, but refuse YAML, JSONC and the like."""
    format = detect_tree_format(text, name)
    unsupported = _UNSUPPORTED_SUFFIXES.get(get_suffix(name)) if name else None
    if not unsupported and format in ("braces", "terms"):
        start = _get_start(text)
        patterns = _UNSUPPORTED_PATTERNS.items()
        if "\t" not in start.partition("\n")[0]:  # Otherwise the line starts with a class.
            unsupported = next((key for key, pattern in patterns if re.match(pattern, start)), None)
    if unsupported:
        message = f"is {unsupported}, which is not supported"
        hint = "convert it to JSON, or pass `format` if it is in a supported one"
        raise InputError(f"{'' if name else 'the text '}{message}; {hint}", file=name)
    return format


def get_format_by_suffix(path: FilePath) -> Format | None:
    return _FORMAT_BY_SUFFIX.get(get_suffix(path))


def _get_start(text: str) -> str:
    """Return a sample of `text`, from the first line that is not blank or a comment."""
    first = _FIRST_LINE.search(text)
    return text[first.start(1) : first.start(1) + 2000] if first else ""
