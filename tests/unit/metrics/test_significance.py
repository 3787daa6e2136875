"""Tests and confidence intervals for grouped rows."""

import numpy as np
import pytest
from scipy.stats import binomtest, permutation_test

from elute.metrics.significance import compute_permutation_p_value, compute_wilson_interval


def test_permutation_p_value_counts_groups_not_rows():
    groups = np.repeat(np.arange(4), 100)
    assert compute_permutation_p_value(np.ones(400), groups) == 1 / 16


def test_wilson_interval_uses_group_count_for_identical_rows_within_groups():
    groups = np.repeat(np.arange(20), 50)
    expected = binomtest(17, 20).proportion_ci(method="wilson")
    assert compute_wilson_interval(groups < 17, groups) == pytest.approx(tuple(expected), abs=1e-3)


@pytest.mark.parametrize(("group_count", "tolerance"), [(9, 1e-12), (30, 0.02)])
def test_permutation_p_value_matches_scipy(group_count, tolerance):
    improvements = np.random.default_rng(0).normal(0.3, 1, group_count)
    expected = permutation_test(
        (improvements,), np.mean, permutation_type="samples", alternative="greater", rng=0
    ).pvalue
    assert compute_permutation_p_value(improvements, np.arange(group_count)) == pytest.approx(expected, abs=tolerance)
