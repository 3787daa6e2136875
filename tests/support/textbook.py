"""Reference implementations of the kinetic laws, independent of Elute's code, and a multi-start SciPy fit.

Release is in percent. The equations and their parameter names are as textbooks print them.
"""

import inspect
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, jn_zeros, ndtr

# Grids on which the implicit and series laws are tabulated. Both are dense where the curves bend most.
_FRACTION_GRID = np.sin(np.linspace(0, np.pi / 2, 20_001)) ** 2
_SQRT_KT_GRID = np.r_[0, np.geomspace(1e-3, 4, 4_000)]
# With this many terms, Crank's long-time series holds at short times too.
_SERIES_ORDERS = np.arange(1, 2_001)


def _evaluate_baker_lonsdale(t, k):
    kt_grid = np.maximum(1.5 * (1 - (1 - _FRACTION_GRID) ** (2 / 3)) - _FRACTION_GRID, 0)
    return 100 * np.interp(np.sqrt(k * t), np.sqrt(kt_grid), _FRACTION_GRID)


def _make_crank_equation(roots, dimension):
    """Return Crank's long-time series for a body of `dimension`, whose eigenvalues are the squares of `roots`."""
    coefficients = 2 * dimension / roots**2
    fractions = [1 - (coefficients * np.exp(-((roots * sqrt_kt) ** 2))).sum() for sqrt_kt in _SQRT_KT_GRID[1:]]
    fraction_grid = np.r_[0, fractions]
    return lambda t, k: 100 * np.interp(np.sqrt(k * t), _SQRT_KT_GRID, fraction_grid)


EQUATIONS = {
    "zero-order": lambda t, k: k * t,
    "first-order": lambda t, k: 100 * (1 - np.exp(-k * t)),
    "higuchi": lambda t, k: k * np.sqrt(t),
    "korsmeyer-peppas": lambda t, k, n: k * t**n,
    "hixson-crowell": lambda t, k: 100 * (1 - np.maximum(1 - k * t, 0) ** 3),
    "hopfenberg": lambda t, k, n: 100 * (1 - np.maximum(1 - k * t, 0) ** n),
    "baker-lonsdale": _evaluate_baker_lonsdale,
    "makoid-banakar": lambda t, k1, n, k: k1 * t**n * np.exp(-k * t),
    "peppas-sahlin": lambda t, k1, k2, m: k1 * t**m + k2 * t ** (2 * m),
    "peppas-sahlin-half": lambda t, k1, k2: k1 * np.sqrt(t) + k2 * t,
    "quadratic": lambda t, k1, k2: 100 * (k1 * t**2 + k2 * t),
    "weibull": lambda t, a, b: 100 * (1 - np.exp(-(t**b) / a)),
    "logistic": lambda t, a, b: 100 * expit(a + b * np.log10(t)),
    "logistic-time": lambda t, k, g: 100 * expit(k * (t - g)),
    "gompertz": lambda t, a, b: 100 * np.exp(-a * np.exp(-b * np.log10(t))),
    "gompertz-time": lambda t, k, g: 100 * np.exp(-np.exp(-k * (t - g))),
    "gompertz-rate": lambda t, b, k: 100 * np.exp(-b * np.exp(-k * t)),
    "probit": lambda t, a, b: 100 * ndtr(a + b * np.log10(t)),
    "two-phase-weibull": lambda t, share, td, b, td2, b2: (
        100 * (1 - share * np.exp(-((t / td) ** b)) - (1 - share) * np.exp(-((t / td2) ** b2)))
    ),
    "reciprocal": lambda t, k, a: k * t / (1 + a * t),
    "crank-slab": _make_crank_equation(np.pi * (_SERIES_ORDERS - 0.5), dimension=1),
    "crank-cylinder": _make_crank_equation(jn_zeros(0, len(_SERIES_ORDERS)), dimension=2),
    "crank-sphere": _make_crank_equation(np.pi * _SERIES_ORDERS, dimension=3),
}
_PARAMETER_BY_SWITCH = {"fmax": "fmax", "burst": "f0", "lag": "t_lag"}


class SearchRange(NamedTuple):
    """The range of a parameter's random starting values, and its bounds, for time as a fraction of the last time.

    A parameter with a positive lower bound is searched on a log scale.
    """

    min_start: float
    max_start: float
    lower_bound: float = -np.inf
    upper_bound: float = np.inf


_RATE_RANGE = SearchRange(0.1, 100, 1e-12, 1e9)
_AMPLITUDE_RANGE = SearchRange(10, 300, 1e-9, 1e12)
_EXPONENT_RANGE = SearchRange(0.2, 3, 1e-3, 30)
_LOG_TIME_SLOPE_RANGE = SearchRange(0.5, 6, 0.003, 69)
_PHASE_TIME_RANGE = SearchRange(0.005, 2, 1e-30, 1e30)
_PHASE_EXPONENT_RANGE = SearchRange(0.4, 6, 0.05, 15)
_DEFAULT_RANGES = {
    "k": _RATE_RANGE,
    "k1": SearchRange(-100, 200),
    "k2": SearchRange(-100, 200),
    "n": _EXPONENT_RANGE,
    "m": SearchRange(0.1, 2, 0.01, 5),
    "a": SearchRange(0.02, 10, 1e-100, 1e30),
    "b": _EXPONENT_RANGE,
    "g": SearchRange(-0.2, 0.8),
    "share": SearchRange(0, 1, 0, 1),
    "fmax": SearchRange(30, 130, 1e-9, 200),
    "f0": SearchRange(0, 30, 0, 150),
    "t_lag": SearchRange(0, 0.4, 0, 1),
}
_RANGES_BY_FAMILY = {
    "zero-order": {"k": _AMPLITUDE_RANGE},
    "higuchi": {"k": _AMPLITUDE_RANGE},
    "korsmeyer-peppas": {"k": _AMPLITUDE_RANGE, "n": SearchRange(0.1, 2, 1e-3, 10)},
    "hopfenberg": {"k": SearchRange(0.05, 10, 1e-12, 1e9), "n": SearchRange(0.3, 30, 0.05, 1e4)},
    "makoid-banakar": {"k1": _AMPLITUDE_RANGE, "k": SearchRange(-0.5, 3)},
    "quadratic": {"k1": SearchRange(-2, 2), "k2": SearchRange(-2, 2)},
    "logistic": {"a": SearchRange(-2, 5), "b": _LOG_TIME_SLOPE_RANGE},
    "probit": {"a": SearchRange(-2, 5), "b": _LOG_TIME_SLOPE_RANGE},
    "gompertz": {"b": _LOG_TIME_SLOPE_RANGE},
    "gompertz-rate": {"b": SearchRange(0.5, 20, 1e-9, 1e100)},
    "reciprocal": {"k": _AMPLITUDE_RANGE, "a": _RATE_RANGE},
    "two-phase-weibull": {
        "td": _PHASE_TIME_RANGE,
        "b": _PHASE_EXPONENT_RANGE,
        "td2": _PHASE_TIME_RANGE,
        "b2": _PHASE_EXPONENT_RANGE,
    },
}


def get_parameter_names(law_name):
    """Return the parameters of the family in `law_name`, followed by those of its switches."""
    family_name, *switches = law_name.split("+")
    _, *names = inspect.signature(EQUATIONS[family_name]).parameters
    if family_name.endswith(("-time", "-rate")):
        names.append("fmax")
    return names + [name for switch, name in _PARAMETER_BY_SWITCH.items() if switch in switches]


def parse_published_parameters(law_name, text):
    """Return the parameters of `law_name` by name from `text`, such as ``[1.2 0.5]`` in the liposome study's fits."""
    values = map(float, text.strip("[]").split())
    return dict(zip(get_parameter_names(law_name), values, strict=True))


def compute_release(law_name, time, t_lag=0.0, f0=0.0, fmax=100.0, **parameters):
    """Evaluate `law_name` at `time`, with the `parameters` of its family and those of any switches."""
    equation = EQUATIONS[law_name.split("+")[0]]
    with np.errstate(all="ignore"):
        time_since_lag = np.asarray(time, float) - t_lag
        release = equation(np.maximum(time_since_lag, 1e-300), **parameters)
        return np.where(time_since_lag > 0, f0 + release * (fmax / 100), 0.0)


def compute_multistart_sse(law_name, time, release, start_count, seed=0):
    """Return the lowest sum of squared errors of SciPy's fits of `law_name` from `start_count` random starts."""
    rng = np.random.default_rng(seed)
    names = get_parameter_names(law_name)
    range_by_name = _DEFAULT_RANGES | _RANGES_BY_FAMILY.get(law_name.split("+")[0], {})
    is_log_scale = np.array([range_by_name[name].lower_bound > 0 for name in names])
    ranges = np.array([range_by_name[name] for name in names], float)
    ranges[is_log_scale] = np.log(ranges[is_log_scale])
    min_starts, max_starts, lower_bounds, upper_bounds = ranges.T

    def compute_residuals(search_values):
        values = np.where(is_log_scale, np.exp(np.minimum(search_values, 300)), search_values)
        predicted = compute_release(law_name, time / time.max(), **dict(zip(names, values, strict=True)))
        return np.clip(np.nan_to_num(predicted - release), -1e6, 1e6)

    costs = []
    with np.errstate(all="ignore"):
        for _ in range(start_count):
            start = rng.uniform(min_starts, max_starts)
            fit = least_squares(
                compute_residuals, start, bounds=(lower_bounds, upper_bounds), x_scale="jac", max_nfev=150
            )
            costs.append(fit.cost)
    # SciPy's cost is half the sum of squares.
    return 2 * min(costs)
