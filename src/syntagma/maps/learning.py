"""Option validation and training of a self-organizing map."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, Literal

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.memory import check_memory
from syntagma.core.parallel import ExecutorOption
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.validation import check_choice, check_range
from syntagma.maps.algorithms import batch, online
from syntagma.maps.algorithms.bmu_search import Points
from syntagma.maps.algorithms.encoding import fit_encoding
from syntagma.maps.algorithms.unit_statistics import compute_unit_statistics
from syntagma.maps.grid import Grid, Shape, Size
from syntagma.maps.io.columns import Roles
from syntagma.maps.io.converters import DataLike, convert_to_data
from syntagma.maps.model import Map

Method = Literal["batch", "online", "online-gaussian"]

_ONLINE_STEPS_PER_CELL = 150
_MIN_SIGMA = 0.01
# Categories form separate clumps, which a map joins only with more smoothing.
_MIXED_EXTRA_SIGMA = 0.04


@trace_learner
def learn(
    rows: DataLike,
    labels: Iterable[object] | None = None,
    *,
    size: Annotated[Size, "Rows by columns, such as 20x30.  [default: from the data]"] = None,
    grid: Annotated[Shape, "The shape of the cells."] = "rectangular",
    method: Annotated[
        Method, "The training algorithm; online is Kohonen's original rule."
    ] = "batch",
    standardise: Annotated[
        bool | None, "Give every column a deviation of 1.  [default: yes, unless a word space]"
    ] = None,
    ranks: Annotated[bool, "Standardise a heavy-tailed column by its ranks."] = True,
    sigma: Annotated[
        float | None, "The last neighbourhood, in cells; wider is smoother.  [default: about 0.7]"
    ] = None,
    epochs: Annotated[
        int | None, "Passes over all rows.  [default: 1, or 150 online steps a cell]"
    ] = None,
    seed: SeedOption = 0,
    executor: ExecutorOption = None,
    label: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Map:
    """Train a self-organizing map.

    Parameters
    ----------
    rows : Data, array-like, DataFrame or word space
        The training data, with NaN for a missing value.
    labels : iterable, optional
        Each row's class. Labels annotate the cells and do not affect training.
    size : str or (int, int), optional
        Grid rows by columns. The default has about ``5 * sqrt(len(rows))`` cells.
    grid : {"rectangular", "hexagonal"}, default="rectangular"
        The lattice.
    method : {"batch", "online", "online-gaussian"}, default="batch"
        The batch map, or the online rule with a bubble or Gaussian neighbourhood.
    standardise : bool, optional
        Scale each feature to unit variance. The default is true, except for a word space.
    ranks : bool, default=True
        When standardising, replace a heavy-tailed feature by its rank-normal scores.
    sigma : float, optional
        The final neighbourhood width, in cells; about 0.7 by default.
    epochs : int, optional
        Passes over all rows. The default is 1, or enough for 150 online steps per cell.
    seed : int, default=0
        The random seed.
    executor : concurrent.futures.Executor, optional
        Distributes the epochs of the batch method.
    label : str, optional
        The DataFrame column of class labels.
    id : str, optional
        The DataFrame column of row ids.
    ignore : sequence of str, optional
        DataFrame columns to exclude.
    use : sequence of str, optional
        The only DataFrame columns to use as features.
    categorical : sequence of str, optional
        DataFrame columns to use as categorical features, even if they hold numbers.

    Returns
    -------
    Map
        The trained map.
    """
    check_choice("grid", grid, Shape)
    check_choice("method", method, Method)
    check_range("sigma", sigma, _MIN_SIGMA)
    check_range("epochs", epochs, 1)
    if executor and method != "batch":
        raise InputError(f"`method='{method}'` is sequential, so it cannot use a cluster")
    roles = Roles(label=label, id=id, ignore=ignore, use=use, categorical=categorical)
    data = convert_to_data(rows, roles).replace_labels(labels)
    data = data.validate().rank_categories().drop_uninformative_columns()
    standardise = not data.same_units if standardise is None else standardise
    encoding, scaling = fit_encoding(data, standardise=standardise, ranks=ranks)
    row_count, feature_count = len(data.values), len(scaling.centre)
    lattice = Grid.from_size(size, grid, row_count)
    rng = create_rng(seed)
    check_memory(
        48 * len(lattice) * feature_count,
        f"a {lattice} map of {feature_count:,} columns",
        "lower `size`",
    )
    if encoding.categories:
        description = f"a table of {row_count:,} rows and {feature_count:,} features"
        check_memory(8 * row_count * feature_count, description, "select columns with `use`")
    points = Points.from_values(data.values, scaling, encoding)
    # Fewer rows per cell need more smoothing across neighbours.
    default_sigma = min(0.665 + 0.75 * len(lattice) / row_count, 0.75)
    sigma = sigma or default_sigma + (_MIXED_EXTRA_SIGMA if encoding.categories else 0)
    with limit_blas_threads():
        if method == "batch":
            weights = batch.train_batch(points, lattice, sigma, epochs or 1, rng, executor)
        else:
            epochs = epochs or math.ceil(_ONLINE_STEPS_PER_CELL * len(lattice) / row_count)
            weights = online.train_online(points, lattice, sigma, epochs, rng, method == "online")
    data_weights = encoding.convert_from_scores(scaling.invert(weights))
    if encoding.knots:
        # The conversion clips to the range of the data, and the hits must agree with `predict`.
        weights = scaling.apply(encoding.convert_to_scores(data_weights)).astype(np.float32)
    return Map(
        weights=data_weights.reshape(lattice.row_count, lattice.column_count, feature_count),
        grid=lattice,
        encoding=encoding,
        has_names=data.names is not None,
        left_out=dict(data.left_out),
        scaling=scaling,
        standardised=standardise,
        method=method,
        _statistics=partial(
            compute_unit_statistics, points, weights, lattice, scaling.unit, data.labels, data.ids
        ),
    )
