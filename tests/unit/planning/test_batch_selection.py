"""Greedy batch selection on one feature."""

import numpy as np

from elute.planning.batch_selection import select_batch

# A known run, two almost identical candidates, and a distant one.
FEATURES = np.array([[0.0], [3.0], [3.01], [-3.0]])
EXPECTED_IMPROVEMENT = np.array([1.0, 0.9, 0.8, 0.5])


def test_batch_without_exploration_is_ordered_by_improvement():
    assert select_batch(FEATURES, EXPECTED_IMPROVEMENT, FEATURES[:1], run_count=9, explore=0) == [0, 1, 2, 3]


def test_exploration_avoids_known_and_selected_runs():
    assert select_batch(FEATURES, EXPECTED_IMPROVEMENT, FEATURES[:1], run_count=2, explore=0.5) == [1, 3]
