"""Product fuzzy logic on situation vectors (Frank, Koppen, Noordman and Vonk 2003).

Each situation vector has a value from 0 to 1 for each cell of a space, along its last axis.
"""

import numpy as np
from numpy.typing import ArrayLike

from syntagma.core.arrays import Float64Array

_TOLERANCE = 1e-9


def negation(a: ArrayLike) -> Float64Array:
    """Compute the fuzzy negation ``1 - a``.

    Parameters
    ----------
    a : array-like
        Situation vectors.

    Returns
    -------
    ndarray
        The element-wise result.
    """
    return np.subtract(1.0, a)


def conjunction(a: ArrayLike, b: ArrayLike) -> Float64Array:
    """Compute the fuzzy conjunction ``a * b``.

    Parameters
    ----------
    a, b : array-like
        Situation vectors.

    Returns
    -------
    ndarray
        The element-wise result.
    """
    return np.multiply(a, b, dtype=float)


def disjunction(a: ArrayLike, b: ArrayLike) -> Float64Array:
    """Compute the fuzzy disjunction ``a + b - a * b``.

    Parameters
    ----------
    a, b : array-like
        Situation vectors.

    Returns
    -------
    ndarray
        The element-wise result.
    """
    return negation(conjunction(negation(a), negation(b)))


def exclusive_or(a: ArrayLike, b: ArrayLike) -> Float64Array:
    """Compute the fuzzy exclusive or ``a + b - 2 * a * b``.

    Parameters
    ----------
    a, b : array-like
        Situation vectors.

    Returns
    -------
    ndarray
        The element-wise result.
    """
    return conjunction(a, negation(b)) + conjunction(negation(a), b)


def belief(situation: ArrayLike, weights: ArrayLike | None = None) -> Float64Array:
    """Compute the belief value: the fraction of the space that `situation` covers.

    Parameters
    ----------
    situation : array-like
        Situation vectors, with cells along the last axis.
    weights : array-like, optional
        Each cell's probability. The default is uniform.

    Returns
    -------
    float or ndarray
        The weighted mean over the cells.
    """
    probabilities = None if weights is None else np.asarray(weights)
    mean: Float64Array = np.average(np.asarray(situation, float), axis=-1, weights=probabilities)
    return mean


def conditional_belief(
    event: ArrayLike, given: ArrayLike, weights: ArrayLike | None = None
) -> Float64Array:
    """Compute the belief in `event` conditional on `given`.

    Parameters
    ----------
    event, given : array-like
        Situation vectors, with cells along the last axis.
    weights : array-like, optional
        Each cell's probability. The default is uniform.

    Returns
    -------
    float or ndarray
        The fraction of `given` that `event` covers, or NaN if `given` is impossible.
    """
    with np.errstate(invalid="ignore"):
        return belief(conjunction(event, given), weights) / belief(given, weights)


def comprehension(
    meaning: ArrayLike, output: ArrayLike, weights: ArrayLike | None = None
) -> Float64Array:
    """Compute the gain in belief in `meaning` given `output`, relative to the maximum gain.

    Parameters
    ----------
    meaning : array-like
        The situation vector of the sentence's true meaning.
    output : array-like
        The situation vector that was predicted for the sentence.
    weights : array-like, optional
        Each cell's probability. The default is uniform.

    Returns
    -------
    float or ndarray
        The score, which is positive if the sentence is understood, and NaN if `meaning` is certain
        or impossible.
    """
    prior = belief(meaning, weights)
    max_gain = conditional_belief(meaning, meaning, weights) - prior
    gain = conditional_belief(meaning, output, weights) - prior
    return gain / np.where(max_gain > _TOLERANCE, max_gain, np.nan)
