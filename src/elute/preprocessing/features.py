"""The descriptors of a dataset as arrays, with one row for each curve or single measurement."""

from dataclasses import dataclass, field, replace

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray, StringArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles
from elute.data.spectra import SPECTRUM_COLUMN
from elute.mechanistic.binding import QUANTITY_NAMES

QUANTITY_TABLE_WIDTH = 4


@dataclass(frozen=True, kw_only=True)
class Features:
    """The inputs of a model, before encoding.

    Attributes
    ----------
    numeric : ndarray of shape (row_count, numeric_count)
        Numeric features, with NaN for a missing value.
    categorical : ndarray of shape (row_count, categorical_count)
        Categorical features in lower case, with an empty string for a missing value.
    is_condition : ndarray of shape (numeric_count + categorical_count,)
        Whether each feature is a condition of the release test.
    spectra : ndarray of shape (spectrum_count, point_count)
        Preprocessed spectra. Selecting rows leaves this array whole, so it may hold held-out spectra: anything that
        learns from it must go through `spectrum_index`.
    spectrum_index : ndarray of shape (row_count,)
        Index in `spectra` of each row. Empty if there are no spectra.
    quantity_table : ndarray of shape (quantity_count, 4)
        For each physical quantity: its index in `QUANTITY_NAMES`, its column in `numeric`, and the factor and
        exponent that convert that column to the unit of the mechanistic model.
    """

    numeric: FloatArray
    categorical: StringArray
    is_condition: BoolArray
    spectra: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))
    spectrum_index: IntArray = field(default_factory=lambda: np.zeros(0, int))
    quantity_table: FloatArray = field(default_factory=lambda: np.zeros((0, QUANTITY_TABLE_WIDTH)))

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "Features":
        """Return one row for each curve of `dataset`, in the order of `Dataset.curve_index`."""
        roles = dataset.roles
        table = dataset.curve_table
        text_columns = [table[name].fillna("").str.casefold().to_numpy(object) for name in roles.categorical_features]
        features = cls(
            numeric=table[list(roles.numeric_features)].to_numpy(float),
            categorical=np.array(text_columns, str).reshape(len(text_columns), len(table)).T,
            is_condition=np.array([name in roles.condition_features for name in roles.features], bool),
            quantity_table=build_quantity_table(roles),
        )
        if dataset.spectra is None:
            return features
        spectrum_index = np.searchsorted(dataset.spectra.digests, table[SPECTRUM_COLUMN].to_numpy(str))
        return replace(features, spectra=dataset.spectra.preprocessed_intensities, spectrum_index=spectrum_index)

    def __len__(self) -> int:
        return len(self.numeric)

    @property
    def has_spectra(self) -> bool:
        """Whether each row has a spectrum."""
        return bool(self.spectra.size)

    @property
    def is_missing(self) -> BoolArray:
        """Mask of the missing values, in the numeric and then the categorical columns."""
        return np.hstack([np.isnan(self.numeric), self.categorical == ""])

    def select_rows(self, rows: IntArray | slice) -> "Features":
        """Return the features of `rows`, which may repeat."""
        spectrum_index = self.spectrum_index[rows] if self.has_spectra else self.spectrum_index
        return replace(
            self, numeric=self.numeric[rows], categorical=self.categorical[rows], spectrum_index=spectrum_index
        )

    def select_conditions(self) -> "Features":
        """Return only the columns that are conditions of the release test."""
        numeric_mask, categorical_mask = np.split(self.is_condition, [self.numeric.shape[1]])
        return Features(
            numeric=self.numeric[:, numeric_mask],
            categorical=self.categorical[:, categorical_mask],
            is_condition=self.is_condition[self.is_condition],
        )

    def extract_quantities(self, numeric: FloatArray) -> FloatArray:
        """Return one column for each of `QUANTITY_NAMES`, in the units of the mechanistic model; NaN if it is absent.

        `numeric` has the columns of `self.numeric`, and may be an imputed copy of it.
        """
        quantities = np.full((len(numeric), len(QUANTITY_NAMES)), np.nan)
        for quantity_index, column, factor, exponent in self.quantity_table:
            values = numeric[:, int(column)]
            if exponent <= 0:
                values = 1 / np.where(values > 0, values, np.nan)
            quantities[:, int(quantity_index)] = factor * values
        return quantities

    def without_columns(self, column_mask: BoolArray) -> "Features":
        """Return a copy in which the columns in `column_mask` are missing, so that a model fitted to it omits them."""
        numeric_mask, categorical_mask = np.split(column_mask, [self.numeric.shape[1]])
        return replace(
            self,
            numeric=np.where(numeric_mask, np.nan, self.numeric),
            categorical=np.where(categorical_mask, "", self.categorical),
        )

    def without_formulation(self) -> "Features":
        """Return a copy in which everything but the conditions of the release test is missing."""
        return self.without_columns(~self.is_condition).without_spectra()

    def without_spectra(self) -> "Features":
        """Return a copy that has no spectra."""
        return replace(self, spectra=np.zeros((0, 0)), spectrum_index=np.zeros(0, int))


def build_quantity_table(roles: Roles) -> FloatArray:
    """Return `Features.quantity_table` for the physical quantities of `roles`."""
    rows = [
        (
            QUANTITY_NAMES.index(quantity.kind),
            roles.numeric_features.index(quantity.column),
            quantity.factor,
            quantity.exponent,
        )
        for quantity in roles.quantities
    ]
    return np.array(rows, float).reshape(-1, QUANTITY_TABLE_WIDTH)
