"""XML. The labels are those of the tree reader, and a scan of the markup gives their spans."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from syntagma.core.errors import InputError
from syntagma.core.io.documents import xml_parser
from syntagma.core.io.documents.nodes import Child, Label, RevisedLabel
from syntagma.core.io.documents.xml_elements import XmlExpander
from syntagma.diffs.nodes import COMMENT, Node, Source, create_document, number_namesakes

_QUOTED = r""""[^"]*"|'[^']*'"""
_MARKUP = re.compile(
    r"<!--.*?-->|<\?.*?\?>|<!\[CDATA\[.*?]]>"
    rf"|<!DOCTYPE(?:{_QUOTED}|\[(?:<!--.*?-->|{_QUOTED}|[^\]])*+]|[^>])*+>"
    rf"|<(?:[^\s>/:]+:)?(?P<name>[^\s>/]+)(?:{_QUOTED}|[^>])*+>|</[^>]*>",
    re.DOTALL,
)
_TEXT = re.compile(r"(?:[^<]+|<!\[CDATA\[.*?]]>)*+", re.DOTALL)
_ATTRIBUTE = re.compile(rf"\s(?P<name>[^\s=]+)\s*=\s*(?P<value>{_QUOTED})")


def parse_xml(source: Source) -> Node:
    parsed = xml_parser.parse_documents(source.text, source.name, comments=True)
    if any(parsed.classes):
        raise InputError("is not valid XML: there is text before the root", file=source.name)
    outer_markup, parsed.outer_markup = parsed.outer_markup, {}
    builder, expand = _Builder(source), XmlExpander(True, parsed).expand
    nodes: list[Node] = []
    for root in parsed.roots:
        prolog, epilog = outer_markup.get(root, ([], []))
        nodes += map(builder.build_markup, prolog)
        nodes.append(builder.build_element((expand, root)))
        nodes += map(builder.build_markup, epilog)
    number_namesakes(nodes)
    if len(nodes) == 1:
        return create_document(source, nodes)
    return Node(source, "document", "", 0, len(source.text), nodes)


class _Builder:
    """Converts nodes in document order. Markup that an entity generates has an empty span."""

    def __init__(self, source: Source) -> None:
        self._source, self._offset = source, 0

    def build_element(self, child: Child) -> Node:
        expand, element = child
        name, _, children = expand(element)
        tag = next((match for match in self._scan_markup() if _is_tag(match)), None)
        start = header_end = self._offset
        if tag and tag["name"] == name:
            start, header_end = tag.span()
        self._offset = header_end
        nodes = self._build_children(children, start, header_end)
        if start < header_end and self._source.text[header_end - 2] != "/":
            end_tags = (match.end() for match in self._scan_markup() if _is_tag(match))
            self._offset = next(end_tags, self._offset)
        node = Node(self._source, "element", str(name), start, self._offset, nodes)
        node.step, node.header_end, node.identity = str(name), header_end, element.get("id")
        return node

    def _build_children(self, children: Sequence[Child], start: int, end: int) -> list[Node]:
        """`start:end` is the span of the parent's start tag."""
        matches = _ATTRIBUTE.finditer(self._source.text, start, end)
        attributes = {match["name"].rpartition(":")[2]: match for match in matches}
        nodes = []
        for expand, value in children:
            if isinstance(value, Element):
                nodes.append(self.build_element((expand, value)))
                continue
            label, _, values = expand(value)
            text = _get_label(label)
            if values:
                name = re.split("[@:}]", text)[-1]
                match = attributes.get(name)
                span = match.span("value") if match else (start, end)
                value_label = _get_label(values[0][0](values[0][1])[0])
                node = Node(self._source, "attribute", value_label, *span)
                step = f"@{match['name'] if match else name}"
                nodes.append(node.set_member(text, step, match.start("name") if match else start))
            else:
                nodes.append(self.build_markup(text) if text[0] == "<" else self._build_text(text))
        number_namesakes(nodes)
        return nodes

    def build_markup(self, label: str) -> Node:
        """Convert a comment, a processing instruction or a document type."""
        prefix = "<!--" if label.startswith("<!--") else label.split()[0]
        start = self._offset
        for match in self._scan_markup():
            if match[0].startswith(prefix) or _is_tag(match):
                if not _is_tag(match):
                    start, self._offset = match.span()
                break
        kind = COMMENT if prefix == "<!--" else "markup"
        return Node(self._source, kind, label, start, self._offset)

    def _build_text(self, label: str) -> Node:
        match = _TEXT.match(self._source.text, self._offset)
        assert match
        self._offset = match.end()
        return Node(self._source, "text", label, *match.span())

    def _scan_markup(self) -> Iterator[re.Match[str]]:
        return _MARKUP.finditer(self._source.text, self._offset)


def _is_tag(markup: re.Match[str]) -> bool:
    return markup[0][1] not in "!?"


def _get_label(label: Label) -> str:
    return label.current if isinstance(label, RevisedLabel) else label
