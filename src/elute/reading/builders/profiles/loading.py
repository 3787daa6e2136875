"""Loading of a table of curves, with the user's reading options resolved against its headers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.validation import validate_keyword_names
from elute.data.dataset import Dataset
from elute.reading.builders.long_table import get_stacked_numbered, read_long_table
from elute.reading.io.grid import TableSource
from elute.reading.layout.choices import PRODUCTS
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import ColumnNames, RoleOverrides, TableOptions
from elute.reading.source import is_time_unit_applied, list_inputs
from elute.runtime.file_source import get_file_options


class Tabular(Protocol):
    """A dataset, or the result of `release` or `inspect`."""

    @property
    def table(self) -> pd.DataFrame:
        """One row for each reading."""


CurveData = TableSource | Tabular | Sequence[Any]


class CurveOptions(TableOptions, total=False):
    """The reading options of the commands that take curves. `elute.commands.options.reading` describes them."""

    target: ColumnNames
    time: str | None
    id: str | None
    ignore: ColumnNames
    condition: ColumnNames
    product: str | None
    replicate: str | None
    exclude: ColumnNames


class CurveTable(NamedTuple):
    """The columns of a long table, the roles that the user gave them, and the options that remain to be applied."""

    columns: ColumnParser
    overrides: RoleOverrides
    options: CurveOptions


def open_curve_table(source: CurveData, options: CurveOptions, dose: float | str | None = None) -> CurveTable:
    """Read `source` as one long table, and match the column names in `options` to its headers.

    If `has_file_dose(source)`, the amounts of the other files are converted to percent of `dose`.
    """
    validate_keyword_names(options, CurveOptions.__annotations__)
    overrides = _build_overrides(source, options)
    table = read_long_table(
        _convert_to_source(source), options, overrides.to_layout_hints(), overrides, dose=dose, is_for_curves=True
    )
    # The product column may exist only after names such as "Ref 1" are split, so it is not required here.
    product_header = table.find_header(options.get("product") or "")
    if len(overrides.with_file_roles(table).target) > 1:
        raise EluteError("Give one `target`. To read only some of a wide table's curves, list the others in `ignore`.")
    overrides = replace(overrides.resolve_columns(table), product=[product_header] if product_header else [])
    return CurveTable(columns=ColumnParser(table), overrides=overrides, options=get_stacked_options(source, options))


def get_stacked_options(source: object, options: CurveOptions) -> CurveOptions:
    """Return those of `options` that apply to the stacked table of `source`, given the options of its files."""
    block_choices = {get_file_options(item).get("blocks") for item in list_inputs(source)} - {None}
    return options | CurveOptions(
        # Files that differ in this option must not be pooled because of one another.
        blocks=PRODUCTS if PRODUCTS in block_choices else next(iter(block_choices), options.get("blocks")),
        time_unit=None if is_time_unit_applied(source) else options.get("time_unit"),
        numbered=get_stacked_numbered(source, options),
    )


def _build_overrides(source: CurveData, options: CurveOptions) -> RoleOverrides:
    """Return the column roles in `options`. If `source` is a `Dataset`, its roles are the defaults."""
    names_by_role: dict[str, ColumnNames] = {
        "target": options.get("target"),
        "time": options.get("time"),
        "id": options.get("id"),
        "ignore": options.get("ignore"),
        "condition": options.get("condition"),
        "replicate": options.get("replicate"),
    }
    if isinstance(source, Dataset):
        roles = source.roles
        default_names_by_role: dict[str, ColumnNames] = {
            "target": next((target.name for target in roles.targets if target.is_curve), None),
            "time": roles.time_column,
            "id": roles.id_column,
            "condition": roles.condition_features,
        }
        names_by_role |= {role: names for role, names in default_names_by_role.items() if not names_by_role[role]}
    return RoleOverrides.from_options(**names_by_role)


def _convert_to_source(data: Any) -> Any:
    """Replace `data`, or each of its items, by its table if it is a `Tabular`. `read_table` validates the rest."""
    if isinstance(data, list | tuple):
        return [_convert_to_source(item) for item in data]
    if isinstance(data, pd.DataFrame | pd.Series) or not hasattr(data, "is_simulated") or not hasattr(data, "table"):
        return data
    return data.table.assign(Simulated="yes") if data.is_simulated else data.table
