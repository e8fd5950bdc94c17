"""TEDS, the similarity of two HTML tables by tree edit distance (Zhong et al. 2020)."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError, add_error_context, format_values, quote_value
from syntagma.core.memory import check_memory
from syntagma.core.progress import Progress
from syntagma.trees.edit_distance.cost_tables import CostTable
from syntagma.trees.edit_distance.dispatch import compute_pair_distance
from syntagma.trees.edit_distance.keyroots import Tree
from syntagma.trees.io.html_tables import TableLabel, TableSource, get_html, parse_table

StructureOnly = Annotated[bool, "For TEDS: ignore what the cells hold."]


def teds(predicted: str, true: str, *, structure_only: StructureOnly = False) -> float:
    """Compute the tree-edit-distance-based similarity (TEDS) of two HTML tables.

    Parameters
    ----------
    predicted, true : str
        HTML text. Only the first table of each is compared.
    structure_only : bool, default=False
        Ignore the contents of the cells.

    Returns
    -------
    float
        1 for equal tables, and 0 if `predicted` has no table.
    """
    a, b = parse_table(predicted, structure_only), parse_table(true, structure_only)
    if b is None:
        raise InputError("the true HTML holds no table")
    if a is None:
        return 0.0
    distinct = list(dict.fromkeys(a.labels + b.labels))
    codes = {label: code for code, label in enumerate(distinct)}
    old, new = (
        Tree(np.array([codes[label] for label in table.labels], np.int32), table.sizes)
        for table in (a, b)
    )
    distance = compute_pair_distance(old, new, _build_cost_table(distinct, old.labels, new.labels))
    return 1 - distance / max(a.element_count, b.element_count, 1)


def teds_by_name(
    predicted: Mapping[str, TableSource],
    true: Mapping[str, TableSource],
    *,
    structure_only: StructureOnly = False,
) -> dict[str, float]:
    """Compute the TEDS of each true table against the prediction of the same name.

    Parameters
    ----------
    predicted, true : mapping
        Tables by name. A value is HTML text, or a mapping with the text under "html".
    structure_only : bool, default=False
        Ignore the contents of the cells.

    Returns
    -------
    dict of str to float
        The score of each table in `true`. A missing prediction scores 0.
    """
    if true and predicted and not any(name in predicted for name in true):
        names = f"{format_values(predicted, 2)} against {format_values(true, 2)}"
        raise InputError(f"the predicted and the true tables share no name: {names}")

    scores = {}
    # Most of the time goes into walking the HTML in Python, which threads only slow down.
    with Progress("Comparing tables", len(true)) as progress:
        for name in true:
            with add_error_context(quote_value(name)):
                pair = get_html(predicted.get(name)), get_html(true[name])
                scores[name] = teds(*pair, structure_only=structure_only)
            progress.advance()
    return scores


def _build_cost_table(labels: list[TableLabel], a: Int32Array, b: Int32Array) -> CostTable:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    old, new = np.unique(a), np.unique(b)
    check_memory(8 * len(old) * len(new), f"comparing tables of {len(a):,} and {len(b):,} nodes")
    old_tokens = [labels[code].tokens for code in old.tolist()]
    new_tokens = [labels[code].tokens for code in new.tolist()]
    rename = cdist(old_tokens, new_tokens, scorer=Levenshtein.normalized_distance, dtype=np.float64)
    kinds = np.unique([label.kind for label in labels], return_inverse=True)[1]
    rename[kinds[old, None] != kinds[new]] = 1
    rows, columns = np.zeros((2, len(labels)), np.int32)
    rows[old], columns[new] = np.arange(len(old)), np.arange(len(new))
    return CostTable(np.ones(len(labels)), np.ones(len(labels)), rename, rows, columns)
