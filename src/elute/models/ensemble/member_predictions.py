"""Predictions of the ensemble members before weighting and calibration, and the grid on which they are stored."""

from dataclasses import dataclass, replace

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.data.schema import Target
from elute.models.curves.monotonicity import has_falling_curves
from elute.models.curves.target_transform import TargetTransform
from elute.models.curves.time_grid import TimeGrid
from elute.models.observations import Observations
from elute.numerics.interpolation import enforce_monotonicity, interpolate_cubic


@dataclass(frozen=True, kw_only=True)
class OutputGrid:
    """The value scale and the time nodes of a target's predictions.

    Attributes
    ----------
    transform
        Bounds and link function of the target.
    time_grid
        The log time axis, or None for a scalar target.
    nodes : ndarray of shape (node_count,) or (curve_count, node_count)
        Log times at which values are stored. A scalar has one node. Forecasts have separate nodes for each curve,
        which include its given times.
    is_monotonic
        Whether curves, their limits and their samples are non-decreasing. False if training curves really fall.
    """

    transform: TargetTransform
    time_grid: TimeGrid | None
    nodes: FloatArray
    is_monotonic: bool = True

    @classmethod
    def fit(cls, observations: Observations, target: Target) -> "OutputGrid":
        """Build the grid of `target` from its training `observations`."""
        time_grid = TimeGrid.fit(observations.training_points.time) if target.is_curve else None
        return cls(
            transform=TargetTransform.fit(target, observations.value, observations.curve_index),
            time_grid=time_grid,
            nodes=np.zeros(1) if time_grid is None else time_grid.nodes,
            is_monotonic=time_grid is None or not has_falling_curves(observations.padded_curves),
        )

    @property
    def has_nodes_per_curve(self) -> bool:
        """Whether `nodes` has a row for each curve."""
        return self.nodes.ndim == 2

    def constrain_shape(self, values: FloatArray) -> FloatArray:
        """Make `values` non-decreasing along the last axis if `is_monotonic`, and otherwise return them unchanged."""
        return enforce_monotonicity(values) if self.is_monotonic else values

    def interpolate_values(self, node_values: FloatArray, curve_index: IntArray, time: FloatArray) -> FloatArray:
        """Interpolate `node_values`, of shape (curve_count, node_count), at each pair of `curve_index` and `time`."""
        if self.time_grid is None:
            return node_values[curve_index, 0]
        return interpolate_cubic(self.nodes, node_values, curve_index, self.time_grid.to_log_time(time))

    def interpolate_samples(self, node_samples: FloatArray, curve_index: IntArray, time: FloatArray) -> FloatArray:
        """Interpolate `node_samples` at each pair of `curve_index` and `time`, and clip the result to the bounds.

        `node_samples` has the shape (sample_count, curve_count, node_count), and the result (sample_count, len(time)).
        """
        sample_count, curve_count, _ = node_samples.shape
        # Each sample of each curve becomes one row, so that a single call interpolates them all.
        grid = replace(self, nodes=np.tile(self.nodes, (sample_count, 1))) if self.has_nodes_per_curve else self
        row_index = curve_index + curve_count * np.arange(sample_count)[:, None]
        return self.transform.clip_to_bounds(grid.interpolate_values(np.vstack(list(node_samples)), row_index, time))


@dataclass(frozen=True, kw_only=True)
class MemberPredictions:
    """The predictions of each ensemble member, and the inputs of the error scale model.

    Attributes
    ----------
    grid
        Nodes and link function of the arrays below.
    member_values : ndarray of shape (member_count, curve_count, node_count)
        Predictions in the unit of the target.
    baseline_predictions : ndarray of shape (baseline_count, curve_count, node_count)
        Predictions without formulation features, towards which the ensemble may be shrunk. Forecasts have none.
    error_features : ndarray of shape (error_feature_count, curve_count, node_count)
        Non-negative predictors of the absolute residual, such as the standard deviation of the members.
    nearest_neighbor_distance : ndarray of shape (curve_count,)
        Distance to the nearest training curve: between encoded features or, for a forecast, between given points.
    unseen_category_fraction : ndarray of shape (curve_count,)
        Fraction of the features whose category does not occur in the training data.
    min_upper_limit : ndarray of shape (curve_count, node_count), optional
        Values that the intervals must reach, because a late phase is possible. Only forecasts have them.
    """

    grid: OutputGrid
    member_values: FloatArray
    baseline_predictions: FloatArray
    error_features: FloatArray
    nearest_neighbor_distance: FloatArray
    unseen_category_fraction: FloatArray
    min_upper_limit: FloatArray | None = None


@dataclass(frozen=True, kw_only=True)
class FoldPredictions:
    """Member predictions together with held-out observations of the same curves.

    Attributes
    ----------
    predictions
        Predictions of members that were fitted without these observations.
    curve_index : ndarray of shape (observation_count,)
        Index of each observation's curve in `predictions`.
    time, value : ndarray of shape (observation_count,)
        Coordinates of each observation, in the units of the dataset.
    group_index : ndarray of shape (observation_count,)
        Index of each observation's group in the dataset.
    """

    predictions: MemberPredictions
    curve_index: IntArray
    time: FloatArray
    value: FloatArray
    group_index: IntArray

    def interpolate_values(self, node_values: FloatArray) -> FloatArray:
        """Interpolate `node_values`, of shape (curve_count, node_count), at the held-out observations."""
        return self.predictions.grid.interpolate_values(node_values, self.curve_index, self.time)

    def interpolate_stack(self, stack: FloatArray) -> FloatArray:
        """Apply `interpolate_values` to each array of `stack`, giving the shape (len(stack), observation_count)."""
        interpolated = np.array([self.interpolate_values(node_values) for node_values in stack])
        # An empty stack would otherwise lose its second axis.
        return interpolated.reshape(len(stack), len(self.curve_index))
