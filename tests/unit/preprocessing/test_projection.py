"""The statistics that select spectral bands."""

import numpy as np
from sklearn.feature_selection import f_regression

from elute.preprocessing.projection import compute_f_statistics


def test_f_statistics_match_scikit_learn():
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(9, 30))
    spectrum_indices = rng.integers(8, size=50)
    target_values = rng.normal(size=50)
    # This band varies only in the last spectrum, which no observation uses.
    spectra[:8, 3] = 1

    actual = compute_f_statistics(spectra, spectrum_indices, target_values)

    expected, _ = f_regression(spectra[spectrum_indices], target_values)
    np.testing.assert_allclose(actual, expected, atol=1e-9)
