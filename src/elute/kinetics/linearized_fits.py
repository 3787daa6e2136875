"""Linear regressions on transformed axes, as papers tabulate them and spreadsheet trend lines compute them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elute.core.grouping import compute_group_maxima, compute_group_means
from elute.core.typing import FloatArray
from elute.data.profiles import Profiles

# A line through two points always has R² = 1.
MIN_POINT_COUNT = 3
# In percentage points. A reading at exactly `max_percent` must not exceed it by rounding error.
PERCENT_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class LinearizedLaw:
    """Axes on which a law is a straight line.

    Attributes
    ----------
    axes
        Description of the axes for reports.
    transform_time, transform_release
        Compute x from time, and y from release in percent.
    compute_rate_constant
        Computes the law's k from the slope and the intercept.
    max_percent
        Only the readings before the first above this release are used.
    """

    axes: str
    transform_time: Callable[[FloatArray], FloatArray] = np.asarray
    transform_release: Callable[[FloatArray], FloatArray] = np.asarray
    compute_rate_constant: Callable[[FloatArray, FloatArray], FloatArray] = lambda slope, intercept: slope
    max_percent: float = np.inf


def _make_linearized_power_law(max_percent: float) -> LinearizedLaw:
    return LinearizedLaw(
        axes="log F against log t",
        transform_time=np.log10,
        transform_release=np.log10,
        compute_rate_constant=lambda slope, intercept: 10**intercept,
        max_percent=max_percent,
    )


LINEARIZED_LAWS = {
    "zero-order": LinearizedLaw(axes="F against t"),
    "first-order": LinearizedLaw(
        axes="log(100 − F) against t",
        transform_release=lambda percent: np.log10(100 - percent),
        compute_rate_constant=lambda slope, intercept: -slope * np.log(10),
    ),
    "higuchi": LinearizedLaw(axes="F against √t", transform_time=np.sqrt),
    "hixson-crowell": LinearizedLaw(
        axes="∛100 − ∛(100 − F) against t",
        transform_release=lambda percent: np.cbrt(100) - (100 - percent) ** (1 / 3),
    ),
    "korsmeyer-peppas": _make_linearized_power_law(max_percent=np.inf),
    "korsmeyer-peppas+to60": _make_linearized_power_law(max_percent=60),
}


def fit_linearized_laws(profiles: Profiles) -> pd.DataFrame:
    """Return a row for each curve of `profiles` and each of `LINEARIZED_LAWS`.

    Readings for which a transform is undefined, such as log 0, are left out.
    """
    with np.errstate(all="ignore"):
        tables = [_fit_linearized_law(profiles.observed_profiles, name, law) for name, law in LINEARIZED_LAWS.items()]
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _fit_linearized_law(readings: Profiles, law_name: str, law: LinearizedLaw) -> pd.DataFrame:
    """Regress y on x for each curve of `readings` by ordinary least squares, on the axes of `law`."""
    curve_count = len(readings.curves)
    percent = readings.value * (100 / readings.dose)
    times_above_limit = np.where(percent > law.max_percent + PERCENT_TOLERANCE, readings.time, np.inf)
    cutoff_times = -compute_group_maxima(readings.curve_index, -times_above_limit, curve_count)
    y = law.transform_release(percent)
    is_used = np.isfinite(y) & (readings.time < cutoff_times[readings.curve_index])
    curve_index = readings.curve_index[is_used]
    x = law.transform_time(readings.time)[is_used]
    y = y[is_used]

    point_counts = np.bincount(curve_index, minlength=curve_count)
    x_mean = compute_group_means(curve_index, x, curve_count)
    y_mean = compute_group_means(curve_index, y, curve_count)
    x_centered = x - x_mean[curve_index]
    y_centered = y - y_mean[curve_index]
    sum_xx = np.bincount(curve_index, x_centered * x_centered, curve_count)
    sum_xy = np.bincount(curve_index, x_centered * y_centered, curve_count)
    sum_yy = np.bincount(curve_index, y_centered * y_centered, curve_count)
    slope = np.where(point_counts >= MIN_POINT_COUNT, sum_xy / sum_xx, np.nan)
    intercept = y_mean - slope * x_mean
    return pd.DataFrame(
        {
            "id": readings.curves.ids,
            "law": law_name,
            "axes": law.axes,
            "n_points": point_counts,
            "slope": slope,
            "intercept": intercept,
            "r2": slope * sum_xy / sum_yy,
            "k": law.compute_rate_constant(slope, intercept),
        }
    )
