"""Documents as trees whose nodes refer to spans of the source text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate

COMMENT = "comment"

_IDENTIFYING_KEYS = "id", "_id", "uuid", "key", "name"


@dataclass(frozen=True, eq=False)
class Source:
    """A document's text. `has_lines` is false if line numbers would mean nothing to the user."""

    text: str
    name: str | None = None
    has_lines: bool = True

    @cached_property
    def line_starts(self) -> list[int]:
        lengths = [len(line) + 1 for line in self.text.split("\n")]
        return list(accumulate(lengths[:-1], initial=0))

    def find_line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)


class Node:
    """A subtree. Children with the same `key` are ordered, and the keys are unordered.

    Only nodes of one `kind` are compared child by child. `label` has the rest of the node's own
    meaning, and `start:end` is its span in `source`.
    """

    children: Sequence[Node] = ()
    parent: Node | None = None
    key: str | None = None
    # The node's component of a path.
    step: str | int | None = None
    # Where the key or decorator before the node starts, and where the header of a block ends.
    key_start: int | None = None
    header_end: int | None = None
    # The value of its key, as opposed to an item of a sequence.
    is_member = False
    # An expression or simple statement, which is easier to read whole than as several changes.
    is_inline = False
    is_movable = True

    def __init__(
        self,
        source: Source,
        kind: str,
        label: str,
        start: int,
        end: int,
        children: Sequence[Node] = (),
    ) -> None:
        self.source, self.kind, self.label, self.start, self.end = source, kind, label, start, end
        if children:
            self.children = children
            for child in children:
                child.parent = self

    def set_member(self, key: str, step: str | None, key_start: int) -> Node:
        self.key, self.step, self.key_start, self.is_member = key, step, key_start, True
        return self

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def outer_start(self) -> int:
        return self.start if self.key_start is None else self.key_start

    @cached_property
    def signature(self) -> bytes:
        """A hash that two subtrees share if, and only if, they have the same meaning."""
        children = [(child.key or "", child.signature) for child in self.children]
        children.sort(key=lambda child: child[0])
        return hash_value((self.kind, self.label, children))

    @property
    def fingerprint(self) -> Hashable:
        """Equal fingerprints imply equal signatures, and may be cheaper to compute."""
        return self.signature

    @cached_property
    def identity(self) -> str | None:
        """What identifies the node among its siblings: a record's id, or what the parser set."""
        if self.kind != "object":
            return None
        labels = {
            child.step: child.label
            for child in self.children
            if child.step in _IDENTIFYING_KEYS and child.kind == "scalar"
        }
        return next((labels[key] for key in _IDENTIFYING_KEYS if key in labels), None)

    @cached_property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)

    @cached_property
    def groups(self) -> dict[str | None, list[Node]]:
        """The children by key."""
        groups: dict[str | None, list[Node]] = {}
        for child in self.children:
            groups.setdefault(child.key, []).append(child)
        return groups

    def list_steps(self) -> list[str | int]:
        steps = []
        node: Node | None = self
        while node is not None:
            if node.step is not None:
                steps.append(node.step)
            node = node.parent
        return steps[::-1]


def hash_value(value: object) -> bytes:
    return blake2b(repr(value).encode(), digest_size=16).digest()


def format_pointer(steps: Iterable[str | int]) -> str:
    """Format a JSON Pointer (RFC 6901)."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def number_items(items: list[Node]) -> list[Node]:
    """Give each item its index as a step."""
    for index, item in enumerate(items):
        item.step = index
    return items


def number_namesakes(nodes: Sequence[Node]) -> None:
    """Append a position to each step that siblings share, as XPath does."""
    totals, counts = Counter(node.step for node in nodes), Counter[str | int]()
    for node in nodes:
        if node.step is not None and totals[node.step] > 1:
            counts[node.step] += 1
            node.step = f"{node.step}[{counts[node.step]}]"


def create_comment(source: Source, start: int, end: int) -> Node:
    text = source.text[start:end].rstrip()
    comment = Node(source, COMMENT, text, start, start + len(text))
    comment.key = COMMENT
    return comment


def create_document(
    source: Source, values: list[Node], comments: Sequence[Node] = (), *, is_stream: bool = False
) -> Node:
    """Return the root above the top-level `values` of a data file, and its `comments`."""
    if is_stream or len(values) != 1:
        number_items(values)
    else:
        values[0].is_member = True
    return Node(source, "document", "", 0, len(source.text), [*values, *comments])
