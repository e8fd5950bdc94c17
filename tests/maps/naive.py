"""Naive reference implementations of SOM distances, neighbours and training steps."""

import numpy as np


def compute_distances(rows, weights):
    return np.sqrt(np.nansum((rows[:, None] - weights) ** 2, axis=2))


def find_neighbour_pairs(row_count, column_count, hexagonal):
    """The set of ordered pairs of neighbouring cells."""
    pairs = set()
    for row, column in np.ndindex(row_count, column_count):
        steps = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
        if hexagonal:
            steps = [(dy, dx) for dy, dx in steps if not dy or dx != (-1 if row % 2 else 1)]
        in_bounds = [
            (row + dy, column + dx)
            for dy, dx in steps
            if 0 <= row + dy < row_count and 0 <= column + dx < column_count
        ]
        pairs |= {
            (row * column_count + column, other_row * column_count + other_column)
            for other_row, other_column in in_bounds
        }
    return pairs


def compute_batch_update(rows, weights, coordinates, sigma):
    bmus = compute_distances(rows, weights).argmin(axis=1)
    neighbourhood = np.exp(
        -(compute_distances(coordinates, coordinates[bmus]) ** 2) / (2 * sigma**2)
    )
    return neighbourhood @ np.nan_to_num(rows) / (neighbourhood @ ~np.isnan(rows))


def apply_online_steps(rows, weights, coordinates, rates, sigmas, bubble):
    weights = weights.copy()
    for row, rate, sigma in zip(rows, rates, sigmas, strict=True):
        grid_distances = np.linalg.norm(
            coordinates - coordinates[compute_distances(row[None], weights).argmin()], axis=1
        )
        neighbourhood = (
            grid_distances <= 2 * sigma if bubble else np.exp(-(grid_distances**2) / (2 * sigma**2))
        )
        weights += rate * neighbourhood[:, None] * np.nan_to_num(row - weights)
    return weights
