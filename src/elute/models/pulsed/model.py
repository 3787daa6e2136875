"""The trained model of pulsed release."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.core.units import find_time_unit
from elute.data.dataset import Dataset
from elute.data.pulse_schedule import PulseTiming, build_periodic_pulses, parse_pulse_timing, shift_pulses
from elute.data.schema import Target
from elute.models.base import Model, OperatingVariable, PulsePattern
from elute.models.domain import RANGE_MARGIN, Domain
from elute.models.observations import get_target_times
from elute.models.pulsed.distribution import PulsedDistribution
from elute.models.pulsed.error_model import PulsedErrorModel
from elute.models.pulsed.law import PulsedLaw
from elute.models.pulsed.predictor import ScheduledPredictor
from elute.preprocessing.features import Features

# For a table without times: one point a second for a run of 280 s, and enough to resolve its steps.
DEFAULT_TIME_COUNT = 281
# Pulses whose periods differ by less than this fraction of their mean are taken to be regular (heuristic).
REGULAR_PERIOD_TOLERANCE = 0.05
# A schedule spans at least two whole periods, so that its duty cycle is defined.
MIN_SCHEDULE_PERIODS = 2.01
# Planning searches pulses in about quarters of their training duration, up to twice that duration; and pauses in
# about halves, up to three times.
PULSE_STEP_FRACTION = 0.25
PULSE_STEP_COUNT = 8
PAUSE_STEP_FRACTION = 0.5
PAUSE_STEP_COUNT = 6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PulsedModel(Model):
    """A kinetic law driven by the power and timing of pulses. `dataset` has one row for each training run.

    The first numeric descriptor is the power. Times are in the unit of the time column.

    Attributes
    ----------
    law, error_model, domain
        The fitted law, the error of its predictions, and the range of the training features.
    pulses : ndarray of shape (pulse_count, 2)
        Start and end times in the most frequent schedule of training.
    onset_jitter
        Robust standard deviation of the time of the first pulse among the training runs.
    pulses_repeat
        Whether the pulses continued to the end of the training runs.
    max_duty_cycle, max_pulse_duration
        The largest values in training.
    group_count
        Number of training groups.
    fold_laws
        The law fitted without each fold of runs.
    """

    law: PulsedLaw
    error_model: PulsedErrorModel
    domain: Domain
    pulses: FloatArray
    onset_jitter: float
    pulses_repeat: bool
    max_duty_cycle: float
    max_pulse_duration: float
    group_count: int
    fold_laws: tuple[PulsedLaw, ...]

    supports_pulses: ClassVar[bool] = True

    @property
    def min_group_count(self) -> int:
        return self.group_count

    @cached_property
    def operating_variables(self) -> tuple[OperatingVariable, ...]:
        """The duration of a pulse, and of the pause after it."""
        # The end of the recording may have cut the last pulse short.
        complete_pulses = self.pulses[: max(len(self.pulses) - 1, 1)]
        pauses = self.pulses[1:, 0] - self.pulses[:-1, 1]
        on_duration = _round_significant(np.median(np.diff(complete_pulses)), 2)
        off_duration = _round_significant(np.median(pauses), 2) if len(pauses) else 0.0
        on_step = _round_significant(PULSE_STEP_FRACTION * on_duration, 1)
        off_step = _round_significant(PAUSE_STEP_FRACTION * (off_duration or on_duration), 1)
        time_unit = find_time_unit(str(self.roles.time_column))
        suffix = f" ({time_unit})" if time_unit else ""
        return (
            OperatingVariable(
                name=f"Pulse on{suffix}",
                training_value=on_duration,
                lower=on_step,
                upper=PULSE_STEP_COUNT * on_step,
                step=on_step,
            ),
            OperatingVariable(
                name=f"Pulse off{suffix}",
                training_value=off_duration,
                lower=off_step if off_duration else 0.0,
                upper=PAUSE_STEP_COUNT * off_step,
                step=off_step,
            ),
        )

    def validate_given_support(self) -> None:
        raise EluteError("A model of pulsed release takes no `given`. Add those runs to the training table instead.")

    def predict_distribution(
        self,
        query: Dataset,
        *,
        given: Dataset | None = None,
        pulse: PulsePattern | None = None,
        pulse_start: float | None = None,
    ) -> PulsedDistribution:
        if given is not None:
            self.validate_given_support()
        target = self.roles.targets[0]
        end_time = float(get_target_times(query, target).max())
        patterns = [pulse]
        schedule_index = np.zeros(query.curve_index.max() + 1, int)
        schedule_columns = [variable.name for variable in self.operating_variables]
        if pulse is None and all(name in query.table for name in schedule_columns):
            durations = query.curve_table[schedule_columns].to_numpy(float)
            schedule_index = factorize_rows(list(durations.T), len(durations))
            patterns = [(on, off) for on, off in durations[find_first_rows(schedule_index)].tolist()]
        return PulsedDistribution(
            query,
            target=target,
            predictors=[self._make_predictor(pattern, pulse_start, end_time) for pattern in patterns],
            schedule_index=schedule_index,
            error_model=self.error_model,
            group_count=self.group_count,
        )

    def predict_point(self, target_name: str, features: Features, time: float = 1.0) -> FloatArray:
        """Return the release at `time` under the schedule of training, for each row of `features`."""
        predictor = self._make_predictor(None, None, time)
        moments = predictor.predict_moments(features, np.arange(len(features)), np.full(len(features), time))
        return (self.roles.targets[0].upper_bound or 1.0) * moments.mean

    def get_domain(self, target_name: str) -> Domain:
        return self.domain

    def find_training_curves(self, target: Target) -> IntArray:
        return self.dataset.curve_index

    def get_reference_time(self, target: Target) -> float:
        """Return the end of a training run."""
        return self._get_last_time()

    def select_sampling_times(self, max_count: int) -> list[float]:
        return np.linspace(0, self._get_last_time(), max_count + 1)[1:].round(1).tolist()

    def get_default_times(self, pulse_start: float | None = None) -> list[float]:
        parse_pulse_timing(None, pulse_start)  # An invalid start must be reported before times are computed from it.
        return np.linspace(0, self._get_last_time(pulse_start), DEFAULT_TIME_COUNT).round(6).tolist()

    def fit_fold_models(self, targets: Sequence[Target]) -> list[Self]:
        return [replace(self, law=law) for law in self.fold_laws]

    def validate_state(self) -> None:
        features = Features.from_dataset(self.dataset)
        with np.errstate(divide="raise", invalid="raise"):
            predictions = self.predict_point(self.roles.targets[0].name, features, self.domain.last_time)
        if not np.isfinite(predictions).all():
            raise ValueError("its test prediction is not finite")

    def _get_last_time(self, pulse_start: float | None = None) -> float:
        """Return the time up to which a run whose pulses begin at `pulse_start` is within the training domain."""
        if pulse_start is not None:
            return max(pulse_start + self.law.duration, self.law.time_step)
        return min(self.domain.last_time, float(self.pulses[0, 0]) + (1 + RANGE_MARGIN / 2) * self.law.duration)

    def _make_predictor(
        self, pulse: PulsePattern | None, pulse_start: float | None, end_time: float
    ) -> ScheduledPredictor:
        """Apply the model to the schedule of training up to `end_time`, as overridden by `pulse` and `pulse_start`."""
        timing = parse_pulse_timing(pulse, pulse_start) or self._infer_regular_timing()
        onset = float(self.pulses[0, 0]) if pulse_start is None else pulse_start
        if timing is None:
            pulses = shift_pulses(self.pulses, onset)
        else:
            on_duration, off_duration, pulse_count = timing
            schedule_end = max(end_time, onset + MIN_SCHEDULE_PERIODS * (on_duration + off_duration))
            pulses = build_periodic_pulses(onset, on_duration, off_duration, schedule_end, pulse_count)
        return ScheduledPredictor(
            pulses=pulses,
            onset_jitter=self.onset_jitter if pulse_start is None else 0.0,
            feature_names=self.roles.features,
            law=self.law,
            error_model=self.error_model,
            domain=self.domain,
            max_duty_cycle=self.max_duty_cycle,
            max_pulse_duration=self.max_pulse_duration,
        )

    def _infer_regular_timing(self) -> PulseTiming | None:
        """Return the timing that continues the pulses of training, or None if they stopped or were irregular."""
        if not self.pulses_repeat:
            return None
        if len(self.pulses) == 1:
            # Continuous exposure: pulses of any duration without a pause.
            return PulseTiming(1.0, 0.0)
        periods = np.diff(self.pulses[:, 0])
        if np.ptp(periods) >= REGULAR_PERIOD_TOLERANCE * periods.mean():
            return None
        on_duration = float(np.median(np.diff(self.pulses[:-1])))
        return PulseTiming(on_duration, float(periods.mean()) - on_duration)


def _round_significant(value: float | np.floating, digit_count: int) -> float:
    return float(f"{value:.{digit_count}g}")
