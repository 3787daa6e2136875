"""Sequential Monte Carlo for a posterior whose prior is standard normal (Del Moral, Doucet and Jasra, 2006)."""

from collections.abc import Callable

import numpy as np

from elute.core.typing import FloatArray, IntArray

# The likelihood enters gradually, over this fraction of the steps. The remaining steps spread out duplicates.
TEMPERING_FRACTION = 0.6
# The particles are resampled when their effective number falls below this fraction.
MIN_EFFECTIVE_FRACTION = 0.5
# A proposal nearly redraws about √dimension coordinates, and moves the others by at most the small step. These are
# the β of the preconditioned Crank-Nicolson proposal (Cotter et al., 2013), which leaves the prior invariant.
LARGE_STEP = 0.9
MAX_SMALL_STEP = 0.35


def sample_posterior(
    compute_log_likelihood: Callable[[FloatArray], FloatArray],
    shape: tuple[int, int],
    step_count: int,
    island_count: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Return equally weighted particles from the product of a standard normal prior and a likelihood.

    Parameters
    ----------
    compute_log_likelihood
        Maps particles of the given `shape` to their log-likelihoods.
    shape
        The number of particles, and their dimension.
    step_count
        Number of Metropolis steps. Each evaluates the likelihood of all particles once.
    island_count
        Number of populations that never mix. Several keep more modes of the posterior, and one converges faster.
    rng
        Source of randomness.
    """
    particle_count, dimension = shape
    particles = rng.standard_normal(shape)
    log_likelihoods = compute_log_likelihood(particles)
    log_weights = np.zeros(particle_count)
    exponents = np.minimum(np.arange(step_count + 1) / (TEMPERING_FRACTION * step_count), 1) ** 2
    for exponent, increment in zip(exponents[1:], np.diff(exponents), strict=True):
        log_weights += increment * log_likelihoods
        for island in np.array_split(np.arange(particle_count), island_count):
            weights = np.exp(log_weights[island] - log_weights[island].max())
            weights /= weights.sum()
            is_degenerate = 1 / (weights @ weights) < MIN_EFFECTIVE_FRACTION * len(island)
            if is_degenerate or (exponent == 1 and increment > 0):
                survivors = island[resample_systematically(weights, len(island), rng.random())]
                particles[island] = particles[survivors]
                log_likelihoods[island] = log_likelihoods[survivors]
                log_weights[island] = 0

        small_steps = MAX_SMALL_STEP * rng.random((particle_count, 1))
        steps = np.where(rng.random(shape) < dimension**-0.5, LARGE_STEP, small_steps)
        proposals = np.sqrt(1 - steps**2) * particles + steps * rng.standard_normal(shape)
        proposal_likelihoods = compute_log_likelihood(proposals)
        is_accepted = -rng.exponential(size=particle_count) < exponent * (proposal_likelihoods - log_likelihoods)
        particles[is_accepted] = proposals[is_accepted]
        log_likelihoods[is_accepted] = proposal_likelihoods[is_accepted]
    return particles


def resample_systematically(weights: FloatArray, sample_count: int, offset: float = 0.5) -> IntArray:
    """Return `sample_count` ascending indices in proportion to `weights`, which sum to 1. `offset` is in [0, 1)."""
    positions = (np.arange(sample_count) + offset) / sample_count
    return np.minimum(np.searchsorted(np.cumsum(weights), positions), len(weights) - 1)
