"""The report of a constituency parser: example parses beside their likeliest alternatives."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from syntagma.report import Figure, Page, Table
from syntagma.report.page import Block, Cell
from syntagma.trees.io import readers
from syntagma.trees.plots import draw_forest


class Alternative(NamedTuple):
    """A tree, the bracket that it adds to or removes from the best, and that change's probability.

    The best tree has no `change`, and the probability of its least certain decision.
    """

    tree: str
    change: str
    probability: float


def build_page(facts: Mapping[str, Cell], examples: Mapping[str, Sequence[Alternative]]) -> Page:
    note = (
        "Each alternative adds or removes a bracket, and has the probability of that change. "
        "The best tree has the probability of its least certain decision."
    )
    rows = [
        (sentence, change or "(best tree)", probability)
        for sentence, alternatives in examples.items()
        for _, change, probability in alternatives
    ]
    blocks: list[Block] = [
        Table("Likeliest trees", ["sentence", "change", "probability"], rows, note)
    ]
    blocks += [Figure(text, partial(_draw_alternatives, trees)) for text, trees in examples.items()]
    return Page("Constituency parser", facts, blocks)


def _draw_alternatives(alternatives: Sequence[Alternative]) -> str:
    forest = readers.parse("\n".join(tree for tree, *_ in alternatives), format="penn")
    captions = [
        f"{change}: {probability:.2g}" if change else "best tree"
        for _, change, probability in alternatives
    ]
    return draw_forest(forest, captions)
