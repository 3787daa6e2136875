"""Tests of the choice between percent and fraction, and of the parameter `scale`."""

import numpy as np
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError, InvalidParameterError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

LOW_ROWS = [[1, 0.1, 0.2], [2, 0.3, 0.4], [4, 0.5, 0.7], [8, 0.8, 1.0]]
MIXED_ROWS = [[1, 15, 0.2], [2, 35, 0.4], [4, 60, 0.7], [8, 85, 0.9]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "release.csv"


@pytest.mark.parametrize(
    "header_rows",
    [
        [["Time (h)", "A (%)", "B (%)"]],
        [["Time (h)", "A %", "B %"]],
        [["Time (h)", "A % released", "B % released"]],
        [["Percent dissolved"], ["Time (h)", "A", "B"]],
        [["Time", "A", "B"], ["h", "%", "%"]],
    ],
)
def test_stated_percent_applies_to_low_values(header_rows, path):
    write_rows(path, [*header_rows, *LOW_ROWS])
    assert read_profiles(path, {}).dose == 100
    assert elute.read(path).roles.targets[0].upper_bound == 100


@pytest.mark.parametrize(("name", "scale", "expected"), [("A (%)", "fraction", 1), ("A", "percent", 100)])
def test_scale_overrides_inference(name, scale, expected, path):
    write_rows(path, [["Time (h)", name, "B"], *LOW_ROWS])
    assert read_profiles(path, {"scale": scale}).dose == expected
    assert elute.read(path, scale=scale).roles.targets[0].upper_bound == expected
    assert elute.inspect(path, scale=scale).profiles.dose == expected


def test_unknown_scale_is_rejected(path):
    write_rows(path, [["Time (h)", "A", "B"], *LOW_ROWS])
    with pytest.raises(InvalidParameterError, match="`scale`"):
        read_profiles(path, {"scale": "ppm"})


def test_each_interpretation_of_mixed_scales_is_selectable(path):
    write_rows(path, [["Time (h)", "A", "B"], *MIXED_ROWS])
    with pytest.raises(AmbiguousInputError, match="C5") as caught:
        read_profiles(path, {})
    for interpretation, expected in zip(caught.value.interpretations, [0.9, 90], strict=True):
        assert read_profiles(path, interpretation.options).value[-1] == pytest.approx(expected)
        assert elute.read(path, **interpretation.options).table["Release"].iloc[-1] == pytest.approx(expected)


def test_slow_curve_under_percent_header_needs_no_option(path):
    write_rows(path, [["Time (h)", "A (%)", "B (%)"], *MIXED_ROWS])
    assert read_profiles(path, {}).value[-1] == 0.9


def test_placebo_noise_needs_no_option(path):
    write_rows(path, [["Time (h)", "A", "Placebo"], [1, 15, 0.4], [2, 35, 0.1], [4, 60, 0.5], [8, 85, 0.2]])
    assert read_profiles(path, {}).dose == 100


@pytest.mark.parametrize(
    ("title", "options", "expected"),
    [("Run 4", {}, True), ("Fraction released", {}, False), ("Run 4", {"scale": "fraction"}, False)],
)
def test_unlabeled_fractions_are_recorded_as_assumption(title, options, expected, path):
    write_rows(path, [[title], ["Time (h)", "A", "B"], *LOW_ROWS])
    assert bool(read_profiles(path, options).assumption) is expected


def test_nondetect_in_slow_curve_is_missing_after_release_begins(path):
    rows = [[1, 50, "ND"], [2, 75, 0.8], [4, 90, 1.5], [6, 97, "n.d."], [8, 99, 3.5]]
    write_rows(path, [["Time (h)", "Solution", "Implant"], *rows])
    np.testing.assert_array_equal(read_profiles(path, {}).value[5:], [0, 0.8, 1.5, np.nan, 3.5])


def test_headline_of_fit_states_assumed_scale(path):
    write_rows(path, [["Time (h)", "A", "B"], *LOW_ROWS])
    assert "assumed to be fractions" in str(elute.fit(path, law="first-order")).splitlines()[0]
