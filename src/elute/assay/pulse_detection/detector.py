"""The pulses of each run: from the user's schedule, from the file, or detected in the signals."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from elute.assay.pulse_detection.criteria import find_final_pulse_count
from elute.assay.pulse_detection.fitting import fit_train_start
from elute.assay.pulse_detection.pulse_train import NO_PULSES, PulseTrain
from elute.assay.pulse_detection.run_signal import RunSignal
from elute.assay.pulse_detection.shared_patterns import (
    SharedPattern,
    find_closest_train,
    find_shared_patterns,
    match_train,
)
from elute.assay.pulse_detection.single_run import SearchableSignal
from elute.assay.pulse_detection.stated_schedule import validate_schedule
from elute.core.typing import BoolArray, FloatArray
from elute.data.pulse_schedule import PulseTiming, build_periodic_pulses, is_periodic, shift_pulses

# Heuristic: a run with fewer readings cannot resolve several pulses and pauses.
MIN_READING_COUNT = 40
# Limits the cost of pooling. The mean of this many runs has under a fifth of the noise of one.
MAX_POOLED_RUN_COUNT = 32
# Heuristic: a start before time zero by less than this fraction of a pulse is an error of the fit. An earlier one means
# that the recording began during the pulse.
MAX_START_ERROR_FRACTION = 0.15
# The fractional parts of its multiples give an order in which any first few runs are spread evenly over the table.
GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2


class PulseDetector:
    """Determines when the source was on in each of several runs.

    Parameters
    ----------
    runs
        The times and values of each run. The values must increase with release.
    schedule
        The user's durations of pulse and pause. They take precedence over `recorded_pulses`.
    start
        The user's start time of the first pulse. It takes precedence over recorded and detected starts.
    recorded_pulses
        The pulses that the file records for each run. A run whose array is empty is searched.
    """

    def __init__(
        self,
        runs: Iterable[tuple[FloatArray, FloatArray]],
        schedule: PulseTiming | None = None,
        start: float | None = None,
        recorded_pulses: list[FloatArray] | None = None,
    ) -> None:
        self.runs = list(runs)
        self.schedule = schedule
        self.start = start
        self.recorded_pulses = recorded_pulses

    def detect_pulses(self, is_training_run: BoolArray | None = None) -> list[FloatArray]:
        """Return the pulses of each run.

        Parameters
        ----------
        is_training_run : ndarray of shape (run_count,), optional
            Mask of the runs that are searched and pooled; by default, all. The signal of a held-out run only selects
            one of their trains and its start time, so that it cannot leak into the training runs' pulses.

        Returns
        -------
        list of ndarray of shape (pulse_count, 2)
            The start and end of each pulse. The array is empty for a run without steps.

        Raises
        ------
        EluteError
            If `is_training_run` is None, and the steps in the signals contradict `schedule`.
        """
        if is_training_run is None:
            is_training_run = np.ones(len(self.runs), bool)
            if self.schedule is not None:
                validate_schedule(self.schedule, self._select_training_signals(is_training_run))
        if self.schedule is not None:
            return self._apply_schedule(self.schedule, is_training_run)
        pulses_by_run = self.recorded_pulses or [NO_PULSES for _ in self.runs]
        if not all(len(pulses) for pulses in pulses_by_run):
            pulses_by_run = [
                recorded if len(recorded) else detected
                for recorded, detected in zip(pulses_by_run, self._search_runs(is_training_run), strict=True)
            ]
        return [shift_pulses(pulses, self.start) for pulses in pulses_by_run]

    @cached_property
    def _signals(self) -> list[SearchableSignal | None]:
        """The signal of each run; None for a run that is too sparse or does not rise."""
        return [_build_signal(times, values) for times, values in self.runs]

    def _select_training_signals(self, is_training_run: BoolArray) -> list[SearchableSignal]:
        """Return at most `MAX_POOLED_RUN_COUNT` signals of the runs that `is_training_run` selects."""
        # The order does not depend on the mask, so every fold reuses the cached searches of the same first runs.
        run_order = np.argsort(np.arange(len(self.runs)) * GOLDEN_RATIO_CONJUGATE % 1)
        signals = [self._signals[run_index] for run_index in run_order if is_training_run[run_index]]
        return [signal for signal in signals if signal is not None][:MAX_POOLED_RUN_COUNT]

    def _search_runs(self, is_training_run: BoolArray) -> list[FloatArray]:
        """Detect the pulses of every run, with the patterns of the runs that `is_training_run` selects."""
        patterns = find_shared_patterns(self._select_training_signals(is_training_run))
        pattern_by_train = {pattern.train: pattern for pattern in patterns}
        pulses_by_run: list[FloatArray] = [NO_PULSES for _ in self.runs]
        for run_index, signal in enumerate(self._signals):
            if signal is not None and is_training_run[run_index]:
                pulses_by_run[run_index] = _detect_training_pulses(signal, pattern_by_train)
        median_pulses = select_median_pulses(pulses_by_run)
        for run_index, signal in enumerate(self._signals):
            if signal is not None and not is_training_run[run_index]:
                pulses_by_run[run_index] = _assign_held_out_pulses(signal, pattern_by_train, median_pulses)
        return [
            _limit_start_time(pulses, min(float(times[0]), 0.0))
            for pulses, (times, _) in zip(pulses_by_run, self.runs, strict=True)
        ]

    def _apply_schedule(self, schedule: PulseTiming, is_training_run: BoolArray) -> list[FloatArray]:
        """Return the pulses of `schedule` for each run, from the user's start time or else a fitted one."""
        if self.start is not None:
            start_times = np.full(len(self.runs), self.start)
        else:
            training_signals = self._select_training_signals(is_training_run)
            if not training_signals:
                return [NO_PULSES for _ in self.runs]
            median_onset = float(np.median([signal.onset_time or 0.0 for signal in training_signals]))
            start_times = np.array([_fit_schedule_start(signal, schedule, median_onset) for signal in self._signals])
        return [
            build_periodic_pulses(
                start_time, schedule.on_duration, schedule.off_duration, float(times[-1]), schedule.pulse_count
            )
            for start_time, (times, _) in zip(start_times, self.runs, strict=True)
        ]


def select_median_pulses(pulses_by_run: list[FloatArray]) -> FloatArray:
    """Return the median of the non-empty `pulses_by_run`, ordered by pulse count and then by start time."""
    nonempty_pulses = [pulses for pulses in pulses_by_run if len(pulses)]
    if not nonempty_pulses:
        return NO_PULSES
    nonempty_pulses.sort(key=lambda pulses: (len(pulses), pulses[0, 0]))
    return nonempty_pulses[len(nonempty_pulses) // 2]


def _limit_start_time(pulses: FloatArray, earliest_time: float) -> FloatArray:
    """Return `pulses` without any part before `earliest_time`, about which the signal says nothing."""
    if not len(pulses) or pulses[0, 0] >= earliest_time:
        return pulses
    if earliest_time - pulses[0, 0] <= MAX_START_ERROR_FRACTION * (pulses[0, 1] - pulses[0, 0]):
        return shift_pulses(pulses, earliest_time)
    return pulses[pulses[:, 1] > earliest_time].clip(min=earliest_time)


def _build_signal(times: FloatArray, values: FloatArray) -> SearchableSignal | None:
    if len(times) < MIN_READING_COUNT:
        return None
    signal = SearchableSignal(times, values)
    return None if signal.onset_time is None else signal


def _fit_schedule_start(signal: RunSignal | None, schedule: PulseTiming, default_start: float) -> float:
    """Return the time at which `schedule` starts in `signal`; `default_start` for a run without a usable signal."""
    if signal is None or signal.onset_time is None:
        return default_start
    if not schedule.off_duration:
        return signal.onset_time
    train = PulseTrain(
        start_time=default_start,
        on_duration=schedule.on_duration,
        period=schedule.on_duration + schedule.off_duration,
        lag=signal.time_step,
    )
    return fit_train_start(signal, train).train.start_time


def _detect_training_pulses(
    signal: SearchableSignal, pattern_by_train: Mapping[PulseTrain, SharedPattern]
) -> FloatArray:
    """Return the pulses of the pattern that explains `signal`, or else those of its single-run search."""
    match = match_train(signal, pattern_by_train)
    if match is None:
        estimate = signal.single_run_estimate
    else:
        estimate = pattern_by_train[match.shared_train].align_train(signal, match.fit)
    if not isinstance(estimate, PulseTrain):
        return estimate
    return estimate.generate_pulses(signal.end_time)[: find_final_pulse_count(signal, estimate)]


def _assign_held_out_pulses(
    signal: SearchableSignal, pattern_by_train: Mapping[PulseTrain, SharedPattern], median_pulses: FloatArray
) -> FloatArray:
    """Return the closest pattern's pulses, or `median_pulses` if they are irregular, at the start time of `signal`."""
    if pattern_by_train and is_periodic(median_pulses):
        match = find_closest_train(signal, pattern_by_train)
        pattern = pattern_by_train[match.shared_train]
        return pattern.align_train(signal, match.fit).generate_pulses(signal.end_time)[: pattern.pulse_count]
    estimate = signal.single_run_estimate
    if isinstance(estimate, PulseTrain):
        return shift_pulses(median_pulses, estimate.start_time)
    return shift_pulses(median_pulses, estimate[0, 0] if len(estimate) else None)
