"""The tables and plots of `oliva.py`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from syntagma.report.plots import create_plot

NETWORK_NAMES = {"elman": "Elman", "dual": "Dual", "lstm": "LSTM"}


class Panel(NamedTuple):
    """A line for each method in `series`, and the keyword arguments of `Axes.set`."""

    x_values: Sequence[float]
    series: Mapping[str, Sequence[float]]
    settings: Mapping[str, Any]


def print_row(*cells: object) -> None:
    texts = ("-" if cell is None else str(cell) for cell in cells)
    print("".join(f"{text:<17}" for text in texts).rstrip(), flush=True)


def write_plot(path: Path, *panels: Panel) -> None:
    with create_plot(3.2 * len(panels), 3) as plot:
        for axes, panel in zip(plot.create_subplots(1, len(panels)), panels, strict=True):
            for (method, values), marker in zip(panel.series.items(), "os^", strict=True):
                label = NETWORK_NAMES[method]
                axes.plot(panel.x_values, values, marker=marker, fillstyle="none", label=label)
            axes.set(**panel.settings)
        plot.axes.legend()
        plot.axes.figure.savefig(path, metadata={"Date": None, "Creator": None})
    print(f"\nWrote {path}")
