"""The mass balance between encapsulation efficiency, loading and the drug-to-carrier ratio.

Efficiencies and loadings are fractions, with NaN where unknown. A reported ratio is the number in the table, which
may be inverted or a percentage. Arrays have one entry for each row.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray


class DenominatorWeights(NamedTuple):
    """Loading is the entrapped drug divided by the carrier plus these multiples of the entrapped and supplied drug."""

    entrapped: int
    supplied: int


# The keys are stored in model files.
DEFAULT_LOADING_DEFINITION = "entrapped drug over loaded particles"
LOADING_DEFINITIONS = {
    DEFAULT_LOADING_DEFINITION: DenominatorWeights(entrapped=1, supplied=0),
    "entrapped drug over all that was weighed in": DenominatorWeights(entrapped=0, supplied=1),
    "entrapped drug over carrier": DenominatorWeights(entrapped=0, supplied=0),
}
# The exponent and factor for a ratio reported as drug/carrier, as carrier/drug, and in percent. Headers are unreliable.
RATIO_CONVENTIONS = ((1, 1.0), (-1, 1.0), (1, 0.01))

# Heuristic: fewer rows cannot distinguish the definitions and conventions.
MIN_ROW_COUNT = 5
# Heuristic: a row is consistent within this fraction of its loading, plus an allowance for rounded small loadings.
RELATIVE_TOLERANCE = 0.2
ABSOLUTE_TOLERANCE = 0.003
# Residuals are capped, so that one outlier cannot choose the convention.
MAX_LOG_RESIDUAL = 5 * RELATIVE_TOLERANCE
# Costs are rounded, so that conventions that tie apart from rounding error are chosen in their listed order.
COST_DECIMALS = 9
# The SD is estimated robustly from this quantile of the absolute residuals, which is 1.645 SDs if they are normal.
RESIDUAL_QUANTILE = 0.9
RESIDUAL_QUANTILE_SDS = 1.645
# Heuristic: a table follows the balance despite a minority of entry errors.
MIN_CONSISTENT_FRACTION = 0.75
# Heuristics for a table without efficiencies: nearly all that its loadings imply must be possible, allowing for assay
# error, and their median must not be so small as to suggest a wrong unit.
MAX_IMPLIED_EFFICIENCY = 1.05
MIN_POSSIBLE_FRACTION = 0.9
MIN_MEDIAN_IMPLIED_EFFICIENCY = 0.05
# Prevents division by zero at a loading of 100%.
MIN_CARRIER_FRACTION = 1e-9


@dataclass(frozen=True, kw_only=True)
class MassBalance:
    """A table's conventions for loading and for the drug-to-carrier ratio.

    Attributes
    ----------
    loading_definition
        A key of `LOADING_DEFINITIONS`.
    ratio_exponent, ratio_factor
        The drug-to-carrier mass ratio is ``ratio_factor * reported_ratio ** ratio_exponent``.
    log_residual_sd
        Standard deviation of the logarithm of loading about the balance.
    """

    loading_definition: str = DEFAULT_LOADING_DEFINITION
    ratio_exponent: int = 1
    ratio_factor: float = 1.0
    log_residual_sd: float = 0.0

    @classmethod
    def fit(cls, efficiencies: FloatArray, loadings: FloatArray, reported_ratios: FloatArray) -> "MassBalance":
        """Choose the conventions under which `efficiencies` and `reported_ratios` predict `loadings` best.

        With fewer than `MIN_ROW_COUNT` complete rows, return the default conventions.
        """
        is_complete = np.isfinite(efficiencies + loadings) & (reported_ratios > 0)
        if is_complete.sum() < MIN_ROW_COUNT:
            return cls()
        candidates = [
            cls(loading_definition=definition, ratio_exponent=exponent, ratio_factor=factor)
            for exponent, factor in RATIO_CONVENTIONS
            for definition in LOADING_DEFINITIONS
        ]
        complete_rows = (efficiencies[is_complete], loadings[is_complete], reported_ratios[is_complete])
        residuals = np.array([candidate._compute_absolute_log_residuals(*complete_rows) for candidate in candidates])
        costs = np.minimum(residuals, MAX_LOG_RESIDUAL).mean(axis=1).round(COST_DECIMALS)
        best_index = int(costs.argmin())
        residual_sd = float(np.quantile(residuals[best_index], RESIDUAL_QUANTILE) / RESIDUAL_QUANTILE_SDS)
        return replace(candidates[best_index], log_residual_sd=residual_sd)

    @classmethod
    def fit_and_impute(
        cls, efficiencies: FloatArray, loadings: FloatArray, reported_ratios: FloatArray
    ) -> "tuple[MassBalance, FloatArray]":
        """Fit a balance, and return it with `efficiencies` whose missing values are imputed from `loadings`.

        If the rows are not consistent with it, return the default conventions and `efficiencies` unchanged.
        """
        balance = cls.fit(efficiencies, loadings, reported_ratios)
        if not balance.is_consistent(efficiencies, loadings, reported_ratios):
            return cls(), efficiencies
        implied_efficiencies = balance.compute_efficiencies(loadings, reported_ratios).clip(0, 1)
        return balance, np.where(np.isnan(efficiencies), implied_efficiencies, efficiencies)

    def is_consistent(self, efficiencies: FloatArray, loadings: FloatArray, reported_ratios: FloatArray) -> bool:
        """Return whether most rows follow this balance.

        If too few rows have both `efficiencies` and `loadings`, test only that `reported_ratios` allow the loadings.
        """
        residuals = self._compute_absolute_log_residuals(efficiencies, loadings, reported_ratios)
        residuals = residuals[np.isfinite(residuals)]
        if len(residuals) >= MIN_ROW_COUNT:
            consistent_fraction = np.mean(residuals < RELATIVE_TOLERANCE)
            return bool(
                consistent_fraction >= MIN_CONSISTENT_FRACTION and np.median(residuals) < RELATIVE_TOLERANCE / 2
            )
        implied_efficiencies = self.compute_efficiencies(loadings, reported_ratios)
        implied_efficiencies = implied_efficiencies[np.isfinite(implied_efficiencies)]
        return bool(
            len(implied_efficiencies) >= MIN_ROW_COUNT
            and np.mean(implied_efficiencies <= MAX_IMPLIED_EFFICIENCY) >= MIN_POSSIBLE_FRACTION
            and np.median(implied_efficiencies) > MIN_MEDIAN_IMPLIED_EFFICIENCY
        )

    def compute_mass_ratios(self, reported_ratios: FloatArray) -> FloatArray:
        """Convert `reported_ratios` to g of drug per g of carrier: zero for a drug-free batch, NaN where unknown."""
        mass_ratios = self.ratio_factor * np.where(reported_ratios > 0, reported_ratios, np.nan) ** self.ratio_exponent
        return np.where((reported_ratios == 0) & (self.ratio_exponent > 0), 0.0, mass_ratios)

    def compute_loadings(self, efficiencies: FloatArray, reported_ratios: FloatArray) -> FloatArray:
        """Compute the loadings that follow from `efficiencies` and `reported_ratios`."""
        return compute_loading(efficiencies, self.compute_mass_ratios(reported_ratios), self.loading_definition)

    def compute_efficiencies(self, loadings: FloatArray, reported_ratios: FloatArray) -> FloatArray:
        """Compute the efficiencies that `loadings` and `reported_ratios` imply. They are not limited to 1."""
        weights = LOADING_DEFINITIONS[self.loading_definition]
        mass_ratios = self.compute_mass_ratios(reported_ratios)
        positive_ratios = np.where(mass_ratios > 0, mass_ratios, np.nan)
        carrier_fractions = np.maximum(1 - weights.entrapped * loadings, MIN_CARRIER_FRACTION)
        return loadings * (1 + weights.supplied * mass_ratios) / (positive_ratios * carrier_fractions)

    def find_violations(self, efficiencies: FloatArray, loadings: FloatArray, reported_ratios: FloatArray) -> BoolArray:
        """Return a mask of the `loadings` that contradict their efficiency or, without one, exceed the supply."""
        excess_loadings = loadings - self.compute_loadings(np.nan_to_num(efficiencies, nan=1.0), reported_ratios)
        deviations = np.where(np.isnan(efficiencies), excess_loadings, np.abs(excess_loadings))
        return deviations > RELATIVE_TOLERANCE * loadings + ABSOLUTE_TOLERANCE

    def _compute_absolute_log_residuals(
        self, efficiencies: FloatArray, loadings: FloatArray, reported_ratios: FloatArray
    ) -> FloatArray:
        """Return the absolute log ratio of the expected to the measured `loadings`; NaN for an incomplete row."""
        expected_loadings = self.compute_loadings(efficiencies, np.where(reported_ratios > 0, reported_ratios, np.nan))
        return np.abs(np.log((expected_loadings + ABSOLUTE_TOLERANCE) / (loadings + ABSOLUTE_TOLERANCE)))


def compute_loading(efficiencies: FloatArray, mass_ratios: FloatArray, definition: str) -> FloatArray:
    """Compute loadings from `efficiencies` and drug-to-carrier `mass_ratios` (g/g), as `definition` defines them."""
    weights = LOADING_DEFINITIONS[definition]
    return mass_ratios * efficiencies / (1 + mass_ratios * (weights.entrapped * efficiencies + weights.supplied))
