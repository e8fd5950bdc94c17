"""The report of a recogniser: preprocessing stages, confusions and class sizes."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from syntagma.core.preorder import NO_PARENT
from syntagma.handwriting.algorithms.feature_trees import Weights
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.dataset import Examples
from syntagma.report import Figure, Page, Table, plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type LeaveOneOut = Callable[[int], Mapping[int, tuple[int, float]]]

_MAX_QUERIES, _MAX_CONFUSIONS = 1000, 16
_STAGES = ("image", "ink", "skeleton", "tree")


def build_page(examples: Examples, weights: Weights, match_leave_one_out: LeaveOneOut) -> Page:
    counts = Counter(examples.labels.tolist()).most_common()
    facts: dict[str, Any] = {
        "method": examples.method,
        "examples": len(examples.labels),
        "labels": len(counts),
        "points per example": float(
            np.mean([len(skeleton.parents) for skeleton in examples.skeletons])
        ),
    }
    if examples.method.startswith("rico"):
        facts |= {
            f"cost of {name}": weight for name, weight in zip(weights._fields, weights, strict=True)
        }
    stages = Figure(
        "Preprocessing stages",
        partial(_draw_stages, examples),
        "The tree has the points that are compared. A ring marks the root of each component.",
    )
    confusions = Figure(
        "Confusions",
        lambda: _draw_confusions(examples, match_leave_one_out(_MAX_QUERIES)),
        "Leave-one-out errors, each beside the example that it matched.",
    )
    figures = [stages, confusions] if len(counts) < len(examples.labels) else [stages]
    table = Table("Labels", ["label", "examples"], [(str(label), count) for label, count in counts])
    return Page("Handwriting recogniser", facts, [*figures, table])


def _draw_stages(examples: Examples) -> str:
    from matplotlib.colors import ListedColormap

    labels, row_count = examples.labels.tolist(), len(examples.thumbnails)
    with plots.create_plot(11, 1.5 * row_count + 0.1) as drawing:
        grid = _create_grid(drawing, row_count, len(_STAGES))
        for (index, (grey, ink)), cells in zip(examples.thumbnails.items(), grid, strict=False):
            cells[0].imshow(grey, cmap="gray", vmin=0)
            cells[1].imshow(ink, cmap=ListedColormap(["none", "#808894"]))
            _draw_skeleton(cells[2], Skeleton.from_ink(ink), plots.TEXT_COLOUR)
            _draw_skeleton(cells[3], examples.skeletons[index], plots.ACCENT_COLOUR, marker=".")
            for cell, title in zip(
                cells, [plots.format_plot_label(labels[index]), *_STAGES[1:]], strict=True
            ):
                cell.set_title(title, fontsize=10)
        return drawing.render_svg()


def _draw_confusions(examples: Examples, matches: Mapping[int, tuple[int, float]]) -> str:
    labels = examples.labels.tolist()
    errors = sorted(
        (distance, index, match)
        for index, (match, distance) in matches.items()
        if labels[match] != labels[index]
    )
    shown = errors[:_MAX_CONFUSIONS]
    row_count = (len(shown) + 1) // 2
    with plots.create_plot(11, 1.3 * row_count + 0.4) as drawing:
        title = f"{len(errors):,} wrong of {len(matches):,} tried"
        title += f"; these {len(shown)} matched most closely" * (len(shown) < len(errors))
        drawing.axes.figure.suptitle(title, fontsize=11)
        cells = _create_grid(drawing, row_count, 4).reshape(-1, 2)
        for (distance, index, match), pair in zip(shown, cells, strict=False):
            sides = [
                (index, "{}", plots.TEXT_COLOUR),
                (match, f"read as {{}}, at {distance:.3g}", plots.ACCENT_COLOUR),
            ]
            for cell, (example, caption, colour) in zip(pair, sides, strict=True):
                _draw_skeleton(cell, examples.skeletons[example], colour)
                name = plots.format_plot_label(str(examples.get_name(example))[-24:])
                caption = caption.format(plots.format_plot_label(labels[example]))
                cell.set_title(f"{caption}\n{name}", fontsize=9, color=colour)
        return drawing.render_svg()


def _create_grid(drawing: plots.Plot, row_count: int, column_count: int) -> np.ndarray:
    cells = drawing.create_subplots(max(row_count, 1), column_count)
    for cell in cells:
        cell.set_axis_off()
    return np.array(cells, object).reshape(-1, column_count)


def _draw_skeleton(axes: Axes, skeleton: Skeleton, colour: str, marker: str = "") -> None:
    points, is_start = skeleton.points, skeleton.parents == NO_PARENT
    ends = np.where(is_start[:, None], points, points[skeleton.parents])
    edges = np.stack([ends, points, np.full_like(points, np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*edges.T, color=colour, linewidth=1.2, solid_capstyle="round")
    if marker:
        axes.plot(*points.T, marker, color=colour, markersize=4)
        axes.plot(*points[is_start].T, "o", color=plots.SERIES_COLOURS[1], fillstyle="none")
    axes.set_aspect("equal", adjustable="datalim")
    axes.invert_yaxis()
