"""The estimators that are specific to the nanocarrier study."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from elute.estimators.training_rows import TrainingRows
from elute.protocols.nanocarrier.dropout_network import DropoutNetwork
from elute.protocols.nanocarrier.estimators import PHYSICS_MODELS, STUDY_MODELS, fit_pruned_forest
from elute.protocols.nanocarrier.result import MACHINE_LEARNING_MODELS, PHYSICS_MODEL, WITHOUT_PHYSICS_MODEL


def make_rows(X, y):
    return TrainingRows(features=X, targets=y, weights=np.ones(len(y)), group_index=np.arange(len(y)))


def test_result_uses_names_of_defined_models():
    assert tuple(STUDY_MODELS) == MACHINE_LEARNING_MODELS
    assert {PHYSICS_MODEL, WITHOUT_PHYSICS_MODEL} <= PHYSICS_MODELS.keys()


def test_pruned_forest_equals_forest_grown_with_limits():
    row_count = 60
    tree_count = 3
    X = np.arange(row_count, dtype=float)[:, None]
    rows = make_rows(X, np.sin(X[:, 0] / 7) + np.random.default_rng(0).normal(0, 0.1, row_count))
    # This fit caches the unpruned trees, which the later fits reuse.
    fit_pruned_forest(rows, 0, n_estimators=tree_count, max_depth=None, min_samples_split=2)

    for limits in ({"max_depth": 2, "min_samples_split": 2}, {"max_depth": None, "min_samples_split": 10}):
        random_state = np.random.RandomState(0)
        tree_predictions = []
        for _ in range(tree_count):
            bootstrap_counts = np.bincount(random_state.randint(row_count, size=row_count), minlength=row_count)
            tree = DecisionTreeRegressor(**limits, random_state=random_state)
            tree_predictions.append(tree.fit(X, rows.targets, sample_weight=bootstrap_counts).predict(X))
        actual = fit_pruned_forest(rows, 0, n_estimators=tree_count, **limits).predict(X)
        np.testing.assert_allclose(actual, np.mean(tree_predictions, axis=0), atol=1e-6)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_network_fits_interaction_and_dropout_regularizes_it(activation):
    X = np.random.default_rng(0).normal(size=(300, 3))
    rows = make_rows(X, X[:, 0] * X[:, 1] + X[:, 2])

    def compute_training_mse(dropout):
        network = DropoutNetwork.fit(rows, 0, layers="32×16", activation=activation, alpha=1e-4, dropout=dropout)
        return np.mean((network.predict(X) - rows.targets) ** 2)

    mse_with_dropout = compute_training_mse(0.3)
    assert compute_training_mse(0) < 0.5 * mse_with_dropout
    assert mse_with_dropout < 0.5
