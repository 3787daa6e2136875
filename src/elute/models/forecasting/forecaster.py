"""The ensemble members that continue a curve from its given points.

In order, the five members are:

1. Trees that were trained on truncated training curves.
2. The training curves that match best when scaled in time.
3. The prior, scaled in time to match.
4. The prior plus its residual at the origin, which decays exponentially in log time.
5. A transition from member 1 at the origin to member 4, with the same decay.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elute.core.arrays import compute_trimmed_mean, select_evenly_spaced_indices
from elute.core.grouping import compute_group_weights
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.estimators.trees import TreeEnsemble
from elute.models.curves.time_grid import TimeGrid
from elute.models.ensemble.member_predictions import MemberPredictions, OutputGrid
from elute.models.ensemble.members import BaseModels
from elute.models.forecasting.contradiction import discount_prior
from elute.models.forecasting.features import PartialCurveFeatures
from elute.models.forecasting.late_phase import compute_late_phase_limit, find_late_phase_time
from elute.models.forecasting.time_scaling import (
    MATCH_TOLERANCE,
    ReferenceCurves,
    forecast_from_analogs,
    forecast_from_scaled_prior,
)
from elute.models.forecasting.trees import fit_forecast_trees, forecast_per_tree
from elute.models.observations import Observations, PaddedCurves
from elute.models.uncertainty.calibration import CalibratedCurves, EnsembleCalibrator
from elute.numerics.interpolation import resample_curves, smooth_curves
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features

# Heuristic weights of the five members, towards which the fitted weights are regularized.
FORECAST_PRIOR_WEIGHTS = np.array([0.4, 0.1, 0.2, 0.05, 0.25])
# The member that follows the given points, with little weight on the features.
ANALOG_MEMBER_INDEX = 1
# Heuristic: the distance in log time over which the residual at the origin decays by the factor e.
RESIDUAL_DECAY_LOG_TIME = 1.5
# Heuristic: the distance in log time from a given point over which a contradiction widens the interval.
CONTRADICTION_RECOVERY_LOG_TIME = 0.4
# Fraction of the trees that is dropped at each end, which makes their mean robust to outlying leaves.
TREE_TRIM_FRACTION = 0.17
# Bounds the size of a saved model and the cost of matching.
MAX_REFERENCE_CURVES = 250
# Heuristic: damps the Weibull exponent with which a reference curve is continued beyond its last measurement.
REFERENCE_EXTRAPOLATION_DAMPING = 0.6
# A grid node this close to a given time in log time is dropped, because it would make the spline steep between them.
MIN_NODE_SPACING = 0.08
# Log times that differ by less are the same time, such as those of padding columns.
LOG_TIME_TOLERANCE = 1e-8
# Slope in log time that is added to the prior, to make it strictly increasing and so invertible.
MIN_PRIOR_SLOPE = 0.01


class _ForecastNodes(NamedTuple):
    """The nodes of each forecast. All arrays have the shape (curve_count, node_count).

    Attributes
    ----------
    log_times, times
        Strictly ascending nodes, in log time and in the time unit of the training data.
    is_future
        Whether the node is after the origin.
    is_padding
        Whether the node only gives the rows equal length. Every row ends with at least one such node.
    """

    log_times: FloatArray
    times: FloatArray
    is_future: BoolArray
    is_padding: BoolArray


class _TreeForecast(NamedTuple):
    """The trimmed mean of the trees, and their SD on the link scale, each of shape (curve_count, node_count)."""

    mean: FloatArray
    link_sd: FloatArray


@dataclass(frozen=True, kw_only=True)
class Forecaster:
    """The fitted parts of the forecast members.

    Attributes
    ----------
    grid, encoder
        The output grid and the feature encoder of the target's base models.
    trees
        Predict the residual of an initial forecast; see `fit_forecast_trees`.
    reference_curves, reference_features, reference_weights
        The templates of the analog forecast; see `ReferenceCurves`.
    late_phase_time
        Typical half time of the training curves that have a late phase, or None if few have one.
    """

    grid: OutputGrid
    encoder: Encoder
    trees: TreeEnsemble
    reference_curves: FloatArray
    reference_features: FloatArray
    reference_weights: FloatArray
    late_phase_time: float | None = None

    @classmethod
    def fit(cls, observations: Observations, base_models: BaseModels, seed: int) -> "Forecaster | None":
        """Fit to the `observations` on which `base_models` were trained. Return None if no curve has two points."""
        curves = observations.padded_curves
        eligible_curves = np.flatnonzero(curves.point_count > 1)
        if base_models.grid.time_grid is None or not len(eligible_curves):
            return None
        encoded_features = base_models.encoder.transform(observations.features)
        reference_indices = eligible_curves[select_evenly_spaced_indices(len(eligible_curves), MAX_REFERENCE_CURVES)]
        reference_curves = _build_reference_curves(curves, reference_indices, base_models.grid)
        reference_weights = compute_group_weights(observations.group_index[reference_indices])
        return cls(
            grid=base_models.grid,
            encoder=base_models.encoder,
            trees=fit_forecast_trees(observations, encoded_features, base_models.grid, seed),
            reference_curves=reference_curves,
            reference_features=encoded_features[reference_indices],
            reference_weights=reference_weights,
            late_phase_time=find_late_phase_time(reference_curves, reference_weights, base_models.grid.time_grid),
        )

    def predict_members(
        self, features: Features, prior: CalibratedCurves, rows: IntArray, given: PaddedCurves
    ) -> MemberPredictions:
        """Continue each of the curves `given` with every member.

        Parameters
        ----------
        features, prior
            Formulation features, and the predictions from them alone.
        rows : ndarray of shape (len(given),)
            Row of each given curve in `features` and `prior`.
        given
            The measured points, in the units of the training data.

        Returns
        -------
        MemberPredictions
            Curves in the unit of the target that pass through the given points, once the grid has constrained those.
        """
        transform = self.grid.transform
        time_grid = self._time_grid
        partial_curves = PartialCurveFeatures.from_curves(given, self.grid)
        encoded_features = self.encoder.transform(features)[rows]
        prior_values = prior.center[rows] / transform.plateau
        nodes = _build_forecast_nodes(partial_curves, time_grid)
        last_values = partial_curves.last_value[:, None]
        origin_log_times = partial_curves.last_log_time[:, None]

        tree_forecast = self._forecast_with_trees(partial_curves, encoded_features, nodes)
        references = ReferenceCurves(
            values=self.reference_curves, features=self.reference_features, weights=self.reference_weights
        )
        analog_forecast = forecast_from_analogs(references, partial_curves, encoded_features, nodes.times, time_grid)
        scaled_prior = forecast_from_scaled_prior(prior_values, partial_curves, nodes.times, time_grid)
        decay = np.exp(-np.maximum(nodes.log_times - origin_log_times, 0) / RESIDUAL_DECAY_LOG_TIME)
        origin_residuals = last_values - resample_curves(time_grid.nodes, prior_values, origin_log_times)
        corrected_prior = resample_curves(time_grid.nodes, prior_values, nodes.log_times) + decay * origin_residuals
        transition = corrected_prior + decay * (tree_forecast.mean - corrected_prior)

        members = [tree_forecast.mean, analog_forecast.mean, scaled_prior, corrected_prior, transition]
        future_values = self.grid.constrain_shape(np.where(nodes.is_future, members, last_values))
        future_values = np.clip(future_values, last_values if self.grid.is_monotonic else 0, 1)
        past_values = _interpolate_along_prior(partial_curves, prior_values, nodes.log_times, time_grid)
        member_values = transform.plateau * np.where(nodes.is_future, future_values, past_values)
        error_features = self._build_error_features(
            member_values,
            partial_curves,
            nodes,
            tree_sd=tree_forecast.link_sd,
            analog_sd=analog_forecast.standard_deviation,
            prior_error_scale=prior.error_scale[rows],
        )
        # The prior's error scale already reflects unusual features, so this distance measures only unusual points.
        # The constant keeps relative distances moderate when every held-out curve had an exact match.
        distance = analog_forecast.nearest_distance + partial_curves.max_monotonic_correction / 2 + MATCH_TOLERANCE
        min_upper_limit = None
        if self.late_phase_time is not None:
            prior_error_scales = prior.error_scale[rows, : -len(time_grid.tail_offsets)].mean(axis=1)
            min_upper_limit = transform.plateau * compute_late_phase_limit(
                partial_curves, nodes.times, self.late_phase_time, prior_error_scales
            )
        return MemberPredictions(
            grid=replace(self.grid, nodes=nodes.log_times),
            member_values=member_values,
            baseline_predictions=member_values[:0],
            error_features=error_features,
            nearest_neighbor_distance=distance,
            unseen_category_fraction=np.zeros(len(rows)),
            min_upper_limit=min_upper_limit,
        )

    @property
    def _time_grid(self) -> TimeGrid:
        assert self.grid.time_grid is not None, "Only curves are forecast."
        return self.grid.time_grid

    def _forecast_with_trees(
        self, partial_curves: PartialCurveFeatures, encoded_features: FloatArray, nodes: _ForecastNodes
    ) -> _TreeForecast:
        """Forecast `partial_curves` at the future `nodes`. Earlier nodes take the last given value."""
        transform = self.grid.transform
        curve_index, node_index = np.nonzero(nodes.is_future & ~nodes.is_padding)
        times = nodes.times[curve_index, node_index]
        tree_values = forecast_per_tree(
            self.trees, partial_curves, encoded_features, curve_index, times, self._time_grid
        )
        mean = np.broadcast_to(partial_curves.last_value[:, None], nodes.times.shape).copy()
        mean[curve_index, node_index] = compute_trimmed_mean(tree_values, TREE_TRIM_FRACTION)
        final_values = np.take_along_axis(mean, (~nodes.is_padding).sum(axis=1, keepdims=True) - 1, axis=1)
        padding_values = mean.max(axis=1, keepdims=True) if self.grid.is_monotonic else final_values
        mean = np.where(nodes.is_padding, padding_values, mean)
        link_sd = np.zeros(nodes.times.shape)
        link_sd[curve_index, node_index] = transform.apply_link(transform.plateau * tree_values).std(axis=1)
        return _TreeForecast(mean=smooth_curves(mean), link_sd=link_sd)

    def _build_error_features(
        self,
        member_values: FloatArray,
        partial_curves: PartialCurveFeatures,
        nodes: _ForecastNodes,
        *,
        tree_sd: FloatArray,
        analog_sd: FloatArray,
        prior_error_scale: FloatArray,
    ) -> FloatArray:
        """Stack the predictors of the error of `member_values`, as in `MemberPredictions.error_features`.

        `tree_sd` and `analog_sd` are given at `nodes`, and `prior_error_scale` at the nodes of the time grid.
        """
        transform = self.grid.transform
        link_values = transform.apply_link(member_values)
        last_link_values = transform.apply_link(transform.plateau * partial_curves.last_value[:, None])
        predicted_change = np.abs(link_values.mean(axis=0) - last_link_values) * nodes.is_future
        # The prior's error vanishes at a given time, and recovers with the distance from the nearest one.
        prior_error = resample_curves(self._time_grid.nodes, prior_error_scale, nodes.log_times)
        remaining_prior_error = _compute_recovery(nodes.log_times, partial_curves.log_times) * prior_error
        # Saved coefficients refer to these features by index.
        return np.array(
            [
                smooth_curves(tree_sd) * nodes.is_future,
                smooth_curves(analog_sd) * nodes.is_future,
                link_values.std(axis=0),
                predicted_change,
                remaining_prior_error * nodes.is_future,
                remaining_prior_error * ~nodes.is_future,
                transform.compute_link_sensitivity(member_values.mean(axis=0)),
            ]
        )


def calibrate_forecasts(
    calibrator: EnsembleCalibrator,
    predictions: MemberPredictions,
    prior: CalibratedCurves,
    given: PaddedCurves,
    discrepancies: FloatArray,
) -> CalibratedCurves:
    """Combine the member `predictions` for the curves `given`, and adjust the result by their agreement with `prior`.

    `prior` and `discrepancies`, which are from `compute_discrepancies`, have a row for each of `given`.
    """
    time_grid = prior.grid.time_grid
    assert time_grid is not None, "Only curves are forecast."
    forecasts = calibrator.calibrate_predictions(predictions).limit_error_scale(prior)
    recovery = _compute_recovery(
        predictions.grid.nodes, time_grid.to_log_time(given.time), CONTRADICTION_RECOVERY_LOG_TIME
    )
    return discount_prior(forecasts, prior, discrepancies, predictions.member_values[ANALOG_MEMBER_INDEX], recovery)


def _compute_recovery(log_times: FloatArray, given_log_times: FloatArray, length_scale: float = 1.0) -> FloatArray:
    """Compute, at `log_times`, a factor that rises from 0 to 1 with the distance from the nearest given point."""
    distances = np.abs(log_times[:, :, None] - given_log_times[:, None, 1:]).min(axis=2)
    return -np.expm1(-distances / length_scale)


def _build_reference_curves(curves: PaddedCurves, curve_indices: IntArray, grid: OutputGrid) -> FloatArray:
    """Evaluate the `curves` at `curve_indices` at all nodes of `grid`, as fractions of its plateau."""
    time_grid = grid.time_grid
    assert time_grid is not None, "Only curves are forecast."
    selected_curves = curves.select_window(
        curve_indices, np.ones_like(curve_indices), curves.point_count[curve_indices]
    )
    references = PartialCurveFeatures.from_curves(selected_curves, grid)
    times = time_grid.from_log_time(time_grid.nodes)
    interpolated = resample_curves(references.log_times, references.values, time_grid.nodes)
    extrapolated = references.extrapolate_weibull(
        np.arange(len(curve_indices))[:, None], times, damping=REFERENCE_EXTRAPOLATION_DAMPING
    )
    # A curve that ends below its peak keeps its last value.
    ends_at_peak = references.values[:, -1:] >= references.values.max(axis=1, keepdims=True)
    return np.where((times > references.last_time[:, None]) & ends_at_peak, extrapolated, interpolated)


def _build_forecast_nodes(partial_curves: PartialCurveFeatures, time_grid: TimeGrid) -> _ForecastNodes:
    """Merge the given times of each of `partial_curves` with the nodes of `time_grid` that are far enough away."""
    given_log_times = partial_curves.log_times
    is_too_close = np.abs(time_grid.nodes[:, None] - given_log_times[:, None]).min(axis=2) < MIN_NODE_SPACING
    is_duplicate = np.diff(given_log_times, prepend=-1.0) < LOG_TIME_TOLERANCE
    # Dropped nodes are set to infinity, which sorts them to the end of their row.
    grid_nodes = np.where(is_too_close, np.inf, time_grid.nodes)
    given_nodes = np.where(is_duplicate, np.inf, given_log_times)
    merged_nodes = np.sort(np.hstack([grid_nodes, given_nodes]))
    is_padding = np.isinf(merged_nodes)
    last_nodes = np.where(is_padding, 0, merged_nodes).max(axis=1, keepdims=True)
    node_count = (~is_padding).sum(axis=1).max() + 1
    log_times = np.where(is_padding, last_nodes + is_padding.cumsum(axis=1), merged_nodes)[:, :node_count]
    return _ForecastNodes(
        log_times=log_times,
        times=time_grid.from_log_time(log_times),
        is_future=log_times > partial_curves.last_log_time[:, None],
        is_padding=is_padding[:, :node_count],
    )


def _interpolate_along_prior(
    partial_curves: PartialCurveFeatures, prior_values: FloatArray, log_times: FloatArray, time_grid: TimeGrid
) -> FloatArray:
    """Interpolate `partial_curves` at `log_times`, linearly in `prior_values` so that the result has their shape."""
    # Adding back twice each decrease gives the total variation, which increases even where the prior falls.
    decreases = np.maximum(-np.diff(prior_values, prepend=0), 0).cumsum(axis=1)
    abscissas = prior_values + 2 * decreases + MIN_PRIOR_SLOPE * time_grid.nodes
    given_abscissas = resample_curves(time_grid.nodes, abscissas, partial_curves.log_times)
    query_abscissas = resample_curves(time_grid.nodes, abscissas, log_times)
    return resample_curves(given_abscissas, partial_curves.values, query_abscissas)
