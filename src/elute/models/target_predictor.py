"""The interface of the model of one target, and of its predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.schema import Target
from elute.models.domain import Domain
from elute.models.matched_observations import MatchedObservations
from elute.models.observations import Observations
from elute.models.provenance import Provenance
from elute.preprocessing.features import Features

# Assumed factor on the error scale where a feature that was complete in training is missing.
# Validation has no such row.
MISSING_VALUE_ERROR_FACTOR = 2.0

DISTANT_FEATURES_REASON = "its descriptors together are far from every training formulation"
CONTRADICTING_POINTS_REASON = (
    "its given points contradict the curve that its descriptors predict; check the batch and the unit"
)

# Returns the generator for one batch of curves. With common random numbers, each call restarts the same sequence.
GeneratorFactory = Callable[[], np.random.Generator]


def locate_rows(curve_indices: IntArray, curve_index: IntArray) -> tuple[IntArray, IntArray]:
    """Return the rows whose `curve_index` is among the ascending `curve_indices`, and its position there."""
    rows = np.flatnonzero(np.isin(curve_index, curve_indices))
    return rows, np.searchsorted(curve_indices, curve_index[rows])


class TargetPredictions(ABC):
    """The predictive distribution of one target for the curves of a query. A single value is a curve of one point."""

    @property
    @abstractmethod
    def violations(self) -> Mapping[str, BoolArray]:
        """For each reason to be out of domain, a mask over the curves."""

    @abstractmethod
    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        """Return the predictions, lower limits and upper limits at `level`, of shape (3, row_count).

        `curve_index` and `time` locate each row. If `whole_curve`, `level` applies to all times of a curve at once.
        """

    @abstractmethod
    def draw_values(
        self, curve_scores: FloatArray, curve_index: IntArray, time: FloatArray, create_rng: GeneratorFactory
    ) -> FloatArray:
        """Return samples at the rows that `curve_index` and `time` locate, of shape (sample_count, row_count).

        `curve_scores` are standard normal values of shape (sample_count, curve_count), or (sample_count, 1) if all
        curves share them. A higher score gives a higher curve, so correlated scores give correlated targets.
        """


@dataclass(frozen=True, kw_only=True)
class TargetPredictor(ABC):
    """The fitted model of one target.

    Attributes
    ----------
    target
        The column that is predicted.
    domain
        Range of the training features and times.
    group_count
        Number of training groups.
    process_only_model
        The same model without the features that are measured after manufacture, for curves that lack them.
    """

    target: Target
    domain: Domain
    group_count: int
    process_only_model: "TargetPredictor | None" = None

    @property
    @abstractmethod
    def can_forecast(self) -> bool:
        """Whether given points of a curve are used to continue it."""

    @property
    @abstractmethod
    def has_group_effects(self) -> bool:
        """Whether observations of a group change the predictions for its other formulations."""

    @property
    @abstractmethod
    def uses_training_groups(self) -> bool:
        """Whether predictions depend on the training group that a query names."""

    @property
    @abstractmethod
    def max_amount(self) -> float:
        """The highest value that a curve without an upper bound can take; infinite for other targets."""

    @abstractmethod
    def find_unused_columns(self, features: Features) -> BoolArray:
        """Return a mask of the columns of `features` that did not vary in training."""

    @abstractmethod
    def get_warnings(self, level: float) -> list[str]:
        """Return the limits that the amount of training data puts on intervals at `level`, as sentences."""

    @abstractmethod
    def predict_point(self, features: Features, time: float) -> FloatArray:
        """Return the prediction at `time` for each row of `features`, without conditioning."""

    @abstractmethod
    def predict(
        self,
        features: Features,
        feature_names: tuple[str, ...],
        *,
        given: MatchedObservations | None = None,
        training: MatchedObservations | None = None,
    ) -> TargetPredictions:
        """Predict every row of `features`.

        Parameters
        ----------
        features
            One row for each curve of the query.
        feature_names
            Names of the columns of `features`, for the reasons of domain violations.
        given
            Observations supplied with the query. They continue their own curves, and inform their groups.
        training
            Training observations of the query's groups.
        """

    @abstractmethod
    def refit(self, observations: Observations, provenance: Provenance) -> Self:
        """Return a copy that is fitted to `observations`, with the same `domain` and `process_only_model`."""

    def with_process_only_model(self, model: "TargetPredictor") -> Self:
        """Return a copy that uses `model`, of the same type, for curves without the measured features."""
        return replace(self, process_only_model=model)

    def without_shrinkage(self) -> Self:
        """Return a copy that does not shrink predictions towards a baseline."""
        return self

    def refit_with_domain(self, observations: Observations, provenance: Provenance, is_measured: BoolArray) -> Self:
        """Refit to `observations` with the domain, and any `process_only_model` without the columns `is_measured`."""
        process_only_model = self.process_only_model
        if process_only_model is not None:
            process_only_observations = observations.without_columns(is_measured)
            process_only_model = process_only_model.refit_with_domain(
                process_only_observations, provenance, is_measured
            )
        refitted = self.refit(observations, provenance)
        return replace(refitted, domain=Domain.fit(observations), process_only_model=process_only_model)

    def lacks_measured_features(self, features: Features) -> BoolArray:
        """Return a mask of the rows that lack all measured features, or one that was complete in training."""
        if self.process_only_model is None:
            return np.zeros(len(features), bool)
        is_measured = ~self.find_unused_columns(features) & self.process_only_model.find_unused_columns(features)
        lacks_all = features.is_missing[:, is_measured].all(axis=1)
        return lacks_all | (self.domain.find_unexpected_missing(features) @ is_measured)

    def _assign_models(self, features: Features) -> Iterator[tuple[Self, IntArray]]:
        """Yield this model and `process_only_model`, each with the rows of `features` that it predicts, if any."""
        lacks_measurements = self.lacks_measured_features(features)
        if not lacks_measurements.all():
            yield self, np.flatnonzero(~lacks_measurements)
        if lacks_measurements.any():
            assert isinstance(self.process_only_model, type(self))
            yield self.process_only_model, np.flatnonzero(lacks_measurements)
