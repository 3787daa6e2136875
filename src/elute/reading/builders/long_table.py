"""Reading of any source as one long table, with the command's options as the defaults of each file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from elute.core.messages import DEFAULT_TABLE_NAME
from elute.core.parameters import format_parameter
from elute.data.column_names import match_column
from elute.reading.builders.file_units import convert_amounts_to_percent, convert_scale_to_percent, split_unit_names
from elute.reading.io.grid import TableSource
from elute.reading.layout.choices import PRODUCTS, LayoutChoices
from elute.reading.layout.raw_table import RawTable
from elute.reading.schema.overrides import RoleOverrides, SheetOptions, TableOptions
from elute.reading.schema.scales import parse_scale
from elute.reading.source import LayoutHints, list_inputs, open_all_cached, read_named_tables, read_table
from elute.reading.source.file_roles import convert_to_list, get_file_roles
from elute.reading.source.tables import reject_options
from elute.runtime.file_source import get_file_options

TRACE_TABLE_OPTIONS = tuple(SheetOptions.__annotations__)
# The options of a file that take effect in reshaping, or after it.
_LONG_TABLE_OPTIONS = ("scale", "dose", "numbered", "unlabeled", "blocks", "header_times")


def read_long_table(
    source: TableSource | Sequence[TableSource],
    options: TableOptions,
    hints: LayoutHints,
    overrides: RoleOverrides,
    *,
    name: str = DEFAULT_TABLE_NAME,
    dose: float | str | None = None,
    is_for_curves: bool = False,
) -> RawTable:
    """Read `source` as one long table. An option in which its files differ is applied to each before stacking.

    Parameters
    ----------
    source, hints, name
        As for `read_table`.
    options, overrides
        The command's reading options and column roles.
    dose
        The amount that is 100% in the files without a dose. It is applied only if `has_file_dose(source)`.
    is_for_curves
        Whether the caller builds `Profiles` with `get_stacked_options`, which applies the time unit.
    """
    time_unit = options.get("time_unit")
    choices = LayoutChoices(
        numbered=options.get("numbered"),
        unlabeled=options.get("unlabeled"),
        blocks=options.get("blocks"),
        header_times=options.get("header_times"),
    )
    hints = replace(
        hints,
        choices=choices,
        scale=parse_scale(options.get("scale")),
        missing_tokens=convert_to_list(options.get("missing")),
    ).with_time_unit(time_unit)
    scales = set(map(parse_scale, _collect_option_values(source, options, "scale")))
    has_dose = has_file_dose(source)
    needs_percent = has_dose or len(scales) > 1 or (hints.is_for_model and scales != {None})
    needs_unit_names = is_for_curves and len(_collect_option_values(source, options, "numbered")) > 1

    def apply_file_options(table: RawTable, item: object) -> RawTable:
        file_options = get_file_options(item)
        file_overrides = overrides.select_present_columns(table)
        file_dose = file_options.get("dose", None if "scale" in file_options else dose) if has_dose else None
        if needs_unit_names:
            table = split_unit_names(table, file_overrides, file_options.get("numbered", choices.numbered))
        if file_dose is not None:
            return convert_amounts_to_percent(table, file_overrides, item, file_dose, hints)
        return convert_scale_to_percent(table, file_overrides, hints) if needs_percent else table

    table = read_table(
        open_all_cached(source, options),
        options.get("sheet"),
        name,
        hints,
        time_unit=time_unit,
        declares_time_unit=not is_for_curves,
        transform=apply_file_options if needs_percent or needs_unit_names else None,
    )
    return replace(table, declared_scale="percent") if needs_percent else table


def read_trace_tables(
    source: TableSource | Sequence[TableSource], options: SheetOptions, *, time_header: str | None = None
) -> list[tuple[str, RawTable]]:
    """Return `read_named_tables` of `source` and `time_header`, with `options` as the defaults of each file."""
    reject_options(source, _LONG_TABLE_OPTIONS)
    labeled_tables = read_named_tables(
        open_all_cached(source, options),
        options.get("sheet"),
        time_header=time_header,
        time_unit=options.get("time_unit"),
        missing_tokens=convert_to_list(options.get("missing")),
    )
    for item in list_inputs(source):
        for role, names in get_file_roles(item).items():
            tables = [table for _, table in labeled_tables if table.name == Path(item).name]
            for name in names:
                if not any(match_column(name, table.headers) for table in tables):
                    tables[0].require_header(name, f"for {format_parameter(role)}")
    return labeled_tables


def has_file_dose(source: object) -> bool:
    """Return whether a file of `source` has a dose, in which case `read_long_table` returns percentages."""
    return any("dose" in get_file_options(item) for item in list_inputs(source))


def get_stacked_numbered(source: object, options: TableOptions) -> str | None:
    """Return the option `numbered` for the stacked table of `source`.

    If the files differ in it, `read_long_table` has split their names already, so none may be split again.
    """
    values = _collect_option_values(source, options, "numbered")
    return values.pop() if len(values) == 1 else PRODUCTS


def _collect_option_values(source: object, options: Mapping[str, Any], name: str) -> set[str | None]:
    """Return the distinct values of the option `name` for the inputs in `source`, whose default is in `options`."""
    return {get_file_options(item).get(name, options.get(name)) for item in list_inputs(source)}
