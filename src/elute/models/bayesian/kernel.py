"""The covariance function of the Gaussian process, and the prior of its hyperparameters.

The kernel is a constant plus a weighted sum of the `KernelComponent`s. Each factor has a relevance that all components
share, so a factor with a main effect is also likelier to have curvature and interactions (effect heredity). The
linear, square and interaction components alone are the classical quadratic response surface.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from statistics import NormalDist
from typing import Self

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.models.bayesian.inputs import PairTerms


class KernelComponent(IntEnum):
    """The columns of `Hyperparameters.amplitudes`. Model files depend on the order."""

    LINEAR = 0
    SQUARE = 1
    INTERACTION = 2
    # Matérn 5/2, and the exponential kernel of the L1 distance, which follows steps as a forest does.
    SMOOTH = 3
    ROUGH = 4
    # Errors that a group, a formulation under all test conditions, or the replicates of one run share.
    GROUP = 5
    FORMULATION = 6
    RUN = 7
    NOISE = 8


# Large against the other components, which sum to 1, so that the prior of the mean is flat.
CONSTANT_VARIANCE = 100.0
# Keeps the covariance matrix positive definite.
MIN_NOISE_VARIANCE = 1e-5
# However many factors there are, the prior expects at most this many to be active.
MAX_EXPECTED_ACTIVE_COUNT = 15
# The noise variance of an outlying run is multiplied by this.
OUTLIER_NOISE_FACTOR = 30.0
# Coordinates of a particle for each factor: its activity, its relevance, and deviations for its slope and its square.
COORDINATES_PER_FACTOR = 4


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """The kernels of several particles. The first axis of each array runs over the particles.

    Attributes
    ----------
    relevances, linear_relevances, square_relevances : ndarray of shape (particle_count, factor_count)
        The share of each factor: in general, in the linear component, and in the square component. Rows sum to 1.
    amplitudes : ndarray of shape (particle_count, len(KernelComponent))
        The share of each component in the overall variance.
    length_scales : ndarray of shape (particle_count, 1)
        In standard deviations of the descriptors.
    noise_factors : ndarray of shape (particle_count, run_count)
        1, or `OUTLIER_NOISE_FACTOR` for a training run that the particle takes for an outlier.
    """

    relevances: FloatArray
    linear_relevances: FloatArray
    square_relevances: FloatArray
    amplitudes: FloatArray
    length_scales: FloatArray
    noise_factors: FloatArray

    @property
    def noise_variances(self) -> FloatArray:
        """The variance between replicates, for each particle."""
        return self.amplitudes[:, KernelComponent.NOISE] + MIN_NOISE_VARIANCE

    def compute_run_noise(self, replicate_counts: IntArray) -> FloatArray:
        """Return the noise variance of the mean of each run, which has `replicate_counts` measurements."""
        return self.noise_variances[:, None] * self.noise_factors / replicate_counts

    def compute_kernel(self, terms: PairTerms) -> FloatArray:
        """Return the covariance without noise of each pair in `terms`, of shape (particle_count, pair_count)."""
        linear, square, interaction, smooth, rough = self.amplitudes.T[: KernelComponent.GROUP, :, None]
        relevances = self.relevances
        kernel = (linear * self.linear_relevances) @ terms.products
        kernel += (square * self.square_relevances) @ terms.square_products
        kernel += self.amplitudes[:, KernelComponent.GROUP : KernelComponent.NOISE] @ terms.identities
        # The square of a linear kernel, without the products of a factor with itself.
        interaction_weights = np.sqrt(2 * interaction) * relevances
        kernel += (interaction_weights @ terms.products) ** 2
        kernel -= interaction_weights**2 @ terms.products**2
        distances = np.sqrt((5 * relevances / self.length_scales**2) @ terms.squared_distances)
        kernel += smooth * np.exp(-distances) * (1 + distances * (1 + distances / 3))
        kernel += rough * np.exp((-relevances / self.length_scales) @ terms.distances)
        kernel += CONSTANT_VARIANCE
        return kernel


@dataclass(frozen=True, kw_only=True)
class KernelPrior:
    """A prior of the hyperparameters, as a function of standard normal coordinates.

    Attributes
    ----------
    log_amplitudes
        The logarithm of each component's median amplitude, before the amplitudes are normalized to sum to 1.
    amplitude_sd
        The SD of those logarithms.
    inactive_probability
        The probability that a factor has no effect. If that leaves none, all are equally active.
    null_probability
        The probability that the target is only noise.
    relevance_sd, deviation_sd
        The SD of the logarithm of a relevance, and of the deviations from it for the slope and the square.
    log_length_scale, length_scale_sd
        The mean and SD of the logarithm of the length scale.
    outlier_probability
        The probability that a run is an outlier.
    """

    log_amplitudes: Mapping[KernelComponent, float]
    amplitude_sd: float
    inactive_probability: float = 0.35
    null_probability: float = 0.01
    relevance_sd: float = 1.0
    deviation_sd: float = 1.0
    log_length_scale: float = 0.4
    length_scale_sd: float = 0.6
    outlier_probability: float = 0.05

    def get_dimension(self, factor_count: int, run_count: int) -> int:
        """Return the number of coordinates of a particle."""
        return COORDINATES_PER_FACTOR * factor_count + len(KernelComponent) + 2 + run_count

    def restrict_to(self, terms: PairTerms, *, has_nested_groups: bool) -> Self:
        """Return a copy without the components that vanish, or repeat the next one, on the training pairs `terms`."""
        _, formulation_pairs, run_pairs = terms.identities.sum(axis=1)
        is_redundant = {
            KernelComponent.SQUARE: not terms.square_products.any(),
            KernelComponent.INTERACTION: len(terms.products) == 1,
            KernelComponent.GROUP: not has_nested_groups,
            KernelComponent.FORMULATION: formulation_pairs == run_pairs,
        }
        log_amplitudes = {
            component: -np.inf if is_redundant.get(component) else log_amplitude
            for component, log_amplitude in self.log_amplitudes.items()
        }
        return replace(self, log_amplitudes=log_amplitudes)

    def convert_particles(self, particles: FloatArray, factor_count: int) -> Hyperparameters:
        """Return the hyperparameters at the coordinates `particles`, of shape (particle_count, dimension)."""
        factor_end = COORDINATES_PER_FACTOR * factor_count
        amplitude_end = factor_end + len(KernelComponent)
        factor_coordinates = particles[:, :factor_end].reshape(len(particles), COORDINATES_PER_FACTOR, factor_count)
        activities, log_relevances, slope_deviations, square_deviations = factor_coordinates.transpose(1, 0, 2)
        inactive_probability = max(self.inactive_probability, 1 - MAX_EXPECTED_ACTIVE_COUNT / factor_count)
        is_active = activities > NormalDist().inv_cdf(inactive_probability)
        relevances = np.exp(self.relevance_sd * log_relevances) * (is_active | ~is_active.any(axis=1, keepdims=True))
        log_amplitudes = np.array([self.log_amplitudes[component] for component in KernelComponent])
        is_outlier = particles[:, amplitude_end + 2 :] < NormalDist().inv_cdf(self.outlier_probability)
        amplitudes = np.exp(log_amplitudes + self.amplitude_sd * particles[:, factor_end:amplitude_end])
        is_null = particles[:, amplitude_end + 1] < NormalDist().inv_cdf(self.null_probability)
        amplitudes[is_null, : KernelComponent.GROUP] = 0
        return Hyperparameters(
            relevances=_normalize_rows(relevances),
            linear_relevances=_normalize_rows(relevances * np.exp(self.deviation_sd * slope_deviations)),
            square_relevances=_normalize_rows(relevances * np.exp(self.deviation_sd * square_deviations)),
            amplitudes=_normalize_rows(amplitudes),
            length_scales=np.exp(self.log_length_scale + self.length_scale_sd * particles[:, [amplitude_end]]),
            noise_factors=np.where(is_outlier, OUTLIER_NOISE_FACTOR, 1.0),
        )


def _normalize_rows(values: FloatArray) -> FloatArray:
    return values / values.sum(axis=1, keepdims=True)


# The values were set on simulated experiments and on development splits of public studies; see docs/benchmarks.md.
SCALAR_PRIOR = KernelPrior(
    log_amplitudes={
        KernelComponent.LINEAR: 0.0,
        KernelComponent.SQUARE: -1.0,
        KernelComponent.INTERACTION: -1.0,
        KernelComponent.SMOOTH: -0.5,
        KernelComponent.ROUGH: -1.5,
        KernelComponent.GROUP: -1.0,
        KernelComponent.FORMULATION: -2.5,
        KernelComponent.RUN: -3.3,
        KernelComponent.NOISE: -2.5,
    },
    amplitude_sd=2.0,
)
# Studies of curves are rarely designed to estimate curvature, and a polynomial extrapolates a curve badly.
CURVE_PRIOR = KernelPrior(
    log_amplitudes={
        **SCALAR_PRIOR.log_amplitudes,
        KernelComponent.SQUARE: -5.0,
        KernelComponent.INTERACTION: -5.0,
        KernelComponent.ROUGH: -4.0,
        KernelComponent.RUN: -4.0,
        KernelComponent.NOISE: -2.9,
    },
    amplitude_sd=1.5,
    log_length_scale=0.6,
    null_probability=0.2,
    outlier_probability=0.005,
)
