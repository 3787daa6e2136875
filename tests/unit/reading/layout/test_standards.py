"""Tests of calibration tables that share a sheet with the samples."""

from itertools import zip_longest

import pytest

import elute
from tests.support.files import write_rows

SAMPLES = [["Time (h)", "A", "B"], [1, 0.2, 0.1], [2, 0.4, 0.2], [4, 0.8, 0.3]]
STANDARDS = [["Conc (µg/mL)", "Abs"], [5, 0.1], [10, 0.2], [20, 0.4], [50, 1.0]]


def join_side_by_side(left_rows, right_rows):
    width = len(left_rows[0])
    pairs = zip_longest(left_rows, right_rows, fillvalue=[])
    return [[*left, *[""] * (width + 1 - len(left)), *right] for left, right in pairs]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "rows",
    [
        join_side_by_side(SAMPLES, STANDARDS),
        join_side_by_side(SAMPLES, STANDARDS[:4]),
        join_side_by_side(STANDARDS, SAMPLES),
        join_side_by_side(SAMPLES, [row[::-1] for row in STANDARDS]),
        [[*left, *right] for left, right in zip([*SAMPLES, [""] * 3], STANDARDS, strict=True)],
        [["Calibration"], *STANDARDS, ["Slope", 0.02], [], *SAMPLES],
        [*SAMPLES, [], ["Standard curve"], *STANDARDS],
    ],
)
def test_release_uses_standards_on_same_sheet(rows, suffix, tmp_path):
    result = elute.release(write_rows(tmp_path / f"run{suffix}", rows, ";"), volume=100, withdrawn=0, dose=5)
    assert result["Release (%)"].tolist() == pytest.approx([20, 40, 80, 10, 20, 30])


def test_standards_beside_release_are_not_curves(tmp_path):
    rows = join_side_by_side([["Time (h)", "A", "B"], [1, 20, 10], [2, 40, 20], [4, 80, 30]], STANDARDS)
    assert elute.inspect(write_rows(tmp_path / "run.csv", rows)).curves["id"].tolist() == ["A", "B"]


def test_fit_rejects_readings_in_range_of_standards(tmp_path):
    with pytest.raises(elute.EluteError, match="not cumulative release"):
        elute.fit(write_rows(tmp_path / "run.csv", join_side_by_side(SAMPLES, STANDARDS)))
