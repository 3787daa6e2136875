"""The coating study (Scientific Reports 2026, doi:10.1038/s41598-026-41837-0): release from Raman spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.typing import FloatArray
from elute.data.dataset import MIN_GROUP_COUNT, Dataset
from elute.data.schema import Target
from elute.estimators.spec import EstimatorSpec
from elute.model_selection.budget import SearchBudget
from elute.models.config import ModelConfig
from elute.models.ensemble.weighting_methods import WEIGHTING_METHODS
from elute.models.observations import Observations
from elute.models.training.cross_validation import run_cross_validations
from elute.models.training.fit_plan import plan_cross_validation
from elute.models.training.target_plans import validate_group_count
from elute.protocols.coating.estimators import (
    BOOSTING_MODELS,
    ENSEMBLE_MEMBERS,
    ENSEMBLE_WEIGHTING_METHODS,
    make_estimator_specs,
)
from elute.protocols.coating.result import OTHER_DESCRIPTORS_MODEL, CoatingStudy
from elute.protocols.coating.splits import Split, select_splits
from elute.protocols.fitting import fit_and_predict
from elute.protocols.scoring import BASELINE_MODEL, DEFAULT_MODEL
from elute.runtime.checkpoints import TaskRunner


class _FitKey(NamedTuple):
    split: str
    fold: int
    model: str


# The output of `fit_and_predict` for each fit.
_Fits = Mapping[_FitKey, Mapping[str, Any]]


def run_coating_study(
    dataset: Dataset,
    *,
    split_names: Sequence[str],
    budget: SearchBudget,
    band_count: int,
    bounds: str,
    seed: int,
    runner: TaskRunner,
) -> CoatingStudy:
    """Cross-validate the study's models and the reference models.

    Parameters
    ----------
    dataset
        A table with spectra and one target.
    split_names
        The splits to run. If empty, all that the data permits.
    budget
        The iterations and population size of each search.
    band_count
        The number of bands to select in each fit.
    bounds
        The search ranges, ``"everyday"`` or ``"study"``.
    seed
        The seed of the folds, searches and estimators.
    runner
        Executes and checkpoints the searches.

    Returns
    -------
    CoatingStudy
        The predictions of every model in every fold.

    Raises
    ------
    EluteError
        If `dataset` does not suit the study or a requested split, or `bounds` is invalid.
    """
    target = _get_single_target(dataset)
    all_observations = Observations.from_dataset(dataset, target)
    observations = all_observations.drop_time_zero()
    validate_group_count(dataset, target.name, observations, MIN_GROUP_COUNT)
    specs = make_estimator_specs(band_count, bounds)
    splits, split_notes = select_splits(observations, split_names, seed)

    fits = _fit_boosting_models(observations, target, splits, specs=specs, budget=budget, seed=seed, runner=runner)
    reference_predictions = _predict_reference_models(dataset, observations, splits, seed=seed, runner=runner)
    prediction_tables = [
        _tabulate_predictions(split, observations.value, fits, reference_predictions[split.name]) for split in splits
    ]

    notes = list(dataset.notes)
    if len(observations) < len(all_observations):
        notes.append("Readings at time zero were not used.")
    return CoatingStudy(
        dataset=dataset,
        observations=observations,
        predictions=pd.concat(prediction_tables, ignore_index=True),
        settings=_tabulate_settings(fits),
        budget=budget,
        band_count=band_count,
        seed=seed,
        notes=(*notes, *split_notes, *runner.finish_run()),
    )


def _get_single_target(dataset: Dataset) -> Target:
    """Return the target of `dataset`. Raise `EluteError` unless it has spectra and exactly one target."""
    if dataset.spectra is None:
        raise EluteError(
            f"The coating study needs spectra, and {dataset.source} has none. Give a table or directory with `spectra`."
        )
    targets = dataset.roles.targets
    if len(targets) > 1:
        target_names = format_names(target.name for target in targets)
        raise EluteError(f"The coating study has one target. Choose from {target_names} with `target`.")
    return targets[0]


def _fit_boosting_models(
    observations: Observations,
    target: Target,
    splits: Sequence[Split],
    *,
    specs: Mapping[str, EstimatorSpec],
    budget: SearchBudget,
    seed: int,
    runner: TaskRunner,
) -> _Fits:
    """Tune and fit each of `BOOSTING_MODELS`, with its estimator from `specs`, in each outer fold of `splits`."""
    tasks = {}
    for split in splits:
        outer_folds = split.assign_outer_folds()
        for fold in np.unique(outer_folds):
            is_training = outer_folds != fold
            inner_folds = split.assign_inner_folds(is_training)
            for name, model in BOOSTING_MODELS.items():
                spec = specs[model.estimator]
                tasks[_FitKey(split=split.name, fold=int(fold), model=name)] = partial(
                    fit_and_predict, spec, observations, target, is_training, inner_folds, model.search, budget, seed
                )
    return dict(zip(tasks, runner.run_tasks(list(tasks.values())), strict=True))


def _predict_reference_models(
    dataset: Dataset, observations: Observations, splits: Sequence[Split], *, seed: int, runner: TaskRunner
) -> dict[str, dict[str, FloatArray]]:
    """Return out-of-fold predictions of `observations` on the outer folds of `splits`, by split name and model.

    The models are the baseline, Elute's default model and, if `dataset` has other descriptors, that model without
    the spectra.
    """
    target = dataset.roles.targets[0]
    observations_by_model = {DEFAULT_MODEL: observations}
    if dataset.roles.formulation_features:
        features = observations.features.without_spectra()
        observations_by_model[OTHER_DESCRIPTORS_MODEL] = replace(observations, features=features)

    plans = {}
    for split in splits:
        outer_folds = split.assign_outer_folds()
        for model, model_observations in observations_by_model.items():
            plans[split.name, model] = plan_cross_validation(
                model_observations, target, ModelConfig(), seed, with_comparisons=False, fold_index=outer_folds
            )
    results = dict(zip(plans, run_cross_validations(list(plans.values()), runner), strict=True))

    predictions = {}
    for split in splits:
        # The baseline with the lowest error is the hardest for the other models to improve on.
        baselines = results[split.name, DEFAULT_MODEL].predict_baselines()
        mean_squared_errors = ((baselines - observations.value) ** 2).mean(axis=1)
        predictions[split.name] = {BASELINE_MODEL: baselines[mean_squared_errors.argmin()]}
        for model in observations_by_model:
            predictions[split.name][model] = results[split.name, model].predict_out_of_fold()
    return predictions


def _predict_study_models(
    fits: _Fits, split_name: str, fold: int, training_values: FloatArray
) -> dict[str, FloatArray]:
    """Return the predictions for all readings from the `fits` of one outer `fold`, and from their ensembles.

    The ensemble weights are fitted to the members' inner out-of-fold predictions of `training_values`.
    """
    fit_by_model = {model: fits[_FitKey(split=split_name, fold=fold, model=model)] for model in BOOSTING_MODELS}
    predictions = {model: np.array(fit["everywhere"]) for model, fit in fit_by_model.items()}
    inner_predictions = np.array([fit_by_model[model]["predicted"] for model in ENSEMBLE_MEMBERS])
    member_predictions = np.array([predictions[model] for model in ENSEMBLE_MEMBERS])
    for ensemble, method in ENSEMBLE_WEIGHTING_METHODS.items():
        weights = WEIGHTING_METHODS[method](inner_predictions, training_values)
        predictions[ensemble] = weights @ member_predictions
    return predictions


def _tabulate_predictions(
    split: Split, measured: FloatArray, fits: _Fits, reference_predictions: Mapping[str, FloatArray]
) -> pd.DataFrame:
    """Build the rows of `CoatingStudy.predictions` for `split`.

    The study's models in `fits` predict every reading of `measured` in every fold. The `reference_predictions` are
    out of fold, so those models have only held-out rows.
    """
    outer_folds = split.assign_outer_folds()
    tables = []
    for fold in np.unique(outer_folds).tolist():
        is_held_out = outer_folds == fold
        study_predictions = _predict_study_models(fits, split.name, fold, measured[~is_held_out])
        for model, predicted in {**study_predictions, **reference_predictions}.items():
            table = pd.DataFrame(
                {
                    "split": split.name,
                    "model": model,
                    "fold": fold,
                    "reading": np.arange(len(measured)),
                    "held_out": is_held_out,
                    "measured": measured,
                    "predicted": predicted,
                }
            )
            tables.append(table[is_held_out] if model in reference_predictions else table)
    return pd.concat(tables)


def _tabulate_settings(fits: _Fits) -> pd.DataFrame:
    """Build `CoatingStudy.settings` from those of `fits` that were tuned."""
    return pd.DataFrame(
        {"split": key.split, "fold": key.fold, "model": key.model, "inner_rmse": fit["rmse"], **fit["settings"]}
        for key, fit in fits.items()
        if fit["settings"]
    )
