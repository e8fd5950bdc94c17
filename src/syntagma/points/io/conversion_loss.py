"""What is lost when a cloud is written in a format other than its own."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from syntagma.core.errors import format_values, quote_value
from syntagma.points.cloud import TEXT, Cloud


class Serialised(NamedTuple):
    """A file's contents, and descriptions of what they omit."""

    chunks: Iterable[bytes]
    losses: list[str]


def list_lost_elements(cloud: Cloud) -> list[str]:
    names = {"face": "faces", "vertex": "lists of each point"}
    return [
        f"the {names.get(name, f'element {quote_value(name)}')}"
        for name in cloud.get_nonempty_elements()
    ]


def list_lost_comments(cloud: Cloud) -> list[str]:
    if not cloud.comments:
        return []
    return [f"the comment{'s' * (len(cloud.comments) > 1)} {format_values(cloud.comments, 3)}"]


def list_lost_records(cloud: Cloud) -> list[str]:
    """List the header records of a LAS file."""
    return list(cloud.layout.get("records", ()))


def convert_to_numeric(values: np.ndarray) -> np.ndarray | None:
    """Convert a column to a numeric type that files support, unless a value would change."""
    if values.dtype == TEXT:
        texts = np.strings.lstrip(values, "+- ")
        is_identifier = np.strings.isdigit(texts) & (np.strings.str_len(texts) > 1)
        is_identifier &= np.strings.startswith(texts, "0") | (np.strings.str_len(texts) > 15)
        if is_identifier.any() or (np.strings.find(texts, "_") >= 0).any():
            return None
        try:
            return np.where(values == "", "nan", values).astype(np.float64)
        except ValueError:
            return None
    if values.dtype.kind in "iu" and values.itemsize == 8:
        max_magnitude = max(int(values.max(initial=0)), -int(values.min(initial=0)))
        if max_magnitude > 2**53:
            return None
        return values.astype(np.int32 if max_magnitude < 2**31 else np.float64)
    return values.astype({"?": "u1", "e": "f4"}.get(values.dtype.char, values.dtype), copy=False)
