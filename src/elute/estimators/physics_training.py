"""The loss of the physics-informed network, its hand-derived gradient, and its minimization."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray
from elute.estimators.physics_informed import (
    CAPACITY_CORRECTION_GAIN,
    EFFICIENCY_MARGIN,
    NEUTRAL_EFFICIENCY,
    QUANTITY_COLUMNS,
    RATIO_INDICATOR_COLUMN,
    PhysicsInformedPredictor,
    apply_efficiency_margin,
    transform_quantities,
)
from elute.estimators.spec import PHYSICS_FEATURES, EstimatorSpec, RowEstimator
from elute.estimators.training_rows import TrainingRows
from elute.mechanistic.binding import (
    MAX_PARAMETER_DEVIATIONS,
    RATIO_INDEX,
    SIZE_INDEX,
    TYPICAL_PARAMETERS,
    ZETA_INDEX,
    compute_encapsulation_efficiency,
)
from elute.mechanistic.diffusion import tabulate_retention
from elute.mechanistic.estimation import compute_efficiency_jacobian, fit_parameters
from elute.mechanistic.mass_balance import LOADING_DEFINITIONS, MassBalance, compute_loading
from elute.preprocessing.projection import PRINCIPAL_COMPONENTS

# The penalty weights λ to tune. Each fit starts from the fit at the previous weight.
PENALTY_STRENGTHS = (10.0, 1.0, 0.1, 0.01, 0.0)

PHYSICAL_PARAMETER_COUNT = len(TYPICAL_PARAMETERS)
AFFINITY_PARAMETER_INDEX = 0
CAPACITY_PARAMETER_INDEX = 2
CORRECTION_COUNT = 3

# Heuristics: a small, strongly regularized network that starts near zero stays a correction to the physics.
HIDDEN_UNIT_COUNT = 8
WEIGHT_DECAY = 0.05
INITIAL_HIDDEN_WEIGHT_SD = 0.3
INITIAL_OUTPUT_WEIGHT_SD = 0.1
MAX_ITERATIONS_PER_STRENGTH = 40
# Heuristics: weak penalties toward the typical parameters and toward a known affinity, which the data can override.
PARAMETER_PRIOR_WEIGHT = 1e-6
AFFINITY_PRIOR_WEIGHT = 0.01
# Heuristics: synthetic rows fill the neighborhood of the measured ones, which keep most of the weight.
SYNTHETIC_ROW_COUNT = 200
SYNTHETIC_WEIGHT_FRACTION = 0.25
SYNTHETIC_LOG_SD = 0.2
SYNTHETIC_ZETA_SD_MV = 5
# Heuristics: the variance assumed for an outcome with fewer than two values, and the limit on the weight of loading.
DEFAULT_OUTCOME_VARIANCE = 0.04
MAX_LOADING_WEIGHT = 100
# A quantity that varies less than this is constant, apart from rounding.
MIN_QUANTITY_SD = 1e-9
# Floors that prevent a division by zero.
MIN_LOADING_VARIANCE = 1e-12
MIN_WEIGHT_SUM = 1e-300


class _LoadingWithDerivatives(NamedTuple):
    value: FloatArray
    by_efficiency: FloatArray
    by_log_ratio: FloatArray


class _SyntheticRows(NamedTuple):
    features: FloatArray
    efficiency: FloatArray


class PhysicsNetworkTrainer:
    """Trains a network on measured rows and synthetic rows. All are collocation points of the penalties.

    Parameters
    ----------
    rows
        The measured rows, with `outcomes`.
    seed
        Seed of the initial weights and the synthetic rows.
    diffusion
        ``"series"`` or ``"collocation"`` for the solver of the diffusion equation, or None for no physics.
    uses_synthetic_rows
        Whether the synthetic rows have weight in the data term.
    uses_mass_balance
        Whether loading is penalized for departing from the mass balance.
    affinity
        A known binding constant in L/mol, or None.

    Attributes
    ----------
    network
        The network after the latest call of `minimize_loss`.
    """

    def __init__(
        self,
        rows: TrainingRows,
        *,
        seed: int,
        diffusion: str | None,
        uses_synthetic_rows: bool,
        uses_mass_balance: bool,
        affinity: float | None,
    ) -> None:
        assert rows.outcomes is not None
        rng = np.random.default_rng(seed)
        features = rows.features
        efficiency, loading = rows.outcomes.T
        has_ratio = features[:, RATIO_INDICATOR_COLUMN] > 0
        recorded_ratios = np.where(has_ratio, features[:, QUANTITY_COLUMNS][:, RATIO_INDEX], np.nan)
        mass_balance, imputed_efficiency = MassBalance.fit_and_impute(efficiency, loading, recorded_ratios)
        self.network = _initialize_network(rows, mass_balance, diffusion, rng)

        # These two arrays have a row for efficiency and a row for loading.
        targets = rows.outcomes.T
        weights = rows.weights * ~np.isnan(targets)
        weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), MIN_WEIGHT_SUM)
        has_efficiency = ~np.isnan(imputed_efficiency)
        if diffusion is not None and has_efficiency.any():
            self._fit_physical_parameters(features[has_efficiency], imputed_efficiency[has_efficiency])
            synthetic = self._draw_synthetic_rows(features[has_efficiency], imputed_efficiency[has_efficiency], rng)
            synthetic_fraction = SYNTHETIC_WEIGHT_FRACTION if uses_synthetic_rows else 0.0
            synthetic_weights = np.outer([synthetic_fraction / SYNTHETIC_ROW_COUNT, 0], np.ones(SYNTHETIC_ROW_COUNT))
            features = np.vstack([features, synthetic.features])
            targets = np.hstack([targets, [synthetic.efficiency, np.full(SYNTHETIC_ROW_COUNT, np.nan)]])
            weights = np.hstack([weights * [[1 - synthetic_fraction], [1]], synthetic_weights])

        has_balance_penalty = uses_mass_balance and mass_balance.is_consistent(efficiency, loading, recorded_ratios)
        _, group_sizes = np.unique(rows.group_index, return_counts=True)
        self._affinity = affinity
        self._network_inputs = self.network.build_network_inputs(features)
        self._quantities = self.network.extract_quantities(features)
        self._targets = np.nan_to_num(targets)
        self._loading_weight = _compute_loading_weight(efficiency, loading)
        self._data_weights = weights * [[1], [self._loading_weight]]
        self._balance_weights = features[:, RATIO_INDICATOR_COLUMN] * float(has_balance_penalty) / len(features)
        self._weight_decay = WEIGHT_DECAY / np.sqrt(group_sizes).sum()

    def minimize_loss(self, strength: float) -> PhysicsInformedPredictor:
        """Continue training `network` with the penalty weight `strength`, and return it."""
        from scipy.optimize import minimize

        solution = minimize(
            self.compute_loss,
            self.pack_parameters(),
            args=(strength,),
            method="L-BFGS-B",
            jac=True,
            options={"maxiter": MAX_ITERATIONS_PER_STRENGTH},
        )
        self.network = self._unpack_parameters(solution.x)
        return self.network

    def pack_parameters(self) -> FloatArray:
        """Return the physical parameters, hidden weights and output weights of `network` as one vector."""
        network = self.network
        return np.r_[network.physical_parameters, network.hidden_weights.ravel(), network.output_weights.ravel()]

    def compute_loss(self, parameters: FloatArray, strength: float) -> tuple[float, FloatArray]:
        """Return the loss at the packed `parameters`, and its gradient.

        The loss is the weighted squared error, plus weight decay, plus `strength` times the squared departures from
        the mechanistic efficiency, from the mass balance and from the known affinity.
        """
        network = self._unpack_parameters(parameters)
        row_count = len(self._network_inputs)
        activations = network.compute_activations(self._network_inputs)
        mechanistic_efficiency: FloatArray = np.full(row_count, NEUTRAL_EFFICIENCY)
        jacobian: FloatArray = np.zeros((PHYSICAL_PARAMETER_COUNT, row_count))
        if network.retention_table is None:
            strength = 0.0
        else:
            mechanistic_efficiency, jacobian = compute_efficiency_jacobian(
                network.physical_parameters,
                self._quantities,
                network.interpolate_retention,
                activations.log_capacity_shift,
            )
        efficiency, mass_ratio = network.apply_corrections(activations, self._quantities, mechanistic_efficiency)
        definition = network.mass_balance.loading_definition
        loading = _differentiate_loading(efficiency, mass_ratio, definition)
        recorded_mass_ratio = np.nan_to_num(self._quantities[:, RATIO_INDEX])
        balanced_loading = _differentiate_loading(efficiency, recorded_mass_ratio, definition)

        # Each term of the loss is a weighted residual times the residual.
        data_residuals = np.array([efficiency, loading.value]) - self._targets
        weighted_data_residuals = self._data_weights * data_residuals
        physics_residuals = efficiency - mechanistic_efficiency
        weighted_physics_residuals = strength * physics_residuals / row_count
        balance_residuals = loading.value - balanced_loading.value
        weighted_balance_residuals = strength * self._loading_weight * self._balance_weights * balance_residuals
        parameter_deviations = parameters[:PHYSICAL_PARAMETER_COUNT] - TYPICAL_PARAMETERS
        weighted_deviations = np.r_[
            PARAMETER_PRIOR_WEIGHT * parameter_deviations,
            self._weight_decay * parameters[PHYSICAL_PARAMETER_COUNT:-CORRECTION_COUNT],
            np.zeros(CORRECTION_COUNT),  # The output biases do not decay.
        ]
        loss = (
            (weighted_data_residuals * data_residuals).sum()
            + weighted_physics_residuals @ physics_residuals
            + weighted_balance_residuals @ balance_residuals
        )
        loss += weighted_deviations @ np.r_[parameter_deviations, parameters[PHYSICAL_PARAMETER_COUNT:]]

        # Backpropagation. Each gradient is that of half the loss.
        loading_gradient = weighted_data_residuals[1] + weighted_balance_residuals
        efficiency_gradient = (
            weighted_data_residuals[0]
            + weighted_physics_residuals
            + loading_gradient * loading.by_efficiency
            - weighted_balance_residuals * balanced_loading.by_efficiency
        )
        logit_gradient = efficiency_gradient * efficiency * (1 - efficiency)
        bounded_efficiency = apply_efficiency_margin(mechanistic_efficiency)
        mechanistic_gradient = (
            logit_gradient * (1 - 2 * EFFICIENCY_MARGIN) / (bounded_efficiency * (1 - bounded_efficiency))
            - weighted_physics_residuals
        )
        capacity_gradient = CAPACITY_CORRECTION_GAIN * mechanistic_gradient * jacobian[CAPACITY_PARAMETER_INDEX]
        output_gradient = np.column_stack([logit_gradient, loading_gradient * loading.by_log_ratio, capacity_gradient])
        physical_gradient = jacobian @ mechanistic_gradient
        if self._affinity:
            affinity_residual = network.physical_parameters[AFFINITY_PARAMETER_INDEX] - np.log(self._affinity)
            loss += AFFINITY_PRIOR_WEIGHT * strength * affinity_residual**2
            physical_gradient[AFFINITY_PARAMETER_INDEX] += AFFINITY_PRIOR_WEIGHT * strength * affinity_residual
        hidden_gradient = output_gradient @ network.output_weights[:-1].T * (1 - activations.hidden[:, :-1] ** 2)
        gradient = np.r_[
            physical_gradient,
            (self._network_inputs.T @ hidden_gradient).ravel(),
            (activations.hidden.T @ output_gradient).ravel(),
        ]
        return loss, 2 * (gradient + weighted_deviations)

    def _unpack_parameters(self, parameters: FloatArray) -> PhysicsInformedPredictor:
        """Return `network` with the packed `parameters`, limiting the physical ones to a plausible range."""
        output_start = len(parameters) - self.network.output_weights.size
        physical, hidden_weights, output_weights = np.split(parameters, [PHYSICAL_PARAMETER_COUNT, output_start])
        max_deviations = 2 * MAX_PARAMETER_DEVIATIONS
        return replace(
            self.network,
            physical_parameters=physical.clip(TYPICAL_PARAMETERS - max_deviations, TYPICAL_PARAMETERS + max_deviations),
            hidden_weights=hidden_weights.reshape(-1, HIDDEN_UNIT_COUNT),
            output_weights=output_weights.reshape(-1, CORRECTION_COUNT),
        )

    def _fit_physical_parameters(self, features: FloatArray, efficiency: FloatArray) -> None:
        """Set the physical parameters of `network` to the uncorrected fit to `features` and `efficiency`."""
        quantities = self.network.extract_quantities(features)
        parameters = fit_parameters(quantities, efficiency, self.network.interpolate_retention, start_count=1)
        self.network = replace(self.network, physical_parameters=parameters)

    def _predict_mechanistic_efficiency(self, features: FloatArray) -> FloatArray:
        network = self.network
        quantities = network.extract_quantities(features)
        return compute_encapsulation_efficiency(network.physical_parameters, quantities, network.interpolate_retention)

    def _draw_synthetic_rows(
        self, features: FloatArray, efficiency: FloatArray, rng: np.random.Generator
    ) -> _SyntheticRows:
        """Resample `features` with jitter, and label them with the mechanistic model fitted to `efficiency`."""
        residuals = efficiency - self._predict_mechanistic_efficiency(features)
        source_rows = rng.integers(len(features), size=SYNTHETIC_ROW_COUNT)
        synthetic_features = features[source_rows]
        quantity_view = synthetic_features[:, QUANTITY_COLUMNS]
        quantity_view[:, [SIZE_INDEX, RATIO_INDEX]] *= rng.lognormal(0, SYNTHETIC_LOG_SD, (SYNTHETIC_ROW_COUNT, 2))
        quantity_view[:, ZETA_INDEX] += rng.normal(0, SYNTHETIC_ZETA_SD_MV, SYNTHETIC_ROW_COUNT)
        # Each row keeps the residual of its source row. Independent noise would hide the effect of the material.
        synthetic_efficiency = self._predict_mechanistic_efficiency(synthetic_features) + residuals[source_rows]
        return _SyntheticRows(features=synthetic_features, efficiency=synthetic_efficiency.clip(0, 1))


def build_physics_spec(*, name: str, title: str, create_estimator: Callable[..., RowEstimator]) -> EstimatorSpec:
    """Build the spec of a variant of the network, which `create_estimator` constructs, under `name` and `title`."""
    return EstimatorSpec(
        name=name,
        title=title,
        create_estimator=create_estimator,
        search_space={"strength": PENALTY_STRENGTHS},
        staged_parameter="strength",
        spectral_view=PRINCIPAL_COMPONENTS,
        divides_by_full_scale=True,
        extra_features=PHYSICS_FEATURES,
    )


def _initialize_network(
    rows: TrainingRows, mass_balance: MassBalance, diffusion: str | None, rng: np.random.Generator
) -> PhysicsInformedPredictor:
    """Return a network for `rows` with typical physical parameters and small random weights."""
    feature_count = rows.features.shape[1]
    quantities = np.nan_to_num(transform_quantities(rows.features))
    quantity_sd = quantities.std(axis=0)
    hidden_weight_sd = INITIAL_HIDDEN_WEIGHT_SD / np.sqrt(feature_count)
    hidden_weights = rng.normal(0, hidden_weight_sd, (feature_count, HIDDEN_UNIT_COUNT))
    output_weights = rng.normal(0, INITIAL_OUTPUT_WEIGHT_SD, (HIDDEN_UNIT_COUNT, CORRECTION_COUNT))
    return PhysicsInformedPredictor(
        mass_balance=mass_balance,
        quantity_center=quantities.mean(axis=0),
        # An infinite scale makes the network ignore a quantity that was constant in training.
        quantity_scale=np.where(quantity_sd > MIN_QUANTITY_SD, quantity_sd, np.inf),
        physical_parameters=TYPICAL_PARAMETERS,
        retention_table=None if diffusion is None else tabulate_retention(diffusion == "collocation"),
        hidden_weights=hidden_weights,
        output_weights=np.vstack([output_weights, np.zeros(CORRECTION_COUNT)]),
        output_index=rows.output_index,
    )


def _compute_loading_weight(efficiency: FloatArray, loading: FloatArray) -> float:
    """Return the variance of `efficiency` over that of `loading`, which would otherwise hardly affect the loss."""
    efficiency_variance, loading_variance = (
        np.nanvar(values) if np.isfinite(values).sum() > 1 else DEFAULT_OUTCOME_VARIANCE
        for values in (efficiency, loading)
    )
    return float(np.clip(efficiency_variance / max(loading_variance, MIN_LOADING_VARIANCE), 1, MAX_LOADING_WEIGHT))


def _differentiate_loading(efficiency: FloatArray, mass_ratio: FloatArray, definition: str) -> _LoadingWithDerivatives:
    """Compute the loading under `definition`, with its derivatives by `efficiency` and by the log of `mass_ratio`."""
    entrapped_coefficient, supplied_coefficient = LOADING_DEFINITIONS[definition]
    slope = mass_ratio / (1 + mass_ratio * (entrapped_coefficient * efficiency + supplied_coefficient)) ** 2
    return _LoadingWithDerivatives(
        value=compute_loading(efficiency, mass_ratio, definition),
        by_efficiency=slope * (1 + mass_ratio * supplied_coefficient),
        by_log_ratio=slope * efficiency,
    )
