"""The time column, and the columns that must be constant along a curve."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.core.grouping import factorize_sorted
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.parameters import format_parameter
from elute.core.table_grouping import count_codes, count_distinct_within, factorize_columns
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.sentinels import reject_time_sentinel
from elute.reading.schema.inference_state import InferenceState

# A curve that is digitized from a figure often starts at about 1e-17 in place of zero. Relative to the last time.
ZERO_TIME_TOLERANCE = 1e-12

# The remaining thresholds are heuristics.
# A set of rows with fewer distinct times is not a curve.
MIN_CURVE_TIME_COUNT = 2
# A value that differs from the rest of its curve is a typing error only if the curve has this many values.
MIN_VALUE_COUNT_FOR_OUTLIER = 4
# A table is sorted by curve if it has this many segments of increasing time, with this median number of times.
MIN_SORTED_SEGMENT_COUNT = 3
MIN_SORTED_TIME_COUNT = 3
# A column varies within a curve if its values, on average, each cover at most this fraction of the curve's times.
MAX_VARYING_COVERAGE = 0.6
# Without identifiable curves, a column varies with time if more than this fraction of its values are distinct, and
# that fraction of the rows exceeds `MIN_VARYING_VALUE_COUNT`.
MIN_VARYING_DISTINCT_FRACTION = 0.8
MIN_VARYING_VALUE_COUNT = 8
# A feature is probably the time if it has this many values while all others are constant; fewer if its header
# mentions time. Factorial designs rarely have six levels.
MIN_HIDDEN_TIME_COUNT = 6
MIN_NAMED_HIDDEN_TIME_COUNT = 3
# More release values than this for one formulation are points of a curve, not replicates.
MAX_REPLICATE_COUNT = 3

_TIME_MENTION_PATTERN = re.compile(r"time|duration|[(\[/_ ](?:min|h|hrs?|hours?|d|days?|weeks?)\b", re.IGNORECASE)


def read_times(parser: ColumnParser, header: str, is_required: BoolArray) -> FloatArray:
    """Parse the time column `header`. Raise `DataError` if a row that `is_required` has a missing or negative time."""
    time = parser.parse_numbers(header)
    time = np.where(np.abs(time) < ZERO_TIME_TOLERANCE * np.nanmax(np.abs(time), initial=0), 0.0, time)
    is_invalid = is_required & ~(time >= 0)
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        location = parser.table.format_cell_address(row_index, header)
        problem = "is empty" if np.isnan(time[row_index]) else f"is negative ({time[row_index]:g})"
        raise DataError(f"{location} {problem}. Give the time since the test began.", location=location)
    reject_time_sentinel(parser, header, time)
    return time


def find_time_segments(time: FloatArray) -> IntArray:
    """Return each row's segment index. A segment is a run of consecutive rows in which `time` does not decrease."""
    return np.cumsum(np.r_[False, np.diff(time) < 0])


def forward_fill_sparse_columns(
    parser: ColumnParser, frame: pd.DataFrame, time: FloatArray, names: Sequence[str], label_columns: Sequence[str]
) -> None:
    """Fill, in `frame`, those columns of `names` that have values only in the first row of a curve or block of curves.

    `label_columns` are the columns that name studies, formulations or curves. A note is added to `parser`.
    """
    segment_index = find_time_segments(time)
    is_first_row = np.r_[True, np.diff(segment_index) > 0]
    sparse_columns = [
        name for name in names if frame[name][is_first_row].notna().any() and frame[name][~is_first_row].isna().all()
    ]
    if not sparse_columns or count_distinct_within(segment_index, time).mean() < MIN_CURVE_TIME_COUNT:
        return
    # If a label changes within every segment, the rows are different formulations that happen to be sorted by time.
    # A serial number changes too, but names no formulation.
    if set(sparse_columns) & set(label_columns):
        label_columns = [name for name in label_columns if frame[name].nunique() < len(frame)]
    if any(frame[name].groupby(segment_index).nunique().min() > 1 for name in label_columns):
        return
    for name in set(sparse_columns).intersection(label_columns):
        frame[name] = frame[name].ffill()
    block_index = _find_formulation_blocks(frame, sparse_columns, label_columns)
    frame[sparse_columns] = frame[sparse_columns].groupby(block_index).ffill()
    parser.add_note(MinorNote(f"Copied {format_names(sparse_columns)} down from the first row of each curve or block."))


def repair_curve_features(
    parser: ColumnParser,
    frame: pd.DataFrame,
    key_columns: Sequence[str | None],
    time_column: str,
    feature_columns: Sequence[str],
) -> None:
    """Make `feature_columns` constant within each named curve of `frame`, since a difference would split the curve.

    A missing value is filled in place. `key_columns` identify a curve, and the first of them is its ID.

    Raises
    ------
    DataError
        If one row of a curve has a different value from all the others.
    """
    id_column = key_columns[0]
    curve_index = factorize_columns(frame, key_columns)
    has_unique_time = ~pd.DataFrame({"curve": curve_index, "time": frame[time_column]}).duplicated(keep=False)
    # A repeated time means that several curves share one ID, and those may differ.
    is_single_curve = has_unique_time.groupby(curve_index).transform("all") & frame[id_column].notna()
    for name in feature_columns:
        values_by_curve = frame[name].groupby(curve_index)
        distinct_counts = values_by_curve.transform("nunique")
        is_fillable = is_single_curve & (distinct_counts == 1) & frame[name].isna()
        if is_fillable.any():
            frame.loc[is_fillable, name] = values_by_curve.transform("first")[is_fillable]
            parser.add_note(f"Empty cells in '{name}' were filled from other rows of their curves.")

        has_two_values = is_single_curve & (distinct_counts == 2)
        if not has_two_values.any() or name not in parser.table.headers:
            continue
        curve_value_index = factorize_sorted(curve_index * (len(frame) + 1) + factorize_columns(frame, [name]))
        is_singleton = np.bincount(curve_value_index)[curve_value_index] == 1
        has_enough_values = values_by_curve.transform("count") >= MIN_VALUE_COUNT_FOR_OUTLIER
        is_outlier = has_two_values & is_singleton & has_enough_values & frame[name].notna()
        if is_outlier.any():
            row_index = int(np.argmax(is_outlier))
            location = parser.table.format_cell_address(row_index, name)
            raise DataError(
                f"{location} holds '{frame[name][row_index]}', unlike the other rows of "
                f"'{frame[id_column][row_index]}'. Make them the same, or give the row a separate ID.",
                location=location,
            )


def remove_time_varying_columns(state: InferenceState, time_column: str, study_column: str | None) -> None:
    """Remove the candidates of `state` that vary along a curve. Raise `EluteError` if one of them is protected."""
    label_columns = [*state.overrides.id, *state.find_candidates(*NAME_KINDS)]
    if study_column:
        label_columns.append(study_column)
    names = [name for name in state.candidates if name not in (*label_columns, SPECTRUM_COLUMN)]
    varying_columns = find_time_varying_columns(state.frame, state.frame[time_column].to_numpy(), label_columns, names)
    protected_columns = state.protected_columns.intersection(varying_columns)
    if protected_columns:
        raise EluteError(
            f"'{min(protected_columns)}' changes along a curve, so it cannot describe one. "
            "Remove it from the option that names it."
        )
    state.remove_candidates(varying_columns, "it changes along a curve, so it does not describe one")


def find_time_varying_columns(
    frame: pd.DataFrame, time: FloatArray, label_columns: Sequence[str], names: Sequence[str]
) -> list[str]:
    """Return the columns of `names` that describe one observation, as an absorbance does, and not a whole curve.

    Curves are identified by `label_columns` and, if `frame` is sorted by curve, by the resets of `time`.
    """
    block_index = factorize_columns(frame, label_columns)
    segment_index = find_time_segments(time)
    is_sorted_by_curve = (
        count_codes(segment_index) >= MIN_SORTED_SEGMENT_COUNT
        and np.median(count_distinct_within(segment_index, time)) >= MIN_SORTED_TIME_COUNT
    )
    if is_sorted_by_curve:
        block_index = factorize_sorted(block_index * count_codes(segment_index) + segment_index)
    block_time_counts = np.maximum(count_distinct_within(block_index, time), 1)
    has_curves = is_sorted_by_curve or (
        count_codes(block_index) > 1 and np.median(block_time_counts) >= MIN_CURVE_TIME_COUNT
    )

    varying_columns = []
    for name in names:
        has_value = frame[name].notna().to_numpy()
        value_codes = factorize_columns(frame, [name])[has_value]
        if has_curves:
            is_varying = _is_varying_in_blocks(value_codes, time[has_value], block_index[has_value], block_time_counts)
        else:
            is_varying = _is_unique_to_each_time(value_codes, time[has_value])
        if is_varying:
            varying_columns.append(name)
    return varying_columns


def validate_no_hidden_time(state: InferenceState, formulation_index: IntArray) -> None:
    """Raise `EluteError` if the rows of `state`, which has release but no time column, look like points of curves."""
    frame = state.frame
    for name in state.candidates:
        if name in state.protected_columns or state.is_categorical(name):
            continue
        block_index = factorize_columns(frame, [other for other in state.candidates if other != name])
        value_count = np.median(count_distinct_within(block_index, frame[name].to_numpy()))
        min_value_count = MIN_NAMED_HIDDEN_TIME_COUNT if _TIME_MENTION_PATTERN.search(name) else MIN_HIDDEN_TIME_COUNT
        if count_codes(block_index) > 1 and value_count >= min_value_count:
            raise EluteError(
                f"No time column was recognised, but '{name}' looks like one. If it is, pass "
                f"{format_parameter('time', name)}; if it is a setting, pass {format_parameter('descriptor', name)}."
            )
    setting_index = factorize_sorted(formulation_index * len(frame) + factorize_columns(frame, state.candidates))
    if np.median(np.bincount(setting_index)) > MAX_REPLICATE_COUNT and not state.overrides.target:
        raise EluteError(
            f"{state.table.name} has many release values for each formulation but no time column. Add one, or name it "
            "with `time`. If they are replicates of one value, name that column with `target`."
        )


def _find_formulation_blocks(
    frame: pd.DataFrame, sparse_columns: Sequence[str], label_columns: Sequence[str]
) -> IntArray:
    """Return the index of each row's formulation, beyond which no value of `sparse_columns` is filled."""
    kinds = {classify_header(name) for name in label_columns}
    if ColumnKind.FORMULATION in kinds:
        key_columns = [
            name for name in label_columns if classify_header(name) in (ColumnKind.STUDY, ColumnKind.FORMULATION)
        ]
        return factorize_columns(frame, key_columns)
    if kinds - {ColumnKind.STUDY}:
        return factorize_columns(frame, label_columns)
    # Without a label for it, a formulation starts at each row that states a part of the recipe.
    recipe_columns = [
        name
        for name in sparse_columns
        if name not in label_columns and classify_header(name) is not ColumnKind.CONDITION
    ]
    return np.cumsum(frame[recipe_columns].notna().any(axis=1).to_numpy())


def _is_varying_in_blocks(
    value_codes: IntArray, time: FloatArray, block_index: IntArray, block_time_counts: IntArray
) -> bool:
    """Return whether, in most blocks, each of `value_codes` occurs at only a part of the `block_time_counts` times."""
    pair_index = factorize_sorted(block_index * count_codes(value_codes) + value_codes)
    block_of_pair = block_index[np.unique(pair_index, return_index=True)[1]]
    pair_coverages = count_distinct_within(pair_index, time) / block_time_counts[block_of_pair]
    block_coverages = pd.Series(pair_coverages).groupby(block_of_pair).mean()
    return bool((block_coverages <= MAX_VARYING_COVERAGE).mean() > 0.5)


def _is_unique_to_each_time(value_codes: IntArray, time: FloatArray) -> bool:
    """Return whether `value_codes` rarely repeat, and typically occur at a single `time`."""
    value_index = factorize_sorted(value_codes)
    has_single_time = np.median(count_distinct_within(value_index, time)[value_index]) == 1
    min_distinct_count = MIN_VARYING_DISTINCT_FRACTION * len(value_codes)
    return bool(has_single_time and count_codes(value_index) > min_distinct_count > MIN_VARYING_VALUE_COUNT)
