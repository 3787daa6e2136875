"""The description of an estimator: how an ensemble builds it, prepares its inputs and tunes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from elute.core.codec import ComponentCodec
from elute.core.typing import FloatArray
from elute.estimators.predictors import Predictor
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.search_space import SearchSpace
from elute.preprocessing.projection import SpectralFeatureConfig

# Values of `EstimatorSpec.extra_features`. Model files store them.
CARRIER_CLASS_FEATURES = "classes"
PHYSICS_FEATURES = "physics"


class RowEstimator(Protocol):
    """The part of `Regressor` that training calls. It bypasses scikit-learn's validation of the inputs."""

    def fit_predictor(self, rows: TrainingRows) -> Predictor:
        """Fit to `rows`, and return the predictor."""


class StagedEstimator(Protocol):
    """An estimator for which one fit gives the predictions at every value of one hyperparameter."""

    def fit_predict_stages(
        self, rows: TrainingRows, query_features: FloatArray, stage_values: Sequence[Any]
    ) -> Iterator[FloatArray]:
        """Yield the predictions for `query_features` at each of `stage_values`, fitting only as far as requested."""


@dataclass(frozen=True, kw_only=True)
class EstimatorSpec:
    """The description of one estimator.

    Attributes
    ----------
    name
        Value of ``model=``, and key of the estimator in model files and JSON output. It must never change.
    title
        Name in reports.
    create_estimator
        The `Regressor` subclass, or a picklable function that builds an estimator from keyword hyperparameters.
    search_space
        The candidate values of each hyperparameter to tune.
    untuned_hyperparameters
        Hyperparameters of an untuned fit, where they differ from the defaults of `create_estimator`.
    staged_parameter
        The key of `search_space` whose values one fit covers, if the estimator is a `StagedEstimator`.
    has_diminishing_returns
        Whether each stage improves less than the previous one, so that tuning can stop a fit early.
    spectral_view
        The features that the estimator receives from spectra.
    is_linear
        Whether skewed features stay uncompressed and the target stays off the link scale.
    uses_link
        Whether a scalar target is transformed to the link scale before it is standardized.
    divides_by_full_scale
        Whether the target is only divided by its full scale, instead of being standardized.
    extra_features
        `CARRIER_CLASS_FEATURES` appends the size and charge classes, and `PHYSICS_FEATURES` the physical quantities.
    trim_fraction
        For a forest, the fraction of its trees' predictions to discard at each end before averaging.
    codecs
        Codecs of the predictor classes that the estimator's module defines.
    """

    name: str
    title: str
    create_estimator: Callable[..., RowEstimator]
    search_space: SearchSpace = field(default_factory=dict)
    untuned_hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    staged_parameter: str | None = None
    has_diminishing_returns: bool = False
    spectral_view: SpectralFeatureConfig = field(default_factory=SpectralFeatureConfig)
    is_linear: bool = False
    uses_link: bool = True
    divides_by_full_scale: bool = False
    extra_features: str = ""
    trim_fraction: float = 0.0
    codecs: tuple[ComponentCodec, ...] = ()

    @property
    def is_physics_informed(self) -> bool:
        """Whether the estimator learns from physical quantities, and from efficiency and loading together."""
        return self.extra_features == PHYSICS_FEATURES

    def build_estimator(self, hyperparameters: Mapping[str, Any], seed: int) -> RowEstimator:
        """Build an unfitted estimator with `hyperparameters`. Its ``random_state``, if it has one, is `seed`."""
        estimator = self.create_estimator(**hyperparameters)
        if hasattr(estimator, "random_state"):
            estimator.random_state = seed
        return estimator

    def fit_predictor(self, rows: TrainingRows, hyperparameters: Mapping[str, Any], seed: int) -> Predictor:
        """Fit an estimator with `hyperparameters` and `seed` to `rows`, and return its predictor."""
        return self.build_estimator(hyperparameters, seed).fit_predictor(rows)

    def fit_predict_stages(
        self, rows: TrainingRows, query_features: FloatArray, hyperparameters: Mapping[str, Any], seed: int
    ) -> Iterator[FloatArray]:
        """Yield the predictions for `query_features` at each value that `search_space` has for `staged_parameter`."""
        assert self.staged_parameter is not None
        estimator = cast(StagedEstimator, self.build_estimator(hyperparameters, seed))
        return estimator.fit_predict_stages(rows, query_features, self.search_space[self.staged_parameter])
