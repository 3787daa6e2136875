"""Detection of the time at which a detergent lysed the carriers, from a sudden rise to a lasting plateau.

The thresholds are heuristics that separate lysis from noise and from the rise during a pulse.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elute.assay.noise import estimate_noise_sd
from elute.core.typing import BoolArray, FloatArray
from elute.data.traces import downsample_trace

# Fewer readings cannot show a period before the rise, the rise and a plateau.
MIN_READING_COUNT = 12
# Averaging into this many bins reduces noise, and makes the thresholds independent of the sampling rate.
BIN_COUNT = 160
# The rise rate is summed over a window of this fraction (1/n) of the run.
RATE_WINDOW_DIVISOR = 60
# Lysis ends an experiment, so a rise in this first fraction of the run is release.
EARLIEST_RUN_FRACTION = 0.3
# A peak of the rise rate must stand out from the noise, and be comparable to the highest peak.
MIN_PEAK_PROMINENCE_SDS = 8
MIN_RELATIVE_PEAK_PROMINENCE = 0.1
# Lysis is at least this many times as fast as any rise in the preceding fraction (1/n) of the run.
MIN_RATE_RATIO = 2.0
FASTEST_PEAK_LOOKBACK_DIVISOR = 3
LAST_PEAK_LOOKBACK_DIVISOR = 6
# A rise extends back over the bins whose increments exceed both this fraction of its largest, and the noise.
MIN_RELATIVE_INCREMENT = 0.25
MIN_INCREMENT_SDS = 2
# The step to the plateau must exceed both this fraction of the signal's range, and the noise.
MIN_STEP_RANGE_FRACTION = 0.04
MIN_STEP_SDS = 10
# The median of this many final bins is the level of the plateau.
PLATEAU_BIN_COUNT = 3
# The plateau has settled if its last quarter varies by less than this fraction of the step, plus noise.
MAX_PLATEAU_STEP_FRACTION = 0.15
MAX_PLATEAU_SDS = 5
# The start, middle and end of a rise, as fractions of its step. The tails are left out, since noise dominates them.
RISE_FRACTIONS = (0.08, 0.5, 0.92)
# Lysis slows as intact carriers run out: the second half of its rise takes this many times as long as the first.
MIN_TAPER_RATIO = 1.5
# A rise within this fraction of the run, or within two bins, is too brief for its shape to be tested.
MAX_INSTANT_RUN_FRACTION = 0.02
# An open lid lowers the signal by more than this fraction of its range, and far more than noise does.
MIN_DROPOUT_RANGE_FRACTION = 0.15
MIN_DROPOUT_SDS = 12
# A dropout that ends within this many bins before the rise is the addition of the detergent.
DROPOUT_LOOKBACK_BINS = 3
# The level before the rise is the median over this many bins.
PRE_RISE_BIN_COUNT = 2


@dataclass(frozen=True, kw_only=True)
class _BinnedRun:
    """The mean `times` and `values` of a run's bins, and the standard deviation `noise_sd` of those values."""

    times: FloatArray
    values: FloatArray
    noise_sd: float

    @property
    def plateau_level(self) -> float:
        return float(np.median(self.values[-PLATEAU_BIN_COUNT:]))


class _RisePeak(NamedTuple):
    """A peak of the rise rate at `bin_index`, to be compared with the `lookback_bins` before its rise."""

    bin_index: int
    lookback_bins: int


def detect_lysis_time(times: FloatArray, values: FloatArray) -> float | None:
    """Find the time at which a sudden rise to a lasting plateau began.

    Parameters
    ----------
    times, values : ndarray of shape (reading_count,)
        One run, in order of time, with a signal that increases with release.

    Returns
    -------
    float or None
        Time of the first reading that lysis or the opening of the lid affects; None if there is no such rise.
    """
    if len(times) < MIN_READING_COUNT:
        return None
    is_dropout = _find_dropouts(values)
    valid_indices = np.flatnonzero(~is_dropout)
    valid_values = values[valid_indices]
    # The duration of each dropout is removed, so that the readings on its two sides are adjacent.
    contiguous_times = (times - np.cumsum(np.diff(times, prepend=times[0]) * is_dropout))[valid_indices]
    bin_times, bin_values = downsample_trace(contiguous_times, valid_values, BIN_COUNT)
    bins = _BinnedRun(times=bin_times, values=bin_values, noise_sd=estimate_noise_sd(bin_values))

    start_bin = _find_lysis_start_bin(bins)
    if start_bin is None:
        return None
    last_index = _find_last_reading_before_rise(contiguous_times, valid_values, bins, start_bin)
    if last_index is None:
        return None
    precedes_dropout = np.diff(valid_indices)[: last_index + 1] > 1
    is_near_rise = contiguous_times[: last_index + 1] > bins.times[max(start_bin - DROPOUT_LOOKBACK_BINS, 0)]
    lid_opening_indices = np.flatnonzero(precedes_dropout & is_near_rise)
    if len(lid_opening_indices):
        last_index = int(lid_opening_indices[0])
    return float(times[valid_indices[last_index] + 1])


def _find_dropouts(values: FloatArray) -> BoolArray:
    """Return a mask of the `values` far below those on both sides, as when the lid is open to add the detergent."""
    from scipy.ndimage import median_filter

    smoothed_values = median_filter(values, 3)
    earlier_maxima = np.maximum.accumulate(smoothed_values)
    later_maxima = np.maximum.accumulate(smoothed_values[::-1])[::-1]
    min_depth = max(MIN_DROPOUT_RANGE_FRACTION * np.ptp(smoothed_values), MIN_DROPOUT_SDS * estimate_noise_sd(values))
    return values < np.minimum(earlier_maxima, later_maxima) - min_depth


def _find_lysis_start_bin(bins: _BinnedRun) -> int | None:
    """Return the index of the bin at which a rise with the rate and shape of lysis starts, or None."""
    from scipy.signal import find_peaks

    increments = np.diff(bins.values)
    window_size = max(len(increments) // RATE_WINDOW_DIVISOR, 1)
    earliest_bin = int(EARLIEST_RUN_FRACTION * len(increments))
    rates = np.convolve(increments, np.ones(window_size), "same")
    min_prominence = max(
        MIN_PEAK_PROMINENCE_SDS * bins.noise_sd, MIN_RELATIVE_PEAK_PROMINENCE * rates[earliest_bin:].max()
    )
    peak_bins = find_peaks(rates, prominence=min_prominence)[0]

    fastest_bin = earliest_bin + int(rates[earliest_bin:].argmax())
    candidates = [_RisePeak(bin_index=fastest_bin, lookback_bins=len(increments) // FASTEST_PEAK_LOOKBACK_DIVISOR)]
    # If little is left to release, lysis is the last rise but not the fastest.
    for previous_bin, last_bin in pairwise(peak_bins[-2:]):
        lookback_bins = max(len(increments) // LAST_PEAK_LOOKBACK_DIVISOR, last_bin - previous_bin + window_size)
        candidates.append(_RisePeak(bin_index=last_bin, lookback_bins=lookback_bins))

    for peak_bin, lookback_bins in candidates:
        peak_increment = increments[max(peak_bin - window_size, 0) : peak_bin + window_size].max()
        min_increment = max(MIN_RELATIVE_INCREMENT * peak_increment, MIN_INCREMENT_SDS * bins.noise_sd)
        start_bin = peak_bin
        while start_bin > 1 and increments[start_bin - 1] > min_increment:
            start_bin -= 1
        preceding_rates = rates[max(start_bin - lookback_bins, 0) : max(start_bin - window_size, 1)]
        is_sudden = peak_bin >= earliest_bin and rates[peak_bin] >= MIN_RATE_RATIO * preceding_rates.max()
        if is_sudden and _has_lysis_shape(bins, start_bin):
            return start_bin
    return None


def _has_lysis_shape(bins: _BinnedRun, start_bin: int) -> bool:
    """Return whether the rise from `start_bin` tapers to a settled plateau. That of a pulse stops abruptly."""
    step_height = bins.plateau_level - bins.values[start_bin]
    later_values = bins.values[start_bin + 1 :]
    min_step_height = max(MIN_STEP_RANGE_FRACTION * np.ptp(bins.values), MIN_STEP_SDS * bins.noise_sd)
    if step_height < min_step_height or len(later_values) < PLATEAU_BIN_COUNT:
        return False
    step_fractions = np.maximum.accumulate(bins.values[start_bin:] - bins.values[start_bin]) / step_height
    early_time, middle_time, late_time = np.interp(RISE_FRACTIONS, step_fractions, bins.times[start_bin:])
    bin_width = float(np.median(np.diff(bins.times)))
    is_instant = late_time - early_time <= max(MAX_INSTANT_RUN_FRACTION * float(np.ptp(bins.times)), 2 * bin_width)
    is_tapered = late_time - middle_time > MIN_TAPER_RATIO * (middle_time - early_time)
    final_values = later_values[-max(len(later_values) // 4, 2) :]
    has_settled = np.ptp(final_values) < MAX_PLATEAU_STEP_FRACTION * step_height + MAX_PLATEAU_SDS * bins.noise_sd
    return bool(has_settled and (is_instant or is_tapered))


def _find_last_reading_before_rise(
    times: FloatArray, values: FloatArray, bins: _BinnedRun, start_bin: int
) -> int | None:
    """Return the index of the last of `values` that is still at the level before the rise from `start_bin`."""
    start_time = bins.times[start_bin]
    is_before_rise = (times >= bins.times[max(start_bin - PRE_RISE_BIN_COUNT, 0)]) & (times <= start_time)
    previous_level = np.median(values[is_before_rise]) if is_before_rise.any() else bins.values[start_bin]
    halfway_index = np.argmax((times > start_time) & (values > (previous_level + bins.plateau_level) / 2))
    unchanged_indices = np.flatnonzero(values[:halfway_index] <= previous_level + estimate_noise_sd(values))
    return int(unchanged_indices[-1]) if len(unchanged_indices) else None
