"""The hyperparameters of the simulated prior for each kind of product.

The values are heuristic. docs/forecast.md says how they were chosen.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from elute.core.exceptions import InvalidParameterError
from elute.core.messages import format_names
from elute.core.units import SECONDS_PER_UNIT


class Spread(NamedTuple):
    """The median of a quantity, and the standard deviation of its logarithm or, for a fraction, of its logit."""

    median: float
    sigma: float


@dataclass(frozen=True, kw_only=True)
class CurveFamily:
    """The distribution of the release curves of one mechanism.

    A burst releases part of the plateau. A main phase and an optional late phase compete for the remainder.

    Attributes
    ----------
    mixture_weight
        Relative frequency of this family among the simulated curves.
    main_time
        Time scale of the main phase, as a multiple of the time of the last reading.
    main_shape, late_shape
        Weibull exponents: 0.5 for diffusion, 1 for first order, and more for a sigmoid.
    max_tail
        Upper limit of the uniform tail parameter of the main phase: 0 is Weibull and 1 log-logistic.
    burst_fraction, late_fraction
        Fraction of the plateau in the burst, and fraction of the remainder that the late phase can release.
    burst_time, late_time
        Time scales of a curve whose main phase has the time scale 1.
    burst_coupling, late_coupling
        Exponents with which these follow the main phase: 1 is proportional, and 0 independent. Erosion, for example,
        is not late because diffusion is slow.
    late_probability, lag_probability, incomplete_probability
        Probabilities of a late phase, of a lag without any release, and of a plateau below the dose.
    incomplete_plateau
        Such a plateau, as a fraction of the dose.
    loss_probability
        Probability that released drug is lost by precipitation or degradation, so that the curve can fall.
    """

    mixture_weight: float
    main_time: Spread
    main_shape: Spread
    max_tail: float
    burst_fraction: Spread
    burst_time: Spread
    burst_coupling: float
    late_probability: float
    late_fraction: Spread
    late_time: Spread
    late_coupling: float
    late_shape: Spread
    lag_probability: float
    incomplete_probability: float
    incomplete_plateau: Spread
    loss_probability: float = 0.03


class ProductKind(NamedTuple):
    """The `families` of curves of one kind of product, and the time in seconds until most of its plateau is reached."""

    families: tuple[CurveFamily, ...]
    duration_seconds: Spread


# Near first order, and usually complete.
_DISSOLVING = CurveFamily(
    mixture_weight=0.17,
    main_time=Spread(1.1, 1.3),
    main_shape=Spread(1.0, 0.4),
    max_tail=0.6,
    burst_fraction=Spread(0.03, 1.8),
    burst_time=Spread(0.08, 1.0),
    burst_coupling=0.5,
    late_probability=0.3,
    late_fraction=Spread(0.85, 1.5),
    late_time=Spread(2.0, 0.7),
    late_coupling=0.6,
    late_shape=Spread(2.0, 0.35),
    lag_probability=0.17,
    incomplete_probability=0.17,
    incomplete_plateau=Spread(0.82, 1.0),
)
# Diffusion from a matrix, which usually erodes later.
_DIFFUSING = CurveFamily(
    mixture_weight=0.38,
    main_time=Spread(10.0, 2.0),
    main_shape=Spread(0.8, 0.3),
    max_tail=0.6,
    burst_fraction=Spread(0.08, 1.4),
    burst_time=Spread(0.05, 1.1),
    burst_coupling=0.2,
    late_probability=0.85,
    late_fraction=Spread(0.85, 1.8),
    late_time=Spread(1.8, 0.65),
    late_coupling=0.17,
    late_shape=Spread(2.8, 0.5),
    lag_probability=0.04,
    incomplete_probability=0.3,
    incomplete_plateau=Spread(0.78, 1.1),
)
# A burst, then almost no release until the matrix erodes.
_ERODING = CurveFamily(
    mixture_weight=0.13,
    main_time=Spread(300.0, 2.0),
    main_shape=Spread(0.7, 0.3),
    max_tail=0.6,
    burst_fraction=Spread(0.05, 1.6),
    burst_time=Spread(0.04, 1.2),
    burst_coupling=0.0,
    late_probability=1.0,
    late_fraction=Spread(0.97, 1.5),
    late_time=Spread(3.3, 0.6),
    late_coupling=0.0,
    late_shape=Spread(3.5, 0.45),
    lag_probability=0.2,
    incomplete_probability=0.25,
    incomplete_plateau=Spread(0.8, 1.0),
)
# The same sequence, while the readings are still within the burst. A carrier that ruptures late also follows it.
_DELAYED = replace(
    _ERODING,
    mixture_weight=0.1,
    main_time=Spread(1000.0, 2.0),
    burst_fraction=Spread(0.13, 1.1),
    burst_time=Spread(0.7, 0.9),
    late_time=Spread(14.0, 0.7),
    lag_probability=0.0,
)
# Leakage from a carrier, often to an equilibrium below the dose.
_LEAKING = CurveFamily(
    mixture_weight=0.27,
    main_time=Spread(3.0, 1.7),
    main_shape=Spread(1.1, 0.3),
    max_tail=1.0,
    burst_fraction=Spread(0.06, 1.9),
    burst_time=Spread(0.14, 1.3),
    burst_coupling=0.4,
    late_probability=0.3,
    late_fraction=Spread(0.6, 1.5),
    late_time=Spread(4.5, 1.0),
    late_coupling=0.5,
    late_shape=Spread(1.5, 0.4),
    lag_probability=0.05,
    incomplete_probability=0.5,
    incomplete_plateau=Spread(0.7, 1.4),
)
# A fast equilibration with the medium, after which the remaining drug stays bound.
_EQUILIBRATING = replace(
    _LEAKING,
    mixture_weight=0.06,
    main_time=Spread(0.3, 1.4),
    main_shape=Spread(0.85, 0.3),
    late_probability=0.1,
    incomplete_probability=0.8,
    incomplete_plateau=Spread(0.4, 1.4),
)
# Fast release, then a loss that is already visible in the readings. It applies to every kind of product.
FALLING_FAMILY = replace(_DISSOLVING, mixture_weight=0.02, main_time=Spread(0.15, 1.1), loss_probability=1.0)

PRODUCT_KINDS = {
    "tablet": ProductKind(families=(_DISSOLVING,), duration_seconds=Spread(1.5 * SECONDS_PER_UNIT["h"], 1.5)),
    "depot": ProductKind(
        families=(_DIFFUSING, _ERODING, _DELAYED), duration_seconds=Spread(28 * SECONDS_PER_UNIT["days"], 1.0)
    ),
    "nanocarrier": ProductKind(
        families=(_LEAKING, _EQUILIBRATING, _DELAYED), duration_seconds=Spread(16 * SECONDS_PER_UNIT["h"], 1.6)
    ),
}


def get_families(kind: str | None) -> list[CurveFamily]:
    """Return the families of `kind`, a key of `PRODUCT_KINDS`, or those of all kinds if it is None."""
    products = PRODUCT_KINDS.values() if kind is None else [PRODUCT_KINDS[kind]]
    return list(dict.fromkeys(family for product in products for family in product.families))


def parse_kind(name: str | None) -> str | None:
    """Return the key of `PRODUCT_KINDS` for `name`, the value of the `kind` parameter; None stays None."""
    if name is None:
        return None
    key = str(name).strip().lower()
    if key not in PRODUCT_KINDS:
        raise InvalidParameterError(parameter="kind", value=name, requirement=f"one of {format_names(PRODUCT_KINDS)}")
    return key
