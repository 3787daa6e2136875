"""The types that describe a kinetic law: a family of curves, and the switches that modify it.

Inside a fit, release is a fraction of the dose and time is u = t / time_scale, where the time scale is about the time
at which the curve reaches half its maximum. Bounds and starting points therefore suit any curve in any unit.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elute.core.typing import FloatArray

# (lower, upper)
Bounds = tuple[float, float]
# Parameter conversions receive complex values, so that they can be differentiated by the complex-step method.
ComplexArray = NDArray[np.inexact]
NamedParameters = dict[str, ComplexArray]

# As fractions of the dose. Without an upper bound, the plateau of a curve that is still rising diverges.
PLATEAU_BOUNDS = (0.0, 2.0)
BURST_BOUNDS = (0.0, 1.5)
# Bounds of s, where the lag precedes a reading by exp(s) times the interval since the previous reading.
LOG_LAG_OFFSET_BOUNDS = (-18.0, 0.0)
# The switch `to60` keeps the readings up to this fraction of the dose, where the power law is valid.
EARLY_RELEASE_LIMIT = 0.6
# Keeps logarithms and quotients finite without changing any representable result.
TINY = 1e-300


class Term(NamedTuple):
    """One additive term of a law, before it is multiplied by its coefficient.

    `compute_derivatives()` returns the derivatives of `values` with respect to each nonlinear parameter, and then
    with respect to log u. It is deferred because the search for starting points needs no derivatives.
    """

    values: FloatArray
    compute_derivatives: Callable[[], Sequence[FloatArray]]


@dataclass(frozen=True, kw_only=True, eq=False)
class LawFamily:
    """A kinetic equation without switches.

    Attributes
    ----------
    name
        Name by which users select the family.
    equation
        F(t) as reports display it, with 100 for the dose.
    citation
        Publication that introduced or tabulates the equation.
    compute_terms
        ``compute_terms(u, log_u, *nonlinear_parameters)`` returns the terms of the equation.
    convert_parameters
        ``convert_parameters(time_scale, dose, *amplitudes, *nonlinear_parameters)`` returns the parameters of
        `equation` by name, in the user's units. It must accept complex arrays.
    amplitude_bounds
        Bounds of the linear coefficient of each term, by name; at most two. A family without amplitudes has one
        term, which rises to the whole dose.
    nonlinear_bounds
        Bounds of each nonlinear parameter on the solver's scale, by the name that notes use for it.
    starting_points
        Groups of candidate values of the nonlinear parameters, all of the same size.
    start_count
        Number of groups, those with the lowest error, from whose best candidate the solver descends.
    compute_extra_starts
        Returns further groups from u, with shape (groups, candidates, parameters, problems).
    default_switches
        Combinations of switches that are fitted by default; the empty string is the family itself.
    signed_parameters
        Parameters of `equation` that may be negative. Their confidence intervals are on a linear scale.
    has_intrinsic_plateau
        Whether `equation` itself contains Fmax.
    equivalent_family
        Name of a family that is the same curve with other parameters, and is ranked instead if both are fitted.
    """

    name: str
    equation: str
    citation: str
    compute_terms: Callable[..., list[Term]]
    convert_parameters: Callable[..., NamedParameters]
    amplitude_bounds: Mapping[str, Bounds] = field(default_factory=dict)
    nonlinear_bounds: Mapping[str, Bounds] = field(default_factory=dict)
    starting_points: Sequence[Sequence[Sequence[float]]] = (((),),)
    start_count: int = 1
    compute_extra_starts: Callable[[FloatArray], FloatArray] | None = None
    default_switches: tuple[str, ...] = ("", "lag")
    signed_parameters: tuple[str, ...] = ()
    has_intrinsic_plateau: bool = False
    equivalent_family: str | None = None


class LinearModel(NamedTuple):
    """A law at fixed nonlinear parameters: `offset`, if any, plus each of `basis` times its linear parameter."""

    offset: FloatArray | None
    basis: list[FloatArray]


@dataclass(frozen=True, kw_only=True)
class Law:
    """A family with switches, such as ``weibull+lag+fmax``.

    The linear parameters are the family's amplitudes or else a free plateau, followed by the burst. The nonlinear
    parameters are the family's, followed by the log offset of the lag.

    Attributes
    ----------
    family
        The equation.
    has_lag
        Switch ``lag``: t − t_lag replaces t, and release is zero before t_lag.
    has_burst
        Switch ``burst``: release starts from F0.
    has_fmax_switch
        Switch ``fmax``: the plateau is fitted instead of fixed at the dose.
    is_early_only
        Switch ``to60``: only the readings before the first above 60% are fitted.
    """

    family: LawFamily
    has_lag: bool = False
    has_burst: bool = False
    has_fmax_switch: bool = False
    is_early_only: bool = False

    @property
    def name(self) -> str:
        """The family's name and the switches, joined by plus signs."""
        switches = {
            "lag": self.has_lag,
            "burst": self.has_burst,
            "fmax": self.has_fmax_switch,
            "to60": self.is_early_only,
        }
        return "+".join([self.family.name, *(switch for switch, is_set in switches.items() if is_set)])

    @property
    def equation(self) -> str:
        """F(t) as reports display it, including the effect of the switches."""
        text = self.family.equation
        if self.has_burst:
            text = f"F0 + {text}" if self.family.amplitude_bounds else f"{text}, starting from F0"
        if self.has_fmax_switch:
            text = text.replace("100", "Fmax") if "100" in text else f"{text}, rising to Fmax"
        if self.has_lag:
            text += ", with t − t_lag for t"
        if self.is_early_only:
            text += ", up to 60% released"
        return text

    @property
    def has_free_plateau(self) -> bool:
        """Whether Fmax is a fitted parameter."""
        return self.has_fmax_switch or self.family.has_intrinsic_plateau

    @property
    def lag_start_count(self) -> int:
        """Number of starting points for each sampling interval that may contain the lag; 0 without a lag."""
        return self.family.start_count if self.has_lag else 0

    @cached_property
    def linear_bounds(self) -> dict[str, Bounds]:
        """Bounds of the linear parameters by name, in the solver's order."""
        bounds = dict(self.family.amplitude_bounds)
        if self.has_free_plateau:
            bounds["fmax"] = PLATEAU_BOUNDS
        if self.has_burst:
            bounds["f0"] = BURST_BOUNDS
        return bounds

    @cached_property
    def nonlinear_bounds(self) -> dict[str, Bounds]:
        """Bounds of the nonlinear parameters by name, in the solver's order and on its scale."""
        bounds = dict(self.family.nonlinear_bounds)
        if self.has_lag:
            bounds["t_lag"] = LOG_LAG_OFFSET_BOUNDS
        return bounds

    @property
    def parameter_count(self) -> int:
        """Number of fitted parameters."""
        return len(self.linear_bounds) + len(self.nonlinear_bounds)

    def compute_terms(self, u: FloatArray, log_u: FloatArray, nonlinear: FloatArray) -> list[Term]:
        """Evaluate the family's terms at the scaled time since the lag, `u`, for the parameters `nonlinear`."""
        return self.family.compute_terms(u, log_u, *nonlinear[: len(self.family.nonlinear_bounds)])

    def build_linear_model(self, terms: Sequence[Term]) -> LinearModel:
        """Separate `terms` into the fixed part of the curve and the basis of the linear parameters."""
        if self.family.amplitude_bounds:
            basis = [term.values for term in terms]
            if self.has_burst:
                basis.append(np.ones_like(basis[0]))
            return LinearModel(None, basis)
        released = terms[0].values
        burst_basis = [1 - released] if self.has_burst else []
        if self.has_free_plateau:
            return LinearModel(None, [released, *burst_basis])
        return LinearModel(released, burst_basis)

    def get_term_coefficients(self, linear: Sequence[FloatArray] | FloatArray) -> Sequence[FloatArray | float]:
        """Return the coefficient of each term, given the `linear` parameters. The burst is added to their sum."""
        if self.family.amplitude_bounds:
            return list(linear[: len(self.family.amplitude_bounds)])
        plateau = linear[0] if self.has_free_plateau else 1.0
        burst = linear[-1] if self.has_burst else 0.0
        return [plateau - burst]

    def convert_parameters(
        self, time_scale: FloatArray, dose: float, linear: ComplexArray, nonlinear: ComplexArray
    ) -> NamedParameters:
        """Convert the solver's `linear` and `nonlinear` parameters to those of `equation`, except the lag."""
        amplitudes = linear[: len(self.family.amplitude_bounds)]
        family_nonlinear = nonlinear[: len(self.family.nonlinear_bounds)]
        parameters = self.family.convert_parameters(time_scale, dose, *amplitudes, *family_nonlinear)
        if self.has_free_plateau:
            parameters["fmax"] = dose * linear[0]
        if self.has_burst:
            parameters["f0"] = dose * linear[-1]
        return parameters


def stack_bounds(*bounds: Bounds) -> FloatArray:
    """Return the lower and upper limits of `bounds`, with shape (2, parameters, 1) to broadcast over problems."""
    return np.array(bounds, float).reshape(-1, 2).T[..., None]
