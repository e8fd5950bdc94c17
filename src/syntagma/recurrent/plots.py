"""The figures of a network's report."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int32Array
from syntagma.core.search.top_k import select_top_k
from syntagma.recurrent.algorithms.inspection import compute_unit_entropies
from syntagma.recurrent.algorithms.weights import START
from syntagma.report.plots import MUTED_COLOUR, SERIES_COLOURS, create_plot, format_plot_label

_MAX_POINTS, _MAX_ARROWS, _MAX_PANELS = 600, 40, 6
_NEIGHBOUR_COUNT = 15


def plot_learning_curve(points: Float64Array) -> str:
    with create_plot(7, 2.8) as figure:
        figure.axes.plot(points[:, 0], points[:, 1])
        figure.axes.set(xlabel="updates", ylabel="loss", ylim=(0, None))
        return figure.render_svg()


def plot_weights(inputs: Float32Array, symbols: Sequence[str], recurrent: Float32Array) -> str:
    with create_plot(10, max(3.8, 1 + 0.17 * len(symbols))) as figure:
        left, right = figure.create_subplots(1, 2)
        _draw_heatmap(left, inputs, float(np.abs(inputs).max(initial=0)))
        left.set_yticks(range(len(symbols)), list(map(_format_symbol, symbols)))
        left.set(xlabel="to unit", ylabel="from symbol")
        _draw_heatmap(right, recurrent, float(np.abs(recurrent).max()))
        right.set(xlabel="to unit", ylabel="from unit")
        return figure.render_svg()


def plot_activations(states: Float32Array, symbols: Sequence[str]) -> str:
    with create_plot(10, 3.8) as figure:
        _draw_heatmap(figure.axes, states.T, 1)
        names = list(map(_format_symbol, symbols))
        figure.axes.set_xticks(range(len(names)), names, fontsize=8)
        figure.axes.tick_params("x", rotation=90 * (max(map(len, names)) > 1), length=0)
        figure.axes.set(ylabel="unit")
        return figure.render_svg()


def plot_entropies(states: Float32Array) -> str:
    with create_plot(7, 2.4) as figure:
        figure.axes.bar(range(states.shape[1]), compute_unit_entropies(states))
        figure.axes.set(xlabel="unit", ylabel="bits", ylim=(0, 3.4))
        figure.axes.locator_params("x", integer=True)
        return figure.render_svg()


def plot_recovery(distances: Mapping[float, Float64Array]) -> str:
    with create_plot(7, 2.8) as figure:
        for deviation, distance in distances.items():
            figure.axes.plot(distance, marker=".", label=f"noise {deviation:g}")
        figure.axes.set(
            xlabel="symbols since the perturbation", ylabel="RMS error per unit", ylim=(0, None)
        )
        figure.axes.legend()
        return figure.render_svg()


@dataclass(frozen=True, eq=False)
class StateProjection:
    """The hidden state after each step, with its input symbol and a group to colour it by."""

    states: Float32Array
    codes: Int32Array
    groups: Int32Array
    symbol_names: Sequence[str]
    group_names: Sequence[str]

    @cached_property
    def components(self) -> Float64Array:
        centred = np.pad(self.states - self.states.mean(axis=0), ((0, 2), (0, 2))).astype(float)
        projected: Float64Array = (
            centred[:-2] @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        )
        return projected

    @cached_property
    def _coloured_groups(self) -> list[int]:
        groups, counts = np.unique(self.groups, return_counts=True)
        return sorted(groups[select_top_k(counts, len(SERIES_COLOURS))].tolist())

    def plot_embeddings(self) -> str:
        selected = self._select_distinct(np.arange(len(self.states)), self.states, _MAX_POINTS)
        views = {"PCA": self.components[selected], "Isomap": _embed_isomap(self.states[selected])}
        with create_plot(10, 4.2) as figure:
            for axes, (title, points) in zip(
                figure.create_subplots(1, 2), views.items(), strict=True
            ):
                self._draw_points(axes, points, self.groups[selected], title)
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=1.5)
            return figure.render_svg()

    def plot_transitions(self) -> str:
        points = self.components
        symbol_codes = self.codes[self.codes != START]
        codes, counts = np.unique(symbol_codes, return_counts=True)
        codes = codes[select_top_k(counts, _MAX_PANELS)]
        background = self._select_distinct(np.arange(len(points)), points, _MAX_POINTS // 3)
        row_count = 1 + (len(codes) > 3)
        with create_plot(10, 3.2 * row_count) as figure:
            panels = figure.create_subplots(row_count, 3)
            for axes, code in zip(panels, codes, strict=False):
                title = _format_symbol(self.symbol_names[code])
                self._draw_points(axes, points[background], self.groups[background], title)
                steps = np.flatnonzero(self.codes == code)
                endpoints = np.hstack([points[steps - 1], points[steps]])
                steps = self._select_distinct(steps, endpoints, _MAX_ARROWS)
                starts = points[steps - 1]
                moves = points[steps] - points[steps - 1]
                style: Any = {"angles": "xy", "scale_units": "xy", "scale": 1, "headwidth": 6}
                axes.quiver(
                    *starts.T, *moves.T, color=MUTED_COLOUR, alpha=0.7, width=0.004, **style
                )
            for axes in panels[len(codes) :]:
                axes.remove()
            return figure.render_svg()

    @staticmethod
    def _select_distinct(steps: np.ndarray, positions: np.ndarray, max_count: int) -> np.ndarray:
        """Return the first `max_count` of `steps` whose positions do not overlap."""
        first_indices = np.unique(np.rint(positions * 20).astype(int), axis=0, return_index=True)[1]
        return steps[np.sort(first_indices)[:max_count]]

    def _draw_points(self, axes: Any, points: Float64Array, groups: Int32Array, title: str) -> None:
        if (others := ~np.isin(groups, self._coloured_groups)).any():
            axes.scatter(
                *points[others].T, s=10, color=MUTED_COLOUR, alpha=0.4, lw=0, label="others"
            )
        for group, colour in zip(self._coloured_groups, SERIES_COLOURS, strict=False):
            name = _format_symbol(self.group_names[group])
            # A legend leaves out labels that start with an underscore.
            axes.scatter(*points[groups == group].T, s=22, color=colour, lw=0, label=f" {name}")
        axes.set(xticks=[], yticks=[], title=title)


def _embed_isomap(states: Float32Array) -> Float64Array:
    from sklearn.manifold import Isomap

    if len(states) < 4:
        return np.pad(states.astype(float), ((0, 0), (0, 2)))[:, :2]
    # Tight clusters disconnect the neighbour graph, which Isomap repairs with a warning.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        isomap = Isomap(n_neighbors=min(_NEIGHBOUR_COUNT, len(states) - 1), eigen_solver="dense")
        points: Float64Array = isomap.fit_transform(states.astype(float))
    return points


def _draw_heatmap(axes: Any, values: Float32Array, limit: float) -> None:
    """Draw zero as transparent, which suits both light and dark pages."""
    from matplotlib.colors import LinearSegmentedColormap

    low, high = SERIES_COLOURS[1], SERIES_COLOURS[0]
    stops = [(0, low), (0.5, f"{low}00"), (0.5, f"{high}00"), (1, high)]
    colours = LinearSegmentedColormap.from_list("signs", stops)
    limit = limit or 1
    image = axes.imshow(
        values, colours, vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    axes.locator_params(integer=True)
    axes.figure.colorbar(image, ax=axes, aspect=30).outline.set_visible(False)


def _format_symbol(symbol: str) -> str:
    return {" ": "␣", "\n": "↵"}.get(symbol) or format_plot_label(symbol)
