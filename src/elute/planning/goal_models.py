"""The models that planning needs for a set of goals: the user's, updated or retrained, and any second one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from elute.core.exceptions import EluteError
from elute.core.messages import format_names, suggest_choice
from elute.data.column_names import match_column
from elute.data.dataset import Dataset
from elute.data.schema import Roles, Target
from elute.data.target_bounds import infer_target
from elute.models.base import Model
from elute.models.config import ModelConfig
from elute.models.dataset_merging import find_repeated_rows, select_curves
from elute.models.training.trainer import fit_and_validate
from elute.planning.runs import INTERVAL_LEVEL
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.parallel import ProgressCallback
from elute.specifications.goal import Goal


class GoalModels(NamedTuple):
    """The user's model first, and notes on how it was changed or supplemented."""

    models: tuple[Model, ...]
    notes: tuple[str, ...]


def mark_measured_features(roles: Roles, names: Sequence[str]) -> Roles:
    """Return `roles` with the features that `names` match marked as measured after manufacture."""
    columns = [*roles.features, *(target.name for target in roles.targets)]
    measured_features = list(roles.measured_features)
    for name in names:
        column = match_column(name, columns)
        if column is None:
            raise EluteError(f"`measured` '{name}' is no column of the model. {suggest_choice(name, columns)}")
        if column in roles.features and column not in measured_features:
            measured_features.append(column)
    return replace(roles, measured_features=tuple(measured_features))


def infer_measured_targets(dataset: Dataset, roles: Roles) -> list[Target]:
    """Return the measured features of `roles` that a second model could predict, as targets."""
    targets = []
    for name in roles.measured_features:
        if name not in roles.numeric_features:
            continue
        try:
            targets.append(infer_target(name, dataset.table[name].dropna().to_numpy(), is_curve=False))
        except EluteError:
            continue  # The column is constant or outside its physical bounds, so no goal can name it.
    return targets


def prepare_goal_models(
    model: Model, roles: Roles, goals: Sequence[Goal], given: Dataset | None, progress: ProgressCallback | None
) -> GoalModels:
    """Return `model` under `roles` and with the new rows of `given`, and a model of any other target in `goals`."""
    notes = []
    if roles != model.roles:
        model = _retrain_model(model, roles, model.provenance.config, progress)
        notes.append("The model was trained again for `measured`. Passing that to `elute.train` saves the time.")
    if given is not None:
        is_repeated = find_repeated_rows(given, model.dataset)
        if is_repeated.any():
            notes.append(f"{is_repeated.sum():,} rows of `given` are in training already.")
        if not is_repeated.all():
            model = model.refit_with_rows(select_curves(given, ~is_repeated))
    other_targets = tuple(dict.fromkeys(goal.target for goal in goals if goal.target not in roles.targets))
    if not other_targets:
        return GoalModels(models=(model,), notes=tuple(notes))
    second_model = _retrain_model(model, _replace_targets(roles, other_targets), ModelConfig(), progress)
    notes.append(
        f"A second model was trained for {format_names(target.name for target in other_targets)}, and its errors "
        "taken as independent. To model their correlation, name every goal's column as a `target` of `elute.train`."
    )
    return GoalModels(models=(model, second_model), notes=tuple(notes))


def _replace_targets(roles: Roles, targets: tuple[Target, ...]) -> Roles:
    """Return `roles` with `targets`, and without the measured features."""
    measured = roles.measured_features
    return replace(
        roles,
        targets=targets,
        numeric_features=tuple(name for name in roles.numeric_features if name not in measured),
        categorical_features=tuple(name for name in roles.categorical_features if name not in measured),
        measured_features=(),
        quantities=tuple(quantity for quantity in roles.quantities if quantity.column not in measured),
    )


def _retrain_model(model: Model, roles: Roles, config: ModelConfig, progress: ProgressCallback | None) -> Model:
    dataset = replace(model.dataset, roles=roles)
    return fit_and_validate(dataset, config, INTERVAL_LEVEL, model.provenance.seed, TaskRunner(None, progress)).model
