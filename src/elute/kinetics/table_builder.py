"""Assembly of the fits of batches into the result table, which has a row for each curve and law."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray, IntArray, StringArray
from elute.data.profiles import Profiles
from elute.kinetics.batch_fitting import BatchFit
from elute.kinetics.criteria import Ranking, compute_fit_criteria, rank_by_aicc
from elute.kinetics.fitted_curves import FittedCurves, ParameterEstimates
from elute.kinetics.law import EARLY_RELEASE_LIMIT, Law
from elute.kinetics.status import AT_BOUND, FAILED, NOT_CONVERGED, NOT_IDENTIFIED, OK, STATUS_LABELS, TOO_FEW_POINTS
from elute.kinetics.summaries import RELEASE_PERCENTAGES, compute_summaries
from elute.kinetics.weighting import WEIGHTING_EXPONENTS

CONFIDENCE_LEVEL = 0.95

# Parameter columns come in this order, followed by any others, and lastly by those of the switches.
_LEADING_PARAMETERS = ("k1", "k2", "k", "n", "m", "share", "a", "b", "td", "b2", "td2")
_SWITCH_PARAMETERS = ("f0", "fmax", "t_lag")
# Parameters whose intervals are on a linear scale, and are clipped to the range from 0 to this limit.
_UPPER_LIMITS = {"f0": np.inf, "fmax": np.inf, "t_lag": np.inf, "share": 1.0}


class FitTableBuilder:
    """Collects fits in arrays of shape (curves, laws). Several threads may add different fits at once.

    Parameters
    ----------
    profiles
        The curves.
    laws
        The laws, in the order of each curve's rows.
    weighting
        A key of `WEIGHTING_EXPONENTS`.
    """

    def __init__(self, profiles: Profiles, laws: Sequence[Law], weighting: str) -> None:
        self._profiles = profiles
        self._laws = laws
        self._weighting = weighting
        self._shape = (len(profiles.curves), len(laws))
        self._status = np.full(self._shape, TOO_FEW_POINTS)
        self._notes = np.full(self._shape, "", object)
        self._reading_counts = np.zeros(self._shape, int)
        self._sse = np.full(self._shape, np.nan)
        self._sst = np.full(self._shape, np.nan)
        self._release_times = np.full((len(RELEASE_PERCENTAGES), *self._shape), np.nan)
        # The first axis of each array holds the estimate and its lower and upper limits.
        self._parameters: dict[str, FloatArray] = {}
        self._parameters_lock = Lock()
        # Kept by law, so that the order of the columns does not depend on which thread finishes first.
        self._parameter_names_by_law: list[list[str]] = [[] for _ in laws]

    def add_fit(self, law_index: int, curve_indices: IntArray, batch_fit: BatchFit) -> None:
        """Record `batch_fit`, the fit of the law at `law_index` to the curves at `curve_indices`."""
        batch, initial_status, fitted = batch_fit
        self._status[curve_indices, law_index] = initial_status
        self._reading_counts[curve_indices, law_index] = batch.reading_counts
        self._notes[curve_indices[initial_status == FAILED], law_index] = "nothing was released"
        if fitted is not None:
            self._sst[curve_indices, law_index] = batch.total_sum_of_squares
            self._record_fitted_curves(law_index, curve_indices[initial_status == OK], fitted)

    def build_table(self) -> pd.DataFrame:
        """Return the table of all fits that were added."""
        summaries = compute_summaries(self._profiles)
        criteria = compute_fit_criteria(
            sse=self._sse,
            sst=self._sst,
            reading_counts=self._reading_counts,
            parameter_counts=np.array([law.parameter_count for law in self._laws]),
            unit_scale=self._profiles.dose ** (2 - WEIGHTING_EXPONENTS[self._weighting]),
        )
        ranking = self._rank_laws(criteria["aicc"])
        self._complete_notes(criteria["aicc"])
        release_times = zip(RELEASE_PERCENTAGES, self._release_times, strict=True)
        columns: dict[str, np.ndarray] = {
            "id": self._profiles.curves.ids[:, None],
            "law": np.array([law.name for law in self._laws], object),
            "status": STATUS_LABELS[self._status],
            "note": self._notes,
            "rank": ranking.rank,
            "weight": ranking.weight,
            "n_points": self._reading_counts,
            **criteria,
            **{f"t{percentage}": times for percentage, times in release_times},
            "extrapolated": self._label_extrapolated_times(summaries["t_last"]),
            "mdt": summaries["mdt"][:, None],
            "dissolution_efficiency": summaries["dissolution_efficiency"][:, None],
            "time_unit": np.array(self._profiles.time_unit or "", object),
        }
        for name in self._sort_parameter_names():
            columns[name], columns[f"{name}_lower"], columns[f"{name}_upper"] = self._parameters[name]
        if self._profiles.is_simulated:
            columns["simulated"] = np.array("yes", object)
        return pd.DataFrame({name: self._flatten_column(values) for name, values in columns.items()}, copy=False)

    def _record_fitted_curves(self, law_index: int, curve_indices: IntArray, fitted: FittedCurves) -> None:
        law = fitted.law
        sse = fitted.solution.sse
        estimates = fitted.estimate_parameters(self._profiles.dose)
        is_at_bound = fitted.find_active_bounds()

        # Each later condition takes precedence.
        status = np.where(estimates.is_identified, OK, NOT_IDENTIFIED)
        status[is_at_bound.any(axis=0)] = AT_BOUND
        status[~fitted.solution.is_converged] = NOT_CONVERGED
        status[~np.isfinite(sse)] = FAILED
        self._status[curve_indices, law_index] = status
        self._sse[curve_indices, law_index] = np.where(status == FAILED, np.nan, sse)

        bound_notes = [f"{name} is at its bound" for name in (*law.linear_bounds, *law.nonlinear_bounds)]
        first_bound_notes = np.array(bound_notes, object)[is_at_bound.argmax(axis=0)]
        self._notes[curve_indices, law_index] = np.where(status == AT_BOUND, first_bound_notes, "")

        degrees_of_freedom = self._reading_counts[curve_indices, law_index] - law.parameter_count
        standard_errors = estimates.unit_standard_errors * np.sqrt(sse / degrees_of_freedom)
        half_widths = np.where(status == OK, standard_errors * self._t_quantiles[degrees_of_freedom], np.nan)
        intervals = _compute_intervals(law, estimates, half_widths)
        intervals[..., status == FAILED] = np.nan
        self._record_parameters(law_index, curve_indices, estimates.names, intervals)

        fractions = np.array(RELEASE_PERCENTAGES) / 100
        release_times = fitted.find_release_times(fractions)
        if law.is_early_only:
            release_times[fractions > EARLY_RELEASE_LIMIT] = np.nan
        self._release_times[:, curve_indices, law_index] = release_times

    def _record_parameters(
        self, law_index: int, curve_indices: IntArray, names: list[str], intervals: FloatArray
    ) -> None:
        """Store `intervals`, the result of `_compute_intervals` for the parameters called `names`."""
        self._parameter_names_by_law[law_index] = names
        for parameter_index, name in enumerate(names):
            with self._parameters_lock:
                if name not in self._parameters:
                    self._parameters[name] = np.full((3, *self._shape), np.nan)
            values = intervals[:, parameter_index]
            if name in _UPPER_LIMITS:
                values = values.clip(0, _UPPER_LIMITS[name])
            self._parameters[name][:, curve_indices, law_index] = values

    @cached_property
    def _t_quantiles(self) -> FloatArray:
        """Two-sided quantiles of Student's t for `CONFIDENCE_LEVEL`, indexed by degrees of freedom."""
        from scipy.special import stdtrit

        max_reading_count = np.bincount(self._profiles.curve_index).max()
        return stdtrit(np.arange(max_reading_count + 1), (1 + CONFIDENCE_LEVEL) / 2)

    def _rank_laws(self, aicc: FloatArray) -> Ranking:
        """Rank the fits that are comparable by `aicc`."""
        family_names = {law.family.name for law in self._laws}
        # A fit to fewer readings is not comparable, and one curve must not get the weight of two parameterizations.
        is_comparable = np.array(
            [not law.is_early_only and law.family.equivalent_family not in family_names for law in self._laws]
        )
        is_ranked = is_comparable & (self._status < NOT_CONVERGED) & ~np.isnan(aicc)
        with np.errstate(all="ignore"):
            return rank_by_aicc(np.where(is_ranked, aicc, np.inf))

    def _complete_notes(self, aicc: FloatArray) -> None:
        """Add the notes that follow from the status and from a missing `aicc`."""
        self._notes[np.isnan(aicc) & (self._status == OK)] = "one more point is needed to rank it"
        self._notes[self._status == NOT_IDENTIFIED] = "other parameter values fit as well"
        for law_index, law in enumerate(self._laws):
            has_too_few_points = self._status[:, law_index] == TOO_FEW_POINTS
            self._notes[has_too_few_points, law_index] = f"needs {law.parameter_count + 1} times after zero"

    def _label_extrapolated_times(self, last_times: FloatArray) -> StringArray:
        """Name the first release time of each fit that is later than its curve's entry in `last_times`."""
        is_extrapolated = self._release_times > last_times[:, None]
        labels = np.array(["", *(f"from t{percentage}" for percentage in RELEASE_PERCENTAGES)], object)
        return labels[np.where(is_extrapolated.any(axis=0), is_extrapolated.argmax(axis=0) + 1, 0)]

    def _sort_parameter_names(self) -> list[str]:
        names = dict.fromkeys(name for law_names in self._parameter_names_by_law for name in law_names)
        leading_names = [name for name in _LEADING_PARAMETERS if name in names]
        other_names = [name for name in names if name not in _LEADING_PARAMETERS + _SWITCH_PARAMETERS]
        switch_names = [name for name in names if name in _SWITCH_PARAMETERS]
        return leading_names + other_names + switch_names

    def _flatten_column(self, values: np.ndarray) -> np.ndarray:
        # A broadcast view is read-only, so an array of the full shape is used as it is.
        if values.shape != self._shape:
            values = np.broadcast_to(values, self._shape)
        return values.ravel()


def _compute_intervals(law: Law, estimates: ParameterEstimates, half_widths: FloatArray) -> FloatArray:
    """Return `estimates` and their lower and upper limits, with shape (3, parameters, curves); NaN if not finite.

    Rates, times and exponents get intervals on a log scale, where these are nearly symmetric and exclude zero.
    """
    values = estimates.values
    linear_scale_names = (*law.family.signed_parameters, *_UPPER_LIMITS)
    is_linear_scale = np.array([name in linear_scale_names for name in estimates.names])[:, None]
    lower = np.where(is_linear_scale, values - half_widths, values * np.exp(-half_widths / values))
    upper = np.where(is_linear_scale, values + half_widths, values * np.exp(half_widths / values))
    intervals = np.array([values, lower, upper])
    intervals[~np.isfinite(intervals)] = np.nan
    return intervals
