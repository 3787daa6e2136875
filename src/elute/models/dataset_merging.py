"""Addition of new observations to a model's training data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.grouping import compute_group_maxima, factorize_sorted
from elute.core.table_grouping import factorize_columns, factorize_jointly
from elute.core.typing import BoolArray, IntArray
from elute.data.dataset import Dataset
from elute.data.spectra import Spectra


def find_repeated_rows(given: Dataset, training_data: Dataset) -> BoolArray:
    """Return a mask of the rows of `given` whose whole curve is in `training_data`, with equal settings and values."""
    roles = training_data.roles
    role_columns = [
        *roles.source_columns,
        *roles.spectrum_columns,
        roles.time_column,
        *(target.name for target in roles.targets),
    ]
    columns = [name for name in role_columns if name and name in given.table]
    training_codes, given_codes = factorize_jointly(training_data.table, given.table, columns)
    # The row at time zero is the same in replicates, so a single equal row does not make a curve a repeat.
    is_new_row = ~np.isin(given_codes, training_codes)
    return compute_group_maxima(given.curve_index, is_new_row.astype(float))[given.curve_index] == 0


def select_curves(dataset: Dataset, row_mask: BoolArray) -> Dataset:
    """Return the rows of `dataset` in `row_mask`, which keep their curves, formulations and groups."""
    return replace(
        dataset.select_rows_as_curves(np.flatnonzero(row_mask)),
        curve_index=factorize_sorted(dataset.curve_index[row_mask]),
        formulation_index=factorize_sorted(dataset.formulation_index[row_mask]),
        group_index=factorize_sorted(dataset.group_index[row_mask]),
    )


def concatenate_datasets(datasets: Sequence[Dataset]) -> Dataset:
    """Stack `datasets` under the roles of the first. Only the group column links rows of different datasets."""
    roles = datasets[0].roles
    table = pd.concat([dataset.table for dataset in datasets], ignore_index=True)
    group_index = _concatenate_codes([dataset.group_index for dataset in datasets])
    if roles.group_column in table:
        name_codes = factorize_columns(table, [roles.group_column])
        index_by_name = pd.Series(group_index).groupby(name_codes).transform("min").to_numpy()
        group_index = factorize_sorted(np.where(table[roles.group_column].isna(), group_index, index_by_name))
    spectra = [dataset.spectra for dataset in datasets if dataset.spectra is not None]
    return Dataset(
        _table=table,
        roles=roles,
        curve_index=_concatenate_codes([dataset.curve_index for dataset in datasets]),
        formulation_index=_concatenate_codes([dataset.formulation_index for dataset in datasets]),
        group_index=group_index,
        source=datasets[0].source,
        is_simulated=any(dataset.is_simulated for dataset in datasets),
        spectra=None if datasets[0].spectra is None else _merge_spectra(spectra),
    )


def _concatenate_codes(code_arrays: Sequence[IntArray]) -> IntArray:
    """Concatenate `code_arrays`, each offset so that no two share a code."""
    offsets = np.cumsum([0, *(codes.max() + 1 for codes in code_arrays[:-1])])
    return np.concatenate([codes + offset for codes, offset in zip(code_arrays, offsets, strict=True)])


def _merge_spectra(collections: Sequence[Spectra]) -> Spectra:
    """Return the distinct preprocessed spectra of `collections`, sorted by digest."""
    digests, rows = np.unique(np.concatenate([spectra.digests for spectra in collections]), return_index=True)
    names = np.concatenate([spectra.names for spectra in collections])[rows]
    values = np.concatenate([spectra.preprocessed_intensities for spectra in collections])[rows]
    return replace(
        collections[0], digests=digests, names=names, aligned_intensities=values, preprocessed_intensities=values
    )
