"""Selection and validation of the observations on which an ensemble's predictions are conditioned."""

from collections.abc import Sequence

import numpy as np

from elute.core.exceptions import DataError, EluteError
from elute.data.dataset import Dataset
from elute.models.ensemble.loading_constraint import LoadingConstraint, get_reported_ratios
from elute.models.matched_observations import MatchedObservations
from elute.models.observations import get_efficiency_and_loading
from elute.models.target_predictor import TargetPredictor
from elute.preprocessing.features import Features


def match_training_groups(
    target_models: Sequence[TargetPredictor], query: Dataset, training_data: Dataset
) -> dict[str, MatchedObservations]:
    """Return, by target, the observations in `training_data` of the groups that `query` names."""
    matches = {}
    for model in target_models:
        if not model.uses_training_groups:
            continue
        match = MatchedObservations.from_datasets(training_data, query, model.target)
        if match is not None and (match.matched_group_index >= 0).any():
            matches[model.target.name] = match
    return matches


def match_given_observations(
    target_models: Sequence[TargetPredictor], constraint: LoadingConstraint | None, query: Dataset, given: Dataset
) -> dict[str, MatchedObservations]:
    """Return, by target, the observations in `given` and the curves and groups of `query` that they belong to.

    Raises
    ------
    EluteError
        If no observation belongs to a row of `query`, or one is physically impossible or in another unit.
    """
    if constraint is not None:
        _validate_loading(constraint, given)
        given = constraint.add_implied_efficiency(given)
    matches = {}
    for model in target_models:
        match = MatchedObservations.from_datasets(given, query, model.target)
        if match is not None:
            matches[model.target.name] = match
    if not matches:
        raise EluteError(f"{given.source} holds no measurement after time zero. Add one, or omit `given`.")
    if not any(match.has_matches for match in matches.values()):
        key_columns = filter(None, dict.fromkeys([given.roles.id_column, given.roles.group_column]))
        keys = " or ".join(f"'{name}'" for name in key_columns)
        alternative = f"{keys}, or the same " if keys else ""
        raise EluteError(
            f"No measurement in {given.source} belongs to a row of {query.source}. "
            f"Both need the same {alternative}descriptors and test conditions."
        )
    for model in target_models:
        if model.target.name in matches:
            _validate_amounts(model, matches[model.target.name], given.source)
    return matches


def _validate_loading(constraint: LoadingConstraint, given: Dataset) -> None:
    """Raise `DataError` if a loading in `given` exceeds what its drug-to-carrier ratio allows."""
    _, loading = get_efficiency_and_loading(given).T
    ratios = get_reported_ratios(Features.from_dataset(given))[given.curve_index]
    unknown_efficiency = np.full(len(loading), np.nan)
    invalid_rows = np.flatnonzero(constraint.mass_balance.find_violations(unknown_efficiency, loading, ratios))
    if len(invalid_rows):
        location = given.get_cell_address(int(invalid_rows[0]), constraint.loading_target.name)
        raise DataError(
            f"{location} is more loading than the drug supplied allows. Correct it or its ratio, or leave it empty.",
            location=location,
        )


def _validate_amounts(model: TargetPredictor, match: MatchedObservations, source: str) -> None:
    """Raise `EluteError` if a given curve of amounts exceeds the plateau at which forecasts are capped."""
    if match.observations.value.max() > model.max_amount:
        raise EluteError(
            f"{source} has '{model.target.name}' above {model.max_amount:.3g}, over twice any amount in training. "
            "Check its unit, or train on release as a fraction of the dose."
        )
