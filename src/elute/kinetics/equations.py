"""The families of kinetic laws. To add one, add a `LawFamily` to `LAW_FAMILIES`.

In every function, `u` is t / time_scale, and one-letter parameters are those of the family's equation on that time
scale. The grids of starting points are heuristic; `benchmarks/fit_accuracy.py` compares their fits with SciPy's.

The citations were not checked against the original publications.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from elute.core.typing import FloatArray
from elute.kinetics import curve_shapes
from elute.kinetics.curve_shapes import MIN_DENOMINATOR, MIN_EXPONENT, CrankSeries, CurveShape
from elute.kinetics.law import TINY, ComplexArray, LawFamily, NamedParameters, Term

LN10 = np.log(10)
NONNEGATIVE = (0.0, np.inf)
UNBOUNDED = (-np.inf, np.inf)
# From an almost constant curve to almost a step.
EXPONENT_BOUNDS = (0.001, 30.0)
# The intercept of a sigmoid's argument. The curve shapes have saturated beyond these values.
SIGMOID_POSITION_BOUNDS = (-60, 60)
# Limits the logarithm of the Makoid-Banakar term, so that sums of its square cannot overflow.
MAX_LOG_TERM = 100
# Limits the cost of the search for Hopfenberg starting points on a densely sampled curve.
MAX_COMPLETION_TIME_COUNT = 64

_DDSOLVER_CITATION = "Zhang et al. (2010), AAPS J 12, 263"
_REVIEW_CITATION = "Costa and Sousa Lobo (2001), Eur J Pharm Sci 13, 123"
_PEPPAS_SAHLIN_CITATION = "Peppas and Sahlin (1989), Int J Pharm 57, 169"
_WEIBULL_CITATION = "Langenbucher (1972), J Pharm Pharmacol 24, 979"

_LAG_AND_PLATEAU_SWITCHES = ("", "lag", "fmax", "lag+fmax")
_EXPONENT_STARTS = [[(0.02,), (0.1,), (0.2,)], [(0.35,), (0.5,), (0.75,)], [(1.1,), (1.7,), (3,)]]


# Power laws


def _compute_fixed_power_term(u: FloatArray, exponent: float) -> Term:
    """Evaluate u^exponent for a constant `exponent`."""
    values = u**exponent
    return Term(values, lambda: [exponent * values])


def _compute_free_power_term(log_u: FloatArray, exponent: FloatArray, multiplier: int = 1) -> Term:
    """Evaluate u^(multiplier·exponent) for a fitted `exponent`."""
    values = np.exp(multiplier * exponent * log_u)
    return Term(values, lambda: [multiplier * log_u * values, multiplier * exponent * values])


def _make_fixed_power_family(*, name: str, equation: str, citation: str, exponent: float) -> LawFamily:
    """Define the family k·t^exponent for a constant `exponent`."""
    return LawFamily(
        name=name,
        equation=equation,
        citation=citation,
        compute_terms=lambda u, log_u: [_compute_fixed_power_term(u, exponent)],
        convert_parameters=lambda time_scale, dose, k: {"k": dose * k / time_scale**exponent},
        amplitude_bounds={"k": NONNEGATIVE},
        default_switches=("", "lag", "burst"),
    )


def _convert_peppas_sahlin_amplitudes(
    time_scale: FloatArray, dose: float, k1: ComplexArray, k2: ComplexArray, m: ComplexArray | float = 0.5
) -> NamedParameters:
    return {"k1": dose * k1 / time_scale**m, "k2": dose * k2 / time_scale ** (2 * m)}


def _compute_makoid_banakar_terms(u: FloatArray, log_u: FloatArray, n: FloatArray, k: FloatArray) -> list[Term]:
    """Evaluate uⁿ·exp(−k(u − 1)), which is 1 at u = 1 for all `n` and `k`."""
    values = np.exp(np.clip(n * log_u - k * (u - 1), -MAX_LOG_TERM, MAX_LOG_TERM))
    return [Term(values, lambda: [log_u * values, (1 - u) * values, (n - k * u) * values])]


def _compute_reciprocal_terms(u: FloatArray, log_u: FloatArray, log_initial_slope: FloatArray) -> list[Term]:
    """Evaluate (1 + a)·u / (1 + a·u), which is 1 at u = 1. `log_initial_slope` is log(1 + a)."""
    initial_slope = np.exp(log_initial_slope)
    # For a negative a, the denominator reaches zero at a pole.
    inverse_denominator = 1 / np.maximum(1 + (initial_slope - 1) * u, MIN_DENOMINATOR)
    values = initial_slope * u * inverse_denominator
    return [Term(values, lambda: [values * (1 - u) * inverse_denominator, values * inverse_denominator])]


# Laws of kt alone


def _make_rate_family(
    *, name: str, equation: str, citation: str, shape: CurveShape, default_switches: tuple[str, ...] = ("", "lag")
) -> LawFamily:
    """Define the family shape(k·t), whose only parameter is the rate constant."""

    def compute_terms(u: FloatArray, log_u: FloatArray, log_k: FloatArray) -> list[Term]:
        z = np.exp(log_k) * u
        values, slope = shape(z)
        # The derivatives with respect to log k and log u are equal.
        return [Term(values, lambda: [slope * z] * 2)]

    return LawFamily(
        name=name,
        equation=equation,
        citation=citation,
        compute_terms=compute_terms,
        convert_parameters=lambda time_scale, dose, log_k: {"k": np.exp(log_k) / time_scale},
        nonlinear_bounds={"k": (-25, 10)},
        starting_points=[[(log_k,) for log_k in (-13, -10, -8, -6.5, -5.5, *np.arange(-4.5, 1.6, 0.5), 2.5)]],
        default_switches=default_switches,
    )


def _make_crank_family(body_name: str, series: CrankSeries) -> LawFamily:
    """Define the family of Fickian release from the body that `series` describes."""
    return _make_rate_family(
        name=f"crank-{body_name}",
        equation=f"Crank's series for a {body_name}, k = D/r²",
        citation="Crank (1975), The Mathematics of Diffusion, 2nd edition",
        shape=series.evaluate,
        default_switches=("",),
    )


# Hopfenberg's erosion law


def _compute_hopfenberg_terms(u: FloatArray, log_u: FloatArray, log_k: FloatArray, log_n: FloatArray) -> list[Term]:
    """Evaluate 1 − (1 − k·u)ⁿ, held at 1 for k·u >= 1."""
    eroded_depth = np.exp(log_k) * u
    n = np.exp(log_n)
    core_radius = np.maximum(1 - eroded_depth, TINY)
    log_remaining = n * np.log(core_radius)
    remaining = np.exp(np.maximum(log_remaining, MIN_EXPONENT)) * (eroded_depth < 1)

    def compute_derivatives() -> list[FloatArray]:
        log_k_derivative = remaining * n * eroded_depth / core_radius
        return [log_k_derivative, -remaining * log_remaining, log_k_derivative]

    return [Term(1 - remaining, compute_derivatives)]


def _compute_hopfenberg_starts(u: FloatArray) -> FloatArray:
    """Return a group of starting points for each reading in `u`, at which release completes near that reading.

    For n < 1 the curve meets 100% with infinite slope, so the error has a local minimum wherever completion occurs
    just after a reading.
    """
    last_indices = (u < u[-1]).sum(axis=0)
    strides = last_indices // MAX_COMPLETION_TIME_COUNT + 1
    indices = np.arange(min(len(u), MAX_COMPLETION_TIME_COUNT))[:, None] * strides
    # Groups beyond a curve's last reading complete at multiples of its time.
    multipliers = np.where(indices > last_indices, 3.0 + indices, 1)
    completion_times = np.take_along_axis(u, np.minimum(indices, last_indices), axis=0) * multipliers

    candidates = product((1e-9, -1e-5, -1e-3, -0.04), np.log(np.geomspace(0.1, 1, 7)))
    log_k_offsets, log_n = np.array(list(candidates)).T[..., None]
    log_k = log_k_offsets - np.log(np.maximum(completion_times, MIN_DENOMINATOR))[:, None]
    return np.stack(np.broadcast_arrays(log_k, log_n), axis=2)


# Sigmoids


def _make_sigmoid_starts(*slope_groups: tuple[float, float]) -> list[list[tuple[float, float]]]:
    """Return a group of (a, b) for each pair of slopes b in `slope_groups`."""
    intercepts = (-4, -2.5, -1.4, -0.5, 0.4, 1.5)
    return [list(product(intercepts, slopes)) for slopes in slope_groups]


def _make_log_time_sigmoid_family(
    *,
    name: str,
    equation: str,
    citation: str,
    shape: CurveShape,
    convert_parameters: Callable[..., NamedParameters],
    default_switches: tuple[str, ...] = ("", "fmax"),
    signed_parameters: tuple[str, ...] = (),
) -> LawFamily:
    """Define the family shape(a + b·log u)."""

    def compute_terms(u: FloatArray, log_u: FloatArray, a: FloatArray, b: FloatArray) -> list[Term]:
        values, slope = shape(a + b * log_u)
        return [Term(values, lambda: [slope, slope * log_u, slope * b])]

    return LawFamily(
        name=name,
        equation=equation,
        citation=citation,
        compute_terms=compute_terms,
        convert_parameters=convert_parameters,
        nonlinear_bounds={"position": SIGMOID_POSITION_BOUNDS, "steepness": EXPONENT_BOUNDS},
        starting_points=_make_sigmoid_starts((0.15, 0.4), (0.9, 1.8), (4, 10)),
        start_count=2,
        default_switches=default_switches,
        signed_parameters=signed_parameters,
    )


def _make_linear_time_sigmoid_family(*, name: str, equation: str, citation: str, shape: CurveShape) -> LawFamily:
    """Define the family Fmax·shape(a + b·(u − 1)), reported as Fmax·shape(k·(t − g))."""

    def compute_terms(u: FloatArray, log_u: FloatArray, a: FloatArray, b: FloatArray) -> list[Term]:
        centered_time = u - 1
        values, slope = shape(a + b * centered_time)
        return [Term(values, lambda: [slope, slope * centered_time, slope * (b * u)])]

    return LawFamily(
        name=name,
        equation=equation,
        citation=citation,
        compute_terms=compute_terms,
        convert_parameters=lambda time_scale, dose, a, b: {"k": b / time_scale, "g": time_scale * (1 - a / b)},
        nonlinear_bounds={"position": SIGMOID_POSITION_BOUNDS, "steepness": (1e-6, 1e3)},
        starting_points=_make_sigmoid_starts((0.03, 0.15), (0.5, 1.2), (3, 8)),
        start_count=3,
        default_switches=("",),
        signed_parameters=("g",),
        has_intrinsic_plateau=True,
    )


def _convert_to_log10_time(time_scale: FloatArray, dose: float, a: ComplexArray, b: ComplexArray) -> NamedParameters:
    """Convert a + b·ln u to a + b·log10 t."""
    return {"a": a - b * np.log(time_scale), "b": b * LN10}


# Two Weibull phases


def _compute_two_phase_terms(
    u: FloatArray,
    log_u: FloatArray,
    first_fraction: FloatArray,
    a1: FloatArray,
    b1: FloatArray,
    a2: FloatArray,
    b2: FloatArray,
) -> list[Term]:
    """Evaluate a mixture of the Weibull curves of a1 + b1·log u and a2 + b2·log u."""
    first = curve_shapes.evaluate_weibull(a1 + b1 * log_u)
    second = curve_shapes.evaluate_weibull(a2 + b2 * log_u)

    def compute_derivatives() -> list[FloatArray]:
        first_slope = first_fraction * first.slope
        second_slope = (1 - first_fraction) * second.slope
        return [
            first.value - second.value,
            first_slope,
            first_slope * log_u,
            second_slope,
            second_slope * log_u,
            first_slope * b1 + second_slope * b2,
        ]

    return [Term(second.value + first_fraction * (first.value - second.value), compute_derivatives)]


def _convert_two_phase_parameters(
    time_scale: FloatArray,
    dose: float,
    first_fraction: ComplexArray,
    a1: ComplexArray,
    b1: ComplexArray,
    a2: ComplexArray,
    b2: ComplexArray,
) -> NamedParameters:
    """Convert to the parameters of the equation, with the phases in order of their characteristic times."""
    first_log_time = -a1 / b1
    second_log_time = -a2 / b2
    phases = np.array([[first_fraction, first_log_time, b1], [1 - first_fraction, second_log_time, b2]])
    early_phase, late_phase = np.where(first_log_time.real <= second_log_time.real, phases, phases[::-1])
    early_fraction, early_log_time, early_exponent = early_phase
    _, late_log_time, late_exponent = late_phase
    return {
        "share": early_fraction,
        "td": time_scale * np.exp(early_log_time),
        "b": early_exponent,
        "td2": time_scale * np.exp(late_log_time),
        "b2": late_exponent,
    }


def _make_two_phase_starts() -> list[list[tuple[float, ...]]]:
    """Return a group of starting points for each time and slope of a second phase, added to a gradual first phase."""
    first_slope_groups = ((0.4, 0.7), (1.1, 2.5))
    second_log_times = (-3.5, -2.3, -1.2, -0.4, 0.3, 1, 1.8, 3)
    second_slopes = (1.5, 7)
    groups: list[list[tuple[float, ...]]] = []
    for first_slopes, second_log_time, b2 in product(first_slope_groups, second_log_times, second_slopes):
        first_phases = product((0.3, 0.65, 0.92), (-2.5, -0.7, 0.8), first_slopes)
        groups.append([(fraction, a1, b1, -b2 * second_log_time, b2) for fraction, a1, b1 in first_phases])
    return groups


_GOMPERTZ_TIME = _make_linear_time_sigmoid_family(
    name="gompertz-time",
    equation="Fmax·exp(−e^(−k(t − g)))",
    citation=_DDSOLVER_CITATION,
    shape=curve_shapes.evaluate_gompertz,
)

# In the order of the result table. Of laws with equal AICc, the earlier ranks first.
LAW_FAMILIES = (
    _make_fixed_power_family(name="zero-order", equation="k·t", citation=_REVIEW_CITATION, exponent=1),
    _make_rate_family(
        name="first-order",
        equation="100·(1 − e^(−kt))",
        citation=_REVIEW_CITATION,
        shape=curve_shapes.evaluate_exponential,
        default_switches=_LAG_AND_PLATEAU_SWITCHES,
    ),
    _make_fixed_power_family(
        name="higuchi", equation="k·√t", citation="Higuchi (1961), J Pharm Sci 50, 874", exponent=0.5
    ),
    LawFamily(
        name="korsmeyer-peppas",
        equation="k·tⁿ",
        citation="Korsmeyer et al. (1983), Int J Pharm 15, 25",
        compute_terms=lambda u, log_u, n: [_compute_free_power_term(log_u, n)],
        convert_parameters=lambda time_scale, dose, k, n: {"k": dose * k / time_scale**n, "n": n},
        amplitude_bounds={"k": NONNEGATIVE},
        nonlinear_bounds={"n": (0.001, 10)},
        starting_points=_EXPONENT_STARTS,
        default_switches=("", "lag", "burst", "to60"),
    ),
    _make_rate_family(
        name="hixson-crowell",
        equation="100·(1 − (1 − kt)³)",
        citation="Hixson and Crowell (1931), Ind Eng Chem 23, 923",
        shape=curve_shapes.evaluate_cube_root_law,
    ),
    LawFamily(
        name="hopfenberg",
        equation="100·(1 − (1 − kt)ⁿ)",
        citation="Hopfenberg (1976), ACS Symposium Series 33, 26",
        compute_terms=_compute_hopfenberg_terms,
        convert_parameters=lambda time_scale, dose, log_k, log_n: {"k": np.exp(log_k) / time_scale, "n": np.exp(log_n)},
        nonlinear_bounds={"k": (-35, 10), "n": (np.log(0.05), np.log(1e4))},
        starting_points=[
            [(log_initial_rate - np.log(n), np.log(n)) for log_initial_rate in (-7, -5, *np.arange(-4, 1.1, 0.4))]
            for n in (1e4, 4, 1.5, 0.7)
        ],
        start_count=4,
        compute_extra_starts=_compute_hopfenberg_starts,
    ),
    _make_rate_family(
        name="baker-lonsdale",
        equation="1.5·(1 − (1 − F/100)^(2/3)) − F/100 = kt",
        citation="Baker and Lonsdale (1974), in Controlled Release of Biologically Active Agents",
        shape=curve_shapes.evaluate_baker_lonsdale,
    ),
    LawFamily(
        name="makoid-banakar",
        equation="k1·tⁿ·e^(−kt)",
        citation="Makoid, Dufour and Banakar (1993), STP Pharma Pratiques 3, 49",
        compute_terms=_compute_makoid_banakar_terms,
        convert_parameters=lambda time_scale, dose, k1, n, k: {
            "k1": dose * k1 * np.exp(k) / time_scale**n,
            "n": n,
            "k": k / time_scale,
        },
        amplitude_bounds={"k1": NONNEGATIVE},
        nonlinear_bounds={"n": EXPONENT_BOUNDS, "k": (-30, 30)},
        starting_points=[
            [(n, n * inverse_peak_time) for inverse_peak_time in (0, 0.01, 0.05, 0.15, 0.4, 0.7)]
            for n in (0.15, 0.5, 1.2, 4)
        ],
        start_count=2,
        signed_parameters=("k",),
    ),
    LawFamily(
        name="peppas-sahlin",
        equation="k1·t^m + k2·t^(2m)",
        citation=_PEPPAS_SAHLIN_CITATION,
        compute_terms=lambda u, log_u, m: [_compute_free_power_term(log_u, m), _compute_free_power_term(log_u, m, 2)],
        convert_parameters=lambda time_scale, dose, k1, k2, m: {
            **_convert_peppas_sahlin_amplitudes(time_scale, dose, k1, k2, m),
            "m": m,
        },
        amplitude_bounds={"k1": UNBOUNDED, "k2": UNBOUNDED},
        nonlinear_bounds={"m": (0.01, 5)},
        starting_points=_EXPONENT_STARTS,
        start_count=3,
        signed_parameters=("k1", "k2"),
    ),
    LawFamily(
        name="peppas-sahlin-half",
        equation="k1·√t + k2·t",
        citation=_PEPPAS_SAHLIN_CITATION,
        compute_terms=lambda u, log_u: [_compute_fixed_power_term(u, 0.5), _compute_fixed_power_term(u, 1)],
        convert_parameters=_convert_peppas_sahlin_amplitudes,
        amplitude_bounds={"k1": UNBOUNDED, "k2": UNBOUNDED},
        signed_parameters=("k1", "k2"),
    ),
    LawFamily(
        name="quadratic",
        equation="100·(k1·t² + k2·t)",
        citation=_DDSOLVER_CITATION,
        compute_terms=lambda u, log_u: [_compute_fixed_power_term(u, 2), _compute_fixed_power_term(u, 1)],
        convert_parameters=lambda time_scale, dose, k1, k2: {"k1": k1 / time_scale**2, "k2": k2 / time_scale},
        amplitude_bounds={"k1": UNBOUNDED, "k2": UNBOUNDED},
        signed_parameters=("k1", "k2"),
    ),
    _make_log_time_sigmoid_family(
        name="weibull",
        equation="100·(1 − e^(−t^b/a)), td = a^(1/b)",
        citation=_WEIBULL_CITATION,
        shape=curve_shapes.evaluate_weibull,
        convert_parameters=lambda time_scale, dose, a, b: {
            "a": time_scale**b * np.exp(-a),
            "b": b,
            "td": time_scale * np.exp(-a / b),
        },
        default_switches=_LAG_AND_PLATEAU_SWITCHES,
    ),
    _make_log_time_sigmoid_family(
        name="logistic",
        equation="100·σ(a + b·log t)",
        citation=_DDSOLVER_CITATION,
        shape=curve_shapes.evaluate_logistic,
        convert_parameters=_convert_to_log10_time,
        signed_parameters=("a",),
    ),
    _make_linear_time_sigmoid_family(
        name="logistic-time",
        equation="Fmax·σ(k(t − g))",
        citation=_DDSOLVER_CITATION,
        shape=curve_shapes.evaluate_logistic,
    ),
    _make_log_time_sigmoid_family(
        name="gompertz",
        equation="100·exp(−a·e^(−b·log t))",
        citation=_DDSOLVER_CITATION,
        shape=curve_shapes.evaluate_gompertz,
        convert_parameters=lambda time_scale, dose, a, b: {"a": time_scale**b * np.exp(-a), "b": b * LN10},
    ),
    _GOMPERTZ_TIME,
    replace(
        _GOMPERTZ_TIME,
        name="gompertz-rate",
        equation="Fmax·exp(−b·e^(−kt))",
        convert_parameters=lambda time_scale, dose, a, b: {"b": np.exp(b - a), "k": b / time_scale},
        equivalent_family=_GOMPERTZ_TIME.name,
    ),
    _make_log_time_sigmoid_family(
        name="probit",
        equation="100·Φ(a + b·log t)",
        citation=_DDSOLVER_CITATION,
        shape=curve_shapes.evaluate_probit,
        convert_parameters=_convert_to_log10_time,
        signed_parameters=("a",),
    ),
    LawFamily(
        name="two-phase-weibull",
        equation="100·(1 − share·e^(−(t/td)^b) − (1 − share)·e^(−(t/td2)^b2))",
        citation=f"Mixture of two curves of {_WEIBULL_CITATION}",
        compute_terms=_compute_two_phase_terms,
        convert_parameters=_convert_two_phase_parameters,
        nonlinear_bounds={"share": (0, 1), "td": (-100, 100), "b": (0.05, 15), "td2": (-100, 100), "b2": (0.05, 15)},
        starting_points=_make_two_phase_starts(),
        start_count=32,
        default_switches=("", "fmax"),
    ),
    LawFamily(
        name="reciprocal",
        equation="k·t/(1 + a·t)",
        citation="The pseudo-second-order equation of Ho and McKay (1999), Process Biochem 34, 451",
        compute_terms=_compute_reciprocal_terms,
        convert_parameters=lambda time_scale, dose, k, log_initial_slope: {
            "k": dose * k * np.exp(log_initial_slope) / time_scale,
            "a": np.expm1(log_initial_slope) / time_scale,
        },
        amplitude_bounds={"k": NONNEGATIVE},
        nonlinear_bounds={"a": (-5, 14)},
        starting_points=[[(log_initial_slope,) for log_initial_slope in (-0.3, -0.1, 0, 0.05, 0.2, 0.5, 1, 2, 4)]],
        default_switches=("",),
        signed_parameters=("a",),
    ),
    _make_crank_family("slab", curve_shapes.SLAB_SERIES),
    _make_crank_family("cylinder", curve_shapes.CYLINDER_SERIES),
    _make_crank_family("sphere", curve_shapes.SPHERE_SERIES),
)
