"""Parsing and construction of pulse schedules."""

import numpy as np
import pytest

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.data.pulse_schedule import build_periodic_pulses, compute_cumulative_on_time, parse_pulse_timing


@pytest.mark.parametrize(
    ("pulse", "expected"), [("20/10", (20, 10, None)), (" .5 : 2 x3", (0.5, 2, 3)), ((1, 0), (1, 0, None))]
)
def test_parse_pulse_timing_reads_durations_and_count(pulse, expected):
    assert parse_pulse_timing(pulse, None) == expected


@pytest.mark.parametrize(
    ("pulse", "pulse_start", "expected_parameter"),
    [("20", None, "pulse"), ("0/20", None, "pulse"), ("20/20", np.nan, "pulse_start")],
)
def test_parse_pulse_timing_names_invalid_parameter(pulse, pulse_start, expected_parameter):
    with pytest.raises(InvalidParameterError) as error:
        parse_pulse_timing(pulse, pulse_start)
    assert error.value.parameter == expected_parameter


@pytest.mark.parametrize(
    ("off_duration", "pulse_count", "expected"),
    [(3, None, [[1, 3], [6, 8]]), (3, 1, [[1, 3]]), (0, None, [[1, 10]]), (0, 2, [[1, 5]])],
)
def test_build_periodic_pulses_stops_at_end_time_or_count(off_duration, pulse_count, expected):
    actual = build_periodic_pulses(1, 2, off_duration, 10, pulse_count)
    np.testing.assert_array_equal(actual, expected)


def test_build_periodic_pulses_refuses_excessive_count():
    with pytest.raises(EluteError, match="5,000 pulses"):
        build_periodic_pulses(0, 1, 1, 10_000)


def test_cumulative_on_time_is_constant_between_pulses():
    actual = compute_cumulative_on_time(np.array([[1.0, 3.0], [6.0, 8.0]]), np.array([0.0, 2.0, 5.0, 7.0, 9.0]))
    np.testing.assert_array_equal(actual, [0, 1, 2, 3, 4])
