"""Tests of reading times and release values as users write them."""

import datetime

import numpy as np
import pandas as pd
import pytest

import elute
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows
from tests.support.layouts import read_curves

REMAINING_DRUG_ROWS = [["Time (h)", "A", "B"], [1, 80, 90], [2, 55, 70], [3, 30, 60]]


@pytest.mark.parametrize(
    ("header", "cells", "expected_unit", "expected_times"),
    [
        ("Time", ["0", "6 h", "Day 1", "Day 3", "4 wk"], "days", [0, 0.25, 1, 3, 28]),
        ("Time (h)", ["30 min", 1, "2 hrs", "1 d"], "h", [0.5, 1, 2, 24]),
        ("Time", ["0:30", "1:00", "2:15"], "h", [0.5, 1, 2.25]),
        ("Time (min:s)", ["0:30", "1:00", "2:15"], "min", [0.5, 1, 2.25]),
        ("Time", [datetime.time(0, 30), datetime.time(6), datetime.timedelta(hours=30)], "h", [0.5, 6, 30]),
    ],
)
def test_read_profiles_converts_times_to_one_unit(header, cells, expected_unit, expected_times, tmp_path):
    rows = [[header, "A", "B"], *([cell, 10 * index, 11 * index] for index, cell in enumerate(cells))]
    profiles = read_profiles(write_rows(tmp_path / "times.xlsx", rows), {})
    assert profiles.time_unit == expected_unit
    assert profiles.time[profiles.curve_index == 0].tolist() == expected_times


@pytest.mark.parametrize(
    ("header", "cells", "expected_message"),
    [
        ("Time", ["1 h", "2", "1 d"], r"sheet 'Sheet1', cell A3 \(column 'Time'\) holds 2 with no unit"),
        ("Time (min)", ["0:30", "1:00", "2:00"], "could be h:min or min:s"),
        ("Time", ["9:00", "9:30", "10:30"], "time of day"),
        ("Time (h)", [1, "2o", 3], "cell A3 .* holds '2o'"),
    ],
)
def test_read_profiles_rejects_ambiguous_times(header, cells, expected_message, tmp_path):
    rows = [[header, "A", "B"], *([cell, 10 * index, 11 * index] for index, cell in enumerate(cells, 1))]
    with pytest.raises(elute.EluteError, match=expected_message):
        read_profiles(write_rows(tmp_path / "times.xlsx", rows), {})


def test_read_profiles_parses_detection_limits_and_remarks():
    table = pd.DataFrame(
        {
            "Time (h)": [1, 2, 4, 8],
            "A": ["ND", "<LOQ", 30, 80],
            "B": ["<0.5", 20, "n.d.", "70*"],
            "C": [5, "air bubble", 40, 90],
        }
    )
    profiles = read_profiles(table, {})
    np.testing.assert_equal(profiles.value, [0, 0, 30, 80, 0.25, 20, np.nan, 70, 5, np.nan, 40, 90])
    assert list(profiles.curves.remarks) == ["", "*", "air bubble"]
    assert list(read_profiles(table, {"exclude": "Air bubble"}).curves.ids) == ["A", "B"]


def test_fit_rejects_decreasing_release(tmp_path):
    with pytest.raises(elute.EluteError, match="falls with time"):
        elute.fit(write_rows(tmp_path / "remaining.csv", REMAINING_DRUG_ROWS))


def test_read_profiles_converts_remaining_drug_to_release(tmp_path):
    path = write_rows(tmp_path / "remaining.csv", [["% remaining"], *REMAINING_DRUG_ROWS])
    assert read_curves(path)["A"] == [[(1, 20), (2, 45), (3, 70)]]
