"""The contents of the model file of a world that was learned from sentence-vector pairs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.model_state import CorruptModelError, ModelState, check_integrity
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.model import ModelContents
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.worlds.algorithms.producer import CONTEXT_LENGTH, Producer
from syntagma.worlds.algorithms.vector_language import Corpus, VectorLanguage
from syntagma.worlds.algorithms.vector_reader import DIRECTIONS, VectorReader

_MAX_WEIGHT = 1e6


def store_pair_world(
    columns: list[str], scaling: Scaling, languages: Mapping[str, VectorLanguage]
) -> ModelContents:
    """The arrays of the language at index `i` have names that start with `i_`."""
    entries = []
    arrays: dict[str, np.ndarray] = {"minimum": scaling.centre, "range": scaling.spread}
    for index, (name, language) in enumerate(languages.items()):
        corpus = language.corpus
        entries.append(
            {"name": name, "sentences": corpus.texts, "context": language.context_length}
        )
        arrays |= {
            f"{index}_situations": corpus.situations,
            f"{index}_vectors": corpus.vectors,
            f"{index}_producer_hidden": language.producer.hidden,
            f"{index}_producer_output": language.producer.output,
        }
        for number, weights in enumerate(language.reader.networks):
            arrays |= {
                f"{index}_reader{number}_{key}": array for key, array in weights.store()[1].items()
            }
    return {"columns": columns, "languages": entries}, arrays


def restore_pair_world(stored: ModelState) -> tuple[list[str], Scaling, dict[str, VectorLanguage]]:
    columns, entries = stored.get_setting("columns", list), stored.get_setting("languages", list)
    check_integrity(_are_strings(columns), "its columns are malformed")
    check_integrity(
        bool(entries) and all(isinstance(entry, dict) for entry in entries),
        "its languages are malformed",
    )
    scaling = Scaling(
        stored.get_array("minimum", np.float64, (len(columns),)),
        stored.get_array("range", np.float64, (len(columns),), minimum=1e-300),
        1.0,
    )
    parts = [_select_prefix(stored, f"{index}_", entry) for index, entry in enumerate(entries)]
    languages = {
        part.get_setting("name", str): _restore_language(part, len(columns)) for part in parts
    }
    return columns, scaling, languages


def _restore_language(stored: ModelState, column_count: int) -> VectorLanguage:
    texts, context_length = (
        stored.get_setting("sentences", list),
        stored.get_setting("context", int),
    )
    check_integrity(_are_strings(texts), "its sentences are malformed")
    check_integrity(1 <= context_length <= CONTEXT_LENGTH, "its n-gram order is out of range")
    vectors = stored.get_array("vectors", np.float64, (None, column_count), minimum=0, below=1.001)
    situations = stored.get_array(
        "situations", np.int64, (len(texts),), minimum=0, below=len(vectors)
    )
    check_integrity(len(np.unique(situations)) == len(vectors), "a situation has no sentence")
    corpus = Corpus(texts, situations, vectors)
    try:
        word_count = 1 + max(map(max, corpus.sentences))
    except InputError as error:
        raise CorruptModelError(f"its sentences are malformed ({error})") from error
    networks = [
        Weights.restore(
            _select_prefix(stored, f"reader{number}_", {"logistic": False}),
            word_count,
            column_count,
        )
        for number in range(len(DIRECTIONS))
    ]
    limits = {"minimum": -_MAX_WEIGHT, "below": _MAX_WEIGHT}
    input_count = column_count + (CONTEXT_LENGTH + 1) * (word_count + 1)
    hidden = stored.get_array("producer_hidden", np.float32, (input_count + 1, None), **limits)
    check_integrity(hidden.size > 0, "its producer has no hidden units")
    output_shape = hidden.shape[1] + 1, word_count + 1
    output = stored.get_array("producer_output", np.float32, output_shape, **limits)
    return VectorLanguage(corpus, VectorReader(networks), Producer(hidden, output), context_length)


def _select_prefix(stored: ModelState, prefix: str, settings: Mapping[str, Any]) -> ModelState:
    arrays = {
        name.removeprefix(prefix): array
        for name, array in stored.arrays.items()
        if name.startswith(prefix)
    }
    return replace(stored, settings=settings, arrays=arrays)


def _are_strings(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, str) for value in values)
