"""Text descriptions of a map's cells and clusters, in the units of the data."""

import math

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array
from syntagma.core.errors import truncate_text
from syntagma.maps.algorithms.encoding import Encoding
from syntagma.maps.algorithms.scaling import Scaling

# A column is described if the cluster's mean is this far from the overall mean, in scaled units.
_MIN_DEVIATION = 0.5
# A category's fraction counts this many times, so a difference of 20 points is described.
_CATEGORY_FACTOR = 2.5
_MAX_CLAUSES = 4
_MAX_LISTED_COLUMNS = 25
_MAX_NAME_WIDTH = 40


def describe_cluster(mean: Float32Array, encoding: Encoding, scaling: Scaling) -> str:
    """Name the columns in which `mean`, a scaled weight vector, differs most from all rows."""
    means = np.array([scaling.invert(mean), scaling.centre])
    typical_values = encoding.decode(means)
    clauses = []
    for column, features in enumerate(encoding.feature_slices):
        name, index = encoding.names[column], features.start
        if categories := encoding.categories.get(column):
            # A category that is more frequent says more than an equally less frequent one.
            code = int(np.maximum(mean[features], -0.7 * mean[features]).argmax())
            index += code
            deviation = _CATEGORY_FACTOR * abs(mean[index])
            comparison = " against ".join(f"{fraction:z.0%}" for fraction in means[:, index])
            text = f"{name} is {'more' if mean[index] > 0 else 'less'} often {categories[code]}"
        else:
            deviation = abs(mean[index])
            values = typical_values[:, column]
            comparison = " against ".join(format_value(value, np.ptp(values)) for value in values)
            text = f"{name} is {'high' if mean[index] > 0 else 'low'}"
        if deviation > _MIN_DEVIATION:
            clauses.append((deviation, f"{text} ({comparison})"))
    clauses.sort(key=lambda clause: -clause[0])
    return "; ".join(text for _, text in clauses[:_MAX_CLAUSES]) or "near the overall average"


def describe_cells(weights: Float64Array, encoding: Encoding) -> list[list[str]]:
    """Return, for each cell, a line for each column: its weight, or its most frequent category."""
    cells: list[list[str]] = [[] for _ in weights]
    for column, features in enumerate(encoding.feature_slices[:_MAX_LISTED_COLUMNS]):
        name, block = truncate_text(encoding.names[column], _MAX_NAME_WIDTH), weights[:, features]
        if categories := encoding.categories.get(column):
            texts = [
                f"{truncate_text(categories[code], _MAX_NAME_WIDTH)} ({fraction:.0%})"
                for code, fraction in zip(block.argmax(axis=1), block.max(axis=1), strict=True)
            ]
        else:
            span = float(np.ptp(block)) / 10
            texts = [format_value(value, span) for value in block[:, 0].tolist()]
        for lines, text in zip(cells, texts, strict=True):
            lines.append(f"{name}: {text}")
    return cells


def format_value(value: float, span: float) -> str:
    """Format `value` with enough digits to distinguish the ends of a range of width `span`."""
    if not 1e-4 < max(abs(value), span) < 1e7 or span < 1e-4:
        return f"{value:.4g}"
    return f"{value:z,.{max(0, 1 - math.floor(math.log10(span) - 0.3))}f}"
