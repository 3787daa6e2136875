"""A table of uninterpreted cells under their headers, in which every cell keeps its address in the source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.core.typing import BoolArray, IntArray
from elute.data.column_names import match_column
from elute.data.header_patterns import has_percent_unit
from elute.data.spectra import Spectrum
from elute.reading.io.grid import Cell
from elute.reading.parsing.cells import normalize_cell

# An address is one integer, so that it follows its cell through any reshaping:
# sheet_index * _SHEET_STRIDE + row_number * _ROW_STRIDE + column_index.
# The strides exceed the limits on columns and rows in `elute.reading.io.limits`.
_ROW_STRIDE = 2**15
_SHEET_STRIDE = 2**40

_LETTER_COUNT = 26

ColumnValues: TypeAlias = NDArray[Cell] | pd.Series | Cell


@dataclass(frozen=True, kw_only=True, eq=False)
class SourceSheet:
    """A sheet, text file or DataFrame from which cells were read.

    Attributes
    ----------
    label
        Name of the file and of the sheet, for messages.
    header_by_column
        The original header for each zero-based column index.
    row_labels
        Index of a DataFrame; None for a file.
    annotations
        Each line of text above, below or beside the table.
    standards
        The calibration tables on the same sheet.
    identity
        Distinguishes the tables of one sheet, and is shared by the copies of this object.
    """

    label: str
    header_by_column: Mapping[int, str]
    row_labels: pd.Index | None = None
    annotations: tuple[str, ...] = ()
    standards: tuple["RawTable", ...] = ()
    identity: object = field(default_factory=object)


@dataclass(frozen=True, kw_only=True, eq=False)
class RawTable:
    """Uninterpreted cells under unique headers. Methods return a modified copy.

    Attributes
    ----------
    name
        Name of the source, for messages.
    frame
        The cells.
    addresses
        For each header, the encoded source address of each row's cell. See `encode_addresses`.
    source_sheets
        The sheets to which `addresses` refer.
    separator
        Field separator of a text file; None for any other source.
    notes
        Messages for the user on what was assumed in reading.
    title
        Text of the lines above the header rows.
    header_parts
        For each header, its text in the upper and in the lower header row.
    header_aliases
        The current header for each earlier header of a renamed column.
    generated_headers
        Headers that reshaping created, and that are therefore not in the source.
    spectra
        The spectra of the rows, by digest.
    spectral_headers
        Headers of the columns from which `spectra` were read, if they were in the table itself.
    spectrum_name_header
        Header of the column that names the `spectra`, if they were joined from another source.
    declared_time_unit
        Unit of the times that is known apart from the headers: from a `FileSource`, or from an index of durations.
    declared_scale
        Value of the parameter `scale`, or None.
    declared_roles
        The headers for each role that a `FileSource` assigns, by the keyword of the role.
    """

    name: str
    frame: pd.DataFrame
    addresses: Mapping[str, IntArray]
    source_sheets: tuple[SourceSheet, ...]
    separator: str | None = None
    notes: tuple[str, ...] = ()
    title: str = ""
    header_parts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    header_aliases: Mapping[str, str] = field(default_factory=dict)
    generated_headers: frozenset[str] = frozenset()
    spectra: Mapping[str, Spectrum] = field(default_factory=dict)
    spectral_headers: tuple[str, ...] = ()
    spectrum_name_header: str | None = None
    declared_time_unit: str | None = None
    declared_scale: str | None = None
    declared_roles: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def headers(self) -> list[str]:
        """The headers, in column order."""
        return list(self.frame.columns)

    @property
    def is_dataframe(self) -> bool:
        """Whether the source is a DataFrame rather than a file."""
        return self.source_sheets[0].row_labels is not None

    def is_unambiguous_percent(self, header: str) -> bool:
        """Return whether `header` states percent. Cells with a percent format are read as they are displayed."""
        return has_percent_unit(header)

    def format_cell_address(self, row_index: int, header: str) -> str:
        """Return the source address of the cell at `row_index` under `header`, as text for a message."""
        sheet_index, address_in_sheet = divmod(int(self.addresses[header][row_index]), _SHEET_STRIDE)
        row_number, column_index = divmod(address_in_sheet, _ROW_STRIDE)
        sheet = self.source_sheets[sheet_index]
        source_header = sheet.header_by_column.get(column_index, header)
        if sheet.row_labels is not None:
            return f"{sheet.label}, column '{source_header}', row {sheet.row_labels[row_number]}"
        return f"{sheet.label}, cell {format_column_letters(column_index)}{row_number} (column '{source_header}')"

    def factorize_source_headers(self, header: str) -> tuple[IntArray, list[str]]:
        """Return each row's index among the source columns of the cells under `header`, and those columns' headers."""
        addresses = self.addresses[header]
        codes, column_addresses = pd.factorize(addresses - addresses % _SHEET_STRIDE + addresses % _ROW_STRIDE)
        locations = [divmod(address, _SHEET_STRIDE) for address in column_addresses.tolist()]
        return codes, [self.source_sheets[sheet].header_by_column.get(column, header) for sheet, column in locations]

    def list_source_columns(self, header: str) -> list[tuple[SourceSheet, int]]:
        """Return the sheet and the zero-based index of each source column of the cells under `header`."""
        addresses = self.addresses[header]
        column_addresses = pd.unique(addresses - addresses % _SHEET_STRIDE + addresses % _ROW_STRIDE)
        locations = [divmod(address, _SHEET_STRIDE) for address in column_addresses.tolist()]
        return [(self.source_sheets[sheet_index], column_index) for sheet_index, column_index in locations]

    def get_row_numbers(self, header: str) -> IntArray:
        """Return, for each cell under `header`, the number of its row in the source."""
        return self.addresses[header] % _SHEET_STRIDE // _ROW_STRIDE

    def get_declared_header(self, role: str) -> str | None:
        """Return the first header that `declared_roles` has for `role`, or None."""
        return next(iter(self.declared_roles.get(role, ())), None)

    def get_sheet_indices(self, header: str) -> IntArray:
        """Return, for each cell under `header`, the index of its sheet in `source_sheets`."""
        return self.addresses[header] // _SHEET_STRIDE

    def get_addresses(self, header: str) -> IntArray:
        """Return the addresses of the column `header`, or those of the first column if the table lacks it."""
        return self.addresses.get(header, next(iter(self.addresses.values())))

    def find_header(self, name: str) -> str | None:
        """Return the header that `name` or its alias matches, ignoring letter case and spacing; or None."""
        if name in self.headers:
            return name
        key = _normalize_header(name)
        for header in self.headers:
            if _normalize_header(header) == key:
                return header
        for alias, header in self.header_aliases.items():
            if _normalize_header(alias) == key:
                return header
        return None

    def require_header(self, name: str, purpose: str) -> str:
        """Return the header that the user's `name` denotes, by alias or `match_column`, or raise `EluteError`.

        `purpose` completes the message "… has no column 'name' …", such as "to predict".
        """
        header = self.find_header(name)
        is_alias = header is not None and _normalize_header(header) != _normalize_header(name)
        if not is_alias:
            header = match_column(name, self.headers) or header
        if header is None:
            source_headers = [header for header in self.headers if header not in self.generated_headers]
            advice = suggest_choice(name, source_headers or self.headers)
            if self.generated_headers:
                advice += " `elute.inspect` shows the columns of the table in the long layout."
            raise EluteError(f"{self.name} has no column '{name}' {purpose}. {advice}")
        return header

    def get_unique_header(self, *candidates: str) -> str:
        """Return the first of `candidates` that matches no header, or else the last with a number appended."""
        numbered_candidates = (f"{candidates[-1]} #{number}" for number in range(2, len(self.headers) + 3))
        return next(name for name in (*candidates, *numbered_candidates) if self.find_header(name) is None)

    def with_notes(self, *notes: str) -> "RawTable":
        """Return a copy with `notes` appended, without duplicates."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def select_rows(self, row_selector: IntArray | BoolArray, *, keep_index: bool = False) -> "RawTable":
        """Return the rows that `row_selector` (indices or a mask) selects, renumbered unless `keep_index` is set."""
        frame = self.frame.iloc[row_selector]
        if not keep_index:
            frame = frame.reset_index(drop=True)
        addresses = {header: column_addresses[row_selector] for header, column_addresses in self.addresses.items()}
        return replace(self, frame=frame, addresses=addresses)

    def select_columns(self, headers: Sequence[str]) -> "RawTable":
        """Return the columns `headers`, in that order."""
        addresses = {header: self.addresses[header] for header in headers}
        return replace(self, frame=self.frame[list(headers)], addresses=addresses)

    def drop_columns(self, headers: Sequence[str]) -> "RawTable":
        """Return a copy without the columns `headers`."""
        dropped_headers = set(headers)
        return self.select_columns([header for header in self.headers if header not in dropped_headers])

    def rename_columns(self, new_headers: Mapping[str, str]) -> "RawTable":
        """Return a copy with the columns renamed by `new_headers`, whose keys remain valid as aliases."""
        updated_aliases = {alias: new_headers.get(header, header) for alias, header in self.header_aliases.items()}
        return replace(
            self,
            frame=self.frame.rename(columns=new_headers),
            addresses={new_headers.get(header, header): addresses for header, addresses in self.addresses.items()},
            header_parts=self._rename_header_parts(new_headers),
            header_aliases=updated_aliases | dict(new_headers),
            generated_headers=frozenset(new_headers.get(header, header) for header in self.generated_headers),
            declared_roles={
                role: [new_headers.get(header, header) for header in headers]
                for role, headers in self.declared_roles.items()
            },
        )

    def _rename_header_parts(self, new_headers: Mapping[str, str]) -> dict[str, tuple[str, str]]:
        """Return `header_parts` with an entry for each of `new_headers` that has none."""
        return {new: ("", new) for new in new_headers.values()} | dict(self.header_parts)

    def with_column(
        self,
        header: str,
        values: ColumnValues,
        addresses: IntArray | None = None,
        *,
        prepend: bool = False,
    ) -> "RawTable":
        """Return a copy in which the column `header` is added or replaced.

        Parameters
        ----------
        header
            Header of the column.
        values
            One value for each row, or one for all rows.
        addresses
            Source address of each value. By default a replaced column keeps its addresses, and a new column takes
            those of the first column.
        prepend
            Whether the column becomes the first.
        """
        frame = self.frame.copy(deep=False)
        frame[header] = values
        if addresses is None:
            addresses = self.get_addresses(header)
        if prepend:
            frame = frame[list(dict.fromkeys([header, *frame.columns]))]
        return replace(self, frame=frame, addresses={**self.addresses, header: addresses})


def encode_addresses(row_numbers: IntArray, column_index: int) -> IntArray:
    """Encode the addresses of the cells at `row_numbers` and the zero-based `column_index` of a table's first sheet.

    `row_numbers` count from 1 in a file, as a spreadsheet displays them, and from 0 in a DataFrame.
    """
    return row_numbers.astype(np.int64) * _ROW_STRIDE + column_index


def unify_address_spaces(tables: Sequence[RawTable]) -> list[RawTable]:
    """Return copies of `tables` that share one tuple of source sheets, so that their cells can be combined."""
    all_sheets = tuple(sheet for table in tables for sheet in table.source_sheets)
    unified_tables = []
    address_offset = 0
    for table in tables:
        addresses = {header: addresses + address_offset for header, addresses in table.addresses.items()}
        unified_tables.append(replace(table, source_sheets=all_sheets, addresses=addresses))
        address_offset += len(table.source_sheets) * _SHEET_STRIDE
    return unified_tables


def concatenate_rows(tables: Sequence[RawTable]) -> RawTable:
    """Concatenate the rows of `tables`. A column that a table lacks has missing values in that table's rows."""
    tables = unify_address_spaces(tables)
    frame = pd.concat([table.frame.astype(object) for table in tables], ignore_index=True)
    addresses = {header: np.concatenate([table.get_addresses(header) for table in tables]) for header in frame.columns}
    declared_roles: dict[str, Sequence[str]] = {}
    for table in tables:
        for role, headers in table.declared_roles.items():
            declared_roles[role] = list(dict.fromkeys([*declared_roles.get(role, ()), *headers]))
    concatenated_table = replace(
        tables[0],
        name=", ".join(dict.fromkeys(table.name for table in tables)),
        frame=frame,
        addresses=addresses,
        spectra={digest: spectrum for table in tables for digest, spectrum in table.spectra.items()},
        header_aliases={alias: header for table in tables for alias, header in table.header_aliases.items()},
        declared_roles=declared_roles,
    )
    return concatenated_table.with_notes(*(note for table in tables for note in table.notes))


def deduplicate_headers(headers: list[str], source_name: str) -> list[str]:
    """Append " #2", " #3", … to repeated `headers`, such as the second "Qty" in "Lipid 1, Qty, Lipid 2, Qty".

    Raises `EluteError`, naming `source_name`, if a numbered header collides with an existing one.
    """
    occurrence_counts = dict.fromkeys(headers, 0)
    unique_headers = []
    for header in headers:
        occurrence_counts[header] += 1
        count = occurrence_counts[header]
        unique_headers.append(header if count == 1 else f"{header} #{count}")
    if len(set(unique_headers)) < len(unique_headers):
        raise EluteError(f"{source_name} has several columns with one header. Give each column a unique header.")
    return unique_headers


def format_column_letters(column_index: int) -> str:
    """Return the spreadsheet name of the zero-based `column_index`: A to Z, then AA, AB and so on."""
    quotient, remainder = divmod(column_index, _LETTER_COUNT)
    prefix = format_column_letters(quotient - 1) if quotient > 0 else ""
    return prefix + chr(ord("A") + remainder)


def _normalize_header(header: str) -> str:
    """Return `header` in lower case, without whitespace and underscores."""
    return "".join(normalize_cell(header).casefold().replace("_", " ").split())
