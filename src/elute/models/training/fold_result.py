"""The predictions of one fit for one fold that it excluded."""

from dataclasses import dataclass
from typing import Self

from elute.core.typing import FloatArray
from elute.models.ensemble.member_predictions import FoldPredictions
from elute.models.ensemble.members import BaseModels
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.forecasting.backtest import ForecastBacktest
from elute.models.forecasting.forecaster import Forecaster
from elute.models.forecasting.group_posterior import PredictedCurves
from elute.models.observations import Observations
from elute.models.uncertainty.calibration import CalibratedCurves, EnsembleCalibrator
from elute.models.uncertainty.group_residuals import GroupResiduals
from elute.preprocessing.encoder import Encoder


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FoldResult:
    """Predictions for held-out observations, before weighting and calibration.

    Attributes
    ----------
    observations
        The held-out observations.
    fold_predictions
        The prediction of each ensemble member, with the observed values.
    baselines : ndarray of shape (len(BASELINE_KINDS), observation_count)
        The prediction of each kind of baseline, in the unit of the target.
    forecaster, encoder
        The parts of the fit that calibration needs. The base models are not kept, to bound memory.
    """

    observations: Observations
    fold_predictions: FoldPredictions
    baselines: FloatArray
    forecaster: Forecaster | None
    encoder: Encoder

    @classmethod
    def from_models(cls, base_models: BaseModels, forecaster: Forecaster | None, observations: Observations) -> Self:
        """Predict `observations` with `base_models`, which were fitted without them."""
        fold_predictions = FoldPredictions(
            predictions=base_models.predict_members(observations.features),
            curve_index=observations.curve_index,
            time=observations.time,
            value=observations.value,
            group_index=observations.group_index[observations.curve_index],
        )
        return cls(
            observations=observations,
            fold_predictions=fold_predictions,
            baselines=base_models.baseline.predict_observations(observations, base_models.grid.time_grid),
            forecaster=forecaster,
            encoder=base_models.encoder,
        )

    def predict_members(self) -> FloatArray:
        """Return each member's prediction, of shape (member_count, observation_count)."""
        return self.fold_predictions.interpolate_stack(self.fold_predictions.predictions.member_values)

    def predict_weighted(self, weights: EnsembleWeights) -> FloatArray:
        """Return the prediction of each observation by the ensemble with `weights`."""
        return self.fold_predictions.interpolate_values(weights.combine_predictions(self.fold_predictions.predictions))

    def calibrate_predictions(self, calibrator: EnsembleCalibrator) -> CalibratedCurves:
        """Return the held-out curves as weighted and calibrated by `calibrator`."""
        return calibrator.calibrate_predictions(self.fold_predictions.predictions)

    def get_predicted_curves(self, calibrator: EnsembleCalibrator) -> PredictedCurves:
        """Return the held-out curves as calibrated by `calibrator`, with their encoded features."""
        return PredictedCurves(
            self.calibrate_predictions(calibrator), self.encoder.transform(self.observations.features)
        )

    def compute_group_residuals(self, calibrator: EnsembleCalibrator) -> GroupResiduals:
        """Return the link-scale residuals of a scalar target under `calibrator`, with the encoded features."""
        observations = self.observations
        curves, encoded_features = self.get_predicted_curves(calibrator)
        return GroupResiduals(
            features=encoded_features[observations.curve_index],
            residuals=curves.compute_residuals(observations.curve_index, observations.time, observations.value),
            group_index=self.fold_predictions.group_index,
        )

    def backtest_forecasts(self, calibrator: EnsembleCalibrator, seed: int) -> ForecastBacktest | None:
        """Forecast the held-out curves from their own points, with the prior of `calibrator`; None if impossible."""
        if self.forecaster is None:
            return None
        return ForecastBacktest.from_observations(
            self.forecaster, self.observations, self.calibrate_predictions(calibrator), seed
        )
