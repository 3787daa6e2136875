"""The result of `elute.fit`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elute.core.result import Result, to_json_compatible
from elute.core.typing import FloatArray, IntArray
from elute.data.profiles import Profiles
from elute.kinetics.aggregation import aggregate_by_profile
from elute.kinetics.fitting import fit_laws
from elute.kinetics.law import Law
from elute.kinetics.linearized_fits import fit_linearized_laws
from elute.kinetics.mechanism import classify_mechanisms
from elute.kinetics.plot_data import NO_LAW, build_plot_data
from elute.kinetics.registry import parse_law
from elute.kinetics.summaries import build_summary_table

# Heuristic: a fit is poor if its RMSE exceeds this fraction of the dose. Another law is then pointed out if its
# RMSE is lower by this factor.
POOR_FIT_RMSE = 0.03
CLOSER_FIT_FACTOR = 3
# Added to the RMSE of a fit to the early readings alone, so that it is the best law only if no other was fitted.
EARLY_FIT_PENALTY = 1e9


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Kinetics(Result):
    """Kinetic laws fitted to release curves. ``result[column]`` is a column of `table`.

    A profile is the replicate units of one product under one set of conditions, or a curve without replicates.
    Tables other than `table` are computed on first use. Values are in the units of time and release of the data.

    Attributes
    ----------
    table : DataFrame
        A row for each curve and law: status, rank, goodness of fit, release times, and parameters with 95% intervals.
    profiles : Profiles
        The curves that were fitted.
    laws : tuple of Law
        The laws, in the order of each curve's rows.
    weights : str
        The weighting of the readings: ``none``, ``1/y``, ``1/y2`` or ``1/sd2``.
    shape : str or None
        The shape of the dosage form that `mechanisms` assumes.
    is_fitted_to_means : bool
        Whether the mean of each profile was fitted instead of its units.
    is_simulated : bool
        Whether the data are marked as simulated.
    best, by_profile, closer_fits, summaries, mean_summaries, straight_lines, mechanisms : DataFrame
        Derived tables; see each property.
    notes : tuple of str
        Remarks on how the data were read.
    """

    table: pd.DataFrame
    profiles: Profiles
    laws: tuple[Law, ...]
    weights: str
    shape: str | None
    is_fitted_to_means: bool
    notes: tuple[str, ...]

    @property
    def is_simulated(self) -> bool:
        """Whether the data are marked as simulated."""
        return self.profiles.is_simulated

    @property
    def parameter_names(self) -> list[str]:
        """The columns of `table` that hold parameters, each of which has a `_lower` and an `_upper` column."""
        return [name for name in self.table.columns if f"{name}_lower" in self.table]

    @cached_property
    def by_profile(self) -> pd.DataFrame:
        """A row for each profile and law: the rank and weight from its units' summed AICc, and their means and SDs."""
        if not self.profiles.curves.has_replicates:
            return self.table.assign(n_units=1)
        return aggregate_by_profile(self.table, self.profiles.curves, self.parameter_names)

    @cached_property
    def best(self) -> pd.DataFrame:
        """Each profile's row of `by_profile` with the lowest AICc or, if no law is ranked, the lowest RMSE."""
        return self._select_laws(self._best_law_indices).dropna(axis=1, how="all").reset_index(drop=True)

    @cached_property
    def closer_fits(self) -> pd.DataFrame:
        """Rows of `by_profile` that fit far better than a poor best law, but have too many parameters to rank first."""
        law_indices = self._closer_law_indices
        return self._select_laws(np.maximum(law_indices, 0))[law_indices != NO_LAW]

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """T25 to T90, AUC, dissolution efficiency, and MDT with its variance, from the readings of each curve."""
        return build_summary_table(self.profiles)

    @cached_property
    def mean_summaries(self) -> pd.DataFrame:
        """The columns of `summaries` for the mean curve of each profile."""
        return build_summary_table(self._mean_profiles)

    @cached_property
    def straight_lines(self) -> pd.DataFrame:
        """Linear regressions of each profile's mean curve on transformed axes, with release in percent."""
        return fit_linearized_laws(self._mean_profiles)

    @cached_property
    def mechanisms(self) -> pd.DataFrame:
        """The Korsmeyer-Peppas exponent of each profile's mean curve up to 60%, and the mechanism that it indicates."""
        weighting = self.weights
        if weighting == "1/sd2" and self.profiles.curves.has_replicates:
            # The SDs that were given belong to the units, not to their mean.
            weighting = "none"
        power_law_fits = fit_laws(self._mean_profiles, [parse_law("korsmeyer-peppas+to60")], weighting)
        return classify_mechanisms(power_law_fits, self.shape)

    @cached_property
    def plot_data(self) -> pd.DataFrame:
        """The readings of the first profiles, with each unit's fit of the best law and of any in `closer_fits`."""
        law_indices_by_kind = {"best": self._best_law_indices, "closer": self._closer_law_indices}
        return build_plot_data(self.profiles, self.laws, self.weights, law_indices_by_kind)

    def to_dict(self) -> dict[str, Any]:
        """Return the tables and notes as JSON-compatible values. A row of `fits` omits the parameters that it lacks."""
        parameter_columns = {name + suffix for name in self.parameter_names for suffix in ("", "_lower", "_upper")}
        fits = [
            {name: value for name, value in row.items() if name not in parameter_columns or not math.isnan(value)}
            for row in self.table.to_dict("records")
        ]
        return to_json_compatible(
            {
                "source": self.profiles.source,
                "simulated": self.is_simulated,
                "time_unit": self.profiles.time_unit,
                "weights": self.weights,
                "fits": fits,
                "best": self.best,
                "summaries": self.summaries,
                "straight_lines": self.straight_lines,
                "mechanisms": self.mechanisms,
                "notes": self.notes,
            }
        )

    @property
    def _mean_profiles(self) -> Profiles:
        return self.profiles.mean_profiles if self.profiles.curves.has_replicates else self.profiles

    @cached_property
    def _best_law_indices(self) -> IntArray:
        """For each profile, the index of its law in `best`."""
        is_first = self._get_profile_matrix("rank") == 1
        penalties = np.where([law.is_early_only for law in self.laws], EARLY_FIT_PENALTY, 0)
        penalized_rmse = np.nan_to_num(self._get_profile_matrix("rmse") + penalties, nan=np.inf)
        return np.where(is_first.any(axis=1), is_first.argmax(axis=1), penalized_rmse.argmin(axis=1))

    @cached_property
    def _closer_law_indices(self) -> IntArray:
        """For each profile, the index of its law in `closer_fits`, or `NO_LAW`."""
        rmse = self._get_profile_matrix("rmse")
        if self.weights != "none":
            # A weighted RMSE cannot be compared with the dose.
            return np.full(len(rmse), NO_LAW)
        rmse = np.where(np.isnan(rmse) | [law.is_early_only for law in self.laws], np.inf, rmse)
        best_law_rmse = rmse[np.arange(len(rmse)), self._best_law_indices]
        is_poor_fit = best_law_rmse > POOR_FIT_RMSE * self.profiles.dose
        has_closer_fit = rmse.min(axis=1) < best_law_rmse / CLOSER_FIT_FACTOR
        return np.where(is_poor_fit & has_closer_fit, rmse.argmin(axis=1), NO_LAW)

    def _get_profile_matrix(self, column: str) -> FloatArray:
        """Return `column` of `by_profile`, with shape (profiles, laws)."""
        return self.by_profile[column].to_numpy().reshape(-1, len(self.laws))

    def _select_laws(self, law_indices: IntArray) -> pd.DataFrame:
        """Return the row of `by_profile` for each profile's entry in `law_indices`."""
        return self.by_profile.iloc[np.arange(len(law_indices)) * len(self.laws) + law_indices]
