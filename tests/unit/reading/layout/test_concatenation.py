"""Tests of reading several sheets or files as one table."""

import pandas as pd
import pytest

import elute
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows
from tests.support.layouts import (
    READINGS,
    STATISTIC_ROWS,
    TIME_ROWS,
    TIMES,
    build_expected_curves,
    build_time_rows,
    build_vessel_rows,
    read_curves,
)


@pytest.fixture
def media_workbook(tmp_path):
    """Write a sheet for each product and medium. The products differ in layout and time unit."""
    sheets = {"Notes": [["Apparatus", "paddle"], ["Analyst", "AB"]]}
    second_headers = [f"{60 * time} s" for time in TIMES]
    for medium in ("pH 1.2", "pH6.8"):
        sheets[f"Ref {medium}"] = [["Time (min)", 1, 2, 3], *build_time_rows("Ref")]
        sheets[f"Test_{medium}"] = [["Vessel", *second_headers], *build_vessel_rows("Test"), *STATISTIC_ROWS]
    return write_rows(tmp_path / "lots.xlsx", sheets)


def test_sheet_names_give_product_and_medium(media_workbook):
    expected = {f"{product} · pH {ph}": build_expected_curves(product) for product in READINGS for ph in (1.2, 6.8)}
    assert read_curves(media_workbook) == expected


@pytest.mark.parametrize("reference", ["ref", "Ref pH 1.2", None])
def test_compare_pairs_sheets_by_medium(media_workbook, reference):
    table = elute.compare(media_workbook, reference=reference).table
    assert table[["test", "condition"]].to_numpy().tolist() == [["Test", "pH 1.2"], ["Test", "pH 6.8"]]


@pytest.mark.parametrize(
    ("sheet_names", "conditions"),
    [
        (["Ref pH 1.2", "F2 pH 1.2", "Ref PB pH 6.8", "F2 PB pH 6.8"], ["pH 1.2", "pH 6.8"]),
        (["Ref_10 mg", "F2_10 mg", "Ref_40 mg", "F2_40 mg"], ["10 mg", "40 mg"]),
    ],
)
def test_sheet_names_give_product_and_condition(sheet_names, conditions, tmp_path):
    headers = ["Time (min)", *(f"Sample {number}" for number in range(1, 7))]
    sheets = {sheet_name: [headers, *TIME_ROWS] for sheet_name in sheet_names}
    result = elute.compare(write_rows(tmp_path / "lots.xlsx", sheets))
    assert result.table[["test", "condition"]].to_numpy().tolist() == [["F2", condition] for condition in conditions]
    assert result.comparisons[0].test.readings.shape == (4, 6)


def test_file_names_give_products(tmp_path):
    paths = [
        write_rows(tmp_path / f"{product}.csv", [["Time (min)", "V1", "V2", "V3"], *build_time_rows(product)])
        for product in READINGS
    ]
    assert read_curves(paths) == {product: build_expected_curves(product) for product in READINGS}


def read_after_percentages(header):
    """Read a table of percentages, followed by one with values below 1 under `header`."""
    percentages = pd.DataFrame({"Time (min)": [5, 10, 15], "Dissolved (%)": [5, 8, 10]})
    small_values = pd.DataFrame({"Time (min)": [5, 10, 15], header: [0.4, 0.7, 0.9]})
    return read_profiles([percentages, small_values], {})


def test_stated_fractions_are_converted_to_percent():
    assert read_after_percentages("Fraction released").value[3:].tolist() == [40, 70, 90]


def test_stated_percentages_are_not_converted():
    assert read_after_percentages("Dissolved (%)").value[-1] == 0.9


def test_ambiguous_scale_is_rejected():
    with pytest.raises(elute.EluteError, match="other tables hold percentages"):
        read_after_percentages("Release")
