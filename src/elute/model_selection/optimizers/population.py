"""The set of evaluated points that a population-based optimizer updates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from elute.core.typing import FloatArray
from elute.model_selection.objective import Objective


@dataclass(frozen=True, kw_only=True, eq=False)
class Population:
    """Points of the unit cube with their costs. `update_if_better` modifies the arrays in place.

    Attributes
    ----------
    points
        Coordinates, of shape (member_count, dimension_count).
    costs
        Cost of each point, of shape (member_count,).
    """

    points: FloatArray
    costs: FloatArray

    @classmethod
    def sample_uniform(cls, objective: Objective, member_count: int, rng: np.random.Generator) -> Self:
        """Draw `member_count` uniform points from `rng`, and evaluate `objective` at each."""
        points = rng.random((member_count, objective.dimension_count))
        return cls(points=points, costs=np.array([objective.evaluate(point) for point in points]))

    @classmethod
    def concatenate(cls, populations: Sequence["Population"]) -> Self:
        """Return a population with the members of all `populations`, in order."""
        return cls(
            points=np.vstack([population.points for population in populations]),
            costs=np.hstack([population.costs for population in populations]),
        )

    def __len__(self) -> int:
        return len(self.costs)

    @property
    def best_cost(self) -> float:
        """The lowest cost of any member."""
        return float(self.costs.min())

    def sort_by_cost(self, max_count: int | None = None) -> "Population":
        """Return a copy in ascending order of cost, limited to the first `max_count` members."""
        order = np.argsort(self.costs, kind="stable")[:max_count]
        return Population(points=self.points[order], costs=self.costs[order])

    def update_if_better(self, member_index: int, candidate: FloatArray, objective: Objective) -> bool:
        """Replace the member at `member_index` by `candidate` if that has a strictly lower `objective`.

        The candidate is first clipped to the unit cube. Returns whether the member was replaced.
        """
        candidate = np.clip(np.nan_to_num(candidate), 0, 1)
        current_cost = float(self.costs[member_index])
        candidate_cost = objective.evaluate(candidate, current_cost)
        if candidate_cost >= current_cost:
            return False
        self.points[member_index] = candidate
        self.costs[member_index] = candidate_cost
        return True
