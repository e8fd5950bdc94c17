"""The report of a classifier: its strongest features and its confusion matrix."""

import numpy as np

from syntagma.classifier.algorithms.linear_model import LinearModel
from syntagma.core.arrays import Int64Array
from syntagma.core.generalisation import Estimate
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import Vocabulary
from syntagma.report import Block, Figure, Page, Table, plots
from syntagma.report.page import Cell

_FEATURES_PER_CLASS = 8
_MAX_LISTED_CLASSES = 400
_MAX_PLOTTED_CLASSES = 20
_MAX_LISTED_CONFUSIONS = 20


def list_facts(
    model: LinearModel, is_multilabel: bool, record_count: int, estimate: Estimate | None
) -> dict[str, Cell]:
    facts: dict[str, Cell] = {
        "records": record_count,
        "classes": model.weights.shape[1],
        "labels per record": "several" if is_multilabel else "one",
        "words": len(model.features.words),
        "word pairs": len(model.features.pair_keys),
        "character n-grams": len(model.features.grams),
    }
    if estimate and estimate.value is not None:
        facts |= {"held-out accuracy": estimate.value, "majority baseline": estimate.baseline}
    return facts


def build_page(
    facts: dict[str, Cell],
    model: LinearModel,
    classes: Vocabulary,
    class_sizes: Int64Array,
    confusions: Int64Array,
) -> Page:
    rows: list[list[Cell]] = [
        [str(classes[code]), int(class_sizes[code]), _format_strongest_features(model, code)]
        for code in select_top_k(class_sizes, _MAX_LISTED_CLASSES)
    ]
    note = "The words and word pairs with the highest weights for each class."
    blocks: list[Block] = [
        Table("Strongest features", ["class", "records", "features"], rows, note, 10)
    ]
    errors = confusions[confusions[:, 0] != confusions[:, 1]]
    if len(confusions):
        note = "Training records that were held out, by true and most probable class."
        if len(classes) > _MAX_PLOTTED_CLASSES:
            note += f" Only the {_MAX_PLOTTED_CLASSES} classes with most errors are shown."
        figure = Figure("Confusion matrix", lambda: _plot_confusions(classes, confusions), note)
        blocks.insert(0, figure)
    if len(errors):
        worst = errors[select_top_k(errors[:, 2], _MAX_LISTED_CONFUSIONS)].tolist()
        rows = [[str(classes[true]), str(classes[other]), count] for true, other, count in worst]
        header = ["class", "predicted as", "held-out records"]
        blocks.append(Table("Most frequent confusions", header, rows, max_terminal_rows=5))
    return Page("Text classifier", facts, blocks)


def _format_strongest_features(model: LinearModel, class_id: int) -> str:
    features = model.features
    weights = model.weights[: len(features.words) + len(features.pair_keys), class_id]
    columns = select_top_k(weights, _FEATURES_PER_CLASS)
    return " · ".join(features.format_phrase(column) for column in columns if weights[column] > 0)


def _plot_confusions(classes: Vocabulary, confusions: Int64Array) -> str:
    from matplotlib.colors import to_rgba
    from scipy.sparse import csr_array

    expected, predicted, counts = confusions.T
    errors = np.tile(counts * (expected != predicted), 2)
    error_counts = np.bincount(np.append(expected, predicted), errors, len(classes))
    shown = np.sort(select_top_k(error_counts, _MAX_PLOTTED_CLASSES))
    full_matrix = csr_array((counts, (expected, predicted)), (len(classes), len(classes)))
    matrix = full_matrix[shown][:, shown].toarray()
    fractions = matrix / np.maximum(full_matrix.sum(axis=1)[shown, None], 1)
    names = [plots.format_plot_label(classes[code]) for code in shown]
    side = 1.6 + 0.36 * len(shown) + max(map(plots.estimate_text_width, names)) / 72
    with plots.create_plot(side, side) as plot:
        for row, column in np.argwhere(matrix):
            colour = to_rgba(plots.ACCENT_COLOUR, 0.1 + 0.5 * fractions[row, column])
            plot.axes.bar(column, 1, 1, row - 0.5, color=colour)
            plot.axes.text(column, row, f"{matrix[row, column]:,}", ha="center", va="center")
        limits = (-0.5, len(shown) - 0.5)
        plot.axes.set_xticks(range(len(shown)), names, rotation=90)
        plot.axes.set_yticks(range(len(shown)), names)
        plot.axes.set(xlim=limits, ylim=limits[::-1], xlabel="predicted", ylabel="true")
        return plot.render_svg()
