"""Inference of whether a column's decimal mark is a point or a comma."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from elute.core.exceptions import DataError
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import parse_float, split_ratio
from elute.reading.parsing.distinct_cells import DistinctCells


class DecimalMarkEvidence(NamedTuple):
    """What the cells of one column show about its decimal mark.

    Attributes
    ----------
    code_by_mark
        For each mark, the code of the first cell that is valid only with that mark.
    ambiguous_code
        Code of a cell such as "1,250" that is valid with both marks but differs in value, or None.
        A cell with a comma is preferred.
    """

    code_by_mark: dict[str, int]
    ambiguous_code: int | None


def collect_decimal_mark_evidence(column: DistinctCells) -> DecimalMarkEvidence:
    """Parse every number and ratio in `column` with both decimal marks, and compare the results."""
    if column.has_decimal_point:
        return DecimalMarkEvidence(code_by_mark={".": 0}, ambiguous_code=None)
    code_by_mark: dict[str, int] = {}
    ambiguous_code = None
    for code, text in column.unparsed_texts.items():
        match = column.number_matches.get(code)
        number_texts: Sequence[str] = [match["number"]] if match else split_ratio(text) or ()
        for number_text in number_texts:
            value_with_point = parse_float(number_text, ".")
            value_with_comma = parse_float(number_text, ",")
            if (value_with_point is None) != (value_with_comma is None):
                code_by_mark.setdefault("." if value_with_comma is None else ",", code)
            elif value_with_point != value_with_comma and (ambiguous_code is None or "," in number_text):
                ambiguous_code = code
    return DecimalMarkEvidence(code_by_mark=code_by_mark, ambiguous_code=ambiguous_code)


def infer_decimal_mark(table: RawTable, column: DistinctCells, get_table_marks: Callable[[], set[str]]) -> str:
    """Return the decimal mark of `column`, from its cells or, if those are ambiguous, from the other columns.

    Parameters
    ----------
    table
        The table that contains `column`.
    column
        The distinct cells of the column.
    get_table_marks
        Returns the marks that the numeric columns of `table` prove. It parses every column, so it is called only
        if `column` is ambiguous.

    Raises
    ------
    DataError
        If `column` uses both marks, or nothing decides between them.
    """
    evidence = collect_decimal_mark_evidence(column)
    if len(evidence.code_by_mark) == 2:
        first_code, second_code = sorted(evidence.code_by_mark.values())
        location = table.format_cell_address(column.find_first_row(second_code), column.header)
        raise DataError(
            f"{location} holds '{column.texts[second_code]}', but the same column also holds "
            f"'{column.texts[first_code]}'. Use one decimal mark, point or comma, throughout.",
            location=location,
        )
    if evidence.code_by_mark:
        return next(iter(evidence.code_by_mark))
    if evidence.ambiguous_code is None:
        return "."

    table_marks = get_table_marks()
    if len(table_marks) == 1:
        return next(iter(table_marks))
    ambiguous_text = column.texts[evidence.ambiguous_code]
    # Semicolons are the field separator of locales with a decimal comma, where 1.250 can mean 1250.
    if "," not in ambiguous_text and (table.separator != ";" or "." in table_marks):
        return "."
    location = table.format_cell_address(column.find_first_row(evidence.ambiguous_code), column.header)
    raise DataError(
        f"{location} holds '{ambiguous_text}', where the mark could be a decimal mark or separate thousands. "
        "Write it without a thousands mark, or with one more decimal.",
        location=location,
    )
