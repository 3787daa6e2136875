"""Construction of monotonic curves on the log time grid."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elute.models.curves.time_grid import TimeGrid
from elute.numerics.interpolation import resample_curves

PLATEAU = 100
SAMPLING_TIMES = np.array([1.0, 2, 4, 8])


@given(seed=st.integers(0, 2**31), time_count=st.integers(1, 80))
def test_any_knot_values_give_monotonic_curves_within_bounds(seed, time_count):
    rng = np.random.default_rng(seed)
    grid = TimeGrid.fit(np.exp(rng.normal(0, 4, time_count)))

    node_values = grid.build_monotonic_curves(rng.normal(50, 60, (4, len(grid.knots))), PLATEAU)

    dense_values = resample_curves(grid.nodes, node_values, np.linspace(0, grid.nodes[-1] + 1, 500), smooth=True)
    assert (dense_values[:, 0] == 0).all()
    assert np.diff(dense_values).min() > -1e-9
    assert dense_values.max() <= PLATEAU + 1e-9


def test_curves_are_extrapolated_to_stored_tail_offsets():
    default_grid = TimeGrid.fit(SAMPLING_TIMES)
    short_grid = replace(default_grid, nodes=default_grid.nodes[:-3], tail_offsets=default_grid.tail_offsets[:-3])
    knot_values = np.array([[10.0, 20, 30, 40]])

    actual = short_grid.build_monotonic_curves(knot_values, PLATEAU)

    expected = default_grid.build_monotonic_curves(knot_values, PLATEAU)[:, :-3]
    np.testing.assert_array_equal(actual, expected)


def test_tail_offsets_must_match_nodes():
    with pytest.raises(ValueError, match="tail offsets"):
        replace(TimeGrid.fit(SAMPLING_TIMES), tail_offsets=(1.0,))
