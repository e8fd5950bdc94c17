"""The trained form of Sak's method: a graph convolutional network (Kipf and Welling 2017).

The network predicts the edge weights of a sentence's chain graph, and spectral clustering cuts the
weighted chain into phrases.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import spectral, word_classes
from syntagma.syntax.algorithms.token_features import NONE, WINDOW, TokenFeatures

_COLUMNS = ("word", "suffix2", "suffix3", "shape", "class", "tag", *word_classes.COLUMNS)
_MAX_EMBEDDINGS, _WIDTH, _LAYER_COUNT = 1 << 15, 32, 2
_EPOCHS, _MIN_STEPS, _BATCH_SENTENCES = 6, 200, 16
_MAX_REPEATED_WORDS = 200_000
_WORD_DROPOUT = 0.15
_LAYER_RATE, _EMBEDDING_RATE = 0.004, 0.1
# A graph with `k` nearly disconnected components has `k` Laplacian eigenvalues near 0.
_SMALL_EIGENVALUE = 0.35
_MIN_EDGE_WEIGHT = 1e-6
_NEIGHBOUR_COLUMNS = [WINDOW.index("-1"), WINDOW.index("0"), WINDOW.index("1")]

# A Penn-style tree: a word, or a label followed by subtrees.
type PhraseTree = str | tuple[PhraseTree, ...]


@dataclass(frozen=True)
class GraphConvolution:
    """A residual network over hashed embeddings: each layer adds `relu(context @ layer)`.

    `context` concatenates the hidden states of the previous, current and next word. Sak averages
    the three, which loses the direction. `readout` gives the weight of the edge to the previous
    word.
    """

    columns: tuple[str, ...]
    embeddings: Float32Array
    layers: Float32Array
    readout: Float32Array

    @classmethod
    def learn(
        cls, token_features: TokenFeatures, weights: Float64Array, random: np.random.Generator
    ) -> GraphConvolution:
        """Fit the target `weights`, with Adam for dense layers and Adagrad for embeddings."""
        context_width = 3 * _WIDTH + 1
        embedding_count = min(8 * len(token_features.columns["word"].names), _MAX_EMBEDDINGS)
        network = cls(
            tuple(column for column in _COLUMNS if column in token_features.columns),
            np.zeros((embedding_count, _WIDTH), np.float32),
            random.normal(0, context_width**-0.5, (_LAYER_COUNT, context_width, _WIDTH)).astype(
                np.float32
            ),
            random.normal(0, context_width**-0.5, (context_width, 1)).astype(np.float32),
        )
        rows, neighbours = network._encode_inputs(token_features)
        batches = list(_iterate_batches(token_features.offsets, random))
        squared_gradient_sums = np.full(embedding_count, 1e-4, np.float32)
        optimisers = _Adam(network.layers), _Adam(network.readout)
        with limit_blas_threads(), Progress("Learning the edges", len(batches)) as progress:
            for step, words in enumerate(batches):
                batch_rows, decay = rows[words], 1 - step / len(batches)
                batch_rows[random.random(len(words)) < _WORD_DROPOUT, 0] = 0
                # Convert the neighbours' corpus indices to indices within the batch.
                batch_indices = neighbours[words] - words[:, None] + np.arange(len(words))[:, None]
                batch_neighbours = np.where(neighbours[words] == NONE, NONE, batch_indices)
                embedding_gradient, *dense_gradients = network.compute_gradients(
                    batch_rows, batch_neighbours, weights[words]
                )
                _apply_adagrad(
                    network.embeddings,
                    squared_gradient_sums,
                    batch_rows,
                    embedding_gradient,
                    _EMBEDDING_RATE * decay,
                )
                for optimiser, gradient in zip(optimisers, dense_gradients, strict=True):
                    optimiser.apply_gradient(gradient, _LAYER_RATE * decay)
                progress.advance()
        return network

    def predict_edge_weights(self, token_features: TokenFeatures) -> Float64Array:
        """Return the weight of the edge from each word to the previous word."""
        with limit_blas_threads():
            weights = self.forward(*self._encode_inputs(token_features))[1]
        return weights.astype(float).clip(_MIN_EDGE_WEIGHT)

    def predict_boundaries(self, token_features: TokenFeatures) -> BoolArray:
        """Return whether each word begins a phrase."""
        weights = self.predict_edge_weights(token_features)
        begins = np.empty(token_features.word_count, bool)
        for start, end in pairwise(token_features.offsets.tolist()):
            edges = weights[start + 1 : end]
            for part in spectral.split_chain(edges):
                chain = spectral.build_weighted_chain(edges[part.start : part.stop - 1])
                values, vectors = spectral.spectrum(chain)
                k = int(np.count_nonzero(values < _SMALL_EIGENVALUE))
                labels = spectral.cluster_contiguous(vectors[:, :k], k)
                begins[start:end][part] = np.diff(labels, prepend=-1) != 0
        return begins

    def forward(
        self, rows: Int32Array, neighbours: Int32Array
    ) -> tuple[list[Float32Array], Float32Array]:
        """Return the input of each layer and of the readout, and the edge weights."""
        hidden, layer_inputs = self.embeddings[rows].sum(axis=1), []
        for layer in self.layers:
            layer_inputs.append(_gather_context(hidden, neighbours))
            hidden = hidden + np.maximum(layer_inputs[-1] @ layer, 0)
        layer_inputs.append(_gather_context(hidden, neighbours))
        return layer_inputs, (1 + np.tanh(layer_inputs[-1] @ self.readout / 2).ravel()) / 2

    def compute_gradients(
        self, rows: Int32Array, neighbours: Int32Array, targets: Float64Array
    ) -> list[Float32Array]:
        """Backpropagate the cross-entropy to the embedding sums, the layers and the readout."""
        layer_inputs, weights = self.forward(rows, neighbours)
        errors = ((weights - targets) * (neighbours[:, 0] != NONE)).astype(weights.dtype)[:, None]
        hidden_gradient = _scatter_context_gradient(errors * self.readout.T, neighbours)
        layer_gradients = np.empty_like(self.layers)
        for layer_index in reversed(range(len(self.layers))):
            preactivation_gradient = hidden_gradient * (
                layer_inputs[layer_index] @ self.layers[layer_index] > 0
            )
            layer_gradients[layer_index] = layer_inputs[layer_index].T @ preactivation_gradient
            hidden_gradient = hidden_gradient + _scatter_context_gradient(
                preactivation_gradient @ self.layers[layer_index].T, neighbours
            )
        return [hidden_gradient, layer_gradients, layer_inputs[-1].T @ errors]

    def store(self, name: str) -> ModelContents:
        parts = {"embeddings": self.embeddings, "layers": self.layers, "readout": self.readout}
        return {f"{name}_columns": self.columns}, {f"{name}_{p}": a for p, a in parts.items()}

    @classmethod
    def restore(cls, stored: ModelState, name: str, columns: Collection[str]) -> GraphConvolution:
        input_columns = stored.get_setting(f"{name}_columns", list)
        # Far larger weights would overflow.
        read_array = partial(stored.get_array, minimum=-1e6, below=1e6)
        embeddings = read_array(f"{name}_embeddings", np.float32, (None, None))
        check_integrity(bool(input_columns and embeddings.size), "its network is empty")
        check_integrity(
            all(column in columns for column in input_columns), "its network has unknown inputs"
        )
        width = embeddings.shape[1]
        layers = read_array(f"{name}_layers", np.float32, (None, 3 * width + 1, width))
        readout = read_array(f"{name}_readout", np.float32, (3 * width + 1, 1))
        return cls(tuple(input_columns), embeddings, layers, readout)

    def _encode_inputs(self, token_features: TokenFeatures) -> tuple[Int32Array, Int32Array]:
        """Return each word's embedding rows and its neighbours' indices."""
        salts = np.arange(len(self.columns), dtype=np.int32) * 7919
        rows = (token_features.stack_hashes(self.columns).T[1:] ^ salts) % len(self.embeddings)
        rows = np.ascontiguousarray(rows)
        return rows, token_features.compute_window_positions()[:, _NEIGHBOUR_COLUMNS]


def build_phrase_tree(phrases: Sequence[PhraseTree], edges: Float64Array) -> PhraseTree:
    """Bisect a chain of phrases recursively by the Fiedler vector of each part."""
    if len(phrases) == 1:
        return phrases[0]
    parts = list(spectral.split_chain(edges))
    if len(parts) == 1:
        fiedler = spectral.spectrum(spectral.build_weighted_chain(edges))[1][:, 1:2]
        cut = int(spectral.cluster_contiguous(fiedler, 2).argmax())
        parts = [slice(0, cut), slice(cut, len(phrases))]
    return (
        "S",
        *(build_phrase_tree(phrases[part], edges[part.start : part.stop - 1]) for part in parts),
    )


def _iterate_batches(offsets: Int64Array, random: np.random.Generator) -> Iterator[Int64Array]:
    """Yield the word indices of shuffled minibatches. A small corpus gets more epochs."""
    sentences = np.split(np.arange(offsets[-1]), offsets[1:-1])
    blocks = split_range(len(sentences), _BATCH_SENTENCES)
    # A few very long sentences are not a small corpus.
    epoch_count = min(_MIN_STEPS // len(blocks), _MAX_REPEATED_WORDS // int(offsets[-1]))
    for _ in range(max(_EPOCHS, epoch_count)):
        order = random.permutation(len(sentences))
        yield from (
            np.concatenate([sentences[index] for index in order[block]]) for block in blocks
        )


def _gather_context(hidden: Float32Array, neighbours: Int32Array) -> Float32Array:
    """Concatenate the three neighbours' hidden states and a constant 1 for the bias."""
    zero_padded = np.vstack([hidden, np.zeros_like(hidden[:1])])
    return np.hstack(
        [zero_padded[neighbours].reshape(len(hidden), -1), np.ones_like(hidden[:, :1])]
    )


def _scatter_context_gradient(
    context_gradient: Float32Array, neighbours: Int32Array
) -> Float32Array:
    """Backpropagate through `_gather_context`: a word is its left neighbour's right one."""
    zero_padded = np.vstack([context_gradient, np.zeros_like(context_gradient[:1])])[:, :-1]
    by_neighbour = zero_padded.reshape(len(zero_padded), 3, -1)
    return np.asarray(by_neighbour[neighbours, [2, 1, 0]].sum(axis=1))


class _Adam:
    def __init__(self, weights: Float32Array) -> None:
        self._weights, self._step_count = weights, 0
        self._mean, self._mean_square = np.zeros((2, *weights.shape), np.float32)

    def apply_gradient(self, gradient: Float32Array, rate: float) -> None:
        self._step_count += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._mean_square += 0.001 * (gradient**2 - self._mean_square)
        rate *= (1 - 0.999**self._step_count) ** 0.5 / (1 - 0.9**self._step_count)
        self._weights -= rate * self._mean / (np.sqrt(self._mean_square) + 1e-8)


@tight_kernel
def _apply_adagrad(
    embeddings: Float32Array,
    squared_gradient_sums: Float32Array,
    rows: Int32Array,
    gradients: Float32Array,
    rate: float,
) -> None:
    """Apply an Adagrad update with one accumulator per embedding row."""
    for word, gradient in enumerate(gradients):
        square = 0.0
        for value in gradient:
            square += value * value / len(gradient)
        for row in rows[word]:
            squared_gradient_sums[row] += square
            step = np.float32(rate / np.sqrt(squared_gradient_sums[row]))
            for axis, value in enumerate(gradient):
                embeddings[row, axis] -= step * value
