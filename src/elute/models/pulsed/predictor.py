"""The mean and standard deviation of release under one schedule of pulses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.models.domain import RANGE_MARGIN, Domain
from elute.models.pulsed.error_model import PulsedErrorModel
from elute.models.pulsed.law import MAX_STEPS, PulsedLaw
from elute.numerics.interpolation import interpolate_linear
from elute.preprocessing.features import Features

# Assumed factor on the standard deviation out of domain, where validation gives no information.
OUT_OF_DOMAIN_ERROR_FACTOR = 2.0
# The law does not model heating, so a schedule that heats more than those of training is out of domain. Both limits
# are heuristic: the duty cycle may differ by the error of pulse timing, and a pulse may be twice as long.
DUTY_CYCLE_TOLERANCE = 0.02
MAX_PULSE_DURATION_RATIO = 2.1
# Time steps of all curves that are integrated at a time, which bounds memory.
INTEGRATION_BATCH_SIZE = 2_000_000


class ReleaseMoments(NamedTuple):
    """Mean and standard deviation of the released fraction."""

    mean: FloatArray
    sd: FloatArray


@dataclass(frozen=True, kw_only=True)
class ScheduledPredictor:
    """A pulsed model applied to one schedule.

    Attributes
    ----------
    pulses : ndarray of shape (pulse_count, 2)
        Start and end time of each pulse, in the unit of the time column.
    onset_jitter
        Uncertainty of the time of the first pulse, in the same unit.
    feature_names
        Names of the descriptors, for the reasons of domain violations.
    law, error_model, domain, max_duty_cycle, max_pulse_duration
        As in `PulsedModel`.
    """

    pulses: FloatArray
    onset_jitter: float
    feature_names: tuple[str, ...]
    law: PulsedLaw
    error_model: PulsedErrorModel
    domain: Domain
    max_duty_cycle: float
    max_pulse_duration: float

    @property
    def onset(self) -> float:
        """The time at which the first pulse starts."""
        return float(self.pulses[0, 0])

    def is_beyond_duration(self, times: FloatArray) -> BoolArray:
        """Return a mask of the `times` that are longer after the first pulse than any training run lasted."""
        return times - self.onset > (1 + RANGE_MARGIN) * self.law.duration

    def find_violations(self, features: Features) -> dict[str, BoolArray]:
        """Return, for each reason to be out of domain, a mask of the rows of `features` to which it applies."""
        has_higher_duty_cycle = compute_duty_cycle(self.pulses) > self.max_duty_cycle + DUTY_CYCLE_TOLERANCE
        has_longer_pulse = np.diff(self.pulses).max() > MAX_PULSE_DURATION_RATIO * self.max_pulse_duration
        duty_cycle_reason = (
            f"the source is on for more of the time than in training ({self.max_duty_cycle:.0%}), "
            "which heats the sample"
        )
        duration_reason = (
            f"a pulse is far longer than any in training ({self.max_pulse_duration:.3g}), which heats the sample"
        )
        return self.domain.find_violations(features, self.feature_names) | {
            duty_cycle_reason: np.full(len(features), has_higher_duty_cycle),
            duration_reason: np.full(len(features), has_longer_pulse),
        }

    def predict_moments(self, features: Features, curve_index: IntArray, times: FloatArray) -> ReleaseMoments:
        """Predict a new run of row `curve_index[i]` of `features` at `times[i]`, for each i."""
        duration = max(float(times.max()) - self.onset, 0) + self.onset_jitter
        # Rows with equal features have equal curves, so each distinct setting is integrated once.
        setting_index = factorize_rows([*features.numeric.T, *features.categorical.T], len(features))
        settings = features.select_rows(find_first_rows(setting_index))
        is_out_of_domain = np.any(list(self.find_violations(settings).values()), axis=0)
        error_factors = np.where(is_out_of_domain, OUT_OF_DOMAIN_ERROR_FACTOR, 1)
        step_count = min(duration / self.law.time_step, MAX_STEPS)
        batch_count = min(len(settings), 1 + int(len(settings) * step_count) // INTEGRATION_BATCH_SIZE)
        means = np.zeros(len(times))
        sds = np.zeros(len(times))
        for batch in np.array_split(np.arange(len(settings)), batch_count):
            grid_times, fractions, slopes = self.law.predict_curves(
                settings.select_rows(batch), self.pulses - self.onset, duration
            )
            rows = np.flatnonzero(np.isin(setting_index[curve_index], batch))
            batch_index = setting_index[curve_index[rows]] - batch[0]
            elapsed = times[rows] - self.onset
            means[rows] = interpolate_linear(grid_times, fractions, batch_index, elapsed.clip(0))
            earlier = interpolate_linear(grid_times, fractions, batch_index, (elapsed - self.onset_jitter).clip(0))
            later = interpolate_linear(grid_times, fractions, batch_index, (elapsed + self.onset_jitter).clip(0))
            row_slopes = interpolate_linear(grid_times, slopes, batch_index, elapsed.clip(0))
            run_sds = self.error_model.predict_sd(means[rows], row_slopes) * error_factors[batch][batch_index]
            sds[rows] = np.hypot(run_sds, (later - earlier) / 2)
        return ReleaseMoments(mean=means, sd=sds)


def compute_duty_cycle(pulses: FloatArray) -> float:
    """Return the fraction of time that the source is on, from the start of the first pulse to that of the last."""
    if len(pulses) <= 1:
        return 1.0
    return float(np.diff(pulses[:-1]).sum() / (pulses[-1, 0] - pulses[0, 0]))
