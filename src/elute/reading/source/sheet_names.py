"""What the name of a sheet says about the quantity and the unit of its curves."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.core.messages import format_names
from elute.data.header_patterns import find_bracketed_unit, has_amount_unit, normalize_header
from elute.reading.layout.concatenation import find_value_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.labels import infer_quantity_header

# The patterns match the whole result of `normalize_header`.
# A name that states the quantity and no product: "Release", "In vitro dissolution data".
_RELEASE_NAME_PATTERN = re.compile(
    r"(?:(?:in vitro|cumulative|drug|percent|mean) )*(?:released?|dissolution|dissolved|cdr)(?: (?:data|profiles?))?"
)
_MEAN_NAME_PATTERN = re.compile(r"means?|averages?")
_SPREAD_NAME_PATTERN = re.compile(r"errors?(?: bars?)?|sem|rsd|cv|st(?:d )?dev|standard (?:deviation|error)s?")
# "SD" also abbreviates a solid dispersion, so it is a spread only beside a sheet of means or of release.
_SHORT_SPREAD_NAME_PATTERN = re.compile(r"sds?|se|std")
_OTHER_QUANTITY_PATTERN = re.compile(
    r"(?:water (?:uptake|absorption)|swelling|(?:weight|mass) (?:loss|gain)|erosion|degradation|molecular weight"
    r"|(?:particle )?size|pdi|zeta(?: potential)?|viability|cytotoxicity|plasma|pk)"
    r"(?: (?:data|study|index|ratio|profiles?))?"
)
# The headers that reshaping gives to values that may be of any quantity.
_UNLABELED_VALUE_HEADERS = ("Release", "Release (%)")


def add_sheet_unit(table: RawTable, sheet_name: str) -> RawTable:
    """Return `table` with `sheet_name` in its title, if that names amounts, as "Amount released (mg)" does."""
    unit = find_bracketed_unit(sheet_name) or ""
    # "Release (10 mg)" states a strength.
    has_unit = has_amount_unit(f"({unit})") and not unit[0].isdigit()
    if not has_unit or infer_quantity_header(sheet_name) is None or infer_quantity_header(table.title) is not None:
        return table
    return replace(table, title=f"{sheet_name}\n{table.title}")


def remove_spread_sheets(sheet_names: Sequence[str]) -> list[str]:
    """Return `sheet_names` without those that name the scatter of the others."""
    words_by_name = {name: normalize_header(name) for name in sheet_names}
    has_quantity_name = any(
        _RELEASE_NAME_PATTERN.fullmatch(words) or _MEAN_NAME_PATTERN.fullmatch(words)
        for words in words_by_name.values()
    )
    return [
        name
        for name, words in words_by_name.items()
        if not _SPREAD_NAME_PATTERN.fullmatch(words)
        and not (has_quantity_name and _SHORT_SPREAD_NAME_PATTERN.fullmatch(words))
    ] or list(sheet_names)


def select_release_sheets(table_by_name: Mapping[str, RawTable], file_name: str) -> list[str]:
    """Return the names of the sheets of curves in `table_by_name`, except those that name another quantity.

    Raises `AmbiguousInputError`, naming `file_name`, if one sheet is named as release and another does not say what
    it holds.
    """
    unlabeled_names = [name for name, table in table_by_name.items() if not _states_quantity(table, name)]
    other_names = [name for name in unlabeled_names if _OTHER_QUANTITY_PATTERN.fullmatch(normalize_header(name))]
    names = [name for name in table_by_name if name not in other_names] or list(table_by_name)
    release_names = [name for name in names if _RELEASE_NAME_PATTERN.fullmatch(normalize_header(name))]
    unknown_names = [name for name in names if name in unlabeled_names and name not in release_names]
    if not release_names or not unknown_names:
        return names
    raise AmbiguousInputError(
        f"{file_name} has the sheet '{release_names[0]}', so {format_names(unknown_names)} may hold another quantity. "
        "To read several sheets, give the file once for each.",
        location=file_name,
        interpretations=[
            Interpretation(description=f"the curves on '{name}'", options={"sheet": name})
            for name in (*release_names, *unknown_names)
        ],
    )


def _states_quantity(table: RawTable, sheet_name: str) -> bool:
    """Return whether a header of the long `table`, its title or `sheet_name` names release or a reading."""
    header = find_value_header(table)
    if header is not None and (header not in table.generated_headers or header not in _UNLABELED_VALUE_HEADERS):
        return True
    source_headers = [text for sheet in table.source_sheets for text in sheet.header_by_column.values()]
    # A unit alone does not name a quantity.
    return any(infer_quantity_header(normalize_header(text)) for text in (sheet_name, table.title, *source_headers))
