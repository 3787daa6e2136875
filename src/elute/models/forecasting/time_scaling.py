"""Forecasts that scale a template curve in time to match the given points, and then follow it.

A template f and a rate factor s give the candidate curve f(s t). The templates are either the training curves (an
analog forecast) or the prior of the curve itself. Candidates are averaged with their posterior probabilities.
"""

from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.models.curves.time_grid import TimeGrid
from elute.models.forecasting.features import LOOKBACK_FRACTIONS, PartialCurveFeatures
from elute.numerics.distances import compute_squared_distances
from elute.numerics.interpolation import interpolate_linear

# Natural logarithms of the rate factors, from about 7 times slower to 7 times faster.
LOG_RATE_FACTORS = np.linspace(-2.0, 2.0, 17)
# Heuristic: curves whose square roots differ by this RMS value are similar. It is the scale of the likelihood.
MATCH_TOLERANCE = 0.03
# The forecast starts from the last given point, so that point counts twice.
LOOKBACK_WEIGHTS = np.array([2, 1, 1, 1])
# Only this many candidates are averaged, which bounds the cost of following them.
ANALOG_COUNT = 30
# Bounds the memory of the array of all candidates at all lookback times.
ANALOG_BATCH_SIZE = 128
# Lower limit on a template's released or unreleased fraction, below which its relative changes are mostly noise.
MIN_REMAINING_FRACTION = 0.02


class ReferenceCurves(NamedTuple):
    """The training curves that serve as templates.

    Attributes
    ----------
    values : ndarray of shape (reference_count, node_count)
        Values at the nodes of the time grid.
    features : ndarray of shape (reference_count, encoded_feature_count)
        Encoded formulation features.
    weights : ndarray of shape (reference_count,)
        Prior weights.
    """

    values: FloatArray
    features: FloatArray
    weights: FloatArray


class AnalogForecast(NamedTuple):
    """The weighted distribution of the continuations of the best candidates.

    Attributes
    ----------
    mean, standard_deviation : ndarray of shape (curve_count, time_count)
        Moments at the forecast times.
    nearest_distance : ndarray of shape (curve_count,)
        RMS difference between the square roots of the given curve and of the closest candidate.
    """

    mean: FloatArray
    standard_deviation: FloatArray
    nearest_distance: FloatArray


def forecast_from_analogs(
    references: ReferenceCurves,
    partial_curves: PartialCurveFeatures,
    encoded_features: FloatArray,
    times: FloatArray,
    time_grid: TimeGrid,
) -> AnalogForecast:
    """Continue `partial_curves` along the time-scaled `references` that match them best.

    A candidate's log posterior is the sum of the log weight of its reference, the log likelihood of the given points,
    a standard normal log prior on the log rate factor, and minus the mean squared difference of the features.
    `encoded_features` and `times` have a row for each of `partial_curves`.
    """
    curve_count = len(encoded_features)
    batches = np.array_split(np.arange(curve_count), 1 + curve_count // ANALOG_BATCH_SIZE)
    forecasts = [
        _forecast_analog_batch(references, partial_curves, batch, encoded_features[batch], times[batch], time_grid)
        for batch in batches
    ]
    return AnalogForecast(
        mean=np.concatenate([forecast.mean for forecast in forecasts]),
        standard_deviation=np.concatenate([forecast.standard_deviation for forecast in forecasts]),
        nearest_distance=np.concatenate([forecast.nearest_distance for forecast in forecasts]),
    )


def forecast_from_scaled_prior(
    prior_values: FloatArray, partial_curves: PartialCurveFeatures, times: FloatArray, time_grid: TimeGrid
) -> FloatArray:
    """Continue each of `partial_curves` to its row of `times`, along its time-scaled row of `prior_values`.

    Compared with `forecast_from_analogs`, the log likelihood is halved and the prior on the log rate factor has half
    the variance, so the rate stays closer to that of the prior.
    """
    curve_indices = np.arange(len(prior_values))
    template_index = curve_indices[:, None, None]
    rate_factors = np.exp(LOG_RATE_FACTORS)[:, None]
    lookback_log_times = _compute_scaled_lookback_times(partial_curves.last_time, time_grid)
    candidate_values = interpolate_linear(time_grid.nodes, prior_values, template_index, lookback_log_times)
    negative_log_likelihoods = _compute_negative_log_likelihood(
        partial_curves, curve_indices, np.sqrt(candidate_values)
    )
    weights = _compute_softmax(-negative_log_likelihoods / 2 - LOG_RATE_FACTORS**2)[:, :, None]
    continuations = _follow_templates(
        partial_curves, curve_indices, prior_values, template_index, rate_factors, times, time_grid
    )
    return (weights * continuations).sum(axis=1)


def _forecast_analog_batch(
    references: ReferenceCurves,
    partial_curves: PartialCurveFeatures,
    curve_indices: IntArray,
    encoded_features: FloatArray,
    times: FloatArray,
    time_grid: TimeGrid,
) -> AnalogForecast:
    """Forecast the curves `curve_indices`, to which the rows of `encoded_features` and `times` belong."""
    lookback_log_times = _compute_scaled_lookback_times(partial_curves.last_time[curve_indices], time_grid)
    reference_index = np.arange(len(references.values))[:, None, None, None]
    sqrt_values = interpolate_linear(time_grid.nodes, np.sqrt(references.values), reference_index, lookback_log_times)
    # From here on, the axes are curve, reference and rate factor.
    negative_log_likelihoods = _compute_negative_log_likelihood(partial_curves, curve_indices, sqrt_values)
    negative_log_likelihoods = negative_log_likelihoods.transpose(1, 0, 2)
    feature_penalties = compute_squared_distances(encoded_features, references.features) / encoded_features.shape[1]
    log_posteriors = (
        np.log(references.weights)[:, None]
        - negative_log_likelihoods
        - LOG_RATE_FACTORS**2 / 2
        - feature_penalties[:, :, None]
    ).reshape(len(curve_indices), -1)

    partition_index = min(ANALOG_COUNT, log_posteriors.shape[1] - 1)
    best_candidates = np.argpartition(-log_posteriors, partition_index, axis=1)[:, :ANALOG_COUNT]
    weights = _compute_softmax(np.take_along_axis(log_posteriors, best_candidates, axis=1))[:, :, None]
    template_index, rate_index = np.divmod(best_candidates[:, :, None], len(LOG_RATE_FACTORS))
    rate_factors = np.exp(LOG_RATE_FACTORS[rate_index])
    continuations = _follow_templates(
        partial_curves, curve_indices, references.values, template_index, rate_factors, times, time_grid
    )
    mean = (weights * continuations).sum(axis=1)
    variance = (weights * (continuations - mean[:, None]) ** 2).sum(axis=1)
    # This inverts `_compute_negative_log_likelihood`.
    nearest_distance = MATCH_TOLERANCE * np.sqrt(np.expm1(negative_log_likelihoods.min(axis=(1, 2)) / 2))
    return AnalogForecast(mean=mean, standard_deviation=np.sqrt(variance), nearest_distance=nearest_distance)


def _compute_scaled_lookback_times(last_times: FloatArray, time_grid: TimeGrid) -> FloatArray:
    """Compute the log times at which templates are compared, by curve of `last_times`, rate factor and lookback."""
    return time_grid.to_log_time(last_times[:, None, None] * np.exp(LOG_RATE_FACTORS)[:, None] * LOOKBACK_FRACTIONS)


def _compute_negative_log_likelihood(
    partial_curves: PartialCurveFeatures, curve_indices: IntArray, sqrt_candidate_values: FloatArray
) -> FloatArray:
    """Compute the Student's t loss 2 log(1 + MSE / MATCH_TOLERANCE²) of candidates for the curves `curve_indices`.

    The MSE is between square roots, over the observed lookback times. The last three axes of `sqrt_candidate_values`
    are curve, rate factor and lookback time; the result lacks the last.
    """
    weights = (partial_curves.is_lookback_observed[curve_indices] * LOOKBACK_WEIGHTS)[:, None]
    sqrt_given_values = np.sqrt(partial_curves.lookback_values[curve_indices])[:, None]
    squared_error_sums = ((sqrt_candidate_values - sqrt_given_values) ** 2 * weights).sum(axis=-1)
    return 2 * np.log1p(squared_error_sums / weights.sum(axis=-1) / MATCH_TOLERANCE**2)


def _follow_templates(
    partial_curves: PartialCurveFeatures,
    curve_indices: IntArray,
    templates: FloatArray,
    template_index: IntArray,
    rate_factors: FloatArray,
    times: FloatArray,
    time_grid: TimeGrid,
) -> FloatArray:
    """Continue the curves `curve_indices`, releasing the same fraction of the remaining drug as each candidate does.

    A candidate that falls loses the same fraction of the released drug.

    The candidates are the rows `template_index` of `templates`, scaled by `rate_factors`. Both broadcast to the shape
    (curve_count, candidate_count, 1). The result has a last axis for the columns of `times`.
    """
    origin_log_times = time_grid.to_log_time(rate_factors * partial_curves.last_time[curve_indices, None, None])
    forecast_log_times = time_grid.to_log_time(rate_factors * times[:, None])
    origin_values = interpolate_linear(time_grid.nodes, templates, template_index, origin_log_times)
    later_values = interpolate_linear(time_grid.nodes, templates, template_index, forecast_log_times)
    increments = np.maximum(later_values - origin_values, 0)
    last_values = partial_curves.last_value[curve_indices, None, None]
    increases = (1 - last_values) * increments / np.maximum(1 - origin_values, MIN_REMAINING_FRACTION)
    decrements = np.maximum(origin_values - later_values, 0) * (forecast_log_times > origin_log_times)
    return last_values + increases - last_values * decrements / np.maximum(origin_values, MIN_REMAINING_FRACTION)


def _compute_softmax(log_weights: FloatArray) -> FloatArray:
    """Normalize exp(`log_weights`) to sum to 1 in each row."""
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
