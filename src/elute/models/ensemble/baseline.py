"""Baseline predictions, which use only the time and the test conditions, and no formulation features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray, IntArray
from elute.models.curves.time_grid import TimeGrid
from elute.models.observations import Observations
from elute.numerics.interpolation import interpolate_linear, resample_curves
from elute.preprocessing.features import Features

# Labels of the first axis of `Baseline.predict`.
BASELINE_KINDS = ("mean", "median", "mean under the same conditions", "median under the same conditions")
# Bounds the size of a saved model and the cost of a prediction.
MAX_CURVE_COUNT = 2_000
# Factor on a curve's weight for each test condition that differs from the query. It is positive so that a knot at
# which no matching curve was sampled still has a baseline.
CONDITION_MISMATCH_WEIGHT = 0.01
# Heuristic: bandwidth in log time of the Gaussian kernel that counts a curve's observations near a knot.
KERNEL_BANDWIDTH = 0.3
# The bandwidth if the knots are the sampling times, so that only observations at the knot itself count.
SCHEDULE_KERNEL_BANDWIDTH = 1e-3
# Limit on the squared distance in bandwidths, which keeps every weight from underflowing to zero.
MAX_SQUARED_KERNEL_DISTANCE = 200
# Additional weight at the knots within a curve's duration, where its value is interpolated and not extrapolated.
INTERPOLATED_VALUE_WEIGHT = 1e-3
# A cumulative weight this close to one half is a tie between two medians.
MEDIAN_TIE_TOLERANCE = 1e-9


class _Averages(NamedTuple):
    """Weighted averages over the training curves, each of shape (knot_count,)."""

    mean: FloatArray
    median: FloatArray


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """The training curves, from which weighted means and medians are computed at each knot.

    Attributes
    ----------
    conditions
        Test conditions of each training curve.
    values : ndarray of shape (curve_count, knot_count)
        Linearly interpolated values in the unit of the target. A scalar target has one column.
    weights : ndarray of shape (curve_count, knot_count)
        Kernel-weighted number of the curve's observations near the knot.
    """

    conditions: Features
    values: FloatArray
    weights: FloatArray

    @classmethod
    def fit(cls, observations: Observations, time_grid: TimeGrid | None) -> "Baseline":
        """Store the curves of `observations` at the knots of `time_grid`, which is None for a scalar target."""
        curves = observations.padded_curves
        rows = select_evenly_spaced_indices(len(observations.features), MAX_CURVE_COUNT)
        conditions = observations.features.select_conditions().select_rows(rows)
        if time_grid is None:
            return cls(conditions=conditions, values=curves.value[rows, 1:2], weights=np.ones((len(rows), 1)))

        log_times = time_grid.to_log_time(curves.time[rows])
        bandwidth = SCHEDULE_KERNEL_BANDWIDTH if time_grid.is_sampling_schedule else KERNEL_BANDWIDTH
        scaled_distances = (log_times[:, :, None] - time_grid.knots) / bandwidth
        kernel_values = np.exp(-0.5 * np.minimum(scaled_distances**2, MAX_SQUARED_KERNEL_DISTANCE))
        weights = (kernel_values * curves.is_observed[rows, :, None]).sum(axis=1)
        weights += INTERPOLATED_VALUE_WEIGHT * (time_grid.knots <= log_times[:, -1:])
        values = resample_curves(log_times, curves.value[rows], time_grid.knots)
        return cls(conditions=conditions, values=values, weights=weights)

    def predict(self, features: Features) -> FloatArray:
        """Predict each row of `features`, giving the shape (len(BASELINE_KINDS), row_count, knot_count)."""
        query_conditions = features.select_conditions()
        # The constant column gives `np.unique` a key even if there are no conditions.
        constant_column = np.full((len(query_conditions), 1), "")
        keys = np.hstack([query_conditions.numeric.astype(str), query_conditions.categorical, constant_column])
        _, distinct_rows, distinct_index = np.unique(keys, axis=0, return_index=True, return_inverse=True)

        sort_order = np.argsort(self.values, axis=0)
        sorted_values = np.take_along_axis(self.values, sort_order, axis=0)
        sorted_weights = np.take_along_axis(self.weights, sort_order, axis=0)
        overall = _compute_averages(sorted_values, sorted_weights)
        predictions = []
        for row_index in distinct_rows:
            mismatch_counts = self._count_mismatches(query_conditions, row_index)
            match_weights = CONDITION_MISMATCH_WEIGHT ** (mismatch_counts - mismatch_counts.min())
            matched = _compute_averages(sorted_values, sorted_weights * match_weights[sort_order])
            predictions.append([overall.mean, overall.median, matched.mean, matched.median])
        return np.array(predictions)[distinct_index.ravel()].transpose(1, 0, 2)

    def predict_observations(self, observations: Observations, time_grid: TimeGrid | None) -> FloatArray:
        """Predict `observations` on the `time_grid` of `fit`, giving the shape (len(BASELINE_KINDS), row_count).

        The curves are not made monotonic: that could only increase their error, which would flatter a model.
        """
        knots = np.zeros(1) if time_grid is None else time_grid.knots
        log_time = observations.time if time_grid is None else time_grid.to_log_time(observations.time)
        return np.array(
            [
                interpolate_linear(knots, knot_values, observations.curve_index, log_time)
                for knot_values in self.predict(observations.features)
            ]
        )

    def _count_mismatches(self, query_conditions: Features, row_index: int) -> IntArray:
        """Count, for each training curve, the conditions that differ from row `row_index` of `query_conditions`."""
        query_numeric = query_conditions.numeric[row_index]
        numeric_differs = (self.conditions.numeric != query_numeric) & ~np.isnan(query_numeric)
        category_differs = self.conditions.categorical != query_conditions.categorical[row_index]
        return numeric_differs.sum(axis=1) + category_differs.sum(axis=1)


def _compute_averages(sorted_values: FloatArray, weights: FloatArray) -> _Averages:
    """Average each column of `sorted_values` with `weights`. Like `np.median`, take the midpoint of a tie."""
    cumulative_weights = np.cumsum(weights, axis=0) / weights.sum(axis=0)
    lower_median_index = (cumulative_weights < 0.5 - MEDIAN_TIE_TOLERANCE).sum(axis=0)
    upper_median_index = (cumulative_weights <= 0.5 + MEDIAN_TIE_TOLERANCE).sum(axis=0)
    medians = np.take_along_axis(sorted_values, np.stack([lower_median_index, upper_median_index]), axis=0)
    return _Averages(mean=np.average(sorted_values, axis=0, weights=weights), median=medians.mean(axis=0))
