"""Tuning and fitting of one estimator in one fold of a protocol."""

from typing import Any

from elute.core.typing import BoolArray, IntArray
from elute.data.schema import Target
from elute.estimators.spec import EstimatorSpec
from elute.model_selection.budget import SearchBudget
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.ensemble.row_member import RowMember
from elute.models.observations import Observations
from elute.models.training.tuning import tune_estimator


def fit_and_predict(
    spec: EstimatorSpec,
    observations: Observations,
    target: Target,
    is_training: BoolArray,
    tuning_fold_index: IntArray,
    search_method: str | None,
    budget: SearchBudget,
    seed: int,
) -> dict[str, Any]:
    """Tune and fit an estimator on some observations, and predict all of them.

    Parameters
    ----------
    spec
        The estimator.
    observations, target
        All observations, and the target that they measure.
    is_training
        Mask of the observations to tune and fit on.
    tuning_fold_index
        The fold of each training observation, for tuning.
    search_method, budget
        The optimizer and the size of its search. None fits the estimator untuned.
    seed
        Seed of the search and the fits.

    Returns
    -------
    dict
        The result of `tune_estimator`, or only empty ``settings``, and under ``everywhere`` the prediction of each
        observation. A `TaskRunner` can store it.
    """
    training = observations.select_rows(is_training)
    result: dict[str, Any] = {"settings": {}}
    if search_method:
        result = tune_estimator(spec, training, target, tuning_fold_index, search_method, budget, seed)
    grid = OutputGrid.fit(training, target)
    member = RowMember.fit(spec, training, target, grid, seed, result["settings"])
    predictions = member.predict_raw(observations.features, observations.curve_index, observations.time, grid)
    return result | {"everywhere": predictions.tolist()}
