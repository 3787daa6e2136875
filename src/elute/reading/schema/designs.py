"""Recognition of a designed experiment, and of its factors and responses, from the values of its columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray

# All thresholds are heuristics.
# A factor of a classical design has at most this many levels, as in a central composite design.
MAX_LEVEL_COUNT = 5
# A measurement rarely repeats, so more than this fraction of its values are distinct.
MIN_MEASURED_DISTINCT_FRACTION = 0.5
# The smallest design with center points is a 2² factorial with two of them.
MIN_FACTOR_COUNT = 2
MIN_CENTER_POINT_COUNT = 2
MIN_RUN_COUNT = 6
# The runs below and above the center level may differ in number by this many, since a run can be lost.
MAX_LEVEL_IMBALANCE = 1
# The factors of a design are orthogonal, apart from the effect of a lost run.
MAX_FACTOR_CORRELATION = 0.35
# The center points are at most this fraction of the runs. In a compiled table, a default setting can be more frequent.
MAX_CENTER_POINT_FRACTION = 0.5
# In a Latin hypercube, each of the n sorted values is within one n-th of the range from an even spacing. The excess
# allows for rounding.
MAX_STRATUM_DEVIATION = 1.2
# With fewer runs, measured values are often that evenly spaced by chance.
MIN_LATIN_HYPERCUBE_RUN_COUNT = 8
# The steps of a series such as 2, 4, 6 or 1, 2, 4 agree to this fraction.
MAX_STEP_VARIATION = 0.02
# A set value of 10 or more has at most two significant digits, so it is below this multiple of its resolution.
MAX_ROUND_MULTIPLE = 100
# A value with more significant digits than this was not rounded.
MAX_SIGNIFICANT_DIGITS = 8
# A quotient is a whole number to within this floating-point error.
MULTIPLE_TOLERANCE = 1e-6
# At least this fraction of a column is rounded alike. The rest may be typing errors.
MIN_ROUNDED_FRACTION = 0.88
# A column depends on the factors if its regression on them has a p-value below this.
MAX_DEPENDENCE_P_VALUE = 0.001
# A column is calculated from the factors, as a ratio or a total is, if they leave less than this fraction of its SD.
MAX_CALCULATED_RESIDUAL = 0.03


class Design(NamedTuple):
    """The numeric columns that are certainly `factors`, and those that are certainly `responses`."""

    factors: list[str]
    responses: list[str]


def has_design_levels(values: pd.Series) -> bool:
    """Return whether `values` take a few levels, each of which occurs twice on average."""
    return bool(1 < values.nunique() <= min(MAX_LEVEL_COUNT, values.count() / 2))


def has_measured_values(values: pd.Series) -> bool:
    """Return whether `values`, one for each batch, repeat as rarely as measurements do."""
    return bool(values.nunique() > max(MAX_LEVEL_COUNT, MIN_MEASURED_DISTINCT_FRACTION * values.count()))


def has_set_values(values: pd.Series) -> bool:
    """Return whether `values`, one for each batch, are certainly chosen and not measured.

    They have few levels, equally replicated levels, a regular series of levels, or only round levels.
    """
    numbers = values.to_numpy(float)
    levels, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(levels) <= MAX_LEVEL_COUNT:
        return True
    is_balanced = counts.max() == counts.min()
    series = [levels, np.log(levels)] if levels[0] > 0 else [levels]
    is_regular = any(np.ptp(steps) <= MAX_STEP_VARIATION * steps.mean() for steps in map(np.diff, series))
    if is_balanced and (is_regular or counts.min() > 1):
        return True
    resolution = find_resolution(levels)
    if not resolution:
        return False
    multiples = np.round(levels / resolution)
    return bool((multiples % 5 == 0).all() or (resolution >= 10 and np.abs(multiples).max() < MAX_ROUND_MULTIPLE))


def find_resolution(values: FloatArray) -> float:
    """Return the largest power of ten of which nearly all `values` are multiples, or 0 if they are not rounded."""
    values = values[np.isfinite(values)]
    if not values.any():
        return 0.0
    largest_exponent = np.floor(np.log10(np.abs(values).max()))
    resolutions = 10 ** (largest_exponent - np.arange(MAX_SIGNIFICANT_DIGITS))
    multiples = values / resolutions[:, np.newaxis]
    is_rounded = (np.abs(multiples - multiples.round()) <= MULTIPLE_TOLERANCE).mean(axis=1) >= MIN_ROUNDED_FRACTION
    return float(resolutions[is_rounded.argmax()]) if is_rounded.any() else 0.0


def find_orthogonal_factors(runs: pd.DataFrame) -> list[str]:
    """Return the factors among the numeric columns `runs` of a factorial design or Latin hypercube; else none."""
    if len(runs) < MIN_RUN_COUNT:
        return []
    factors = [name for name in runs.columns if has_design_levels(runs[name])]
    if len(factors) >= MIN_FACTOR_COUNT and runs[factors].notna().all(axis=None):
        is_symmetric = all(_has_symmetric_counts(runs[name]) for name in factors)
        return factors if is_symmetric and _is_orthogonal(runs[factors]) else []
    factors = [name for name in runs.columns if is_stratified(runs[name])]
    return factors if len(factors) >= MIN_FACTOR_COUNT else []


def is_noisy_function(values: pd.Series, factors: pd.DataFrame) -> bool:
    """Return whether `values` depend on the `factors` of a design, but with more scatter than a calculation has."""
    from scipy.special import fdtrc

    response = values.dropna().to_numpy()
    settings = factors[values.notna()].to_numpy(float)
    residual_degrees = len(response) - settings.shape[1] - 1
    if residual_degrees < 1:
        return False
    # A ratio is linear in the logarithms.
    is_positive = (settings > 0).all() and (response > 0).all()
    forms = [(settings, response), (np.log(settings), np.log(response))] if is_positive else [(settings, response)]
    unexplained_fractions = []
    for predictors, y in forms:
        design = np.column_stack([np.ones(len(y)), predictors])
        unexplained_fractions.append(np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y))
    if min(unexplained_fractions) < MAX_CALCULATED_RESIDUAL**2:
        return False
    f_statistic = (1 / unexplained_fractions[0] - 1) * residual_degrees / settings.shape[1]
    return bool(fdtrc(settings.shape[1], residual_degrees, f_statistic) < MAX_DEPENDENCE_P_VALUE)


def find_center_point_design(runs: pd.DataFrame) -> Design | None:
    """Return the design of the numeric columns `runs`, if it has replicated center points; otherwise None.

    A response is a column that varies between the center points. A column with few levels is not one, since it may be
    a block or a factor without a center level.
    """
    if len(runs) < MIN_RUN_COUNT:
        return None
    level_counts = runs.nunique()
    few_level_columns = [name for name in runs.columns if 1 < level_counts[name] <= MAX_LEVEL_COUNT]
    factors = [name for name in few_level_columns if _has_center_level(runs[name])]
    if len(factors) < MIN_FACTOR_COUNT:
        return None
    is_center = (runs[factors] == runs[factors].median()).all(axis=1)
    other_replicate_counts = runs.loc[~is_center, factors].value_counts()
    # In a grid of settings with a further factor, the center is repeated no more often than the other points.
    if is_center.sum() < MIN_CENTER_POINT_COUNT or is_center.sum() <= other_replicate_counts.max():
        return None
    is_balanced = np.ptp(other_replicate_counts) <= MAX_LEVEL_IMBALANCE
    if not _is_orthogonal(runs[factors]) or not is_balanced or is_center.mean() > MAX_CENTER_POINT_FRACTION:
        return None
    center_level_counts = runs[is_center].nunique()
    responses = [
        name for name in runs.columns if level_counts[name] > MAX_LEVEL_COUNT and center_level_counts[name] > 1
    ]
    return Design(factors=factors, responses=responses)


def is_stratified(values: pd.Series) -> bool:
    """Return whether `values` are spread as evenly over their range as a factor of a Latin hypercube is."""
    if values.isna().any() or len(values) < MIN_LATIN_HYPERCUBE_RUN_COUNT or not has_measured_values(values):
        return False
    sorted_values = np.sort(values.to_numpy())
    even_values = np.linspace(sorted_values[0], sorted_values[-1], len(values))
    stratum_width = np.ptp(sorted_values) / (len(values) - 1)
    return bool(np.abs(sorted_values - even_values).max() <= MAX_STRATUM_DEVIATION * stratum_width)


def _is_orthogonal(factors: pd.DataFrame) -> bool:
    """Return whether the `factors` are uncorrelated, on a scale that does not depend on the spacing of their levels."""
    correlations = np.corrcoef(factors.rank(method="dense"), rowvar=False)
    return bool(np.abs(np.triu(correlations, 1)).max() <= MAX_FACTOR_CORRELATION)


def _has_symmetric_counts(values: pd.Series) -> bool:
    """Return whether each level of `values` has about as many runs as the opposite level."""
    counts = values.value_counts().sort_index().to_numpy()
    return bool(np.abs(counts - counts[::-1]).max() <= MAX_LEVEL_IMBALANCE)


def _has_center_level(values: pd.Series) -> bool:
    """Return whether `values` have equally many levels, and about equally many runs, on each side of their median."""
    lower_values = values[values < values.median()]
    upper_values = values[values > values.median()]
    return bool(
        values.notna().all()
        and (values == values.median()).any()
        and lower_values.nunique() == upper_values.nunique()
        and abs(len(lower_values) - len(upper_values)) <= MAX_LEVEL_IMBALANCE
    )
