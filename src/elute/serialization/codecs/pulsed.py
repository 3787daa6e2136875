"""Codecs of the model of pulsed release."""

from elute.core.codec import ComponentCodec
from elute.models.pulsed.error_model import PulsedErrorModel
from elute.models.pulsed.law import PulsedLaw
from elute.models.pulsed.model import PulsedModel

CODECS = (
    ComponentCodec(
        component_type=PulsedLaw,
        type_name="pulsed_law",
        attribute_by_key={
            "encoder": "encoder",
            "max_power": "max_power",
            "duration": "duration",
            "time_step": "time_step",
            "parameters": "parameters",
            "feature_effects": "feature_effects",
            "correction": "correction",
        },
    ),
    ComponentCodec(
        component_type=PulsedErrorModel,
        type_name="pulsed_error_model",
        attribute_by_key={
            "variance_coefficients": "variance_coefficients",
            "pointwise": "pointwise",
            "simultaneous": "simultaneous",
        },
    ),
    ComponentCodec(
        component_type=PulsedModel,
        type_name="pulsed_model",
        attribute_by_key={
            "roles": "roles",
            "provenance": "provenance",
            "law": "law",
            "error_model": "error_model",
            "domain": "domain",
            "pulses": "pulses",
            "onset_jitter": "onset_jitter",
            "pulses_repeat": "pulses_repeat",
            "max_duty_cycle": "max_duty_cycle",
            "max_pulse_duration": "max_pulse_duration",
            "group_count": "group_count",
            "fold_laws": "fold_laws",
            "stored_dataset": "stored_dataset",
        },
    ),
)
