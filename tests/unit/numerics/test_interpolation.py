"""Batched interpolation, compared with SciPy and NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator

from elute.numerics.interpolation import enforce_monotonicity, resample_curves

CURVE_COUNT = 3
POSITIONS_SHAPE = (CURVE_COUNT, 20)
GENERATORS = st.integers(0, 2**31).map(np.random.default_rng)


def draw_curves(rng):
    nodes = np.cumsum(rng.uniform(0.05, 1, (CURVE_COUNT, 8)), axis=1)
    return nodes, rng.normal(size=nodes.shape)


@given(GENERATORS)
def test_cubic_interpolation_matches_scipy_pchip(rng):
    nodes, values = draw_curves(rng)
    # SciPy uses other slopes at the end nodes, so the first and last segment are excluded.
    positions = rng.uniform(nodes[:, [1]], nodes[:, [-2]], POSITIONS_SHAPE)
    expected = [PchipInterpolator(nodes[row], values[row])(positions[row]) for row in range(CURVE_COUNT)]
    np.testing.assert_allclose(resample_curves(nodes, values, positions, smooth=True), expected, atol=1e-9)


@given(GENERATORS)
def test_linear_interpolation_matches_numpy(rng):
    nodes, values = draw_curves(rng)
    positions = rng.uniform(-20, 20, POSITIONS_SHAPE)
    expected = [np.interp(positions[row], nodes[row], values[row]) for row in range(CURVE_COUNT)]
    np.testing.assert_allclose(resample_curves(nodes, values, positions), expected, atol=1e-9)


def test_enforce_monotonicity_averages_decreasing_pair():
    np.testing.assert_array_equal(enforce_monotonicity(np.array([0.0, 3, 1, 4])), [0, 2, 2, 4])
