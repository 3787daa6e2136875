"""Parser of a table's columns as numbers or as categories.

A cell that is not a plain number or a marker of a missing value is converted with a note, or causes an error.
"""

import datetime
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elute.core.durations import split_duration
from elute.core.exceptions import DataError, EluteError
from elute.core.notes import MinorNote
from elute.core.parameters import format_parameter
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.header_patterns import is_smiles_header
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.io.grid import Cell
from elute.reading.io.limits import MAX_MAGNITUDE
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import (
    ANNOTATED_VALUE_PATTERN,
    BELOW_LIMIT_PATTERN,
    CLOCK_TIME_PATTERN,
    FAILED_BATCH_PATTERN,
    MAX_EXACT_INTEGER,
    NO_READING_PATTERN,
    QUANTITY_PATTERN,
    is_ambiguous_nd,
    is_below_limit,
    is_missing,
    parse_float,
    split_ratio,
)
from elute.reading.parsing.decimal_marks import collect_decimal_mark_evidence, infer_decimal_mark
from elute.reading.parsing.distinct_cells import DistinctCells, TextPredicate, find_distinct_cells

# Spreadsheets keep 15 digits, so the last digits of one computed descriptor can differ from row to row.
DESCRIPTOR_SIGNIFICANT_DIGITS = 10
# A cell is quoted in a message up to this length.
MAX_QUOTED_CELL_LENGTH = 60

# Text that does not distinguish categories. Substituting group 1 removes it.
_CATEGORY_AFFIX_PATTERN = re.compile(
    r"^(\d+)\.0$"  # The ".0" that programs append to an integer.
    r"|^(?:https?://(?:dx\.)?doi\.org/|doi:? ?)(?=10\.)",  # The URL or label before a DOI.
    re.IGNORECASE,
)
# The time of day into which a spreadsheet converts a ratio: 1:10 becomes 01:10:00.
_CONVERTED_RATIO_PATTERN = re.compile(r"\d\d:\d\d:00")
# Identifiers that conversion to a number would alter: 007, 1E5, or more digits than a float holds.
_NUMERIC_IDENTIFIER_PATTERN = re.compile(r"0\d+|\d+[eE]\d+|\d{16,}")
# Any character other than a digit, point or comma.
_NON_NUMERIC_CHARACTER_PATTERN = re.compile(r"[^\d.,]")
# The two readings of "1,018*" differ by a factor of 1,000. This far above the numeric cells, the comma is decimal.
MAX_ANNOTATED_VALUE_RATIO = 100
# A negative number in an accounting format. "(1)" can be a label, so a number in parentheses needs decimals.
_ACCOUNTING_NUMBER_PATTERN = re.compile(r"\d[\d.,]* ?[-−]|\(\d+[.,][\d.,]+\)")


class FactorizedColumn(NamedTuple):
    """A column as categories.

    Attributes
    ----------
    codes
        For each row, an index into `categories`, or -1 for a missing value.
    categories
        The distinct texts, in order of first occurrence.
    """

    codes: IntArray
    categories: list[str]


class _RowCounts(NamedTuple):
    """The numbers of rows that hold a number and that hold other text. Missing values are in neither."""

    numeric: int
    non_numeric: int


class ColumnParser:
    """Parser of the columns of one table.

    A column is parsed only on request, so an ignored column may hold anything. Each method takes the `header` of a
    column, and returned arrays have one entry for each row.

    Parameters
    ----------
    table
        The table to parse.
    has_fixed_roles
        Whether a trained model determines the roles of the columns. Messages then do not propose to change a role.

    Attributes
    ----------
    notes
        Messages for the user on the conversions made so far.
    percent_sign_headers
        Headers of the columns in which `parse_numbers` has found a percent sign.
    """

    def __init__(self, table: RawTable, *, has_fixed_roles: bool = False) -> None:
        self.table = table
        self.has_fixed_roles = has_fixed_roles
        self.notes: list[str] = []
        self.percent_sign_headers: set[str] = set()
        self._distinct_cells_cache: dict[str, DistinctCells] = {}
        self._factorized_cache: dict[str, FactorizedColumn] = {}
        self._table_decimal_marks: set[str] | None = None

    def add_note(self, text: str) -> None:
        """Append `text` to `notes`, unless it is there already."""
        if text not in self.notes:
            self.notes.append(text)

    # Classification of columns

    def has_only_plain_numbers(self, header: str) -> bool:
        """Return whether every filled cell under `header` is a number without a unit."""
        column = self._get_distinct_cells(header)
        if len(column.number_matches) < len(column.unparsed_texts):
            return False
        return not column.find_matching_rows(QUANTITY_PATTERN.fullmatch).any()

    def is_numeric(self, header: str, *, strict: bool = False) -> bool:
        """Return whether at least half of the filled cells under `header` are numbers, ratios or quantities.

        Any other text in such a column is an entry error. If `strict` is set, every filled cell must be a number or
        a ratio. Cells with "n.d." never count against a column.
        """

        def is_number_like(text: str) -> bool:
            return bool(split_ratio(text) or (not strict and QUANTITY_PATTERN.fullmatch(text)))

        counts = self._count_rows(header, is_number_like)
        nd_count = int(self._get_distinct_cells(header).find_matching_rows(is_ambiguous_nd).sum())
        text_count = counts.non_numeric - nd_count
        if strict:
            return text_count == 0
        return counts.numeric > 0 and counts.numeric >= text_count

    def has_measurements(self, header: str) -> bool:
        """Return whether at least half of the filled cells under `header`, failed batches aside, are measurements."""

        def is_qualified_measurement(text: str) -> bool:
            return bool(is_below_limit(text) or (text[0].isdigit() and ANNOTATED_VALUE_PATTERN.fullmatch(text)))

        counts = self._count_rows(header, is_qualified_measurement)
        return counts.numeric > 0 and counts.numeric >= counts.non_numeric - int(self.find_failed_batches(header).sum())

    def has_times(self, header: str) -> bool:
        """Return whether more than half of the filled cells under `header` are numbers, durations or clock times."""
        counts = self._count_rows(header, lambda text: split_duration(text) or CLOCK_TIME_PATTERN.fullmatch(text))
        return counts.numeric > counts.non_numeric

    def has_dates(self, header: str) -> bool:
        """Return whether any cell under `header` is a date, a time of day or a time interval."""
        column = self._get_distinct_cells(header)
        return any(
            isinstance(column.cells[code], datetime.date | datetime.time | datetime.timedelta)
            or _CONVERTED_RATIO_PATTERN.fullmatch(text)
            for code, text in column.unparsed_texts.items()
        )

    def has_simulated_rows(self) -> bool:
        """Return whether the table has a column "simulated" that is true in any row."""
        header = self.table.find_header("simulated")
        return header is not None and bool(
            self.parse_categories(header).str.casefold().isin(["yes", "true", "1"]).any()
        )

    # Text and annotations

    def factorize_column(self, header: str) -> FactorizedColumn:
        """Encode the column `header` as categories. Letter case is significant only in SMILES strings."""
        if header not in self._factorized_cache:
            column = self._get_distinct_cells(header)
            self._factorized_cache[header] = _factorize_texts(column, is_case_sensitive=is_smiles_header(header))
        return self._factorized_cache[header]

    def parse_categories(self, header: str) -> pd.Series:
        """Return the category of each row under `header` as a string, with NaN for a missing value."""
        codes, categories = self.factorize_column(header)
        # The code -1 selects the appended None.
        return pd.Series(np.array([*categories, None], object)[codes], dtype="str")

    def find_failed_batches(self, header: str) -> BoolArray:
        """Return a mask of the rows whose cell under `header` states that the batch failed."""
        return self._get_distinct_cells(header).find_matching_rows(FAILED_BATCH_PATTERN.fullmatch)

    def find_below_limit_rows(self, header: str) -> BoolArray:
        """Return a mask of the rows whose cell under `header` is below the limit of detection or quantification."""
        return self._get_distinct_cells(header).find_matching_rows(is_below_limit)

    def find_annotations(self, header: str) -> dict[int, str]:
        """Return the annotations under `header`, such as "air bubble" or "*", by row index."""
        column = self._get_distinct_cells(header)
        annotation_by_row = {}
        for code, text in column.unparsed_texts.items():
            match = ANNOTATED_VALUE_PATTERN.fullmatch(text)
            if match:
                for row_index in np.flatnonzero(column.row_codes == code).tolist():
                    annotation_by_row[row_index] = match["reason"] or match["symbol"]
        return annotation_by_row

    # Numbers

    def coerce_to_numeric(self, header: str) -> FloatArray:
        """Convert the column `header` to numbers, with NaN for any other cell, and never raise an error.

        A single comma is taken as a decimal mark, so the result is suitable only for detecting a layout.
        """
        column = self._get_distinct_cells(header)
        values = column.native_values.copy()
        for code, match in column.number_matches.items():
            number = match["number"]
            candidates = (
                parse_float(number.replace(",", "."), "."),
                parse_float(number, "."),
                parse_float(number, ","),
            )
            value = next((candidate for candidate in candidates if candidate is not None), None)
            values[code] = np.nan if value is None else value
        return np.where(np.abs(values) < MAX_MAGNITUDE, values, np.nan)[column.row_codes]

    def parse_standard_deviations(self, header: str) -> FloatArray:
        """Return the standard deviation in each cell under `header`, such as the 1.2 of "23.4 ± 1.2"; or NaN."""
        column = self._get_distinct_cells(header)
        decimal_mark = infer_decimal_mark(self.table, column, self._get_table_decimal_marks)
        values = np.full(len(column.cells), np.nan)
        for code, match in column.number_matches.items():
            if match["spread"]:
                value = parse_float(_NON_NUMERIC_CHARACTER_PATTERN.sub("", match["spread"]), decimal_mark)
                values[code] = np.nan if value is None else value
        return values[column.row_codes]

    def parse_numbers(self, header: str, *, is_descriptor: bool = False, allow_annotations: bool = False) -> FloatArray:
        """Parse the column `header` as numbers, with NaN for a missing value.

        Parameters
        ----------
        header
            Header of the column.
        is_descriptor
            Whether to accept ratios such as "1:10", and "n.d." as a missing value.
        allow_annotations
            Whether to accept cells such as "<LOQ", "45.2*" and "lost", as the values of a release curve may be.

        Raises
        ------
        DataError
            If a cell is not a number, or the decimal mark cannot be determined.
        """
        column = self._get_distinct_cells(header)
        decimal_mark = infer_decimal_mark(self.table, column, self._get_table_decimal_marks)
        values = column.native_values.copy()
        for code, text in column.unparsed_texts.items():
            match = column.number_matches.get(code)
            if match is not None:
                value = self._parse_number_match(match, header, decimal_mark)
            else:
                value = self._parse_special_cell(
                    column, code, decimal_mark, is_descriptor=is_descriptor, allow_annotations=allow_annotations
                )
            if value is None:
                raise self._make_not_a_number_error(header, column.find_first_row(code), text, is_descriptor)
            values[code] = value

        is_too_large = np.abs(values) > MAX_MAGNITUDE
        if is_too_large.any():
            code = int(is_too_large.argmax())
            raise self._make_not_a_number_error(header, column.find_first_row(code), column.texts[code], is_descriptor)
        if is_descriptor:
            number_format = f".{DESCRIPTOR_SIGNIFICANT_DIGITS}g"
            values = np.array([float(format(value, number_format)) for value in values.tolist()])
        return values[column.row_codes]

    # Output

    def to_output_frame(self) -> pd.DataFrame:
        """Return every column for output: as numbers if all its cells are plain numbers, and otherwise unchanged."""
        table = self.table
        if not table.is_dataframe:
            frame = pd.DataFrame({header: self._convert_for_output(header) for header in table.frame.columns})
        elif table.generated_headers:
            frame = table.frame.infer_objects()
        else:
            frame = table.frame.copy()
        if not table.spectra:
            return frame

        # Restore the spectral columns that the column of digests replaced.
        digests = frame.pop(SPECTRUM_COLUMN)
        intensity_by_digest = {
            digest: spectrum.intensity
            for digest, spectrum in table.spectra.items()
            if len(spectrum.intensity) == len(table.spectral_headers)
        }
        intensities = pd.DataFrame.from_dict(intensity_by_digest, orient="index", columns=list(table.spectral_headers))
        return pd.concat([frame, intensities.reindex(digests).set_axis(frame.index)], axis=1)

    def _convert_for_output(self, header: str) -> pd.Series:
        """Return the column `header` as integers or floats if that loses no information, and otherwise as raw cells."""
        column = self._get_distinct_cells(header)
        raw_column = self.table.frame[header]
        if not _is_losslessly_numeric(column):
            is_empty = np.array([not text for text in column.texts])
            return raw_column.mask(is_empty[column.row_codes])
        try:
            values = self.parse_numbers(header)
        except EluteError:
            return raw_column
        is_integral = np.abs(values).max() < MAX_EXACT_INTEGER and not (values % 1).any()
        return pd.Series(values.astype(int) if is_integral else values)

    def _get_distinct_cells(self, header: str) -> DistinctCells:
        if header not in self._distinct_cells_cache:
            self._distinct_cells_cache[header] = find_distinct_cells(header, self.table.frame[header])
        return self._distinct_cells_cache[header]

    def _get_table_decimal_marks(self) -> set[str]:
        """Return the decimal marks that the cells of any numeric column prove."""
        if self._table_decimal_marks is None:
            columns = [self._get_distinct_cells(header) for header in self.table.headers if self.is_numeric(header)]
            self._table_decimal_marks = {
                mark for column in columns for mark in collect_decimal_mark_evidence(column).code_by_mark
            }
        return self._table_decimal_marks

    def _count_rows(self, header: str, is_number_like: TextPredicate) -> _RowCounts:
        """Count the numeric and other rows under `header`. Text that satisfies `is_number_like` counts as numeric."""
        column = self._get_distinct_cells(header)
        row_counts = np.bincount(column.row_codes, minlength=len(column.cells))
        non_numeric_codes = [
            code
            for code, text in column.unparsed_texts.items()
            if code not in column.number_matches
            and not is_number_like(text)
            and not _ACCOUNTING_NUMBER_PATTERN.fullmatch(text)
        ]
        non_numeric_count = int(row_counts[non_numeric_codes].sum())
        native_count = int(row_counts[~np.isnan(column.native_values)].sum())
        unparsed_count = int(row_counts[list(column.unparsed_texts)].sum())
        return _RowCounts(numeric=native_count + unparsed_count - non_numeric_count, non_numeric=non_numeric_count)

    def _parse_number_match(self, match: re.Match[str], header: str, decimal_mark: str) -> float | None:
        """Return the value of `match`, and record a percent sign or a standard deviation in the column `header`."""
        if match["percent"]:
            self.percent_sign_headers.add(header)
        if match["spread"]:
            self.add_note(MinorNote(f"In '{header}', cells with a spread (mean ± SD) were read as their mean."))
        return parse_float(match["number"], decimal_mark)

    def _parse_special_cell(
        self, column: DistinctCells, code: int, decimal_mark: str, *, is_descriptor: bool, allow_annotations: bool
    ) -> float | None:
        """Return the value of the cell `code` of `column`, which is not a number: NaN if missing, None if invalid."""
        header = column.header
        text = column.unparsed_texts[code]
        ratio = split_ratio(text) if is_descriptor else None
        if ratio is not None:
            self.add_note(f"In '{header}', ratios a:b were read as a divided by b.")
            numerator = parse_float(ratio.numerator, decimal_mark)
            denominator = parse_float(ratio.denominator, decimal_mark)
            return numerator / denominator if numerator is not None and denominator else None
        if is_descriptor and is_ambiguous_nd(text):
            self.add_note(f"In '{header}', '{text}' was read as not determined. If it means not detected, write 0.")
            return np.nan
        if FAILED_BATCH_PATTERN.fullmatch(text):
            self.add_note(
                f"{self.table.format_cell_address(column.find_first_row(code), header)} says '{text}', so it has "
                f"no value."
            )
            return np.nan
        if not allow_annotations:
            return None
        if is_below_limit(text):
            return self._parse_below_limit_cell(text)
        annotated_value = ANNOTATED_VALUE_PATTERN.fullmatch(text)
        if annotated_value is None and not NO_READING_PATTERN.fullmatch(text):
            return None
        if annotated_value and annotated_value["number"]:
            # In a workbook, such a cell can be the only text, and so the only evidence of the decimal mark.
            number = annotated_value["number"]
            value = parse_float(number, decimal_mark)
            highest_value = np.nanmax(np.abs(column.native_values), initial=0)
            if value is None or ("," in number and abs(value) > MAX_ANNOTATED_VALUE_RATIO * highest_value > 0):
                return parse_float(number, ",")
            return value
        self.add_note(
            f"{self.table.format_cell_address(column.find_first_row(code), header)} says '{text}', so it has no "
            f"reading."
        )
        return np.nan

    def _parse_below_limit_cell(self, text: str) -> float | None:
        """Return half the limit that `text` states, 0 if it states none, or None if the limit is not a number."""
        match = BELOW_LIMIT_PATTERN.fullmatch(text)
        limit: float | None = 0.0
        if match and match["limit"]:
            limit = parse_float(match["limit"], "," if "," in match["limit"] else ".")
        if not limit:
            self.add_note(f"Read '{text}' as zero: too little to measure.")
            return limit
        self.add_note(f"Read '{text}' as half that limit.")
        return limit / 2

    def _make_not_a_number_error(self, header: str, row_index: int, text: str, is_descriptor: bool) -> DataError:
        """Build the error for the cell `text` at `row_index` under `header`, with a remedy that fits its form."""
        if QUANTITY_PATTERN.fullmatch(text):
            remedy = "Write plain numbers in one unit, and put the unit in the header."
        elif is_descriptor and split_ratio(text):
            remedy = "A ratio cannot divide by zero: write the first part as a percentage throughout."
        elif _ACCOUNTING_NUMBER_PATTERN.fullmatch(text):
            remedy = "If it is negative, write a minus sign before it."
        elif _CONVERTED_RATIO_PATTERN.fullmatch(text):
            remedy = "If the spreadsheet turned a ratio such as 1:10 into a time, write it as a decimal."
        else:
            remedy = "Write a number there, or leave the cell empty."
        if is_descriptor and not self.has_fixed_roles:
            remedy += (
                f" {format_parameter('ignore', header)} leaves the column out, "
                f"and {format_parameter('descriptor', header)} reads it as categories."
            )
            if not any(map(str.isdigit, text)) and len(text) <= MAX_QUOTED_CELL_LENGTH:
                remedy += f" {format_parameter('missing', text)} reads such cells as missing values."
        location = self.table.format_cell_address(row_index, header)
        message = f"{location} holds '{text[:MAX_QUOTED_CELL_LENGTH]}' where a number is needed. {remedy}"
        return DataError(message, location=location)


def parse_number_block(table: RawTable, cells: NDArray[Cell], addresses: IntArray) -> FloatArray:
    """Parse a two-dimensional block of `cells` from `table` as if it were one column, with one decimal mark.

    `addresses` and the result have the shape of `cells`.
    """
    frame = pd.DataFrame({"": cells.ravel()}, dtype=cells.dtype)
    flattened_table = replace(table, frame=frame, addresses={"": addresses.ravel()})
    return ColumnParser(flattened_table).parse_numbers("").reshape(cells.shape)


def _factorize_texts(column: DistinctCells, *, is_case_sensitive: bool) -> FactorizedColumn:
    """Merge the cells of `column` into categories, each of which keeps the spelling of its first occurrence."""
    categories: list[str] = []
    code_by_key: dict[str, int] = {}
    category_codes = []
    for cell_text in column.texts:
        text = _CATEGORY_AFFIX_PATTERN.sub(r"\1", cell_text)
        if is_missing(text):
            category_codes.append(-1)
            continue
        key = text if is_case_sensitive else text.casefold()
        if key not in code_by_key:
            code_by_key[key] = len(categories)
            categories.append(text)
        category_codes.append(code_by_key[key])
    return FactorizedColumn(codes=np.array(category_codes, int)[column.row_codes], categories=categories)


def _is_losslessly_numeric(column: DistinctCells) -> bool:
    """Return whether every cell of `column` is empty, or a number that its value represents completely."""
    for code in np.flatnonzero(np.isnan(column.native_values)).tolist():
        text = column.texts[code]
        if not text:
            continue
        match = column.number_matches.get(code)
        if match is None or match["spread"] or match["percent"]:
            return False
        if QUANTITY_PATTERN.fullmatch(text) or _NUMERIC_IDENTIFIER_PATTERN.fullmatch(text):
            return False
    return True
