"""f1 and f2, and the time points that they use."""

import numpy as np
import pytest

import elute
from tests.support.dissolution import MEANS, compare_products, simulate_product

SHAH_FILES = ["shah1998.csv", "shah1998_units_as_columns.csv"]


@pytest.mark.real_data
@pytest.mark.parametrize("file_name", SHAH_FILES)
def test_f2_at_all_times_matches_shah_1998(file_name, shared):
    result = elute.compare(shared / "dissolution" / file_name, times="all")
    assert result["f2"].tolist() == pytest.approx([60.03, 51.08, 51.19, 50.07, 48.05], abs=0.006)
    assert result["expected_f2"].tolist() == pytest.approx([59.37, 50.88, 51.05, 49.94, 47.96], abs=0.006)


@pytest.mark.real_data
@pytest.mark.parametrize("file_name", SHAH_FILES)
def test_f2_with_ema_cutoff_matches_shah_1998(file_name, shared):
    result = elute.compare(shared / "dissolution" / file_name)
    assert result["f2"].tolist() == pytest.approx([57.47, 49.97, 51.19, 50.07, 45.23], abs=0.006)
    assert result["expected_f2"][0] == pytest.approx(56.83, abs=0.006)
    assert result["expected_f2_lower"][0] == pytest.approx(50.0, abs=0.4)
    assert result["expected_f2_upper"][0] == pytest.approx(66.5, abs=0.4)


@pytest.mark.real_data
def test_f1_and_f2_match_tsong_1996(shared):
    row = elute.compare(shared / "dissolution" / "tsong1996.csv", reference="R", times="all").table.iloc[0]
    assert row[["f1", "f2"]].tolist() == pytest.approx([16.223, 42.112], abs=5e-4)


def test_uniform_difference_of_ten_points_is_not_similar():
    comparison = compare_products(simulate_product("Ref", MEANS), simulate_product("Test", MEANS - 10))
    summary = comparison.summary
    assert summary["verdict"] == "not similar"
    assert summary["f2"] == pytest.approx(49.89, abs=0.005)
    assert summary["f1"] == pytest.approx(100 * 50 / MEANS.sum())
    assert summary["expected_f2"] == pytest.approx(100 - 25 * np.log10(101 + 2 / 12))
    assert summary["bias_corrected_f2"] == pytest.approx(100 - 25 * np.log10(101 - 2 / 12))
    assert any("Rounded" in caveat for caveat in comparison.caveats)
