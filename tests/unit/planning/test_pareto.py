"""The Pareto front of candidates with known medians."""

from types import SimpleNamespace

import numpy as np

from elute.planning.pareto import MAX_FRONT_POINTS, find_pareto_front


def find_front(medians, directions=(1, 1), excluded_rows=()):
    """Return the front of `medians`, of shape (run_count, 2), for goals without limits."""
    limits = SimpleNamespace(compute_violation=np.zeros_like)
    goals = [SimpleNamespace(direction=direction, limits=limits) for direction in directions]
    scores = SimpleNamespace(goal_medians=np.array(medians, float).T, expected_utility=np.zeros(len(medians)))
    return find_pareto_front(goals, scores, ~np.isin(np.arange(len(medians)), excluded_rows)).tolist()


def test_front_omits_dominated_runs_and_is_ordered_by_first_goal():
    assert find_front([(3, 0), (1, 1), (0, 3), (2, 2)]) == [2, 3, 0]


def test_excluded_run_dominates_no_other():
    assert find_front([(9, 9), (0, 3), (3, 0)], excluded_rows=[0]) == [1, 2]


def test_front_is_empty_without_conflict():
    assert find_front([(0, 3), (3, 0)], directions=(1, -1)) == []


def test_front_size_is_limited():
    assert len(find_front([(index, -index) for index in range(100)])) == MAX_FRONT_POINTS
