"""Imputation, scaling and one-hot encoding of features, learned from training rows only."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray, StringArray
from elute.preprocessing.features import Features
from elute.preprocessing.imputer import Imputer
from elute.preprocessing.projection import SpectralFeatureConfig, SpectralProjection

# Bounds the width of the matrix. Rarer categories of a feature get no indicator column.
MAX_CATEGORY_COUNT = 100
# Standardized values are clipped this far beyond the training extreme, so that an outlier cannot overflow a model.
CLIP_MARGIN = 6.0
# Encoded distance between the two values of a binary column. Standardization would give a rare category the largest
# distances of all; this is a little below the 2 that a balanced column would get.
BINARY_COLUMN_RANGE = 1.5
# A transformation does not change the skewness of two levels, apart from rounding.
SKEWNESS_TOLERANCE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """Transforms features into a standardized matrix without missing values or constant columns.

    Its columns are the numeric features, the category indicators, and then the projection of the spectra.

    Attributes
    ----------
    numeric_columns
        Indices of the numeric features that varied in training.
    medians
        Training median of every numeric feature, or NaN if it was empty.
    asinh_scale
        For each of `numeric_columns`, the s in asinh(x / s), which is logarithmic above s and defined at zero.
        Zero leaves the feature linear.
    imputer
        Fills missing values after that transform.
    indicator_columns, indicator_categories
        For each indicator, the index of its categorical feature, and its category.
    center, scale, clip_limit
        The numeric and indicator columns become (x - center) / scale, clipped to ±`clip_limit`.
    projection
        None if the spectra are absent, constant or unused.
    """

    numeric_columns: IntArray
    medians: FloatArray
    asinh_scale: FloatArray
    imputer: Imputer
    indicator_columns: IntArray
    indicator_categories: StringArray
    center: FloatArray
    scale: FloatArray
    clip_limit: float
    projection: SpectralProjection | None = None

    @classmethod
    def fit(
        cls,
        features: Features,
        use_asinh: bool = True,
        spectral_config: SpectralFeatureConfig | None = None,
        targets: tuple[IntArray, FloatArray] | None = None,
        choose_asinh_scale: Callable[[FloatArray], float] | None = None,
    ) -> "Encoder":
        """Fit to the training `features`.

        Parameters
        ----------
        features
            The training rows.
        use_asinh
            Whether to apply the asinh transform to the numeric features.
        spectral_config
            How to project the spectra. If None, they are unused.
        targets
            For the selection of bands: each observation's row in `features`, and its target value.
        choose_asinh_scale
            Returns `asinh_scale` for the values of one feature. By default, a positive feature is nearly logarithmic.
        """
        observed_values = [column[~np.isnan(column)] for column in features.numeric.T]
        numeric_columns = np.array(
            [index for index, values in enumerate(observed_values) if len(np.unique(values)) > 1], int
        )
        asinh_scale = np.zeros(len(numeric_columns))
        if use_asinh:
            choose_scale = choose_asinh_scale or _choose_asinh_scale
            asinh_scale = np.array([choose_scale(observed_values[index]) for index in numeric_columns])
        indicators = [
            (index, category)
            for index, column in enumerate(features.categorical.T)
            for category in _find_frequent_categories(column)
        ]
        unscaled_encoder = cls(
            numeric_columns=numeric_columns,
            medians=np.array([np.median(values) if len(values) else np.nan for values in observed_values]),
            asinh_scale=asinh_scale,
            imputer=Imputer.fit(_apply_asinh(features.numeric[:, numeric_columns], asinh_scale)),
            indicator_columns=np.array([index for index, _ in indicators], int),
            indicator_categories=np.array([category for _, category in indicators], str),
            center=np.zeros(1),
            scale=np.ones(1),
            clip_limit=np.inf,
        )
        unscaled = unscaled_encoder._encode_columns(features)
        center = unscaled.mean(axis=0)
        is_binary = ((unscaled == unscaled.min(axis=0)) | (unscaled == unscaled.max(axis=0))).all(axis=0)
        scale = np.where(is_binary, np.ptp(unscaled, axis=0) / BINARY_COLUMN_RANGE, unscaled.std(axis=0))
        return replace(
            unscaled_encoder,
            center=center,
            scale=scale,
            clip_limit=float(np.abs((unscaled - center) / scale).max(initial=0)) + CLIP_MARGIN,
            projection=SpectralProjection.fit(features, spectral_config, targets) if spectral_config else None,
        )

    def transform(self, features: Features) -> FloatArray:
        """Return the encoded matrix of `features`; a single column of zeros if no feature varied in training."""
        standardized = (self._encode_columns(features) - self.center) / self.scale
        encoded = np.clip(standardized, -self.clip_limit, self.clip_limit)
        if self.projection is not None:
            encoded = np.hstack([encoded, self.projection.transform(features)])
        return encoded if encoded.shape[1] else np.zeros((len(features), 1))

    def impute_quantities(self, features: Features) -> FloatArray:
        """Return `Features.extract_quantities` with missing values imputed. A quantity that training lacked is NaN."""
        imputed = self._impute_numeric(features)
        uses_asinh = self.asinh_scale > 0
        estimates = np.tile(self.medians, (len(features), 1))
        # Linear columns are zeroed before sinh, which would overflow on them.
        estimates[:, self.numeric_columns] = np.where(
            uses_asinh, self.asinh_scale * np.sinh(imputed * uses_asinh), imputed
        )
        needs_estimate = np.isnan(features.numeric) | np.isnan(self.medians)
        return features.extract_quantities(np.where(needs_estimate, estimates, features.numeric))

    def compute_unseen_fraction(self, features: Features) -> FloatArray:
        """Return, for each row, the fraction of the used formulation features that hold an unknown category."""
        used_columns = np.unique(self.get_source_columns(features))
        used_columns = used_columns[~features.is_condition[used_columns]]
        numeric_count = features.numeric.shape[1]
        unseen_counts = np.zeros(len(features))
        for index in used_columns[used_columns >= numeric_count] - numeric_count:
            categories = self.indicator_categories[self.indicator_columns == index]
            unseen_counts += ~np.isin(features.categorical[:, index], [*categories, ""])
        # The spectrum counts as one feature.
        feature_count = len(used_columns) + (self.projection is not None)
        return unseen_counts / max(feature_count, 1)

    def find_unused_columns(self, features: Features) -> BoolArray:
        """Return a mask of the numeric and then the categorical features that did not vary in training."""
        return ~np.isin(np.arange(len(features.is_condition)), self.get_source_columns(features))

    def get_source_columns(self, features: Features) -> IntArray:
        """Return the feature index of each numeric and indicator column, counting the numeric features first."""
        return np.concatenate([self.numeric_columns, features.numeric.shape[1] + self.indicator_columns])

    def _impute_numeric(self, features: Features) -> FloatArray:
        return self.imputer.transform(_apply_asinh(features.numeric[:, self.numeric_columns], self.asinh_scale))

    def _encode_columns(self, features: Features) -> FloatArray:
        """Return the numeric and indicator columns, before standardization."""
        indicators = features.categorical[:, self.indicator_columns] == self.indicator_categories
        return np.hstack([self._impute_numeric(features), indicators])


def _apply_asinh(values: FloatArray, asinh_scale: FloatArray) -> FloatArray:
    uses_asinh = asinh_scale > 0
    return np.where(uses_asinh, np.arcsinh(values / np.where(uses_asinh, asinh_scale, 1)), values)


def _choose_asinh_scale(values: FloatArray) -> float:
    """Return a scale that makes a positive feature nearly logarithmic throughout, and another linear around zero."""
    if values.min() > 0:
        return float(values.min()) / 2
    return float(np.median(np.abs(values[values != 0])))


def choose_symmetrizing_scale(values: FloatArray) -> float:
    """Return the default asinh scale if it lowers the skewness of `values`, and otherwise 0.

    The evenly spaced levels of a design then stay linear, while a series such as 1, 10 and 100 becomes logarithmic.
    """
    if values.min() < 0:
        return 0.0
    scale = _choose_asinh_scale(values)
    levels = np.array([values, np.arcsinh(values / scale)])
    levels -= levels.mean(axis=1, keepdims=True)
    linear_skewness, asinh_skewness = np.abs(np.mean((levels / levels.std(axis=1, keepdims=True)) ** 3, axis=1))
    return scale if asinh_skewness < linear_skewness - SKEWNESS_TOLERANCE else 0.0


def _find_frequent_categories(column: StringArray) -> list[str]:
    """Return the most frequent non-missing categories of `column`, or none if it is constant."""
    categories, counts = np.unique(column, return_counts=True)
    if len(categories) < 2:
        return []
    frequent_categories = categories[np.argsort(-counts, kind="stable")[:MAX_CATEGORY_COUNT]]
    return [str(category) for category in frequent_categories if category]
