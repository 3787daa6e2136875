"""The covariance of the errors of a predicted state: along the curve, and with its shift."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from elute.core.typing import FloatArray
from elute.models.bayesian.registration import CurveAxes
from elute.numerics.kernels import compute_matern32_kernel

# The prior covariance counts as this many curves.
PRIOR_CURVE_COUNT = 3.0
# Heuristics for the prior covariance: its correlation length in log time, and the share of the shift in its variance.
CORRELATION_LENGTH = 1.5
PRIOR_SHIFT_SHARE = 0.35
# The prior SD grows with the mean release, in link units from the first value to the second.
PRIOR_SD_RANGE = (0.15, 0.6)
# The residuals share their hyperparameters, so they are optimistic. For n runs, the variance grows by this over n.
OPTIMISM_RUN_COUNT = 2.0
# Errors have a t distribution with at most these degrees of freedom, since the curves of a study differ in kind.
MAX_DEGREES_OF_FREEDOM = 6.0
# A nearly flat curve has no meaningful shift. This floor on its slope, per unit of log time, limits the shift's SD.
MIN_SLOPE = 0.1
# Gives the limits of a 90% interval a standard error of about 5% of its half-width.
ERROR_SAMPLE_COUNT = 512
CHOLESKY_JITTER = 1e-9


@dataclass(frozen=True, kw_only=True)
class CurveErrors:
    """The distribution of the error of a state whose predictive variance is 1.

    Attributes
    ----------
    factor : ndarray of shape (rank, node_count + 1)
        The covariance is its transpose times itself.
    state_weights : ndarray of shape (node_count + 1,)
        The variance of an error is the sum of the squares of the error times these. See `compute_state_weights`.
    degrees_of_freedom
        Of the t distribution.
    """

    factor: FloatArray
    state_weights: FloatArray
    degrees_of_freedom: float

    @classmethod
    def fit(
        cls,
        residuals: FloatArray,
        variances: FloatArray,
        replicate_deviations: FloatArray,
        mean_state: FloatArray,
        state_weights: FloatArray,
        axes: CurveAxes,
    ) -> Self:
        """Estimate from the leave-one-out `residuals` of the runs, which have the predictive `variances`.

        `replicate_deviations` is a factor of the covariance of a vessel around the mean of its run.
        """
        envelope = np.clip(mean_state[:-1] + PRIOR_SD_RANGE[0], *PRIOR_SD_RANGE)
        envelope *= np.sqrt(1 - PRIOR_SHIFT_SHARE) / np.linalg.norm(state_weights[:-1] * envelope)
        prior_factor = build_smooth_factor(
            axes, envelope, np.sqrt(PRIOR_SHIFT_SHARE) / state_weights[-1], CORRELATION_LENGTH
        )
        curve_count = len(residuals) + PRIOR_CURVE_COUNT
        factor = np.vstack(
            [
                residuals / np.sqrt(variances[:, None] * curve_count),
                prior_factor * np.sqrt(PRIOR_CURVE_COUNT / curve_count),
                np.linalg.qr(replicate_deviations, mode="r") / np.sqrt(np.median(variances)),
            ]
        )
        return cls(
            factor=factor[factor.any(axis=1)] * np.sqrt(1 + OPTIMISM_RUN_COUNT / len(residuals)),
            state_weights=state_weights,
            degrees_of_freedom=min(curve_count - 1, MAX_DEGREES_OF_FREEDOM),
        )

    @cached_property
    def covariance(self) -> FloatArray:
        """The scale matrix of the t distribution."""
        return self.factor.T @ self.factor

    @cached_property
    def normal_samples(self) -> FloatArray:
        """A fixed, symmetric sample of Gaussian errors with `covariance`, a row for each."""
        return draw_symmetric_samples(self.factor, np.random.default_rng(0))

    @cached_property
    def samples(self) -> FloatArray:
        """A fixed sample of errors, from the one that lowers a curve the most to the one that raises it the most."""
        chi_squares = np.random.default_rng(1).chisquare(self.degrees_of_freedom, (ERROR_SAMPLE_COUNT // 2, 1))
        return self.sort_by_mean_release(
            self.normal_samples * np.tile(np.sqrt(self.degrees_of_freedom / chi_squares), (2, 1))
        )

    def sort_by_mean_release(self, states: FloatArray) -> FloatArray:
        """Return the rows of `states` in ascending order of their mean release, to first order."""
        return states[np.argsort(states @ np.r_[self.state_weights[:-1] ** 2, -self.state_weights[-1]])]


def compute_state_weights(states: FloatArray, aligned_log_times: FloatArray, axes: CurveAxes) -> FloatArray:
    """Return weights under which the norm of a difference of `states` is about its RMS over the sampling times.

    A node counts by the density of the `aligned_log_times` of the observations. The shift counts by the typical slope.
    """
    left_index, right_weight = axes.locate_nodes(aligned_log_times)
    density = np.bincount(np.r_[left_index, left_index + 1], np.r_[1 - right_weight, right_weight], axes.node_count)
    density = density / density.sum()
    slopes = np.gradient(states[:, :-1].mean(axis=0), axes.node_spacing)
    return np.sqrt(np.r_[density, max(density @ slopes**2, MIN_SLOPE**2)])


def build_smooth_factor(
    axes: CurveAxes, node_sds: FloatArray, shift_sd: float, correlation_length: float
) -> FloatArray:
    """Return the factor of an error with `node_sds` and `correlation_length`, and of a shift with `shift_sd`."""
    correlation = compute_matern32_kernel(np.abs(axes.nodes[:, None] - axes.nodes), correlation_length)
    factor = np.zeros((axes.node_count + 1,) * 2)
    factor[:-1, :-1] = np.linalg.cholesky(correlation + CHOLESKY_JITTER * np.eye(axes.node_count)).T * node_sds
    factor[-1, -1] = shift_sd
    return factor


def draw_symmetric_samples(factor: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Draw `ERROR_SAMPLE_COUNT` Gaussian rows whose covariance has the given `factor`, in pairs of opposite sign."""
    coordinates = rng.standard_normal((ERROR_SAMPLE_COUNT // 2, len(factor)))
    samples = (coordinates / np.sqrt(np.mean(coordinates**2, axis=0))) @ factor
    return np.vstack([samples, -samples])
