"""Verdicts for incomplete tests and for very rapid dissolution."""

import pandas as pd
import pytest

import elute
from elute.similarity.comparison import Comparison
from tests.support.dissolution import MEANS, TIMES, compare_products, get_outcomes, simulate_product


def assert_exploratory_despite_high_f2(comparison: Comparison):
    assert comparison.evaluation.f2 == pytest.approx(82.5, abs=0.5)
    assert comparison.evaluation.verdict == "inconclusive"
    assert comparison.evaluation.is_exploratory


def simulate_very_rapid_products():
    times = [5, 10, 15, 20]
    return pd.concat(
        [
            simulate_product("Ref", [70, 88, 95, 99], times=times),
            simulate_product("Test", [35, 70, 86, 97], times=times),
        ]
    )


def test_six_units_cannot_show_similarity():
    products = [simulate_product("Ref", MEANS, unit_count=6), simulate_product("Test", MEANS - 2, unit_count=6)]
    assert_exploratory_despite_high_f2(compare_products(*products))


def test_six_units_can_show_difference():
    products = [simulate_product("Ref", MEANS, unit_count=6), simulate_product("Test", MEANS - 20, unit_count=6)]
    assert compare_products(*products).evaluation.verdict == "not similar"


def test_missing_reading_cannot_show_similarity():
    test_product = simulate_product("Test", MEANS - 2).astype(object)
    test_product.iloc[3, 1] = "air bubble"
    comparison = compare_products(simulate_product("Ref", MEANS), test_product)
    assert_exploratory_despite_high_f2(comparison)
    assert any("Without the marked" in caveat for caveat in comparison.caveats)


def test_means_alone_cannot_show_similarity():
    table = pd.DataFrame({"Time (min)": TIMES, "Initial": MEANS, "3 months": MEANS - 2})
    assert_exploratory_despite_high_f2(elute.compare(table).comparisons[0])


def test_times_beyond_cutoff_cannot_show_similarity():
    products = [simulate_product("Ref", MEANS + 9), simulate_product("Test", MEANS + 7)]
    assert_exploratory_despite_high_f2(compare_products(*products, times=[10, 20, 60]))


def test_omitted_early_time_cannot_show_similarity():
    reference = simulate_product("Ref", [20, 40, 60, 75, 88], sd=0.1)
    test_product = simulate_product("Test", [2, 30, 52, 70, 86], sd=0.1)
    assert compare_products(reference, test_product).evaluation.verdict == "not similar"

    not_sampled = compare_products(reference, test_product.drop(columns="10 min"))
    not_selected = compare_products(reference, test_product, times=[20, 30, 45, 60])
    for comparison in (not_sampled, not_selected):
        assert comparison.evaluation.f2 > 55
        assert set(get_outcomes(comparison).values()) == {("inconclusive", "none")}


def test_unmatched_times_are_interpolated_and_exploratory():
    table = pd.DataFrame(
        {
            "Time (h)": range(1, 8),
            "Initial": [10, None, 30, None, 50, None, 70],
            "Pull": [None, 22, None, 42, None, 62, None],
        }
    )
    comparison = elute.compare(table).comparisons[0]
    assert comparison.points["test_mean"].tolist() == pytest.approx([11, 32, 52])
    assert comparison.evaluation.verdict == "inconclusive"
    assert comparison.evaluation.is_exploratory


def test_very_rapid_products_are_similar_without_f2():
    comparison = compare_products(simulate_very_rapid_products())
    assert set(get_outcomes(comparison).values()) == {("similar", "very rapid")}


def test_very_rapid_verdict_requires_time_unit():
    table = simulate_very_rapid_products().rename(columns={f"{time} min": f"t.{time}" for time in (5, 10, 15, 20)})
    assert "`time_unit`" in compare_products(table, rules="fda").evaluation.reason
    assert compare_products(table, rules="fda", time_unit="h").evaluation.verdict == "not similar"
