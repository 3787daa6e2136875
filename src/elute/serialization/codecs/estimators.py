"""Codecs of the array-only predictors that estimators export."""

from elute.core.codec import ComponentCodec
from elute.estimators.physics_informed import PhysicsInformedPredictor
from elute.estimators.predictors import (
    AdaBoostPredictor,
    GradientBoostingPredictor,
    KernelPredictor,
    MLPPredictor,
    NearestNeighborsPredictor,
    QuadraticPredictor,
)
from elute.estimators.trees import TreeEnsemble

CODECS = (
    ComponentCodec(
        component_type=TreeEnsemble,
        type_name="tree_ensemble",
        attribute_by_key={
            "roots": "roots",
            "children": "children",
            "split_features": "split_features",
            "threshold_or_value": "threshold_or_value",
        },
    ),
    ComponentCodec(
        component_type=GradientBoostingPredictor,
        type_name="gradient_boosting_predictor",
        attribute_by_key={"trees": "trees", "intercept": "intercept"},
    ),
    ComponentCodec(
        component_type=AdaBoostPredictor,
        type_name="adaboost_predictor",
        attribute_by_key={"trees": "trees", "tree_weights": "tree_weights"},
    ),
    ComponentCodec(
        component_type=KernelPredictor,
        type_name="kernel_predictor",
        attribute_by_key={
            "centers": "centers",
            "dual_coefficients": "dual_coefficients",
            "length_scales": "length_scales",
            "intercept": "intercept",
        },
    ),
    ComponentCodec(
        component_type=NearestNeighborsPredictor,
        type_name="nearest_neighbors_predictor",
        attribute_by_key={
            "training_features": "training_features",
            "training_targets": "training_targets",
            "training_weights": "training_weights",
            "neighbor_count": "neighbor_count",
        },
    ),
    ComponentCodec(
        component_type=MLPPredictor,
        type_name="mlp_predictor",
        attribute_by_key={"weights": "weights", "biases": "biases"},
    ),
    ComponentCodec(
        component_type=QuadraticPredictor,
        type_name="quadratic_predictor",
        attribute_by_key={
            "intercept": "intercept",
            "linear_coefficients": "linear_coefficients",
            "quadratic_columns": "quadratic_columns",
            "quadratic_coefficients": "quadratic_coefficients",
        },
    ),
    ComponentCodec(
        component_type=PhysicsInformedPredictor,
        type_name="physics_informed_predictor",
        attribute_by_key={
            "mass_balance": "mass_balance",
            "quantity_center": "quantity_center",
            "quantity_scale": "quantity_scale",
            "physical_parameters": "physical_parameters",
            "retention_table": "retention_table",
            "hidden_weights": "hidden_weights",
            "output_weights": "output_weights",
            "output_index": "output_index",
        },
    ),
)
