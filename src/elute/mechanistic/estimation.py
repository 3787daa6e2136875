"""Least-squares estimates of the binding model's parameters, with confidence intervals and identifiability."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_sorted
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.mechanistic.binding import (
    CONCENTRATION_INDEX,
    DEFAULT_QUANTITIES,
    MAX_PARAMETER_DEVIATIONS,
    PARAMETERS,
    QUANTITY_NAMES,
    RATIO_INDEX,
    TYPICAL_PARAMETERS,
    WASH_TIME_INDEX,
    PhysicalParameter,
    RetentionFunction,
    compute_encapsulation_efficiency,
    find_active_parameters,
)
from elute.mechanistic.diffusion import compute_retention

# Starting points relative to the typical values. The cost has local minima, since affinity and capacity trade off.
START_OFFSETS = np.array([[0, 0, 0, 0, 0], [2, 0, -1, 1, 2], [-1, 0, 1, -1, -3]])
# Shrinks towards the typical values: too weakly to move an identified parameter, but it makes the others unique.
PRIOR_WEIGHT = 1e-3
COST_TOLERANCE = 1e-6
MAX_EVALUATIONS = 60
DIFFERENCE_STEP = 1e-6
# The upper quantile of a two-sided 95% interval.
INTERVAL_QUANTILE = 0.975
# Keeps the information matrix invertible if a parameter has no effect, and the intervals positive for exact data.
RIDGE_PENALTY = 1e-10
MIN_RESIDUAL_VARIANCE = 1e-8
# Heuristic: a parameter is not identified if its interval spans a factor of 10 either way or, if signed, ±2.
MAX_LOG_HALF_WIDTH = np.log(10.0)
MAX_SIGNED_HALF_WIDTH = 2.0
# The parameters that can be estimated only if the table has a drug-to-carrier ratio.
RATIO_DEPENDENT_SYMBOLS = ("K0", "q0")


class EfficiencyJacobian(NamedTuple):
    """The `efficiencies` of the formulations, and their derivatives `jacobian`, with a row for each parameter."""

    efficiencies: FloatArray
    jacobian: FloatArray


class _Cofactor(NamedTuple):
    """A quantity that multiplies a parameter. If a table lacks it, only the product can be estimated."""

    quantity_index: int
    symbol: str
    product_unit: str


_COFACTOR_BY_SYMBOL = {
    "K0": _Cofactor(quantity_index=CONCENTRATION_INDEX, symbol="c", product_unit="g/mol"),
    "D": _Cofactor(quantity_index=WASH_TIME_INDEX, symbol="t_w", product_unit="m²"),
}


def compute_efficiency_jacobian(
    parameters: FloatArray,
    formulations: FloatArray,
    retention_function: RetentionFunction,
    log_capacity_offsets: FloatArray | float = 0.0,
) -> EfficiencyJacobian:
    """Evaluate `compute_encapsulation_efficiency` at one vector of `parameters`, with forward differences."""
    # The first row is zero, and each later row steps one parameter.
    steps = DIFFERENCE_STEP * np.eye(len(PARAMETERS) + 1, len(PARAMETERS), -1)
    values = compute_encapsulation_efficiency(
        parameters + steps, formulations, retention_function, log_capacity_offsets
    )
    return EfficiencyJacobian(efficiencies=values[0], jacobian=(values[1:] - values[0]) / DIFFERENCE_STEP)


def fit_parameters(
    formulations: FloatArray,
    measured_efficiencies: FloatArray,
    retention_function: RetentionFunction = compute_retention,
    start_count: int = len(START_OFFSETS),
) -> FloatArray:
    """Fit the binding model by bounded least squares.

    Parameters
    ----------
    formulations : ndarray of shape (formulation_count, 6)
        The quantities of `binding.QUANTITY_NAMES`.
    measured_efficiencies : ndarray of shape (formulation_count,)
        Encapsulation efficiencies as fractions.
    retention_function
        Solution of the diffusion equation.
    start_count
        Number of `START_OFFSETS` to try.

    Returns
    -------
    ndarray of shape (5,)
        The parameters with the lowest cost, on the fitted scale.
    """
    from scipy.optimize import least_squares

    def compute_residuals(parameters: FloatArray) -> FloatArray:
        efficiencies = compute_encapsulation_efficiency(parameters, formulations, retention_function)
        return np.r_[efficiencies - measured_efficiencies, PRIOR_WEIGHT * (parameters - TYPICAL_PARAMETERS)]

    def compute_jacobian(parameters: FloatArray) -> FloatArray:
        jacobian = compute_efficiency_jacobian(parameters, formulations, retention_function).jacobian
        return np.hstack([jacobian, PRIOR_WEIGHT * np.eye(len(PARAMETERS))]).T

    solutions = [
        least_squares(
            compute_residuals,
            TYPICAL_PARAMETERS + start_offset,
            compute_jacobian,
            bounds=(TYPICAL_PARAMETERS - MAX_PARAMETER_DEVIATIONS, TYPICAL_PARAMETERS + MAX_PARAMETER_DEVIATIONS),
            ftol=COST_TOLERANCE,
            max_nfev=MAX_EVALUATIONS,
        )
        for start_offset in START_OFFSETS[:start_count]
    ]
    return np.array(min(solutions, key=lambda solution: solution.cost).x)


def estimate_parameter_table(
    formulations: FloatArray, measured_efficiencies: FloatArray, group_codes: IntArray
) -> pd.DataFrame:
    """Estimate each physical parameter with its 95% confidence interval.

    Parameters
    ----------
    formulations, measured_efficiencies
        As for `fit_parameters`.
    group_codes : ndarray of shape (formulation_count,)
        The study of each formulation. Errors may be correlated within a study.

    Returns
    -------
    DataFrame
        The columns ``parameter``, ``meaning``, ``unit``, ``value``, ``lower``, ``upper``, ``identified`` and
        ``why_not``. The numbers are NaN for a parameter that the data do not identify.
    """
    estimates = fit_parameters(formulations, measured_efficiencies)
    half_widths = _compute_half_widths(estimates, formulations, measured_efficiencies, factorize_sorted(group_codes))
    has_quantity = np.isfinite(formulations).sum(axis=0) > 0
    active_mask = find_active_parameters(formulations)
    rows = []
    for parameter, estimate, half_width, is_active in zip(PARAMETERS, estimates, half_widths, active_mask, strict=True):
        rows += _build_parameter_rows(parameter, estimate, half_width, has_quantity, is_active=is_active)
    return pd.DataFrame(rows)


def _compute_half_widths(
    estimates: FloatArray, formulations: FloatArray, measured_efficiencies: FloatArray, group_codes: IntArray
) -> FloatArray:
    """Return the half-width of the interval of each of `estimates`: the classical or cluster-robust one if wider."""
    from scipy.special import stdtrit

    efficiencies, jacobian = compute_efficiency_jacobian(estimates, formulations, compute_retention)
    residuals = efficiencies - measured_efficiencies
    inverse_information = np.linalg.inv(jacobian @ jacobian.T + RIDGE_PENALTY * np.eye(len(estimates)))

    residual_degrees = max(len(residuals) - int(find_active_parameters(formulations).sum()), 1)
    residual_variance = max(float(residuals @ residuals) / residual_degrees, MIN_RESIDUAL_VARIANCE)
    classical_variances = np.diag(inverse_information) * residual_variance
    classical_squares = classical_variances * stdtrit(residual_degrees, INTERVAL_QUANTILE) ** 2

    group_count = int(group_codes.max()) + 1
    group_degrees = max(group_count - 1, 1)
    group_scores = np.array([np.bincount(group_codes, derivatives * residuals) for derivatives in jacobian])
    robust_variances = ((inverse_information @ group_scores) ** 2).sum(axis=1) * group_count / group_degrees
    robust_squares = robust_variances * stdtrit(group_degrees, INTERVAL_QUANTILE) ** 2
    return np.sqrt(np.maximum(classical_squares, robust_squares))


def _explain_unidentified(
    parameter: PhysicalParameter, half_width: float, has_quantity: BoolArray, *, is_active: bool
) -> str:
    """Return the reason why the data do not identify `parameter`, or an empty string if they do."""
    if not is_active:
        return f"too few complete rows have a {'zeta potential' if parameter.is_signed else 'size'}"
    if not has_quantity[RATIO_INDEX] and parameter.symbol in RATIO_DEPENDENT_SYMBOLS:
        return "the table has no drug-to-carrier ratio"
    max_half_width = MAX_SIGNED_HALF_WIDTH if parameter.is_signed else MAX_LOG_HALF_WIDTH
    return "" if half_width < max_half_width else "very different values fit as well"


def _build_parameter_rows(
    parameter: PhysicalParameter, estimate: float, half_width: float, has_quantity: BoolArray, *, is_active: bool
) -> list[dict[str, object]]:
    """Return the row of `parameter` and, if `has_quantity` lacks its cofactor, a row for their product."""
    reason = _explain_unidentified(parameter, half_width, has_quantity, is_active=is_active)
    unknown_values = np.full(3, np.nan)
    values = unknown_values if reason else estimate + half_width * np.array([0, -1, 1])
    if not parameter.is_signed:
        values = np.exp(values)
    cofactor = _COFACTOR_BY_SYMBOL.get(parameter.symbol)
    if cofactor is None or has_quantity[cofactor.quantity_index] or not is_active:
        return [_build_row(parameter.symbol, parameter.description, parameter.unit, values, reason)]
    quantity_name = QUANTITY_NAMES[cofactor.quantity_index]
    return [
        _build_row(
            parameter.symbol, parameter.description, parameter.unit, unknown_values, f"the table has no {quantity_name}"
        ),
        _build_row(
            f"{parameter.symbol}·{cofactor.symbol}",
            f"the same, times the {quantity_name}",
            cofactor.product_unit,
            values * DEFAULT_QUANTITIES[cofactor.quantity_index],
            reason,
        ),
    ]


def _build_row(symbol: str, description: str, unit: str, values: FloatArray, reason: str) -> dict[str, object]:
    """Return one row of the table. `values` are the estimate and its limits; `reason` is empty if it is identified."""
    estimate, lower_limit, upper_limit = values
    return {
        "parameter": symbol,
        "meaning": description,
        "unit": unit,
        "value": estimate,
        "lower": lower_limit,
        "upper": upper_limit,
        "identified": not reason,
        "why_not": reason,
    }
