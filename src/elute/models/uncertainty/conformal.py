"""Conformal quantiles of normalized residuals, for observations that are clustered in groups.

The nonconformity score is |residual| / error_scale (Lei et al., 2018, section 5.2), computed on held-out groups.
Observations within a group are not exchangeable with those of a new group, so the coverage is approximate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import compute_group_weights, factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.metrics.significance import compute_effective_sample_size

# Multipliers are stored at levels that are multiples of 0.0025.
DEFAULT_LEVEL_COUNT = 401
# The effective sample size is that of the coverage at this level, where enough scores fall on each side to estimate it.
EFFECTIVE_SIZE_LEVEL = 0.8
# Heuristic: the most independent observations that one group counts as, however uncorrelated its scores appear.
MAX_EFFECTIVE_SIZE_PER_GROUP = 3.0
# The t quantile is infinite at level 1, so the extrapolation stops here.
MAX_EXTRAPOLATED_LEVEL = 0.9995
# Heuristic: at most this fraction of the observations count as uncovered because they exceed the physical bounds.
MAX_OUT_OF_BOUNDS_FRACTION = 0.04
# Keeps 0.9 / (1 - 0.9) from being rounded up to 10.
ROUNDING_TOLERANCE = 1e-9


def get_group_count_warnings(group_count: int, level: float) -> list[str]:
    """Return a warning if `group_count` groups are too few to calibrate intervals at `level`, and otherwise none.

    A new group has the largest score of n + 1 with probability 1 / (n + 1), so n groups support at most n / (n + 1).
    """
    required_count = int(np.ceil(level / (1 - level) - ROUNDING_TOLERANCE))
    if group_count >= required_count:
        return []
    max_percent = 100 * group_count // (group_count + 1)
    return [
        f"Too few groups for {100 * level:g}% intervals: that level needs {required_count}, and {group_count} support "
        f"at most {max_percent}%. The interval width is extrapolated; add groups or lower `level`."
    ]


@dataclass(frozen=True, kw_only=True)
class ConformalQuantiles:
    """The quantile function of the nonconformity score of a new observation.

    Attributes
    ----------
    multipliers : ndarray of shape (level_count,)
        Half-width of the interval at each level, as a multiple of the error scale. Non-decreasing.
    level_count
        Number of levels, which are evenly spaced from 0 to 1.
    """

    multipliers: FloatArray
    level_count: int

    def __post_init__(self) -> None:
        if self.multipliers.shape != (self.level_count,):
            raise ValueError("its conformal quantiles do not have one multiplier for each level")

    @classmethod
    def fit(cls, scores: FloatArray, group_index: IntArray) -> "ConformalQuantiles":
        """Compute the quantiles of the non-negative `scores`, whose groups are `group_index`.

        The multiplier for a level p is the empirical quantile at p (n + 1) / n, where n is the effective sample size.
        Above p = n / (n + 1), the largest score is scaled in proportion to the quantiles of Student's t distribution.
        """
        from scipy.special import stdtrit

        levels = np.linspace(0, 1, DEFAULT_LEVEL_COUNT)
        group_count = len(np.unique(group_index))
        is_covered = scores <= np.quantile(scores, EFFECTIVE_SIZE_LEVEL)
        effective_size = min(
            compute_effective_sample_size(is_covered, group_index), MAX_EFFECTIVE_SIZE_PER_GROUP * group_count
        )
        max_supported_level = effective_size / (effective_size + 1)
        corrected_levels = np.minimum(levels / max_supported_level, 1)
        # The level must hold for a typical group, and also over all observations, which large groups dominate.
        sample_weights = compute_group_weights(group_index)
        weighted_quantiles = np.quantile(scores, corrected_levels, weights=sample_weights, method="inverted_cdf")
        pooled_quantiles = np.quantile(scores, corrected_levels, method="inverted_cdf")
        quantiles = np.maximum(weighted_quantiles, pooled_quantiles)

        # Supported levels are clipped to the same value, so their ratio of t quantiles is 1.
        tail_levels = np.clip(levels, max_supported_level, max(max_supported_level, MAX_EXTRAPOLATED_LEVEL))
        t_quantiles = stdtrit(max(group_count - 1, 1), (1 + tail_levels) / 2)
        return cls(multipliers=quantiles * t_quantiles / t_quantiles[0], level_count=DEFAULT_LEVEL_COUNT)

    @cached_property
    def levels(self) -> FloatArray:
        """The coverage probability of each of `multipliers`."""
        return np.linspace(0, 1, self.level_count)

    def get_multiplier(self, level: FloatArray | float) -> FloatArray:
        """Return the multiple of the error scale that covers a new residual with probability `level`."""
        return np.asarray(np.interp(level, self.levels, self.multipliers))

    def get_level(self, multiplier: FloatArray) -> FloatArray:
        """Return the coverage probability of `multiplier`. This is the inverse of `get_multiplier`."""
        return np.interp(multiplier, self.multipliers, self.levels)


@dataclass(frozen=True, kw_only=True)
class ConformalCalibration:
    """The quantiles for pointwise intervals and for simultaneous bands.

    Attributes
    ----------
    pointwise
        Quantiles of the score of one observation.
    simultaneous
        Quantiles of the largest score along a curve.
    """

    pointwise: ConformalQuantiles
    simultaneous: ConformalQuantiles

    @classmethod
    def fit(
        cls, scaled_residuals: FloatArray, is_out_of_bounds: BoolArray, curve_index: IntArray, group_index: IntArray
    ) -> "ConformalCalibration":
        """Fit both sets of quantiles. Every argument has one entry for each held-out observation.

        Parameters
        ----------
        scaled_residuals
            Link-scale residuals divided by their error scale.
        is_out_of_bounds
            Whether the observed value lies outside the bounds of the target.
        curve_index, group_index
            Labels of the observation's curve and group, unique across folds.
        """
        scores = np.abs(scaled_residuals)
        curve_index = factorize_sorted(curve_index)
        curve_maxima = np.zeros(curve_index.max() + 1)
        np.maximum.at(curve_maxima, curve_index, scores)
        # No interval covers a value outside the bounds, so such values receive the largest score. Their number is
        # limited, because compensating for many would make all other intervals uninformative.
        outside_rows = np.flatnonzero(is_out_of_bounds)
        max_outside_count = int(MAX_OUT_OF_BOUNDS_FRACTION * len(scores))
        scores[outside_rows[select_evenly_spaced_indices(len(outside_rows), max_outside_count)]] = scores.max()
        return cls(
            pointwise=ConformalQuantiles.fit(scores, group_index),
            simultaneous=ConformalQuantiles.fit(curve_maxima, group_index[find_first_rows(curve_index)]),
        )
