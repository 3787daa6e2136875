"""The five estimators of the gemcitabine study with their searches, and the physics model with its ablations.

Except for XGBoost, the five ignore sample weights. They are never saved. Importing this module imports no
scikit-learn, because ``--help`` imports it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.estimators.physics_training import PENALTY_STRENGTHS, build_physics_spec
from elute.estimators.predictors import Predictor
from elute.estimators.registry import ESTIMATORS
from elute.estimators.spec import CARRIER_CLASS_FEATURES, EstimatorSpec, RowEstimator
from elute.estimators.training_rows import TrainingRows
from elute.estimators.trees import TreeEnsemble
from elute.model_selection.budget import EXTRA_POPULATION_EVALUATIONS, SearchBudget
from elute.model_selection.search_space import (
    SearchSpace,
    make_geometric_grid,
    make_geometric_integer_grid,
    make_linear_grid,
)
from elute.protocols.nanocarrier.dropout_network import DropoutNetwork

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

# A linear kernel with a large C would otherwise take minutes.
MAX_SVR_ITERATIONS = 20_000
# More than any grid here has, so a grid search is exhaustive.
DEFAULT_EVALUATION_COUNT = 100


class _UnprunedForest(NamedTuple):
    """Fully grown trees, with the depth (1 at a root), row count and mean target of each node."""

    trees: TreeEnsemble
    node_depths: IntArray
    node_row_counts: IntArray
    node_values: FloatArray


def fit_pruned_forest(
    rows: TrainingRows, seed: int, n_estimators: int, max_depth: int | None, min_samples_split: int
) -> TreeEnsemble:
    """Fit a random forest to `rows`, with the hyperparameters of `sklearn.ensemble.RandomForestRegressor`.

    A tree with limits is the top of a tree without them. One forest, kept in the cache of `rows`, is therefore pruned
    for every point of the grid.
    """
    cache_key = ("unpruned_forest", seed, n_estimators)
    if cache_key not in rows.cache:
        rows.cache[cache_key] = _build_unpruned_forest(_grow_trees(rows, seed, n_estimators))
    forest: _UnprunedForest = rows.cache[cache_key]
    becomes_leaf = (forest.node_depths > (max_depth or np.inf)) | (forest.node_row_counts < min_samples_split)
    node_indices = np.arange(len(becomes_leaf), dtype=np.int32)
    return replace(
        forest.trees,
        children=np.where(becomes_leaf[:, None], node_indices[:, None], forest.trees.children),
        threshold_or_value=np.where(becomes_leaf, forest.node_values, forest.trees.threshold_or_value),
    )


def _grow_trees(rows: TrainingRows, seed: int, tree_count: int) -> list["DecisionTreeRegressor"]:
    """Return `tree_count` trees on bootstrap samples of `rows`, growing only those that its cache lacks."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    rng, trees = rows.cache.setdefault(("grown_trees", seed), (np.random.RandomState(seed), []))
    features = np.asfortranarray(rows.features, np.float32)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        while len(trees) < tree_count:
            draw_counts = np.bincount(rng.randint(len(rows), size=len(rows)), minlength=len(rows)).astype(float)
            trees.append(
                DecisionTreeRegressor(random_state=rng).fit(features, rows.targets, draw_counts, check_input=False)
            )
    return trees[:tree_count]


def _build_unpruned_forest(estimators: Sequence["DecisionTreeRegressor"]) -> _UnprunedForest:
    trees = [estimator.tree_ for estimator in estimators]
    return _UnprunedForest(
        trees=TreeEnsemble.from_sklearn(estimators),
        node_depths=np.concatenate([tree.compute_node_depths() for tree in trees]),
        node_row_counts=np.concatenate([tree.n_node_samples for tree in trees]),
        node_values=np.concatenate([tree.value[:, 0, 0] for tree in trees]).astype(np.float32),
    )


def fit_unweighted_svr(rows: TrainingRows, seed: int, **hyperparameters: Any) -> Predictor:
    """Fit `sklearn.svm.SVR` with `hyperparameters` to `rows`. It is deterministic, so `seed` is unused."""
    from sklearn.svm import SVR

    return SVR(max_iter=MAX_SVR_ITERATIONS, **hyperparameters).fit(rows.features, rows.targets)


def _fit_nearest_neighbors(rows: TrainingRows, seed: int, n_neighbors: int, **hyperparameters: Any) -> Predictor:
    from sklearn.neighbors import KNeighborsRegressor

    neighbor_count = min(n_neighbors, len(rows))
    return KNeighborsRegressor(neighbor_count, algorithm="brute", **hyperparameters).fit(rows.features, rows.targets)


class _FunctionEstimator:
    """A `RowEstimator` that calls ``fit_function(rows, seed, **hyperparameters)``."""

    def __init__(self, fit_function: Callable[..., Predictor], **hyperparameters: Any) -> None:
        self.fit_function = fit_function
        self.hyperparameters = hyperparameters
        self.random_state = 0

    def fit_predictor(self, rows: TrainingRows) -> Predictor:
        """Fit to `rows`, and return the predictor."""
        return self.fit_function(rows, self.random_state, **self.hyperparameters)


def _create_registered_estimator(name: str, **hyperparameters: Any) -> RowEstimator:
    """Build the registered estimator `name`. Its module is imported only when this is called."""
    return ESTIMATORS[name].create_estimator(**hyperparameters)


@dataclass(frozen=True, kw_only=True)
class ProtocolModel:
    """One model of the protocol.

    Attributes
    ----------
    spec
        The estimator, with its search space.
    search_method
        Name of the optimizer that tunes it.
    evaluation_count
        Maximum number of candidates to evaluate.
    """

    spec: EstimatorSpec
    search_method: str
    evaluation_count: int = DEFAULT_EVALUATION_COUNT

    @property
    def budget(self) -> SearchBudget:
        """The budget that permits exactly `evaluation_count` candidates."""
        return SearchBudget(iterations=self.evaluation_count - EXTRA_POPULATION_EVALUATIONS, population=1)


def _build_study_spec(
    *, name: str, title: str, fit_function: Callable[..., Predictor], space: SearchSpace, extra_features: str = ""
) -> EstimatorSpec:
    """Build the spec of an estimator that `fit_function` fits. As in the study, the target is only standardized."""
    return EstimatorSpec(
        name=name,
        title=title,
        create_estimator=partial(_FunctionEstimator, fit_function),
        search_space=space,
        uses_link=False,
        extra_features=extra_features,
    )


def _build_physics_entry(strengths: Sequence[float] = PENALTY_STRENGTHS, **hyperparameters: Any) -> ProtocolModel:
    """Build the physics-informed network with fixed `hyperparameters`, tuned over the penalty weights `strengths`."""
    spec = build_physics_spec(
        name="physics",
        title="physics-informed network",
        create_estimator=partial(_create_registered_estimator, "physics", **hyperparameters),
    )
    return ProtocolModel(spec=replace(spec, search_space={"strength": strengths}), search_method="grid")


STUDY_MODELS = {
    "RF": ProtocolModel(
        spec=_build_study_spec(
            name="pruned-forest",
            title="random forest",
            fit_function=fit_pruned_forest,
            space={"n_estimators": [100, 300], "max_depth": [3, 6, None], "min_samples_split": [2, 5, 10]},
            extra_features=CARRIER_CLASS_FEATURES,
        ),
        search_method="grid",
    ),
    "XGB": ProtocolModel(
        spec=EstimatorSpec(
            name="xgboost",
            title="XGBoost",
            create_estimator=partial(_create_registered_estimator, "xgboost"),
            search_space={
                "n_estimators": make_geometric_integer_grid(50, 500, 10),
                "learning_rate": make_geometric_grid(0.01, 0.3, 10),
                "max_depth": range(2, 7),
                "subsample": make_linear_grid(0.6, 1, 5),
            },
            staged_parameter="n_estimators",
            has_diminishing_returns=True,
            uses_link=False,
            extra_features=CARRIER_CLASS_FEATURES,
        ),
        search_method="bayesian",
        evaluation_count=20,
    ),
    "SVR": ProtocolModel(
        spec=_build_study_spec(
            name="unweighted-svr",
            title="support-vector regression",
            fit_function=fit_unweighted_svr,
            space={"C": [0.1, 1, 10, 100], "epsilon": [0.01, 0.1, 0.5], "kernel": ["linear", "rbf"]},
        ),
        search_method="grid",
    ),
    "MLP": ProtocolModel(
        spec=_build_study_spec(
            name="dropout-mlp",
            title="multilayer perceptron with dropout",
            fit_function=DropoutNetwork.fit,
            space={
                "layers": ["16", "32", "32×16"],
                "activation": ["relu", "tanh"],
                "alpha": make_geometric_grid(1e-5, 1, 6),
                "dropout": make_linear_grid(0, 0.3, 4),
            },
        ),
        search_method="random",
        evaluation_count=10,
    ),
    "kNN": ProtocolModel(
        spec=_build_study_spec(
            name="unweighted-knn",
            title="k-nearest neighbours",
            fit_function=_fit_nearest_neighbors,
            space={"n_neighbors": [3, 5, 7], "weights": ["uniform", "distance"], "metric": ["euclidean", "manhattan"]},
        ),
        search_method="grid",
    ),
}

PHYSICS = "physics"
PHYSICS_MODELS = {
    PHYSICS: _build_physics_entry(),
    "physics by collocation": _build_physics_entry(diffusion="collocation"),
    "without synthetic points": _build_physics_entry(uses_synthetic_rows=False),
    "without mass balance": _build_physics_entry(uses_mass_balance=False),
    "without penalties": _build_physics_entry(strengths=[0.0]),
    "without physics": _build_physics_entry(strengths=[0.0], diffusion=None),
}
