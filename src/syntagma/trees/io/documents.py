"""Parsing XML, JSON and Python source into forests."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from syntagma.core.io.documents import json_documents, python_source, xml_parser
from syntagma.core.io.documents.xml_elements import XmlExpander
from syntagma.trees.forest import Forest, LabelMode
from syntagma.trees.io.brackets import decode_classes, get_root_lines
from syntagma.trees.io.converters import ForestBuilder


def parse_json(text: str, name: str | None, label_mode: LabelMode) -> Forest:
    records = json_documents.parse_documents(text, name)
    classes, lines, values = zip(*records, strict=True) if records else ((), (), ())
    return _attach_classes(ForestBuilder(label_mode).build(values, "json", lines), classes, name)


def parse_xml(text: str, name: str | None, label_mode: LabelMode, comments: bool) -> Forest:
    source = xml_parser.parse_documents(text, name, comments=comments)
    builder = ForestBuilder(label_mode, xml=XmlExpander(label_mode == "all", source).expand)
    return _attach_classes(builder.build(source.roots, "xml"), source.classes, name)


def parse_python(text: str, name: str | None, label_mode: LabelMode, comments: bool) -> Forest:
    module, keeps_values = python_source.parse_module(text, name), label_mode == "all"
    leaves = python_source.collect_comments(text, module) if comments and keeps_values else {}
    builder = ForestBuilder(
        label_mode, python=python_source.AstExpander(keeps_values, leaves).expand
    )
    return builder.build([module], "python", [1])


def _attach_classes(forest: Forest, classes: Sequence[str], name: str | None) -> Forest:
    if not any(classes):
        return forest
    codes = np.arange(len(classes), dtype=np.int32)
    return replace(forest, classes=decode_classes(classes, codes, get_root_lines(forest), name))
