"""The result of `elute.trace`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elute.assay.run_labels import find_descriptor_headers
from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.core.typing import FloatArray, IntArray, StringArray
from elute.data.traces import Traces, downsample_trace, format_row_labels

FRACTION_RELEASED_COLUMN = "Fraction released"
PULSE_COLUMN = "Pulse"
# Finer than any fluorimeter's noise, and keeps written tables short.
FRACTION_DECIMALS = 6
# Limits the size of the table of means, at a resolution finer than a figure shows.
MAX_MEAN_POINTS = 2_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Trace(Result):
    """Fluorescence runs converted to the cumulative fraction released. Times are in the unit of the input.

    Attributes
    ----------
    table : DataFrame
        One row for each reading before lysis, with the fraction released. ``result[column]`` reads one column.
    pulses, per_pulse, means : DataFrame
        The release in each pulse of each run, its mean over replicates, and the mean curves.
    raw : Traces
        The readings as they were read.
    released : Traces
        The fractions released before lysis, with the pulses of each run.
    runs : DataFrame
        One row for each run: ``run``, ``baseline``, ``plateau``, ``lysis`` (a time), ``n_pulses``, ``first_pulse``
        (a time) and ``final_release`` (a fraction).
    notes : tuple of str
        Assumptions and warnings.
    """

    raw: Traces
    released: Traces
    runs: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def is_simulated(self) -> bool:
        """Whether the input is labeled as simulated data."""
        return self.raw.is_simulated

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each reading before lysis: its run's labels, time, fraction released and pulse number."""
        released = self.released
        table = released.run_labels.iloc[released.run_index].reset_index(drop=True)
        table[released.time_name] = released.time
        table[FRACTION_RELEASED_COLUMN] = released.value.round(FRACTION_DECIMALS)
        pulses_by_run = released.recorded_pulses or []
        if any(len(pulses) for pulses in pulses_by_run):
            table[PULSE_COLUMN] = np.concatenate(
                [_get_pulse_numbers(pulses, times) for pulses, (times, _) in zip(pulses_by_run, released, strict=True)]
            )
        return add_simulated_column(table, self.is_simulated)

    @cached_property
    def pulses(self) -> pd.DataFrame:
        """One row for each run and pulse, with the release from its start to the end of the following pause."""
        rows = []
        for run_index, pulses in enumerate(self.released.recorded_pulses or []):
            times, fractions = self.released.get_run(run_index)
            pause_ends = np.r_[pulses[1:, 0], times[-1]]
            previous_fraction = 0.0
            for pulse_index, (pulse_start, pulse_end) in enumerate(pulses):
                fraction = _estimate_level_after_pulse(times, fractions, pulse_end, pause_ends[pulse_index])
                rows.append(
                    {
                        "run": self.released.run_names[run_index],
                        "set": self._replicate_set_names[run_index],
                        "pulse": pulse_index + 1,
                        "start": pulse_start,
                        "end": min(pulse_end, times[-1]),
                        "released": fraction - previous_fraction,
                        "cumulative": fraction,
                    }
                )
                previous_fraction = fraction
        return pd.DataFrame(rows)

    @cached_property
    def per_pulse(self) -> pd.DataFrame:
        """One row for each set of replicates and pulse, with the mean and SD of `pulses` across the runs."""
        if not len(self.pulses):
            return pd.DataFrame()
        summary = self.pulses.groupby(["set", "pulse"], sort=False).agg(
            n=("released", "count"),
            released=("released", "mean"),
            sd=("released", "std"),
            cumulative=("cumulative", "mean"),
            cumulative_sd=("cumulative", "std"),
        )
        return summary.reset_index()

    @cached_property
    def means(self) -> pd.DataFrame:
        """Mean and SD over time for each set of replicates, with the first pulses of its runs aligned."""
        set_names = self._replicate_set_names
        start_times = self.runs["first_pulse"]
        time_offsets = (start_times - start_times.groupby(set_names).transform("median")).fillna(0).to_numpy()
        set_tables = []
        for set_name in dict.fromkeys(set_names):
            run_indices = np.flatnonzero(set_names == set_name)
            times, _ = downsample_trace(*self.released.get_run(run_indices[0]), MAX_MEAN_POINTS)
            fractions = pd.DataFrame(
                [
                    np.interp(times + time_offsets[run_index], *self.released.get_run(run_index), right=np.nan)
                    for run_index in run_indices
                ]
            )
            statistics = {"n": fractions.count(), "mean": fractions.mean(), "sd": fractions.std()}
            set_tables.append(pd.DataFrame({"set": set_name, "time": times, **statistics}))
        return pd.concat(set_tables, ignore_index=True).dropna(subset="mean")

    def to_dict(self) -> dict[str, Any]:
        """Return the summaries as JSON-compatible values, as the command line prints them."""
        return to_json_compatible(
            {
                "source": self.raw.source,
                "simulated": self.is_simulated,
                "runs": self.runs,
                "pulses": self.pulses,
                "per_pulse": self.per_pulse,
                "notes": self.notes,
            }
        )

    @cached_property
    def _replicate_set_names(self) -> StringArray:
        """Name of each run's set of replicates, which are the runs that differ only in their identifiers."""
        run_labels = self.raw.run_labels
        headers = [
            header
            for header in find_descriptor_headers(run_labels)
            if run_labels[header].nunique() > 1 or header == self.raw.power_column
        ]
        return np.array([label or "All runs" for label in format_row_labels(run_labels[headers])])


def _get_pulse_numbers(pulses: FloatArray, times: FloatArray) -> IntArray:
    """Return the number, from 1, of the one of `pulses` that contains each of `times`; 0 between pulses."""
    passed_edge_counts = np.searchsorted(pulses.ravel(), times, "right")
    return np.where(passed_edge_counts % 2, (passed_edge_counts + 1) // 2, 0)


def _estimate_level_after_pulse(times: FloatArray, fractions: FloatArray, pulse_end: float, pause_end: float) -> float:
    """Return the median of `fractions` over the second half of a pause, by when the detector's lag has decayed."""
    window_start = pause_end - max(pause_end - pulse_end, 0) / 2
    pause_fractions = fractions[(times >= window_start) & (times <= pause_end)]
    if len(pause_fractions):
        return float(np.median(pause_fractions))
    return float(np.interp(pause_end, times, fractions))
