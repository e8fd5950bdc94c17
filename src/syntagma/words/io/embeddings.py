"""The user's own vectors of documents and queries."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError, add_error_context, format_values
from syntagma.core.io import files
from syntagma.core.linalg import normalise_rows
from syntagma.core.symbols import normalise_symbol
from syntagma.words.io.word2vec_reader import parse_vectors

type Embeddings = os.PathLike[str] | str | Mapping[Any, ArrayLike] | ArrayLike

_NPY_MAGIC = b"\x93NUMPY"


def convert_embeddings(
    source: Embeddings, ids: Sequence[str], parameter: str, length: int | None = None
) -> Float32Array:
    """Return a unit row for each of `ids`, from rows in that order or from vectors by id."""
    is_path = isinstance(source, str | os.PathLike)
    name = files.get_source_name(source) if is_path else None  # type: ignore[arg-type]
    with add_error_context(file=name):
        values: Any = _read_embeddings(source) if is_path else source
        if isinstance(values, Mapping):
            by_id = {normalise_symbol(id_): vector for id_, vector in values.items()}
            if len(ids) == len(by_id) == 1 and ids[0] not in by_id and parameter != "vectors":
                by_id = {ids[0]: next(iter(by_id.values()))}
            if missing := [id_ for id_ in ids if id_ not in by_id]:
                raise InputError(f"`{parameter}` has no vector for {format_values(missing, 3)}")
            values = [by_id[id_] for id_ in ids]
        vectors = _convert_to_matrix(values, parameter)
        if len(vectors) != len(ids):
            raise InputError(f"`{parameter}` must have {len(ids):,} rows, not {len(vectors):,}")
        if length not in (None, vectors.shape[1]):
            message = f"the index has vectors of length {length}, not {vectors.shape[1]}"
            raise InputError(f"{message} as in `{parameter}`")
    return normalise_rows(vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-37))


def _read_embeddings(path: Any) -> np.ndarray | dict[str, Float32Array]:
    data = files.read_bytes(path)
    if not data.startswith(_NPY_MAGIC):
        return dict(zip(*parse_vectors(data, files.get_source_name(path), None), strict=True))
    try:
        return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
    except Exception as error:  # NumPy's header parser raises several types.
        raise InputError(f"is not a NumPy file of numbers ({error})") from error


def _convert_to_matrix(values: Any, parameter: str) -> Float32Array:
    message = f"`{parameter}` must be rows of finite numbers, all of one length"
    try:
        with np.errstate(over="ignore"):
            vectors = np.atleast_2d(np.asarray(values, np.float32))
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if vectors.ndim != 2 or not vectors.shape[1] or not np.isfinite(vectors).all():
        raise InputError(message)
    return vectors
