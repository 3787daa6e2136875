"""Preprocessing of spectra, which are arrays of shape (spectrum_count, point_count).

Each step transforms one spectrum at a time, so no step can leak information from held-out rows.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.core.typing import FloatArray

DEFAULT_STEPS = ("despike",)

# A cosmic-ray spike is one or two points wide, so a median over five points removes it.
SPIKE_MEDIAN_WINDOW = 5
# Heuristics that separate a spike from a real band: it exceeds the running median by these multiples of the noise and
# of the median's range within the window.
SPIKE_NOISE_FACTOR = 8
SPIKE_RANGE_FACTOR = 4
SPIKE_RANGE_WINDOW = 9

# Heuristic smoothness penalty of the arPLS baseline (Baek et al. 2015), for spectra of the reference point count.
BASELINE_PENALTY = 1e6
BASELINE_REFERENCE_POINT_COUNT = 1_500

# Detrending subtracts a cubic, and the Savitzky-Golay filter fits local cubics.
DETREND_DEGREE = 3
FILTER_DEGREE = 3
# A window must have an odd number of points, and more than the degree of the filter.
MIN_FILTER_WINDOW = 5
# Heuristic default window: one hundredth of the spectrum, but at least seven points.
DEFAULT_WINDOW_DIVISOR = 100
MIN_DEFAULT_WINDOW = 7

# Avoids division by zero for a constant spectrum.
MIN_DIVISOR = 1e-300
# Resolution at which shapes are compared. Saved models contain such shapes, so this must not change.
SHAPE_BIN_COUNT = 400


def _make_sliding_windows(values: FloatArray, width: int) -> FloatArray:
    """Return a window of `width` points centered on each of `values`, with reflection at the ends."""
    return sliding_window_view(np.pad(values, width // 2, mode="reflect"), width)


def _remove_spikes(spectra: FloatArray) -> FloatArray:
    """Replace the cosmic-ray spikes of `spectra` by the running median."""
    despiked_spectra = spectra.copy()
    for intensities in despiked_spectra:
        running_median = np.median(_make_sliding_windows(intensities, SPIKE_MEDIAN_WINDOW), axis=1)
        noise = np.median(np.abs(np.diff(intensities)))
        local_range = np.ptp(_make_sliding_windows(running_median, SPIKE_RANGE_WINDOW), axis=1)
        is_spike = intensities - running_median > SPIKE_NOISE_FACTOR * noise + SPIKE_RANGE_FACTOR * local_range
        intensities[is_spike] = running_median[is_spike]
    return despiked_spectra


def _subtract_baseline(spectra: FloatArray) -> FloatArray:
    """Subtract the arPLS baseline from each of `spectra`."""
    from pybaselines import Baseline

    fitter = Baseline()
    # For equal smoothness, a penalty on second differences must grow with the fourth power of the point count.
    penalty = BASELINE_PENALTY * (spectra.shape[1] / BASELINE_REFERENCE_POINT_COUNT) ** 4
    return np.array([intensities - fitter.arpls(intensities, lam=penalty)[0] for intensities in spectra])


def _subtract_trend(spectra: FloatArray) -> FloatArray:
    """Subtract the least-squares polynomial from each of `spectra`."""
    basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, spectra.shape[1]), DETREND_DEGREE + 1))
    return spectra - spectra @ basis @ basis.T


def _apply_savitzky_golay(spectra: FloatArray, window: int | None = None, *, derivative_order: int) -> FloatArray:
    """Smooth or differentiate `spectra` over `window` points, limited to the spectrum and rounded up to odd."""
    from scipy.signal import savgol_filter

    point_count = spectra.shape[1]
    if window is None:
        window = max(point_count // DEFAULT_WINDOW_DIVISOR, MIN_DEFAULT_WINDOW)
    odd_window = min(window, point_count - 1) | 1
    return savgol_filter(spectra, odd_window, FILTER_DEGREE, deriv=derivative_order, axis=1)


def _normalize_snv(spectra: FloatArray) -> FloatArray:
    """Scale each of `spectra` to mean 0 and standard deviation 1: the standard normal variate."""
    standard_deviations = np.maximum(spectra.std(axis=1, keepdims=True), MIN_DIVISOR)
    return (spectra - spectra.mean(axis=1, keepdims=True)) / standard_deviations


def _normalize_min_max(spectra: FloatArray) -> FloatArray:
    """Scale each of `spectra` to the range from 0 to 1."""
    ranges = np.maximum(np.ptp(spectra, axis=1, keepdims=True), MIN_DIVISOR)
    return (spectra - spectra.min(axis=1, keepdims=True)) / ranges


# The steps that take a window.
_DERIVATIVE_ORDER_BY_STEP = {"smooth": 0, "derivative": 1, "second-derivative": 2}
FUNCTION_BY_STEP: dict[str, Callable[..., FloatArray]] = {
    "despike": _remove_spikes,
    "baseline": _subtract_baseline,
    "detrend": _subtract_trend,
    **{
        name: partial(_apply_savitzky_golay, derivative_order=order)
        for name, order in _DERIVATIVE_ORDER_BY_STEP.items()
    },
    "snv": _normalize_snv,
    "min-max": _normalize_min_max,
}


def parse_preprocessing_steps(preprocess: str | Sequence[str] | None) -> tuple[str, ...]:
    """Parse the option `preprocess`.

    Parameters
    ----------
    preprocess
        A list of steps, or text such as ``"baseline,smooth:51,snv"``. None selects `DEFAULT_STEPS`.

    Returns
    -------
    tuple of str
        The steps in order, each a key of `FUNCTION_BY_STEP` with an optional ``:window`` in points.

    Raises
    ------
    EluteError
        If a step is unknown or has an invalid window.
    """
    if preprocess is None:
        return DEFAULT_STEPS
    text = preprocess if isinstance(preprocess, str) else ",".join(preprocess)
    text = text.casefold().replace("minmax", "min-max")
    steps = tuple(step for step in re.split(r"[\s,+]+", text) if step not in ("", "none"))
    for step in steps:
        _validate_step(step)
    return steps


def _validate_step(step: str) -> None:
    name, separator, window = step.partition(":")
    if name not in FUNCTION_BY_STEP:
        raise EluteError(f"`preprocess` has no step '{name}'. {suggest_choice(name, [*FUNCTION_BY_STEP, 'none'])}")
    if not separator:
        return
    if name not in _DERIVATIVE_ORDER_BY_STEP or not window.isdecimal() or int(window) < MIN_FILTER_WINDOW:
        raise EluteError(
            f"`preprocess` cannot use '{step}'. Only {', '.join(_DERIVATIVE_ORDER_BY_STEP)} take a window, "
            f"of {MIN_FILTER_WINDOW} points or more."
        )


def preprocess_spectra(spectra: FloatArray, steps: Sequence[str]) -> FloatArray:
    """Apply `steps`, as returned by `parse_preprocessing_steps`, to `spectra` in order."""
    for step in steps:
        name, *arguments = step.split(":")
        spectra = FUNCTION_BY_STEP[name](spectra, *map(int, arguments))
    return spectra


def downsample_spectra(spectra: FloatArray, max_point_count: int) -> FloatArray:
    """Return the means of `spectra` in at most `max_point_count` bins of consecutive points."""
    point_count = spectra.shape[1]
    bin_starts = np.unique(np.linspace(0, point_count, max_point_count, endpoint=False).astype(int))
    return np.add.reduceat(spectra, bin_starts, axis=1) / np.diff(bin_starts, append=point_count)


def compute_spectral_shapes(spectra: FloatArray) -> FloatArray:
    """Return `spectra` downsampled, detrended and scaled to unit length, so that only the bands remain.

    Two shapes at Euclidean distance d have the correlation 1 − d²/2.
    """
    shapes = _normalize_snv(_subtract_trend(downsample_spectra(spectra, SHAPE_BIN_COUNT)))
    return shapes / np.sqrt(shapes.shape[1])
