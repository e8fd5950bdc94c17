"""Parsing XML text with Expat, retaining what ElementTree's own parser discards."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from syntagma.core.errors import InputError

# Replaces the `&` of an unresolved entity reference. XML text cannot contain it.
ENTITY_MARKER = "\0"

_TAG = re.compile(r"\s*<(?:[^!?]|\?xml )")
_CLASS = re.compile(r"\s*[^\s<][^\t\n]*\t[^\S\n]*<")
_PREDEFINED_ENTITIES = ("amp", "lt", "gt", "quot", "apos")
# Skips the constructs in which `&` is literal, and captures an entity's name.
_REFERENCE = re.compile(
    r"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|&([^\s&#;<>\"']++);", re.DOTALL
)
_CHARACTER_REFERENCE = re.compile(r"#(?:x0*([0-9a-fA-F]{1,6})|0*([0-9]{1,7}));")
# Expat has the name characters of XML 1.0's fourth edition, which include these two ranges.
_EXPAT_LETTERS = range(0x4E00, 0x9FA6), range(0xAC00, 0xD7A4)
_PRIVATE_USE = range(0xE000, 0xF900), range(0xF0000, 0xFFFFE)
# The fifth edition's production NameChar, without Latin-1 and `_EXPAT_LETTERS`.
_NAME_CHARACTER = re.compile(
    r"[\u0100-\u037d\u037f-\u1fff\u200c\u200d\u203f\u2040\u2070-\u218f\u2c00-\u2fef\u3001-\u4dff"
    r"\u9fa6-\uabff\ud7a4-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff]"
)


@dataclass
class XmlSource:
    """Parsed documents, with the information that an `Element` has no field for."""

    roots: list[Element] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    lines: dict[Element, int] = field(default_factory=dict)
    # The namespace of each prefix that an element declares. The default prefix is `None`.
    bindings: dict[Element, dict[str | None, str]] = field(default_factory=dict)
    # The markup before and after each root.
    outer_markup: dict[Element, tuple[list[str], list[str]]] = field(default_factory=dict)


def parse_documents(text: str, name: str | None, *, comments: bool) -> XmlSource:
    """Parse one document, or one on each line, each after an optional class and tab."""
    source = XmlSource()
    is_one_document = not _CLASS.match(text) and not _is_line_delimited(text)
    for line_number, record in enumerate([text] if is_one_document else text.split("\n"), 1):
        if not (is_one_document or record.strip()):
            continue
        class_name = record.partition("\t")[0] if _CLASS.match(record) else ""
        document = record[len(class_name) :].lstrip()
        prefix = record[: len(record) - len(document)]
        line_offset = line_number - 1 + prefix.count("\n")
        try:
            _parse_document(document, line_offset, comments).add_to(source)
        except expat.ExpatError as error:
            indent = len(prefix.rpartition("\n")[2]) if error.lineno == 1 else 0
            message = f"is not valid XML: {expat.ErrorString(error.code)}"
            line, column = line_offset + error.lineno, indent + error.offset + 1
            raise InputError(message, file=name, line=line, column=column) from error
        source.classes.append(class_name)
    return source


def _is_line_delimited(text: str) -> bool:
    first_line, _, rest = text.lstrip().partition("\n")
    with suppress(expat.ExpatError):
        return bool(_TAG.match(rest) and _parse_document(first_line, 0, comments=False))
    return False


def _parse_document(text: str, line_offset: int, comments: bool) -> _DocumentParser:
    """Parse `text`. What Expat rejects or drops is replaced by placeholders and parsed again."""
    originals: dict[int, str] = {}
    try:
        document = _DocumentParser(text, originals, line_offset, comments)
    except expat.ExpatError:
        letters = sorted(set(_NAME_CHARACTER.findall(text)))
        originals = dict(zip(_find_unused_codes(text, _EXPAT_LETTERS), letters, strict=False))
        text = text.translate({ord(letter): code for code, letter in originals.items()})
        document = _DocumentParser(text, originals, line_offset, comments)
    if not document.has_doctype:
        return document
    # In attribute values, Expat drops references to undeclared entities without any event.
    marker = next(_find_unused_codes(text, _PRIVATE_USE), _PRIVATE_USE[0].start)

    def mark_reference(match: re.Match[str]) -> str:
        is_undeclared = match[1] and match[1] not in document.entity_names
        return f"{chr(marker)}{match[1]};" if is_undeclared else match[0]

    if (marked := _REFERENCE.sub(mark_reference, text)) == text:
        return document
    return _DocumentParser(marked, originals | {marker: ENTITY_MARKER}, line_offset, comments)


def _find_unused_codes(text: str, ranges: tuple[range, ...]) -> Iterator[int]:
    """Return the code points in `ranges` that `text` has neither literally nor by reference."""
    used = set(map(ord, set(text)))
    for hexadecimal, decimal in _CHARACTER_REFERENCE.findall(text):
        used.add(int(hexadecimal, 16) if hexadecimal else int(decimal))
    return (code for code in chain(*ranges) if code not in used)


class _DocumentParser:
    """Parses one document. `originals` maps its placeholder code points back to characters.

    Expat fetches nothing, and stops entities that grow past 100 times the input and 8 MiB.
    """

    def __init__(
        self, text: str, originals: dict[int, str], line_offset: int, comments: bool
    ) -> None:
        self.has_doctype = False
        self.entity_names = set(_PREDEFINED_ENTITIES)
        self._originals, self._line_offset, self._keeps_comments = originals, line_offset, comments
        self._builder = TreeBuilder(insert_comments=True, insert_pis=True)
        self._lines: dict[Element, int] = {}
        self._bindings: dict[Element, dict[str | None, str]] = {}
        self._next_bindings: dict[str | None, str] = {}
        self._doctype: list[str] = []
        self._prolog: list[str] = []
        self._epilog: list[str] = []
        self._depth = 0
        self._parser = parser = expat.ParserCreate(namespace_separator="}")
        parser.buffer_text = True
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = self._add_text if originals else self._builder.data
        parser.StartNamespaceDeclHandler = self._bind_prefix
        parser.ProcessingInstructionHandler = self._add_instruction
        parser.CommentHandler = self._add_comment
        parser.ExternalEntityRefHandler = parser.SkippedEntityHandler = self._add_reference
        parser.StartDoctypeDeclHandler = self._start_doctype
        parser.EndDoctypeDeclHandler = self._end_doctype
        parser.EntityDeclHandler = self._declare_entity
        try:
            parser.Parse(text, True)
        finally:
            del self._parser  # Its handlers refer to this object.

    def add_to(self, source: XmlSource) -> None:
        root = self._builder.close()
        source.roots.append(root)
        source.lines |= self._lines
        source.bindings |= self._bindings
        if self._prolog or self._epilog:
            source.outer_markup[root] = self._prolog, self._epilog

    def _restore(self, text: str) -> str:
        return text.translate(self._originals) if self._originals else text

    def _qualify_name(self, name: str) -> str:
        """Convert an Expat name to ElementTree's `{namespace}name` form."""
        return self._restore("{" + name if "}" in name else name)

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        qualified = {
            self._qualify_name(key): self._restore(value) for key, value in attributes.items()
        }
        element = self._builder.start(self._qualify_name(tag), qualified)
        self._lines[element] = self._line_offset + self._parser.CurrentLineNumber
        if self._next_bindings:
            self._bindings[element], self._next_bindings = self._next_bindings, {}
        self._depth += 1

    def _end_element(self, tag: str) -> None:
        self._builder.end(tag)
        self._depth -= 1

    def _add_text(self, text: str) -> None:
        self._builder.data(self._restore(text))

    def _bind_prefix(self, prefix: str | None, namespace: str | None) -> None:
        self._next_bindings[prefix and self._restore(prefix)] = self._restore(namespace or "")

    def _add_instruction(self, target: str, data: str) -> None:
        text = self._restore(f"{target} {data}" if data else target)
        if self._depth:
            self._builder.pi(text)
        else:
            self._add_outer_markup(f"<?{text}?>")

    def _add_comment(self, text: str) -> None:
        if self._keeps_comments and self._depth:
            self._builder.comment(self._restore(text))
        elif self._keeps_comments:
            self._add_outer_markup(f"<!--{self._restore(text)}-->")

    def _add_outer_markup(self, markup: str) -> None:
        (self._epilog if self._lines else self._prolog).append(markup)

    def _add_reference(self, context: str | None, *_: object) -> int:
        # The name is among the form-feed-separated items of Expat's context.
        self._add_text(f"{ENTITY_MARKER}{str(context).split(chr(12))[-1]};")
        return 1

    def _start_doctype(
        self, _name: str, system_id: str | None, public_id: str | None, _has_subset: bool
    ) -> None:
        self.has_doctype = True
        self._doctype += _quote_identifiers(public_id, system_id)
        self._parser.DefaultHandlerExpand = self._doctype.append

    def _declare_entity(self, name: str, is_parameter: bool, *definition: str | None) -> None:
        """Record a declaration, unless the entity is internal and so is expanded."""
        value, _base, system_id, public_id, _notation = definition
        if not is_parameter:
            self.entity_names.add(name)
        if is_parameter or value is None:
            self._doctype += ["<!ENTITY", name, *_quote_identifiers(value, public_id, system_id)]
            self._doctype.append(">")

    def _end_doctype(self) -> None:
        self._parser.DefaultHandlerExpand = None
        if tokens := [token for token in self._doctype if not token.isspace()]:
            declaration = self._restore(" ".join(tokens)).replace(ENTITY_MARKER, "&")
            self._add_outer_markup(f"<!DOCTYPE {declaration}>")


def _quote_identifiers(*identifiers: str | None) -> list[str]:
    return [f'"{identifier}"' for identifier in identifiers if identifier is not None]
