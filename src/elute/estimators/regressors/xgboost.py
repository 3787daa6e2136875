"""Gradient-boosted trees, grown by XGBoost."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from xgboost import Booster, DMatrix

from elute.core.typing import FloatArray
from elute.estimators.base import Regressor
from elute.estimators.predictors import GradientBoostingPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.estimators.trees import TreeArrays, TreeEnsemble
from elute.model_selection.search_space import make_geometric_grid, make_geometric_integer_grid, make_linear_grid


class XGBoostRegressor(Regressor):
    """Gradient-boosted trees with the squared error.

    Parameters
    ----------
    n_estimators
        Number of trees.
    learning_rate, max_depth, subsample, colsample_bytree, colsample_bynode, reg_alpha, reg_lambda
        As in XGBoost. None selects XGBoost's default.
    random_state
        Seed of the sampling of rows and columns.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.colsample_bynode = colsample_bynode
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def fit_predictor(self, rows: TrainingRows) -> GradientBoostingPredictor:
        """Grow `n_estimators` trees on `rows`."""
        return _export_booster(next(self._grow_booster(rows, [self.n_estimators])))

    def fit_predict_stages(
        self, rows: TrainingRows, query_features: FloatArray, stage_values: Sequence[int]
    ) -> Iterator[FloatArray]:
        """Yield the predictions for `query_features` after each of the ascending tree counts `stage_values`."""
        query_matrix = DMatrix(query_features, nthread=1)
        for booster in self._grow_booster(rows, stage_values):
            yield booster.predict(query_matrix, validate_features=False)

    def _grow_booster(self, rows: TrainingRows, tree_counts: Sequence[int]) -> Iterator[Booster]:
        """Yield the same booster each time that it reaches one of `tree_counts`."""
        parameters = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if value is not None and name not in ("n_estimators", "random_state")
        }
        # XGBoost has one generator for each thread. Seeding each tree keeps interleaved fits from sharing its state.
        parameters |= {"seed": self.resolve_seed(), "seed_per_iteration": True, "nthread": 1}
        training_matrix = DMatrix(rows.features, rows.targets, weight=rows.weights, nthread=1)
        booster = Booster(parameters, [training_matrix])
        grown_count = 0
        for tree_count in tree_counts:
            for tree_index in range(grown_count, tree_count):
                booster.update(training_matrix, tree_index)
            grown_count = tree_count
            yield booster


def _export_booster(booster: Booster) -> GradientBoostingPredictor:
    """Convert `booster` to arrays, through its JSON representation."""
    document = json.loads(booster.save_raw("json"))["learner"]
    trees = []
    for tree in document["gradient_booster"]["model"]["trees"]:
        threshold_or_value = np.array(tree["split_conditions"], np.float32)
        arrays = TreeArrays(
            left_children=np.array(tree["left_children"]),
            right_children=np.array(tree["right_children"]),
            split_features=np.array(tree["split_indices"]),
            # XGBoost goes left if a feature is < the threshold, and `TreeEnsemble` if it is <=.
            thresholds=np.nextafter(threshold_or_value, np.float32(-np.inf)),
            values=threshold_or_value,
        )
        trees.append(arrays)
    intercept = float(document["learner_model_param"]["base_score"].strip("[]"))
    return GradientBoostingPredictor(trees=TreeEnsemble.from_arrays(trees), intercept=intercept)


SPEC = EstimatorSpec(
    name="xgboost",
    title="XGBoost",
    create_estimator=XGBoostRegressor,
    search_space={
        "n_estimators": make_geometric_integer_grid(50, 700, 14),
        "learning_rate": make_geometric_grid(0.01, 0.8, 16),
        "max_depth": range(2, 11),
        "colsample_bytree": make_linear_grid(0.5, 1, 6),
        "subsample": make_linear_grid(0.5, 1, 6),
        "reg_alpha": make_linear_grid(0.001, 0.999, 6),
        "reg_lambda": make_linear_grid(0.001, 0.999, 4),
    },
    untuned_hyperparameters={
        "n_estimators": 200,
        "learning_rate": 0.05,
        "max_depth": 5,
        "subsample": 0.8,
        "colsample_bynode": 0.5,
    },
    staged_parameter="n_estimators",
    has_diminishing_returns=True,
)
