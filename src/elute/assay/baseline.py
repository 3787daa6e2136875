"""Estimation of a run's baseline, the signal before any release."""

from typing import NamedTuple

import numpy as np

from elute.assay.noise import estimate_noise_sd
from elute.assay.trace_overrides import SignalLevel, select_readings_in_range
from elute.core.typing import FloatArray

# The noise is estimated from the first readings only, since it can grow with the signal.
NOISE_READING_COUNT = 200
# Heuristic: fewer readings give no usable standard deviation, and do not establish a constant baseline.
MIN_READING_COUNT = 10
# The median of this many readings is the initial level, so that one outlier does not move it.
INITIAL_READING_COUNT = 3
# The baseline ends at three consecutive readings that are more than this many SDs from the initial level.
MAX_DEVIATION_SDS = 3


class Baseline(NamedTuple):
    """The `level` and standard deviation `noise_sd` of a baseline, and whether it rests on a single reading."""

    level: float
    noise_sd: float
    is_single_reading: bool


def estimate_baseline(
    times: FloatArray, values: FloatArray, pulses: FloatArray, override: SignalLevel | None, run_name: str
) -> Baseline:
    """Estimate the baseline as the median of the readings before release begins.

    Parameters
    ----------
    times, values : ndarray of shape (reading_count,)
        The run's readings before lysis.
    pulses : ndarray of shape (pulse_count, 2)
        Start and end of each pulse. If there are any, release begins with the first.
    override
        The user's baseline, or the range of times to take it from.
    run_name
        Name of the run, for error messages.
    """
    noise_sd = estimate_noise_sd(values[:NOISE_READING_COUNT]) if len(values) >= MIN_READING_COUNT else 0.0
    if isinstance(override, float):
        return Baseline(level=override, noise_sd=noise_sd, is_single_reading=False)
    if override is not None:
        baseline_values = select_readings_in_range(times, values, override, parameter="baseline", run_name=run_name)
    elif len(pulses):
        baseline_values = values[times <= max(pulses[0, 0], times[0])]
    else:
        baseline_values = _select_initial_constant_readings(values, noise_sd)
    if len(baseline_values) >= MIN_READING_COUNT:
        noise_sd = float(baseline_values.std())
    return Baseline(
        level=float(np.median(baseline_values)), noise_sd=noise_sd, is_single_reading=len(baseline_values) == 1
    )


def _select_initial_constant_readings(values: FloatArray, noise_sd: float) -> FloatArray:
    """Return the `values` before the signal leaves its initial level, or only the first if those are too few."""
    is_near = np.abs(values - np.median(values[:INITIAL_READING_COUNT])) <= MAX_DEVIATION_SDS * noise_sd
    has_departed = ~(is_near[:-2] | is_near[1:-1] | is_near[2:])
    constant_values = values[: np.argmax(np.r_[has_departed, True])]
    return constant_values if len(constant_values) >= MIN_READING_COUNT else values[:1]
