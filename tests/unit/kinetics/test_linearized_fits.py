"""Linear regressions on transformed axes."""

import numpy as np
import pytest
from scipy import stats

import elute
from tests.support.release_curves import RELEASE, TIMES, make_curve_table


@pytest.fixture(scope="module")
def straight_lines():
    return elute.fit(make_curve_table(TIMES, RELEASE), law="higuchi").straight_lines.set_index("law")


@pytest.mark.parametrize(
    ("law_name", "x_values", "y_values"),
    [
        ("zero-order", TIMES, RELEASE),
        ("first-order", TIMES, np.log10(100 - RELEASE)),
        ("higuchi", np.sqrt(TIMES), RELEASE),
    ],
)
def test_straight_lines_match_scipy(straight_lines, law_name, x_values, y_values):
    expected = stats.linregress(x_values, y_values)
    actual = straight_lines.loc[law_name, ["slope", "intercept", "r2"]].tolist()
    assert actual == pytest.approx([expected.slope, expected.intercept, expected.rvalue**2])


def test_power_law_slope_is_log_log_exponent(straight_lines):
    assert straight_lines.loc["korsmeyer-peppas", "slope"] == pytest.approx(0.551, abs=5e-4)
