"""The column roles that the user assigns, which take precedence over inference."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self, TypedDict

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.reading.io.grid import TableSource
from elute.reading.layout.raw_table import RawTable
from elute.reading.source import LayoutHints
from elute.reading.source.file_roles import convert_to_list
from elute.runtime.file_source import SINGLE_COLUMN_ROLES

ColumnNames = str | Sequence[str] | None
MissingTokens = str | Sequence[str] | None

# The combinations of roles that one column may have.
_COMPATIBLE_ROLES = (
    {"id", "group"},
    {"id", "product"},
    {"descriptor", "condition"},
    {"descriptor", "measured"},
    {"descriptor", "ratio"},
)


class SheetOptions(TypedDict, total=False):
    """The reading options that apply before reshaping. `elute.commands.options.reading` describes them."""

    sheet: str | None
    cells: str | None
    header_row: int | None
    time_unit: str | None
    missing: MissingTokens


class TableOptions(SheetOptions, total=False):
    """The reading options of every command that reads a table other than traces."""

    scale: str | None
    numbered: str | None
    unlabeled: str | None
    blocks: str | None
    header_times: Sequence[float] | None


class ReadOptions(TableOptions, total=False):
    """The keyword arguments of `elute.read`."""

    target: ColumnNames
    time: str | None
    id: str | None
    group: str | None
    ignore: ColumnNames
    condition: ColumnNames
    measured: ColumnNames
    descriptor: ColumnNames
    ratio: str | None
    spectra: TableSource | None
    preprocess: ColumnNames


@dataclass(frozen=True, kw_only=True)
class RoleOverrides:
    """The columns that the user named for each role. Each field has the name of its public parameter."""

    target: Sequence[str] = ()
    time: Sequence[str] = ()
    id: Sequence[str] = ()
    group: Sequence[str] = ()
    ignore: Sequence[str] = ()
    condition: Sequence[str] = ()
    measured: Sequence[str] = ()
    descriptor: Sequence[str] = ()
    ratio: Sequence[str] = ()
    product: Sequence[str] = ()
    replicate: Sequence[str] = ()

    @classmethod
    def from_options(cls, **names_by_role: ColumnNames) -> Self:
        """Build the overrides from `names_by_role`, in which each value is one name, several names or None."""
        return cls(**{role: convert_to_list(names) for role, names in names_by_role.items()})

    def to_layout_hints(self, *, several_targets: bool = False) -> LayoutHints:
        """Return the hints for layout detection. `several_targets` states whether the command accepts several."""
        return LayoutHints(
            named=[name for names in self._get_names_by_role().values() for name in names],
            time=next(iter(self.time), None),
            value=next(iter(self.target), None),
            several_targets=several_targets,
        )

    def with_file_roles(self, table: RawTable) -> "RoleOverrides":
        """Return a copy in which the declared roles of `table` take precedence."""
        if not table.declared_roles:
            return self
        declared_headers = {header for headers in table.declared_roles.values() for header in headers}
        names_by_role = {}
        for role, names in self._get_names_by_role().items():
            headers = [header for header in table.declared_roles.get(role, ()) if header in table.headers]
            is_replaced = bool(headers) and role in (*SINGLE_COLUMN_ROLES, "target")
            other_names = [name for name in names if table.find_header(name) not in declared_headers]
            names_by_role[role] = headers if is_replaced else [*other_names, *headers]
        return RoleOverrides(**names_by_role)

    def select_present_columns(self, table: RawTable) -> "RoleOverrides":
        """Return a copy without the names that match no column of `table`, which is one of several inputs."""
        return RoleOverrides(
            **{role: list(filter(table.find_header, names)) for role, names in self._get_names_by_role().items()}
        )

    def resolve_columns(self, table: RawTable) -> "RoleOverrides":
        """Return a copy in which each name is replaced by the header of `table` that it denotes, with its file's roles.

        Raises
        ------
        EluteError
            If a name matches no header or several, or a column has incompatible roles.
        """
        headers_by_role = {}
        for role, names in self.with_file_roles(table)._get_names_by_role().items():
            headers = (table.require_header(name, f"for {format_parameter(role)}") for name in names)
            headers_by_role[role] = list(dict.fromkeys(headers))
        for header in table.headers:
            roles = {role for role, role_headers in headers_by_role.items() if header in role_headers}
            if len(roles) > 1 and roles not in _COMPATIBLE_ROLES:
                parameters = " and ".join(format_parameter(role) for role in sorted(roles))
                raise EluteError(f"'{header}' cannot be both {parameters}. Give it one role.")
        return RoleOverrides(**headers_by_role)

    def _get_names_by_role(self) -> dict[str, Sequence[str]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
