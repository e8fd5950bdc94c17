"""Learning a world from tables of sentence-vector pairs."""

from collections.abc import Sequence

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError
from syntagma.core.io.tables import Table
from syntagma.core.rng import create_rng
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.worlds.algorithms.vector_language import Corpus, VectorLanguage
from syntagma.worlds.io.pairs import extract_pairs, find_dimension_names
from syntagma.worlds.pair_model import PairWorld
from syntagma.worlds.sentences import MAX_SENTENCES

# The logistic outputs reach neither 0 nor 1, so a rescaled column is padded by this fraction.
_RANGE_MARGIN = 0.05


def learn_from_pairs(
    tables: Sequence[Table], *, units: int | None, epochs: int | None, seed: int
) -> PairWorld:
    if (row_count := sum(len(table.line_numbers) for table in tables)) > MAX_SENTENCES:
        raise InputError(f"a world may have {MAX_SENTENCES:,} sentences, not {row_count:,}")
    columns = find_dimension_names(tables)
    pairs = extract_pairs(tables, columns)
    scaling, languages = _fit_unit_range(pairs.vectors), {}
    for name in dict.fromkeys(pairs.languages):
        rows = [row for row, language in enumerate(pairs.languages) if language == name]
        vectors, situations = np.unique(
            scaling.apply(pairs.vectors[rows]), axis=0, return_inverse=True
        )
        corpus = Corpus([pairs.examples[row].text for row in rows], situations, vectors)
        languages[name] = VectorLanguage.learn(
            corpus, units=units, epochs=epochs, rng=create_rng(seed)
        )
    return PairWorld(columns, scaling, languages)


def _fit_unit_range(vectors: Float64Array) -> Scaling:
    """Map to the range from 0 to 1 each column that is not already within it."""
    minimum, maximum = vectors.min(axis=0), vectors.max(axis=0)
    is_within = (minimum >= 0) & (maximum <= 1)
    span = np.where(maximum > minimum, maximum - minimum, np.abs(maximum)).clip(1e-100)
    return Scaling(
        np.where(is_within, 0, minimum - _RANGE_MARGIN * span),
        np.where(is_within, 1, (1 + 2 * _RANGE_MARGIN) * span),
        1.0,
    )
