"""The scale of release: percent or fraction, as the user or the table states it."""

import numpy as np

from elute.core.exceptions import AmbiguousInputError, EluteError, Interpretation, InvalidParameterError
from elute.core.grouping import compute_group_maxima
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.core.units import MILLIGRAMS_PER_UNIT, find_unit, parse_quantity
from elute.data.header_patterns import has_amount_unit, has_fraction_unit, has_percent_unit
from elute.data.schema import FRACTION_SCALE, PERCENT_SCALE, Target, TargetQuantity
from elute.data.target_bounds import MAX_FRACTION_VALUE
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.value_units import PERCENT_UNIT, find_header_unit

# Some curves are fractions and the others percentages. The fractions are converted.
MIXED_SCALE = "mixed"
FULL_SCALE_BY_NAME = {"percent": PERCENT_SCALE, "fraction": FRACTION_SCALE, MIXED_SCALE: PERCENT_SCALE}

# Heuristic: in a column that mixes scales, the maximum of a curve of fractions is in this range, and that of a curve
# of percentages is at least `MIN_PERCENT_PEAK`. A maximum between the two indicates slow release, not mixed scales.
MIN_FRACTION_PEAK = 0.3
MAX_FRACTION_PEAK = 1.1
MIN_PERCENT_PEAK = 10
# Heuristic: unlike the noise of a placebo, a curve increases in more than this fraction of its steps.
MIN_INCREASING_STEP_FRACTION = 0.7


def parse_scale(scale: str | None) -> str | None:
    """Return the key of `FULL_SCALE_BY_NAME` for the parameter `scale`; None stays None."""
    if scale is None:
        return None
    name = str(scale).casefold()
    if name not in FULL_SCALE_BY_NAME:
        raise InvalidParameterError(parameter="scale", value=scale, requirement="'percent', 'fraction' or 'mixed'")
    return name


def parse_dose(header: str, dose: float | str | None) -> float | None:
    """Return `dose` in the unit of the column `header`; None stays None."""
    if dose is None:
        return None
    header_unit = find_header_unit(header) or ""
    unit = find_unit(header, MILLIGRAMS_PER_UNIT) or "mg"
    if (
        has_amount_unit(header_unit)
        and header_unit not in MILLIGRAMS_PER_UNIT
        and find_unit(str(dose), MILLIGRAMS_PER_UNIT)
    ):
        # A mass cannot be converted to a unit such as µg/cm² or µmol.
        raise InvalidParameterError(parameter="dose", value=dose, requirement=f"a plain number in {header_unit}")
    amount = parse_quantity(dose, MILLIGRAMS_PER_UNIT, unit, "dose") / MILLIGRAMS_PER_UNIT[unit]
    if not amount:
        raise InvalidParameterError(parameter="dose", value=dose, requirement="above zero")
    is_relative = has_percent_unit(header) or has_fraction_unit(header)
    if is_relative and amount not in (1, 100):
        raise EluteError(f"`dose` is for a column of amounts, which '{header}' is not. Leave it out.")
    return amount


def is_stated_percent(parser: ColumnParser, header: str) -> bool:
    """Return whether `header` states percent as its unit, and its cells are stored as they are displayed."""
    return parser.table.is_unambiguous_percent(header) and find_header_unit(header) == PERCENT_UNIT


def find_stated_full_scale(parser: ColumnParser, header: str, values: FloatArray, *, is_release: bool) -> float | None:
    """Return the value of 100% that the user or `header` states for `values`, or None if it must be inferred.

    Unless `is_release`, the user's scale applies only to values that can be fractions, and the header is not
    sufficient: an encapsulation efficiency below 1.2% in every batch is less likely than a mislabeled fraction.
    """
    scale = parser.table.declared_scale
    if scale is not None and (is_release or np.nanmax(values, initial=0) <= MAX_FRACTION_VALUE):
        return FULL_SCALE_BY_NAME[scale]
    return PERCENT_SCALE if is_release and is_stated_percent(parser, header) else None


def convert_mixed_scales(parser: ColumnParser, header: str, values: FloatArray, curve_index: IntArray) -> FloatArray:
    """Return `values` of the column `header` with each curve of fractions in percent, if the user declared a mix."""
    if parser.table.declared_scale != MIXED_SCALE:
        return values
    is_fraction = compute_group_maxima(curve_index, values)[curve_index] <= MAX_FRACTION_VALUE
    parser.add_note(f"In '{header}', curves that stay at or below {MAX_FRACTION_VALUE} were converted to percent.")
    return np.where(is_fraction, PERCENT_SCALE * values, values)


def validate_single_scale(parser: ColumnParser, target: Target, values: FloatArray, curve_index: IntArray) -> None:
    """Raise `AmbiguousInputError` if `values` of `target` may mix fractions and percentages."""
    is_declared = parser.table.declared_scale is not None
    if is_declared or target.upper_bound != PERCENT_SCALE or target.quantity is TargetQuantity.LOADING:
        return
    peaks = compute_group_maxima(curve_index, values)[curve_index]
    is_fraction = (peaks > MIN_FRACTION_PEAK) & (peaks <= MAX_FRACTION_PEAK)
    is_intermediate = (peaks > MAX_FRACTION_PEAK) & (peaks < MIN_PERCENT_PEAK)
    if not is_fraction.any() or not (peaks >= MIN_PERCENT_PEAK).any() or is_intermediate.any():
        return
    if len(np.unique(curve_index[is_fraction])) == 1:
        is_marked_percent = is_stated_percent(parser, target.name) or target.name in parser.percent_sign_headers
        if is_marked_percent or not _is_increasing(values, is_fraction):
            return
    row_index = int(np.argmax(is_fraction & (values == peaks)))
    location = parser.table.format_cell_address(row_index, target.name)
    peak = values[row_index]
    raise AmbiguousInputError(
        f"{location} holds {peak:g}, which looks like a fraction among percentages.",
        location=location,
        interpretations=[
            Interpretation(description=f"{peak:g}%", options={"scale": "percent"}),
            Interpretation(description=f"{PERCENT_SCALE * peak:g}%", options={"scale": MIXED_SCALE}),
        ],
    )


def _is_increasing(values: FloatArray, row_mask: BoolArray) -> bool:
    """Return whether the `values` that `row_mask` selects increase from row to row as release does."""
    steps = np.diff(values[row_mask & ~np.isnan(values)])
    return bool((steps > 0).sum() > MIN_INCREASING_STEP_FRACTION * np.count_nonzero(steps))
