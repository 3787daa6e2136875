"""Schedules of a pulsed source, such as ultrasound.

An array `pulses` has the shape (pulse_count, 2), with the start and end time of each pulse in ascending order.
"""

import re
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.typing import FloatArray

# Heuristic: more pulses than this suggest durations in the wrong time unit.
MAX_PULSE_COUNT = 2_000
# Heuristic: in a periodic schedule, the on and off durations vary by at most this fraction of the period.
PERIODICITY_TOLERANCE = 0.15

_TIMING_PATTERN = re.compile(
    r"\s*(?P<on>\d*\.?\d+)\s*[/:]\s*(?P<off>\d*\.?\d+)\s*(?:[xX×]\s*(?P<count>[1-9]\d{0,5})\s*)?"
)


class PulseTiming(NamedTuple):
    """The timing of periodic pulses.

    Attributes
    ----------
    on_duration, off_duration
        Duration of each pulse and of each pause, in the unit of the time column.
    pulse_count
        Number of pulses, or None if they continue to the end of the run.
    """

    on_duration: float
    off_duration: float
    pulse_count: int | None = None


def parse_pulse_timing(pulse: str | tuple[float, float] | None, pulse_start: float | None) -> PulseTiming | None:
    """Parse the option `pulse`, and validate `pulse_start`.

    Parameters
    ----------
    pulse
        The on and off durations: a pair, text such as ``"20/20"``, or ``"20/20x3"`` for three pulses.
    pulse_start
        Start time of the first pulse, if given.

    Returns
    -------
    PulseTiming or None
        None if `pulse` is None.

    Raises
    ------
    InvalidParameterError
        If `pulse` is malformed or has an on duration of zero, or `pulse_start` is not finite.
    """
    if pulse_start is not None and not np.isfinite(pulse_start):
        raise InvalidParameterError(parameter="pulse_start", value=pulse_start, requirement="a time")
    if pulse is None:
        return None
    text = pulse if isinstance(pulse, str) else "/".join(f"{duration:f}" for duration in pulse)
    match = _TIMING_PATTERN.fullmatch(text)
    if not match or not float(match["on"]):
        raise InvalidParameterError(
            parameter="pulse",
            value=text,
            requirement="the times on and off, in the time column's unit, such as 20/20, or 20/20x3 for three pulses",
        )
    pulse_count = int(match["count"]) if match["count"] else None
    return PulseTiming(on_duration=float(match["on"]), off_duration=float(match["off"]), pulse_count=pulse_count)


def build_periodic_pulses(
    start_time: float, on_duration: float, off_duration: float, end_time: float, pulse_count: int | None = None
) -> FloatArray:
    """Return the periodic pulses from `start_time` that start before `end_time`, at most `pulse_count` of them.

    If `off_duration` is zero, the pulses merge into one. It lasts `pulse_count * on_duration` or, without a
    `pulse_count`, until `end_time`. Raise `EluteError` for more than `MAX_PULSE_COUNT` pulses.
    """
    if not off_duration:
        if pulse_count is not None:
            return np.array([[start_time, start_time + pulse_count * on_duration]])
        return np.array([[start_time, max(start_time, end_time)]], float)
    period = on_duration + off_duration
    actual_count = int(min(np.ceil((end_time - start_time) / period), pulse_count or np.inf))
    if actual_count > MAX_PULSE_COUNT:
        raise EluteError(
            f"That schedule has {actual_count:,} pulses; the limit is {MAX_PULSE_COUNT:,}. Check the unit of `pulse`."
        )
    start_times = start_time + period * np.arange(max(actual_count, 0), dtype=float)
    return np.column_stack([start_times, start_times + on_duration])


def shift_pulses(pulses: FloatArray, start_time: float | None) -> FloatArray:
    """Return `pulses` shifted so that the first starts at `start_time`; unchanged if that is None."""
    if start_time is None or not len(pulses):
        return pulses
    return pulses - pulses[0, 0] + start_time


def compute_cumulative_on_time(pulses: FloatArray, times: FloatArray) -> FloatArray:
    """Return the total duration of `pulses` up to each of `times`."""
    if not len(pulses):
        return np.zeros(times.shape)
    cumulative_durations = np.r_[0, np.cumsum(np.diff(pulses).ravel())]
    on_time_at_edges = np.column_stack([cumulative_durations[:-1], cumulative_durations[1:]])
    return np.interp(times, pulses.ravel(), on_time_at_edges.ravel())


def is_periodic(pulses: FloatArray) -> bool:
    """Return whether `pulses` have about equal durations and pauses. The last pulse may be truncated."""
    on_durations = np.diff(pulses[:-1]).ravel()
    off_durations = pulses[1:, 0] - pulses[:-1, 1]
    if not len(off_durations):
        return True
    period = on_durations[0] + off_durations[0]
    return bool(max(np.ptp(on_durations), np.ptp(off_durations)) <= PERIODICITY_TOLERANCE * period)


def describe_pulses(pulses: FloatArray) -> str:
    """Return the timing of `pulses` in words, such as "20 on and 20 off"."""
    on_durations = np.diff(pulses).ravel()
    if not is_periodic(pulses):
        return f"uneven, {on_durations.min():.3g} to {on_durations.max():.3g} on"
    if len(pulses) == 1:
        return f"{on_durations[0]:.3g} on"
    off_duration = pulses[1, 0] - pulses[0, 1]
    return f"{on_durations[0]:.3g} on and {off_duration:.3g} off"
