"""The base class of Elute's scikit-learn regressors."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from elute.core.typing import FloatArray
from elute.estimators.predictors import Predictor
from elute.estimators.training_rows import TrainingRows

# Exclusive upper bound of a drawn seed: the range that NumPy, scikit-learn and XGBoost all accept.
SEED_LIMIT = 2**31 - 1


class Regressor(RegressorMixin, BaseEstimator, ABC):
    """A regressor whose fitted state is a predictor that needs only NumPy.

    A subclass stores its hyperparameters in ``__init__``, and implements `fit_predictor`. Training calls that method
    directly, because on a small table scikit-learn's validation of the inputs takes longer than many fits.

    Attributes
    ----------
    predictor_
        The fitted predictor.
    n_features_in_
        Number of features seen by `fit`.
    """

    predictor_: Predictor

    @abstractmethod
    def fit_predictor(self, rows: TrainingRows) -> Predictor:
        """Fit to the validated `rows`, and return the predictor."""

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the regressor.

        Parameters
        ----------
        X
            Standardized features, with shape (row_count, feature_count).
        y
            Targets, with shape (row_count,).
        sample_weight
            Non-negative weight of each row. Rows of weight zero are dropped. By default, the weights are equal.
        groups
            Label of each row's group, for regressors that cross-validate internally. By default, each row is a group.

        Returns
        -------
        Regressor
            This regressor.
        """
        rows = self._validate_training_rows(X, y, sample_weight, groups)
        self.predictor_ = self.fit_predictor(rows[rows.weights > 0])
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """Predict the target for each row of `X`, which has shape (row_count, feature_count)."""
        features = self._validate_query_features(X)
        return self.predictor_.predict(features)

    def export_predictor(self) -> Predictor:
        """Return the fitted predictor, which a model file can hold."""
        check_is_fitted(self)
        return self.predictor_

    def resolve_seed(self) -> int:
        """Return the parameter ``random_state`` if it is an integer, and otherwise draw a seed from it."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(SEED_LIMIT))

    def _validate_training_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> TrainingRows:
        """Validate the arguments of `fit`, record the feature count and names, and return the rows."""
        features, targets = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_all_finite=self._get_finiteness_requirement()
        )
        weights = _validate_sample_weight(sample_weight, len(targets))
        group_labels = np.arange(len(targets)) if groups is None else np.asarray(groups)
        check_consistent_length(targets, group_labels)
        _, group_index = np.unique(group_labels, return_inverse=True)
        return TrainingRows(features=features, targets=targets.astype(float), weights=weights, group_index=group_index)

    def _validate_query_features(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False, ensure_all_finite=self._get_finiteness_requirement())

    def _get_finiteness_requirement(self) -> Literal["allow-nan", True]:
        return "allow-nan" if get_tags(self).input_tags.allow_nan else True


def _validate_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> FloatArray:
    """Return `sample_weight` as an array of `row_count` weights, or raise `ValueError`."""
    if sample_weight is None:
        return np.ones(row_count)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight must have the shape {(row_count,)}; got {weights.shape}.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must be non-negative, and the weights must not all be zero.")
    return weights
