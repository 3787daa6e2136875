"""The rules in which the guidelines differ."""

import numpy as np
import pytest

from tests.support.dissolution import MEANS, compare_products, get_outcomes, simulate_product


def test_each_guideline_applies_its_cutoff_rule():
    comparison = compare_products(
        simulate_product("Ref", [40, 70, 84, 90, 101.2]), simulate_product("Test", [45, 86, 88, 84, 95])
    )
    point_counts = {key: evaluation.point_count for key, evaluation in comparison.evaluations.items()}
    assert point_counts == {"ema": 2, "ich-m9": 2, "ich-m13b": 2, "who": 4, "fda": 5, "supac-mr": 5}
    outcomes = get_outcomes(comparison)
    assert outcomes["ema"] == ("inconclusive", "none")
    assert outcomes["fda"] == ("similar", "f2")
    assert outcomes["supac-mr"] == ("not similar", "largest gap")


def test_ich_m13b_stops_at_plateau():
    comparison = compare_products(
        simulate_product("Ref", [30, 58, 60, 61, 61]), simulate_product("Test", [25, 55, 57, 58, 58])
    )
    assert comparison.evaluations["ich-m13b"].point_count == 4
    assert comparison.evaluation.point_count == 5


def test_test_product_that_stops_early_is_evaluated_by_each_cutoff_rule():
    times = [10, 15, 30, 45, 60]
    comparison = compare_products(
        simulate_product("Ref", [38, 65, 78, 79, 80], times=times),
        simulate_product("Test", [40, 70, 86], times=times[:3]),
    )
    assert comparison.evaluations["ema"].verdict == "similar"
    assert comparison.evaluations["who"].verdict == "inconclusive"


def test_each_guideline_applies_its_fallback_to_variable_units():
    sd = np.array([6.25, 3, 3, 3, 3])
    comparison = compare_products(simulate_product("Ref", MEANS, sd), simulate_product("Test", MEANS - 1, sd))
    assert get_outcomes(comparison) == {
        "ema": ("similar", "bootstrap"),
        "who": ("similar", "bootstrap"),
        "fda": ("similar", "MSD"),
        "supac-mr": ("similar", "MSD"),
        "ich-m9": ("inconclusive", "none"),
        "ich-m13b": ("similar", "f2"),
    }


def test_ich_m13b_accepts_lower_bootstrap_limit_than_ema():
    comparison = compare_products(simulate_product("Ref", MEANS, sd=9), simulate_product("Test", MEANS - 9, sd=9))
    assert comparison.evaluation.f2 > 50
    assert 46 < comparison.evaluations["ich-m13b"].intervals["f2"]["percentile"].lower < 50
    assert get_outcomes(comparison)["ema"] == ("not similar", "bootstrap")
    assert get_outcomes(comparison)["ich-m13b"] == ("similar", "bootstrap")


@pytest.mark.parametrize(
    ("times", "expected_verdict"),
    [([5, 10, 20, 30, 45], "inconclusive"), ([15, 20, 25, 30, 45], "inconclusive"), ([5, 15, 20, 30, 45], "similar")],
)
def test_ema_requires_samples_before_and_at_15_min_for_rapid_dissolution(times, expected_verdict):
    means = np.array([35, 60, 88, 95, 98])
    comparison = compare_products(
        simulate_product("Ref", means, times=times), simulate_product("Test", means - 1, times=times)
    )
    assert comparison.evaluations["ema"].verdict == expected_verdict
    assert comparison.evaluations["fda"].verdict == "similar"


def test_caveat_states_second_reading_of_fda_cutoff():
    comparison = compare_products(
        simulate_product("Ref", [40, 65, 86, 92, 97]), simulate_product("Test", [29, 54, 75, 90, 96]), rules="fda"
    )
    assert comparison.evaluation.verdict == "similar"
    assert comparison.caveats[0].startswith("It would be not similar (f2 47.84) if FDA's")


def test_caveat_states_second_reading_of_ema_variability():
    times = [30, 60, 90, 120, 180]
    means = np.array([40, 55, 65, 75, 80])
    sd = np.array([5, 4, 4, 4, 4])
    comparison = compare_products(
        simulate_product("Ref", means, sd, times=times), simulate_product("Test", means - 9.5, sd * 0.9, times=times)
    )
    assert comparison.evaluation.verdict == "not similar"
    assert comparison.caveats[0].startswith("It would be similar (f2 50.99) if EMA's CV limit")
