"""Dependency arc diagrams, and the spectral plots of Sak's paper, as SVG."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.report import plots
from syntagma.syntax.sentences import Sentences, Word

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Lengths in typographic points.
_LEVEL_HEIGHT, _LINE_HEIGHT, _WORD_GAP, _MIN_WORD_WIDTH = 17, 15, 14, 46


def draw_sentence(parsed: Sentences, sentence_index: int) -> str:
    """Draw arcs above the words, and tags and phrases below them."""
    words, phrases = parsed[sentence_index], parsed.phrases() if parsed.chunks else {"sentence": []}
    texts = [
        [plots.format_plot_label(text or "") for text in word[:2] + word[3:4]] for word in words
    ]
    widths = [
        max(_MIN_WORD_WIDTH, 1.15 * max(map(plots.estimate_text_width, column))) + _WORD_GAP
        for column in texts
    ]
    edges = np.cumsum([0, *widths])
    xs, levels = (edges[:-1] + edges[1:]) / 2, _assign_arc_levels(words)
    top, bottom = (max(levels) + 1.5) * _LEVEL_HEIGHT, -4 * _LINE_HEIGHT
    with plots.create_plot(edges[-1] / 72, (top - bottom) / 72) as drawing:
        axes = drawing.axes
        axes.set(xlim=(0, edges[-1]), ylim=(bottom, top))
        axes.set_axis_off()
        for x, word, (form, tag, relation), level in zip(xs, words, texts, levels, strict=True):
            axes.text(x, -_LINE_HEIGHT, form, ha="center", weight="bold")
            axes.text(x, -2 * _LINE_HEIGHT, tag, ha="center", color=plots.MUTED_COLOUR, size=8)
            if word.head is not None:
                _draw_arc(
                    axes, xs[word.head - 1] if word.head else x, x, level * _LEVEL_HEIGHT, relation
                )
        for index in np.flatnonzero(np.equal(phrases["sentence"], sentence_index + 1)):
            left, right = edges[phrases["first"][index] - 1] + 4, edges[phrases["last"][index]] - 4
            axes.plot(
                [left, right],
                [-2.6 * _LINE_HEIGHT] * 2,
                color=plots.SERIES_COLOURS[1],
                linewidth=2.5,
            )
            kind = plots.format_plot_label(phrases["kind"][index])
            axes.text(
                (left + right) / 2,
                -3.6 * _LINE_HEIGHT,
                kind,
                ha="center",
                color=plots.SERIES_COLOURS[1],
            )
        return drawing.render_svg()


def _assign_arc_levels(words: Sequence[Word]) -> list[int]:
    """Put each arc one level above those that it spans, and the root arc above all."""
    levels, covered = [0] * len(words), np.zeros(len(words), int)
    spans = [
        (sorted((index, word.head - 1)), index) for index, word in enumerate(words) if word.head
    ]
    for (left, right), index in sorted(spans, key=lambda span: span[0][1] - span[0][0]):
        covered[left:right] = levels[index] = covered[left:right].max() + 1
    return [
        max(levels) + 1 if word.head == 0 else level
        for word, level in zip(words, levels, strict=True)
    ]


def _draw_arc(axes: Axes, source: float, target: float, height: float, relation: str) -> None:
    source += 6 * np.sign(target - source)
    line = [source, source, target, target], [2, height, height, 4]
    axes.plot(*line, color=plots.MUTED_COLOUR, linewidth=0.8)
    axes.plot(target, 4, marker="v", markersize=4, color=plots.MUTED_COLOUR)
    axes.text(
        (source + target) / 2, height + 3, relation, ha="center", color=plots.ACCENT_COLOUR, size=8
    )


def draw_eigenvalues(values: Float64Array, k: int) -> str:
    """Plot the eigenvalues, with the first `k` highlighted."""
    with plots.create_plot(7, 3) as drawing:
        for part, colour in zip(
            pairwise([0, k, len(values)]),
            (plots.SERIES_COLOURS[1], plots.MUTED_COLOUR),
            strict=True,
        ):
            drawing.axes.scatter(range(*part), values[slice(*part)], color=colour)
        drawing.axes.set(xlabel="number", ylabel="eigenvalue", xticks=range(len(values)))
        return drawing.render_svg()


def draw_word_series(forms: Sequence[str], series: dict[str, Float64Array]) -> str:
    with plots.create_plot(max(5, 0.75 * len(forms)), 3) as drawing:
        for name, values in series.items():
            drawing.axes.plot(values, marker="o", label=name)
        labels = list(map(plots.format_plot_label, forms))
        drawing.axes.set_xticks(range(len(forms)), labels, rotation=30, ha="right")
        drawing.axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return drawing.render_svg()
