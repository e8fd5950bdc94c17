"""One-versus-rest linear SVMs and ridge regression, by dual coordinate descent (Hsieh et al. 2008).

All outputs share each pass over the data. The penalty of a weight is divided by its prior variance,
which equals scaling the feature for that output alone.
"""

from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.linalg import SparseRows
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.core.rng import create_rng

_MAX_EPOCHS = 40
# Training ends with the first epoch that improves the dual objective by less than this fraction.
_TOLERANCE = 5e-3
_ROWS_PER_CALL = 1024


class _Problem(NamedTuple):
    rows: SparseRows
    # [record, output]: 1 or -1 for an SVM, and any number for ridge regression.
    targets: Float32Array
    variances: Float32Array  # [feature, output]
    squared_norms: Float32Array  # [record, output]
    penalties: Float32Array  # [output]
    is_regression: bool


def solve_dual(
    matrix: Any,
    targets: Float32Array,
    variances: Float32Array,
    penalties: Float32Array,
    *,
    is_regression: bool = False,
    seed: int = 0,
    tolerance: float = _TOLERANCE,
) -> Float32Array:
    """Minimise `sum(loss) + penalty * sum(weights**2 / variances)` for each column of `targets`.

    `matrix` is a CSR array, and the loss is the squared hinge or the squared error.
    """
    rows = SparseRows(
        matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
    )
    squares = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    problem = _Problem(rows, targets, variances, squares @ variances, penalties, is_regression)
    weights, duals = np.zeros_like(variances), np.zeros_like(targets)
    scores, rng, objective = np.empty(targets.shape[1], np.float32), create_rng(seed), 0.0
    with Progress("Training") as progress:
        for _ in range(_MAX_EPOCHS):
            order, gain = rng.permutation(len(targets)), 0.0
            for block in split_range(len(order), _ROWS_PER_CALL):
                gain += _descend_rows(problem, order[block], weights, duals, scores)
                progress.advance()
            objective += gain
            if gain <= tolerance * objective:
                break
    return weights


@tight_kernel
def _descend_rows(
    problem: _Problem,
    order: Int64Array,
    weights: Float32Array,
    duals: Float32Array,
    scores: Float32Array,
) -> float:
    """Optimise the dual variables of each row in `order`; return the gain of the objective."""
    offsets, gain = problem.rows.offsets, 0.0
    for row in order:
        columns = problem.rows.columns[offsets[row] : offsets[row + 1]]
        values = problem.rows.values[offsets[row] : offsets[row + 1]]
        _compute_scores(columns, values, weights, scores)
        for output in range(len(scores)):
            target, dual = problem.targets[row, output], duals[row, output]
            slope = target - scores[output] - problem.penalties[output] * dual
            curvature = problem.squared_norms[row, output] + problem.penalties[output]
            step = np.float32(slope / curvature)
            if not problem.is_regression and (dual + step) * target < 0:
                step = -dual
            if step == 0:
                continue
            duals[row, output] += step
            gain += step * (slope - step * curvature / 2)
            for entry in range(len(columns)):
                column = np.uint32(columns[entry])
                weights[column, output] += step * values[entry] * problem.variances[column, output]
    return gain


@tight_kernel
def _compute_scores(
    columns: np.ndarray, values: Float32Array, weights: Float32Array, scores: Float32Array
) -> None:
    if len(scores) == 1:
        # The vector loop below has too much overhead for a single output.
        total = np.float32(0)
        for entry in range(len(columns)):
            total += values[entry] * weights[np.uint32(columns[entry]), 0]
        scores[0] = total
        return
    scores[:] = 0
    unrolled_end = len(columns) - len(columns) % 4
    # Unrolled by four, so that `scores` is loaded and stored a quarter as often.
    for entry in range(0, unrolled_end, 4):
        w0, w1 = weights[columns[entry]], weights[columns[entry + 1]]
        w2, w3 = weights[columns[entry + 2]], weights[columns[entry + 3]]
        x0, x1, x2, x3 = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
        for i in range(len(scores)):
            scores[i] += (x0 * w0[i] + x1 * w1[i]) + (x2 * w2[i] + x3 * w3[i])
    for entry in range(unrolled_end, len(columns)):
        x0, w0 = values[entry], weights[columns[entry]]
        for i in range(len(scores)):
            scores[i] += x0 * w0[i]
