"""Inference and validation of the physical bounds of a target, from its header and values."""

import re
from collections.abc import Callable

import numpy as np

from elute.core.exceptions import DataError, EluteError
from elute.core.typing import FloatArray
from elute.data.header_patterns import has_amount_unit, has_percent_unit
from elute.data.schema import FRACTION_SCALE, PERCENT_SCALE, Target, TargetQuantity, classify_target_header

# Returns the address of the cell at a row index.
CellLocator = Callable[[int], str]

# Quantities that are a part of a whole, unless their header states a unit of mass.
FRACTIONAL_QUANTITIES = (TargetQuantity.RELEASE, TargetQuantity.ENCAPSULATION_EFFICIENCY, TargetQuantity.LOADING)
# Heuristic limits, as multiples of full scale, that separate assay error from a mistyped value.
MAX_RELATIVE_VALUE = 1.5
MIN_RELATIVE_VALUE = -0.25
# Heuristic: a column that stays at or below this may contain fractions, and not percentages.
MAX_FRACTION_VALUE = 1.2
# The scale is inferred from this quantile and not from the maximum, so that one mistyped value cannot change it.
SCALE_QUANTILE = 0.95
# Heuristic: small values under a percent header are percentages if the maximum is below `MAX_SMALL_PERCENTAGE` and
# exceeds the quantile by `SMALL_PERCENTAGE_TAIL_RATIO`. A larger maximum is taken for a mistyped fraction.
MAX_SMALL_PERCENTAGE = 10
SMALL_PERCENTAGE_TAIL_RATIO = 2

# Headers of quantities that can be negative, even if no value in the table is.
_SIGNED_HEADER_PATTERN = re.compile(r"(?i)log|\bln\b|delta|Δ|change|difference|charge|potential|°")


def _format_row_number(row_index: int) -> str:
    return f"Row {row_index + 1}"


def infer_target(
    name: str,
    values: FloatArray,
    *,
    is_curve: bool,
    has_percent_cells: bool = False,
    full_scale: float | None = None,
    locate_cell: CellLocator = _format_row_number,
) -> Target:
    """Infer the quantity, unit and bounds of a column to predict.

    Parameters
    ----------
    name
        Header of the column.
    values
        Its values, of shape (row_count,); NaN where missing.
    is_curve
        Whether the column is a function of time.
    has_percent_cells
        Whether its cells were written with a percent sign.
    full_scale
        The value of 100% if it is known: 1 or 100. It applies to curves, release, EE and loading, but not to amounts.
    locate_cell
        Returns the address of a row's cell, for error messages.

    Raises
    ------
    EluteError
        If the column is empty or constant, or a value is outside the inferred bounds.
    """
    observed_values = values[~np.isnan(values)]
    if not len(observed_values):
        raise EluteError(f"The target '{name}' has no values. Fill it in, or choose another with `target`.")
    if np.ptp(observed_values) == 0:
        raise EluteError(
            f"The target '{name}' is constant ({observed_values[0]:g}), so there is nothing to learn. "
            "Choose another with `target`."
        )
    quantity = classify_target_header(name)
    if is_curve or quantity in FRACTIONAL_QUANTITIES:
        return infer_fractional_target(
            name,
            values,
            is_curve=is_curve,
            has_percent_cells=has_percent_cells,
            full_scale=full_scale,
            locate_cell=locate_cell,
        )

    is_signed = quantity is TargetQuantity.ZETA_POTENTIAL or _SIGNED_HEADER_PATTERN.search(name) is not None
    if is_signed or observed_values.min() < 0:
        return Target.from_header(name, is_curve=False, lower_bound=None, upper_bound=None)
    is_percentage = (has_percent_cells or has_percent_unit(name)) and 1 < observed_values.max() <= PERCENT_SCALE
    upper_bound = PERCENT_SCALE if is_percentage else None
    return Target.from_header(name, is_curve=False, lower_bound=0.0, upper_bound=upper_bound)


def infer_fractional_target(
    name: str,
    values: FloatArray,
    *,
    is_curve: bool,
    has_percent_cells: bool = False,
    full_scale: float | None = None,
    locate_cell: CellLocator = _format_row_number,
) -> Target:
    """Infer whether release, EE or loading is a fraction, a percentage or an amount. Parameters: see `infer_target`."""
    upper_bound = _infer_upper_bound(name, values[~np.isnan(values)], has_percent_cells=has_percent_cells)
    if full_scale is not None and not has_amount_unit(name):
        upper_bound = full_scale
    target = Target.from_header(name, is_curve=is_curve, lower_bound=0.0, upper_bound=upper_bound)
    validate_bounds(target, values, locate_cell)
    return target


def infer_full_scale(name: str, maximum: float) -> float:
    """Return the value of complete release, 1 or 100, for the trace with the header `name` and the given `maximum`."""
    return PERCENT_SCALE if maximum > MAX_RELATIVE_VALUE or has_percent_unit(name) else FRACTION_SCALE


def validate_bounds(target: Target, values: FloatArray, locate_cell: CellLocator = _format_row_number) -> None:
    """Raise `DataError` if one of `values` is further outside the bounds of `target` than assay error explains."""
    if target.upper_bound is None:
        return
    # An assay of release or of drug content can exceed 100%, but no more drug is entrapped than was supplied.
    has_strict_bounds = (
        target.quantity in (TargetQuantity.ENCAPSULATION_EFFICIENCY, TargetQuantity.LOADING)
        and "content" not in target.name.lower()
    )
    minimum = 0.0 if has_strict_bounds else MIN_RELATIVE_VALUE * target.upper_bound
    maximum = target.upper_bound if has_strict_bounds else MAX_RELATIVE_VALUE * target.upper_bound
    is_out_of_bounds = (values < minimum) | (values > maximum)
    if is_out_of_bounds.any():
        row_index = int(is_out_of_bounds.argmax())
        location = locate_cell(row_index)
        raise DataError(
            f"{location} holds {values[row_index]:g}, but '{target.name}' runs from 0 to {target.upper_bound:g}. "
            "Correct the cell, and keep to either fractions or percentages. If the column is an amount, put its unit "
            "in the header, such as (mg).",
            location=location,
        )


def _infer_upper_bound(name: str, observed_values: FloatArray, *, has_percent_cells: bool) -> float | None:
    """Return 1 if `observed_values` of the column `name` are fractions, 100 if percentages, and None if amounts."""
    is_marked_percent = has_percent_cells or has_percent_unit(name)
    robust_maximum = np.quantile(observed_values, SCALE_QUANTILE, method="lower")
    maximum = observed_values.max()
    if has_amount_unit(name) or (robust_maximum > PERCENT_SCALE * MAX_RELATIVE_VALUE and not is_marked_percent):
        return None
    if robust_maximum > MAX_FRACTION_VALUE or has_percent_cells:
        return PERCENT_SCALE
    # A loading of about 1% is common.
    if classify_target_header(name) is TargetQuantity.LOADING and (is_marked_percent or maximum > 1):
        return PERCENT_SCALE
    # A workbook stores 45% as 0.45, so a percent sign in the header is not sufficient without values above 1.
    has_tail_above_one = (
        MAX_RELATIVE_VALUE < maximum < MAX_SMALL_PERCENTAGE and maximum > SMALL_PERCENTAGE_TAIL_RATIO * robust_maximum
    )
    return PERCENT_SCALE if is_marked_percent and has_tail_above_one else FRACTION_SCALE
