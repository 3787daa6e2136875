"""Drug loading as a function of encapsulation efficiency, so that predictions of the two satisfy the mass balance.

A *reported ratio* is the drug-to-carrier ratio as the table gives it, which may be inverted or a percentage.
"""

import re
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import Target, TargetQuantity
from elute.mechanistic.binding import RATIO_INDEX
from elute.mechanistic.mass_balance import MassBalance
from elute.models.observations import Observations, find_efficiency_and_loading, get_efficiency_and_loading
from elute.preprocessing.features import Features

# The target that is modeled for a table with a loading but no efficiency.
IMPLIED_EFFICIENCY = Target(
    name="implied encapsulation efficiency",
    is_curve=False,
    lower_bound=0.0,
    upper_bound=100.0,
    quantity=TargetQuantity.ENCAPSULATION_EFFICIENCY,
    unit="%",
)
# Bounds the length of the note about violations.
MAX_LISTED_VIOLATIONS = 100
# Keeps the logarithm finite for a drug-free batch.
MIN_LOADING = 1e-300

_CELL_OR_ROW_PATTERN = re.compile(r"(?:cell|row) (\S+)")


class ConstraintDetection(NamedTuple):
    """The constraint that a dataset satisfies, or None, and notes for the user that explain the decision."""

    constraint: "LoadingConstraint | None"
    notes: list[str]


class RefittedConstraint(NamedTuple):
    """A constraint fitted to training rows only, and all observations with the efficiencies that it implies."""

    constraint: "LoadingConstraint"
    observations: Observations


class _BalanceData(NamedTuple):
    """The arguments of the methods of `MassBalance`, in order. Efficiencies and loadings are fractions, or NaN."""

    efficiencies: FloatArray
    loadings: FloatArray
    reported_ratios: FloatArray

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "_BalanceData":
        efficiencies, loadings = get_efficiency_and_loading(dataset).T
        return cls(efficiencies=efficiencies, loadings=loadings, reported_ratios=_get_row_ratios(dataset))

    @classmethod
    def from_observations(cls, observations: Observations) -> "_BalanceData":
        efficiencies, loadings = observations.efficiency_and_loading.T
        reported_ratios = get_reported_ratios(observations.features)[observations.curve_index]
        return cls(efficiencies=efficiencies, loadings=loadings, reported_ratios=reported_ratios)

    def select_rows(self, row_mask: BoolArray) -> "_BalanceData":
        return _BalanceData(*(values[row_mask] for values in self))


def get_reported_ratios(features: Features) -> FloatArray:
    """Return the reported ratio of each row of `features`, or NaN where it is missing."""
    return features.extract_quantities(features.numeric)[:, RATIO_INDEX]


def _get_row_ratios(dataset: Dataset) -> FloatArray:
    return get_reported_ratios(Features.from_dataset(dataset))[dataset.curve_index]


@dataclass(frozen=True, kw_only=True)
class LoadingConstraint:
    """The mass balance between two targets.

    The methods take and return efficiencies and loadings in the units of these targets.

    Attributes
    ----------
    efficiency_target
        The encapsulation efficiency of the table, or `IMPLIED_EFFICIENCY` if it has none.
    loading_target
        The drug loading.
    mass_balance
        The definition of loading and the convention of the ratio that fit the table best.
    """

    efficiency_target: Target
    loading_target: Target
    mass_balance: MassBalance

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "LoadingConstraint | None":
        """Fit the constraint without testing whether `dataset` satisfies it. Return None without a loading or ratio."""
        targets = find_efficiency_and_loading(dataset.roles)
        if targets.loading is None or dataset.roles.get_quantity("ratio") is None:
            return None
        return cls(
            efficiency_target=targets.efficiency or IMPLIED_EFFICIENCY,
            loading_target=targets.loading,
            mass_balance=MassBalance.fit(*_BalanceData.from_dataset(dataset)),
        )

    @classmethod
    def fit_if_consistent(cls, dataset: Dataset) -> ConstraintDetection:
        """Fit the constraint, and return it only if `dataset` is consistent with it."""
        constraint = cls.from_dataset(dataset)
        ratio = dataset.roles.get_quantity("ratio")
        if constraint is None or ratio is None:
            notes = []
            if all(find_efficiency_and_loading(dataset.roles)):
                notes.append(
                    "If a column has the drug-to-carrier ratio, name it with `ratio` so that loading follows the "
                    "mass balance."
                )
            return ConstraintDetection(constraint=None, notes=notes)

        violation_notes = constraint.describe_violations(dataset)
        if not constraint.mass_balance.is_consistent(*_BalanceData.from_dataset(dataset)):
            note = (
                f"'{constraint.loading_target.name}' does not follow from '{ratio.column}' by any standard mass "
                "balance, so it was modelled separately. Check that its header has (%) if it is a percentage, or "
                "choose another `ratio`."
            )
            return ConstraintDetection(constraint=None, notes=[note, *violation_notes])
        note = constraint._describe_balance(ratio.column)
        return ConstraintDetection(constraint=constraint, notes=[note, *violation_notes])

    def describe_violations(self, dataset: Dataset) -> list[str]:
        """Return one note that lists the rows of `dataset` that violate the mass balance, or no note if none does."""
        rows = np.flatnonzero(self.mass_balance.find_violations(*_BalanceData.from_dataset(dataset)))
        if not len(rows):
            return []
        first_address, *other_addresses = (
            dataset.get_cell_address(int(row), self.loading_target.name) for row in rows[:MAX_LISTED_VIOLATIONS]
        )
        locations = first_address
        if other_addresses:
            # Only the first address names the file and the column.
            short_addresses = [_CELL_OR_ROW_PATTERN.findall(address)[-1] for address in other_addresses]
            locations += f"; also {', '.join(short_addresses)}"
        if len(rows) > MAX_LISTED_VIOLATIONS:
            locations += f" and {len(rows) - MAX_LISTED_VIOLATIONS} more"
        return [f"{len(rows)} of {len(dataset)} rows break the mass balance, and were kept: {locations}."]

    def add_implied_efficiency(self, dataset: Dataset) -> Dataset:
        """Return a copy of `dataset` in which each missing efficiency is computed from the row's loading and ratio."""
        table = dataset.table
        if self.loading_target.name in table:
            loadings = table[self.loading_target.name].to_numpy()
        else:
            loadings = np.full(len(table), np.nan)
        efficiencies = self._compute_implied_efficiency(loadings / self._loading_full_scale, _get_row_ratios(dataset))
        column = self.efficiency_target.name
        if column in table:
            efficiencies = np.where(table[column].isna(), efficiencies, table[column])
        table[column] = efficiencies
        return replace(dataset, _table=table)

    def refit_balance(self, observations: Observations, training_mask: BoolArray) -> RefittedConstraint:
        """Refit the mass balance to the rows `training_mask` of the efficiency `observations`.

        The implied efficiencies of all rows are recomputed, so that held-out rows do not influence training values.
        """
        data = _BalanceData.from_observations(observations)
        constraint = replace(self, mass_balance=MassBalance.fit(*data.select_rows(training_mask)))
        implied_efficiencies = constraint._compute_implied_efficiency(data.loadings, data.reported_ratios)
        values = np.where(np.isnan(data.efficiencies), implied_efficiencies, observations.value)
        return RefittedConstraint(constraint=constraint, observations=replace(observations, value=values))

    def is_consistent_with(self, observations: Observations, training_mask: BoolArray) -> bool:
        """Return whether the rows `training_mask` of `observations` satisfy a mass balance fitted to them alone."""
        data = _BalanceData.from_observations(observations).select_rows(training_mask)
        return MassBalance.fit(*data).is_consistent(*data)

    def has_ratio(self, reported_ratios: FloatArray) -> BoolArray:
        """Return a mask of the `reported_ratios` that give a finite mass ratio."""
        return np.isfinite(self.mass_balance.compute_mass_ratios(reported_ratios))

    def compute_loading(self, efficiencies: FloatArray, reported_ratios: FloatArray) -> FloatArray:
        """Compute the loading for `efficiencies` and `reported_ratios`. It is NaN where the ratio is missing."""
        fractions = self.mass_balance.compute_loadings(efficiencies / self._efficiency_full_scale, reported_ratios)
        return self._loading_full_scale * np.minimum(fractions, 1)

    def cap_loading(self, loadings: FloatArray, reported_ratios: FloatArray) -> FloatArray:
        """Limit `loadings` to the loading at 100% efficiency for `reported_ratios`."""
        full_efficiencies = np.full(len(reported_ratios), self.efficiency_target.upper_bound)
        return np.minimum(loadings, self.compute_loading(full_efficiencies, reported_ratios))

    def compute_interval(
        self, efficiency_interval: FloatArray, reported_ratios: FloatArray, level: float
    ) -> FloatArray:
        """Propagate a prediction interval of the efficiency to the loading.

        On the log scale, each half-width is added in quadrature to that of the residuals of the mass balance.

        Parameters
        ----------
        efficiency_interval : ndarray of shape (3, row_count)
            Predictions, lower limits and upper limits.
        reported_ratios : ndarray of shape (row_count,)
            Ratio of each row.
        level
            Coverage probability of `efficiency_interval`.

        Returns
        -------
        ndarray of shape (3, row_count)
            Predictions, lower limits and upper limits of the loading; NaN where the ratio is missing.
        """
        loading_interval = np.maximum(self.compute_loading(efficiency_interval, reported_ratios), MIN_LOADING)
        predictions = loading_interval[0]
        residual_half_width = NormalDist().inv_cdf((1 + level) / 2) * self.mass_balance.log_residual_sd
        lower_half_width, upper_half_width = np.hypot(np.log(loading_interval[1:] / predictions), residual_half_width)
        log_offsets = np.vstack([0 * reported_ratios, -lower_half_width, upper_half_width])
        return self.cap_loading(predictions * np.exp(log_offsets), reported_ratios)

    @property
    def _efficiency_full_scale(self) -> float:
        return self.efficiency_target.upper_bound or 1.0

    @property
    def _loading_full_scale(self) -> float:
        return self.loading_target.upper_bound or 1.0

    def _compute_implied_efficiency(self, loading_fractions: FloatArray, reported_ratios: FloatArray) -> FloatArray:
        fractions = self.mass_balance.compute_efficiencies(loading_fractions, reported_ratios)
        return self._efficiency_full_scale * np.clip(fractions, 0, 1)

    def _describe_balance(self, ratio_column: str) -> str:
        """Return the note that states how loading is computed, and how `ratio_column` is interpreted."""
        ratio_description = f"'{ratio_column}'"
        if self.mass_balance.ratio_exponent < 0:
            ratio_description += " inverted"
        if self.mass_balance.ratio_factor != 1:
            ratio_description += " as a percentage"
        return (
            f"'{self.loading_target.name}' is predicted from encapsulation efficiency and {ratio_description} by the "
            f"mass balance, as {self.mass_balance.loading_definition}."
        )
