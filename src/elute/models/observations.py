"""The measurements of one target, as the arrays that models are fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elute.core.grouping import compute_group_means, compute_group_weights, factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles, Target, TargetQuantity
from elute.preprocessing.features import Features

# A curve with more sampling times is averaged in this many bins, which bounds the cost of densely logged curves.
MAX_POINTS_PER_CURVE = 48


class MassBalanceTargets(NamedTuple):
    """The targets that are an encapsulation efficiency and a drug loading. Each is None if the table has none."""

    efficiency: Target | None
    loading: Target | None


class TrainingPoints(NamedTuple):
    """The points of all curves after replicates are averaged. Each array has the shape (point_count,).

    Attributes
    ----------
    curve_index
        Row of the point's curve in `Observations.features`.
    time, value
        Coordinates of the point, in the units of the dataset.
    weight
        Sample weight with mean 1, from `compute_group_weights`.
    """

    curve_index: IntArray
    time: FloatArray
    value: FloatArray
    weight: FloatArray


def get_target_times(dataset: Dataset, target: Target) -> FloatArray:
    """Return the time of each row of `dataset`, or the placeholder 1 if `target` is a scalar."""
    if dataset.roles.time_column is None or not target.is_curve:
        return np.ones(len(dataset))
    return dataset.table[dataset.roles.time_column].to_numpy(float)


def find_efficiency_and_loading(roles: Roles) -> MassBalanceTargets:
    """Find the first efficiency and the first loading among the targets of `roles` that are bounded scalars."""
    return MassBalanceTargets(
        efficiency=_find_bounded_scalar(roles, TargetQuantity.ENCAPSULATION_EFFICIENCY),
        loading=_find_bounded_scalar(roles, TargetQuantity.LOADING),
    )


def _find_bounded_scalar(roles: Roles, quantity: TargetQuantity) -> Target | None:
    for target in roles.targets:
        if target.quantity is quantity and target.upper_bound is not None and not target.is_curve:
            return target
    return None


def get_efficiency_and_loading(dataset: Dataset) -> FloatArray:
    """Return the efficiency and loading in `dataset` as fractions, with the shape (row_count, 2); NaN if missing."""
    table = dataset.table
    fractions = np.full((len(dataset), 2), np.nan)
    for column_index, target in enumerate(find_efficiency_and_loading(dataset.roles)):
        if target is not None and target.name in table:
            fractions[:, column_index] = table[target.name] / (target.upper_bound or 1)
    return fractions


@dataclass(frozen=True, kw_only=True)
class PaddedCurves:
    """Curves with different numbers of points, as matrices with one row for each curve.

    Attributes
    ----------
    time, value : ndarray of shape (curve_count, 1 + max(point_count))
        Column 0 is the origin (0, 0). The observed points follow in order of time, and the last is repeated as padding.
    point_count : ndarray of shape (curve_count,)
        Number of observed points, which is also the column of the last one.
    """

    time: FloatArray
    value: FloatArray
    point_count: IntArray

    @classmethod
    def from_observations(cls, curve_index: IntArray, time: FloatArray, value: FloatArray) -> "PaddedCurves":
        """Arrange observations by curve, and average those at the same time.

        The arguments have the shape (observation_count,). `curve_index` must contain every integer from 0 to its
        maximum, and `time` must be positive.
        """
        sort_order = np.lexsort((time, curve_index))
        curve_index = curve_index[sort_order]
        time = time[sort_order]
        value = value[sort_order]

        column_index = _assign_columns(curve_index, time)
        column_count = column_index.max() + 1
        is_last_of_curve = np.r_[np.diff(curve_index) != 0, True]
        point_count = column_index[is_last_of_curve]
        # Cells are indices into the flattened matrix. A padding cell takes the contents of the curve's last point.
        cell_index = curve_index * column_count + column_index
        source_columns = np.minimum(np.arange(column_count), point_count[:, None])
        source_cells = source_columns + column_count * np.arange(len(point_count))[:, None]

        # Only binned curves use mean times: rounding in a mean of equal times would make them differ between curves.
        exact_times = np.zeros(len(point_count) * column_count)
        exact_times[cell_index] = time
        mean_times = compute_group_means(cell_index, time)
        is_binned = point_count == MAX_POINTS_PER_CURVE
        return cls(
            time=np.where(is_binned[:, None], mean_times[source_cells], exact_times[source_cells]),
            value=compute_group_means(cell_index, value)[source_cells],
            point_count=point_count,
        )

    def __len__(self) -> int:
        return len(self.point_count)

    @property
    def is_observed(self) -> BoolArray:
        """Mask of the cells of `time` and `value` that are neither the origin nor padding."""
        column_index = np.arange(self.time.shape[1])
        return (column_index > 0) & (column_index <= self.point_count[:, None])

    def select_window(self, curve_indices: IntArray, first_columns: IntArray, last_columns: IntArray) -> "PaddedCurves":
        """Select the origin and the points in `first_columns` to `last_columns` inclusive, of `curve_indices`."""
        column_offsets = np.arange(-1, (last_columns - first_columns).max() + 1)
        columns = np.minimum(first_columns[:, None] + column_offsets, last_columns[:, None])
        columns[:, 0] = 0
        return PaddedCurves(
            time=self.time[curve_indices[:, None], columns],
            value=self.value[curve_indices[:, None], columns],
            point_count=last_columns - first_columns + 1,
        )


def _assign_columns(curve_index: IntArray, time: FloatArray) -> IntArray:
    """Return the column in `PaddedCurves` of each observation, given sorted `curve_index` and `time`."""
    starts_point = np.r_[True, (np.diff(curve_index) != 0) | (np.diff(time) != 0)]
    point_index = np.cumsum(starts_point) - 1
    first_rows = np.searchsorted(curve_index, curve_index)
    last_rows = np.searchsorted(curve_index, curve_index, side="right") - 1
    time_rank = point_index - point_index[first_rows]
    time_count = time_rank[last_rows] + 1
    bin_index = time_rank * MAX_POINTS_PER_CURVE // time_count
    return np.where(time_count > MAX_POINTS_PER_CURVE, bin_index, time_rank) + 1


@dataclass(frozen=True, kw_only=True)
class Observations:
    """The measured values of one target, sorted by curve and time. A scalar is a curve with one point, at time 1.

    Attributes
    ----------
    features
        One row for each curve.
    dataset_curve_index, group_index, formulation_index : ndarray of shape (curve_count,)
        Index of each curve, of its group and of its formulation in the dataset.
    curve_index : ndarray of shape (observation_count,)
        Row of each observation's curve in the attributes above.
    time, value : ndarray of shape (observation_count,)
        Coordinates of each observation, in the units of the dataset.
    efficiency_and_loading : ndarray of shape (observation_count, 2)
        The fractions measured on the same row of the table, or NaN. Physics-informed estimators fit both jointly.
    """

    features: Features
    dataset_curve_index: IntArray
    group_index: IntArray
    formulation_index: IntArray
    curve_index: IntArray
    time: FloatArray
    value: FloatArray
    efficiency_and_loading: FloatArray

    @classmethod
    def from_dataset(cls, dataset: Dataset, target: Target, measured_dataset: Dataset | None = None) -> "Observations":
        """Collect the rows of `dataset` in which `target` has a value.

        If `dataset` contains efficiencies that were implied by the mass balance, pass the original as
        `measured_dataset`, so that `efficiency_and_loading` holds only measurements.
        """
        value = dataset.table[target.name].to_numpy(float)
        time = get_target_times(dataset, target)
        rows = np.flatnonzero(~np.isnan(value))
        if dataset.roles.time_column is not None and not target.is_curve:
            # A scalar is repeated on every row of its curve. Distinct values come from replicate batches, and are kept.
            curve_value_pairs = np.column_stack([dataset.curve_index, value])[rows]
            rows = rows[np.unique(curve_value_pairs, axis=0, return_index=True)[1]]
        rows = rows[np.lexsort((value[rows], time[rows], dataset.curve_index[rows]))]
        dataset_curve_index, first_indices, curve_index = np.unique(
            dataset.curve_index[rows], return_index=True, return_inverse=True
        )
        first_rows = rows[first_indices]
        return cls(
            features=Features.from_dataset(dataset).select_rows(dataset_curve_index),
            dataset_curve_index=dataset_curve_index,
            group_index=dataset.group_index[first_rows],
            formulation_index=dataset.formulation_index[first_rows],
            curve_index=curve_index,
            time=time[rows],
            value=value[rows],
            efficiency_and_loading=get_efficiency_and_loading(measured_dataset or dataset)[rows],
        )

    def __len__(self) -> int:
        return len(self.value)

    @property
    def has_nested_groups(self) -> bool:
        """Whether any group has several formulations."""
        return len(np.unique(self.formulation_index)) > len(np.unique(self.group_index))

    def select_rows(self, row_mask: BoolArray) -> "Observations":
        """Select the observations in `row_mask`. Curves without any are dropped, and the rest renumbered."""
        return self.copy_curves(np.flatnonzero(row_mask), factorize_sorted(self.curve_index[row_mask]))

    def copy_curves(self, rows: IntArray, curve_index: IntArray) -> "Observations":
        """Return the observations `rows`, which may repeat, as the curves `curve_index`. Each copies from one curve."""
        source_curves = self.curve_index[rows[find_first_rows(curve_index)]]
        return Observations(
            features=self.features.select_rows(source_curves),
            dataset_curve_index=self.dataset_curve_index[source_curves],
            group_index=self.group_index[source_curves],
            formulation_index=self.formulation_index[source_curves],
            curve_index=curve_index,
            time=self.time[rows],
            value=self.value[rows],
            efficiency_and_loading=self.efficiency_and_loading[rows],
        )

    def without_columns(self, column_mask: BoolArray) -> "Observations":
        """Return a copy without the features in `column_mask`."""
        return replace(self, features=self.features.without_columns(column_mask))

    def drop_time_zero(self) -> "Observations":
        """Drop the observations at time zero, where release is zero by definition."""
        return self.select_rows(self.time > 0)

    @cached_property
    def padded_curves(self) -> PaddedCurves:
        """The curves as matrices, with replicates averaged."""
        return PaddedCurves.from_observations(self.curve_index, self.time, self.value)

    @cached_property
    def training_points(self) -> TrainingPoints:
        """The observed points of `padded_curves`, with their sample weights."""
        is_observed = self.padded_curves.is_observed
        curve_index = np.nonzero(is_observed)[0]
        return TrainingPoints(
            curve_index=curve_index,
            time=self.padded_curves.time[is_observed],
            value=self.padded_curves.value[is_observed],
            weight=compute_group_weights(self.group_index[curve_index]),
        )
