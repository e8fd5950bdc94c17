"""A map's report, and its cells as a table."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.errors import escape_control_characters, format_count
from syntagma.maps.algorithms.encoding import Encoding
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.maps.algorithms.unit_statistics import UnitStatistics
from syntagma.maps.descriptions import describe_cells, describe_cluster
from syntagma.maps.grid import Grid
from syntagma.maps.plots import MAX_PLANES, plot_clusters, plot_component_planes, plot_regions
from syntagma.report import Block, Figure, Page, Table
from syntagma.report.page import Cell

# With more classes than this, colours are ambiguous, so labels are written in the cells.
_MAX_COLOURED_CLASSES = 8
_PLANES_PER_CATEGORICAL_COLUMN = 6
_MAX_CATEGORICAL_FIGURES = 30
_MAX_CELLS_WITH_TOOLTIPS = 10_000


class ReportData(NamedTuple):
    """The contents of a map. Per-cell arrays are indexed by cell number."""

    grid: Grid
    weights: Float64Array
    scaled_weights: Float32Array
    encoding: Encoding
    scaling: Scaling
    left_out: dict[str, str]
    standardised: bool
    method: str
    statistics: UnitStatistics
    u_matrix: Float64Array
    clusters: Int64Array


def build_page(data: ReportData) -> Page:
    statistics = data.statistics
    facts: dict[str, Cell] = {
        "size": f"{data.grid} {'hexagonal' if data.grid.hexagonal else 'rectangular'}",
        "method": data.method,
        "rows": int(statistics.hits.sum()),
        "columns": len(data.encoding.names),
        "standardised": "yes" if data.standardised else "no",
        "quantisation error": statistics.quantisation_error,
        "topographic error": statistics.topographic_error,
        "empty cells": int((statistics.hits == 0).sum()),
    }
    blocks = [_build_cluster_table(data), *_build_figures(data), _build_column_table(data)]
    return Page("Self-organizing map", facts, blocks)


def build_cell_table(data: ReportData) -> tuple[list[str], list[list[Cell]]]:
    """Return a header and one row per cell."""
    header = ["row", "column", "hits", "u_matrix", "cluster", "label", *data.encoding.feature_names]
    cells = zip(
        data.statistics.hits.tolist(),
        data.u_matrix.tolist(),
        data.clusters.tolist(),
        data.statistics.labels,
        data.weights.tolist(),
        strict=True,
    )
    return header, [
        [*divmod(cell, data.grid.column_count), *attributes, *weights]
        for cell, (*attributes, weights) in enumerate(cells)
    ]


def _build_figures(data: ReportData) -> list[Block]:
    grid, statistics = data.grid, data.statistics
    overview = np.column_stack([data.u_matrix, statistics.hits])
    figures: list[Block] = [
        _build_cluster_figure(data),
        Figure(
            "U-matrix and hits",
            lambda: plot_component_planes(grid, overview, ["U-matrix", "hits"]),
            "The U-matrix is each cell's mean distance to its neighbours: high values separate "
            "clusters. Hits count each cell's rows. Cell 0,0 is at the top left.",
        ),
    ]
    if any(statistics.labels) or any(statistics.examples):
        figures.append(_build_label_figure(grid, statistics))
    return figures + _build_plane_figures(data)


def _build_cluster_figure(data: ReportData) -> Figure:
    title, grid = "Clusters of cells", data.grid
    if len(grid) > _MAX_CELLS_WITH_TOOLTIPS:
        return Figure(title, lambda: plot_regions(grid, list(map(str, data.clusters))))
    return Figure(
        title,
        lambda: plot_clusters(grid, data.clusters, data.statistics.hits, _format_tooltips(data)),
        "A dot's area shows a cell's number of rows. Hover over a cell for its rows and values.",
    )


def _format_tooltips(data: ReportData) -> list[str]:
    statistics, tooltips = data.statistics, []
    for cell, values in enumerate(describe_cells(data.weights, data.encoding)):
        row, column = divmod(cell, data.grid.column_count)
        hit_count, label = int(statistics.hits[cell]), statistics.labels[cell]
        numbers = [f"no. {number}" for number in statistics.row_numbers[cell] if number]
        names = statistics.examples[cell] or numbers
        examples = ", ".join(names + ["…"] * (0 < len(names) < hit_count))
        lines = [
            f"cell {row},{column} in cluster {data.clusters[cell]}",
            format_count(hit_count, "row") + (f": {examples}" if examples else ""),
            *([f"label: {label}"] if label else []),
            *values,
        ]
        tooltips.append("\n".join(map(escape_control_characters, lines)))
    return tooltips


def _build_plane_figures(data: ReportData) -> list[Figure]:
    encoding, figures = data.encoding, []
    numeric = [column for column in range(len(encoding.names)) if column not in encoding.categories]
    if numeric:
        caption = "Each column's weights, in its own units. Correlated columns look alike."
        if encoding.knots:
            caption += " A heavy-tailed column is coloured by rank."
        if len(numeric) > MAX_PLANES:
            caption += f" These are the first {MAX_PLANES}."
        names = [encoding.names[column] for column in numeric[:MAX_PLANES]]
        features = [encoding.feature_slices[column].start for column in numeric[:MAX_PLANES]]
        draw = partial(
            plot_component_planes,
            data.grid,
            data.weights[:, features],
            names,
            scores=data.scaled_weights[:, features],
        )
        figures.append(Figure("Component planes", draw, caption))
    for column, categories in list(encoding.categories.items())[:_MAX_CATEGORICAL_FIGURES]:
        shown = categories[:_PLANES_PER_CATEGORICAL_COLUMN]
        caption = "The fraction of a cell's rows in each " + (
            "category." if len(shown) == len(categories) else "of the most frequent categories."
        )
        weights = data.weights[:, encoding.feature_slices[column]][:, : len(shown)]
        draw = partial(
            plot_component_planes,
            data.grid,
            weights,
            shown,
            fractions=True,
            min_panels=_PLANES_PER_CATEGORICAL_COLUMN,
        )
        figures.append(Figure(f"Component planes: {encoding.names[column]}", draw, caption))
    return figures


def _build_label_figure(grid: Grid, statistics: UnitStatistics) -> Figure:
    write_labels = len(set(statistics.labels) - {""}) > _MAX_COLOURED_CLASSES
    texts = [
        [label] if write_labels and label else ids
        for ids, label in zip(statistics.examples, statistics.labels, strict=True)
    ]
    caption = "Colour shows a cell's majority label. " if any(statistics.labels) else ""
    if any(statistics.examples) and not write_labels:
        caption += "The names are those of a cell's first rows."
    return Figure("Labels", lambda: plot_regions(grid, statistics.labels, texts), caption)


def _build_cluster_table(data: ReportData) -> Table:
    hits, labels, examples, *_ = data.statistics
    cell_names = [[label] for label in labels] if any(labels) else examples
    rows: list[list[Cell]] = []
    for cluster in np.unique(data.clusters[hits > 0]).tolist():
        cells = np.flatnonzero(data.clusters == cluster)
        mean = np.average(data.scaled_weights[cells], axis=0, weights=hits[cells])
        description = describe_cluster(mean, data.encoding, data.scaling)
        name_counts = Counter[str]()
        for cell in cells:
            for name in cell_names[cell]:
                name_counts[name] += int(hits[cell])
        typical = ", ".join(name for name, _ in name_counts.most_common(3) if name)
        rows.append([cluster, len(cells), int(hits[cells].sum()), typical, description])
    note = (
        "Each cluster is compared with all rows. Its figures are estimated from its cells' weights."
    )
    return Table("Clusters", ["cluster", "cells", "rows", "typical", "description"], rows, note)


def _build_column_table(data: ReportData) -> Table:
    encoding, rows = data.encoding, list[list[Cell]]()
    for column, (name, features) in enumerate(
        zip(encoding.names, encoding.feature_slices, strict=True)
    ):
        if column in encoding.categories:
            rows.append([name, f"trained on: {len(encoding.categories[column])} categories", ""])
        elif column in encoding.knots:
            rows.append([name, "trained on: ranks, as it is heavy-tailed", ""])
        else:
            rows.append([name, "trained on", float(data.scaling.centre[features.start])])
    rows += ([name, f"left out: {reason}", ""] for name, reason in data.left_out.items())
    return Table("Columns", ["column", "use", "mean"], rows)
