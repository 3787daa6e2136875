"""Synthetic coatings: Raman-like spectra of blends, and release that depends on their composition."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray

SHIFT_COLUMN = "Raman shift (cm-1)"
RELEASE_COLUMN = "Release (%)"
# Each medium multiplies the release rate by its enzyme activity.
ENZYME_ACTIVITY_BY_MEDIUM = {"buffer": 0.4, "rat": 1.0, "dog": 1.5, "human": 2.2}
SAMPLING_HOURS = (2, 8, 24)
INGREDIENT_COUNT = 4
BANDS_PER_INGREDIENT = 7


class CoatingTables(NamedTuple):
    """The `release` of each coating by medium and time, and the `spectra`, with a column for each coating."""

    release: pd.DataFrame
    spectra: pd.DataFrame


def simulate_coatings(coating_count: int = 16, point_count: int = 400, seed: int = 0) -> CoatingTables:
    """Simulate blends of four ingredients, the first of which accelerates release.

    Parameters
    ----------
    coating_count
        Number of blends.
    point_count
        Number of Raman shifts, from 300 to 1,800 cm⁻¹.
    seed
        Seed of the random draws.
    """
    rng = np.random.default_rng(seed)
    coating_names = [f"C{number:02}" for number in range(1, coating_count + 1)]
    shifts = np.linspace(300, 1_800, point_count).round(2)
    ingredient_spectra = _draw_ingredient_spectra(shifts, rng)
    compositions = rng.dirichlet(np.full(INGREDIENT_COUNT, 1.5), coating_count)
    fluorescence = rng.uniform(0, 0.3, (coating_count, 1)) * np.exp(-shifts / 900)
    gains = 1_000 * rng.lognormal(0, 0.1, (coating_count, 1))
    intensities = rng.normal(gains * (compositions @ ingredient_spectra + fluorescence), 3)
    spectra = pd.DataFrame(intensities.round(1).T, columns=coating_names)
    spectra.insert(0, SHIFT_COLUMN, shifts)

    hourly_rates = 0.008 * np.exp(4.5 * compositions[:, 0] + rng.normal(0, 0.1, coating_count))
    rows = [
        (coating_name, medium, hours, 100 * (1 - np.exp(-rate * enzyme_activity * hours)))
        for coating_name, rate in zip(coating_names, hourly_rates, strict=True)
        for medium, enzyme_activity in ENZYME_ACTIVITY_BY_MEDIUM.items()
        for hours in SAMPLING_HOURS
    ]
    release = pd.DataFrame(rows, columns=["Coating", "Medium", "Time (h)", RELEASE_COLUMN])
    release[RELEASE_COLUMN] = (release[RELEASE_COLUMN] * rng.normal(1, 0.03, len(release))).clip(0, 100).round(1)
    return CoatingTables(release=release.assign(Simulated="yes"), spectra=spectra)


def _draw_ingredient_spectra(shifts: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Draw a sum of Lorentzian bands at `shifts` for each ingredient, with shape (INGREDIENT_COUNT, len(shifts))."""
    band_parameters = rng.uniform([350, 8, 0.2], [1_750, 25, 1], (INGREDIENT_COUNT, BANDS_PER_INGREDIENT, 3))
    centers, half_widths, heights = band_parameters.T[..., None]
    return (heights / (1 + ((shifts - centers) / half_widths) ** 2)).sum(axis=0)
