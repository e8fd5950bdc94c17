"""The protocol between `ForestBuilder` and the functions that expand one node of an object."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class RevisedLabel(NamedTuple):
    """A label, and the label that version 1 models expect. `None` means that they omit the node."""

    current: str
    version_1: str | None = None


type Label = str | RevisedLabel
# A value, with the function that expands it.
type Child = tuple[Callable[[Any], Expansion], Any]
# A node's label, its line or 0, and its children.
type Expansion = tuple[Label, int, Sequence[Child]]


def create_node(label: Label, children: Sequence[Child] = (), line: int = 0) -> Child:
    """Return a child whose expansion is already known."""
    return _get_expansion, (label, line, children)


def _get_expansion(expansion: Expansion) -> Expansion:
    return expansion
