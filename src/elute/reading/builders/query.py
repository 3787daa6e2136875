"""Reading of the rows to predict, and of given measurements, with the saved schema of a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError, DataError, EluteError, Interpretation, InvalidParameterError
from elute.core.messages import DEFAULT_TABLE_NAME, format_names, suggest_choice
from elute.core.table_grouping import count_distinct_within, factorize_columns, factorize_jointly
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.data.header_patterns import ColumnKind, classify_header, remove_unit
from elute.data.query import Query
from elute.data.schema import PERCENT_SCALE, Roles, Target, TargetQuantity
from elute.data.spectra import SPECTRUM_COLUMN
from elute.data.target_bounds import MAX_FRACTION_VALUE
from elute.reading.builders.saved_schema import (
    build_model_dataset,
    parse_input_columns,
    read_model_table,
    restore_metadata,
)
from elute.reading.builders.spectrum_join import join_spectra
from elute.reading.io.grid import TableSource
from elute.reading.io.limits import check_table_size
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import TableOptions
from elute.reading.schema.stages import complete_given_stages
from elute.reading.schema.targets import add_failure_column, validate_bounds
from elute.runtime.file_source import attribute_questions

# Heuristic: measurements up to this value are about zero on either scale, so their scale does not matter.
MAX_NEGLIGIBLE_VALUE = 0.05
# The error for an unknown ID lists at most this many of the columns that the row lacks.
MAX_LISTED_COLUMNS = 3


def read_query(
    source: TableSource | Dataset,
    roles: Roles,
    sheet: str | None = None,
    times: Sequence[float] = (),
    spectra: TableSource | None = None,
    needs_times: bool = True,
    default_times: Sequence[float] = (),
    options: TableOptions | None = None,
) -> Query:
    """Read the rows to predict.

    Parameters
    ----------
    source, sheet
        The table, and its sheet in a workbook.
    roles
        The schema of the model.
    times
        Times at which to repeat each row, in the unit of the training data.
    spectra
        The spectra that a column of `source` names.
    needs_times
        Whether a model of curves requires a time for each row.
    default_times
        Used as `times` if that is empty and `source` has no time column.
    options
        The other reading options.

    Raises
    ------
    EluteError
        If `source` lacks an input of the model, or has an invalid cell. An invalid target only adds a note.
    """
    if spectra is not None and roles.spectral_preprocessing is None:
        raise EluteError("This model was trained without spectra. Leave out `spectra`.")
    table = read_model_table(source, roles, (options or TableOptions()) | TableOptions(sheet=sheet), DEFAULT_TABLE_NAME)
    table = join_spectra(table, spectra, roles.id_column)
    if roles.spectral_preprocessing is not None and not table.spectra:
        raise EluteError(
            f"The model needs spectra, and {table.name} has none. Give a table or directory with `spectra`."
        )

    has_time_column = any(
        header == roles.time_column or classify_header(header) is ColumnKind.TIME for header in table.headers
    )
    if not np.size(times) and not has_time_column:
        times = default_times
    if np.size(times):
        table = _repeat_rows_at_times(table, roles, times)
    required_columns = [name for name in roles.source_columns if name not in roles.measured_features]
    _require_columns(table, required_columns, "that the model was trained with")
    if needs_times and any(target.is_curve for target in roles.targets):
        _require_time_column(table, roles)

    parser = ColumnParser(table, has_fixed_roles=True)
    frame = parse_input_columns(parser, roles, needs_time=np.ones(len(table.frame), bool))
    for target in roles.targets:
        header = table.find_header(target.name)
        if header is None:
            continue
        try:
            frame[target.name] = _parse_target(parser, target, header)
        except EluteError as error:
            parser.add_note(f"'{target.name}' was not scored. {error}")
    dataset = restore_metadata(build_model_dataset(parser, frame, roles), source)
    return Query(dataset=dataset, input_table=parser.to_output_frame())


def read_given(
    source: TableSource | Dataset,
    roles: Roles,
    query: Dataset,
    sheet: str | None = None,
    spectra: TableSource | None = None,
    options: TableOptions | None = None,
) -> Dataset:
    """Read the measurements on which a prediction is conditioned.

    The inputs that `source` lacks are copied from the rows of `query` with the same ID. The other parameters are those
    of `read_query`, except that the cells and header row of `options` are not applied.

    Raises
    ------
    EluteError
        If `source` has no target, has an invalid cell, or lacks an input that `query` cannot supply.
    """
    options = (options or TableOptions()) | TableOptions(sheet=sheet, cells=None, header_row=None)
    table = read_model_table(source, roles, options, "The given table")
    table = join_spectra(table, spectra, roles.id_column, is_optional=True)
    parser = ColumnParser(table)
    with attribute_questions(source):
        values_by_target = _parse_given_targets(parser, roles)
    if roles.time_column and any(target.is_curve and target.name in values_by_target for target in roles.targets):
        _require_columns(table, [roles.time_column], "for the times of the measurements")
    has_measurement = ~np.isnan(np.array(list(values_by_target.values()))).all(axis=0)
    frame = parse_input_columns(parser, roles, needs_time=has_measurement).assign(**values_by_target)
    complete_given_stages(frame, query.table, roles)
    frame = add_failure_column(parser, frame, roles)

    input_columns = (*roles.source_columns, *roles.spectrum_columns)
    missing_columns = [name for name in input_columns if table.find_header(name) is None]
    if missing_columns and roles.id_column in frame and roles.id_column in query.table:
        frame = _copy_inputs_by_id(query, frame, missing_columns, table)
    elif SPECTRUM_COLUMN in missing_columns:
        raise EluteError(
            f"{table.name} has no spectra. Add a column that names them, or the ID of the rows to predict."
        )
    else:
        required_columns = [name for name in missing_columns if name not in roles.measured_features]
        _require_columns(table, required_columns, "(nor an ID shared with the rows to predict)")
    return restore_metadata(build_model_dataset(parser, frame, roles, extra_spectra=query.spectra), source)


def _parse_target(parser: ColumnParser, target: Target, header: str) -> FloatArray:
    """Parse the column `header`, and validate it against the bounds of `target`."""
    values = parser.parse_numbers(header, allow_annotations=target.is_curve)
    validate_bounds(parser, replace(target, name=header), values)
    return values


def _parse_given_targets(parser: ColumnParser, roles: Roles) -> dict[str, FloatArray]:
    """Return the values of each target of `roles` that the table has. Raise `EluteError` if it has none."""
    values_by_target = {}
    for target in roles.targets:
        header = parser.table.find_header(target.name)
        if header is not None:
            values_by_target[target.name] = _parse_target(parser, target, header)
            _validate_percent_scale(parser.table, target, values_by_target[target.name])
    if not values_by_target:
        _require_columns(parser.table, [target.name for target in roles.targets], "of measurements for `given`")
    return values_by_target


def _validate_percent_scale(table: RawTable, target: Target, values: FloatArray) -> None:
    """Raise `AmbiguousInputError` if `target` is release or EE in percent, but `values` look like fractions."""
    is_checked = target.is_curve or target.quantity is TargetQuantity.ENCAPSULATION_EFFICIENCY
    maximum = np.nanmax(values, initial=0)
    if (
        not is_checked
        or table.declared_scale is not None
        or target.upper_bound != PERCENT_SCALE
        or not MAX_NEGLIGIBLE_VALUE < maximum <= MAX_FRACTION_VALUE
    ):
        return
    # Early release can be below 1%, so it is accepted if the header in the file states percent.
    aliases = (alias for alias, header in table.header_aliases.items() if header == target.name)
    if target.is_curve and table.is_unambiguous_percent(next(aliases, target.name)):
        return
    raise AmbiguousInputError(
        f"The readings in {table.name} go up to {maximum:g}, but the model's are percentages.",
        location=table.name,
        interpretations=[
            Interpretation(description=f"{PERCENT_SCALE * maximum:g}%", options={"scale": "fraction"}),
            Interpretation(description=f"{maximum:g}%", options={"scale": "percent"}),
        ],
    )


def _require_columns(table: RawTable, names: Sequence[str], purpose: str) -> None:
    """Raise `EluteError` if `table` lacks any of `names`. `purpose` completes "… has no column 'name' …".

    The headers must state the model's units, so the more tolerant `match_column` does not apply.
    """
    missing_names = [name for name in names if table.find_header(name) is None]
    if not missing_names:
        return
    unused_headers = [header for header in table.headers if header not in names]
    other_unit_headers = [header for header in unused_headers if remove_unit(header) == remove_unit(missing_names[0])]
    suggestion = suggest_choice(missing_names[0], unused_headers)
    if other_unit_headers:
        remedy = f"If '{other_unit_headers[0]}' is in another unit, convert its values; then rename it."
    elif suggestion.startswith("Did you mean"):
        remedy = f"{suggestion} If it is the same quantity in the same unit, rename it."
    else:
        remedy = "Add it."
    raise EluteError(f"{table.name} has no column {format_names(missing_names)} {purpose}. {remedy}")


def _require_time_column(table: RawTable, roles: Roles) -> None:
    if roles.time_column and table.find_header(roles.time_column) is None:
        raise EluteError(
            f"{table.name} has no column '{roles.time_column}'. Add it, in the unit of the training data, or give the "
            "times to predict at with `times`, such as 1,7,28."
        )


def _repeat_rows_at_times(table: RawTable, roles: Roles, times: Sequence[float]) -> RawTable:
    """Return `table` with each row repeated at each of `times`, in the time column of `roles`."""
    if roles.time_column is None:
        raise EluteError("This model predicts single values, not curves. Leave out `times`.")
    time_header = table.find_header(roles.time_column)
    for header in table.headers:
        if header == time_header or (classify_header(header) is ColumnKind.TIME and header not in roles.features):
            raise EluteError(f"{table.name} has its own times in '{header}'. Remove that column, or leave out `times`.")
    time_array = np.atleast_1d(times)
    if time_array.dtype.kind not in "iuf" or not (np.isfinite(time_array) & (time_array >= 0)).all():
        raise InvalidParameterError(
            parameter="times", value=times, requirement="numbers of zero or more, in the unit of the training data"
        )
    row_count = len(table.frame)
    check_table_size("The table at all of `times`", row_count * len(time_array), len(table.headers) + 1)
    repeated_table = table.select_rows(np.repeat(np.arange(row_count), len(time_array)))
    return repeated_table.with_column(roles.time_column, np.tile(time_array.astype(float), row_count))


def _copy_inputs_by_id(
    query: Dataset, frame: pd.DataFrame, missing_columns: list[str], table: RawTable
) -> pd.DataFrame:
    """Return `frame`, parsed from `table`, with the `missing_columns` of the rows of `query` that have the same ID."""
    roles = query.roles
    query_table = query.table
    key_columns = [
        name
        for name in (roles.id_column, roles.group_column, *roles.condition_features)
        if name and name in frame and name in query_table and name not in missing_columns
    ]
    query_keys, given_keys = factorize_jointly(query_table, frame, key_columns)

    is_unmatched = ~np.isin(given_keys, query_keys)
    if is_unmatched.any() and any(name not in roles.measured_features for name in missing_columns):
        id_header = table.find_header(str(roles.id_column)) or ""
        location = table.format_cell_address(int(is_unmatched.argmax()), id_header)
        missing_text = format_names(missing_columns, MAX_LISTED_COLUMNS).replace(repr(SPECTRUM_COLUMN), "spectrum")
        raise DataError(
            f"{location} names nothing in {query.source}, and has no {missing_text} of its own. "
            "Correct the ID, or add the descriptors.",
            location=location,
        )
    input_counts = count_distinct_within(query_keys, factorize_columns(query_table, missing_columns))
    is_given_key = np.isin(np.unique(query_keys), given_keys)
    if (input_counts[is_given_key] > 1).any():
        raise EluteError(
            f"Several curves in {query.source} share an ID. Add {format_names(missing_columns)} to {table.name} to "
            "tell them apart."
        )

    inputs_by_key = query_table[missing_columns].set_axis(query_keys)
    inputs = inputs_by_key[~inputs_by_key.index.duplicated()].reindex(given_keys).set_axis(frame.index)
    return frame.assign(**{name: inputs[name] for name in missing_columns})
