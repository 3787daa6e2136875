"""The evaluation budget of a search."""

from dataclasses import dataclass

# Puma evaluates its population once at the start, and once more in each of its first three iterations.
EXTRA_POPULATION_EVALUATIONS = 4


@dataclass(frozen=True, kw_only=True)
class SearchBudget:
    """The size of a search.

    Attributes
    ----------
    iterations
        Number of iterations of a population-based optimizer.
    population
        Number of points in its population.
    """

    iterations: int = 10
    population: int = 10

    @property
    def evaluation_count(self) -> int:
        """Number of evaluations that Puma makes, which is also the limit for optimizers without a population."""
        return self.population * (self.iterations + EXTRA_POPULATION_EVALUATIONS)
