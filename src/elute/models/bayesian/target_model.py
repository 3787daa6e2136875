"""What the Bayesian models of single values and of curves share: groups, the domain, and routing by features."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.schema import Target
from elute.models.bayesian.inputs import NEW_GROUP, Inputs, InputSpace
from elute.models.bayesian.partitioned_predictions import PartitionedPredictions
from elute.models.matched_observations import NO_MATCH, MatchedObservations
from elute.models.observations import Observations
from elute.models.provenance import Provenance
from elute.models.target_predictor import (
    DISTANT_FEATURES_REASON,
    MISSING_VALUE_ERROR_FACTOR,
    TargetPredictions,
    TargetPredictor,
)
from elute.numerics.distances import compute_min_squared_distances, compute_squared_distances
from elute.preprocessing.features import Features

BAYESIAN_MEMBER = "bayesian"
# Heuristic: fewer runs than this say little about the noise, whatever the number of factors.
MIN_INFORMATIVE_RUN_COUNT = 5
# Squared distances that differ by less than this factor are equal, apart from rounding.
DISTANCE_TOLERANCE = 1.000001


class Evidence(NamedTuple):
    """Given observations that bear on a query.

    Attributes
    ----------
    observations, inputs
        The observations, and the inputs of each of their curves.
    own_curve_index : ndarray of shape (query_curve_count,)
        For each curve of the query, the curve of `observations` that it continues, or `NO_MATCH`.
    """

    observations: Observations
    inputs: Inputs
    own_curve_index: IntArray


@dataclass(frozen=True, kw_only=True)
class BayesianTargetModel(TargetPredictor):
    """A Gaussian process of one target.

    Attributes
    ----------
    space
        The encoding of the descriptors.
    inputs
        The inputs of each training curve or single value.
    dataset_curve_index : ndarray of shape (len(inputs),)
        The index of each of those in the training dataset.
    """

    space: InputSpace
    inputs: Inputs
    dataset_curve_index: IntArray

    @classmethod
    @abstractmethod
    def fit(cls, observations: Observations, target: Target, seed: int) -> Self:
        """Fit to the `observations` of `target` after time zero."""

    @property
    def has_group_effects(self) -> bool:
        return True

    @property
    def uses_training_groups(self) -> bool:
        return self.space.has_nested_groups

    def find_unused_columns(self, features: Features) -> BoolArray:
        return self.space.encoder.find_unused_columns(features)

    def get_warnings(self, level: float) -> list[str]:
        run_count = int(self.inputs.find_runs().max()) + 1
        factor_count = self.space.factor_count
        # A linear model has one coefficient for each factor, an intercept and a variance.
        required_count = max(MIN_INFORMATIVE_RUN_COUNT, factor_count + 2)
        if run_count >= required_count:
            return []
        return [
            f"With {run_count} distinct runs of '{self.target.name}', the prior dominates: predictions and intervals "
            f"rest mainly on what is typical of formulation studies. About {required_count} runs are needed before the "
            "data can separate the effects of the descriptors."
        ]

    def predict_point(self, features: Features, time: float) -> FloatArray:
        predictions = np.zeros(len(features))
        for model, rows in self._assign_models(features):
            inputs = model.space.encode(features.select_rows(rows))
            predictions[rows] = model.predict_rows(inputs, np.arange(len(rows)), np.full(len(rows), time))
        return predictions

    def predict(
        self,
        features: Features,
        feature_names: tuple[str, ...],
        *,
        given: MatchedObservations | None = None,
        training: MatchedObservations | None = None,
    ) -> TargetPredictions:
        group_index = self._assign_groups(len(features), given, training)
        part_index = np.zeros(len(features), int)
        parts: list[TargetPredictions] = []
        violations: dict[str, BoolArray] = {}
        for model, rows in self._assign_models(features):
            part_features = features.select_rows(rows)
            inputs = model.space.encode(part_features, group_index[rows])
            evidence = None if given is None else model._select_evidence(given, group_index, rows)
            has_missing_value = model.domain.find_unexpected_missing(part_features) @ ~model.find_unused_columns(
                features
            )
            error_factors = np.where(has_missing_value, MISSING_VALUE_ERROR_FACTOR, 1.0)
            part_index[rows] = len(parts)
            parts.append(model.predict_inputs(inputs, error_factors, evidence))
            for reason, mask in model._find_violations(part_features, feature_names, inputs).items():
                violations.setdefault(reason, np.zeros(len(features), bool))[rows] = mask
        return PartitionedPredictions(part_index, parts.__getitem__, violations)

    def refit(self, observations: Observations, provenance: Provenance) -> Self:
        refitted = self.fit(observations, self.target, provenance.seed)
        return replace(refitted, domain=self.domain, process_only_model=self.process_only_model)

    def predict_observations(self, observations: Observations) -> TargetPredictions:
        """Predict the curves of `observations`, whose groups are numbered as in training."""
        return self.predict_inputs(self.space.encode(observations.features, observations.group_index))

    @abstractmethod
    def predict_rows(self, inputs: Inputs, curve_index: IntArray, time: FloatArray) -> FloatArray:
        """Return the point prediction for the row `curve_index[i]` of `inputs` at `time[i]`, for each i."""

    @abstractmethod
    def predict_inputs(
        self, inputs: Inputs, error_factors: FloatArray | float = 1.0, evidence: Evidence | None = None
    ) -> TargetPredictions:
        """Predict `inputs` given `evidence`, with errors that are multiplied by `error_factors`."""

    def _assign_groups(
        self, curve_count: int, given: MatchedObservations | None, training: MatchedObservations | None
    ) -> IntArray:
        """Return the group of each curve of a query: a training group, a new number if it has given data, or none."""
        group_index = np.full(curve_count, NEW_GROUP)
        if given is not None:
            # A match is identified by the first curve of the query that is in its group.
            first_curves = np.where(given.matched_group_index >= 0, given.matched_group_index, np.arange(curve_count))
            has_match = (given.matched_group_index >= 0) | (given.matched_curve_index >= 0)
            group_index[has_match] = self.inputs.group_index.max() + 1 + first_curves[has_match]
        if training is not None:
            observations = training.observations
            rows = np.flatnonzero(np.isin(self.dataset_curve_index, observations.dataset_curve_index))
            match_indices = observations.group_index[
                np.searchsorted(observations.dataset_curve_index, self.dataset_curve_index[rows])
            ]
            for match_index, group in zip(match_indices, self.inputs.group_index[rows], strict=True):
                group_index[training.matched_group_index == match_index] = group
        return group_index

    def _select_evidence(self, given: MatchedObservations, group_index: IntArray, rows: IntArray) -> Evidence | None:
        """Return the observations of `given` that share a curve or group with the query's curves `rows`."""
        observations = given.observations
        is_used = np.isin(observations.group_index, given.matched_group_index[rows])
        given_groups = np.full(len(is_used), NEW_GROUP)
        given_groups[is_used] = group_index[observations.group_index[is_used]]
        own_curves = given.matched_curve_index[rows]
        is_continued = own_curves != NO_MATCH
        is_used[own_curves[is_continued]] = True
        given_groups[own_curves[is_continued]] = group_index[rows][is_continued]
        if not is_used.any():
            return None
        observations = observations.select_rows(is_used[observations.curve_index])
        return Evidence(
            observations=observations,
            inputs=self.space.encode(observations.features, given_groups[is_used]),
            own_curve_index=np.where(is_continued, (np.cumsum(is_used) - 1)[own_curves], NO_MATCH),
        )

    def _find_violations(
        self, features: Features, feature_names: Sequence[str], inputs: Inputs
    ) -> dict[str, BoolArray]:
        """Return the domain's violations, and flag the other rows that are more isolated than any training group."""
        violations = self.domain.find_violations(features, tuple(feature_names))
        has_violation = np.any([np.zeros(len(features), bool), *violations.values()], axis=0)
        squared_distances = compute_min_squared_distances(inputs.descriptors, self.inputs.descriptors)
        is_distant = squared_distances > DISTANCE_TOLERANCE * self._max_squared_distance
        return violations | {DISTANT_FEATURES_REASON: is_distant & ~has_violation}

    @cached_property
    def _max_squared_distance(self) -> float:
        """The largest squared distance from a training row to the nearest row of another group."""
        squared_distances = compute_squared_distances(self.inputs.descriptors, self.inputs.descriptors)
        squared_distances[self.inputs.group_index[:, None] == self.inputs.group_index] = np.inf
        return float(squared_distances.min(axis=1).max())
