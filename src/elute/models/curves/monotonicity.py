"""The decision whether release curves really fall, as in precipitation or degradation, or dip only by assay noise."""

import numpy as np

from elute.core.typing import FloatArray
from elute.models.observations import PaddedCurves

# Falls are measured against this quantile of the curves' peaks, which a single outlier does not set.
PEAK_QUANTILE = 0.9
# The noise level is this quantile, over the curves, of the deepest dip from which a curve recovers.
DIP_QUANTILE = 0.9
# Heuristic: a small fall is real if this fraction of the curves has it. Its limits are a fraction of the typical peak
# and a multiple of the noise level.
MIN_SMALL_FALL_CURVE_FRACTION = 0.2
MIN_SMALL_FALL = 0.06
MIN_SMALL_FALL_TO_NOISE_RATIO = 2.0
# Heuristic: a large fall is real however many other curves rise, so its limits must exceed the noise of all of them.
MIN_LARGE_FALL = 0.2
MIN_LARGE_FALL_TO_NOISE_RATIO = 3.0
# One low value may be a sampling or typing error, so a fall needs this many values as evidence.
MIN_EVIDENCE_COUNT = 2


def has_falling_curves(curves: PaddedCurves) -> bool:
    """Return whether any subset of the training `curves` ends below its peak by more than assay noise explains.

    A dip from which a curve recovers is noise, and sets the noise level. A large fall must also hold from the
    second highest value, so that a single high value does not make the rest of its curve a fall.
    """
    values = curves.value
    peaks = values.max(axis=1)
    typical_peak = np.quantile(peaks, PEAK_QUANTILE)
    noise_level = np.quantile(_compute_recovered_dips(values), DIP_QUANTILE)
    min_small_fall = max(MIN_SMALL_FALL * typical_peak, MIN_SMALL_FALL_TO_NOISE_RATIO * noise_level)
    min_large_fall = max(MIN_LARGE_FALL * typical_peak, MIN_LARGE_FALL_TO_NOISE_RATIO * noise_level)

    # The fall at a point is the distance from the peak to the highest value from that point on.
    falls = np.where(curves.is_observed, peaks[:, None] - _compute_later_maxima(values), 0)
    second_peaks = np.sort(np.where(curves.is_observed, values, 0), axis=1)[:, -2]
    is_confirmed = second_peaks - values[:, -1] > min_small_fall
    large_fall_count = (falls[is_confirmed] > min_large_fall).sum()
    small_fall_count = (falls.max(axis=1) > min_small_fall).sum()
    return bool(
        large_fall_count >= MIN_EVIDENCE_COUNT
        or small_fall_count >= max(MIN_EVIDENCE_COUNT, MIN_SMALL_FALL_CURVE_FRACTION * len(curves))
    )


def _compute_later_maxima(values: FloatArray) -> FloatArray:
    """Compute the maximum of each row of `values` from each column to the last."""
    return np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]


def _compute_recovered_dips(values: FloatArray) -> FloatArray:
    """Compute, for each row of `values`, the largest distance of a value below both an earlier and a later one."""
    return (np.minimum(np.maximum.accumulate(values, axis=1), _compute_later_maxima(values)) - values).max(axis=1)
