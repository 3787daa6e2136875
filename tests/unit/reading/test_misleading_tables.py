"""Tables of curves whose groups, units, times or extra columns are easily misread."""

import numpy as np
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError, DataError, EluteError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows
from tests.support.layouts import READINGS, TIMES, build_expected_curves, build_time_rows, read_curves

FAST = [22.5, 45.5, 68.5, 91.5]
SLOW = [11.5, 24.5, 40.5, 62.5]
SDS = [1.2, 2.1, 1.8, 1.4]
TIME_HEADERS = [f"{time} min" for time in TIMES]
VESSEL_HEADER = ["Time (min)", "V1", "V2", "V3"]


@pytest.fixture
def write_table(tmp_path):
    return lambda rows, name="t.csv": write_rows(tmp_path / name, rows)


def build_rows(headers, *columns):
    return [headers, *map(list, zip(*columns, strict=True))]


def build_single_curves(**readings_by_name):
    return {name: [list(zip(TIMES, readings, strict=True))] for name, readings in readings_by_name.items()}


def count_units(path, **options):
    return sorted(np.bincount(read_profiles(path, options).curves.profile_index))


def build_unit_rows(labels, readings, first_number=1):
    return [[*labels, first_number + index, *np.add(readings, index / 2)] for index in range(3)]


LOT_ROWS = [*build_unit_rows(["Test", "old"], FAST), *build_unit_rows(["Test", "new"], np.subtract(FAST, 8), 4)]


@pytest.mark.parametrize(
    "rows",
    [
        [["Product", "Notes", "Vessel", *TIME_HEADERS], *LOT_ROWS],
        [["Product", "Analyst", "Vessel", *TIME_HEADERS], *LOT_ROWS],
        [
            *[["Ref"], VESSEL_HEADER, *build_time_rows("Ref"), []],
            *[["Ref"], VESSEL_HEADER, *build_time_rows("Test")],
        ],
    ],
)
def test_groups_of_units_that_differ_are_a_question(write_table, rows):
    path = write_table(rows)
    with pytest.raises(AmbiguousInputError, match="groups differ") as error:
        read_profiles(path, {})
    assert [count_units(path, **choice.options) for choice in error.value.interpretations] == [[3, 3], [6]]


def test_runs_whose_unit_numbers_continue_are_pooled(write_table):
    rows = [*build_unit_rows(["Ref", "AB"], FAST), *build_unit_rows(["Ref", "CD"], FAST, 4)]
    assert count_units(write_table([["Product", "Analyst", "Unit", *TIME_HEADERS], *rows])) == [6]
    readings = build_time_rows("Ref")
    rows = [["Run 1"], VESSEL_HEADER, *readings, [], ["Run 2"], ["Time (min)", "V4", "V5", "V6"], *readings]
    assert count_units(write_table(rows)) == [6]
    assert count_units(write_table(rows), blocks="products") == [3, 3]


def test_unit_weight_beside_a_strength_does_not_split_replicates(write_table):
    rows = [
        [strength, unit + 1, 250 + unit + strength / 100, *readings]
        for strength, product in ((10, "Ref"), (40, "Test"))
        for unit, readings in enumerate(READINGS[product])
    ]
    assert count_units(write_table([["Strength", "Vessel", "Tablet weight (mg)", *TIME_HEADERS], *rows])) == [3, 3]


def test_rows_r1_to_r6_that_agree_are_replicates(write_table):
    rows = [[f"R{number}", *np.add(FAST, number % 3)] for number in range(1, 7)]
    assert count_units(write_table([["Time (min)", *TIMES], *rows])) == [6]
    rows = [[f"R{number}", *np.multiply(FAST, number / 6)] for number in range(1, 7)]
    assert count_units(write_table([["Time (min)", *TIMES], *rows])) == [1] * 6


@pytest.mark.parametrize(
    "header_rows",
    [
        [["Time (min)", "F1a", "F1b", "F1c", "F2a", "F2b", "F2c"]],
        [["Time (min)", "F1", "", "", "F2", "", ""], ["", "I", "II", "III", "I", "II", "III"]],
    ],
)
def test_lettered_series_that_agree_are_a_question(write_table, header_rows):
    path = write_table([*header_rows, *build_rows([], TIMES, *READINGS["Ref"], *READINGS["Test"])[1:]])
    with pytest.raises(AmbiguousInputError, match="differ as little"):
        read_profiles(path, {})
    assert count_units(path, numbered="replicates") == [3, 3]


def test_centered_headings_name_their_whole_group(write_table):
    rows = build_rows(["Time (min)", 1, 2, 3, 1, 2, 3], TIMES, *READINGS["Ref"], *READINGS["Test"])
    curves = read_curves(write_table([["", "", "Ref", "", "", "Test", ""], *rows]))
    assert curves == {product: build_expected_curves(product) for product in READINGS}


@pytest.mark.parametrize(
    ("names", "second_readings", "expected_counts"),
    [
        (("Formulation A", "Formulation B"), [70, 80, 90], [1, 1]),
        (("pH 1.2", "pH 6.8"), [3, 50, 90], [1, 1]),
        (("pH 1.2", "pH 6.8"), [70, 80, 90], [1]),
    ],
)
def test_sections_are_one_curve_only_if_they_are_stages(write_table, names, second_readings, expected_counts):
    second_rows = build_rows([names[1]], [6, 12, 24], second_readings)
    rows = [["Time (h)", "Release (%)"], [names[0]], [1, 5], [2, 30], [4, 60], *second_rows]
    assert count_units(write_table(rows)) == expected_counts


@pytest.mark.parametrize(
    ("header", "cells", "unit", "expected_times"),
    [
        ("Time (hr.min)", ["0.15", "0.30", "1.00", "1.45"], "h", [0.25, 0.5, 1, 1.75]),
        ("Time (mm.ss)", [0.3, 1, 1.3, 2], "min", [0.5, 1, 1.5, 2]),
        ("Time (hr:min)", ["0:15", "0:30", "1:00", "1:45"], "h", [0.25, 0.5, 1, 1.75]),
        ("Tiempo (horas)", [1, 2, 4, 8], "h", [1, 2, 4, 8]),
        ("Interval (h)", ["0-1", "1-2", "2-4", "4-8"], "h", [1, 2, 4, 8]),
        ("Time (min)", [5, 10, 20, "60 (infinity at 250 rpm)"], "min", [5, 10, 20]),
    ],
)
def test_time_notations(write_table, header, cells, unit, expected_times):
    profiles = read_profiles(write_table(build_rows([header, "Cumulative release (%)"], cells, FAST)), {})
    assert (profiles.time_unit, profiles.time.tolist()) == (unit, expected_times)


@pytest.mark.parametrize(("corner", "unit"), [("Batch", "h"), ("Time (min:s)", "min")])
def test_clock_times_across_the_top(write_table, corner, unit):
    profiles = read_profiles(write_table([[corner, "0:15", "0:30", "1:00", "1:30"], ["A", *FAST], ["B", *SLOW]]), {})
    assert (profiles.time_unit, profiles.time.tolist()) == (unit, [0.25, 0.5, 1, 1.5] * 2)


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("Time (h.min)", [0.25, 0.5, 0.75, 1], "A4.*not 00 to 59"),
        ("Time (min/h)", [15, 30, 1, 2], "A2.*names two"),
        ("Time (min)", [15, 30, 1, 2], "A4.*goes back to 1"),
        ("Time (min)", [15, 30, 60, 999], "A5.*looks like a code"),
    ],
)
def test_implausible_times_are_refused(write_table, header, cells, message):
    with pytest.raises(DataError, match=message):
        read_profiles(write_table(build_rows([header, "A", "B"], cells, FAST, SLOW)), {})


@pytest.mark.parametrize(
    ("title", "headers", "message"),
    [
        ("", ["Daily release (%)"], "each interval"),
        ("Daily release (%)", ["A", "B"], "each interval"),
        ("", ["Release rate (%/day)"], "is a rate"),
        ("", ["A (%/h)", "B (%/h)"], "is a rate"),
        ("Cumulative micrograms permeated", ["A", "B"], "holds amounts"),
        ("", ["A (IU)", "B (IU)"], "holds amounts"),
        ("", ["A (mAU*s)", "B (mAU*s)"], "not cumulative release"),
        ("", ["Release (RFU)"], "signal"),
    ],
)
def test_other_quantities_are_not_read_as_percent(write_table, title, headers, message):
    rows = build_rows(["Time (days)", *headers], TIMES, *[[5, 8, 12, 15], [4, 7, 11, 16]][: len(headers)])
    with pytest.raises(EluteError, match=message):
        read_profiles(write_table([[title], *rows]), {})


@pytest.mark.parametrize(
    "extra_columns",
    [
        {"A lower": np.subtract(FAST, SDS), "A upper": np.add(FAST, SDS)},
        {"A predicted": np.add(FAST, SDS), "Residual": SDS},
        {"Bath (°C)": [36.8, 36.9, 37, 37.1]},
    ],
)
def test_limits_fits_and_other_quantities_are_not_curves(write_table, extra_columns):
    rows = build_rows(["Time (min)", "A", *extra_columns, "B"], TIMES, FAST, *extra_columns.values(), SLOW)
    assert read_curves(write_table(rows)) == build_single_curves(A=FAST, B=SLOW)


def test_products_named_low_and_high_are_curves(write_table):
    rows = build_rows(["Time (min)", "Low", "High"], TIMES, SLOW, FAST)
    assert read_curves(write_table(rows)) == build_single_curves(Low=SLOW, High=FAST)


def test_sds_in_a_second_block_or_in_rows_below(write_table):
    block_rows = build_rows(["Time (min)", "A", "B", "", "A", "B"], TIMES, FAST, SLOW, [""] * 4, SDS, SDS)
    rows = [["Time (min)", "A", "B"]]
    for time, fast, slow, sd in zip(TIMES, FAST, SLOW, SDS, strict=True):
        rows += [[time, fast, slow], ["", f"±{sd}", f"±{sd}"]]
    for table in (block_rows, rows):
        profiles = read_profiles(write_table(table), {})
        assert (profiles.value.tolist(), profiles.sd.tolist()) == (FAST + SLOW, SDS + SDS)


def test_mean_without_a_header_is_skipped(write_table):
    rows = [[*row, round(np.mean(row[1:]), 2)] for row in build_time_rows("Ref")]
    assert count_units(write_table([[*VESSEL_HEADER, ""], *rows])) == [3]


def test_named_time_column_applies_to_every_pair(write_table):
    rows = [["A", "", "B", ""], *build_rows(["X", "Y", "X", "Y"], TIMES, FAST, TIMES, SLOW)]
    assert read_profiles(write_table(rows), {"time": "A (X)"}).value.tolist() == FAST + SLOW


@pytest.mark.parametrize("cells", [["NS", 25, 44], ["8*", "25*", "44*"]])
def test_short_column_after_an_empty_one_is_a_curve(write_table, cells):
    rows = build_rows(
        ["Time (min)", "Ref", "", "Test"], range(5, 35, 5), range(10, 70, 10), [""] * 6, [*cells, *[""] * 3]
    )
    assert set(read_curves(write_table(rows))) == {"Ref", "Test"}


@pytest.mark.parametrize("cell_format", ["{}-", "({})"])
def test_accounting_numbers_are_an_error_and_not_names(write_table, cell_format):
    rows = build_rows(["Polymer", "Zeta (mV)", "EE (%)"], TIMES, map(cell_format.format, SLOW), FAST)
    with pytest.raises(DataError, match=r"B2.*minus sign"):
        elute.read(write_table(rows))


def test_sds_are_converted_with_their_fractions(write_table):
    percent_path = write_table(build_rows(["Time (h)", "Release (%)", "SD"], TIMES, FAST, SDS))
    rows = build_rows(["Time (h)", "Release (fraction)", "SD"], TIMES, np.divide(SLOW, 100), np.divide(SDS, 100))
    np.testing.assert_allclose(read_profiles([percent_path, write_table(rows, "b.csv")], {}).sd, SDS + SDS)


def test_times_without_unit_that_extend_a_schedule_are_a_question(write_table):
    hours_path = write_table(build_rows(["Time (h)", "Release (%)"], [1, 2, 4, 8], FAST))
    days_path = write_table(build_rows(["Time", "Release (%)"], [1, 2, 4, 7, 8, 14, 21], range(10, 80, 10)), "b.csv")
    with pytest.raises(AmbiguousInputError, match="have no unit"):
        read_profiles([hours_path, days_path], {})


def test_two_missing_value_codes_do_not_hide_each_other(write_table):
    rows = build_rows(["Time (h)", "Released (mg)"], range(1, 7), [10, 20, 888, 35, 999, 45])
    with pytest.raises(AmbiguousInputError, match="holds 888"):
        read_profiles(write_table(rows), {}, 50)


def test_time_to_half_release_is_no_sampling_time(write_table):
    rows = build_rows(["HPMC (mg)", "Q2 (%)", "Q8 (%)", "t50 (h)"], [50, 100, 150, 200], SLOW, FAST, SDS)
    assert elute.read(write_table(rows), target="Q8").table["Q8 (%)"].tolist() == FAST


STANDARD_ROWS = [["Conc (µg/mL)", 5, 10, 15, 20], ["Abs", 0.1, 0.2, 0.3, 0.4]]
SAMPLE_ROWS = [["Time (h)", "Abs"], [1, 0.1], [2, 0.2], [4, 0.3]]


def test_standards_in_rows_and_peak_properties(write_table):
    options = {"volume": 50, "withdrawn": 0, "dose": 2.5}
    peak_rows = build_rows(
        ["Time (h)", "RT (min)", "Area", "Tailing"], [1, 2, 4], [4.5, 4.6, 4.5], [5, 10, 15], [1, 1, 2]
    )
    results = [
        elute.release(write_table([*STANDARD_ROWS, [], *SAMPLE_ROWS]), **options),
        elute.release(write_table(SAMPLE_ROWS), calibration=write_table(STANDARD_ROWS, "standards.csv"), **options),
        elute.release(write_table(peak_rows), slope=1, **options),
    ]
    for result in results:
        np.testing.assert_allclose(result.table["Release (%)"], [10, 20, 30])


def test_last_replicate_named_r2_is_not_a_coefficient_of_determination(write_table):
    rows = [
        [name, f"{time} min", value]
        for name, readings in zip(("R1", "R2"), READINGS["Ref"], strict=False)
        for time, value in zip(TIMES, readings, strict=True)
    ]
    assert len(read_profiles(write_table([["Tablet", "Time", "Release (%)"], *rows]), {}).value) == len(rows)


def test_sd_of_released_is_no_relative_sd(write_table):
    rows = build_rows(["Time (h)", "Released (%)", "Released Std Dev"], TIMES, FAST, SDS)
    assert read_profiles(write_table(rows), {}).sd.tolist() == SDS


@pytest.mark.parametrize(("readings", "expected_counts"), [(READINGS["Ref"], [3]), ([FAST, SLOW], [1, 1])])
def test_numbered_rows_under_a_time_corner(write_table, readings, expected_counts):
    rows = [[number, *values] for number, values in enumerate(readings, 1)]
    assert count_units(write_table([["Time (min)", *TIMES], *rows])) == expected_counts


def test_row_of_totals_without_a_label_is_skipped(write_table):
    readings = READINGS["Ref"]
    rows = [[name, *values] for name, values in zip("ABC", readings, strict=True)]
    path = write_table([["Batch", *TIME_HEADERS], *rows, ["", *np.sum(readings, axis=0)]])
    assert read_curves(path) == build_single_curves(**dict(zip("ABC", readings, strict=True)))
