"""AdaBoost.R2 with the linear loss (Drucker 1997)."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from elute.core.typing import FloatArray
from elute.estimators.base import Regressor
from elute.estimators.predictors import AdaBoostPredictor, compute_weighted_medians
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.estimators.trees import TreeEnsemble
from elute.model_selection.search_space import make_geometric_grid, make_geometric_integer_grid

# AdaBoost.R2 stops at a tree with this average loss or more, whose weight would not be positive.
MAX_AVERAGE_LOSS = 0.5


class AdaBoostR2Regressor(Regressor):
    """The weighted median of trees, each fitted to a resample that favors the rows predicted worst so far.

    The random draws are those of `sklearn.ensemble.AdaBoostRegressor`. That class cannot be paused between trees, and
    on a small table it spends most of its time validating its inputs.

    Parameters
    ----------
    n_estimators
        Maximum number of trees.
    learning_rate
        Factor on each tree's weight, and on its update of the sampling probabilities.
    max_depth
        Maximum depth of a tree.
    random_state
        Seed of the resampling and the splits.
    """

    def __init__(
        self, *, n_estimators: int = 50, learning_rate: float = 1.0, max_depth: int = 5, random_state: int | None = None
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.random_state = random_state

    def fit_predictor(self, rows: TrainingRows) -> AdaBoostPredictor:
        """Grow up to `n_estimators` trees on `rows`."""
        trees, tree_weights = zip(*islice(self._grow_trees(rows), self.n_estimators), strict=True)
        return AdaBoostPredictor(trees=TreeEnsemble.from_sklearn(trees), tree_weights=np.array(tree_weights))

    def fit_predict_stages(
        self, rows: TrainingRows, query_features: FloatArray, stage_values: Sequence[int]
    ) -> Iterator[FloatArray]:
        """Yield the predictions for `query_features` after each of the ascending tree counts `stage_values`."""
        weighted_trees = self._grow_trees(rows)
        query_features = np.ascontiguousarray(query_features, np.float32)
        tree_predictions: list[FloatArray] = []
        tree_weights: list[float] = []
        for tree_count in stage_values:
            for tree, tree_weight in islice(weighted_trees, tree_count - len(tree_weights)):
                tree_predictions.append(tree.tree_.predict(query_features)[:, 0])
                tree_weights.append(tree_weight)
            yield compute_weighted_medians(np.array(tree_predictions).T, np.array(tree_weights))

    def _grow_trees(self, rows: TrainingRows) -> Iterator[tuple[DecisionTreeRegressor, float]]:
        """Yield each tree with its weight, until a tree fits `rows` exactly or reaches `MAX_AVERAGE_LOSS`."""
        rng = np.random.RandomState(self.resolve_seed())
        # scikit-learn draws a seed for the tree before it resamples.
        rng.randint(np.iinfo(np.int32).max)
        row_major_features = np.ascontiguousarray(rows.features, np.float32)
        column_major_features = np.asfortranarray(row_major_features)
        probabilities = rows.weights / rows.weights.sum()
        is_first_tree = True
        while True:
            probabilities = np.maximum(probabilities, np.finfo(float).eps)
            draw_counts = _draw_bootstrap_counts(probabilities, rng)
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree = DecisionTreeRegressor(max_depth=self.max_depth, random_state=rng)
                tree.fit(column_major_features, rows.targets, draw_counts, check_input=False)
            losses = np.abs(tree.tree_.predict(row_major_features)[:, 0] - rows.targets)
            losses /= losses.max() or 1.0
            average_loss = probabilities @ losses
            if not 0 < average_loss < MAX_AVERAGE_LOSS:
                if average_loss <= 0 or is_first_tree:
                    yield tree, 1.0
                return
            beta = average_loss / (1 - average_loss)
            yield tree, self.learning_rate * np.log(1 / beta)
            is_first_tree = False
            probabilities = probabilities * beta ** ((1 - losses) * self.learning_rate)
            probabilities /= probabilities.sum()


def _draw_bootstrap_counts(probabilities: FloatArray, rng: np.random.RandomState) -> FloatArray:
    """Return how often each row occurs in a bootstrap sample with the given `probabilities`."""
    row_count = len(probabilities)
    cumulative = probabilities.cumsum()
    row_indices = (cumulative / cumulative[-1]).searchsorted(rng.random_sample(row_count), side="right")
    return np.bincount(row_indices, minlength=row_count).astype(float)


SPEC = EstimatorSpec(
    name="adaboost",
    title="AdaBoost",
    create_estimator=AdaBoostR2Regressor,
    search_space={
        "n_estimators": make_geometric_integer_grid(50, 700, 14),
        "learning_rate": make_geometric_grid(0.01, 0.8, 16),
        "max_depth": [3, 5, 8],
    },
    staged_parameter="n_estimators",
    has_diminishing_returns=True,
)
