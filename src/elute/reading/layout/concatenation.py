"""Concatenation of the long tables from several blocks, sheets or files."""

import re
from collections import Counter
from dataclasses import replace
from functools import reduce
from itertools import compress

import numpy as np

from elute.core.exceptions import AmbiguousInputError, DataError, Interpretation
from elute.core.notes import MinorNote
from elute.core.typing import FloatArray
from elute.core.units import MG_PER_ML_PER_UNIT, MILLIGRAMS_PER_UNIT, SECONDS_PER_UNIT, find_time_unit, find_unit
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_amount_unit,
    has_fraction_unit,
)
from elute.data.target_bounds import MAX_FRACTION_VALUE, MAX_RELATIVE_VALUE
from elute.reading.io.limits import check_table_size
from elute.reading.layout.raw_table import RawTable, concatenate_rows
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import (
    infer_quantity_header,
    parse_column_label,
    remove_medium_words,
    split_crossed_labels,
    split_medium_label,
)
from elute.reading.parsing.scaling import multiply_readings
from elute.reading.parsing.value_units import find_header_unit

# Heuristic: a table that stays below this is a product that hardly dissolves, in percent, rather than in fractions.
MIN_FRACTION_MAXIMUM = 0.3

# Heuristic: two files that share this fraction of the longer one's times have one schedule, and so one unit.
MIN_SHARED_TIME_FRACTION = 0.75
FILE_HEADER = "File"

_QUANTITY_REMEDY_BY_LABEL_HEADER = {
    FILE_HEADER: "attach the dose to the file of amounts, as in 'test.csv::dose=50'",
    "Sheet": "choose one with `sheet`",
}
_COMMON_TIME_UNITS = ("min", "h", "days")
# Values of the parameter `scale`.
_PERCENT = "percent"
_MIXED = "mixed"
# The roles of one column besides time and target, and the kinds of column that have them unless the user names one.
_KINDS_BY_LABEL_ROLE = {
    "id": NAME_KINDS,
    "group": (ColumnKind.STUDY,),
    "replicate": (ColumnKind.REPLICATE,),
    "ratio": (),
}
# Sheet names that say nothing about the product, in the languages of common spreadsheet programs.
_DEFAULT_SHEET_NAME_PATTERN = re.compile(
    r"(?i)(?:sheet|tabelle|feuil|hoja|foglio|ark|blad|planilha|лист|run|data) ?\d*"
)


def is_time_header(header: str) -> bool:
    """Return whether `header` names a time column."""
    return classify_header(header) is ColumnKind.TIME


def find_time_header(table: RawTable) -> str | None:
    """Return the header of the time column of `table`, or None unless it is declared or there is exactly one."""
    headers = table.declared_roles.get("time") or _select_headers(table, ColumnKind.TIME)
    return headers[0] if len(headers) == 1 else None


def find_value_header(table: RawTable) -> str | None:
    """Return the declared target of `table`, or its first release column, or its first assay readings, or None."""
    if "target" in table.declared_roles:
        return table.get_declared_header("target")
    headers = _select_headers(table, ColumnKind.RELEASE) or [
        header
        for header in table.headers
        if classify_assay_header(header) in (AssayRole.READING, AssayRole.CONCENTRATION)
    ]
    return headers[0] if headers else None


def concatenate_tables(labeled_tables: list[tuple[str, RawTable]], label_header: str) -> RawTable:
    """Concatenate long tables, with common headers and units.

    Parameters
    ----------
    labeled_tables
        A (label, table) pair for each table. The label is its caption, sheet name or file name.
    label_header
        Header of the new column of labels, such as "Sheet". Labels that name a medium or a second factor also give
        the columns "Medium" and "Sheet part".

    Returns
    -------
    Table
        The rows of all tables, in order. A single table is returned unchanged.

    Raises
    ------
    DataError
        If the tables contain different quantities, or it is unclear whether one contains fractions.
    """
    labels = [label for label, _ in labeled_tables]
    tables = [table for _, table in labeled_tables]
    if len(tables) == 1:
        return tables[0]
    check_table_size(tables[0].name, sum(len(table.frame) for table in tables), len(tables[0].headers))
    tables = _add_missing_name_columns(_align_declared_roles(tables), labels)
    tables = _convert_fractions_to_percent([_name_value_column(table) for table in tables])
    label_columns = _build_label_columns(labels, tables, label_header)
    template = next((table for table in tables if find_time_unit(find_time_header(table) or "")), tables[0])
    if label_header in (FILE_HEADER, "Sheet"):
        for table in tables:
            _validate_unitless_times(table, template)
    tables = [_conform_to_template(table, template, label_header) for table in tables]
    for header, values in label_columns.items():
        if any(values):
            unique_header = template.get_unique_header(header)
            tables = [
                # The media within a table take precedence over the one in its label.
                table
                if _has_several_values(table, unique_header)
                else table.with_column(unique_header, value, prepend=True)
                for table, value in zip(tables, values, strict=True)
            ]
    return concatenate_rows(tables)


def _has_several_values(table: RawTable, header: str) -> bool:
    return header in table.headers and table.frame[header].nunique() > 1


def _select_headers(table: RawTable, *kinds: ColumnKind) -> list[str]:
    return [header for header in table.headers if classify_header(header) in kinds]


def _align_declared_roles(tables: list[RawTable]) -> list[RawTable]:
    """Drop the ignored columns of each of `tables`, and give one header to the columns of each declared label role."""
    if not any(table.declared_roles for table in tables):
        return tables
    aligned_tables = []
    for table in tables:
        roles = dict(table.declared_roles)
        ignored_headers = roles.pop("ignore", ())
        aligned_tables.append(replace(table.drop_columns(ignored_headers), declared_roles=roles))
    for role, kinds in _KINDS_BY_LABEL_ROLE.items():
        common_header = next(filter(None, (table.get_declared_header(role) for table in aligned_tables)), None)
        if common_header is None:
            continue
        for index, table in enumerate(aligned_tables):
            inferred_headers = _select_headers(table, *kinds)
            header = table.get_declared_header(role) or table.find_header(common_header)
            header = header or (inferred_headers[0] if len(inferred_headers) == 1 else None)
            if header is not None:
                aligned_tables[index] = _overwrite_column(table, header, common_header)
    return aligned_tables


def _overwrite_column(table: RawTable, header: str, new_header: str) -> RawTable:
    """Rename `header` of `table` to `new_header`, and drop any other column that has that header."""
    if header == new_header:
        return table
    if new_header in table.headers:
        table = table.drop_columns([new_header])
        table = table.with_notes(f"In {table.name}, '{header}' was read in place of '{new_header}'.")
    return table.rename_columns({header: new_header})


def _build_label_columns(labels: list[str], tables: list[RawTable], label_header: str) -> dict[str, list[str]]:
    """Split the `labels` of `tables` into new columns. Return, by header, each table's value."""
    default_indices = [index for index, label in enumerate(labels) if _DEFAULT_SHEET_NAME_PATTERN.fullmatch(label)]
    if len(default_indices) > 1:
        new_labels = _replace_default_labels(
            [labels[index] for index in default_indices], [tables[index] for index in default_indices]
        )
        label_by_index = dict(zip(default_indices, new_labels, strict=True))
        labels = [label_by_index.get(index, label) for index, label in enumerate(labels)]
    medium_labels = [split_medium_label(label) for label in labels]
    media = [
        label.medium or split_medium_label(table.title).medium
        for label, table in zip(medium_labels, tables, strict=True)
    ]
    label_columns = {}
    if any(media) and all(
        medium or _has_several_values(table, "Medium") for medium, table in zip(media, tables, strict=True)
    ):
        labels = remove_medium_words([label.product for label in medium_labels], media)
        if not _has_distinguishing_conditions(list(compress(tables, media)), len(set(filter(None, media)))):
            label_columns["Medium"] = media
    crossed_labels = split_crossed_labels(labels)
    if crossed_labels is not None:
        label_columns[f"{label_header} part"] = crossed_labels.second_levels
        labels = crossed_labels.first_levels
    label_columns[label_header] = labels
    return label_columns


def _replace_default_labels(labels: list[str], tables: list[RawTable]) -> list[str]:
    """Replace `labels` such as "Sheet1" by the words in which the titles of `tables` differ, if those are unique.

    Otherwise the labels become empty if every table has a column of names.
    """
    word_counts = [Counter(table.title.split()) for table in tables]
    # Words are counted, since the strength in one title can equal a setting in all of them.
    shared_counts = reduce(Counter.__and__, word_counts)
    # "pH" is kept, so that its value is still recognized as a medium.
    del shared_counts["pH"]
    title_labels = [" ".join((counts - shared_counts).elements()) for counts in word_counts]
    # The title of a stacked table includes its caption, so "Run 1" would become "1".
    adds_words = any(title_label not in label for title_label, label in zip(title_labels, labels, strict=True))
    if adds_words and all(title_labels) and len(set(title_labels)) == len(tables):
        return title_labels
    if all(_select_headers(table, *NAME_KINDS) for table in tables):
        return [""] * len(tables)
    return labels


def _has_distinguishing_conditions(tables: list[RawTable], medium_count: int) -> bool:
    """Return whether the condition columns of `tables` already distinguish `medium_count` media."""
    conditions = {
        tuple(str(table.frame[header].iloc[0]) for header in _select_headers(table, ColumnKind.CONDITION))
        for table in tables
    }
    return any(conditions) and len(conditions) >= medium_count


def _add_missing_name_columns(tables: list[RawTable], labels: list[str]) -> list[RawTable]:
    """Name the product of each of `tables` such as "Time | RLD", if others have a column of formulations.

    The name is the header of its readings, or else its entry of `labels`.
    """
    name_headers = [header for table in tables for header in _select_headers(table, ColumnKind.FORMULATION)]
    if not name_headers:
        return tables
    named_tables = []
    for table, label in zip(tables, labels, strict=True):
        reading_header = _find_unlabeled_reading_header(table)
        if reading_header is None or _select_headers(table, *NAME_KINDS):
            named_tables.append(table)
        else:
            name = parse_column_label(reading_header).name or label
            named_tables.append(table.with_column(name_headers[0], name, prepend=True))
    return named_tables


def _name_value_column(table: RawTable) -> RawTable:
    """Give the only column of readings in a `table` such as "Time | Mean | SD" the header of a quantity."""
    header = _find_unlabeled_reading_header(table)
    if header is None:
        return table
    unit = find_header_unit(header)
    quantity = infer_quantity_header(header) or (f"Release ({unit})" if unit else infer_quantity_header(table.title))
    return table.rename_columns({header: quantity or "Release"})


def _find_unlabeled_reading_header(table: RawTable) -> str | None:
    """Return the header of the only readings beside the times in `table`, if it names no quantity; or None."""
    if find_time_header(table) is None or find_value_header(table) is not None:
        return None
    columns = ColumnParser(table)
    reading_headers = [
        header
        for header in table.headers
        if classify_header(header) not in (ColumnKind.TIME, ColumnKind.SPREAD) and columns.has_measurements(header)
    ]
    return reading_headers[0] if len(reading_headers) == 1 else None


def _convert_fractions_to_percent(tables: list[RawTable]) -> list[RawTable]:
    """Convert those of `tables` that state fractions to percent, if any other contains percentages."""
    maxima = [_compute_max_release(table) for table in tables]
    has_declared_percent = any(table.declared_scale == _PERCENT for table in tables)
    if not has_declared_percent and not any(maximum > MAX_RELATIVE_VALUE for maximum in maxima):
        return tables
    return [
        _convert_table_to_percent(table, maximum)
        if maximum <= MAX_FRACTION_VALUE and table.declared_scale not in (_PERCENT, _MIXED)
        else table
        for table, maximum in zip(tables, maxima, strict=True)
    ]


def _compute_max_release(table: RawTable) -> float:
    """Return the maximum of the release column of `table`, or NaN unless it contains fractions or percentages."""
    header = find_value_header(table)
    if header is None or classify_header(header) is not ColumnKind.RELEASE or has_amount_unit(header):
        return np.nan
    return float(np.nanmax(ColumnParser(table).coerce_to_numeric(header), initial=0))


def _convert_table_to_percent(table: RawTable, max_release: float) -> RawTable:
    """Convert a `table` whose `max_release` could be a fraction. Raise `DataError` if its scale is ambiguous."""
    header = find_value_header(table) or ""
    source_label = table.source_sheets[0].label
    if has_fraction_unit(f"{header} {table.title}"):
        return multiply_readings(table, header, 100).with_notes(MinorNote(f"Converted {source_label} to percent."))
    if max_release > MIN_FRACTION_MAXIMUM and not table.is_unambiguous_percent(header):
        raise AmbiguousInputError(
            f"{source_label} goes up to {max_release:g}, but other tables hold percentages.",
            location=source_label,
            interpretations=[
                Interpretation(description=f"{100 * max_release:g}%", options={"scale": _MIXED}),
                Interpretation(description=f"{max_release:g}%", options={"scale": _PERCENT}),
            ],
        )
    return table


def _conform_to_template(table: RawTable, template: RawTable, label_header: str) -> RawTable:
    """Return `table` with the time unit and headers of `template`. `label_header` is the kind of their sources."""
    renames = {header: match for header in table.headers if (match := template.find_header(header))}

    time_header = find_time_header(table)
    template_time_header = find_time_header(template)
    if time_header and template_time_header:
        table = _convert_time_unit(table, time_header, find_time_unit(template_time_header))
        renames[time_header] = template_time_header
        if "time" in table.declared_roles:
            table = _overwrite_column(table, time_header, template_time_header)

    value_header = find_value_header(table)
    template_value_header = find_value_header(template)
    if value_header and template_value_header:
        if _get_quantity_key(value_header) != _get_quantity_key(template_value_header):
            remedy = _QUANTITY_REMEDY_BY_LABEL_HEADER.get(label_header, "select one table with `cells`")
            raise DataError(
                f"{table.format_cell_address(0, value_header)} has '{value_header}', but "
                f"{template.format_cell_address(0, template_value_header)} has '{template_value_header}'. "
                f"Give them one quantity and unit, or {remedy}.",
                location=f"{table.source_sheets[0].label}, column '{value_header}'",
            )
        renames[value_header] = template_value_header
        if "target" in table.declared_roles:
            table = _overwrite_column(table, value_header, template_value_header)

    renames |= _match_headers_by_kind(table, template)
    return table.rename_columns({old: new for old, new in renames.items() if new not in table.headers})


def _validate_unitless_times(table: RawTable, template: RawTable) -> None:
    """Raise `AmbiguousInputError` if the times of `table` have no unit, and are not the schedule of `template`."""
    header = find_time_header(table)
    template_header = find_time_header(template)
    unit = find_time_unit(template_header or "")
    if header is None or template_header is None or unit is None or find_time_unit(header):
        return
    times = _list_sampling_times(table, header)
    template_times = _list_sampling_times(template, template_header)
    if np.isin(times, template_times).sum() >= MIN_SHARED_TIME_FRACTION * max(len(times), len(template_times)):
        return
    location = table.source_sheets[0].label
    raise AmbiguousInputError(
        f"The times in {location} have no unit, and differ from those in {template.source_sheets[0].label}, "
        f"which are in {unit}.",
        location=location,
        interpretations=[
            Interpretation(description=f"times up to {times[-1]:g} {name}", options={"time_unit": name})
            for name in dict.fromkeys([unit, *_COMMON_TIME_UNITS])
        ],
    )


def _list_sampling_times(table: RawTable, header: str) -> FloatArray:
    """Return the distinct positive times under `header`, in increasing order."""
    times = ColumnParser(table).coerce_to_numeric(header)
    return np.unique(times[times > 0])


def _convert_time_unit(table: RawTable, time_header: str, target_unit: str | None) -> RawTable:
    """Convert the column `time_header` of `table` to `target_unit`, if both units are known."""
    unit = find_time_unit(time_header)
    if unit == target_unit:
        return table
    if unit is None or target_unit is None:
        return table.with_notes(f"Only some tables give the unit of time, {unit or target_unit}; it was used for all.")
    times = ColumnParser(table).parse_numbers(time_header) * SECONDS_PER_UNIT[unit] / SECONDS_PER_UNIT[target_unit]
    return table.with_column(time_header, times).with_notes(MinorNote(f"Converted times from {unit} to {target_unit}."))


def _get_quantity_key(header: str) -> tuple[AssayRole | None, str | None, bool]:
    """Return the assay role of `header`, its unit, and whether it names remaining drug. Equal keys are compatible."""
    unit = find_unit(header, MG_PER_ML_PER_UNIT) or find_unit(header, MILLIGRAMS_PER_UNIT)
    return classify_assay_header(header), unit, "remaining" in header.casefold()


def _match_headers_by_kind(table: RawTable, template: RawTable) -> dict[str, str]:
    """Map headers of `table` to those of `template`, where each has one column of replicates, spreads, etc."""
    renames = {}
    for kind in (ColumnKind.REPLICATE, ColumnKind.SPREAD, ColumnKind.REMARK):
        headers = _select_headers(table, kind)
        template_headers = _select_headers(template, kind)
        if len(headers) == len(template_headers) == 1:
            renames[headers[0]] = template_headers[0]
    # The user's own "Batch" and "Sample" can differ in meaning, so one of the two headers must be generated.
    headers = _select_headers(table, ColumnKind.FORMULATION, ColumnKind.SAMPLE)
    template_headers = _select_headers(template, ColumnKind.FORMULATION, ColumnKind.SAMPLE)
    if len(headers) == len(template_headers) == 1 and (
        headers[0] in table.generated_headers or template_headers[0] in template.generated_headers
    ):
        renames[headers[0]] = template_headers[0]
    return renames
