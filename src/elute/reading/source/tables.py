"""Reading of a file, a pandas object or a list of them: as one long table, or as its separate raw tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from os import PathLike, fspath
from pathlib import Path

import pandas as pd

from elute.core.exceptions import AmbiguousInputError, DataError, EluteError
from elute.core.messages import DEFAULT_TABLE_NAME
from elute.core.parameters import format_parameter
from elute.core.units import find_time_unit, parse_time_unit
from elute.data.column_names import match_column
from elute.reading.io.grid import TableSource
from elute.reading.layout.blocks import build_dataframe_table
from elute.reading.layout.concatenation import FILE_HEADER, concatenate_tables
from elute.reading.layout.pandas_objects import build_pandas_table
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.missing_values import mask_missing_tokens
from elute.reading.source.cache import CachedFile, list_inputs, open_cached
from elute.reading.source.file_roles import convert_to_list, declare_roles, get_file_roles
from elute.reading.source.long_format import LayoutHints, normalize_layout
from elute.reading.source.selection import Selection
from elute.reading.source.sheets import combine_sheets
from elute.runtime.file_source import FILE_OPTION_NAMES, attribute_questions, get_file_options

_SOURCE_REQUIREMENT = "A table must be a file's path or a pandas DataFrame or Series"
# The options of a file that need neither times nor column roles.
_RAW_TABLE_OPTIONS = ("sheet", "cells", "header_row", "missing", "ignore")

# Takes the long table of one input, and that input.
TableTransform = Callable[[RawTable, object], RawTable]


def read_table(
    source: TableSource | Sequence[TableSource],
    sheet: str | None = None,
    name: str = DEFAULT_TABLE_NAME,
    hints: LayoutHints | None = None,
    *,
    time_unit: str | None = None,
    declares_time_unit: bool = False,
    transform: TableTransform | None = None,
) -> RawTable:
    """Read `source` as one long table, with its blocks, sheets and files stacked and its times in one unit.

    Parameters
    ----------
    source
        A path, `FileSource`, DataFrame or Series, or a list of them.
    sheet
        The only sheet to read from each file, unless its `FileSource` names another.
    name
        What messages call a DataFrame or Series.
    hints
        The columns that the caller knows.
    time_unit
        The command's time unit, to which an index of durations is converted. If `is_time_unit_applied(source)`, it
        is also the unit of each table that has none. Otherwise the caller applies it to the table.
    declares_time_unit
        Whether `time_unit` is applied to a single table too.
    transform
        Applied to the long table of each file or pandas object, before stacking.

    Raises
    ------
    EluteError
        If `source` has the wrong type or cannot be read.
    """
    reader = _LongTableReader(
        sheet=sheet,
        hints=hints or LayoutHints(),
        time_unit=parse_time_unit(time_unit),
        declares_time_unit=declares_time_unit,
        transform=transform,
    )
    return reader.read_source(source, name)


def read_named_tables(
    source: TableSource | Sequence[TableSource],
    sheet: str | None = None,
    *,
    time_header: str | None = None,
    time_unit: str | None = None,
    missing_tokens: Sequence[str] = (),
) -> list[tuple[str, RawTable]]:
    """Return a (label, table) pair for each table in `source`, without reshaping.

    The label is the table's file, sheet or caption. `sheet` is as for `read_table`. `time_header` is the time
    column that the user named, which may be the index of a DataFrame. `time_unit` and `missing_tokens` are the defaults
    of the files. The caller must apply each table's `declared_time_unit` and `declared_roles`.
    """
    inputs = [source]
    if not isinstance(source, str | PathLike | pd.DataFrame | pd.Series):
        inputs = list_inputs(_validate_source_list(source, sheet))
    paths = [Path(item).resolve() for item in inputs if isinstance(item, str | PathLike)]
    labeled_tables = []
    for item in inputs:
        if isinstance(item, str | PathLike):
            is_repeated = paths.count(Path(item).resolve()) > 1
            item_tables = _read_file_tables(open_cached(item), sheet, time_unit, is_repeated=is_repeated)
        else:
            table = build_pandas_table(item, DEFAULT_TABLE_NAME, time_name=time_header)  # type: ignore[arg-type]
            item_tables = [
                ("", replace(table, declared_time_unit=table.declared_time_unit or parse_time_unit(time_unit)))
            ]
        tokens = [*missing_tokens, *convert_to_list(get_file_options(item).get("missing"))]
        labeled_tables += [(label, mask_missing_tokens(table, tokens)) for label, table in item_tables]
    return labeled_tables


def read_raw_tables(source: TableSource | Sequence[TableSource], sheet: str | None = None) -> list[RawTable]:
    """Return the tables in `source`, or in its `sheet`, without reshaping. They are not read as time series."""
    if isinstance(source, pd.DataFrame):
        return [build_dataframe_table(source, DEFAULT_TABLE_NAME)]
    tables = [table for _, table in read_named_tables(source, sheet)]
    if _has_file_time_unit(source):
        raise EluteError(f"No times are read from {tables[0].name}. Remove time_unit from its FileSource.")
    reject_options(source, [name for name in FILE_OPTION_NAMES if name not in _RAW_TABLE_OPTIONS])
    return [table.drop_columns(table.declared_roles.get("ignore", ())) for table in tables]


def reject_options(source: object, option_names: Sequence[str]) -> None:
    """Raise `EluteError` if a file in `source` has one of `option_names`, which its reader cannot apply."""
    for item in list_inputs(source):
        names = [name for name in get_file_options(item) if name in option_names]
        if names:
            raise EluteError(f"{format_parameter(names[0])} does not apply to {Path(item).name} here. Leave it out.")


def is_time_unit_applied(source: object) -> bool:
    """Return whether `read_table` settles the time unit of `source`: it has several inputs, or a unit of its own."""
    return len(list_inputs(source)) > 1 or _has_file_time_unit(source)


def _has_file_time_unit(source: object) -> bool:
    """Return whether `source`, or an item of it, is a `FileSource` with a time unit."""
    return any("time_unit" in get_file_options(item) for item in list_inputs(source))


@dataclass(frozen=True, kw_only=True)
class _LongTableReader:
    """Implements `read_table`, whose parameters are its attributes."""

    sheet: str | None
    hints: LayoutHints
    time_unit: str | None
    declares_time_unit: bool
    transform: TableTransform | None

    @property
    def default_time_unit(self) -> str | None:
        """The unit to declare for a table whose file has none of its own."""
        return self.time_unit if self.declares_time_unit else None

    def read_source(self, source: TableSource | Sequence[TableSource], name: str) -> RawTable:
        """Read `source` as one long table. Messages call a pandas object `name`."""
        if isinstance(source, pd.DataFrame | pd.Series):
            table = self._read_pandas_object(source, name)
        elif isinstance(source, str | PathLike):
            table = self._read_file(open_cached(source))
        else:
            return self._read_list(_validate_source_list(source, self.sheet))
        return table if self.transform is None else self.transform(table, source)

    def _read_list(self, sources: Sequence[TableSource]) -> RawTable:
        labels = _build_source_labels(sources, self.sheet)
        if len(sources) == 1:
            return self.read_source(sources[0], labels[0])
        tables = self._read_each_source(sources, labels)
        if any(table.declared_roles for table in tables):
            tables = list(map(self._declare_default_roles, tables))
        try:
            return concatenate_tables(list(zip(labels, tables, strict=True)), FILE_HEADER)
        except AmbiguousInputError as error:
            # Stacking locates a question at the first sheet of the table that it is about.
            source_by_label = {table.source_sheets[0].label: item for table, item in zip(tables, sources, strict=True)}
            with attribute_questions(source_by_label.get(error.location)):
                raise

    def _read_each_source(self, sources: Sequence[TableSource], labels: Sequence[str]) -> list[RawTable]:
        """Read `sources`. The command's time unit applies to those whose times have none, or else must match all."""
        tables = []
        stated_units = []
        for source, label in zip(sources, labels, strict=True):
            with attribute_questions(source):
                table = replace(self, declares_time_unit=False).read_source(source, label)
                stated_units.append(
                    find_time_unit(table.get_declared_header("time") or self.hints.find_time_header(table) or "")
                )
                if self.time_unit is not None and stated_units[-1] is None:
                    table = replace(self, declares_time_unit=True).read_source(source, label)
            tables.append(table)
        if (
            self.time_unit is not None
            and not {None, self.time_unit} & set(stated_units)
            and not _has_file_time_unit(sources)
        ):
            raise EluteError(
                f"`time_unit` is {self.time_unit}, but the times in {tables[0].name} are in {stated_units[0]}. "
                "Leave it out."
            )
        return tables

    def _declare_default_roles(self, table: RawTable) -> RawTable:
        """Declare the command's time and target in `table`, so that those of other files are stacked on them."""
        name_by_role = {"time": self.hints.time, "target": self.hints.value}
        names_by_role = {
            role: [name]
            for role, name in name_by_role.items()
            if name and role not in table.declared_roles and table.find_header(name)
        }
        return declare_roles(table, names_by_role)

    def _read_pandas_object(self, source: pd.DataFrame | pd.Series, name: str) -> RawTable:
        hints = self.hints
        table = build_pandas_table(
            source,
            name,
            assigned_names=hints.named,
            time_name=hints.time,
            duration_unit=self.time_unit,
            stack_curves=True,
        )
        if self.default_time_unit and table.declared_time_unit is None:
            table = replace(table, declared_time_unit=self.default_time_unit)
        return normalize_layout(table, hints)

    def _read_file(self, file: CachedFile) -> RawTable:
        """Read `file` as one long table. Raise `DataError` if it has a time unit but no column to apply it to."""
        file_name = Path(file).name
        hints = self.hints.with_file_options(file)
        parsed_file = file.parse_sheets(self.sheet, self.default_time_unit)
        time_unit = parse_time_unit(file.time_unit) or self.time_unit
        table = combine_sheets(
            parsed_file, file_name, hints, prefers_readings=file.prefers_readings, time_unit=time_unit
        )
        # The rows to predict need no times, whereas the command's unit may be meant for the given measurements.
        needs_times = file.time_unit is not None or not hints.is_for_model
        if needs_times and table.declared_time_unit is not None and hints.find_time_header(table) is None:
            raise DataError(
                f"{file_name} has no single time column for the time unit {table.declared_time_unit}. "
                "Put the unit in the header of the times, or leave it out.",
                location=file_name,
            )
        return declare_roles(table, get_file_roles(file))


def _read_file_tables(
    file: CachedFile, sheet: str | None, time_unit: str | None, *, is_repeated: bool
) -> list[tuple[str, RawTable]]:
    """Return the labeled raw tables of `file`. `is_repeated` states whether another input has the same path."""
    parsed_sheets = file.parse_sheets(sheet, time_unit).sheets
    labeled_tables = []
    for parsed_sheet in parsed_sheets:
        for caption, table in parsed_sheet.blocks:
            sheet_name = parsed_sheet.name if is_repeated or len(parsed_sheets) > 1 else ""
            label = " ".join(filter(None, (sheet_name, caption, file.cells if is_repeated else "")))
            # A role may be meant for another of the file's tables, or for a column that reshaping creates.
            names_by_role = {
                role: found_names
                for role, names in get_file_roles(file).items()
                if (found_names := [name for name in names if match_column(name, table.headers)])
            }
            labeled_tables.append((label.strip() or Path(file).stem, declare_roles(table, names_by_role)))
    return labeled_tables


def _validate_source_list(sources: object, default_sheet: str | None) -> Sequence[TableSource]:
    """Return `sources`, or raise `EluteError` unless it is a non-empty list in which no cell occurs twice.

    Copies of the same rows could fall in different folds of a cross-validation.
    """
    if not isinstance(sources, list | tuple):
        raise EluteError(f"{_SOURCE_REQUIREMENT}, not {_describe_type(sources)}.")
    if not list_inputs(sources):
        raise EluteError(f"{_SOURCE_REQUIREMENT}, not an empty list.")
    selections_by_path: dict[Path, list[Selection]] = {}
    for source in list_inputs(sources):
        if isinstance(source, str | PathLike):
            selection = open_cached(source).get_selection(default_sheet)
            selections_by_path.setdefault(Path(source).resolve(), []).append(selection)
        elif not isinstance(source, pd.DataFrame | pd.Series):
            raise EluteError(f"{_SOURCE_REQUIREMENT}, not a list that contains {_describe_type(source)}.")
    for selections in selections_by_path.values():
        if any(first.has_overlap(second) for first, second in combinations(selections, 2)):
            raise EluteError("The same file was given twice. Give each once, or select cells that do not overlap.")
    return sources


def _describe_type(value: object) -> str:
    if value is None:
        return "None"
    type_name = type(value).__name__
    article = "an" if type_name[0].casefold() in "aeiou" or type_name == "ndarray" else "a"
    return f"{article} {type_name}"


def _build_source_labels(sources: Sequence[TableSource], default_sheet: str | None) -> list[str]:
    """Return a unique label for each of `sources`: its file's stem, its sheet or its path, by the first that serves."""
    paths = [Path(source).resolve() for source in sources if isinstance(source, str | PathLike)]
    short_labels = []
    long_labels = []
    for number, source in enumerate(sources, 1):
        if not isinstance(source, str | PathLike):
            short_labels.append(f"Table {number}")
            long_labels.append(f"Table {number}")
        elif paths.count(Path(source).resolve()) > 1:
            selection = open_cached(source).get_selection(default_sheet)
            part = " ".join(filter(None, (selection.sheet, selection.cells)))
            short_labels.append(part)
            long_labels.append(f"{fspath(source)} {part}")
        else:
            short_labels.append(Path(source).stem)
            long_labels.append(fspath(source))
    return short_labels if len(set(short_labels)) == len(short_labels) else long_labels
