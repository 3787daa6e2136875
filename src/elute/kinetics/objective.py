"""The weighted least-squares objective of one law, evaluated for many problems at once.

The linear parameters are solved exactly for each value of the nonlinear ones (variable projection; Golub and Pereyra,
1973). The last axis of every array runs over the problems.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.kinetics.law import TINY, Bounds, Law

# Of two collinear basis columns, the second is taken to have at least this fraction of its squared norm orthogonal
# to the first, which is a little above rounding error.
MIN_ORTHOGONAL_FRACTION = 1e-13


@dataclass(frozen=True, kw_only=True)
class ProblemBatch:
    """Least-squares problems for one law. Several may belong to one curve, with different starts or lags.

    With a lag, a problem confines it to one interval between readings, within which the error is smooth. The time
    since the lag is ``u + lag_interval * exp(s)``, where s is the last nonlinear parameter. The lag can thereby
    approach the end of the interval closely, where power laws change fastest.

    Attributes
    ----------
    curve_index : ndarray of shape (problems,)
        The curve that each problem fits.
    u, log_u : ndarray of shape (readings, problems)
        Scaled time and its logarithm. With a lag, `u` starts at the end of the lag's interval and `log_u` is unused.
    sqrt_weight : ndarray of shape (readings, problems)
        Square roots of the weights; 0 for padding and for readings before the lag.
    weighted_release : ndarray of shape (readings, problems)
        Fraction released, times `sqrt_weight`.
    lag_interval : ndarray of shape (problems,)
        Scaled width of the interval that contains the lag.
    pre_lag_sse : ndarray of shape (problems,)
        Sum of squared errors of the readings before the lag, where the law is zero.
    """

    curve_index: IntArray
    u: FloatArray
    log_u: FloatArray
    sqrt_weight: FloatArray
    weighted_release: FloatArray
    lag_interval: FloatArray
    pre_lag_sse: FloatArray

    def __len__(self) -> int:
        return len(self.curve_index)

    def select_problems(self, indices: IntArray) -> "ProblemBatch":
        """Return the problems at `indices`, which may repeat."""
        return ProblemBatch(
            curve_index=self.curve_index.take(indices),
            u=self.u.take(indices, axis=-1),
            log_u=self.log_u.take(indices, axis=-1),
            sqrt_weight=self.sqrt_weight.take(indices, axis=-1),
            weighted_release=self.weighted_release.take(indices, axis=-1),
            lag_interval=self.lag_interval.take(indices),
            pre_lag_sse=self.pre_lag_sse.take(indices),
        )


class Evaluation(NamedTuple):
    """Weighted residuals at the optimal `linear` parameters, and the columns of the weighted Jacobian."""

    residuals: FloatArray
    linear: list[FloatArray]
    linear_jacobian: list[FloatArray]
    compute_nonlinear_jacobian: Callable[[], list[FloatArray]]


class Linearization(NamedTuple):
    """The sum of squared errors, the optimal `linear` parameters, and the Gram matrix of [J, residuals].

    The columns of the Jacobian J are in the order of the linear and then the nonlinear parameters.
    """

    sse: FloatArray
    linear: FloatArray
    gram: FloatArray


def compute_column_dot(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the dot products of `first` and `second` over the readings, which are the second last axis."""
    return np.einsum("...nm,...nm->...m", first, second)


def evaluate_objective(law: Law, problems: ProblemBatch, nonlinear: FloatArray) -> Evaluation:
    """Evaluate `law` for `problems` at the parameters `nonlinear`, whose first axis runs over the parameters."""
    u = problems.u
    log_u = problems.log_u
    if law.has_lag:
        lag_offset = problems.lag_interval * np.exp(nonlinear[-1])
        u = u + lag_offset
        log_u = np.log(u)
    terms = law.compute_terms(u, log_u, nonlinear)
    offset, basis = law.build_linear_model(terms)

    residuals = problems.weighted_release
    if offset is not None:
        residuals = residuals - offset * problems.sqrt_weight
    weighted_basis: list[FloatArray] = [column * problems.sqrt_weight for column in basis]
    linear = solve_bounded_linear(weighted_basis, residuals, list(law.linear_bounds.values()))
    for coefficient, column in zip(linear, weighted_basis, strict=True):
        residuals = residuals - coefficient[..., None, :] * column

    def compute_nonlinear_jacobian() -> list[FloatArray]:
        jacobian: list[FloatArray] = []
        for coefficient, term in zip(law.get_term_coefficients(linear), terms, strict=True):
            scale = coefficient * problems.sqrt_weight
            # A term's last derivative, with respect to log u, is needed only for a lag.
            columns = [scale * derivative for derivative in term.compute_derivatives()[: len(nonlinear)]]
            if jacobian:
                columns = [total + column for total, column in zip(jacobian, columns, strict=True)]
            jacobian = columns
        if law.has_lag:
            jacobian[-1] *= lag_offset / u
        return jacobian

    return Evaluation(residuals, linear, weighted_basis, compute_nonlinear_jacobian)


def linearize_objective(law: Law, problems: ProblemBatch, nonlinear: FloatArray) -> Linearization:
    """Linearize the residuals of `problems` at `nonlinear`. The error is infinite where a value is not finite."""
    evaluation = evaluate_objective(law, problems, nonlinear)
    columns = np.array([*evaluation.linear_jacobian, *evaluation.compute_nonlinear_jacobian(), evaluation.residuals])
    gram = np.einsum("inm,jnm->ijm", columns, columns)
    sse = np.where(np.isfinite(gram.sum(axis=(0, 1))), gram[-1, -1] + problems.pre_lag_sse, np.inf)
    return Linearization(sse, np.array(evaluation.linear).reshape(-1, len(sse)), gram)


def solve_bounded_linear(basis: list[FloatArray], target: FloatArray, bounds: list[Bounds]) -> list[FloatArray]:
    """Return the least-squares coefficients of up to two `basis` columns for `target`, each within its `bounds`."""
    if not basis:
        return []
    # The normal equations are [[g00, g01], [g01, g11]] · [c0, c1] = [r0, r1].
    g00 = compute_column_dot(basis[0], basis[0]) + TINY
    r0 = compute_column_dot(basis[0], target)
    if len(basis) == 1:
        return [_clip_to_bounds(r0 / g00, bounds[0])]

    g01 = compute_column_dot(basis[0], basis[1])
    g11 = compute_column_dot(basis[1], basis[1]) + TINY
    r1 = compute_column_dot(basis[1], target)
    unbounded_c1 = (r1 - g01 * r0 / g00) / np.maximum(g11 - g01 * g01 / g00, MIN_ORTHOGONAL_FRACTION * g11)

    # The optimum is the unbounded solution, or lies on a bound that this violates. So clip each coefficient in turn,
    # solve for the other, and keep the better candidate.
    clipped_c0 = _clip_to_bounds((r0 - g01 * unbounded_c1) / g00, bounds[0])
    clipped_c1 = _clip_to_bounds(unbounded_c1, bounds[1])
    candidates = [
        (clipped_c0, _clip_to_bounds((r1 - g01 * clipped_c0) / g11, bounds[1])),
        (_clip_to_bounds((r0 - g01 * clipped_c1) / g00, bounds[0]), clipped_c1),
    ]
    errors = [c0 * (c0 * g00 - 2 * r0) + c1 * (c1 * g11 - 2 * r1) + 2 * c0 * c1 * g01 for c0, c1 in candidates]
    return list(np.where(errors[0] < errors[1], candidates[0], candidates[1]))


def _clip_to_bounds(values: FloatArray, bounds: Bounds) -> FloatArray:
    # np.clip has more overhead, which matters for small batches.
    lower, upper = bounds
    return np.minimum(np.maximum(values, lower), upper)
