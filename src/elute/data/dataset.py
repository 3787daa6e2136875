"""A tidy formulation table with the role of each column: the input of training and prediction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np
import pandas as pd

from elute.core.grouping import find_first_rows
from elute.core.typing import IntArray
from elute.data.profiles import LABEL_SEPARATOR
from elute.data.schema import Roles
from elute.data.spectra import SPECTRUM_COLUMN, Spectra

# Without a group or ID column, a curve is labeled by this many categorical features, which keeps legends short.
MAX_LABEL_FEATURES = 2
# Nested validation needs a group for each of training, calibration and testing.
MIN_GROUP_COUNT = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset:
    """A tidy table, the roles of its columns, and the grouping of its rows. `elute.read` returns one.

    Attributes
    ----------
    table : DataFrame
        One row for each observation.
    roles : Roles
        The role of each column.
    curve_index : ndarray of shape (row_count,)
        Index of each row's curve. A scalar measurement is a curve of one point.
    formulation_index : ndarray of shape (row_count,)
        Index of each row's formulation.
    group_index : ndarray of shape (row_count,)
        Index of each row's group. Validation never splits a group.
    source : str
        Name of the file or table, for messages.
    is_simulated : bool
        Whether the data are marked as simulated.
    notes : tuple of str
        The assumptions that were made in reading.
    spectra : Spectra or None
        The spectra that the rows refer to.
    cell_locator : callable or None
        Returns the address in the source file for a row index and a column header.
    """

    _table: pd.DataFrame
    roles: Roles
    curve_index: IntArray
    formulation_index: IntArray
    group_index: IntArray
    source: str = "table"
    is_simulated: bool = False
    notes: tuple[str, ...] = ()
    spectra: Spectra | None = None
    cell_locator: Callable[[int, str], str] | None = None

    def __post_init__(self) -> None:
        for indices in (self.curve_index, self.formulation_index, self.group_index):
            indices.flags.writeable = False

    def __repr__(self) -> str:
        simulated_label = ", simulated" if self.is_simulated else ""
        title = f"Dataset: {self.source} (rows: {len(self):,}, groups: {self.group_count:,}{simulated_label})"
        return "\n".join([title, repr(self.roles), *(f"Note: {note}" for note in self.notes)])

    def __len__(self) -> int:
        return len(self._table)

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the tidy table. Changing it does not change the dataset."""
        return self._table.copy(deep=False)

    @property
    def curve_table(self) -> pd.DataFrame:
        """The first row of each curve, in order of curve index."""
        return self._table.iloc[find_first_rows(self.curve_index)].reset_index(drop=True)

    @property
    def curve_labels(self) -> list[str]:
        """A label for each curve: its group and ID, or else categorical features, and its categorical conditions."""
        roles = self.roles
        curve_table = self.curve_table
        label_columns = [name for name in dict.fromkeys((roles.group_column, roles.id_column)) if name in curve_table]
        if not label_columns:
            label_columns = list(roles.categorical_features[:MAX_LABEL_FEATURES])
        label_columns += [
            name
            for name in roles.categorical_features
            if name in roles.condition_features and name not in label_columns
        ]
        label_rows = curve_table[label_columns].fillna("").to_numpy(str)
        # Unnamed curves are numbered in the order of the table.
        curve_numbers = np.argsort(np.argsort(find_first_rows(self.curve_index))) + 1
        return [
            LABEL_SEPARATOR.join(filter(None, parts)) or f"no. {curve_number}"
            for curve_number, parts in zip(curve_numbers, label_rows, strict=True)
        ]

    @property
    def group_count(self) -> int:
        """The number of distinct groups."""
        return len(np.unique(self.group_index))

    @property
    def fingerprint(self) -> str:
        """SHA-256 of the tidy table, which does not depend on the format of the source file."""
        return sha256(self._table.to_csv(index=False, lineterminator="\n").encode()).hexdigest()

    def select_rows_as_curves(self, row_indices: IntArray) -> "Dataset":
        """Return the rows at `row_indices`, in that order, each as a separate curve, formulation and group."""
        indices = np.arange(len(row_indices))
        table = self._table.iloc[row_indices].reset_index(drop=True)
        return replace(
            self, _table=table, curve_index=indices, formulation_index=indices, group_index=indices, cell_locator=None
        )

    def with_spectrum(self, source_dataset: "Dataset", digest: str) -> "Dataset":
        """Return a copy in which every row has the spectrum of `source_dataset` that `digest` identifies."""
        return replace(
            self,
            _table=self._table.assign(**{SPECTRUM_COLUMN: digest}),
            roles=replace(self.roles, spectral_preprocessing=source_dataset.roles.spectral_preprocessing),
            spectra=source_dataset.spectra,
        )

    def get_cell_address(self, row_index: int, column: str) -> str:
        """Return the address of the cell at `row_index` and `column` in the source, or else the row number."""
        if self.cell_locator is None:
            return f"row {row_index + 1} of {self.source}"
        return self.cell_locator(row_index, column)
