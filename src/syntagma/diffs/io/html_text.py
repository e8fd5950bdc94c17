"""HTML, through the standard library's parser, which reports positions and discards nothing."""

import re
from dataclasses import dataclass, field
from html import unescape
from html.parser import HTMLParser

from syntagma.diffs.nodes import COMMENT, Node, Source, number_namesakes


def _split_names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_VOID = _split_names("area base br col embed hr img input link meta source track wbr")
_PREFORMATTED = _split_names("pre textarea script style listing xmp plaintext")
_RAW_TEXT = _split_names("script style xmp iframe noembed noframes plaintext")
_CLOSES_PARAGRAPH = _split_names(
    "address article aside blockquote dd details dialog div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search section "
    "table ul"
)
# White space beside these is not rendered.
_BLOCKS = _CLOSES_PARAGRAPH | _split_names(
    "html head body title meta link base caption colgroup col thead tbody tfoot tr td th "
    "option optgroup summary legend br #document"
)
_SECTIONS = _split_names("thead tbody tfoot")
# The start tags that imply each optional end tag.
_CLOSED_BY = {
    "p": _CLOSES_PARAGRAPH | _SECTIONS | {"tr", "td", "th"},
    "li": {"li"},
    "head": {"body"},
    "option": {"option", "optgroup"},
    "optgroup": {"optgroup"},
    "tr": _SECTIONS | {"tr"},
    **dict.fromkeys(("dt", "dd"), frozenset({"dt", "dd"})),
    **dict.fromkeys(("td", "th"), _SECTIONS | {"tr", "td", "th"}),
    **dict.fromkeys(_SECTIONS, _SECTIONS),
}
_WHITESPACE = re.compile(r"[ \t\n\f\r]+")
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


def parse_html(source: Source) -> Node:
    parser = _Parser(source)
    parser.feed(source.text)
    parser.close()
    return parser.finish_document()


@dataclass
class _OpenElement:
    name: str
    start: int
    header_end: int
    is_preformatted: bool = False
    attributes: list[Node] = field(default_factory=list)
    content: list[Node] = field(default_factory=list)


class _Parser(HTMLParser):
    """Text is taken from between the markup, so whatever the parser skips is compared too."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source, self._text_start = source, 0
        self._stack = [_OpenElement("#document", 0, 0)]

    def finish_document(self) -> Node:
        end = len(self._source.text)
        self._add_text(end)
        while len(self._stack) > 1:
            self._close_element(end)
        content = _normalise_content(self._stack[0])
        return Node(self._source, "document", "", 0, end, content)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        start = self._get_offset()
        end = start + len(self.get_starttag_text() or "")
        self._add_text(start)
        while tag in _CLOSED_BY.get(self._stack[-1].name, ()):
            self._close_element(start)
        is_preformatted = tag in _PREFORMATTED or self._stack[-1].is_preformatted
        element = _OpenElement(tag, start, end, is_preformatted)
        matches = list(_ATTRIBUTE.finditer(self._source.text, start + 1 + len(tag), end))
        for index, (name, value) in enumerate(attrs):
            match = matches[index] if len(matches) == len(attrs) else None
            span = match.span(2 if match[2] else 0) if match else (start, end)
            node = Node(self._source, "attribute", value or "", *span)
            node.set_member(f"@{name}", f"@{name}", match.start() if match else start)
            element.attributes.append(node)
        self._stack.append(element)
        self._text_start = end
        if tag in _VOID:
            self._close_element(end)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        # Outside SVG and MathML, the slash has no effect.
        if tag not in _VOID and any(element.name in ("svg", "math") for element in self._stack):
            self._close_element(self._text_start)

    def handle_endtag(self, tag: str) -> None:
        if not any(element.name == tag for element in reversed(self._stack)):
            self._add_markup("markup", f"</{tag}>")
            return
        start = self._get_offset()
        self._add_text(start)
        while (name := self._stack[-1].name) != tag:
            # A browser reopens a misnested element, so it differs from one that is closed.
            self._close_element(start, "" if name in _BLOCKS else " unclosed")
        self._text_start = self._find_tag_end(start)
        self._close_element(self._text_start)

    def handle_comment(self, data: str) -> None:
        is_standard = self._source.text.startswith("<!--", self._get_offset())
        self._add_markup(COMMENT, data, len(data) + 4 if is_standard else 0)

    def handle_decl(self, decl: str) -> None:
        self._add_markup("markup", decl.lower())

    def _get_offset(self) -> int:
        line, column = self.getpos()
        return self._source.line_starts[line - 1] + column

    def _find_tag_end(self, start: int) -> int:
        return self._source.text.find(">", start) + 1 or len(self._source.text)

    def _add_markup(self, kind: str, label: str, min_length: int = 0) -> None:
        start = self._get_offset()
        self._add_text(start)
        self._text_start = self._find_tag_end(start + min_length)
        self._stack[-1].content.append(Node(self._source, kind, label, start, self._text_start))

    def _add_text(self, end: int) -> None:
        if text := self._source.text[self._text_start : end]:
            parent = self._stack[-1]
            label = text if parent.name in _RAW_TEXT else unescape(text)
            parent.content.append(Node(self._source, "text", label, self._text_start, end))

    def _close_element(self, end: int, label_suffix: str = "") -> None:
        element = self._stack.pop()
        children = [*element.attributes, *_normalise_content(element)]
        label = element.name + label_suffix
        node = Node(self._source, "element", label, element.start, end, children)
        node.step, node.header_end = element.name, element.header_end
        node.identity = next((item.label for item in element.attributes if item.key == "@id"), None)
        self._stack[-1].content.append(node)


def _normalise_content(element: _OpenElement) -> list[Node]:
    """Collapse white space as a browser does by default, and number the steps."""
    content = element.content
    if not element.is_preformatted:
        _collapse_whitespace(content, element.name in _BLOCKS)
        content = [node for node in content if node.label or node.kind != "text"]
    number_namesakes(content)
    return content


def _collapse_whitespace(content: list[Node], is_block: bool) -> None:
    # Comments, scripts and styles take no space, so their neighbours decide.
    visible = [
        node
        for node in content
        if node.kind in ("text", "element") and node.step not in ("script", "style")
    ]
    for nodes, strip in ((visible, str.lstrip), (visible[::-1], str.rstrip)):
        is_at_boundary = is_block
        for node in nodes:
            if node.kind != "text":
                is_at_boundary = node.step in _BLOCKS
            elif is_at_boundary:
                node.label = strip(_WHITESPACE.sub(" ", node.label), " ")
                is_at_boundary = not node.label
            else:
                node.label = _WHITESPACE.sub(" ", node.label)
