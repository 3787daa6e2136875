"""A model's training data, as arrays that can be saved without pickle."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray, IntArray, StringArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles
from elute.data.spectra import Spectra


@dataclass(frozen=True, kw_only=True)
class StoredColumn:
    """One column of the training table.

    Attributes
    ----------
    name
        The header.
    values : ndarray of shape (row_count,)
        The numbers of a numeric column. For a text column, indices in `categories`, with -1 for a missing value.
    categories
        The distinct values of a text column, or None.
    """

    name: str
    values: FloatArray
    categories: StringArray | None

    def __post_init__(self) -> None:
        # A damaged file must be refused here: LAPACK does not terminate on an infinite value.
        if np.isinf(self.values).any():
            raise ValueError("its training table holds an infinite value")
        if self.categories is not None and not (abs(self.values) <= len(self.categories) + 1).all():
            raise ValueError("its training table holds an invalid category index")

    @classmethod
    def from_series(cls, column: pd.Series) -> "StoredColumn":
        """Encode a numeric or text `column`."""
        if column.dtype != "str":
            return cls(name=str(column.name), values=column.to_numpy(float), categories=None)
        codes, categories = pd.factorize(column)
        return cls(name=str(column.name), values=codes.astype(float), categories=np.array(list(categories), str))

    def to_series(self) -> pd.Series:
        """Decode the column."""
        if self.categories is None:
            return pd.Series(self.values)
        # The index -1 selects the appended None.
        categories = np.array([*self.categories.tolist(), None], object)
        return pd.Series(categories[self.values.astype(int)], dtype="str")


@dataclass(frozen=True, kw_only=True)
class StoredDataset:
    """A `Dataset` without its roles, notes and cell addresses.

    Attributes
    ----------
    columns
        The columns of the table.
    row_codes : ndarray of shape (3, row_count)
        Curve, formulation and group index of each row.
    spectra : ndarray of shape (spectrum_count, point_count)
        The preprocessed spectra, or None.
    spectrum_labels : ndarray of shape (2, spectrum_count)
        Digest and name of each spectrum, or None.
    """

    columns: tuple[StoredColumn, ...]
    row_codes: IntArray
    spectra: FloatArray | None
    spectrum_labels: StringArray | None

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "StoredDataset":
        """Encode the table, indices and spectra of `dataset`."""
        spectra = dataset.spectra
        return cls(
            columns=tuple(StoredColumn.from_series(column) for _, column in dataset.table.items()),
            row_codes=np.array([dataset.curve_index, dataset.formulation_index, dataset.group_index]),
            spectra=spectra.preprocessed_intensities if spectra else None,
            spectrum_labels=np.array([spectra.digests, spectra.names]) if spectra else None,
        )

    def to_dataset(self, roles: Roles, source: str, is_simulated: bool) -> Dataset:
        """Decode the dataset. Its spectra are available only as preprocessed."""
        spectra = None
        preprocessing = roles.spectral_preprocessing
        if preprocessing is not None and self.spectra is not None and self.spectrum_labels is not None:
            digests, names = self.spectrum_labels
            spectra = Spectra(
                digests=digests,
                names=names,
                preprocessing=preprocessing,
                aligned_intensities=self.spectra,
                preprocessed_intensities=self.spectra,
            )
        curve_index, formulation_index, group_index = self.row_codes
        return Dataset(
            _table=pd.DataFrame({column.name: column.to_series() for column in self.columns}),
            roles=roles,
            curve_index=curve_index,
            formulation_index=formulation_index,
            group_index=group_index,
            source=source,
            is_simulated=is_simulated,
            spectra=spectra,
        )
