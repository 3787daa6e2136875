"""Validation of the user's schedule against the steps in the signals."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from elute.assay.pulse_detection.criteria import SIGNIFICANT_LIKELIHOOD_RATIO, has_pauses
from elute.assay.pulse_detection.fitting import MAX_LAG_STEPS, fit_train_start
from elute.assay.pulse_detection.pulse_train import PulseTrain
from elute.assay.pulse_detection.single_run import SearchableSignal
from elute.assay.pulse_detection.smooth_curve import compute_correlated_likelihood_ratio
from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.core.typing import FloatArray
from elute.data.pulse_schedule import PulseTiming, build_periodic_pulses, describe_pulses

# The search for steps is slow, so only this many runs are checked.
MAX_CHECKED_RUN_COUNT = 8
# Heuristic: the search can err in one noisy run, so more than this fraction of the runs with steps must disagree.
MAX_CONFLICTING_FRACTION = 0.25
# Heuristic: the detected timing was fitted to the signal, so it may have this much less error than a correct one.
MAX_MSE_RATIO = 1.5


def validate_schedule(schedule: PulseTiming, signals: Sequence[SearchableSignal]) -> None:
    """Raise `EluteError` if the steps in `signals` contradict `schedule`. A run without clear steps is no evidence."""
    stepped_signals = [signal for signal in signals[:MAX_CHECKED_RUN_COUNT] if len(_get_detected_pulses(signal))]
    conflicting_signals = [signal for signal in stepped_signals if _contradicts_schedule(signal, schedule)]
    if len(conflicting_signals) <= MAX_CONFLICTING_FRACTION * len(stepped_signals):
        return
    pulses = _get_detected_pulses(conflicting_signals[0])
    count_suffix = f"x{schedule.pulse_count}" if schedule.pulse_count else ""
    reference = format_parameter("pulse", f"{schedule.on_duration:g}/{schedule.off_duration:g}{count_suffix}")
    raise EluteError(
        f"{reference} disagrees with the steps in the data, which show {len(pulses)} pulses "
        f"({describe_pulses(pulses)}). Give the times on and off in the time column's unit, or leave out `pulse` to "
        "detect them in each run."
    )


def _get_detected_pulses(signal: SearchableSignal) -> FloatArray:
    estimate = signal.single_run_estimate
    return estimate.generate_pulses(signal.end_time) if isinstance(estimate, PulseTrain) else estimate


def _contradicts_schedule(signal: SearchableSignal, schedule: PulseTiming) -> bool:
    """Return whether the pulses detected in `signal` fit it clearly better than `schedule` does from any start."""
    estimate = signal.single_run_estimate
    detected_pulses = _get_detected_pulses(signal)
    lag = estimate.lag if isinstance(estimate, PulseTrain) else signal.time_step
    train = PulseTrain(
        start_time=float(detected_pulses[0, 0]),
        on_duration=schedule.on_duration,
        period=schedule.on_duration + schedule.off_duration,
        lag=lag,
    )
    if isinstance(estimate, PulseTrain) and estimate.has_same_schedule(train) and schedule.pulse_count is None:
        return False
    detected_residuals = signal.compute_residuals(detected_pulses, lag, len(detected_pulses))
    stated_residuals = min(
        (
            _compute_stated_residuals(signal, schedule, replace(train, lag=trial_lag), len(detected_pulses))
            for trial_lag in (lag, signal.time_step, MAX_LAG_STEPS * signal.time_step / 2)
        ),
        key=lambda residuals: float(residuals @ residuals),
    )
    return bool(
        np.mean(stated_residuals**2) > MAX_MSE_RATIO * np.mean(detected_residuals**2)
        and compute_correlated_likelihood_ratio(detected_residuals, stated_residuals) > SIGNIFICANT_LIKELIHOOD_RATIO
    )


def _compute_stated_residuals(
    signal: SearchableSignal, schedule: PulseTiming, train: PulseTrain, detected_count: int
) -> FloatArray:
    """Return the residuals of `signal` under `schedule`, with the lag of `train` and a start fitted from its own."""
    start_time = fit_train_start(signal, train).train.start_time if schedule.off_duration else train.start_time
    pulses = build_periodic_pulses(
        start_time, schedule.on_duration, schedule.off_duration, signal.end_time, schedule.pulse_count
    )
    fitted_signal = copy(signal)
    if len(pulses) > detected_count + 1 and not has_pauses(signal, pulses, train.lag):
        # With knots in each of many short pulses, the spline would follow any steps.
        fitted_signal.max_knot_count = min(detected_count, signal.max_knot_count)
    return fitted_signal.compute_residuals(pulses, train.lag, max(len(pulses), 1))
