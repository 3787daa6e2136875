"""Nearest-neighbor imputation, as in scikit-learn's `KNNImputer`, with a state of plain arrays that can be saved."""

from dataclasses import dataclass

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray

# The default of `KNNImputer`.
NEIGHBOR_COUNT = 5
# Together these bound the distance matrix, and the first also the size of the model file.
MAX_DONOR_COUNT = 1_000
ROW_BATCH_SIZE = 1_000
# Distances are rounded so that ties are broken by row order and not by rounding error.
DISTANCE_DECIMALS = 9


@dataclass(frozen=True, kw_only=True)
class Imputer:
    """Replaces a missing value by the mean over the nearest training rows that have that column.

    Attributes
    ----------
    means, standard_deviations : ndarray of shape (column_count,)
        Statistics of the training columns.
    donor_rows : ndarray of shape (donor_count, column_count)
        Standardized training rows, with NaN for missing values.
    """

    means: FloatArray
    standard_deviations: FloatArray
    donor_rows: FloatArray

    @classmethod
    def fit(cls, values: FloatArray) -> "Imputer":
        """Fit to `values` of shape (row_count, column_count), in which no column may be constant."""
        means = np.nanmean(values, axis=0)
        standard_deviations = np.nanstd(values, axis=0)
        donors = values[select_evenly_spaced_indices(len(values), MAX_DONOR_COUNT)]
        return cls(
            means=means, standard_deviations=standard_deviations, donor_rows=(donors - means) / standard_deviations
        )

    def transform(self, values: FloatArray) -> FloatArray:
        """Return a copy of `values` with each NaN imputed."""
        imputed = values.copy()
        incomplete_rows = np.flatnonzero(np.isnan(values).any(axis=1))
        for start in range(0, len(incomplete_rows), ROW_BATCH_SIZE):
            rows = incomplete_rows[start : start + ROW_BATCH_SIZE]
            standardized = (values[rows] - self.means) / self.standard_deviations
            estimates = self.means + self.standard_deviations * self._average_neighbors(standardized)
            imputed[rows] = np.where(np.isnan(values[rows]), estimates, values[rows])
        return imputed

    def _average_neighbors(self, rows: FloatArray) -> FloatArray:
        """Return a standardized estimate for each NaN of `rows`; zero (the mean) where no donor is comparable."""
        row_has_value = 1.0 - np.isnan(rows)
        donor_has_value = 1.0 - np.isnan(self.donor_rows)
        row_values = np.nan_to_num(rows)
        donor_values = np.nan_to_num(self.donor_rows)
        # The distance is the mean squared difference over the columns that both rows have.
        shared_counts = row_has_value @ donor_has_value.T
        squared_sums = (
            row_values**2 @ donor_has_value.T + row_has_value @ (donor_values**2).T - 2 * row_values @ donor_values.T
        )
        distances = np.where(shared_counts > 0, squared_sums / np.maximum(shared_counts, 1), np.inf)
        donor_order = np.argsort(distances.round(DISTANCE_DECIMALS), axis=1, kind="stable")
        is_comparable = np.take_along_axis(shared_counts > 0, donor_order, axis=1)
        estimates = np.zeros(rows.shape)
        for column in np.flatnonzero((row_has_value == 0).any(axis=0)):
            is_missing = row_has_value[:, column] == 0
            ordered_donors = donor_order[is_missing]
            is_eligible = (donor_has_value[ordered_donors, column] > 0) & is_comparable[is_missing]
            is_neighbor = is_eligible & (is_eligible.cumsum(axis=1) <= NEIGHBOR_COUNT)
            neighbor_sums = (donor_values[ordered_donors, column] * is_neighbor).sum(axis=1)
            estimates[is_missing, column] = neighbor_sums / np.maximum(is_neighbor.sum(axis=1), 1)
        return estimates
