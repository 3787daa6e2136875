"""Conversion of datasets to observations and padded curves."""

from dataclasses import replace

import numpy as np

import elute
from elute.data.schema import TargetQuantity
from elute.datasets.nanocarriers import simulate_nanocarriers
from elute.models.observations import MAX_POINTS_PER_CURVE, PaddedCurves, find_efficiency_and_loading


def test_padded_curves_average_replicates_and_bin_dense_curves():
    dense_times = np.arange(1, 501)
    curves = PaddedCurves.from_observations(
        curve_index=np.r_[0, 0, 0, np.ones_like(dense_times)],
        time=np.r_[2, 1, 2, dense_times],
        value=np.r_[10, 3, 20, dense_times / 10],
    )
    assert list(curves.point_count) == [2, MAX_POINTS_PER_CURVE]
    assert list(curves.value[0, :4]) == [0, 3, 15, 15]
    np.testing.assert_allclose(curves.value[1], curves.time[1] / 10)


def test_select_window_keeps_origin_and_pads_with_last_point():
    times = np.array([1.0, 2, 3, 4])
    curves = PaddedCurves.from_observations(curve_index=np.zeros(4, int), time=times, value=10 * times)

    window = curves.select_window(np.array([0, 0]), first_columns=np.array([2, 3]), last_columns=np.array([4, 3]))

    np.testing.assert_array_equal(window.time, [[0, 2, 3, 4], [0, 3, 3, 3]])
    np.testing.assert_array_equal(window.point_count, [3, 1])


def test_efficiency_and_loading_are_identified_by_quantity_and_not_by_header():
    roles = elute.read(simulate_nanocarriers()).roles
    renamed_targets = tuple(replace(target, name=f"y{index}") for index, target in enumerate(roles.targets))

    actual = find_efficiency_and_loading(replace(roles, targets=renamed_targets))

    assert actual.efficiency.quantity is TargetQuantity.ENCAPSULATION_EFFICIENCY
    assert actual.loading.quantity is TargetQuantity.LOADING
