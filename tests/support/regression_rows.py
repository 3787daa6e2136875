"""A small regression problem for the tests of the estimators."""

import numpy as np

ROW_COUNT = 90
_RNG = np.random.default_rng(0)
X = _RNG.normal(size=(ROW_COUNT, 4)).round(1)
X_QUERY = _RNG.normal(size=(300, 4)).round(1)
# Jitter breaks ties between distances, which implementations of k-nearest neighbors resolve differently.
X_QUERY_WITHOUT_TIES = X_QUERY + _RNG.normal(0, 0.01, X_QUERY.shape)
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3
REPEAT_COUNTS = np.tile([1, 2, 6], ROW_COUNT // 3)
UNEQUAL_WEIGHTS = REPEAT_COUNTS / REPEAT_COUNTS.mean()
