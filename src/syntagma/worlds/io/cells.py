"""Parsing the columns of tables of observations and of sentence-vector pairs."""

from collections.abc import Iterable

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.io.number_parser import DecimalMark, parse_numbers
from syntagma.core.io.tables import Table, normalise_column_name

SENTENCE_COLUMNS = ("sentence", "text")
MEANING_COLUMNS = ("meaning", "semantics", "formula")
ID_COLUMNS = ("", "id", "index", "observation", "situation", "unnamed0")

# Yes and no, and the Boolean values of spreadsheets in other locales.
_TRUE_WORDS = (
    "yes y t ja oui sí sì si sim wahr vrai verdadero vero verdadeiro waar sant sand sann tosi "
    "prawda pravda igaz doğru истина"
)
_FALSE_WORDS = (
    "no n f nein nee nej nei non não falsch faux falso onwaar falskt falsk usann epätosi "
    "fałsz nepravda hamis yanliş yanl\N{LATIN SMALL LETTER DOTLESS I}ş ложь"
)
_BOOLEAN_WORDS = dict.fromkeys(_TRUE_WORDS.split(), 1) | dict.fromkeys(_FALSE_WORDS.split(), 0)


def has_column(header: Iterable[str], names: Iterable[str]) -> bool:
    return not set(map(normalise_column_name, header)).isdisjoint(names)


def parse_column(table: Table, column: int, decimal: DecimalMark) -> tuple[Float64Array, BoolArray]:
    """Return the numbers and Boolean words as values, and a mask of the other text cells."""
    cells = table.cells.iloc[:, column].to_numpy()
    values, is_text = parse_numbers(cells, decimal)
    values[is_text] = [_BOOLEAN_WORDS.get(text.strip().lower(), np.nan) for text in cells[is_text]]
    return values, is_text & np.isnan(values)
