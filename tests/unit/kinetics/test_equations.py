"""Every default law against its independent textbook form."""

import pytest

from elute.kinetics.registry import DEFAULT_LAWS
from tests.support import textbook
from tests.support.release_curves import DENSE_TIMES, fit_curve

PARAMETERS_BY_FAMILY = {
    "zero-order": {"k": 3},
    "first-order": {"k": 0.2},
    "higuchi": {"k": 17},
    "korsmeyer-peppas": {"k": 9, "n": 0.65},
    "hixson-crowell": {"k": 0.04},
    "hopfenberg": {"k": 0.028, "n": 1.7},
    "baker-lonsdale": {"k": 0.013},
    "makoid-banakar": {"k1": 14, "n": 0.8, "k": 0.025},
    "peppas-sahlin": {"k1": 20, "k2": -1, "m": 0.62},
    "peppas-sahlin-half": {"k1": 12, "k2": 1},
    "quadratic": {"k1": -0.001, "k2": 0.06},
    "weibull": {"a": 9, "b": 1.3},
    "logistic": {"a": -3, "b": 4},
    "logistic-time": {"k": 0.5, "g": 7},
    "gompertz": {"a": 6, "b": 3},
    "gompertz-time": {"k": 0.3, "g": 5},
    "gompertz-rate": {"b": 4, "k": 0.3},
    "probit": {"a": -1.5, "b": 2},
    "two-phase-weibull": {"share": 0.3, "td": 0.9, "b": 1.1, "td2": 14, "b2": 3.5},
    "reciprocal": {"k": 20, "a": 0.2},
    "crank-slab": {"k": 0.02},
    "crank-cylinder": {"k": 0.02},
    "crank-sphere": {"k": 0.02},
}
SWITCH_PARAMETERS = {"fmax": 92, "f0": 7, "t_lag": 0.8}


@pytest.mark.parametrize("law", DEFAULT_LAWS, ids=lambda law: law.name)
def test_fit_recovers_parameters_and_release_times(law):
    parameters = PARAMETERS_BY_FAMILY[law.family.name] | SWITCH_PARAMETERS
    expected = {name: parameters[name] for name in textbook.get_parameter_names(law.name)}
    release = textbook.compute_release(law.name, DENSE_TIMES, **expected)

    row = fit_curve(DENSE_TIMES, release, law=law.name).iloc[0]

    assert row["status"] == "ok"
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=2e-3)
    release_at_reported_times = textbook.compute_release(law.name, [row["t25"], row["t50"]], **expected)
    assert release_at_reported_times == pytest.approx([25, 50], abs=0.02)
