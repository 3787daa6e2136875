"""Detection of the columns of a wide table that rise or vary like curves, but are limits, fits or other quantities."""

import re
from dataclasses import replace

import numpy as np

from elute.reading.layout.wide_columns import ReadingColumn
from elute.reading.parsing.columns import ColumnParser

_LIMIT_NAME_PATTERN = re.compile(
    r"(?i)(?P<product>.*?)[ _(-]*(?<![a-z])(?:(?P<lower>low(?:er|est)?|lo|lcl|lb)|high(?:er|est)?|hi|upper|ucl|ub)"
    r"(?: (?:bound|value))?\)?"
)
_AUXILIARY_HEADER_PATTERN = re.compile(
    # The results of a model.
    r"(?i)(?<![a-z])(?:predicted|pred|fitted|fit|residuals?"
    # Other properties of the dosage form that are followed over time.
    r"|swelling|erosion|water uptake|(?:weight|mass) loss)(?![a-z])"
    # A bare unit that no release has. "F1 (37 °C)" is a curve.
    r"|[(\[](?:[°º] ?[cf]|deg ?c|rpm|(?-i:mV|nm|mm|kPa|NTU))[)\]]"
)
# "RT" without a unit can be room temperature.
_PEAK_PROPERTY_PATTERN = re.compile(
    r"(?i)(?:rt|tr) ?[(\[]min[)\]]|ret(?:ention|\.)? ?time\b.*|(?:usp )?(?:tailing|a?symmetry)(?: factor)?"
    r"|(?:usp |theoretical )?plate(?:s| count)|(?:usp )?resolution|peak width\b.*"
)


def is_peak_property_header(header: str) -> bool:
    """Return whether `header` names a property of a chromatographic peak other than its area."""
    return _PEAK_PROPERTY_PATTERN.fullmatch(header) is not None


def mark_auxiliary_columns(columns: ColumnParser, reading_columns: list[ReadingColumn]) -> list[ReadingColumn]:
    """Mark those of `reading_columns` that are not measured release as statistics, unless no curve would remain."""
    curves = [column for column in reading_columns if column.is_curve]
    headers = {
        column.header
        for column in curves
        if _AUXILIARY_HEADER_PATTERN.search(column.header) or is_peak_property_header(column.header)
    }
    headers |= _find_limit_headers(columns, curves)
    if len(headers) == len(curves):
        return reading_columns
    return [
        replace(column, label=replace(column.label, statistic="other")) if column.header in headers else column
        for column in reading_columns
    ]


def _find_limit_headers(columns: ColumnParser, curves: list[ReadingColumn]) -> set[str]:
    """Return the headers of the pairs such as "F1 lower" and "F1 upper" among `curves` that enclose their mean."""
    limits_by_product: dict[str, dict[bool, ReadingColumn]] = {}
    for curve in curves:
        if match := _LIMIT_NAME_PATTERN.fullmatch(curve.label.name):
            limits_by_product.setdefault(match["product"].casefold(), {})[bool(match["lower"])] = curve
    headers = set()
    for curve in curves:
        limits = limits_by_product.get(curve.label.name.casefold(), {})
        if len(limits) < 2:
            continue
        lower, mean, upper = (columns.coerce_to_numeric(item.header) for item in (limits[True], curve, limits[False]))
        if not np.any((lower > mean) | (mean > upper)):
            headers |= {limit.header for limit in limits.values()}
    return headers
