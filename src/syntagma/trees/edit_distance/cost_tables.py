"""Edit costs as arrays for the kernels. A `cost_table` of None means unit costs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel

# Integers under unit costs, and floats with a cost table.
type Savings = NDArray[Any]

# A lower bound prunes only if it exceeds the limit by this factor, which covers rounding errors.
TOLERANCE_FACTOR = 1 + 1e-9

_SIGNIFICANT_DIGITS = 13


class CostTable(NamedTuple):
    """Costs by label code.

    Keeping a label is free. Changing `a` to `b` costs `rename[rename_row[a], rename_column[b]]`,
    so labels with equal costs can use one row or column.
    """

    delete: Float64Array
    insert: Float64Array
    rename: Float64Array
    rename_row: Int32Array
    rename_column: Int32Array

    def get_rename_cost(self, old: Any, new: Any) -> Any:
        """Return the cost of changing label codes `old` to different codes `new`."""
        return self.rename[self.rename_row[old], self.rename_column[new]]

    def round_for_summation(self, total: float) -> CostTable:
        """Round the node costs to the precision of a floating-point sum as large as `total`.

        Rounding errors then come only from the edits, not from the many unchanged nodes.
        """
        magnitude = math.ldexp(1, math.frexp(total)[1])
        return self._replace(
            delete=self.delete + magnitude - magnitude, insert=self.insert + magnitude - magnitude
        )


@kernel
def compute_node_savings(
    a: Int32Array, b: Int32Array, width: int, lag: int, cost_table: CostTable | None
) -> Savings:
    """Compute the saving of mapping each label of `a` to each of `width` labels of `b`.

    Row `v` starts at `b[max(v - lag, 0)]`. Cells beyond the end of `b` are uninitialised.
    """
    # Numba prunes the dead branch of an `is None` test, which selects the dtype.
    zero = np.int32(0) if cost_table is None else 0.0
    savings = np.empty((len(a), width), np.asarray(zero).dtype)
    for v, label in enumerate(a):
        row, b_labels = savings[v], b[max(v - lag, 0) :][:width]
        if cost_table is None:
            for column in range(len(b_labels)):
                row[column] = 1 + (label == b_labels[column])
        else:
            delete = cost_table.delete[label]
            renames = cost_table.rename[cost_table.rename_row[label]]
            for column, b_label in enumerate(b_labels):
                rename = 0.0 if label == b_label else renames[cost_table.rename_column[b_label]]
                row[column] = max(delete + cost_table.insert[b_label] - rename, 0.0)
    return savings


@tight_kernel
def compute_rebuild_cost(a: Int32Array, b: Int32Array, cost_table: CostTable | None) -> float:
    """The cost of deleting every label of `a` and inserting every label of `b`."""
    if cost_table is None:
        return float(len(a) + len(b))
    cost = 0.0
    for label in a:
        cost += cost_table.delete[label]
    for label in b:
        cost += cost_table.insert[label]
    return cost


@tight_kernel
def saving_to_distance(rebuild_cost: float, saving: float) -> float:
    """Return `rebuild_cost - saving`, rounded so that equal distances compare equal."""
    cost = rebuild_cost - saving
    if cost != np.rint(cost):
        decimals = _SIGNIFICANT_DIGITS - math.ceil(math.log10(rebuild_cost))
        scale = 10.0 ** float(min(max(decimals, 0), 300))
        cost = np.rint(cost * scale) / scale
    return cost if cost > 0 else 0.0
