"""Builder of the `Dataset` on which a model is trained."""

from collections.abc import Sequence
from dataclasses import replace

from elute.core.exceptions import EluteError
from elute.core.table_grouping import count_codes
from elute.data.dataset import Dataset
from elute.data.spectra import SPECTRUM_COLUMN
from elute.preprocessing.spectra import parse_preprocessing_steps
from elute.reading.builders.spectra import build_spectra
from elute.reading.layout.raw_table import RawTable
from elute.reading.schema.materials import merge_groups_by_spectrum
from elute.reading.schema.overrides import ColumnNames, RoleOverrides
from elute.reading.schema.roles import infer_schema


def parse_spectral_steps(table: RawTable, preprocess: ColumnNames) -> Sequence[str]:
    """Return the steps that `preprocess` names, or the defaults. Raise `EluteError` if `table` cannot use them."""
    if preprocess is not None and not table.spectra:
        raise EluteError(f"`preprocess` is for spectra, and {table.name} has none. Add them with `spectra`.")
    return parse_preprocessing_steps(preprocess)


def build_dataset(table: RawTable, overrides: RoleOverrides, spectral_steps: Sequence[str]) -> Dataset:
    """Infer the schema of `table` with the user's `overrides`, and preprocess any spectra with `spectral_steps`.

    Raises
    ------
    NoTargetError
        If no column is a target.
    EluteError
        If `overrides` does not fit `table`, or a model cannot be trained on its values or spectra.
    """
    inferred = infer_schema(table, overrides)
    dataset = Dataset(
        _table=inferred.frame,
        roles=inferred.roles,
        curve_index=inferred.curve_index,
        formulation_index=inferred.formulation_index,
        group_index=inferred.group_index,
        source=table.name,
        is_simulated=inferred.is_simulated,
        notes=(*table.notes, *inferred.notes),
        cell_locator=table.format_cell_address,
    )
    if not table.spectra:
        return dataset

    spectra = build_spectra(table, inferred.frame, [inferred.roles.id_column], spectral_steps)
    group_index = merge_groups_by_spectrum(
        inferred.group_index, spectra, inferred.frame[SPECTRUM_COLUMN], has_study_column=inferred.has_study_column
    )
    notes = list(dataset.notes)
    group_count = count_codes(group_index)
    unmerged_group_count = count_codes(inferred.group_index)
    if group_count < unmerged_group_count:
        notes.append(
            f"Samples that share a spectrum, or nearly, count as one group, which leaves {group_count} of "
            f"{unmerged_group_count}."
        )
    return replace(
        dataset,
        roles=replace(inferred.roles, spectral_preprocessing=spectra.preprocessing),
        group_index=group_index,
        notes=tuple(notes),
        spectra=spectra,
    )
