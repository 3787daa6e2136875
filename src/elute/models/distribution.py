"""The interface of a model's predictions for one query."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import Target


class Interval(NamedTuple):
    """Point predictions with their prediction limits: arrays of equal shape, in the unit of the target."""

    predicted: FloatArray
    lower: FloatArray
    upper: FloatArray


class CurvePoints(NamedTuple):
    """Observations of one curve, in the units of the time column and of the target."""

    time: FloatArray
    value: FloatArray


class ViolationKind(Enum):
    """The part of a query that lies outside the training domain."""

    FEATURES = auto()
    MIXTURE_TOTAL = auto()
    TIME = auto()


@dataclass(frozen=True, kw_only=True)
class DomainViolation:
    """One way in which rows of a query are unlike the training data.

    Attributes
    ----------
    kind
        The part of the query that is out of domain.
    reason
        A clause for the user, such as "'PLGA (mg)' is outside its training range".
    row_mask : ndarray of shape (row_count,)
        The rows of the query to which the reason applies.
    """

    kind: ViolationKind
    reason: str
    row_mask: BoolArray


class PredictiveDistribution(ABC):
    """The joint distribution of new measurements at the rows of a query.

    Prediction tables, scores, plots and planning use only this interface, so they serve every model.

    Attributes
    ----------
    query
        The rows to predict.
    """

    def __init__(self, query: Dataset) -> None:
        self.query = query

    @abstractmethod
    def get_intervals(self, level: float, *, simultaneous: bool = False) -> dict[str, Interval]:
        """Return, by target name, the prediction and its limits for each row of the query.

        Parameters
        ----------
        level
            Fraction of new measurements that the intervals should contain.
        simultaneous
            Whether `level` applies to whole curves, at all their times, instead of single measurements.
        """

    @abstractmethod
    def get_curve_interval(
        self, target: Target, curve_index: int, times: FloatArray, level: float, *, simultaneous: bool = False
    ) -> Interval:
        """Return the prediction and limits of `target` for the query's curve `curve_index`, at any `times`."""

    @abstractmethod
    def draw_samples(
        self, sample_count: int, rng: np.random.Generator, *, common_random_numbers: bool = False
    ) -> dict[str, FloatArray]:
        """Draw joint samples of all targets.

        Parameters
        ----------
        sample_count
            Number of samples.
        rng
            Source of randomness.
        common_random_numbers
            Whether all curves share one stratified set of random numbers. Sampling noise then favors no curve,
            which suits the comparison of candidates. Otherwise the curves are independent.

        Returns
        -------
        dict of str to ndarray of shape (sample_count, row_count)
            Samples by target name. Within a sample, each curve is non-decreasing, unless training curves fell.
        """

    @abstractmethod
    def get_plot_times(self, end_time: float) -> FloatArray:
        """Return times from 0 to `end_time` that are dense enough to resolve a predicted curve."""

    @abstractmethod
    def get_notes(self, level: float) -> list[str]:
        """Return the assumptions and limits of these predictions at the interval `level`, as sentences."""

    @abstractmethod
    def find_domain_violations(self) -> Iterable[DomainViolation]:
        """Check the query against the training domain. A violation's mask may be all False."""

    @cached_property
    def domain_violations(self) -> list[DomainViolation]:
        """The violations that apply to at least one row."""
        return [violation for violation in self.find_domain_violations() if violation.row_mask.any()]

    def is_in_domain(self, kind: ViolationKind | None = None) -> BoolArray:
        """Return a mask of the rows that have no domain violation, or none of `kind`."""
        row_mask = np.ones(len(self.query), bool)
        for violation in self.domain_violations:
            if kind is None or violation.kind is kind:
                row_mask &= ~violation.row_mask
        return row_mask

    def get_release_onset(self) -> float:
        """Return the time up to which release is zero by construction, so that coverage is not scored."""
        return 0.0

    def find_given_rows(self, target: Target) -> BoolArray:
        """Return a mask of the rows whose measurement of `target` the distribution is conditioned on."""
        return np.zeros(len(self.query), bool)

    def get_given_points(self, target: Target, curve_index: int) -> CurvePoints:
        """Return the given observations of `target` that the query's curve `curve_index` continues."""
        return CurvePoints(time=np.zeros(0), value=np.zeros(0))


def compute_normal_quantiles(count: int) -> FloatArray:
    """Return the standard normal quantiles at the midpoints of `count` strata of equal probability."""
    from scipy.special import ndtri

    return ndtri((np.arange(count) + 0.5) / count)
