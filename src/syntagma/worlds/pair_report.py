"""The report of a world that was learned from sentence-vector pairs."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.search.top_k import select_top_k
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.report import Block, Figure, Page, Table
from syntagma.report.page import Cell
from syntagma.report.plots import draw_labelled_points
from syntagma.worlds.algorithms.vector_language import Corpus, VectorLanguage

_MAX_PLOTTED_SITUATIONS = 1000
_MAX_WORD_COLUMNS = 3
# A word is listed with a column whose mean it shifts by this fraction of the column's range.
_MIN_SHIFT = 0.1


def build_page(
    columns: list[str], scaling: Scaling, languages: Mapping[str, VectorLanguage]
) -> Page:
    rows: list[list[Cell]] = []
    blocks: list[Block] = []
    for name, language in languages.items():
        corpus = language.corpus
        rows.append([name, len(corpus.texts), len(corpus.vectors), len(corpus.codes)])
        blocks += [
            Figure(
                f"Situations: {name}",
                partial(_plot_situations, corpus),
                "The first two principal components, each situation with its shortest sentence.",
            ),
            _build_word_table(name, corpus, columns, scaling),
        ]
    overview = Table("Languages", ["language", "sentences", "situations", "words"], rows)
    facts: dict[str, Cell] = {"columns": len(columns), "languages": len(languages)}
    return Page("World from sentence-vector pairs", facts, [overview, *blocks])


def _plot_situations(corpus: Corpus) -> str:
    shortest: dict[int, str] = {}
    for row in sorted(range(len(corpus.texts)), key=lambda row: len(corpus.texts[row])):
        shortest.setdefault(int(corpus.situations[row]), corpus.texts[row])
    situations = list(shortest)[:_MAX_PLOTTED_SITUATIONS]
    left, singular_values, _ = np.linalg.svd(
        corpus.standardise(corpus.vectors[situations]), full_matrices=False
    )
    points = np.pad(left * singular_values, [(0, 0), (0, 1)])[:, :2]
    return draw_labelled_points(points, [shortest[situation] for situation in situations])


def _build_word_table(name: str, corpus: Corpus, columns: list[str], scaling: Scaling) -> Table:
    def format_shifts(shifts: Float64Array, sign: int) -> str:
        return ", ".join(
            f"{columns[column]} {shifts[column] * scaling.spread[column]:+.2g}"
            for column in select_top_k(sign * shifts, _MAX_WORD_COLUMNS)
            if sign * shifts[column] > _MIN_SHIFT
        )

    situations_by_word = [set[int]() for _ in corpus.codes]
    for sentence, situation in zip(corpus.sentences, corpus.situations.tolist(), strict=True):
        for code in sentence:
            situations_by_word[code].add(situation)
    mean, rows = corpus.vectors.mean(axis=0), list[list[Cell]]()
    for word, situations in zip(corpus.spellings.values(), situations_by_word, strict=True):
        shifts = corpus.vectors[sorted(situations)].mean(axis=0) - mean
        rows.append([word, len(situations), format_shifts(shifts, 1), format_shifts(shifts, -1)])
    note = "The mean of the training situations that a word describes, less the mean of all."
    return Table(f"Words: {name}", ["word", "situations", "higher", "lower"], rows, note)
