"""Fitted regressors as plain arrays, which predict with NumPy alone."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.estimators.trees import TreeEnsemble
from elute.numerics.distances import compute_squared_distances, split_into_batches
from elute.numerics.kernels import compute_squared_exponential_kernel


class Predictor(Protocol):
    """A fitted regressor. To be saved, it must be a dataclass with a codec."""

    def predict(self, features: FloatArray, /) -> FloatArray:
        """Predict one value for each row of `features`, which has shape (row_count, feature_count)."""


@dataclass(frozen=True, kw_only=True)
class KernelPredictor:
    """A constant plus squared-exponential kernels: the mean of a Gaussian process, or a support-vector fit.

    Attributes
    ----------
    centers
        Center of each kernel, with shape (center_count, feature_count).
    dual_coefficients
        Coefficient of each kernel, with shape (center_count,).
    length_scales
        One length scale, or one for each feature.
    intercept
        The constant.
    """

    centers: FloatArray
    dual_coefficients: FloatArray
    length_scales: FloatArray
    intercept: float

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        scaled_centers = self.centers / self.length_scales
        kernel_sums = [
            compute_squared_exponential_kernel(batch, scaled_centers) @ self.dual_coefficients
            for batch in split_into_batches(features / self.length_scales, len(scaled_centers))
        ]
        return self.intercept + np.concatenate(kernel_sums)


@dataclass(frozen=True, kw_only=True)
class NearestNeighborsPredictor:
    """The weighted mean of the targets of the nearest training rows.

    Attributes
    ----------
    training_features
        Shape (training_count, feature_count).
    training_targets
        Shape (training_count,).
    training_weights
        Shape (training_count,), or None if the weights are equal.
    neighbor_count
        Number of rows to average.
    """

    training_features: FloatArray
    training_targets: FloatArray
    training_weights: FloatArray | None
    neighbor_count: int

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        batches = split_into_batches(features, len(self.training_features))
        neighbor_indices = np.concatenate([self._find_neighbors(batch) for batch in batches])
        neighbor_targets = self.training_targets[neighbor_indices]
        if self.training_weights is None:
            return neighbor_targets.mean(axis=1)
        return np.average(neighbor_targets, axis=1, weights=self.training_weights[neighbor_indices])

    def _find_neighbors(self, features: FloatArray) -> IntArray:
        squared_distances = compute_squared_distances(features, self.training_features)
        return np.argpartition(squared_distances, self.neighbor_count - 1, axis=1)[:, : self.neighbor_count]


@dataclass(frozen=True, kw_only=True)
class MLPPredictor:
    """A multilayer perceptron of rectified linear units, with a linear output.

    Attributes
    ----------
    weights
        A matrix of shape (input_count, output_count) for each layer.
    biases
        A vector of shape (output_count,) for each layer.
    """

    weights: tuple[FloatArray, ...]
    biases: tuple[FloatArray, ...]

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        activations = features
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            activations = np.maximum(activations @ weights + bias, 0)
        return (activations @ self.weights[-1] + self.biases[-1])[:, 0]


@dataclass(frozen=True, kw_only=True)
class QuadraticPredictor:
    """A polynomial of degree at most two.

    Attributes
    ----------
    intercept
        The constant term.
    linear_coefficients
        Shape (feature_count,).
    quadratic_columns
        Indices of the features that have second-order terms. Empty for a linear model.
    quadratic_coefficients
        Upper triangular matrix of the coefficients of the products of those features.
    """

    intercept: float
    linear_coefficients: FloatArray
    quadratic_columns: IntArray
    quadratic_coefficients: FloatArray

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        quadratic_features = features[:, self.quadratic_columns]
        quadratic_terms = ((quadratic_features @ self.quadratic_coefficients) * quadratic_features).sum(axis=1)
        return self.intercept + features @ self.linear_coefficients + quadratic_terms


@dataclass(frozen=True, kw_only=True)
class GradientBoostingPredictor:
    """Gradient-boosted trees: `intercept` plus the sum of `trees`."""

    trees: TreeEnsemble
    intercept: float

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        return self.intercept + self.trees.predict_per_tree(features).sum(axis=1, dtype=float)


@dataclass(frozen=True, kw_only=True)
class AdaBoostPredictor:
    """AdaBoost.R2: the median of `trees`, weighted by `tree_weights`."""

    trees: TreeEnsemble
    tree_weights: FloatArray

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        return compute_weighted_medians(self.trees.predict_per_tree(features).astype(float), self.tree_weights)


def compute_weighted_medians(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Compute the median of each row of `values`, whose columns have `weights`.

    NumPy's weighted quantile is not used, because it loops over the rows in Python.
    """
    order = values.argsort(axis=1)
    cumulative_weights = weights[order].cumsum(axis=1)
    median_ranks = (cumulative_weights >= cumulative_weights[:, -1:] / 2).argmax(axis=1)
    row_indices = np.arange(len(values))
    return values[row_indices, order[row_indices, median_ranks]]
