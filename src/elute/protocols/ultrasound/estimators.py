"""The ultrasound study's random forest and support vector regressors, tuned by grid search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypedDict

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.estimators.training_rows import TrainingRows
from elute.protocols.nanocarrier.estimators import fit_pruned_forest, fit_unweighted_svr

_SVR_GRID_VALUES = [0.1, 1, 10, 100]
# The study also tries Friedman's split criterion, which for one target ranks splits exactly as squared error does.
HYPERPARAMETER_GRIDS: dict[str, dict[str, list[Any]]] = {
    "RF": {"n_estimators": [100, 300], "max_depth": [5, 10, None], "min_samples_split": [2, 10]},
    "linear": {"kernel": ["linear"], "C": _SVR_GRID_VALUES, "epsilon": [0.01]},
    "poly": {"kernel": ["poly"], "coef0": [1], "C": _SVR_GRID_VALUES, "gamma": _SVR_GRID_VALUES, "epsilon": [0.01]},
    "RBF": {"kernel": ["rbf"], "C": _SVR_GRID_VALUES, "gamma": _SVR_GRID_VALUES, "epsilon": [0.01]},
}


@dataclass(frozen=True, kw_only=True)
class _ModelFamily:
    """A function `fit(rows, seed, **hyperparameters)`, and the row counts for its tuning and its final fit."""

    fit: Callable[..., Any]
    max_tuning_rows: int
    max_training_rows: int


# The row limits keep the study fast. The cost of SVR grows faster with the row count, so its limits are lower.
_FOREST = _ModelFamily(fit=fit_pruned_forest, max_tuning_rows=900, max_training_rows=3_000)
_SVR = _ModelFamily(fit=fit_unweighted_svr, max_tuning_rows=300, max_training_rows=1_000)
MAX_TRAINING_ROWS = max(_FOREST.max_training_rows, _SVR.max_training_rows)


class TunedPrediction(TypedDict):
    """The selected hyperparameters of one model and its predictions, as JSON-compatible values for a checkpoint."""

    settings: dict[str, Any]
    predicted: list[float]


def tune_and_predict(
    X: FloatArray, y: FloatArray, fold_index: IntArray, X_query: FloatArray, seed: int
) -> dict[str, TunedPrediction]:
    """Tune and fit each model of `HYPERPARAMETER_GRIDS` on min-max-scaled inputs, as a task for a `TaskRunner`.

    Parameters
    ----------
    X
        Time and power, of shape (row_count, 2). The rows must be in random order: the first serve as a subsample.
    y
        The fraction released, of shape (row_count,).
    fold_index
        The tuning fold of each row.
    X_query
        Time and power of the points to predict, of shape (query_count, 2).
    seed
        The seed of the forest.

    Returns
    -------
    dict
        The hyperparameters and the predictions for `X_query`, by model name.
    """
    minima = X.min(axis=0)
    ranges = np.ptp(X, axis=0)
    scales = np.where(ranges > 0, ranges, 1)
    rows = TrainingRows(features=(X - minima) / scales, targets=y, weights=np.ones(len(y)), group_index=fold_index)
    scaled_query = (X_query - minima) / scales

    results = {}
    for name, grid in HYPERPARAMETER_GRIDS.items():
        family = _FOREST if name == "RF" else _SVR
        settings = _search_grid(family, grid, _select_first_rows(rows, family.max_tuning_rows), seed)
        model = family.fit(_select_first_rows(rows, family.max_training_rows), seed, **settings)
        results[name] = TunedPrediction(settings=settings, predicted=model.predict(scaled_query).tolist())
    return results


def _select_first_rows(rows: TrainingRows, max_count: int) -> TrainingRows:
    return rows[np.arange(min(len(rows), max_count))]


def _search_grid(
    family: _ModelFamily, grid: Mapping[str, Sequence[Any]], rows: TrainingRows, seed: int
) -> dict[str, Any]:
    """Return the point of `grid` at which `family` has the lowest squared error on the held-out groups of `rows`.

    If `rows` has only one group, that is the first point.
    """
    # The folds are built once, because the forest caches its trees in the training rows.
    folds = []
    for fold in np.unique(rows.group_index):
        is_test = rows.group_index == fold
        if not is_test.all():
            folds.append((rows[~is_test], rows[is_test]))

    def compute_squared_error(settings: dict[str, Any]) -> float:
        total = 0.0
        for training, test in folds:
            predicted = family.fit(training, seed, **settings).predict(test.features)
            total += ((predicted - test.targets) ** 2).sum()
        return total

    candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return min(candidates, key=compute_squared_error)
