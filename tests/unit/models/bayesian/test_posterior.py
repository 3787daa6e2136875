"""The sampler and the Gaussian process, against closed forms."""

import numpy as np
import pytest
from scipy.stats import multivariate_t

from elute.models.bayesian.inputs import InputSpace
from elute.models.bayesian.kernel import SCALAR_PRIOR
from elute.models.bayesian.posterior import VARIANCE_PRIOR_WEIGHT, Responses, _Likelihood
from elute.models.bayesian.sampler import sample_posterior
from elute.preprocessing.features import Features


@pytest.mark.parametrize("island_count", [1, 4])
def test_sampler_recovers_conjugate_normal_posterior(island_count):
    # A standard normal prior and an observation of 2 with the variance 1/4 give the mean 1.6 and the variance 0.2.
    particles = sample_posterior(
        lambda particles: -2 * (particles[:, 0] - 2) ** 2, (4_000, 3), 24, island_count, np.random.default_rng(0)
    )
    np.testing.assert_allclose(particles.mean(axis=0), [1.6, 0, 0], atol=0.08)
    np.testing.assert_allclose(particles.var(axis=0), [0.2, 1, 1], rtol=0.15)


def test_likelihood_of_run_means_equals_density_of_all_replicates():
    rng = np.random.default_rng(0)
    run_index = np.array([0, 1, 2, 3, 4, 4, 4, 1])
    features = Features(
        numeric=rng.normal(size=(5, 2)), categorical=np.zeros((5, 0), str), is_condition=np.zeros(2, bool)
    )
    space = InputSpace.fit(features, has_nested_groups=False)
    runs = space.encode(features, np.arange(5))
    values = rng.normal(size=len(run_index))
    counts = np.bincount(run_index)
    means = np.bincount(run_index, values) / counts
    responses = Responses(
        run_means=means[None, :, None],
        replicate_squares=np.array([np.sum((values - means[run_index]) ** 2)]),
        prior_variances=np.array([0.7]),
        log_priors=np.zeros(1),
    )
    likelihood = _Likelihood(space, runs, counts, responses, SCALAR_PRIOR, particle_count=6)
    # Positive coordinates make no run an outlier.
    particles = np.abs(rng.normal(size=(6, likelihood.dimension)))
    hyperparameters = likelihood.convert_particles(particles)
    rows = runs.select_rows(run_index)
    kernels = hyperparameters.compute_kernel(space.compute_crossed_terms(rows, rows)).reshape(6, len(rows), len(rows))
    # The flat prior of the mean leaves the contrasts with the first measurement.
    contrasts = np.eye(len(rows))[1:] - np.eye(len(rows))[0]
    expected = [
        multivariate_t(
            shape=0.7 * contrasts @ (kernel + noise * np.eye(len(rows))) @ contrasts.T, df=VARIANCE_PRIOR_WEIGHT
        ).logpdf(contrasts @ values)
        for kernel, noise in zip(kernels, hyperparameters.noise_variances, strict=True)
    ]

    actual = likelihood.compute_marginal(particles)

    np.testing.assert_allclose(actual - actual[0], expected - expected[0], atol=0.02)
    assert np.ptp(expected) > 1
