"""The parameters of periodic pulses."""

from dataclasses import dataclass, replace

import numpy as np

from elute.core.typing import FloatArray
from elute.data.pulse_schedule import build_periodic_pulses

NO_PULSES = np.zeros((0, 2))
# Heuristic: two estimates of one schedule differ in duration plus period by less than this fraction of the period.
SCHEDULE_TOLERANCE = 0.12


@dataclass(frozen=True, kw_only=True)
class PulseTrain:
    """Periodic pulses, observed through a detector with a first-order lag.

    Attributes
    ----------
    start_time
        Start of the first pulse.
    on_duration
        Duration of each pulse.
    period
        Time from the start of one pulse to the start of the next.
    lag
        Time constant of the detector.
    """

    start_time: float
    on_duration: float
    period: float
    lag: float

    @classmethod
    def from_array(cls, parameters: FloatArray) -> "PulseTrain":
        """Build a train from `parameters` in the order of `to_array`."""
        start_time, on_duration, period, lag = parameters.tolist()
        return cls(start_time=start_time, on_duration=on_duration, period=period, lag=lag)

    def to_array(self) -> FloatArray:
        """Return ``[start_time, on_duration, period, lag]``."""
        return np.array([self.start_time, self.on_duration, self.period, self.lag])

    def with_start_time(self, start_time: float) -> "PulseTrain":
        """Return the same schedule, beginning at `start_time`."""
        return replace(self, start_time=start_time)

    def generate_pulses(self, end_time: float) -> FloatArray:
        """Return the start and end of each pulse that begins before `end_time`."""
        return build_periodic_pulses(
            self.start_time, self.on_duration, max(self.period - self.on_duration, 0), end_time
        )

    def has_same_schedule(self, other: "PulseTrain") -> bool:
        """Return whether `other` has this duration and period within `SCHEDULE_TOLERANCE`, whenever it starts."""
        difference = abs(self.on_duration - other.on_duration) + abs(self.period - other.period)
        return difference < SCHEDULE_TOLERANCE * self.period


def cluster_trains(trains: list[PulseTrain]) -> list[PulseTrain]:
    """Group `trains` greedily by schedule, largest group first, and return the median train of each group."""
    median_trains = []
    while trains:
        center = max(trains, key=lambda train: sum(map(train.has_same_schedule, trains)))
        member_parameters = [train.to_array() for train in trains if center.has_same_schedule(train)]
        median_trains.append(PulseTrain.from_array(np.median(member_parameters, axis=0)))
        trains = [train for train in trains if not center.has_same_schedule(train)]
    return median_trains
