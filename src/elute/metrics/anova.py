"""Coefficients, analysis of variance (ANOVA) and lack-of-fit test of a quadratic response surface."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray
from elute.metrics.design_matrix import INTERCEPT_TERM, Terms, select_terms

# Floor of the residual sum of squares relative to the total, so that an exact fit has finite t and F statistics.
MIN_RESIDUAL_FRACTION = 1e-24
# A run whose leverage is within this distance of 1 cannot be predicted from the other runs.
LEVERAGE_TOLERANCE = 1e-9

AnovaRow = dict[str, str | float]


@dataclass(frozen=True, kw_only=True, eq=False)
class ResponseSurfaceFit:
    """The tables of an ordinary least squares fit to a designed experiment.

    Attributes
    ----------
    coefficients
        Columns ``term``, ``coefficient``, ``se``, ``lower``, ``upper`` (95% limits) and ``p``, for coded factors.
    anova
        Columns ``source``, ``sum_of_squares``, ``df``, ``mean_square``, ``f`` and ``p``.
    statistics
        The keys ``r2``, ``adjusted_r2``, ``predicted_r2`` and ``residual_sd``.
    notes
        The coding of the factors, and any omitted terms or tests.
    """

    coefficients: pd.DataFrame
    anova: pd.DataFrame
    statistics: dict[str, float]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        """Return the tables, statistics and notes by their JSON keys."""
        return {"coefficients": self.coefficients, "anova": self.anova, **self.statistics, "notes": self.notes}


class _Variation(NamedTuple):
    """A sum of squares with its degrees of freedom."""

    sum_of_squares: float
    degrees_of_freedom: int

    @property
    def mean_square(self) -> float:
        return self.sum_of_squares / self.degrees_of_freedom


@dataclass(frozen=True, kw_only=True, eq=False)
class _LeastSquaresSolution:
    """The least squares solution of X b = y, for a design matrix X of shape (run_count, column_count).

    Attributes
    ----------
    column_names, X, y
        The names of the columns, the design matrix and the response.
    inverse_gram
        The inverse of XᵀX.
    coefficients, residuals
        The estimate of b, and y - X b.
    error, total
        Variation of the residuals, and of y about its mean.
    """

    column_names: pd.Index
    X: FloatArray
    y: FloatArray
    inverse_gram: FloatArray
    coefficients: FloatArray
    residuals: FloatArray
    error: _Variation
    total: _Variation


def fit_response_surface(
    factors: pd.DataFrame, y: FloatArray, components: Collection[str]
) -> ResponseSurfaceFit | None:
    """Fit a quadratic model by ordinary least squares, or a linear one if the runs are too few.

    Parameters
    ----------
    factors
        One row per run, and one numeric or categorical column per factor.
    y
        The response, of shape (run_count,).
    components
        Columns of `factors` that form a mixture. They get Scheffé's terms, without an intercept or squares.

    Returns
    -------
    ResponseSurfaceFit or None
        None if `y` is constant, or the runs are too few for a linear model.
    """
    selection = select_terms(factors, components)
    if selection is None or not np.ptp(y):
        return None
    notes = list(selection.notes)
    solution = _solve_least_squares(selection.terms, y)

    rows = _build_model_rows(solution, selection.terms, components)
    rows.append(_build_anova_row("Residual", solution.error))
    lack_of_fit_rows = _build_lack_of_fit_rows(solution, factors)
    if not lack_of_fit_rows:
        notes.append("Lack of fit needs repeated runs, and more distinct runs than terms.")
    rows.extend(lack_of_fit_rows)
    rows.append(_build_anova_row("Total", solution.total) | {"mean_square": np.nan})

    return ResponseSurfaceFit(
        coefficients=_build_coefficient_table(solution, components),
        anova=pd.DataFrame(rows),
        statistics=_compute_fit_statistics(solution),
        notes=tuple(notes),
    )


def _solve_least_squares(terms: Terms, y: FloatArray) -> _LeastSquaresSolution:
    """Regress `y` on the columns of `terms`, which must be linearly independent."""
    design_matrix = pd.concat(terms.values(), axis=1)
    X = design_matrix.to_numpy()
    inverse_gram = np.linalg.inv(X.T @ X)
    coefficients = inverse_gram @ X.T @ y
    residuals = y - X @ coefficients
    total_sum_of_squares = float(((y - y.mean()) ** 2).sum())
    residual_sum_of_squares = max(float(residuals @ residuals), MIN_RESIDUAL_FRACTION * total_sum_of_squares)
    return _LeastSquaresSolution(
        column_names=design_matrix.columns,
        X=X,
        y=y,
        inverse_gram=inverse_gram,
        coefficients=coefficients,
        residuals=residuals,
        error=_Variation(residual_sum_of_squares, len(y) - X.shape[1]),
        total=_Variation(total_sum_of_squares, len(y) - 1),
    )


def _build_coefficient_table(solution: _LeastSquaresSolution, components: Collection[str]) -> pd.DataFrame:
    """Tabulate the coefficients of `solution` with 95% limits, and with t-tests except for mixture `components`."""
    from scipy import stats

    coefficients = solution.coefficients
    degrees_of_freedom = solution.error.degrees_of_freedom
    standard_errors = np.sqrt(np.diag(solution.inverse_gram) * solution.error.sum_of_squares / degrees_of_freedom)
    half_widths = stats.t.ppf(0.975, degrees_of_freedom) * standard_errors
    p_values = 2 * stats.t.sf(np.abs(coefficients / standard_errors), degrees_of_freedom)
    # A component's coefficient is the response of the pure component, so zero is not a meaningful null hypothesis.
    is_component = solution.column_names.isin(list(components))
    return pd.DataFrame(
        {
            "term": solution.column_names,
            "coefficient": coefficients,
            "se": standard_errors,
            "lower": coefficients - half_widths,
            "upper": coefficients + half_widths,
            "p": np.where(is_component, np.nan, p_values),
        }
    )


def _build_model_rows(solution: _LeastSquaresSolution, terms: Terms, components: Collection[str]) -> list[AnovaRow]:
    """Return F-tests of `solution`: the whole model, the linear effects of `components`, and the other `terms`."""
    total_sum_of_squares = solution.total.sum_of_squares
    model = _Variation(total_sum_of_squares - solution.error.sum_of_squares, solution.X.shape[1] - 1)
    rows = [_build_anova_row("Model", model, error=solution.error)]

    if components:
        fractions = solution.X[:, solution.column_names.isin(list(components))]
        linear_predictions = np.linalg.lstsq(fractions, solution.y)[0] @ fractions.T
        linear_residual = ((solution.y - linear_predictions) ** 2).sum()
        linear_mixture = _Variation(total_sum_of_squares - linear_residual, fractions.shape[1] - 1)
        rows.append(_build_anova_row("Linear mixture", linear_mixture, error=solution.error))

    for name, columns in terms.items():
        if name == INTERCEPT_TERM or name in components:
            continue
        # The partial (type III) sum of squares: the increase in the residual if only this term is dropped.
        indices = np.flatnonzero(solution.column_names.isin(columns.columns))
        coefficients = solution.coefficients[indices]
        unscaled_covariance = solution.inverse_gram[np.ix_(indices, indices)]
        sum_of_squares = float(coefficients @ np.linalg.solve(unscaled_covariance, coefficients))
        rows.append(_build_anova_row(name, _Variation(sum_of_squares, len(indices)), error=solution.error))
    return rows


def _build_lack_of_fit_rows(solution: _LeastSquaresSolution, factors: pd.DataFrame) -> list[AnovaRow]:
    """Split the residual of `solution` into lack of fit and pure error among runs with equal `factors`.

    Returns no rows if either part has no degree of freedom.
    """
    design_point_codes = factors.groupby(list(factors.columns)).ngroup().to_numpy()
    replicates = pd.Series(solution.y).groupby(design_point_codes)
    pure_error = _Variation(
        sum_of_squares=float(((solution.y - replicates.transform("mean")) ** 2).sum()),
        degrees_of_freedom=len(solution.y) - replicates.ngroups,
    )
    if not 0 < pure_error.degrees_of_freedom < solution.error.degrees_of_freedom:
        return []
    lack_of_fit = _Variation(
        sum_of_squares=solution.error.sum_of_squares - pure_error.sum_of_squares,
        degrees_of_freedom=solution.error.degrees_of_freedom - pure_error.degrees_of_freedom,
    )
    return [_build_anova_row("Lack of fit", lack_of_fit, error=pure_error), _build_anova_row("Pure error", pure_error)]


def _build_anova_row(source: str, variation: _Variation, error: _Variation | None = None) -> AnovaRow:
    """Return the row named `source` for `variation`, with an F-test against `error` if that is positive."""
    from scipy import stats

    row: AnovaRow = {
        "source": source,
        "sum_of_squares": variation.sum_of_squares,
        "df": variation.degrees_of_freedom,
        "mean_square": variation.mean_square,
    }
    if error is not None and error.sum_of_squares > 0:
        f_statistic = variation.mean_square / error.mean_square
        row["f"] = f_statistic
        row["p"] = float(stats.f.sf(f_statistic, variation.degrees_of_freedom, error.degrees_of_freedom))
    return row


def _compute_fit_statistics(solution: _LeastSquaresSolution) -> dict[str, float]:
    """Return R², adjusted R², leave-one-out (PRESS) R² and the residual standard deviation of `solution`."""
    total_sum_of_squares = solution.total.sum_of_squares
    one_minus_leverage = 1 - ((solution.X @ solution.inverse_gram) * solution.X).sum(axis=1)
    predicted_r2 = np.nan
    if one_minus_leverage.min() > LEVERAGE_TOLERANCE:
        press = float(((solution.residuals / one_minus_leverage) ** 2).sum())
        predicted_r2 = 1 - press / total_sum_of_squares
    return {
        "r2": 1 - solution.error.sum_of_squares / total_sum_of_squares,
        "adjusted_r2": 1 - solution.error.mean_square / solution.total.mean_square,
        "predicted_r2": predicted_r2,
        "residual_sd": solution.error.mean_square**0.5,
    }
