"""Predictions of the baseline and of Elute's default model, with which the study's models are compared."""

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.models.config import ModelConfig
from elute.models.ensemble.loading_constraint import LoadingConstraint, get_reported_ratios
from elute.models.observations import Observations
from elute.models.training.cross_validation import run_cross_validations
from elute.models.training.fit_plan import plan_cross_validation
from elute.preprocessing.features import Features
from elute.protocols.nanocarrier.splits import find_table_rows
from elute.protocols.scoring import BASELINE_MODEL, DEFAULT_MODEL

# A scalar target is a curve with one point, at this time.
SCALAR_TIME = 1.0


def predict_reference_models(
    dataset: Dataset, is_training: BoolArray, seed: int
) -> dict[Target, dict[str, FloatArray]]:
    """Fit the baseline and the default model, as `elute.train` would with `seed`, to some rows of `dataset`.

    `is_training` selects those rows. Returns a prediction for every observation, by target and model name.
    """
    constrained_predictions = _predict_with_mass_balance(dataset, is_training, seed)
    predictions = {}
    for target in dataset.roles.targets:
        observations = Observations.from_dataset(dataset, target)
        training = observations.select_rows(is_training[find_table_rows(dataset, observations)])
        baseline = np.full(len(observations), training.value.mean())

        # The mass balance needs the ratio, so a formulation without one gets an unconstrained prediction.
        default = baseline
        if target not in constrained_predictions or np.isnan(get_reported_ratios(observations.features)).any():
            default = _predict_with_default_model(training, target, observations.features, seed)
        if target in constrained_predictions:
            constrained = constrained_predictions[target][observations.dataset_curve_index]
            default = np.where(np.isnan(constrained), default, constrained)
        predictions[target] = {BASELINE_MODEL: baseline, DEFAULT_MODEL: default}
    return predictions


def _predict_with_mass_balance(dataset: Dataset, is_training: BoolArray, seed: int) -> dict[Target, FloatArray]:
    """Predict the efficiency of each formulation in `dataset`, and compute its loading by the mass balance.

    The result is empty unless the rows that `is_training` selects obey the mass balance.
    """
    constraint = LoadingConstraint.from_dataset(dataset)
    if constraint is None:
        return {}
    completed_dataset = constraint.add_implied_efficiency(dataset)
    observations = Observations.from_dataset(completed_dataset, constraint.efficiency_target, dataset)
    is_training_observation = is_training[find_table_rows(dataset, observations)]
    if not constraint.is_consistent_with(observations, is_training_observation):
        return {}

    constraint, observations = constraint.refit_balance(observations, is_training_observation)
    training = observations.select_rows(is_training_observation)
    features = Features.from_dataset(dataset)
    efficiency = _predict_with_default_model(training, constraint.efficiency_target, features, seed, constraint)
    return {
        constraint.efficiency_target: efficiency,
        constraint.loading_target: constraint.compute_loading(efficiency, get_reported_ratios(features)),
    }


def _predict_with_default_model(
    training: Observations, target: Target, features: Features, seed: int, constraint: LoadingConstraint | None = None
) -> FloatArray:
    """Fit the default model of `target` to `training`, under `constraint` if given, and predict for `features`."""
    plan = plan_cross_validation(
        training,
        target,
        ModelConfig(),
        seed,
        with_comparisons=False,
        with_inner_fits=False,
        loading_constraint=constraint,
    )
    (result,) = run_cross_validations([plan])
    return result.build_target_model().predict_point(features, SCALAR_TIME)
