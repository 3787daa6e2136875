"""The preprocessing steps for spectra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

import elute
from elute.preprocessing.spectra import parse_preprocessing_steps, preprocess_spectra
from tests.support.reading_inputs import COATING_NAMES, COATING_SPECTRA

# Shape (spectrum_count, point_count).
INTENSITIES = COATING_SPECTRA[COATING_NAMES].to_numpy().T


def test_despike_removes_cosmic_rays_and_keeps_narrow_band():
    axis = np.arange(500.0)
    noise = np.random.default_rng(0).normal(0, 1, 500)
    expected = 100 + 900 * np.exp(-0.5 * ((axis - 200) / 1.3) ** 2) + noise
    spike_indices = [50, 300, 301]
    spiked_spectrum = expected.copy()
    spiked_spectrum[spike_indices] += 500

    actual = preprocess_spectra(np.array([spiked_spectrum]), ["despike"])[0]

    assert np.flatnonzero(actual != expected).tolist() == spike_indices
    np.testing.assert_allclose(actual, expected, atol=5)


def test_baseline_removal_recovers_band():
    axis = np.linspace(0, 1, 800)
    noise = np.random.default_rng(0).normal(0, 0.2, 800)
    expected = 50 * np.exp(-0.5 * ((axis - 0.4) / 0.008) ** 2) + noise
    baseline = 200 * np.exp(-axis)

    actual = preprocess_spectra(np.array([expected + baseline]), ["baseline"])[0]

    np.testing.assert_allclose(actual, expected, atol=2)


def test_steps_apply_in_order_with_given_window():
    derivatives = savgol_filter(INTENSITIES, 11, 3, deriv=1)
    expected = (derivatives - derivatives.min(axis=1)[:, None]) / np.ptp(derivatives, axis=1)[:, None]

    actual = preprocess_spectra(INTENSITIES, parse_preprocessing_steps("Derivative:11, minmax"))

    np.testing.assert_allclose(actual, expected)


def test_unknown_step_error_suggests_closest_name():
    with pytest.raises(elute.EluteError, match="Did you mean 'smooth'"):
        parse_preprocessing_steps("smoth")


@given(st.floats(0.01, 100), st.floats(-1e3, 1e3))
def test_snv_is_invariant_to_gain_and_offset(gain, offset):
    actual = preprocess_spectra(gain * INTENSITIES + offset, ["snv"])
    np.testing.assert_allclose(actual, preprocess_spectra(INTENSITIES, ["snv"]), atol=1e-8)
