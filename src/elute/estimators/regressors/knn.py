"""k-nearest neighbors."""

from elute.estimators.base import Regressor
from elute.estimators.predictors import NearestNeighborsPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.search_space import make_geometric_integer_grid

# The predictor stores the rows, so this bounds the file size and the prediction time.
MAX_ROW_COUNT = 20_000


class NearestNeighborsRegressor(Regressor):
    """The mean of the nearest training rows, weighted by their sample weights.

    Parameters
    ----------
    n_neighbors
        Number of rows to average. With fewer training rows, all are averaged.
    """

    def __init__(self, *, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit_predictor(self, rows: TrainingRows) -> NearestNeighborsPredictor:
        """Store at most `MAX_ROW_COUNT` of `rows`."""
        rows = rows.subsample_rows(MAX_ROW_COUNT)
        return NearestNeighborsPredictor(
            training_features=rows.features,
            training_targets=rows.targets,
            training_weights=None if rows.has_equal_weights else rows.weights,
            neighbor_count=min(self.n_neighbors, len(rows)),
        )


SPEC = EstimatorSpec(
    name="knn",
    title="k-nearest neighbours",
    create_estimator=NearestNeighborsRegressor,
    search_space={"n_neighbors": make_geometric_integer_grid(1, 30, 14)},
)
