"""Initial estimates of a run's pulses, from the intervals in which its signal rises."""

from typing import NamedTuple

import numpy as np

from elute.assay.pulse_detection.pulse_train import PulseTrain
from elute.assay.pulse_detection.run_signal import COARSE_BIN_COUNT, RunSignal
from elute.core.typing import FloatArray
from elute.data.traces import downsample_trace

# Each candidate costs a least-squares fit.
MAX_CANDIDATE_COUNT = 5
# Fractions of the period for which the source may be on.
DUTY_CYCLES = np.linspace(0.1, 0.9, 17)
# The grid of the number of periods after the onset. It starts above 1, since a period needs a second pulse.
MIN_PERIOD_COUNT = 1.1
PERIOD_COUNT_STEP = 0.06
# A shorter period, or a shorter signal after the onset, does not resolve pulses from pauses.
MIN_BINS_PER_PERIOD = 5
MIN_BINS_AFTER_ONSET = 12
# Increments are divided by their moving mean over this fraction (1/n) of the run, since late pulses release less.
NORMALIZATION_WINDOW_DIVISOR = 4
# Limits the influence of a spike or burst.
MAX_NORMALIZED_INCREMENT = 5
# Keeps the score finite for a source that is almost always on, or off.
MIN_INDICATOR_VARIANCE = 0.01

# Irregular pulses are located on wider bins, since no periodicity averages their noise.
IRREGULAR_BIN_COUNT = COARSE_BIN_COUNT // 3
# Heuristic: a bin rises if its increment exceeds both the noise and this fraction of the largest increment within
# a fraction (1/n) of the run.
MIN_INCREMENT_SDS = 2.5
MIN_RELATIVE_INCREMENT = 0.12
LOCAL_MAXIMUM_WINDOW_DIVISOR = 8
# A rise over a single bin is taken to be noise.
MIN_PULSE_BINS = 1.5


class _ScoredSchedule(NamedTuple):
    """A schedule that sorts before those that match the signal less well."""

    negative_score: float
    on_duration: float
    period: float


def find_candidate_trains(signal: RunSignal, start_time: float) -> list[PulseTrain]:
    """Return the distinct trains from `start_time` that correlate best with the increments of `signal`, best first."""
    candidates: list[PulseTrain] = []
    for schedule in sorted(_score_schedules(signal, start_time)):
        train = PulseTrain(
            start_time=start_time,
            on_duration=float(schedule.on_duration),
            period=float(schedule.period),
            lag=signal.time_step,
        )
        if not any(map(train.has_same_schedule, candidates)):
            candidates.append(train)
        if len(candidates) == MAX_CANDIDATE_COUNT:
            break
    return candidates


def _score_schedules(signal: RunSignal, start_time: float) -> list[_ScoredSchedule]:
    """Return the best duty cycle for each period on a grid, for pulses from `start_time`.

    The score is proportional to the correlation between the on/off indicator and the normalized increments.
    """
    from scipy.ndimage import uniform_filter1d

    times, values = downsample_trace(signal.times, signal.values, max(COARSE_BIN_COUNT, len(signal.times) // 2))
    bin_width = float(times[1] - times[0])
    increments = np.diff(values)
    local_means = uniform_filter1d(np.maximum(increments, 0), len(increments) // NORMALIZATION_WINDOW_DIVISOR)
    increments /= np.maximum(local_means, signal.noise_sd / 2)
    increments = np.minimum(increments, MAX_NORMALIZED_INCREMENT)[times[:-1] >= start_time]
    times = times[times >= start_time]
    if len(increments) < MIN_BINS_AFTER_ONSET:
        return []

    cumulative_increments = np.r_[0, np.cumsum(increments - increments.mean())]
    duration = signal.end_time - start_time
    period_counts = np.arange(MIN_PERIOD_COUNT, duration / (MIN_BINS_PER_PERIOD * bin_width), PERIOD_COUNT_STEP)
    schedules = []
    for period in duration / period_counts:
        pulse_starts = np.arange(start_time, signal.end_time, period)
        # Shape (duty_cycle_count, pulse_count).
        pulse_ends = np.minimum(pulse_starts + period * DUTY_CYCLES[:, None], signal.end_time)
        on_fractions = (pulse_ends - pulse_starts).sum(axis=1) / duration
        start_levels = np.interp(pulse_starts, times, cumulative_increments)
        end_levels = np.interp(pulse_ends, times, cumulative_increments)
        indicator_sds = np.sqrt(np.maximum(on_fractions * (1 - on_fractions), MIN_INDICATOR_VARIANCE))
        scores = (end_levels - start_levels).sum(axis=1) / indicator_sds
        on_duration = period * DUTY_CYCLES[scores.argmax()]
        schedules.append(_ScoredSchedule(negative_score=-scores.max(), on_duration=on_duration, period=period))
    return schedules


def find_rising_intervals(signal: RunSignal) -> FloatArray:
    """Return the start and end of each interval in which `signal` rises, with shape (interval_count, 2)."""
    from scipy.ndimage import maximum_filter1d

    times, values = downsample_trace(signal.times, signal.values, IRREGULAR_BIN_COUNT)
    increments = np.diff(values)
    local_maxima = maximum_filter1d(increments, len(increments) // LOCAL_MAXIMUM_WINDOW_DIVISOR)
    is_rising = increments > np.maximum(MIN_RELATIVE_INCREMENT * local_maxima, MIN_INCREMENT_SDS * signal.noise_sd)
    # One flat bin between two rising ones is noise, not a pause.
    is_rising[1:-1] |= is_rising[:-2] & is_rising[2:]
    edge_indices = np.flatnonzero(np.diff(is_rising, prepend=False, append=False))
    intervals = times[edge_indices].reshape(-1, 2)
    return intervals[np.diff(intervals).ravel() > MIN_PULSE_BINS * (times[1] - times[0])]
