"""Tests of which numeric columns separate profiles, and which describe single units."""

import pandas as pd
import pytest

import elute
from elute.reading.builders.profiles import read_profiles

REFERENCE_RELEASE = {5: 25, 10: 45, 20: 65, 30: 80}


def build_long_table(header, levels):
    """Return six vessels of two products; the test product is slower in vessels 4 to 6."""
    rows = []
    for product in ("Reference", "Test"):
        for vessel, level in enumerate(levels, 1):
            offset = -15 if product == "Test" and vessel > 3 else 0
            for time, release in REFERENCE_RELEASE.items():
                rows.append([product, level, vessel, time, release + offset + vessel / 10])
    return pd.DataFrame(rows, columns=["Product", header, "Vessel", "Time (min)", "Release (%)"])


@pytest.mark.parametrize(
    ("header", "condition"),
    [
        ("Strength (mg)", None),
        ("Strength (mg)", "Strength (mg)"),
        ("SLS (%)", None),
        ("Dose (mg)", None),
        ("Bath", "Bath"),
    ],
)
def test_compare_stratifies_by_numeric_factor(header, condition):
    table = build_long_table(header, [10, 10, 10, 40, 40, 40])
    actual = elute.compare(table, condition=condition).table["f2"].tolist()
    assert actual == pytest.approx([100, 41.15], abs=0.01)


def test_compare_stratifies_wide_table_by_strength():
    table = build_long_table("Strength (mg)", [10, 10, 10, 40, 40, 40])
    table["Vessel"] = "V" + ((table["Vessel"] - 1) % 3 + 1).astype(str)
    wide = table.pivot(index=["Product", "Strength (mg)", "Time (min)"], columns="Vessel", values="Release (%)")
    actual = elute.compare(wide.reset_index()).table["f2"].tolist()
    assert actual == pytest.approx([100, 41.15], abs=0.01)


@pytest.mark.parametrize(
    ("header", "levels"),
    [("Tablet weight (mg)", [250, 250, 250, 251, 251, 251]), ("Coating (mg)", [10.1, 10.4, 9.8, 9.9, 10.2, 10.1])],
)
def test_compare_pools_units_that_differ_in_measurement(header, levels):
    assert len(elute.compare(build_long_table(header, levels)).table) == 1


@pytest.mark.parametrize(
    ("header", "values", "expected_profile_count"), [("Bax (nM)", [0, 5, 5, 5], 2), ("Bath", [1, 1, 2, 2], 1)]
)
def test_concentration_separates_wells_but_bath_does_not(header, values, expected_profile_count):
    wells = pd.DataFrame({"Well": ["A01", "B01", "A02", "B02"], "Type": "M", header: values})
    table = wells.merge(pd.DataFrame({"Time (h)": [1, 2, 4], "Release (%)": [20, 35, 60]}), how="cross")
    profiles = read_profiles(table, {})
    has_pooling_note = any(f"`product='{header}'`" in note for note in profiles.notes)
    assert len(profiles.curves) == 4
    assert profiles.curves.profile_index.max() + 1 == expected_profile_count
    assert has_pooling_note == (expected_profile_count == 1)
