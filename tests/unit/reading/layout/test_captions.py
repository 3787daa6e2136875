"""Tests of splitting a sheet into stacked tables by their captions."""

import pytest

import elute
from elute.reading.builders.profiles import read_profiles
from elute.reading.source import read_raw_tables
from tests.support.files import write_rows
from tests.support.layouts import READINGS, build_expected_curves, build_time_rows, read_curves

HEADER = ["Time (min)", "V1", "V2", "V3"]
FAST_ROWS = [[5, 30, 31, 32], [10, 50, 51, 52], [15, 70, 71, 72], [30, 90, 91, 92]]
SLOW_ROWS = [[5, 10, 11, 12], [10, 20, 21, 22], [15, 30, 31, 32], [30, 50, 51, 52]]
TIME_HEADER = ["Vessel", "5 min", "10 min", "15 min"]
FAST_VESSELS = [["V1", 30, 50, 70], ["V2", 31, 51, 71], ["V3", 32, 52, 72]]
SLOW_VESSELS = [["V1", 10, 20, 30], ["V2", 11, 21, 31], ["V3", 12, 22, 32]]


def read_initial_means(path):
    """Return the mean of the first reading of each profile, by profile name."""
    table = elute.inspect(path).table
    first_readings = table[table["Time (min)"].astype(float) == 5]
    return first_readings.groupby("Section")["Release"].mean().to_dict()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([HEADER, *FAST_ROWS, [], ["Lot B"], HEADER, *SLOW_ROWS], {"Table 1": 31, "Lot B": 11}),
        ([["Lot A"], HEADER, *FAST_ROWS, [], HEADER, *SLOW_ROWS], {"Lot A": 31, "Table 2": 11}),
        ([HEADER, *FAST_ROWS, ["Lot B"], *SLOW_ROWS], {"Table 1": 31, "Lot B": 11}),
        ([HEADER, *FAST_ROWS, ["Lot B"], ["Time (min)", "U1", "U2", "U3"], *SLOW_ROWS], {"Table 1": 31, "Lot B": 11}),
        ([TIME_HEADER, *FAST_VESSELS, [], ["Lot B"], TIME_HEADER, *SLOW_VESSELS], {"Table 1": 31, "Lot B": 11}),
        ([TIME_HEADER, *FAST_VESSELS, ["Lot B"], *SLOW_VESSELS], {"Table 1": 31, "Lot B": 11}),
    ],
)
def test_uncaptioned_table_is_separate_profile(rows, expected, tmp_path):
    assert read_initial_means(write_rows(tmp_path / "lots.csv", rows)) == expected


@pytest.mark.parametrize(
    "separator_rows", [[HEADER], [["Page 2"], HEADER], [["Confidential"], HEADER], [["Buffer stage"]]]
)
def test_table_continues_when_time_increases(separator_rows, tmp_path):
    rows = [HEADER, *FAST_ROWS[:2], *separator_rows, *FAST_ROWS[2:]]
    profiles = read_profiles(write_rows(tmp_path / "pages.csv", rows), {})
    assert profiles.curve_index.tolist() == [0] * 4 + [1] * 4 + [2] * 4


@pytest.mark.parametrize(("caption_rows", "first_name"), [([], "Table 1"), ([["Lot A"]], "Lot A")])
def test_compare_separates_stacked_tables_on_one_sheet(caption_rows, first_name, tmp_path):
    sheets = {
        "Reference": [HEADER, *FAST_ROWS],
        "Test": [*caption_rows, HEADER, *FAST_ROWS, [], ["Lot B"], HEADER, *SLOW_ROWS],
    }
    comparisons = elute.compare(write_rows(tmp_path / "lots.xlsx", sheets)).table
    assert comparisons["test"].tolist() == [first_name, "Lot B"]
    assert comparisons["f2"][0] == pytest.approx(100)
    assert comparisons["f2"][1] < 30


def test_captions_nest_at_two_levels(tmp_path):
    rows = []
    for medium in ("pH 1.2", "pH 6.8"):
        rows.append([medium])
        for product in READINGS:
            rows.extend([[product], ["Time (min)", 1, 2, 3], *build_time_rows(product), ["n = 3"], []])
    expected = {f"{product} · pH {ph}": build_expected_curves(product) for product in READINGS for ph in (1.2, 6.8)}
    assert read_curves(write_rows(tmp_path / "nested.csv", rows)) == expected


def format_tables_with_captions_below(rates_by_caption):
    """Return the text of one table of linear release for each caption, with the caption as its last line."""
    tables = []
    for caption, rate in rates_by_caption.items():
        data_lines = "".join(f"{time},{rate * time},{rate * time}\n" for time in (5, 10, 30))
        tables.append(f"Time (min),V1,V2\n{data_lines}{caption}\n")
    return tables


@pytest.mark.parametrize("title", ["", "Dissolution study\n\n"])
def test_captions_below_name_their_tables(title, tmp_path):
    expected_rates = {"Lot R": 2, "Lot A": 3, "Lot B": 1}
    text = "\n".join(format_tables_with_captions_below(expected_rates))
    path = tmp_path / "lots.csv"
    path.write_text(title + text.replace("Time", "TIME", 1))
    curves = elute.inspect(path).curves
    assert dict(zip(curves["id"], curves["last_value"] / 30, strict=True)) == expected_rates


def test_ambiguous_caption_position_is_rejected(tmp_path):
    path = tmp_path / "lots.csv"
    path.write_text("Study\n" + "".join(format_tables_with_captions_below({"Reference": 2, "Lot A": 3, "Lot B": 1})))
    with pytest.raises(elute.EluteError, match="Remove line 1 or line 16"):
        elute.inspect(path)


def test_text_rows_above_repeated_header_are_not_captions(tmp_path):
    rows = [["Well", "Sample"], ["A1", "blank"], ["A2", "lot"], ["Well", "Sample"], ["B1", "blank"], ["B2", "lot"]]
    (table,) = read_raw_tables(write_rows(tmp_path / "wells.csv", rows))
    assert table.frame["Well"].tolist() == ["A1", "A2", "B1", "B2"]
