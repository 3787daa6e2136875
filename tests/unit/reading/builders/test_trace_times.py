"""The times of traces, in the spellings and layouts of plate readers and fluorimeters."""

import datetime

import numpy as np
import pytest

import elute
from elute.core.units import find_time_unit
from elute.reading.builders.traces import read_traces
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.source import read_named_tables
from tests.support.files import write_rows

SECONDS = list(range(0, 7_201, 450))
FIRST_WELL = [round(100.5 - 80 * np.exp(-time / 4_000), 2) for time in SECONDS]
SECOND_WELL = [round(100.5 - 80 * np.exp(-time / 2_000), 2) for time in SECONDS]
TEMPERATURES = [37 + index % 3 / 10 for index in range(len(SECONDS))]


def format_clock(seconds):
    return f"{seconds // 3_600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def format_short_clock(seconds):
    return format_clock(seconds) if seconds >= 3_600 else f"{seconds // 60}:{seconds % 60:02}"


def make_rows(*columns):
    """Return a table of the two wells after `columns`, each a header and a function of the time in seconds."""
    header = [*(name for name, _ in columns), "A1", "A2"]
    readings = zip(SECONDS, FIRST_WELL, SECOND_WELL, strict=True)
    return [header, *([*(convert(time) for _, convert in columns), *values] for time, *values in readings)]


def make_pairs(first_column, second_column):
    (first_header, convert_first), (second_header, convert_second) = first_column, second_column
    readings = zip(SECONDS, FIRST_WELL, SECOND_WELL, strict=True)
    return [
        ["A1", "", "A2", ""],
        [first_header, "Intensity (a.u.)", second_header, "Intensity (a.u.)"],
        *([convert_first(time), first, convert_second(time), second] for time, first, second in readings),
    ]


TIME_OF_DAY = ("Clock time", lambda time: format_clock(time + 36_000))
LAYOUTS = {
    "hours omitted at first": make_rows(("Time", format_short_clock)),
    "unknown header": make_rows(("Kinetic read", format_clock)),
    "mean time": make_rows(("Average time (s)", int)),
    "tenths of a second": make_rows(("Time (mm:ss)", lambda time: f"{time // 60}:{time % 60:02}.0")),
    "decimal comma": make_rows(("Time", lambda time: f"{format_clock(time)},0")),
    "days first": make_rows(("Time", lambda time: f"0.0{format_clock(time)}")),
    "several units": make_rows(("Time", lambda time: f"{time // 3_600} h {time // 60 % 60} min {time % 60} s")),
    "milliseconds": make_rows(("Time [ms]", lambda time: 1_000 * time)),
    "seconds and hours": make_rows(("Time (s)", int), ("Time (h)", lambda time: time / 3_600)),
    "time of day after": make_rows(("Time (s)", int), TIME_OF_DAY),
    "time of day before": make_rows(("Time", TIME_OF_DAY[1]), ("Elapsed (s)", int)),
    "pairs of clock times": make_pairs(("Time", format_clock), ("Time", format_clock)),
    "pairs in two units": make_pairs(("Time (s)", int), ("Time (min)", lambda time: time / 60)),
    "results below": [
        *make_rows(("Time", format_clock), ("T° 485,528", lambda time: 37 + time % 7 / 10)),
        [],
        ["Results"],
        [1, 2, 3, 4],
    ],
    "times as headers": [["Well", *map(format_short_clock, SECONDS)], ["A1", *FIRST_WELL], ["A2", *SECOND_WELL]],
    "times below headers": [
        ["Well", "Content", *["Raw Data"] * len(SECONDS)],
        ["", "Time [s]", *SECONDS],
        ["A1", "Sample", *FIRST_WELL],
        ["A2", "Sample", *SECOND_WELL],
    ],
    "times above wells": [
        ["Time [s]", *SECONDS],
        ["Temp. [°C]", *TEMPERATURES],
        ["A1", *FIRST_WELL],
        ["A2", *SECOND_WELL],
    ],
    "times below cycles": [
        ["Cycle Nr.", *range(1, len(SECONDS) + 1)],
        ["Time [s]", *(time + 1e-7 for time in SECONDS)],
        ["Temp. [°C]", *TEMPERATURES],
        ["A1", *FIRST_WELL],
        ["A2", *SECOND_WELL],
    ],
}


def assert_has_both_wells(path):
    traces = read_traces(read_named_tables(path), RoleOverrides())

    assert list(traces.run_names) == ["A1", "A2"]
    assert find_time_unit(traces.time_name) == "s"
    np.testing.assert_allclose(traces.time, SECONDS * 2, atol=1e-6)
    np.testing.assert_allclose(traces.value, FIRST_WELL + SECOND_WELL)


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
def test_export_gives_same_runs(rows, tmp_path):
    assert_has_both_wells(write_rows(tmp_path / "plate.txt", rows, "\t"))


def test_minutes_that_a_spreadsheet_turned_into_hours_are_restored(tmp_path):
    rows = make_rows(("Time(hh:mm:ss)", lambda time: datetime.timedelta(seconds=time if time >= 3_600 else 60 * time)))

    assert_has_both_wells(write_rows(tmp_path / "plate.xlsx", rows))


def test_repeated_runs_of_whole_hours_keep_their_times(tmp_path):
    rows = [["Time", "RFU"], *([f"{hour}:00:00", 20.5 + hour**0.5] for hour in [*range(1, 25)] * 2)]

    traces = read_traces(read_named_tables(write_rows(tmp_path / "plate.csv", rows)), RoleOverrides())

    assert traces.time.tolist() == [3_600 * hour for hour in range(1, 25)] * 2


def test_invalid_reading_in_row_of_well_is_located(tmp_path):
    rows = [["Time [s]", *SECONDS], ["A1", *FIRST_WELL], ["A2", *SECOND_WELL[:3], "high", *SECOND_WELL[4:]]]

    with pytest.raises(elute.DataError, match="cell E3"):
        elute.trace(write_rows(tmp_path / "plate.csv", rows), plateau=120)
