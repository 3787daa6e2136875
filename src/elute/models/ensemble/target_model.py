"""The fitted and calibrated ensemble of one target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from elute.core.grouping import compute_group_means, factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.models.ensemble.batched_predictions import BatchedPredictions, PredictionBatch
from elute.models.ensemble.members import BaseModels
from elute.models.forecasting.contradiction import compute_discrepancies
from elute.models.forecasting.forecaster import Forecaster, calibrate_forecasts
from elute.models.forecasting.group_conditioner import (
    MAX_GIVEN_CURVE_COUNT,
    condition_on_groups,
    select_group_observations,
)
from elute.models.forecasting.group_posterior import PredictedCurves
from elute.models.matched_observations import MatchedObservations
from elute.models.observations import Observations
from elute.models.provenance import Provenance
from elute.models.target_predictor import (
    CONTRADICTING_POINTS_REASON,
    DISTANT_FEATURES_REASON,
    MISSING_VALUE_ERROR_FACTOR,
    TargetPredictor,
)
from elute.models.uncertainty.calibration import MAX_FORECAST_DISTANCE, CalibratedCurves, EnsembleCalibrator
from elute.models.uncertainty.conformal import get_group_count_warnings
from elute.models.uncertainty.error_correlation import ErrorCorrelationModel
from elute.models.uncertainty.group_residuals import GroupResidualGP, GroupResiduals
from elute.preprocessing.features import Features

# Curves predicted at a time, which bounds the memory of the per-tree predictions.
CURVE_BATCH_SIZE = 1_000
GROUP_BATCH_SIZE = CURVE_BATCH_SIZE // MAX_GIVEN_CURVE_COUNT
# Residuals that agree to this many decimals come from the same run.
RESIDUAL_DECIMALS = 9

ATYPICAL_POINTS_REASON = "its given points are unlike every training curve; check their units"
CONTRADICTING_GROUP_REASON = "the given curves of its group contradict those that their descriptors predict"

# Takes the unconditioned predictions of some curves and their indices in the query.
GroupConditioner = Callable[[CalibratedCurves, IntArray], CalibratedCurves]


@dataclass(frozen=True, kw_only=True)
class TargetModel(TargetPredictor):
    """The ensemble of one target. A single value is treated as a curve with one node.

    Attributes
    ----------
    base_models, calibrator
        The members of the ensemble, and their weights and interval widths.
    error_correlation
        Correlation of the errors along a curve and within a group.
    group_residual_gp
        For a single value, the model of residuals within a group. None if no group had two formulations.
    forecaster, forecast_calibrator
        The model that continues a curve from given points. None unless the training curves had several points.
    hyperparameters
        Tuned values, by estimator and parameter name.
    group_calibrator
        For a curve, weights and interval widths given other curves of its group. If it is None, because few groups had
        several curves, `error_correlation` shifts the predictions by their group's mean error.
    detects_contradictions
        Whether a forecast discounts the features if its given points contradict them. False in older model files.
    """

    base_models: BaseModels
    calibrator: EnsembleCalibrator
    error_correlation: ErrorCorrelationModel
    group_residual_gp: GroupResidualGP | None
    forecaster: Forecaster | None
    forecast_calibrator: EnsembleCalibrator | None
    hyperparameters: Mapping[str, Mapping[str, float | str | None]]
    group_calibrator: EnsembleCalibrator | None = None
    detects_contradictions: bool = False

    @property
    def can_forecast(self) -> bool:
        return self.forecaster is not None and self.forecast_calibrator is not None

    @property
    def has_group_effects(self) -> bool:
        if self.target.is_curve:
            return self.group_calibrator is not None or self.error_correlation.group_variance > 0
        return self.group_residual_gp is not None

    @property
    def uses_training_groups(self) -> bool:
        return self.group_residual_gp is not None

    @property
    def max_amount(self) -> float:
        transform = self.base_models.grid.transform
        return transform.plateau if transform.is_curve and transform.upper_bound is None else np.inf

    def find_unused_columns(self, features: Features) -> BoolArray:
        return self.base_models.encoder.find_unused_columns(features)

    def get_warnings(self, level: float) -> list[str]:
        return get_group_count_warnings(self.group_count, level)

    def refit(self, observations: Observations, provenance: Provenance) -> Self:
        """Fit the base models again. Ensemble weights and interval widths stay as validated."""
        base_models = BaseModels.fit(
            observations, self.target, provenance.config, self.hyperparameters, provenance.seed
        )
        return replace(self, base_models=base_models)

    def without_shrinkage(self) -> Self:
        """Return a copy that gives the baseline no weight."""
        weights = replace(self.calibrator.weights, ensemble_weight=1.0)
        process_only_model = None if self.process_only_model is None else self.process_only_model.without_shrinkage()
        return replace(
            self, calibrator=replace(self.calibrator, weights=weights), process_only_model=process_only_model
        )

    def predict_point(self, features: Features, time: float) -> FloatArray:
        predictions = np.zeros(len(features))
        for model, curve_indices in self._assign_models(features):
            for batch in _split_into_batches(curve_indices, CURVE_BATCH_SIZE):
                member_predictions = model.base_models.predict_members(features.select_rows(batch))
                node_values = model.calibrator.weights.combine_predictions(member_predictions)
                predictions[batch] = model.base_models.grid.interpolate_values(
                    node_values, np.arange(len(batch)), np.full(len(batch), time)
                )
        return self.base_models.grid.transform.clip_to_bounds(predictions)

    def predict(
        self,
        features: Features,
        feature_names: tuple[str, ...],
        *,
        given: MatchedObservations | None = None,
        training: MatchedObservations | None = None,
    ) -> BatchedPredictions:
        matches = [match for match in (given, training) if match is not None]
        batches = []
        for model, curve_indices in self._assign_models(features):
            condition_on_groups = model._make_group_conditioner(matches, features)
            for batch in _split_into_batches(curve_indices, CURVE_BATCH_SIZE):
                batch_features = features.select_rows(batch)
                prior = model._predict_curves(batch_features)
                violations = model._find_violations(batch_features, feature_names, prior)
                prior = model._widen_for_missing_values(prior, batch_features)
                batches.append(PredictionBatch(batch, condition_on_groups(prior, batch), violations))
                if given is not None:
                    batches.extend(model._condition_on_given_curves(batch, batch_features, prior, given))
                    batches.extend(model._forecast_curves(batch, batch_features, prior, given))
        return BatchedPredictions(batches, len(features), self.error_correlation)

    def _predict_curves(self, features: Features) -> CalibratedCurves:
        return self.calibrator.calibrate_predictions(self.base_models.predict_members(features))

    def _find_violations(
        self, features: Features, feature_names: tuple[str, ...], prior: CalibratedCurves
    ) -> dict[str, BoolArray]:
        """Return the domain's violations, and flag the remaining rows that are farther than any held-out group."""
        violations = self.domain.find_violations(features, feature_names)
        has_violation = np.any([np.zeros(len(features), bool), *violations.values()], axis=0)
        violations[DISTANT_FEATURES_REASON] = (prior.relative_distance > 1) & ~has_violation
        return violations

    def _widen_for_missing_values(self, prior: CalibratedCurves, features: Features) -> CalibratedCurves:
        is_used = ~self.find_unused_columns(features)
        has_missing_value = self.domain.find_unexpected_missing(features) @ is_used
        error_factors = np.where(has_missing_value, MISSING_VALUE_ERROR_FACTOR, 1)
        return replace(prior, error_scale=prior.error_scale * error_factors[:, None])

    def _forecast_curves(
        self, curve_indices: IntArray, features: Features, prior: CalibratedCurves, given: MatchedObservations
    ) -> Iterator[PredictionBatch]:
        """Yield the forecasts for those of `curve_indices` that have points in `given`, if there are any."""
        rows = np.flatnonzero(given.matched_curve_index[curve_indices] >= 0)
        if self.forecaster is None or self.forecast_calibrator is None or not len(rows):
            return
        all_given_curves = given.observations.padded_curves
        given_index = given.matched_curve_index[curve_indices[rows]]
        given_curves = all_given_curves.select_window(
            given_index, np.ones_like(given_index), all_given_curves.point_count[given_index]
        )
        member_predictions = self.forecaster.predict_members(features, prior, rows, given_curves)
        prior = prior.select_curves(rows)
        discrepancies = compute_discrepancies(prior, given_curves) * self.detects_contradictions
        forecast = calibrate_forecasts(self.forecast_calibrator, member_predictions, prior, given_curves, discrepancies)
        # Column 0 of a padded curve is the origin, so column 1 is the first given time.
        starts_late = self.domain.is_beyond_last_time(given_curves.time[:, 1])
        violations = {
            ATYPICAL_POINTS_REASON: (forecast.relative_distance > MAX_FORECAST_DISTANCE) | starts_late,
            CONTRADICTING_POINTS_REASON: discrepancies > 1,
        }
        yield PredictionBatch(curve_indices[rows], forecast, violations)

    def _condition_on_given_curves(
        self, curve_indices: IntArray, features: Features, prior: CalibratedCurves, given: MatchedObservations
    ) -> Iterator[PredictionBatch]:
        """Yield predictions for those of `curve_indices` that are not forecast, and whose group is in `given`."""
        if self.group_calibrator is None:
            return
        encoder = self.base_models.encoder
        query = PredictedCurves(prior, encoder.transform(features))
        group_index = given.matched_group_index[curve_indices]
        is_forecast = self.can_forecast & (given.matched_curve_index[curve_indices] >= 0)
        is_conditioned = (group_index >= 0) & ~is_forecast
        for groups in _split_into_batches(np.unique(group_index[is_conditioned]), GROUP_BATCH_SIZE):
            rows = np.flatnonzero(is_conditioned & np.isin(group_index, groups))
            observations = select_group_observations(given.observations, groups)
            given_prior = self._widen_for_missing_values(
                self._predict_curves(observations.features), observations.features
            )
            curves, discrepancies = condition_on_groups(
                self.group_calibrator,
                self.error_correlation,
                query.select_curves(rows),
                group_index[rows],
                observations,
                PredictedCurves(given_prior, encoder.transform(observations.features)),
            )
            yield PredictionBatch(curve_indices[rows], curves, {CONTRADICTING_GROUP_REASON: discrepancies > 1})

    def _make_group_conditioner(self, matches: Sequence[MatchedObservations], features: Features) -> GroupConditioner:
        """Return the function that updates predictions for `features` by the residuals of their groups in `matches`."""
        if matches and self.target.is_curve and self.group_calibrator is None:
            mean_errors, formulation_counts = self._compute_group_errors(matches[0])
            return lambda prior, indices: self.error_correlation.condition_on_group_errors(
                prior, mean_errors[indices], formulation_counts[indices]
            )
        residual_gp = self.group_residual_gp
        residuals = None if residual_gp is None else self._collect_residuals(matches)
        if residual_gp is None or residuals is None:
            return lambda prior, _: prior
        group_index = np.max([match.matched_group_index for match in matches], axis=0)

        def condition_on_residuals(prior: CalibratedCurves, indices: IntArray) -> CalibratedCurves:
            encoded_features = self.base_models.encoder.transform(features.select_rows(indices))
            return residual_gp.condition_on_residuals(prior, encoded_features, group_index[indices], residuals)

        return condition_on_residuals

    def _collect_residuals(self, matches: Sequence[MatchedObservations]) -> GroupResiduals | None:
        """Return the link-scale residuals of the observations in matched groups, or None if there are none."""
        feature_parts = []
        residual_parts = []
        group_parts = []
        for match in matches:
            for _, observations in _iterate_matched_groups(match):
                curve_index = observations.curve_index
                curves = self._predict_curves(observations.features)
                feature_parts.append(self.base_models.encoder.transform(observations.features)[curve_index])
                residual_parts.append(curves.compute_residuals(curve_index, observations.time, observations.value))
                group_parts.append(observations.group_index[curve_index])
        if not residual_parts:
            return None
        features = np.concatenate(feature_parts)
        residuals = np.concatenate(residual_parts)
        group_index = np.concatenate(group_parts)
        # A run that is both given and in the training data counts once.
        run_keys = np.column_stack([features, residuals.round(RESIDUAL_DECIMALS), group_index])
        rows = np.sort(np.unique(run_keys, axis=0, return_index=True)[1])
        return GroupResiduals(features=features[rows], residuals=residuals[rows], group_index=group_index[rows])

    def _compute_group_errors(self, match: MatchedObservations) -> tuple[FloatArray, FloatArray]:
        """Return, for each curve of the query, its group's mean scaled residual and number of given formulations."""
        given = match.observations
        curve_errors = np.zeros(len(given.features))
        for curve_indices, observations in _iterate_matched_groups(match):
            scaled_residuals = self._predict_curves(observations.features).compute_scaled_residuals(
                observations.curve_index, observations.time, observations.value
            )
            curve_errors[curve_indices] = compute_group_means(observations.curve_index, scaled_residuals)
        # Replicates of one formulation share its error, so they count once.
        formulation_index = factorize_sorted(given.formulation_index)
        formulation_errors = compute_group_means(formulation_index, curve_errors)
        formulation_groups = given.group_index[find_first_rows(formulation_index)]
        # One extra entry stays zero, for the index -1 of a curve without a matched group.
        group_count = max(match.matched_group_index.max(), formulation_groups.max()) + 2
        mean_errors = compute_group_means(formulation_groups, formulation_errors, group_count)
        formulation_counts = np.bincount(formulation_groups, minlength=group_count).astype(float)
        return mean_errors[match.matched_group_index], formulation_counts[match.matched_group_index]


def _iterate_matched_groups(match: MatchedObservations) -> Iterator[tuple[IntArray, Observations]]:
    """Yield batches of the observed curves whose group occurs in the query: their indices, and their observations."""
    observations = match.observations
    is_matched = np.isin(observations.group_index, match.matched_group_index)
    for curve_indices in _split_into_batches(np.flatnonzero(is_matched), CURVE_BATCH_SIZE):
        yield curve_indices, observations.select_rows(np.isin(observations.curve_index, curve_indices))


def _split_into_batches(indices: IntArray, batch_size: int) -> Iterator[IntArray]:
    for start in range(0, len(indices), batch_size):
        yield indices[start : start + batch_size]
