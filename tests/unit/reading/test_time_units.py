"""Tests of `(s)` in a time header, which is either an optional plural or seconds."""

import pytest

import elute
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

ROWS = [[5, 42, 16], [10, 67, 30], [15, 81, 41], [30, 95, 66], [60, 99, 88]]


@pytest.mark.parametrize(
    ("header", "expected_unit"),
    [
        ("Time point(s)", None),
        ("Timepoint(s)", None),
        ("Sampling time(s)", None),
        ("Time point(s) (min)", "min"),
        ("Time (hour(s))", "h"),
        ("Day(s)", "days"),
        ("Time (s)", "s"),
        ("Time(s)", "s"),
        ("Time points (s)", "s"),
    ],
)
def test_plural_marker_is_not_time_unit(header, expected_unit, tmp_path):
    path = write_rows(tmp_path / "release.csv", [[header, "Reference", "Test"], *ROWS])
    assert read_profiles(path, {}).time_unit == expected_unit
    assert read_profiles(path, {"time": header}).time_unit == expected_unit


def test_plural_marker_above_time_headers_is_not_time_unit(tmp_path):
    rows = [["Product", "Time point(s)"], ["", 5, 10, 15], ["Reference", 42.5, 67.5, 81.5], ["Test", 16.5, 30.5, 41.5]]
    assert read_profiles(write_rows(tmp_path / "release.csv", rows), {}).time_unit is None


def test_compare_does_not_read_plural_marker_as_seconds(tmp_path):
    path = write_rows(tmp_path / "release.csv", [["Time point(s)", "Reference", "Test"], *ROWS])
    assert elute.compare(path).table["verdict"].tolist() == ["not similar"]
