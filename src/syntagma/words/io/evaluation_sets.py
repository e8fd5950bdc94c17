"""Reader of test sets for word vectors: similarity pairs, analogies and synonym choices."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.tables import NumberedRow
from syntagma.core.validation import flatten_paths
from syntagma.words.io.delimited import parse_numeric_field, read_short_fields

_WORDS_PER_ITEM = {"pairs": 2, "analogies": 4, "choices": 5}
_EXPECTED_LAYOUTS = (
    "two words and a score, the four words of an analogy, or a word, its synonym and 3 others"
)
_HEADER_WORDS = {"word", "word1", "question", "answer", "synonym", "a", "b"}


class EvaluationSet(NamedTuple):
    kind: str
    items: list[list[str]]
    # The human similarity rating of each pair.
    ratings: Float64Array


class EvaluationSets(dict[str, EvaluationSet]):
    """Test sets by name."""


type EvaluationInput = EvaluationSets | FilePath | Iterable[Sequence[Any]]


def read_exams(
    *sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None
) -> EvaluationSets:
    """Read test sets for `WordSpace.evaluate`. The fields of a line determine the kind.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files with lines of `word word rating`, `a b c d`, or a word, its synonym and three
        distractors.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    dict
        The test sets, by file name without extensions.
    """
    test_sets = EvaluationSets()
    for source in flatten_paths(sources):
        name = files.get_source_name(source)
        rows = read_short_fields(source, encoding, _is_header)
        records = [record for record in rows.records if record[1][0][0] != ":"]
        stem = Path(name).name.partition(".")[0]
        test_sets[name if stem in test_sets else stem] = _parse_test_set(records, name)
    return test_sets


def convert_test_sets(tests: EvaluationInput) -> EvaluationSets:
    """Convert a path, or the items of one test set."""
    if isinstance(tests, str | PathLike):
        return read_exams(tests)
    if isinstance(tests, EvaluationSets):
        return tests
    records = [(line, list(map(str, item))) for line, item in enumerate(tests, 1)]
    return EvaluationSets(test=_parse_test_set(records, None))


def _is_header(names: list[str]) -> bool:
    if len(names := list(filter(None, names))) == 3:
        return not any(character.isdigit() for character in names[2])
    return len(_HEADER_WORDS.intersection(names)) > 1 or "".join(names[1:2]).endswith("2")


def _parse_test_set(records: Sequence[NumberedRow], name: str | None) -> EvaluationSet:
    if not records:
        raise InputError("there are no test items", file=name)
    kind = _detect_kind(records[len(records) // 2][1])
    for line, fields in records:
        if kind is None or _detect_kind(fields) != kind:
            message = (
                f"{quote_value(' '.join(fields))} does not fit; every line has {_EXPECTED_LAYOUTS}"
            )
            raise InputError(message, file=name, line=line)
    assert kind is not None
    ratings = np.array([_parse_rating(fields) for _, fields in records if kind == "pairs"])
    return EvaluationSet(kind, [fields[: _WORDS_PER_ITEM[kind]] for _, fields in records], ratings)


def _parse_rating(fields: list[str]) -> float | None:
    """Parse the third field, or the fourth: SimLex-999 has a part of speech before it."""
    return next(
        (number for number in map(parse_numeric_field, fields[2:4]) if number is not None), None
    )


def _detect_kind(fields: list[str]) -> str | None:
    if _parse_rating(fields) is not None:
        return "pairs"
    if any(parse_numeric_field(field) is not None for field in fields[:5]):
        return None
    return "analogies" if len(fields) == 4 else "choices" if len(fields) >= 5 else None
