"""Application of a model's saved schema to a new table. No role, quantity or scale is inferred here."""

from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.table_grouping import factorize_columns
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.core.validation import validate_keyword_names
from elute.data.dataset import Dataset
from elute.data.schema import FAILURE_COLUMN, FRACTION_SCALE, PERCENT_SCALE, Roles
from elute.data.spectra import SPECTRUM_COLUMN, Spectra, Spectrum, check_model_ordinate
from elute.reading.builders.file_units import is_percent_loading
from elute.reading.builders.long_table import read_long_table
from elute.reading.builders.spectra import build_spectra
from elute.reading.io.grid import TableSource
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.scaling import multiply_column
from elute.reading.schema.derived_columns import compute_derived_columns
from elute.reading.schema.overrides import RoleOverrides, TableOptions
from elute.reading.schema.quantities import validate_signs
from elute.reading.schema.stages import join_query_stages
from elute.reading.schema.targets import mask_late_nondetects
from elute.reading.schema.times import forward_fill_sparse_columns, read_times, repair_curve_features
from elute.reading.source import LayoutHints
from elute.runtime.file_source import attribute_questions


def read_model_table(source: TableSource | Dataset, roles: Roles, options: TableOptions, name: str) -> RawTable:
    """Read `source` with `options` as a long table in the units of `roles`. Messages call a DataFrame `name`."""
    validate_keyword_names(options, TableOptions.__annotations__)
    hints = _build_layout_hints(roles)
    overrides = RoleOverrides.from_options(time=hints.time, target=hints.value, id=hints.id)
    with attribute_questions(source):
        table = read_long_table(_convert_to_source(source, roles), options, hints, overrides, name=name)
    table = table.drop_columns(table.declared_roles.get("ignore", ()))
    if table.declared_scale is None:
        return table
    # The user stated a scale or a dose, so the table is now in percent.
    for target in roles.targets:
        header = table.find_header(target.name)
        if header is not None and target.upper_bound == FRACTION_SCALE:
            table = multiply_column(table, header, FRACTION_SCALE / PERCENT_SCALE)
        elif header is not None and target.is_curve and target.upper_bound is None:
            raise EluteError(f"The model predicts '{target.name}' as amounts. Leave out `scale` and `dose`.")
    return table


def _build_layout_hints(roles: Roles) -> LayoutHints:
    """Return the hints with which layout detection recognizes the columns of `roles`."""
    target_names = [target.name for target in roles.targets]
    curve_names = [target.name for target in roles.targets if target.is_curve]
    return LayoutHints(
        named=[*_get_label_columns(roles), *roles.source_columns, *target_names],
        time=roles.time_column,
        value=(curve_names or target_names)[0],
        several_targets=True,
        is_for_model=True,
        id=roles.id_column,
        scaled_targets=[
            target.name
            for target in roles.targets
            if target.upper_bound == FRACTION_SCALE or not is_percent_loading(target.name)
        ],
    )


def parse_input_columns(parser: ColumnParser, roles: Roles, *, needs_time: BoolArray) -> pd.DataFrame:
    """Parse the labels, features and time of `roles` from the table of `parser`, under the model's column names.

    A feature that the table lacks has missing values. `needs_time` marks the rows that must have a time.
    """
    table = parser.table
    row_index = pd.RangeIndex(len(table.frame))
    values_by_column: dict[str, pd.Series | FloatArray] = {}
    for name in (*_get_label_columns(roles), *roles.source_columns, *roles.spectrum_columns):
        header = table.find_header(name)
        is_numeric = name in roles.numeric_features
        if header is not None and is_numeric:
            values_by_column[name] = parser.parse_numbers(header, is_descriptor=True)
        elif header is not None:
            values_by_column[name] = parser.parse_categories(header)
        elif name in roles.source_columns:
            values_by_column[name] = pd.Series(np.nan, row_index, dtype=float if is_numeric else "str")
    frame = pd.DataFrame(values_by_column, index=row_index)

    time_header = None if roles.time_column is None else table.find_header(roles.time_column)
    if roles.time_column is None or time_header is None:
        return frame
    time = read_times(parser, time_header, needs_time)
    frame[roles.time_column] = time
    label_columns = [name for name in _get_label_columns(roles) if name in values_by_column]
    forward_fill_sparse_columns(parser, frame, time, list(values_by_column), label_columns)
    join_query_stages(parser, frame, roles)
    if roles.id_column in frame:
        key_columns = [roles.id_column, roles.group_column, *roles.condition_features]
        feature_columns = [
            name for name in roles.source_columns if name not in roles.condition_features and table.find_header(name)
        ]
        repair_curve_features(parser, frame, key_columns, roles.time_column, feature_columns)
    return frame


def build_model_dataset(
    parser: ColumnParser, frame: pd.DataFrame, roles: Roles, *, extra_spectra: Spectra | None = None
) -> Dataset:
    """Build a dataset with `roles` from the parsed `frame`, whose rows may also refer to `extra_spectra`."""
    table = parser.table
    frame = frame.assign(**compute_derived_columns(parser, frame, roles.derived_features))
    validate_signs(parser, frame, roles.quantities)
    curve_index = _identify_curves(frame, roles)
    for target in roles.targets:
        if target.is_curve and target.name in frame and roles.time_column in frame:
            header = str(table.find_header(target.name))
            time = frame[roles.time_column].to_numpy()
            frame[target.name] = mask_late_nondetects(parser, header, frame[target.name].to_numpy(), curve_index, time)
    formulation_index = factorize_columns(
        frame, [roles.group_column, *roles.formulation_features, *roles.spectrum_columns]
    )
    spectra = None
    if roles.spectral_preprocessing is not None:
        label_columns = _get_label_columns(roles)
        spectra = build_spectra(
            table, frame, label_columns, roles.spectral_preprocessing, _index_spectra(extra_spectra)
        )
    return Dataset(
        _table=frame,
        roles=roles,
        curve_index=curve_index,
        formulation_index=formulation_index,
        group_index=formulation_index,
        source=table.name,
        notes=(*table.notes, *parser.notes),
        is_simulated=parser.has_simulated_rows(),
        spectra=spectra,
        cell_locator=table.format_cell_address,
    )


def _convert_to_source(data: TableSource | Dataset, model_roles: Roles) -> TableSource:
    """Return `data`, or the table of a `Dataset` without its generated columns, to be read with `model_roles`.

    If the model uses spectra, those of the dataset are appended before preprocessing, one column for each position.
    """
    if not isinstance(data, Dataset):
        return data
    generated_columns = [FAILURE_COLUMN, SPECTRUM_COLUMN, *(feature.name for feature in data.roles.derived_features)]
    table = data.table.drop(columns=generated_columns, errors="ignore")
    if data.spectra is None or model_roles.spectral_preprocessing is None:
        return table
    check_model_ordinate(data.spectra.preprocessing.ordinate, model_roles.spectral_preprocessing.ordinate)
    spectrum_indices = np.searchsorted(data.spectra.digests, data.table[SPECTRUM_COLUMN].to_numpy(str))
    intensities = pd.DataFrame(
        data.spectra.aligned_intensities[spectrum_indices], index=table.index, columns=data.spectra.axis
    )
    return pd.concat([table, intensities], axis=1)


def restore_metadata(dataset: Dataset, original: TableSource | Dataset) -> Dataset:
    """Return `dataset` with the source name, notes and simulation label of `original`, if that is a `Dataset`."""
    if not isinstance(original, Dataset):
        return dataset
    return replace(
        dataset,
        source=original.source,
        is_simulated=dataset.is_simulated or original.is_simulated,
        notes=(*original.notes, *dataset.notes),
    )


def _get_label_columns(roles: Roles) -> list[str]:
    return [name for name in (roles.id_column, roles.group_column) if name]


def _identify_curves(frame: pd.DataFrame, roles: Roles) -> IntArray:
    """Return the curve index of each row of `frame`. If `roles` has no time, each row is a curve."""
    if not roles.time_column:
        return np.arange(len(frame))
    return factorize_columns(frame, [roles.group_column, roles.id_column, *roles.features, *roles.spectrum_columns])


def _index_spectra(spectra: Spectra | None) -> dict[str, Spectrum]:
    """Return each of `spectra`, aligned but not preprocessed, by digest."""
    if spectra is None:
        return {}
    return {
        digest: Spectrum(name="", axis=spectra.axis, intensity=intensities)
        for digest, intensities in zip(spectra.digests, spectra.aligned_intensities, strict=True)
    }
