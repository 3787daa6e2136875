"""Scores along one or two factors, with the others at the best settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray, FloatArray
from elute.planning.acquisition import REPORT_SAMPLE_COUNT, CandidateScores
from elute.planning.factor import Factor
from elute.planning.problem import PlanningProblem

# Points along a sweep, and along each side of a map. Both are odd, so that the middle of the range is included.
SWEEP_POINT_COUNT = 41
MAP_POINT_COUNT = 19
# Every pair of these is mapped, so three factors give three maps.
MAPPED_FACTOR_COUNT = 3
# Bounds the cost of a categorical factor, such as a list of materials.
MAX_SWEPT_LEVELS = 40
# A map with a smaller feasible fraction than this is almost blank.
MIN_ALLOWED_MAP_FRACTION = 0.1
# Enough for a smooth figure, since all points share their random numbers.
SLICE_SAMPLE_COUNT = REPORT_SAMPLE_COUNT // 16


@dataclass(frozen=True, kw_only=True)
class DesignSlice:
    """Settings that differ from the best only in some factors, and in what a mixture or formula ties to those.

    Attributes
    ----------
    names
        The factors that are varied.
    points, settings
        The points of the search space, and the same in the columns of the user's table.
    scores
        Their probabilities of success.
    expected_utility
        Their expected utility without shrinkage, as in the search.
    is_allowed
        Mask of the points that are feasible, and in domain unless extrapolation is allowed.
    """

    names: tuple[str, ...]
    points: FloatArray
    settings: pd.DataFrame
    scores: CandidateScores
    expected_utility: FloatArray
    is_allowed: BoolArray

    @property
    def utility_range(self) -> float:
        """The range of the expected utility over the allowed points, which measures the factors' influence."""
        return float(np.ptp(self.expected_utility[self.is_allowed])) if self.is_allowed.any() else 0.0


def compute_sweeps(problem: PlanningProblem, best_point: FloatArray, extrapolate: bool) -> list[DesignSlice]:
    """Return a slice along each free factor through `best_point`, the most influential first."""
    grids = [
        {index: _get_factor_values(factor, best_point[index], SWEEP_POINT_COUNT)}
        for index, factor in enumerate(problem.space.factors)
        if factor.is_free
    ]
    sweeps = _score_slices(problem, best_point, grids, extrapolate=extrapolate, round_to_steps=True)
    return sorted(sweeps, key=lambda sweep: -sweep.utility_range)


def compute_maps(
    problem: PlanningProblem, best_point: FloatArray, sweeps: Sequence[DesignSlice], extrapolate: bool
) -> list[DesignSlice]:
    """Return a slice over each pair of the first continuous factors of `sweeps`."""
    factors = problem.space.factors
    swept_indices = [problem.space.factor_indices[sweep.names[0]] for sweep in sweeps]
    mapped_indices = [index for index in swept_indices if factors[index].is_continuous][:MAPPED_FACTOR_COUNT]
    grids = []
    for pair in combinations(mapped_indices, 2):
        axes = [_get_factor_values(factors[index], best_point[index], MAP_POINT_COUNT) for index in pair]
        grids.append({index: values.ravel() for index, values in zip(pair, np.meshgrid(*axes), strict=True)})
    maps = _score_slices(problem, best_point, grids, extrapolate=extrapolate, round_to_steps=False)
    return [design_slice for design_slice in maps if design_slice.is_allowed.mean() > MIN_ALLOWED_MAP_FRACTION]


def _get_factor_values(factor: Factor, best_value: float, point_count: int) -> FloatArray:
    """Return up to `point_count` values across a continuous `factor`, or levels that include `best_value`."""
    if factor.levels is not None:
        return np.union1d(select_evenly_spaced_indices(len(factor.levels), MAX_SWEPT_LEVELS), [best_value])
    values = factor.scale_from_unit(np.linspace(0, 1, point_count))
    # Each pulse schedule needs its own integration, so a factor with fewer steps than points keeps to its steps.
    if factor.upper - factor.lower < point_count * factor.step:
        return np.unique(factor.round_to_step(values))
    return values


def _score_slices(
    problem: PlanningProblem,
    best_point: FloatArray,
    grids: Sequence[Mapping[int, FloatArray]],
    *,
    extrapolate: bool,
    round_to_steps: bool,
) -> list[DesignSlice]:
    """Score all `grids` in one batch. Each maps the indices of some factors to their values at its points."""
    if not grids:
        return []
    space = problem.space
    repaired_grids = []
    for grid in grids:
        values = np.column_stack(list(grid.values()))
        points = np.tile(best_point, (len(values), 1))
        points[:, list(grid)] = values
        repaired_grids.append(space.repair_points(points, grid, round_to_steps=round_to_steps))
    # An infeasible point may not be finite, so the best point is scored in its place.
    scored_points = [np.where(is_feasible[:, None], points, best_point) for points, is_feasible in repaired_grids]
    runs = problem.build_runs(np.vstack(scored_points))
    scores = problem.evaluator.score_candidates(runs, SLICE_SAMPLE_COUNT)
    expected_utility = problem.evaluator.without_shrinkage.score_candidates(runs).expected_utility
    slices = []
    start = 0
    for grid, (points, is_feasible) in zip(grids, repaired_grids, strict=True):
        rows = np.arange(start, start + len(points))
        start += len(points)
        slices.append(
            DesignSlice(
                names=tuple(space.factors[index].name for index in grid),
                points=points,
                settings=space.build_settings_table(points),
                scores=scores[rows],
                expected_utility=expected_utility[rows],
                is_allowed=is_feasible & (scores.in_domain[rows] | extrapolate),
            )
        )
    return slices
