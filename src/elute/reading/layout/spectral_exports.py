"""Extraction of spectra from the cells of a text export or a sheet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray, IntArray
from elute.data.spectra import MIN_SPECTRUM_POINTS, Spectrum, parse_ordinate
from elute.reading.io.grid import Cell, Grid
from elute.reading.layout.header_rows import HEADER_SEARCH_ROW_COUNT
from elute.reading.layout.raw_table import RawTable, SourceSheet, encode_addresses, format_column_letters
from elute.reading.layout.spectral_axes import (
    find_axis_columns,
    is_counter,
    is_header_axis,
    measure_axis_length,
    split_monotonic_runs,
)
from elute.reading.parsing.cells import match_number, normalize_cell
from elute.reading.parsing.columns import parse_number_block
from elute.reading.parsing.spectral_headers import PLAIN_NUMBER_STYLE, parse_spectral_header

# Heuristic: headers such as "950 nm" are looked for in this many rows at the top, and plain numbers further down.
TEXT_AXIS_SEARCH_ROW_COUNT = 3
# Heuristic: the names of the spectra are within this many rows above their first point.
NAME_SEARCH_ROW_COUNT = 4
# Heuristic: an export of a single spectrum has at most this many value columns, such as intensity, SD and %T.
MAX_SINGLE_SPECTRUM_COLUMNS = 3
# Converts the reciprocal of a wavelength in nm to a wavenumber in 1/cm.
NANOMETERS_PER_CENTIMETER = 1e7
# A smaller wavelength can only be damage, and zero has no reciprocal.
MIN_WAVELENGTH_NM = 1

# The name of a measured quantity: intensity, counts, absorbance, transmittance, reflectance or arbitrary units.
_SIGNAL = r"(?:y|#?intensity|counts?|abs|absorbance|a|%? ?[tr]|%? ?transmi(?:ttance|ssion)|%? ?reflectance|a\.? ?u\.?)"
# That name with optional punctuation and unit: "Intensity (a.u.)".
_SIGNAL_HEADER_PATTERN = re.compile(_SIGNAL + r"\W*(?:\(.*\))?", re.IGNORECASE)
# A header that names a quantity or a repeated scan, and so no sample: "Counts [1/s]" or "Rep 2".
_SCAN_HEADER_PATTERN = re.compile(
    rf"(?:{_SIGNAL}(?: ?[(\[].*[)\]])?|(?:intensity|counts|scan|rep|replicate)[ _#]*\d+)", re.IGNORECASE
)
# Only numbers and whitespace.
_NUMBERS_LINE_PATTERN = re.compile(r"[-+\d.,eE\s]+")
# A number with a fractional part. In the columns of labels, it is a stage coordinate of a map.
_COORDINATE_PATTERN = re.compile(r"-?\d+[.,]\d+")
# A line such as "Title = Sample 1" in a preamble.
_TITLE_LINE_PATTERN = re.compile(r"title ?= ?(.+)", re.IGNORECASE)
# A line such as "YUNITS ABSORBANCE" or "Photometric mode: %T" in a preamble.
_ORDINATE_LINE_PATTERN = re.compile(r"\W*(?:y[ _-]?(?:units?|axis)|ordinate|(?:\w+ )?mode)\b", re.IGNORECASE)
# The header of an axis, which is otherwise expected to precede the intensities.
_AXIS_HEADER_PATTERN = re.compile(r"wave ?(?:number|length)|raman ?shift", re.IGNORECASE)
# The laser's wavelength in nm, in the preamble of a WITec export.
_WITEC_LASER_PATTERN = re.compile(r"ExcitationWavelength = (\d+\.?\d*)")


@dataclass(frozen=True, kw_only=True)
class _CellMatrix:
    """The cells of a grid as arrays of shape (row_count, column_count).

    Attributes
    ----------
    grid
        The source, for the addresses of cells.
    cells
        The raw cells.
    coerced_values
        The cells as numbers, with NaN for any other cell. They serve only to detect the layout.
    """

    grid: Grid
    cells: NDArray[Cell]
    coerced_values: FloatArray

    def parse_block(self, row_indices: IntArray, column_indices: IntArray, headers: list[str]) -> FloatArray:
        """Parse the cells at `row_indices` and `column_indices`; an error names the cell and its entry in `headers`."""
        origin_row, origin_column = self.grid.origin
        sheet_columns = column_indices + origin_column
        sheet = SourceSheet(
            label=self.grid.label, header_by_column=dict(zip(sheet_columns.tolist(), headers, strict=True))
        )
        table = RawTable(
            name=self.grid.name,
            frame=pd.DataFrame(),
            addresses={},
            source_sheets=(sheet,),
            separator=self.grid.separator,
        )
        row_numbers = row_indices + origin_row + 1
        addresses = encode_addresses(row_numbers[:, None], 0) + sheet_columns
        return parse_number_block(table, self.cells[np.ix_(row_indices, column_indices)], addresses)


def extract_spectra(grid: Grid) -> list[Spectrum]:
    """Return the spectra in `grid`, whose axis is a row or one or more columns; an empty list if it has no axis."""
    rows = [_split_space_separated_row(row) for row in grid.rows] if grid.separator else grid.rows
    column_count = max(map(len, rows), default=0)
    if column_count < 2:
        return []
    cells = np.array([[*row, *[""] * (column_count - len(row))] for row in rows], object)
    values = _coerce_cells(cells)
    matrix = _CellMatrix(grid=grid, cells=cells, coerced_values=values)

    header_positions = _parse_header_positions(matrix)
    axis_row = next((index for index, row in enumerate(header_positions) if is_header_axis(row)), None)
    axis_columns = find_axis_columns(values)
    if axis_row is not None:
        best_column_score = max((_score_axis(values[:, index]) for index in axis_columns), default=0)
        if _score_axis(header_positions[axis_row]) >= best_column_score:
            return _extract_row_spectra(matrix, axis_row, header_positions[axis_row])
    last_column_top = cells[:HEADER_SEARCH_ROW_COUNT, -1]
    if not axis_columns and any(_AXIS_HEADER_PATTERN.match(normalize_cell(cell)) for cell in last_column_top):
        axis_columns = [column_count - 1] if measure_axis_length(values[:, -1]) else []
    return list(_extract_column_spectra(matrix, axis_columns))


def _split_space_separated_row(row: list[str]) -> list[str]:
    """Split `row` at whitespace if its only filled cell is the first, and that holds only numbers."""
    if any(row[1:]) or not _NUMBERS_LINE_PATTERN.fullmatch(row[0]):
        return row
    return row[0].split()


def _coerce_cells(cells: NDArray[Cell]) -> FloatArray:
    """Convert `cells` to numbers with either decimal mark, and any other cell to NaN."""
    flat_cells = np.array([cell.replace(",", ".") if isinstance(cell, str) else cell for cell in cells.ravel()], object)
    values = pd.to_numeric(pd.Series(flat_cells), errors="coerce").to_numpy(float, copy=True)
    # Thousands marks and full-width digits need the slower parser.
    for index in np.flatnonzero(np.isnan(values) & (flat_cells != "")):
        header = parse_spectral_header(normalize_cell(cells.flat[index]))
        if header is not None and header.style == PLAIN_NUMBER_STYLE:
            values[index] = header.position
    return values.reshape(cells.shape)


def _parse_header_positions(matrix: _CellMatrix) -> FloatArray:
    """Return the axis position that each cell in the top rows of `matrix` would state as a header, or NaN."""
    positions = matrix.coerced_values[: 2 * HEADER_SEARCH_ROW_COUNT].copy()
    for row_index, column_index in np.argwhere(np.isnan(positions[:TEXT_AXIS_SEARCH_ROW_COUNT])):
        header = parse_spectral_header(normalize_cell(matrix.cells[row_index, column_index]))
        if header is not None:
            positions[row_index, column_index] = header.position
    return positions


def _score_axis(values: FloatArray) -> int:
    """Return the length of the axis `values`, or 0 if they could be sample numbers."""
    return 0 if is_counter(values) else measure_axis_length(values)


def _extract_row_spectra(matrix: _CellMatrix, axis_row: int, positions: FloatArray) -> list[Spectrum]:
    """Return one spectrum for each row below `axis_row`, whose cells have the axis `positions`."""
    column_indices = max(split_monotonic_runs(positions), key=len)
    rows_below = np.arange(axis_row + 1, len(matrix.cells))
    number_counts = np.isfinite(matrix.coerced_values[np.ix_(rows_below, column_indices)]).sum(axis=1)
    row_indices = rows_below[number_counts > 1]
    headers = [normalize_cell(cell) for cell in matrix.cells[axis_row, column_indices]]
    intensities = matrix.parse_block(row_indices, column_indices, headers)
    names = _choose_row_names(matrix.cells[row_indices, : column_indices[0]])
    shared_ordinate = parse_ordinate(headers[0]) or _find_stated_ordinate(matrix.cells[:axis_row])
    return [
        Spectrum(
            name=name,
            axis=positions[column_indices],
            intensity=intensity,
            ordinate=_find_ordinate(matrix.cells[row_index, : column_indices[0]]) or shared_ordinate,
        )
        for name, intensity, row_index in zip(names, intensities, row_indices, strict=True)
    ]


def _find_ordinate(cells: Iterable[Cell]) -> str | None:
    """Return the ordinate that the first such cell among `cells` names, or None."""
    return next(filter(None, (parse_ordinate(cell) for cell in cells if isinstance(cell, str))), None)


def _find_stated_ordinate(preamble: Iterable[Iterable[Cell]]) -> str | None:
    """Return the ordinate in a row of `preamble` such as "YUNITS, ABSORBANCE", or None."""
    lines = (" ".join(map(normalize_cell, row)) for row in preamble)
    return _find_ordinate(line for line in lines if _ORDINATE_LINE_PATTERN.match(line))


def _choose_row_names(label_cells: NDArray[Cell]) -> list[str]:
    """Return the complete column of `label_cells` with the most distinct names, preferring text to integers."""
    candidates = []
    for column_cells in label_cells.T:
        labels = [normalize_cell(cell) for cell in column_cells]
        if all(labels) and not all(_COORDINATE_PATTERN.fullmatch(label) for label in labels):
            candidates.append(labels)
    empty_names = [""] * len(label_cells)
    return max(candidates, key=lambda labels: (len(set(labels)), not "".join(labels).isdigit()), default=empty_names)


def _extract_column_spectra(matrix: _CellMatrix, axis_columns: list[int]) -> Iterator[Spectrum]:
    """Yield the spectra in the columns from each of `axis_columns` to the next.

    Each monotonic run of an axis column is a separate scan.
    """
    values = matrix.coerced_values
    for axis_column, end_column in pairwise([*axis_columns, values.shape[1]]):
        is_last_column = axis_column == values.shape[1] - 1
        candidate_columns = range(axis_column) if is_last_column else range(axis_column + 1, end_column)
        preamble_start = 0
        stated_ordinate = None
        for row_indices in split_monotonic_runs(values[:, axis_column]):
            if len(row_indices) < MIN_SPECTRUM_POINTS:
                continue
            preamble = [[normalize_cell(cell) for cell in row] for row in matrix.cells[preamble_start : row_indices[0]]]
            preamble_start = row_indices[-1] + 1
            value_columns = [index for index in candidate_columns if np.isfinite(values[row_indices, index]).any()]
            if not value_columns:
                continue
            has_several_value_columns = axis_column > 1 if is_last_column else values.shape[1] > axis_columns[0] + 2
            names = (
                _find_names_in_headers(preamble, axis_column, value_columns, has_several_value_columns)
                or _find_name_in_label_column(matrix.cells[row_indices], axis_column, value_columns)
                or [_find_title(preamble)] * len(value_columns)
            )
            column_indices = np.array([axis_column, *value_columns[: len(names)]])
            axis, *intensities = matrix.parse_block(row_indices, column_indices, ["axis", *names]).T
            axis = _convert_witec_axis(axis, "\n".join(row[0] for row in preamble))
            stated_ordinate = _find_stated_ordinate(preamble) or stated_ordinate
            for name, intensity, column_index in zip(names, intensities, column_indices[1:], strict=True):
                headers = (row[column_index] for row in reversed(preamble[-NAME_SEARCH_ROW_COUNT:]))
                ordinate = _find_ordinate(headers) or stated_ordinate
                yield Spectrum(name=name, axis=axis, intensity=intensity, ordinate=ordinate)


def _find_names_in_headers(
    preamble: list[list[str]], axis_column: int, value_columns: list[int], has_several_value_columns: bool
) -> list[str]:
    """Return the names of the spectra in `value_columns` from the last rows of `preamble`, or an empty list.

    If the first column is a signal and the others accompany it, as its standard deviation does, the result is one
    empty name. Unless the grid `has_several_value_columns`, a header is not taken as the name of a sample.
    """

    def is_unlikely_header(row: list[str]) -> bool:
        """Return whether `row` looks like units, or like intensities whose axis position is unreadable."""
        texts = [row[index] for index in value_columns]
        is_uniform = len(texts) > 1 and len(set(texts)) == 1
        return is_uniform or all(match_number(text) for text in texts)

    nearest_rows = reversed(preamble[-NAME_SEARCH_ROW_COUNT:])
    for row in sorted(nearest_rows, key=is_unlikely_header):
        names = [row[index] for index in value_columns]
        if names == [""]:
            # In a pair of columns, the name may be above the axis.
            names = [row[axis_column]]
        if _is_signal_with_companions(names):
            return [""]
        is_mostly_named = 2 * sum(map(bool, names)) > len(names)
        has_only_scans = all(_SCAN_HEADER_PATTERN.fullmatch(name) for name in names)
        if has_several_value_columns and is_mostly_named and not has_only_scans:
            return [
                name or f"Column {format_column_letters(index)}"
                for name, index in zip(names, value_columns, strict=True)
            ]
    return []


def _is_signal_with_companions(headers: list[str]) -> bool:
    """Return whether `headers` are a signal followed by other quantities, such as "Intensity" and "SD"."""
    if not 1 < len(headers) <= MAX_SINGLE_SPECTRUM_COLUMNS:
        return False
    # A single letter, such as "A", is more likely the name of a sample.
    is_signal = len(headers[0]) > 1 and _SIGNAL_HEADER_PATTERN.fullmatch(headers[0]) is not None
    return is_signal and headers[1] != headers[0]


def _find_name_in_label_column(scan_cells: NDArray[Cell], axis_column: int, value_columns: list[int]) -> list[str]:
    """Return the name that a long table repeats in each row of `scan_cells` as a one-item list, or an empty list."""
    if len(value_columns) != 1:
        return []
    for column_index in range(scan_cells.shape[1]):
        if column_index == axis_column or column_index in value_columns:
            continue
        labels = list({normalize_cell(cell) for cell in scan_cells[:, column_index]} - {""})
        if len(labels) == 1 and not _COORDINATE_PATTERN.fullmatch(labels[0]):
            return labels
    return []


def _find_title(preamble: list[list[str]]) -> str:
    """Return the text of the last "Title =" line in `preamble`, or an empty string."""
    for row in reversed(preamble):
        match = _TITLE_LINE_PATTERN.fullmatch(row[0])
        if match:
            return match[1]
    return ""


def _convert_witec_axis(axis: FloatArray, preamble_text: str) -> FloatArray:
    """Convert `axis` from nm to Raman shift in 1/cm, if `preamble_text` marks a WITec export of wavelengths."""
    match = _WITEC_LASER_PATTERN.search(preamble_text)
    if match is None or "XDataKind = nm" not in preamble_text:
        return axis
    laser_wavelength = float(match[1])
    if laser_wavelength < MIN_WAVELENGTH_NM or (axis < MIN_WAVELENGTH_NM).any():
        raise EluteError(
            f"A WITec export has a wavelength under {MIN_WAVELENGTH_NM} nm, so it is damaged. Export it again."
        )
    return NANOMETERS_PER_CENTIMETER / laser_wavelength - NANOMETERS_PER_CENTIMETER / axis
