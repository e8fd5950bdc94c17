"""Distributed situation spaces (DSS): exact, a self-organizing map, or a competitive layer.

The map follows Frank and others (2003), and the layer Frank, Haselager and van Rooij (2009).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from syntagma import maps
from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.progress import Progress
from syntagma.core.rng import create_rng
from syntagma.maps.algorithms.online import find_argmin
from syntagma.maps.grid import Grid, Size
from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.events import Events
from syntagma.worlds.formulas import Formula

SpaceKind = Literal["exact", "map", "competitive"]

PAPER_SIZE = 15, 10

_MAX_CELLS = 10_000
_MAP_SIGMA = 0.7
_MAP_SAMPLE_SIZE = 5000
# The competitive layer of Frank, Haselager and van Rooij (2009).
_EPOCHS = 20
_SAMPLES_PER_EPOCH = 25_000
_RATE = 0.1
_BIAS_RATE = 0.00008
_DECAY = 0.9


@dataclass(frozen=True, eq=False)
class Space:
    """`planes` has shape (events, cells), and `weights` has each cell's probability."""

    kind: str
    events: Events
    planes: Float64Array
    weights: Float64Array
    grid: Grid | None = None

    @classmethod
    def build_exact(cls, situations: Situations) -> Space:
        planes = situations.holds.astype(np.float64)
        return cls("exact", situations.events, planes, situations.probabilities)

    @classmethod
    def learn(cls, kind: SpaceKind, situations: Situations, size: Size, seed: int) -> Space:
        if kind == "exact":
            if size is not None:
                raise InputError(
                    "the exact space has a cell for each situation, so `size` does not apply"
                )
            return cls.build_exact(situations)
        grid = Grid.from_size(size or PAPER_SIZE, "rectangular", len(situations))
        if len(grid) > _MAX_CELLS:
            raise InputError(f"`size` must be at most {_MAX_CELLS:,} cells, not {grid}")
        if kind == "map":
            planes = train_situation_map(situations, grid, _MAP_SIGMA, seed)
        else:
            planes = _train_competitive_layer(situations, len(grid), seed)
        weights = np.full(len(grid), 1 / len(grid))
        return cls(kind, situations.events, planes, weights, grid if kind == "map" else None)

    def __len__(self) -> int:
        return len(self.weights)

    def evaluate(self, formula: Formula) -> Float64Array:
        value = formula.evaluate(lambda event: self.planes[self.events.index[event]])
        return np.asarray(value + np.zeros(len(self)))

    def compute_beliefs(self, vectors: Float64Array) -> Float64Array:
        """Return the conditional belief in every event, given each of `vectors`."""
        weighted = vectors * self.weights
        with limit_blas_threads():
            beliefs = weighted @ self.planes.T / weighted.sum(axis=-1, keepdims=True)
        return np.asarray(beliefs.clip(0, 1))

    def compute_pair_beliefs(self) -> Float64Array:
        """Return the belief in the conjunction of each pair of distinct events."""
        with limit_blas_threads():
            joint = (self.planes * self.weights) @ self.planes.T
        return np.asarray(joint[np.triu_indices(len(joint), 1)])


def train_situation_map(
    situations: Situations, grid: Grid, sigma: float, seed: int
) -> Float64Array:
    """Train a SOM online from random weights; linear initialisation stalls on this data."""
    rows, probabilities = situations.holds.T, situations.probabilities
    if np.ptp(probabilities) > 1e-12:
        # Systematic resampling repeats each situation in proportion to its probability.
        quantiles = (np.arange(_MAP_SAMPLE_SIZE) + 0.5) / _MAP_SAMPLE_SIZE
        rows = rows[np.searchsorted(probabilities.cumsum(), quantiles)]
    return extract_planes(train_online_map(rows, grid, sigma, seed))


def train_online_map(rows: np.ndarray, grid: Grid, sigma: float, seed: int) -> maps.Map:
    size = grid.row_count, grid.column_count
    return maps.learn(
        rows, size=size, method="online-gaussian", standardise=False, sigma=sigma, seed=seed
    )


def extract_planes(som: maps.Map) -> Float64Array:
    return np.ascontiguousarray(som.weights.reshape(len(som.grid), -1).T.clip(0, 1))


def _train_competitive_layer(situations: Situations, cell_count: int, seed: int) -> Float64Array:
    rows = np.ascontiguousarray(situations.holds.T, np.float32)
    rng = create_rng(seed)
    planes = np.full((rows.shape[1], cell_count), 0.5, np.float32)
    biases = np.ones(cell_count)
    with Progress("Training the space", _EPOCHS) as progress:
        for epoch in range(_EPOCHS):
            sample_indices = rng.choice(len(rows), _SAMPLES_PER_EPOCH, p=situations.probabilities)
            rates = _RATE * _DECAY**epoch, _BIAS_RATE * _DECAY**epoch
            train_competitive_epoch(
                planes, biases, rows, sample_indices, rates, np.empty(cell_count, np.float32)
            )
            progress.advance()
    return planes.astype(np.float64)


@tight_kernel
def train_competitive_epoch(
    planes: Float32Array,
    biases: Float64Array,
    rows: Float32Array,
    sample_indices: Int64Array,
    rates: tuple[float, float],
    distances: Float32Array,
) -> None:
    """Run winner-take-all competitive learning on the `rows` that `sample_indices` selects.

    The winner minimises city-block distance minus bias, and only its weights move. Its bias shrinks
    and all others grow, so that all cells win about equally often. `distances` is scratch space.
    """
    rate, bias_rate = rates
    for row in sample_indices:
        for cell in range(len(biases)):
            distances[cell] = -biases[cell]
        for event in range(len(planes)):
            plane, value = planes[event], rows[row, event]
            for cell in range(len(plane)):
                distances[cell] += abs(value - plane[cell])
        winner = find_argmin(distances)
        for event in range(len(planes)):
            planes[event, winner] += rate * (rows[row, event] - planes[event, winner])
        bias = biases[winner]
        for cell in range(len(biases)):
            biases[cell] += bias_rate * biases[cell]
        biases[winner] = max(1.0, bias + bias_rate * bias * (1 - bias))
