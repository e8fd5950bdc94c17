"""The encoding and the per-cell statistics in a map's model file."""

from typing import Any

import numpy as np

from syntagma.core.model_state import ModelState, check_integrity
from syntagma.maps.algorithms.encoding import Encoding
from syntagma.maps.algorithms.unit_statistics import UnitStatistics


def store_encoding(encoding: Encoding) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    categories = [encoding.categories.get(column, []) for column in range(len(encoding.names))]
    arrays = {f"knots_{column}": knots for column, knots in encoding.knots.items()}
    return {"columns": encoding.names, "categories": categories}, arrays


def restore_encoding(stored: ModelState) -> Encoding:
    names = stored.get_setting("columns", list)
    categories = stored.get_setting("categories", list) if stored.version > 1 else [[]] * len(names)
    check_integrity(
        len(categories) == len(names)
        and all(isinstance(texts, list) for texts in categories)
        and all(isinstance(text, str) for texts in (names, *categories) for text in texts),
        "its columns are malformed",
    )
    knots = {
        column: stored.get_array(
            f"knots_{column}", np.float64, (2, None), minimum=-1e101, below=1e101
        )
        for column, texts in enumerate(categories)
        if f"knots_{column}" in stored.arrays and not texts
    }
    check_integrity(
        all(array.size and (np.diff(array) > 0).all() for array in knots.values()),
        "its rank-normal knots are not increasing",
    )
    return Encoding(
        names, {column: texts for column, texts in enumerate(categories) if texts}, knots
    )


def store_statistics(statistics: UnitStatistics) -> dict[str, Any]:
    """Return the settings. The hit counts and row numbers are stored separately, as arrays."""
    return {
        "labels": statistics.labels,
        "examples": statistics.examples,
        "quantisation_error": statistics.quantisation_error,
        "topographic_error": statistics.topographic_error,
    }


def restore_statistics(stored: ModelState, cell_count: int) -> UnitStatistics:
    labels = stored.get_setting("labels", list)
    examples = stored.get_setting("examples", list)
    check_integrity(
        len(labels) == len(examples) == cell_count
        and all(isinstance(ids, list) for ids in examples)
        and all(isinstance(text, str) for texts in (labels, *examples) for text in texts),
        "its cells' labels are malformed",
    )
    hits = stored.get_array("hits", np.int64, (cell_count,), minimum=0, below=2**40)
    check_integrity(hits.any(), "it has no rows")
    quantisation_error = stored.get_setting("quantisation_error", float)
    topographic_error = stored.get_setting("topographic_error", float)
    row_numbers = np.zeros((cell_count, 0), np.int64)
    if stored.version > 1:
        row_numbers = stored.get_array("row_numbers", np.int64, (cell_count, None), minimum=0)
    return UnitStatistics(
        hits, labels, examples, quantisation_error, topographic_error, row_numbers
    )
