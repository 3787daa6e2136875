"""An upper limit that keeps a late phase, such as polymer erosion, possible after a flat start.

A flat start says little about when release will begin, and few training curves begin as early and as steeply as is
physically possible. The limit applies only to tables in which late phases are common.
"""

import numpy as np

from elute.core.typing import FloatArray
from elute.models.curves.time_grid import TimeGrid
from elute.models.forecasting.features import PartialCurveFeatures
from elute.numerics.interpolation import resample_curves

# A curve has a late phase if it reaches 50% within this multiple of its time to 25%. The ratio is 2 for zero-order
# release, 2.4 for first-order release and 4 for diffusion.
MAX_LATE_PHASE_TIME_RATIO = 1.6
# Heuristic: late phases are common if this weighted fraction of the training curves has one.
MIN_LATE_PHASE_FRACTION = 0.1
# Heuristic: the earliest late phase is half complete at the larger of these multiples of the last given time and of
# the median half time of the training curves that have one.
LAST_TIME_FACTOR = 2.0
HALF_TIME_FACTOR = 0.5
# Autocatalytic erosion is sigmoidal, as is a Weibull curve with this exponent.
LATE_PHASE_EXPONENT = 3
# Heuristic: the limit applies fully below the first of these last given values, and not above the second.
FLAT_START_RANGE = (0.06, 0.12)
# Heuristic: it applies fully above the second of these mean error scales of the prior, and not below the first, where
# the features already determine when release begins.
PRIOR_ERROR_SCALE_RANGE = (0.2, 0.3)


def find_late_phase_time(reference_curves: FloatArray, weights: FloatArray, time_grid: TimeGrid) -> float | None:
    """Return the median half time of the `reference_curves` that have a late phase, or None if those are not common.

    The curves are given at the nodes of `time_grid`, and `weights` has a value for each.
    """
    running_maxima = np.maximum.accumulate(reference_curves, axis=1)
    nodes = np.broadcast_to(time_grid.nodes, running_maxima.shape)
    log_times = resample_curves(running_maxima, nodes, np.array([0.25, 0.5]))
    quarter_times, half_times = time_grid.from_log_time(log_times).T
    reaches_half = (running_maxima[:, -1] > 0.5) & (log_times[:, 1] < time_grid.knots[-1])
    has_late_phase = reaches_half & (half_times < MAX_LATE_PHASE_TIME_RATIO * quarter_times)
    if np.average(has_late_phase, weights=weights) < MIN_LATE_PHASE_FRACTION:
        return None
    return float(np.median(half_times[has_late_phase]))


def compute_late_phase_limit(
    partial_curves: PartialCurveFeatures, times: FloatArray, late_phase_time: float, prior_error_scales: FloatArray
) -> FloatArray:
    """Continue each of `partial_curves` to its row of `times` with the earliest plausible late phase.

    `late_phase_time` is from `find_late_phase_time`, and `prior_error_scales` has the mean for each curve. The result
    is zero up to the last given time, and for curves to which the limit does not apply.
    """
    last_times = partial_curves.last_time[:, None]
    last_values = partial_curves.last_value[:, None]
    half_times = np.maximum(LAST_TIME_FACTOR * last_times, HALF_TIME_FACTOR * late_phase_time)
    progress = np.maximum(times - last_times, 0) / (half_times - last_times)
    completion = 1 - np.exp2(-(progress**LATE_PHASE_EXPONENT))
    flatness = np.interp(last_values, FLAT_START_RANGE, (1, 0))
    prior_uncertainty = np.interp(prior_error_scales[:, None], PRIOR_ERROR_SCALE_RANGE, (0, 1))
    weights = flatness * prior_uncertainty
    return (last_values + weights * (1 - last_values) * completion) * (weights * progress > 0)
