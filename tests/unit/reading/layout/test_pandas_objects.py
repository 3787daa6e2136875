"""Tests of DataFrames and Series that have their times in the index."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.reading.builders.profiles import read_profiles
from elute.reading.source import read_table
from tests.support.layouts import READINGS, TIMES, VESSELS, build_expected_curves, read_curves

START = pd.Timestamp("2024-03-01 09:00")
TIME_INDEXES = {
    "named": pd.Index(TIMES, name="Time (min)"),
    "integers": pd.Index(TIMES),
    "floats": pd.Index(TIMES, dtype=float),
    "durations": pd.to_timedelta(TIMES, unit="min"),
}
LONG_TABLE = pd.DataFrame(
    [
        (product, vessel, time, reading)
        for product, vessel, readings in VESSELS
        for time, reading in zip(TIMES, readings, strict=True)
    ],
    columns=["Product", "Vessel", "Time (min)", "Release (%)"],
)
PIVOT_TABLE = LONG_TABLE.pivot(index="Time (min)", columns=["Product", "Vessel"], values="Release (%)")
EQUIVALENT_TABLES = {
    "named column levels": PIVOT_TABLE,
    "unnamed column levels": PIVOT_TABLE.rename_axis(columns=[None, None]),
    "no names": PIVOT_TABLE.rename_axis(index=None, columns=[None, None]),
    "quantity level": LONG_TABLE.pivot(index="Time (min)", columns=["Product", "Vessel"]),
    "flat columns": PIVOT_TABLE.set_axis([f"{product} {vessel}" for product, vessel, _ in VESSELS], axis=1),
    "time index": LONG_TABLE.set_index("Time (min)"),
    "time in index and column": LONG_TABLE.set_index("Time (min)", drop=False),
    "ID and time index": LONG_TABLE.set_index(["Product", "Vessel", "Time (min)"]),
    "series": LONG_TABLE.set_index(["Product", "Vessel", "Time (min)"])["Release (%)"],
    "unnamed series": LONG_TABLE.set_index(["Product", "Vessel", "Time (min)"])["Release (%)"]
    .rename(None)
    .rename_axis([None, None, None]),
    "shuffled rows": LONG_TABLE.sample(frac=1, random_state=0),
    "leftover index": LONG_TABLE.set_axis(np.arange(len(LONG_TABLE)) ** 2),
    "dates as index": LONG_TABLE.set_axis(pd.date_range(START, periods=len(LONG_TABLE))),
}


@pytest.mark.parametrize("index", TIME_INDEXES.values(), ids=TIME_INDEXES)
@pytest.mark.parametrize("name", [None, "Release (%)", "F1"])
def test_series_is_read_as_one_curve(index, name):
    profiles = read_profiles(pd.Series(READINGS["Ref"][0], index, name=name), {})
    assert profiles.time.tolist() == TIMES
    assert profiles.value.tolist() == READINGS["Ref"][0]


@pytest.mark.parametrize("index", TIME_INDEXES.values(), ids=TIME_INDEXES)
@pytest.mark.parametrize("labels", [["A", "B"], [0, 1]])
def test_dataframe_columns_are_read_as_curves(index, labels):
    profiles = read_profiles(pd.DataFrame(dict(zip(labels, READINGS["Ref"], strict=False)), index), {})
    assert profiles.curves.ids.tolist() == [str(label) for label in labels]
    assert profiles.time.tolist() == 2 * TIMES
    assert profiles.value.tolist() == READINGS["Ref"][0] + READINGS["Ref"][1]


def test_index_name_with_time_unit_is_time():
    table = pd.DataFrame({"A": READINGS["Ref"][0], "B": READINGS["Ref"][1]}, pd.Index(TIMES, name="Incubation (h)"))
    profiles = read_profiles(table, {})
    assert profiles.time_unit == "h"
    assert profiles.time.tolist() == 2 * TIMES


def test_equally_spaced_integer_index_is_time():
    profiles = read_profiles(pd.Series(READINGS["Ref"][0], [15, 30, 45, 60]), {})
    assert profiles.time.tolist() == [15, 30, 45, 60]
    assert "Read the unnamed index as time." in profiles.notes


@pytest.mark.parametrize("table", EQUIVALENT_TABLES.values(), ids=EQUIVALENT_TABLES)
def test_indexed_table_has_curves_of_long_table(table):
    assert read_curves(table) == {product: build_expected_curves(product) for product in READINGS}


@pytest.mark.parametrize(
    ("hours", "time_unit", "expected_unit", "expected_times"),
    [
        ([0.5, 1, 2], None, "min", [30, 60, 120]),
        ([1, 4, 24], None, "h", [1, 4, 24]),
        ([24, 168, 672], None, "days", [1, 7, 28]),
        ([0.5, 1, 2], "h", "h", [0.5, 1, 2]),
    ],
)
def test_durations_are_converted_to_one_unit(hours, time_unit, expected_unit, expected_times):
    profiles = read_profiles(pd.Series([20, 50, 80], pd.to_timedelta(hours, unit="h")), {"time_unit": time_unit})
    assert profiles.time_unit == expected_unit
    assert profiles.time.tolist() == expected_times


def test_timestamps_become_time_since_start_of_each_curve():
    elapsed = pd.to_timedelta([0, 2, 4, 8], unit="h")
    curves = {
        "A": pd.Series([0, 20, 50, 80], START + elapsed),
        "B": pd.Series([0, 10, 30, 60], START + pd.Timedelta(days=3) + elapsed),
    }
    profiles = read_profiles(pd.concat(curves), {})
    assert profiles.curves.ids.tolist() == ["A", "B"]
    assert profiles.time_unit == "h"
    assert profiles.time.tolist() == 2 * [0, 2, 4, 8]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"A": [10, 30, 60, 80], "B": [5, 20, 40, 70]}),
        pd.DataFrame({"A": np.arange(1, 9) * 10.5, "B": np.arange(1, 9) * 9.5}).iloc[::2],
        pd.DataFrame({"A": [10, 30, 60, 80], "B": [5, 20, 40, 70]}, [4, 5, 6, 7]),
        pd.DataFrame({"A": [10, 30, 60, 80], "B": [5, 20, 40, 70]}, [7, 2, 9, 4]),
        pd.DataFrame({"PLGA": [10, 20, 30, 40], "Release (%)": [5, 20, 40, 70]}, [1, 4, 5, 9]),
        pd.DataFrame({"PLGA": [10, 20, 30, 40], "EE (%)": [5, 20, 40, 70]}, [1, 4, 5, 9]),
        pd.DataFrame({"PLGA": [10, 20, 30, 40], "EE (%)": [5, 20, 40, 70]}, pd.date_range(START, periods=4)),
        pd.DataFrame({"EE (%)": [5, 20, 40, 70]}, pd.Index(TIMES, name="Stirring (min)")),
        pd.DataFrame({"A": [30, 10, 60, 20], "B": [50, 20, 70, 10]}, [1, 4, 5, 9]),
    ],
)
def test_index_of_row_labels_is_not_time(table):
    assert read_table(table).headers == list(table.columns)


def test_filtered_table_with_times_across_top_keeps_its_times():
    table = pd.DataFrame([readings for _, _, readings in VESSELS[:3]], [2, 7, 9], TIMES)
    assert (
        read_table(table).frame.to_numpy().tolist()
        == read_table(table.reset_index(drop=True)).frame.to_numpy().tolist()
    )


def test_missing_time_error_advises_naming_index():
    with pytest.raises(elute.EluteError, match=r"If the index holds the times, name it like 'Time \(h\)'"):
        elute.fit(pd.Series([10, 30, 60, 80]))


def test_invalid_cell_error_names_column_and_index_label():
    table = pd.DataFrame({"A": [10, 30, "6o", 80], "B": [5, 20, 40, 70]}, TIME_INDEXES["named"])
    with pytest.raises(elute.EluteError, match="column 'A', row 20"):
        elute.fit(table)


def test_reading_leaves_input_unchanged():
    table = PIVOT_TABLE.copy()
    read_profiles(table, {})
    pd.testing.assert_frame_equal(table, PIVOT_TABLE)


def test_fit_recovers_rate_constant_from_series():
    hours = np.array([1, 2, 4, 8, 12])
    series = pd.Series(100 * (1 - np.exp(-0.25 * hours)), pd.to_timedelta(hours, unit="h"))
    assert elute.fit(series, law="first-order")["t50"].iloc[0] == pytest.approx(np.log(2) / 0.25)


def test_compare_gives_f2_of_long_table():
    expected = elute.compare(LONG_TABLE).table
    pd.testing.assert_frame_equal(elute.compare(PIVOT_TABLE).table, expected)


def test_compare_takes_product_names_from_series():
    test, reference = (pd.Series(READINGS[name][0], TIME_INDEXES["named"], name=name) for name in ("Test", "Ref"))
    assert elute.compare(test, reference)["test"].tolist() == ["Test"]


def test_inspect_returns_long_table():
    expected = elute.inspect(LONG_TABLE).table
    pd.testing.assert_frame_equal(elute.inspect(EQUIVALENT_TABLES["quantity level"]).table, expected)


def test_release_converts_indexed_absorbances():
    absorbances = pd.Series([0.1, 0.2, 0.4], pd.Index([1, 2, 4], name="Time (h)"), name="Absorbance")
    result = elute.release(absorbances, slope=0.01, volume=100, withdrawn=0, dose=5)
    assert result["Release (%)"].tolist() == pytest.approx([20, 40, 80])


@pytest.mark.parametrize("is_duration", [False, True])
def test_trace_normalizes_indexed_fluorescence(is_duration):
    seconds = np.arange(200.0)
    signal = 100 + 800 * np.clip((seconds - 30) / 100, 0, 1)
    table = pd.DataFrame({"Time (s)": seconds, "A": signal, "B": 0.9 * signal})
    indexed_table = table.set_index("Time (s)")
    if is_duration:
        indexed_table = indexed_table.set_axis(pd.to_timedelta(seconds, unit="s"))
    expected = elute.trace(table, baseline=90, plateau=900).table
    pd.testing.assert_frame_equal(elute.trace(indexed_table, baseline=90, plateau=900).table, expected)
