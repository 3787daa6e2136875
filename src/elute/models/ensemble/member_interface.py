"""The interface between an ensemble and its members, which work on whole curves.

A scalar target is a curve with one knot.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from elute.core.typing import FloatArray
from elute.data.schema import Target
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.observations import Observations
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features


@dataclass(frozen=True, kw_only=True)
class MemberTrainingData:
    """What a member is fitted to.

    Attributes
    ----------
    observations, target
        The training observations, and the target that they measure.
    grid
        The transform of the target, and the knots at which members predict.
    encoder
        The ensemble's feature encoder. A member may fit a different one.
    encoded_features
        The features of `observations` from `encoder`, with a row for each curve.
    hyperparameters_by_name
        The hyperparameters of each member that was tuned.
    seed
        Seed of the fit.
    """

    observations: Observations
    target: Target
    grid: OutputGrid
    encoder: Encoder
    encoded_features: FloatArray
    hyperparameters_by_name: Mapping[str, Mapping[str, Any]]
    seed: int


class KnotPredictions(NamedTuple):
    """One prediction of each curve, before it is bounded and made monotonic.

    Attributes
    ----------
    values
        In the unit of the target, with shape (curve_count, knot_count).
    link_spread
        Standard deviation among the member's components on the link scale, with the same shape, or None. That of the
        ensemble's first member is a feature of the error model.
    """

    values: FloatArray
    link_spread: FloatArray | None = None


class EnsembleMember(Protocol):
    """A fitted member of an ensemble. To be saved, it must be a dataclass with a codec."""

    def predict_knots(
        self, features: Features, encoded_features: FloatArray, grid: OutputGrid
    ) -> Sequence[KnotPredictions]:
        """Predict at the knots of `grid` for each row of `features`, once for each name in `MemberSpec.prior_weights`.

        `encoded_features` is `features` from the ensemble's encoder.
        """


@dataclass(frozen=True, kw_only=True)
class MemberSpec:
    """A member before it is fitted.

    Attributes
    ----------
    prior_weights
        The name of each prediction that the member makes, with its weight in the ensemble before any validation.
    fit_member
        Fits the member.
    """

    prior_weights: Mapping[str, float]
    fit_member: Callable[[MemberTrainingData], EnsembleMember]
