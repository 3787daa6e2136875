"""A test prediction that uses every array of a loaded model."""

from dataclasses import replace

import numpy as np

from elute.data.schema import Roles
from elute.models.matched_observations import MatchedObservations
from elute.models.observations import Observations
from elute.models.target_predictor import TargetPredictor
from elute.preprocessing.features import Features, build_quantity_table

# A single row broadcasts against an array of any length, which would hide a wrong shape.
TEST_ROW_COUNT = 3
TEST_LEVEL = 0.9


def run_test_prediction(target_model: TargetPredictor, roles: Roles) -> None:
    """Predict and forecast one synthetic curve. Arrays that are inconsistent or not finite raise an exception."""
    features = _build_test_features(roles)
    zero_index = np.zeros(1, int)
    unit_value = np.ones(1)
    observations = Observations(
        features=features,
        dataset_curve_index=zero_index,
        group_index=zero_index,
        formulation_index=zero_index,
        curve_index=zero_index,
        time=unit_value,
        value=unit_value,
        efficiency_and_loading=np.ones((1, 2)),
    )
    given = MatchedObservations(
        observations=observations, matched_curve_index=zero_index, matched_group_index=zero_index
    )
    for model in filter(None, [target_model, target_model.process_only_model]):
        with np.errstate(divide="raise", invalid="raise"):
            model.predict_point(features.select_rows(np.zeros(TEST_ROW_COUNT, int)), 1.0)
            for match in (None, given):
                predictions = model.predict(features, roles.features, given=match)
                if not np.isfinite(predictions.compute_interval(zero_index, unit_value, TEST_LEVEL)).all():
                    raise ValueError("its test prediction is not finite")


def _build_test_features(roles: Roles) -> Features:
    """Return one row with an arbitrary value for every feature of `roles`."""
    features = Features(
        numeric=np.ones((1, len(roles.numeric_features))),
        categorical=np.full((1, len(roles.categorical_features)), "a"),
        is_condition=np.array([name in roles.condition_features for name in roles.features], bool),
        quantity_table=build_quantity_table(roles),
    )
    if roles.spectral_preprocessing is None:
        return features
    # The spectrum must vary, since normalization divides by its standard deviation.
    spectrum = np.sin(np.arange(len(roles.spectral_preprocessing.axis)) / 5)
    return replace(features, spectra=spectrum[None], spectrum_index=np.zeros(1, int))
