"""The unit of the readings, wherever a table states it: in its headers, its title or a column of units."""

import re
from collections.abc import Sequence

import numpy as np

from elute.core.exceptions import DataError
from elute.core.notes import MinorNote
from elute.core.typing import IntArray
from elute.core.units import MG_PER_ML_PER_UNIT, MILLIGRAMS_PER_UNIT, TIME_UNIT_PATTERN, find_time_unit, find_unit
from elute.data.header_patterns import ColumnKind, classify_header, has_amount_unit, has_percent_unit, normalize_header
from elute.data.target_bounds import MAX_FRACTION_VALUE
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.scaling import multiply_readings

PERCENT_UNIT = "%"
FRACTION_UNIT = "fraction"

# Units of one mapping can be converted to each other. Each value is the size of the unit.
_CONVERTIBLE_UNITS = ({PERCENT_UNIT: 1.0, FRACTION_UNIT: 100.0}, MILLIGRAMS_PER_UNIT, MG_PER_ML_PER_UNIT)

# A mass or an amount of substance, alone or per volume, area or mass. Letter case is significant, since "NG", "PG" and
# "Mg" are names of products and excipients.
_AMOUNT_UNIT = (
    r"(?-i:(?<![^\W_])(?:(?:[mnuµμ]|mc)(?:g|mol)(?:(?: ?/ ?| per |[ _.·])(?i:[mdµμu]?l|sq\.? ?[cm]m|[cm]m\^?[-−⁻]?[2²]"
    r"|[mk]?g)"
    r"(?:\^?[-−⁻][1¹])?)?|g ?/ ?[dm]?[lL]|pp[mb]|PP[MB]|[mnuµμ]M|m?IU(?: ?/ ?m?[lL])?"
    r"|(?i:(?:milli|micro|nano)(?:gram(?:me)?s?|moles?)(?:(?: ?/ ?| per )(?:m?l|cm\^?[2²]))?))(?![^\W_]))"
)
_AMOUNT_UNIT_PATTERN = re.compile(_AMOUNT_UNIT)
_SPELLED_UNIT_PATTERN = re.compile(r"(?i)(milli|micro|nano)(?:(gram(?:me)?s?)|moles?)")
_SYMBOL_BY_PREFIX = {"milli": "m", "micro": "µ", "nano": "n"}
# A number with a unit is a strength or a composition, and not the unit of the readings: "10 mg", "0.5% SLS".
_STATED_QUANTITY_PATTERN = re.compile(
    rf"(?<![^\W_])\d+(?:[.,]\d+)?(?:[ _]?{_AMOUNT_UNIT}(?! released| dissolved)"
    r"|(?:%| % ?(?=\w))(?! ?(?:cum|drug|releas|dissol)))",
    re.IGNORECASE,
)
_READING_WORD = r"(?:releas\w+|dissol\w+|permeat\w+|diffused|amounts?|conc\w*\.?|values|results|data|units?)"
# "mg dissolved", "Amount released (µg/cm²)", "Values are in ppm", or the unit alone; but not "Amount (mg): 50".
_VALUE_UNIT = rf"(?P<unit>{_AMOUNT_UNIT}|%|\bpercent(?:age)?\b|\bpct(?![a-z])|\bfraction\b|\bmt ?/ ?m)"
_VALUE_UNIT_PATTERN = re.compile(_VALUE_UNIT, re.IGNORECASE)
_TITLE_UNIT_PATTERNS = tuple(
    re.compile(pattern.replace("UNIT", _VALUE_UNIT), re.IGNORECASE)
    for pattern in (
        r"UNIT[ _]?(?:of )?(?:\w+ )?(?:released?|dissolved|permeated|diffused|cdr|cpr|label(?:ed)? (?:claim|amount))\b",
        rf"\b{_READING_WORD}(?: are| is)?(?: expressed| given| reported)?(?: in| as)?[ :,(\[]+UNIT(?![)\]]?[ :=]*\d)",
        rf"\b{_READING_WORD} (?:of|from) [\w -]+[(\[]UNIT[)\]]$",
        r"^\W*(?:all )?(?:values|results|data) (?:are|as)\b.*(?: in |[(\[])UNIT[)\]]?\.?$",
        r"^(?:q )?[(\[]?(?:in )?UNIT(?:∞|inf\w*)?[)\]]?$",
    )
)
_BRACKETED_UNIT_PATTERN = re.compile(rf"[(\[]{_VALUE_UNIT}[)\]]", re.IGNORECASE)
_UNIT_SENTENCE_PATTERN = re.compile(
    r"(?i)^\W*(?:all )?(?:values|results|data|units?(?=:)|amounts(?= in| are)|in(?= \S+$))\b"
)
# "Time in hours", "Sampling times (min)" or "Time unit: h", but not a setting such as "Run time (min): 60".
_TITLE_TIME_UNIT_PATTERN = re.compile(
    r"(?:^|[^\w ] ?|\b(?:sampling|all|vs|versus|against|over|with) )times?(?: points?)?(?: are| is)?"
    rf"(?: in | ?[(\[] ?| units?:? )(?P<unit>{TIME_UNIT_PATTERN})\b(?![)\]]?[ :=]*\d)",
    re.IGNORECASE,
)
# "ppb", a molarity, or a volume as the denominator. The last letter of "mol" is not a liter.
_CONCENTRATION_SUFFIX_PATTERN = re.compile(r"(?:ppb|PPB|M|(?<!mo)[lL](?:\^?[-−⁻][1¹])?)$")
_BARE_UNIT_HEADER_PATTERN = re.compile(r"units?|uom|column [a-z]+")
_VALUE_UNIT_HEADER_PATTERN = re.compile(
    r"(?:units? (?:of )?)?(?:rel|releas\w+|dissol\w+|values?|results?|readings?|response|measure\w*|y)(?: units?| uom)?"
)
# In a title with these words, a unit belongs to the standards.
_CALIBRATION_PATTERN = re.compile(r"(?i)standard|calibrat|absorbance|\babs\b|slope|stock")
_RELEASE_WORD_PATTERN = re.compile(r"(?i)releas|dissol|permeat|cum|fraction|remain|c[dfp]r|mt ?/ ?m")


def find_header_unit(header: str) -> str | None:
    """Return the unit of readings that `header` states: "%", "fraction", or an amount or concentration; or None."""
    text = _STATED_QUANTITY_PATTERN.sub(" ", header)
    if _BRACKETED_UNIT_PATTERN.search(text):
        # In "HPMC 10% release (mg)", the percentage is a part of the name.
        text = re.sub(r"(?<=\d) ?%", " ", text)
    if has_percent_unit(text):
        return PERCENT_UNIT
    match = _AMOUNT_UNIT_PATTERN.search(text)
    if match:
        return _normalize_amount_unit(match[0])
    return FRACTION_UNIT if re.search(r"(?i)fraction(?! ?\d)|mt ?/ ?m", text) else None


def find_title_unit(title: str) -> str | None:
    """Return the unit that `title` states for the readings below it, as `find_header_unit` does."""
    if _CALIBRATION_PATTERN.search(title):
        return None
    lines = [_STATED_QUANTITY_PATTERN.sub(" ", line).strip() for line in title.splitlines()]
    matches = (pattern.search(line) for pattern in _TITLE_UNIT_PATTERNS for line in lines)
    return next((find_header_unit(match["unit"]) for match in matches if match), None)


def find_title_time_unit(title: str) -> str | None:
    """Return the unit that `title` states for the sampling times below it, or None."""
    match = _TITLE_TIME_UNIT_PATTERN.search(title)
    return find_time_unit(match["unit"]) if match else None


def is_value_unit(text: str) -> bool:
    """Return whether the whole of `text` is a unit of readings."""
    return _VALUE_UNIT_PATTERN.fullmatch(text) is not None


def is_unit_statement(line: str) -> bool:
    """Return whether `line` says what unit the times or the readings have, as "Values are in mg" does."""
    return find_title_time_unit(line) is not None or (
        _UNIT_SENTENCE_PATTERN.search(line) is not None and find_title_unit(line) is not None
    )


def is_concentration_unit(unit: str) -> bool:
    """Return whether `unit`, a result of `find_header_unit`, is an amount per volume."""
    return unit in MG_PER_ML_PER_UNIT or _CONCENTRATION_SUFFIX_PATTERN.search(unit) is not None


def is_labeled_as_release(table: RawTable, header: str) -> bool:
    """Return whether the source of `table` states that the column `header` is release, in a header or its title."""
    if header not in table.generated_headers and classify_header(header) is ColumnKind.RELEASE:
        return True
    _, source_headers = table.factorize_source_headers(header)
    return any(map(_RELEASE_WORD_PATTERN.search, [table.title, *source_headers]))


def apply_value_unit(table: RawTable, header: str, source_headers: Sequence[str]) -> RawTable:
    """Write into `header` the unit that the long `table` states elsewhere for that column of readings.

    A column of units takes precedence over the headers of the source, and those over the title. Readings in different
    units of one quantity are converted. `source_headers` are the headers of `table` before reshaping.

    Raises
    ------
    DataError
        If the readings are in units that cannot be converted to each other.
    """
    parser = ColumnParser(table)
    unit_header = _find_unit_column(parser, header, source_headers)
    is_generated = header in table.generated_headers
    if unit_header is not None:
        codes, texts = parser.factorize_column(unit_header)
    elif is_generated:
        codes, texts = table.factorize_source_headers(header)
    else:
        codes, texts = np.zeros(len(table.frame), int), [header]
    units = [find_header_unit(text) for text in texts]
    stated_units = list(dict.fromkeys(filter(None, units)))
    if len(stated_units) > 1:
        table = _convert_to_first_unit(parser, header, codes, units)
    if unit_header is not None:
        table = table.select_columns([name for name in table.headers if name != unit_header])

    unit = stated_units[0] if stated_units else find_title_unit(table.title)
    if unit is None:
        return _remove_unstated_unit(parser, header) if is_generated else table
    header_unit = find_header_unit(header)
    if unit == header_unit != PERCENT_UNIT and "%" in header:
        # The sign belongs to a name, but would be taken for the unit.
        return table.rename_columns({header: table.get_unique_header(header.replace("%", ""))})
    if unit == header_unit or (header_unit is None and has_amount_unit(header)):
        return table
    if header_unit is not None and not is_generated:
        location = table.format_cell_address(int(codes.argmax()), unit_header or header)
        raise DataError(
            f"{location} gives the unit {unit}, but '{header}' is in {header_unit}. Correct one.", location=location
        )
    if header_unit is None and unit in (PERCENT_UNIT, FRACTION_UNIT) and not _has_only_small_values(parser, header):
        return table  # Such values are read as percentages in any case.
    stem = header.partition(" (")[0] if is_generated else header
    if is_generated and is_concentration_unit(unit):
        stem = "Concentration"
    return table.rename_columns({header: table.get_unique_header(f"{stem} ({unit})")})


def _normalize_amount_unit(text: str) -> str:
    """Return the standard spelling of the unit `text` if it is a mass or a mass concentration, and otherwise `text`."""
    if match := _SPELLED_UNIT_PATTERN.match(text):
        symbol = _SYMBOL_BY_PREFIX[match[1].casefold()] + ("g" if match[2] else "mol")
        text = symbol + text[match.end() :].replace(" per ", "/")
    if text.isalpha():
        return find_unit(text, MILLIGRAMS_PER_UNIT) or find_unit(text, MG_PER_ML_PER_UNIT) or text
    return find_unit(text, MG_PER_ML_PER_UNIT) or re.sub(r"^(?:mc|[uμ])", "µ", text).replace("2", "²")


def _find_unit_column(parser: ColumnParser, header: str, source_headers: Sequence[str]) -> str | None:
    """Return the header of the column that gives the unit of each reading under `header`, or None."""
    table = parser.table
    for index, name in enumerate(source_headers):
        if name == header or name not in table.addresses:
            continue
        words = normalize_header(name)
        if _BARE_UNIT_HEADER_PATTERN.fullmatch(words):
            # "Unit" after another numeric column, such as "Dose", belongs to that column.
            previous = source_headers[max(index - 1, 0)]
            is_other_column = previous != header and previous in table.addresses
            is_other_column &= classify_header(previous) not in (ColumnKind.TIME, ColumnKind.SPREAD)
            if is_other_column and parser.is_numeric(previous):
                continue
        elif "unit" not in words or not _VALUE_UNIT_HEADER_PATTERN.fullmatch(words):
            continue
        _, texts = parser.factorize_column(name)
        if texts and all(map(find_header_unit, texts)):
            return name
    return None


def _convert_to_first_unit(parser: ColumnParser, header: str, codes: IntArray, units: list[str | None]) -> RawTable:
    """Convert the column `header` to the first stated of `units`, into which `codes` has each row's index."""
    table = parser.table
    first_unit = next(filter(None, units))
    size_by_unit = next((sizes for sizes in _CONVERTIBLE_UNITS if first_unit in sizes), {first_unit: 1.0})
    for code, unit in enumerate(units):
        if unit is not None and unit not in size_by_unit:
            location = table.format_cell_address(int(np.argmax(codes == code)), header)
            first_location = table.format_cell_address(int(np.argmax(codes == units.index(first_unit))), header)
            raise DataError(
                f"{location} is in {unit}, but {first_location} is in {first_unit}. Converting them takes the dose or "
                "the volume: put each unit in a separate file, and give `dose` for amounts, or use `elute.release` "
                "for concentrations.",
                location=location,
            )
    # The code -1 of a missing unit selects the appended factor.
    factors = np.array([size_by_unit[unit or first_unit] / size_by_unit[first_unit] for unit in (*units, None)])[codes]
    return multiply_readings(table, header, factors).with_notes(MinorNote(f"Converted all readings to {first_unit}."))


def _remove_unstated_unit(parser: ColumnParser, header: str) -> RawTable:
    """Remove the unit from the generated `header` if it stems from a setting, such as "1% SLS" or "Dose (mg): 50"."""
    table = parser.table
    stem, _, unit = header.removesuffix(")").partition(" (")
    if unit == PERCENT_UNIT:
        # Larger values are read as percentages in any case.
        is_setting = find_header_unit(table.title) is None and _has_only_small_values(parser, header)
    else:
        is_setting = bool(unit) and re.search(rf"[(\[]{re.escape(unit)}[)\]][ :=]*\d", table.title) is not None
    return table.rename_columns({header: table.get_unique_header(stem)}) if is_setting else table


def _has_only_small_values(parser: ColumnParser, header: str) -> bool:
    return bool(np.nanmax(parser.coerce_to_numeric(header), initial=0) <= MAX_FRACTION_VALUE)
