"""Regression trees as arrays."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from elute.estimators import trees
from elute.estimators.trees import TreeEnsemble
from tests.support.regression_rows import X_QUERY, X, Y


@pytest.mark.parametrize("batch_size", [70, 60_000])
def test_trees_match_sklearn(batch_size, monkeypatch):
    monkeypatch.setattr(trees, "TRAVERSAL_BATCH_SIZE", batch_size)
    forest = RandomForestRegressor(20, random_state=0).fit(X, Y)
    actual = TreeEnsemble.from_sklearn(forest.estimators_).predict(X_QUERY)
    np.testing.assert_allclose(actual, forest.predict(X_QUERY), atol=1e-6)
