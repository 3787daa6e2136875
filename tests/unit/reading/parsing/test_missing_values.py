"""Tests of the parameter `missing`."""

import numpy as np
import pytest

import elute
from elute.core.exceptions import DataError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

BATCH_ROWS = [["Batch", "Polymer (mg)", "EE (%)"], ["A", 10, 50], ["B", "unknown", 60], ["C", 30, 70], ["D", 40, 75]]


@pytest.mark.parametrize("file_name", ["release.csv", "release.xlsx"])
@pytest.mark.parametrize(("cell", "missing"), [(-999.0, "-999"), (-999, -999), ("VOID", ["x", "void"])])
def test_token_in_curve_is_missing(cell, missing, file_name, tmp_path):
    path = write_rows(tmp_path / file_name, [["Time (h)", "A", "B"], [1, 10, 20], [2, cell, 40], [4, 50, 60]])
    np.testing.assert_array_equal(read_profiles(path, {"missing": missing}).value, [10, np.nan, 50, 20, 40, 60])


def test_error_in_descriptor_proposes_token(tmp_path):
    path = write_rows(tmp_path / "batches.csv", BATCH_ROWS)
    with pytest.raises(DataError, match="`missing='unknown'`"):
        elute.read(path)
    np.testing.assert_array_equal(elute.read(path, missing="unknown").table["Polymer (mg)"], [10, np.nan, 30, 40])


def test_inspect_separates_descriptors_from_ids_when_training_would_stop(tmp_path):
    batches = [[1, 45], [2, "unknown"], [3, 90]]
    rows = [[*batch, time, 10 * time + batch[0]] for batch in batches for time in (1, 2, 4)]
    path = write_rows(tmp_path / "release.csv", [["Subject", "Mw (kDa)", "Time (h)", "Release (%)"], *rows])
    assert elute.inspect(path).columns["role"].tolist() == ["id", "descriptor", "time", "target"]
