"""Sentence production: a next-word perceptron conditioned on a situation, and beam search."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.linalg import limit_blas_threads, log_softmax
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_lengths
from syntagma.worlds.algorithms.vector_reader import Codes
from syntagma.worlds.sentences import MAX_WORDS

# The code before and after a sentence. As an index, it selects the last row or column.
BOUNDARY = -1
CONTEXT_LENGTH = 3

_UNITS = 128
_BATCH_SIZE = 200
_STAGE_COUNT = 15
_MIN_STAGE_UPDATES, _MAX_STAGE_UPDATES = 15, 60
_SENTENCES_PER_STAGE_UPDATE = 20
_AVERAGED_STAGE_COUNT = 6
_RATE = 0.01
_ALPHA = 0.02
_BEAM_WIDTH = 32
# Up to this many word inputs, a dense matrix is faster.
_MAX_DENSE_INPUTS = 600
# The n-gram constraint must admit a sentence for this fraction of unseen situations.
_MIN_COVERAGE = 0.95

# For each context of up to `CONTEXT_LENGTH` codes, the codes that may follow it.
type Successors = Mapping[Codes, Int64Array]


class Producer(NamedTuple):
    """A perceptron with one ReLU layer. The last row of each layer is its bias.

    Its inputs are the situation, each of the last words one-hot, and the counts of the words so
    far. Each block of words, and the output, has an extra last entry for `BOUNDARY`.
    """

    hidden: Float32Array
    output: Float32Array

    @classmethod
    def train(
        cls,
        sentences: Sequence[Codes],
        situations: Int64Array,
        vectors: Float64Array,
        rng: np.random.Generator,
    ) -> Producer:
        """Train on situations sampled uniformly, and average the weights of the last stages."""
        from sklearn.neural_network import MLPClassifier

        class_count, lengths = 2 + max(map(max, sentences)), compute_lengths(sentences)
        codes = np.full((len(sentences), CONTEXT_LENGTH + lengths.max() + 1), BOUNDARY)
        for row, sentence in zip(codes, sentences, strict=True):
            row[CONTEXT_LENGTH : CONTEXT_LENGTH + len(sentence)] = sentence
        probabilities = (lengths + 1) / np.bincount(situations)[situations]
        stage_size = _BATCH_SIZE * np.clip(
            len(sentences) // _SENTENCES_PER_STAGE_UPDATE, _MIN_STAGE_UPDATES, _MAX_STAGE_UPDATES
        )
        network = MLPClassifier(
            (_UNITS,),
            alpha=_ALPHA,
            batch_size=_BATCH_SIZE,
            learning_rate_init=_RATE,
            beta_2=0.99,
            shuffle=False,
            random_state=int(rng.integers(2**32)),
        )
        # With only two classes, scikit-learn would use a single logistic output.
        classes = np.arange(max(class_count, 3))
        snapshots = []
        with limit_blas_threads(), Progress("Training the producer", _STAGE_COUNT) as progress:
            for _ in range(_STAGE_COUNT):
                rows = rng.choice(len(codes), stage_size, p=probabilities / probabilities.sum())
                positions = rng.integers(lengths[rows] + 1)
                inputs = _encode_inputs(
                    vectors[situations[rows]], codes[rows], positions, class_count
                )
                next_words = codes[rows, CONTEXT_LENGTH + positions] % class_count
                network.partial_fit(inputs, next_words, classes=classes)
                layers = zip(network.coefs_, network.intercepts_, strict=True)
                snapshots.append(list(map(np.vstack, layers)))
                del snapshots[:-_AVERAGED_STAGE_COUNT]
                progress.advance()
        hidden, output = (np.mean(layers, axis=0) for layers in zip(*snapshots, strict=True))
        return cls(hidden.astype(np.float32), output[:, :class_count].astype(np.float32))

    def search(self, vector: Float64Array, successors: Successors) -> dict[Codes, float]:
        """Return the complete sentences of a beam search, with their log probabilities."""
        context_length = len(next(iter(successors)))
        embeddings = self.hidden[len(vector) : -1].reshape(-1, *self.output.T[:, :-1].shape)
        beam = np.full((1, CONTEXT_LENGTH), BOUNDARY)
        # The part of each hypothesis's pre-activation that its later steps share.
        states = (vector.astype(np.float32) @ self.hidden[: len(vector)] + self.hidden[-1])[None]
        scores, complete = np.zeros(1), dict[Codes, float]()
        while len(beam) and beam.shape[1] <= CONTEXT_LENGTH + MAX_WORDS:
            context = embeddings[np.arange(CONTEXT_LENGTH), beam[:, -CONTEXT_LENGTH:]].sum(axis=1)
            logits = np.maximum(states + context, 0) @ self.output[:-1] + self.output[-1]
            allowed = [successors[tuple(row)] for row in beam[:, -context_length:].tolist()]
            parents = np.repeat(np.arange(len(beam)), compute_lengths(allowed))
            words = np.concatenate(allowed)
            scores = scores[parents] + log_softmax(logits)[parents, words]
            is_end = words == BOUNDARY
            sentences = beam[parents[is_end], CONTEXT_LENGTH:].tolist()
            complete.update(zip(map(tuple, sentences), scores[is_end].tolist(), strict=True))
            threshold = max([-np.inf, *sorted(complete.values())[-_BEAM_WIDTH::_BEAM_WIDTH]])
            is_open = ~is_end & ((scores > threshold) | (len(complete) < _BEAM_WIDTH))
            best = np.flatnonzero(is_open)[
                np.argsort(-scores[is_open], kind="stable")[:_BEAM_WIDTH]
            ]
            beam, scores = np.column_stack([beam[parents[best]], words[best]]), scores[best]
            states = states[parents[best]] + embeddings[CONTEXT_LENGTH, words[best]]
        return complete


def iterate_ngrams(sentence: Codes, context_length: int) -> Iterator[Codes]:
    padded = (BOUNDARY,) * context_length + sentence + (BOUNDARY,)
    return (padded[start : start + context_length + 1] for start in range(len(sentence) + 1))


def select_context_length(sentences: Sequence[Codes], situations: Int64Array) -> int:
    """Return the longest context whose n-grams express the situations, each left out in turn."""
    for length in range(CONTEXT_LENGTH, 1, -1):
        entries = [
            (situation, list(iterate_ngrams(sentence, length)))
            for sentence, situation in zip(sentences, situations.tolist(), strict=True)
        ]
        pairs = {(ngram, situation) for situation, ngrams in entries for ngram in ngrams}
        counts = Counter(ngram for ngram, _ in pairs)
        covered = {
            situation for situation, ngrams in entries if min(map(counts.__getitem__, ngrams)) > 1
        }
        if len(covered) >= _MIN_COVERAGE * (situations.max() + 1):
            return length
    return 1


def collect_successors(sentences: Sequence[Codes], context_length: int) -> Successors:
    successors = defaultdict(set)
    for sentence in sentences:
        for ngram in iterate_ngrams(sentence, context_length):
            successors[ngram[:-1]].add(ngram[-1])
    return {context: np.array(sorted(words)) for context, words in successors.items()}


def _encode_inputs(
    vectors: Float64Array, codes: Int64Array, positions: Int64Array, class_count: int
) -> Any:
    """Return a row of inputs for predicting each padded sentence's word at its position."""
    from scipy import sparse

    offsets = np.arange(CONTEXT_LENGTH)
    context = np.take_along_axis(codes, positions[:, None] + offsets, axis=1) % class_count
    words = codes[:, CONTEXT_LENGTH:] + CONTEXT_LENGTH * class_count
    columns = np.hstack([context + offsets * class_count, words])
    is_set = np.arange(columns.shape[1]) < CONTEXT_LENGTH + positions[:, None]
    counts = sparse.csr_array(
        (np.ones(is_set.sum(), np.float32), (is_set.nonzero()[0], columns[is_set])),
        shape=(len(codes), (CONTEXT_LENGTH + 1) * class_count),
    )
    if counts.shape[1] <= _MAX_DENSE_INPUTS:
        return np.hstack([vectors, counts.toarray()], dtype=np.float32)
    return sparse.hstack([sparse.csr_array(vectors), counts], format="csr", dtype=np.float32)
