"""Fitting and validation of a model of every target of a dataset."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.models.config import ModelConfig
from elute.models.ensemble.loading_constraint import IMPLIED_EFFICIENCY, LoadingConstraint
from elute.models.ensemble.model import EnsembleModel
from elute.models.provenance import Provenance
from elute.models.stored_dataset import StoredDataset
from elute.models.target_predictor import TargetPredictor
from elute.models.training.bayesian_outcome import BayesianOutcome, run_bayesian_plans
from elute.models.training.cross_validation import run_cross_validations
from elute.models.training.ensemble_outcome import EnsembleOutcome
from elute.models.training.evaluation import evaluate_target
from elute.models.training.fit_plan import CrossValidationPlan
from elute.models.training.out_of_fold import OutOfFoldPredictions
from elute.models.training.outcome import BlendedOutcome, PlanOutcome
from elute.models.training.outliers import describe_outliers
from elute.models.training.physical_parameters import estimate_physical_parameters, validate_physics_targets
from elute.models.training.regression_tables import RegressionTables, fit_regression_tables
from elute.models.training.result import Training
from elute.models.training.schemes import ValidationScheme
from elute.models.training.target_plans import plan_targets, supports_mass_balance
from elute.models.training.validation import TargetValidation
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.parallel import ignore_convergence_warnings, run_jobs

# Size limits, which bound the time and memory of training.
MAX_FEATURE_COUNT = 500
MAX_TARGET_COUNT = 20
# Heuristic: up to this size, fits of the default model hold the GIL too much to gain from threads.
MAX_SEQUENTIAL_ROW_COUNT = 100
# Heuristic: two targets with fewer curves in common are treated as uncorrelated.
MIN_CORRELATION_PAIR_COUNT = 5
# Keeps the correlation matrix positive definite, as its Cholesky factorization requires.
MIN_CORRELATION_EIGENVALUE = 1e-3
# XGBoost is distributed under one name or the other, depending on the platform.
RECORDED_LIBRARIES = ("elute", "numpy", "scipy", "pandas", "scikit-learn", "xgboost", "xgboost-cpu")


class _TargetResult(NamedTuple):
    """The results of the cross-validations in a `TargetPlan`."""

    full: PlanOutcome
    process_only: PlanOutcome | None
    is_final: bool

    def collect_predictions(self, level: float) -> OutOfFoldPredictions:
        """Return the held-out predictions at `level`, with those of `process_only` as one more scheme."""
        predictions = self.full.collect_predictions(level)
        if self.process_only is None:
            return predictions
        process_only = {ValidationScheme.PROCESS_ONLY: self.process_only.predict_out_of_fold()}
        return replace(predictions, scheme_predictions={**predictions.scheme_predictions, **process_only})


def fit_and_validate(dataset: Dataset, config: ModelConfig, level: float, seed: int, runner: TaskRunner) -> Training:
    """Fit a model of every target of `dataset`, and score it by nested cross-validation on held-out groups.

    Parameters
    ----------
    dataset
        The training data.
    config
        The estimators, their tuning and their weighting.
    level
        Nominal coverage of the intervals that are scored, between 0 and 1.
    seed
        Seed of the folds and the estimators.
    runner
        Runs the tuning tasks, and receives progress.

    Returns
    -------
    Training
        The model with its scores.

    Raises
    ------
    EluteError
        If `dataset` exceeds a size limit, has too few groups, or has a target that `config` cannot predict.
    """
    _validate_size(dataset)
    constraint, constraint_notes = _find_loading_constraint(dataset, config)
    physics = estimate_physical_parameters(dataset) if config.has_physics else pd.DataFrame()
    results = _run_target_plans(
        dataset, config, seed, runner, uses_mass_balance=constraint is not None, is_validated=True
    )
    with _ignore_estimator_warnings(results):
        model = _build_model(dataset, results, constraint, build_provenance(dataset, config, seed))
        validations = _evaluate_targets(dataset, results, constraint, level)
    beats_baseline = {name: validation.beats_baseline for name, validation in validations.items()}

    regressions = RegressionTables(fits={}, notes=[])
    if config.name == "quadratic":
        regressions = fit_regression_tables(dataset)
    notes = model.get_warnings(level)
    notes.extend(note for validation in validations.values() for note in describe_outliers(validation))
    notes.extend([*dataset.notes, *constraint_notes, *regressions.notes, *runner.finish_run()])
    return Training(
        model=replace(model, provenance=replace(model.provenance, beats_baseline=beats_baseline)),
        dataset=dataset,
        targets=validations,
        notes=tuple(dict.fromkeys(notes)),
        physics=physics,
        regressions=regressions.fits,
    )


def fit_model(dataset: Dataset, config: ModelConfig, seed: int, runner: TaskRunner) -> EnsembleModel:
    """Fit the model of `fit_and_validate`, without the fits that serve only its scores.

    The parameters, exceptions, predictions and intervals are the same, but `provenance.beats_baseline` is empty.
    """
    _validate_size(dataset)
    constraint, _ = _find_loading_constraint(dataset, config)
    if config.has_physics:
        validate_physics_targets(dataset)
    results = _run_target_plans(
        dataset, config, seed, runner, uses_mass_balance=constraint is not None, is_validated=False
    )
    with _ignore_estimator_warnings(results):
        model = _build_model(dataset, results, constraint, build_provenance(dataset, config, seed))
    runner.finish_run()
    return model


def build_provenance(dataset: Dataset, config: ModelConfig, seed: int) -> Provenance:
    """Record that `config` was fitted to `dataset` with `seed`. The comparison with the baseline is left empty."""
    return Provenance(
        source=dataset.source,
        data_sha256=dataset.fingerprint,
        is_simulated=dataset.is_simulated,
        model_name=config.name,
        seed=seed,
        library_versions=dict(get_library_versions()),
        beats_baseline={},
        config=config,
    )


@cache
def get_library_versions() -> dict[str, str]:
    """Return the version of Python and of each of `RECORDED_LIBRARIES` that is installed."""
    versions = {"python": python_version()}
    for name in RECORDED_LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions


def _ignore_estimator_warnings(results: Sequence[_TargetResult]) -> AbstractContextManager[None]:
    """Return a context that suppresses convergence warnings. The Bayesian model has none, and needs no scikit-learn."""
    is_bayesian = all(isinstance(result.full, BayesianOutcome) for result in results)
    return nullcontext() if is_bayesian else ignore_convergence_warnings()


def _validate_size(dataset: Dataset) -> None:
    for noun, count, max_count, parameter in (
        ("descriptors", len(dataset.roles.features), MAX_FEATURE_COUNT, "ignore"),
        ("targets", len(dataset.roles.targets), MAX_TARGET_COUNT, "target"),
    ):
        if count > max_count:
            raise EluteError(
                f"{dataset.source} has {count:,} {noun}; the limit is {max_count}. "
                f"Use fewer, with {format_parameter(parameter)}."
            )


def _find_loading_constraint(dataset: Dataset, config: ModelConfig) -> tuple[LoadingConstraint | None, list[str]]:
    """Return the mass balance that `dataset` obeys, if `config` can use one, and notes on that decision."""
    if not supports_mass_balance(config):
        return None, []
    return LoadingConstraint.fit_if_consistent(dataset)


def _run_target_plans(
    dataset: Dataset, config: ModelConfig, seed: int, runner: TaskRunner, *, uses_mass_balance: bool, is_validated: bool
) -> list[_TargetResult]:
    """Plan and execute the fits of every target. The arguments are those of `plan_targets`, and the `runner`."""
    target_plans = plan_targets(dataset, config, seed, uses_mass_balance=uses_mass_balance, is_validated=is_validated)
    weights = {target_plan.full: target_plan.bayesian_weight for target_plan in target_plans}
    weights |= {plan.process_only: plan.bayesian_weight for plan in target_plans if plan.process_only is not None}
    results: dict[CrossValidationPlan, PlanOutcome] = {}
    bayesian_plans = [plan for plan, weight in weights.items() if weight > 0]
    if bayesian_plans:
        # The correlation between targets is that of their held-out errors.
        outcomes = run_bayesian_plans(bayesian_plans, runner.progress, with_folds=is_validated or len(target_plans) > 1)
        results = {outcome.plan: outcome for outcome in outcomes}
    ensemble_plans = [plan for plan, weight in weights.items() if weight < 1]
    if ensemble_plans:
        is_small = config.is_default and dataset.spectra is None and len(dataset) <= MAX_SEQUENTIAL_ROW_COUNT
        for result in run_cross_validations(ensemble_plans, runner, sequential=is_small):
            plan = result.plan
            ensemble = EnsembleOutcome(result)
            results[plan] = BlendedOutcome(results[plan], ensemble, weights[plan]) if plan in results else ensemble
    return [
        _TargetResult(
            full=results[target_plan.full],
            process_only=None if target_plan.process_only is None else results[target_plan.process_only],
            is_final=target_plan.is_final,
        )
        for target_plan in target_plans
    ]


def _build_model(
    dataset: Dataset, results: Sequence[_TargetResult], constraint: LoadingConstraint | None, provenance: Provenance
) -> EnsembleModel:
    """Assemble the final target models of `results` into one model."""
    final_results = [result for result in results if result.is_final]
    target_models = run_jobs([partial(_build_target_model, result) for result in final_results])
    model_by_name = {model.target.name: model for model in target_models}
    return EnsembleModel(
        roles=dataset.roles,
        provenance=provenance,
        target_models=tuple(model_by_name[target.name] for target in dataset.roles.targets),
        target_correlation=_compute_target_correlation([result.full for result in final_results]),
        stored_dataset=StoredDataset.from_dataset(dataset),
        loading_constraint=constraint,
        implied_efficiency_model=model_by_name.get(IMPLIED_EFFICIENCY.name),
    )


def _build_target_model(result: _TargetResult) -> TargetPredictor:
    model = result.full.get_model()
    return model if result.process_only is None else model.with_process_only_model(result.process_only.get_model())


def _evaluate_targets(
    dataset: Dataset, results: Sequence[_TargetResult], constraint: LoadingConstraint | None, level: float
) -> dict[str, TargetValidation]:
    """Score each target of `dataset` on the held-out predictions in `results`, with intervals at `level`."""
    predictions = _collect_predictions(results, level)
    outcomes = {result.full.plan.target.name: result.full for result in results if result.is_final}
    validations = {}
    for target in dataset.roles.targets:
        # If loading is computed from efficiency, the weights and hyperparameters that matter are that model's.
        reported_target = target
        if constraint is not None and target == constraint.loading_target:
            reported_target = constraint.efficiency_target
        validations[target.name] = evaluate_target(
            outcomes[target.name], predictions[target.name], outcomes[reported_target.name], dataset, level
        )
    return validations


def _collect_predictions(results: Sequence[_TargetResult], level: float) -> Mapping[str, OutOfFoldPredictions]:
    """Return the held-out predictions by target name. Each fold uses the mass balance if its training rows obey it."""
    predictions = {
        result.full.plan.target.name: result.collect_predictions(level)
        for result in results
        if result.full.plan.loading_constraint is None
    }
    for result in results:
        plan = result.full.plan
        if plan.loading_constraint is None:
            continue
        efficiency = result.collect_predictions(level)
        loading_name = plan.loading_constraint.loading_target.name
        predictions[loading_name] = predictions[loading_name].apply_mass_balance(efficiency, plan, level)

        # Implied efficiencies are never scored.
        measured_efficiency, _ = plan.observations.efficiency_and_loading.T
        scored_efficiency = efficiency.select_rows(~np.isnan(measured_efficiency))
        is_unconstrained = ~plan.find_folds_with_mass_balance()[scored_efficiency.fold_index]
        unconstrained_efficiency = predictions.get(plan.target.name, scored_efficiency)
        predictions[plan.target.name] = scored_efficiency.replace_rows(is_unconstrained, unconstrained_efficiency)
    return predictions


def _compute_target_correlation(outcomes: Sequence[PlanOutcome]) -> FloatArray:
    """Return the correlation matrix of the held-out errors of `outcomes` on the same curves."""
    if len(outcomes) == 1:
        return np.ones((1, 1))
    columns = [outcome.compute_curve_scores() for outcome in outcomes]
    correlation = pd.concat(columns, axis=1).corr(min_periods=MIN_CORRELATION_PAIR_COUNT).fillna(0).to_numpy(copy=True)
    np.fill_diagonal(correlation, 1)
    # Pairs that are estimated on different curves need not form a positive definite matrix.
    diagonal_shift = max(0.0, MIN_CORRELATION_EIGENVALUE - np.linalg.eigvalsh(correlation)[0])
    return (correlation + diagonal_shift * np.eye(len(correlation))) / (1 + diagonal_shift)
