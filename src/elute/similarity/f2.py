"""The difference factor f1, the similarity factor f2, and the time points that they use.

Dissolution is in percent. The first axis of an array runs over the times; further axes hold resamples.
"""

from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.similarity.guidelines import CUTOFF_PERCENT, CutoffRule

# A profile has reached its plateau when three consecutive means are within this many percentage points of its maximum.
PLATEAU_TOLERANCE = 5.0
# A value at exactly a limit, such as a mean of 85, must not cross it by the rounding error of a sum.
ROUNDING_TOLERANCE = 1e-9
# The statistics that get bootstrap intervals, with their names in text.
STATISTIC_LABELS = {"f2": "f2", "expected_f2": "expected f2"}


class MeanProfile(NamedTuple):
    """A product's mean at each time, and the variance of that mean."""

    mean: FloatArray
    variance: FloatArray


def compute_resampled_means(readings: FloatArray, unit_counts: FloatArray) -> MeanProfile:
    """Return the mean profile of each resample, with shape (times, resamples).

    Parameters
    ----------
    readings : ndarray of shape (times, units)
        Dissolution of each unit; NaN if missing.
    unit_counts : ndarray of shape (units, resamples)
        How often each unit occurs in each resample.
    """
    is_measured = ~np.isnan(readings)
    # Centering avoids cancellation in the variance.
    center = np.nanmean(readings, axis=1, keepdims=True)
    deviations = np.where(is_measured, readings - center, 0)
    sample_sizes = unit_counts.sum(axis=0) if is_measured.all() else is_measured @ unit_counts
    with np.errstate(invalid="ignore", divide="ignore"):
        mean_deviation = deviations @ unit_counts / sample_sizes
        biased_variance = np.maximum(deviations**2 @ unit_counts / sample_sizes - mean_deviation * mean_deviation, 0)
        return MeanProfile(mean=center + mean_deviation, variance=biased_variance / (sample_sizes - 1))


def is_cutoff_reached(reference: FloatArray, test: FloatArray, cutoff_rule: CutoffRule) -> BoolArray:
    """Return whether the means `reference` and `test` meet `cutoff_rule` at each time."""
    if cutoff_rule == "reference":
        deciding_mean = reference
    elif cutoff_rule == "both":
        deciding_mean = np.minimum(reference, test)
    else:
        deciding_mean = np.maximum(reference, test)
    is_reached = deciding_mean > CUTOFF_PERCENT + ROUNDING_TOLERANCE
    if cutoff_rule == "either or plateau" and len(reference) > 2:
        is_reached[2:] |= _is_at_plateau(reference) & _is_at_plateau(test)
    return is_reached


def select_time_points(reference: FloatArray, test: FloatArray, cutoff_rule: CutoffRule | None) -> BoolArray:
    """Mark the times up to the first at which the means `reference` and `test` meet `cutoff_rule`; all if None."""
    is_used = np.ones(reference.shape, bool)
    if cutoff_rule is not None:
        is_reached = is_cutoff_reached(reference, test, cutoff_rule)
        for time_index in range(1, len(is_reached)):
            is_used[time_index] = is_used[time_index - 1] & ~is_reached[time_index - 1]
    return is_used


def compute_f1(reference: FloatArray, test: FloatArray) -> float:
    """Return 100·Σ|R − T| / ΣR for the means `reference` and `test`; NaN unless ΣR is positive."""
    if not reference.sum() > 0:
        return np.nan
    return float(100 * np.abs(reference - test).sum() / reference.sum())


def compute_f2_statistics(
    reference: MeanProfile, test: MeanProfile, cutoff_rule: CutoffRule | None
) -> dict[str, FloatArray]:
    """Compute f2 = 100 − 25·log10(1 + mean squared difference), and its two variants.

    Parameters
    ----------
    reference, test
        The mean profiles at the same times.
    cutoff_rule
        Selects the time points, separately in each resample. None selects all.

    Returns
    -------
    dict of ndarray
        `f2`; `expected_f2`, which adds the variances of the means to the squared difference; and `bias_corrected_f2`,
        which subtracts them and is NaN where they are the larger.
    """
    is_used = select_time_points(reference.mean, test.mean, cutoff_rule)
    time_count = is_used.sum(axis=0)
    squared_difference = np.where(is_used, (reference.mean - test.mean) ** 2, 0).sum(axis=0) / time_count
    variance = np.where(is_used, reference.variance + test.variance, 0).sum(axis=0) / time_count
    corrected_difference = np.where(squared_difference >= variance, squared_difference - variance, np.nan)
    return {
        "f2": _convert_to_f2(squared_difference),
        "expected_f2": _convert_to_f2(squared_difference + variance),
        "bias_corrected_f2": _convert_to_f2(corrected_difference),
    }


def _convert_to_f2(mean_squared_difference: FloatArray) -> FloatArray:
    return 100 - 25 * np.log10(1 + mean_squared_difference)


def _is_at_plateau(mean: FloatArray) -> BoolArray:
    """Test `mean` from its third time on. Comparing with the maximum excludes a pause before further release."""
    lowest_of_three = np.minimum(np.minimum(mean[:-2], mean[1:-1]), mean[2:])
    return mean.max(axis=0) - lowest_of_three < PLATEAU_TOLERANCE
