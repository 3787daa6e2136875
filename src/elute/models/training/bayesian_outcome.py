"""The execution of a cross-validation plan by the Bayesian model.

Every fold is a complete refit, from the encoding to the hyperparameters. There are no inner folds, since the model has
no weights or intervals to learn from held-out errors.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import product
from statistics import NormalDist

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import compute_group_means
from elute.core.typing import FloatArray, IntArray
from elute.models.bayesian.curves import BayesianCurveModel
from elute.models.bayesian.scalars import BayesianScalarModel
from elute.models.bayesian.target_model import BAYESIAN_MEMBER, BayesianTargetModel, Evidence
from elute.models.curves.time_grid import TimeGrid
from elute.models.distribution import Interval
from elute.models.ensemble.baseline import BASELINE_KINDS, Baseline
from elute.models.forecasting.backtest import OBSERVED_FRACTIONS, TIME_FRACTION_DECIMALS
from elute.models.observations import Observations
from elute.models.target_predictor import TargetPredictions
from elute.models.training.fit_plan import FINAL_FIT, CrossValidationPlan, PlannedFit
from elute.models.training.forecast_evaluation import tabulate_forecasts
from elute.models.training.out_of_fold import OutOfFoldPredictions
from elute.models.training.outcome import PlanOutcome
from elute.models.training.schemes import ValidationScheme
from elute.runtime.parallel import ProgressCallback, run_jobs

# Forecasts are scored on at most this many curves of each fold, since each costs as much as a fit.
MAX_FORECAST_CURVES_PER_FOLD = 2
# Residuals are converted to normal scores by the half-widths of intervals at this level, and limited to this score.
SCORE_LEVEL = 0.8
MAX_NORMAL_SCORE = 2.5
# Prevents division by the half-width of an interval that ends on a bound.
MIN_HALF_WIDTH = 1e-12


class BayesianOutcome(PlanOutcome):
    """The outcome of `plan`, whose fits gave `models`."""

    def __init__(self, plan: CrossValidationPlan, models: Mapping[PlannedFit, BayesianTargetModel]) -> None:
        super().__init__(plan)
        self._models = models

    def get_model(self) -> BayesianTargetModel:
        return self._models[FINAL_FIT]

    def get_member_weights(self) -> dict[str, float]:
        return {BAYESIAN_MEMBER: 1.0}

    def predict_out_of_fold(self) -> FloatArray:
        return self._predict_under_scheme(None)

    def collect_predictions(self, level: float) -> OutOfFoldPredictions:
        plan = self.plan
        limits = self._predict_limits(level)
        baselines = np.zeros((len(BASELINE_KINDS), len(plan.observations)))
        for fold in plan.folds:
            model, held_out = self._get_fold(fold)
            training = plan.select_training_observations(PlannedFit(excluded_folds=(fold,)))
            time_grid = TimeGrid.fit(training.time) if model.target.is_curve else None
            baselines[:, plan.fold_index == fold] = Baseline.fit(training, time_grid).predict_observations(
                held_out, time_grid
            )
        predicted, lower, upper = limits
        return OutOfFoldPredictions(
            observations=plan.observations,
            fold_index=plan.fold_index,
            limits=limits,
            constant_half_widths=compute_group_means(plan.fold_index, (upper - lower) / 2)[plan.fold_index],
            baselines=baselines,
            member_predictions=predicted[None].copy(),
            scheme_predictions={
                scheme: predicted.copy() if _repeats_outer_folds(plan, scheme) else self._predict_under_scheme(scheme)
                for scheme in plan.scheme_fold_indices
            },
        )

    def collect_forecasts(self, level: float) -> pd.DataFrame:
        if not self.plan.target.is_curve:
            return pd.DataFrame()
        tables = [_forecast_curves(*self._get_fold(fold), level) for fold in self.plan.folds]
        return pd.concat(tables) if any(table is not None for table in tables) else pd.DataFrame()

    def predict_held_out_curve(self, curve_index: int, times: FloatArray, level: float) -> FloatArray:
        fold, index_in_fold = self.plan.locate_held_out_curve(curve_index)
        return self._fold_predictions[fold].compute_interval(np.full(len(times), index_in_fold), times, level)

    def compute_curve_scores(self) -> pd.Series:
        observations = self.plan.observations
        interval = Interval(*self._predict_limits(SCORE_LEVEL))
        residuals = observations.value - interval.predicted
        half_widths = np.abs(np.where(residuals > 0, interval.upper, interval.lower) - interval.predicted)
        scores = NormalDist().inv_cdf((1 + SCORE_LEVEL) / 2) * residuals / np.maximum(half_widths, MIN_HALF_WIDTH)
        curve_scores = compute_group_means(
            observations.curve_index, np.clip(scores, -MAX_NORMAL_SCORE, MAX_NORMAL_SCORE)
        )
        return pd.Series(curve_scores, index=observations.dataset_curve_index)

    @cached_property
    def _fold_predictions(self) -> list[TargetPredictions]:
        return [model.predict_observations(held_out) for model, held_out in map(self._get_fold, self.plan.folds)]

    def _get_fold(self, fold: int, scheme: ValidationScheme | None = None) -> tuple[BayesianTargetModel, Observations]:
        """Return the model that excluded `fold` of `scheme`, and the observations of that fold."""
        fit = PlannedFit(excluded_folds=(fold,), scheme=scheme)
        return self._models[fit], self.plan.select_held_out_observations(fit, fold)

    def _predict_limits(self, level: float) -> FloatArray:
        limits = np.zeros((len(Interval._fields), len(self.plan.observations)))
        for fold in self.plan.folds:
            _, held_out = self._get_fold(fold)
            predictions = self._fold_predictions[fold]
            limits[:, self.plan.fold_index == fold] = predictions.compute_interval(
                held_out.curve_index, held_out.time, level
            )
        return limits

    def _predict_under_scheme(self, scheme: ValidationScheme | None) -> FloatArray:
        """Predict each observation without its fold of `scheme`; NaN if it is never held out."""
        fold_index = self.plan.fold_index if scheme is None else self.plan.scheme_fold_indices[scheme]
        predicted = np.full(len(fold_index), np.nan)
        for fold in np.unique(fold_index[fold_index >= 0]).tolist():
            model, held_out = self._get_fold(fold, scheme)
            inputs = model.space.encode(held_out.features, held_out.group_index)
            predicted[fold_index == fold] = model.predict_rows(inputs, held_out.curve_index, held_out.time)
        return predicted


def run_bayesian_plans(
    plans: Sequence[CrossValidationPlan], progress: ProgressCallback | None, *, with_folds: bool
) -> list[BayesianOutcome]:
    """Execute the fits of `plans`, or unless `with_folds` only the final ones, and report to `progress`."""
    planned_fits = [
        (plan, fit)
        for plan in plans
        for fit in (plan.fits if with_folds else [FINAL_FIT])
        if len(fit.excluded_folds) < 2 and not _repeats_outer_folds(plan, fit.scheme)
    ]
    # The matrices are too small for threads to help.
    models = run_jobs([partial(_execute_fit, plan, fit) for plan, fit in planned_fits], progress, sequential=True)
    models_by_plan: dict[CrossValidationPlan, dict[PlannedFit, BayesianTargetModel]] = {plan: {} for plan in plans}
    for (plan, fit), model in zip(planned_fits, models, strict=True):
        models_by_plan[plan][fit] = model
    return [BayesianOutcome(plan, models_by_plan[plan]) for plan in plans]


def _execute_fit(plan: CrossValidationPlan, fit: PlannedFit) -> BayesianTargetModel:
    model_type = BayesianCurveModel if plan.target.is_curve else BayesianScalarModel
    return model_type.fit(plan.select_training_observations(fit), plan.target, plan.seed)


def _repeats_outer_folds(plan: CrossValidationPlan, scheme: ValidationScheme | None) -> bool:
    """Return whether `scheme` shuffles rows that are each a group, as the outer folds do already."""
    observations = plan.observations
    return scheme is ValidationScheme.SHUFFLED_ROWS and len(np.unique(observations.group_index)) == len(observations)


def _forecast_curves(model: BayesianTargetModel, held_out: Observations, level: float) -> pd.DataFrame | None:
    """Forecast some curves of `held_out`, each from its own points within each of `OBSERVED_FRACTIONS`.

    Return None if no curve has two points.
    """
    curves = held_out.padded_curves
    eligible_curves = np.flatnonzero(curves.point_count > 1)
    selected_curves = eligible_curves[select_evenly_spaced_indices(len(eligible_curves), MAX_FORECAST_CURVES_PER_FOLD)]
    # Each combination of a curve and a fraction is one forecast, with a copy of that curve's rows.
    forecasts: list[Sequence[IntArray]] = []
    for curve_index, (fraction_index, fraction) in product(selected_curves, enumerate(OBSERVED_FRACTIONS)):
        curve_rows = np.flatnonzero(held_out.curve_index == curve_index)
        times = held_out.time[curve_rows]
        time_fractions = (times / times.max()).round(TIME_FRACTION_DECIMALS)
        is_given = time_fractions <= (fraction or time_fractions.min())
        if is_given.any() and not is_given.all():
            forecasts.append(np.broadcast_arrays(curve_rows, is_given, len(forecasts), fraction_index))
    if not forecasts:
        return None
    rows, given_flags, forecast_index, fraction_indices = np.hstack(forecasts)
    is_later = given_flags == 0
    copies = held_out.copy_curves(rows, forecast_index)
    inputs = model.space.encode(copies.features, copies.group_index)
    evidence = Evidence(
        observations=copies.select_rows(~is_later), inputs=inputs, own_curve_index=np.arange(len(inputs))
    )
    later = copies.select_rows(is_later)
    return tabulate_forecasts(
        fraction_index=fraction_indices[is_later],
        dataset_curve_index=later.dataset_curve_index[later.curve_index],
        time=later.time,
        measured=later.value,
        forecast_limits=model.predict_inputs(inputs, evidence=evidence).compute_interval(
            later.curve_index, later.time, level
        ),
        prior_limits=model.predict_inputs(inputs).compute_interval(later.curve_index, later.time, level),
    )
