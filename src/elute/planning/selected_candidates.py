"""The runs that a search selected, with their predictions."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from elute.core.messages import format_names
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.models.base import Model
from elute.models.distribution import Interval
from elute.models.prediction import IN_DOMAIN_COLUMN, INTERVAL_SUFFIXES
from elute.planning.acquisition import REPORT_SAMPLE_COUNT, AcquisitionEvaluator, CandidateScores
from elute.planning.runs import INTERVAL_LEVEL, predict_runs
from elute.specifications.curve_quantities import SimilarityFactor

PROBABILITY_COLUMN = "probability"
# More decimals would show only sampling error.
PROBABILITY_DECIMALS = 3
# For quantiles and secondary probabilities, which need less precision than the probability of a selected run.
SECONDARY_SAMPLE_COUNT = REPORT_SAMPLE_COUNT // 4
# Curves are tabulated a little beyond the last goal, for as many runs as a figure has panels.
CURVE_END_FACTOR = 1.25
MAX_TABULATED_CURVES = 24


@dataclass(frozen=True, kw_only=True, eq=False)
class SelectedCandidates:
    """Runs with their scores.

    Attributes
    ----------
    evaluator
        The models and goals.
    runs
        The runs, as input to the model.
    settings : DataFrame
        The same runs, in the columns of the user's table.
    scores
        Their probabilities of success and acquisition values.
    """

    evaluator: AcquisitionEvaluator = field(repr=False)
    runs: Dataset = field(repr=False)
    settings: pd.DataFrame
    scores: CandidateScores = field(repr=False)

    @classmethod
    def from_runs(cls, evaluator: AcquisitionEvaluator, runs: Dataset, settings: pd.DataFrame) -> "SelectedCandidates":
        """Score `runs`. They are sorted by decreasing probability, unless a quantity is maximized or minimized."""
        scores = evaluator.score_candidates(runs, REPORT_SAMPLE_COUNT)
        order = np.arange(len(runs)) if evaluator.has_objective else np.argsort(-scores.probability, kind="stable")
        return cls(
            evaluator=evaluator,
            runs=runs.select_rows_as_curves(order),
            settings=settings.iloc[order].reset_index(drop=True),
            scores=scores[order],
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """For each run: the probability of success, each goal's quantity with its interval, and ``in_domain``."""
        evaluator = self.evaluator
        shape = (len(self.runs), len(evaluator.times))
        target_intervals: dict[str, Interval] = {}
        in_domain = np.ones(len(self.runs), bool)
        for model in evaluator.models:
            distribution = predict_runs(model, self.runs, evaluator.times)
            target_intervals |= distribution.get_intervals(INTERVAL_LEVEL)
            in_domain &= distribution.is_in_domain().reshape(shape).all(axis=1)
        table = pd.DataFrame({PROBABILITY_COLUMN: self.scores.probability.round(PROBABILITY_DECIMALS)})
        for goal_index, goal in enumerate(evaluator.goals):
            if isinstance(goal.quantity, SimilarityFactor):
                limits = self._sample_interval(goal_index)
            else:
                (time_index,) = evaluator.get_time_indices(goal)
                limits = np.reshape(target_intervals[goal.target.name], (-1, *shape))[:, :, time_index]
            for suffix, values in zip(INTERVAL_SUFFIXES, limits, strict=True):
                table[goal.label + suffix] = values
        table[IN_DOMAIN_COLUMN] = in_domain
        return table

    @cached_property
    def table(self) -> pd.DataFrame:
        """`settings` beside `predictions`."""
        settings = self.settings.drop(columns=self.predictions.columns, errors="ignore")
        return pd.concat([settings, self.predictions], axis=1)

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """For each curve target with a goal: the predicted curves and limits of the first runs, as a long table."""
        targets = dict.fromkeys(goal.target for goal in self.evaluator.goals if goal.times)
        if not targets:
            return {}
        end_time = CURVE_END_FACTOR * max(self.evaluator.times)
        distribution = predict_runs(self.evaluator.models[0], self.runs, [end_time])
        times = distribution.get_plot_times(end_time)
        curves = {}
        for target in targets:
            tables = []
            for run_index in range(min(len(self.runs), MAX_TABULATED_CURVES)):
                predicted, lower, upper = distribution.get_curve_interval(target, run_index, times, INTERVAL_LEVEL)
                columns = {"unit": run_index, "time": times, "predicted": predicted, "lower": lower, "upper": upper}
                tables.append(pd.DataFrame(columns))
            curves[target.name] = pd.concat(tables, ignore_index=True)
        return curves

    @property
    def notes(self) -> list[str]:
        """Limits of these predictions."""
        notes = [note for model in self.evaluator.models for note in self._describe_model_limits(model)]
        out_of_domain_count = (~self.scores.in_domain).sum()
        if out_of_domain_count:
            notes.append(
                f"{out_of_domain_count} of these {len(self.runs)} are unlike the training data, so they are less sure."
            )
        failure_count = self.evaluator.has_failed.sum()
        if failure_count:
            notes.append(f"The probabilities allow for failing outright, as {failure_count} of the runs so far did.")
        return list(dict.fromkeys(notes))

    def with_settings(self, settings: pd.DataFrame) -> "SelectedCandidates":
        """Return a copy that shows the same runs as `settings`."""
        return replace(self, settings=settings)

    def _describe_model_limits(self, model: Model) -> list[str]:
        beats_baseline = model.provenance.beats_baseline
        goals = [goal for goal in self.evaluator.goals if goal.target.name in beats_baseline]
        notes = []
        weak_targets = dict.fromkeys(goal.target.name for goal in goals if not beats_baseline[goal.target.name])
        if weak_targets:
            notes.append(
                f"In training, the descriptors were not shown to help predict {format_names(weak_targets)}. The runs "
                "are ranked as if they do, and the probabilities allow for that uncertainty."
            )
        notes += model.get_warnings(INTERVAL_LEVEL)
        domains = [model.get_domain(target.name) for target in model.roles.targets]
        longest_domain = max(domains, key=lambda domain: domain.last_time)
        late_labels = [goal.label for goal in goals if longest_domain.is_beyond_last_time(np.array(goal.times)).any()]
        if late_labels:
            notes.append(
                f"{format_names(late_labels)} reaches past the last time in training ({longest_domain.last_time:g}), "
                "so it is extrapolated."
            )
        return notes

    def _sample_interval(self, goal_index: int) -> FloatArray:
        """Return rows of the sampled median, lower limit and upper limit of one goal's quantity."""
        samples = self.evaluator.sample_quantities(self.runs, SECONDARY_SAMPLE_COUNT).values[goal_index]
        return np.quantile(samples, [0.5, (1 - INTERVAL_LEVEL) / 2, (1 + INTERVAL_LEVEL) / 2], axis=0)
