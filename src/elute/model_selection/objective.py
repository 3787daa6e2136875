"""The objective function of a search, with a record of its evaluations."""

from collections.abc import Callable, Sequence
from math import inf, isfinite

import numpy as np

from elute.core.typing import FloatArray

# Called with a point of the unit cube and a pruning threshold. If the cost of the point is not below the threshold,
# the function may stop early and return any value that is not below it either.
CostFunction = Callable[[FloatArray, float], float]


class Objective:
    """Evaluates a cost function on the unit cube, and records the best point.

    Parameters
    ----------
    cost_function
        The function to minimize.
    dimension_count
        Number of coordinates of a point.
    level_counts
        Number of distinct values along each dimension, or empty if all dimensions are continuous.

    Attributes
    ----------
    best_point
        The point with the lowest cost so far, of shape (dimension_count,). Empty before the first evaluation.
    best_cost
        Its cost.
    best_cost_history
        The value of `best_cost` after each evaluation.
    """

    def __init__(self, cost_function: CostFunction, dimension_count: int, level_counts: Sequence[int] = ()) -> None:
        self.cost_function = cost_function
        self.dimension_count = dimension_count
        self.level_counts = level_counts
        self.best_point: FloatArray = np.zeros(0)
        self.best_cost = inf
        self.best_cost_history: list[float] = []

    def evaluate(self, point: FloatArray, pruning_threshold: float = inf) -> float:
        """Return the cost of `point`, or infinity if it is not finite. It is exact if below `pruning_threshold`."""
        cost = self.cost_function(point, pruning_threshold)
        if not isfinite(cost):
            cost = inf
        if cost < self.best_cost or not self.best_cost_history:
            self.best_point = point.copy()
            self.best_cost = cost
        self.best_cost_history.append(self.best_cost)
        return cost
