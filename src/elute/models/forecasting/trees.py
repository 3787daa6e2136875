"""Forecasts by extremely randomized trees, which correct a Weibull extrapolation of the given points."""

from typing import NamedTuple

import numpy as np

from elute.core.grouping import compute_group_weights
from elute.core.typing import FloatArray, IntArray
from elute.estimators.trees import TreeEnsemble, fit_forest
from elute.models.curves.time_grid import TimeGrid
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.forecasting.features import PartialCurveFeatures
from elute.models.observations import Observations

# A training pair is a truncated curve and one of its later points. The limits bound the cost of fitting, and the
# number of repeated pairs from a small table.
MAX_TRAINING_PAIRS = 5_000
MAX_PAIRS_PER_POINT = 3
# Heuristic: this fraction of the truncated curves keeps only its last point, as when a single sample is given.
SINGLE_POINT_PROBABILITY = 0.15
# Heuristic hyperparameters of the forest.
TREE_COUNT = 48
MAX_FEATURE_FRACTION = 0.55
MIN_SAMPLES_PER_LEAF = 2
# Rounding keeps floating-point noise, such as that from a change of unit, from changing the splits.
TREE_INPUT_DECIMALS = 6


class _TreeInputs(NamedTuple):
    """The feature matrix of the trees, and for each row the initial forecast whose residual they predict."""

    features: FloatArray
    initial_forecast: FloatArray


def fit_forecast_trees(
    observations: Observations, encoded_features: FloatArray, grid: OutputGrid, seed: int
) -> TreeEnsemble:
    """Fit the trees to random truncations of the training curves.

    Parameters
    ----------
    observations
        Training curves, of which at least one has two points.
    encoded_features : ndarray of shape (curve_count, encoded_feature_count)
        Their formulation features.
    grid
        Time axis and constraints of the target.
    seed
        Seed of the truncations and of the trees.
    """
    assert grid.time_grid is not None, "Only curves are forecast."
    curves = observations.padded_curves
    rng = np.random.default_rng(seed)
    eligible_curves = np.flatnonzero(curves.point_count > 1)
    group_weights = compute_group_weights(observations.group_index[eligible_curves])
    sampling_weights = group_weights * np.sqrt(curves.point_count[eligible_curves])
    pair_count = min(MAX_TRAINING_PAIRS, MAX_PAIRS_PER_POINT * curves.point_count.sum())
    curve_index = rng.choice(eligible_curves, pair_count, p=sampling_weights / sampling_weights.sum())
    point_counts = curves.point_count[curve_index]
    # Squaring the uniform variate favors early origins, which are the most difficult and the most useful.
    origin_columns = 1 + ((point_counts - 1) * rng.random(pair_count) ** 2).astype(int)
    target_columns = rng.integers(origin_columns + 1, point_counts + 1)
    first_columns = np.where(rng.random(pair_count) < SINGLE_POINT_PROBABILITY, origin_columns, 1)

    truncated_curves = curves.select_window(curve_index, first_columns, origin_columns)
    partial_curves = PartialCurveFeatures.from_curves(truncated_curves, grid)
    target_times = curves.time[curve_index, target_columns]
    inputs = _build_tree_inputs(
        partial_curves, encoded_features[curve_index], np.arange(pair_count), target_times, grid.time_grid
    )
    residuals = curves.value[curve_index, target_columns] / grid.transform.plateau - inputs.initial_forecast
    return fit_forest(
        inputs.features,
        residuals.round(TREE_INPUT_DECIMALS),
        np.ones(pair_count),
        seed,
        bagged_tree_count=0,
        extra_tree_count=TREE_COUNT,
        max_features=MAX_FEATURE_FRACTION,
        min_samples_leaf=MIN_SAMPLES_PER_LEAF,
    )


def forecast_per_tree(
    trees: TreeEnsemble,
    partial_curves: PartialCurveFeatures,
    encoded_features: FloatArray,
    curve_index: IntArray,
    times: FloatArray,
    time_grid: TimeGrid,
) -> FloatArray:
    """Forecast the curves `curve_index` of `partial_curves` at the later `times` with each of `trees`.

    `encoded_features` has a row for each of `partial_curves`. The result has the shape (len(times), tree_count).
    """
    inputs = _build_tree_inputs(partial_curves, encoded_features[curve_index], curve_index, times, time_grid)
    return np.clip(inputs.initial_forecast[:, None] + trees.predict_per_tree(inputs.features), 0, 1)


def _build_tree_inputs(
    partial_curves: PartialCurveFeatures,
    encoded_features: FloatArray,
    curve_index: IntArray,
    times: FloatArray,
    time_grid: TimeGrid,
) -> _TreeInputs:
    """Build one row for each pair of `curve_index` and `times`, to which the rows of `encoded_features` belong.

    The initial forecast is midway between the last value and its Weibull extrapolation.
    """
    extrapolated = partial_curves.extrapolate_weibull(curve_index, times, damping=1.0)
    last_values = partial_curves.last_value[curve_index]
    # Saved trees refer to these columns by index.
    columns = [
        encoded_features,
        partial_curves.last_log_time[curve_index],
        time_grid.to_log_time(times),
        np.log(times / partial_curves.last_time[curve_index]),
        np.sqrt(partial_curves.lookback_values[curve_index][:, ::2]),
        partial_curves.weibull_exponents[curve_index],
        partial_curves.is_lookback_observed[curve_index].sum(axis=1),
        extrapolated,
        extrapolated - last_values,
    ]
    return _TreeInputs(
        features=np.column_stack(columns).round(TREE_INPUT_DECIMALS), initial_forecast=(extrapolated + last_values) / 2
    )
