"""Linear projection of spectra onto a few features, learned from training rows only."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray, IntArray
from elute.preprocessing.features import Features
from elute.preprocessing.spectra import preprocess_spectra

# The default of the `bands` option.
DEFAULT_BAND_COUNT = 20
# Principal components for a nonlinear estimator: few, and at most one for every three training spectra (heuristic).
MAX_SCORE_COUNT = 8
MIN_SPECTRA_PER_SCORE = 3
# Principal components for a linear estimator, which bounds the size of the model file.
MAX_COMPONENT_COUNT = 120
# The decomposition is cubic in the number of spectra.
MAX_DECOMPOSED_SPECTRA = 1_500
# A component is rounding error if its variance is below these fractions of the largest, or of the squared mean.
MIN_RELATIVE_VARIANCE = 1e-10
MIN_VARIANCE_TO_MEAN = 1e-20
# Projected values are rounded, so that the same spectrum gives the same features in any batch.
PROJECTION_DECIMALS = 9
# Guards divisions by the variance of a constant band.
TINY = 1e-300
# Keeps the F-statistic of a perfectly correlated band finite.
MAX_SQUARED_CORRELATION = 1 - 1e-15


@dataclass(frozen=True, kw_only=True)
class SpectralFeatureConfig:
    """The features that an estimator takes from spectra.

    Attributes
    ----------
    kind
        ``"bands"`` selects the bands with the highest F-statistic. ``"scores"`` takes the first principal components.
        ``"whole"`` keeps enough components, at their original scale, to equal the full spectrum for a linear model.
    steps
        Preprocessing that the estimator applies after that of the dataset.
    band_count
        Number of bands to select.
    """

    kind: Literal["bands", "scores", "whole"] = "bands"
    steps: tuple[str, ...] = ()
    band_count: int = DEFAULT_BAND_COUNT


PRINCIPAL_COMPONENTS = SpectralFeatureConfig(kind="scores", steps=("snv",))


@dataclass(frozen=True, kw_only=True)
class SpectralProjection:
    """Maps a spectrum x, after the preprocessing `steps`, to (x - `mean_spectrum`) @ `loadings`."""

    steps: tuple[str, ...]
    mean_spectrum: FloatArray
    loadings: FloatArray

    @classmethod
    def fit(
        cls, features: Features, config: SpectralFeatureConfig, targets: tuple[IntArray, FloatArray] | None
    ) -> "SpectralProjection | None":
        """Fit to the spectra of `features`, or return None if they do not vary.

        `targets` holds each observation's row in `features`, and its value. Without it, bands cannot be selected,
        and principal components are used.
        """
        spectrum_indices, spectrum_of_row = np.unique(features.spectrum_index, return_inverse=True)
        if len(spectrum_indices) < 2:
            return None
        spectra = preprocess_spectra(features.spectra[spectrum_indices], config.steps)
        mean_spectrum = spectra.mean(axis=0)
        loadings: FloatArray | None
        if config.kind == "bands" and targets is not None:
            rows, values = targets
            loadings = _select_bands(spectra, spectrum_of_row[rows], values, config.band_count)
        else:
            loadings = _compute_principal_loadings(spectra, mean_spectrum, keeps_scale=config.kind == "whole")
        return None if loadings is None else cls(steps=config.steps, mean_spectrum=mean_spectrum, loadings=loadings)

    def transform(self, features: Features) -> FloatArray:
        """Return the projection of each row's spectrum, of shape (row_count, component_count)."""
        spectrum_indices, spectrum_of_row = np.unique(features.spectrum_index, return_inverse=True)
        spectra = preprocess_spectra(features.spectra[spectrum_indices], self.steps)
        projected = (spectra - self.mean_spectrum) @ self.loadings
        return projected.round(PROJECTION_DECIMALS)[spectrum_of_row]


def compute_f_statistics(spectra: FloatArray, spectrum_index: IntArray, values: FloatArray) -> FloatArray:
    """Return F = (n − 2)r²/(1 − r²) for the correlation r of each band with the n `values`; 0 for a constant band.

    `values[i]` belongs to `spectra[spectrum_index[i]]`, so that no spectrum is copied for each of its observations.
    """
    observation_counts = np.bincount(spectrum_index, minlength=len(spectra))
    centered_spectra = spectra - observation_counts @ spectra / len(values)
    centered_values = values - values.mean()
    cross_products = np.bincount(spectrum_index, centered_values, len(spectra)) @ centered_spectra
    variance_products = observation_counts @ centered_spectra**2 * (centered_values @ centered_values)
    squared_correlations = np.minimum(cross_products**2 / np.maximum(variance_products, TINY), MAX_SQUARED_CORRELATION)
    f_statistics = max(len(values) - 2, 1) * squared_correlations / (1 - squared_correlations)
    is_varying = np.ptp(spectra[observation_counts > 0], axis=0) > 0
    return np.where(is_varying, f_statistics, 0)


def _select_bands(spectra: FloatArray, spectrum_index: IntArray, values: FloatArray, band_count: int) -> FloatArray:
    """Return loadings that select and standardize the `band_count` bands with the highest F-statistic."""
    ranking = np.argsort(-compute_f_statistics(spectra, spectrum_index, values), kind="stable")
    bands = np.sort(ranking[:band_count])
    loadings = np.zeros((spectra.shape[1], len(bands)))
    loadings[bands, np.arange(len(bands))] = 1 / np.maximum(spectra[:, bands].std(axis=0), TINY)
    return loadings


def _compute_principal_loadings(
    spectra: FloatArray, mean_spectrum: FloatArray, *, keeps_scale: bool
) -> FloatArray | None:
    """Return scaled principal axes of `spectra`, or None if their variance is only rounding error."""
    sample = (spectra - mean_spectrum)[select_evenly_spaced_indices(len(spectra), MAX_DECOMPOSED_SPECTRA)]
    # There are far fewer spectra than bands, so the Gram matrix is much smaller than the covariance matrix.
    eigenvalues, eigenvectors = np.linalg.eigh(sample @ sample.T)
    eigenvalues = eigenvalues[::-1]
    eigenvectors = eigenvectors[:, ::-1]
    max_count = MAX_COMPONENT_COUNT
    if not keeps_scale:
        max_count = min(MAX_SCORE_COUNT, max(len(spectra) // MIN_SPECTRA_PER_SCORE, 1))
    min_eigenvalue = max(MIN_RELATIVE_VARIANCE * eigenvalues[0], MIN_VARIANCE_TO_MEAN * mean_spectrum @ mean_spectrum)
    component_count = min(max_count, int((eigenvalues > min_eigenvalue).sum()))
    if not component_count:
        return None
    singular_values = np.sqrt(eigenvalues[:component_count])
    loadings = sample.T @ eigenvectors[:, :component_count]
    # The sign of an eigenvector is arbitrary; making its largest entry positive gives the same result everywhere.
    signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(component_count)])
    loadings *= signs / singular_values
    # Scores are whitened halfway, so that a minor ingredient counts, but noise counts less than the main bands.
    scales = singular_values[0] if keeps_scale else np.sqrt(singular_values * singular_values[0])
    return loadings * np.sqrt(len(sample)) / scales
