"""The figures of a point cloud's report."""

import numpy as np

from syntagma.points.cloud import AXES
from syntagma.report import plots

_CLOSE_UP_POINT_COUNT = 1500
# The horizontal, vertical and depth axes of each projection.
_PROJECTIONS = ((0, 1, 2), (0, 2, 1), (1, 2, 0))


def plot_projections(points: np.ndarray) -> str:
    """Draw an orthographic projection along each axis, coloured by depth."""
    from matplotlib.colors import LinearSegmentedColormap

    colours = [plots.SERIES_COLOURS[index] for index in (0, 2, 1)]
    colour_map = LinearSegmentedColormap.from_list("depth", colours)
    marker_size = min(12, max(0.5, 20_000 / len(points)))
    ranks = range(len(points))
    with plots.create_plot(12, 4.4) as figure:
        figure.axes.figure.set_dpi(150)
        panels = figure.create_subplots(1, 3)
        for axes, (horizontal, vertical, depth) in zip(panels, _PROJECTIONS, strict=True):
            # Viewed from the side on which x, y and z form a right-handed frame.
            direction = -1 if depth == 1 else 1
            back_to_front = np.argsort(points[:, depth], kind="stable")[::direction]
            x = points[back_to_front, horizontal]
            y = points[back_to_front, vertical]
            axes.scatter(x, y, marker_size, ranks, cmap=colour_map, linewidths=0, rasterized=True)
            axes.set(xlabel=AXES[horizontal], ylabel=AXES[vertical])
            axes.set_aspect("equal", "datalim")
            axes.ticklabel_format(useOffset=False)
            axes.locator_params(nbins=4)
        return figure.render_svg()


def plot_tree(points: np.ndarray, parents: np.ndarray) -> str:
    """Draw the edges near the middle point, projected onto their two principal axes."""
    points = points.astype(np.float64) - points[len(points) // 2]
    points /= np.abs(points).max() or 1
    nearest = np.argsort((points * points).sum(axis=1), kind="stable")[:_CLOSE_UP_POINT_COUNT]
    centred = points[nearest] - points[nearest].mean(axis=0)
    _, eigenvectors = np.linalg.eigh(centred.T @ centred)
    projected = points @ eigenvectors[:, [2, 1]]
    children = nearest[np.isin(parents[nearest], nearest)]
    # A NaN after each edge breaks the polyline.
    breaks = np.full((len(children), 2), np.nan)
    edges = np.stack((projected[children], projected[parents[children]], breaks), axis=1)
    with plots.create_plot(9, 7) as figure:
        figure.axes.plot(*edges.reshape(-1, 2).T, linewidth=0.9)
        figure.axes.plot(*projected[nearest].T, ".", color=plots.TEXT_COLOUR, markersize=3)
        figure.axes.set_aspect("equal")
        figure.axes.set_axis_off()
        return figure.render_svg()
