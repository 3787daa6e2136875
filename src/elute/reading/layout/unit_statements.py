"""The units that a sheet states once, in a title or a footnote, for all of its tables."""

from collections.abc import Callable
from dataclasses import replace

from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.labels import infer_quantity_header
from elute.reading.parsing.value_units import find_title_time_unit, find_title_unit


def share_unit_statements(tables: list[RawTable], footnotes: list[str]) -> list[RawTable]:
    """Append to the title of each of the `tables` of one sheet the lines that state a unit which that title lacks.

    A line directly above or below the table itself comes first. Otherwise the sheet's other lines and its `footnotes`
    apply, if they agree.
    """
    tables = _share_statements(tables, footnotes, find_title_time_unit)
    return _share_statements(tables, footnotes, find_title_unit)


def _share_statements(
    tables: list[RawTable], footnotes: list[str], find_unit: Callable[[str], str | None]
) -> list[RawTable]:
    own_lines = [list(filter(find_unit, table.source_sheets[0].annotations)) for table in tables]
    footnote_lines = list(filter(find_unit, footnotes))
    sheet_lines = [*own_lines[0], *own_lines[-1], *footnote_lines]
    if len(set(map(find_unit, [*(line for lines in own_lines for line in lines), *footnote_lines]))) > 1:
        # Each table has its own unit, so the footnotes belong to the last.
        sheet_lines = []
        own_lines[-1] += footnote_lines
    titled_tables = []
    for table, lines in zip(tables, own_lines, strict=True):
        has_other_quantity = find_unit is find_title_unit and _names_assay_quantity(table.title)
        if (lines or sheet_lines) and not find_unit(table.title) and not has_other_quantity:
            table = replace(table, title=f"{table.title}\n{(lines or sheet_lines)[0]}".strip())
        titled_tables.append(table)
    return titled_tables


def _names_assay_quantity(title: str) -> bool:
    """Return whether `title` names readings or concentrations, to which the unit of another table does not apply."""
    return not (infer_quantity_header(title) or "Release").startswith(("Release", "Remaining"))
