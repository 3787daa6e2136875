"""The column roles that the user attached to one file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from elute.core.parameters import format_parameter
from elute.reading.layout.raw_table import RawTable
from elute.runtime.file_source import MULTIPLE_COLUMN_ROLES, SINGLE_COLUMN_ROLES, get_file_options


def convert_to_list(names: str | float | Sequence[str] | None) -> list[str]:
    """Return `names`, which is one value, several or None, as a list of strings."""
    if isinstance(names, str | int | float):
        return [str(names)]
    return [str(name) for name in names or ()]


def get_file_roles(source: object) -> dict[str, list[str]]:
    """Return the column names that `source` has for each role, if it is a `FileSource`."""
    return {
        role: convert_to_list(names)
        for role, names in get_file_options(source).items()
        if role in (*SINGLE_COLUMN_ROLES, *MULTIPLE_COLUMN_ROLES) and names
    }


def declare_roles(table: RawTable, names_by_role: Mapping[str, Sequence[str]]) -> RawTable:
    """Return `table` with `names_by_role` as its declared roles. Raise `EluteError` if it lacks one of the columns."""
    if not names_by_role:
        return table
    headers_by_role = {
        role: [table.require_header(name, f"for {format_parameter(role)}") for name in names]
        for role, names in names_by_role.items()
    }
    return replace(table, declared_roles={**table.declared_roles, **headers_by_role})
