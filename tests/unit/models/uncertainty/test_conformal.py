"""Conformal quantiles, and the levels that a number of groups supports."""

import numpy as np
import pytest

from elute.core.exceptions import InvalidParameterError
from elute.core.validation import validate_level
from elute.models.uncertainty.conformal import ConformalQuantiles, get_group_count_warnings


def test_independent_scores_give_split_conformal_quantile():
    score_count = 50
    scores = np.random.default_rng(0).permutation(np.arange(1.0, score_count + 1))
    quantiles = ConformalQuantiles.fit(scores, group_index=np.arange(score_count))
    assert quantiles.get_multiplier(0.9) == np.ceil((score_count + 1) * 0.9)


def test_multipliers_are_interpolated_on_stored_level_count():
    quantiles = ConformalQuantiles(multipliers=np.array([0.0, 1, 5]), level_count=3)
    assert quantiles.get_multiplier(0.75) == 3
    assert quantiles.get_level(3) == 0.75


def test_level_count_must_match_multipliers():
    with pytest.raises(ValueError, match="one multiplier for each level"):
        ConformalQuantiles(multipliers=np.zeros(3), level_count=401)


def test_90_percent_level_requires_nine_groups():
    assert not get_group_count_warnings(9, 0.9)
    assert "needs 9" in get_group_count_warnings(8, 0.9)[0]


@pytest.mark.parametrize("level", [0, 1, 90, float("nan")])
def test_validate_level_rejects_value_out_of_range(level):
    with pytest.raises(InvalidParameterError, match="`level` must be above 0"):
        validate_level(level)
