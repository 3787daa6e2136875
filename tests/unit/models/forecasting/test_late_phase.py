"""The upper limit of a forecast after a flat start."""

import numpy as np
import pytest

from elute.models.curves.target_transform import TargetTransform
from elute.models.curves.time_grid import TimeGrid
from elute.models.ensemble.member_predictions import MemberPredictions, OutputGrid
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.forecasting.features import PartialCurveFeatures
from elute.models.forecasting.late_phase import compute_late_phase_limit, find_late_phase_time
from elute.models.observations import PaddedCurves
from elute.models.uncertainty.calibration import EnsembleCalibrator
from elute.models.uncertainty.conformal import ConformalCalibration, ConformalQuantiles
from elute.models.uncertainty.error_scale import ErrorScaleModel

TIME_GRID = TimeGrid.fit(np.array([1.0, 3, 7, 11, 14, 17, 21, 28, 42]))
NODE_TIMES = TIME_GRID.from_log_time(TIME_GRID.nodes)
TRANSFORM = TargetTransform(lower_bound=0.0, upper_bound=1.0, scale=1.0, is_curve=True)
GRID = OutputGrid(transform=TRANSFORM, time_grid=TIME_GRID, nodes=TIME_GRID.nodes)


def compute_limit(day_7_value, prior_error_scale, times):
    given = PaddedCurves.from_observations(np.zeros(1, int), np.array([7.0]), np.array([day_7_value]))
    partial_curves = PartialCurveFeatures.from_curves(given, GRID)
    return compute_late_phase_limit(partial_curves, times[None], 20.0, np.array([prior_error_scale]))


@pytest.mark.parametrize(("sigmoid_count", "expected_time"), [(1, None), (4, pytest.approx(17, rel=0.02))])
def test_late_phase_time_requires_enough_sigmoid_curves(sigmoid_count, expected_time):
    exponents = np.where(np.arange(20) < sigmoid_count, 4, 1)[:, None]
    curves = 1 - np.exp2(-((NODE_TIMES / 17) ** exponents))
    assert find_late_phase_time(curves, np.ones(20), TIME_GRID) == expected_time


def test_limit_after_flat_week_is_half_complete_after_two_weeks():
    np.testing.assert_allclose(compute_limit(0.02, 0.4, np.array([3.0, 14, 28])), [[0, 0.51, 1]], atol=1e-6)


@pytest.mark.parametrize(("day_7_value", "prior_error_scale"), [(0.3, 0.4), (0.02, 0.1)])
def test_limit_does_not_apply_to_rising_start_or_precise_prior(day_7_value, prior_error_scale):
    assert not compute_limit(day_7_value, prior_error_scale, NODE_TIMES).any()


def test_only_upper_limit_of_interval_reaches_late_phase():
    center = 0.3 * -np.expm1(-NODE_TIMES / 100)[None]
    predictions = MemberPredictions(
        grid=GRID,
        member_values=center[None],
        baseline_predictions=center[None][:0],
        error_features=np.zeros((1, *center.shape)),
        nearest_neighbor_distance=np.zeros(1),
        unseen_category_fraction=np.zeros(1),
        min_upper_limit=compute_limit(0.02, 0.4, NODE_TIMES),
    )
    scale_model = ErrorScaleModel(
        marginal_scale=0.01,
        intercept=0.01,
        coefficients=np.zeros(1),
        feature_floors=np.zeros(1),
        shrinkage_exponent=1.0,
        max_validation_distance=0.0,
    )
    quantiles = ConformalQuantiles(multipliers=np.array([0.0, 2.0]), level_count=2)
    calibrator = EnsembleCalibrator(
        weights=EnsembleWeights(
            member_weights=np.ones(1), baseline_index=None, ensemble_weight=1.0, shrinkage_distance=0.0
        ),
        error_scale_model=scale_model,
        calibration=ConformalCalibration(pointwise=quantiles, simultaneous=quantiles),
        upper_error_scale_model=scale_model,
    )
    curves = calibrator.calibrate_predictions(predictions)
    predicted, lower, upper = curves.compute_interval(np.zeros(1, int), np.array([14.0]), 0.9)[:, 0]
    assert upper == pytest.approx(0.51)
    assert predicted - lower < 0.01
