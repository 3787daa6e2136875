"""A summary of the given points of a curve, whose size does not depend on their number or times."""

from dataclasses import dataclass

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.observations import PaddedCurves
from elute.numerics.interpolation import resample_curves

# A curve is summarized by its values at these fractions of its last given time, the lookback times.
LOOKBACK_FRACTIONS = np.array([1.0, 0.7, 0.4, 0.15])
# Heuristic: a lookback time counts as observed if it is at least this fraction of the first given time.
MIN_OBSERVED_TIME_FRACTION = 0.8
# Keeps the cumulative hazard -log(1 - value) and its logarithm finite.
HAZARD_VALUE_RANGE = (0.005, 0.995)
# Heuristic: extrapolation averages the local Weibull exponent, clipped to the maximum, with a typical value.
MAX_WEIBULL_EXPONENT = 1.5
TYPICAL_WEIBULL_EXPONENT = 0.7
# The local exponent is the one since 40% of the last time: recent, but over enough time to limit the effect of noise.
EXTRAPOLATION_EXPONENT_INDEX = 1


@dataclass(frozen=True, kw_only=True)
class PartialCurveFeatures:
    """The given points of partially observed curves, constrained by the grid. Values are fractions of the plateau.

    Attributes
    ----------
    log_times, values : ndarray of shape (curve_count, column_count)
        The points, arranged as in `PaddedCurves`.
    last_time : ndarray of shape (curve_count,)
        Last given time, in the time unit of the training data.
    lookback_values : ndarray of shape (curve_count, len(LOOKBACK_FRACTIONS))
        Interpolated value at each lookback time. Column 0 is the last given value.
    is_lookback_observed : ndarray of shape (curve_count, len(LOOKBACK_FRACTIONS))
        1 where the lookback time is within the given times, and 0 where it is well before the first.
    max_monotonic_correction : ndarray of shape (curve_count,)
        Largest change to a given value that the bounds and monotonicity required.
    """

    log_times: FloatArray
    values: FloatArray
    last_time: FloatArray
    lookback_values: FloatArray
    is_lookback_observed: FloatArray
    max_monotonic_correction: FloatArray

    @classmethod
    def from_curves(cls, given: PaddedCurves, grid: OutputGrid) -> "PartialCurveFeatures":
        """Summarize the curves `given`, in the units of the training data, on the axes of `grid`."""
        assert grid.time_grid is not None, "Only curves are forecast."
        raw_values = given.value / grid.transform.plateau
        values = grid.constrain_shape(np.clip(raw_values, 0, 1))
        last_time = given.time[:, -1]
        first_time = given.time[:, 1:2]
        lookback_times = last_time[:, None] * LOOKBACK_FRACTIONS
        # Interpolating in the square root of time gives Higuchi kinetics before the first point.
        sqrt_time_fractions = np.sqrt(given.time / last_time[:, None])
        return cls(
            log_times=grid.time_grid.to_log_time(given.time),
            values=values,
            last_time=last_time,
            lookback_values=resample_curves(sqrt_time_fractions, values, np.sqrt(LOOKBACK_FRACTIONS)[None]),
            is_lookback_observed=(lookback_times >= MIN_OBSERVED_TIME_FRACTION * first_time).astype(float),
            max_monotonic_correction=np.abs(raw_values - values).max(axis=1),
        )

    @property
    def last_value(self) -> FloatArray:
        """The value at `last_time`, of shape (curve_count,)."""
        return self.lookback_values[:, 0]

    @property
    def last_log_time(self) -> FloatArray:
        """`last_time` in log time, of shape (curve_count,)."""
        return self.log_times[:, -1]

    @property
    def weibull_exponents(self) -> FloatArray:
        """The slope of the log cumulative hazard against log(t), from each earlier lookback time to the last time."""
        log_hazards = np.log(_compute_cumulative_hazard(self.lookback_values))
        return (log_hazards[:, :1] - log_hazards[:, 1:]) / -np.log(LOOKBACK_FRACTIONS[1:])

    def extrapolate_weibull(self, curve_index: IntArray, times: FloatArray, damping: float) -> FloatArray:
        """Continue the curves `curve_index` to `times` along a Weibull curve through the last given point.

        With the cumulative hazard H at that point, the value is 1 - (1 - last) * exp(-H * ((t / last_time)^b - 1)).
        The exponent b is multiplied by `damping`, so that a value below 1 gives slower release.
        """
        local_exponents = self.weibull_exponents[curve_index, EXTRAPOLATION_EXPONENT_INDEX]
        exponents = damping * ((np.clip(local_exponents, 0, MAX_WEIBULL_EXPONENT) + TYPICAL_WEIBULL_EXPONENT) / 2)
        last_values = self.last_value[curve_index]
        time_ratios = np.maximum(times / self.last_time[curve_index], 1)
        return 1 - (1 - last_values) * np.exp(-_compute_cumulative_hazard(last_values) * (time_ratios**exponents - 1))


def _compute_cumulative_hazard(values: FloatArray) -> FloatArray:
    return -np.log1p(-np.clip(values, *HAZARD_VALUE_RANGE))
