"""Splitting lists of labels, and checks that labels do not silently split or invent a class."""

import ast
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io.number_parser import is_number
from syntagma.core.symbols import Categorical, Symbol, Vocabulary

MULTILABEL_HINT = "`syntagma learn classifier` takes several"

_LABEL_SEPARATOR = re.compile(r"\s*[,;|]\s*")
_LIST_OF_LABELS = re.compile(r"""\[\s*['"].*['"]\s*,\s*['"].*\]""")
_LIST_LITERAL = re.compile(r"""\[\s*(['"].*['"]|-?\d[\d\s,-]*)?\s*\]""")


def check_label_case(labels: Categorical | None, source_name: str | None = None) -> None:
    """Reject labels that differ only in case, and lists of labels."""
    if labels:
        _check_single_labels(list(map(str, labels.vocabulary)), source_name)
        check_label_spelling(labels.vocabulary, source_name)


def check_label_spelling(labels: Vocabulary, source_name: str | None = None) -> None:
    """Reject labels that differ only in case, which would split a class.

    One-character labels and large label sets, which are probably ids, may differ in case.
    """
    label_by_casefold: dict[str, str] = {}
    for label in map(str, labels if len(labels) < 100 else ()):
        if (
            len(label) > 1
            and (other := label_by_casefold.setdefault(label.casefold(), label)) != label
        ):
            message = f"the labels {format_values([other, label])} differ only in case"
            raise InputError(f"{message}; spell them alike, or rename one", file=source_name)


def split_labels(
    labels: Sequence[Symbol], multilabel: bool | None, classes: Iterable[object] = ()
) -> list[list[Symbol]]:
    """Split each distinct label that is a list literal or, if `multilabel`, has separators.

    By default, separators count if one label lists others, or if the labels are combinations of
    fewer parts. Each of the known `classes` stays whole.
    """
    texts, whole = list(map(str, labels)), set(map(str, classes))
    if multilabel is None:
        parts = {part for text in texts for part in _LABEL_SEPARATOR.split(text)}
        are_combinations = len(parts) <= len(texts) and not all(map(is_number, texts))
        multilabel = not whole and (are_combinations or any(_find_label_lists(texts)))

    def split_label(label: Symbol) -> list[Symbol]:
        if not isinstance(label, str) or label in whole:
            return [label]
        if _LIST_LITERAL.fullmatch(label):
            return list(map(str, parse_list_literal(label, "labels")))
        return list(filter(None, _LABEL_SEPARATOR.split(label))) if multilabel else [label]

    return list(map(split_label, labels))


def parse_list_literal(text: str, noun: str) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.literal_eval(text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"{quote_value(text)} is not a list of {noun}") from error


def _find_label_lists(labels: list[str]) -> Iterable[str]:
    """Yield each label that lists others, as multi-label data does."""
    known = set(labels)
    for label in labels:
        parts = _LABEL_SEPARATOR.split(label)
        lists_others = len(parts) > 1 and known.issuperset(parts) and not is_number(label)
        if lists_others or _LIST_OF_LABELS.fullmatch(label):
            yield label


def _check_single_labels(labels: list[str], source_name: str | None) -> None:
    for label in _find_label_lists(labels):
        message = f"{quote_value(label)} lists several labels, and a record can have only one"
        raise InputError(
            f"{message}; keep one or rename the combination; {MULTILABEL_HINT}", file=source_name
        )
