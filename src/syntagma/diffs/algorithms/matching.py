"""Matching two documents from the root down, and finding the subtrees that changed parents."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from syntagma.diffs.algorithms.alignment import Alignment
from syntagma.diffs.nodes import Node

type Kind = Literal["insert", "delete", "update", "move"]

# An inline node of at most this many characters is reported whole, if it has several edits.
_MAX_INLINE_LENGTH = 80
# Shorter text, such as `true`, recurs by coincidence.
_MIN_MOVED_LENGTH = 6
# How many levels of an inserted or deleted subtree are searched for moved nodes.
_MAX_WRAPPER_DEPTH = 2


class Edit(NamedTuple):
    """`position` is an offset in the new text. An update of only the label `is_shallow`."""

    kind: Kind
    old: Node | None
    new: Node | None
    position: int
    is_shallow: bool = False


@dataclass
class Matching:
    """The edits, and the new version of each child of a node that was compared child by child."""

    edits: list[Edit] = field(default_factory=list)
    partners: dict[Node, Node] = field(default_factory=dict)


def match_documents(old: Node, new: Node) -> Matching:
    matching = _match_subtrees(old, new)
    matching.edits = sorted(_merge_moves(matching.edits), key=lambda edit: edit.position)
    return matching


def _match_subtrees(old_root: Node, new_root: Node) -> Matching:
    matching, stack = Matching(), [(old_root, new_root)]
    while stack:
        old, new = stack.pop()
        # Hashing the root would decode all of a JSON document.
        if old is not old_root and old.fingerprint == new.fingerprint:
            continue
        if old is not old_root and _is_short_inline(old) and _is_short_inline(new):
            edits = _match_subtrees(old, new).edits
            matching.edits += edits if len(edits) == 1 else [Edit("update", old, new, new.start)]
        elif old.kind != new.kind or (old is not old_root and _is_wrapped(old, new)):
            matching.edits.append(Edit("update", old, new, new.start))
        else:
            if old.label != new.label:
                matching.edits.append(Edit("update", old, new, new.start, is_shallow=True))
            if old.children or new.children:
                stack += _match_children(old, new, matching)
    return matching


def _is_short_inline(node: Node) -> bool:
    return node.is_inline and node.end - node.start <= _MAX_INLINE_LENGTH


def _is_wrapped(old: Node, new: Node) -> bool:
    """Whether one expression contains the other, as after appending a method call."""
    if not old.is_inline:
        return False
    return any(
        inner.signature == node.signature
        for outer, inner in ((old, new), (new, old))
        for child in outer.children
        for node in (child, *child.children)
    )


def _match_children(old: Node, new: Node, matching: Matching) -> list[tuple[Node, Node]]:
    """Record the edits among the children, and return the pairs of children."""
    partners: dict[Node, Node] = {}
    moved: set[Node] = set()
    for key, old_group in old.groups.items():
        if not (new_group := new.groups.get(key)):
            continue
        if len(old_group) == len(new_group) == 1 and _is_same_field(old_group[0], new_group[0]):
            partners[old_group[0]] = new_group[0]
        else:
            alignment = Alignment(old_group, new_group)
            partners.update((old_group[i], new_group[j]) for i, j in alignment.targets.items())
            moved.update(old_group[i] for i in alignment.moved)
    position = new.start
    for child in old.children:
        if (partner := partners.get(child)) is None:
            matching.edits.append(Edit("delete", child, None, position))
        elif child in moved:
            matching.edits.append(Edit("move", child, partner, partner.outer_start))
        else:
            position = partner.end
    paired = set(partners.values())
    inserted = (child for child in new.children if child not in paired)
    matching.edits += [Edit("insert", None, child, child.outer_start) for child in inserted]
    matching.partners |= partners
    return list(partners.items())


def _is_same_field(old: Node, new: Node) -> bool:
    return (old.is_member and new.is_member) or (old.is_inline and new.is_inline)


def _merge_moves(edits: list[Edit]) -> list[Edit]:
    """Replace the deletion and insertion of a subtree that is unique on both sides with a move."""
    deleted = {edit.old for edit in edits if edit.kind == "delete" and edit.old}
    inserted = {edit.new for edit in edits if edit.kind == "insert" and edit.new}
    if not (deleted and inserted):
        return edits
    origins = _index_by_signature([edit.old for edit in edits if edit.old in deleted])
    targets = _index_by_signature([edit.new for edit in edits if edit.new in inserted])
    moves, moved = [], set[Node | None]()
    for signature, old in origins.items():
        new = targets.get(signature)
        if not (old and new and (old in deleted or new in inserted) and _is_plausible(old, new)):
            continue
        if not (_has_ancestor(old, moved) or _has_ancestor(new, moved)):
            moves.append(Edit("move", old, new, new.outer_start))
            moved |= {old, new}
    return [edit for edit in edits if edit.old not in moved and edit.new not in moved] + moves


def _index_by_signature(roots: list[Node | None]) -> dict[bytes, Node | None]:
    """Index the movable nodes at and just below `roots`. A repeated signature maps to `None`."""
    index: dict[bytes, Node | None] = {}
    for node in _walk_levels([root for root in roots if root]):
        if node.end - node.start >= _MIN_MOVED_LENGTH:
            index[node.signature] = None if node.signature in index else node
    return index


def _walk_levels(roots: list[Node]) -> Iterator[Node]:
    level = [root for root in roots if root.is_movable]
    yield from level
    for _ in range(_MAX_WRAPPER_DEPTH):
        level = [child for node in level for child in node.children if child.is_movable]
        yield from (node for node in level if not node.is_member and node.children)


def _is_plausible(old: Node, new: Node) -> bool:
    """A member's value has moved only if it kept its key, or its parent, or is a container."""
    if not (old.is_member or new.is_member) or old.children:
        return True
    return old.key == new.key or old.list_steps()[:-1] == new.list_steps()[:-1]


def _has_ancestor(node: Node | None, ancestors: set[Node | None]) -> bool:
    while node and node not in ancestors:
        node = node.parent
    return node is not None
