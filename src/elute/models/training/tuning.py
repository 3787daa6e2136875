"""Tuning of one estimator by cross-validation within its training observations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.schema import Target
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.budget import SearchBudget
from elute.model_selection.search import minimize_cost
from elute.model_selection.search_space import Hyperparameters, decode_point
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.ensemble.row_member import EstimatorPreprocessor
from elute.models.observations import Observations

# Heuristic: few folds, because tuning is repeated inside every fit of the nested cross-validation.
TUNING_FOLD_COUNT = 3


@dataclass(frozen=True, kw_only=True)
class TuningResult:
    """The best candidate of a search.

    Attributes
    ----------
    hyperparameters
        The candidate.
    rmse
        Its pooled out-of-fold root mean squared error, in the unit of the target.
    predictions
        Its out-of-fold prediction of each observation.
    """

    hyperparameters: Hyperparameters
    rmse: float
    predictions: list[float] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the result in the form that tasks return and checkpoints store."""
        return {"settings": self.hyperparameters, "rmse": self.rmse, "predicted": self.predictions}


@dataclass(frozen=True, kw_only=True)
class EncodedFold:
    """One split of the observations, encoded once for all candidates."""

    is_held_out: BoolArray
    training_rows: TrainingRows
    held_out_features: FloatArray
    preprocessor: EstimatorPreprocessor
    grid: OutputGrid


class _Evaluation(NamedTuple):
    """A candidate's best RMSE so far, and the cost that it was stopped for not beating: infinite if it finished."""

    rmse: float
    stopping_cost: float = inf


class Tuner:
    """Scores hyperparameters by their pooled out-of-fold RMSE.

    Each candidate is fitted once in each fold. A staged estimator is scored at every stage of that fit, and is stopped
    when it is unlikely to improve on the cost to beat.

    Parameters
    ----------
    spec
        The estimator.
    observations, target
        The training observations, and the target that they measure.
    fold_index
        The fold of each observation.
    seed
        Seed of every fit.

    Attributes
    ----------
    space
        The search space, without the staged parameter.
    folds
        The encoded folds.
    best
        The best candidate so far.
    """

    def __init__(
        self, spec: EstimatorSpec, observations: Observations, target: Target, fold_index: IntArray, seed: int
    ) -> None:
        self.space = {name: values for name, values in spec.search_space.items() if name != spec.staged_parameter}
        self.folds = [_encode_fold(spec, observations, target, fold_index == fold) for fold in np.unique(fold_index)]
        self.best = TuningResult(hyperparameters=dict(spec.untuned_hyperparameters), rmse=inf, predictions=[])
        self._spec = spec
        self._seed = seed
        self._observed_values = observations.value
        self._evaluation_by_candidate: dict[tuple[Any, ...], _Evaluation] = {}

    def compute_cost(self, point: FloatArray, cost_to_beat: float) -> float:
        """Return the RMSE of the candidate at `point` in the unit cube, stopping early against `cost_to_beat`."""
        hyperparameters = decode_point(self.space, point)
        key = tuple(hyperparameters.values())
        evaluation = self._evaluation_by_candidate.get(key)
        # A candidate that was stopped against a lower cost may yet beat this one.
        if evaluation is None or evaluation.rmse >= evaluation.stopping_cost < cost_to_beat:
            evaluation = self._evaluate_candidate(hyperparameters, cost_to_beat)
            self._evaluation_by_candidate[key] = evaluation
        return evaluation.rmse

    def _evaluate_candidate(self, hyperparameters: Hyperparameters, cost_to_beat: float) -> _Evaluation:
        if self._spec.staged_parameter is not None:
            return self._evaluate_stages(self._spec.staged_parameter, hyperparameters, cost_to_beat)
        fold_predictions = [
            self._spec.fit_predictor(fold.training_rows, hyperparameters, self._seed).predict(fold.held_out_features)
            for fold in self.folds
        ]
        return _Evaluation(rmse=self._record_predictions(hyperparameters, fold_predictions))

    def _evaluate_stages(
        self, staged_parameter: str, hyperparameters: Hyperparameters, cost_to_beat: float
    ) -> _Evaluation:
        """Score `hyperparameters` at successive values of `staged_parameter`, while they may still improve."""
        stage_values = self._spec.search_space[staged_parameter]
        stage_iterators = [
            self._spec.fit_predict_stages(fold.training_rows, fold.held_out_features, hyperparameters, self._seed)
            for fold in self.folds
        ]
        costs: list[float] = []
        for stage_value, *fold_predictions in zip(stage_values, *stage_iterators, strict=True):
            costs.append(self._record_predictions({staged_parameter: stage_value} | hyperparameters, fold_predictions))
            if len(costs) < 2 or not self._spec.has_diminishing_returns:
                continue
            final_cost = _extrapolate_final_cost(costs, stage_values)
            if final_cost >= min(costs):
                break
            if final_cost >= cost_to_beat:
                return _Evaluation(rmse=min(costs), stopping_cost=cost_to_beat)
        return _Evaluation(rmse=min(costs))

    def _record_predictions(self, hyperparameters: Hyperparameters, fold_predictions: Sequence[FloatArray]) -> float:
        """Return the RMSE of `fold_predictions`, and update `best` if `hyperparameters` improve on it."""
        predictions = np.zeros(len(self._observed_values))
        for fold, values in zip(self.folds, fold_predictions, strict=True):
            predictions[fold.is_held_out] = fold.preprocessor.inverse_transform_target(values.astype(float), fold.grid)
        rmse = float(np.sqrt(np.mean((predictions - self._observed_values) ** 2)))
        if rmse < self.best.rmse:
            self.best = TuningResult(hyperparameters=hyperparameters, rmse=rmse, predictions=predictions.tolist())
        return rmse


def tune_estimator(
    spec: EstimatorSpec,
    observations: Observations,
    target: Target,
    fold_index: IntArray,
    search_method: str,
    budget: SearchBudget,
    seed: int,
) -> dict[str, Any]:
    """Search the space of `spec` with `search_method` and `budget`. The other parameters are those of `Tuner`.

    Returns
    -------
    dict
        `TuningResult.to_dict` of the best candidate, so that a `TaskRunner` can store it. With a single fold, nothing
        can be scored and the hyperparameters are empty.
    """
    if fold_index.min() == fold_index.max():
        return TuningResult(hyperparameters={}, rmse=inf, predictions=[]).to_dict()
    tuner = Tuner(spec, observations, target, fold_index, seed)
    if tuner.space:
        level_counts = [len(values) for values in tuner.space.values()]
        minimize_cost(search_method, tuner.compute_cost, len(tuner.space), budget, seed, level_counts)
    else:
        tuner.compute_cost(np.zeros(0), inf)
    return tuner.best.to_dict()


def _encode_fold(
    spec: EstimatorSpec, observations: Observations, target: Target, is_held_out: BoolArray
) -> EncodedFold:
    """Fit the preprocessing of `spec` without the observations `is_held_out`, and encode both parts."""
    training = observations.select_rows(~is_held_out)
    held_out = observations.select_rows(is_held_out)
    grid = OutputGrid.fit(training, target)
    preprocessor = EstimatorPreprocessor.fit(spec, training, target, grid)
    return EncodedFold(
        is_held_out=is_held_out,
        training_rows=preprocessor.build_training_rows(training, grid),
        held_out_features=preprocessor.build_design_matrix(
            held_out.features, held_out.curve_index, held_out.time, grid
        ),
        preprocessor=preprocessor,
        grid=grid,
    )


def _extrapolate_final_cost(costs: Sequence[float], tree_counts: Sequence[int]) -> float:
    """Estimate the cost at the last of `tree_counts`, from the `costs` at the first two or more.

    The improvement by each further tree is assumed to fall with the square of the tree count.
    """
    tree_count = tree_counts[len(costs) - 1]
    improvement_per_tree = max(costs[-2] - costs[-1], 0) / (tree_count - tree_counts[len(costs) - 2])
    return costs[-1] - improvement_per_tree * tree_count * (1 - tree_count / tree_counts[-1])
