"""Choice of the sheets of a workbook that hold its data, and their combination into one long table."""

import re
from contextlib import suppress
from dataclasses import replace

from elute.core.exceptions import DataError, EluteError
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_assay_header, classify_header
from elute.reading.layout.concatenation import concatenate_tables, find_time_header, find_value_header, is_time_header
from elute.reading.layout.descriptor_join import join_descriptors
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.source.cache import ParsedFile, ParsedSheet
from elute.reading.source.long_format import LayoutHints, normalize_layout
from elute.reading.source.quantities import label_calibrated_readings, select_quantity_blocks
from elute.reading.source.sheet_names import add_sheet_unit, remove_spread_sheets, select_release_sheets

# A table of at most "Time | value | SD" is one curve, whatever the header of its values.
MAX_SINGLE_CURVE_COLUMN_COUNT = 3

# Names of sheets that are computed from the others.
_DERIVED_SHEET_PATTERN = re.compile(
    r"(?i)summary|similarity|f2 (?:value|factor|result)|calc|chart|plot|graph|comparison|^means?$|^overview"
)
_BIBLIOGRAPHIC_HEADER_PATTERN = re.compile(r"(?i)(?:publication[ _])?year|issue|pages?")
# Records of who ran a test, and on what, do not describe the product.
RECORD_HEADER_PATTERN = re.compile(r"(?i)(?:analyst|operator|instrument|bath)(?:[ _](?:id|no\.?|name))?")
# Serial numbers, remarks and scatter do not make one curve into several.
_AUXILIARY_KINDS = (ColumnKind.SAMPLE, ColumnKind.REMARK, ColumnKind.SPREAD)
# Sheets may differ in these columns and still be stacked.
_NON_DESCRIPTOR_KINDS = (
    *NAME_KINDS,
    ColumnKind.TIME,
    ColumnKind.RELEASE,
    ColumnKind.REPLICATE,
    ColumnKind.REMARK,
    ColumnKind.SPREAD,
    ColumnKind.CONDITION,
)


def combine_sheets(
    parsed_file: ParsedFile, file_name: str, hints: LayoutHints, *, prefers_readings: bool, time_unit: str | None
) -> RawTable:
    """Stack the data sheets of `parsed_file` into one long table, and join any sheet of descriptors to it.

    `prefers_readings` is as for `select_quantity_blocks`. `time_unit` is the user's, for the sheets that state none.
    Raises `DataError`, naming `file_name`, if the data sheets have different descriptors.
    """
    table_by_name = _stack_partly_unitless_sheets(parsed_file, hints, prefers_readings, time_unit) or {
        sheet.name: _stack_blocks(sheet, hints, prefers_readings) for sheet in parsed_file.sheets
    }
    skipped_names = list(parsed_file.reason_by_skipped_sheet)
    if len(table_by_name) == 1 and not skipped_names:
        return next(iter(table_by_name.values()))

    curve_sheet_names = [name for name, table in table_by_name.items() if _has_curves(table, hints)]
    selected_names = _select_data_sheets(table_by_name, curve_sheet_names, hints)
    if set(selected_names) <= set(curve_sheet_names):
        selected_names = select_release_sheets({name: table_by_name[name] for name in selected_names}, file_name)
    if len({_collect_descriptor_headers(table_by_name[name]) for name in selected_names}) > 1:
        raise DataError(
            f"{file_name} has different tables on the sheets {format_names(selected_names)}. "
            "Choose one with `sheet` (or `given_sheet`), or give them the same headers.",
            location=file_name,
        )
    tables = _drop_unshared_record_columns([table_by_name[name] for name in selected_names], hints)
    table = concatenate_tables(list(zip(selected_names, tables, strict=True)), "Sheet")
    for name, other_table in table_by_name.items():
        if name in selected_names:
            continue
        joined_table = None if name in curve_sheet_names else join_descriptors(table, other_table)
        if joined_table is None:
            skipped_names.append(name)
        else:
            table = joined_table.with_notes(f"Took descriptors from the sheet '{name}'.")
    noun = "sheets" if len(selected_names) > 1 else "sheet"
    skipped_clause = f", and skipped {format_names(skipped_names)}" if skipped_names else ""
    note = f"Read the {noun} {format_names(selected_names)}{skipped_clause}."
    # Only a skipped sheet that holds a table could have changed the result.
    return table.with_notes(note if table_by_name.keys() & set(skipped_names) else MinorNote(note))


def _stack_blocks(sheet: ParsedSheet, hints: LayoutHints, prefers_readings: bool) -> RawTable:
    blocks = select_quantity_blocks(sheet.blocks, prefers_readings=prefers_readings)
    long_tables = [
        (caption, label_calibrated_readings(normalize_layout(add_sheet_unit(table, sheet.name), hints)))
        for caption, table in blocks
    ]
    return concatenate_tables(long_tables, "Section")


def _stack_partly_unitless_sheets(
    parsed_file: ParsedFile, hints: LayoutHints, prefers_readings: bool, time_unit: str | None
) -> dict[str, RawTable]:
    """Return each sheet's long table with its times in `time_unit`, if only some sheets state a unit; else nothing."""
    if time_unit is None or len(parsed_file.sheets) == 1 or hints.is_for_model:
        return {}

    def stack_sheet(sheet: ParsedSheet, declared_unit: str | None) -> RawTable:
        blocks = [(caption, replace(table, declared_time_unit=declared_unit)) for caption, table in sheet.blocks]
        return _stack_blocks(sheet._replace(blocks=blocks), hints, prefers_readings)

    converted_tables = {}
    for sheet in parsed_file.sheets:
        # A sheet that cannot be read without the unit is read with it below.
        with suppress(EluteError):
            table = stack_sheet(sheet, None)
            header = hints.find_time_header(table) or ""
            unit = find_time_unit(header)
            if unit == time_unit:
                converted_tables[sheet.name] = table
            elif unit is not None:
                times = ColumnParser(table).parse_numbers(header) * SECONDS_PER_UNIT[unit] / SECONDS_PER_UNIT[time_unit]
                table = table.with_column(header, times).rename_columns({header: f"Time ({time_unit})"})
                converted_tables[sheet.name] = table.with_notes(
                    MinorNote(f"Converted times from {unit} to {time_unit}.")
                )
    if not converted_tables:
        return {}
    tables = {
        sheet.name: converted_tables.get(sheet.name) or stack_sheet(sheet, time_unit) for sheet in parsed_file.sheets
    }
    is_unit_used = any(hints.find_time_header(table) for name, table in tables.items() if name not in converted_tables)
    return tables if is_unit_used else {}


def _drop_unshared_record_columns(tables: list[RawTable], hints: LayoutHints) -> list[RawTable]:
    """Drop each column such as "Analyst" that only some of `tables` have, unless `hints` names it."""
    reduced_tables = []
    for table in tables:
        named_headers = set(map(table.find_header, hints.named))
        headers = [
            header
            for header in filter(RECORD_HEADER_PATTERN.fullmatch, table.headers)
            if header not in named_headers and not all(other.find_header(header) for other in tables)
        ]
        notes = [MinorNote(f"Left out '{header}': only some sheets have it.") for header in headers]
        reduced_tables.append(table.drop_columns(headers).with_notes(*notes) if headers else table)
    return reduced_tables


def _select_data_sheets(
    table_by_name: dict[str, RawTable], curve_sheet_names: list[str], hints: LayoutHints
) -> list[str]:
    """Return the names of the sheets to stack: preferably the original curves, and those with the named target."""
    curve_sheet_names = remove_spread_sheets(curve_sheet_names)
    names = (
        [name for name in curve_sheet_names if not _DERIVED_SHEET_PATTERN.search(name)]
        or curve_sheet_names
        or [name for name, table in table_by_name.items() if len(table.headers) > 1 and _has_measurements(table)]
        or [name for name, table in table_by_name.items() if len(table.headers) > 1]
        or list(table_by_name)
    )
    if hints.is_for_model or any(hints.has_value_column(table_by_name[name]) for name in names):
        return names
    return [name for name, table in table_by_name.items() if hints.has_value_column(table)] or names


def _has_measurements(table: RawTable) -> bool:
    """Return whether `table` has numbers other than identifiers and years, unlike a list of references."""
    columns = ColumnParser(table)
    return any(
        classify_header(header) not in (*NAME_KINDS, ColumnKind.STUDY, ColumnKind.REMARK)
        and not _BIBLIOGRAPHIC_HEADER_PATTERN.fullmatch(header)
        and columns.has_measurements(header)
        for header in table.headers
    )


def _has_curves(table: RawTable, hints: LayoutHints) -> bool:
    """Return whether the long `table` has a column of times and one of readings."""
    if not hints.find_named_time_header(table) and not any(map(is_time_header, table.headers)):
        return False
    kinds = [kind for kind in map(classify_header, table.headers) if kind not in _AUXILIARY_KINDS]
    is_single_curve = len(kinds) <= MAX_SINGLE_CURVE_COLUMN_COUNT
    return bool(find_value_header(table)) or is_single_curve or hints.has_value_column(table)


def _collect_descriptor_headers(table: RawTable) -> frozenset[str]:
    """Return the case-folded headers of `table` in which sheets must agree to be stacked."""
    headers = [
        header
        for header in table.headers
        if classify_header(header) not in _NON_DESCRIPTOR_KINDS and not RECORD_HEADER_PATTERN.fullmatch(header)
    ]
    if find_time_header(table) is not None and len(table.headers) <= MAX_SINGLE_CURVE_COLUMN_COUNT:
        headers = [header for header in headers if classify_assay_header(header)]
    return frozenset(header.casefold() for header in headers)
