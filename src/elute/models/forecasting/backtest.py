"""Forecasts of held-out curves from some of their own points, for calibration and scoring."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import IntArray
from elute.models.ensemble.member_predictions import FoldPredictions
from elute.models.forecasting.forecaster import Forecaster
from elute.models.observations import Observations, PaddedCurves
from elute.models.uncertainty.calibration import CalibratedCurves

# Each scenario gives the points within this fraction of a curve's duration. 0 denotes the first point alone.
OBSERVED_FRACTIONS = (0.0, 0.1, 0.25, 0.5, 0.75)
# Index of the scenario that gives one random point, which also calibrates the intervals before a given point.
RANDOM_POINT_SCENARIO = -1
# Bounds the cost of one fold's backtest.
MAX_CURVE_COUNT = 60
# Rounding keeps a point at exactly an observed fraction inside it, in any time unit.
TIME_FRACTION_DECIMALS = 9


class _Truncations(NamedTuple):
    """For each forecast: its curve, its scenario, and the column of its last given point in `PaddedCurves`."""

    curve_index: IntArray
    scenario_index: IntArray
    last_column: IntArray


@dataclass(frozen=True, kw_only=True)
class ForecastBacktest:
    """Forecasts of the held-out curves of one fold, under each scenario.

    Attributes
    ----------
    fold_predictions
        Member predictions with one curve for each forecast, and the observations that were not given to it.
    curve_index : ndarray of shape (forecast_count,)
        Index of each forecast's curve in the held-out observations.
    scenario_index : ndarray of shape (forecast_count,)
        Index of each forecast's scenario in `OBSERVED_FRACTIONS`, or `RANDOM_POINT_SCENARIO`.
    given
        The points that each forecast was given.
    """

    fold_predictions: FoldPredictions
    curve_index: IntArray
    scenario_index: IntArray
    given: PaddedCurves

    @classmethod
    def from_observations(
        cls, forecaster: Forecaster, observations: Observations, prior: CalibratedCurves, seed: int
    ) -> "ForecastBacktest | None":
        """Run `forecaster` on truncations of the held-out `observations`. Return None if no curve has two points.

        `prior` has a row for each curve of `observations`, and `seed` selects the random points.
        """
        curves = observations.padded_curves
        eligible_curves = np.flatnonzero(curves.point_count > 1)
        if not len(eligible_curves):
            return None
        selected_curves = eligible_curves[select_evenly_spaced_indices(len(eligible_curves), MAX_CURVE_COUNT)]
        curve_index, scenario_index, last_column = _list_truncations(curves, selected_curves, seed)
        is_random_point = scenario_index == RANDOM_POINT_SCENARIO
        given = curves.select_window(curve_index, np.where(is_random_point, last_column, 1), last_column)

        # Pair each forecast with every observation of its curve. Observations are sorted by curve.
        curve_starts = np.searchsorted(observations.curve_index, curve_index)
        row_counts = np.bincount(observations.curve_index)[curve_index]
        forecast_index = np.repeat(np.arange(len(curve_index)), row_counts)
        pair_starts = np.cumsum(row_counts) - row_counts
        rows = np.arange(len(forecast_index)) + (curve_starts - pair_starts)[forecast_index]

        times = observations.time[rows]
        is_before_given = is_random_point[forecast_index] & (times < given.time[forecast_index, 1])
        is_scored = is_before_given | (times > given.time[forecast_index, -1])
        forecast_index = forecast_index[is_scored]
        rows = rows[is_scored]
        fold_predictions = FoldPredictions(
            predictions=forecaster.predict_members(observations.features, prior, curve_index, given),
            curve_index=forecast_index,
            time=observations.time[rows],
            value=observations.value[rows],
            group_index=observations.group_index[curve_index[forecast_index]],
        )
        return cls(
            fold_predictions=fold_predictions, curve_index=curve_index, scenario_index=scenario_index, given=given
        )


def _list_truncations(curves: PaddedCurves, curve_indices: IntArray, seed: int) -> _Truncations:
    """Combine every scenario with each of `curve_indices`, omitting the combinations that would give no point."""
    times = curves.time[curve_indices]
    point_counts = curves.point_count[curve_indices]
    # The origin and the padding must not count as given points; the padding is at the fraction 1.
    time_fractions = np.where(times > 0, times / times[:, -1:], np.inf).round(TIME_FRACTION_DECIMALS)
    given_counts = [(time_fractions <= fraction).sum(axis=1) for fraction in OBSERVED_FRACTIONS[1:]]
    random_columns = np.random.default_rng(seed).integers(1, point_counts + 1)
    last_column = np.concatenate([np.ones_like(point_counts), *given_counts, random_columns])
    scenarios = [*range(len(OBSERVED_FRACTIONS)), RANDOM_POINT_SCENARIO]
    has_given_point = last_column > 0
    return _Truncations(
        curve_index=np.tile(curve_indices, len(scenarios))[has_given_point],
        scenario_index=np.repeat(scenarios, len(curve_indices))[has_given_point],
        last_column=last_column[has_given_point],
    )
