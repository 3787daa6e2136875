"""Choice among stacked tables that give the same samples as different quantities, as an instrument's report does."""

import re
from enum import IntEnum

import numpy as np

from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.units import MG_PER_ML_PER_UNIT, find_unit
from elute.data.header_patterns import ColumnKind, classify_header, has_amount_unit, has_percent_unit
from elute.reading.layout.concatenation import find_value_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.standards import is_reading_header
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import infer_quantity_header

# Heuristic: readings may exceed the highest standard by this factor, whereas percentages are far above absorbances.
MAX_STANDARD_RANGE_FACTOR = 3

# The header that reshaping gives to values of an unknown quantity.
_DEFAULT_VALUE_HEADER = "Release"
# The words of a caption that describe a quantity or a position, and so do not name a product.
_QUANTITY_WORD_PATTERN = re.compile(
    r"(?i)\b(?:abs\w*|od|au|peak|areas?|raw|data|results?|readings?|conc\w*|amounts?|mass|drug|cum\w*|percent\w*"
    r"|dissol\w+|released?|of|in|at|label|claim|[mnuµμ]g|mcg|ml|l|\d+ ?nm|table \d+)\b|[\W_]"
)


class _Quantity(IntEnum):
    """The stages of the calculation of release, in order."""

    READING = 0
    CONCENTRATION = 1
    AMOUNT = 2
    PERCENT = 3


def select_quantity_blocks(blocks: list[tuple[str, RawTable]], *, prefers_readings: bool) -> list[tuple[str, RawTable]]:
    """Return those of the (caption, table) `blocks` that hold the last stage of the calculation of release.

    With `prefers_readings`, return those of the first stage. All are returned unless each states its quantity, and
    the selected ones cover every product that the captions name.
    """
    if len(blocks) == 1:
        return blocks
    quantities = [_classify_quantity(caption) for caption, _ in blocks]
    if None in quantities:
        quantities = [_classify_quantity(find_value_header(table) or "") for _, table in blocks]
    known_quantities = [quantity for quantity in quantities if quantity is not None]
    if len(known_quantities) < len(blocks) or len(set(known_quantities)) == 1:
        return blocks
    selected_quantity = min(known_quantities) if prefers_readings else max(known_quantities)
    selected_blocks = []
    skipped_captions = []
    for (caption, table), quantity in zip(blocks, known_quantities, strict=True):
        if quantity is selected_quantity:
            selected_blocks.append((caption, table))
        else:
            skipped_captions.append(caption)
    selected_products = {_extract_product(caption) for caption, _ in selected_blocks}
    if not selected_products.issuperset(map(_extract_product, skipped_captions)):
        return blocks
    note = MinorNote(f"Skipped {format_names(skipped_captions)}: the same samples as another quantity.")
    return [(caption, table.with_notes(note)) for caption, table in selected_blocks]


def label_calibrated_readings(table: RawTable) -> RawTable:
    """Head the unlabeled values of the long `table` as readings, if they are in the range of its sheet's standards.

    Otherwise absorbances below 1 would be taken for fractions released.
    """
    header = find_value_header(table)
    if header != _DEFAULT_VALUE_HEADER or header not in table.generated_headers:
        return table
    maximum = np.nanmax(ColumnParser(table).coerce_to_numeric(header), initial=0)
    for standards in table.source_sheets[0].standards:
        reading_header = next(filter(is_reading_header, standards.headers), None)
        if reading_header is None:
            continue
        readings = ColumnParser(standards).coerce_to_numeric(reading_header)
        readings = readings[readings > 0]
        if len(readings) and readings.min() <= maximum <= MAX_STANDARD_RANGE_FACTOR * readings.max():
            return table.rename_columns({header: table.get_unique_header("Reading")})
    return table


def _classify_quantity(text: str) -> _Quantity | None:
    """Return the quantity that the caption or header `text` states, or None."""
    header = infer_quantity_header(text)
    if header is None or header == "Dilution":
        return None
    if header.startswith("Concentration") or find_unit(text, MG_PER_ML_PER_UNIT):
        return _Quantity.CONCENTRATION
    if classify_header(header) is not ColumnKind.RELEASE:
        return _Quantity.READING
    if has_percent_unit(text):
        return _Quantity.PERCENT
    return _Quantity.AMOUNT if has_amount_unit(text) else None


def _extract_product(caption: str) -> str:
    return _QUANTITY_WORD_PATTERN.sub("", caption).casefold()
