"""Tests of what the names and time units of a workbook's sheets change."""

import pytest

import elute
from elute.core.exceptions import AmbiguousInputError
from tests.support.files import write_rows

RELEASE = [["Time (h)", "Gel", "Film"], [1, 20, 10], [2, 40, 20], [4, 60, 30]]
OTHER = [["Time (h)", "Gel", "Film"], [1, 2, 3], [2, 3, 4], [4, 4, 5]]


def read_profiles(rows_by_sheet, tmp_path, **options):
    return elute.inspect(write_rows(tmp_path / "run.xlsx", rows_by_sheet), out=tmp_path / "out.csv", **options).profiles


@pytest.mark.parametrize("names", [("Release", "Error bars"), ("Mean", "SD"), ("Lots", "Water uptake (%)")])
def test_sheet_of_another_quantity_is_skipped(names, tmp_path):
    profiles = read_profiles(dict(zip(names, (RELEASE, OTHER), strict=True)), tmp_path)
    assert sorted(profiles.value) == [10, 20, 20, 30, 40, 60]


def test_sheet_named_sd_is_product_beside_another_product(tmp_path):
    assert len(read_profiles({"PM": RELEASE, "SD": OTHER}, tmp_path).curves) == 4


def test_unknown_sheet_beside_release_is_ambiguous(tmp_path):
    with pytest.raises(AmbiguousInputError) as error:
        read_profiles({"Release": RELEASE, "Porosity": OTHER}, tmp_path)
    assert [choice.options["sheet"] for choice in error.value.interpretations] == ["Release", "Porosity"]


@pytest.mark.parametrize(
    ("name", "expected"), [("Amount released (mg)", "Release (mg)"), ("Release (10 mg)", "Release")]
)
def test_sheet_name_gives_unit_of_amounts(name, expected, tmp_path):
    assert elute.inspect(write_rows(tmp_path / "run.xlsx", {name: RELEASE})).table.columns[-1] == expected


@pytest.mark.parametrize(("time_unit", "expected"), [("min", [60, 120, 240, 15, 30, 45]), ("h", [1, 2, 4, 15, 30, 45])])
def test_time_unit_applies_only_to_sheet_without_one(time_unit, expected, tmp_path):
    rows_by_sheet = {
        "Gel": [["Time (h)", "Release (%)"], [1, 20], [2, 40], [4, 60]],
        "Film": [["Time", "Release (%)"], [15, 20], [30, 40], [45, 60]],
    }
    profiles = read_profiles(rows_by_sheet, tmp_path, time_unit=time_unit)
    assert (profiles.time_unit, profiles.time.tolist()) == (time_unit, expected)


def test_sheet_without_time_unit_is_ambiguous(tmp_path):
    rows_by_sheet = {"Lot A": RELEASE, "Lot B": [["Time", "Gel", "Film"], [15, 20, 10], [30, 40, 20], [45, 60, 30]]}
    path = write_rows(tmp_path / "run.xlsx", rows_by_sheet)
    with pytest.raises(AmbiguousInputError, match="have no unit"):
        elute.fit(path, law="first-order")
    assert set(elute.fit(path, law="first-order", time_unit="min").profiles.time) == {15, 30, 45, 60, 120, 240}
