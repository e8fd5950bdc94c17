"""A maximum-entropy tagger: logistic regression over hashed features, trained by AdaGrad.

A feature's weights for all tags are consecutive in one flat table, from its hash on. Stored weights
depend on the feature templates, so a change to them needs a new format version.
"""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import kernel
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.trees.constituency.lexicon import Lexicon, compute_shape

# A word's attributes. Its ambiguity class is the set of tags that it has in the treebank.
_CLASS, _WORD, _LOWER, _SHAPE, _SUFFIX = range(5)
_ATTRIBUTE_COUNT, _PADDING = 10, 2
# A template has an attribute of the word or `_NONE`, then another attribute and its word's offset.
_NONE = -1
_TEMPLATES = np.array(
    [
        *((_NONE, attribute, 0) for attribute in range(_ATTRIBUTE_COUNT)),
        *((_NONE, other, offset) for other in (_LOWER, _CLASS) for offset in (-2, -1, 1, 2)),
        *((_NONE, _SUFFIX, offset) for offset in (-1, 1)),
        *((other, other, offset) for other in (_LOWER, _SHAPE, _CLASS) for offset in (-1, 1)),
        (_CLASS, _SHAPE, 0),
        (_CLASS, _SHAPE, -1),
    ]
)
_MIN_CLASS_FRACTION = 0.05
_EPOCH_COUNT, _WORDS_PER_CALL = 4, 1 << 15
_MIN_WEIGHT_COUNT, _MAX_WEIGHT_COUNT, _WEIGHTS_PER_WORD = 1 << 12, 1 << 22, 32
_LEARNING_RATE = 0.25
_INITIAL_SQUARED_GRADIENT = 0.5
# Smaller errors change nothing that matters, and most are this small.
_MIN_ERROR = 1e-3


@dataclass(frozen=True, eq=False)
class Tagger:
    lexicon: Lexicon
    weights: Float32Array

    @cached_property
    def _class_hashes(self) -> dict[str, int]:
        return {word: _hash_class(counts) for word, counts in _count_tags(self.lexicon).items()}

    def predict_tags(self, words: Sequence[str]) -> Float64Array:
        """Return the probability of each tag for each word."""
        classes = (self._class_hashes.get(word.lower(), 0) for word in words)
        log_probabilities = np.empty((len(words), self.lexicon.tag_count), np.float32)
        _score_rows(_extract_features(words, classes), self.weights, log_probabilities)
        return np.exp(log_probabilities, dtype=np.float64)


def train_tagger(
    sentences: Sequence[Sequence[str]],
    tag_ids: Int32Array,
    lexicon: Lexicon,
    rng: np.random.Generator,
) -> Tagger:
    tag_counts, tags = _count_tags(lexicon), iter(tag_ids.tolist())

    @cache
    def hash_held_out_class(word: str, tag: int) -> int:
        """Leave the token itself out, so that a rare word resembles one in new text."""
        return _hash_class(tag_counts[word.lower()] - Counter([tag]))

    features = np.concatenate(
        [_extract_features(words, map(hash_held_out_class, words, tags)) for words in sentences]
    )
    weight_count = min(_MIN_WEIGHT_COUNT + _WEIGHTS_PER_WORD * len(tag_ids), _MAX_WEIGHT_COUNT)
    weights, squared_gradients = np.zeros((2, weight_count), np.float32)
    scores = np.empty(lexicon.tag_count, np.float32)
    with Progress("Training the tagger", _EPOCH_COUNT * len(tag_ids)) as progress:
        for _ in range(_EPOCH_COUNT):
            order = rng.permutation(len(tag_ids))
            for block in split_range(len(order), _WORDS_PER_CALL):
                rows = order[block]
                _run_adagrad(features[rows], tag_ids[rows], scores, weights, squared_gradients)
                progress.advance(len(rows))
    # A model file stores half precision, and must give the same answers.
    return Tagger(lexicon, weights.astype(np.float16).astype(np.float32))


def _count_tags(lexicon: Lexicon) -> dict[str, Counter[int]]:
    """Count the tags of each word in lower case."""
    counts = defaultdict[str, Counter[int]](Counter)
    for (word, tag), count in zip(
        lexicon.pair_keys, lexicon.pair_frequencies.tolist(), strict=True
    ):
        counts[word.lower()][tag] += count
    return counts


def _hash_class(tag_counts: Counter[int]) -> int:
    """The empty class, of an unknown word, has the hash 0."""
    min_count = _MIN_CLASS_FRACTION * tag_counts.total()
    tags = sorted(tag for tag, count in tag_counts.items() if count > min_count)
    return zlib.crc32(" ".join(map(str, tags)).encode())


@lru_cache(1 << 16)
def _hash_word(word: str) -> tuple[int, ...]:
    lower = word.lower()
    suffixes = (lower[-length:] for length in (3, 1, 2, 4))
    texts = (word, lower, compute_shape(word), *suffixes, lower[:2], lower[:3])
    return tuple(zlib.crc32(text.encode(errors="replace")) for text in texts)


def _extract_features(words: Sequence[str], class_hashes: Iterable[int]) -> Int32Array:
    """Return a row of features for each word."""
    attributes = np.full((len(words) + 2 * _PADDING, _ATTRIBUTE_COUNT), -1)
    attributes[_PADDING:-_PADDING, _CLASS] = list(class_hashes)
    attributes[_PADDING:-_PADDING, _WORD:] = list(map(_hash_word, words))
    features = np.empty((len(words), len(_TEMPLATES)), np.int32)
    _hash_templates(attributes, _TEMPLATES, features)
    return features


@kernel
def _hash_templates(attributes: Int64Array, templates: Int64Array, features: Int32Array) -> None:
    for row in range(len(features)):
        for index in range(len(templates)):
            first, second, offset = templates[index]
            own = 0 if first == _NONE else attributes[row + _PADDING, first]
            other = attributes[row + _PADDING + offset, second]
            features[row, index] = hash_integers(index, own, other) & 0x7FFFFFFF


@kernel
def _score_row(features: Int32Array, weights: Float32Array, scores: Float32Array) -> None:
    """Fill `scores` with the log probability of each tag."""
    scores[:] = 0
    for feature in features:
        offset = np.uint64(feature % (len(weights) - len(scores)))
        for tag in range(len(scores)):
            scores[tag] += weights[offset + np.uint64(tag)]
    best, total = -math.inf, 0.0
    for score in scores:
        best = max(best, score)
    for score in scores:
        total += math.exp(score - best)
    for tag in range(len(scores)):
        scores[tag] -= best + math.log(total)


@kernel
def _score_rows(features: Int32Array, weights: Float32Array, scores: Float32Array) -> None:
    for row in range(len(features)):
        _score_row(features[row], weights, scores[row])


@kernel
def _run_adagrad(
    features: Int32Array,
    tag_ids: Int32Array,
    scores: Float32Array,
    weights: Float32Array,
    squared_gradients: Float32Array,
) -> None:
    for row in range(len(features)):
        _score_row(features[row], weights, scores)
        for tag in range(len(scores)):
            error = math.exp(scores[tag]) - (tag == tag_ids[row])
            if abs(error) < _MIN_ERROR:
                continue
            for feature in features[row]:
                index = feature % (len(weights) - len(scores)) + tag
                squared_gradients[index] += error * error
                scale = math.sqrt(_INITIAL_SQUARED_GRADIENT + squared_gradients[index])
                weights[index] -= _LEARNING_RATE * error / scale
