"""Checks of whether the curves that a table presents as replicates differ as replicates do."""

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.data.target_bounds import MAX_FRACTION_VALUE
from elute.reading.layout.replicate_scatter import (
    MAX_NAMED_REPLICATE_SCATTER,
    MAX_REPLICATE_SCATTER,
    compute_scatter,
)
from elute.reading.schema.curve_ids.numbered_names import Readings

# All thresholds are heuristics.
# A column explains the differences between units if it correlates with them this closely,
MIN_EXPLAINING_CORRELATION = 0.9
# they scatter more than this fraction of the highest mean,
MIN_EXPLAINED_SCATTER = 0.04
# and its range exceeds this fraction of its mean, which the weights of the units of one batch do not.
MIN_CONDITION_RANGE = 0.2
# With fewer degrees of freedom, that correlation is often chance, so the scatter must exceed that of replicates.
MIN_CORRELATION_DEGREES = 5
# Units form two clusters if each has this many, and the split accounts for this fraction of their variance.
MIN_CLUSTER_SIZE = 3
MIN_CLUSTER_VARIANCE_FRACTION = 0.97
# Release that stays below this percentage, as in an acid stage, is too low to judge its relative scatter.
MIN_PERCENT_PEAK = 20


def explains_differences(column: FloatArray, readings: Readings, profile_codes: IntArray, unit_codes: IntArray) -> bool:
    """Return whether the numbers in `column` account for large differences between the units of a profile.

    All arguments have one entry for each reading.
    """
    first_rows = find_first_rows(unit_codes)
    units = pd.DataFrame(
        {"column": column[first_rows], "offset": _compute_offsets(readings, profile_codes, unit_codes)}
    )
    units = units.assign(profile=profile_codes[first_rows]).dropna()
    levels = units.groupby("profile")["column"]
    level_ranges = levels.transform("max") - levels.transform("min")
    units = units[level_ranges > MIN_CONDITION_RANGE * levels.transform("mean").abs()]
    if units.empty:
        return False
    profiles = units.pop("profile")
    scatter = compute_scatter(readings.values, readings.time_codes, profile_codes)[profiles.unique()].max()
    is_small_sample = len(units) - profiles.nunique() < MIN_CORRELATION_DEGREES
    if not scatter > (MAX_REPLICATE_SCATTER if is_small_sample else MIN_EXPLAINED_SCATTER):
        return False
    # Ranks of the column admit an effect that levels off.
    units["rank"] = units["column"].groupby(profiles).rank(method="dense")
    correlations = (units - units.groupby(profiles).transform("mean")).corr()["offset"].drop("offset")
    return bool(correlations.abs().max() >= MIN_EXPLAINING_CORRELATION)


def find_excess_scatter(
    readings: Readings, profile_codes: IntArray, unit_codes: IntArray, *, is_percent: bool
) -> dict[int, float]:
    """Return the scatter of each profile whose units differ too much to be replicates, or form two distinct clusters.

    The arrays have one entry for each reading. `is_percent` states that the header has the unit percent.
    """
    unit_profiles = profile_codes[find_first_rows(unit_codes)]
    if len(unit_profiles) == profile_codes.max() + 1:
        return {}
    values = pd.Series(readings.values)
    unit_peaks = values.groupby(unit_codes).max()
    full_scale = values.groupby([profile_codes, readings.time_codes]).median().max()
    # Fractions among percentages are a matter of scale, which has its own check.
    has_mixed_scales = unit_peaks.min() <= MAX_FRACTION_VALUE and unit_peaks.max() > MIN_PERCENT_PEAK
    if has_mixed_scales or not full_scale > 0 or (is_percent and full_scale < MIN_PERCENT_PEAK):
        return {}
    offsets = pd.Series(_compute_offsets(readings, profile_codes, unit_codes) / full_scale).groupby(unit_profiles)
    scatters = offsets.std()
    return {
        code: float(scatters[code])
        for code in scatters.index[scatters > MAX_REPLICATE_SCATTER]
        if scatters[code] > MAX_NAMED_REPLICATE_SCATTER or _has_two_clusters(offsets.get_group(code))
    }


def _compute_offsets(readings: Readings, profile_codes: IntArray, unit_codes: IntArray) -> FloatArray:
    """Return for each unit the median difference of its `readings` from the mean curve of its profile."""
    values = pd.Series(readings.values)
    point_codes = factorize_rows([profile_codes, readings.time_codes], len(values))
    return (values - values.groupby(point_codes).transform("mean")).groupby(unit_codes).median().to_numpy()


def _has_two_clusters(offsets: pd.Series) -> bool:
    """Return whether the largest gap between `offsets` accounts for nearly all of their variance."""
    sorted_offsets = np.sort(offsets.dropna().to_numpy())
    if len(sorted_offsets) < 2 * MIN_CLUSTER_SIZE:
        return False
    clusters = np.split(sorted_offsets, [np.diff(sorted_offsets).argmax() + 1])
    within_variance = sum(cluster.var() * len(cluster) for cluster in clusters) / len(sorted_offsets)
    is_separated = within_variance < (1 - MIN_CLUSTER_VARIANCE_FRACTION) * sorted_offsets.var()
    return bool(is_separated and min(map(len, clusters)) >= MIN_CLUSTER_SIZE)
