"""Explanation of a trained model's predictions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.grouping import find_first_rows
from elute.core.messages import suggest_choice
from elute.data.column_names import match_column
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.explanation.attribution import CurveSelection, compute_attribution
from elute.explanation.effects import Effect, estimate_effects
from elute.explanation.feature_groups import FeatureGroups
from elute.explanation.result import Explanation
from elute.explanation.shapley import PredictFunction
from elute.explanation.surfaces import build_fold_surfaces, sample_posterior_surfaces
from elute.models.base import Model
from elute.preprocessing.features import Features

# Training formulations that are explained by default: enough for a ranking. A curve costs more than a single value.
MAX_TRAINING_SCALARS = 120
MAX_TRAINING_CURVES = 48
# Bounds the running time for a table of formulations.
MAX_EXPLAINED_FORMULATIONS = 2_000


def explain_model(
    model: Model, query: Dataset | None, target_names: Sequence[str], time: float | None, row: str | None, seed: int
) -> Explanation:
    """Compute Shapley values for the formulations of `query`, or for training formulations if that is None.

    Parameters
    ----------
    model, query, seed
        The model, the formulations, and the seed of the sampling.
    target_names
        The targets to explain. If empty, all.
    time
        The time at which to explain curves. If None, the model's reference time.
    row
        Label, ID or row number of the formulation for the waterfall plot. If None, the first.
    """
    targets = _select_targets(model, target_names)
    has_curves = any(target.is_curve for target in targets)
    if time is not None and not (has_curves and 0 < time < np.inf):
        raise InvalidParameterError(parameter="at", value=time, requirement="a time after zero, for a model of curves")
    if not len(FeatureGroups.from_roles(model.roles)):
        raise EluteError("The model has no descriptors, so there is nothing to explain.")
    dataset = query or model.dataset
    notes = list(query.notes) if query else []
    curve_indices = dataset.curve_index[np.sort(find_first_rows(dataset.curve_index))]
    curve_count = len(curve_indices)
    if query is not None and curve_count > MAX_EXPLAINED_FORMULATIONS:
        raise EluteError(
            f"{query.source} has {curve_count:,} formulations; the limit is {MAX_EXPLAINED_FORMULATIONS:,}. Split it."
        )
    waterfall_curve = _find_curve(dataset, row)
    max_count = MAX_TRAINING_CURVES if has_curves else MAX_TRAINING_SCALARS
    if query is None and curve_count > max_count:
        notes.append(
            f"Explained {max_count} of the {curve_count:,} training formulations. "
            "To explain all of them, give the training table after the model."
        )
        subsample = curve_indices[select_evenly_spaced_indices(curve_count, max_count)]
        curve_indices = np.union1d(subsample, [waterfall_curve])
    if query is not None and model.has_training_groups(query):
        notes.append(
            f"`elute.predict` also adjusts for the training runs of a known '{model.roles.group_column}', "
            "which is not shown."
        )
    explained = CurveSelection(dataset, curve_indices)
    fold_models = model.fit_fold_models(targets)
    attributions = {}
    for target in targets:
        target_time = time or model.get_reference_time(target)
        fold_predictors = [partial(refit.predict_point, target.name, time=target_time) for refit in fold_models]
        training = CurveSelection(model.dataset, model.find_training_curves(target))
        attributions[target.name] = compute_attribution(
            target=target,
            time=target_time if target.is_curve else None,
            predict=partial(model.predict_point, target.name, time=target_time),
            fold_predictors=fold_predictors,
            explained=explained,
            training=training,
            beats_baseline=model.provenance.beats_baseline[target.name],
            effects=_estimate_target_effects(model, target, target_time, fold_predictors, training, seed),
            seed=seed,
        )
        notes += _describe_domain_violations(model, target, target_time, explained)
    return Explanation(
        targets=attributions,
        row=int(np.argmax(curve_indices == waterfall_curve)),
        source=dataset.source,
        is_simulated=model.dataset.is_simulated or dataset.is_simulated,
        notes=tuple(dict.fromkeys(notes)),
    )


def _estimate_target_effects(
    model: Model,
    target: Target,
    time: float,
    fold_predictors: Sequence[PredictFunction],
    training: CurveSelection,
    seed: int,
) -> list[Effect]:
    """Judge the effects on `target` at `time` by a posterior if the table is small, and else by `fold_predictors`."""
    surfaces = sample_posterior_surfaces(model, target, time, seed)
    has_signal = True
    if surfaces is None:
        curve_indices = training.curve_indices[
            select_evenly_spaced_indices(len(training.curve_indices), MAX_TRAINING_SCALARS)
        ]
        predictions = model.predict_point(
            target.name, Features.from_dataset(training.dataset).select_rows(curve_indices), time
        )
        surfaces = build_fold_surfaces(fold_predictors, float(predictions.std()))
        # Refits share most of their data, so they would agree on an effect of noise too.
        has_signal = model.provenance.beats_baseline[target.name]
    return estimate_effects(surfaces, training.dataset, training.curve_indices, has_signal=has_signal)


def _select_targets(model: Model, names: Sequence[str]) -> list[Target]:
    """Return the targets of `model` that `names` match, or all of them if `names` is empty."""
    target_by_name = {target.name: target for target in model.roles.targets}
    targets = []
    for name in names:
        matched_name = match_column(name, target_by_name)
        if matched_name is None:
            raise EluteError(f"The model has no target '{name}'. {suggest_choice(name, target_by_name)}")
        targets.append(target_by_name[matched_name])
    return targets or list(model.roles.targets)


def _find_curve(dataset: Dataset, row: str | None) -> int:
    """Return the index of the curve whose label, ID or row number is `row`, tried in that order."""
    if row is None:
        return int(dataset.curve_index[0])
    id_column = dataset.roles.id_column
    ids = dataset.curve_table[id_column].fillna("").tolist() if id_column in dataset.table else []
    for labels in (dataset.curve_labels, ids):
        folded_labels = [label.casefold() for label in labels]
        if row.casefold() in folded_labels:
            return folded_labels.index(row.casefold())
    if row.isdecimal() and 1 <= int(row) <= len(dataset):
        return int(dataset.curve_index[int(row) - 1])
    raise InvalidParameterError(
        parameter="row",
        value=row,
        requirement=f"a formulation's name or a row number from 1 to {len(dataset):,}",
        remedy=suggest_choice(row, ids or dataset.curve_labels),
    )


def _describe_domain_violations(model: Model, target: Target, time: float, explained: CurveSelection) -> list[str]:
    domain = model.get_domain(target.name)
    notes = []
    if target.is_curve and domain.is_beyond_last_time(np.array(time)):
        notes.append(f"The time {time:g} is past the last in training.")
    features = Features.from_dataset(explained.dataset).select_rows(explained.curve_indices)
    for reason, row_mask in domain.find_violations(features, model.roles.features).items():
        if row_mask.any():
            notes.append(f"Out of domain, {row_mask.sum()} of {len(row_mask)}: {reason}.")
    return notes
