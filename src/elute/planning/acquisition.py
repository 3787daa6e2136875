"""Monte Carlo estimates of the probability that a run meets the goals, and of its acquisition values."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elute.core.grouping import compute_group_means
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.models.base import Model
from elute.models.distribution import ViolationKind
from elute.models.observations import Observations
from elute.planning.failure_model import FailureModel, find_failed_runs
from elute.planning.runs import add_operating_variables, predict_runs
from elute.specifications.goal import Direction, Goal

# With common random numbers, few samples suffice to rank candidates. A reported probability gets enough for a standard
# error below 0.01.
SEARCH_SAMPLE_COUNT = 128
REPORT_SAMPLE_COUNT = 4_096
# Sampled values of one target that are held at a time, which bounds memory.
SAMPLE_BATCH_SIZE = 1_000_000
# A sample that violates a limit by this fraction of the quantity's spread counts half in the acquisition values, so
# that candidates can be ranked even where no sample meets the goals.
SOFT_LIMIT_FRACTION = 0.05
# The interquartile range of a normal distribution, in standard deviations.
NORMAL_IQR = 1.35
# A value this many robust standard deviations beyond the quartile, on the unfavorable side, is an outlier and does not
# stretch the scale of desirability.
OUTLIER_DEVIATIONS = 3
# These floors keep one goal at its worst, or the absence of improvement, from tying all candidates at zero.
MIN_DESIRABILITY = 0.01
MIN_RELATIVE_IMPROVEMENT = 1e-3


@dataclass(frozen=True, kw_only=True)
class CandidateScores:
    """Scores of candidate runs. The last axis of each array runs over the candidates.

    Attributes
    ----------
    probability
        Probability of meeting every limit; or, without limits, of improving on the best run so far.
    expected_utility
        Expected desirability, discounted by violations of the limits.
    expected_improvement
        The same for the excess of desirability over the best run so far.
    in_domain
        Whether the settings are within the training domain.
    goal_probabilities, goal_medians : ndarray of shape (goal_count, candidate_count)
        Probability of meeting each goal's limits, and median of its quantity.
    """

    probability: FloatArray
    expected_utility: FloatArray
    expected_improvement: FloatArray
    in_domain: BoolArray
    goal_probabilities: FloatArray
    goal_medians: FloatArray

    @classmethod
    def concatenate(cls, batches: Sequence["CandidateScores"]) -> "CandidateScores":
        """Return the scores of all candidates of `batches`, in order."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(batch, name) for batch in batches], axis=-1) for name in names})

    def __getitem__(self, rows: IntArray | list[int]) -> "CandidateScores":
        return CandidateScores(**{field.name: getattr(self, field.name)[..., rows] for field in fields(self)})


class QuantitySamples(NamedTuple):
    """`values` has the shape (goal_count, sample_count, run_count), and `in_domain` one entry for each run."""

    values: FloatArray
    in_domain: BoolArray


class QuantityScale(NamedTuple):
    """The observed range of a goal's quantity without unfavorable outliers, and its robust spread."""

    minimum: float
    maximum: float
    spread: float


@dataclass(frozen=True, kw_only=True, eq=False)
class AcquisitionEvaluator:
    """Scores candidate runs against `goals`.

    The first of `models` is the user's. A second predicts quantities that the first has only as measured descriptors.
    """

    models: tuple[Model, ...]
    goals: tuple[Goal, ...]

    @cached_property
    def training_data(self) -> Dataset:
        """The completed runs."""
        return add_operating_variables(self.models[0])

    @cached_property
    def without_shrinkage(self) -> "AcquisitionEvaluator":
        """A copy for ranking. If the descriptors are uninformative, any order is as good; if not, this one gains."""
        return replace(self, models=tuple(model.without_shrinkage() for model in self.models))

    @cached_property
    def times(self) -> list[float]:
        """The distinct times of all goals, in ascending order; one arbitrary time if all are single values."""
        return sorted({time for goal in self.goals for time in goal.times}) or [1.0]

    @property
    def has_limits(self) -> bool:
        """Whether any goal has an acceptance limit."""
        return any(goal.has_limits for goal in self.goals)

    @property
    def has_objective(self) -> bool:
        """Whether any quantity is to be maximized or minimized."""
        return any(goal.direction for goal in self.goals)

    @cached_property
    def observed_quantities(self) -> FloatArray:
        """Each goal's quantity in each completed run, of shape (goal_count, run_count); NaN if it was not measured."""
        return np.array([_compute_observed_quantity(goal, self.training_data) for goal in self.goals])

    @cached_property
    def has_met(self) -> BoolArray:
        """Mask of the completed runs that meet every limit."""
        return (self._compute_violations(self.observed_quantities) == 0).all(axis=0)

    @cached_property
    def has_failed(self) -> BoolArray:
        """Mask of the completed runs that gave no result."""
        return find_failed_runs(self.training_data)

    def get_time_indices(self, goal: Goal) -> IntArray:
        """Return the indices in `times` at which the target of `goal` is needed."""
        return np.searchsorted(self.times, goal.times) if goal.times else np.zeros(1, int)

    def sample_quantities(self, runs: Dataset, sample_count: int) -> QuantitySamples:
        """Draw `sample_count` joint samples of the goals' quantities for `runs`, with common random numbers."""
        target_samples = {}
        in_domain = np.ones(len(runs), bool)
        for model_index, model in enumerate(self.models):
            distribution = predict_runs(model, runs, self.times)
            samples = distribution.draw_samples(sample_count, np.random.default_rng(0), common_random_numbers=True)
            # Both models use the same random numbers; shuffling one set makes their errors independent.
            order = np.random.default_rng(0).permutation(sample_count) if model_index else slice(None)
            for name, values in samples.items():
                target_samples[name] = values.reshape(sample_count, len(runs), len(self.times))[order]
            in_domain &= distribution.is_in_domain(ViolationKind.FEATURES)[:: len(self.times)]
        quantities = []
        for goal in self.goals:
            target_values = target_samples[goal.target.name][..., self.get_time_indices(goal)]
            quantities.append(goal.quantity.compute_values(np.moveaxis(target_values, -1, 0)))
        return QuantitySamples(values=np.array(quantities), in_domain=in_domain)

    def score_candidates(self, runs: Dataset, sample_count: int = SEARCH_SAMPLE_COUNT) -> CandidateScores:
        """Score each of `runs` from `sample_count` samples."""
        batch_size = max(SAMPLE_BATCH_SIZE // (sample_count * len(self.times)), 1)
        batches = np.split(np.arange(len(runs)), range(batch_size, len(runs), batch_size))
        return CandidateScores.concatenate(
            [self._score_batch(runs.select_rows_as_curves(batch), sample_count) for batch in batches]
        )

    def _score_batch(self, runs: Dataset, sample_count: int) -> CandidateScores:
        quantities, in_domain = self.sample_quantities(runs, sample_count)
        completion_probability: FloatArray = np.ones(len(runs))
        if self._failure_model is not None:
            completion_probability = self._failure_model.predict_completion(runs)
        violations = self._compute_violations(quantities)
        tolerances = SOFT_LIMIT_FRACTION * np.array([scale.spread for scale in self._quantity_scales])
        squared_violation = np.square(np.tensordot(1 / tolerances, violations, 1))
        soft_feasibility = completion_probability / (1 + squared_violation * squared_violation)
        desirability = self._compute_desirability(quantities)
        is_success = squared_violation == 0
        if not self.has_limits:
            is_success &= desirability > self._best_desirability
        improvement = desirability
        if self.has_objective:
            improvement = np.maximum(desirability - self._best_desirability, MIN_RELATIVE_IMPROVEMENT * desirability)
        return CandidateScores(
            probability=(completion_probability * is_success).mean(axis=0),
            expected_utility=(soft_feasibility * desirability).mean(axis=0),
            expected_improvement=(soft_feasibility * improvement).mean(axis=0),
            in_domain=in_domain,
            goal_probabilities=(violations == 0).mean(axis=1),
            goal_medians=np.median(quantities, axis=1),
        )

    def _compute_violations(self, quantities: FloatArray) -> FloatArray:
        """Return the distance of `quantities`, whose first axis runs over the goals, from their limits."""
        return np.array(
            [goal.limits.compute_violation(values) for goal, values in zip(self.goals, quantities, strict=True)]
        )

    def _compute_desirability(self, quantities: FloatArray) -> FloatArray:
        """Return the geometric mean of the objectives, each scaled from 0 at the worst observed value to 1 at the best.

        The first axis of `quantities` runs over the goals. Without an objective, the result is 1.
        """
        objective_count = sum(goal.direction is not Direction.NONE for goal in self.goals)
        desirability = np.ones(quantities.shape[1:])
        for goal, values, scale in zip(self.goals, quantities, self._quantity_scales, strict=True):
            if goal.direction is Direction.NONE:
                continue
            gain = values - scale.minimum if goal.direction is Direction.MAXIMIZE else scale.maximum - values
            relative_gain = gain / (scale.maximum - scale.minimum)
            desirability *= np.maximum(relative_gain, MIN_DESIRABILITY) ** (1 / objective_count)
        return desirability

    @cached_property
    def _quantity_scales(self) -> list[QuantityScale]:
        return [
            _estimate_quantity_scale(goal, values)
            for goal, values in zip(self.goals, self.observed_quantities, strict=True)
        ]

    @cached_property
    def _best_desirability(self) -> float:
        """The highest desirability among the completed runs that meet every limit, or 0."""
        return float(np.nanmax(self._compute_desirability(self.observed_quantities)[self.has_met], initial=0))

    @cached_property
    def _failure_model(self) -> FailureModel | None:
        return FailureModel.fit(self.training_data)


def _compute_observed_quantity(goal: Goal, dataset: Dataset) -> FloatArray:
    """Return the quantity of `goal` for each curve of `dataset`. Curves are interpolated, but never extrapolated."""
    values = np.full(dataset.curve_index.max() + 1, np.nan)
    if goal.target.name not in dataset.table:
        return values
    observations = Observations.from_dataset(dataset, goal.target).drop_time_zero()
    if not goal.times:
        values[observations.dataset_curve_index] = compute_group_means(observations.curve_index, observations.value)
        return values
    curves = observations.padded_curves
    release = [
        np.interp(goal.times, curve_times, curve_values, right=np.nan)
        for curve_times, curve_values in zip(curves.time, curves.value, strict=True)
    ]
    values[observations.dataset_curve_index] = goal.quantity.compute_values(np.array(release).T)
    return values


def _estimate_quantity_scale(goal: Goal, observed_values: FloatArray) -> QuantityScale:
    """Estimate the scale from `observed_values`, or from the quantity's bounds if those do not vary."""
    values = observed_values[~np.isnan(observed_values)]
    if len(set(values)) < 2:
        values = np.array([0, goal.quantity.upper_bound or 1])
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75])
    spread = (upper_quartile - lower_quartile) / NORMAL_IQR or values.std()
    minimum = values.min()
    maximum = values.max()
    if goal.direction is Direction.MAXIMIZE:
        minimum = max(minimum, lower_quartile - OUTLIER_DEVIATIONS * spread)
    elif goal.direction is Direction.MINIMIZE:
        maximum = min(maximum, upper_quartile + OUTLIER_DEVIATIONS * spread)
    return QuantityScale(minimum=minimum, maximum=maximum, spread=min(spread, goal.limits.upper - goal.limits.lower))
