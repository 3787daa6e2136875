"""Regression trees as plain arrays, and the growing of a forest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

# Number of (row, tree) pairs traversed together. Larger arrays no longer fit in the CPU cache.
TRAVERSAL_BATCH_SIZE = 60_000
# Removing finished traversals costs more than descending one level, so it is done once in this many levels.
LEVELS_PER_COMPACTION = 4
# On so few rows, scikit-learn's validation of sample weights takes twice as long as growing a tree, so rows are
# repeated instead of weighted.
MAX_REPEATED_ROW_COUNT = 60
# Repeating rows in proportion to more unequal weights would use too much memory.
MAX_REPEATED_WEIGHT_RATIO = 1_000
# Expected number of rows that one tree is fitted to, at most. It bounds the training time and the file size.
MAX_ROWS_PER_TREE = 6_000


class TreeArrays(NamedTuple):
    """One tree, with an element for each node. A leaf has the children -1. A row goes left if <= the threshold."""

    left_children: IntArray
    right_children: IntArray
    split_features: IntArray
    thresholds: FloatArray
    values: FloatArray


@dataclass(frozen=True, kw_only=True)
class TreeEnsemble:
    """Regression trees whose nodes are concatenated.

    Attributes
    ----------
    roots
        Index of each tree's root node.
    children
        Left and right child of each node, with shape (node_count, 2). A leaf is its own child.
    split_features
        Index of the feature that each node tests.
    threshold_or_value
        The prediction of a leaf, or the threshold of a split. A row goes right if its feature exceeds the threshold.
    """

    roots: IntArray
    children: IntArray
    split_features: IntArray
    threshold_or_value: FloatArray

    def __post_init__(self) -> None:
        # A cycle in a damaged file would make the traversal loop forever.
        node_indices = np.arange(len(self.threshold_or_value))[:, None]
        is_valid_split = ((self.children > node_indices) & (self.children < len(node_indices))).all(axis=1)
        is_leaf = (self.children == node_indices).all(axis=1)
        if not (is_valid_split | is_leaf).all():
            raise ValueError("a tree's branches do not lead to its leaves")

    @classmethod
    def from_arrays(cls, trees: Sequence[TreeArrays]) -> "TreeEnsemble":
        """Concatenate `trees`."""
        node_counts = [len(tree.values) for tree in trees]
        roots = np.cumsum([0, *node_counts[:-1]])
        nodes = TreeArrays(*(np.concatenate(arrays) for arrays in zip(*trees, strict=True)))
        is_leaf = nodes.left_children < 0
        children = np.stack([nodes.left_children, nodes.right_children], axis=1)
        children = children + np.repeat(roots, node_counts)[:, None]
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        # Rounding down keeps every single-precision feature on its side of the threshold.
        thresholds = nodes.thresholds.astype(np.float32)
        thresholds = np.where(thresholds > nodes.thresholds, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
        return cls(
            roots=roots,
            children=children.astype(np.int32),
            split_features=np.where(is_leaf, 0, nodes.split_features).astype(np.int32),
            threshold_or_value=np.where(is_leaf, nodes.values.astype(np.float32), thresholds),
        )

    @classmethod
    def from_sklearn(cls, estimators: Sequence["DecisionTreeRegressor"]) -> "TreeEnsemble":
        """Concatenate the trees of the fitted scikit-learn `estimators`."""
        trees = [
            TreeArrays(
                left_children=tree.children_left,
                right_children=tree.children_right,
                split_features=tree.feature,
                thresholds=tree.threshold,
                values=tree.value[:, 0, 0],
            )
            for tree in (estimator.tree_ for estimator in estimators)
        ]
        return cls.from_arrays(trees)

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict the mean of the trees for each row of `features`."""
        return self.predict_per_tree(features).mean(axis=1, dtype=float)

    def predict_per_tree(self, features: FloatArray) -> FloatArray:
        """Predict each row of `features` with each tree. The result has shape (row_count, tree_count)."""
        row_count, feature_count = features.shape
        flat_features = np.ascontiguousarray(features, np.float32).ravel()
        predictions = np.empty((len(self.roots), row_count), np.float32)
        row_batch_size = min(max(row_count, 1), TRAVERSAL_BATCH_SIZE)
        tree_batch_size = TRAVERSAL_BATCH_SIZE // row_batch_size
        for first_row in range(0, row_count, row_batch_size):
            row_stop = min(first_row + row_batch_size, row_count)
            row_offsets = np.arange(first_row, row_stop) * feature_count
            for first_tree in range(0, len(self.roots), tree_batch_size):
                tree_batch = slice(first_tree, first_tree + tree_batch_size)
                roots = self.roots[tree_batch]
                leaves = self._find_leaves(
                    flat_features, np.tile(row_offsets, len(roots)), np.repeat(roots, len(row_offsets))
                )
                predictions[tree_batch, first_row:row_stop] = self.threshold_or_value[leaves].reshape(len(roots), -1)
        return predictions.T

    def _find_leaves(self, flat_features: FloatArray, row_offsets: IntArray, nodes: IntArray) -> IntArray:
        """Descend from each of `nodes` to a leaf, for the row that starts at its offset in `flat_features`."""
        flat_children = self.children.ravel()
        leaves = nodes.copy()
        pair_indices = np.arange(len(nodes))
        while len(nodes):
            for _ in range(LEVELS_PER_COMPACTION):
                feature_values = flat_features.take(row_offsets + self.split_features.take(nodes))
                goes_right = feature_values > self.threshold_or_value.take(nodes)
                nodes = flat_children.take(2 * nodes + goes_right)
            leaves[pair_indices] = nodes
            unfinished = np.flatnonzero(flat_children.take(2 * nodes) != nodes)
            nodes = nodes.take(unfinished)
            row_offsets = row_offsets.take(unfinished)
            pair_indices = pair_indices.take(unfinished)
        return leaves


def fit_forest(
    features: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    seed: int,
    *,
    bagged_tree_count: int,
    extra_tree_count: int,
    max_features: float | str,
    min_samples_leaf: int,
) -> TreeEnsemble:
    """Grow a forest of bagged trees and extremely randomized trees, whose errors partly cancel.

    The trees are grown one by one, because on small tables scikit-learn's forests spend most of their time validating
    their inputs.

    Parameters
    ----------
    features, targets, weights
        Features of shape (row_count, feature_count), and each row's target and positive weight.
    seed
        Seed of the resampling and the splits.
    bagged_tree_count, extra_tree_count
        Numbers of trees with the best splits on a Poisson bootstrap sample, and with random splits.
    max_features, min_samples_leaf
        As for `sklearn.tree.DecisionTreeRegressor`.

    Returns
    -------
    TreeEnsemble
        The bagged trees, then the extremely randomized ones.
    """
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

    rng = np.random.default_rng(seed)
    split_rng = np.random.RandomState(rng.integers(2**32))
    features = np.asfortranarray(features, np.float32)
    row_count = len(targets)
    sampling_rate = min(1.0, MAX_ROWS_PER_TREE / row_count)
    weight_ratios = weights / weights.min()
    repeats_rows = (
        row_count <= MAX_REPEATED_ROW_COUNT
        and min_samples_leaf == 1
        and weight_ratios.max() <= MAX_REPEATED_WEIGHT_RATIO
    )
    trees = []
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for tree_index in range(bagged_tree_count + extra_tree_count):
            is_bagged = tree_index < bagged_tree_count
            draw_counts = rng.poisson(sampling_rate, row_count) if is_bagged else rng.random(row_count) < sampling_rate
            if not draw_counts.any():
                draw_counts = np.ones(row_count, int)
            tree_class = DecisionTreeRegressor if is_bagged else ExtraTreeRegressor
            tree = tree_class(max_features=max_features, min_samples_leaf=min_samples_leaf, random_state=split_rng)
            if repeats_rows:
                row_indices = np.repeat(np.arange(row_count), draw_counts * np.rint(weight_ratios).astype(int))
                tree.fit(features[row_indices], targets[row_indices], check_input=False)
            else:
                tree.fit(features, targets, weights * draw_counts, check_input=False)
            trees.append(tree)
    return TreeEnsemble.from_sklearn(trees)
