"""Stacking weights of the ensemble members, and shrinkage of the ensemble towards a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import compute_group_weights, factorize_sorted
from elute.core.typing import FloatArray, IntArray
from elute.models.ensemble.member_predictions import FoldPredictions, MemberPredictions

# Bounds the size of the matrix of losses, which has a row for each candidate and a column for each observation.
MAX_OBSERVATION_COUNT = 4_000
# Candidate weights are multiples of 1 / 8. Averaging over the bootstrap gives a finer resolution.
SIMPLEX_STEP_COUNT = 8
BOOTSTRAP_RESAMPLE_COUNT = 200
# Heuristic: coefficient of the L1 distance from the prior weights, before division by sqrt(group_count).
PRIOR_PENALTY = 0.25
# A query nearer to the training data than this quantile of the held-out distances is taken to be of a known group.
SHRINKAGE_DISTANCE_QUANTILE = 0.05

# Heuristics for the sign-flip statistic z. The ensemble weight starts to rise at z = Z_THRESHOLD_NUMERATOR /
# group_count, because a few groups can all improve by chance, but at MAX_Z_THRESHOLD at the latest. From that
# threshold, it reaches 1 at FULL_WEIGHT_Z; from a lower one, correspondingly earlier.
Z_THRESHOLD_NUMERATOR = 15.0
MAX_Z_THRESHOLD = 1.5
FULL_WEIGHT_Z = 2.2
# z cannot exceed sqrt(group_count). With few groups, this fraction of that maximum counts as FULL_WEIGHT_Z.
ATTAINABLE_Z_FRACTION = 0.7
# Improvements below this fraction of the baseline's absolute error are negligible, however consistent they are.
NEGLIGIBLE_IMPROVEMENT_FRACTION = 1e-3
# Heuristic: the relative reductions in RMSE at which the ensemble weight starts to rise, and reaches 1.
RMSE_REDUCTION_RANGE = (0.08, 0.25)
# Keeps logarithms and ratios finite when all residuals are zero.
MIN_LOSS = 1e-300


@dataclass(frozen=True, kw_only=True)
class EnsembleWeights:
    """The weights of the prediction w * (member_weights @ members) + (1 - w) * baseline.

    w is `ensemble_weight` for a new group. It rises linearly to 1 as the distance to the training data falls from
    `shrinkage_distance` to zero, because features can be informative within a known group even if they are not
    between groups.

    Attributes
    ----------
    member_weights : ndarray of shape (member_count,)
        Non-negative weights that sum to 1.
    baseline_index
        Index into `MemberPredictions.baseline_predictions`, or None for no shrinkage.
    ensemble_weight
        Weight of the members against the baseline, from 0 to 1.
    shrinkage_distance
        Nearest-neighbor distance below which shrinkage decreases, or 0 if shrinkage does not depend on distance.
    """

    member_weights: FloatArray
    baseline_index: int | None
    ensemble_weight: float
    shrinkage_distance: float

    @classmethod
    def fit(
        cls,
        folds: Sequence[FoldPredictions],
        prior_weights: FloatArray,
        *,
        allow_shrinkage: bool,
        has_nested_groups: bool,
    ) -> "EnsembleWeights":
        """Fit the weights to held-out predictions.

        Parameters
        ----------
        folds
            Member predictions of held-out groups.
        prior_weights : ndarray of shape (member_count,)
            Weights towards which the result is regularized.
        allow_shrinkage
            Whether the ensemble may be shrunk towards the baseline with the lowest absolute error.
        has_nested_groups
            Whether groups typically contain several formulations, so that a query can belong to a known group.
        """
        all_values = np.concatenate([fold.value for fold in folds])
        rows = select_evenly_spaced_indices(len(all_values), MAX_OBSERVATION_COUNT)
        observed = all_values[rows]
        group_index = factorize_sorted(np.concatenate([fold.group_index for fold in folds])[rows])
        sample_weights = compute_group_weights(group_index)
        member_values = np.hstack([fold.interpolate_stack(fold.predictions.member_values) for fold in folds])
        member_weights = _fit_member_weights(
            member_values[:, rows] - observed, group_index, sample_weights, prior_weights
        )
        weights = cls(member_weights=member_weights, baseline_index=None, ensemble_weight=1.0, shrinkage_distance=0.0)
        if not allow_shrinkage:
            return weights

        baseline_values = np.hstack([fold.interpolate_stack(fold.predictions.baseline_predictions) for fold in folds])
        baseline_errors = baseline_values[:, rows] - observed
        baseline_index = int((np.abs(baseline_errors) @ sample_weights).argmin())
        weights = replace(weights, baseline_index=baseline_index)
        ensemble_values = np.concatenate(
            [fold.interpolate_values(weights.combine_predictions(fold.predictions)) for fold in folds]
        )
        ensemble_weight = _compute_ensemble_weight(
            ensemble_values[rows] - observed, baseline_errors[baseline_index], group_index, sample_weights
        )
        distances = np.concatenate([fold.predictions.nearest_neighbor_distance for fold in folds])
        shrinkage_distance = float(np.quantile(distances, SHRINKAGE_DISTANCE_QUANTILE)) if has_nested_groups else 0.0
        return replace(weights, ensemble_weight=ensemble_weight, shrinkage_distance=shrinkage_distance)

    def combine_predictions(self, predictions: MemberPredictions) -> FloatArray:
        """Combine `predictions` into values within the target's bounds, of shape (curve_count, node_count)."""
        combined = np.tensordot(self.member_weights, predictions.member_values, 1)
        if self.baseline_index is not None:
            distance_factor: FloatArray | float = 1.0
            if self.shrinkage_distance:
                distance_factor = np.minimum(predictions.nearest_neighbor_distance / self.shrinkage_distance, 1)
            # Trees assign an unseen category to an arbitrary branch, so such categories reduce the ensemble's weight.
            category_factor = 1 - predictions.unseen_category_fraction**2
            ensemble_weights = (1 - (1 - self.ensemble_weight) * distance_factor) * category_factor
            baseline = predictions.baseline_predictions[self.baseline_index]
            combined += (1 - ensemble_weights[:, None]) * (baseline - combined)
        return predictions.grid.transform.clip_to_bounds(combined)


def _fit_member_weights(
    member_errors: FloatArray, group_index: IntArray, sample_weights: FloatArray, prior_weights: FloatArray
) -> FloatArray:
    """Average the optimal weights over Bayesian bootstrap resamples of the groups (Rubin, 1981).

    In each resample, the optimum minimizes the logarithm of the absolute error plus an L1 penalty on the distance from
    `prior_weights`. On a few dozen groups, a single optimum has a high variance, which the average reduces.
    `member_errors` has the shape (member_count, observation_count).
    """
    group_count = group_index.max() + 1
    candidates = np.vstack([prior_weights, _build_simplex_grid(len(prior_weights))])
    sort_order = np.argsort(group_index, kind="stable")
    absolute_errors = np.abs(candidates @ (sample_weights * member_errors)[:, sort_order])
    group_starts = np.searchsorted(group_index[sort_order], np.arange(group_count))
    group_losses = np.add.reduceat(absolute_errors, group_starts, axis=1)
    # Exponential variates are unnormalized Dirichlet weights. Their sum does not affect the optimum.
    bootstrap_weights = np.random.default_rng(0).exponential(size=(group_count, BOOTSTRAP_RESAMPLE_COUNT))
    log_losses = np.log(group_losses @ bootstrap_weights + MIN_LOSS)
    penalties = PRIOR_PENALTY / np.sqrt(group_count) * np.abs(candidates - prior_weights).sum(axis=1)
    return candidates[(log_losses.T + penalties).argmin(axis=1)].mean(axis=0)


def _build_simplex_grid(member_count: int) -> FloatArray:
    """List, as rows, all vectors of `member_count` multiples of 1 / SIMPLEX_STEP_COUNT that sum to 1."""
    allocations = combinations_with_replacement(range(member_count), SIMPLEX_STEP_COUNT)
    step_counts = [np.bincount(allocation, minlength=member_count) for allocation in allocations]
    return np.array(step_counts) / SIMPLEX_STEP_COUNT


def _compute_ensemble_weight(
    ensemble_errors: FloatArray, baseline_errors: FloatArray, group_index: IntArray, sample_weights: FloatArray
) -> float:
    """Compute the weight of the ensemble against the baseline, as the larger of two criteria from 0 to 1.

    The first is the significance, across groups, of the improvement from `baseline_errors` to their midpoint with
    `ensemble_errors`. The second is the reduction in RMSE: if only a few groups differ from the rest, no test across
    groups can detect even a large improvement.
    """
    improvements = np.abs(baseline_errors) - np.abs(ensemble_errors + baseline_errors) / 2
    group_improvements = np.bincount(group_index, sample_weights * improvements)
    group_count = len(group_improvements)
    negligible_improvement = NEGLIGIBLE_IMPROVEMENT_FRACTION * sample_weights @ np.abs(baseline_errors) + MIN_LOSS
    # Under random sign flips of the groups, the standard deviation of the sum is the Euclidean norm.
    z_score = group_improvements.sum() / max(np.linalg.norm(group_improvements), negligible_improvement)
    small_sample_factor = min(1.0, ATTAINABLE_Z_FRACTION * np.sqrt(group_count) / FULL_WEIGHT_Z)
    z_threshold = min(Z_THRESHOLD_NUMERATOR / group_count, MAX_Z_THRESHOLD)
    z_range = (z_threshold, z_threshold + FULL_WEIGHT_Z - MAX_Z_THRESHOLD)
    significance_weight = np.interp(z_score / small_sample_factor, z_range, (0, 1))

    ensemble_squared_error = sample_weights @ ensemble_errors**2 + MIN_LOSS
    baseline_squared_error = sample_weights @ baseline_errors**2 + MIN_LOSS
    rmse_reduction = 1 - np.sqrt(ensemble_squared_error / baseline_squared_error)
    effect_size_weight = np.interp(rmse_reduction, RMSE_REDUCTION_RANGE, (0, 1))
    return float(max(significance_weight, effect_size_weight))
