"""Inference of each target from a parsed table, and validation of its values."""

import re

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.grouping import compute_group_maxima
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.parameters import format_parameter
from elute.core.table_grouping import count_distinct_within
from elute.core.typing import FloatArray, IntArray
from elute.data import target_bounds
from elute.data.header_patterns import (
    ColumnKind,
    classify_header,
    has_amount_unit,
    has_fraction_unit,
    has_percent_unit,
    is_interval_header,
)
from elute.data.schema import (
    FAILURE_COLUMN,
    FRACTION_SCALE,
    PERCENT_SCALE,
    Roles,
    Target,
    TargetQuantity,
    classify_target_header,
)
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.scales import convert_mixed_scales, find_stated_full_scale, validate_single_scale

# Means that agree to this many decimals differ only by rounding error.
MEAN_DECIMALS = 9

# The remaining thresholds are heuristics.
# A target is a curve if it varies with time in more than this fraction of the curves.
MIN_VARYING_CURVE_FRACTION = 0.25
# A value up to this fraction of a maximum is noise about zero.
NOISE_FRACTION = 0.05
# A curve that ends below this fraction of its maximum has decreased by more than assay error.
MIN_FINAL_FRACTION = 0.7
# Cumulative release starts below this fraction of the median maximum.
MAX_INITIAL_FRACTION = 0.5
# A curve that starts below this fraction of its maximum has risen by more than assay error.
MAX_PRE_PEAK_FRACTION = 0.9
# Amounts per interval add up to at most this multiple of the dose, which allows for assay error.
MAX_INTERVAL_SUM = 1.15

_DISSOLVED_HEADER_PATTERN = re.compile(r"(?i)cumul|(?<!un)dissolved|dissolution|in solution|conc")

# A loading of about 1% is common, so it is never converted as a fraction among percentages.
_PERCENTAGE_QUANTITIES = (TargetQuantity.RELEASE, TargetQuantity.ENCAPSULATION_EFFICIENCY)
# A note names this many of the source columns of a target.
MAX_LISTED_HEADERS = 3

_DESCRIPTION_BY_UPPER_BOUND = {
    None: "an amount with no upper limit",
    FRACTION_SCALE: "a fraction (0 to 1)",
    PERCENT_SCALE: "a percentage",
}


def infer_training_target(
    parser: ColumnParser, frame: pd.DataFrame, name: str, time_column: str | None, curve_index: IntArray
) -> Target:
    """Infer the target for the column `name` of `frame`. Raise `EluteError` if a model cannot learn from it.

    If the user declared mixed scales, the fractions in that column are converted to percent in place.
    """
    values = frame[name].to_numpy()
    is_curve = time_column is not None and _is_function_of_time(frame, name, time_column, curve_index)
    if is_curve or classify_target_header(name) in _PERCENTAGE_QUANTITIES:
        values = convert_mixed_scales(parser, name, values, curve_index)
        frame[name] = values
    target = infer_target(parser, name, values, is_curve)
    validate_single_scale(parser, target, values, curve_index)
    if time_column is not None and is_curve:
        _validate_cumulative_release(frame, target, time_column, curve_index)
    return target


def infer_target(parser: ColumnParser, name: str, values: FloatArray, is_curve: bool) -> Target:
    """Infer the target for the column `name` of `parser`, and note its scale unless the table states it."""
    is_release = is_curve or classify_target_header(name) is TargetQuantity.RELEASE
    target = target_bounds.infer_target(
        name,
        values,
        is_curve=is_curve,
        has_percent_cells=name in parser.percent_sign_headers,
        full_scale=find_stated_full_scale(parser, name, values, is_release=is_release),
        locate_cell=lambda row_index: parser.table.format_cell_address(row_index, name),
    )
    if is_curve or target.quantity in target_bounds.FRACTIONAL_QUANTITIES:
        _note_scale(parser, target, values)
    return target


def infer_fractional_target(parser: ColumnParser, name: str, values: FloatArray, is_curve: bool) -> Target:
    """Like `infer_target`, but treat the column `name` as a part of a whole, whatever its header."""
    target = target_bounds.infer_fractional_target(
        name,
        values,
        is_curve=is_curve,
        has_percent_cells=name in parser.percent_sign_headers,
        full_scale=find_stated_full_scale(parser, name, values, is_release=True),
        locate_cell=lambda row_index: parser.table.format_cell_address(row_index, name),
    )
    _note_scale(parser, target, values)
    return target


def validate_bounds(parser: ColumnParser, target: Target, values: FloatArray) -> None:
    """Raise `DataError` if one of `values`, read from the column `target.name`, is outside the bounds of `target`."""
    target_bounds.validate_bounds(
        target, values, lambda row_index: parser.table.format_cell_address(row_index, target.name)
    )


def add_failure_column(parser: ColumnParser, frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Return `frame`, with `FAILURE_COLUMN` if a target or measured feature of `roles` marks any batch as failed."""
    is_curve_by_name = {target.name: target.is_curve for target in roles.targets}
    is_curve_by_name |= dict.fromkeys(roles.measured_features, False)
    has_failed = np.zeros(len(frame), bool)
    for name, is_curve in is_curve_by_name.items():
        header = parser.table.find_header(name)
        if not header:
            continue
        is_failed_batch = parser.find_failed_batches(header)
        if is_curve:
            # Among the observations of a curve, the annotation "failed" refers to one sample and not to the batch.
            is_annotated = np.isin(np.arange(len(frame)), list(parser.find_annotations(header)))
            is_failed_batch = is_failed_batch & ~is_annotated
        has_failed |= is_failed_batch
    if not has_failed.any():
        return frame
    return frame.assign(**{FAILURE_COLUMN: has_failed.astype(float)})


def mask_late_nondetects(
    parser: ColumnParser, header: str, values: FloatArray, curve_index: IntArray, time: FloatArray
) -> FloatArray:
    """Return `values` of the column `header`, with NaN for each non-detect after release has begun in its curve.

    Cumulative release cannot return to zero, so "ND" then means "not determined" and not "not detected".
    """
    is_nondetect = parser.find_below_limit_rows(header)
    if not is_nondetect.any():
        return values
    # The threshold is relative to each curve, since a slow curve can lie entirely within the noise of a fast one.
    peaks = compute_group_maxima(curve_index, values)[curve_index]
    is_detected = ~is_nondetect & (values > NOISE_FRACTION * peaks)
    first_detection_times = -compute_group_maxima(curve_index, np.where(is_detected, -time, np.nan))
    is_late = is_nondetect & (time > first_detection_times[curve_index])
    if is_late.any():
        location = parser.table.format_cell_address(int(is_late.argmax()), header)
        parser.add_note(
            f"{location} comes after release had begun, so it was read as not determined ({is_late.sum()} such in all)."
        )
    return np.where(is_late, np.nan, values)


def is_mostly_decreasing(values: FloatArray, time: FloatArray, curve_index: IntArray) -> bool:
    """Return whether `values` end below their start, or far below their peak, in most curves of `curve_index`."""
    curves = _summarize_curves(values, time, curve_index)
    return bool(curves["is_decreasing"].mean() > 0.5)


def is_non_cumulative(
    header: str, values: FloatArray, time: FloatArray, curve_index: IntArray, full_scale: float | None
) -> bool:
    """Return whether `values` are the remaining drug or amounts per interval, by `header` or because they decrease.

    A supersaturated solution that precipitates also decreases, but only after a rise. It differs from amounts per
    interval by its `header`, or by readings that add up to more than `full_scale`, which is None for amounts.
    """
    curves = _summarize_curves(values, time, curve_index)
    is_dissolved_amount = _DISSOLVED_HEADER_PATTERN.search(header) and not is_interval_header(header)
    exceeds_dose = curves["sum"] > MAX_INTERVAL_SUM * (full_scale or np.inf)
    if is_interval_header(header) and not exceeds_dose.any():
        return True
    has_rise = curves["first"] < MAX_PRE_PEAK_FRACTION * curves["max"]
    is_precipitation = has_rise & (exceeds_dose | bool(is_dissolved_amount))
    return bool((curves["is_decreasing"] & ~is_precipitation).mean() > 0.5)


def _summarize_curves(values: FloatArray, time: FloatArray, curve_index: IntArray) -> pd.DataFrame:
    """Return the first, last, highest and total of the mean `values` over `time`, for each curve with a direction."""
    means = pd.Series(values).groupby([curve_index, time]).mean().dropna()
    curves = means.groupby(level=0).agg(["first", "last", "max", "sum", "count"])
    # A curve that is only noise about zero, as in an acid stage, has no direction.
    curves = curves[(curves["count"] > 1) & (curves["max"] > NOISE_FRACTION * curves["max"].max())]
    return curves.assign(is_decreasing=curves["last"] < np.maximum(curves["first"], MIN_FINAL_FRACTION * curves["max"]))


def format_scale_note_prefix(parser: ColumnParser, header: str) -> str:
    """Return the start of the note on the scale of `header`, which names its columns in the source."""
    table = parser.table
    headers = table.factorize_source_headers(header)[1] if header in table.generated_headers else [header]
    return f"Read {format_names(dict.fromkeys(headers), MAX_LISTED_HEADERS)} as "


def _note_scale(parser: ColumnParser, target: Target, values: FloatArray) -> None:
    """Add a note on the scale of `target`, unless the user states it, or the table and `values` show percentages."""
    if parser.table.declared_scale is not None and target.upper_bound is not None:
        return
    is_marked_percent = has_percent_unit(target.name) or target.name in parser.percent_sign_headers
    maximum = np.nanmax(values)
    if not is_marked_percent or target.upper_bound != PERCENT_SCALE:
        note = f"{format_scale_note_prefix(parser, target.name)}{_DESCRIPTION_BY_UPPER_BOUND[target.upper_bound]}."
        is_stated = has_amount_unit(target.name) or (
            has_fraction_unit(target.name) and target.upper_bound == FRACTION_SCALE
        )
        parser.add_note(MinorNote(note) if is_stated else note)
    elif target.is_curve and maximum <= target_bounds.MAX_FRACTION_VALUE:
        parser.add_note(f"'{target.name}' reaches only {maximum:g}%. If it holds fractions, give `scale='fraction'`.")


def _is_function_of_time(frame: pd.DataFrame, name: str, time_column: str, curve_index: IntArray) -> bool:
    """Return whether the column `name` of `frame` varies with `time_column` within the curves of `curve_index`."""
    has_several_times = count_distinct_within(curve_index, frame[time_column].to_numpy()) > 1
    if not has_several_times.any():
        return classify_header(name) in (ColumnKind.RELEASE, ColumnKind.OTHER)
    # Replicate batches differ in EE or size too, but their mean is the same at every time.
    means = frame[name].groupby([curve_index, frame[time_column]]).mean().round(MEAN_DECIMALS)
    distinct_counts = means.groupby(level=0).nunique()
    curve_count = min(has_several_times.sum(), (distinct_counts > 0).sum())
    return bool((distinct_counts > 1).sum() > MIN_VARYING_CURVE_FRACTION * curve_count)


def _validate_cumulative_release(frame: pd.DataFrame, target: Target, time_column: str, curve_index: IntArray) -> None:
    """Raise `EluteError` unless the column of `target` in `frame` rises from about zero over `time_column`."""
    name = target.name
    values = frame[name].to_numpy()
    time = frame[time_column].to_numpy()
    is_observed = ~np.isnan(values)
    if len(np.unique(values[is_observed & (time > 0)])) < 2:
        raise EluteError(
            f"'{name}' is constant or empty after time zero, so there is nothing to learn. Check '{time_column}'."
        )
    initial_values = values[is_observed & (time == 0)]
    has_high_start = False
    if len(initial_values):
        median_peak = np.nanmedian(compute_group_maxima(curve_index, values))
        has_high_start = bool(np.median(initial_values) > MAX_INITIAL_FRACTION * median_peak > 0)
    if has_high_start or is_non_cumulative(name, values, time, curve_index, target.upper_bound):
        raise EluteError(
            f"'{name}' does not rise from zero over '{time_column}', as cumulative release does. "
            "If it is per interval or the fraction remaining, convert it to cumulative release. "
            "If the drug precipitates, add a reading of 0 at time zero and write 'dissolved' in the header. "
            f"If time is a process setting, pass {format_parameter('descriptor', time_column)}."
        )
