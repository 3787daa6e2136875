"""Quadratic response surface."""

import numpy as np
from sklearn.linear_model import RidgeCV

from elute.estimators.base import Regressor
from elute.estimators.predictors import QuadraticPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.search_space import make_geometric_grid

# The number of terms grows with the square of the feature count. The features with the most levels are preferred.
MAX_QUADRATIC_FEATURE_COUNT = 20
# Bounds the memory of the matrix of terms.
MAX_ROW_COUNT = 20_000
# Leave-one-out selection of the penalty needs two rows to fit and one to test.
MIN_ROW_COUNT = 3
# The smallest penalty is negligible on a clean designed experiment, and the larger ones keep a sparse one solvable.
CANDIDATE_PENALTIES = np.logspace(-4, 3, 15)


class QuadraticRegressor(Regressor):
    """Ridge regression on the features, their squares and their products.

    Parameters
    ----------
    alpha
        The ridge penalty. If None, it is chosen by leave-one-out cross-validation.
    """

    def __init__(self, *, alpha: float | None = None) -> None:
        self.alpha = alpha

    def fit_predictor(self, rows: TrainingRows) -> QuadraticPredictor:
        """Fit the surface to `rows`, or only their mean if there are fewer than `MIN_ROW_COUNT`."""
        feature_count = rows.features.shape[1]
        level_counts = np.array([len(np.unique(column)) for column in rows.features.T])
        quadratic_columns = np.sort(np.argsort(-level_counts, kind="stable")[:MAX_QUADRATIC_FEATURE_COUNT])
        quadratic_coefficients = np.zeros((len(quadratic_columns), len(quadratic_columns)))
        rows = rows.subsample_rows(MAX_ROW_COUNT)
        if len(rows) < MIN_ROW_COUNT:
            return QuadraticPredictor(
                intercept=float(np.average(rows.targets, weights=rows.normalized_weights)),
                linear_coefficients=np.zeros(feature_count),
                quadratic_columns=quadratic_columns,
                quadratic_coefficients=quadratic_coefficients,
            )
        first_factors, second_factors = np.triu_indices(len(quadratic_columns))
        products = (
            rows.features[:, quadratic_columns[first_factors]] * rows.features[:, quadratic_columns[second_factors]]
        )
        ridge = RidgeCV([self.alpha] if self.alpha else CANDIDATE_PENALTIES)
        sample_weight = None if rows.has_equal_weights else rows.normalized_weights
        ridge.fit(np.hstack([rows.features, products]), rows.targets, sample_weight=sample_weight)
        quadratic_coefficients[first_factors, second_factors] = ridge.coef_[feature_count:]
        return QuadraticPredictor(
            intercept=float(ridge.intercept_),
            linear_coefficients=ridge.coef_[:feature_count],
            quadratic_columns=quadratic_columns,
            quadratic_coefficients=quadratic_coefficients,
        )


SPEC = EstimatorSpec(
    name="quadratic",
    title="quadratic response surface",
    create_estimator=QuadraticRegressor,
    search_space={"alpha": make_geometric_grid(1e-4, 1e3, 15)},
    is_linear=True,
)
