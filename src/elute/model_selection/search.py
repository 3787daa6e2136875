"""The registry of optimizers, and the parsing of the parameters that select and size a search."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.model_selection.budget import SearchBudget
from elute.model_selection.objective import CostFunction, Objective
from elute.model_selection.optimizers.kite import evolve_with_kite
from elute.model_selection.optimizers.population import Population
from elute.model_selection.optimizers.puma import MIN_PUMA_POPULATION, evolve_with_puma
from elute.model_selection.optimizers.sampling import run_bayesian_search, run_grid_search, run_random_search

# Heuristic: a larger budget is taken to be a typing error, since each evaluation may fit several models.
MAX_EVALUATION_COUNT = 1_000_000
# The kite compares each member with a random member, which needs at least two.
MIN_POPULATION = 2

# An optimizer returns nothing; the objective records the best point.
Optimizer = Callable[[Objective, SearchBudget, np.random.Generator], None]


def _run_puma_search(objective: Objective, budget: SearchBudget, rng: np.random.Generator) -> None:
    population = Population.sample_uniform(objective, budget.population, rng)
    evolve_with_puma(objective, population, budget.iterations, rng)


def _run_kite_search(objective: Objective, budget: SearchBudget, rng: np.random.Generator) -> None:
    population = Population.sample_uniform(objective, budget.population, rng)
    evolve_with_kite(objective, population, budget.iterations, rng)


def _run_kite_puma_search(objective: Objective, budget: SearchBudget, rng: np.random.Generator) -> None:
    """Run the kite and then Puma on one population, each with half of the evaluations in `budget`."""
    population = Population.sample_uniform(objective, budget.population, rng)
    # An iteration of the kite makes twice as many evaluations as one of Puma.
    population = evolve_with_kite(objective, population, ceil(budget.iterations / 4), rng)
    evolve_with_puma(objective, population, ceil(budget.iterations / 2), rng)


# The keys are the documented values of the `tune` parameter.
OPTIMIZERS: dict[str, Optimizer] = {
    "puma": _run_puma_search,
    "kite": _run_kite_search,
    "kite-puma": _run_kite_puma_search,
    "grid": run_grid_search,
    "random": run_random_search,
    "bayesian": run_bayesian_search,
}
_ALIASES = {"optuna": "bayesian", "bayes": "bayesian", "sequential": "kite-puma", "kite-then-puma": "kite-puma"}


def minimize_cost(
    optimizer_name: str,
    cost_function: CostFunction,
    dimension_count: int,
    budget: SearchBudget,
    seed: int,
    level_counts: Sequence[int] = (),
) -> Objective:
    """Minimize a function over the unit cube.

    Parameters
    ----------
    optimizer_name
        A key of `OPTIMIZERS`.
    cost_function
        Called with a point and a pruning threshold; see `CostFunction`.
    dimension_count
        Number of coordinates of a point.
    budget
        Iteration count and population size.
    seed
        Seed of the optimizer.
    level_counts
        Number of distinct values along each dimension, which limits a grid search. Empty if all are continuous.

    Returns
    -------
    Objective
        The record of the search, with its best point and cost.
    """
    objective = Objective(cost_function, dimension_count, level_counts)
    OPTIMIZERS[optimizer_name](objective, budget, np.random.default_rng(seed))
    return objective


def parse_optimizer_name(name: str) -> str:
    """Return the key of `OPTIMIZERS` for `name`, the value of the `tune` parameter, or raise `EluteError`."""
    normalized_name = name.strip().casefold().replace("+", "-").replace("_", "-")
    optimizer_name = _ALIASES.get(normalized_name, normalized_name)
    if optimizer_name not in OPTIMIZERS:
        raise EluteError(f"There is no search '{name}' for `tune`. {suggest_choice(name, OPTIMIZERS)}")
    return optimizer_name


def parse_budget(iterations: int | None, population: int | None, optimizer_name: str) -> SearchBudget:
    """Return the budget for the parameters `iterations` and `population`, with the default for None.

    Raises
    ------
    EluteError
        If the budget is too small for the optimizer `optimizer_name`, or exceeds `MAX_EVALUATION_COUNT`.
    """
    default_budget = SearchBudget()
    budget = SearchBudget(
        iterations=default_budget.iterations if iterations is None else int(iterations),
        population=default_budget.population if population is None else int(population),
    )
    min_population = MIN_PUMA_POPULATION if "puma" in optimizer_name else MIN_POPULATION
    if budget.iterations < 1 or budget.population < min_population:
        raise EluteError(
            f"`iterations` must be at least 1 and `population` at least {min_population}; "
            f"got {budget.iterations} and {budget.population}."
        )
    if budget.evaluation_count > MAX_EVALUATION_COUNT:
        raise EluteError(
            f"`iterations` times `population` must stay under {MAX_EVALUATION_COUNT:,}; "
            f"got {budget.iterations:,} and {budget.population:,}."
        )
    return budget
