"""Parsers of a single cell: numbers as people type them, ratios, annotations and missing values.

Every function that takes `text` expects the result of `normalize_cell`, which has at most one space in a row.
"""

import math
import re
import unicodedata
from numbers import Real
from typing import NamedTuple

import pandas as pd

from elute.reading.io.grid import Cell

MISSING_VALUE_MARKERS = frozenset(
    {
        "",
        "-",
        "--",
        "---",
        "–",
        "—",
        "?",
        ".",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "null",
        "<na>",
        "missing",
        "not measured",
    }
    # Error values of spreadsheet formulas.
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# These abbreviate both "not detected" (about zero) and "not determined" (unknown).
AMBIGUOUS_ND_MARKERS = frozenset({"nd", "n.d.", "n.d", "n/d"})
# Spreadsheets keep 15 significant digits, so a larger float is not treated as an exact integer.
MAX_EXACT_INTEGER = 1e15

# Digits with any points and commas: 12, 1,234.5, 1.234,5 or .5. `parse_float` decides what the marks mean.
_DIGITS = r"(?:\d[\d.,]*|[.,]\d+)"
# The same with an optional sign and exponent.
_NUMBER = rf"[+-]?{_DIGITS}(?:e[+-]?\d+)?"
# The standard deviation after a mean: ± 1.2, +/- 1.2%, (1.2) or (± 1.2).
_SPREAD = rf"(?:±|\+/-|\+-) ?{_DIGITS} ?%?|\(±? ?{_DIGITS} ?%?\)"
# Letters or symbols that mark the results of significance tests in published tables.
_SIGNIFICANCE_MARKS = r"[a-fᵃ-ᶠ,*†‡#]{1,4}"
_UNITS = (
    r"[mnuµμk]?g(?:/[mµμ]?[lL])?"  # Mass and mass concentration.
    r"|[mµμ]?[lL]"  # Volume.
    r"|[nmuµμ]m"  # Length.
    r"|k?Da|m[VM]|k?N|°C|rpm"  # Molar mass, potential, molarity, force, temperature and stirring rate.
    r"|s|min|h|hrs?|d|days?|wks?"  # Time.
)
# A phrase with a word for a problem in sampling, such as "air bubble" or "vial broken".
_SAMPLING_PROBLEM = (
    r"(?:.* )?(?:bubbles?|spill\w*|lost|broken?|clog\w*|leak\w*|coning|float\w*|stuck|exclu\w+|outlier|no sample"
    r"|failed|contaminated|not (?:taken|sampled|determined))(?: [^)]*)?"
)

# 12, -1,234.5 or 1.5E-3, and nothing else.
PLAIN_NUMBER_PATTERN = re.compile(_NUMBER, re.IGNORECASE)
# 45.2, 45.2% or 45.2 ± 1.3 ab.
_VALUE_PATTERN = re.compile(
    rf"(?P<number>{_NUMBER}) ?(?P<percent>%)? ?(?:(?P<spread>{_SPREAD}) ?(?:{_SIGNIFICANCE_MARKS})?)?", re.IGNORECASE
)
# A number with a unit: 50 mg. Letter case is significant, since mM is not mm.
QUANTITY_PATTERN = re.compile(rf"(?P<number>[-+−]?{_DIGITS}) ?(?P<unit>{_UNITS})")
# 1:10 or 1/10.
_RATIO_PATTERN = re.compile(rf"({_DIGITS}) ?[:/] ?({_DIGITS})")

# 0:30, 1:05:30.5 or "2 days, 0:30:00". The groups are days, hours, minutes and seconds.
CLOCK_TIME_PATTERN = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")

BELOW_LIMIT_PATTERN = re.compile(
    rf"[<≤] ?(?P<limit>{_DIGITS}) ?%?"  # <0.5
    r"|(?:[<≤]|below) ?(?:l?lo[dq]|[dq]l)"  # <LOQ, below LOD, <DL
    r"|b\.?(?:lq|ql|dl|ld|loq)"  # BLQ, BDL
    r"|not detected|nil",
    re.IGNORECASE,
)
# "No sample", "not tested" and "not reported". These are missing only among readings, since they can be names too.
NO_READING_PATTERN = re.compile(r"n[./]? ?[strm]\.?|x|not (?:tested|reported|available|done)|no data", re.IGNORECASE)
# Words that replace a result if the batch could not be made: failed, gelled, precipitated, no particles formed.
FAILED_BATCH_PATTERN = re.compile(
    r"(?:batch )?(?:fail(?:ed|ure)?|gel(?:l?ed|ation)?|(?:precipit|aggreg|agglomer|coagul|floccul)at(?:ed?|es|ion)|ppt"
    r"|(?:phase[ -])?separat(?:ed|ion)|creamed|cracked|unstable|no (?:particles|vesicles|emulsion)(?: formed)?)",
    re.IGNORECASE,
)
# An optional number with a footnote symbol or a sampling problem: 45.2*, "45.2 (air bubble)" or "lost".
ANNOTATED_VALUE_PATTERN = re.compile(
    rf"(?P<number>{_NUMBER})? ?%? ?(?:(?P<symbol>[*†‡]+)|[(,;-]? ?(?P<reason>{_SAMPLING_PROBLEM})\)?)", re.IGNORECASE
)

# A hyphen, minus sign or en dash before a number, with the space that may follow it.
_LEADING_MINUS_PATTERN = re.compile(r"^[-−–] ?")
# The space or apostrophe that separates thousands in 12 000 or 12'000.
_THOUSANDS_SPACE_PATTERN = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
# For each decimal mark, a number whose thousands the other mark separates.
_GROUPED_NUMBER_PATTERNS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:\,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:\,\d*)?"),
}
# The apostrophe with which CSV writers, including Elute's, prevent a spreadsheet from evaluating text as a formula.
_FORMULA_ESCAPE_PATTERN = re.compile(r"^'(?=[=+@-])")
# Deletes the byte-order mark and the zero-width space, and maps the full-width forms of East Asian keyboards to ASCII.
# A lone ogonek is the superscript two of Windows-1252, decoded as Windows-1250.
_CHARACTER_TRANSLATION = {0xFEFF: None, 0x200B: None, 0x02DB: ord("²")} | {
    code + 0xFEE0: code for code in range(0x21, 0x7F)
}


class RatioParts(NamedTuple):
    """The two numbers of a ratio, as text."""

    numerator: str
    denominator: str


def normalize_cell(cell: Cell) -> str:
    """Return `cell` as text with normalized characters and whitespace; an empty string for NaN, None or NaT."""
    if isinstance(cell, str):
        text = cell if cell.isascii() else unicodedata.normalize("NFC", cell.translate(_CHARACTER_TRANSLATION))
        return " ".join(_FORMULA_ESCAPE_PATTERN.sub("", text).split())
    if isinstance(cell, float):
        if math.isnan(cell):
            return ""
        if cell.is_integer() and abs(cell) < MAX_EXACT_INTEGER:
            return str(int(cell))
        return str(cell)
    if not isinstance(cell, int) and pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return str(cell)


def is_missing(text: str) -> bool:
    """Return whether `text` is empty or a marker of a missing value."""
    return text.casefold() in MISSING_VALUE_MARKERS


def is_ambiguous_nd(text: str) -> bool:
    """Return whether `text` is a form of "n.d.", which can mean "not detected" or "not determined"."""
    return text.casefold() in AMBIGUOUS_ND_MARKERS


def is_native_number(cell: Cell) -> bool:
    """Return whether `cell` has a numeric type other than `bool`, as in a workbook or DataFrame."""
    return isinstance(cell, float) or (not isinstance(cell, str | bool) and isinstance(cell, Real))


def is_below_limit(text: str) -> bool:
    """Return whether `text` can mean a value below the limit of detection or quantification."""
    return is_ambiguous_nd(text) or BELOW_LIMIT_PATTERN.fullmatch(text) is not None


def is_measurement(text: str) -> bool:
    """Return whether `text` is a number, or states that the value was too small to measure."""
    return match_number(text) is not None or is_below_limit(text)


def match_number(text: str, header: str = "") -> re.Match[str] | None:
    """Match `text` as a number with an optional percent sign and standard deviation, such as "− 36.8 ± 1.2".

    A unit after the number is accepted if `header` has the same unit in brackets. The match has the groups
    "number", "percent" and "spread".
    """
    if PLAIN_NUMBER_PATTERN.fullmatch(text):
        return _VALUE_PATTERN.fullmatch(text)
    quantity = QUANTITY_PATTERN.fullmatch(text)
    if quantity and re.search(rf"[(\[] ?{re.escape(quantity['unit'])} ?[)\]]", header):
        text = quantity["number"]
    text = _THOUSANDS_SPACE_PATTERN.sub("", text.removeprefix("'"))
    text = _LEADING_MINUS_PATTERN.sub("-", text).replace("−", "-")
    return _VALUE_PATTERN.fullmatch(text)


def split_ratio(text: str) -> RatioParts | None:
    """Split `text`, such as "1:10", into its two numbers; return None if it is no ratio."""
    match = _RATIO_PATTERN.fullmatch(text)
    if match is None:
        return None
    return RatioParts(numerator=match[1], denominator=match[2])


def parse_float(number_text: str, decimal_mark: str) -> float | None:
    """Parse `number_text` with `decimal_mark` ("." or ","); return None if it is invalid with that mark.

    The other mark is accepted only as a separator of groups of three digits.
    """
    thousands_mark = "," if decimal_mark == "." else "."
    if thousands_mark in number_text:
        if not _GROUPED_NUMBER_PATTERNS[decimal_mark].fullmatch(number_text):
            return None
        number_text = number_text.replace(thousands_mark, "")
    try:
        return float(number_text.replace(",", "."))
    except ValueError:
        return None


def parse_loose_number(cell: Cell) -> float:
    """Return the number in `cell`, with either decimal mark, or NaN. It is suitable only for detecting a layout."""
    number = parse_float(normalize_cell(cell).replace(",", "."), ".")
    return math.nan if number is None else number
