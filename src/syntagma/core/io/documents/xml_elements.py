"""ElementTree and lxml elements as trees."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from syntagma.core.io.documents.json_documents import encode_json
from syntagma.core.io.documents.nodes import Child, Expansion, Label, RevisedLabel, create_node
from syntagma.core.io.documents.xml_parser import ENTITY_MARKER, XmlSource

_XML_NAMESPACE = "{http://www.w3.org/XML/1998/namespace}"
# XML Schema's elements and `xsi:type` resolve unprefixed values in the default namespace.
_SCHEMA_NAMESPACE = "{http://www.w3.org/2001/XMLSchema"
_WHITESPACE = " \t\r\n"
_LITERAL_REFERENCE = re.compile(r"&(?=[^\s&;]++;)")
_UNRESOLVED_REFERENCE = re.compile(f"{ENTITY_MARKER}[^;]*;")
_PREFIX = re.compile(r"(?<![\w.-])([\w.-]++):(?=[\w*])")


class _Scope(NamedTuple):
    """What an element inherits from its ancestors."""

    namespace: str = ""
    bindings: Mapping[str | None, str] = {}
    preserves_space: bool = False


@dataclass(frozen=True)
class XmlExpander:
    """Expands elements. Comments are nodes only if the parser retained them in `source`."""

    keeps_values: bool
    source: XmlSource = field(default_factory=XmlSource)

    def expand(self, root: Any) -> Expansion:
        name, line, children = self._expand_element(_Scope(), root)
        if self.keeps_values and root in self.source.outer_markup:
            prolog, epilog = self.source.outer_markup[root]
            children = [*_group_markup("#prolog", prolog), *children]
            children += _group_markup("#epilog", epilog)
        return name, line, children

    def _expand_element(self, outer: _Scope, element: Any) -> Expansion:
        namespace, _, name = element.tag.removeprefix("{").rpartition("}")
        attributes = {key.replace(_XML_NAMESPACE, "xml:"): value for key, value in element.items()}
        if namespace != outer.namespace:
            attributes["xmlns"] = namespace
        line = self.source.lines.get(element, 0)
        if not self.keeps_values:
            expand = partial(self._expand_element, _Scope(namespace))
            children = [create_node(f"@{key}") for key in sorted(attributes)]
            children += [(expand, child) for child in element if isinstance(child.tag, str)]
            return name, line, children
        texts, items = self._split_content(element)
        bindings = outer.bindings
        if declared := self.source.bindings.get(element) or getattr(element, "nsmap", None):
            bindings = {**bindings, **declared}
        children = [
            create_node(f"@{key}", [create_node(_label_value(value))])
            for key, value in sorted(attributes.items())
        ]
        if bindings:
            children += _list_bindings(element, namespace, bindings, texts)
        if not items:
            children += [create_node(_label_text(text, text)) for text in texts if text]
        else:
            mode = attributes.get("xml:space")
            is_mixed = bool("".join(texts).strip(_WHITESPACE))
            preserves_space = is_mixed or (mode == "preserve" if mode else outer.preserves_space)
            children += self._list_content(
                _Scope(namespace, bindings, preserves_space), texts, items
            )
        return name, line, children

    def _split_content(self, element: Any) -> tuple[list[str], list[Any]]:
        """Return the child elements and other markup, and the texts before, between and after."""
        texts, items = [element.text or ""], []
        is_parsed = element in self.source.lines
        for child in element:
            if is_parsed or getattr(child.tag, "__name__", None) != "Comment":
                items.append(child)
                texts.append(child.tail or "")
            else:
                texts[-1] += child.tail or ""
        return texts, items

    def _list_content(self, scope: _Scope, texts: list[str], items: list[Any]) -> Iterator[Child]:
        expand = partial(self._expand_element, scope)
        version_1_texts = _merge_texts(texts, items)
        for text, version_1_text, item in zip(texts, version_1_texts, [*items, None], strict=True):
            is_indentation = "\n" in text and not scope.preserves_space
            if text and not is_indentation:
                yield create_node(_label_text(text, version_1_text))
            if item is None:
                break
            is_element = isinstance(item.tag, str)
            yield (expand, item) if is_element else create_node(RevisedLabel(_format_markup(item)))


def _merge_texts(texts: list[str], items: list[Any]) -> list[str]:
    """Join the texts that other markup than an element separates, as version 1 does."""
    runs = [[text] for text in texts]
    start = 0
    for index, item in enumerate(items, 1):
        if isinstance(item.tag, str) or not texts[start].strip():
            start = index
        else:
            runs[start].append(runs[index].pop())
    return list(map("".join, runs))


def _list_bindings(
    element: Any, namespace: str, bindings: Mapping[str | None, str], texts: list[str]
) -> Iterator[Child]:
    """Yield the namespace of each prefix in a value, which may be a qualified name."""
    values = " ".join([*element.attrib.values(), *texts])
    prefixes = set(_PREFIX.findall(values)) & bindings.keys() if ":" in values else set()
    namespaces = {prefix: bindings[prefix] for prefix in sorted(prefixes)}
    if bindings.get(None, namespace) != namespace and any(
        name.startswith(_SCHEMA_NAMESPACE) for key in element.attrib for name in (element.tag, key)
    ):
        namespaces[""] = bindings[None]
    for prefix, uri in namespaces.items():
        value = create_node(RevisedLabel(_format_references(uri)))
        yield create_node(RevisedLabel(f"@xmlns:{prefix}"), [value])


def _group_markup(label: str, markup: list[str]) -> list[Child]:
    leaves = [create_node(RevisedLabel(text)) for text in markup]
    return [create_node(RevisedLabel(label), leaves)] if leaves else []


def _format_markup(node: Any) -> str:
    """Format a comment, a processing instruction or one of lxml's entity references."""
    if hasattr(node, "nsmap"):
        return repr(node)
    return f"<!--{node.text}-->" if node.tag.__name__ == "Comment" else f"<?{node.text}?>"


def _format_references(text: str) -> str:
    """Write unresolved references as `&name;`, and escape literal text of that form."""
    if "&" in text:
        text = _LITERAL_REFERENCE.sub("&amp;", text)
    return text.replace(ENTITY_MARKER, "&")


def _label_text(text: str, version_1_text: str) -> Label:
    """Quote `text`, so that it differs from an element of that name."""
    version_1 = version_1_text.replace(ENTITY_MARKER, "&").strip()
    return RevisedLabel(encode_json(_format_references(text)), version_1 or None)


def _label_value(value: object) -> Label:
    text = str(value)
    if "&" not in text and ENTITY_MARKER not in text:
        return text
    return RevisedLabel(_format_references(text), _UNRESOLVED_REFERENCE.sub("", text))
