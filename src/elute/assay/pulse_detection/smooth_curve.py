"""The comparison of pulses with a smooth curve, which is how release without a pulsed source looks."""

import numpy as np

from elute.assay.pulse_detection.criteria import SIGNIFICANT_LIKELIHOOD_RATIO
from elute.assay.pulse_detection.run_signal import EPSILON, MAX_KNOT_COUNT, RunSignal
from elute.core.typing import FloatArray

SPLINE_DEGREE = 3
# The spline has one segment per pulse, too few to follow the pauses. This minimum lets it follow a sigmoid.
MIN_SEGMENT_COUNT = 5
# Time constants of an initial burst, as fractions of the run. They span what is too fast for one segment.
BURST_TIME_CONSTANTS = np.array([0.01, 0.03, 0.09])
# As in the AIC, each parameter must improve the statistic by 2.
PENALTY_PER_EDGE = 2


def is_better_than_smooth(signal: RunSignal, pulses: FloatArray, lag: float, fitted_edge_count: int = 0) -> bool:
    """Return whether `pulses`, delayed by `lag`, fit `signal` significantly better than a smooth curve.

    `fitted_edge_count` is the number of starts and ends that were fitted individually, and so can follow the noise.
    """
    pulse_residuals = signal.compute_residuals(pulses, lag, len(pulses))
    segment_count = min(max(len(pulses), MIN_SEGMENT_COUNT), MAX_KNOT_COUNT)
    first_time = float(signal.times[0])
    start_times = (first_time, signal.onset_time or first_time, max(float(pulses[0, 0]), first_time))
    smooth_residuals = min(
        (_compute_smooth_residuals(signal, start_time, segment_count) for start_time in start_times),
        key=lambda residuals: float(residuals @ residuals),
    )
    threshold = SIGNIFICANT_LIKELIHOOD_RATIO + PENALTY_PER_EDGE * fitted_edge_count
    return compute_correlated_likelihood_ratio(pulse_residuals, smooth_residuals) > threshold


def compute_correlated_likelihood_ratio(residuals: FloatArray, reference_residuals: FloatArray) -> float:
    """Return the likelihood-ratio statistic of a fit over a reference fit, allowing for autocorrelated `residuals`.

    Drift and lack of fit are correlated between readings, and would count as independent evidence many times over.
    The result is the smaller of two corrections: an effective sample size, and first-order prewhitening.
    """
    correlation = max(float(residuals[1:] @ residuals[:-1] / (residuals @ residuals + EPSILON)), 0.0)
    fits = np.array([residuals, reference_residuals])
    whitened_fits = fits[:, 1:] - correlation * fits[:, :-1]
    effective_count = len(residuals) * (1 - correlation) / (1 + correlation)
    return min(effective_count * _compute_log_sse_ratio(fits), len(residuals) * _compute_log_sse_ratio(whitened_fits))


def _compute_log_sse_ratio(fits: FloatArray) -> float:
    """Return the log of the sum of squares of the second row of `fits` over that of the first."""
    log_sse, reference_log_sse = np.log(np.sum(fits**2, axis=1) + EPSILON)
    return float(reference_log_sse - log_sse)


def _compute_smooth_residuals(signal: RunSignal, start_time: float, segment_count: int) -> FloatArray:
    """Return the residuals of `signal` from a curve that is flat until `start_time`, and then a burst and a spline."""
    from scipy.interpolate import BSpline

    elapsed_times = np.maximum(signal.times - start_time, 0)
    fractions = elapsed_times / (elapsed_times[-1] + EPSILON)
    knots = np.pad(np.linspace(0, 1, segment_count + 1), SPLINE_DEGREE, mode="edge")
    # The B-splines sum to one, so the intercept replaces the first.
    splines = BSpline.design_matrix(fractions, knots, SPLINE_DEGREE).toarray().T[1:]
    bursts = np.exp(-fractions / BURST_TIME_CONSTANTS[:, None])
    return signal.make_residual_function(np.vstack([splines, bursts]))(signal.values)
