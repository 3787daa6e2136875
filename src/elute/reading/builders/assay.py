"""Reading of an assay's table: its settings, which may be parameters or columns, its signal and its calibration."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import DataError, EluteError, InvalidParameterError
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.parameters import format_parameter
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.core.units import (
    MG_PER_ML_PER_UNIT,
    MILLIGRAMS_PER_UNIT,
    MILLILITERS_PER_UNIT,
    find_unit,
    parse_header_unit,
    parse_quantity,
)
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_percent_unit,
    is_interval_header,
)
from elute.reading.builders.profiles.columns import MAX_LISTED_HEADERS
from elute.reading.io.grid import TableSource
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import infer_quantity_header, parse_column_label
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.source import read_raw_tables

# A number, a quantity with its unit, or the name of a column.
AssaySetting = float | str | None


class _Units(NamedTuple):
    """The size of each accepted unit in the base unit, and the unit of a value that states none."""

    size_by_unit: Mapping[str, float]
    default: str


class CalibrationStandards(NamedTuple):
    """The concentration and reading of each standard, the unit of the concentrations, and the sheet that has them."""

    concentrations: FloatArray
    readings: FloatArray
    unit: str | None
    location: str


_VOLUME_UNITS = _Units(size_by_unit=MILLILITERS_PER_UNIT, default="mL")
_MASS_UNITS = _Units(size_by_unit=MILLIGRAMS_PER_UNIT, default="mg")
_UNITS_BY_ROLE = {
    AssayRole.VOLUME: _VOLUME_UNITS,
    AssayRole.WITHDRAWN: _VOLUME_UNITS,
    AssayRole.REPLACED: _VOLUME_UNITS,
    AssayRole.DOSE: _MASS_UNITS,
    AssayRole.TOTAL: _MASS_UNITS,
    AssayRole.FREE: _MASS_UNITS,
    AssayRole.ENTRAPPED: _MASS_UNITS,
    AssayRole.CARRIER: _MASS_UNITS,
    AssayRole.PARTICLES: _MASS_UNITS,
}
_NUMBER_START_PATTERN = re.compile(r"\s*[-+.\d]")
_AMOUNT_PATTERN = re.compile(r"(?i)amount|amt|mass|quantity")
_NON_INTERVAL_PATTERN = re.compile(r"(?i)cum|cdr|total|remain")
_UNDILUTED_PATTERN = re.compile(r"(?i)^(?:neat|undiluted|none)$")
# The text around the factor in "1:10", "1 in 10", "x10", "10x" and "10-fold".
_DILUTION_AFFIX_PATTERN = re.compile(r"(?i)^1 ?(?::|/|in) ?|^[x×] ?| ?(?:[x×]|-?fold)$")


def find_assay_column(table: RawTable, role: AssayRole, setting: AssaySetting = None) -> str | None:
    """Return the header of `table` that `setting` names or, if that is None, the one that has `role`; or None."""
    if setting is not None:
        return table.find_header(setting) if isinstance(setting, str) else None
    headers = [header for header in table.headers if classify_assay_header(header) is role]
    if len(headers) > 1:
        parameter = role.name.lower()
        raise EluteError(
            f"Each of {format_names(headers)} could be the {parameter}. Choose with {format_parameter(parameter)}."
        )
    return headers[0] if headers else None


def read_setting(
    columns: ColumnParser, role: AssayRole, setting: AssaySetting, row_indices: IntArray, curve_index: IntArray
) -> FloatArray | None:
    """Return the value of `role` for each of `row_indices`, in mg or mL if it has a unit.

    Parameters
    ----------
    columns
        The assay's table.
    role
        The setting to read. Its name in lower case is the parameter of `elute.release`.
    setting
        The value of that parameter. If None, the column with a standard header is read.
    row_indices, curve_index
        The table row and the curve of each sample, sorted by curve.

    Returns
    -------
    ndarray of shape (sample_count,) or None
        None if there is neither a parameter value nor a column.
    """
    header = find_assay_column(columns.table, role, setting)
    if header is None:
        return None if setting is None else np.full(len(row_indices), _parse_constant(columns.table, role, setting))
    units = _UNITS_BY_ROLE.get(role)
    unit_size = 1.0
    unit_clause = ""
    if units is not None:
        unit = parse_header_unit(header, units.size_by_unit)
        unit_size = units.size_by_unit[unit or units.default]
        unit_clause = f", as {units.default}" if unit is None else ""
    note = f"Took the {role.name.lower()} from '{header}'{unit_clause}."
    columns.add_note(note if unit_clause else MinorNote(note))
    column = _parse_dilution_factors(columns, header) if role is AssayRole.DILUTION else columns.parse_numbers(header)
    values = column[row_indices] * unit_size
    # Subtracting a blank can leave a measured amount slightly below zero.
    if role not in (AssayRole.BLANK, AssayRole.FREE, AssayRole.ENTRAPPED):
        _reject_first_sample(columns.table, header, row_indices, values < 0, "is negative. Correct the cell.")
    return _fill_missing_settings(columns, header, role, values, row_indices, curve_index)


def read_standards(source: TableSource | Sequence[TableSource], *, must_exist: bool) -> CalibrationStandards | None:
    """Read the one table of `source` that has concentrations and readings but no times.

    If there is none, raise `EluteError` if `must_exist`, and otherwise return None.
    """
    tables = read_raw_tables(source)
    candidates = [
        _extract_standards(candidate, is_calibration=must_exist)
        for table in tables
        for candidate in table.source_sheets[0].standards or (table,)
    ]
    calibration = _select_calibration(candidates)
    if calibration is None and must_exist:
        raise EluteError(
            "The `calibration` table needs a column headed like 'Concentration (µg/mL)' and one like 'Absorbance'. "
            "If it runs across the sheet, transpose it."
        )
    return calibration


def read_adjacent_standards(table: RawTable) -> CalibrationStandards | None:
    """Read the standards that are on the same sheet as the samples in `table`, or return None."""
    tables = [standards for sheet in table.source_sheets for standards in sheet.standards]
    return _select_calibration([_extract_standards(standards, is_calibration=False) for standards in tables])


def find_amount_column(columns: ColumnParser, overrides: RoleOverrides) -> str | None:
    """Return the header of the masses or increments of released drug, if the table has no other measure of it."""
    headers = list(overrides.target) or [header for header in columns.table.headers if columns.has_measurements(header)]
    amount_headers = []
    for header in headers:
        role = classify_assay_header(header)
        is_release = classify_header(header) is ColumnKind.RELEASE
        is_mass = find_unit(header, MILLIGRAMS_PER_UNIT) and not find_unit(header, MG_PER_ML_PER_UNIT)
        if role in (AssayRole.READING, AssayRole.CONCENTRATION):
            return None
        if is_interval_header(header) and (is_mass or has_percent_unit(header)):
            amount_headers.append(header)
            continue
        if is_release and (not is_mass or _NON_INTERVAL_PATTERN.search(header)):
            return None
        if is_mass and (overrides.target or is_release or (role is None and _AMOUNT_PATTERN.match(header))):
            amount_headers.append(header)
    return amount_headers[0] if len(amount_headers) == 1 else None


def _select_calibration(candidates: list[CalibrationStandards | None]) -> CalibrationStandards | None:
    """Return the one calibration among `candidates`, of which there may be copies. Raise `EluteError` for several."""
    calibration_by_content = {
        (standards.concentrations.tobytes(), standards.readings.tobytes(), standards.unit): standards
        for standards in candidates
        if standards is not None
    }
    if len(calibration_by_content) > 1:
        locations = format_names(standards.location for standards in calibration_by_content.values())
        raise EluteError(
            f"There are several calibrations: {locations}. Give one in a file of its own, or choose a `sheet`."
        )
    return next(iter(calibration_by_content.values()), None)


def find_signal_column(columns: ColumnParser, overrides: RoleOverrides, time_header: str, has_calibration: bool) -> str:
    """Return the target of `overrides`, or else the header of what was measured at the times under `time_header`.

    Readings are preferred if `has_calibration`, and otherwise concentrations.
    """
    if overrides.target:
        return overrides.target[0]
    table = columns.table
    numeric_headers = [
        header
        for header in table.headers
        if header not in (time_header, *overrides.ignore) and columns.has_measurements(header)
    ]
    reading_headers = _select_headers(numeric_headers, AssayRole.READING)
    concentration_headers = _select_headers(numeric_headers, AssayRole.CONCENTRATION)
    preferred_headers = reading_headers if has_calibration else concentration_headers
    unlabeled_headers = [header for header in numeric_headers if _is_unlabeled_column(table, header)]
    headers = preferred_headers or reading_headers or concentration_headers or unlabeled_headers
    if not headers and any(classify_header(header) is ColumnKind.RELEASE for header in numeric_headers):
        raise EluteError(
            f"{table.name} holds release already, so `elute.fit` takes it as it is. `target` names readings."
        )
    if len(headers) != 1:
        raise EluteError(
            f"{table.name} has no single column of absorbance or concentration among "
            f"{format_names(headers or table.headers, MAX_LISTED_HEADERS)}. Name it with `target`."
        )
    return headers[0]


def _select_headers(headers: list[str], role: AssayRole) -> list[str]:
    return [header for header in headers if classify_assay_header(header) is role]


def _is_unlabeled_column(table: RawTable, header: str) -> bool:
    """Return whether `header` names no quantity. Reshaping calls the values of a wide `table` release by default."""
    if classify_assay_header(header):
        return False
    kind = classify_header(header)
    return kind is ColumnKind.OTHER or (kind is ColumnKind.RELEASE and header in table.generated_headers)


def _parse_constant(table: RawTable, role: AssayRole, setting: float | str) -> float:
    """Parse `setting`, which is not a header of `table`, as a quantity for `role` in mg or mL."""
    parameter = role.name.lower()
    if isinstance(setting, str) and not _NUMBER_START_PATTERN.match(setting):
        # The text was meant as a column, so this error suggests the closest header.
        table.require_header(setting, f"for {format_parameter(parameter)}")
    units = _UNITS_BY_ROLE.get(role)
    if units is not None:
        return parse_quantity(setting, units.size_by_unit, units.default, parameter)
    try:
        return float(setting)
    except ValueError:
        requirement = "a number with a decimal point, or a column"
        raise InvalidParameterError(parameter=parameter, value=setting, requirement=requirement) from None


def _parse_dilution_factors(columns: ColumnParser, header: str) -> FloatArray:
    """Parse the dilutions under `header`, written as "10", "10x", "1:10", "1 in 10" or "neat"."""

    def extract_factor(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return _DILUTION_AFFIX_PATTERN.sub("", _UNDILUTED_PATTERN.sub("1", cell.strip()))

    table = columns.table.with_column(header, columns.table.frame[header].map(extract_factor))
    return ColumnParser(table).parse_numbers(header)


def _fill_missing_settings(
    columns: ColumnParser,
    header: str,
    role: AssayRole,
    values: FloatArray,
    row_indices: IntArray,
    curve_index: IntArray,
) -> FloatArray:
    """Fill the missing `values` of a setting that is written once for the table, or once for each curve."""
    is_missing = np.isnan(values)
    is_curve_start = np.diff(curve_index, prepend=-1) != 0
    if not is_missing.any() or is_curve_start.all():
        return values
    if role is AssayRole.DILUTION:
        columns.add_note(f"Empty cells in '{header}' were read as undiluted.")
        return np.where(is_missing, 1.0, values)
    known_values = values[~is_missing]
    if len(np.unique(known_values)) == 1:
        values = np.full(len(values), known_values[0])
    elif is_missing[~is_curve_start].all():
        values = values[np.searchsorted(curve_index, curve_index)]
    _reject_first_sample(columns.table, header, row_indices, np.isnan(values), "is empty. Fill it in.")
    return values


def _reject_first_sample(
    table: RawTable, header: str, row_indices: IntArray, is_invalid: BoolArray, problem: str
) -> None:
    """Raise `DataError` for the first of `row_indices` that `is_invalid`. `problem` follows its cell's address."""
    if is_invalid.any():
        location = table.format_cell_address(int(row_indices[is_invalid.argmax()]), header)
        raise DataError(f"{location} {problem}", location=location)


def _extract_standards(table: RawTable, *, is_calibration: bool) -> CalibrationStandards | None:
    """Return the standards in `table`, or None. If `is_calibration`, the readings need no standard header."""
    columns = ColumnParser(table)
    numeric_headers = [
        header
        for header in table.headers
        if columns.has_measurements(header) and classify_header(header) not in (*NAME_KINDS, ColumnKind.SPREAD)
    ]
    concentration_headers = [
        header
        for header in numeric_headers
        if classify_assay_header(header) is AssayRole.CONCENTRATION or find_unit(header, MG_PER_ML_PER_UNIT)
    ]
    if len(concentration_headers) != 1 or any(classify_header(header) is ColumnKind.TIME for header in table.headers):
        return None
    concentration_header = concentration_headers[0]
    other_headers = [header for header in numeric_headers if header != concentration_header]
    reading_headers = [
        header
        for header in other_headers
        if classify_assay_header(header) is AssayRole.READING or infer_quantity_header(header)
    ]
    if is_calibration and not reading_headers:
        reading_headers = other_headers
    if not reading_headers:
        return None
    replicate_headers = [header for header in reading_headers if not parse_column_label(header).statistic]
    reading_headers = replicate_headers or reading_headers[:1]
    return CalibrationStandards(
        concentrations=np.tile(columns.parse_numbers(concentration_header), len(reading_headers)),
        readings=np.concatenate([columns.parse_numbers(header) for header in reading_headers]),
        unit=parse_header_unit(concentration_header, MG_PER_ML_PER_UNIT),
        location=table.source_sheets[0].label,
    )
