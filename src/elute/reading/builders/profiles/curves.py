"""Arrangement of one column's values by curve and time."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.core.messages import format_names, suggest_choice
from elute.core.notes import MinorNote
from elute.core.parameters import format_parameter
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.core.units import find_time_unit, parse_time_unit
from elute.data.header_patterns import ColumnKind, classify_header
from elute.data.profiles import LABEL_SEPARATOR, CurveMetadata, Profiles
from elute.reading.builders.profiles.loading import CurveOptions
from elute.reading.builders.profiles.summaries import find_summary_rows
from elute.reading.layout.choices import AUTO, REPLICATES
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import parse_column_label
from elute.reading.parsing.sentinels import reject_sentinels
from elute.reading.schema.curve_ids import identify_curves
from elute.reading.schema.curve_ids.identification import IdentifiedCurves
from elute.reading.schema.overrides import ColumnNames, RoleOverrides
from elute.reading.schema.times import read_times

_RELATIVE_SPREAD_PATTERN = re.compile(r"(?i)[(±] ?%? ?(?:rsd|cv)\b")


class ArrangedCurves(NamedTuple):
    """Observations by curve and time, and the row of the table that each came from."""

    profiles: Profiles
    row_indices: IntArray


def arrange_curves(
    columns: ColumnParser, overrides: RoleOverrides, options: CurveOptions, time_header: str, value_header: str
) -> ArrangedCurves:
    """Sort the values under `value_header` by curve and by `time_header`, without converting them.

    `overrides` names the columns that identify curves. Of `options`, ``time_unit`` and ``exclude`` are applied.
    """
    table = columns.table
    values = columns.parse_numbers(value_header, allow_annotations=True)
    if np.isnan(values).all():
        raise DataError(
            f"'{value_header}' in {table.name} has no values. Fill it in. `target` chooses another column.",
            location=f"{table.name}, column '{value_header}'",
        )
    reject_sentinels(columns, value_header, time_header)
    times = read_times(columns, time_header, ~np.isnan(values))
    _reject_tables_without_times(columns, time_header, times)
    # Blocks that the user calls replicates remain so, however much they differ.
    numbered = options.get("numbered") or (AUTO if options.get("blocks") == REPLICATES else None)

    def identify_rows(
        parser: ColumnParser, row_indices: IntArray, default_choice: str | None = None
    ) -> IdentifiedCurves:
        return identify_curves(
            parser,
            overrides,
            time_header=time_header,
            value_header=value_header,
            times=times[row_indices],
            values=values[row_indices],
            numbered=numbered or default_choice,
            blocks=options.get("blocks") or default_choice,
            row_indices=row_indices,
            annotations=columns.find_annotations(value_header),
        )

    row_indices = np.flatnonzero(times >= 0)
    readings = pd.DataFrame({"time": times, "value": values}).iloc[row_indices]
    # The notes and questions of this preliminary identification would concern rows that may be skipped.
    identify_preliminarily = partial(identify_rows, ColumnParser(table), default_choice=AUTO)
    row_indices = row_indices[~find_summary_rows(columns, value_header, readings, identify_preliminarily)]
    curves, curve_index = identify_rows(columns, row_indices)
    sort_order = np.lexsort((values[row_indices], times[row_indices], curve_index))
    row_indices = row_indices[sort_order]

    header_unit = find_time_unit(time_header)
    option_unit = parse_time_unit(options.get("time_unit"))
    if header_unit and option_unit and header_unit != option_unit:
        raise EluteError(
            f"`time_unit` is {option_unit}, but the times in {table.name} are in {header_unit}. Leave it out."
        )
    profiles = Profiles(
        curves=curves,
        curve_index=curve_index[sort_order],
        time=times[row_indices],
        value=values[row_indices],
        sd=_read_standard_deviations(columns, time_header, value_header)[row_indices],
        time_name=f"{time_header} ({option_unit})" if option_unit and not header_unit else time_header,
        time_unit=header_unit or option_unit,
        value_name=value_header,
        dose=100.0,
        source=table.name,
        is_simulated=columns.has_simulated_rows(),
        notes=(),
    )
    curve_mask = _select_curves(columns, profiles, options.get("exclude"))
    return ArrangedCurves(
        profiles=profiles if curve_mask.all() else profiles.select_curves(curve_mask),
        row_indices=row_indices[curve_mask[profiles.curve_index]],
    )


def describe_repeated_time(profiles: Profiles) -> str | None:
    """Return a sentence on the first curve of `profiles` with two readings at one time after zero, or None."""
    observed = profiles.observed_profiles
    is_repeated = (np.diff(observed.time) == 0) & (np.diff(observed.curve_index) == 0)
    if not is_repeated.any():
        return None
    index = is_repeated.argmax()
    curve_id = observed.curves.ids[observed.curve_index[index]]
    return f"In {observed.source}, '{curve_id}' has two readings at {observed.format_time(observed.time[index])}."


def _reject_tables_without_times(columns: ColumnParser, time_header: str, times: FloatArray) -> None:
    """Raise `DataError` if one of several stacked tables has no `times`, since its rows would be lost."""
    table_indices = columns.table.get_sheet_indices(time_header)
    is_lost = np.bincount(table_indices, times >= 0)[table_indices] == 0
    if is_lost.any():
        location = columns.table.format_cell_address(int(is_lost.argmax()), time_header)
        raise DataError(
            f"The table at {location} has no sampling times, unlike the others. Write a unit in the header of its "
            "times, such as 'Time (min)' or '10 min', or move it to another file.",
            location=location,
        )


def _read_standard_deviations(columns: ColumnParser, time_header: str, value_header: str) -> FloatArray:
    """Return the table's only SD column, or else the SDs written as "mean ± SD" under `value_header`."""
    headers = [
        header
        for header in columns.table.headers
        if classify_header(header) is ColumnKind.SPREAD and parse_column_label(header).statistic == "sd"
    ]
    codes, source_headers = columns.table.factorize_source_headers(value_header)
    # Under "Mean (%RSD)", the number in parentheses is not an SD.
    is_relative = np.array([_RELATIVE_SPREAD_PATTERN.search(header) is not None for header in source_headers])
    cell_values = np.where(is_relative[codes], np.nan, columns.parse_standard_deviations(value_header))
    if len(headers) != 1:
        return cell_values
    reject_sentinels(columns, headers[0], time_header)
    column_values = np.abs(columns.coerce_to_numeric(headers[0]))
    return np.where(np.isnan(column_values), cell_values, column_values)


def _select_curves(columns: ColumnParser, profiles: Profiles, exclude: ColumnNames) -> BoolArray:
    """Return a mask of the curves of `profiles` that have a reading and that `exclude` does not name."""
    curves = profiles.curves
    curve_mask: BoolArray = np.bincount(profiles.curve_index, ~np.isnan(profiles.value)) > 0
    excluded_names = [exclude] if isinstance(exclude, str) else [str(name) for name in exclude or ()]
    for name in excluded_names:
        is_match = _match_curves(curves, name)
        if not is_match.any():
            raise EluteError(f"There is no curve '{name}' for `exclude`. {suggest_choice(name, curves.ids)}")
        columns.add_note(MinorNote(f"Left out as asked: {format_names(curves.ids[is_match])}."))
        curve_mask &= ~is_match
    if not curve_mask.any():
        raise EluteError("`exclude` leaves no curve.")
    for curve_id, remark in zip(curves.ids[curve_mask], curves.remarks[curve_mask], strict=True):
        if remark:
            reference = format_parameter("exclude", str(curve_id))
            columns.add_note(f"'{curve_id}' is marked '{remark}'. It was kept. {reference} leaves it out.")
    return curve_mask


def _match_curves(curves: CurveMetadata, name: str) -> BoolArray:
    """Return a mask of the `curves` whose ID, profile name, remark or label is `name`."""
    key = _normalize_name(name)
    is_match = np.zeros(len(curves), bool)
    if key:
        for texts in (curves.ids, curves.profile_names, curves.remarks, *curves.labels.values()):
            is_match |= np.array([_normalize_name(text) == key for text in texts])
    return is_match


def _normalize_name(text: str) -> str:
    return " ".join(text.replace(LABEL_SEPARATOR, " ").casefold().split())
