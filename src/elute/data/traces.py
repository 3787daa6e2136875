"""Densely sampled signals, such as those of a fluorimeter."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from elute.core.grouping import compute_group_means
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.profiles import LABEL_SEPARATOR

# Heuristic: this quantile is near the maximum of the signal, but below isolated spikes.
ROBUST_MAXIMUM_QUANTILE = 0.999
# The quantile is taken over a subsample of at most this size, which bounds its cost.
MAX_QUANTILE_POINTS = 50_000
# Heuristics that separate release from raw fluorescence: release does not far exceed 100%, and starts near zero.
MAX_RELEASE_PERCENT = 150
MAX_INITIAL_FRACTION = 0.25


@dataclass(frozen=True, kw_only=True, eq=False)
class Traces:
    """The signal of one or more runs, as points that are sorted by run and time.

    Attributes
    ----------
    run_labels
        One row of labels for each run.
    run_names
        Display name of each run.
    run_index, time, value
        The run, time and signal of each point, of shape (point_count,).
    time_name, value_name
        Headers of the time and the signal.
    power_column
        The column of `run_labels` that holds the power of the source, or None.
    recorded_pulses
        For each run, the start and end times of its pulses, of shape (pulse_count, 2); None unless the file records
        them for every run.
    source, is_simulated, notes
        Name of the input, whether it is marked as simulated, and the assumptions that were made in reading it.
    """

    run_labels: pd.DataFrame = field(repr=False)
    run_names: list[str] = field(repr=False)
    run_index: IntArray = field(repr=False)
    time: FloatArray = field(repr=False)
    value: FloatArray = field(repr=False)
    time_name: str
    value_name: str
    power_column: str | None
    recorded_pulses: list[FloatArray] | None = field(repr=False)
    source: str
    is_simulated: bool
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.run_labels)

    def __iter__(self) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Iterate over the times and values of each run."""
        return map(self.get_run, range(len(self)))

    @cached_property
    def run_offsets(self) -> IntArray:
        """Index of the first point of each run, followed by the total point count."""
        return np.searchsorted(self.run_index, np.arange(len(self) + 1))

    @cached_property
    def robust_maximum(self) -> float:
        """The maximum of the signal, ignoring spikes."""
        stride = len(self.value) // MAX_QUANTILE_POINTS + 1
        return float(np.quantile(self.value[::stride], ROBUST_MAXIMUM_QUANTILE))

    @property
    def is_release(self) -> bool:
        """Whether the signal appears to be release, and not raw fluorescence."""
        if not self.robust_maximum <= MAX_RELEASE_PERCENT:
            return False
        initial_values = self.value[self.run_offsets[:-1]]
        return bool(np.median(np.abs(initial_values)) <= MAX_INITIAL_FRACTION * self.robust_maximum)

    def get_run(self, run_index: int | np.integer) -> tuple[FloatArray, FloatArray]:
        """Return the times and values of the run at `run_index`."""
        points = slice(*self.run_offsets[run_index : run_index + 2])
        return self.time[points], self.value[points]

    def select_points(self, point_mask: BoolArray) -> "Traces":
        """Return the points where `point_mask` is true. All runs remain, even without points."""
        return replace(
            self, run_index=self.run_index[point_mask], time=self.time[point_mask], value=self.value[point_mask]
        )


def format_row_labels(table: pd.DataFrame) -> list[str]:
    """Return a label for each row of `table`, which joins its values."""
    return [LABEL_SEPARATOR.join(map(_format_label, row)) for row in table.to_numpy(object)]


def downsample_trace(time: FloatArray, value: FloatArray, max_point_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the means of `time` and `value` in at most `max_point_count` bins of consecutive points."""
    point_count = len(time)
    bin_index = np.arange(point_count) * min(max_point_count, point_count) // point_count
    return compute_group_means(bin_index, time), compute_group_means(bin_index, value)


def _format_label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
