"""The gemcitabine study (Rahdar et al., Scientific Reports 2026, doi:10.1038/s41598-026-37098-6), for any drug."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.estimators.spec import EstimatorSpec
from elute.explanation.attribution import Attribution, CurveSelection, compute_attribution
from elute.explanation.effects import estimate_effects
from elute.explanation.explainer import MAX_TRAINING_SCALARS
from elute.explanation.shapley import PredictFunction
from elute.explanation.surfaces import build_fold_surfaces
from elute.model_selection.splitters import assign_group_folds
from elute.models.ensemble.loading_constraint import LoadingConstraint
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.ensemble.row_member import RowMember
from elute.models.observations import Observations
from elute.models.training.physical_parameters import estimate_physical_parameters
from elute.preprocessing.features import Features
from elute.protocols.fitting import fit_and_predict
from elute.protocols.nanocarrier.estimators import PHYSICS_MODELS, STUDY_MODELS
from elute.protocols.nanocarrier.reference_models import SCALAR_TIME, predict_reference_models
from elute.protocols.nanocarrier.result import CANDIDATE_MODELS, WITHOUT_PHYSICS_MODEL, NanocarrierStudy
from elute.protocols.nanocarrier.splits import FOLD_COUNT, Partition, find_table_rows, plan_validation
from elute.protocols.nanocarrier.surfaces import compute_response_surface, find_optimal_ranges
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.parallel import ignore_convergence_warnings, run_jobs

MODELS = STUDY_MODELS | PHYSICS_MODELS
# The other ablations are only cross-validated.
EXTERNALLY_TESTED_MODELS = (*CANDIDATE_MODELS, WITHOUT_PHYSICS_MODEL)
# Tuning holds out whole studies, so it needs at least two.
MIN_TRAINING_STUDIES = 2


class _FitKey(NamedTuple):
    target: Target
    partition: Partition
    model: str


# The output of `fit_and_predict` for each fit.
_Fits = Mapping[_FitKey, Mapping[str, Any]]


class _Explanation(NamedTuple):
    attribution: Attribution
    surface: pd.DataFrame
    ranges: pd.DataFrame


def run_nanocarrier_study(
    dataset: Dataset, *, split_names: Sequence[str], seed: int, runner: TaskRunner
) -> NanocarrierStudy:
    """Validate the study's models and the reference models, and explain the best model of each target.

    Parameters
    ----------
    dataset
        A table with one row per formulation, from at least six studies.
    split_names
        The requested splits. The extrapolation test is skipped if this is not empty and lacks it.
    seed
        The seed of the folds, searches and estimators.
    runner
        Executes and checkpoints the searches.

    Returns
    -------
    NanocarrierStudy
        The held-out predictions and the explanations.

    Raises
    ------
    EluteError
        If `dataset` has times, no descriptors or too few studies, or a split is unknown.
    """
    physical_parameters = estimate_physical_parameters(dataset)
    _, mass_balance_notes = LoadingConstraint.fit_if_consistent(dataset)
    if dataset.roles.time_column is not None or not dataset.roles.features:
        raise EluteError("The nanocarrier study needs a row for each formulation, with descriptors and without times.")
    plan = plan_validation(dataset, split_names, seed)

    fits = _fit_study_models(dataset, plan.partitions, seed, runner)
    predictions = {key: np.array(fit["everywhere"]) for key, fit in fits.items()}
    predictions |= _collect_reference_predictions(dataset, plan.partitions, seed)
    study = NanocarrierStudy(
        dataset=dataset,
        predictions=_tabulate_predictions(dataset, predictions),
        settings=_tabulate_settings(fits),
        parameters=physical_parameters,
        extrapolation_condition=plan.extrapolation_condition,
        seed=seed,
    )

    explanations = {target.name: _explain_best_model(study, target, fits) for target in dataset.roles.targets}
    return replace(
        study,
        attributions={name: explanation.attribution for name, explanation in explanations.items()},
        surfaces=pd.concat([explanation.surface for explanation in explanations.values()], ignore_index=True),
        ranges=pd.concat([explanation.ranges for explanation in explanations.values()], ignore_index=True),
        notes=(*dataset.notes, *mass_balance_notes, *plan.notes, *runner.finish_run()),
    )


def _fit_study_models(dataset: Dataset, partitions: Sequence[Partition], seed: int, runner: TaskRunner) -> _Fits:
    """Tune and fit `MODELS` for each target of `dataset`, on the training rows of each of `partitions`."""
    tasks = {}
    for target in dataset.roles.targets:
        observations = Observations.from_dataset(dataset, target)
        table_rows = find_table_rows(dataset, observations)
        for partition in partitions:
            is_training = partition.is_training[table_rows]
            training_groups = observations.group_index[is_training]
            if len(np.unique(training_groups)) < MIN_TRAINING_STUDIES:
                raise EluteError(f"'{target.name}' has values in too few studies to test. Leave it out with `target`.")
            inner_folds = assign_group_folds(training_groups, FOLD_COUNT, seed)
            for name, model in MODELS.items():
                if partition.split != "groups" and name not in EXTERNALLY_TESTED_MODELS:
                    continue
                tasks[_FitKey(target=target, partition=partition, model=name)] = partial(
                    fit_and_predict,
                    model.spec,
                    observations,
                    target,
                    is_training,
                    inner_folds,
                    model.search_method,
                    model.budget,
                    seed,
                )
    return dict(zip(tasks, runner.run_tasks(list(tasks.values())), strict=True))


def _collect_reference_predictions(
    dataset: Dataset, partitions: Sequence[Partition], seed: int
) -> dict[_FitKey, FloatArray]:
    """Predict every observation of `dataset` with the reference models of each of `partitions`."""
    predictions = {}
    for partition in partitions:
        with ignore_convergence_warnings():
            predictions_by_target = predict_reference_models(dataset, partition.is_training, seed)
        for target, predictions_by_model in predictions_by_target.items():
            for model, predicted in predictions_by_model.items():
                predictions[_FitKey(target=target, partition=partition, model=model)] = predicted
    return predictions


def _tabulate_predictions(dataset: Dataset, predictions: Mapping[_FitKey, FloatArray]) -> pd.DataFrame:
    """Build `NanocarrierStudy.predictions` from the test rows of `predictions`, which cover all of `dataset`."""
    observations_by_target = {target: Observations.from_dataset(dataset, target) for target in dataset.roles.targets}
    tables = []
    for key, predicted in predictions.items():
        observations = observations_by_target[key.target]
        table_rows = find_table_rows(dataset, observations)
        table = pd.DataFrame(
            {
                "target": key.target.name,
                "split": key.partition.split,
                "model": key.model,
                "fold": key.partition.fold,
                "row": table_rows,
                "group": observations.group_index,
                "measured": observations.value,
                "predicted": predicted,
            }
        )
        tables.append(table[key.partition.is_test[table_rows]])
    return pd.concat(tables, ignore_index=True)


def _tabulate_settings(fits: _Fits) -> pd.DataFrame:
    """Build `NanocarrierStudy.settings` from `fits`."""
    return pd.DataFrame(
        {"target": target.name, "split": partition.split, "fold": partition.fold, "model": model, **fit["settings"]}
        for (target, partition, model), fit in fits.items()
    )


def _explain_best_model(study: NanocarrierStudy, target: Target, fits: _Fits) -> _Explanation:
    """Refit the best model of `target` in `study` with its hyperparameters from `fits`, and explain it.

    The explained model is trained on all rows outside the hold-out set. The models of the folds show how stable
    its ranking of the descriptors is.
    """
    dataset = study.dataset
    observations = Observations.from_dataset(dataset, target)
    table_rows = find_table_rows(dataset, observations)
    best_model = study.winners[target.name]
    jobs = []
    for key, fit in fits.items():
        if key.target == target and key.model == best_model and key.partition.split != "extrapolation":
            training = observations.select_rows(key.partition.is_training[table_rows])
            spec = MODELS[best_model].spec
            jobs.append(partial(_fit_predict_function, spec, training, target, fit["settings"], study.seed))
    # The hold-out partition follows the folds.
    with ignore_convergence_warnings():
        *fold_predictors, predict = run_jobs(jobs)

    curve_indices = observations.dataset_curve_index
    explained_indices = curve_indices[select_evenly_spaced_indices(len(curve_indices), MAX_TRAINING_SCALARS)]
    beats_baseline = study.beats_baseline(target.name)
    surfaces = build_fold_surfaces(fold_predictors, float(predict(observations.features).std()))
    attribution = compute_attribution(
        target=target,
        time=None,
        predict=predict,
        fold_predictors=fold_predictors,
        explained=CurveSelection(dataset=dataset, curve_indices=explained_indices),
        training=CurveSelection(dataset=dataset, curve_indices=curve_indices),
        beats_baseline=beats_baseline,
        effects=estimate_effects(surfaces, dataset, curve_indices, has_signal=beats_baseline),
        seed=study.seed,
    )
    return _Explanation(
        attribution=attribution,
        surface=compute_response_surface(predict, dataset, attribution),
        ranges=find_optimal_ranges(predict, dataset, attribution),
    )


def _fit_predict_function(
    spec: EstimatorSpec, training: Observations, target: Target, settings: Mapping[str, Any], seed: int
) -> PredictFunction:
    """Fit `spec` with the hyperparameters `settings` to `training`, and return a function that predicts `target`."""
    output_grid = OutputGrid.fit(training, target)
    member = RowMember.fit(spec, training, target, output_grid, seed, settings)

    def predict(features: Features) -> FloatArray:
        row_count = len(features)
        return member.predict_raw(features, np.arange(row_count), np.full(row_count, SCALAR_TIME), output_grid)

    return predict
