"""Compatibility with stored models, which must keep reading documents as they were trained to.

Version 1 gave one tree for some different XML, JSON and Python documents. The current tree refines
it: `Forest.version_1_labels` says which nodes to rename or delete to get that tree back.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.trees.forest import Forest

# With "either", both versions give the same training trees. New trees are read as version 2.
ReaderVersion = Literal["1", "2", "either"]


def convert_to_version(forest: Forest, version: ReaderVersion) -> Forest:
    """Return `forest` as a model with the reader `version` expects it."""
    labels = forest.version_1_labels
    if version != "1" or labels is None:
        return forest
    is_retained = labels.codes != UNKNOWN_CODE
    new_indices = compute_offsets(is_retained)
    nodes = np.flatnonzero(is_retained)
    return replace(
        forest,
        labels=labels.select(is_retained),
        sizes=(new_indices[nodes + forest.sizes[nodes]] - new_indices[nodes]).astype(np.int32),
        offsets=new_indices[forest.offsets],
        lines=None if forest.lines is None else forest.lines[nodes],
        version_1_labels=None,
        annotations=None,
    )


def detect_version(forest: Forest) -> ReaderVersion:
    """Return the reader version of a model that is trained on `forest`."""
    labels = forest.version_1_labels
    if labels is None or np.array_equal(labels.encode_with(forest.vocabulary), forest.labels.codes):
        return "either"
    return "2"


def merge_versions(versions: Iterable[ReaderVersion]) -> ReaderVersion:
    required = {version for version in versions if version != "either"}
    if len(required) > 1:
        message = "a model from Syntagma 0.1.0 reads these documents differently from a newer one"
        raise InputError(f"{message}; add them to it with `update`, or learn it again")
    return required.pop() if required else "either"


def store_version(version: ReaderVersion) -> dict[str, str]:
    return {} if version == "1" else {"reader_version": version}


def restore_version(stored: ModelState) -> ReaderVersion:
    version: Any = stored.settings.get("reader_version", "1")
    check_integrity(version in get_args(ReaderVersion), "its reader version is unknown")
    return version  # type: ignore[no-any-return]
