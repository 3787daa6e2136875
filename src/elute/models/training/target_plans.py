"""The choice of the cross-validations that a dataset needs."""

from dataclasses import dataclass

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.data.dataset import MIN_GROUP_COUNT, Dataset
from elute.data.schema import Roles, Target
from elute.models.blending import compute_bayesian_weight
from elute.models.config import ModelConfig
from elute.models.ensemble.loading_constraint import LoadingConstraint
from elute.models.observations import Observations
from elute.models.training.fit_plan import CrossValidationPlan, plan_cross_validation
from elute.preprocessing.encoder import Encoder

# The Bayesian model needs one group to fit, and one to hold out.
MIN_BAYESIAN_GROUP_COUNT = 2
# Heuristic: if more than this fraction of curves lack all measured features, one model learns both cases.
MAX_UNMEASURED_FRACTION = 0.1


@dataclass(frozen=True, kw_only=True, eq=False)
class TargetPlan:
    """The cross-validations of one target.

    Attributes
    ----------
    full
        The plan with all features.
    process_only
        The plan without the features that are measured after manufacture, or None if one model serves both cases.
    is_final
        Whether the trained model includes this target model. Otherwise it serves only the outer folds whose training
        rows lead to the opposite decision about the mass balance.
    bayesian_weight
        The weight of the Bayesian model. The ensemble has the rest.
    """

    full: CrossValidationPlan
    process_only: CrossValidationPlan | None
    is_final: bool
    bayesian_weight: float


def plan_targets(
    dataset: Dataset,
    config: ModelConfig,
    seed: int,
    *,
    uses_mass_balance: bool,
    is_validated: bool,
) -> list[TargetPlan]:
    """Plan the cross-validations of all targets of `dataset`.

    Parameters
    ----------
    dataset, config, seed
        The training data, the choice of estimators, and the seed of the folds and estimators.
    uses_mass_balance
        Whether the final model computes loading from encapsulation efficiency.
    is_validated
        Whether to include the fits that serve only the scores.

    Returns
    -------
    list of TargetPlan
        The final plans in the order of the targets, then that of any implied efficiency, then the others.

    Raises
    ------
    EluteError
        If a target has too few groups.
    """

    def plan_target(
        observations: Observations, target: Target, constraint: LoadingConstraint | None = None
    ) -> CrossValidationPlan:
        return plan_cross_validation(
            observations,
            target,
            config,
            seed,
            with_comparisons=is_validated,
            with_inner_fits=is_validated,
            loading_constraint=constraint,
        )

    final_plans = {}
    for target in dataset.roles.targets:
        observations = Observations.from_dataset(dataset, target).drop_time_zero()
        validate_group_count(
            dataset, target.name, observations, MIN_BAYESIAN_GROUP_COUNT if config.is_default else MIN_GROUP_COUNT
        )
        final_plans[target.name] = plan_target(observations, target)

    alternative_plan = None
    constraint = LoadingConstraint.from_dataset(dataset) if supports_mass_balance(config) else None
    if constraint is not None:
        efficiency_target = constraint.efficiency_target
        observations = Observations.from_dataset(constraint.add_implied_efficiency(dataset), efficiency_target, dataset)
        if uses_mass_balance:
            constrained_plan = plan_target(observations, efficiency_target, constraint)
            if not constrained_plan.find_folds_with_mass_balance().all():
                alternative_plan = final_plans.get(efficiency_target.name)
            final_plans[efficiency_target.name] = constrained_plan
        elif len(np.unique(observations.group_index)) >= MIN_GROUP_COUNT:
            constrained_plan = plan_target(observations, efficiency_target, constraint)
            if constrained_plan.find_folds_with_mass_balance().any():
                alternative_plan = constrained_plan

    plans = list(final_plans.values())
    if is_validated and alternative_plan is not None:
        plans.append(alternative_plan)
    weights = {
        plan: compute_bayesian_weight(plan.observations, config, is_curve=plan.target.is_curve) for plan in plans
    }
    if constraint is not None:
        # Held-out predictions of loading and efficiency replace each other, so their models need the same members.
        linked_plans = [
            plan for plan in plans if plan.target in (constraint.loading_target, constraint.efficiency_target)
        ]
        weights |= dict.fromkeys(linked_plans, min(weights[plan] for plan in linked_plans))
    for plan, weight in weights.items():
        if weight < 1:
            validate_group_count(dataset, plan.target.name, plan.observations, MIN_GROUP_COUNT)
    return [
        TargetPlan(
            full=plan,
            process_only=_plan_process_only_model(plan, dataset.roles, with_inner_fits=is_validated),
            is_final=plan is not alternative_plan,
            bayesian_weight=weight,
        )
        for plan, weight in weights.items()
    ]


def supports_mass_balance(config: ModelConfig) -> bool:
    """Return whether the model of `config` may compute loading from encapsulation efficiency."""
    return config.is_default or config.has_physics


def validate_group_count(dataset: Dataset, target_name: str, observations: Observations, min_group_count: int) -> None:
    """Raise `EluteError` if the `observations` of `target_name` in `dataset` have under `min_group_count` groups."""
    group_count = len(np.unique(observations.group_index))
    if group_count >= min_group_count:
        return
    group_column = dataset.roles.group_column
    if dataset.spectra is not None and group_count >= len(dataset.spectra) - 1:
        definition = "rows that share a spectrum are a group"
        remedy = "Add materials, or train without the spectra."
    elif group_column is None:
        definition = "each distinct formulation is a group"
        remedy = "Add formulations, or name the column that distinguishes them with `group`."
    else:
        definition = f"each entry of '{group_column}' is a group"
        ignore_reference = format_parameter("ignore", group_column)
        remedy = f"Add groups, choose another `group`, or hold out formulations with {ignore_reference}."
    count_text = "only one group" if group_count == 1 else f"only {group_count} groups"
    raise EluteError(
        f"'{target_name}' has values in {count_text} ({definition}). "
        f"Testing on held-out groups needs at least {min_group_count}. {remedy}"
    )


def _plan_process_only_model(
    plan: CrossValidationPlan, roles: Roles, *, with_inner_fits: bool
) -> CrossValidationPlan | None:
    """Return `plan` without the measured features, which are unknown before a batch is made; None if not needed."""
    features = plan.observations.features
    is_varying = ~Encoder.fit(features).find_unused_columns(features)
    is_measured = np.isin(roles.features, roles.measured_features) & is_varying
    if not is_measured.any() or features.is_missing[:, is_measured].all(axis=1).mean() > MAX_UNMEASURED_FRACTION:
        return None
    return plan_cross_validation(
        plan.observations.without_columns(is_measured),
        plan.target,
        plan.config,
        plan.seed,
        with_comparisons=False,
        with_inner_fits=with_inner_fits,
        loading_constraint=plan.loading_constraint,
    )
