"""Names and readings of suggested runs."""

import numpy as np
import pandas as pd
import pytest

from elute.planning.run_sheet import build_readings_sheet, generate_run_names


@pytest.mark.parametrize(
    ("existing_names", "expected"),
    [
        (["F16", "F17", "control"], ["F18", "F19"]),
        (["F008", "F009"], ["F010", "F011"]),
        ([1, 2, 7], [8, 9]),
        (["low", "high", "N4"], ["N5", "N6"]),
        ([], ["N1", "N2"]),
    ],
)
def test_run_names_continue_numbering(existing_names, expected):
    assert generate_run_names(pd.Series(existing_names), 2) == expected


def test_readings_sheet_has_empty_row_for_each_run_and_time():
    actual = build_readings_sheet(pd.Series(["A", "B"], name="Run"), "Time", np.array([1.0, 4.0]), ["Release"])
    expected = pd.DataFrame({"Run": ["A", "A", "B", "B"], "Time": [1.0, 4.0, 1.0, 4.0], "Release": np.nan})
    pd.testing.assert_frame_equal(actual, expected)
