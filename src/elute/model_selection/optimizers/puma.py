"""The Puma optimizer (Abdollahzadeh et al., Cluster Computing, 2024, doi:10.1007/s10586-023-04221-5).

Each iteration runs either an exploration or an exploitation phase, whichever has the higher score. A score combines
the phase's recent improvements with a bonus for not having run. The constants and one-letter symbols are the paper's.
"""

from collections import deque
from math import inf, isfinite

import numpy as np

from elute.core.typing import FloatArray
from elute.model_selection.objective import Objective
from elute.model_selection.optimizers.population import Population

# Exploration draws six members other than the one that it updates.
EXPLORATION_SAMPLE_SIZE = 6
MIN_PUMA_POPULATION = EXPLORATION_SAMPLE_SIZE + 1
# The first iterations run both phases, to initialize their scores.
WARMUP_ITERATION_COUNT = 3
# Number of recent runs of a phase that its score takes into account.
HISTORY_LENGTH = 3
# Growth of a phase's diversity factor in each iteration that does not select it.
DIVERSITY_INCREMENT = 0.3
# Limits of the weight of the improvement rate in a score, and its decrease when the phase is not selected.
MAX_RATE_WEIGHT = 0.99
MIN_RATE_WEIGHT = 0.01
RATE_WEIGHT_DECREMENT = 0.01
# The crossover rate starts at the first value, and rises by the second if no member of the population improves.
INITIAL_CROSSOVER_RATE = 0.2
MAX_CROSSOVER_INCREASE = 0.8
# Probability that an ambush step is a short jump.
SHORT_JUMP_PROBABILITY = 0.33


class _PhaseHistory:
    """The recent performance of exploration or exploitation.

    Attributes
    ----------
    improvements
        Change of the best cost in the phase's last runs, most recent first.
    intervals
        Value of `idle_count` at the last switches between phases, most recent first.
    idle_count
        One more than the number of iterations since the phase was selected.
    diversity_factor
        Multiplier of the bonus for not having run.
    rate_weight
        Weight of `improvement_rate` in `score`; the bonus has the remainder.
    score
        The phase with the higher score runs next.
    """

    def __init__(self) -> None:
        self.improvements: deque[float] = deque(maxlen=HISTORY_LENGTH)
        self.intervals = deque([1] * HISTORY_LENGTH, maxlen=HISTORY_LENGTH)
        self.idle_count = 1
        self.diversity_factor = 0.0
        self.rate_weight = MAX_RATE_WEIGHT
        self.score = 0.0

    @property
    def improvement_rate(self) -> float:
        """The mean of the latest improvement per iteration and that over the whole history."""
        return 0.5 * self.improvements[0] / self.intervals[0] + 0.5 * sum(self.improvements) / sum(self.intervals)


class _PhaseSelector:
    """Scores the two phases, and selects the next one."""

    def __init__(self) -> None:
        self.exploration = _PhaseHistory()
        self.exploitation = _PhaseHistory()
        self._phases = (self.exploration, self.exploitation)
        self._previous_phase = self.exploration
        self._min_nonzero_improvement = inf

    def select_phase(self) -> _PhaseHistory:
        """Return the phase with the higher score; exploitation if the scores are equal."""
        return self.exploration if self.exploration.score > self.exploitation.score else self.exploitation

    def record_improvement(self, phase: _PhaseHistory, cost_before: float, cost_after: float) -> None:
        """Record that a run of `phase` changed the best cost from `cost_before` to `cost_after`."""
        improvement = abs(cost_before - cost_after) if isfinite(cost_before) and isfinite(cost_after) else 0.0
        phase.improvements.appendleft(improvement)
        if improvement:
            self._min_nonzero_improvement = min(self._min_nonzero_improvement, improvement)

    def initialize_scores(self) -> None:
        """Score both phases at the end of the warm-up, whose first improvement takes the position of the latest."""
        for phase in self._phases:
            phase.improvements.reverse()
            phase.score = 0.5 * phase.improvement_rate if phase.improvements else 0.0

    def update_scores(self, selected_phase: _PhaseHistory) -> None:
        """Score both phases after an iteration that ran `selected_phase`."""
        idle_phase = self.exploitation if selected_phase is self.exploration else self.exploration
        if selected_phase is not self._previous_phase:
            for phase in self._phases:
                phase.intervals.appendleft(phase.idle_count)
        self._previous_phase = selected_phase

        selected_phase.idle_count = 1
        selected_phase.diversity_factor = DIVERSITY_INCREMENT
        idle_phase.idle_count += 1
        idle_phase.diversity_factor += DIVERSITY_INCREMENT
        if self.exploration.score != self.exploitation.score:
            selected_phase.rate_weight = MAX_RATE_WEIGHT
            idle_phase.rate_weight = max(idle_phase.rate_weight - RATE_WEIGHT_DECREMENT, MIN_RATE_WEIGHT)

        bonus_scale = self._min_nonzero_improvement if isfinite(self._min_nonzero_improvement) else 0.0
        for phase in self._phases:
            bonus = bonus_scale * phase.diversity_factor
            phase.score = phase.rate_weight * phase.improvement_rate + (1 - phase.rate_weight) * bonus


def evolve_with_puma(
    objective: Objective, population: Population, iteration_count: int, rng: np.random.Generator
) -> Population:
    """Return the population that results from `population` after `iteration_count` iterations, drawing from `rng`.

    Each iteration evaluates `objective` once per member, or twice during the warm-up.
    """
    selector = _PhaseSelector()
    exploration_cost = exploitation_cost = population.best_cost
    for iteration in range(1, min(iteration_count, WARMUP_ITERATION_COUNT) + 1):
        explored = _run_exploration(objective, population, rng)
        exploited = _run_exploitation(objective, population, iteration / iteration_count, rng)
        selector.record_improvement(selector.exploration, exploration_cost, explored.best_cost)
        selector.record_improvement(selector.exploitation, exploitation_cost, exploited.best_cost)
        exploration_cost = explored.best_cost
        exploitation_cost = exploited.best_cost
        population = Population.concatenate([population, explored, exploited]).sort_by_cost(len(population))
    selector.initialize_scores()

    for iteration in range(WARMUP_ITERATION_COUNT + 1, iteration_count + 1):
        phase = selector.select_phase()
        cost_before = population.best_cost
        if phase is selector.exploration:
            population = _run_exploration(objective, population, rng)
        else:
            population = _run_exploitation(objective, population, iteration / iteration_count, rng)
        selector.record_improvement(phase, cost_before, population.best_cost)
        selector.update_scores(phase)
    return population


def _run_exploration(objective: Objective, population: Population, rng: np.random.Generator) -> Population:
    """Return a copy of `population` after one mutation and crossover per member, as in differential evolution."""
    population = population.sort_by_cost()
    dimension_count = objective.dimension_count
    crossover_rate = INITIAL_CROSSOVER_RATE
    for member_index in range(len(population)):
        other_indices = rng.permutation(np.delete(np.arange(len(population)), member_index))
        # The paper's points c and d cancel in its mutation formula.
        a, b, _, _, e, f = population.points[other_indices[:EXPLORATION_SAMPLE_SIZE]]
        g = 2 * rng.random() - 1
        is_random_restart = rng.random() < 0.5
        mutant = rng.random(dimension_count) if is_random_restart else a + g * (a - b) + g * ((a - b) - (e - f))

        crossover_mask = rng.random(dimension_count) <= crossover_rate
        # At least one coordinate comes from the mutant.
        crossover_mask[rng.integers(dimension_count)] = True
        candidate = np.where(crossover_mask, mutant, population.points[member_index])
        if not population.update_if_better(member_index, candidate, objective):
            crossover_rate += MAX_CROSSOVER_INCREASE / len(population)
    return population


def _run_exploitation(
    objective: Objective, population: Population, elapsed_fraction: float, rng: np.random.Generator
) -> Population:
    """Return a copy of `population` after one exploitation step per member.

    `elapsed_fraction` is the current iteration divided by the iteration count.
    """
    initial_points = population.sort_by_cost().points
    updated_population = population.sort_by_cost()
    for member_index in range(len(population)):
        candidate = _draw_exploitation_candidate(initial_points, member_index, elapsed_fraction, rng)
        updated_population.update_if_better(member_index, candidate, objective)
    return updated_population


def _draw_exploitation_candidate(
    sorted_points: FloatArray, member_index: int, elapsed_fraction: float, rng: np.random.Generator
) -> FloatArray:
    """Draw a replacement for `sorted_points[member_index]` by the paper's running, short jump or long jump formula.

    `sorted_points` is in ascending order of cost. Long jumps shrink as `elapsed_fraction` goes from 0 to 1.
    """
    member_count, dimension_count = sorted_points.shape
    point = sorted_points[member_index]
    best_point = sorted_points[0]
    other_point = sorted_points[rng.integers(member_count)]

    is_running = rng.random() < 0.5
    if is_running:
        sign = rng.choice((-1, 1))
        return (sorted_points.mean(axis=0) / member_count * other_point + sign * point) / (1 + 2 * rng.random())

    if rng.random() < SHORT_JUMP_PROBABILITY:
        return best_point + 2 * rng.random() * np.exp(rng.standard_normal(dimension_count)) * (other_point - point)

    r = 2 * rng.random() - 1
    w = rng.standard_normal(dimension_count)
    v = rng.standard_normal(dimension_count)
    point_weights = rng.standard_normal(dimension_count) * np.exp(2 - 2 * elapsed_fraction)
    best_weights = w * v**2 * np.cos(2 * rng.random() * w)
    jump = point_weights * r * point + best_weights * (1 - r) * best_point
    return 2 * rng.random() * jump / (2 * rng.random() - 1 + rng.standard_normal(dimension_count)) - best_point
