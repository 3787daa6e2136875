"""Detection of the rows and columns of numbers that form a wavenumber or wavelength axis.

The thresholds are heuristics that separate an axis from intensities, which can also be monotonic over a long range.
Arrays have NaN for cells that are not numbers.
"""

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.data.spectra import MIN_SPECTRUM_POINTS

# A step is regular if its ratio to the median step lies between these. The spacing of a dispersive instrument varies.
MIN_STEP_RATIO = 0.1
MAX_STEP_RATIO = 10
# The fraction of an axis's steps that must be regular. The others allow for cut regions and the starts of new scans.
MIN_REGULAR_STEP_FRACTION = 0.95
# The range of an axis is measured between these quantiles, so that stray numbers in a preamble have no effect.
RANGE_QUANTILES = (0.05, 0.95)
# The ends of a further axis lie within this fraction of the first axis's range from its ends.
MAX_RANGE_DEVIATION_FRACTION = 0.2
# A header row may have this many numbers outside its axis, such as sampling times.
MAX_EXTRA_HEADER_NUMBERS = 3


def split_monotonic_runs(values: FloatArray) -> list[IntArray]:
    """Return the indices of the finite `values`, split at each step against their prevailing direction."""
    indices = np.flatnonzero(np.isfinite(values))
    step_signs = np.sign(np.diff(values[indices]))
    reverse_sign = -1 if step_signs.sum() > 0 else 1
    return np.split(indices, 1 + np.flatnonzero(step_signs == reverse_sign))


def measure_axis_length(values: FloatArray) -> int:
    """Return the length of the longest monotonic run of `values`, or 0 unless nearly all steps are regular."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < MIN_SPECTRUM_POINTS - 1:
        return 0
    median_step = float(np.median(steps))
    if median_step == 0:
        return 0
    is_long_enough = np.sign(median_step) * steps > MIN_STEP_RATIO * abs(median_step)
    is_short_enough = np.abs(steps) < MAX_STEP_RATIO * abs(median_step)
    if np.mean(is_long_enough & is_short_enough) < MIN_REGULAR_STEP_FRACTION:
        return 0
    return max(map(len, split_monotonic_runs(values)))


def is_counter(values: FloatArray) -> bool:
    """Return whether the finite `values` count up in steps of 1 from 0 or 1, as row and sample numbers do."""
    finite_values = values[np.isfinite(values)]
    return finite_values[0] in (0, 1) and bool((np.diff(finite_values) == 1).all())


def is_header_axis(row: FloatArray) -> bool:
    """Return whether nearly all the numbers in `row` form one axis."""
    min_length = max(MIN_SPECTRUM_POINTS, int(np.isfinite(row).sum()) - MAX_EXTRA_HEADER_NUMBERS)
    return measure_axis_length(row) >= min_length


def find_axis_columns(values: FloatArray) -> list[int]:
    """Return the indices of the columns of `values` that are axes. The last column cannot be one."""
    candidates = [
        index for index in range(values.shape[1] - 1) if measure_axis_length(values[:, index]) >= MIN_SPECTRUM_POINTS
    ]
    starts_with_adjacent_pair = len(candidates) > 1 and candidates[1] == candidates[0] + 1
    if starts_with_adjacent_pair and is_counter(values[:, candidates[0]]):
        candidates = candidates[1:]
    # A sloping spectrum is monotonic too, but it does not cover the range of the first axis.
    ranges = [np.nanquantile(values[:, index], RANGE_QUANTILES) for index in candidates]
    return [
        index
        for index, column_range in zip(candidates, ranges, strict=True)
        if np.abs(column_range - ranges[0]).max() <= MAX_RANGE_DEVIATION_FRACTION * np.ptp(ranges[0])
    ]
