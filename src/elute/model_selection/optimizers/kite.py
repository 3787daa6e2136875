"""The Black-winged Kite algorithm (Wang et al., Artificial Intelligence Review 57:98, 2024).

"Attack" and "migration" are the paper's names for its local and global steps. The constants are the paper's.
"""

import numpy as np

from elute.model_selection.objective import Objective
from elute.model_selection.optimizers.population import Population

# The relative size of an attack step before it decays.
INITIAL_STEP_SIZE = 0.05
# An attack scales all coordinates equally if its uniform draw exceeds this, and otherwise each independently.
ATTACK_THRESHOLD = 0.9


def evolve_with_kite(
    objective: Objective, population: Population, iteration_count: int, rng: np.random.Generator
) -> Population:
    """Update `population` in place for `iteration_count` iterations, drawing from `rng`, and return it.

    Each iteration evaluates `objective` twice per member.
    """
    dimension_count = objective.dimension_count
    for iteration in range(1, iteration_count + 1):
        best_point = population.points[population.costs.argmin()].copy()
        step_size = INITIAL_STEP_SIZE * np.exp(-2 * (iteration / iteration_count) ** 2)
        for member_index in range(len(population)):
            # The paper's r, which both steps use.
            uniform_draw = rng.random()
            if uniform_draw > ATTACK_THRESHOLD:
                attack_direction = 1 + np.sin(uniform_draw)
            else:
                attack_direction = 2 * rng.random(dimension_count) - 1
            attack_candidate = population.points[member_index] * (1 + step_size * attack_direction)
            population.update_if_better(member_index, attack_candidate, objective)

            point = population.points[member_index]
            cauchy_noise = np.tan(np.pi * (rng.random(dimension_count) - 0.5))
            other_index = rng.integers(len(population))
            if population.costs[member_index] < population.costs[other_index]:
                migration_direction = point - best_point
            else:
                migration_direction = best_point - 2 * np.sin(uniform_draw + np.pi / 2) * point
            population.update_if_better(member_index, point + cauchy_noise * migration_direction, objective)
    return population
