"""Codecs of error models and conformal calibration."""

from elute.core.codec import ComponentCodec
from elute.models.uncertainty.calibration import EnsembleCalibrator
from elute.models.uncertainty.conformal import ConformalCalibration, ConformalQuantiles
from elute.models.uncertainty.error_correlation import ErrorCorrelationModel
from elute.models.uncertainty.error_scale import ErrorScaleModel
from elute.models.uncertainty.group_residuals import GroupResidualGP

CODECS = (
    ComponentCodec(
        component_type=ConformalQuantiles,
        type_name="conformal_quantiles",
        attribute_by_key={"multipliers": "multipliers", "level_count": "level_count"},
    ),
    ComponentCodec(
        component_type=ConformalCalibration,
        type_name="conformal_calibration",
        attribute_by_key={"pointwise": "pointwise", "simultaneous": "simultaneous"},
    ),
    ComponentCodec(
        component_type=ErrorScaleModel,
        type_name="error_scale_model",
        attribute_by_key={
            "marginal_scale": "marginal_scale",
            "intercept": "intercept",
            "coefficients": "coefficients",
            "feature_floors": "feature_floors",
            "shrinkage_exponent": "shrinkage_exponent",
            "max_validation_distance": "max_validation_distance",
        },
    ),
    ComponentCodec(
        component_type=EnsembleCalibrator,
        type_name="ensemble_calibrator",
        attribute_by_key={
            "weights": "weights",
            "error_scale_model": "error_scale_model",
            "calibration": "calibration",
            "upper_error_scale_model": "upper_error_scale_model",
        },
    ),
    ComponentCodec(
        component_type=ErrorCorrelationModel,
        type_name="error_correlation_model",
        attribute_by_key={
            "constant_variance_fraction": "constant_variance_fraction",
            "length_scale": "length_scale",
            "observation_variance": "observation_variance",
            "curve_variance": "curve_variance",
            "group_variance": "group_variance",
        },
    ),
    ComponentCodec(
        component_type=GroupResidualGP,
        type_name="group_residual_gp",
        attribute_by_key={
            "intercept_fraction": "intercept_fraction",
            "kernel_fraction": "kernel_fraction",
            "noise_fraction": "noise_fraction",
            "length_scale": "length_scale",
            "interval_multiplier": "interval_multiplier",
        },
    ),
)
