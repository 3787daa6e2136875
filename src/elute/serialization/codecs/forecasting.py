"""Codecs of the forecaster of partially observed curves."""

from elute.core.codec import ComponentCodec
from elute.models.forecasting.forecaster import Forecaster

CODECS = (
    ComponentCodec(
        component_type=Forecaster,
        type_name="forecaster",
        attribute_by_key={
            "grid": "grid",
            "encoder": "encoder",
            "trees": "trees",
            "reference_curves": "reference_curves",
            "reference_features": "reference_features",
            "reference_weights": "reference_weights",
            "late_phase_time": "late_phase_time",
        },
    ),
)
