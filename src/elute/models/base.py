"""The interface that every trained model implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from elute.core.typing import FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles, Target
from elute.models.distribution import PredictiveDistribution
from elute.models.domain import Domain
from elute.models.provenance import Provenance
from elute.models.stored_dataset import StoredDataset
from elute.models.uncertainty.conformal import get_group_count_warnings
from elute.preprocessing.features import Features

if TYPE_CHECKING:
    from elute.models.prediction import Prediction
    from elute.reading.io.grid import TableSource

# Durations of a pulse and of the pause after it: text such as "20/20x3", or the pair (on, off).
PulsePattern = str | tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class OperatingVariable:
    """A setting of the release test that a model can predict for, although it was no column of the training table.

    A query sets it by a column called `name`.

    Attributes
    ----------
    name
        Column name, with the unit.
    training_value
        Its value in the training runs.
    lower, upper, step
        Default range and increment for planning.
    """

    name: str
    training_value: float
    lower: float
    upper: float
    step: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model(ABC):
    """A trained model of release curves, single values or pulsed release.

    `elute.train` makes one, and `elute.load` reads one from a file.

    Attributes
    ----------
    roles : Roles
        The targets, and the role of every other column.
    provenance : Provenance
        The data, settings and software from which the model was trained.
    dataset : Dataset
        The training data.
    """

    roles: Roles
    provenance: Provenance
    stored_dataset: StoredDataset

    # Whether `predict_distribution` takes `pulse` and `pulse_start`.
    supports_pulses: ClassVar[bool] = False
    # Whether `dataset` holds all training observations, so that the model can be refitted with other rows or roles.
    supports_refit: ClassVar[bool] = False

    @cached_property
    def dataset(self) -> Dataset:
        """The training data."""
        return self.stored_dataset.to_dataset(self.roles, self.provenance.source, self.provenance.is_simulated)

    def __repr__(self) -> str:
        target_names = [target.name for target in self.roles.targets]
        label = ", simulated=True" if self.provenance.is_simulated else ""
        return (
            f"Model(model={self.provenance.model_name!r}, targets={target_names!r}, "
            f"source={self.provenance.source!r}, groups={self.min_group_count}{label})"
        )

    def predict(self, data: "TableSource | Dataset", **options: Any) -> "Prediction":
        """Predict each row of a table, with a prediction interval.

        Parameters
        ----------
        data
            Rows with the model's descriptors and, for curves, times: a file, a DataFrame or the result of `read`.
        **options
            Any keyword of `elute.predict`, such as `given`, `level` or `times`.

        Returns
        -------
        Prediction
            The same as ``elute.predict(model, data, **options)``.
        """
        from elute.commands.predict import predict

        return predict(self, data, **options)

    def sample(
        self,
        data: "TableSource | Dataset",
        n: int = 1000,
        *,
        given: "TableSource | Dataset | None" = None,
        times: Sequence[float] = (),
        spectra: "TableSource | None" = None,
        pulse: PulsePattern | None = None,
        pulse_start: float | None = None,
        seed: int = 0,
    ) -> dict[str, FloatArray]:
        """Draw plausible outcomes for the rows of a table.

        Within a sample, the rows of one curve lie on one curve, which is non-decreasing unless training curves fell.
        The errors of a formulation's targets are correlated as they were on held-out groups. Different curves are
        independent.

        Parameters
        ----------
        data
            Rows to predict, as for `predict`.
        n
            Number of samples. The product of `n` and the row count is limited to 50 million.
        given, times, spectra, pulse, pulse_start
            As for `elute.predict`.
        seed
            Seed of the random numbers.

        Returns
        -------
        dict of str to ndarray of shape (n, row_count)
            Samples by target name, in the unit of the target.
        """
        from elute.commands.model_queries import sample_model

        return sample_model(
            self, data, n, given=given, times=times, spectra=spectra, pulse=pulse, pulse_start=pulse_start, seed=seed
        )

    @abstractmethod
    def predict_distribution(
        self,
        query: Dataset,
        *,
        given: Dataset | None = None,
        pulse: PulsePattern | None = None,
        pulse_start: float | None = None,
    ) -> PredictiveDistribution:
        """Return the predictive distribution at the rows of `query`.

        Parameters
        ----------
        query
            Rows with this model's roles, and optionally columns for its `operating_variables`.
        given
            Observations with this model's roles, on which to condition.
        pulse, pulse_start
            Pulse pattern and time of the first pulse, in the unit of the time column.

        Raises
        ------
        EluteError
            If the model does not take an argument that is given.
        """

    @abstractmethod
    def predict_point(self, target_name: str, features: Features, time: float = 1.0) -> FloatArray:
        """Return the prediction of one target at one `time` for each row of `features`, without conditioning."""

    @abstractmethod
    def get_domain(self, target_name: str) -> Domain:
        """Return the range of features and times on which the target `target_name` was trained."""

    @property
    @abstractmethod
    def min_group_count(self) -> int:
        """The smallest number of groups on which the intervals of a target were calibrated."""

    @abstractmethod
    def find_training_curves(self, target: Target) -> IntArray:
        """Return the indices of the curves in `dataset` that have an observation of `target`."""

    @abstractmethod
    def get_reference_time(self, target: Target) -> float:
        """Return the time at which `target` is explained by default."""

    @abstractmethod
    def select_sampling_times(self, max_count: int) -> list[float]:
        """Return at most `max_count` times that span the training curves; none for a model of single values."""

    @abstractmethod
    def fit_fold_models(self, targets: Sequence[Target]) -> list[Self]:
        """Return copies whose point predictions of `targets` were each fitted without one fold of groups."""

    @abstractmethod
    def validate_state(self) -> None:
        """Make a test prediction, so that inconsistent arrays in a model file raise an exception when it is loaded."""

    @property
    def operating_variables(self) -> tuple[OperatingVariable, ...]:
        """Settings other than the descriptors that a query may vary."""
        return ()

    def get_warnings(self, level: float) -> list[str]:
        """Return the limits that the amount of training data puts on intervals at `level`, as sentences."""
        return get_group_count_warnings(self.min_group_count, level)

    def validate_given_support(self) -> None:  # noqa: B027 (optional to override)
        """Raise `EluteError` if the model cannot condition on `given`. Called before that table is read."""

    def get_default_times(self, pulse_start: float | None = None) -> list[float]:
        """Return the times at which to predict a table that has none. If empty, the table must give them."""
        return []

    def has_training_groups(self, query: Dataset) -> bool:
        """Return whether predictions for `query` are conditioned on training runs of the groups that it names."""
        return False

    def refit_with_rows(self, rows: Dataset) -> Self:
        """Return a copy that is fitted to `dataset` and `rows`, without validating again. See `supports_refit`."""
        raise NotImplementedError(f"{type(self).__name__} cannot be refitted.")

    def without_shrinkage(self) -> Self:
        """Return a copy that does not shrink predictions towards a baseline, which would tie all candidates."""
        return self
