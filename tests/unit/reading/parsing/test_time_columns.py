"""Tests of times given as clock times, dates, fractions or words, and of time units outside the header."""

import datetime

import pytest

from elute.core.exceptions import AmbiguousInputError, DataError, EluteError
from elute.reading.builders.profiles import read_profiles
from elute.reading.source import read_table
from tests.support.files import write_rows


@pytest.fixture
def path(tmp_path):
    return tmp_path / "release.csv"


def write_curves(path, header, times, first_value=10):
    values = [first_value + 20 * index for index in range(len(times))]
    rows = [[time, value, 1.25 * value] for time, value in zip(times, values, strict=True)]
    return write_rows(path, [[header, "A", "B"], *rows])


def read_times(path, **options):
    profiles = read_profiles(path, options)
    return profiles.time[profiles.curve_index == 0].tolist(), profiles.time_unit


@pytest.mark.parametrize(
    ("times", "expected"), [("2:30 5:00 20:00", [2.5, 5, 20]), ("10:00 20:00 45:00", [10, 20, 45])]
)
def test_each_interpretation_of_bare_clock_times_is_selectable(times, expected, path):
    write_curves(path, "Time", times.split())
    with pytest.raises(AmbiguousInputError, match="A2") as caught:
        read_times(path)
    for interpretation, unit in zip(caught.value.interpretations, ["min", "h"], strict=True):
        assert read_times(path, **interpretation.options) == (expected, unit)


def test_reader_without_time_unit_proposes_header(path):
    with pytest.raises(DataError, match="head the column") as caught:
        read_table(write_curves(path, "Time", ["5:00", "10:00", "30:00"]))
    assert caught.value.parameters == ()


@pytest.mark.parametrize(
    ("header", "times", "expected_hours"),
    [
        ("Time (hh:mm:ss)", ["15:00", "45:00", "1:15:00"], [0.25, 0.75, 1.25]),
        ("Time", ["30:00", "1:00:00", "2:00:00"], [0.5, 1, 2]),
        ("Time", ["0:30", "1:00", "1:30:00"], [0.5, 1, 1.5]),
        ("Time", ["0:15", "1:00", "24:00"], [0.25, 1, 24]),
        ("Time", ["1 h", "1h30", "2h 15m", "3 hours 30 minutes", "4 h"], [1, 1.5, 2.25, 3.5, 4]),
        ("Time (h)", ["1/4", "½", "1 1/2", "2"], [0.25, 0.5, 1.5, 2]),
        ("Time", ["1/2 h", "1 3/4 hr", "3 h"], [0.5, 1.75, 3]),
    ],
)
def test_time_notation_is_converted(header, times, expected_hours, path):
    actual, unit = read_times(write_curves(path, header, times))
    assert [time / {"h": 1, "min": 60}[unit] for time in actual] == pytest.approx(expected_hours)


@pytest.mark.parametrize("unit_header", ["Unit", "Time units"])
@pytest.mark.parametrize("value_headers", [["Released (%)"], ["A", "B"]])
def test_time_unit_column_is_applied(unit_header, value_headers, path):
    rows = [[30, "min", 10, 15], [1, "hr", 30, 35], [2, "hr", 50, 55]]
    write_rows(path, [["Time", unit_header, *value_headers], *(row[: 2 + len(value_headers)] for row in rows)])
    assert read_times(path) == ([0.5, 1, 2], "h")


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Time in hours", "h"), ("Lot 4, sampling times (min)", "min"), ("Run time (min): 60", None)],
)
def test_time_unit_in_title_is_applied(title, expected, path):
    write_rows(path, [[title], ["Time", "A", "B"], [1, 10, 20], [2, 30, 40], [4, 50, 60]])
    assert read_times(path) == ([1, 2, 4], expected)


@pytest.mark.parametrize("word", ["overnight", "O/N", "next day", "final"])
def test_sampling_time_in_words_names_cell(word, path):
    with pytest.raises(DataError, match="cell A5"):
        read_times(write_curves(path, "Time (h)", [1, 2, 4, word]))


@pytest.mark.parametrize("header", ["Date", "Sampling date", "Time"])
@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", None])
def test_dates_become_elapsed_days(header, date_format, tmp_path):
    dates = [datetime.date(2025, 1, 30) + datetime.timedelta(days) for days in (0, 2, 9)]
    cells = [date.strftime(date_format) for date in dates] if date_format else dates
    path = write_curves(tmp_path / ("release.csv" if date_format else "release.xlsx"), header, cells, first_value=0)
    assert read_times(path) == ([0, 2, 9], "days")


def test_dates_without_start_are_rejected(path):
    with pytest.raises(EluteError, match="start of the test is unknown"):
        read_times(write_curves(path, "Date", ["2025-01-02", "2025-01-03", "2025-01-09"]), time="Date")


def test_ambiguous_order_of_day_and_month_is_rejected(path):
    with pytest.raises(DataError, match="day/month or month/day"):
        read_times(write_curves(path, "Date", ["01/02/2025", "01/03/2025", "01/09/2025"], first_value=0))


@pytest.mark.parametrize("header", ["Elapsed (min)", "Time elapsed (min)", "t (min)"])
def test_elapsed_column_is_preferred_to_time_of_day(header, path):
    rows = [["14:10", 10, 20, 25], ["14:30", 30, 50, 55], ["15:00", 60, 80, 85]]
    write_rows(path, [["Time", header, "A", "B"], *rows])
    assert read_times(path) == ([10, 30, 60], "min")
