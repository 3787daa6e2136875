"""Conditioning of the simulated prior on the readings of one curve, by importance sampling.

On a square-root scale, the readings are a simulated curve plus an offset, a Brownian motion in log time that starts at
the last reading, and assay noise. These three are integrated out analytically, as is their common variance, which makes
the likelihood a multivariate Student t. Older readings thus count less, and a curve that no simulated curve resembles
is continued from its measured level with a wider interval.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.forecasting.library import LOG_TIME_NODES, ROOT_OFFSET, CurveLibrary, from_root_scale, to_root_scale
from elute.forecasting.prior import SingleArray

# Standard deviations on the square-root scale, where 0.01 is 0.7 percentage points at 10% release and 2 at 100%.
OFFSET_SD = 0.012
DRIFT_SD = 0.016
# Equally probable levels of assay noise.
NOISE_SDS = np.array([0.003, 0.01])
DEGREES_OF_FREEDOM = 4

# Enough for the limits of a 99% interval.
DRAW_COUNT = 500
# The likelihood is tempered up to this effective sample size, since a smaller one cannot define an interval.
MIN_EFFECTIVE_SAMPLE_SIZE = 120
TEMPERING_EXPONENTS = (1.0, 0.8, 0.64, 0.5, 0.4, 0.3, 0.2, 0.1)
# Squares of smaller weights are subnormal in single precision, and slow.
MIN_LOG_WEIGHT = -40
# More readings than this are averaged in bins: they add cost, but no information about the later curve.
MAX_READING_COUNT = 10
# Few simulated curves pass this fraction of the dose. A curve that has done so is compared with them after scaling.
MAX_UNSCALED_FRACTION = 1.02

# After the last reading, the variance saturates: the prior already holds the uncertainty of the plateau.
_NODE_VARIANCES = OFFSET_SD**2 + DRIFT_SD**2 * np.where(LOG_TIME_NODES > 0, -np.expm1(-LOG_TIME_NODES), -LOG_TIME_NODES)


class Readings(NamedTuple):
    """The readings of one curve after time zero, sorted by time. `fraction` and its error refer to the dose."""

    time: FloatArray
    fraction: FloatArray
    standard_error: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Posterior:
    """Equally probable continuations of one curve.

    Attributes
    ----------
    last_time
        Time of the last reading.
    scale
        The fraction of the dose that corresponds to complete release in `root_paths`.
    root_paths
        Noise-free release on the square-root scale at `LOG_TIME_NODES`, with shape (node_count, draw_count).
    root_noise
        Assay error of a new reading for each draw, on the same scale.
    misfit
        Posterior scale of the deviations from the simulated curves, as a multiple of its prior value.
    """

    last_time: float
    scale: float
    root_paths: SingleArray
    root_noise: SingleArray
    misfit: float

    def compute_quantiles(self, times: FloatArray, probabilities: FloatArray) -> FloatArray:
        """Return quantiles of a new reading as fractions of the dose, with shape (time_count, probability_count)."""
        is_positive = times > 0
        log_times = np.log(np.where(is_positive, times / self.last_time, 1))
        roots = _interpolate_nodes(self.root_paths, log_times) + self.root_noise
        quantiles = self.scale * from_root_scale(select_quantiles(roots, probabilities))
        return np.where(is_positive[:, None], quantiles, 0)


class PriorForecaster:
    """The simulated curves of `kind` (None for any product) and `seed`, tabulated once for any number of forecasts."""

    def __init__(self, kind: str | None = None, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._library = CurveLibrary(kind, rng)
        self._drift_variates, self._noise_variates = rng.standard_t(DEGREES_OF_FREEDOM + 2, (2, DRAW_COUNT))

    def condition(self, readings: Readings, seconds_per_unit: float | None = None) -> Posterior:
        """Return the posterior given `readings`. `seconds_per_unit` lets the kind's typical duration contribute."""
        last_time = float(readings.time[-1])
        scale = max(float(readings.fraction[-1]) / MAX_UNSCALED_FRACTION, 1.0)
        log_times, roots, error_variances = _prepare_readings(readings, scale)
        noise_variances = NOISE_SDS[:, None] ** 2 + error_variances
        covariances = _compute_covariance(log_times, log_times) + noise_variances[:, None] * np.eye(len(roots))
        # The next arrays have one entry on their first axis for each noise level.
        cholesky_factors = np.linalg.cholesky(covariances)
        whitening = np.linalg.inv(cholesky_factors)
        last_seconds = None if seconds_per_unit is None else last_time * seconds_per_unit
        candidates = self._library.find_candidates(roots, covariances[-1, -1, -1] ** 0.5, last_seconds)
        residuals = roots.astype(np.float32)[:, None] - _interpolate_nodes(candidates.roots, log_times)
        whitened = whitening.astype(np.float32) @ residuals
        posterior_degrees = DEGREES_OF_FREEDOM + len(roots)
        variance_ratios = (DEGREES_OF_FREEDOM + np.einsum("lrc,lrc->lc", whitened, whitened)) / posterior_degrees
        log_determinants = np.log(cholesky_factors.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        log_likelihoods = -posterior_degrees / 2 * np.log(variance_ratios) - log_determinants.astype(np.float32)

        level_indices, curve_indices = np.divmod(_resample(log_likelihoods, candidates.log_weights), residuals.shape[1])
        misfits = np.sqrt(variance_ratios[level_indices, curve_indices])
        projections = _compute_covariance(LOG_TIME_NODES, log_times) @ whitening.swapaxes(1, 2)
        deviation_sds = np.sqrt(_NODE_VARIANCES - (projections**2).sum(axis=2))
        # A draw's deviation is linear in its whitened residuals and one variate, which keeps its path smooth.
        loadings = np.concatenate([projections, deviation_sds[..., None]], axis=2).astype(np.float32)
        factors = np.vstack(
            [whitened[level_indices, :, curve_indices].T, misfits * self._drift_variates], dtype=np.float32
        )
        root_paths = self._library.roots.take(candidates.indices[curve_indices], axis=1)
        for level_index, level_loadings in enumerate(loadings):
            start, stop = np.searchsorted(level_indices, [level_index, level_index + 1])
            root_paths[:, start:stop] += level_loadings @ factors[:, start:stop]
        noise_sds = np.sqrt(noise_variances.mean(axis=1))[level_indices]
        return Posterior(
            last_time=last_time,
            scale=scale,
            root_paths=root_paths,
            root_noise=(misfits * noise_sds * self._noise_variates).astype(np.float32),
            misfit=float(misfits.mean()),
        )


def select_quantiles(draws: FloatArray | SingleArray, probabilities: FloatArray) -> FloatArray:
    """Return order statistics along the last axis of `draws`. Unlike interpolated quantiles, they allow infinity."""
    return np.sort(draws)[..., (probabilities * draws.shape[-1]).astype(int)].astype(float)


def _prepare_readings(readings: Readings, scale: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the log relative times, root-scale values and variances of `readings` / `scale`, binned if many."""
    relative_times = readings.time / readings.time[-1]
    fractions = readings.fraction / scale
    variances = (readings.standard_error / scale) ** 2 / (4 * (np.abs(fractions) + ROOT_OFFSET))
    columns = np.log(relative_times), to_root_scale(fractions), variances
    if len(relative_times) <= MAX_READING_COUNT:
        return columns
    # The offset keeps round ratios of times off the bin edges, where rounding error would depend on the time unit.
    bin_indices = (np.sqrt(relative_times) * (MAX_READING_COUNT - 1e-6)).astype(int)
    counts = np.bincount(bin_indices)
    log_times, roots, variances = (
        np.bincount(bin_indices, column)[counts > 0] / counts[counts > 0] for column in columns
    )
    return log_times, roots, variances


def _compute_covariance(log_times: FloatArray, reference_log_times: FloatArray) -> FloatArray:
    """Compute the covariance of the offset plus the Brownian motion. No `reference_log_times` may be positive."""
    return OFFSET_SD**2 + DRIFT_SD**2 * np.maximum(np.minimum.outer(-log_times, -reference_log_times), 0)


def _interpolate_nodes(values: SingleArray, log_times: FloatArray) -> SingleArray:
    """Interpolate the rows of `values`, one for each of `LOG_TIME_NODES`. Beyond the nodes they are constant."""
    positions = np.interp(log_times, LOG_TIME_NODES, np.arange(len(LOG_TIME_NODES)))
    indices = np.minimum(positions.astype(int), len(LOG_TIME_NODES) - 2)
    lower, interpolated = values[indices], values[indices + 1]
    interpolated -= lower
    interpolated *= (positions - indices).astype(np.float32)[:, None]
    interpolated += lower
    return interpolated


def _resample(log_likelihoods: SingleArray, log_priors: SingleArray) -> IntArray:
    """Return `DRAW_COUNT` ascending indices into the flattened `log_likelihoods`, by systematic resampling."""
    for exponent in TEMPERING_EXPONENTS:
        log_weights = (exponent * log_likelihoods + log_priors).ravel()
        weights = np.exp(np.maximum(log_weights - log_weights.max(), MIN_LOG_WEIGHT))
        if weights.sum() ** 2 >= MIN_EFFECTIVE_SAMPLE_SIZE * (weights @ weights):
            break
    cumulative_weights = np.cumsum(weights, dtype=float)
    return np.searchsorted(cumulative_weights, (np.arange(DRAW_COUNT) + 0.5) / DRAW_COUNT * cumulative_weights[-1])
