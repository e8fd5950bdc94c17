"""Reading forests from files, directories, text and Python objects."""

import ast
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Protocol
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.labelled_records import (
    RecordTable,
    check_label_case,
    clean_labelled_lines,
    parse_records,
    read_binary_records,
)
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import is_binary_table
from syntagma.core.symbols import Categorical
from syntagma.core.validation import check_choice, check_not_a_path, flatten_paths
from syntagma.trees.forest import Forest, Format, LabelMode
from syntagma.trees.io import brackets, documents, tables
from syntagma.trees.io.conllu import TokenTable
from syntagma.trees.io.converters import ForestBuilder, is_tree
from syntagma.trees.io.detection import PENN_HEADER, detect_supported_format, get_format_by_suffix
from syntagma.trees.io.directories import read_each_file
from syntagma.trees.notation import NOTATIONS


class SupportsForest(Protocol):
    """An object that converts itself to trees, such as parsed sentences."""

    def forest(self, keep: LabelMode, /) -> Forest: ...


# An NLTK tree is a list.
type TreeLike = (
    Forest
    | str
    | tuple[object, ...]
    | list[Any]
    | Mapping[Any, object]
    | ast.AST
    | Element
    | ElementTree
)
type TreesLike = TreeLike | Iterable[TreeLike] | SupportsForest

FormatOption = Annotated[
    Format | None, "The format of the data.  [default: from its name and contents]"
]
LabelsOption = Annotated[LabelMode, "With `structure`, words and values are left out."]
LabelledOption = Annotated[
    bool | None,
    "Take classes from subdirectories or from before a tab.  [default: if there are any]",
]

_IGNORED_NAMES = re.compile(
    r"(?i)__pycache__|__MACOSX|(readme|licen[cs]e)(\.(md|txt|rst))?|thumbs\.db"
)


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    format: FormatOption = None,
    labels: LabelsOption = "all",
    labelled: LabelledOption = None,
    comments: bool = False,
    encoding: EncodingOption = None,
) -> Forest:
    """Read trees from files and directories.

    Parameters
    ----------
    *sources : path or iterable of paths
        Files or directories. The subdirectories of a directory name the classes.
    format : str, optional
        "penn", "braces", "terms", "conllu", "xml", "json" or "python". By default it is
        detected from the file extension, then from the first line.
    labels : {"all", "structure"}, default="all"
        With "structure", words and values are omitted.
    labelled : bool, optional
        Whether to read classes, from subdirectory names or from the text before a tab.
        By default they are read if present.
    comments : bool, default=False
        Whether the comments of Python and XML are nodes.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Forest
        The trees of all sources, in order.
    """
    options: dict[str, Any] = {"format": format, "labels": labels, "comments": comments}

    def read_file(path: FilePath) -> Forest:
        name = files.get_source_name(path)
        if is_binary_table(path):
            records = read_binary_records(path, labelled, allow_lists=False)
            return _parse_table(records, name, **options)
        return parse_contents(files.read_text(path, encoding), name, labelled, **options)

    data_files = [
        (path, _attach_source(forest, source, path))
        for source in flatten_paths(sources)
        for path, forest in read_each_file(source, _list_data_files(source, format), read_file)
    ]
    parts = [part for _, part in data_files]
    unlabelled = [path for path, part in data_files if part.classes is None]
    if unlabelled and (labelled or (labelled is None and len(unlabelled) < len(parts))):
        hint = "" if labelled else ", and others have; pass `labelled=False`"
        message = f"its trees have no class{hint}"
        raise InputError(message, file=files.get_source_name(unlabelled[0]))
    forest = Forest.concatenate(parts)
    if labelled is False:
        return replace(forest, classes=None)
    check_label_case(forest.classes)
    return forest


def parse_contents(text: str, name: str, labelled: bool | None, **options: Any) -> Forest:
    """Parse a text file, which may be a table of trees. `options` are those of `parse`."""
    if tables.may_be_table(name, options.get("format")):
        if records := parse_records(text, name, labelled, allow_json=False):
            return _parse_table(records, name, **options)
        text = clean_labelled_lines(text, name, labelled)
    return parse(text, name, **options)


def _parse_table(records: RecordTable, name: str, **options: Any) -> Forest:
    return tables.attach_classes(parse(records.join_texts(), name, **options), records, name)


def _list_data_files(source: FilePath, format: Format | None) -> list[FilePath]:
    def is_data(path: Path) -> bool:
        return not any(map(_IGNORED_NAMES.fullmatch, path.relative_to(source).parts))

    def has_format(path: Path) -> bool:
        return format is not None and get_format_by_suffix(path) == format

    return files.list_files(source, is_data, prefer=has_format)


def _attach_source(forest: Forest, source: FilePath, path: FilePath) -> Forest:
    """Record the file of the trees, and the class that its subdirectory of `source` names."""
    zeros, classes = np.zeros(len(forest), np.int32), forest.classes
    components = Path(path).relative_to(source).parts
    if classes is None and len(components) > 1:
        classes = Categorical.from_codes(components[:1], zeros)
    names = Categorical.from_codes([files.get_source_name(path)], zeros)
    return replace(forest, classes=classes, files=names)


def parse(
    text: str,
    name: str | None = None,
    *,
    format: Format | None = None,
    labels: LabelMode = "all",
    comments: bool = False,
) -> Forest:
    """Parse trees from text.

    Parameters
    ----------
    text : str
        One or more trees.
    name : str, optional
        A file name, for error messages and format detection.
    format : str, optional
        "penn", "braces", "terms", "conllu", "xml", "json" or "python". By default it is
        detected from the file extension, then from the first line.
    labels : {"all", "structure"}, default="all"
        With "structure", words and values are omitted.
    comments : bool, default=False
        Whether the comments of Python and XML are nodes.

    Returns
    -------
    Forest
        The trees, with their classes if the text has any.
    """
    check_choice("labels", labels, LabelMode)
    format = format or detect_supported_format(text, name)
    check_choice("format", format, Format)
    match format:
        case "conllu":
            forest = TokenTable.parse(text, name).to_forest(labels)
        case "json":
            forest = documents.parse_json(text, name, labels)
        case "xml":
            forest = documents.parse_xml(text, name, labels, comments)
        case "python":
            forest = documents.parse_python(text, name, labels, comments)
        case _:
            if format == "penn" and "*x*" in text:
                text = PENN_HEADER.sub("", text)
            forest = brackets.parse_brackets(text, format, name, labels)
    if not len(forest):
        raise InputError("holds no trees" if name else "the text holds no trees", file=name)
    return forest


def as_forest(trees: TreesLike, labels: LabelMode = "all") -> Forest:
    """Convert Python objects to a forest.

    Parameters
    ----------
    trees : Forest, tree or iterable of trees
        A tree is text in any supported format, a tuple ``(label, *children)``, a JSON value,
        an `ast` node, an ElementTree element or an NLTK tree.
    labels : {"all", "structure"}, default="all"
        With "structure", words and values are omitted.

    Returns
    -------
    Forest
        The trees. A `Forest` is returned unchanged.
    """
    check_choice("labels", labels, LabelMode)
    check_not_a_path(trees, "trees")
    if isinstance(trees, Forest):
        return trees
    if hasattr(trees, "forest"):  # Parsed sentences.
        return as_forest(trees.forest(labels))
    if hasattr(trees, "columns"):
        raise InputError("give the trees as a list or one column, and any classes as another")
    if is_tree(trees):
        trees = [trees]
    if not isinstance(trees, Iterable) or isinstance(trees, bytes):
        raise InputError(f"{quote_value(repr(trees))} is not a tree; `trees.read` reads files")
    parts: list[Forest] = []
    items: Iterable[Any] = trees
    for kind, group in groupby(items, type):
        if issubclass(kind, Forest):
            parts += group
        elif issubclass(kind, str):
            parts += _parse_each(list(group), labels)
        else:
            parts.append(ForestBuilder(labels).build(group))
    return Forest.concatenate(parts or [ForestBuilder(labels).build([])])


def _parse_each(texts: list[str], labels: LabelMode) -> list[Forest]:
    """Parse each text. Bracketed trees are parsed as one text, which is much faster."""
    formats = set(map(detect_supported_format, texts))
    if len(texts) > 1 and len(formats) == 1 and (format := formats.pop()) in NOTATIONS:
        with suppress(InputError):
            forest = parse("\n".join(texts), format=format, labels=labels)
            first_lines = np.cumsum([1] + [text.count("\n") + 1 for text in texts[:-1]])
            if np.array_equal(brackets.get_root_lines(forest), first_lines):
                return [replace(forest, lines=None)]
    return [parse(text, labels=labels) for text in texts]


def as_tree(tree: TreeLike, labels: LabelMode = "all") -> Forest:
    """Convert a Python object to a forest of exactly one tree.

    Parameters
    ----------
    tree : tree
        One tree, in any form that `as_forest` accepts. A list is a JSON array.
    labels : {"all", "structure"}, default="all"
        With "structure", words and values are omitted.

    Returns
    -------
    Forest
        A forest of length 1.
    """
    forest = tree if isinstance(tree, Forest) else as_forest([tree], labels)
    if len(forest) != 1:
        raise InputError(f"expected exactly one tree, got {len(forest):,}")
    return forest
