"""The search for pulses in one run, without information from other runs."""

from functools import cached_property, partial

import numpy as np

from elute.assay.pulse_detection.candidates import find_candidate_trains, find_rising_intervals
from elute.assay.pulse_detection.criteria import has_pauses, is_better_than_continuous, is_within_noise
from elute.assay.pulse_detection.fitting import refine_pulse_edges, refine_train
from elute.assay.pulse_detection.pulse_train import NO_PULSES, PulseTrain
from elute.assay.pulse_detection.run_signal import DEFAULT_KNOTS_PER_PULSE, EPSILON, MAX_KNOT_COUNT, RunSignal
from elute.assay.pulse_detection.smooth_curve import is_better_than_smooth
from elute.core.typing import FloatArray

# Refinement is the slowest step, so only the best candidates are refined.
REFINED_CANDIDATE_COUNT = 3
# Heuristic: each knot must lower the log of the mean squared error by this much, since more pulses always fit better.
LOG_MSE_PENALTY_PER_KNOT = 0.03
# Irregular pulses are fitted only if each can have its full number of knots.
MAX_IRREGULAR_PULSE_COUNT = MAX_KNOT_COUNT // DEFAULT_KNOTS_PER_PULSE
# Edges may move this many grid steps in the fit with one knot per pulse, and then in the more flexible fit.
COARSE_EDGE_SHIFT_STEPS = 16
FINE_EDGE_SHIFT_STEPS = 4
# Heuristic: irregular pulses have more parameters, so their error must be below this fraction of a train's.
MAX_IRREGULAR_MSE_RATIO = 0.5


class SearchableSignal(RunSignal):
    """A signal that caches its single-run search, which is slow and is the same in every cross-validation fold."""

    @cached_property
    def single_run_estimate(self) -> PulseTrain | FloatArray:
        """The result of `search_single_run`."""
        return search_single_run(self)


def search_single_run(signal: RunSignal) -> PulseTrain | FloatArray:
    """Return the periodic train that explains `signal`; otherwise its irregular pulses, or `NO_PULSES`."""
    if signal.onset_time is None:
        return NO_PULSES
    train = _find_best_train(signal, signal.onset_time)
    train_mse = np.inf if train is None else signal.compute_mse(train)
    if not is_within_noise(signal, train_mse):
        irregular_pulses = _find_irregular_pulses(signal, train_mse)
        if irregular_pulses is not None:
            return irregular_pulses
    if train is None:
        return NO_PULSES
    pulses = train.generate_pulses(signal.end_time)
    is_pulsed = is_better_than_continuous(signal, pulses, train_mse) and is_better_than_smooth(
        signal, pulses, train.lag
    )
    return train if is_pulsed else NO_PULSES


def _compute_penalized_cost(signal: RunSignal, train: PulseTrain) -> float:
    """Return the log of the mean squared error of `train` on `signal`, plus a penalty for each knot."""
    knot_count = min(DEFAULT_KNOTS_PER_PULSE * len(train.generate_pulses(signal.end_time)), MAX_KNOT_COUNT)
    return float(np.log(signal.compute_mse(train) + EPSILON) + LOG_MSE_PENALTY_PER_KNOT * knot_count)


def _find_best_train(signal: RunSignal, onset_time: float) -> PulseTrain | None:
    """Return the train from about `onset_time` with the lowest cost, among those whose pauses `signal` shows."""
    compute_cost = partial(_compute_penalized_cost, signal)
    candidates = sorted(find_candidate_trains(signal, onset_time), key=compute_cost)[:REFINED_CANDIDATE_COUNT]
    refined_trains = [refine_train(signal, train) for train in candidates]
    supported_trains = [
        train for train in refined_trains if has_pauses(signal, train.generate_pulses(signal.end_time), train.lag)
    ]
    return min(supported_trains, key=compute_cost, default=None)


def _find_irregular_pulses(signal: RunSignal, train_mse: float) -> FloatArray | None:
    """Return individually fitted pulses if they fit `signal` much better than the train with `train_mse`."""
    intervals = find_rising_intervals(signal)
    if not 1 < len(intervals) <= MAX_IRREGULAR_PULSE_COUNT:
        return None
    coarse_fit = refine_pulse_edges(signal.single_knot_signal, intervals, COARSE_EDGE_SHIFT_STEPS)
    pulses, lag, mse = refine_pulse_edges(signal, coarse_fit.pulses, FINE_EDGE_SHIFT_STEPS)
    is_supported = (
        has_pauses(signal, pulses, lag=0)
        and mse < MAX_IRREGULAR_MSE_RATIO * train_mse
        and is_better_than_continuous(signal, pulses, mse)
        and is_better_than_smooth(signal, pulses, lag, fitted_edge_count=pulses.size)
    )
    return pulses if is_supported else None
