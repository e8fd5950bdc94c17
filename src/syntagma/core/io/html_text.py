"""Extraction of the text that an HTML page displays."""

import re

from syntagma.core.io.files import get_suffix

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_SAMPLE_CHARACTERS = 4096
_PAGE_START_PATTERN = re.compile(
    r"(?>\s|<\?xml.*?>|<!--.*?-->)*+<(!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_UNRENDERED_TAGS = {"script", "style", "template"}
# These can occur inside a word or a sentence. Any other element starts a new line.
_INLINE_TAGS = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "img", "ins", "kbd", "mark", "nobr", "q", "s", "samp", "small", "span", "strike"),
    *("strong", "sub", "sup", "time", "tt", "u", "var", "wbr", *_UNRENDERED_TAGS),
}


def is_html(text: str, source_name: str) -> bool:
    """Detect HTML by the extension, or by the first tag."""
    return get_suffix(source_name) in _HTML_SUFFIXES or bool(
        _PAGE_START_PATTERN.match(text, 0, _SAMPLE_CHARACTERS)
    )


def extract_text(html: str) -> str:
    """Return one line per block element, without markup, scripts or styles."""
    from lxml import etree

    # A parser target builds no tree, so the depth of nesting has no limit.
    parser = etree.HTMLParser(target=_TextCollector(), encoding="utf-8", huge_tree=True)
    parser.feed(html.encode(errors="replace"))
    return str(parser.close())


class _TextCollector:
    """An lxml parser target."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._unrendered_depth = 0
        self._preformatted_depth = 0

    def start(self, tag: str, attributes: object) -> None:
        self._handle_tag(tag, 1)

    def end(self, tag: str) -> None:
        self._handle_tag(tag, -1)

    def data(self, text: str) -> None:
        if not self._unrendered_depth:
            self._parts.append(text if self._preformatted_depth else text.replace("\n", " "))

    def close(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._parts).split("\n"))
        return "\n".join(filter(None, lines))

    def _handle_tag(self, tag: str, depth_change: int) -> None:
        self._unrendered_depth += depth_change * (tag in _UNRENDERED_TAGS)
        self._preformatted_depth += depth_change * (tag == "pre")
        if tag not in _INLINE_TAGS:
            self._parts.append("\n")
