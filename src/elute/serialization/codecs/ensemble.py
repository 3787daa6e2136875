"""Codecs of the ensemble model, its configuration and its members."""

from elute.core.codec import ComponentCodec
from elute.model_selection.budget import SearchBudget
from elute.models.config import ModelConfig
from elute.models.curves.target_transform import TargetTransform
from elute.models.curves.time_grid import TimeGrid
from elute.models.domain import Domain, SpectralDomain
from elute.models.ensemble.baseline import Baseline
from elute.models.ensemble.loading_constraint import LoadingConstraint
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.ensemble.members import BaseModels
from elute.models.ensemble.model import EnsembleModel
from elute.models.ensemble.release_network import ReleaseNetworks
from elute.models.ensemble.row_member import EstimatorPreprocessor, RowMember
from elute.models.ensemble.target_model import TargetModel
from elute.models.ensemble.weights import EnsembleWeights
from elute.models.provenance import Provenance

CODECS = (
    ComponentCodec(
        component_type=SearchBudget,
        type_name="search_budget",
        attribute_by_key={"iterations": "iterations", "population": "population"},
    ),
    ComponentCodec(
        component_type=ModelConfig,
        type_name="model_config",
        attribute_by_key={
            "estimator_names": "estimator_names",
            "weighting_method": "weighting_method",
            "search_method": "search_method",
            "budget": "budget",
            "band_count": "band_count",
            "affinity": "affinity",
        },
    ),
    ComponentCodec(
        component_type=Provenance,
        type_name="provenance",
        attribute_by_key={
            "source": "source",
            "data_sha256": "data_sha256",
            "is_simulated": "is_simulated",
            "model_name": "model_name",
            "seed": "seed",
            "library_versions": "library_versions",
            "beats_baseline": "beats_baseline",
            "config": "config",
        },
    ),
    ComponentCodec(
        component_type=TargetTransform,
        type_name="target_transform",
        attribute_by_key={
            "lower_bound": "lower_bound",
            "upper_bound": "upper_bound",
            "scale": "scale",
            "is_curve": "is_curve",
        },
    ),
    ComponentCodec(
        component_type=TimeGrid,
        type_name="time_grid",
        attribute_by_key={
            "time_scale": "time_scale",
            "knots": "knots",
            "nodes": "nodes",
            "anchor_index": "anchor_index",
            "is_sampling_schedule": "is_sampling_schedule",
            "tail_offsets": "tail_offsets",
        },
    ),
    ComponentCodec(
        component_type=OutputGrid,
        type_name="output_grid",
        attribute_by_key={
            "transform": "transform",
            "time_grid": "time_grid",
            "nodes": "nodes",
            "is_monotonic": "is_monotonic",
        },
    ),
    ComponentCodec(
        component_type=Baseline,
        type_name="baseline",
        attribute_by_key={"conditions": "conditions", "values": "values", "weights": "weights"},
    ),
    ComponentCodec(
        component_type=EstimatorPreprocessor,
        type_name="estimator_preprocessor",
        attribute_by_key={
            "encoder": "encoder",
            "extra_features": "extra_features",
            "output_index": "output_index",
            "uses_link": "uses_link",
            "target_center": "target_center",
            "target_scale": "target_scale",
        },
    ),
    ComponentCodec(
        component_type=RowMember,
        type_name="row_member",
        attribute_by_key={"preprocessor": "preprocessor", "predictor": "predictor", "trim_fraction": "trim_fraction"},
    ),
    ComponentCodec(
        component_type=ReleaseNetworks,
        type_name="release_networks",
        attribute_by_key={
            "hidden_weights": "hidden_weights",
            "hidden_bias": "hidden_bias",
            "output_weights": "output_weights",
            "output_bias": "output_bias",
            "has_phase": "has_phase",
            "log_time_center": "log_time_center",
            "dropout_network_count": "dropout_network_count",
            "loss_networks": "loss_networks",
        },
    ),
    ComponentCodec(
        component_type=BaseModels,
        type_name="base_models",
        attribute_by_key={
            "grid": "grid",
            "encoder": "encoder",
            "reference_features": "reference_features",
            "baseline": "baseline",
            "members": "members",
        },
    ),
    ComponentCodec(
        component_type=EnsembleWeights,
        type_name="ensemble_weights",
        attribute_by_key={
            "member_weights": "member_weights",
            "baseline_index": "baseline_index",
            "ensemble_weight": "ensemble_weight",
            "shrinkage_distance": "shrinkage_distance",
        },
    ),
    ComponentCodec(
        component_type=SpectralDomain,
        type_name="spectral_domain",
        attribute_by_key={
            "reference_shapes": "reference_shapes",
            "max_distance": "max_distance",
            "min_intensity_sd": "min_intensity_sd",
            "max_intensity_sd": "max_intensity_sd",
        },
    ),
    ComponentCodec(
        component_type=Domain,
        type_name="domain",
        attribute_by_key={
            "lower_bounds": "lower_bounds",
            "upper_bounds": "upper_bounds",
            "allows_missing": "allows_missing",
            "categories": "categories",
            "last_time": "last_time",
            "spectral_domain": "spectral_domain",
        },
    ),
    ComponentCodec(
        component_type=LoadingConstraint,
        type_name="loading_constraint",
        attribute_by_key={
            "efficiency_target": "efficiency_target",
            "loading_target": "loading_target",
            "mass_balance": "mass_balance",
        },
    ),
    ComponentCodec(
        component_type=TargetModel,
        type_name="target_model",
        attribute_by_key={
            "target": "target",
            "base_models": "base_models",
            "calibrator": "calibrator",
            "error_correlation": "error_correlation",
            "group_residual_gp": "group_residual_gp",
            "domain": "domain",
            "forecaster": "forecaster",
            "forecast_calibrator": "forecast_calibrator",
            "group_count": "group_count",
            "hyperparameters": "hyperparameters",
            "group_calibrator": "group_calibrator",
            "detects_contradictions": "detects_contradictions",
            "process_only_model": "process_only_model",
        },
    ),
    ComponentCodec(
        component_type=EnsembleModel,
        type_name="ensemble_model",
        attribute_by_key={
            "roles": "roles",
            "provenance": "provenance",
            "target_models": "target_models",
            "target_correlation": "target_correlation",
            "stored_dataset": "stored_dataset",
            "loading_constraint": "loading_constraint",
            "implied_efficiency_model": "implied_efficiency_model",
        },
    ),
)
