"""Correction of scalar predictions by the residuals of measured formulations of the same group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import compute_group_weights
from elute.core.typing import FloatArray, IntArray
from elute.models.uncertainty.calibration import MIN_DIVISOR, REFERENCE_LEVEL, CalibratedCurves
from elute.models.uncertainty.conformal import MAX_EFFECTIVE_SIZE_PER_GROUP
from elute.models.uncertainty.error_scale import MAX_EXTRAPOLATION_FACTOR
from elute.numerics.distances import compute_squared_distances
from elute.numerics.gaussian_process import GaussianProcessPosterior
from elute.numerics.kernels import compute_exponential_kernel

# The cost is cubic in the rows of a group. Fitting repeats it for every candidate, and so uses fewer rows.
MAX_CONDITIONING_ROWS = 300
MAX_FITTING_ROWS = 30
MAX_FITTING_GROUPS = 80

# Heuristic grid of hyperparameters: the intercept's part of the variance that is not noise, the noise's part of all
# variance, and the length scale in encoded feature units.
INTERCEPT_RATIO_GRID = (0.0, 0.35, 0.7, 0.95)
NOISE_FRACTION_GRID = (0.01, 0.04, 0.15, 0.4, 0.8)
LENGTH_SCALE_GRID = (1.5, 5.0, 15.0)

# Intervals are calibrated on this many random splits of each group. The splits condition on 1, 2 and 3 rows in turn,
# because few measured formulations give the largest errors.
SPLITS_PER_GROUP = 6
MAX_SPLIT_CONDITIONING_ROWS = 3
# Keep the likelihood finite and the intervals non-empty when all residuals are zero.
MIN_QUADRATIC_FORM = 1e-300
MIN_INTERVAL_MULTIPLIER = 1e-6
# The square root would amplify the rounding error in the squared distance between equal rows.
SQUARED_DISTANCE_DECIMALS = 9


@dataclass(frozen=True, kw_only=True)
class GroupResiduals:
    """The residuals of measured formulations.

    Attributes
    ----------
    features : ndarray of shape (row_count, encoded_feature_count)
        Encoded features.
    residuals : ndarray of shape (row_count,)
        Observed minus predicted value, on the link scale.
    group_index : ndarray of shape (row_count,)
        Group of each row.
    """

    features: FloatArray
    residuals: FloatArray
    group_index: IntArray

    def select_group(self, group: int, max_row_count: int) -> "GroupResiduals":
        """Select at most `max_row_count` evenly spaced rows whose group index is `group`."""
        rows = np.flatnonzero(self.group_index == group)
        rows = rows[select_evenly_spaced_indices(len(rows), max_row_count)]
        return GroupResiduals(
            features=self.features[rows], residuals=self.residuals[rows], group_index=self.group_index[rows]
        )


class _GroupSample(NamedTuple):
    """The residuals of one group, and the square matrix of distances between their features."""

    distances: FloatArray
    residuals: FloatArray


class _PosteriorMoments(NamedTuple):
    """The posterior of each query's residual: its mean in link units, and its SD relative to the prior SD."""

    mean: FloatArray
    relative_sd: FloatArray


@dataclass(frozen=True, kw_only=True)
class GroupResidualGP:
    """Gaussian process on the link-scale residuals of a scalar target within one group.

    Two formulations at Euclidean distance d in the encoded features have the correlation
    intercept_fraction + kernel_fraction * exp(-d / length_scale).

    Attributes
    ----------
    intercept_fraction, kernel_fraction, noise_fraction
        Fractions of the residual variance. They sum to 1.
    length_scale
        Length scale of the exponential kernel, in encoded feature units.
    interval_multiplier
        Factor from the relative posterior standard deviation to the link-scale half-width of a 90% interval.
    """

    intercept_fraction: float
    kernel_fraction: float
    noise_fraction: float
    length_scale: float
    interval_multiplier: float = 1.0

    @classmethod
    def fit(cls, folds: Sequence[GroupResiduals]) -> "GroupResidualGP | None":
        """Fit the process to the held-out residuals in `folds`. Return None if no group has two rows."""
        samples = _collect_group_samples(folds)
        if not samples:
            return None
        candidates = [
            cls(
                intercept_fraction=intercept_ratio * (1 - noise_fraction),
                kernel_fraction=(1 - intercept_ratio) * (1 - noise_fraction),
                noise_fraction=noise_fraction,
                length_scale=length_scale,
            )
            for intercept_ratio, noise_fraction, length_scale in product(
                INTERCEPT_RATIO_GRID, NOISE_FRACTION_GRID, LENGTH_SCALE_GRID
            )
        ]
        best_candidate = candidates[int(_compute_profile_deviances(candidates, samples).argmin())]
        return replace(best_candidate, interval_multiplier=best_candidate._calibrate_multiplier(samples))

    def condition_on_residuals(
        self, prior: CalibratedCurves, features: FloatArray, group_index: IntArray, observed: GroupResiduals
    ) -> CalibratedCurves:
        """Replace the predictions of `prior` by the posterior, for the rows whose group occurs in `observed`.

        Parameters
        ----------
        prior
            Unconditioned predictions of a scalar target.
        features : ndarray of shape (row_count, encoded_feature_count)
            Encoded features of the rows of `prior`.
        group_index : ndarray of shape (row_count,)
            Their groups, numbered as in `observed`.
        observed
            Residuals of the measured formulations.
        """
        shifts = np.zeros((len(features), 1))
        error_scale = prior.error_scale.copy()
        prior_multiplier = max(prior.reference_multiplier, MIN_DIVISOR)
        for group in np.intersect1d(group_index, observed.group_index):
            measured = observed.select_group(group, MAX_CONDITIONING_ROWS)
            is_in_group = group_index == group
            posterior = self._compute_posterior(
                _compute_distances(measured.features, measured.features),
                _compute_distances(features[is_in_group], measured.features),
                measured.residuals,
            )
            shifts[is_in_group, 0] = posterior.mean
            # A query far from the training data keeps the widening that the error scale model gave it.
            extrapolation_factors = np.clip(prior.relative_distance[is_in_group], 1, MAX_EXTRAPOLATION_FACTOR)
            half_widths = posterior.relative_sd * self.interval_multiplier
            error_scale[is_in_group, 0] = half_widths / prior_multiplier * extrapolation_factors
        transform = prior.grid.transform
        shifted_center = transform.invert_link(transform.apply_link(prior.center) + shifts)
        # Unshifted rows bypass the link, whose round trip would change their last digits.
        return replace(prior, center=np.where(shifts != 0, shifted_center, prior.center), error_scale=error_scale)

    def compute_observation_correlation(self, distances: FloatArray) -> FloatArray:
        """Compute the correlation matrix of noisy residuals from the square matrix of their `distances`."""
        return self._compute_cross_correlation(distances) + self.noise_fraction * np.eye(len(distances))

    def _compute_cross_correlation(self, distances: FloatArray) -> FloatArray:
        return self.intercept_fraction + self.kernel_fraction * compute_exponential_kernel(distances, self.length_scale)

    def _compute_posterior(
        self, observed_distances: FloatArray, query_distances: FloatArray, residuals: FloatArray
    ) -> _PosteriorMoments:
        """Condition on `residuals`. `query_distances` has the shape (query_count, len(residuals))."""
        posterior = GaussianProcessPosterior(
            self.compute_observation_correlation(observed_distances), self._compute_cross_correlation(query_distances).T
        )
        variance = np.maximum(posterior.compute_variance(1.0), self.noise_fraction)
        return _PosteriorMoments(mean=posterior.compute_mean(residuals), relative_sd=np.sqrt(variance))

    def _calibrate_multiplier(self, samples: Sequence[_GroupSample]) -> float:
        """Compute the conformal quantile of |posterior error| / relative SD over random splits of `samples`."""
        rng = np.random.default_rng(0)
        score_parts = []
        group_parts = []
        for group, (distances, residuals) in enumerate(samples):
            for split_index in range(SPLITS_PER_GROUP):
                observed_count = min(1 + split_index % MAX_SPLIT_CONDITIONING_ROWS, len(residuals) - 1)
                observed_rows, query_rows = np.split(rng.permutation(len(residuals)), [observed_count])
                posterior = self._compute_posterior(
                    distances[np.ix_(observed_rows, observed_rows)],
                    distances[np.ix_(query_rows, observed_rows)],
                    residuals[observed_rows],
                )
                score_parts.append(np.abs(residuals[query_rows] - posterior.mean) / posterior.relative_sd)
                group_parts.append(np.full(len(query_rows), group))
        scores = np.concatenate(score_parts)
        sample_weights = compute_group_weights(np.concatenate(group_parts))
        effective_size = MAX_EFFECTIVE_SIZE_PER_GROUP * len(samples)
        corrected_level = min(REFERENCE_LEVEL * (1 + 1 / effective_size), 1)
        weighted_quantile = np.quantile(scores, corrected_level, weights=sample_weights, method="inverted_cdf")
        return float(max(weighted_quantile, np.quantile(scores, corrected_level), MIN_INTERVAL_MULTIPLIER))


def _collect_group_samples(folds: Sequence[GroupResiduals]) -> list[_GroupSample]:
    """Collect at most `MAX_FITTING_GROUPS` of the groups of `folds` that have at least two rows."""
    groups = [fold.select_group(group, MAX_FITTING_ROWS) for fold in folds for group in np.unique(fold.group_index)]
    groups = [group for group in groups if len(group.residuals) > 1]
    groups = [groups[index] for index in select_evenly_spaced_indices(len(groups), MAX_FITTING_GROUPS)]
    return [
        _GroupSample(distances=_compute_distances(group.features, group.features), residuals=group.residuals)
        for group in groups
    ]


def _compute_profile_deviances(candidates: Sequence[GroupResidualGP], samples: Sequence[_GroupSample]) -> FloatArray:
    """Compute -2 log likelihood of `samples` under each of `candidates`, up to a constant.

    With the total variance profiled out, this is n log(r' K⁻¹ r) + log det K. Each of the three terms is a sum over
    the groups with the weight 1 / sqrt(size), as in `compute_group_weights`.
    """
    quadratic_forms = np.zeros(len(candidates))
    log_determinants = np.zeros(len(candidates))
    weighted_row_count = 0.0
    for distances, residuals in samples:
        weight = len(residuals) ** -0.5
        correlations = np.array([candidate.compute_observation_correlation(distances) for candidate in candidates])
        quadratic_forms += weight * np.linalg.solve(correlations, residuals) @ residuals
        log_determinants += weight * np.linalg.slogdet(correlations).logabsdet
        weighted_row_count += weight * len(residuals)
    return weighted_row_count * np.log(quadratic_forms + MIN_QUADRATIC_FORM) + log_determinants


def _compute_distances(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    return np.sqrt(compute_squared_distances(points, reference_points).round(SQUARED_DISTANCE_DECIMALS))
