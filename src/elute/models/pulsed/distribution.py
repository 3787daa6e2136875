"""The predictive distribution of a model of pulsed release."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.pulse_schedule import describe_pulses
from elute.data.schema import Target
from elute.models.distribution import (
    DomainViolation,
    Interval,
    PredictiveDistribution,
    ViolationKind,
    compute_normal_quantiles,
)
from elute.models.observations import get_target_times
from elute.models.pulsed.error_model import PulsedErrorModel
from elute.models.pulsed.predictor import ReleaseMoments, ScheduledPredictor
from elute.models.uncertainty.conformal import get_group_count_warnings
from elute.preprocessing.features import Features

# Evenly spaced, and enough to resolve the steps of a few dozen pulses.
PLOT_TIME_COUNT = 300
# Onset jitter above this fraction of a pulse visibly widens the intervals at each step (heuristic).
NOTABLE_JITTER_FRACTION = 0.1
# Fractions lie in [0, 1], so curves that are offset by multiples of this cannot overlap.
CURVE_OFFSET = 2


class PulsedDistribution(PredictiveDistribution):
    """Conformal intervals around the pulsed law. A sampled run deviates by one multiple of the SD at all times.

    Parameters
    ----------
    query
        The rows to predict.
    target
        The release column.
    predictors
        The model under each distinct schedule of the query.
    schedule_index : ndarray of shape (curve_count,)
        Index in `predictors` for each curve of the query.
    error_model, group_count
        As in `PulsedModel`.
    """

    def __init__(
        self,
        query: Dataset,
        *,
        target: Target,
        predictors: Sequence[ScheduledPredictor],
        schedule_index: IntArray,
        error_model: PulsedErrorModel,
        group_count: int,
    ) -> None:
        super().__init__(query)
        self._features = Features.from_dataset(query)
        self._times = get_target_times(query, target)
        self._target = target
        self._full_scale = target.upper_bound or 1.0
        self._predictors = predictors
        self._schedule_index = schedule_index
        self._error_model = error_model
        self._group_count = group_count

    @cached_property
    def _moments(self) -> ReleaseMoments:
        means = np.zeros(len(self.query))
        sds = np.zeros(len(self.query))
        for predictor, rows, features, curve_index in self._iterate_schedules():
            means[rows], sds[rows] = predictor.predict_moments(features, curve_index, self._times[rows])
        return ReleaseMoments(mean=means, sd=sds)

    def get_intervals(self, level: float, *, simultaneous: bool = False) -> dict[str, Interval]:
        return {self._target.name: self._compute_interval(self._moments, self._times, level, simultaneous)}

    def get_curve_interval(
        self, target: Target, curve_index: int, times: FloatArray, level: float, *, simultaneous: bool = False
    ) -> Interval:
        predictor = self._predictors[self._schedule_index[curve_index]]
        features = self._features.select_rows(np.array([curve_index]))
        moments = predictor.predict_moments(features, np.zeros(len(times), int), times)
        return self._compute_interval(moments, times, level, simultaneous)

    def draw_samples(
        self, sample_count: int, rng: np.random.Generator, *, common_random_numbers: bool = False
    ) -> dict[str, FloatArray]:
        from scipy.special import erf

        curve_count = len(self._features)
        if common_random_numbers:
            normal_values = np.repeat(compute_normal_quantiles(sample_count)[:, None], curve_count, axis=1)
        else:
            normal_values = rng.standard_normal((sample_count, curve_count))
        levels = erf(np.abs(normal_values) / 2**0.5)
        multipliers = np.sign(normal_values) * self._error_model.pointwise.get_multiplier(levels)
        means, sds = self._moments
        curve_index = self.query.curve_index
        samples = (means + multipliers[:, curve_index] * sds * (means > 0)).clip(0, 1)
        # With each curve offset above the previous one, a single running maximum makes all curves non-decreasing.
        order = np.lexsort((self._times, curve_index))
        offsets = CURVE_OFFSET * curve_index[order]
        samples[:, order] = np.maximum.accumulate(samples[:, order] + offsets, axis=1) - offsets
        return {self._target.name: self._full_scale * samples}

    def get_plot_times(self, end_time: float) -> FloatArray:
        return np.linspace(0, end_time, PLOT_TIME_COUNT)

    def get_release_onset(self) -> float:
        return min(predictor.onset for predictor in self._predictors)

    def find_domain_violations(self) -> Iterator[DomainViolation]:
        row_masks: dict[str, BoolArray] = {}
        is_late = np.zeros(len(self.query), bool)
        for predictor, rows, features, curve_index in self._iterate_schedules():
            is_late[rows] = predictor.is_beyond_duration(self._times[rows])
            for reason, curve_mask in predictor.find_violations(features).items():
                row_masks.setdefault(reason, np.zeros(len(self.query), bool))[rows] = curve_mask[curve_index]
        for reason, row_mask in row_masks.items():
            yield DomainViolation(kind=ViolationKind.FEATURES, reason=reason, row_mask=row_mask)
        duration = self._predictors[0].law.duration
        reason = f"the time is longer after the first pulse than any in training ({duration:.3g})"
        yield DomainViolation(kind=ViolationKind.TIME, reason=reason, row_mask=is_late)

    def get_notes(self, level: float) -> list[str]:
        notes = [
            f"Pulses: {describe_pulses(predictor.pulses)}, from {predictor.onset:.3g}."
            for predictor in self._predictors
        ]
        notes += get_group_count_warnings(self._group_count, level)
        if any(
            predictor.onset_jitter > NOTABLE_JITTER_FRACTION * np.diff(predictor.pulses[0])[0]
            for predictor in self._predictors
        ):
            notes.append("The training runs began at different times, which widens the intervals. Give `pulse_start`.")
        return notes

    def _iterate_schedules(self) -> Iterator[tuple[ScheduledPredictor, IntArray, Features, IntArray]]:
        """Yield each predictor with its rows of the query, their curves' features, and each row's index in those."""
        row_schedule_index = self._schedule_index[self.query.curve_index]
        for schedule, predictor in enumerate(self._predictors):
            rows = np.flatnonzero(row_schedule_index == schedule)
            curve_indices, curve_index = np.unique(self.query.curve_index[rows], return_inverse=True)
            yield predictor, rows, self._features.select_rows(curve_indices), curve_index

    def _compute_interval(
        self, moments: ReleaseMoments, times: FloatArray, level: float, simultaneous: bool
    ) -> Interval:
        quantiles = self._error_model.simultaneous if simultaneous else self._error_model.pointwise
        multiplier = quantiles.get_multiplier(level)
        deviations = np.outer([0, -multiplier, multiplier], moments.sd * (times > 0))
        return Interval(*self._full_scale * (moments.mean + deviations).clip(0, 1))
