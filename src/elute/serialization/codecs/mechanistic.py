"""Codecs of mechanistic models."""

from elute.core.codec import ComponentCodec
from elute.mechanistic.mass_balance import MassBalance

CODECS = (
    ComponentCodec(
        component_type=MassBalance,
        type_name="mass_balance",
        attribute_by_key={
            "loading_definition": "loading_definition",
            "ratio_exponent": "ratio_exponent",
            "ratio_factor": "ratio_factor",
            "log_residual_sd": "log_residual_sd",
        },
    ),
)
