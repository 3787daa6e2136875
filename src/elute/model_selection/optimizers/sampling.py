"""Optimizers without a population: random, grid and Bayesian search."""

from itertools import product
from math import prod

import numpy as np

from elute.model_selection.budget import SearchBudget
from elute.model_selection.objective import Objective


def run_random_search(objective: Objective, budget: SearchBudget, rng: np.random.Generator) -> None:
    """Evaluate `objective` at `budget.evaluation_count` uniform points from `rng`."""
    for _ in range(budget.evaluation_count):
        objective.evaluate(rng.random(objective.dimension_count), objective.best_cost)


def run_grid_search(objective: Objective, budget: SearchBudget, rng: np.random.Generator) -> None:
    """Evaluate `objective` at the cell centers of the finest regular grid within `budget`. `rng` is unused."""
    cell_counts = _choose_cell_counts(objective, budget.evaluation_count)
    axes = [(np.arange(cell_count) + 0.5) / cell_count for cell_count in cell_counts]
    for point in product(*axes):
        objective.evaluate(np.array(point), objective.best_cost)


def run_bayesian_search(objective: Objective, budget: SearchBudget, rng: np.random.Generator) -> None:
    """Minimize `objective` within `budget` by Optuna's tree-structured Parzen estimator, seeded from `rng`."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=int(rng.integers(2**31))))
    for _ in range(budget.evaluation_count):
        trial = study.ask()
        point = [trial.suggest_float(str(dimension), 0, 1) for dimension in range(objective.dimension_count)]
        # The sampler models the costs, so none is pruned.
        study.tell(trial, objective.evaluate(np.array(point)))


def _choose_cell_counts(objective: Objective, max_point_count: int) -> list[int]:
    """Return the number of grid cells along each dimension of `objective`, for at most `max_point_count` points.

    The coarsest dimension is refined first, and none beyond its number of distinct values.
    """
    cell_counts = [1] * objective.dimension_count
    max_cell_counts = objective.level_counts or [max_point_count] * objective.dimension_count
    while True:
        point_count = prod(cell_counts)
        refinable_dimensions = [
            dimension
            for dimension, cell_count in enumerate(cell_counts)
            if cell_count < max_cell_counts[dimension]
            and point_count // cell_count * (cell_count + 1) <= max_point_count
        ]
        if not refinable_dimensions:
            return cell_counts
        coarsest_dimension = min(refinable_dimensions, key=lambda dimension: cell_counts[dimension])
        cell_counts[coarsest_dimension] += 1
