"""Plots of a situation space and of incremental comprehension."""

from collections.abc import Sequence

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.maps.plots import plot_component_planes, plot_regions
from syntagma.report.plots import BORDER_COLOUR, create_plot, format_plot_label
from syntagma.worlds.algorithms.word_som import GRID, WordMap

_MAX_POINTS = 3000
_MAX_EVENTS = 24


def plot_calibration(probabilities: Float64Array, beliefs: Float64Array) -> str:
    """Plot belief against true probability."""
    points = np.unique(np.round([probabilities, beliefs], 4), axis=1)
    points = points[:, :: 1 + points.shape[1] // _MAX_POINTS]
    with create_plot(4.5, 4.2) as canvas:
        canvas.axes.axline((0, 0), slope=1, color=BORDER_COLOUR, zorder=0)
        canvas.axes.scatter(points[0], points[1], s=14, linewidths=0)
        canvas.axes.set(xlabel="probability", ylabel="belief", aspect="equal")
        return canvas.render_svg()


def plot_incremental_beliefs(
    beliefs: Float64Array, events: Sequence[str], words: Sequence[str]
) -> str:
    """Plot the events that change most. `beliefs` has a column for the prior and one per word."""
    by_range = np.argsort(-np.ptp(beliefs, axis=1), kind="stable")
    selected = np.sort(by_range[:_MAX_EVENTS])
    steps = ["before", *map(format_plot_label, words)]
    with create_plot(2 + 0.9 * len(steps), 1.2 + 0.26 * len(selected)) as canvas:
        axes = canvas.axes
        axes.pcolormesh(beliefs[selected], vmin=0, vmax=1, cmap="viridis")
        for (row, column), value in np.ndenumerate(beliefs[selected]):
            colour = "black" if value > 0.6 else "white"
            axes.text(column + 0.5, row + 0.55, f"{value:.2f}", ha="center", va="center", c=colour)
        axes.set_xticks(np.arange(len(steps)) + 0.5, steps, rotation=25, ha="left")
        axes.set_yticks(
            np.arange(len(selected)) + 0.5, [format_plot_label(events[row]) for row in selected]
        )
        axes.xaxis.tick_top()
        axes.invert_yaxis()
        return canvas.render_svg()


def plot_word_map(word_map: WordMap) -> str:
    """Plot each cell's strongest word, coloured by its strongest role."""
    roles = np.array(list(word_map.masks))
    strongest_roles = roles[np.argmax(list(word_map.masks.values()), axis=0)]
    texts = [[word] for word in word_map.strongest_words]
    return plot_regions(GRID, strongest_roles.tolist(), texts)


def plot_role_masks(word_map: WordMap) -> str:
    masks = np.column_stack(list(word_map.masks.values()))
    return plot_component_planes(GRID, masks, list(word_map.masks), fractions=True)
