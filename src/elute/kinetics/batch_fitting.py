"""Fitting of one law to one batch of curves, including the search for a lag."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.kinetics.batching import MAX_LAG_INTERVALS_PER_ROUND, CurveBatch
from elute.kinetics.fitted_curves import FittedCurves
from elute.kinetics.law import EARLY_RELEASE_LIMIT, Law
from elute.kinetics.objective import ProblemBatch
from elute.kinetics.solver import Solution, solve_problems
from elute.kinetics.status import FAILED, OK, TOO_FEW_POINTS

# A lag in another interval must lower the error by this fraction, so that rounding cannot decide between them.
MIN_RELATIVE_IMPROVEMENT = 1e-7

_ScalarT = TypeVar("_ScalarT", bound=np.generic)


class BatchFit(NamedTuple):
    """The readings that a law uses, each curve's status before fitting, and the fit of those with the status `OK`."""

    batch: CurveBatch
    initial_status: IntArray
    fitted: FittedCurves | None


class _PartialFit(NamedTuple):
    """The fit of those curves of a batch that are at `curve_indices`."""

    curve_indices: IntArray
    fitted: FittedCurves


def fit_batch(law: Law, batch: CurveBatch) -> BatchFit:
    """Fit `law` to the curves of `batch` that have some release, and more sampling times than it has parameters."""
    if law.is_early_only:
        batch = batch.truncate_at_release(EARLY_RELEASE_LIMIT)
    status = np.where(batch.release.max(axis=0) > 0, OK, FAILED)
    status[batch.distinct_time_counts <= law.parameter_count] = TOO_FEW_POINTS
    is_eligible = status == OK
    if not is_eligible.any():
        return BatchFit(batch, status, None)
    eligible_batch = batch if is_eligible.all() else batch.select_curves(is_eligible)
    if law.has_lag:
        return BatchFit(batch, status, _LagSearch(law, eligible_batch).find_best_fit())
    return BatchFit(batch, status, _fit_without_lag(law, eligible_batch))


def _fit_without_lag(law: Law, batch: CurveBatch) -> FittedCurves:
    u = batch.time / batch.half_maximum_time
    sqrt_weight = np.sqrt(batch.weight)
    zeros = np.zeros(batch.curve_count)
    problems = ProblemBatch(
        curve_index=np.arange(batch.curve_count),
        u=u,
        log_u=np.log(u),
        sqrt_weight=sqrt_weight,
        weighted_release=batch.release * sqrt_weight,
        lag_interval=zeros,
        pre_lag_sse=zeros,
    )
    return FittedCurves(
        law=law,
        solution=solve_problems(law, problems).solution,
        time_scale=batch.half_maximum_time,
        lag_interval_end=zeros,
        lag_interval_width=zeros,
    )


class _LagSearch:
    """Branch and bound over the sampling intervals that may contain the lag. Interval i ends at reading i.

    The law is zero before the lag, so the sum of squares of the earlier readings is a lower bound of the error.
    """

    def __init__(self, law: Law, batch: CurveBatch) -> None:
        self.law = law
        self.batch = batch
        squares = batch.weight * batch.release**2
        self.pre_lag_sse = np.cumsum(squares, axis=0) - squares
        self.interval_widths = np.diff(batch.time, axis=0, prepend=0)

    def find_best_fit(self) -> FittedCurves:
        """Return the fit of each curve with its lag in the best interval."""
        batch = self.batch
        interval_indices = np.arange(len(batch.time))[:, None]
        # Starting from the fit without a lag ensures that a lag never fits worse.
        fit_without_lag = _fit_without_lag(replace(self.law, has_lag=False), batch)
        zero_lag_guess = np.vstack([fit_without_lag.solution.nonlinear, np.zeros(batch.curve_count)])
        is_first_interval = np.broadcast_to(interval_indices == 0, batch.time.shape)
        best_fit = self._fit_intervals(is_first_interval, zero_lag_guess).fitted

        is_candidate = (interval_indices > 0) & (self.interval_widths > 0) & (batch.weight > 0)
        while True:
            is_candidate &= self.pre_lag_sse < best_fit.solution.sse
            if not is_candidate.any():
                return best_fit
            # For a densely sampled curve, fit evenly spaced intervals and continue only around the best of them.
            strides = np.ceil(is_candidate.sum(axis=0) / MAX_LAG_INTERVALS_PER_ROUND).astype(int)
            candidate_ranks = np.cumsum(is_candidate, axis=0) - 1
            is_selected = is_candidate & (candidate_ranks % np.maximum(strides, 1) == 0)
            best_fit = _merge_better_fits(best_fit, self._fit_intervals(is_selected))
            best_intervals = (batch.time < best_fit.lag_interval_end).sum(axis=0)
            is_candidate &= ~is_selected & (np.abs(interval_indices - best_intervals) < strides)

    def _fit_intervals(self, is_selected: BoolArray, initial_guess: FloatArray | None = None) -> _PartialFit:
        """Fit a lag in each interval where `is_selected`, of shape (readings, curves), and keep each curve's best."""
        batch = self.batch
        curve_index, interval_index = np.nonzero(is_selected.T)
        interval_end = batch.time[interval_index, curve_index]
        interval_width = self.interval_widths[interval_index, curve_index]
        interval_start = interval_end - interval_width
        time_scale = np.maximum(batch.half_maximum_time[curve_index], interval_end) - interval_start

        time_since_interval = batch.time[:, curve_index] - interval_end
        u = np.maximum(time_since_interval, 0) / time_scale
        sqrt_weight = np.sqrt(batch.weight[:, curve_index]) * (time_since_interval >= 0)
        problems = ProblemBatch(
            curve_index=curve_index,
            u=u,
            log_u=u,  # A placeholder: the logarithm depends on the lag.
            sqrt_weight=sqrt_weight,
            weighted_release=batch.release[:, curve_index] * sqrt_weight,
            lag_interval=interval_width / time_scale,
            pre_lag_sse=self.pre_lag_sse[interval_index, curve_index],
        )
        best_problems, solution = solve_problems(self.law, problems, initial_guess)
        fitted = FittedCurves(
            law=self.law,
            solution=solution,
            time_scale=time_scale[best_problems],
            lag_interval_end=interval_end[best_problems],
            lag_interval_width=interval_width[best_problems],
        )
        return _PartialFit(curve_index[best_problems], fitted)


def _merge_better_fits(current: FittedCurves, partial_fit: _PartialFit) -> FittedCurves:
    """Return `current`, with the fits of `partial_fit` wherever those have a lower error."""
    curve_indices, candidate = partial_fit
    is_better = candidate.solution.sse < current.solution.sse[curve_indices] * (1 - MIN_RELATIVE_IMPROVEMENT)

    def merge_arrays(current_values: NDArray[_ScalarT], candidate_values: NDArray[_ScalarT]) -> NDArray[_ScalarT]:
        merged_values = current_values.copy()
        merged_values[..., curve_indices[is_better]] = candidate_values[..., is_better]
        return merged_values

    solution = Solution(
        linear=merge_arrays(current.solution.linear, candidate.solution.linear),
        nonlinear=merge_arrays(current.solution.nonlinear, candidate.solution.nonlinear),
        sse=merge_arrays(current.solution.sse, candidate.solution.sse),
        normal_matrix=merge_arrays(current.solution.normal_matrix, candidate.solution.normal_matrix),
        is_converged=merge_arrays(current.solution.is_converged, candidate.solution.is_converged),
    )
    return FittedCurves(
        law=current.law,
        solution=solution,
        time_scale=merge_arrays(current.time_scale, candidate.time_scale),
        lag_interval_end=merge_arrays(current.lag_interval_end, candidate.lag_interval_end),
        lag_interval_width=merge_arrays(current.lag_interval_width, candidate.lag_interval_width),
    )
