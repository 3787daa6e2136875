"""Codecs of the Bayesian model of small tables."""

from elute.core.codec import ComponentCodec
from elute.models.bayesian.curve_errors import CurveErrors
from elute.models.bayesian.curves import BayesianCurveModel
from elute.models.bayesian.inputs import Inputs, InputSpace
from elute.models.bayesian.kernel import Hyperparameters
from elute.models.bayesian.links import Link
from elute.models.bayesian.posterior import Posterior
from elute.models.bayesian.registration import CurveAxes
from elute.models.bayesian.scalars import BayesianScalarModel
from elute.models.blending import BlendedTargetModel

_TARGET_KEYS = {
    "target": "target",
    "domain": "domain",
    "group_count": "group_count",
    "process_only_model": "process_only_model",
}
_BAYESIAN_KEYS = _TARGET_KEYS | {
    "space": "space",
    "inputs": "inputs",
    "dataset_curve_index": "dataset_curve_index",
    "posterior": "posterior",
}

CODECS = (
    ComponentCodec(
        component_type=Inputs,
        type_name="bayesian_inputs",
        attribute_by_key={
            "descriptors": "descriptors",
            "group_index": "group_index",
        },
    ),
    ComponentCodec(
        component_type=InputSpace,
        type_name="bayesian_input_space",
        attribute_by_key={
            "encoder": "encoder",
            "has_nested_groups": "has_nested_groups",
            "factor_index": "factor_index",
            "is_condition": "is_condition",
            "square_means": "square_means",
            "square_scales": "square_scales",
        },
    ),
    ComponentCodec(
        component_type=Hyperparameters,
        type_name="bayesian_hyperparameters",
        attribute_by_key={
            "relevances": "relevances",
            "linear_relevances": "linear_relevances",
            "square_relevances": "square_relevances",
            "amplitudes": "amplitudes",
            "length_scales": "length_scales",
            "noise_factors": "noise_factors",
        },
    ),
    ComponentCodec(
        component_type=Posterior,
        type_name="bayesian_posterior",
        attribute_by_key={
            "space": "space",
            "runs": "runs",
            "replicate_counts": "replicate_counts",
            "hyperparameters": "hyperparameters",
            "scale_index": "scale_index",
            "variances": "variances",
            "degrees_of_freedom": "degrees_of_freedom",
        },
    ),
    ComponentCodec(
        component_type=Link,
        type_name="link",
        attribute_by_key={
            "exponent": "exponent",
            "offset": "offset",
            "ceiling": "ceiling",
            "min_value": "min_value",
            "max_value": "max_value",
            "center": "center",
            "scale": "scale",
            "log_prior": "log_prior",
        },
    ),
    ComponentCodec(
        component_type=BayesianScalarModel,
        type_name="bayesian_scalar_model",
        attribute_by_key=_BAYESIAN_KEYS
        | {
            "values": "values",
            "transform": "transform",
            "links": "links",
        },
    ),
    ComponentCodec(
        component_type=CurveAxes,
        type_name="curve_axes",
        attribute_by_key={
            "first_node": "first_node",
            "last_node": "last_node",
            "node_count": "node_count",
            "plateau": "plateau",
            "is_monotonic": "is_monotonic",
        },
    ),
    ComponentCodec(
        component_type=CurveErrors,
        type_name="curve_errors",
        attribute_by_key={
            "factor": "factor",
            "state_weights": "state_weights",
            "degrees_of_freedom": "degrees_of_freedom",
        },
    ),
    ComponentCodec(
        component_type=BayesianCurveModel,
        type_name="bayesian_curve_model",
        attribute_by_key=_BAYESIAN_KEYS
        | {
            "axes": "axes",
            "run_states": "run_states",
            "errors": "errors",
        },
    ),
    ComponentCodec(
        component_type=BlendedTargetModel,
        type_name="blended_target_model",
        attribute_by_key=_TARGET_KEYS
        | {
            "bayesian": "bayesian",
            "ensemble": "ensemble",
            "bayesian_weight": "bayesian_weight",
        },
    ),
)
