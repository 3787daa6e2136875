"""Scalar quantities that are computed from a target: its value, its release at one time, or an f2."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from elute.core.typing import FloatArray
from elute.data.schema import Target
from elute.similarity.f2 import MeanProfile, compute_f2_statistics

# The f2 of identical profiles.
MAX_F2 = 100


@dataclass(frozen=True, kw_only=True)
class ResponseQuantity(ABC):
    """A scalar function of one target. Quantities that differ only in their label are equal.

    Attributes
    ----------
    label
        Name in tables and messages, such as ``"Release (%)@2h"``.
    target
        The target from which the quantity is computed.
    times
        Times at which a curve is needed, in the model's time unit. Empty for a scalar target.
    """

    label: str = field(compare=False)
    target: Target
    times: tuple[float, ...] = ()

    @property
    @abstractmethod
    def lower_bound(self) -> float | None:
        """Smallest possible value, or None if there is none."""

    @property
    @abstractmethod
    def upper_bound(self) -> float | None:
        """Largest possible value, or None if there is none."""

    @abstractmethod
    def compute_values(self, target_values: FloatArray) -> FloatArray:
        """Compute the quantity from `target_values` of shape (max(len(times), 1), ...), removing the first axis."""


@dataclass(frozen=True, kw_only=True)
class TargetValue(ResponseQuantity):
    """The value of a scalar target, or of a curve at one time, in the target's unit."""

    @property
    def lower_bound(self) -> float | None:
        return self.target.lower_bound

    @property
    def upper_bound(self) -> float | None:
        return self.target.upper_bound

    def compute_values(self, target_values: FloatArray) -> FloatArray:
        return target_values[0]


@dataclass(frozen=True, kw_only=True)
class SimilarityFactor(ResponseQuantity):
    """The similarity factor f2 between a release curve and a reference profile.

    Attributes
    ----------
    reference_values
        Mean release of the reference at each of `times`, in the target's unit.
    """

    reference_values: tuple[float, ...] = field(repr=False)

    @property
    def lower_bound(self) -> float:
        return 0

    @property
    def upper_bound(self) -> float:
        return MAX_F2

    def compute_values(self, target_values: FloatArray) -> FloatArray:
        percent_per_unit = 100 / (self.target.upper_bound or 100)
        zero_variance = np.zeros(1)
        reference_values = np.expand_dims(self.reference_values, tuple(range(1, target_values.ndim)))
        reference = MeanProfile(percent_per_unit * reference_values, zero_variance)
        test = MeanProfile(percent_per_unit * target_values, zero_variance)
        return compute_f2_statistics(reference, test, None)["f2"]
