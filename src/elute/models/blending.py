"""The handover from the Bayesian model to the ensemble, as a weighted average of their quantiles."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from elute.core.grouping import factorize_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import MIN_GROUP_COUNT
from elute.models.config import ModelConfig
from elute.models.matched_observations import MatchedObservations
from elute.models.observations import Observations
from elute.models.provenance import Provenance
from elute.models.target_predictor import GeneratorFactory, TargetPredictions, TargetPredictor
from elute.preprocessing.features import Features

# The weight of the Bayesian model falls linearly from 1 to 0 between these numbers of runs. Its cost grows with the
# cube of that number, and the ensemble has enough held-out errors by then to learn its weights and intervals.
HANDOVER_RUN_COUNTS = (48, 80)
# A curve gives the ensemble many held-out errors, so it takes over sooner.
CURVE_HANDOVER_RUN_COUNTS = (40, 60)
# Replicates cost the Bayesian model little, but its training inputs are compared pairwise.
HANDOVER_REPLICATE_COUNTS = (1_000, 2_000)
# The ensemble cannot be validated on two groups, so the Bayesian model takes those alone, up to this many runs.
MAX_TWO_GROUP_RUN_COUNT = 200


def compute_bayesian_weight(observations: Observations, config: ModelConfig, *, is_curve: bool) -> float:
    """Return the weight of the Bayesian model for `observations`: 0 with spectra, or unless `config` is the default."""
    features = observations.features
    curve_count = len(features)
    if config != ModelConfig() or features.has_spectra or curve_count >= HANDOVER_REPLICATE_COUNTS[-1]:
        return 0.0
    columns = [observations.group_index, *features.numeric.T, *features.categorical.T]
    run_count = factorize_rows(columns, curve_count).max(initial=-1) + 1
    if len(np.unique(observations.group_index)) < MIN_GROUP_COUNT and run_count <= MAX_TWO_GROUP_RUN_COUNT:
        return 1.0
    run_weight = np.interp(run_count, CURVE_HANDOVER_RUN_COUNTS if is_curve else HANDOVER_RUN_COUNTS, (1, 0))
    return float(run_weight * np.interp(curve_count, HANDOVER_REPLICATE_COUNTS, (1, 0)))


def blend_values(bayesian_values: FloatArray, ensemble_values: FloatArray, bayesian_weight: float) -> FloatArray:
    """Return the weighted average, which is exact where the values agree, as on a bound."""
    return ensemble_values + bayesian_weight * (bayesian_values - ensemble_values)


@dataclass(frozen=True, kw_only=True)
class BlendedTargetModel(TargetPredictor):
    """The average of a `bayesian` model with the weight `bayesian_weight`, and an `ensemble`.

    Each of the two has its own `process_only_model`.
    """

    bayesian: TargetPredictor
    ensemble: TargetPredictor
    bayesian_weight: float

    def __post_init__(self) -> None:
        if not 0 <= self.bayesian_weight <= 1:
            raise ValueError("the weight of its Bayesian model is not between 0 and 1")

    @property
    def can_forecast(self) -> bool:
        return self.bayesian.can_forecast or self.ensemble.can_forecast

    @property
    def has_group_effects(self) -> bool:
        return self.bayesian.has_group_effects or self.ensemble.has_group_effects

    @property
    def uses_training_groups(self) -> bool:
        return self.bayesian.uses_training_groups or self.ensemble.uses_training_groups

    @property
    def max_amount(self) -> float:
        return min(self.bayesian.max_amount, self.ensemble.max_amount)

    def find_unused_columns(self, features: Features) -> BoolArray:
        return self.ensemble.find_unused_columns(features)

    def lacks_measured_features(self, features: Features) -> BoolArray:
        return self.ensemble.lacks_measured_features(features)

    def get_warnings(self, level: float) -> list[str]:
        return self.bayesian.get_warnings(level) + self.ensemble.get_warnings(level)

    def with_process_only_model(self, model: TargetPredictor) -> Self:
        assert isinstance(model, BlendedTargetModel)
        return replace(
            self,
            bayesian=self.bayesian.with_process_only_model(model.bayesian),
            ensemble=self.ensemble.with_process_only_model(model.ensemble),
        )

    def predict_point(self, features: Features, time: float) -> FloatArray:
        return blend_values(
            self.bayesian.predict_point(features, time),
            self.ensemble.predict_point(features, time),
            self.bayesian_weight,
        )

    def predict(
        self,
        features: Features,
        feature_names: tuple[str, ...],
        *,
        given: MatchedObservations | None = None,
        training: MatchedObservations | None = None,
    ) -> TargetPredictions:
        bayesian, ensemble = (
            model.predict(
                features, feature_names, given=given, training=training if model.uses_training_groups else None
            )
            for model in (self.bayesian, self.ensemble)
        )
        return _BlendedPredictions(bayesian, ensemble, self.bayesian_weight)

    def refit(self, observations: Observations, provenance: Provenance) -> Self:
        return replace(
            self,
            bayesian=self.bayesian.refit(observations, provenance),
            ensemble=self.ensemble.refit(observations, provenance),
        )

    def refit_with_domain(self, observations: Observations, provenance: Provenance, is_measured: BoolArray) -> Self:
        bayesian = self.bayesian.refit_with_domain(observations, provenance, is_measured)
        ensemble = self.ensemble.refit_with_domain(observations, provenance, is_measured)
        return replace(self, bayesian=bayesian, ensemble=ensemble, domain=ensemble.domain)

    def without_shrinkage(self) -> Self:
        return replace(self, ensemble=self.ensemble.without_shrinkage())


class _BlendedPredictions(TargetPredictions):
    """Both parts are sampled at the same scores, so the samples agree with the averaged limits."""

    def __init__(self, bayesian: TargetPredictions, ensemble: TargetPredictions, bayesian_weight: float) -> None:
        self._bayesian = bayesian
        self._ensemble = ensemble
        self._bayesian_weight = bayesian_weight

    @cached_property
    def violations(self) -> dict[str, BoolArray]:
        masks = dict(self._ensemble.violations)
        for reason, mask in self._bayesian.violations.items():
            masks[reason] = mask | masks.get(reason, False)
        return masks

    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        return blend_values(
            self._bayesian.compute_interval(curve_index, time, level, whole_curve=whole_curve),
            self._ensemble.compute_interval(curve_index, time, level, whole_curve=whole_curve),
            self._bayesian_weight,
        )

    def draw_values(
        self, curve_scores: FloatArray, curve_index: IntArray, time: FloatArray, create_rng: GeneratorFactory
    ) -> FloatArray:
        return blend_values(
            self._bayesian.draw_values(curve_scores, curve_index, time, create_rng),
            self._ensemble.draw_values(curve_scores, curve_index, time, create_rng),
            self._bayesian_weight,
        )
