"""Correction for the medium and drug that earlier samples removed from the vessel.

All arrays have one entry for each sample, sorted by curve and then by time. Volumes are in mL.
"""

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray, IntArray


def compute_medium_volumes(
    curve_indices: IntArray, initial_volumes: FloatArray, withdrawn_volumes: FloatArray, replaced_volumes: FloatArray
) -> FloatArray:
    """Return the volume in the vessel just before each sample: the initial volume less the net earlier removals."""
    return initial_volumes - _sum_earlier_samples(curve_indices, withdrawn_volumes - replaced_volumes)


def compute_cumulative_amounts(
    curve_indices: IntArray,
    times: FloatArray,
    concentrations: FloatArray,
    medium_volumes: FloatArray,
    withdrawn_volumes: FloatArray,
) -> FloatArray:
    """Return the mg released by each sample: the drug in the medium, plus that in the curve's earlier samples.

    `concentrations` are in mg/mL, with NaN for a lost sample. Its own result is NaN, and the drug that it removed is
    interpolated over `times`.
    """
    filled_concentrations = concentrations.copy()
    for curve_index in np.unique(curve_indices[np.isnan(concentrations)]):
        rows = slice(*np.searchsorted(curve_indices, [curve_index, curve_index + 1]))
        has_reading = ~np.isnan(concentrations[rows])
        measured_times = np.r_[0, times[rows][has_reading]]
        measured_concentrations = np.r_[0, concentrations[rows][has_reading]]
        interpolated_concentrations = np.interp(times[rows], measured_times, measured_concentrations)
        filled_concentrations[rows] = np.where(has_reading, concentrations[rows], interpolated_concentrations)
    removed_amounts = _sum_earlier_samples(curve_indices, filled_concentrations * withdrawn_volumes)
    return concentrations * medium_volumes + removed_amounts


def _sum_earlier_samples(curve_indices: IntArray, values: FloatArray) -> FloatArray:
    """Return, for each sample, the sum of `values` over the earlier samples of its curve."""
    return pd.Series(values).groupby(curve_indices).cumsum().to_numpy() - values
