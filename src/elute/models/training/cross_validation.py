"""Execution of cross-validation plans, and the weights, calibration and final model that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray
from elute.model_selection.search_space import Hyperparameters
from elute.model_selection.splitters import assign_group_folds
from elute.models.domain import Domain
from elute.models.ensemble.members import BaseModels
from elute.models.ensemble.target_model import TargetModel
from elute.models.ensemble.weighting_methods import WEIGHTING_METHODS
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.forecasting.forecaster import FORECAST_PRIOR_WEIGHTS, Forecaster
from elute.models.forecasting.group_conditioner import fit_group_calibrator
from elute.models.training.fit_plan import FINAL_FIT, CrossValidationPlan, PlannedFit
from elute.models.training.fold_result import FoldResult
from elute.models.training.tuning import TUNING_FOLD_COUNT, tune_estimator
from elute.models.uncertainty.calibration import EnsembleCalibrator
from elute.models.uncertainty.error_correlation import ErrorCorrelationModel
from elute.models.uncertainty.group_residuals import GroupResidualGP
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.executors import Task
from elute.runtime.parallel import ignore_convergence_warnings, run_jobs


class Calibrators(NamedTuple):
    """The calibrators of a `prediction` from features alone, and of a `forecast` from part of a curve."""

    prediction: EnsembleCalibrator
    forecast: EnsembleCalibrator | None


class FittedModels(NamedTuple):
    """The models of one fit, with the tuned `hyperparameters` by estimator name."""

    base_models: BaseModels
    forecaster: Forecaster | None
    hyperparameters: Mapping[str, Hyperparameters]


class _FitOutput(NamedTuple):
    """The results of one fit by excluded fold. Only the final fit keeps its `models`, to bound memory."""

    fold_results: dict[int, FoldResult]
    models: FittedModels | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CrossValidationResult:
    """The outcome of all fits of one plan.

    Attributes
    ----------
    plan
        The plan that was executed.
    final_models
        The models that were fitted to all observations.
    fold_results
        For each of `plan.fits`, its predictions for each fold that it excluded.
    """

    plan: CrossValidationPlan
    final_models: FittedModels
    fold_results: Mapping[PlannedFit, Mapping[int, FoldResult]]

    @property
    def outer_results(self) -> list[FoldResult]:
        """For each outer fold, the predictions of the fit that excluded only that fold."""
        return [self.fold_results[PlannedFit(excluded_folds=(fold,))][fold] for fold in self.plan.folds]

    def get_inner_results(self, outer_fold: int) -> list[FoldResult]:
        """Return the predictions in which `outer_fold` is neither training data nor predicted."""
        return [
            self.fold_results[PlannedFit(excluded_folds=tuple(sorted((fold, outer_fold))))][fold]
            for fold in self.plan.folds
            if fold != outer_fold
        ]

    def fit_weights(self, results: Sequence[FoldResult]) -> EnsembleWeights:
        """Fit the weights of the ensemble members to the held-out `results`."""
        config = self.plan.config
        if config.weighting_method is None:
            return EnsembleWeights.fit(
                [result.fold_predictions for result in results],
                np.array(list(self.plan.prior_member_weights.values())),
                allow_shrinkage=config.is_default,
                has_nested_groups=self.plan.has_nested_groups,
            )
        member_predictions = np.hstack([result.predict_members() for result in results])
        measured = np.concatenate([result.observations.value for result in results])
        return EnsembleWeights(
            member_weights=WEIGHTING_METHODS[config.weighting_method](member_predictions, measured),
            baseline_index=None,
            ensemble_weight=1.0,
            shrinkage_distance=0.0,
        )

    def fit_calibrators(self, results: Sequence[FoldResult]) -> Calibrators:
        """Fit the weights and intervals of predictions and of forecasts to the held-out `results`."""
        calibrator = EnsembleCalibrator.fit([result.fold_predictions for result in results], self.fit_weights(results))
        backtests = [result.backtest_forecasts(calibrator, self.plan.seed) for result in results]
        forecasts = [backtest.fold_predictions for backtest in backtests if backtest is not None]
        if not forecasts:
            return Calibrators(prediction=calibrator, forecast=None)
        forecast_weights = EnsembleWeights.fit(
            forecasts, FORECAST_PRIOR_WEIGHTS, allow_shrinkage=False, has_nested_groups=False
        )
        return Calibrators(prediction=calibrator, forecast=EnsembleCalibrator.fit(forecasts, forecast_weights))

    def predict_out_of_fold(self) -> FloatArray:
        """Return the prediction of each observation without its fold, weighted by that fold's inner results."""
        return self.merge_folds(
            [
                result.predict_weighted(self.fit_weights(self.get_inner_results(fold)))
                for fold, result in enumerate(self.outer_results)
            ]
        )

    def predict_baselines(self) -> FloatArray:
        """Return the out-of-fold baselines, of shape (len(BASELINE_KINDS), observation_count)."""
        return self.merge_folds([result.baselines for result in self.outer_results])

    def merge_folds(self, values_by_fold: Sequence[FloatArray]) -> FloatArray:
        """Concatenate `values_by_fold` along the last axis, in the order of the plan's observations."""
        observation_order = np.argsort(np.argsort(self.plan.fold_index, kind="stable"))
        return np.hstack(values_by_fold)[..., observation_order]

    def build_target_model(self) -> TargetModel:
        """Return the model of all observations, weighted and calibrated on the outer folds."""
        plan = self.plan
        results = self.outer_results
        calibrator, forecast_calibrator = self.fit_calibrators(results)
        error_correlation = ErrorCorrelationModel.fit([result.fold_predictions for result in results], calibrator)
        group_residual_gp = None
        group_calibrator = None
        if plan.target.is_curve:
            held_out_curves = [(result.observations, result.get_predicted_curves(calibrator)) for result in results]
            group_calibrator = fit_group_calibrator(held_out_curves, error_correlation, plan.seed)
        else:
            group_residual_gp = GroupResidualGP.fit([result.compute_group_residuals(calibrator) for result in results])
        return TargetModel(
            target=plan.target,
            base_models=self.final_models.base_models,
            calibrator=calibrator,
            error_correlation=error_correlation,
            group_residual_gp=group_residual_gp,
            domain=Domain.fit(plan.observations),
            forecaster=self.final_models.forecaster,
            forecast_calibrator=forecast_calibrator,
            group_count=len(np.unique(plan.observations.group_index)),
            hyperparameters=self.final_models.hyperparameters,
            group_calibrator=group_calibrator,
            detects_contradictions=True,
        )


def run_cross_validations(
    plans: Sequence[CrossValidationPlan], runner: TaskRunner | None = None, *, sequential: bool = False
) -> list[CrossValidationResult]:
    """Tune and execute every fit of `plans`. All plans share one pool of tuning tasks and one pool of fits.

    Parameters
    ----------
    plans
        The plans to execute.
    runner
        Runs and checkpoints the tuning tasks, and receives the progress of both stages. The caller finishes its run.
    sequential
        Execute the fits in one thread, which is faster for small tables.

    Returns
    -------
    list of CrossValidationResult
        The result of each of `plans`, in order.
    """
    if runner is None:
        runner = TaskRunner()
    planned_fits = [(plan, fit) for plan in plans for fit in plan.fits]
    hyperparameters_by_fit = _tune_fits(planned_fits, runner)
    jobs = [
        partial(_execute_fit, plan, fit, hyperparameters)
        for (plan, fit), hyperparameters in zip(planned_fits, hyperparameters_by_fit, strict=True)
    ]
    with ignore_convergence_warnings():
        outputs = dict(zip(planned_fits, run_jobs(jobs, runner.progress, sequential=sequential), strict=True))

    results = []
    for plan in plans:
        final_models = outputs[plan, FINAL_FIT].models
        assert final_models is not None
        fold_results = {fit: outputs[plan, fit].fold_results for fit in plan.fits}
        results.append(CrossValidationResult(plan=plan, final_models=final_models, fold_results=fold_results))
    return results


def _tune_fits(
    planned_fits: Sequence[tuple[CrossValidationPlan, PlannedFit]], runner: TaskRunner
) -> list[dict[str, Hyperparameters]]:
    """Return, for each of `planned_fits`, the tuned hyperparameters by estimator name."""
    tasks_by_fit = [_build_tuning_tasks(plan, fit) for plan, fit in planned_fits]
    tuning_results = iter(runner.run_tasks([task for tasks in tasks_by_fit for task in tasks.values()]))
    return [{name: next(tuning_results)["settings"] for name in tasks} for tasks in tasks_by_fit]


def _build_tuning_tasks(plan: CrossValidationPlan, fit: PlannedFit) -> dict[str, Task]:
    """Return a task for each estimator that is tuned, by name. It receives only the training observations of `fit`."""
    config = plan.config
    estimators = config.select_estimators(plan.target.is_curve, plan.observations.features.has_spectra)
    searches = [(estimator, search) for estimator, _ in estimators if (search := config.get_search(estimator))]
    if not searches:
        return {}
    training = plan.select_training_observations(fit)
    fold_index = assign_group_folds(training.group_index[training.curve_index], TUNING_FOLD_COUNT, plan.seed)
    return {
        estimator.name: partial(
            tune_estimator, estimator, training, plan.target, fold_index, search, config.budget, plan.seed
        )
        for estimator, search in searches
    }


def _execute_fit(
    plan: CrossValidationPlan, fit: PlannedFit, hyperparameters: Mapping[str, Hyperparameters]
) -> _FitOutput:
    """Fit the base models of `fit` with `hyperparameters`, and predict the folds that it excludes."""
    training = plan.select_training_observations(fit)
    base_models = BaseModels.fit(training, plan.target, plan.config, hyperparameters, plan.seed)
    # Forecasts are calibrated and scored only on held-out groups.
    forecaster = Forecaster.fit(training, base_models, plan.seed) if fit.scheme is None else None
    fold_results = {
        fold: FoldResult.from_models(base_models, forecaster, plan.select_held_out_observations(fit, fold))
        for fold in fit.excluded_folds
    }
    models = FittedModels(base_models=base_models, forecaster=forecaster, hyperparameters=hyperparameters)
    return _FitOutput(fold_results=fold_results, models=models if fit == FINAL_FIT else None)
