"""Quantiles of Student's t distribution, without SciPy, whose import would double the time of a prediction."""

import numpy as np

from elute.core.typing import FloatArray

# Gives a relative error below 1e-3 for probabilities from 0.0005 and up to 2,000 degrees of freedom.
ANGLE_COUNT = 4_001


def compute_t_quantiles(degrees_of_freedom: float, probabilities: FloatArray) -> FloatArray:
    """Return the quantiles at `probabilities`, for `degrees_of_freedom` of at least 1.

    With t = √df·tan(θ), the density of θ is proportional to cos(θ) to the power df - 1, and is integrated
    numerically.
    """
    edges = np.linspace(-np.pi / 2, np.pi / 2, ANGLE_COUNT)
    cumulative = np.r_[0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees_of_freedom - 1))]
    return np.sqrt(degrees_of_freedom) * np.tan(np.interp(probabilities, cumulative / cumulative[-1], edges))
