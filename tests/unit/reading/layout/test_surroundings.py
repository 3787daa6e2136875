"""Tables of curves among footnotes, settings, calculations and summaries, and under deep headers."""

import numpy as np
import pytest

from elute.core.exceptions import AmbiguousInputError, DataError, EluteError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows
from tests.support.layouts import (
    READINGS,
    TIME_ROWS,
    TIMES,
    build_expected_curves,
    build_time_rows,
    build_vessel_rows,
    read_curves,
)

VESSEL_HEADER = ["Time (min)", "V1", "V2", "V3"]
EXPECTED_CURVES = {product: build_expected_curves(product) for product in READINGS}


@pytest.mark.parametrize("footnote", ["Values are mg dissolved", "* All results in mg", "Unit: mg"])
def test_amount_unit_in_a_footnote_applies_to_every_table(tmp_path, footnote):
    rows = [["Ref"], VESSEL_HEADER, *build_time_rows("Ref"), [], ["Test"], VESSEL_HEADER, *build_time_rows("Test")]
    path = write_rows(tmp_path / "t.csv", [*rows, [], [footnote]])
    with pytest.raises(EluteError, match="holds amounts"):
        read_profiles(path, {})
    assert read_profiles(path, {}, "0.2 g").dose == 200


def test_percent_and_time_units_in_footnotes(tmp_path):
    rows = [["Time", "A", "B"], [1, 0.1, 0.2], [2, 0.4, 0.5], [3, 0.8, 0.9], ["Values in %"], ["Times are in hours"]]
    profiles = read_profiles(write_rows(tmp_path / "t.csv", rows), {})
    assert (profiles.dose, profiles.time_unit) == (100, "h")


@pytest.mark.parametrize(
    "calculation",
    [
        [["f2", 56.3]],
        [["Model", "k", "R2"], ["Zero order", 1.52, 0.871], ["First order", 0.043, 0.992]],
        [["Reviewed by", "RK", "Date", "2024-03-14"]],
    ],
)
def test_calculation_below_times_across_the_top_is_no_curve(tmp_path, calculation):
    rows = [["Vessel", *(f"{time} min" for time in TIMES)], *build_vessel_rows("Ref"), [], *calculation]
    assert list(read_curves(write_rows(tmp_path / "t.csv", rows)).values()) == [EXPECTED_CURVES["Ref"]]


def test_readings_without_a_time_below_an_empty_line_are_an_error(tmp_path):
    rows = [VESSEL_HEADER, *build_time_rows("Ref"), [], ["", 95.5, 96.5, 97.5]]
    with pytest.raises(DataError, match="cell A7"):
        read_curves(write_rows(tmp_path / "t.csv", rows))


@pytest.mark.parametrize("time", ["about 60", "~60", "ca. 60"])
def test_approximate_time_is_an_error(tmp_path, time):
    rows = [VESSEL_HEADER, [time, 1.5, 1.5, 1.5], *build_time_rows("Ref")]
    with pytest.raises(DataError, match="cell A2"):
        read_curves(write_rows(tmp_path / "t.csv", rows))


def test_products_above_vessels_above_units(tmp_path):
    header = [["", "Ref", "", "", "Test"], ["Time", *VESSEL_HEADER[1:] * 2], ["min", *["%"] * 6]]
    path = write_rows(tmp_path / "t.xlsx", [["Volume", 900, "mL"], *header, *TIME_ROWS])
    assert read_curves(path) == EXPECTED_CURVES
    assert read_profiles(path, {}).time_unit == "min"


def test_report_with_settings_above_each_table(tmp_path):
    rows = []
    for product in READINGS:
        rows += [["Product:", product], ["Operator:", "JM"], VESSEL_HEADER, *build_time_rows(product), []]
    assert read_curves(write_rows(tmp_path / "t.csv", rows)) == EXPECTED_CURVES


@pytest.mark.parametrize(("offset", "expected_profile_count"), [(0, 2), (3, 4)])
def test_second_table_is_skipped_only_if_it_repeats_the_means(tmp_path, offset, expected_profile_count):
    means = [(np.mean(readings, axis=0).round(1) + offset).tolist() for readings in READINGS.values()]
    summary = [["For the chart"], ["Time (min)", "Ref", "Test"], *map(list, zip(TIMES, *means, strict=True))]
    rows = [["", "Ref", "", "", "Test"], ["Time (min)", *VESSEL_HEADER[1:] * 2], *TIME_ROWS, [], *summary]
    curves_by_name = read_curves(write_rows(tmp_path / "t.xlsx", rows))
    assert len(curves_by_name) == expected_profile_count
    assert all(curves in curves_by_name.values() for curves in EXPECTED_CURVES.values())


def test_rows_of_sds_belong_to_the_means_above_them(tmp_path):
    rows = [
        ["Lot", "", "5 min", "10 min", "20 min"],
        *(["A", "Mean", 20, 40, 60], ["", "SD", 1, 2, 3], ["B", "Mean", 10, 30, 50], ["", "SD", 4, 5, 6]),
    ]
    profiles = read_profiles(write_rows(tmp_path / "t.csv", rows), {})
    assert profiles.value.tolist() == [20, 40, 60, 10, 30, 50]
    assert profiles.sd.tolist() == [1, 2, 3, 4, 5, 6]


def test_unnamed_blocks_are_replicates_only_if_they_agree(tmp_path):
    block = build_time_rows("Ref")
    path = write_rows(tmp_path / "same.csv", [VESSEL_HEADER, *block, [], *block])
    assert [len(curves) for curves in read_curves(path).values()] == [6]

    slow_block = [[time, *(value / 2 for value in values)] for time, *values in block]
    path = write_rows(tmp_path / "different.csv", [VESSEL_HEADER, *block, [], *slow_block])
    with pytest.raises(AmbiguousInputError, match="cell A7") as error:
        read_curves(path)
    products, replicates = (dict(choice.options) for choice in error.value.interpretations)
    assert len(read_profiles(path, products).mean_profiles.curves) == 2
    assert len(read_profiles(path, replicates).mean_profiles.curves) == 1


@pytest.mark.parametrize("sentinel", [-999, 9999, -99.9, -1])
def test_undeclared_sentinel_is_a_question(tmp_path, sentinel):
    rows = [["Time (h)", "F1 (mg)", "F2 (mg)"], [1, 20, 10], [2, sentinel, 30], [4, 60, 50], [8, 80, 70]]
    path = write_rows(tmp_path / "t.csv", rows)
    with pytest.raises(AmbiguousInputError, match="cell B3") as error:
        read_profiles(path, {}, 100)
    profiles = read_profiles(path, dict(error.value.interpretations[0].options), 100)
    assert profiles.observed_profiles.value.tolist() == [20, 60, 80, 10, 30, 50, 70]


def test_baseline_noise_and_high_readings_are_no_sentinels(tmp_path):
    rows = [["Time (h)", "Release (%)"], [1, 0], [2, -1], [3, 2], [4, 99]]
    assert read_profiles(write_rows(tmp_path / "t.csv", rows), {}).value.tolist() == [0, -1, 2, 99]


def test_trials_are_replicates_if_they_agree_and_have_a_mean(tmp_path):
    header = ["Time (min)", "Trial 1", "Trial 2", "Trial 3"]
    rows = build_time_rows("Ref")
    path = write_rows(tmp_path / "mean.csv", [[*header, "Mean"], *([*row, float(np.mean(row[1:]))] for row in rows)])
    assert list(read_curves(path).values()) == [EXPECTED_CURVES["Ref"]]
    with pytest.raises(AmbiguousInputError, match="differ as little as replicates"):
        read_curves(write_rows(tmp_path / "bare.csv", [header, *rows]))
    graded_rows = [[time, first, first / 2, first / 4] for time, first, *_ in rows]
    assert len(read_curves(write_rows(tmp_path / "graded.csv", [header, *graded_rows]))) == 3


def test_runs_of_a_recording_stay_separate(tmp_path):
    rows = [[second, second / 100, second / 101, second / 102] for second in range(1, 90)]
    assert len(read_curves(write_rows(tmp_path / "t.csv", [["Time (s)", "Run 1", "Run 2", "Run 3"], *rows]))) == 3


def test_stacked_long_tables_with_serial_numbers_and_sparse_names(tmp_path):
    rows = []
    for medium in ("pH 1.2", "pH 6.8"):
        rows += [[medium], ["S. No.", "Lot", "Time (h)", "Release (%)"]]
        points = [
            (name if time == 1 else "", time, rate * time)
            for name, rate in (("A", 10), ("B", 20))
            for time in (1, 2, 4)
        ]
        rows += [[number, *point] for number, point in enumerate(points, 1)]
    curves_by_name = read_curves(write_rows(tmp_path / "t.csv", rows))
    assert sorted(curves_by_name) == ["A · pH 1.2", "A · pH 6.8", "B · pH 1.2", "B · pH 6.8"]
    assert curves_by_name["B · pH 6.8"] == [[(1, 20), (2, 40), (4, 80)]]


def test_stacked_table_whose_times_are_not_recognized_is_an_error(tmp_path):
    header = ["Unit", 10, 20, 30]
    rows = [
        ["Lot A"],
        header,
        ["V1", 90, 88, 87],
        ["V2", 91, 90, 89],
        ["Lot B"],
        header,
        ["V1", 20, 40, 60],
        ["V2", 21, 41, 61],
    ]
    with pytest.raises(DataError, match="has no sampling times"):
        read_curves(write_rows(tmp_path / "t.csv", rows))


@pytest.mark.parametrize(
    ("header", "extra_cells"),
    [(["Time (h)", "Release", "SD", "Units"], [1, "mg"]), (["Time (h)", "HPMC 10% release (mg)"], [])],
)
def test_amount_unit_after_an_sd_or_a_percentage_in_a_name(tmp_path, header, extra_cells):
    path = write_rows(tmp_path / "t.csv", [header, *([time, 10 * time, *extra_cells] for time in (1, 2, 4))])
    with pytest.raises(EluteError, match="holds amounts"):
        read_curves(path)


def test_predictions_are_not_replicates(tmp_path):
    header = ["Formulation", "Time (h)", "Release (%)_pred", "Release (%)_lower", "Release (%)_upper"]
    rows = [
        [name, time, 10 * time + shift, 8 * time, 12 * time]
        for name, shift in (("A", 0), ("B", 1))
        for time in (1, 2, 4)
    ]
    path = write_rows(tmp_path / "t.csv", [header, *rows])
    with pytest.raises(EluteError, match="`target`"):
        read_curves(path)
    assert read_profiles(path, {"target": header[2]}).value.tolist() == [10, 20, 40, 11, 21, 41]


def test_signature_below_the_table_does_not_join_settings_beside_it(tmp_path):
    rows = [[*row, "", "", ""] for row in [VESSEL_HEADER, *build_time_rows("Ref")]]
    rows[0][-2:] = ["Apparatus", "Paddle"]
    rows[1][-2:] = ["Speed (rpm)", 50]
    rows.append(["Reviewed by", "RK", "Date", "2024-03-14", "QA", "", ""])
    assert list(read_curves(write_rows(tmp_path / "t.csv", rows)).values()) == [EXPECTED_CURVES["Ref"]]


def test_labeled_caption_spans_empty_columns_between_products(tmp_path):
    rows = []
    for medium, rate in (("FaSSIF", 2), ("FeSSIF", 5)):
        rows += [["Sample", medium], ["Time (min)", "Batch 1", "SD", "", "Batch 2", "SD"]]
        rows += [[time, rate * time, 0.5, "", rate * time + 9, 0.4] for time in (2, 5, 10, 15)]
        rows.append([])
    curves = read_curves(write_rows(tmp_path / "t.csv", rows))
    assert [len(replicates) for replicates in curves.values()] == [1, 1, 1, 1]


def test_infinity_point_is_no_caption_of_its_table(tmp_path):
    rows = []
    for rate in (2, 5):
        rows += [["Time (min)", "SQRT time", "Release (%)", "Remarks"]]
        rows += [[time, time**0.5, rate * time, ""] for time in (1, 4, 9, 16)]
        rows += [["Infinity", "", 99.5, ""], []]
    assert len(read_curves(write_rows(tmp_path / "t.csv", rows))) == 2
