"""Tests of the options that select cells, and of those that apply to one file of several."""

import pickle

import numpy as np
import pytest

import elute
from elute import FileSource
from elute.commands.options.file_arguments import parse_file_argument
from elute.reading.builders.profiles import read_profiles
from elute.reading.builders.query import read_given, read_query

RELEASE = [20.0, 40.0, 65.0, 90.0]
HOURS = [1, 2, 4, 8]
# The second column could be the SD of the first, or a product that hardly dissolves.
UNLABELED_COLUMN = "Time (h),Gel,s(G),Film,s(F)\n1,35,1.5,14,0.5\n2,58,2.5,25,1\n4,79,2,41,1.5\n8,93,3,60,2\n"
BATCHES = "PLGA,PVA,EE (%),Size (nm)\n1,1,55,210\n2,3,71,150\n3,2,48,190\n4,1,66,260\n5,3,59,170\n6,2,80,220\n"
CLOCK_TIMES = "Time,Release (%)\n5:30,20\n10:00,40\n15:30,65\n30:00,90\n"


@pytest.fixture
def write_file(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.write_text(text)
        return path

    return write


def format_curve(headers, values=RELEASE, times=HOURS):
    return "\n".join([headers, *(f"{time},{value}" for time, value in zip(times, values, strict=True))]) + "\n"


def test_cells_select_one_of_two_adjacent_tables(write_file):
    path = write_file("a.csv", "old,,,new,\nTime (h),A,,Time (h),A\n1,5,,1,20\n2,6,,2,40\n4,7,,4,65\n8,8,,8,90\n")
    assert read_profiles(path, {"cells": "D2:E5"}).value.tolist() == RELEASE[:3]
    profiles = read_profiles([FileSource(path, cells="D:E"), path], {"cells": "A2:B6"})
    assert profiles.value.tolist() == [*RELEASE, 5, 6, 7, 8]
    with pytest.raises(elute.EluteError, match="do not overlap"):
        read_profiles([FileSource(path, cells="A:D"), FileSource(path, cells="D:E")], {})


def test_errors_in_a_range_name_the_cell_of_the_sheet(write_file):
    path = write_file("a.csv", "x,,\n,Time (h),Release (%)\n,1,20\n,2,4o\n,4,65\n,8,90\n")
    with pytest.raises(elute.DataError, match="cell C4"):
        read_profiles(path, {"cells": "B2:C6"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cells": "B3"}, "a range such as"),
        ({"cells": "F9:B3"}, "a range such as"),
        ({"cells": "top left"}, "a range such as"),
        ({"cells": "X1:Z9"}, "is empty in X1:Z9"),
        ({"header_row": 0}, "a row number from 1"),
        ({"header_row": 1.5}, "a row number from 1"),
        ({"header_row": 1, "cells": "2:9"}, "a row of the range 2:9"),
        ({"header_row": 40}, "row 40, is empty"),
    ],
)
def test_invalid_selection_is_rejected(write_file, options, message):
    with pytest.raises(elute.EluteError, match=message):
        read_profiles(write_file("a.csv", format_curve("Time (h),Release (%)")), options)


def test_header_row_overrides_detection(write_file):
    path = write_file("a.csv", f"Prepared,Checked,Approved,Filed\n{BATCHES}")
    assert "PLGA" not in elute.inspect(path).table
    assert elute.read(path, header_row=2).table["PLGA"].tolist() == [1, 2, 3, 4, 5, 6]


def test_missing_tokens_apply_to_one_file(write_file):
    first, second = (write_file(name, format_curve("Time (h),Release (%)")) for name in ("a.csv", "b.csv"))
    values = read_profiles([FileSource(first, missing="40"), second], {}).value
    np.testing.assert_array_equal(values, [20, np.nan, 65, 90, *RELEASE])


def test_scale_applies_to_one_file_and_its_sd(write_file):
    fractions = write_file("a.csv", format_curve("Time (h),Release", [f"{value / 100} ± 0.02" for value in RELEASE]))
    slow = write_file("b.csv", format_curve("Time (h),Release", [0.2, 0.4, 0.6, 0.9]))
    profiles = read_profiles([fractions, FileSource(slow, scale="percent")], {"scale": "fraction"})
    assert profiles.dose == 100
    assert profiles.value == pytest.approx([*RELEASE, 0.2, 0.4, 0.6, 0.9])
    assert profiles.sd[:4] == pytest.approx(2)


def test_scale_of_one_file_does_not_answer_for_another(write_file):
    first, second = (write_file(name, format_curve("Time (h),Release", [0.2, 0.4, 0.6, 0.9])) for name in "ab")
    with pytest.raises(elute.AmbiguousInputError) as raised:
        read_profiles([FileSource(first, scale="percent"), second], {})
    assert raised.value.path == str(second)


def test_each_file_has_its_own_dose(write_file):
    low = write_file("low.csv", format_curve("Time (h),Released (mg)", [2, 4, 6.5, 9]))
    high = write_file("high.csv", format_curve("Time (h),Released (µg)", [10_000, 20_000, 32_500, 45_000]))
    sources = [FileSource(low, dose=10), FileSource(high, dose="50 mg")]
    assert read_profiles(sources, {}).value == pytest.approx(2 * RELEASE)
    assert elute.read(sources).table["Release (%)"].tolist() == pytest.approx(2 * RELEASE)
    with pytest.raises(elute.EluteError, match="is for cumulative amounts"):
        elute.release(sources[0], volume=900, withdrawn=0)


def test_named_columns_are_stacked_in_one_unit(write_file):
    first = write_file("a.csv", format_curve("Time (h),Release (%)"))
    rows = "".join(f"{60 * time},{time},{value},{value + 1}\n" for time, value in zip(HOURS, RELEASE, strict=True))
    second = write_file("b.csv", f"Elapsed (min),Time (days),Release (%),Corrected (%)\n{rows}")
    source = FileSource(second, time="Elapsed", target="Corrected", ignore="Time (days)")
    for sources in ([first, source], [source, first]):
        profiles = read_profiles(sources, {})
        assert len(np.unique(profiles.time)) == len(HOURS)
        assert sorted(profiles.value) == sorted([*RELEASE, *(value + 1 for value in RELEASE)])


def test_role_of_a_file_overrides_that_of_the_command(write_file):
    path = write_file("a.csv", BATCHES)
    roles = elute.read(FileSource(path, target="Size", ignore="PVA"), target="EE").roles
    assert [target.name for target in roles.targets] == ["Size (nm)"]
    assert "PVA" in roles.ignored
    with pytest.raises(elute.EluteError, match="no column 'PVP' for `ignore`"):
        elute.read(FileSource(path, ignore="PVP"))


def test_numbered_names_differ_by_file(write_file):
    def format_units(stem):
        rows = [
            f"{stem} {number},{time},{value + 0.3 * number}"
            for number in (1, 2, 3)
            for time, value in zip(HOURS, RELEASE, strict=True)
        ]
        return "\n".join(["Sample,Time (h),Release (%)", *rows])

    units = FileSource(write_file("a.csv", format_units("CS")), numbered="replicates")
    curves = read_profiles([units, write_file("b.csv", format_units("PL"))], {"numbered": "products"}).curves
    assert sorted(np.bincount(curves.profile_index)) == [1, 1, 1, 3]


def test_question_names_its_file_and_is_answered_for_it_alone(write_file):
    first, second = (write_file(name, UNLABELED_COLUMN) for name in ("a.csv", "b.csv"))
    with pytest.raises(elute.AmbiguousInputError, match=r"b\.csv::unlabeled=") as raised:
        read_profiles([FileSource(first, unlabeled="sd"), second], {})
    assert pickle.loads(pickle.dumps(raised.value)).args == raised.value.args
    profiles = read_profiles([FileSource(first, unlabeled="sd"), FileSource(second, unlabeled="curves")], {})
    assert len(profiles.curves) == 2 + 4


@pytest.mark.parametrize("text", [UNLABELED_COLUMN, CLOCK_TIMES])
def test_training_table_raises_the_question_of_fit(write_file, text):
    path = write_file("a.csv", text)
    errors = []
    for command in (elute.fit, elute.train):
        with pytest.raises(elute.AmbiguousInputError) as raised:
            command(path)
        errors.append(str(raised.value))
    assert errors[0] == errors[1]


def test_tables_for_a_model_ask_and_take_answers(write_file):
    training = elute.read(write_file("train.csv", format_curve("Time (min),Release", [0.2, 0.4, 0.65, 0.9])))
    path = write_file("a.csv", CLOCK_TIMES.replace("Release (%)", "Release"))
    with pytest.raises(elute.AmbiguousInputError, match="h:min or min:s"):
        read_query(path, training.roles)
    given = read_given(path, training.roles, training, options={"time_unit": "min", "scale": "percent"})
    assert given.table["Time (min)"].tolist() == [5.5, 10, 15.5, 30]
    assert given.table["Release"].tolist() == pytest.approx([0.2, 0.4, 0.65, 0.9])


def test_trace_takes_cells_and_missing_tokens(write_file):
    rows = "".join(f"9,{time},{-1 if time == 3 else 100 + 5 * time}\n" for time in range(80))
    path = write_file("a.csv", f"Lamp,Time,Intensity\n{rows}")
    result = elute.trace(path, cells="B:C", missing="-1", time_unit="min", baseline=100, plateau=900)
    assert result["Time (min)"].tolist() == [time for time in range(80) if time != 3]
    with pytest.raises(elute.EluteError, match="no column 'Lump'"):
        elute.trace(FileSource(path, ignore="Lump"))


def test_file_argument_is_parsed_by_option_type():
    argument = "a::b.xlsx::sheet=Lot 1::header-row=3::missing=N/A::missing=-9::header-times=10,20"
    expected = FileSource("a::b.xlsx", sheet="Lot 1", header_row=3, missing=["N/A", "-9"], header_times=[10, 20])
    assert parse_file_argument(argument) == expected


@pytest.mark.parametrize(
    ("suffix", "message"),
    [("::shet=1", "Did you mean 'sheet'"), ("::sheet=1::sheet=2", "given twice"), ("::header-row=x", "an integer")],
)
def test_invalid_file_argument_is_rejected(suffix, message):
    with pytest.raises(elute.EluteError, match=message):
        parse_file_argument(f"a.xlsx{suffix}")


def test_file_without_time_unit_asks_unless_it_shares_the_schedule(write_file):
    minutes = write_file("a.csv", format_curve("Time (min),Release (%)", times=[60, 120, 240, 480]))
    same_schedule = write_file("b.csv", format_curve("Time,Release (%)", times=[60, 120, 240, 480]))
    hours = write_file("c.csv", format_curve("Time,Release (%)"))
    assert read_profiles([minutes, same_schedule], {}).time_unit == "min"
    with pytest.raises(elute.AmbiguousInputError, match=r"times in c\.csv have no unit"):
        read_profiles([minutes, hours], {})
    assert read_profiles([minutes, hours], {"time_unit": "h"}).time.tolist() == 2 * [60, 120, 240, 480]
    with pytest.raises(elute.EluteError, match=r"is h, but the times in a\.csv are in min"):
        read_profiles([minutes, write_file("d.csv", minutes.read_text())], {"time_unit": "h"})


def test_blocks_option_answers_for_unnamed_blocks(write_file):
    second_block = format_curve("", [10, 22, 41, 60]).lstrip()
    path = write_file("a.csv", format_curve("Time (h),Release (%)") + second_block)
    profile_counts = [
        len(set(read_profiles(FileSource(path, blocks=choice), {}).curves.profile_index))
        for choice in ("products", "replicates")
    ]
    assert profile_counts == [2, 1]
