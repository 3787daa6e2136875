"""Conversion factors and parsers for the units of a release test.

A general unit library is not used: importing one takes longer than most commands, and it misreads `a.u.` and `C`.
"""

import re
from collections.abc import Mapping

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.messages import format_names

# Each mapping gives the size of a unit in the base unit. A month is a twelfth of a year of 365.25 days.
SECONDS_PER_UNIT = {"s": 1.0, "min": 60.0, "h": 3_600.0, "days": 86_400.0, "weeks": 604_800.0, "months": 2_629_800.0}
MILLIGRAMS_PER_UNIT = {"g": 1e3, "mg": 1.0, "µg": 1e-3, "ng": 1e-6, "pg": 1e-9}
MILLILITERS_PER_UNIT = {"L": 1e3, "dL": 1e2, "mL": 1.0, "µL": 1e-3}
CENTIMETERS_PER_UNIT = {"cm": 1.0, "mm": 0.1, "µm": 1e-4, "nm": 1e-7}
MG_PER_ML_PER_UNIT = {
    **{
        f"{mass_unit}/{volume_unit}": milligrams / milliliters
        for mass_unit, milligrams in MILLIGRAMS_PER_UNIT.items()
        for volume_unit, milliliters in MILLILITERS_PER_UNIT.items()
    },
    "ppm": 1e-3,
}

# Far above any physical quantity, and low enough that products of several quantities do not overflow.
MAX_QUANTITY = 1e30
# Messages cite these in place of the 21 concentration units.
COMMON_CONCENTRATION_UNITS = ("µg/mL", "mg/mL")

_PATTERN_BY_TIME_UNIT = {
    "s": "s|secs?|seconds?|secondes|segundos|sekunden",
    "min": "mins?|minutes?|minuten|minutos|minuti",
    "h": "h|hrs?|hours?|horas?|heures?|stunden?",
    "days": "d|days?|d[ií]as|jours?|tagen?",
    "weeks": "w|wks?|weeks?|semanas?|semaines?|wochen?",
    "months": "mo|months?|meses|mois|monaten?",
}
TIME_UNIT_PATTERN = "|".join(_PATTERN_BY_TIME_UNIT.values())

_CLOCK_FORMAT = re.compile(r"\b(h|hrs?|hours?|mins?) ?: ?(?:mins?|minutes?|s|secs?)\b", re.IGNORECASE)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+")
# "mc", "u" or the Greek letter mu, before "g", "l" or "m".
_MICRO_PREFIX = re.compile(r"(?<![a-z])(?:mc|[uμ])(?=[glm](?![a-z]))")
# What an export without Unicode, or another code page, leaves of the µ in a unit such as "(µg)".
_GARBLED_MICRO_PREFIX = re.compile(r"(?<=[(\[/])[?\ufffdæćжľá](?=(?:g|l|mol)(?![a-z]))")
_PER_100_ML = re.compile(r"(?<=g)(?: ?/ ?| per )100 ?ml")
# The denominator of a concentration, as in "g/ml", "g per ml", "g_ml" or "g ml-1".
_PER_VOLUME = re.compile(r"(?<=g)(?: ?/ ?|[ _]per[ _]|[ _.·])([mµd]?l)(?![a-z])(?:\^?[-−⁻][1¹])?")
_BRACKETED_TEXT_OR_PERCENT = re.compile(r"[(\[]([^)\]]+)[)\]]|%")
_SAMPLE_SIZE = re.compile(r"n ?=")
_QUANTITY = re.compile(r"\s*(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?P<unit>.*?)\s*", re.IGNORECASE)
# One unit or a ratio of two, without further numbers or words.
_UNIT_ONLY = re.compile(r"[^\W\d]*(?:(?: ?/ ?| per | )[^\W\d]+(?:-1)?)?")


def find_time_unit(text: str) -> str | None:
    """Return the last time unit that `text` names, as a key of `SECONDS_PER_UNIT`, or None.

    A clock format such as ``h:min`` counts as its first unit.
    """
    text = _CLOCK_FORMAT.sub(r"\1", text)
    words = _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text).casefold())
    for word in reversed(words):
        for unit, pattern in _PATTERN_BY_TIME_UNIT.items():
            if re.fullmatch(pattern, word):
                return unit
    return None


def normalize_micro_prefix(text: str) -> str:
    """Return the lowercase `text` with "µ" for each other spelling of that prefix."""
    return _GARBLED_MICRO_PREFIX.sub("µ", _MICRO_PREFIX.sub("µ", text))


def find_unit(text: str, units: Mapping[str, float]) -> str | None:
    """Return the first key of `units` that `text` names, or None.

    Spellings such as ``ug/ml``, ``mcg_mL`` and ``µg mL-1`` are equivalent.
    """
    normalized_text = _PER_100_ML.sub("/dl", normalize_micro_prefix(text.lower()))
    normalized_text = _PER_VOLUME.sub(r"/\1", normalized_text)
    for unit in units:
        if re.search(rf"(?<![a-zµ/]){unit.lower()}(?![a-z/])", normalized_text):
            return unit
    return None


def parse_header_unit(header: str, units: Mapping[str, float]) -> str | None:
    """Return the key of `units` that the column `header` names, or None if it states no unit.

    Raises
    ------
    EluteError
        If `header` has a percent sign, or a unit in brackets that is not in `units`.
    """
    unit = find_unit(header, units)
    if unit is not None:
        return unit
    annotation = _BRACKETED_TEXT_OR_PERCENT.search(header)
    if annotation is None or _SAMPLE_SIZE.match(annotation[1] or ""):
        return None
    example_units = [name for name in units if name in COMMON_CONCENTRATION_UNITS] or list(units)
    raise EluteError(
        f"'{header}' is in a unit that cannot be used here. Convert it to one such as {format_names(example_units)}."
    )


def parse_quantity(value: float | str, units: Mapping[str, float], default_unit: str, parameter: str) -> float:
    """Convert a non-negative number with an optional unit to the base unit of `units`.

    Parameters
    ----------
    value
        A number, or text such as ``"900 mL"``.
    units
        Size of each accepted unit in the base unit.
    default_unit
        Key of `units` that applies if `value` has no unit.
    parameter
        Keyword by which the user passed `value`, for the error message.

    Raises
    ------
    InvalidParameterError
        If `value` is not such a quantity.
    """
    match = _QUANTITY.fullmatch(str(value))
    if match is not None and _UNIT_ONLY.fullmatch(match["unit"]):
        number = float(match["number"])
        unit = find_unit(match["unit"], units) if match["unit"] else default_unit
        if unit and 0 <= number < MAX_QUANTITY:
            return number * units[unit]
    raise InvalidParameterError(
        parameter=parameter,
        value=value,
        requirement=(
            f"a number of zero or more, with a decimal point, in {default_unit} or followed by one of "
            f"{format_names(units, 5)}"
        ),
    )


def parse_time_unit(name: str | None) -> str | None:
    """Return the key of `SECONDS_PER_UNIT` for `name`, the value of the `time_unit` parameter; None stays None."""
    if name is None:
        return None
    unit = find_time_unit(str(name))
    if unit is None:
        raise InvalidParameterError(
            parameter="time_unit", value=name, requirement=f"one of {format_names(SECONDS_PER_UNIT)}"
        )
    return unit
