"""Calibrated predictions, and the calibrator that computes them from the predictions of the ensemble members."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.models.ensemble.member_predictions import FoldPredictions, MemberPredictions, OutputGrid
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.uncertainty.conformal import ConformalCalibration
from elute.models.uncertainty.error_scale import ONE_SIDED_RESIDUAL_QUANTILE, ErrorScaleModel
from elute.numerics.interpolation import resample_curves

# Names of the rows of `CalibratedCurves.compute_interval`.
INTERVAL_COLUMNS = ("predicted", "lower", "upper")
# Error scales with different conformal quantiles are converted so that their intervals agree at this level.
REFERENCE_LEVEL = 0.9
# Heuristic: above this relative distance, the given points of a forecast are unlike every training curve.
MAX_FORECAST_DISTANCE = 1.5
# The error scale of such a forecast in link units. It is about half of the dose at the midpoint of a curve.
UNINFORMATIVE_ERROR_SCALE = 0.6
# Prevents division by a multiplier or a distance that is zero.
MIN_DIVISOR = 1e-9


@dataclass(frozen=True, kw_only=True)
class CalibratedCurves:
    """Point predictions with a calibrated error scale. A scalar is a curve with one node.

    The interval at a level is invert_link(link(center) ± multiplier(level) * error_scale).

    Attributes
    ----------
    grid
        Nodes and link function.
    center : ndarray of shape (curve_count, node_count)
        Point predictions in the unit of the target.
    error_scale : ndarray of shape (curve_count, node_count)
        Magnitude of the residual on the link scale.
    calibration
        The multiplier for each level.
    relative_distance : ndarray of shape (curve_count,)
        Nearest-neighbor distance divided by its maximum over the held-out curves. Above 1, the model extrapolates.
    upper_error_scale : ndarray of shape (curve_count, node_count), optional
        Replaces `error_scale` above `center`, if the errors are skewed.
    """

    grid: OutputGrid
    center: FloatArray
    error_scale: FloatArray
    calibration: ConformalCalibration
    relative_distance: FloatArray
    upper_error_scale: FloatArray | None = None

    @property
    def reference_multiplier(self) -> float:
        """The pointwise multiplier at `REFERENCE_LEVEL`."""
        return float(self.calibration.pointwise.get_multiplier(REFERENCE_LEVEL))

    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        """Compute prediction intervals.

        Parameters
        ----------
        curve_index, time : ndarray of shape (row_count,)
            Curve and time of each prediction.
        level
            Coverage probability.
        whole_curve
            Whether `level` applies to all times of a curve simultaneously, and not to each separately.

        Returns
        -------
        ndarray of shape (3, row_count)
            Predictions, lower limits and upper limits in the unit of the target.
        """
        quantiles = self.calibration.simultaneous if whole_curve else self.calibration.pointwise
        multiplier = float(quantiles.get_multiplier(level))
        center = self.grid.interpolate_values(self.center, curve_index, time)
        lower = self.grid.interpolate_values(self.compute_limit_curves(-multiplier), curve_index, time)
        upper = self.grid.interpolate_values(self.compute_limit_curves(multiplier), curve_index, time)
        # The three splines are interpolated separately, so they can cross between nodes.
        interval = np.array([center, np.minimum(lower, center), np.maximum(upper, center)])
        return self.grid.transform.clip_to_bounds(interval)

    def select_curves(self, rows: IntArray) -> "CalibratedCurves":
        """Return the predictions of the curves `rows`."""
        return replace(
            self,
            grid=replace(self.grid, nodes=self.grid.nodes[rows]) if self.grid.has_nodes_per_curve else self.grid,
            center=self.center[rows],
            error_scale=self.error_scale[rows],
            relative_distance=self.relative_distance[rows],
            upper_error_scale=None if self.upper_error_scale is None else self.upper_error_scale[rows],
        )

    def compute_limit_curves(self, multiplier: float) -> FloatArray:
        """Compute the limits at the nodes: lower if `multiplier` is negative, and otherwise upper.

        If release does not decrease, a lower limit also holds at later times, and an upper limit at earlier times.
        """
        error_scale = self.error_scale if multiplier < 0 or self.upper_error_scale is None else self.upper_error_scale
        limits = self._shift_center(multiplier * error_scale)
        if not self.grid.is_monotonic:
            return limits
        if multiplier < 0:
            return np.maximum.accumulate(limits, axis=1)
        return np.minimum.accumulate(limits[:, ::-1], axis=1)[:, ::-1]

    def with_shifted_center(self, multipliers: FloatArray, scale_factors: FloatArray) -> "CalibratedCurves":
        """Shift each curve by `multipliers` error scales, and multiply its error scale by `scale_factors`."""
        center = self.grid.constrain_shape(self._shift_center(multipliers[:, None] * self.error_scale))
        return replace(self, center=center, error_scale=self.error_scale * scale_factors[:, None])

    def limit_error_scale(self, prior: "CalibratedCurves") -> "CalibratedCurves":
        """Limit the intervals of this forecast to the width of those of `prior`, which has the same curves.

        A forecast whose given points are unlike every training curve is instead widened, until its largest error
        scale within the training times is at least `UNINFORMATIVE_ERROR_SCALE`. `upper_error_scale` is not limited,
        because a flat start leaves more to be released late than the prior expects.
        """
        time_grid = prior.grid.time_grid
        assert time_grid is not None, "Only curves are forecast."
        multiplier_ratio = prior.reference_multiplier / max(self.reference_multiplier, MIN_DIVISOR)
        prior_scale = resample_curves(prior.grid.nodes, prior.error_scale, self.grid.nodes)
        limited_scale = np.minimum(self.error_scale, multiplier_ratio * prior_scale)

        is_in_range = self.grid.nodes <= time_grid.tail_nodes[0]
        max_scale = np.where(is_in_range, self.error_scale, self.error_scale[:, :1]).max(axis=1, keepdims=True)
        widened_scale = self.error_scale * np.maximum(UNINFORMATIVE_ERROR_SCALE / max_scale, 1)
        is_atypical = self.relative_distance > MAX_FORECAST_DISTANCE
        upper_scale = self.upper_error_scale
        if upper_scale is not None:
            upper_scale = np.maximum(upper_scale, is_atypical[:, None] * widened_scale)
        return replace(
            self,
            error_scale=np.where(is_atypical[:, None], widened_scale, limited_scale),
            upper_error_scale=upper_scale,
        )

    def compute_residuals(self, curve_index: IntArray, time: FloatArray, value: FloatArray) -> FloatArray:
        """Compute link(`value`) - link(prediction) at each pair of `curve_index` and `time`."""
        transform = self.grid.transform
        predicted = self.grid.interpolate_values(self.center, curve_index, time)
        return transform.apply_link(value) - transform.apply_link(predicted)

    def compute_scaled_residuals(self, curve_index: IntArray, time: FloatArray, value: FloatArray) -> FloatArray:
        """Compute the residuals of `value` at `curve_index` and `time`, divided by the error scale."""
        error_scale = self.grid.interpolate_values(self.error_scale, curve_index, time)
        return self.compute_residuals(curve_index, time, value) / error_scale

    def _shift_center(self, offsets: FloatArray) -> FloatArray:
        """Add `offsets` to `center` on the link scale. A curve still starts at zero."""
        transform = self.grid.transform
        values = transform.invert_link(transform.apply_link(self.center) + offsets)
        if self.grid.time_grid is not None:
            values[..., 0] = 0
        return values


@dataclass(frozen=True, kw_only=True)
class EnsembleCalibrator:
    """The parts of an ensemble that are fitted to held-out predictions.

    Attributes
    ----------
    weights
        Combines the members into a point prediction.
    error_scale_model
        Predicts the magnitude of its residual.
    calibration
        Converts that magnitude to interval half-widths.
    upper_error_scale_model
        Replaces `error_scale_model` for positive residuals. It is fitted only where late phases skew the errors.
    """

    weights: EnsembleWeights
    error_scale_model: ErrorScaleModel
    calibration: ConformalCalibration
    upper_error_scale_model: ErrorScaleModel | None = None

    @classmethod
    def fit(cls, folds: Sequence[FoldPredictions], weights: EnsembleWeights) -> "EnsembleCalibrator":
        """Fit the error scale and the conformal quantiles to the residuals that `weights` give on `folds`."""
        group_index = np.concatenate([fold.group_index for fold in folds])
        residuals = np.concatenate([_compute_fold_residuals(fold, weights) for fold in folds])
        upper_model = None
        if 2 * sum(fold.predictions.min_upper_limit is not None for fold in folds) > len(folds):
            error_scale_model, upper_model = (
                ErrorScaleModel.fit(folds, one_sided_residuals, group_index, ONE_SIDED_RESIDUAL_QUANTILE)
                for one_sided_residuals in (np.minimum(residuals, 0), np.maximum(residuals, 0))
            )
        else:
            error_scale_model = ErrorScaleModel.fit(folds, residuals, group_index)
        error_scales = np.concatenate(
            [fold.interpolate_values(error_scale_model.predict_scale(fold.predictions)) for fold in folds]
        )
        if upper_model is not None:
            upper_scales = [
                fold.interpolate_values(_predict_upper_scale(upper_model, fold.predictions, weights, multiplier=1.0))
                for fold in folds
            ]
            error_scales = np.where(residuals > 0, np.concatenate(upper_scales), error_scales)
        is_out_of_bounds = np.concatenate(
            [fold.predictions.grid.transform.clip_to_bounds(fold.value) != fold.value for fold in folds]
        )
        # Each fold numbers its curves from zero. Interleaving the numbers makes them unique.
        curve_index = np.concatenate(
            [fold.curve_index * len(folds) + fold_index for fold_index, fold in enumerate(folds)]
        )
        calibration = ConformalCalibration.fit(residuals / error_scales, is_out_of_bounds, curve_index, group_index)
        return cls(
            weights=weights,
            error_scale_model=error_scale_model,
            calibration=calibration,
            upper_error_scale_model=upper_model,
        )

    def calibrate_predictions(self, predictions: MemberPredictions) -> CalibratedCurves:
        """Combine the member `predictions`, and attach their error scale and conformal quantiles."""
        max_distance = max(self.error_scale_model.max_validation_distance, MIN_DIVISOR)
        upper_error_scale = None
        if self.upper_error_scale_model is not None:
            multiplier = float(self.calibration.pointwise.get_multiplier(REFERENCE_LEVEL))
            upper_error_scale = _predict_upper_scale(
                self.upper_error_scale_model, predictions, self.weights, multiplier
            )
        return CalibratedCurves(
            grid=predictions.grid,
            center=self.weights.combine_predictions(predictions),
            error_scale=self.error_scale_model.predict_scale(predictions),
            calibration=self.calibration,
            relative_distance=predictions.nearest_neighbor_distance / max_distance,
            upper_error_scale=upper_error_scale,
        )


def _predict_upper_scale(
    model: ErrorScaleModel, predictions: MemberPredictions, weights: EnsembleWeights, multiplier: float
) -> FloatArray:
    """Predict the scale of `model`, raised until `multiplier` scales reach `predictions.min_upper_limit`."""
    scale = model.predict_scale(predictions)
    if predictions.min_upper_limit is None:
        return scale
    transform = predictions.grid.transform
    link_center = transform.apply_link(weights.combine_predictions(predictions))
    return np.maximum(
        scale, (transform.apply_link(predictions.min_upper_limit) - link_center) / max(multiplier, MIN_DIVISOR)
    )


def _compute_fold_residuals(fold: FoldPredictions, weights: EnsembleWeights) -> FloatArray:
    """Compute the link-scale residuals of the observations of `fold` from the ensemble with `weights`."""
    transform = fold.predictions.grid.transform
    predicted = fold.interpolate_values(weights.combine_predictions(fold.predictions))
    return transform.apply_link(fold.value) - transform.apply_link(predicted)
