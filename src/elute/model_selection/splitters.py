"""Assignment of rows to cross-validation folds. Each function returns the fold index of every row."""

import numpy as np

from elute.core.grouping import factorize_sorted
from elute.core.typing import IntArray

# The fold index of rows that are in every training set.
NEVER_HELD_OUT = -1


def assign_group_folds(groups: IntArray, fold_count: int, seed: int) -> IntArray:
    """Assign whole groups to folds at random, exactly as scikit-learn's shuffled `GroupKFold` does.

    Importing that class would take longer than training a small table.

    Parameters
    ----------
    groups
        Group label of each row.
    fold_count
        Number of folds. With fewer groups than this, each group is one fold.
    seed
        Seed of the shuffle.
    """
    shuffled_groups = np.random.RandomState(seed).permutation(np.unique(groups))
    fold_indices = np.zeros(len(groups), int)
    for fold_index, fold_groups in enumerate(np.array_split(shuffled_groups, min(fold_count, len(shuffled_groups)))):
        fold_indices[np.isin(groups, fold_groups)] = fold_index
    return fold_indices


def assign_within_group_folds(groups: IntArray, formulations: IntArray, fold_count: int, seed: int) -> IntArray:
    """Assign whole formulations to folds, so that each has other formulations of its group in the training set.

    Parameters
    ----------
    groups
        Non-negative group code of each row.
    formulations
        Formulation label of each row. A formulation that is alone in its group gets `NEVER_HELD_OUT`.
    fold_count
        Number of folds.
    seed
        Seed of the order within each group.
    """
    formulation_codes = factorize_sorted(formulations)
    _, first_rows = np.unique(formulation_codes, return_index=True)
    formulation_groups = groups[first_rows]
    order = _shuffle_within_labels(formulation_groups, seed)
    group_sizes = np.bincount(formulation_groups)
    order = order[group_sizes[formulation_groups[order]] > 1]
    formulation_folds = np.full(len(formulation_groups), NEVER_HELD_OUT)
    formulation_folds[order] = np.arange(len(order)) % fold_count
    return formulation_folds[formulation_codes]


def assign_row_folds(row_count: int, fold_count: int, seed: int) -> IntArray:
    """Assign `row_count` rows to `fold_count` folds in the random order that `seed` gives.

    Correlated rows end up in different folds, so scores on these folds are optimistic.
    """
    return np.random.default_rng(seed).permutation(row_count) % fold_count


def assign_stratified_folds(strata: IntArray, fold_count: int, seed: int) -> IntArray:
    """Spread the rows of each label in `strata` evenly over `fold_count` folds, in the order that `seed` gives.

    Every stratum occurs in the training sets, so scores on these folds do not apply to a new stratum.
    """
    return np.argsort(_shuffle_within_labels(strata, seed)) % fold_count


def _shuffle_within_labels(labels: IntArray, seed: int) -> IntArray:
    """Return indices that sort `labels`, with ties in the random order that `seed` gives."""
    tie_breakers = np.random.default_rng(seed).random(len(labels))
    return np.lexsort((tie_breakers, labels))
