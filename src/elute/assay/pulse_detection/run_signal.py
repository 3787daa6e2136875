"""One run on a uniform time grid, and its linear least-squares fit for given pulses.

The model is a linear spline in the cumulative on-time, so it changes only during pulses. It is passed through the
detector's lag, and has an intercept and a linear drift.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from elute.assay.noise import estimate_noise_sd
from elute.assay.pulse_detection.pulse_train import PulseTrain
from elute.core.typing import FloatArray
from elute.data.pulse_schedule import compute_cumulative_on_time
from elute.data.traces import downsample_trace

# The grid has this many points, or one for every `READINGS_PER_GRID_POINT` if that is more. This limits a fit's cost.
GRID_POINT_COUNT = 480
READINGS_PER_GRID_POINT = 12
# Levels and noise are measured on this many bins, so that thresholds do not depend on the sampling rate.
COARSE_BIN_COUNT = 240
# Two knots let the release rate change within a pulse.
DEFAULT_KNOTS_PER_PULSE = 2
# Limits the cost and flexibility of the spline in a run with many pulses.
MAX_KNOT_COUNT = 25
# Lower limit of the noise as a fraction of the signal's range, so that thresholds stay positive on noise-free data.
MIN_RELATIVE_NOISE = 1e-4
# The median of this many bins is the initial level, so that one outlier does not move it.
INITIAL_BIN_COUNT = 3
# Heuristic: the onset is where the rise permanently exceeds both the noise and this fraction of the range.
ONSET_SDS = 2
ONSET_RANGE_FRACTION = 0.015
# Heuristic: a signal whose whole rise is below this many noise SDs is flat.
MIN_RISE_SDS = 12
# Heuristic: the time constant of the burst term, as a fraction of the first pulse's duration.
BURST_DURATION_FRACTION = 0.4
# A relative ridge penalty keeps the normal equations solvable if basis functions are collinear.
RIDGE_PENALTY = 1e-9
# These prevent division by zero, and the logarithm of zero.
MIN_LAG = 1e-9
EPSILON = 1e-300


class RunSignal:
    """One rising run, resampled on a uniform grid.

    Parameters
    ----------
    times, values : ndarray of shape (reading_count,)
        The readings, in order of time.
    knots_per_pulse
        Number of spline knots in each pulse.

    Attributes
    ----------
    times, values : ndarray of shape (grid_point_count,)
        The resampled signal.
    max_knot_count
        Limit of the number of knots in all pulses together.
    time_step, end_time
        Spacing of the grid, and time of the last reading.
    coarse_times, coarse_values : ndarray of shape (bin_count,)
        Means of at most `COARSE_BIN_COUNT` bins.
    noise_sd
        Standard deviation of the noise in `coarse_values`.
    """

    def __init__(self, times: FloatArray, values: FloatArray, knots_per_pulse: int = DEFAULT_KNOTS_PER_PULSE) -> None:
        self.knots_per_pulse = knots_per_pulse
        self.max_knot_count = MAX_KNOT_COUNT
        point_count = min(len(times), max(GRID_POINT_COUNT, len(times) // READINGS_PER_GRID_POINT))
        self.times = np.linspace(times[0], times[-1], point_count)
        self.values = np.interp(self.times, *downsample_trace(times, values, point_count))
        self.time_step = float(self.times[1] - self.times[0])
        self.end_time = float(times[-1])
        self.coarse_times, self.coarse_values = downsample_trace(self.times, self.values, COARSE_BIN_COUNT)
        self.noise_sd = max(estimate_noise_sd(self.coarse_values), MIN_RELATIVE_NOISE * float(np.ptp(self.values)))

    @cached_property
    def onset_time(self) -> float | None:
        """Approximate time at which the signal leaves its initial level; None if it does not rise."""
        values = self.coarse_values
        permanent_rises = np.minimum.accumulate(values[::-1])[::-1] - np.median(values[:INITIAL_BIN_COUNT])
        threshold = max(ONSET_SDS * self.noise_sd, ONSET_RANGE_FRACTION * float(np.ptp(values)))
        risen_indices = np.flatnonzero(permanent_rises > threshold)
        if len(risen_indices) and permanent_rises.max() > MIN_RISE_SDS * self.noise_sd:
            return float(self.coarse_times[max(risen_indices[0] - 1, 0)])
        return None

    @cached_property
    def single_knot_signal(self) -> "RunSignal":
        """This signal with one knot in each pulse. With more, a flat part of a pulse can imitate a pause."""
        signal = copy(self)
        signal.knots_per_pulse = 1
        return signal

    def select_time_range(self, start_time: float, end_time: float) -> "RunSignal":
        """Return a copy whose `times` and `values` run from `start_time` to `end_time`. Other attributes stay."""
        grid_slice = slice(*np.searchsorted(self.times, [start_time, end_time]))
        signal = copy(self)
        signal.times = self.times[grid_slice]
        signal.values = self.values[grid_slice]
        return signal

    def count_pulses(self, train: PulseTrain) -> int:
        """Return the number of pulses of `train` within the run, but at least 1."""
        return max(len(train.generate_pulses(self.end_time)), 1)

    def build_basis(self, pulses: FloatArray, lag: float, nominal_pulse_count: int) -> FloatArray:
        """Build the basis functions of the model: a hinge at each knot, and an exponential burst.

        Parameters
        ----------
        pulses : ndarray of shape (pulse_count, 2)
            Start and end of each pulse.
        lag
            Time constant of the detector.
        nominal_pulse_count
            Number of pulses over which the knots are spread. An optimizer holds it constant, so that the basis keeps
            its size when a pulse moves past the end of the run.

        Returns
        -------
        ndarray of shape (knot_count + 1, grid_point_count)
        """
        from scipy.signal import lfilter

        on_times = compute_cumulative_on_time(pulses, self.times)
        first_duration = float(pulses[0, 1] - pulses[0, 0]) if len(pulses) else 1.0
        knots_per_pulse = min(self.knots_per_pulse, self.max_knot_count // nominal_pulse_count)
        knot_count = nominal_pulse_count * knots_per_pulse or self.max_knot_count
        pulse_numbers = np.arange(nominal_pulse_count + 1)
        if len(pulses) == nominal_pulse_count:
            boundary_on_times = np.r_[0, np.diff(pulses).cumsum()]
        else:
            boundary_on_times = first_duration * pulse_numbers
        knots = np.interp(nominal_pulse_count / knot_count * np.arange(knot_count), pulse_numbers, boundary_on_times)
        hinges = np.maximum(on_times - knots[:, None], 0)
        burst = 1 - np.exp(-on_times / (BURST_DURATION_FRACTION * first_duration))
        decay_factor = np.exp(-self.time_step / max(lag, MIN_LAG))
        return lfilter([1 - decay_factor], [1, -decay_factor], np.vstack([hinges, burst]))

    def make_residual_function(self, basis: FloatArray) -> Callable[[FloatArray], FloatArray]:
        """Return a function from values on the grid to their residuals from `basis`, an intercept and a drift."""
        regressors = np.vstack([basis, self.times])
        regressors -= regressors.mean(axis=1, keepdims=True)
        gram_matrix = regressors @ regressors.T
        gram_matrix += np.diag(RIDGE_PENALTY * gram_matrix.diagonal() + EPSILON)

        def compute_residuals(values: FloatArray) -> FloatArray:
            coefficients = np.linalg.solve(gram_matrix, regressors @ values)
            return values - values.mean() - coefficients @ regressors

        return compute_residuals

    def compute_residuals(self, pulses: FloatArray, lag: float, nominal_pulse_count: int) -> FloatArray:
        """Return the residuals of `values` from their best fit. The parameters are those of `build_basis`."""
        return self.make_residual_function(self.build_basis(pulses, lag, nominal_pulse_count))(self.values)

    def compute_mse(self, train: PulseTrain) -> float:
        """Return the mean squared error of the best fit with the pulses of `train`."""
        pulses = train.generate_pulses(self.end_time)
        return float(np.mean(self.compute_residuals(pulses, train.lag, max(len(pulses), 1)) ** 2))
