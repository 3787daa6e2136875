"""Support-vector regression."""

import numpy as np
from sklearn.svm import SVR

from elute.estimators.base import Regressor
from elute.estimators.predictors import KernelPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.search_space import make_geometric_grid

# The training time grows at least with the square of the row count.
MAX_ROW_COUNT = 4_000


class SupportVectorRegressor(Regressor):
    """Support-vector regression with a squared-exponential kernel.

    Parameters
    ----------
    C, epsilon
        As for `sklearn.svm.SVR`.
    sharpness
        The kernel coefficient gamma times the total variance of the features.
    """

    def __init__(self, *, C: float = 2.0, epsilon: float = 0.1, sharpness: float = 0.5) -> None:
        self.C = C
        self.epsilon = epsilon
        self.sharpness = sharpness

    def fit_predictor(self, rows: TrainingRows) -> KernelPredictor:
        """Fit to at most `MAX_ROW_COUNT` of `rows`."""
        total_variance = float(rows.features.var(axis=0).sum())
        gamma = self.sharpness / max(total_variance, 1.0)
        rows = rows.subsample_rows(MAX_ROW_COUNT)
        svr = SVR(C=self.C, epsilon=self.epsilon, gamma=gamma).fit(rows.features, rows.targets, rows.weights)
        return KernelPredictor(
            centers=svr.support_vectors_,
            dual_coefficients=svr.dual_coef_[0],
            length_scales=np.array([(2 * gamma) ** -0.5]),
            intercept=float(svr.intercept_[0]),
        )


SPEC = EstimatorSpec(
    name="svr",
    title="support-vector regression",
    create_estimator=SupportVectorRegressor,
    search_space={
        "C": make_geometric_grid(0.1, 100, 10),
        "epsilon": make_geometric_grid(0.01, 0.5, 4),
        "sharpness": make_geometric_grid(0.02, 8, 9),
    },
)
