"""The Pareto front between conflicting goals."""

from collections.abc import Sequence

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray, IntArray
from elute.planning.acquisition import CandidateScores
from elute.specifications.goal import Goal

# Enough to show the shape of the front in a table.
MAX_FRONT_POINTS = 25
# Goals conflict if every run is at least this many standard deviations from the best on some goal (heuristic).
MIN_CONFLICT_DEVIATIONS = 0.2
# Above 1, so that merit decreases beyond a limit even in the direction of optimization.
VIOLATION_PENALTY = 2
# Guards the division for a quantity that is the same in all runs.
TINY = 1e-300


def find_pareto_front(goals: Sequence[Goal], scores: CandidateScores, is_allowed: BoolArray) -> IntArray:
    """Return indices of non-dominated runs among `is_allowed`, ordered by the first goal; none without a conflict."""
    rows = np.flatnonzero(is_allowed)
    medians = scores.goal_medians[:, rows]
    # Shape (run_count, goal_count); 0 is the best that any run attains.
    merits = np.array(
        [
            goal.direction * values - VIOLATION_PENALTY * goal.limits.compute_violation(values)
            for goal, values in zip(goals, medians, strict=True)
        ]
    ).T
    merits = (merits - merits.max(axis=0)) / (medians.std(axis=1) + TINY)
    if len(goals) < 2 or merits.min(axis=1).max() > -MIN_CONFLICT_DEVIATIONS:
        return np.zeros(0, int)
    # In order of total merit, no run can be dominated by a later one.
    remaining = np.lexsort((-scores.expected_utility[rows], -merits.sum(axis=1)))
    non_dominated = []
    while len(remaining):
        non_dominated.append(remaining[0])
        remaining = remaining[(merits[remaining] > merits[remaining[0]]).any(axis=1)]
    front = rows[np.array(non_dominated)[np.argsort(merits[non_dominated, 0], kind="stable")]]
    return front[select_evenly_spaced_indices(len(front), MAX_FRONT_POINTS)]
