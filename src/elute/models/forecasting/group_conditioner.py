"""Calibrated predictions of curves from the given curves of their group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import factorize_sorted
from elute.core.typing import FloatArray, IntArray
from elute.models.ensemble.member_predictions import FoldPredictions
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.forecasting.contradiction import compute_discrepancies, discount_prior
from elute.models.forecasting.group_posterior import (
    GROUP_PRIOR_WEIGHTS,
    GivenPoints,
    PredictedCurves,
    predict_group_members,
)
from elute.models.observations import Observations, PaddedCurves
from elute.models.uncertainty.calibration import CalibratedCurves, EnsembleCalibrator
from elute.models.uncertainty.error_correlation import ErrorCorrelationModel

# These limits on one group's given data bound the cubic cost of conditioning. More would add little information.
MAX_GIVEN_CURVE_COUNT = 20
MAX_POINTS_PER_GIVEN_CURVE = 12
# Bounds the memory of the covariances between the predicted and the given points.
QUERY_BATCH_SIZE = 100
# Each backtest scenario gives this many curves of a held-out group, and this fraction of the points of each.
BACKTEST_SCENARIOS = ((1, 1.0), (1, 1.0), (1, 0.5), (2, 1.0), (3, 1.0), (6, 1.0))
# These limits bound the cost of the backtest.
MAX_BACKTEST_GROUPS_PER_FOLD = 8
MAX_BACKTEST_QUERY_COUNT = 8
# With fewer held-out groups of several curves, the intervals cannot be calibrated.
MIN_BACKTEST_GROUP_COUNT = 3


def fit_group_calibrator(
    folds: Sequence[tuple[Observations, PredictedCurves]], correlation: ErrorCorrelationModel, seed: int
) -> EnsembleCalibrator | None:
    """Fit the weights and intervals of the group members, by predicting held-out curves from others of their group.

    Each of `folds` has held-out observations and their predictions. The result is None if too few groups have several
    curves.
    """
    rng = np.random.default_rng(seed)
    backtests = [
        backtest
        for observations, curves in folds
        for backtest in _backtest_fold(observations, curves, correlation, rng)
    ]
    if len({backtest.group_index[0] for backtest in backtests}) < MIN_BACKTEST_GROUP_COUNT:
        return None
    weights = EnsembleWeights.fit(backtests, GROUP_PRIOR_WEIGHTS, allow_shrinkage=False, has_nested_groups=False)
    return EnsembleCalibrator.fit(backtests, weights)


def condition_on_groups(
    calibrator: EnsembleCalibrator,
    correlation: ErrorCorrelationModel,
    query: PredictedCurves,
    query_groups: IntArray,
    observations: Observations,
    given: PredictedCurves,
) -> tuple[CalibratedCurves, FloatArray]:
    """Update the curves of `query`, whose groups are `query_groups`, by the `observations` of those groups.

    `given` has the predictions for the curves of `observations`, and `calibrator` is from `fit_group_calibrator`.
    The second result is, for each curve of `query`, the median of `compute_discrepancies` over its group.
    """
    given_discrepancies = compute_discrepancies(given.prior, observations.padded_curves)
    discrepancies = np.zeros(len(query_groups))
    center, error_scale, fallback_values = np.zeros((3, *query.prior.center.shape))
    for group in np.unique(query_groups):
        given_indices = np.flatnonzero(observations.group_index == group)
        group_curves = given.select_curves(given_indices)
        points = _select_given_points(observations.padded_curves, given_indices)
        group_rows = np.flatnonzero(query_groups == group)
        discrepancies[group_rows] = np.median(given_discrepancies[given_indices])
        for rows in np.split(group_rows, range(QUERY_BATCH_SIZE, len(group_rows), QUERY_BATCH_SIZE)):
            predictions = predict_group_members(query.select_curves(rows), group_curves, points, correlation)
            curves = calibrator.calibrate_predictions(predictions)
            center[rows] = curves.center
            error_scale[rows] = curves.error_scale
            fallback_values[rows] = predictions.member_values[0]
    curves = replace(query.prior, center=center, error_scale=error_scale, calibration=calibrator.calibration)
    return discount_prior(curves, query.prior, discrepancies, fallback_values), discrepancies


def select_group_observations(observations: Observations, groups: IntArray) -> Observations:
    """Select the `observations` of at most `MAX_GIVEN_CURVE_COUNT` evenly spaced curves from each of `groups`."""
    indices_by_group = [np.flatnonzero(observations.group_index == group) for group in groups]
    curve_indices = [
        indices[select_evenly_spaced_indices(len(indices), MAX_GIVEN_CURVE_COUNT)] for indices in indices_by_group
    ]
    return observations.select_rows(np.isin(observations.curve_index, np.concatenate(curve_indices)))


def _select_given_points(curves: PaddedCurves, curve_indices: IntArray, point_fraction: float = 1.0) -> GivenPoints:
    """Select points evenly from the first `point_fraction` of each of `curve_indices`, which they number from zero."""
    point_counts = np.ceil(point_fraction * curves.point_count[curve_indices]).astype(int)
    columns = [1 + select_evenly_spaced_indices(count, MAX_POINTS_PER_GIVEN_CURVE) for count in point_counts]
    curve_index = np.repeat(np.arange(len(curve_indices)), list(map(len, columns)))
    cells = curve_indices[curve_index], np.concatenate(columns)
    return GivenPoints(curve_index=curve_index, time=curves.time[cells], value=curves.value[cells])


def _backtest_fold(
    observations: Observations, curves: PredictedCurves, correlation: ErrorCorrelationModel, rng: np.random.Generator
) -> Iterator[FoldPredictions]:
    """Yield the predictions of some curves of a group from others, for each group and feasible scenario."""
    groups, group_sizes = np.unique(observations.group_index, return_counts=True)
    groups = groups[group_sizes > 1]
    for group in groups[select_evenly_spaced_indices(len(groups), MAX_BACKTEST_GROUPS_PER_FOLD)]:
        curve_indices = rng.permutation(np.flatnonzero(observations.group_index == group))
        for given_count, point_fraction in BACKTEST_SCENARIOS:
            if given_count >= len(curve_indices):
                continue
            # The rotation gives each scenario other curves.
            curve_indices = np.roll(curve_indices, given_count)
            given_indices = curve_indices[:given_count]
            query_indices = np.sort(curve_indices[given_count:][:MAX_BACKTEST_QUERY_COUNT])
            points = _select_given_points(observations.padded_curves, given_indices, point_fraction)
            is_query = np.isin(observations.curve_index, query_indices)
            yield FoldPredictions(
                predictions=predict_group_members(
                    curves.select_curves(query_indices), curves.select_curves(given_indices), points, correlation
                ),
                curve_index=factorize_sorted(observations.curve_index[is_query]),
                time=observations.time[is_query],
                value=observations.value[is_query],
                group_index=np.full(is_query.sum(), group),
            )
