"""Assignment of rows to cross-validation folds."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold

from elute.model_selection.splitters import (
    NEVER_HELD_OUT,
    assign_group_folds,
    assign_stratified_folds,
    assign_within_group_folds,
)

GROUPS = np.repeat(np.arange(6), [1, 2, 3, 5, 6, 11])


def test_group_folds_never_split_group():
    folds = assign_group_folds(GROUPS, fold_count=4, seed=3)
    assert set(folds) == {0, 1, 2, 3}
    for group in np.unique(GROUPS):
        assert len(set(folds[group == GROUPS])) == 1


def test_within_group_folds_keep_group_in_every_training_set():
    folds = assign_within_group_folds(GROUPS, np.arange(len(GROUPS)), fold_count=5, seed=3)
    assert folds[0] == NEVER_HELD_OUT
    for group in range(1, 6):
        assert len(set(folds[group == GROUPS])) > 1


def test_stratified_folds_balance_each_stratum():
    folds = assign_stratified_folds(GROUPS, fold_count=3, seed=3)
    for stratum in np.unique(GROUPS):
        assert np.ptp(np.bincount(folds[stratum == GROUPS], minlength=3)) <= 1


@pytest.mark.parametrize("seed", [0, 7])
def test_group_folds_equal_those_of_scikit_learn(seed):
    fold_index = assign_group_folds(GROUPS, 4, seed)
    expected = [
        rows.tolist() for _, rows in GroupKFold(4, shuffle=True, random_state=seed).split(GROUPS, groups=GROUPS)
    ]
    assert [np.flatnonzero(fold_index == fold).tolist() for fold in range(4)] == expected
