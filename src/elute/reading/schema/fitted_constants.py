"""Detection of the columns that were calculated from the release curves of the same table.

A strong factor correlates with the rate of release as closely as a fitted rate constant does. Correlation is therefore
evidence only under a header such as "k"; any other column must also have the numerical value of a curve statistic.
A factor can come close to one by coincidence, so only a nearly exact agreement is certain.
"""

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray, IntArray
from elute.data.schema import PERCENT_SCALE
from elute.data.target_bounds import MAX_FRACTION_VALUE
from elute.reading.schema.designs import find_resolution
from elute.reading.schema.outcome_headers import has_rate_unit, is_parameter_symbol, is_setting_header

# All thresholds are heuristics.
# With fewer curves or points, the agreement of a column with one of the many statistics may be chance.
MIN_CURVE_COUNT = 6
MIN_POINT_COUNT = 3
# This bounds the time of the search.
MAX_TESTED_CURVE_COUNT = 30
# A column may be a statistic if their median difference is below both of these fractions, of the statistic's value
# and of its SD between curves. They allow for another method of fitting.
MAX_RELATIVE_DIFFERENCE = 0.1
MAX_STANDARDIZED_DIFFERENCE = 0.2
# It certainly is one below this fraction of those limits.
MAX_CERTAIN_DIFFERENCE = 0.15
# The median error of rounding is a quarter of the step. The excess allows for a small sample.
MAX_ROUNDING_DIFFERENCE = 0.4
# Under a header such as "k" or "n", this rank correlation with a statistic suffices.
MIN_SYMBOL_CORRELATION = 0.8

# A constant may be stated for fractions or for percentages, and a first-order slope for decimal logarithms.
_UNIT_FACTORS = (1.0, PERCENT_SCALE, 1 / np.log(10))
# A time or a rate may also be stated in minutes for hours, or in hours for days, and the reverse.
_TIME_UNIT_FACTORS = (60, 1 / 60, 24, 1 / 24)
# This many Gauss-Newton steps converge from the estimate of the linear form.
_NEWTON_STEP_COUNT = 5
# The power law is conventionally fitted up to this fraction released.
_POWER_LAW_LIMIT = 0.6
# Above this fraction, the logarithm of the remaining drug is dominated by assay error.
_LOGARITHM_LIMIT = 0.97
_RELEASE_LEVELS = (0.25, 0.5, 0.632, 0.75, 0.8, 0.9)


def find_fitted_constants(
    columns: pd.DataFrame, time: FloatArray, release: FloatArray, curve_index: IntArray
) -> dict[str, bool]:
    """Return, for each of the numeric `columns` that may be a statistic of the curves, whether that is certain.

    All arguments have one entry for each row, and `columns` is constant within each curve of `curve_index`.
    The curves are `release` over `time`.
    """
    is_usable = (time > 0) & (release > 0)
    curve_codes = np.flatnonzero(np.bincount(curve_index[is_usable]) >= MIN_POINT_COUNT)
    if columns.empty or len(curve_codes) < MIN_CURVE_COUNT:
        return {}
    fractions = release / PERCENT_SCALE if np.nanmax(release) > MAX_FRACTION_VALUE else release
    first_rows = []
    statistics = []
    for code in curve_codes[select_evenly_spaced_indices(len(curve_codes), MAX_TESTED_CURVE_COUNT)]:
        rows = np.flatnonzero(is_usable & (curve_index == code))
        rows = rows[np.argsort(time[rows], kind="stable")]
        first_rows.append(rows[0])
        with np.errstate(all="ignore"):
            statistics.append(_compute_curve_statistics(time[rows], fractions[rows]))
    statistic_table = pd.DataFrame(statistics).replace([np.inf, -np.inf], np.nan)
    sample = columns.iloc[first_rows].reset_index(drop=True)
    certainties = {name: _match_statistic(name, sample[name], statistic_table) for name in columns.columns}
    return {name: is_certain for name, is_certain in certainties.items() if is_certain is not None}


def _match_statistic(header: str, values: pd.Series, statistics: pd.DataFrame) -> bool | None:
    """Return whether `values`, under `header`, are certainly or only possibly a column of `statistics`; else None.

    Both have a row for each curve.
    """
    has_value = values.notna().to_numpy()
    values = values[has_value]
    expected = statistics.to_numpy()[has_value]
    expected = expected[:, (~np.isnan(expected)).sum(axis=0) >= max(MIN_CURVE_COUNT, len(values) / 2)]
    if not expected.size or is_setting_header(header):
        return None
    if is_parameter_symbol(header):
        table = pd.DataFrame(expected).assign(column=values.to_numpy())
        correlations = table.corr(method="spearman")["column"].drop("column")
        if correlations.abs().max() >= MIN_SYMBOL_CORRELATION:
            return True
    # A slope of the remaining drug is negative, and is reported with either sign.
    expected = np.abs(expected)
    actual = np.abs(values.to_numpy())[:, np.newaxis]
    spreads = MAX_STANDARDIZED_DIFFERENCE * np.nanstd(expected, axis=0)
    tolerances = np.minimum(MAX_RELATIVE_DIFFERENCE * _compute_column_medians(expected), spreads)
    rounding_error = MAX_ROUNDING_DIFFERENCE * find_resolution(values.to_numpy())
    is_possible = False
    for factor in (*_UNIT_FACTORS, *_TIME_UNIT_FACTORS):
        differences = _compute_column_medians(np.abs(actual / factor - expected))
        if (differences < MAX_CERTAIN_DIFFERENCE * tolerances).any():
            return True
        # Each further unit is a further chance of coincidence, so another unit of time must agree to within rounding.
        limits = np.minimum(rounding_error / factor, spreads)
        is_possible |= (differences < (np.maximum(limits, tolerances) if factor in _UNIT_FACTORS else limits)).any()
    return has_rate_unit(header) if is_possible else None


def _compute_column_medians(values: FloatArray) -> FloatArray:
    """Return the median of the numbers in each column of `values`. For few rows, `np.nanmedian` is far slower."""
    counts = (~np.isnan(values)).sum(axis=0)
    middle_indices = np.array([(counts - 1) // 2, counts // 2])
    return np.take_along_axis(np.sort(values, axis=0), middle_indices, axis=0).mean(axis=0)


def _compute_curve_statistics(time: FloatArray, fraction: FloatArray) -> dict[str, float]:
    """Return the usual constants of the curve `fraction` over `time`, from the linear forms of the release models."""
    is_early = fraction <= _POWER_LAW_LIMIT
    is_incomplete = fraction < _LOGARITHM_LIMIT
    log_remaining = -np.log1p(-fraction[is_incomplete])
    linear_forms = {
        "zero order": (time, fraction),
        "Higuchi": (np.sqrt(time), fraction),
        "first order": (time[is_incomplete], log_remaining),
        "Hixson-Crowell": (time, 1 - np.cbrt(1 - fraction)),
    }
    statistics: dict[str, float] = {}
    for name, (x, y) in linear_forms.items():
        statistics[f"{name} slope"] = _fit_line(x, y)[0]
        statistics[f"{name} slope through the origin"] = float((x @ y) / (x @ x))
    rate = statistics["first order slope through the origin"]
    for _ in range(_NEWTON_STEP_COUNT):
        gradient = time * np.exp(-rate * time)
        rate += gradient @ (fraction + np.expm1(-rate * time)) / (gradient @ gradient)
    statistics["nonlinear first order rate"] = rate
    statistics["first order half-life"] = np.log(2) / rate
    power_forms = {
        "power law": (time, fraction),
        "early power law": (time[is_early], fraction[is_early]),
        "Weibull": (time[is_incomplete], log_remaining),
    }
    for name, (x, y) in power_forms.items():
        exponent, log_coefficient = _fit_line(np.log(x), np.log(y))
        statistics[f"{name} exponent"] = exponent
        statistics[f"{name} coefficient"] = np.exp(log_coefficient)

    time_from_zero = np.r_[0, time]
    fraction_from_zero = np.r_[0, fraction]
    monotonic_fraction = np.maximum.accumulate(fraction_from_zero)
    for level in _RELEASE_LEVELS:
        statistics[f"time to {level}"] = float(np.interp(level, monotonic_fraction, time_from_zero, right=np.nan))
    area = float(np.trapezoid(fraction_from_zero, time_from_zero))
    statistics["area"] = area
    statistics["dissolution efficiency"] = area / time[-1]
    statistics["mean dissolution time"] = time[-1] - area / fraction[-1]
    statistics["first reading"] = fraction[0]
    statistics["last reading"] = fraction[-1]
    return statistics


def _fit_line(x: FloatArray, y: FloatArray) -> tuple[float, float]:
    """Return the least-squares slope and intercept of `y` on `x`; NaN for fewer than two points."""
    if len(x) < 2:
        return np.nan, np.nan
    centered_x = x - x.mean()
    slope = (centered_x @ y) / (centered_x @ centered_x)
    return slope, y.mean() - slope * x.mean()
