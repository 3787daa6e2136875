"""A Gaussian process with a sample of hyperparameters, and the predictions that each of them gives.

The overall variance has a conjugate prior and is integrated out, so predictions have Student's t distribution.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from elute.core.arrays import split_into_slices
from elute.core.grouping import find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.models.bayesian.inputs import Inputs, InputSpace
from elute.models.bayesian.kernel import Hyperparameters, KernelPrior
from elute.models.bayesian.sampler import sample_posterior

# On simulated designs, three times as many steps lower the error by under 2%.
PARTICLE_COUNT = 48
STEP_COUNT = 24
# With more factors than this, the posterior has many modes. The particles then form several islands, and the steps
# increase with the number of factors, by at most the given multiple.
MAX_UNIMODAL_FACTOR_COUNT = 8
MULTIMODAL_ISLAND_COUNT = 8
MAX_STEP_MULTIPLE = 2.0
# The prior of the overall variance counts as this many observations.
VARIANCE_PRIOR_WEIGHT = 1.0
# Stands on the diagonal below the responses, which border the covariance matrix. Any value that keeps the matrix
# positive definite gives the same whitened responses.
BORDER_DIAGONAL = 1e30
# Kernel values that are held at a time, so that they stay in the CPU cache.
KERNEL_BATCH_SIZE = 100_000


@dataclass(frozen=True, kw_only=True)
class Responses:
    """What the likelihood needs of the measurements, on each of several candidate scales.

    Attributes
    ----------
    run_means : ndarray of shape (scale_count, run_count, output_count)
        The centered mean of each run's replicates. The outputs' variances are added, so they must be weighted already.
    replicate_squares : ndarray of shape (scale_count,)
        Sum of the squared deviations of the replicates from `run_means`.
    prior_variances, log_priors : ndarray of shape (scale_count,)
        Prior estimate of the overall variance, and the logarithm of the prior probability of the scale.
    effective_output_count
        The number of independent responses that the outputs of one run count as.
    """

    run_means: FloatArray
    replicate_squares: FloatArray
    prior_variances: FloatArray
    log_priors: FloatArray
    effective_output_count: float = 1.0


class KernelWeights(NamedTuple):
    """The predictions of each particle.

    Attributes
    ----------
    weights : ndarray of shape (particle_count, row_count, run_count)
        The weight of each training run in the predicted mean.
    variances : ndarray of shape (particle_count, row_count)
        The squared scale of a new measurement.
    """

    weights: FloatArray
    variances: FloatArray


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """The training runs, with equally weighted particles of the hyperparameters.

    Attributes
    ----------
    space, runs
        The encoding, and the distinct training inputs.
    replicate_counts : ndarray of shape (run_count,)
        The number of measurements of each run.
    hyperparameters
        The kernel of each particle.
    scale_index, variances : ndarray of shape (particle_count,)
        Each particle's scale of the response, and its estimate of the overall variance on that scale.
    degrees_of_freedom
        Of the predictive t distribution.
    """

    space: InputSpace
    runs: Inputs
    replicate_counts: IntArray
    hyperparameters: Hyperparameters
    scale_index: IntArray
    variances: FloatArray
    degrees_of_freedom: float

    def __post_init__(self) -> None:
        if not (self.degrees_of_freedom >= 1 and (self.variances > 0).all() and (self.replicate_counts > 0).all()):
            raise ValueError("its posterior has a variance or count that is not positive")

    @classmethod
    def fit(
        cls,
        space: InputSpace,
        inputs: Inputs,
        responses: Responses,
        prior: KernelPrior,
        seed: int,
        *,
        particle_count: int = PARTICLE_COUNT,
        step_count: int = STEP_COUNT,
    ) -> Self:
        """Sample the hyperparameters for the measurements at `inputs`, whose runs have the `responses`."""
        rng = np.random.default_rng(seed)
        island_count = 1
        if space.factor_count > MAX_UNIMODAL_FACTOR_COUNT:
            island_count = MULTIMODAL_ISLAND_COUNT
            step_count = round(step_count * min(space.factor_count / MAX_UNIMODAL_FACTOR_COUNT, MAX_STEP_MULTIPLE))
        run_index = inputs.find_runs()
        runs = inputs.select_rows(find_first_rows(run_index))
        likelihood = _Likelihood(space, runs, np.bincount(run_index), responses, prior, particle_count)
        particles = sample_posterior(
            likelihood.compute_marginal, (particle_count, likelihood.dimension), step_count, island_count, rng
        )
        hyperparameters = likelihood.convert_particles(particles)
        log_posteriors, variances = likelihood.evaluate_scales(hyperparameters)
        scale_index = np.argmax(log_posteriors + rng.gumbel(size=log_posteriors.shape), axis=1)
        return cls(
            space=space,
            runs=runs,
            replicate_counts=np.bincount(run_index),
            hyperparameters=hyperparameters,
            scale_index=scale_index,
            variances=variances[np.arange(particle_count), scale_index],
            degrees_of_freedom=likelihood.degrees_of_freedom,
        )

    @cached_property
    def precisions(self) -> FloatArray:
        """The inverse covariance matrix of the run means, of shape (particle_count, run_count, run_count)."""
        covariances = self._compute_covariances(self.runs, self.runs)
        diagonal = np.arange(len(self.runs))
        covariances[:, diagonal, diagonal] += self.hyperparameters.compute_run_noise(self.replicate_counts)
        return np.linalg.inv(covariances)

    def split_rows(self, row_count: int) -> list[slice]:
        """Split `row_count` rows into batches whose covariances with the runs fit in the CPU cache."""
        return split_into_slices(row_count, KERNEL_BATCH_SIZE // (len(self.variances) * len(self.runs)))

    def predict(self, inputs: Inputs) -> KernelWeights:
        """Return each particle's weights of the training runs, and its predictive variance, at `inputs`."""
        covariances = self._compute_covariances(inputs, self.runs)
        weights = covariances @ self.precisions
        prior_variances = self.hyperparameters.compute_kernel(self.space.compute_own_terms(inputs))
        latent_variances = np.maximum(prior_variances - np.einsum("prn,prn->pr", weights, covariances), 0)
        variances = (latent_variances + self.hyperparameters.noise_variances[:, None]) * self.variances[:, None]
        return KernelWeights(weights=weights, variances=variances)

    def predict_means(self, inputs: Inputs, coefficients: FloatArray) -> FloatArray:
        """Return each particle's mean at `inputs`. `coefficients` are `precisions` times the responses."""
        return self._compute_covariances(inputs, self.runs) @ coefficients

    def predict_covariances(self, first: Inputs, second: Inputs) -> FloatArray:
        """Return the mean posterior covariance of measurements at `first` with other measurements at `second`."""
        explained = self.predict(first).weights @ self._compute_covariances(self.runs, second)
        return np.mean((self._compute_covariances(first, second) - explained) * self.variances[:, None, None], axis=0)

    def _compute_covariances(self, first: Inputs, second: Inputs) -> FloatArray:
        kernel = self.hyperparameters.compute_kernel(self.space.compute_crossed_terms(first, second))
        return kernel.reshape(-1, len(first), len(second))


class _Likelihood:
    """The marginal likelihood of `responses` at `runs`, for `particle_count` particles at a time."""

    def __init__(
        self,
        space: InputSpace,
        runs: Inputs,
        replicate_counts: IntArray,
        responses: Responses,
        prior: KernelPrior,
        particle_count: int,
    ) -> None:
        run_count = len(runs)
        first_rows, second_rows = np.tril_indices(run_count)
        self._terms = space.compute_paired_terms(runs.select_rows(first_rows), runs.select_rows(second_rows))
        self._prior = prior.restrict_to(self._terms, has_nested_groups=space.has_nested_groups)
        self._factor_count = space.factor_count
        self._replicate_counts = replicate_counts
        self._responses = responses
        self.dimension = prior.get_dimension(space.factor_count, run_count)
        observation_count = int(replicate_counts.sum())
        self._replicate_count = observation_count - run_count
        self.degrees_of_freedom = responses.effective_output_count * (observation_count - 1) + VARIANCE_PRIOR_WEIGHT

        # With the responses as further rows, one Cholesky factorization also whitens them. It reads the lower triangle.
        border = responses.run_means.transpose(0, 2, 1).reshape(-1, run_count)
        size = run_count + len(border)
        self._matrices = np.tile(BORDER_DIAGONAL * np.eye(size), (particle_count, 1, 1))
        self._matrices[:, run_count:, :run_count] = border
        self._pair_cells = first_rows * size + second_rows

    def convert_particles(self, particles: FloatArray) -> Hyperparameters:
        """Return the hyperparameters that the standard normal `particles` stand for."""
        return self._prior.convert_particles(particles, self._factor_count)

    def compute_marginal(self, particles: FloatArray) -> FloatArray:
        """Return the log-likelihood of each of `particles`, summed over the scales of the response."""
        log_posteriors, _ = self.evaluate_scales(self.convert_particles(particles))
        return np.logaddexp.reduce(log_posteriors, axis=1)

    def evaluate_scales(self, hyperparameters: Hyperparameters) -> tuple[FloatArray, FloatArray]:
        """Return the log posterior density and the overall variance, each of shape (particle_count, scale_count)."""
        responses = self._responses
        scale_count, run_count, _ = responses.run_means.shape
        particle_count = len(self._matrices)
        diagonal = np.arange(run_count)
        self._matrices.reshape(particle_count, -1)[:, self._pair_cells] = hyperparameters.compute_kernel(self._terms)
        self._matrices[:, diagonal, diagonal] += hyperparameters.compute_run_noise(self._replicate_counts)
        factors = np.linalg.cholesky(self._matrices)

        noise_variances = hyperparameters.noise_variances[:, None]
        whitened = factors[:, run_count:, :run_count].reshape(particle_count, scale_count, -1)
        squares = np.sum(whitened**2, axis=2) + responses.replicate_squares / noise_variances
        squares = responses.effective_output_count * squares + VARIANCE_PRIOR_WEIGHT * responses.prior_variances
        log_determinants = 2 * np.log(factors[:, diagonal, diagonal]).sum(axis=1, keepdims=True)
        log_determinants += self._replicate_count * np.log(noise_variances)
        deviances = (
            self.degrees_of_freedom * np.log(squares)
            + responses.effective_output_count * log_determinants
            - VARIANCE_PRIOR_WEIGHT * np.log(responses.prior_variances)
        )
        return responses.log_priors - deviances / 2, squares / self.degrees_of_freedom
