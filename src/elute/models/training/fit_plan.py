"""The fits that nested, grouped cross-validation of one target needs.

The fit that excludes folds i and j is used twice: as an inner fold of outer fold i, and of outer fold j. The outer
fits are in turn the inner folds of the final model. Five folds therefore take 16 fits instead of 36.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from elute.core.typing import BoolArray, IntArray
from elute.data.schema import Target
from elute.model_selection.splitters import assign_group_folds, assign_row_folds, assign_within_group_folds
from elute.models.config import ModelConfig
from elute.models.ensemble.loading_constraint import LoadingConstraint
from elute.models.observations import Observations
from elute.models.training.schemes import ValidationScheme
from elute.preprocessing.encoder import Encoder

FOLD_COUNT = 5
# Heuristic: with this few observations, removing a fifth of them distorts the scores, so the folds are smaller.
SMALL_TABLE_MAX_OBSERVATIONS = 40
SMALL_TABLE_FOLD_COUNT = 8
# Groups count as nested if the majority of observations are in groups that have several formulations.
MIN_NESTED_FRACTION = 0.5


@dataclass(frozen=True, kw_only=True)
class PlannedFit:
    """One fit, identified by the observations that it excludes.

    Attributes
    ----------
    excluded_folds
        No fold for the final model, one for an outer fit, and two in ascending order for an inner fit.
    scheme
        The validation scheme whose folds these are, or None for the folds of whole groups.
    """

    excluded_folds: tuple[int, ...]
    scheme: ValidationScheme | None = None


FINAL_FIT = PlannedFit(excluded_folds=())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CrossValidationPlan:
    """The data, folds and fits of one target's cross-validation. `plan_cross_validation` makes one.

    Attributes
    ----------
    observations, target, config, seed
        What is fitted, and how.
    fold_index : ndarray of shape (observation_count,)
        Outer fold of each observation.
    scheme_fold_indices
        For each further validation scheme, the fold of each observation, or -1 if it is never held out.
    fits
        All fits. They are independent of each other.
    has_nested_groups
        Whether groups typically contain several formulations.
    has_descriptors
        Whether any feature other than the test conditions varies.
    loading_constraint
        If present, `target` is the encapsulation efficiency, measured or implied by loading.
    """

    observations: Observations
    target: Target
    config: ModelConfig
    seed: int
    fold_index: IntArray
    scheme_fold_indices: Mapping[ValidationScheme, IntArray]
    fits: tuple[PlannedFit, ...]
    has_nested_groups: bool
    has_descriptors: bool
    loading_constraint: LoadingConstraint | None

    @property
    def folds(self) -> range:
        """The numbers of the outer folds."""
        return range(self.fold_index.max() + 1)

    @property
    def prior_member_weights(self) -> Mapping[str, float]:
        """The weight of each ensemble member before validation, by name."""
        return self.config.get_member_weights(self.target.is_curve, self.observations.features.has_spectra)

    def select_training_observations(self, fit: PlannedFit) -> Observations:
        """Return the observations that `fit` and its tuning may learn from."""
        training = self._complete_observations(fit).select_rows(self._get_training_mask(fit))
        if fit.scheme is ValidationScheme.CONDITIONS_ONLY:
            return replace(training, features=training.features.without_formulation())
        return training

    def select_held_out_observations(self, fit: PlannedFit, fold: int) -> Observations:
        """Return the observations of `fold`, which is one of `fit.excluded_folds`."""
        return self._complete_observations(fit).select_rows(self._get_fold_index(fit) == fold)

    def locate_held_out_curve(self, curve_index: int) -> tuple[int, int]:
        """Return the outer fold of the curve `curve_index`, and its index among the curves of that fold."""
        row_curves = self.observations.curve_index
        fold = int(self.fold_index[row_curves == curve_index][0])
        return fold, int(np.searchsorted(np.unique(row_curves[self.fold_index == fold]), curve_index))

    def find_folds_with_mass_balance(self) -> BoolArray:
        """Return, for each outer fold, whether the observations outside it obey the mass balance."""
        constraint = self.loading_constraint
        if constraint is None:
            return np.zeros(len(self.folds), bool)
        return np.array(
            [constraint.is_consistent_with(self.observations, self.fold_index != fold) for fold in self.folds]
        )

    def _get_fold_index(self, fit: PlannedFit) -> IntArray:
        return self.fold_index if fit.scheme is None else self.scheme_fold_indices[fit.scheme]

    def _get_training_mask(self, fit: PlannedFit) -> BoolArray:
        return ~np.isin(self._get_fold_index(fit), fit.excluded_folds)

    def _complete_observations(self, fit: PlannedFit) -> Observations:
        """Return all observations, with efficiencies implied by the mass balance of the training rows of `fit`."""
        if self.loading_constraint is None:
            return self.observations
        _, observations = self.loading_constraint.refit_balance(self.observations, self._get_training_mask(fit))
        return observations


def plan_cross_validation(
    observations: Observations,
    target: Target,
    config: ModelConfig,
    seed: int,
    *,
    with_comparisons: bool = True,
    with_inner_fits: bool = True,
    fold_index: IntArray | None = None,
    loading_constraint: LoadingConstraint | None = None,
) -> CrossValidationPlan:
    """Assign the folds, and list the fits of one target. Nothing is fitted yet.

    Parameters
    ----------
    observations
        The observations of `target` after time zero.
    target, config, seed
        The target, the choice of estimators, and the seed of the folds and estimators.
    with_comparisons
        Whether to add the fits of the further validation schemes.
    with_inner_fits
        Whether to add the inner fits. Out-of-fold predictions need them; the final model does not.
    fold_index : ndarray of shape (observation_count,), optional
        Outer fold of each observation. By default, whole groups are assigned to folds.
    loading_constraint
        The constraint whose efficiency is `target`. Each fit chooses its convention from its training rows.

    Returns
    -------
    CrossValidationPlan
        The input of `run_cross_validations`.
    """
    group_index = observations.group_index[observations.curve_index]
    formulation_index = observations.formulation_index[observations.curve_index]
    if fold_index is None:
        is_small = len(observations) <= SMALL_TABLE_MAX_OBSERVATIONS
        fold_index = assign_group_folds(group_index, SMALL_TABLE_FOLD_COUNT if is_small else FOLD_COUNT, seed)
    within_group_folds = assign_within_group_folds(group_index, formulation_index, FOLD_COUNT, seed)

    features = observations.features
    is_varying = ~Encoder.fit(features).find_unused_columns(features)
    has_descriptors = bool((is_varying & ~features.is_condition).any()) or len(set(features.spectrum_index)) > 1

    scheme_fold_indices = {}
    if with_comparisons:
        scheme_fold_indices[ValidationScheme.KNOWN_GROUP] = within_group_folds
        scheme_fold_indices[ValidationScheme.SHUFFLED_ROWS] = assign_row_folds(len(observations), FOLD_COUNT, seed)
        if has_descriptors and (is_varying & features.is_condition).any():
            # A model interpolates between conditions, which the baseline cannot. That gain is not due to descriptors.
            scheme_fold_indices[ValidationScheme.CONDITIONS_ONLY] = fold_index

    return CrossValidationPlan(
        observations=observations,
        target=target,
        config=config,
        seed=seed,
        fold_index=fold_index,
        scheme_fold_indices=scheme_fold_indices,
        fits=_list_fits(int(fold_index.max()) + 1, scheme_fold_indices, with_inner_fits=with_inner_fits),
        has_nested_groups=bool((within_group_folds >= 0).mean() > MIN_NESTED_FRACTION),
        has_descriptors=has_descriptors,
        loading_constraint=loading_constraint,
    )


def _list_fits(
    fold_count: int, scheme_fold_indices: Mapping[ValidationScheme, IntArray], *, with_inner_fits: bool
) -> tuple[PlannedFit, ...]:
    fits = [FINAL_FIT]
    fits.extend(PlannedFit(excluded_folds=(fold,)) for fold in range(fold_count))
    if with_inner_fits:
        fits.extend(PlannedFit(excluded_folds=pair) for pair in combinations(range(fold_count), 2))
    for scheme, fold_index in scheme_fold_indices.items():
        scheme_folds = np.unique(fold_index[fold_index >= 0]).tolist()
        fits.extend(PlannedFit(excluded_folds=(fold,), scheme=scheme) for fold in scheme_folds)
    return tuple(fits)
