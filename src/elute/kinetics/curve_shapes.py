"""Dimensionless curves that rise from 0 to 1, from which `elute.kinetics.equations` builds its laws.

Each function takes an array `z`, and returns the fraction released and its derivative with respect to `z`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray

# exp() of a lower exponent is negligible, and its products can be subnormal numbers, on which arithmetic is slow.
MIN_EXPONENT = -60
# exp(-exp(5)) is about 1e-65, so a double exponential has saturated, and nothing has overflowed.
MAX_INNER_EXPONENT = 5
# A term of Crank's long-time series that has decayed by exp(-50) is negligible.
MAX_DECAY_EXPONENT = 50
# Lower limit of a denominator that reaches zero where a curve is vertical.
MIN_DENOMINATOR = 1e-9

_SQRT_PI = np.sqrt(np.pi)


class ValueAndSlope(NamedTuple):
    """The values of a curve and of its first derivative."""

    value: FloatArray
    slope: FloatArray


CurveShape = Callable[[FloatArray], ValueAndSlope]


def evaluate_exponential(z: FloatArray) -> ValueAndSlope:
    """Evaluate 1 − exp(−z)."""
    released = -np.expm1(-z)
    return ValueAndSlope(released, 1 - released)


def evaluate_cube_root_law(z: FloatArray) -> ValueAndSlope:
    """Evaluate 1 − (1 − z)³, held at 1 for z > 1."""
    radius = np.maximum(1 - z, 0)
    area = radius * radius
    return ValueAndSlope(1 - area * radius, 3 * area)


def evaluate_baker_lonsdale(z: FloatArray) -> ValueAndSlope:
    """Solve 1.5·(1 − (1 − F)^(2/3)) − F = z for F, held at 1 for z > 0.5."""
    # The equation is a cubic in the relative radius of the undissolved core. This is its trigonometric solution.
    radius = np.maximum(0.5 + np.sin(np.arcsin(np.maximum(1 - 4 * z, -1)) / 3), 0)
    return ValueAndSlope(1 - radius * radius * radius, radius / np.maximum(1 - radius, MIN_DENOMINATOR))


def evaluate_weibull(z: FloatArray) -> ValueAndSlope:
    """Evaluate 1 − exp(−exp(z))."""
    cumulative_hazard = _compute_clipped_exp(z)
    released = -np.expm1(-cumulative_hazard)
    return ValueAndSlope(released, cumulative_hazard * (1 - released))


def evaluate_gompertz(z: FloatArray) -> ValueAndSlope:
    """Evaluate exp(−exp(−z))."""
    decay = _compute_clipped_exp(-z)
    released = np.exp(-decay)
    return ValueAndSlope(released, decay * released)


def evaluate_logistic(z: FloatArray) -> ValueAndSlope:
    """Evaluate 1 / (1 + exp(−z))."""
    released = 1 / (1 + np.exp(np.minimum(np.maximum(-z, MIN_EXPONENT), -MIN_EXPONENT)))
    return ValueAndSlope(released, released * (1 - released))


def evaluate_probit(z: FloatArray) -> ValueAndSlope:
    """Evaluate the standard normal distribution function."""
    from scipy.special import ndtr

    return ValueAndSlope(ndtr(z), _compute_clipped_exp(-0.5 * z * z) / np.sqrt(2 * np.pi))


@dataclass(frozen=True, kw_only=True)
class CrankSeries:
    """Fickian release from a body of half-size r into a perfect sink, as a function of z = Dt/r².

    The series are from Crank, The Mathematics of Diffusion (1975), chapters 4 to 6. With the crossovers and term
    counts of the instances below, both series are accurate to 1e-6.

    Attributes
    ----------
    dimension
        1 for a slab, 2 for a cylinder and 3 for a sphere.
    short_time_coefficients
        Coefficients of the short-time series, in ascending powers of √z.
    crossover
        Value of z above which the long-time series is used.
    long_time_term_count
        Number of exponential terms in the long-time series.
    """

    dimension: int
    short_time_coefficients: tuple[float, ...]
    crossover: float
    long_time_term_count: int

    def evaluate(self, z: FloatArray) -> ValueAndSlope:
        """Return the fraction released at `z`, and its derivative."""
        sqrt_z = np.sqrt(z)
        value = np.zeros_like(z)
        slope = np.zeros_like(z)
        for coefficient in reversed(self.short_time_coefficients):  # Horner's method
            slope = slope * sqrt_z + value
            value = value * sqrt_z + coefficient
        slope /= 2 * sqrt_z

        is_long_time = z > self.crossover
        decay_rates = _compute_decay_rates(self.dimension, self.long_time_term_count)
        modes = 2 * self.dimension * np.exp(-np.minimum(decay_rates * z[is_long_time], MAX_DECAY_EXPONENT))
        value[is_long_time] = 1 - (modes / decay_rates).sum(axis=0)
        slope[is_long_time] = modes.sum(axis=0)
        return ValueAndSlope(value, slope)


SLAB_SERIES = CrankSeries(
    dimension=1, short_time_coefficients=(0, 2 / _SQRT_PI), crossover=0.06, long_time_term_count=5
)
CYLINDER_SERIES = CrankSeries(
    dimension=2,
    short_time_coefficients=(0, 4 / _SQRT_PI, -1, -1 / (3 * _SQRT_PI), -1 / 8, -5 / (24 * _SQRT_PI)),
    crossover=0.015,
    long_time_term_count=9,
)
SPHERE_SERIES = CrankSeries(
    dimension=3, short_time_coefficients=(0, 6 / _SQRT_PI, -3), crossover=0.06, long_time_term_count=5
)


@cache
def _compute_decay_rates(dimension: int, term_count: int) -> FloatArray:
    """Return the first `term_count` eigenvalues of diffusion in a body of `dimension`, with shape (term_count, 1)."""
    from scipy.special import jn_zeros

    orders = np.arange(1, term_count + 1)
    if dimension == 1:
        roots = np.pi * (orders - 0.5)
    elif dimension == 2:
        roots = jn_zeros(0, term_count)
    else:
        roots = np.pi * orders
    return roots[:, None] ** 2


def _compute_clipped_exp(z: FloatArray) -> FloatArray:
    return np.exp(np.minimum(np.maximum(z, MIN_EXPONENT), MAX_INNER_EXPONENT))
