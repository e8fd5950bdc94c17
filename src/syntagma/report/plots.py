"""Plots as inline SVG. Their colours are CSS variables, so they follow the page's theme."""

import io
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import escape_control_characters, truncate_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# matplotlib draws with these colours, which are replaced by CSS variables in the SVG.
BACKGROUND_COLOUR = "#fffffe"
BORDER_COLOUR = "#d9dee6"
TEXT_COLOUR = "#1b2029"
MUTED_COLOUR = "#5a6473"
ACCENT_COLOUR = "#2563c9"
# A categorical palette that is legible on light and dark backgrounds.
SERIES_COLOURS = (
    ACCENT_COLOUR,
    "#d9730d",
    "#1a9e77",
    "#d1478c",
    "#8f6bdb",
    "#a38a00",
    "#1b9cc4",
    "#e05252",
)

_CSS_VARIABLES = {
    BACKGROUND_COLOUR: "background",
    BORDER_COLOUR: "border",
    TEXT_COLOUR: "text",
    MUTED_COLOUR: "muted",
    ACCENT_COLOUR: "accent",
}
_POINTS_PER_INCH = 72
_FONT_POINTS = 10
_MAX_LABEL_WIDTH = 24
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "syntagma",
    "text.parse_math": False,
    "font.size": _FONT_POINTS,
    "text.color": TEXT_COLOUR,
    "axes.labelcolor": MUTED_COLOUR,
    "axes.edgecolor": BORDER_COLOUR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED_COLOUR,
    "ytick.color": MUTED_COLOUR,
    "legend.frameon": False,
}
# matplotlib's settings are global, and some apply only through them, so one thread draws at a time.
_STYLE_LOCK = threading.RLock()


class Plot:
    """The axes of one figure, valid inside the context that created it."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes

    def create_subplots(self, row_count: int, column_count: int) -> list[Axes]:
        """Replace the axes with a grid of subplots."""
        figure = self.axes.figure
        self.axes.remove()
        panels = list(figure.subplots(row_count, column_count, squeeze=False).flat)
        self.axes = panels[0]
        return panels

    def render_svg(self) -> str:
        buffer = io.StringIO()
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure = self.axes.get_figure(root=True)
        assert figure is not None
        figure.savefig(buffer, format="svg", transparent=True, metadata=no_metadata)
        document = buffer.getvalue()
        svg = document[document.index("<svg") :]
        # matplotlib's style sheet would apply to the whole page.
        svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
        return re.sub(r"<[^>]*>", lambda tag: _apply_theme(tag[0]), svg)


@contextmanager
def create_plot(width: float = 7, height: float = 4) -> Iterator[Plot]:
    """Create a plot of `width` by `height` inches, ignoring the user's matplotlib settings."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with _STYLE_LOCK, style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        axes = Figure((width, height), layout="constrained").add_subplot()
        axes.set_prop_cycle(color=SERIES_COLOURS)
        yield Plot(axes)


def format_plot_label(text: object) -> str:
    """Format user text as one line that is short enough for a plot."""
    return truncate_text(escape_control_characters(str(text)), _MAX_LABEL_WIDTH)


def draw_labelled_points(points: Float64Array, labels: Sequence[object]) -> str:
    """Draw a labelled scatter plot. A point whose label overlaps an earlier one is omitted."""
    size = np.array([12.0, 7.5]) * _POINTS_PER_INCH
    texts = list(map(format_plot_label, labels))
    extents = np.array([(estimate_text_width(text) + 10, _FONT_POINTS + 2) for text in texts])
    usable_size = size - extents.max(axis=0, initial=0) - 20
    spans = np.ptp(points, axis=0)
    normalised = np.where(spans > 0, (points - points.min(axis=0)) / (spans + 1e-30), 0.5)
    positions = 10 + usable_size * normalised
    visible: list[int] = []
    for point, (position, extent) in enumerate(zip(positions, extents, strict=True)):
        starts, stops = positions[visible], positions[visible] + extents[visible]
        overlaps = (position < stops) & (starts < position + extent)
        if not overlaps.all(axis=1).any():
            visible.append(point)
    with create_plot(*size / _POINTS_PER_INCH) as chart:
        axes = chart.axes
        axes.set(xlim=(0, size[0]), ylim=(0, size[1]))
        axes.set_axis_off()
        axes.scatter(positions[visible, 0], positions[visible, 1], s=9, linewidths=0)
        for point in visible:
            axes.text(positions[point, 0] + 4, positions[point, 1], texts[point], va="center")
        return chart.render_svg()


def draw_bar_chart(labels: Sequence[object], values: Sequence[float], unit: str) -> str:
    """Draw a horizontal bar chart, with the first label on top."""
    with create_plot(7, 0.8 + 0.24 * len(labels)) as chart:
        chart.axes.barh(range(len(labels)), values, tick_label=list(map(format_plot_label, labels)))
        chart.axes.set(xlabel=unit, ylim=(len(labels) - 0.4, -0.6))
        return chart.render_svg()


def estimate_text_width(text: str) -> float:
    """Estimate the rendered width of `text` in points."""
    widths = (1 if unicodedata.east_asian_width(character) in "WF" else 0.6 for character in text)
    return _FONT_POINTS * sum(widths)


def _apply_theme(tag: str) -> str:
    tag = re.sub(r"font-family: [^;\"]*", "font-family: inherit", tag)
    for colour, name in _CSS_VARIABLES.items():
        tag = tag.replace(f": {colour}", f": var(--{name}, {colour})")
    return tag
