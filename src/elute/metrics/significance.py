"""Tests and confidence intervals for data in which the groups, not the rows, are independent."""

import numpy as np

from elute.core.grouping import compute_group_means, factorize_sorted
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.metrics.regression import NORMAL_QUANTILE_975

RANDOM_FLIP_COUNT = 9_999
# Sums that differ only by rounding are ties.
RELATIVE_TIE_TOLERANCE = 1e-14
# Permutations evaluated at once. This limits memory use.
PERMUTATION_BATCH_SIZE = 500
# Heuristic: leaves 50 resamples beyond each limit of a 95% interval.
BOOTSTRAP_RESAMPLE_COUNT = 2_000


def compute_permutation_p_value(improvements: FloatArray, groups: IntArray) -> float:
    """Test whether the mean improvement per group is positive, by flipping the signs of whole groups.

    The test is exact for up to 13 groups, and uses 9,999 random flips with a fixed seed for more. It is the test of
    `scipy.stats.permutation_test`, whose import would take longer than training a small table.

    Parameters
    ----------
    improvements
        Reduction of the error in each row, of shape (row_count,).
    groups
        Group label of each row.

    Returns
    -------
    float
        The one-sided p-value.
    """
    group_means = compute_group_means(factorize_sorted(groups), improvements)
    group_count = len(group_means)
    # A flip is at least as extreme as the data if the flipped groups have a sum of at most zero.
    tolerance = RELATIVE_TIE_TOLERANCE * np.abs(group_means).sum()
    if 2**group_count <= RANDOM_FLIP_COUNT:
        is_flipped = (np.arange(2**group_count)[:, None] >> np.arange(group_count)) & 1
        return float(np.mean(is_flipped @ group_means <= tolerance))
    rng = np.random.default_rng(0)
    extreme_count = 0
    for start in range(0, RANDOM_FLIP_COUNT, PERMUTATION_BATCH_SIZE):
        is_flipped = rng.integers(2, size=(min(PERMUTATION_BATCH_SIZE, RANDOM_FLIP_COUNT - start), group_count))
        extreme_count += int(np.sum(is_flipped @ group_means <= tolerance))
    return (extreme_count + 1) / (RANDOM_FLIP_COUNT + 1)


def compute_effective_sample_size(is_success: BoolArray, groups: IntArray) -> float:
    """Return the number of independent rows that would estimate the mean of `is_success` with equal variance.

    The variance is the cluster-robust one over `groups`, the label of each row. The result is limited to the range
    from the group count to the row count.
    """
    group_codes = factorize_sorted(groups)
    group_count = int(group_codes.max()) + 1
    row_count = len(is_success)
    proportion = is_success.mean()
    group_residuals = np.bincount(group_codes, is_success - proportion)
    variance = (group_residuals**2).sum() / row_count**2 * group_count / max(group_count - 1, 1)
    if variance > 0:
        return float(np.clip(proportion * (1 - proportion) / variance, group_count, row_count))
    return float(group_count)


def compute_wilson_interval(is_success: BoolArray, groups: IntArray) -> tuple[float, float]:
    """Return the 95% Wilson interval (lower, upper) of the mean of `is_success`.

    The sample size is the effective one for `groups`, the label of each row.
    """
    proportion = is_success.mean()
    z_squared_over_n = NORMAL_QUANTILE_975**2 / compute_effective_sample_size(is_success, groups)
    center = proportion + z_squared_over_n / 2
    half_width = np.sqrt(z_squared_over_n * proportion * (1 - proportion) + z_squared_over_n**2 / 4)
    denominator = 1 + z_squared_over_n
    return float((center - half_width) / denominator), float((center + half_width) / denominator)


def bootstrap_rmse_intervals(errors: FloatArray, groups: IntArray, seed: int) -> FloatArray:
    """Compute a 95% percentile interval of each model's RMSE, by resampling whole groups.

    Parameters
    ----------
    errors
        Prediction errors, of shape (model_count, row_count).
    groups
        Group label of each row.
    seed
        Seed of the resampling. All models share the resamples.

    Returns
    -------
    ndarray of shape (model_count, 2)
        Lower and upper limits.
    """
    group_codes = factorize_sorted(groups)
    group_count = int(group_codes.max()) + 1
    rng = np.random.default_rng(seed)
    # How often each group occurs in each resample, of shape (group_count, BOOTSTRAP_RESAMPLE_COUNT).
    multiplicities = rng.multinomial(group_count, np.full(group_count, 1 / group_count), BOOTSTRAP_RESAMPLE_COUNT).T
    group_squared_errors = np.array([np.bincount(group_codes, model_errors**2) for model_errors in errors])
    resampled_row_counts = np.bincount(group_codes) @ multiplicities
    resampled_rmse = np.sqrt(group_squared_errors @ multiplicities / resampled_row_counts)
    return np.quantile(resampled_rmse, [0.025, 0.975], axis=1).T
