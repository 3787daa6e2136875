"""Tests of units of the readings that are stated in a header, a title or a column of units."""

import pytest

from elute.core.exceptions import DataError, EluteError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

WIDE_ROWS = [[1, 10, 15], [2, 25, 30], [4, 45, 55], [8, 70, 80]]
FRACTION_ROWS = [[1, 0.1, 0.15], [2, 0.25, 0.3], [4, 0.45, 0.55], [8, 0.7, 0.8]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "release.csv"


@pytest.mark.parametrize("unit", ["(ug/cm2)", "[µg cm-2]", "mg", "(mcg)", "(nmol)", "(mg/g)"])
def test_amount_unit_in_wide_header_requires_dose(unit, path):
    write_rows(path, [["Time (h)", f"Gel {unit}", f"Cream {unit}"], *WIDE_ROWS])
    with pytest.raises(EluteError, match="`dose`"):
        read_profiles(path, {})
    assert read_profiles(path, {}, 200).dose == pytest.approx(200)


@pytest.mark.parametrize("unit", ["ppm", "(ppb)", "ug/ml", "(µM)", "mg L-1", "(mmol/L)", "(g/L)"])
@pytest.mark.parametrize("column_count", [2, 3])
def test_concentration_unit_in_header_refers_to_release_command(unit, column_count, path):
    rows = [["Time (h)", f"Gel {unit}", f"Cream {unit}"], *FRACTION_ROWS]
    write_rows(path, [row[:column_count] for row in rows])
    with pytest.raises(EluteError, match=r"`elute\.release`"):
        read_profiles(path, {})


@pytest.mark.parametrize("title", ["mg released", "Cumulative amount permeated (µg/cm²)", "Values in mcg", "Unit: mg"])
@pytest.mark.parametrize("headers", [["Time (h)", "A", "B"], ["Time (h)", "A"], ["Time (h)", "Released"]])
def test_amount_unit_in_title_requires_dose(title, headers, path):
    write_rows(path, [[title], headers, *(row[: len(headers)] for row in WIDE_ROWS)])
    with pytest.raises(EluteError, match="`dose`"):
        read_profiles(path, {})


@pytest.mark.parametrize("title", ["Dissolution of 500 mg tablets", "Dose (mg): 50", "Release at 2 mg/mL"])
@pytest.mark.parametrize("names", [["Low 10 mg", "High 40mg"], ["NG", "PG"], ["A (5 mg/mL)", "Mg stearate"]])
def test_strength_or_product_name_is_not_unit(title, names, path):
    write_rows(path, [[title], ["Time (h)", *names], *WIDE_ROWS])
    assert read_profiles(path, {}).dose == 100


def test_composition_in_title_does_not_state_percent(path):
    write_rows(path, [["Release in 0.5% SLS"], ["Time (h)", "A", "B"], *FRACTION_ROWS])
    assert read_profiles(path, {}).dose == 1


@pytest.mark.parametrize("unit_header", ["Unit", "Release units", "UoM"])
def test_unit_column_is_converted_to_first_unit(unit_header, path):
    rows = [["A", 1, 500, "ug"], ["A", 2, 900, "µg"], ["A", 4, 1.5, "mg"], ["A", 8, 1.8, "mg"]]
    write_rows(path, [["Sample", "Time (h)", "Released", unit_header], *rows])
    profiles = read_profiles(path, {}, "2 mg")
    assert profiles.value / profiles.dose == pytest.approx([0.25, 0.45, 0.75, 0.9])


def test_incompatible_units_name_both_cells(path):
    rows = [["A", 1, 20, "%"], ["A", 2, 40, "%"], ["B", 1, 12, "mg/L"], ["B", 2, 30, "mg/L"]]
    write_rows(path, [["Sample", "Time (h)", "Released", "Unit"], *rows])
    with pytest.raises(DataError, match=r"C4 .* is in mg/L, but .*C2 .* is in %"):
        read_profiles(path, {})


def test_unit_column_of_dose_does_not_apply_to_release(path):
    rows = [["A", 50, "mg", time, value] for time, value, _ in WIDE_ROWS]
    write_rows(path, [["Sample", "Dose", "Unit", "Time (h)", "Released"], *rows])
    assert read_profiles(path, {}).dose == 100


def test_mass_is_rejected_as_dose_of_amount_per_area(path):
    write_rows(path, [["Time (h)", "A (µg/cm²)", "B (µg/cm²)"], *WIDE_ROWS])
    with pytest.raises(EluteError, match="a plain number in µg/cm²"):
        read_profiles(path, {}, "2 mg")


def test_error_for_concentrations_lists_source_columns(path):
    write_rows(path, [["Time (h)", "Conc", "PDR"], *WIDE_ROWS])
    with pytest.raises(EluteError, match="'PDR'"):
        read_profiles(path, {})
    assert read_profiles(path, {"target": "PDR"}).value.tolist() == [15, 30, 55, 80]


def test_curve_in_other_unit_is_not_dropped(path):
    write_rows(path, [["Time (h)", "A (%)", "B (mg)"], *WIDE_ROWS])
    with pytest.raises(DataError, match=r"cell C2 .*`ignore`"):
        read_profiles(path, {})
    assert read_profiles(path, {"ignore": "B (mg)"}).value.tolist() == [10, 25, 45, 70]


def test_curves_in_both_units_are_read_in_percent(path):
    rows = [[time, first / 2, first, second / 2, second] for time, first, second in WIDE_ROWS]
    write_rows(path, [["Time (h)", "A (mg)", "A (%)", "B (mg)", "B (%)"], *rows])
    assert read_profiles(path, {}).value.max() == 80


def test_unit_column_applies_to_unlabeled_values(path):
    rows = [["A", time, value, "ng/mL"] for time, value, _ in WIDE_ROWS]
    write_rows(path, [["Sample", "Time (h)", "Value", "Unit"], *rows])
    with pytest.raises(EluteError, match=r"`elute\.release`"):
        read_profiles(path, {})


def test_grams_require_dose(path):
    write_rows(path, [["Time (h)", "Released (g)"], *(row[:2] for row in FRACTION_ROWS)])
    with pytest.raises(EluteError, match="`dose`"):
        read_profiles(path, {})
