"""Values that the user gives to `elute.trace` in place of their detection."""

import re
from dataclasses import dataclass

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.parameters import format_parameter
from elute.core.typing import FloatArray
from elute.data.pulse_schedule import PulseTiming

# A reading, or the range of times whose readings determine it.
SignalLevel = float | tuple[float, float]

_NUMBER_PATTERN = r"\s*(-?\d*\.?\d+(?:e[-+]?\d+)?)\s*"
_LEVEL_PATTERN = rf"{_NUMBER_PATTERN}(?:(?::|to|-|–){_NUMBER_PATTERN})?"


@dataclass(frozen=True, kw_only=True)
class TraceOverrides:
    """The user's values. One that is None is detected in each run. Times are in the unit of the time column.

    Attributes
    ----------
    baseline, plateau
        The signal at no release and at complete release.
    lysis_time
        Time at which the detergent was added.
    schedule
        Durations of each pulse and pause.
    pulse_start
        Time at which the first pulse began.
    """

    baseline: SignalLevel | None = None
    plateau: SignalLevel | None = None
    lysis_time: float | None = None
    schedule: PulseTiming | None = None
    pulse_start: float | None = None


def parse_signal_level(level: SignalLevel | str | None, parameter: str) -> SignalLevel | None:
    """Parse `level`, the value of `parameter`, as a reading such as "100" or a range of times such as "0:30"."""
    if level is None or isinstance(level, tuple):
        return level
    match = re.fullmatch(_LEVEL_PATTERN, str(level))
    if not match:
        raise InvalidParameterError(
            parameter=parameter, value=level, requirement="a reading, such as 100, or a range of times, such as 0:30"
        )
    return (float(match[1]), float(match[2])) if match[2] else float(match[1])


def select_readings_in_range(
    times: FloatArray, values: FloatArray, time_range: tuple[float, float], *, parameter: str, run_name: str
) -> FloatArray:
    """Return the `values` whose `times` are within `time_range`, including its ends.

    Raises
    ------
    EluteError
        If there are none. The message names `run_name`, and the `parameter` that gave the range.
    """
    selected_values = values[(times >= min(time_range)) & (times <= max(time_range))]
    if not len(selected_values):
        reference = format_parameter(parameter, f"{time_range[0]:g}:{time_range[1]:g}")
        raise EluteError(f"'{run_name}' has no readings in {reference}. Give it in the time column's unit.")
    return selected_values
