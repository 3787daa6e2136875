"""Ranges of the factors within which a run is nearly as good as the best one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elute.core.typing import BoolArray, FloatArray
from elute.data.traces import format_row_labels
from elute.planning.problem import PlanningProblem
from elute.planning.search_space import SearchSpace
from elute.planning.slices import DesignSlice

# A point is acceptable with this fraction of the best point's expected utility, and a box with this fraction of
# acceptable points. Both are conventions, which the report states.
MIN_RELATIVE_UTILITY = 0.85
MIN_ACCEPTABLE_FRACTION = 0.9
# The box of the one-factor ranges is shrunk about the best point by each of these in turn, until it is acceptable.
BOX_SCALES = (1.0, 0.8, 0.6, 0.45, 0.3, 0.15)
# Points that test a box. With a mixture, many random points leave the box when they are scaled to its total.
BOX_POINT_COUNT = 100
MIXTURE_OVERSAMPLING = 4
# Removes the rounding error of sums from the displayed bounds.
BOUND_DECIMALS = 9


@dataclass(frozen=True, kw_only=True)
class FactorBox:
    """A box in the search space.

    Attributes
    ----------
    lower, upper : ndarray of shape (factor_count,)
        Its bounds.
    points : ndarray of shape (point_count, factor_count)
        The best point, followed by a uniform sample of feasible points in the box.
    min_utility
        The expected utility from which a point is acceptable.
    """

    lower: FloatArray
    upper: FloatArray
    points: FloatArray
    min_utility: float


def find_acceptable_box(
    problem: PlanningProblem, best_point: FloatArray, sweeps: Sequence[DesignSlice], extrapolate: bool
) -> FactorBox:
    """Return the largest scaled box of the one-factor ranges in `sweeps` that is acceptable, or else `best_point`."""
    space = problem.space
    evaluator = problem.evaluator.without_shrinkage
    best_utility = evaluator.score_candidates(problem.build_runs(best_point[None])).expected_utility[0]
    min_utility = MIN_RELATIVE_UTILITY * best_utility
    sweep_bounds = _find_sweep_bounds(space, best_point, sweeps, min_utility)
    sample_count = BOX_POINT_COUNT * (MIXTURE_OVERSAMPLING if space.mixtures else 1)
    rng = np.random.default_rng(0)
    for scale in BOX_SCALES:
        lower, upper = _make_bounds_feasible(space, best_point + scale * (sweep_bounds - best_point))
        points = space.select_feasible_points(rng.uniform(lower, upper, (sample_count, len(lower))))
        is_inside = ((points >= lower) & (points <= upper)).all(axis=1)
        points = np.vstack([best_point, points[is_inside][:BOX_POINT_COUNT]])
        scores = evaluator.score_candidates(problem.build_runs(points))
        is_acceptable = (scores.expected_utility >= min_utility) & (scores.in_domain | extrapolate)
        if is_acceptable.mean() >= MIN_ACCEPTABLE_FRACTION:
            return FactorBox(lower=lower, upper=upper, points=points, min_utility=min_utility)
    return FactorBox(lower=best_point, upper=best_point, points=best_point[None], min_utility=min_utility)


def tabulate_ranges(
    space: SearchSpace, box: FactorBox, sweeps: Sequence[DesignSlice], best_settings: pd.DataFrame
) -> pd.DataFrame:
    """Return one row for each of `sweeps`: its range in `box` or, for a category, the other acceptable levels."""
    best_point = box.points[0]
    rows = []
    for sweep in sweeps:
        name = sweep.names[0]
        index = space.factor_indices[name]
        row = {"factor": name, "best": best_settings[name][0]}
        if space.factors[index].is_continuous:
            row |= {"low": box.lower[index], "high": box.upper[index]}
        else:
            is_alternative = _is_acceptable(sweep, box.min_utility) & (sweep.points[:, index] != best_point[index])
            row["also"] = ", ".join(dict.fromkeys(format_row_labels(sweep.settings[[name]][is_alternative])))
        rows.append(row)
    return pd.DataFrame(rows).reindex(columns=["factor", "best", "low", "high", "also"])


def _is_acceptable(sweep: DesignSlice, min_utility: float) -> BoolArray:
    return sweep.is_allowed & (sweep.expected_utility >= min_utility)


def _find_sweep_bounds(
    space: SearchSpace, best_point: FloatArray, sweeps: Sequence[DesignSlice], min_utility: float
) -> FloatArray:
    """Return rows of lower and upper bounds: each continuous factor's acceptable interval around `best_point`."""
    bounds = np.array([best_point, best_point])
    for sweep in sweeps:
        index = space.factor_indices[sweep.names[0]]
        if not space.factors[index].is_continuous:
            continue
        values = sweep.points[:, index]
        best_value = best_point[index]
        rejected = values[~_is_acceptable(sweep, min_utility)]
        rejected_below = rejected[rejected < best_value].max(initial=-np.inf)
        rejected_above = rejected[rejected > best_value].min(initial=np.inf)
        interval = values[(values > rejected_below) & (values < rejected_above)]
        bounds[:, index] = interval.min(initial=best_value), interval.max(initial=best_value)
    return bounds


def _make_bounds_feasible(space: SearchSpace, bounds: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Round the rows of `bounds` to the factors' steps, and narrow each component to what the others can offset."""
    lower, upper = np.column_stack(
        [factor.round_to_step(factor_bounds) for factor, factor_bounds in zip(space.factors, bounds.T, strict=True)]
    )
    for mixture in space.mixtures:
        indices = space.get_component_indices(mixture)
        minima = mixture.min_total - upper[indices].sum() + upper[indices]
        maxima = mixture.max_total - lower[indices].sum() + lower[indices]
        lower[indices], upper[indices] = np.clip([minima, maxima], lower[indices], upper[indices]).round(BOUND_DECIMALS)
    return lower, upper
