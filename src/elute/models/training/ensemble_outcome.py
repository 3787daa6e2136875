"""The outcome of an ensemble's plan. Each outer fold is weighted and calibrated on its inner folds."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd

from elute.core.grouping import compute_group_means
from elute.core.typing import FloatArray
from elute.models.ensemble.target_model import TargetModel
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.forecasting.contradiction import compute_discrepancies
from elute.models.forecasting.forecaster import calibrate_forecasts
from elute.models.training.cross_validation import Calibrators, CrossValidationResult
from elute.models.training.forecast_evaluation import tabulate_forecasts
from elute.models.training.out_of_fold import OutOfFoldPredictions
from elute.models.training.outcome import PlanOutcome
from elute.models.training.schemes import ValidationScheme
from elute.models.uncertainty.error_correlation import compute_normal_scores
from elute.runtime.parallel import run_jobs


class EnsembleOutcome(PlanOutcome):
    """The outcome of the nested cross-validation `result`."""

    def __init__(self, result: CrossValidationResult) -> None:
        super().__init__(result.plan)
        self._result = result
        self._model: TargetModel | None = None

    def get_model(self) -> TargetModel:
        if self._model is None:
            self._model = self._result.build_target_model()
        return self._model

    def get_member_weights(self) -> dict[str, float]:
        weights = self.get_model().calibrator.weights
        member_weights = (weights.ensemble_weight * weights.member_weights).tolist()
        weight_by_name = dict(zip(self.plan.prior_member_weights, member_weights, strict=True))
        return {**weight_by_name, "baseline": 1 - weights.ensemble_weight}

    def get_settings(self) -> Mapping[str, Mapping[str, object]]:
        return self.get_model().hyperparameters

    def predict_out_of_fold(self) -> FloatArray:
        return self._result.predict_out_of_fold()

    def collect_predictions(self, level: float) -> OutOfFoldPredictions:
        result = self._result
        plan = self.plan
        fold_weights = [calibrators.prediction.weights for calibrators in self._calibrators]
        limits_by_fold = []
        half_widths = []
        for fold, fold_result in enumerate(result.outer_results):
            observations = fold_result.observations
            curves = fold_result.calibrate_predictions(self._calibrators[fold].prediction)
            limits_by_fold.append(curves.compute_interval(observations.curve_index, observations.time, level))
            half_widths.append(_compute_constant_half_width(result, fold, fold_weights[fold], level))
        return OutOfFoldPredictions(
            observations=plan.observations,
            fold_index=plan.fold_index,
            limits=result.merge_folds(limits_by_fold),
            constant_half_widths=np.array(half_widths)[plan.fold_index],
            baselines=result.predict_baselines(),
            member_predictions=result.merge_folds([outer.predict_members() for outer in result.outer_results]),
            scheme_predictions={
                scheme: _predict_under_scheme(result, scheme, fold_weights) for scheme in plan.scheme_fold_indices
            },
        )

    def collect_forecasts(self, level: float) -> pd.DataFrame:
        tables = []
        for fold_result, calibrators in zip(self._result.outer_results, self._calibrators, strict=True):
            if calibrators.forecast is None:
                continue
            backtest = fold_result.backtest_forecasts(calibrators.prediction, self.plan.seed)
            if backtest is None:
                continue
            points = backtest.fold_predictions
            curve_index = backtest.curve_index[points.curve_index]
            prior = fold_result.calibrate_predictions(calibrators.prediction)
            forecast_priors = prior.select_curves(backtest.curve_index)
            discrepancies = compute_discrepancies(forecast_priors, backtest.given)
            forecast = calibrate_forecasts(
                calibrators.forecast, points.predictions, forecast_priors, backtest.given, discrepancies
            )
            tables.append(
                tabulate_forecasts(
                    fraction_index=backtest.scenario_index[points.curve_index],
                    dataset_curve_index=fold_result.observations.dataset_curve_index[curve_index],
                    time=points.time,
                    measured=points.value,
                    forecast_limits=forecast.compute_interval(points.curve_index, points.time, level),
                    prior_limits=prior.compute_interval(curve_index, points.time, level),
                )
            )
        return pd.concat(tables) if tables else pd.DataFrame()

    def predict_held_out_curve(self, curve_index: int, times: FloatArray, level: float) -> FloatArray:
        fold, index_in_fold = self.plan.locate_held_out_curve(curve_index)
        curves = self._result.outer_results[fold].calibrate_predictions(self._calibrators[fold].prediction)
        return curves.select_curves(np.array([index_in_fold])).compute_interval(np.zeros(len(times), int), times, level)

    def compute_curve_scores(self) -> pd.Series:
        calibrator = self.get_model().calibrator
        scores_by_fold = []
        for fold_result in self._result.outer_results:
            observations = fold_result.observations
            curves = fold_result.calibrate_predictions(calibrator)
            residuals = curves.compute_scaled_residuals(observations.curve_index, observations.time, observations.value)
            curve_scores = compute_group_means(observations.curve_index, compute_normal_scores(residuals, calibrator))
            scores_by_fold.append(pd.Series(curve_scores, index=observations.dataset_curve_index))
        return pd.concat(scores_by_fold)

    @cached_property
    def _calibrators(self) -> list[Calibrators]:
        """The calibrators of each outer fold."""
        result = self._result
        return run_jobs([partial(result.fit_calibrators, result.get_inner_results(fold)) for fold in self.plan.folds])


def _compute_constant_half_width(
    result: CrossValidationResult, outer_fold: int, weights: EnsembleWeights, level: float
) -> float:
    """Return the `level` quantile of the absolute residuals in the inner folds of `outer_fold`."""
    residuals = [
        inner_result.predict_weighted(weights) - inner_result.observations.value
        for inner_result in result.get_inner_results(outer_fold)
    ]
    return float(np.quantile(np.abs(np.concatenate(residuals)), level, method="higher"))


def _predict_under_scheme(
    result: CrossValidationResult, scheme: ValidationScheme, fold_weights: Sequence[EnsembleWeights]
) -> FloatArray:
    """Predict each observation under `scheme`, with the `fold_weights` that were fitted without its whole group."""
    plan = result.plan
    predictions = np.full(len(plan.observations), np.nan)
    for fit in plan.fits:
        if fit.scheme is not scheme:
            continue
        for fold, fold_result in result.fold_results[fit].items():
            rows = np.flatnonzero(plan.scheme_fold_indices[scheme] == fold)
            predictions_by_outer_fold = np.array([fold_result.predict_weighted(weights) for weights in fold_weights])
            predictions[rows] = predictions_by_outer_fold[plan.fold_index[rows], np.arange(len(rows))]
    return predictions
