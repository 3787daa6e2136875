"""Stationary covariance functions with unit variance (Rasmussen and Williams 2006, section 4.2)."""

import numpy as np

from elute.core.typing import FloatArray
from elute.numerics.distances import compute_squared_distances


def compute_squared_exponential_kernel(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    """Compute exp(-d² / 2) for the distance d from each of `points` to each of `reference_points`.

    Both arrays have a row for each point, already divided by the length scales. The result has shape
    (point_count, reference_count).
    """
    return np.exp(-compute_squared_distances(points, reference_points) / 2)


def compute_matern32_kernel(distances: FloatArray, length_scale: FloatArray | float) -> FloatArray:
    """Compute the Matérn 3/2 kernel (1 + r) exp(-r), where r = √3 `distances` / `length_scale`, elementwise."""
    scaled_distances = 3**0.5 * distances / length_scale
    return (1 + scaled_distances) * np.exp(-scaled_distances)


def compute_exponential_kernel(distances: FloatArray, length_scale: FloatArray | float) -> FloatArray:
    """Compute the exponential (Matérn 1/2) kernel exp(-`distances` / `length_scale`), elementwise."""
    return np.exp(-distances / length_scale)
