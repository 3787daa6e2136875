"""Synthetic dye release from liposomes under pulsed ultrasound. The constants are empirical, not physical."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray

TIME_COLUMN = "Time (s)"
POWER_COLUMN = "Power (mW/cm²)"

TIME_STEP_SECONDS = 0.1
# The power in mW/cm² at which the rate and the heating have their nominal values.
REFERENCE_POWER = 10
# Width in mW/cm² of the smooth transition at the power threshold.
THRESHOLD_WIDTH = 0.5
MAX_START_JITTER_SECONDS = 0.5
LEAK_RATE_PER_SECOND = 5e-5
# Standard deviations of the logarithm of the release rate.
BATCH_LOG_RATE_SD = 0.15
RUN_LOG_RATE_SD = 0.05
PULSE_LOG_RATE_SD = 0.08
# Standard deviations of each run's measurement errors.
GAIN_SD = 0.02
DRIFT_SD_PER_SECOND = 3e-5
# Number of runs whose mean serves as the true curve.
MONTE_CARLO_RUN_COUNT = 1_000

# The raw fluorescence has a baseline before the run, and a plateau after lysis.
BASELINE_SECONDS = 30
PLATEAU_SECONDS = 60
LYSIS_TIME_CONSTANT_SECONDS = 5
BASELINE_INTENSITY = 100
INTENSITY_SPAN = 400


class SimulatedRuns(NamedTuple):
    """The measured `fractions` released, of shape (run_count, time_count), and the runs' `start_times` in seconds."""

    fractions: FloatArray
    start_times: FloatArray


@dataclass(frozen=True, kw_only=True)
class UltrasoundSimulator:
    """The parameters of a pulsed-ultrasound experiment, and a generator of its runs.

    Attributes
    ----------
    on_seconds, off_seconds
        Duration of each pulse and pause.
    start_seconds
        Mean start time of the first pulse.
    duration_seconds
        Duration of a run.
    rate
        Release rate of the slowest population per second, at `REFERENCE_POWER` and without heating.
    power_threshold, power_exponent
        The rate is proportional to the power above this threshold, in mW/cm², raised to this exponent.
    heating
        Increase of the logarithm of the rate under continuous ultrasound at `REFERENCE_POWER`.
    cooling_seconds
        Time constant of the temperature.
    populations
        For each kind of liposome, its fraction and its rate relative to the slowest.
    lag_seconds
        Time constant of the detector.
    noise_sd
        Standard deviation of a measured fraction between pulses. It doubles during a pulse.
    """

    on_seconds: float = 20
    off_seconds: float = 20
    start_seconds: float = 7
    duration_seconds: float = 140
    rate: float = 0.0018
    power_threshold: float = 2
    power_exponent: float = 0.5
    heating: float = 5
    cooling_seconds: float = 60
    populations: tuple[tuple[float, float], ...] = ((0.15, 40), (0.85, 1))
    lag_seconds: float = 1
    noise_sd: float = 0.003

    @property
    def times(self) -> FloatArray:
        """Times of the readings in seconds."""
        return TIME_STEP_SECONDS * np.arange(1, round(self.duration_seconds / TIME_STEP_SECONDS) + 1)

    def simulate_runs(
        self, power: float, rng: np.random.Generator, batch_count: int = 3, runs_per_batch: int = 3
    ) -> SimulatedRuns:
        """Simulate `runs_per_batch` runs of each of `batch_count` batches at `power` (mW/cm²), drawing from `rng`."""
        from scipy.signal import lfilter

        times = self.times
        run_count = batch_count * runs_per_batch
        start_times = self.start_seconds + rng.uniform(
            -MAX_START_JITTER_SECONDS, MAX_START_JITTER_SECONDS, (run_count, 1)
        )
        pulse_indices, phases = np.divmod(np.maximum(times - start_times, 0), self.on_seconds + self.off_seconds)
        is_on = (times > start_times) & (phases < self.on_seconds)

        batch_effects = BATCH_LOG_RATE_SD * np.repeat(rng.standard_normal((batch_count, 1)), runs_per_batch, axis=0)
        run_effects = RUN_LOG_RATE_SD * rng.standard_normal((run_count, 1))
        pulse_effects = PULSE_LOG_RATE_SD * rng.standard_normal((run_count, int(pulse_indices.max()) + 1))
        random_effects = batch_effects + run_effects + np.take_along_axis(pulse_effects, pulse_indices.astype(int), 1)
        heat = _apply_first_order_lag(is_on * power / REFERENCE_POWER, self.cooling_seconds)
        rates = self.rate * is_on * self._compute_power_factor(power) * np.exp(self.heating * heat + random_effects)
        doses = TIME_STEP_SECONDS * np.cumsum(rates, axis=1)
        intact_fractions = sum(
            fraction * np.exp(-relative_rate * doses) for fraction, relative_rate in self.populations
        )
        released_fractions = 1 - np.exp(-LEAK_RATE_PER_SECOND * times) * intact_fractions

        # First-order autoregressive noise with unit variance, since 0.6² + 0.8² = 1.
        noise = lfilter([0.6], [1, -0.8], rng.standard_normal(doses.shape)) * self.noise_sd * (1 + is_on)
        gains = 1 + GAIN_SD * rng.standard_normal((run_count, 1))
        drifts = DRIFT_SD_PER_SECOND * rng.standard_normal((run_count, 1)) * times
        measured_fractions = gains * _apply_first_order_lag(released_fractions, self.lag_seconds) + drifts + noise
        return SimulatedRuns(fractions=measured_fractions, start_times=start_times[:, 0])

    def estimate_mean_release(self, power: float) -> FloatArray:
        """Estimate the mean fraction released at `power` (mW/cm²) at each time, from many independent batches."""
        return self.simulate_runs(power, np.random.default_rng(0), MONTE_CARLO_RUN_COUNT, 1).fractions.mean(axis=0)

    def simulate_table(
        self, powers: tuple[float, ...] = (6.2, 9, 10), seed: int = 0, *, raw: bool = False
    ) -> pd.DataFrame:
        """Simulate a table in the published study's layout: time, power and a column for each of nine runs.

        Parameters
        ----------
        powers
            Power densities in mW/cm².
        seed
            Seed of the random draws.
        raw
            Whether to give fluorescence intensities, with a baseline and lysis, instead of fractions released.
        """
        rng = np.random.default_rng(seed)
        power_tables = []
        for power in powers:
            fractions = self.simulate_runs(power, rng).fractions
            values = self._convert_to_intensities(fractions, rng).round(2) if raw else fractions.round(5)
            run_count, time_count = values.shape
            times = (TIME_STEP_SECONDS * (1 + np.arange(time_count))).round(2)
            run_columns = pd.DataFrame(values.T, columns=[f"Run {number}" for number in range(1, run_count + 1)])
            power_tables.append(pd.DataFrame({TIME_COLUMN: times, POWER_COLUMN: power}).join(run_columns))
        return pd.concat(power_tables, ignore_index=True).assign(Simulated="yes")

    def _compute_power_factor(self, power: float) -> float:
        """Return the release rate at `power` relative to that at `REFERENCE_POWER`."""
        excess_powers = (np.array([power, REFERENCE_POWER]) - self.power_threshold) / THRESHOLD_WIDTH
        effective_power, reference_effective_power = np.logaddexp(0, excess_powers)
        return (effective_power / reference_effective_power) ** self.power_exponent

    def _convert_to_intensities(self, fractions: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Convert `fractions` to fluorescence, with a baseline before each run and lysis after it."""
        run_count = len(fractions)
        baseline = self.noise_sd * rng.standard_normal((run_count, round(BASELINE_SECONDS / TIME_STEP_SECONDS)))
        plateau_point_count = round(PLATEAU_SECONDS / TIME_STEP_SECONDS)
        plateau = self.noise_sd * rng.standard_normal((run_count, plateau_point_count))
        lysis_times = TIME_STEP_SECONDS * np.arange(1, plateau_point_count + 1)
        plateau += 1 - (1 - fractions[:, -1:]) * np.exp(-lysis_times / LYSIS_TIME_CONSTANT_SECONDS)
        return BASELINE_INTENSITY + INTENSITY_SPAN * np.hstack([baseline, fractions, plateau])


def _apply_first_order_lag(values: FloatArray, time_constant_seconds: float) -> FloatArray:
    """Smooth `values` exponentially along their last axis, with `time_constant_seconds` but at least one step."""
    from scipy.signal import lfilter

    smoothing_factor = TIME_STEP_SECONDS / max(time_constant_seconds, TIME_STEP_SECONDS)
    return lfilter([smoothing_factor], [1, smoothing_factor - 1], values)
