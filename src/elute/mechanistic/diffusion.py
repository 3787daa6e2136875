"""The fraction of drug that a sphere retains during washing.

The concentration follows ∂C/∂t = D∇²C − kC, is initially uniform, and is zero at the surface. The reaction only
multiplies the solution by exp(−kt), so the solutions here are functions of the Fourier number Dt/R² alone.
"""

from functools import cache

import numpy as np

from elute.core.typing import FloatArray
from elute.mechanistic.diffusion_network import compute_network_retention

# Model files store retention at these points, which run from almost complete retention to almost none.
LOG_FOURIER_GRID = np.linspace(-16, 1, 600)
# Below this Fourier number the series converges slowly, and the short-time form is accurate.
SHORT_TIME_FOURIER_LIMIT = 0.05
SERIES_TERM_COUNT = 10


def compute_retention(fourier_numbers: FloatArray) -> FloatArray:
    """Compute the fraction retained at each of `fourier_numbers`.

    See Crank, The Mathematics of Diffusion (1975), equations 6.20 and 6.22.
    """
    n = np.arange(1, SERIES_TERM_COUNT + 1)
    series = 6 / np.pi**2 * (np.exp(-(n**2) * np.pi**2 * fourier_numbers[..., None]) / n**2).sum(axis=-1)
    short_time_form = 1 - 6 * np.sqrt(fourier_numbers / np.pi) + 3 * fourier_numbers
    return np.where(fourier_numbers < SHORT_TIME_FOURIER_LIMIT, short_time_form, series)


@cache
def tabulate_retention(use_collocation: bool) -> FloatArray:
    """Return the retention at `LOG_FOURIER_GRID`, from the network if `use_collocation` and else from the series."""
    retention_function = compute_network_retention if use_collocation else compute_retention
    return retention_function(np.exp(LOG_FOURIER_GRID))
