"""Tests of whether a run's signal supports given pulses. The thresholds are heuristics."""

import numpy as np

from elute.assay.pulse_detection.pulse_train import PulseTrain
from elute.assay.pulse_detection.run_signal import COARSE_BIN_COUNT, EPSILON, MAX_KNOT_COUNT, RunSignal
from elute.core.typing import FloatArray
from elute.data.traces import downsample_trace

# The likelihood-ratio statistic at which one fit is clearly better. It is far above the usual chi-squared
# quantiles, because the better fit was selected from many.
SIGNIFICANT_LIKELIHOOD_RATIO = 20
# As in the AIC, each parameter must improve the statistic by 2.
PENALTY_PER_PULSE = 2
# A fit explains the signal if its root mean squared error is below this many noise SDs.
MAX_RMSE_SDS = 2.2
# Pulses with a shorter period, in grid steps, would fit the noise.
MIN_STEPS_PER_PERIOD = 5

# A pause can be tested if it exceeds both this many grid steps and this fraction of the first pulse.
MIN_PAUSE_STEPS = 2
MIN_PAUSE_FRACTION = 0.08
# Slopes are measured on enough bins to resolve each pulse from its pause.
MIN_SLOPE_BIN_COUNT = COARSE_BIN_COUNT // 2
SLOPE_BINS_PER_PULSE = 12
# The signal must rise this many times as fast in pulses as in pauses.
MIN_SLOPE_RATIO = 2.5
# The rise after the first pause must exceed this many noise SDs.
MIN_LATER_RISE_SDS = 4

# A step is measured until this many time constants after its pulse, when most of the lag has decayed.
STEP_LAG_MULTIPLE = 2
# Pulses have stopped if the later steps are below this fraction of the last clear step.
STOPPED_STEP_FRACTION = 0.2
# Margins in noise SDs, so that noise alone does not end the pulses.
LAST_STEP_MARGIN_SDS = 2
LATER_STEPS_MARGIN_SDS = 3


def compute_likelihood_ratio(signal: RunSignal, mse: float, reference_mse: float) -> float:
    """Return twice the Gaussian log-likelihood of a fit of `signal` with `mse`, less that with `reference_mse`."""
    return len(signal.times) * float(np.log((reference_mse + EPSILON) / (mse + EPSILON)))


def is_within_noise(signal: RunSignal, mse: float) -> bool:
    """Return whether the noise of `signal` explains the mean squared error `mse` of a fit."""
    return mse < (MAX_RMSE_SDS * signal.noise_sd) ** 2


def is_better_train(signal: RunSignal, train: PulseTrain, reference_train: PulseTrain) -> bool:
    """Return whether `train` fits `signal` significantly better than `reference_train`.

    Both are fitted with one knot in each pulse, since a pulse with two could imitate any shorter one.
    """
    mse = signal.single_knot_signal.compute_mse(train)
    reference_mse = signal.single_knot_signal.compute_mse(reference_train)
    return compute_likelihood_ratio(signal, mse, reference_mse) > SIGNIFICANT_LIKELIHOOD_RATIO


def is_better_than_continuous(signal: RunSignal, pulses: FloatArray, mse: float) -> bool:
    """Return whether `pulses`, whose fit has `mse`, beat a source that is always on, with half as many knots."""
    if len(pulses) > 1 and np.diff(pulses[:, 0]).mean() < MIN_STEPS_PER_PERIOD * signal.time_step:
        return False
    segment_count = (len(pulses) + 1) // 2
    edges = np.linspace(pulses[0, 0], signal.end_time, segment_count + 1)
    contiguous_pulses = np.column_stack([edges[:-1], edges[1:]])
    continuous_mse = float(np.mean(signal.compute_residuals(contiguous_pulses, signal.time_step, segment_count) ** 2))
    threshold = SIGNIFICANT_LIKELIHOOD_RATIO + PENALTY_PER_PULSE * min(len(pulses), MAX_KNOT_COUNT)
    return compute_likelihood_ratio(signal, mse, continuous_mse) > threshold


def has_pauses(signal: RunSignal, pulses: FloatArray, lag: float) -> bool:
    """Return whether `signal`, delayed by `lag`, is flat between `pulses` and rises again afterwards."""
    pauses = np.column_stack([pulses[:, 1], np.r_[pulses[1:, 0], signal.end_time]]).clip(max=signal.end_time)
    first_duration = float(np.diff(pulses[0])[0])
    is_testable = np.diff(pauses).ravel() > max(MIN_PAUSE_STEPS * signal.time_step, MIN_PAUSE_FRACTION * first_duration)
    # A curve that merely levels off is also flat after one pulse, so a later pulse must resume the rise.
    if is_testable.sum() < 2:
        return False
    times, values = downsample_trace(
        signal.times, signal.values, max(MIN_SLOPE_BIN_COUNT, SLOPE_BINS_PER_PULSE * len(pulses))
    )

    def compute_slopes(intervals: FloatArray) -> FloatArray:
        return np.diff(np.interp(intervals + lag, times, values)).ravel() / np.diff(intervals).ravel()

    pulse_slopes = compute_slopes(pulses[is_testable])
    pause_slopes = compute_slopes(pauses[is_testable])
    has_resumed = np.sum(pulse_slopes[1:]) > MIN_SLOPE_RATIO * np.sum(np.abs(pause_slopes[:-1]))
    is_steeper_in_pulses = np.sum(pulse_slopes) > MIN_SLOPE_RATIO * np.sum(pause_slopes)
    later_rise = np.interp(signal.end_time, times, values) - np.interp(pauses[0, 1], times, values)
    return bool(has_resumed and is_steeper_in_pulses and later_rise > MIN_LATER_RISE_SDS * signal.noise_sd)


def find_final_pulse_count(signal: RunSignal, train: PulseTrain) -> int | None:
    """Return the number of pulses of `train` after which the steps of `signal` stop abruptly; None if they go on."""
    pulses = train.generate_pulses(signal.end_time)
    intervals = (pulses + np.array([0, STEP_LAG_MULTIPLE * train.lag])).clip(max=signal.end_time)
    step_heights = np.diff(np.interp(intervals, signal.coarse_times, signal.coarse_values)).ravel()
    durations = np.diff(intervals).ravel()
    for pulse_count in range(2, len(pulses)):
        last_height = step_heights[pulse_count - 1]
        min_last_height = last_height - LAST_STEP_MARGIN_SDS * signal.noise_sd
        expected_rise = min_last_height * durations[pulse_count:].sum() / durations[pulse_count - 1]
        max_actual_rise = step_heights[pulse_count:].sum() + LATER_STEPS_MARGIN_SDS * signal.noise_sd
        is_abrupt = step_heights[pulse_count] < STOPPED_STEP_FRACTION * last_height
        if is_abrupt and max_actual_rise < STOPPED_STEP_FRACTION * expected_rise:
            return pulse_count
    return None
