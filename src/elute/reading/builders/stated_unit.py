"""Reading of the concentration unit that a title or footnote states for a whole table."""

import re

from elute.core.exceptions import AmbiguousInputError, DataError, Interpretation
from elute.core.units import MG_PER_ML_PER_UNIT, find_unit
from elute.reading.layout.raw_table import RawTable, SourceSheet

# With a number, a unit belongs to one quantity, as in "Solubility: 5 mg/mL" or "Stock (mg/mL) 1".
_QUANTITY_PATTERN = re.compile(r"(?i)\d ?(?:[mnpuµμ]|mc)?g ?(?:/|per\b)|\d ?ppm|(?:l|ppm)[)\]]?[ :=]*\d")
_CLAUSE_SEPARATOR_PATTERN = re.compile(r"[;,] |\. ")
_SUBJECT_PATTERN = re.compile(r"(?i)\b(?:conc\w*|units?|values|results|data|levels)\b|^\W*[\w/]+\W*$")
_OTHER_SUBJECT_PATTERN = re.compile(r"(?i)solubility|stock|donor|initial|loading|surfactant|lipid|polymer")


def read_stated_unit(table: RawTable, default_unit: str) -> str | None:
    """Return the concentration unit that the text around `table` states, or None.

    Raises
    ------
    DataError
        If the sheets of `table` state different units.
    AmbiguousInputError
        If a unit other than `default_unit` may be that of the concentrations, or that of something else.
    """
    units = [_find_sheet_unit(sheet, default_unit) for sheet in table.source_sheets]
    for sheet, unit in zip(table.source_sheets, units, strict=True):
        if (unit or default_unit) != (units[0] or default_unit):
            raise DataError(
                f"{sheet.label} and {table.source_sheets[0].label} do not state the same concentration unit. "
                "Convert them to one, or choose a `sheet`.",
                location=sheet.label,
            )
    return next(filter(None, units), None)


def _find_sheet_unit(sheet: SourceSheet, default_unit: str) -> str | None:
    """Return the one concentration unit in the annotations of `sheet`, or None."""
    unit_by_clause = {
        clause: unit
        for line in sheet.annotations
        for clause in _CLAUSE_SEPARATOR_PATTERN.split(line)
        if (unit := find_unit(clause, MG_PER_ML_PER_UNIT)) and not _QUANTITY_PATTERN.search(clause)
    }
    units = list(dict.fromkeys(unit_by_clause.values()))
    is_certain = any(
        _SUBJECT_PATTERN.search(text) and not _OTHER_SUBJECT_PATTERN.search(text) for text in unit_by_clause
    )
    if not units or units == [default_unit] or (is_certain and len(units) == 1):
        return next(iter(units), None)
    raise AmbiguousInputError(
        f"{sheet.label} says '{next(iter(unit_by_clause))}', which may not give the unit of the concentrations.",
        location=sheet.label,
        interpretations=[
            Interpretation(description=f"concentrations in {unit}", options={"unit": unit})
            for unit in dict.fromkeys([*units, default_unit])
        ],
    )
