"""The interface of an executed cross-validation plan, and the outcome of two plans that are blended."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray
from elute.models.blending import BlendedTargetModel, blend_values
from elute.models.target_predictor import TargetPredictor
from elute.models.training.fit_plan import CrossValidationPlan
from elute.models.training.forecast_evaluation import FORECAST_KEY_COLUMNS
from elute.models.training.out_of_fold import OutOfFoldPredictions


class PlanOutcome(ABC):
    """The final model and the held-out predictions that result from the fits of `plan`."""

    def __init__(self, plan: CrossValidationPlan) -> None:
        self.plan = plan

    @abstractmethod
    def get_model(self) -> TargetPredictor:
        """Return the model of all observations."""

    @abstractmethod
    def get_member_weights(self) -> dict[str, float]:
        """Return the weight in that model of each member, in the order of `member_predictions`, and of any baseline."""

    def get_settings(self) -> Mapping[str, Mapping[str, object]]:
        """Return the tuned hyperparameters of that model, by estimator."""
        return {}

    @abstractmethod
    def predict_out_of_fold(self) -> FloatArray:
        """Return the prediction of each observation by the fit that excluded its fold."""

    @abstractmethod
    def collect_predictions(self, level: float) -> OutOfFoldPredictions:
        """Return those predictions with intervals at `level`, baselines and the further validation schemes."""

    @abstractmethod
    def collect_forecasts(self, level: float) -> pd.DataFrame:
        """Return the forecasts of held-out curves, as `forecast_evaluation.tabulate_forecasts` lays them out."""

    @abstractmethod
    def predict_held_out_curve(self, curve_index: int, times: FloatArray, level: float) -> FloatArray:
        """Return the prediction and limits at `times` of the plan's curve `curve_index`, made without its fold."""

    @abstractmethod
    def compute_curve_scores(self) -> pd.Series:
        """Return each held-out curve's mean residual on the standard normal scale, by its index in the dataset."""


class BlendedOutcome(PlanOutcome):
    """The average of a `bayesian` outcome with `bayesian_weight`, and the `ensemble` outcome of the same plan."""

    def __init__(self, bayesian: PlanOutcome, ensemble: PlanOutcome, bayesian_weight: float) -> None:
        super().__init__(ensemble.plan)
        self._bayesian = bayesian
        self._ensemble = ensemble
        self._bayesian_weight = bayesian_weight

    def get_model(self) -> BlendedTargetModel:
        ensemble = self._ensemble.get_model()
        return BlendedTargetModel(
            target=ensemble.target,
            domain=ensemble.domain,
            group_count=ensemble.group_count,
            bayesian=self._bayesian.get_model(),
            ensemble=ensemble,
            bayesian_weight=self._bayesian_weight,
        )

    def get_member_weights(self) -> dict[str, float]:
        shares = ((self._bayesian, self._bayesian_weight), (self._ensemble, 1 - self._bayesian_weight))
        return {
            name: share * weight for outcome, share in shares for name, weight in outcome.get_member_weights().items()
        }

    def predict_out_of_fold(self) -> FloatArray:
        return self._blend(self._bayesian.predict_out_of_fold(), self._ensemble.predict_out_of_fold())

    def collect_predictions(self, level: float) -> OutOfFoldPredictions:
        bayesian = self._bayesian.collect_predictions(level)
        ensemble = self._ensemble.collect_predictions(level)
        return replace(
            ensemble,
            limits=self._blend(bayesian.limits, ensemble.limits),
            constant_half_widths=self._blend(bayesian.constant_half_widths, ensemble.constant_half_widths),
            member_predictions=np.vstack([bayesian.member_predictions, ensemble.member_predictions]),
            scheme_predictions={
                scheme: self._blend(bayesian.scheme_predictions[scheme], values)
                for scheme, values in ensemble.scheme_predictions.items()
            },
        )

    def collect_forecasts(self, level: float) -> pd.DataFrame:
        bayesian, ensemble = (outcome.collect_forecasts(level) for outcome in (self._bayesian, self._ensemble))
        if bayesian.empty or ensemble.empty:
            return pd.DataFrame()
        # Replicate measurements at one time share their forecast.
        keys = list(FORECAST_KEY_COLUMNS)
        bayesian, ensemble = (
            bayesian.drop_duplicates(keys).set_index(keys).align(ensemble.set_index(keys), "inner", axis=0)
        )
        limit_columns = ensemble.columns.drop("measured")
        ensemble[limit_columns] = self._blend(bayesian[limit_columns].to_numpy(), ensemble[limit_columns].to_numpy())
        return ensemble.reset_index()

    def predict_held_out_curve(self, curve_index: int, times: FloatArray, level: float) -> FloatArray:
        return self._blend(
            self._bayesian.predict_held_out_curve(curve_index, times, level),
            self._ensemble.predict_held_out_curve(curve_index, times, level),
        )

    def compute_curve_scores(self) -> pd.Series:
        weight = self._bayesian_weight
        return weight * self._bayesian.compute_curve_scores() + (1 - weight) * self._ensemble.compute_curve_scores()

    def _blend(self, bayesian_values: FloatArray, ensemble_values: FloatArray) -> FloatArray:
        return blend_values(bayesian_values, ensemble_values, self._bayesian_weight)
