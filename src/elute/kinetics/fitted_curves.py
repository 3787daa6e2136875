"""One law fitted to a batch of curves: its predictions, its inverse, and its parameters with standard errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.kinetics.law import TINY, Law, stack_bounds
from elute.kinetics.solver import Solution

# At this variance inflation factor, rounding error dominates the standard errors.
MAX_VARIANCE_INFLATION = 1e11
# Makes a singular correlation matrix invertible, with an inflation factor above MAX_VARIANCE_INFLATION.
CORRELATION_JITTER = 1e-13
# A parameter whose column of the Jacobian has a smaller norm has no effect on the fit.
MIN_JACOBIAN_NORM = 1e-10
# A lag below this fraction of the next sampling time is zero, apart from rounding.
ZERO_LAG_TOLERANCE = 1e-9
# The complex-step derivative has no cancellation error, so its step can be far below rounding error.
COMPLEX_STEP = 1e-30
INVERSE_COMPLEX_STEP = 1e30

# Root finding stops at this error in the fraction released, or at this width of the bracket in log time. Bisection
# alone would reach it within the iteration limit.
ROOT_TOLERANCE = 1e-10
MAX_ROOT_ITERATIONS = 60
# Values of log u that bracket the roots: dense where the readings are, and extending to about 8,000 time scales.
_LOG_TIME_GRID = np.r_[-40, -20, -10, -6, -4, -3, -2, -1.5, np.arange(-1, 3, 0.25), 3, 3.5, 4, 4.5, 5, 6, 7, 9]


class ParameterEstimates(NamedTuple):
    """The parameters of a law's equation, in the user's units.

    `values` and `unit_standard_errors` have shape (parameters, curves); the latter are for a residual variance of 1.
    `is_identified` says for each curve whether its readings determine all the parameters.
    """

    names: list[str]
    values: FloatArray
    unit_standard_errors: FloatArray
    is_identified: BoolArray


class _CurveValues(NamedTuple):
    """The fraction released, and a function that returns its derivative with respect to log u."""

    release: FloatArray
    compute_slope: Callable[[], FloatArray]


@dataclass(frozen=True, kw_only=True)
class FittedCurves:
    """A solution, with the quantities that relate its scaled time to the user's unit.

    Attributes
    ----------
    law
        The fitted law.
    solution
        Its parameters for each curve.
    time_scale : ndarray of shape (curves,)
        The time since the lag at which u is 1.
    lag_interval_end, lag_interval_width : ndarray of shape (curves,)
        The sampling interval that contains the lag; both 0 without a lag.
    """

    law: Law
    solution: Solution
    time_scale: FloatArray
    lag_interval_end: FloatArray
    lag_interval_width: FloatArray

    @property
    def lag_time(self) -> FloatArray:
        """The lag of each curve; 0 if the law has none."""
        if not self.law.has_lag:
            return self.lag_interval_end
        return self.lag_interval_end - self.lag_interval_width * np.exp(self.solution.nonlinear[-1])

    def predict_release(self, time: FloatArray) -> FloatArray:
        """Return the fraction released at `time`, which has shape (times, curves)."""
        u = (time - self.lag_time) / self.time_scale
        return np.where(u > 0, self._evaluate_curves(np.log(np.maximum(u, TINY))).release, 0.0)

    def find_release_times(self, fractions: FloatArray) -> FloatArray:
        """Return when each of `fractions` is first released, with shape (fractions, curves); NaN if it never is."""
        targets = fractions[:, None]
        curve_indices = np.arange(len(self.time_scale))
        grid_release = self._evaluate_curves(_LOG_TIME_GRID[:, None] + np.zeros(len(curve_indices))).release
        is_reached = grid_release >= targets[..., None]
        upper_indices = is_reached.argmax(axis=1)
        lower_indices = np.maximum(upper_indices - 1, 0)
        # A target that is reached at the first grid point is released at once, as by a burst.
        is_bracketed = upper_indices > 0

        lower = _LOG_TIME_GRID[lower_indices]
        upper = _LOG_TIME_GRID[upper_indices]
        lower_release = grid_release[lower_indices, curve_indices]
        upper_release = grid_release[upper_indices, curve_indices]
        interpolated = lower + (upper - lower) * (targets - lower_release) / (upper_release - lower_release)
        log_u = self._refine_roots(targets, np.where(is_bracketed, interpolated, lower), lower, upper)
        times = self.lag_time + self.time_scale * np.exp(log_u) * is_bracketed
        return np.where(is_reached.any(axis=1), times, np.nan)

    def find_active_bounds(self) -> BoolArray:
        """Return whether each of the solver's parameters is at a bound, with shape (parameters, curves)."""
        lower, upper = stack_bounds(*self.law.linear_bounds.values(), *self.law.nonlinear_bounds.values())
        parameters = self.solution.parameters
        is_at_bound = (parameters <= lower) | (parameters >= upper)
        if self.law.has_lag:
            # The ends of a sampling interval are not bounds of the lag; only zero is.
            is_at_bound[-1] = self.lag_time <= ZERO_LAG_TOLERANCE * self.lag_interval_end
        return is_at_bound

    def estimate_parameters(self, dose: float) -> ParameterEstimates:
        """Convert the solution to the parameters of the equation for `dose`, with errors by the delta method."""
        identity = np.eye(self.law.parameter_count)
        linear_count = len(self.law.linear_bounds)
        # The axes are the solver's parameters, the perturbed parameter, and the curves.
        perturbed = self.solution.parameters[:, None] + 1j * COMPLEX_STEP * identity[..., None]
        parameters = self.law.convert_parameters(
            self.time_scale, dose, perturbed[:linear_count], perturbed[linear_count:]
        )
        if self.law.has_lag:
            parameters["t_lag"] = self.lag_interval_end - self.lag_interval_width * np.exp(perturbed[-1])
        values = np.array(list(parameters.values()))

        # Scaling JᵀJ to a unit diagonal makes the diagonal of its inverse the variance inflation factors.
        normal_matrix = self.solution.normal_matrix
        column_norms = np.sqrt(np.einsum("iim->im", normal_matrix))
        correlation = np.nan_to_num(normal_matrix / (column_norms * column_norms[:, None]), posinf=0, neginf=0)
        inverse_correlation = np.linalg.inv(correlation.T + CORRELATION_JITTER * identity)
        gradients = values.imag * INVERSE_COMPLEX_STEP / column_norms
        variances = np.einsum("aim,mij,ajm->am", gradients, inverse_correlation, gradients)

        is_well_conditioned = np.abs(inverse_correlation).max(axis=(1, 2)) < MAX_VARIANCE_INFLATION
        return ParameterEstimates(
            names=list(parameters),
            values=values.real[:, 0],
            unit_standard_errors=np.sqrt(variances),
            is_identified=is_well_conditioned & (column_norms > MIN_JACOBIAN_NORM).all(axis=0),
        )

    def _refine_roots(self, targets: FloatArray, log_u: FloatArray, lower: FloatArray, upper: FloatArray) -> FloatArray:
        """Solve release = `targets` from `log_u` by Newton's method, bisecting if a step leaves `lower` to `upper`."""
        for _ in range(MAX_ROOT_ITERATIONS):
            release, compute_slope = self._evaluate_curves(log_u)
            is_active = (np.abs(release - targets) > ROOT_TOLERANCE) & (upper - lower > ROOT_TOLERANCE)
            if not is_active.any():
                break
            is_below_target = release < targets
            lower = np.where(is_below_target, log_u, lower)
            upper = np.where(is_below_target, upper, log_u)
            newton_estimate = log_u + (targets - release) / compute_slope()
            is_in_bracket = (newton_estimate > lower) & (newton_estimate < upper)
            next_estimate = np.where(is_in_bracket, newton_estimate, (lower + upper) / 2)
            log_u = np.where(is_active, next_estimate, log_u)
        return log_u

    def _evaluate_curves(self, log_u: FloatArray) -> _CurveValues:
        terms = self.law.compute_terms(np.exp(log_u), log_u, self.solution.nonlinear)
        coefficients = self.law.get_term_coefficients(self.solution.linear)
        scaled_terms = list(zip(coefficients, terms, strict=True))
        burst = self.solution.linear[-1] if self.law.has_burst else 0.0
        release = sum((coefficient * term.values for coefficient, term in scaled_terms), burst)

        def compute_slope() -> FloatArray:
            return np.asarray(sum(coefficient * term.compute_derivatives()[-1] for coefficient, term in scaled_terms))

        return _CurveValues(np.asarray(release), compute_slope)
