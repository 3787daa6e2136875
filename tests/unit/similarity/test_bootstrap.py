"""Bootstrap intervals of f2."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import elute
from tests.support.dissolution import MEANS, TIMES, compare_products, simulate_product


@pytest.mark.parametrize(("scipy_method", "method"), [("percentile", "percentile"), ("BCa", "bca")])
def test_intervals_match_scipy(scipy_method, method):
    reference = simulate_product("Ref", MEANS - 20, sd=5)
    test_product = simulate_product("Test", MEANS - 26, sd=6, unit_count=14)
    reference_readings = reference.iloc[:, : len(TIMES)].to_numpy()
    test_readings = test_product.iloc[:, : len(TIMES)].to_numpy()

    def compute_f2(reference_indices, test_indices, axis):
        difference = reference_readings[reference_indices].mean(-2) - test_readings[test_indices].mean(-2)
        return 100 - 25 * np.log10(1 + (difference**2).mean(-1))

    unit_indices = (np.arange(12), np.arange(14))
    expected = stats.bootstrap(
        unit_indices, compute_f2, confidence_level=0.9, n_resamples=50_000, method=scipy_method, rng=0
    )
    actual = compare_products(reference, test_product, resamples=50_000).evaluation.intervals["f2"][method]
    assert [actual.lower, actual.upper] == pytest.approx(expected.confidence_interval, abs=0.15)


def test_interval_ignores_row_order_and_other_products():
    products = [simulate_product("Ref", MEANS, sd=5), simulate_product("Test", MEANS - 6, sd=6)]
    shuffled = pd.concat([simulate_product("Other", MEANS - 3), *products]).sample(frac=1, random_state=0)
    actual = elute.compare(shuffled, reference="ref").table.set_index("test").loc["Test", "expected_f2_lower"]
    assert actual == pytest.approx(compare_products(*products).summary["expected_f2_lower"], abs=1e-9)
