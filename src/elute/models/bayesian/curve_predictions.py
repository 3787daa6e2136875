"""Intervals and samples of curves, from samples of their states."""

from dataclasses import dataclass

import numpy as np

from elute.core.arrays import split_into_slices
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.models.bayesian.curve_errors import ERROR_SAMPLE_COUNT
from elute.models.bayesian.registration import NODE_MARGIN, CurveAxes, PredictedStates
from elute.models.distribution import CurvePoints
from elute.models.target_predictor import CONTRADICTING_POINTS_REASON, GeneratorFactory, TargetPredictions
from elute.numerics.interpolation import enforce_monotonicity, interpolate_cubic, resample_curves

# Heuristic: the SD of a new measurement beyond that of the state, as a fraction of the plateau.
ASSAY_SD = 0.01
# Heuristic: past the last measured time, a phase that no curve has shown may begin. In the upper half of the samples,
# the drug that remains then also decays as a power of time, with an exponent of up to this.
MAX_LATE_PHASE_RATE = 3.0
# Whole-curve intervals hold at this many times, which are evenly spaced in log time over the range of training.
SIMULTANEOUS_TIME_COUNT = 24
# Prevents division by zero for a curve that has reached its plateau.
MIN_REMAINING_RELEASE = 1e-9
# Sampled values held at a time, so that they stay in the CPU cache.
SAMPLE_BATCH_SIZE = 200_000

# These have an entry for each sampled state.
_LATE_PHASE_RATES = MAX_LATE_PHASE_RATE * np.maximum(np.linspace(-1, 1, ERROR_SAMPLE_COUNT), 0) ** 2
_ASSAY_SCORES = np.random.default_rng(0).standard_normal(ERROR_SAMPLE_COUNT)


@dataclass(frozen=True, kw_only=True, eq=False)
class CurvePredictions(TargetPredictions):
    """The distribution of some curves. A sampled state is a mean plus its SD times a row of `error_samples`.

    Attributes
    ----------
    axes, states
        The axes, and the mean and variance of each curve's state.
    error_samples : ndarray of shape (ERROR_SAMPLE_COUNT, node_count + 1)
        In ascending order of mean release.
    central_states : ndarray of shape (curve_count, node_count + 1)
        The states of the point predictions.
    points, is_contradicted
        If there is a single curve: any given points that it passes through, and whether they contradict its recipe.
    """

    axes: CurveAxes
    states: PredictedStates
    error_samples: FloatArray
    central_states: FloatArray
    points: CurvePoints | None = None
    is_contradicted: bool = False

    @property
    def violations(self) -> dict[str, BoolArray]:
        return {CONTRADICTING_POINTS_REASON: np.full(len(self.central_states), self.is_contradicted)}

    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        curves, row_curves = np.unique(curve_index, return_inverse=True)
        tail_probabilities = np.full(len(curves), (1 - level) / 2)
        if whole_curve:
            tail_probabilities = np.array([self._find_simultaneous_tail(curve, level) for curve in curves])
        ranks = tail_probabilities[row_curves] * (ERROR_SAMPLE_COUNT + 1) - 1
        limits = np.zeros((2, len(time)))
        for rows in split_into_slices(len(time), SAMPLE_BATCH_SIZE // ERROR_SAMPLE_COUNT):
            samples = np.sort(self._evaluate_measurements(curve_index[rows], time[rows]), axis=0)
            limits[:, rows] = [_interpolate_ranks(samples, ranks[rows]), _interpolate_ranks(samples[::-1], ranks[rows])]
        corrections = self._compute_corrections(time)
        lower, upper = self._constrain_values(limits + corrections, curve_index, time)
        predicted = evaluate_central_curves(self.central_states[curves], row_curves, time, self.axes) + corrections
        predicted = np.clip(predicted, 0, self.axes.plateau)
        return np.array([predicted, np.minimum(lower, predicted), np.maximum(upper, predicted)])

    def draw_values(
        self, curve_scores: FloatArray, curve_index: IntArray, time: FloatArray, create_rng: GeneratorFactory
    ) -> FloatArray:
        from scipy.special import ndtr

        sample_index = np.minimum((ndtr(curve_scores) * ERROR_SAMPLE_COUNT).astype(int), ERROR_SAMPLE_COUNT - 1)
        values = np.zeros((len(curve_scores), len(time)))
        for rows in split_into_slices(len(time), SAMPLE_BATCH_SIZE // len(curve_scores)):
            row_samples = sample_index if sample_index.shape[1] == 1 else sample_index[:, curve_index[rows]]
            values[:, rows] = self._evaluate_measurements(curve_index[rows], time[rows], row_samples)
        return self._constrain_values(values + self._compute_corrections(time), curve_index, time)

    def _evaluate_measurements(
        self, curve_index: IntArray, time: FloatArray, sample_index: IntArray | None = None
    ) -> FloatArray:
        """Return the samples `sample_index`, by default all, at the given rows; of shape (sample_count, row_count)."""
        axes = self.axes
        if sample_index is None:
            sample_index = np.arange(ERROR_SAMPLE_COUNT)[:, None]
        log_times = axes.to_log_time(time)
        sds = np.sqrt(self.states.variances[curve_index])

        def sample_column(column: IntArray | int) -> FloatArray:
            return self.states.means[curve_index, column] + sds * self.error_samples[sample_index, column]

        nodes = axes.locate_nodes(log_times - sample_column(-1))
        values = axes.invert_link(nodes.interpolate(sample_column))
        if axes.is_monotonic:
            last_log_time = axes.last_node - NODE_MARGIN
            if self.points is not None:
                last_log_time = max(last_log_time, np.log(self.points.time[-1]))
            distances = np.maximum(log_times - last_log_time, 0)
            values -= (axes.plateau - values) * np.expm1(-_LATE_PHASE_RATES[sample_index] * distances)
        return (values + ASSAY_SD * axes.plateau * _ASSAY_SCORES[sample_index]) * axes.compute_onset_factors(time)

    def _compute_corrections(self, time: FloatArray) -> FloatArray:
        """Return what to add to the central curve at `time` so that it passes through `points`, and continues them."""
        if self.points is None:
            return np.zeros(len(time))
        axes = self.axes
        point_times = self.points.time
        point_values = np.clip(self.points.value, 0, axes.plateau)
        central_times = np.r_[time, point_times[-1]]
        central_values = evaluate_central_curves(self.central_states, np.zeros(len(time) + 1, int), central_times, axes)
        values = central_values[:-1]
        continued = values + point_values[-1] - central_values[-1]
        if axes.is_monotonic:
            point_values = enforce_monotonicity(point_values)
            # The difference at the last point shrinks with the release that remains, so the curve keeps rising.
            remaining_fractions = (axes.plateau - values) / max(
                axes.plateau - central_values[-1], MIN_REMAINING_RELEASE
            )
            continued = axes.plateau - (axes.plateau - point_values[-1]) * np.minimum(remaining_fractions, 1)
        (interpolated,) = resample_curves(
            np.r_[0, point_times], np.r_[0, point_values][None], np.minimum(time, point_times[-1]), smooth=True
        )
        return np.where(time <= point_times[-1], interpolated, continued) - values

    def _find_simultaneous_tail(self, curve: int, level: float) -> float:
        """Return the pointwise tail probability whose limits contain the fraction `level` of the samples of `curve`."""
        axes = self.axes
        times = np.exp(
            np.linspace(axes.first_node + NODE_MARGIN, axes.last_node - NODE_MARGIN, SIMULTANEOUS_TIME_COUNT)
        )
        ranks = self._evaluate_measurements(np.full(len(times), curve), times).argsort(axis=0).argsort(axis=0)
        extreme_ranks = np.minimum(ranks, ERROR_SAMPLE_COUNT - 1 - ranks).min(axis=1)
        return (float(np.quantile(extreme_ranks, 1 - level)) + 1) / (ERROR_SAMPLE_COUNT + 1)

    def _constrain_values(self, values: FloatArray, curve_index: IntArray, time: FloatArray) -> FloatArray:
        """Clip each row of `values`, zero it at time zero and, unless curves can fall, make it rise along each."""
        axes = self.axes
        if axes.is_monotonic:
            # With each curve raised above the previous one, a single pass serves all curves.
            order = np.lexsort((time, curve_index))
            offsets = 2 * axes.plateau * curve_index[order]
            values[:, order] = enforce_monotonicity(np.clip(values[:, order], 0, axes.plateau) + offsets) - offsets
        return np.clip(values, 0, axes.plateau) * (time > 0)


def evaluate_central_curves(states: FloatArray, curve_index: IntArray, time: FloatArray, axes: CurveAxes) -> FloatArray:
    """Return the smooth curve of the row `curve_index[i]` of `states` at `time[i]`, in the unit of the target."""
    shapes = enforce_monotonicity(states[:, :-1]) if axes.is_monotonic else states[:, :-1]
    positions = np.clip(axes.to_log_time(time) - states[curve_index, -1], axes.first_node, axes.last_node)
    values = interpolate_cubic(axes.nodes, axes.invert_link(shapes), curve_index, positions)
    return np.clip(values, 0, axes.plateau) * axes.compute_onset_factors(time)


def _interpolate_ranks(sorted_samples: FloatArray, ranks: FloatArray) -> FloatArray:
    """Return the value at the fractional rank `ranks[i]` of column i of `sorted_samples`; extrapolated below rank 0."""
    lower_ranks = np.maximum(ranks, 0).astype(int)
    columns = np.arange(len(ranks))
    lower_values = sorted_samples[lower_ranks, columns]
    return lower_values + (ranks - lower_ranks) * (sorted_samples[lower_ranks + 1, columns] - lower_values)
