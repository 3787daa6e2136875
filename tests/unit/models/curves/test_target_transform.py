"""Bounds and link functions of targets."""

import numpy as np
import pytest

from elute.data.schema import Target
from elute.models.curves.target_transform import TargetTransform


@pytest.mark.parametrize(
    ("is_curve", "lower_bound", "upper_bound"),
    [(True, 0.0, 100.0), (True, 0.0, None), (False, 0.0, None), (False, None, None)],
)
def test_invert_link_recovers_values(is_curve, lower_bound, upper_bound):
    target = Target(name="y", is_curve=is_curve, lower_bound=lower_bound, upper_bound=upper_bound)
    values = np.linspace(0, 100, 11)
    transform = TargetTransform.fit(target, values)
    np.testing.assert_allclose(transform.invert_link(transform.apply_link(values)), values)


@pytest.mark.parametrize(("excess_count", "expected_bound"), [(5, 100), (6, 104)])
def test_upper_bound_rises_only_if_exceeded_systematically(excess_count, expected_bound):
    target = Target(name="Release (%)", is_curve=True, lower_bound=0.0, upper_bound=100.0)
    values = np.where(np.arange(100) < excess_count, 104.0, 50.0)
    assert TargetTransform.fit(target, values).upper_bound == expected_bound


@pytest.mark.parametrize(
    ("is_curve", "excess_count", "expected_bound"), [(True, 1, 100), (True, 2, 1.02 * 110), (False, 2, 100)]
)
def test_upper_bound_contains_few_plateaus_beyond_assay_noise(is_curve, excess_count, expected_bound):
    target = Target(name="y", is_curve=is_curve, lower_bound=0.0, upper_bound=100.0)
    values = np.where(np.arange(120) < excess_count, 110.0, 50.0)
    assert TargetTransform.fit(target, values, np.arange(120) % 20).upper_bound == pytest.approx(expected_bound)
