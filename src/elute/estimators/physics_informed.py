"""The fitted physics-informed network: Langmuir binding and diffusion, with a small learned correction.

The last columns of its features are the formulation's physical quantities, in the order of `QUANTITY_NAMES`, and an
indicator of whether the drug-to-carrier ratio was recorded.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray
from elute.mechanistic.binding import (
    DEFAULT_QUANTITIES,
    QUANTITY_NAMES,
    RATIO_INDEX,
    SIZE_INDEX,
    ZETA_INDEX,
    compute_encapsulation_efficiency,
)
from elute.mechanistic.diffusion import LOG_FOURIER_GRID
from elute.mechanistic.mass_balance import MassBalance, compute_loading

PHYSICAL_COLUMN_COUNT = len(QUANTITY_NAMES) + 1
QUANTITY_COLUMNS = slice(-PHYSICAL_COLUMN_COUNT, -1)
RATIO_INDICATOR_COLUMN = -1

# Materials differ most in binding capacity. Amplifying that output makes its correction cost the least weight decay.
CAPACITY_CORRECTION_GAIN = 2.0
# Keeps the mechanistic efficiency away from 0 and 1, where its logit is infinite.
EFFICIENCY_MARGIN = 1e-3
# The efficiency that a network without physics corrects. Its logit is 0.
NEUTRAL_EFFICIENCY = 0.5
# Floors that keep logarithms and quotients finite.
MIN_QUANTITY = 1e-6
MIN_SIZE_NM = 0.1
MIN_FOURIER_NUMBER = 1e-300
# Limits the influence of a quantity far outside the training range, in standard deviations.
MAX_STANDARD_SCORE = 6
# Keeps the exponential of a correction finite.
MAX_CORRECTION = 30


class NetworkActivations(NamedTuple):
    """The hidden layer with its constant unit, and the three corrections of each row."""

    hidden: FloatArray
    efficiency_logit_shift: FloatArray
    log_ratio_shift: FloatArray
    log_capacity_shift: FloatArray


class CorrectedOutputs(NamedTuple):
    """The encapsulation efficiency of each row, and the drug-to-carrier mass ratio that converts it to loading."""

    efficiency: FloatArray
    mass_ratio: FloatArray


@dataclass(frozen=True, kw_only=True)
class PhysicsInformedPredictor:
    """A mechanistic model of encapsulation, corrected by a network with one hidden layer.

    Attributes
    ----------
    mass_balance
        The definitions of loading and of the recorded ratio.
    quantity_center, quantity_scale
        Mean and standard deviation of the result of `transform_quantities` on the training rows.
    physical_parameters
        The parameters of `compute_encapsulation_efficiency`.
    retention_table
        Fraction of the drug retained at each point of `LOG_FOURIER_GRID`, or None for a network without physics.
    hidden_weights
        Shape (feature_count, hidden_unit_count). The last row holds the biases.
    output_weights
        Shape (hidden_unit_count + 1, 3). The last row holds the biases.
    output_index
        0 to predict the encapsulation efficiency, and 1 to predict the loading.
    """

    mass_balance: MassBalance
    quantity_center: FloatArray
    quantity_scale: FloatArray
    physical_parameters: FloatArray
    retention_table: FloatArray | None
    hidden_weights: FloatArray
    output_weights: FloatArray
    output_index: int

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict the efficiency or the loading, as a fraction, for each row of `features`."""
        quantities = self.extract_quantities(features)
        activations = self.compute_activations(self.build_network_inputs(features))
        mechanistic_efficiency: FloatArray = np.full(len(features), NEUTRAL_EFFICIENCY)
        if self.retention_table is not None:
            mechanistic_efficiency = compute_encapsulation_efficiency(
                self.physical_parameters, quantities, self.interpolate_retention, activations.log_capacity_shift
            )
        efficiency, mass_ratio = self.apply_corrections(activations, quantities, mechanistic_efficiency)
        if self.output_index == 0:
            return efficiency
        return compute_loading(efficiency, mass_ratio, self.mass_balance.loading_definition)

    def interpolate_retention(self, fourier_numbers: FloatArray) -> FloatArray:
        """Return the fraction of the drug that is retained at each of `fourier_numbers`."""
        assert self.retention_table is not None
        log_fourier_numbers = np.log(fourier_numbers + MIN_FOURIER_NUMBER)
        return np.interp(log_fourier_numbers, LOG_FOURIER_GRID, self.retention_table, left=1.0)

    def extract_quantities(self, features: FloatArray) -> FloatArray:
        """Return the physical quantities in `features`, with the ratio as drug mass over carrier mass."""
        quantities = features[:, QUANTITY_COLUMNS].copy()
        recorded_ratios = np.maximum(quantities[:, RATIO_INDEX], MIN_QUANTITY)
        quantities[:, RATIO_INDEX] = self.mass_balance.compute_mass_ratios(recorded_ratios)
        quantities[:, SIZE_INDEX] = np.maximum(quantities[:, SIZE_INDEX], MIN_SIZE_NM)
        return quantities

    def build_network_inputs(self, features: FloatArray) -> FloatArray:
        """Return `features` with standardized quantities, and a constant column instead of the ratio indicator."""
        standard_scores = np.nan_to_num((transform_quantities(features) - self.quantity_center) / self.quantity_scale)
        standard_scores = standard_scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)
        return np.column_stack([features[:, :-PHYSICAL_COLUMN_COUNT], standard_scores, np.ones(len(features))])

    def compute_activations(self, network_inputs: FloatArray) -> NetworkActivations:
        """Run the forward pass on `network_inputs`."""
        hidden = np.column_stack([np.tanh(network_inputs @ self.hidden_weights), np.ones(len(network_inputs))])
        outputs = (hidden @ self.output_weights).clip(-MAX_CORRECTION, MAX_CORRECTION).T
        outputs = outputs * [[1], [1], [CAPACITY_CORRECTION_GAIN]]
        return NetworkActivations(
            hidden=hidden,
            efficiency_logit_shift=outputs[0],
            log_ratio_shift=outputs[1],
            log_capacity_shift=outputs[2],
        )

    def apply_corrections(
        self, activations: NetworkActivations, quantities: FloatArray, mechanistic_efficiency: FloatArray
    ) -> CorrectedOutputs:
        """Shift the logit of `mechanistic_efficiency` and the log of the ratio in `quantities` by `activations`."""
        efficiency = apply_efficiency_margin(mechanistic_efficiency)
        mass_ratio = DEFAULT_QUANTITIES[RATIO_INDEX]
        if self.retention_table is not None:
            mass_ratio = np.nan_to_num(quantities[:, RATIO_INDEX], nan=mass_ratio)
        return CorrectedOutputs(
            efficiency=efficiency / (efficiency + (1 - efficiency) * np.exp(-activations.efficiency_logit_shift)),
            mass_ratio=mass_ratio * np.exp(activations.log_ratio_shift),
        )


def transform_quantities(features: FloatArray) -> FloatArray:
    """Return the logarithms of the physical quantities in `features`. The signed zeta potential is left as it is."""
    quantities = features[:, QUANTITY_COLUMNS]
    is_zeta_potential = np.arange(len(QUANTITY_NAMES)) == ZETA_INDEX
    return np.where(is_zeta_potential, quantities, np.log(np.maximum(quantities, MIN_QUANTITY)))


def apply_efficiency_margin(efficiency: FloatArray) -> FloatArray:
    """Map `efficiency` linearly from [0, 1] to [`EFFICIENCY_MARGIN`, 1 - `EFFICIENCY_MARGIN`]."""
    return EFFICIENCY_MARGIN + (1 - 2 * EFFICIENCY_MARGIN) * efficiency
