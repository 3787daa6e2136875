"""Migration of a model's document from format 1 to format 2.

Format 1 used the class and field names of Elute 0.1.0. This module imports nothing from the models: its names and
values describe files that exist, and must not follow changes to the code.

To change the structure of a component, add a function to the `steps` of its entry in `MIGRATION_BY_CLASS_NAME`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from elute.serialization.v1_headers import classify_target_header, find_target_unit, find_time_unit

Component = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class TypeMigration:
    """The conversion of one class of format 1.

    Attributes
    ----------
    type_name
        Type name in format 2.
    key_by_field
        Key in format 2 of every field of format 1.
    steps
        Functions that are applied in order after renaming. Each receives the component, whose nested components are
        already in format 2, and returns its replacement. An array is the name of its file in the archive.
    """

    type_name: str
    key_by_field: Mapping[str, str]
    steps: tuple[Callable[[Component], Component], ...] = ()


def migrate_value(value: Any) -> Any:
    """Return the format 2 equivalent of the JSON `value`. Raise `KeyError` for an unknown class or a missing field."""
    if isinstance(value, list):
        return [migrate_value(item) for item in value]
    # A mapping may have the key "type" too, from a target of that name, but not with a string value.
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        return value
    migration = MIGRATION_BY_CLASS_NAME[value["type"]]
    entries = {key: migrate_value(value[field]) for field, key in migration.key_by_field.items()}
    component = {"type": migration.type_name, **entries}
    for step in migration.steps:
        component = step(component)
    return component


def _add_quantity_and_unit(target: Component) -> Component:
    return target | {
        "quantity": classify_target_header(target["name"]),
        "unit": find_target_unit(target["name"], target["upper_bound"]),
    }


def _add_time_unit(roles: Component) -> Component:
    return roles | {"time_unit": find_time_unit(roles["time_column"] or "")}


def _add_tail_offsets(time_grid: Component) -> Component:
    return time_grid | {"tail_offsets": [0.35, 0.7, 1.4, 2.8, 5.6]}


def _add_level_count(quantiles: Component) -> Component:
    return quantiles | {"level_count": 401}


def _add_dropout_network_count(networks: Component) -> Component:
    return networks | {"dropout_network_count": 8}


def _add_equal_training_weights(predictor: Component) -> Component:
    return predictor | {"training_weights": None}


def _merge_members(base_models: Component) -> Component:
    merged = dict(base_models)
    members = merged.pop("row_members")
    networks = merged.pop("networks")
    return merged | {"members": members if networks is None else [*members, networks]}


# Format 1 keyed tuned hyperparameters by the display title of the estimator.
_ESTIMATOR_NAME_BY_TITLE = {
    "forest": "mixed-forest",
    "random forest": "forest",
    "XGBoost": "xgboost",
    "AdaBoost": "adaboost",
    "support-vector regression": "svr",
    "k-nearest neighbours": "knn",
    "multilayer perceptron": "mlp",
    "Gaussian process": "gp",
    "quadratic response surface": "quadratic",
    "partial least squares": "pls",
    "physics-informed network": "physics",
    "physics-informed network by collocation": "physics-pde",
    "PLS": "pls",
    "PLS after SNV": "pls-snv",
    "PLS on derivatives": "pls-derivative",
}


def _key_hyperparameters_by_name(target_model: Component) -> Component:
    items = target_model["hyperparameters"].items()
    return target_model | {"hyperparameters": {_ESTIMATOR_NAME_BY_TITLE[title]: values for title, values in items}}


MIGRATION_BY_CLASS_NAME: Mapping[str, TypeMigration] = {
    "Target": TypeMigration(
        type_name="target",
        key_by_field={"name": "name", "is_curve": "is_curve", "lower": "lower_bound", "upper": "upper_bound"},
        steps=(_add_quantity_and_unit,),
    ),
    "Quantity": TypeMigration(
        type_name="physical_quantity",
        key_by_field={"kind": "kind", "column": "column", "factor": "factor", "power": "exponent"},
    ),
    "Derived": TypeMigration(type_name="derived_feature", key_by_field={"source": "source_column", "kind": "kind"}),
    "Treatment": TypeMigration(type_name="spectral_preprocessing", key_by_field={"axis": "axis", "steps": "steps"}),
    "Roles": TypeMigration(
        type_name="roles",
        key_by_field={
            "targets": "targets",
            "time": "time_column",
            "id": "id_column",
            "group": "group_column",
            "numeric": "numeric_features",
            "text": "categorical_features",
            "conditions": "condition_features",
            "measured": "measured_features",
            "ignored": "ignored",
            "spectra": "spectral_preprocessing",
            "quantities": "quantities",
            "derived": "derived_features",
        },
        steps=(_add_time_unit,),
    ),
    "Column": TypeMigration(
        type_name="stored_column", key_by_field={"name": "name", "values": "values", "entries": "categories"}
    ),
    "StoredData": TypeMigration(
        type_name="stored_dataset",
        key_by_field={
            "columns": "columns",
            "codes": "row_codes",
            "spectra": "spectra",
            "spectrum_names": "spectrum_labels",
        },
    ),
    "Inputs": TypeMigration(
        type_name="features",
        key_by_field={
            "numbers": "numeric",
            "labels": "categorical",
            "is_condition": "is_condition",
            "spectra": "spectra",
            "spectrum": "spectrum_index",
            "physical": "quantity_table",
        },
    ),
    "Imputer": TypeMigration(
        type_name="imputer", key_by_field={"centre": "means", "spread": "standard_deviations", "donors": "donor_rows"}
    ),
    "Projection": TypeMigration(
        type_name="spectral_projection",
        key_by_field={"steps": "steps", "centre": "mean_spectrum", "loadings": "loadings"},
    ),
    "Encoder": TypeMigration(
        type_name="encoder",
        key_by_field={
            "numeric": "numeric_columns",
            "usual": "medians",
            "knee": "asinh_scale",
            "imputer": "imputer",
            "text": "indicator_columns",
            "level": "indicator_categories",
            "centre": "center",
            "spread": "scale",
            "limit": "clip_limit",
            "projection": "projection",
        },
    ),
    "MassBalance": TypeMigration(
        type_name="mass_balance",
        key_by_field={
            "form": "loading_definition",
            "power": "ratio_exponent",
            "factor": "ratio_factor",
            "scatter": "log_residual_sd",
        },
    ),
    "Trees": TypeMigration(
        type_name="tree_ensemble",
        key_by_field={
            "roots": "roots",
            "children": "children",
            "feature": "split_features",
            "number": "threshold_or_value",
        },
    ),
    "SummedTrees": TypeMigration(
        type_name="gradient_boosting_predictor", key_by_field={"trees": "trees", "offset": "intercept"}
    ),
    "MedianTrees": TypeMigration(
        type_name="adaboost_predictor", key_by_field={"trees": "trees", "weights": "tree_weights"}
    ),
    "KernelSum": TypeMigration(
        type_name="kernel_predictor",
        key_by_field={
            "centres": "centers",
            "heights": "dual_coefficients",
            "lengths": "length_scales",
            "offset": "intercept",
        },
    ),
    "Neighbours": TypeMigration(
        type_name="nearest_neighbors_predictor",
        key_by_field={"x": "training_features", "y": "training_targets", "count": "neighbor_count"},
        steps=(_add_equal_training_weights,),
    ),
    "Perceptron": TypeMigration(type_name="mlp_predictor", key_by_field={"weights": "weights", "biases": "biases"}),
    "Quadratic": TypeMigration(
        type_name="quadratic_predictor",
        key_by_field={
            "offset": "intercept",
            "slopes": "linear_coefficients",
            "curved": "quadratic_columns",
            "curvature": "quadratic_coefficients",
        },
    ),
    "PhysicsNetwork": TypeMigration(
        type_name="physics_informed_predictor",
        key_by_field={
            "balance": "mass_balance",
            "centre": "quantity_center",
            "spread": "quantity_scale",
            "parameters": "physical_parameters",
            "retained": "retention_table",
            "first": "hidden_weights",
            "second": "output_weights",
            "head": "output_index",
        },
    ),
    "Budget": TypeMigration(
        type_name="search_budget", key_by_field={"iterations": "iterations", "population": "population"}
    ),
    "Recipe": TypeMigration(
        type_name="model_config",
        key_by_field={
            "names": "estimator_names",
            "ensemble": "weighting_method",
            "search": "search_method",
            "budget": "budget",
            "bands": "band_count",
            "affinity": "affinity",
        },
    ),
    "Provenance": TypeMigration(
        type_name="provenance",
        key_by_field={
            "source": "source",
            "data_sha256": "data_sha256",
            "is_simulated": "is_simulated",
            "learner": "model_name",
            "seed": "seed",
            "versions": "library_versions",
            "beats_baseline": "beats_baseline",
            "recipe": "config",
        },
    ),
    "Scale": TypeMigration(
        type_name="target_transform",
        key_by_field={"lower": "lower_bound", "upper": "upper_bound", "size": "scale", "is_curve": "is_curve"},
    ),
    "Timeline": TypeMigration(
        type_name="time_grid",
        key_by_field={
            "tick": "time_scale",
            "knots": "knots",
            "nodes": "nodes",
            "anchor": "anchor_index",
            "is_schedule": "is_sampling_schedule",
        },
        steps=(_add_tail_offsets,),
    ),
    "Layout": TypeMigration(
        type_name="output_grid", key_by_field={"scale": "transform", "timeline": "time_grid", "nodes": "nodes"}
    ),
    "Baseline": TypeMigration(
        type_name="baseline", key_by_field={"conditions": "conditions", "values": "values", "weights": "weights"}
    ),
    "Coding": TypeMigration(
        type_name="estimator_preprocessor",
        key_by_field={
            "encoder": "encoder",
            "extra": "extra_features",
            "head": "output_index",
            "is_linked": "uses_link",
            "centre": "target_center",
            "spread": "target_scale",
        },
    ),
    "RowLearner": TypeMigration(
        type_name="row_member",
        key_by_field={"coding": "preprocessor", "predictor": "predictor", "trim": "trim_fraction"},
    ),
    "ReleaseNetworks": TypeMigration(
        type_name="release_networks",
        key_by_field={
            "hidden_weights": "hidden_weights",
            "hidden_bias": "hidden_bias",
            "output_weights": "output_weights",
            "output_bias": "output_bias",
            "has_phase": "has_phase",
            "log_centre": "log_time_center",
        },
        steps=(_add_dropout_network_count,),
    ),
    "Members": TypeMigration(
        type_name="base_models",
        key_by_field={
            "layout": "grid",
            "encoder": "encoder",
            "remembered": "reference_features",
            "baseline": "baseline",
            "learners": "row_members",
            "networks": "networks",
        },
        steps=(_merge_members,),
    ),
    "Blend": TypeMigration(
        type_name="ensemble_weights",
        key_by_field={
            "weights": "member_weights",
            "fallback": "baseline_index",
            "trust": "ensemble_weight",
            "familiar": "shrinkage_distance",
        },
    ),
    "SpectralDomain": TypeMigration(
        type_name="spectral_domain",
        key_by_field={
            "outlines": "reference_shapes",
            "reach": "max_distance",
            "weakest": "min_intensity_sd",
            "strongest": "max_intensity_sd",
        },
    ),
    "Domain": TypeMigration(
        type_name="domain",
        key_by_field={
            "low": "lower_bounds",
            "high": "upper_bounds",
            "had_gaps": "allows_missing",
            "levels": "categories",
            "last_time": "last_time",
            "spectra": "spectral_domain",
        },
    ),
    "Loading": TypeMigration(
        type_name="loading_constraint",
        key_by_field={"efficiency": "efficiency_target", "loading": "loading_target", "balance": "mass_balance"},
    ),
    "TargetModel": TypeMigration(
        type_name="target_model",
        key_by_field={
            "target": "target",
            "members": "base_models",
            "finisher": "calibrator",
            "dependence": "error_correlation",
            "kinship": "group_residual_gp",
            "domain": "domain",
            "forecaster": "forecaster",
            "forecast_finisher": "forecast_calibrator",
            "n_groups": "group_count",
            "settings": "hyperparameters",
            "before_making": "process_only_model",
        },
        steps=(_key_hyperparameters_by_name,),
    ),
    "Model": TypeMigration(
        type_name="ensemble_model",
        key_by_field={
            "roles": "roles",
            "provenance": "provenance",
            "targets": "target_models",
            "correlation": "target_correlation",
            "data": "stored_dataset",
            "loading": "loading_constraint",
            "implied": "implied_efficiency_model",
        },
    ),
    "Quantiles": TypeMigration(
        type_name="conformal_quantiles", key_by_field={"multiples": "multipliers"}, steps=(_add_level_count,)
    ),
    "Calibration": TypeMigration(
        type_name="conformal_calibration", key_by_field={"pointwise": "pointwise", "whole_curve": "simultaneous"}
    ),
    "ErrorSize": TypeMigration(
        type_name="error_scale_model",
        key_by_field={
            "overall": "marginal_scale",
            "floor": "intercept",
            "slopes": "coefficients",
            "least": "feature_floors",
            "power": "shrinkage_exponent",
            "reach": "max_validation_distance",
        },
    ),
    "Finisher": TypeMigration(
        type_name="ensemble_calibrator",
        key_by_field={"blend": "weights", "error_size": "error_scale_model", "calibration": "calibration"},
    ),
    "Dependence": TypeMigration(
        type_name="error_correlation_model",
        key_by_field={
            "steady": "constant_variance_fraction",
            "memory": "length_scale",
            "reading_variance": "observation_variance",
            "unit_variance": "curve_variance",
            "group_variance": "group_variance",
        },
    ),
    "Kinship": TypeMigration(
        type_name="group_residual_gp",
        key_by_field={
            "offset": "intercept_fraction",
            "local": "kernel_fraction",
            "noise": "noise_fraction",
            "length": "length_scale",
            "reach": "interval_multiplier",
        },
    ),
    "Forecaster": TypeMigration(
        type_name="forecaster",
        key_by_field={
            "layout": "grid",
            "encoder": "encoder",
            "trees": "trees",
            "library": "reference_curves",
            "library_inputs": "reference_features",
            "library_weights": "reference_weights",
        },
    ),
    "PulsedLaw": TypeMigration(
        type_name="pulsed_law",
        key_by_field={
            "encoder": "encoder",
            "top_power": "max_power",
            "span": "duration",
            "step": "time_step",
            "parameters": "parameters",
            "effects": "feature_effects",
            "correction": "correction",
        },
    ),
    "Scatter": TypeMigration(
        type_name="pulsed_error_model",
        key_by_field={"variances": "variance_coefficients", "pointwise": "pointwise", "whole_curve": "simultaneous"},
    ),
    "PulsedModel": TypeMigration(
        type_name="pulsed_model",
        key_by_field={
            "roles": "roles",
            "provenance": "provenance",
            "law": "law",
            "scatter": "error_model",
            "domain": "domain",
            "pulses": "pulses",
            "jitter": "onset_jitter",
            "go_on": "pulses_repeat",
            "highest_duty": "max_duty_cycle",
            "longest_pulse": "max_pulse_duration",
            "n_groups": "group_count",
            "folds": "fold_laws",
            "data": "stored_dataset",
        },
    ),
}
