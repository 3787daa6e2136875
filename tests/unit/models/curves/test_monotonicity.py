"""The decision whether simulated training curves really fall."""

import numpy as np
import pytest

from elute.models.curves.monotonicity import has_falling_curves
from elute.models.observations import PaddedCurves

TIMES = np.array([1.0, 2, 4, 6, 8, 12, 16, 24])


def simulate_values(curve_count, noise_sd):
    rng = np.random.default_rng(0)
    values = 100 * -np.expm1(-TIMES / rng.uniform(1, 3, (curve_count, 1)))
    return values + rng.normal(0, noise_sd, values.shape)


def pad_curves(values):
    curve_index = np.repeat(np.arange(len(values)), len(TIMES))
    return PaddedCurves.from_observations(curve_index, np.tile(TIMES, len(values)), values.ravel())


@pytest.mark.parametrize("noise_sd", [0, 1, 5])
@pytest.mark.parametrize("curve_count", [1, 12, 200])
def test_assay_noise_is_not_a_fall(curve_count, noise_sd):
    assert not has_falling_curves(pad_curves(simulate_values(curve_count, noise_sd)))


@pytest.mark.parametrize(("curve_count", "falling_count", "loss"), [(12, 12, 0.15), (12, 1, 0.7), (100, 3, 0.5)])
@pytest.mark.parametrize("unit_factor", [1, 0.01])
def test_falling_subset_is_found(curve_count, falling_count, loss, unit_factor):
    values = simulate_values(curve_count, noise_sd=1)
    values[:falling_count] *= (1 - loss) ** (TIMES / 24)
    assert has_falling_curves(pad_curves(unit_factor * values))


@pytest.mark.parametrize(("time_index", "outlier"), [(-1, 9.9), (3, 990.0)])
def test_one_mistyped_value_is_not_a_fall(time_index, outlier):
    values = simulate_values(12, noise_sd=1)
    values[0, time_index] = outlier
    assert not has_falling_curves(pad_curves(values))
