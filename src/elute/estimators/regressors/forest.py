"""Random forest."""

from elute.estimators.base import Regressor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.estimators.trees import TreeEnsemble, fit_forest
from elute.model_selection.search_space import make_linear_grid


class ForestRegressor(Regressor):
    """A forest of bagged trees and, optionally, extremely randomized trees.

    Parameters
    ----------
    bagged_tree_count, extra_tree_count
        Numbers of the two kinds of tree.
    max_features
        Fraction of the features that each split considers, or ``"sqrt"``.
    min_samples_leaf
        Minimum number of rows in a leaf.
    random_state
        Seed of the resampling and the splits.
    """

    def __init__(
        self,
        *,
        bagged_tree_count: int = 100,
        extra_tree_count: int = 0,
        max_features: float | str = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | None = None,
    ) -> None:
        self.bagged_tree_count = bagged_tree_count
        self.extra_tree_count = extra_tree_count
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit_predictor(self, rows: TrainingRows) -> TreeEnsemble:
        """Grow the trees on `rows`."""
        return fit_forest(
            rows.features,
            rows.targets,
            rows.weights,
            self.resolve_seed(),
            bagged_tree_count=self.bagged_tree_count,
            extra_tree_count=self.extra_tree_count,
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
        )


SPEC = EstimatorSpec(
    name="forest",
    title="random forest",
    create_estimator=ForestRegressor,
    search_space={"max_features": make_linear_grid(0.1, 1, 7), "min_samples_leaf": [1, 2, 3, 5, 8]},
)
