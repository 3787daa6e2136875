"""Bounded nonlinear least squares for many problems at once: Levenberg-Marquardt with variable projection.

The last axis of every array runs over the problems, so one NumPy operation advances all of them. The damping follows
Madsen, Nielsen and Tingleff, Methods for Non-Linear Least Squares Problems (2004), section 3.2.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.kinetics.law import TINY, Law, stack_bounds
from elute.kinetics.objective import ProblemBatch, linearize_objective
from elute.kinetics.starting_points import find_starting_points

MAX_ITERATIONS = 200
# A descent stops when the predicted decrease of the sum of squared errors (SSE) is below these. The parameters are
# then within about 1e-4 standard errors of the optimum. The absolute tolerance stops exact fits.
RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-24
# After MAX_ITERATIONS, a descent counts as converged if its SSE decreases by less than this in an iteration.
FINAL_RELATIVE_TOLERANCE = 1e-4
FINAL_ABSOLUTE_TOLERANCE = 1e-12

# Heuristic schedule of the damping, which is relative to the diagonal of JᵀJ.
INITIAL_DAMPING = 1e-3
MIN_DAMPING = 1e-10
MIN_DAMPING_FACTOR = 0.1
REJECTED_DAMPING_FACTOR = 6
REJECTED_DAMPING_INCREMENT = 1e-4
# The scale of a parameter falls by at most this factor in an iteration, which limits steps into flat regions.
SCALE_DECAY = 0.5
# Keeps the damped system nonsingular when a parameter has no effect.
DIAGONAL_JITTER = 1e-30

# Heuristic pruning: from this iteration on, a descent is abandoned if at its recent rate of decrease it would not
# reach the lowest SSE of its curve within the horizon, in iterations.
FIRST_PRUNING_ITERATION = 4
PRUNING_HORIZON = 40
# Factors by which the recent rate of decrease decays after an accepted and a rejected step.
ACCEPTED_RATE_DECAY = 0.3
REJECTED_RATE_DECAY = 0.9

# Errors whose logarithms agree to this many decimals are tied, so that the unit of time cannot decide between them.
LOG_SSE_DECIMALS = 7
# Errors far below this are exact fits, and are tied too.
NEGLIGIBLE_SSE = 1e-20


@dataclass(frozen=True, kw_only=True)
class Solution:
    """The best fit of each curve, on the solver's scale.

    Attributes
    ----------
    linear, nonlinear : ndarray of shape (parameters, curves)
        The parameters, in the order of `Law.linear_bounds` and `Law.nonlinear_bounds`.
    sse : ndarray of shape (curves,)
        Weighted sum of squared errors; infinite if the law could not be evaluated.
    normal_matrix : ndarray of shape (parameters, parameters, curves)
        JᵀJ for all parameters, with the linear ones first.
    is_converged : ndarray of shape (curves,)
        Whether the descent met a tolerance.
    """

    linear: FloatArray
    nonlinear: FloatArray
    sse: FloatArray
    normal_matrix: FloatArray
    is_converged: BoolArray

    @property
    def parameters(self) -> FloatArray:
        """The linear parameters, followed by the nonlinear ones."""
        return np.vstack([self.linear, self.nonlinear])


class BestSolutions(NamedTuple):
    """For each curve in ascending order, the index of its best problem and the solution of that problem."""

    problem_index: IntArray
    solution: Solution


class _DescentResult(NamedTuple):
    nonlinear: FloatArray
    sse: FloatArray
    is_converged: BoolArray


def solve_problems(law: Law, problems: ProblemBatch, initial_guess: FloatArray | None = None) -> BestSolutions:
    """Fit `law` to each of `problems` from several starting points, and keep the best fit of each curve.

    Parameters
    ----------
    law
        The law to fit.
    problems
        One or more problems for each curve.
    initial_guess : ndarray of shape (nonlinear parameters, problems), optional
        A further starting point for each problem, which wins ties.
    """
    problem_index, starts = find_starting_points(law, problems)
    if initial_guess is not None:
        problem_index = np.r_[np.arange(len(problems)), problem_index]
        starts = np.hstack([initial_guess, starts])
    descents = _minimize_sse(law, problems.select_problems(problem_index), starts)

    curve_index = problems.curve_index[problem_index]
    sort_order = np.lexsort((np.round(np.log(descents.sse + NEGLIGIBLE_SSE), LOG_SSE_DECIMALS), curve_index))
    is_first_of_curve = np.r_[True, np.diff(curve_index[sort_order]) > 0]
    best_descents = sort_order[is_first_of_curve]
    best_problems = problem_index[best_descents]

    nonlinear = descents.nonlinear[:, best_descents]
    linearization = linearize_objective(law, problems.select_problems(best_problems), nonlinear)
    solution = Solution(
        linear=linearization.linear,
        nonlinear=nonlinear,
        sse=linearization.sse,
        normal_matrix=linearization.gram[:-1, :-1],
        is_converged=descents.is_converged[best_descents],
    )
    return BestSolutions(best_problems, solution)


def _minimize_sse(law: Law, problems: ProblemBatch, starts: FloatArray) -> _DescentResult:
    """Run Levenberg-Marquardt on each of `problems` from its column of `starts`."""
    descent = _Descent(law, problems, starts)
    result = _DescentResult(starts.copy(), descent.sse.copy(), np.ones(len(problems), bool))
    if not law.nonlinear_bounds:
        return result

    def store_active_problems() -> None:
        result.nonlinear[:, descent.problem_index] = descent.nonlinear
        result.sse[descent.problem_index] = descent.sse

    for iteration in range(MAX_ITERATIONS):
        step = descent.compute_step()
        is_active = descent.is_significant(step)
        if iteration >= FIRST_PRUNING_ITERATION:
            is_active &= descent.is_competitive()
        if not is_active.all():
            store_active_problems()
            active_indices = np.flatnonzero(is_active)
            if not len(active_indices):
                return result
            descent.keep_problems(active_indices)
            step = step.take(active_indices, axis=-1)
        descent.try_step(step)

    store_active_problems()
    final_tolerance = FINAL_RELATIVE_TOLERANCE * descent.sse + FINAL_ABSOLUTE_TOLERANCE
    result.is_converged[descent.problem_index] = descent.decrease_rate < final_tolerance
    return result


class _Descent:
    """The state of Levenberg-Marquardt for the problems that have not stopped."""

    def __init__(self, law: Law, problems: ProblemBatch, starts: FloatArray) -> None:
        self.law = law
        self.lower, self.upper = stack_bounds(*law.nonlinear_bounds.values())
        self.diagonal_indices = np.arange(len(starts))
        self.lowest_sse_by_curve = np.full(problems.curve_index.max() + 1, np.inf)

        self.problems = problems
        self.problem_index: IntArray = np.arange(len(problems))
        self.nonlinear = starts
        self.sse, self.normal_equations = _compute_projected_normal_equations(law, problems, starts)
        self.damping: FloatArray = np.full(len(problems), INITIAL_DAMPING)
        self.parameter_scale = np.zeros_like(starts)
        self.decrease_rate = self.sse.copy()

    def compute_step(self) -> FloatArray:
        """Update the parameter scales and solve the damped normal equations, fixing parameters at an active bound."""
        diagonal = self.diagonal_indices
        normal_matrix = self.normal_equations[:, :-1]
        descent_direction = self.normal_equations[:, -1]
        self.parameter_scale = np.maximum(SCALE_DECAY * self.parameter_scale, normal_matrix[diagonal, diagonal])
        is_free = np.where(descent_direction > 0, self.nonlinear < self.upper, self.nonlinear > self.lower)
        damped_matrix = normal_matrix * (is_free & is_free[:, None])
        damped_matrix[diagonal, diagonal] += self.damping * self.parameter_scale + DIAGONAL_JITTER
        return _solve_positive_definite(damped_matrix, descent_direction * is_free)

    def is_significant(self, step: FloatArray) -> BoolArray:
        """Return whether `step` is predicted to decrease the SSE by more than the tolerance."""
        return (step * self.normal_equations[:, -1]).sum(axis=0) > RELATIVE_TOLERANCE * self.sse + ABSOLUTE_TOLERANCE

    def is_competitive(self) -> BoolArray:
        """Update the lowest SSE of each curve, and return whether each descent may still reach it."""
        curve_index = self.problems.curve_index
        np.minimum.at(self.lowest_sse_by_curve, curve_index, self.sse)
        return self.sse - self.lowest_sse_by_curve[curve_index] <= PRUNING_HORIZON * self.decrease_rate

    def keep_problems(self, indices: IntArray) -> None:
        """Discard the state of all problems except those at `indices`."""
        self.problems = self.problems.select_problems(indices)
        self.problem_index = self.problem_index[indices]
        self.nonlinear = self.nonlinear.take(indices, axis=-1)
        self.sse = self.sse.take(indices)
        self.normal_equations = self.normal_equations.take(indices, axis=-1)
        self.damping = self.damping.take(indices)
        self.parameter_scale = self.parameter_scale.take(indices, axis=-1)
        self.decrease_rate = self.decrease_rate.take(indices)

    def try_step(self, step: FloatArray) -> None:
        """Clip `step` to the bounds, accept it where it decreases the SSE, and adapt the damping."""
        trial = np.minimum(np.maximum(self.nonlinear + step, self.lower), self.upper)
        step = trial - self.nonlinear
        normal_matrix = self.normal_equations[:, :-1]
        descent_direction = self.normal_equations[:, -1]
        predicted_decrease = (step * (2 * descent_direction - (normal_matrix * step).sum(axis=1))).sum(axis=0)
        trial_sse, trial_equations = _compute_projected_normal_equations(self.law, self.problems, trial)
        decrease = self.sse - trial_sse
        is_accepted = decrease > 0

        gain_ratio = np.minimum(decrease / np.abs(predicted_decrease), 1)
        damping_factor = np.maximum(1 - (2 * gain_ratio - 1) ** 3, MIN_DAMPING_FACTOR)
        self.damping = np.where(
            is_accepted,
            np.maximum(self.damping * damping_factor, MIN_DAMPING),
            REJECTED_DAMPING_FACTOR * self.damping + REJECTED_DAMPING_INCREMENT,
        )
        self.decrease_rate = np.where(
            is_accepted,
            np.maximum(decrease, ACCEPTED_RATE_DECAY * self.decrease_rate),
            REJECTED_RATE_DECAY * self.decrease_rate,
        )
        self.nonlinear = np.where(is_accepted, trial, self.nonlinear)
        self.sse = np.where(is_accepted, trial_sse, self.sse)
        self.normal_equations = np.where(is_accepted, trial_equations, self.normal_equations)


def _compute_projected_normal_equations(
    law: Law, problems: ProblemBatch, nonlinear: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the SSE and the augmented matrix [JᵀJ | Jᵀr] of the `nonlinear` parameters.

    Each linear parameter is eliminated by a Schur complement. One at a bound is constant, and is only dropped.
    """
    sse, linear, gram = linearize_objective(law, problems, nonlinear)
    for values, (lower, upper) in zip(linear, law.linear_bounds.values(), strict=True):
        inverse_pivot = ((values > lower) & (values < upper)) / (gram[0, 0] + TINY)
        gram = gram[1:, 1:] - gram[1:, :1] * (gram[:1, 1:] * inverse_pivot)
    return sse, gram[:-1]


def _solve_positive_definite(matrix: FloatArray, right_hand_side: FloatArray) -> FloatArray:
    """Solve a linear system for each index of the last axis of `matrix`, by Gauss-Jordan elimination.

    LAPACK would solve the systems one at a time, and raise an error at the first singular one.
    """
    augmented = np.concatenate([matrix, right_hand_side[:, None]], axis=1)
    for pivot in range(len(augmented)):
        pivot_row = augmented[pivot] / augmented[pivot, pivot]
        augmented -= augmented[:, pivot, None] * pivot_row
        augmented[pivot] = pivot_row
    return augmented[:, -1]
