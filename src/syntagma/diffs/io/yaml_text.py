"""YAML, from PyYAML's events. Nothing is constructed, and aliases are not expanded."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import batched
from typing import Any

import yaml

from syntagma.core.errors import InputError
from syntagma.diffs.nodes import Node, Source, create_comment, create_document, number_items

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# Plain scalars that YAML 1.1 or 1.2 may resolve to another type than a string.
_TYPED_SCALAR = re.compile(
    r"(?i)|~|null|true|false|y|n|yes|no|on|off|=|<<|[-+]?\.(inf|nan)"
    r"|[-+]?\.?\d[\d_:.]*(e[-+]?\d+)?|[-+]?0[xob][\da-f_]+|\d{4}-\d\d?-\d\d?([t\s].*)?"
)
_COMMENT = re.compile(r"(?<!\S)#.*")


def parse_yaml(source: Source) -> Node:
    try:
        builder = _Builder(source)
        values = builder.build_nodes()[0]
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        message = f"is not valid YAML ({problem or 'it has a control character'})"
        raise InputError(message, file=source.name, line=mark and mark.line + 1) from error
    builder.collect_comments(len(source.text), len(source.text))
    document = create_document(source, values, builder.comments)
    document.label = builder.versions
    return document


class _JsonLoader(yaml.SafeLoader):
    """As in YAML 1.2, `on`, `no` and dates are strings."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        is_word = tag.endswith(":bool") and value.lower() not in ("true", "false")
        return self.DEFAULT_SCALAR_TAG if is_word or tag.endswith(":timestamp") else tag


def load_yaml(source: Source) -> object:
    """Return the value of a valid document, or a list if there are several."""
    if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(source.text, _LOADER)):
        raise InputError("has an alias, which `patch` cannot represent", file=source.name)
    try:
        values = list(yaml.load_all(source.text, _JsonLoader))
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise InputError(
            "has a tag or key that `patch` cannot represent", file=source.name
        ) from error
    return values[0] if len(values) == 1 else values


class _Builder:
    def __init__(self, source: Source) -> None:
        self.comments: list[Node] = []
        self.versions = ""
        self._source, self._scalar_end = source, 0
        self._events: Iterator[Any] = yaml.parse(source.text, _LOADER)
        # An anchor may be redefined, so an alias is identified by its name and this count.
        self._anchor_counts = Counter[str]()

    def build_nodes(self) -> tuple[list[Node], int]:
        """Return the nodes up to the end of the current collection, and the offset of that end."""
        nodes: list[Node] = []
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return nodes, event.end_mark.index  # type: ignore[union-attr]
            if isinstance(event, yaml.NodeEvent):
                nodes.append(self._build_node(event))
            elif isinstance(event, yaml.DocumentStartEvent) and event.version:
                self.versions += str(event.version)
        return nodes, len(self._source.text)

    def collect_comments(self, scalar_start: int, scalar_end: int) -> None:
        """Collect the comments between the last scalar and the next, which has this span."""
        matches = _COMMENT.finditer(self._source.text, self._scalar_end, scalar_start)
        self.comments += [create_comment(self._source, *match.span()) for match in matches]
        self._scalar_end = max(scalar_end, self._scalar_end)

    def _build_node(self, event: Any) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            label = f"{event.anchor} {self._anchor_counts[str(event.anchor)]}"
            return Node(self._source, "alias", label, start, end)
        if event.anchor:
            self._anchor_counts[event.anchor] += 1
        properties = repr((event.tag, event.anchor, self._anchor_counts[event.anchor]))
        if isinstance(event, yaml.ScalarEvent):
            is_block = event.style in ("|", ">")
            header_end = self._source.text.find("\n", start, end) if is_block else start
            self.collect_comments(end if header_end < 0 else header_end, end)
            is_typed = not event.style and bool(_TYPED_SCALAR.fullmatch(event.value))
            return Node(self._source, "scalar", f"{properties}{is_typed} {event.value}", start, end)
        children, collection_end = self.build_nodes()
        # A block collection ends at the next token, after any comments.
        end = collection_end if event.flow_style or not children else children[-1].end
        if isinstance(event, yaml.SequenceStartEvent):
            return Node(self._source, "array", properties, start, end, number_items(children))
        members = [
            value.set_member(key.signature.hex(), key.text.strip("\"'"), key.start)
            for key, value in batched(children, 2, strict=True)
        ]
        return Node(self._source, "object", properties, start, end, members)
