"""Measured release curves: the input of kinetic fitting and of similarity tests.

A curve belongs to one dosage unit, such as a tablet. A profile is the set of replicate curves of one product under one
set of test conditions.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from elute.core.grouping import compute_group_means, factorize_sorted, factorize_values, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray, StringArray

LABEL_SEPARATOR = " · "
# Joins the media of a staged test: "1.2 then 6.8".
STAGE_SEPARATOR = " then "


@dataclass(frozen=True, kw_only=True, eq=False)
class CurveMetadata:
    """The identity of each curve. Every array has the shape (curve_count,).

    Attributes
    ----------
    ids
        Name of the curve.
    profile_index, profile_names
        Index and name of the curve's profile.
    unit_names
        Name of the dosage unit within its profile.
    remarks
        A problem that the source file notes for the curve, or an empty string.
    labels
        Values of the columns that identify profiles, by header.
    condition_columns
        The keys of `labels` that describe the test, and not the product.
    """

    ids: StringArray
    profile_index: IntArray
    profile_names: StringArray
    unit_names: StringArray
    remarks: StringArray
    labels: Mapping[str, StringArray]
    condition_columns: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, selection: IntArray | BoolArray) -> "CurveMetadata":
        """Return the curves in `selection`, with their profiles renumbered from 0."""
        return CurveMetadata(
            ids=self.ids[selection],
            profile_index=factorize_values(self.profile_index[selection]),
            profile_names=self.profile_names[selection],
            unit_names=self.unit_names[selection],
            remarks=self.remarks[selection],
            labels={header: values[selection] for header, values in self.labels.items()},
            condition_columns=self.condition_columns,
        )

    @property
    def has_replicates(self) -> bool:
        """Whether any profile has more than one curve."""
        return bool(self.profile_index.max() + 1 < len(self))


@dataclass(frozen=True, kw_only=True, eq=False)
class Profiles:
    """Observations of release, sorted by curve and time. Every array has the shape (observation_count,).

    Attributes
    ----------
    curves
        The identity of each curve.
    curve_index
        Index of each observation's curve in `curves`.
    time
        Sampling time, in `time_unit`.
    value
        Cumulative release, in the unit of `dose`; NaN if missing.
    sd
        Standard deviation that belongs to a mean value, or NaN.
    time_name, value_name
        Headers of the time and release columns.
    time_unit
        Unit of `time`, or None if unknown.
    dose
        The value of complete release: 1, 100 or an amount.
    source, is_simulated, notes
        Name of the input, whether it is marked as simulated, and the assumptions that were made in reading it.
    assumption
        A sentence on an assumption on which every result depends, for the headline; or an empty string.
    """

    curves: CurveMetadata = field(repr=False)
    curve_index: IntArray = field(repr=False)
    time: FloatArray = field(repr=False)
    value: FloatArray = field(repr=False)
    sd: FloatArray = field(repr=False)
    time_name: str
    time_unit: str | None
    value_name: str
    dose: float
    source: str
    is_simulated: bool
    notes: tuple[str, ...]
    assumption: str = ""

    @cached_property
    def observed_profiles(self) -> "Profiles":
        """The observations without missing values and without time zero, where release is zero by definition."""
        return self.select_rows((self.time > 0) & ~np.isnan(self.value))

    @cached_property
    def mean_profiles(self) -> "Profiles":
        """One curve for each profile: the mean and sample standard deviation of its replicates at each time."""
        observed = self.select_rows(~np.isnan(self.value))
        profile_index = observed.curves.profile_index[observed.curve_index]
        time_index = factorize_sorted(observed.time)
        # A point is one profile at one time.
        point_index = factorize_sorted(profile_index * (time_index.max(initial=0) + 1) + time_index)
        first_rows = find_first_rows(point_index)
        replicate_counts = np.bincount(point_index)
        means = compute_group_means(point_index, observed.value)
        sums_of_squares = np.bincount(point_index, (observed.value - means[point_index]) ** 2)
        variances = sums_of_squares / np.maximum(replicate_counts - 1, 1)

        first_curves = self.curves[find_first_rows(self.curves.profile_index)]
        empty_strings = np.full(len(first_curves), "")
        return replace(
            observed,
            curves=replace(
                first_curves, ids=first_curves.profile_names, unit_names=empty_strings, remarks=empty_strings
            ),
            curve_index=profile_index[first_rows],
            time=observed.time[first_rows],
            value=means,
            sd=np.where(replicate_counts > 1, np.sqrt(variances), observed.sd[first_rows]),
        )

    @property
    def table(self) -> pd.DataFrame:
        """One row for each observation, with an ``SD`` column if any observation has one."""
        columns = {"id": self.curves.ids[self.curve_index], self.time_name: self.time, self.value_name: self.value}
        if not np.isnan(self.sd).all():
            columns["SD"] = self.sd
        return pd.DataFrame(columns)

    def format_time(self, time: float) -> str:
        """Return `time` with the time unit of these profiles, for messages."""
        return format_time(time, self.time_unit)

    def select_curves(self, curve_mask: BoolArray) -> "Profiles":
        """Return the curves where `curve_mask` is true, renumbered from 0."""
        selected = self.select_rows(curve_mask[self.curve_index])
        new_curve_indices = np.cumsum(curve_mask) - 1
        return replace(selected, curves=self.curves[curve_mask], curve_index=new_curve_indices[selected.curve_index])

    def select_rows(self, row_mask: BoolArray) -> "Profiles":
        """Return the observations where `row_mask` is true. All curves remain, even without observations."""
        return replace(
            self,
            curve_index=self.curve_index[row_mask],
            time=self.time[row_mask],
            value=self.value[row_mask],
            sd=self.sd[row_mask],
        )


def format_time(time: float, time_unit: str | None) -> str:
    """Return `time` as in "30 min", or as in "time 30" without a `time_unit`."""
    return f"{time:g} {time_unit}" if time_unit else f"time {time:g}"
