"""Pooling of runs that have the same pulse train. Their mean has less noise, so it locates the pulses better."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elute.assay.pulse_detection.criteria import find_final_pulse_count, has_pauses, is_better_train, is_within_noise
from elute.assay.pulse_detection.fitting import TrainFit, fit_start_time, fit_train_start, refine_train
from elute.assay.pulse_detection.pulse_train import PulseTrain, cluster_trains
from elute.assay.pulse_detection.run_signal import MAX_KNOT_COUNT, RunSignal
from elute.assay.pulse_detection.single_run import SearchableSignal
from elute.core.typing import FloatArray

# The single-run search is slow, so only this many runs supply the initial trains.
INITIAL_SEARCH_RUN_COUNT = 8
# The mean of several runs has little noise, so it supports a more flexible spline.
MEAN_KNOTS_PER_PULSE = 5
# A run shorter than this fraction of the median duration is left out of the mean, which it would truncate.
MIN_RELATIVE_DURATION = 0.9
# A pattern is fitted again if its period moved by 1/n of a grid step, since the runs were then averaged out of phase.
PERIOD_TOLERANCE_DIVISOR = 4
# Heuristic: the mean of fewer runs is too noisy to serve as a template.
MIN_TEMPLATE_RUN_COUNT = 4
# The template only corrects a start, by at most this fraction of the period.
MAX_TEMPLATE_SHIFT = 0.05
# Heuristic: weight of the start from the template, against the start from the run's own spline.
TEMPLATE_WEIGHT = 0.65
# Heuristic: a run does not have the template's shape if that multiplies its mean squared error by this much.
MAX_TEMPLATE_MSE_RATIO = 3
# Longer pulses also fit a run with shorter ones, so a match is tested against this fraction of its duration.
SHORTER_PULSE_FRACTION = 0.7


class MeanCurve(NamedTuple):
    """The mean `values` of several runs at `elapsed_times` since the start of their first pulses."""

    elapsed_times: FloatArray
    values: FloatArray


class TrainMatch(NamedTuple):
    """A `shared_train`, and the `fit` of its start time to one run."""

    shared_train: PulseTrain
    fit: TrainFit


@dataclass(frozen=True, kw_only=True)
class SharedPattern:
    """A pulse train that several runs share.

    Attributes
    ----------
    train
        The train, at the median start time of the runs.
    pulse_count
        The most common number of pulses after which the runs stop rising; None if the pulses go on.
    template
        The smoothed mean of the runs; None if they are fewer than `MIN_TEMPLATE_RUN_COUNT`.
    """

    train: PulseTrain
    pulse_count: int | None
    template: MeanCurve | None = None

    @classmethod
    def from_signals(cls, train: PulseTrain, signals: Sequence[RunSignal]) -> "SharedPattern":
        """Align `signals` by the initial estimate `train`, and fit it again to their mean."""
        start_times = np.array([fit_train_start(signal, train).train.start_time for signal in signals])
        pulse_counts = [
            find_final_pulse_count(signal, train.with_start_time(start_time))
            for signal, start_time in zip(signals, start_times, strict=True)
        ]
        modal_pulse_count = max(pulse_counts, key=pulse_counts.count)
        if len(signals) < 2:
            return cls(train=train, pulse_count=modal_pulse_count)

        mean_curve = _compute_mean_curve(signals, start_times)
        mean_signal = RunSignal(mean_curve.elapsed_times, mean_curve.values, MEAN_KNOTS_PER_PULSE)
        coarse_train = refine_train(mean_signal.single_knot_signal, train.with_start_time(0.0))
        fine_train = refine_train(mean_signal, coarse_train)
        mean_train = fine_train if fine_train.has_same_schedule(coarse_train) else coarse_train
        shared_train = mean_train.with_start_time(mean_train.start_time + float(np.median(start_times)))
        if len(signals) < MIN_TEMPLATE_RUN_COUNT:
            return cls(train=shared_train, pulse_count=modal_pulse_count)

        pulses = mean_train.generate_pulses(mean_signal.end_time)
        residuals = mean_signal.compute_residuals(pulses, mean_train.lag, max(len(pulses), 1))
        template = MeanCurve(
            elapsed_times=mean_signal.times - mean_train.start_time, values=mean_signal.values - residuals
        )
        return cls(train=shared_train, pulse_count=modal_pulse_count, template=template)

    def align_train(self, signal: RunSignal, fit: TrainFit) -> PulseTrain:
        """Correct the start time of `fit` by shifting the template along `signal`.

        The template has fewer degrees of freedom than the spline, so it absorbs less of an error in the start.
        """
        train = fit.train
        if self.template is None:
            return train
        elapsed_times, template_values = self.template
        later_pulse_starts = train.with_start_time(0.0).generate_pulses(elapsed_times[-1])[1:MAX_KNOT_COUNT, 0]
        pause_levels = np.interp(later_pulse_starts, elapsed_times, template_values)
        overlap = signal.select_time_range(train.start_time + elapsed_times[0], train.start_time + elapsed_times[-1])

        def build_basis(start_time: float) -> FloatArray:
            shifted_values = np.interp(overlap.times - start_time, elapsed_times, template_values)
            # A hinge at the level of each pause gives each pulse its own amplitude.
            return np.vstack([shifted_values, np.maximum(shifted_values - pause_levels[:, None], 0)])

        template_fit = fit_start_time(overlap, build_basis, train.start_time, MAX_TEMPLATE_SHIFT * train.period)
        weight = TEMPLATE_WEIGHT if template_fit.mse < MAX_TEMPLATE_MSE_RATIO * fit.mse else 0.0
        return train.with_start_time(train.start_time + weight * (template_fit.start_time - train.start_time))


def find_shared_patterns(signals: Sequence[SearchableSignal]) -> list[SharedPattern]:
    """Group `signals` by pulse train, and return the pattern of each group, largest group first.

    The first `INITIAL_SEARCH_RUN_COUNT` signals are searched individually, as is any that no known train explains.
    """
    estimates = [signal.single_run_estimate for signal in signals[:INITIAL_SEARCH_RUN_COUNT]]
    initial_trains = cluster_trains([estimate for estimate in estimates if isinstance(estimate, PulseTrain)])
    signals_by_train: dict[PulseTrain, list[SearchableSignal]] = {train: [] for train in initial_trains}
    for signal in signals:
        match = match_train(signal, signals_by_train)
        if match is not None:
            signals_by_train[match.shared_train].append(signal)
        elif isinstance(signal.single_run_estimate, PulseTrain):
            signals_by_train[signal.single_run_estimate] = [signal]
    trains = sorted(signals_by_train, key=lambda train: -len(signals_by_train[train]))
    return [_fit_pattern(train, signals_by_train[train]) for train in trains if signals_by_train[train]]


def find_closest_train(signal: RunSignal, trains: Iterable[PulseTrain]) -> TrainMatch:
    """Return the first of `trains`, unless a later one fits `signal` significantly better."""
    best_match, *other_matches = (
        TrainMatch(shared_train=train, fit=fit_train_start(signal, train)) for train in trains
    )
    for match in other_matches:
        if is_better_train(signal, match.fit.train, best_match.fit.train):
            best_match = match
    return best_match


def match_train(signal: SearchableSignal, trains: Collection[PulseTrain]) -> TrainMatch | None:
    """Return the closest of `trains` if it explains `signal`, and otherwise None."""
    if not trains:
        return None
    match = find_closest_train(signal, trains)
    if _is_sufficient_fit(signal, match.fit):
        return match
    estimate = signal.single_run_estimate
    if not isinstance(estimate, PulseTrain):
        return None
    if estimate.has_same_schedule(match.fit.train) or not is_better_train(signal, estimate, match.fit.train):
        return match
    return None


def _is_sufficient_fit(signal: RunSignal, fit: TrainFit) -> bool:
    """Return whether `fit` explains `signal` so well that the single-run search can be skipped."""
    train = fit.train
    shorter_train = replace(train, on_duration=SHORTER_PULSE_FRACTION * train.on_duration)
    return (
        is_within_noise(signal, fit.mse)
        and not is_better_train(signal, shorter_train, train)
        and has_pauses(signal, train.generate_pulses(signal.end_time), train.lag)
    )


def _fit_pattern(train: PulseTrain, signals: Sequence[RunSignal]) -> SharedPattern:
    """Fit a pattern to `signals` from `train`, and once more if that changed the period."""
    pattern = SharedPattern.from_signals(train, signals)
    if abs(pattern.train.period - train.period) < signals[0].time_step / PERIOD_TOLERANCE_DIVISOR:
        return pattern
    return SharedPattern.from_signals(pattern.train, signals)


def _compute_mean_curve(signals: Sequence[RunSignal], start_times: FloatArray) -> MeanCurve:
    """Average `signals` after aligning their `start_times`, without the runs that end early."""
    first_elapsed_times = np.array([signal.times[0] for signal in signals]) - start_times
    last_elapsed_times = np.array([signal.times[-1] for signal in signals]) - start_times
    run_indices = np.flatnonzero(last_elapsed_times >= MIN_RELATIVE_DURATION * np.median(last_elapsed_times))
    elapsed_times = np.linspace(
        np.median(first_elapsed_times[run_indices]),
        last_elapsed_times[run_indices].min(),
        len(signals[int(run_indices[0])].times),
    )
    aligned_values = [
        np.interp(elapsed_times + start_times[index], signals[index].times, signals[index].values)
        for index in run_indices.tolist()
    ]
    return MeanCurve(elapsed_times=elapsed_times, values=np.mean(aligned_values, axis=0))
