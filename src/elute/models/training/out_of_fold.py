"""All held-out predictions of one target."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.models.ensemble.loading_constraint import get_reported_ratios
from elute.models.observations import Observations
from elute.models.training.fit_plan import CrossValidationPlan
from elute.models.training.schemes import ValidationScheme


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OutOfFoldPredictions:
    """Predictions of each observation by models that excluded its fold, in the unit of the target.

    Attributes
    ----------
    observations
        The observations that are predicted.
    fold_index : ndarray of shape (observation_count,)
        Outer fold of each observation.
    limits : ndarray of shape (3, observation_count)
        The prediction, and the lower and upper limit of its interval.
    constant_half_widths : ndarray of shape (observation_count,)
        Half-width of an interval that is constant within each fold, for comparison.
    baselines : ndarray of shape (len(BASELINE_KINDS), observation_count)
        The prediction of each kind of baseline.
    member_predictions : ndarray of shape (member_count, observation_count)
        The prediction of each ensemble member.
    scheme_predictions
        The predictions under each further validation scheme, with NaN for an observation that it never holds out.
    """

    observations: Observations
    fold_index: IntArray
    limits: FloatArray
    constant_half_widths: FloatArray
    baselines: FloatArray
    member_predictions: FloatArray
    scheme_predictions: Mapping[ValidationScheme, FloatArray]

    def select_rows(self, row_mask: BoolArray) -> Self:
        """Return the predictions of the observations in `row_mask`."""
        return replace(
            self,
            observations=self.observations.select_rows(row_mask),
            fold_index=self.fold_index[row_mask],
            limits=self.limits[:, row_mask],
            constant_half_widths=self.constant_half_widths[row_mask],
            baselines=self.baselines[:, row_mask],
            member_predictions=self.member_predictions[:, row_mask],
            scheme_predictions={scheme: values[row_mask] for scheme, values in self.scheme_predictions.items()},
        )

    def replace_rows(self, row_mask: BoolArray, source: Self) -> Self:
        """Return a copy with the rows in `row_mask` from `source`, which predicts the same observations."""
        return replace(
            self,
            fold_index=np.where(row_mask, source.fold_index, self.fold_index),
            limits=np.where(row_mask, source.limits, self.limits),
            constant_half_widths=np.where(row_mask, source.constant_half_widths, self.constant_half_widths),
            baselines=np.where(row_mask, source.baselines, self.baselines),
            member_predictions=np.where(row_mask, source.member_predictions, self.member_predictions),
            scheme_predictions={
                scheme: np.where(row_mask, source.scheme_predictions.get(scheme, values), values)
                for scheme, values in self.scheme_predictions.items()
            },
        )

    def apply_mass_balance(self, efficiency: Self, efficiency_plan: CrossValidationPlan, level: float) -> Self:
        """Return these predictions of loading, computed from `efficiency` wherever the mass balance applies.

        It applies to a row that has a drug-to-carrier ratio, if the rows outside its fold of `efficiency_plan` obey
        the balance. The intervals are at `level`.
        """
        constraint = efficiency_plan.loading_constraint
        assert constraint is not None
        ratios = get_reported_ratios(self.observations.features)[self.observations.curve_index]
        matching_rows = _match_rows(self.observations, efficiency.observations)
        # The ratio is a descriptor, which the scheme of conditions alone must not use.
        schemes = (set(self.scheme_predictions) & set(efficiency.scheme_predictions)) - {
            ValidationScheme.CONDITIONS_ONLY
        }

        fold_index = self.fold_index.copy()
        limits = self.limits.copy()
        member_predictions = self.member_predictions.copy()
        scheme_predictions = {scheme: values.copy() for scheme, values in self.scheme_predictions.items()}
        for fold in np.flatnonzero(efficiency_plan.find_folds_with_mass_balance()).tolist():
            training_mask = efficiency_plan.fold_index != fold
            fold_constraint, _ = constraint.refit_balance(efficiency_plan.observations, training_mask)
            row_mask = (ratios > 0) & (efficiency.fold_index[matching_rows] == fold)
            efficiency_rows = matching_rows[row_mask]
            fold_ratios = ratios[row_mask]
            fold_index[row_mask] = fold
            limits[:, row_mask] = fold_constraint.compute_interval(
                efficiency.limits[:, efficiency_rows], fold_ratios, level
            )
            member_predictions[:, row_mask] = fold_constraint.compute_loading(
                efficiency.member_predictions[:, efficiency_rows], fold_ratios
            )
            for scheme in schemes:
                scheme_predictions[scheme][row_mask] = fold_constraint.compute_loading(
                    efficiency.scheme_predictions[scheme][efficiency_rows], fold_ratios
                )
        return replace(
            self,
            fold_index=fold_index,
            limits=limits,
            member_predictions=member_predictions,
            scheme_predictions=scheme_predictions,
        )


def _match_rows(observations: Observations, candidates: Observations) -> IntArray:
    """Return, for each of `observations`, the first row of `candidates` from the same curve of the dataset."""
    candidate_curves = candidates.dataset_curve_index[candidates.curve_index]
    rows = np.searchsorted(candidate_curves, observations.dataset_curve_index[observations.curve_index])
    return np.minimum(rows, len(candidate_curves) - 1)
