"""Pairwise Euclidean distances."""

import numpy as np

from elute.core.typing import FloatArray

# Number of distances computed in one batch. A larger matrix no longer fits in the CPU cache.
DISTANCE_BATCH_SIZE = 400_000


def compute_squared_distances(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    """Compute the squared Euclidean distance from each of `points` to each of `reference_points`.

    Parameters
    ----------
    points
        Shape (point_count, dimension_count).
    reference_points
        Shape (reference_count, dimension_count).

    Returns
    -------
    ndarray of shape (point_count, reference_count)
        Non-negative squared distances.
    """
    # One matrix product gives |a|² - 2ab + |b|². Adding the norms afterwards would take longer than the product.
    squared_norms = (points * points).sum(axis=1)
    reference_squared_norms = (reference_points * reference_points).sum(axis=1)
    left_factor = np.column_stack([points, squared_norms, np.ones(len(points))])
    right_factor = np.column_stack([-2 * reference_points, np.ones(len(reference_points)), reference_squared_norms])
    squared_distances = left_factor @ right_factor.T
    return np.maximum(squared_distances, 0, out=squared_distances)


def split_into_batches(points: FloatArray, reference_count: int) -> list[FloatArray]:
    """Split the rows of `points` so that a batch's distances to `reference_count` points fit in the CPU cache."""
    return np.array_split(points, 1 + len(points) * reference_count // DISTANCE_BATCH_SIZE)


def compute_min_squared_distances(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    """Compute the squared distance from each row of `points` to the nearest row of `reference_points`."""
    batches = split_into_batches(points, len(reference_points))
    return np.concatenate([compute_squared_distances(batch, reference_points).min(axis=1) for batch in batches])
