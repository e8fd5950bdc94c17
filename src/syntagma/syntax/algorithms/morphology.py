"""Morphological tagging: the XPOS and features of each word, given its part-of-speech tag.

A bundle is a tag, an XPOS and a set of features that occur together in training. Only whole bundles
are predicted, but each feature has its own weights (Müller, Schmid and Schütze 2013).
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.candidate_ranker import NO_COMPONENT, Candidates, Ranker
from syntagma.syntax.algorithms.structured_perceptron import TrainingConfig
from syntagma.syntax.algorithms.token_features import NONE, WINDOW, TokenFeatures

# Column names are stored in model files. `inflection` has the features that mark agreement.
COLUMNS = ("bundle", "inflection")
BUNDLE_FIELDS = ("tag", "xpos", "feats")

_MAX_COMPONENTS, _MIN_FIXED_COUNT = 187, 5
_BUNDLE_PATTERN = re.compile(r"[^\t\n]*\t[^\t\n]+\t[^\t\n]+")
_INFLECTION_PATTERN = re.compile(r"\b(?:Case|Gender|Number|Person)=[^|]+")


@dataclass(frozen=True)
class Morphology:
    """`bundles` are tab-separated `BUNDLE_FIELDS`, sorted by tag and then by frequency.

    `fixed_bundles` has a row for each frequent word and tag that had only one bundle in training:
    their hash, in ascending order, and the bundle. The ranker skips those words.
    """

    bundles: Vocabulary
    ranker: Ranker
    fixed_bundles: Int32Array

    @classmethod
    def learn(
        cls,
        config: TrainingConfig,
        token_features: TokenFeatures,
        gold: Categorical,
        is_selected: BoolArray,
        random: np.random.Generator,
    ) -> Morphology:
        """Train on the words where `is_selected` holds. Their tags must be those of `gold`."""
        frequencies = np.bincount(gold.codes[is_selected], minlength=len(gold.vocabulary))
        counts = dict(zip(map(str, gold.vocabulary), frequencies.tolist(), strict=True))
        names = sorted(counts, key=lambda bundle: (bundle.partition("\t")[0], -counts[bundle]))
        bundles = Vocabulary(tuple(names))
        outputs = gold.encode_with(bundles)
        fixed = _find_fixed_bundles(_hash_words(token_features)[is_selected], outputs[is_selected])
        candidates = _list_candidates(token_features, _find_tag_ranges(bundles), fixed)
        is_ambiguous = np.diff(candidates.output_ranges)[:, 0] > 1
        contexts = np.where(is_selected & is_ambiguous, np.arange(len(gold), dtype=np.int32), NONE)
        ranker = Ranker.learn(
            config,
            token_features,
            candidates,
            _encode_components({name: counts[name] for name in names}),
            np.column_stack([contexts, outputs]),
            random,
        )
        return cls(bundles, ranker, fixed)

    def predict(self, token_features: TokenFeatures) -> Categorical:
        candidates = _list_candidates(token_features, self._tag_ranges, self.fixed_bundles)
        return Categorical(self.bundles, self.ranker.score(token_features, candidates)[0])

    def store(self, name: str) -> ModelContents:
        settings, arrays = self.ranker.store(name)
        arrays[f"{name}_fixed_bundles"] = self.fixed_bundles
        return settings | {f"{name}_bundles": list(self.bundles)}, arrays

    @classmethod
    def restore(cls, stored: ModelState, name: str, columns: Collection[str]) -> Morphology:
        bundles = Vocabulary.restore(stored, f"{name}_bundles")
        is_valid = (isinstance(text, str) and _BUNDLE_PATTERN.fullmatch(text) for text in bundles)
        check_integrity(len(bundles) > 0 and all(is_valid), f"the {name} has malformed bundles")
        fixed = stored.get_array(f"{name}_fixed_bundles", np.int32, (None, 2))
        is_in_range = (fixed[:, 1] >= 0) & (fixed[:, 1] < len(bundles))
        check_integrity(is_in_range.all(), f"the {name} has unknown fixed bundles")
        return cls(bundles, Ranker.restore(stored, name, WINDOW, columns, len(bundles)), fixed)

    @cached_property
    def predicted_columns(self) -> list[Literal["xpos", "feats"]]:
        """The CoNLL-U columns that had values in training."""
        _, *fields = zip(*(str(bundle).split("\t") for bundle in self.bundles), strict=True)
        names: tuple[Literal["xpos", "feats"], ...] = ("xpos", "feats")
        return [name for name, values in zip(names, fields, strict=True) if set(values) != {"_"}]

    @cached_property
    def _tag_ranges(self) -> dict[str, tuple[int, int]]:
        return _find_tag_ranges(self.bundles)


def select_field(bundles: Categorical, field: str) -> Categorical:
    """Return one of the `BUNDLE_FIELDS` of each word."""
    index = BUNDLE_FIELDS.index(field)
    return bundles.rename_symbols([str(text).split("\t")[index] for text in bundles.vocabulary])


def with_bundles(token_features: TokenFeatures, bundles: Categorical) -> TokenFeatures:
    """Add the `COLUMNS`."""
    names = ["|".join(_INFLECTION_PATTERN.findall(str(text))) for text in bundles.vocabulary]
    return token_features.with_columns(bundle=bundles, inflection=bundles.rename_symbols(names))


def _find_tag_ranges(bundles: Vocabulary) -> dict[str, tuple[int, int]]:
    ranges: dict[str, tuple[int, int]] = {}
    for index, bundle in enumerate(bundles):
        tag = str(bundle).partition("\t")[0]
        ranges[tag] = ranges.get(tag, (index,))[0], index + 1
    return ranges


def _hash_words(token_features: TokenFeatures) -> Int32Array:
    words, tags = token_features.stack_hashes(["word", "tag"])[:, 1:]
    return np.asarray(words + tags * 31, np.int32)


def _find_fixed_bundles(hashes: Int32Array, bundles: Int32Array) -> Int32Array:
    distinct, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    any_bundles = np.empty_like(distinct)
    any_bundles[codes] = bundles
    is_constant = np.bincount(codes, bundles != any_bundles[codes]) == 0
    is_fixed = is_constant & (counts >= _MIN_FIXED_COUNT)
    return np.column_stack([distinct[is_fixed], any_bundles[is_fixed]])


def _list_candidates(
    token_features: TokenFeatures, tag_ranges: dict[str, tuple[int, int]], fixed: Int32Array
) -> Candidates:
    tags, hashes = token_features.columns["tag"], _hash_words(token_features)
    ranges = np.array([tag_ranges.get(tag, (0, 1)) for tag in tags.names], np.int32)
    ranges = ranges.take(tags.codes, axis=0)
    if len(fixed):
        matches = fixed.take(fixed[:, 0].searchsorted(hashes), axis=0, mode="clip")
        words = np.flatnonzero(matches[:, 0] == hashes)
        ranges[words] = matches[words, 1:] + (0, 1)
    offsets = np.arange(token_features.word_count + 1)
    return Candidates(token_features.compute_window_positions(), ranges, offsets)


def _encode_components(bundle_counts: dict[str, int]) -> Int32Array:
    """Return each bundle's row of component indices. Only frequent components have an index."""
    rows, counts = [], Counter[str]()
    for bundle, count in bundle_counts.items():
        _, xpos, features = bundle.split("\t")
        rows.append([f"\t{xpos}", *dict.fromkeys(features.split("|"))])
        counts.update(dict.fromkeys(rows[-1], count))
    indices = {name: i for i, (name, _) in enumerate(counts.most_common(_MAX_COMPONENTS), 1)}
    encoded = [[indices[name] for name in row if name in indices] for row in rows]
    outputs = np.full((len(rows), max(map(len, encoded))), NO_COMPONENT, np.int32)
    for output, components in zip(outputs, encoded, strict=True):
        output[: len(components)] = components
    return outputs
