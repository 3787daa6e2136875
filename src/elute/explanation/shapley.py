"""Interventional Shapley values of any prediction function: absent groups take the values of background rows."""

from collections.abc import Callable
from functools import partial
from math import factorial
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.explanation.feature_groups import FeatureGroups
from elute.preprocessing.features import Features
from elute.runtime.parallel import run_jobs

PredictFunction = Callable[[Features], FloatArray]

# With this many groups, enumerating all coalitions costs about four times as much as sampling one permutation.
MAX_EXACT_GROUPS = 6
# With this many, it costs no more than sampling.
MAX_CHEAP_EXACT_GROUPS = 3
# Coalitions in one parallel job, and rows in one call of the prediction function. Both bound memory.
COALITION_BATCH_SIZE = 12_000
PREDICTION_BATCH_SIZE = 2_000


class ShapleyValues(NamedTuple):
    """`values` has the shape (row_count, group_count). `base_value` plus a row of it is that row's prediction."""

    values: FloatArray
    base_value: float


def compute_shapley_values(
    predict: PredictFunction,
    groups: FeatureGroups,
    rows: Features,
    background: Features,
    seed: int,
    permutation_count: int = 1,
    max_exact_groups: int = MAX_EXACT_GROUPS,
) -> ShapleyValues:
    """Attribute the prediction for each of `rows` to the feature `groups`.

    Parameters
    ----------
    predict
        Returns one prediction for each row of its argument.
    groups
        The players.
    rows, background
        The rows to explain, and those that supply the values of absent groups.
    seed
        Seed of the permutations.
    permutation_count
        Random permutations for each pair of a row and a background row. Each is also used in reverse (antithetic
        sampling), which is exact for interactions of two groups.
    max_exact_groups
        Up to this many groups, all coalitions are enumerated instead.
    """
    group_count = len(groups)
    is_exact = group_count <= max_exact_groups
    coalition_count = 2**group_count if is_exact else 2 * permutation_count * (group_count + 1)
    batch_count = min(len(rows), 1 + len(rows) * len(background) * coalition_count // COALITION_BATCH_SIZE)

    def explain_batch(row_indices: np.ndarray) -> FloatArray:
        paired_rows = rows.select_rows(np.repeat(row_indices, len(background)))
        paired_background = background.select_rows(np.tile(np.arange(len(background)), len(row_indices)))
        evaluate = partial(_evaluate_coalitions, predict, groups, paired_rows, paired_background)
        if is_exact:
            pair_values = _enumerate_coalitions(evaluate, len(paired_rows), group_count)
        else:
            rng = np.random.default_rng([seed, row_indices[0]])
            ranks = rng.random((len(paired_rows), permutation_count, group_count)).argsort(axis=2)
            pair_values = _average_marginal_contributions(evaluate, ranks)
        return pair_values.reshape(len(row_indices), len(background), group_count).mean(axis=1)

    jobs = [partial(explain_batch, batch) for batch in np.array_split(np.arange(len(rows)), batch_count)]
    return ShapleyValues(values=np.vstack(run_jobs(jobs)), base_value=float(predict(background).mean()))


def _enumerate_coalitions(evaluate: Callable[[BoolArray], FloatArray], pair_count: int, group_count: int) -> FloatArray:
    """Return exact Shapley values of shape (pair_count, group_count), from all 2**group_count coalitions."""
    coalitions = (np.arange(2**group_count)[:, None] >> np.arange(group_count)) % 2 == 1
    size_weights = [
        factorial(size) * factorial(group_count - size - 1) / factorial(group_count) for size in range(group_count)
    ]
    # The last entry is read only for the empty and the full coalition, and discarded by `np.where`.
    weights = np.array([*size_weights, 0.0])
    sizes = coalitions.sum(axis=1, keepdims=True)
    predictions = evaluate(np.broadcast_to(coalitions, (pair_count, *coalitions.shape)))
    return predictions @ np.where(coalitions, weights[sizes - 1], -weights[sizes])


def _average_marginal_contributions(evaluate: Callable[[BoolArray], FloatArray], ranks: np.ndarray) -> FloatArray:
    """Return each group's mean marginal contribution along the permutations in `ranks`, and along their reverses.

    `ranks` has the shape (pair_count, permutation_count, group_count), and holds the step at which each group joins.
    """
    pair_count, _, group_count = ranks.shape
    ranks = np.concatenate([ranks, group_count - 1 - ranks], axis=1)
    coalitions = ranks[:, :, None] < np.arange(group_count + 1)[:, None]
    predictions = evaluate(coalitions.reshape(pair_count, -1, group_count)).reshape(coalitions.shape[:3])
    return np.take_along_axis(np.diff(predictions, axis=2), ranks, axis=2).mean(axis=1)


def _evaluate_coalitions(
    predict: PredictFunction, groups: FeatureGroups, rows: Features, background: Features, coalitions: BoolArray
) -> FloatArray:
    """Return the prediction for each pair and coalition; `coalitions` has the axes pair, coalition and group.

    Coalitions of a pair that differ only in groups where its two rows are equal are predicted once.
    """
    pair_index = np.repeat(np.arange(len(rows)), coalitions.shape[1])
    effective_coalitions = coalitions & groups.find_differences(rows, background)[:, None]
    effective_coalitions = effective_coalitions.reshape(len(pair_index), -1)
    # Viewing each row of bytes as one opaque value is much faster than `np.unique` along an axis.
    pair_bytes = pair_index.astype(np.int32)[:, None].view(np.uint8)
    key_bytes = np.hstack([pair_bytes, np.packbits(effective_coalitions, axis=1)])
    keys = key_bytes.view(f"V{key_bytes.shape[1]}").ravel()
    _, distinct_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    predictions = []
    for batch in np.array_split(distinct_rows, 1 + len(distinct_rows) // PREDICTION_BATCH_SIZE):
        pairs = pair_index[batch]
        mixed = groups.mix_rows(rows.select_rows(pairs), background.select_rows(pairs), effective_coalitions[batch])
        predictions.append(predict(mixed))
    return np.concatenate(predictions)[inverse].reshape(coalitions.shape[:2])
