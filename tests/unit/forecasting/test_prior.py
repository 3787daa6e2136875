"""The simulated prior."""

import numpy as np
import pytest

from elute.forecasting.prior import PriorCurves, sample_prior
from elute.forecasting.product_kinds import PRODUCT_KINDS, get_families

TIMES = np.geomspace(1e-3, 1e3, 30)


def make_curve(**parameters):
    defaults = dict.fromkeys(("lag_time", "burst_fraction", "late_fraction", "loss_fraction"), 0)
    values = dict.fromkeys(PriorCurves.__annotations__, 1) | defaults | parameters
    return PriorCurves(**{name: np.array([value], np.float32) for name, value in values.items()})


def test_main_phase_with_unit_tail_is_log_logistic():
    curve = make_curve(plateau=0.9, main_time=2, main_shape=1.5, lag_time=0.5)
    odds = (np.maximum(TIMES - 0.5, 0) / 2) ** 1.5
    np.testing.assert_allclose(curve.compute_release(TIMES)[:, 0], 0.9 * odds / (1 + odds), atol=1e-6)


@pytest.mark.parametrize("kind", [None, *PRODUCT_KINDS])
def test_curves_start_at_zero_and_rise_unless_drug_is_lost(kind):
    curves = sample_prior(1_001, get_families(kind), np.random.default_rng(0))
    release = curves.compute_release(np.r_[0, TIMES])
    assert release.shape == (len(TIMES) + 1, 1_001)
    np.testing.assert_allclose(release[0], 0, atol=1e-4)
    is_falling = (np.diff(release, axis=0) < -1e-4).any(axis=0)
    assert is_falling.any()
    assert (curves.loss_fraction[is_falling] > 0).all()
    assert release.max() > 1.1
