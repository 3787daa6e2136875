"""The result of `elute.design`: the best settings, ranges around them, maps, and the Pareto front."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.core.typing import BoolArray, FloatArray
from elute.planning.optimizer import SearchResult, encode_settings, optimize_settings, select_diverse_runs
from elute.planning.pareto import find_pareto_front
from elute.planning.problem import PlanningProblem
from elute.planning.ranges import FactorBox, find_acceptable_box, tabulate_ranges
from elute.planning.runs import predict_runs
from elute.planning.selected_candidates import (
    PROBABILITY_COLUMN,
    PROBABILITY_DECIMALS,
    SECONDARY_SAMPLE_COUNT,
    SelectedCandidates,
)
from elute.planning.slices import DesignSlice, compute_maps, compute_sweeps

# Listed formulations are at least this far apart in encoded settings, so that they are real alternatives (heuristic).
MIN_RUN_DISTANCE = 0.15
# Success is called likely from even odds.
MIN_LIKELY_PROBABILITY = 0.5
# Above this expected utility, runs within the tolerance of the best are tied. The bonus exceeds the tolerance, so it
# decides among them in favor of the most central.
SATURATED_UTILITY = 0.97
UTILITY_TIE_TOLERANCE = 0.005
CENTRALITY_BONUS = 0.01
# Excluded settings are mentioned if their expected utility is higher by this factor (heuristic).
NOTABLE_UTILITY_RATIO = 1.1
# No table has a column with an empty header, so it can carry each row's index through the sorting.
POINT_INDEX_COLUMN = ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Design(Result):
    """The formulations that are most likely to meet a set of goals.

    Attributes
    ----------
    table : DataFrame
        The best formulations, with the probability of success and each goal's predicted quantity and 90% interval.
    probability : float
        Probability that the first of them meets every goal.
    ranges : DataFrame
        For each free factor, the best value and the range, or the other categories, that are nearly as good.
    probability_in_ranges : float
        Mean probability of success over the ranges.
    front : DataFrame
        Settings that no other improves on in every goal. Empty if the goals do not conflict.
    best : SelectedCandidates
        The runs of `table`.
    problem, search_result, best_point
        The models, goals and search space; all runs that were scored; and the best point of that space.
    extrapolate : bool
        Whether settings outside the training domain were allowed.
    """

    problem: PlanningProblem
    search_result: SearchResult
    best: SelectedCandidates
    best_point: FloatArray
    extrapolate: bool

    @classmethod
    def from_problem(cls, problem: PlanningProblem, run_count: int, extrapolate: bool, seed: int) -> "Design":
        """Search the space of `problem`, and select up to `run_count` distinct formulations."""
        searched = optimize_settings(problem, np.random.default_rng(seed), stay_in_domain=not extrapolate)
        is_allowed = searched.scores.in_domain | extrapolate
        if not is_allowed.any():
            first_run = searched.runs.select_rows_as_curves(np.zeros(1, int))
            violations = predict_runs(problem.model, first_run, problem.evaluator.times).domain_violations
            raise EluteError(
                f"All of these settings are out of domain ({'; '.join(violation.reason for violation in violations)}). "
                "Change `factor`, or add `extrapolate=True`."
            )
        encoded_settings = encode_settings(searched.runs)
        utility = searched.scores.expected_utility
        if not problem.evaluator.has_objective:
            utility = _break_ties_by_centrality(utility, encoded_settings, is_allowed)
        rows = select_diverse_runs(encoded_settings, utility, is_allowed, run_count, MIN_RUN_DISTANCE)
        points = searched.points[rows]
        settings = problem.space.build_settings_table(points).assign(**{POINT_INDEX_COLUMN: np.arange(len(points))})
        best = SelectedCandidates.from_runs(problem.evaluator, problem.build_runs(points), settings)
        ordered_columns = [*problem.training_settings.columns, problem.roles.group_column]
        return cls(
            problem=problem,
            search_result=searched,
            best=best.with_settings(best.settings[[name for name in ordered_columns if name in settings]]),
            best_point=points[best.settings[POINT_INDEX_COLUMN][0]],
            extrapolate=extrapolate,
        )

    @property
    def is_simulated(self) -> bool:
        return self.problem.evaluator.training_data.is_simulated

    @property
    def table(self) -> pd.DataFrame:
        return add_simulated_column(self.best.table, self.is_simulated)

    @property
    def probability(self) -> float:
        return float(self.best.predictions[PROBABILITY_COLUMN][0])

    @property
    def is_likely(self) -> bool:
        """Whether the best formulation is more likely to succeed than not."""
        return self.probability >= MIN_LIKELY_PROBABILITY

    @property
    def notes(self) -> tuple[str, ...]:
        problem = self.problem
        notes = [*problem.notes, *problem.space_notes, *self.best.notes]
        utility = self.search_result.scores.expected_utility
        if utility.max() > NOTABLE_UTILITY_RATIO * utility[self._is_allowed].max():
            notes.append(
                "Some settings out of domain look better, and were left out. `extrapolate=True` includes them."
            )
        settings = problem.training_settings
        constant_columns = set(settings.columns[settings.nunique() < 2])
        # The pulsed law knows the effect of a schedule without having seen it vary.
        constant_columns -= {variable.name for variable in problem.model.operating_variables}
        untested = [
            factor.name for factor in problem.space.factors if factor.is_free and factor.name in constant_columns
        ]
        if untested:
            notes.append(f"{format_names(untested)} never varied in training, so the data say nothing of its effect.")
        return tuple(notes)

    @cached_property
    def sweeps(self) -> list[DesignSlice]:
        """Scores along each free factor, the most influential first."""
        return compute_sweeps(self.problem, self.best_point, self.extrapolate)

    @cached_property
    def maps(self) -> list[DesignSlice]:
        """Scores over each pair of the most influential continuous factors."""
        return compute_maps(self.problem, self.best_point, self.sweeps, self.extrapolate)

    @cached_property
    def ranges(self) -> pd.DataFrame:
        return tabulate_ranges(self.problem.space, self._box, self.sweeps, self.best.settings)

    @cached_property
    def probability_in_ranges(self) -> float:
        runs = self.problem.build_runs(self._box.points)
        return float(self.problem.evaluator.score_candidates(runs, SECONDARY_SAMPLE_COUNT).probability.mean())

    @cached_property
    def front(self) -> pd.DataFrame:
        evaluator = self.problem.evaluator
        rows = find_pareto_front(evaluator.goals, self.search_result.scores, self._is_allowed)
        if not len(rows):
            return pd.DataFrame()
        scores = evaluator.score_candidates(self.search_result.runs.select_rows_as_curves(rows), SECONDARY_SAMPLE_COUNT)
        table = self.problem.space.build_settings_table(self.search_result.points[rows])[self.best.settings.columns]
        for goal, medians in zip(evaluator.goals, scores.goal_medians, strict=True):
            table[f"{goal.label}_pred"] = medians
        table[PROBABILITY_COLUMN] = scores.probability.round(PROBABILITY_DECIMALS)
        return table

    def to_dict(self) -> dict[str, Any]:
        """Return the goals, best formulations, ranges, front and notes as JSON-compatible values."""
        return to_json_compatible(
            {
                "simulated": self.is_simulated,
                "goals": [goal.text for goal in self.problem.evaluator.goals],
                "best": self.table,
                "probability": self.probability,
                "ranges": self.ranges,
                "probability_in_ranges": self.probability_in_ranges,
                "front": self.front,
                "notes": self.notes,
            }
        )

    @property
    def _is_allowed(self) -> BoolArray:
        return self.search_result.scores.in_domain | self.extrapolate

    @cached_property
    def _box(self) -> FactorBox:
        return find_acceptable_box(self.problem, self.best_point, self.sweeps, self.extrapolate)


def _break_ties_by_centrality(utility: FloatArray, encoded_settings: FloatArray, is_allowed: BoolArray) -> FloatArray:
    """Among runs that are all but certain to succeed, favor those in the middle, which tolerate most variation."""
    best_utility = utility[is_allowed].max()
    if best_utility <= SATURATED_UTILITY:
        return utility
    is_tied = is_allowed & (utility > best_utility - UTILITY_TIE_TOLERANCE)
    squared_distances = ((encoded_settings - encoded_settings[is_tied].mean(axis=0)) ** 2).sum(axis=1)
    return utility + CENTRALITY_BONUS * is_tied / (1 + squared_distances)
