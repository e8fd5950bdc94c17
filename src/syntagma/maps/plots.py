"""Component planes and region plots. Cells are image pixels, which keeps the SVG small."""

import html
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.maps.descriptions import format_value
from syntagma.maps.grid import Grid
from syntagma.report.plots import (
    ACCENT_COLOUR,
    MUTED_COLOUR,
    SERIES_COLOURS,
    TEXT_COLOUR,
    create_plot,
    estimate_text_width,
    format_plot_label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PLANES = 120

_PAGE_POINTS = 860
_MIN_FONT_SIZE = 4.5
# SVG paths of a cell, slightly smaller than the unit spacing.
_SQUARE_OUTLINE = "M-.48-.48h.96v.96h-.96z"
_HEXAGON_OUTLINE = "M0-.55l.48.275v.55L0 .55l-.48-.275v-.55z"


def plot_component_planes(
    grid: Grid,
    values: Float64Array,
    names: Sequence[str],
    *,
    fractions: bool = False,
    min_panels: int = 1,
    scores: np.ndarray | None = None,
) -> str:
    """Plot a heat map per column of `values`, over its own range, or 0 to 1 if `fractions`.

    If given, `scores` is an increasing function of each column that determines the colours.
    """
    from matplotlib import colormaps

    panels_per_row = min(max(len(names), min_panels), 6 if len(names) <= 48 else 8)
    panel_width = _PAGE_POINTS / max(panels_per_row, 2.5)
    width, height = _fit_size(grid, panel_width - 14)
    pixels = _rasterise_grid(grid, panel_width)
    panel_height = height + 52
    colour_map = colormaps["viridis"]
    with create_plot(
        panels_per_row * panel_width / 72,
        math.ceil(len(names) / panels_per_row) * panel_height / 72,
    ) as canvas:
        axes = canvas.axes
        for index, (name, plane) in enumerate(zip(names, values.T, strict=True)):
            left = index % panels_per_row * panel_width
            top = index // panels_per_row * panel_height + 18
            low, high = (0, 1) if fractions else (plane.min(), plane.max())
            shades = plane if scores is None else scores[:, index]
            shades = shades if fractions else (shades - shades.min()) / (np.ptp(shades) or 1)
            colours = colour_map(shades)
            _draw_image(axes, colours, pixels, (left, left + width, top + height, top))
            colour_bar = (left, left + max(width, 60), top + height + 8, top + height + 4)
            _draw_image(axes, colour_map(np.linspace(0, 1, 64)), np.arange(64)[None], colour_bar)
            font_size = min(
                10, 10 * (panel_width - 10) / (estimate_text_width(format_plot_label(name)) or 1)
            )
            axes.text(left, top - 5, format_plot_label(name), size=font_size)
            for x, value, alignment in (colour_bar[0], low, "left"), (colour_bar[1], high, "right"):
                axes.text(
                    x,
                    colour_bar[2] + 10,
                    format_value(value, high - low),
                    ha=alignment,
                    size=8,
                    color=MUTED_COLOUR,
                )
        axes.set(xlim=(0, panels_per_row * panel_width), ylim=(top + panel_height - 18, 0))
        axes.set_axis_off()
        return canvas.render_svg()


def plot_regions(grid: Grid, groups: Sequence[str], texts: Sequence[Sequence[str]] = ()) -> str:
    """Plot the cells coloured by group ("" for none), each with its lines of `texts`."""
    from matplotlib import colormaps
    from matplotlib.colors import to_rgba, to_rgba_array
    from matplotlib.patches import Patch

    names = sorted(set(groups) - {""}, key=lambda name: (len(name) * name.isdigit(), name))
    large_palette = colormaps["turbo"](np.linspace(0.05, 0.95, len(names)))
    palette = to_rgba_array(SERIES_COLOURS) if len(names) <= len(SERIES_COLOURS) else large_palette
    palette[:, 3] = 0.4 if any(texts) else 0.85
    group_colours = {"": to_rgba(ACCENT_COLOUR, 0.07), **dict(zip(names, palette, strict=False))}
    width, height = _fit_size(grid, min(_PAGE_POINTS, 64 * grid.longer_side) if any(texts) else 420)
    has_legend = 1 < len(names) <= len(SERIES_COLOURS)
    with create_plot(
        width / 72 + 0.2 + 2 * has_legend, max(height / 72, 2 * has_legend) + 0.2
    ) as canvas:
        axes = canvas.axes
        right, bottom = _get_extent(grid)
        colours = np.array([group_colours[group] for group in groups])
        _draw_image(
            axes, colours, _rasterise_grid(grid, width), (-0.5, right - 0.5, bottom - 0.5, -0.5)
        )
        _draw_cell_texts(axes, grid, texts, width / right)
        if has_legend:
            handles = [
                Patch(facecolor=group_colours[name], label=f" {format_plot_label(name)}")
                for name in names
            ]
            axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1))
        axes.set_aspect("equal")
        axes.set_axis_off()
        return canvas.render_svg()


def plot_clusters(
    grid: Grid, clusters: Int64Array, hits: Int64Array, tooltips: Sequence[str]
) -> str:
    """Plot the cells coloured by cluster, each with a dot for its hits and a tooltip.

    The SVG is written directly, since matplotlib has no tooltips.
    """
    width, height = _fit_size(grid, min(_PAGE_POINTS - 200, 56 * grid.longer_side))
    right, _ = _get_extent(grid)
    outline = _HEXAGON_OUTLINE if grid.hexagonal else _SQUARE_OUTLINE
    colours = np.array(SERIES_COLOURS)[(clusters - 1) % len(SERIES_COLOURS)]
    cells = "".join(
        f'<g transform="translate({x:g} {y:.3f})" fill="{colour}">'
        f'<title>{html.escape(tooltip)}</title><path d="{outline}" fill-opacity=".4"/>'
        f'<circle r="{0.42 * math.sqrt(fraction):.2f}"/></g>'
        for (x, y), colour, fraction, tooltip in zip(
            grid.coordinates, colours, hits / hits.max(), tooltips, strict=True
        )
    )
    legend = "".join(
        f'<circle cx="{width + 24:.0f}" cy="{22 * cluster - 10}" r="7" '
        f'fill="{colours[clusters == cluster][0]}"/>'
        f'<text x="{width + 38:.0f}" y="{22 * cluster - 5}" fill="currentColor">'
        f"cluster {cluster}</text>"
        for cluster in np.unique(clusters).tolist()
    )
    size = f"{width + 120:.0f}", f"{max(height, 22 * clusters.max()):.0f}"
    return (
        f'<svg width="{size[0]}" height="{size[1]}" viewBox="0 0 {" ".join(size)}">'
        f'<g transform="scale({width / right:.4f}) translate(.5 .5)">{cells}</g>{legend}</svg>'
    )


def _draw_cell_texts(
    axes: Axes, grid: Grid, texts: Sequence[Sequence[str]], cell_points: float
) -> None:
    """Draw each cell's text, skipping cells whose text would overlap."""
    if not any(texts):
        return
    widths = [estimate_text_width(format_plot_label(line)) for lines in texts for line in lines]
    typical_width = np.percentile(widths, 80) / 10
    max_height = 1.3 * max(map(len, texts))
    font_size = float(np.clip(0.9 * cell_points / max(typical_width, max_height), 7, 10))
    row_stride = math.ceil(font_size * max_height / (cell_points * grid.row_height))
    previous_right = -math.inf
    for cell, ((x, y), lines) in enumerate(zip(grid.coordinates, texts, strict=True)):
        previous_right = previous_right if cell % grid.column_count else -math.inf
        if not lines or cell // grid.column_count % row_stride:
            continue
        length = (
            max(estimate_text_width(format_plot_label(line)) for line in lines) / 10 / cell_points
        )
        fitted_size = 0.88 / length if 0.88 / length >= _MIN_FONT_SIZE else font_size
        half_width = min(font_size, fitted_size) * length / 2
        if x - half_width >= previous_right:
            text = "\n".join(map(format_plot_label, lines))
            style = {"ha": "center", "va": "center", "color": TEXT_COLOUR, "in_layout": False}
            axes.text(x, y, text, size=min(font_size, fitted_size), **style)  # type: ignore[arg-type]
            previous_right = x + half_width


def _get_extent(grid: Grid) -> tuple[float, float]:
    right, bottom = grid.coordinates.max(axis=0) + 1
    return right, bottom


def _fit_size(grid: Grid, max_side: float) -> tuple[float, float]:
    width, height = _get_extent(grid)
    return max_side * width / max(width, height), max_side * height / max(width, height)


def _rasterise_grid(grid: Grid, points: float) -> Int64Array:
    """Return the cell index of each pixel, or -1 outside the map."""
    if not grid.hexagonal:
        return np.arange(len(grid)).reshape(grid.row_count, grid.column_count)
    from scipy.spatial import KDTree

    width, height = _get_extent(grid)
    step = min(max(width, height) / (2 * points), 0.5)
    x, y = np.meshgrid(np.arange(0, width, step) - 0.5, np.arange(0, height, step) - 0.5)
    pixels = np.dstack([x, y])
    cells = KDTree(grid.coordinates).query(pixels)[1]
    dx, dy = np.abs(pixels - grid.coordinates[cells]).transpose(2, 0, 1)
    return np.where(np.maximum(dx, dx / 2 + dy * grid.row_height) < 0.501, cells, -1)


def _draw_image(
    axes: Axes, colours: Float64Array, pixels: Int64Array, extent: tuple[float, float, float, float]
) -> None:
    image = np.vstack([colours * 255, np.zeros(4)]).astype(np.uint8)[pixels]
    axes.imshow(image, extent=extent, interpolation="none", aspect="auto")
