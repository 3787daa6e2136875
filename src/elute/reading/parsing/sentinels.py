"""Detection of numbers such as -999 that stand for a missing reading, but that the user has not declared."""

import re

import numpy as np

from elute.core.exceptions import AmbiguousInputError, DataError, Interpretation
from elute.core.typing import BoolArray, FloatArray
from elute.reading.parsing.columns import ColumnParser

# Heuristic: a positive code exceeds every reading by at least this factor.
MIN_SENTINEL_RATIO = 3
# Heuristic: a code among times exceeds every other time by this factor, whereas a recording passes through it.
MIN_TIME_SENTINEL_RATIO = 1.2
# 99 is an ordinary percentage.
MIN_POSITIVE_SENTINEL = 777
# Heuristic: baseline noise stays within this fraction of the highest reading.
MAX_NOISE_FRACTION = 0.1
# Heuristic: after this fraction of the highest reading, noise rarely gives a negative whole number.
MIN_RELEASED_FRACTION = 0.015

_SENTINEL_PATTERN = re.compile(r"-1|-9{1,2}(?:\.9+)?|-?(?:9{3,}|8{3,}|7{3,})(?:\.9+)?")


def reject_sentinels(parser: ColumnParser, header: str, time_header: str) -> None:
    """Raise `AmbiguousInputError` for a usual missing-value code under `header` that cannot be one of its readings.

    `time_header` is the column of the times of the long table.
    """
    values = parser.coerce_to_numeric(header)
    extreme_values = np.unique(values[(values <= -1) | (values >= MIN_POSITIVE_SENTINEL)])
    codes = [value for value in extreme_values if _SENTINEL_PATTERN.fullmatch(f"{value:.12g}")]
    if not codes:
        return
    highest_reading = np.nanmax(np.abs(values[~np.isin(values, codes)]), initial=0)
    for code in codes:
        is_code = values == code
        is_far = abs(code) > (MIN_SENTINEL_RATIO if code > 0 else MAX_NOISE_FRACTION) * highest_reading > 0
        interpretations = [Interpretation(description="a missing reading", options={"missing": [f"{code:.12g}"]})]
        if not is_far and code < 0 and parser.table.declared_scale is None:
            is_code &= _is_after_release(values, parser.coerce_to_numeric(time_header), highest_reading)
            interpretations.append(Interpretation(description=f"{code:g}%", options={"scale": "percent"}))
        elif not is_far:
            continue
        if is_code.any():
            location = parser.table.format_cell_address(int(is_code.argmax()), header)
            raise AmbiguousInputError(
                f"{location} holds {code:.12g}, which does not fit the other readings. Correct it if it is an entry "
                "error.",
                location=location,
                interpretations=interpretations,
            )


def reject_time_sentinel(parser: ColumnParser, header: str, times: FloatArray) -> None:
    """Raise `DataError` if the last of `times`, from the column `header`, is a code such as 999 or 9999."""
    last_time = np.nanmax(times, initial=0)
    if not re.fullmatch(r"9{3,}", f"{last_time:.12g}"):
        return
    if last_time > MIN_TIME_SENTINEL_RATIO * times[times < last_time].max(initial=0):
        location = parser.table.format_cell_address(int(np.argmax(times == last_time)), header)
        raise DataError(
            f"{location} holds {last_time:.12g}, which looks like a code and not a sampling time. Write the time since "
            "the test began, or 'infinity' for the final reading at high speed.",
            location=location,
        )


def _is_after_release(values: FloatArray, times: FloatArray, highest_reading: float) -> BoolArray:
    """Return a mask of the rows whose preceding row is not later, and has a reading above the baseline noise."""
    is_released = values[:-1] > MIN_RELEASED_FRACTION * highest_reading
    return np.r_[False, is_released & ~(np.diff(times) < 0)]
