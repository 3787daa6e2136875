"""Tests that a column of statistics is never read as a curve."""

import pandas as pd
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError, InvalidParameterError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

TIMES = [1, 2, 4, 8]
FAST = [35.0, 58.0, 79.0, 93.0]
SLOW = [14.0, 25.0, 41.0, 60.0]
FAST_SD = [1.5, 2.5, 2.0, 3.0]
SLOW_SD = [0.5, 1.0, 1.5, 2.0]


def write_columns(path, header_rows, *columns):
    return write_rows(path, [*header_rows, *zip(TIMES, *columns, strict=True)])


def assert_means_only(profiles):
    assert profiles.curves.profile_names.tolist() == ["Gel", "Film"]
    assert profiles.value.tolist() == FAST + SLOW


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("header", ["", "±", "+/-", "+/- SD", "St.Dev", "Std Err", "STDEV.P", "Écart-type", "Δ"])
def test_spread_column_becomes_sd(tmp_path, suffix, header):
    headers = ["Time (h)", "Gel", header, "Film", header]
    profiles = read_profiles(write_columns(tmp_path / f"a{suffix}", [headers], FAST, FAST_SD, SLOW, SLOW_SD), {})
    assert_means_only(profiles)
    assert profiles.sd.tolist() == FAST_SD + SLOW_SD


@pytest.mark.parametrize("header", ["95% CI", "CI95", "err", "Error", "± 90% CI"])
def test_other_uncertainty_is_skipped(tmp_path, header):
    headers = ["Time (h)", "Gel", header, "Film", header]
    assert_means_only(read_profiles(write_columns(tmp_path / "a.csv", [headers], FAST, FAST_SD, SLOW, SLOW_SD), {}))


def test_small_column_with_repeated_name_is_sd(tmp_path):
    headers = ["Time (h)", "Gel", "Gel", "Film", "Film"]
    assert_means_only(read_profiles(write_columns(tmp_path / "a.csv", [headers], FAST, FAST_SD, SLOW, SLOW_SD), {}))


def test_unnamed_dataframe_column_is_sd():
    frame = pd.DataFrame({"Time (h)": TIMES, "Gel": FAST, "Unnamed: 2": FAST_SD, "Film": SLOW, "Unnamed: 4": SLOW_SD})
    assert_means_only(read_profiles(frame, {}))


@pytest.mark.parametrize(
    "header_rows",
    [
        [["", "Gel", "", "", "Film", "", ""], ["Time (h)", "Mean", "SD", "N", "Mean", "SD", "N"]],
        [["Time (h)", "Gel", "SD", "n", "Film", "SD", "n"]],
        [["Time (h)", "Gel", "", "", "Film", "", ""]],
    ],
)
def test_sample_size_is_skipped(tmp_path, header_rows):
    path = write_columns(tmp_path / "a.csv", header_rows, FAST, FAST_SD, [6, 6, 6, 5], SLOW, SLOW_SD, [3] * 4)
    assert_means_only(read_profiles(path, {}))


def test_single_curve_with_plus_minus_column(tmp_path):
    profiles = read_profiles(write_columns(tmp_path / "a.csv", [["Time (h)", "Gel", "±"]], FAST, FAST_SD), {})
    assert profiles.value.tolist() == FAST
    assert profiles.sd.tolist() == FAST_SD


def test_slow_named_curves_are_not_spreads(tmp_path):
    headers = ["Time (h)", "Free A", "Depot A", "Free B", "Depot B"]
    path = write_columns(tmp_path / "a.csv", [headers], FAST, SLOW_SD, SLOW, SLOW_SD)
    assert read_profiles(path, {}).curves.profile_names.tolist() == headers[1:]


@pytest.mark.parametrize(
    ("headers", "columns"),
    [
        (["Time (h)", "Gel", "", "Film", ""], [FAST, [12, 20, 28, 30], SLOW, [5, 9, 14, 20]]),
        (["Time (h)", "Gel", "s(G)", "Film", "s(F)"], [FAST, FAST_SD, SLOW, SLOW_SD]),
    ],
)
def test_ambiguous_column_offers_options_that_select_each_reading(tmp_path, headers, columns):
    path = write_columns(tmp_path / "a.csv", [headers], *columns)
    with pytest.raises(AmbiguousInputError, match="cell C2") as error:
        read_profiles(path, {})
    # Whether curves that differ so much are replicates is a separate question.
    all_options = [{"numbered": "replicates", **item.options} for item in error.value.interpretations]
    curve_counts = [len(read_profiles(path, options).curves) for options in all_options]
    assert curve_counts == [2, 4]
    elute.inspect(path)


def test_invalid_choice_is_rejected(tmp_path):
    with pytest.raises(InvalidParameterError, match="`unlabeled` must be one of"):
        read_profiles(write_columns(tmp_path / "a.csv", [["Time (h)", "Gel"]], FAST), {"unlabeled": "mean"})


def test_name_keeps_infix_mean(tmp_path):
    headers = ["Time (h)", "PLA_AVG_B2", "PVA-mean-x"]
    profiles = read_profiles(write_columns(tmp_path / "a.csv", [headers], FAST, SLOW), {})
    assert profiles.curves.profile_names.tolist() == headers[1:]
