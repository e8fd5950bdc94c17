"""JSON Patch (RFC 6902) from the matching of two JSON documents."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator

from syntagma.core.errors import InputError
from syntagma.diffs.algorithms.matching import Matching
from syntagma.diffs.nodes import Node, format_pointer

_STRING_OR_WHITESPACE = re.compile(r'("(?:[^"\\]|\\.)*+")|\s+')


class PatchWriter:
    """Writes operations as text, so that a number keeps all its digits.

    A container is rearranged before its children are visited, so that the paths of the new
    document are valid for them.
    """

    def __init__(self, matching: Matching) -> None:
        self._partners = matching.partners
        moves = [(edit.old, edit.new) for edit in matching.edits if edit.kind == "move"]
        self._moves = {old: new for old, new in moves if old and new}
        # These paths are valid at any time, so their moves come first.
        origins = {new: old for old, new in self._partners.items()}
        self._member_moves = {
            old: new
            for old, new in self._moves.items()
            if _has_stable_path(old, self._partners) and _has_stable_path(new, origins)
        }
        self._moved_members = {*self._member_moves, *self._member_moves.values()}

    def generate_operations(self, old_root: Node, new_root: Node) -> Iterator[str]:
        old, new = old_root.groups.get(None, []), new_root.groups.get(None, [])
        is_single = [len(values) == 1 and values[0].is_member for values in (old, new)]
        if is_single[0] != is_single[1]:
            message = "`patch` needs one JSON value on both sides; for JSON Lines, pass `format`"
            raise InputError(message, file=(new_root if is_single[0] else old_root).source.name)
        for origin, target in self._member_moves.items():
            yield _format_move(_format_path(origin), _format_path(target))
        if not is_single[0]:
            yield from self._rearrange_items(old, new, "")
        stack = self._list_pairs(old)
        while stack:
            before, after = stack.pop()
            if before.fingerprint == after.fingerprint:
                continue
            if _is_replaced(before, after):
                if before.signature != after.signature:
                    yield _format_operation("replace", _format_path(after), after)
                continue
            items = list(before.children), list(after.children)
            if before.kind == "array":
                yield from self._rearrange_items(*items, _format_path(after))
            else:
                yield from self._rearrange_members(before, after)
            stack += self._list_pairs(items[0])

    def _list_pairs(self, nodes: list[Node]) -> list[tuple[Node, Node]]:
        return [(node, self._partners[node]) for node in reversed(nodes) if node in self._partners]

    def _rearrange_members(self, old: Node, new: Node) -> Iterator[str]:
        for member in old.children:
            if member.key not in new.groups and member not in self._moved_members:
                path = format_pointer([*new.list_steps(), str(member.key)])
                yield _format_operation("remove", path)
        for member in new.children:
            if member.key not in old.groups and member not in self._moved_members:
                yield _format_operation("add", _format_path(member), member)

    def _rearrange_items(self, old: list[Node], new: list[Node], path: str) -> Iterator[str]:
        origins = {self._partners[item]: i for i, item in enumerate(old) if item in self._partners}
        for index in reversed(range(len(old))):
            if old[index] not in self._partners:
                yield _format_operation("remove", f"{path}/{index}")
        # The array as sort keys. A placed item sorts just after the last one that did not move.
        keys = [(index, -1) for index in origins.values()]
        anchor = -1
        for target, item in enumerate(new):
            origin = origins.get(item)
            if origin is not None and old[origin] not in self._moves:
                anchor = origin
                continue
            if origin is not None:
                del keys[from_index := bisect_left(keys, (origin, -1))]
            keys.insert(index := bisect_left(keys, (anchor, target)), (anchor, target))
            if origin is None:
                yield _format_operation("add", f"{path}/{index}", item)
            else:
                yield _format_move(f"{path}/{from_index}", f"{path}/{index}")


def _is_replaced(old: Node, new: Node) -> bool:
    return old.kind != new.kind or old.kind == "scalar" or any(map(_has_repeated_key, (old, new)))


def _has_repeated_key(node: Node) -> bool:
    """A JSON Pointer cannot tell such members apart."""
    return node.kind == "object" and len(node.groups) < len(node.children)


def _has_stable_path(node: Node, partners: dict[Node, Node]) -> bool:
    """Whether only objects contain `node`, none of which is replaced whole."""
    while node.is_member and (parent := node.parent):
        if parent in partners and _is_replaced(parent, partners[parent]):
            return False
        node = parent
    return node.parent is None


def _format_path(node: Node) -> str:
    return format_pointer(node.list_steps())


def _format_move(origin: str, target: str) -> str:
    return json.dumps({"op": "move", "from": origin, "path": target})


def _format_operation(name: str, path: str, value: Node | None = None) -> str:
    text = json.dumps({"op": name, "path": path})
    if value is None:
        return text
    compact_value = _STRING_OR_WHITESPACE.sub(r"\1", str(value.fingerprint))
    return f'{text[:-1]}, "value": {compact_value}}}'
