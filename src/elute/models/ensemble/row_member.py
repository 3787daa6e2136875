"""The adapter that makes an ensemble member of a regressor on rows.

Each row is one observation: the encoded features and, for a curve, the log time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from elute.core.arrays import compute_trimmed_mean
from elute.core.typing import FloatArray, IntArray
from elute.data.schema import Target, TargetQuantity
from elute.estimators.predictors import Predictor
from elute.estimators.spec import CARRIER_CLASS_FEATURES, PHYSICS_FEATURES, EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.estimators.trees import TreeEnsemble
from elute.mechanistic.binding import RATIO_INDEX, SIZE_INDEX, ZETA_INDEX
from elute.models.ensemble.member_interface import KnotPredictions, MemberSpec, MemberTrainingData
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.observations import Observations
from elute.preprocessing.carrier_classes import classify_carriers
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features

# Rounding makes a fit to percentages identical to a fit to fractions.
TARGET_DECIMALS = 6
OUTCOME_DECIMALS = 9
# Heuristic: the time column spans about as much as a standardized feature does. Saved models depend on this value.
TIME_FEATURE_RANGE = 5


@dataclass(frozen=True, kw_only=True)
class EstimatorPreprocessor:
    """The conversion of observations to the rows of one estimator, and of its predictions back to the target's unit.

    Attributes
    ----------
    encoder
        Encodes the features.
    extra_features
        As in `EstimatorSpec`.
    output_index
        1 if the target is a loading, and otherwise 0. Only the physics-informed network uses it.
    uses_link
        Whether the estimator predicts on the link scale.
    target_center, target_scale
        The estimator predicts ``(value - target_center) / target_scale``.
    """

    encoder: Encoder
    extra_features: str
    output_index: int
    uses_link: bool
    target_center: float
    target_scale: float

    @classmethod
    def fit(
        cls, spec: EstimatorSpec, observations: Observations, target: Target, grid: OutputGrid
    ) -> "EstimatorPreprocessor":
        """Fit the encoding that `spec` asks for to the training `observations` of `target`."""
        curve_index, _, values, _ = observations.training_points
        encoder = Encoder.fit(observations.features, not spec.is_linear, spec.spectral_view, (curve_index, values))
        if spec.divides_by_full_scale:
            uses_link = False
            target_center = 0.0
            target_scale = grid.transform.scale
        else:
            uses_link = grid.time_grid is None and spec.uses_link and not spec.is_linear
            transformed_values = grid.transform.apply_link(values) if uses_link else values
            target_center = float(transformed_values.mean())
            target_scale = float(transformed_values.std()) or 1.0
        return cls(
            encoder=encoder,
            extra_features=spec.extra_features,
            output_index=int(target.quantity is TargetQuantity.LOADING),
            uses_link=uses_link,
            target_center=target_center,
            target_scale=target_scale,
        )

    def build_training_rows(self, observations: Observations, grid: OutputGrid) -> TrainingRows:
        """Build a row for each training point of `observations`."""
        curve_index, times, values, weights = observations.training_points
        transformed_values = grid.transform.apply_link(values) if self.uses_link else values
        outcomes = None
        if self.extra_features == PHYSICS_FEATURES:
            mean_outcomes = pd.DataFrame(observations.efficiency_and_loading).groupby(observations.curve_index).mean()
            outcomes = mean_outcomes.to_numpy()[curve_index].round(OUTCOME_DECIMALS)
        return TrainingRows(
            features=self.build_design_matrix(observations.features, curve_index, times, grid),
            targets=((transformed_values - self.target_center) / self.target_scale).round(TARGET_DECIMALS),
            weights=weights,
            group_index=observations.group_index[curve_index],
            outcomes=outcomes,
            output_index=self.output_index,
        )

    def build_design_matrix(
        self, features: Features, curve_index: IntArray, times: FloatArray, grid: OutputGrid
    ) -> FloatArray:
        """Build the estimator's features for the rows `curve_index` of `features`, each at its element of `times`."""
        encoded_features = self.encode_features(features)[curve_index]
        if grid.time_grid is None:
            return encoded_features
        return _append_time_column(encoded_features, grid.time_grid.to_log_time(times), grid.time_grid.knots)

    def encode_features(self, features: Features) -> FloatArray:
        """Encode `features`, and append the columns that `extra_features` names."""
        encoded_features = self.encoder.transform(features)
        if not self.extra_features:
            return encoded_features
        quantities = self.encoder.impute_quantities(features)
        if self.extra_features == CARRIER_CLASS_FEATURES:
            carrier_classes = classify_carriers(quantities[:, SIZE_INDEX], quantities[:, ZETA_INDEX])
            return np.hstack([encoded_features, carrier_classes])
        recorded_ratios = features.extract_quantities(features.numeric)[:, RATIO_INDEX]
        has_ratio = np.isfinite(recorded_ratios) & np.isfinite(quantities[:, RATIO_INDEX])
        quantity_columns = np.flatnonzero(np.isin(self.encoder.numeric_columns, features.quantity_table[:, 1]))
        return np.column_stack([np.delete(encoded_features, quantity_columns, axis=1), quantities, has_ratio])

    def inverse_transform_target(self, predictions: FloatArray, grid: OutputGrid) -> FloatArray:
        """Convert the estimator's `predictions` to the unit of the target."""
        values = self.target_center + self.target_scale * predictions
        return grid.transform.invert_link(values) if self.uses_link else values


@dataclass(frozen=True, kw_only=True)
class RowMember:
    """An `EnsembleMember` that evaluates a row regressor at each knot.

    Attributes
    ----------
    preprocessor
        Builds the rows, and converts the predictions.
    predictor
        The fitted regressor.
    trim_fraction
        For a forest, the fraction of its trees' predictions to discard at each end before averaging.
    """

    preprocessor: EstimatorPreprocessor
    predictor: Predictor
    trim_fraction: float

    @classmethod
    def fit(
        cls,
        spec: EstimatorSpec,
        observations: Observations,
        target: Target,
        grid: OutputGrid,
        seed: int,
        hyperparameters: Mapping[str, Any],
    ) -> "RowMember":
        """Fit the estimator of `spec` to `observations`. Empty `hyperparameters` select its untuned ones."""
        preprocessor = EstimatorPreprocessor.fit(spec, observations, target, grid)
        rows = preprocessor.build_training_rows(observations, grid)
        predictor = spec.fit_predictor(rows, hyperparameters or spec.untuned_hyperparameters, seed)
        return cls(preprocessor=preprocessor, predictor=predictor, trim_fraction=spec.trim_fraction)

    def predict_knots(
        self, features: Features, encoded_features: FloatArray, grid: OutputGrid
    ) -> list[KnotPredictions]:
        """Predict at the knots of `grid` for each row of `features`. The estimator's encoder is used instead."""
        component_values = self._predict_components(features, grid)
        values = compute_trimmed_mean(component_values, self.trim_fraction)
        if self.preprocessor.uses_link:
            values = grid.transform.invert_link(values)
        else:
            component_values = grid.transform.apply_link(component_values)
        return [KnotPredictions(values=values, link_spread=component_values.std(axis=2))]

    def predict_raw(self, features: Features, curve_index: IntArray, times: FloatArray, grid: OutputGrid) -> FloatArray:
        """Predict the rows `curve_index` of `features` at `times`, without bounds or monotonicity."""
        design_matrix = self.preprocessor.build_design_matrix(features, curve_index, times, grid)
        return self.preprocessor.inverse_transform_target(self.predictor.predict(design_matrix), grid)

    def _predict_components(self, features: Features, grid: OutputGrid) -> FloatArray:
        """Predict with shape (curve_count, knot_count, component_count). Only a forest has several components."""
        preprocessor = self.preprocessor
        design_matrix = preprocessor.encode_features(features)
        if grid.time_grid is not None:
            knots = grid.time_grid.knots
            repeated_rows = np.repeat(design_matrix, len(knots), axis=0)
            design_matrix = _append_time_column(repeated_rows, np.tile(knots, len(design_matrix)), knots)
        if isinstance(self.predictor, TreeEnsemble):
            predictions = self.predictor.predict_per_tree(design_matrix)
        else:
            predictions = self.predictor.predict(design_matrix)[:, None]
        predictions = predictions.reshape(len(features), -1, predictions.shape[1]).astype(float)
        return preprocessor.target_center + preprocessor.target_scale * predictions


def build_row_member_spec(spec: EstimatorSpec, prior_weight: float) -> MemberSpec:
    """Build the spec of the member that adapts the estimator of `spec`, with `prior_weight` in the ensemble."""
    return MemberSpec(prior_weights={spec.name: prior_weight}, fit_member=partial(_fit_row_member, spec))


def _fit_row_member(spec: EstimatorSpec, data: MemberTrainingData) -> RowMember:
    hyperparameters = data.hyperparameters_by_name.get(spec.name, {})
    return RowMember.fit(spec, data.observations, data.target, data.grid, data.seed, hyperparameters)


def _append_time_column(encoded_features: FloatArray, log_times: FloatArray, knots: FloatArray) -> FloatArray:
    """Append `log_times` to `encoded_features`, centered and scaled by the last of `knots`."""
    return np.column_stack([encoded_features, TIME_FEATURE_RANGE * (log_times / knots[-1] - 0.5)])
