"""Robust estimation of the noise in a densely sampled signal."""

import numpy as np

from elute.core.typing import FloatArray

# Median absolute second difference of unit white noise: sqrt(6) times the normal quantile 0.6745.
MEDIAN_SECOND_DIFFERENCE_PER_SD = 1.65


def estimate_noise_sd(values: FloatArray) -> float:
    """Estimate the standard deviation of `values` about a smooth trend; 0 for fewer than three values."""
    if len(values) < 3:
        return 0.0
    return float(np.median(np.abs(np.diff(values, 2))) / MEDIAN_SECOND_DIFFERENCE_PER_SD)
