"""Tests of numbered headers, which may be factors or may count the sampling times."""

import pandas as pd
import pytest

from elute.core.exceptions import InvalidParameterError
from elute.reading.builders.profiles import read_profiles
from elute.reading.source import LayoutHints, read_table

ROWS = [["Gel", 30.0, 55.0, 80.0], ["Wax", 10.0, 25.0, 45.0]]


@pytest.mark.parametrize("stem", ["X", "T", "TP", "Time point ", ""])
def test_header_times_are_assigned_to_numbered_columns(stem):
    frame = pd.DataFrame(ROWS, columns=["Product", *(f"{stem}{number}" for number in (1, 2, 3))])
    profiles = read_profiles(frame, {"header_times": [5, 15, 45], "time_unit": "min"})
    assert profiles.time.tolist() == [5, 15, 45] * 2
    assert profiles.value.tolist() == [30, 55, 80, 10, 25, 45]


@pytest.mark.parametrize("times", [[5, 15], [15, 5, 45], [-1, 5, 15], "5"])
def test_invalid_header_times_are_rejected(times):
    with pytest.raises(InvalidParameterError, match="`header_times` must be"):
        read_profiles(pd.DataFrame(ROWS, columns=["Product", "X1", "X2", "X3"]), {"header_times": times})


@pytest.mark.parametrize("time_columns", [{}, {"Time (h)": [1, 2]}])
def test_factors_without_role_are_not_times(time_columns):
    frame = pd.DataFrame({"x1": [0.1, 0.2], "x2": [None, None], "x3": [None, None], **time_columns})
    table = read_table(frame, hints=LayoutHints(named=["x1"], is_for_model=True))
    assert table.headers == list(frame.columns)
