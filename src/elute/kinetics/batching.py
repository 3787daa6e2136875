"""Grouping of curves into padded matrices, which the solver fits at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.profiles import Profiles
from elute.kinetics.weighting import compute_weights

# Enough readings to outweigh the interpreter's overhead, and few enough for the processor's cache.
MAX_BATCH_CELLS = 40_000
# Heuristic limit on padding: a batch has at most this many cells for each reading, plus the allowance.
MAX_CELLS_PER_READING = 1.2
PADDING_ALLOWANCE = 1_000
# One round of the lag search fits at most this many sampling intervals of a curve, which bounds its memory.
MAX_LAG_INTERVALS_PER_ROUND = 24
# A reading at exactly the limit must not exceed it by the rounding error of dividing by the dose.
RELEASE_TOLERANCE = 1e-12


@dataclass(frozen=True, kw_only=True)
class CurveBatch:
    """Curves as the columns of matrices, in order of time. Padding repeats the last reading, with zero weight.

    Attributes
    ----------
    time : ndarray of shape (readings, curves)
        Sampling times after zero, in the user's unit.
    release : ndarray of shape (readings, curves)
        Fraction of the dose released.
    weight : ndarray of shape (readings, curves)
        Least-squares weights.
    """

    time: FloatArray
    release: FloatArray
    weight: FloatArray

    @property
    def curve_count(self) -> int:
        """Number of curves."""
        return self.time.shape[1]

    @cached_property
    def reading_counts(self) -> IntArray:
        """Number of readings of each curve."""
        return (self.weight > 0).sum(axis=0)

    @cached_property
    def distinct_time_counts(self) -> IntArray:
        """Number of distinct sampling times of each curve."""
        return ((self.weight > 0) & (np.diff(self.time, axis=0, prepend=0) > 0)).sum(axis=0)

    @cached_property
    def total_sum_of_squares(self) -> FloatArray:
        """Weighted sum of squares of each curve about its mean."""
        mean = (self.weight * self.release).sum(axis=0) / self.weight.sum(axis=0)
        return (self.weight * (self.release - mean) ** 2).sum(axis=0)

    @cached_property
    def half_maximum_time(self) -> FloatArray:
        """The first sampling time at which each curve has reached half its maximum."""
        is_past_half = self.release >= 0.5 * self.release.max(axis=0)
        return self.time[is_past_half.argmax(axis=0), np.arange(self.curve_count)]

    def select_curves(self, curve_mask: BoolArray) -> "CurveBatch":
        """Return the curves for which `curve_mask` is true."""
        return CurveBatch(
            time=self.time.compress(curve_mask, axis=1),
            release=self.release.compress(curve_mask, axis=1),
            weight=self.weight.compress(curve_mask, axis=1),
        )

    def truncate_at_release(self, max_release: float) -> "CurveBatch":
        """Give zero weight to the readings of each curve from the first that exceeds `max_release`."""
        is_kept = np.maximum.accumulate(self.release, axis=0) <= max_release + RELEASE_TOLERANCE
        return CurveBatch(time=self.time, release=self.release * is_kept, weight=self.weight * is_kept)


class IndexedBatch(NamedTuple):
    """A batch, with the index that each of its curves has in the profiles."""

    curve_indices: IntArray
    batch: CurveBatch


def iterate_batches(profiles: Profiles, weighting: str, lag_start_count: int = 0) -> Iterator[IndexedBatch]:
    """Yield the curves of `profiles` that have readings, in batches of similar length.

    Parameters
    ----------
    profiles
        The curves.
    weighting
        A key of `WEIGHTING_EXPONENTS`.
    lag_start_count
        `Law.lag_start_count`. The lag search copies a curve for each start, so its batches are smaller.
    """
    readings = profiles.observed_profiles
    release = readings.value / readings.dose
    weights = compute_weights(readings, weighting)
    reading_counts = np.bincount(readings.curve_index, minlength=len(readings.curves))
    first_rows = np.cumsum(reading_counts) - reading_counts

    empty_curve_count = (reading_counts == 0).sum()
    remaining_curves = np.argsort(reading_counts, kind="stable")[empty_curve_count:]
    while len(remaining_curves):
        batch_size = _choose_batch_size(reading_counts[remaining_curves[:MAX_BATCH_CELLS]], lag_start_count)
        curve_indices = remaining_curves[:batch_size]
        remaining_curves = remaining_curves[batch_size:]

        lengths = reading_counts[curve_indices]
        reading_indices = np.arange(lengths[-1])[:, None]
        rows = first_rows[curve_indices] + np.minimum(reading_indices, lengths - 1)
        is_reading = reading_indices < lengths
        batch = CurveBatch(time=readings.time[rows], release=release[rows], weight=weights[rows] * is_reading)
        yield IndexedBatch(curve_indices, batch)


def _choose_batch_size(lengths: IntArray, lag_start_count: int) -> int:
    """Return how many of the curves with the ascending `lengths` form the next batch; at least one."""
    cell_counts = lengths * np.arange(1, len(lengths) + 1)
    # About half of the intervals are expected to remain candidates for the lag.
    lag_interval_counts = np.minimum(lengths, MAX_LAG_INTERVALS_PER_ROUND) / 2
    copy_counts = np.maximum(lag_start_count * lag_interval_counts, 1)
    is_small_enough = cell_counts * copy_counts <= MAX_BATCH_CELLS
    is_dense_enough = cell_counts <= MAX_CELLS_PER_READING * np.cumsum(lengths) + PADDING_ALLOWANCE
    first_rejected_index = int(np.argmin(np.r_[is_small_enough & is_dense_enough, False]))
    return max(first_rejected_index, 1)
