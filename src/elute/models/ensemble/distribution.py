"""The predictive distribution of an ensemble model."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from elute.core.messages import format_names
from elute.core.typing import BoolArray, FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles, Target
from elute.models.distribution import (
    CurvePoints,
    DomainViolation,
    Interval,
    PredictiveDistribution,
    ViolationKind,
    compute_normal_quantiles,
)
from elute.models.ensemble.loading_constraint import LoadingConstraint, get_reported_ratios
from elute.models.matched_observations import MatchedObservations, find_given_rows
from elute.models.observations import get_target_times
from elute.models.target_predictor import TargetPredictions, TargetPredictor
from elute.preprocessing.features import Features
from elute.preprocessing.relations import Mixture

# Enough for a smooth line. The times are spaced quadratically, since release is fastest at the start.
PLOT_TIME_COUNT = 60


class EnsembleDistribution(PredictiveDistribution):
    """The predictions of each target, joined by a Gaussian copula and any mass balance.

    `given_matches` and `training_matches` hold, by target name, the observations from `given` and from the training
    data on which the predictions are conditioned. The other arguments are the attributes of `EnsembleModel`.
    """

    def __init__(
        self,
        query: Dataset,
        *,
        roles: Roles,
        target_models: Sequence[TargetPredictor],
        target_correlation: FloatArray,
        loading_constraint: LoadingConstraint | None,
        mixtures: Sequence[Mixture],
        beats_baseline: Mapping[str, bool],
        given: Dataset | None,
        given_matches: Mapping[str, MatchedObservations],
        training_matches: Mapping[str, MatchedObservations],
    ) -> None:
        super().__init__(query)
        self._features = Features.from_dataset(query)
        self._roles = roles
        self._target_models = {model.target.name: model for model in target_models}
        self._target_correlation = target_correlation
        self._loading_constraint = loading_constraint
        self._mixtures = mixtures
        self._beats_baseline = beats_baseline
        self._given = given
        self._given_matches = given_matches
        self._training_matches = training_matches

    @cached_property
    def _predictions(self) -> dict[str, TargetPredictions]:
        return {
            name: model.predict(
                self._features,
                self._roles.features,
                given=self._given_matches.get(name),
                training=self._training_matches.get(name),
            )
            for name, model in self._target_models.items()
        }

    def get_intervals(self, level: float, *, simultaneous: bool = False) -> dict[str, Interval]:
        limits = {
            name: self._predictions[name].compute_interval(
                self.query.curve_index,
                get_target_times(self.query, model.target),
                level,
                whole_curve=simultaneous and model.target.is_curve,
            )
            for name, model in self._target_models.items()
        }
        constraint = self._loading_constraint
        if constraint is not None:
            name = constraint.loading_target.name
            ratios = get_reported_ratios(self._features)[self.query.curve_index]
            constrained = constraint.compute_interval(limits[constraint.efficiency_target.name], ratios, level)
            limits[name] = np.where(constraint.has_ratio(ratios), constrained, limits[name])
        return {target.name: Interval(*limits[target.name]) for target in self._roles.targets}

    def get_curve_interval(
        self, target: Target, curve_index: int, times: FloatArray, level: float, *, simultaneous: bool = False
    ) -> Interval:
        constraint = self._loading_constraint
        if constraint is not None and target.name == constraint.loading_target.name:
            ratios = np.full(len(times), get_reported_ratios(self._features)[curve_index])
            if constraint.has_ratio(ratios).all():
                efficiency = self.get_curve_interval(constraint.efficiency_target, curve_index, times, level)
                return Interval(*constraint.compute_interval(np.array(efficiency), ratios, level))
        limits = self._predictions[target.name].compute_interval(
            np.full(len(times), curve_index), times, level, whole_curve=simultaneous and target.is_curve
        )
        return Interval(*limits)

    def draw_samples(
        self, sample_count: int, rng: np.random.Generator, *, common_random_numbers: bool = False
    ) -> dict[str, FloatArray]:
        model_count = len(self._target_models)
        if common_random_numbers:
            quantiles = compute_normal_quantiles(sample_count)
            normal_values = rng.permuted(np.tile(quantiles[:, None, None], model_count), axis=0)
        else:
            normal_values = rng.standard_normal((sample_count, len(self._features), model_count))
        # Shape (sample_count, curve_count or 1, model_count).
        latent_errors = normal_values @ np.linalg.cholesky(self._target_correlation).T
        samples = {}
        for model_index, (name, model) in enumerate(self._target_models.items()):
            create_rng = partial(np.random.default_rng, model_index if common_random_numbers else rng)
            samples[name] = self._predictions[name].draw_values(
                latent_errors[..., model_index],
                self.query.curve_index,
                get_target_times(self.query, model.target),
                create_rng,
            )
        constraint = self._loading_constraint
        if constraint is not None:
            residual_factors = rng.lognormal(0, constraint.mass_balance.log_residual_sd, latent_errors.shape[:2])
            residual_factors = residual_factors[:, [0] if common_random_numbers else self.query.curve_index]
            ratios = get_reported_ratios(self._features)[self.query.curve_index]
            loading = constraint.compute_loading(samples[constraint.efficiency_target.name], ratios)
            loading = constraint.cap_loading(loading * residual_factors, ratios)
            name = constraint.loading_target.name
            samples[name] = np.where(constraint.has_ratio(ratios), loading, samples[name])
        return {target.name: samples[target.name] for target in self._roles.targets}

    def get_plot_times(self, end_time: float) -> FloatArray:
        return end_time * np.linspace(0, 1, PLOT_TIME_COUNT) ** 2

    def find_domain_violations(self) -> Iterator[DomainViolation]:
        curve_masks: dict[str, BoolArray] = {}
        for predictions in self._predictions.values():
            for reason, curve_mask in predictions.violations.items():
                curve_masks[reason] = curve_mask | curve_masks.get(reason, False)
        for reason, curve_mask in curve_masks.items():
            row_mask = curve_mask[self.query.curve_index]
            yield DomainViolation(kind=ViolationKind.FEATURES, reason=reason, row_mask=row_mask)
        for mixture in self._mixtures:
            yield DomainViolation(
                kind=ViolationKind.MIXTURE_TOTAL,
                reason=f"in training, {mixture.equation}",
                row_mask=mixture.is_violated(self.query.table),
            )
        late_masks: dict[str, BoolArray] = {}
        for target in self._roles.targets:
            domain = self._target_models[target.name].domain
            reason = f"the time is past the last in training ({domain.last_time:g})"
            is_late = domain.is_beyond_last_time(get_target_times(self.query, target))
            late_masks[reason] = is_late | late_masks.get(reason, False)
        for reason, row_mask in late_masks.items():
            yield DomainViolation(kind=ViolationKind.TIME, reason=reason, row_mask=row_mask)

    def find_given_rows(self, target: Target) -> BoolArray:
        if self._given is None:
            return super().find_given_rows(target)
        row_mask = find_given_rows(self._given, self.query, target)
        match = self._given_matches.get(target.name)
        if match is not None:
            row_mask = row_mask | match.has_observation_at(self.query.curve_index, get_target_times(self.query, target))
        return row_mask

    def get_given_points(self, target: Target, curve_index: int) -> CurvePoints:
        match = self._given_matches.get(target.name)
        if match is None:
            return super().get_given_points(target, curve_index)
        observations = match.observations
        row_mask = observations.curve_index == match.matched_curve_index[curve_index]
        return CurvePoints(time=observations.time[row_mask], value=observations.value[row_mask])

    def get_notes(self, level: float) -> list[str]:
        curve_count = len(self._features)
        notes = [] if self._given is None else list(self._given.notes)
        if self._training_matches:
            is_adjusted = np.any([match.matched_group_index >= 0 for match in self._training_matches.values()], axis=0)
            notes.append(
                f"{is_adjusted.sum()} of {curve_count} predictions were adjusted by training runs of their "
                f"'{self._roles.group_column}'. On a row that is itself such a run, agreement says nothing of accuracy."
            )
        for target in self._roles.targets:
            model = self._target_models[target.name]
            match = self._given_matches.get(target.name)
            unmeasured_count = model.lacks_measured_features(self._features).sum()
            if unmeasured_count:
                feature_names = format_names(self._roles.measured_features)
                notes.append(f"{unmeasured_count} of {curve_count} predictions were made without {feature_names}.")
            notes += model.get_warnings(level)
            are_all_forecasts = match is not None and (match.matched_curve_index >= 0).all()
            if not self._beats_baseline[target.name] and not are_all_forecasts:
                notes.append(
                    f"In training, the descriptors were not shown to help predict '{target.name}' for a new group."
                )
            if match is not None:
                notes += [f"'{target.name}': {sentence}" for sentence in _describe_conditioning(model, match)]
        return notes


def _describe_conditioning(model: TargetPredictor, match: MatchedObservations) -> Iterator[str]:
    """Yield sentences that state how the given observations in `match` were used."""
    has_given_points = match.matched_curve_index >= 0
    curve_count = len(has_given_points)
    is_forecast = has_given_points & model.can_forecast
    if is_forecast.any():
        yield f"continued {is_forecast.sum()} of {curve_count} curves from their given points."
    elif has_given_points.any():
        yield "training curves were too short to learn forecasting; given points only inform their group."
    adjusted_count = ((match.matched_group_index >= 0) & ~is_forecast).sum()
    if adjusted_count and model.has_group_effects:
        yield f"{adjusted_count} of {curve_count} predictions were adjusted by given values of their group."
    elif adjusted_count:
        yield "training showed no error shared within a group, so given values adjust no other row."
    is_used = np.isin(match.observations.group_index, match.matched_group_index)
    is_used[match.matched_curve_index[has_given_points]] = True
    if not is_used.all():
        yield f"{(~is_used).sum()} given curves or samples match no row to predict, and were not used."
