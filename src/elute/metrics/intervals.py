"""Metrics of prediction intervals."""

import numpy as np

from elute.core.typing import FloatArray


def compute_coverage(measured: FloatArray, lower: FloatArray, upper: FloatArray) -> float:
    """Return the fraction of `measured` that lies from `lower` to `upper` inclusive, or NaN if it is empty."""
    if len(measured) == 0:
        return np.nan
    return float(np.mean((lower <= measured) & (measured <= upper)))


def compute_interval_score(measured: FloatArray, lower: FloatArray, upper: FloatArray, level: float) -> float:
    """Compute the mean interval score (Gneiting and Raftery 2007): the width, plus a penalty for values outside.

    Parameters
    ----------
    measured, lower, upper
        Measured values and the limits of their intervals, each of shape (row_count,).
    level
        Nominal coverage of the intervals, between 0 and 1.

    Returns
    -------
    float
        The score in the target's unit. Lower is better.
    """
    distance_outside = np.maximum(lower - measured, 0) + np.maximum(measured - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - level) * distance_outside))
