"""The applicability domain: the range of features and times on which a model was trained."""

from dataclasses import dataclass

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray, FloatArray, IntArray, StringArray
from elute.models.observations import Observations
from elute.numerics.distances import compute_squared_distances
from elute.preprocessing.features import Features
from elute.preprocessing.spectra import compute_spectral_shapes

# Tolerated extrapolation, as a fraction of a column's range or of the last training time.
RANGE_MARGIN = 0.05
# Relative margin for rounding error, which matters in a constant column.
ROUNDING_MARGIN = 1e-9
# In a positive column that spans decades, the margin would reach far below the minimum; this factor limits it.
MAX_LOWER_EXTRAPOLATION_FACTOR = 1.5

# Bounds the size of the model file and of the distance matrix.
MAX_REFERENCE_SHAPES = 1_000
# Spectral shapes have unit length, so no two are farther apart than this.
MAX_SQUARED_SHAPE_DISTANCE = 4
# The distance threshold is the lesser of two heuristics on the nearest-neighbor distances between training groups: a
# margin above their maximum, and a multiple of their upper quartile, which one outlying spectrum cannot inflate.
MAX_DISTANCE_FACTOR = 1.25
UPPER_QUARTILE_FACTOR = 3
# Below the first, measurement noise would be out of domain; at the second, the shapes have a correlation of 0.5.
MIN_DISTANCE_THRESHOLD = 0.01
MAX_DISTANCE_THRESHOLD = 1.0
# Factor by which a spectrum's intensity may lie outside the training range (heuristic).
INTENSITY_TOLERANCE_FACTOR = 2.0


@dataclass(frozen=True, kw_only=True)
class SpectralDomain:
    """The shapes and intensities of the training spectra.

    Attributes
    ----------
    reference_shapes : ndarray of shape (spectrum_count, bin_count)
        Binned and normalized training spectra.
    max_distance
        Largest Euclidean distance to the nearest of `reference_shapes` that is in domain.
    min_intensity_sd, max_intensity_sd
        Range of the standard deviation of a training spectrum's intensities.
    """

    reference_shapes: FloatArray
    max_distance: float
    min_intensity_sd: float
    max_intensity_sd: float

    @classmethod
    def fit(cls, features: Features, group_index: IntArray) -> "SpectralDomain":
        """Fit to the spectra of `features`, whose rows belong to the groups in `group_index`."""
        spectrum_indices, first_rows = np.unique(features.spectrum_index, return_index=True)
        intensity_sds = features.spectra[spectrum_indices].std(axis=1)
        subsample = select_evenly_spaced_indices(len(spectrum_indices), MAX_REFERENCE_SHAPES)
        shapes = compute_spectral_shapes(features.spectra[spectrum_indices[subsample]])
        shape_groups = group_index[first_rows[subsample]]
        squared_distances = compute_squared_distances(shapes, shapes)
        squared_distances[shape_groups[:, None] == shape_groups] = MAX_SQUARED_SHAPE_DISTANCE
        nearest_distances = np.sqrt(squared_distances.min(axis=1))
        threshold = min(
            MAX_DISTANCE_FACTOR * nearest_distances.max(), UPPER_QUARTILE_FACTOR * np.quantile(nearest_distances, 0.75)
        )
        return cls(
            reference_shapes=shapes.astype(np.float32),
            max_distance=float(np.clip(threshold, MIN_DISTANCE_THRESHOLD, MAX_DISTANCE_THRESHOLD)),
            min_intensity_sd=float(intensity_sds.min()),
            max_intensity_sd=float(intensity_sds.max()),
        )

    def find_violations(self, features: Features) -> dict[str, BoolArray]:
        """Return, for each reason to be out of domain, a mask of the rows of `features` to which it applies."""
        spectra = features.spectra[features.spectrum_index]
        squared_distances = compute_squared_distances(compute_spectral_shapes(spectra), self.reference_shapes).min(
            axis=1
        )
        has_other_shape = squared_distances > self.max_distance**2
        intensity_sds = spectra.std(axis=1)
        is_weak = intensity_sds < self.min_intensity_sd / INTENSITY_TOLERANCE_FACTOR
        is_strong = intensity_sds > self.max_intensity_sd * INTENSITY_TOLERANCE_FACTOR
        return {
            "its spectrum is unlike every training spectrum": has_other_shape,
            "its spectrum is much stronger or weaker than any in training": (is_weak | is_strong) & ~has_other_shape,
        }


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The ranges and categories of the training features.

    Attributes
    ----------
    lower_bounds, upper_bounds : ndarray of shape (numeric_count,)
        Range of each numeric feature, including the margin.
    allows_missing : ndarray of shape (numeric_count + categorical_count,)
        Whether each feature had a missing value in training.
    categories
        The values of each categorical feature.
    last_time
        The last training time, in the unit of the time column.
    spectral_domain
        None for a model without spectra.
    """

    lower_bounds: FloatArray
    upper_bounds: FloatArray
    allows_missing: BoolArray
    categories: tuple[StringArray, ...]
    last_time: float
    spectral_domain: SpectralDomain | None

    @classmethod
    def fit(cls, observations: Observations) -> "Domain":
        """Return the domain of the features, spectra and times of `observations`."""
        features = observations.features
        spectral_domain = SpectralDomain.fit(features, observations.group_index) if features.has_spectra else None
        return cls.from_features(features, float(observations.time.max()), spectral_domain)

    @classmethod
    def from_features(
        cls, features: Features, last_time: float, spectral_domain: SpectralDomain | None = None
    ) -> "Domain":
        """Return the domain of the numeric and categorical columns of `features`."""
        minima = np.fmin.reduce(features.numeric, axis=0)
        maxima = np.fmax.reduce(features.numeric, axis=0)
        margins = RANGE_MARGIN * (maxima - minima) + ROUNDING_MARGIN * np.abs(maxima)
        positive_bounds = np.maximum(minima - margins, minima / MAX_LOWER_EXTRAPOLATION_FACTOR)
        return cls(
            lower_bounds=np.where(minima > 0, positive_bounds, minima - margins),
            upper_bounds=maxima + margins,
            allows_missing=features.is_missing.sum(axis=0) > 0,
            categories=tuple(np.unique(column) for column in features.categorical.T),
            last_time=last_time,
            spectral_domain=spectral_domain,
        )

    def find_violations(self, features: Features, feature_names: tuple[str, ...]) -> dict[str, BoolArray]:
        """Return, for each reason to be out of domain, a mask of the rows of `features` to which it applies.

        `feature_names` lists the numeric features, and then the categorical ones.
        """
        violations = {} if self.spectral_domain is None else self.spectral_domain.find_violations(features)
        for index, column in enumerate(features.numeric.T):
            is_outside = (column < self.lower_bounds[index]) | (column > self.upper_bounds[index])
            violations[f"'{feature_names[index]}' is outside its training range"] = is_outside
        categorical_names = feature_names[len(self.lower_bounds) :]
        for name, column, categories in zip(categorical_names, features.categorical.T, self.categories, strict=True):
            # The empty string is a missing value. A column that was empty in training has no domain.
            is_unseen = ~np.isin(column, [*categories, ""]) & any(categories)
            violations[f"'{name}' has a category not seen in training"] = is_unseen
        for name, is_missing in zip(feature_names, self.find_unexpected_missing(features).T, strict=True):
            violations[f"'{name}' is missing"] = is_missing
        return violations

    def find_unexpected_missing(self, features: Features) -> BoolArray:
        """Return a mask of the missing values of `features` in columns that were complete in training."""
        return features.is_missing & ~self.allows_missing

    def is_beyond_last_time(self, times: FloatArray) -> BoolArray:
        """Return a mask of the `times` that exceed the last training time by more than `RANGE_MARGIN`."""
        return times > (1 + RANGE_MARGIN) * self.last_time
