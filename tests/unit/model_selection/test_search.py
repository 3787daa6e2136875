"""The optimizers, on functions with a known minimum."""

import numpy as np
import pytest

from elute.core.exceptions import EluteError
from elute.model_selection.budget import EXTRA_POPULATION_EVALUATIONS, SearchBudget
from elute.model_selection.search import OPTIMIZERS, minimize_cost, parse_budget, parse_optimizer_name

DIMENSION_COUNT = 7
OPTIMUM = np.linspace(0.2, 0.8, DIMENSION_COUNT)
SEEDS = range(3)


def compute_sphere_cost(point, pruning_threshold):
    return ((point - OPTIMUM) ** 2).sum()


def compute_rastrigin_cost(point, pruning_threshold):
    return (25 * (point - OPTIMUM) ** 2 + 1 - np.cos(10 * np.pi * (point - OPTIMUM))).sum()


@pytest.mark.slow
@pytest.mark.parametrize("cost_function", [compute_sphere_cost, compute_rastrigin_cost])
@pytest.mark.parametrize(
    ("optimizer_name", "iterations", "population"),
    [("puma", 50, 20), ("kite", 50, 20), ("kite-puma", 50, 20), ("bayesian", 6, 10)],
)
def test_optimizer_beats_random_search_with_equal_budget(optimizer_name, iterations, population, cost_function):
    budget = SearchBudget(iterations=iterations, population=population)
    searches = [minimize_cost(optimizer_name, cost_function, DIMENSION_COUNT, budget, seed) for seed in SEEDS]
    evaluation_count = len(searches[0].best_cost_history)
    equal_budget = SearchBudget(iterations=evaluation_count - EXTRA_POPULATION_EVALUATIONS, population=1)
    random_costs = [
        minimize_cost("random", cost_function, DIMENSION_COUNT, equal_budget, seed).best_cost for seed in SEEDS
    ]
    assert np.median([search.best_cost for search in searches]) < np.median(random_costs)


@pytest.mark.parametrize(
    ("optimizer_name", "expected_evaluation_count", "max_cost"),
    [("kite", 30 + 60 * 100, 2e-3), ("puma", 30 * 104, 1e-4)],
)
def test_optimizer_matches_published_evaluation_count_and_minimum(optimizer_name, expected_evaluation_count, max_cost):
    budget = SearchBudget(iterations=100, population=30)
    search = minimize_cost(optimizer_name, compute_sphere_cost, DIMENSION_COUNT, budget, seed=0)
    assert len(search.best_cost_history) == expected_evaluation_count
    assert search.best_cost < max_cost


@pytest.mark.parametrize("optimizer_name", OPTIMIZERS)
def test_optimizer_is_deterministic_stays_in_unit_cube_and_avoids_nan(optimizer_name):
    def compute_cost(point, pruning_threshold):
        assert point.min() >= 0
        assert point.max() <= 1
        return np.nan if point[0] > 0.5 else point[1]

    budget = SearchBudget(iterations=5, population=7)
    first_search = minimize_cost(optimizer_name, compute_cost, 2, budget, seed=3)
    second_search = minimize_cost(optimizer_name, compute_cost, 2, budget, seed=3)
    assert first_search.best_point[0] <= 0.5
    assert first_search.best_cost_history == second_search.best_cost_history


def test_grid_search_evaluates_each_combination_of_levels_once():
    search = minimize_cost("grid", lambda point, _: point.sum(), 2, SearchBudget(), seed=0, level_counts=[2, 3])
    assert len(search.best_cost_history) == 6


@pytest.mark.parametrize(("name", "expected"), [(" Puma", "puma"), ("kite+puma", "kite-puma"), ("optuna", "bayesian")])
def test_parse_optimizer_name_accepts_alias(name, expected):
    assert parse_optimizer_name(name) == expected


@pytest.mark.parametrize(("iterations", "population"), [(0, None), (None, 6), (10_000, 1_000)])
def test_parse_budget_error_names_both_parameters(iterations, population):
    with pytest.raises(EluteError) as error:
        parse_budget(iterations, population, "puma")
    assert error.value.parameters == ("iterations", "population")
