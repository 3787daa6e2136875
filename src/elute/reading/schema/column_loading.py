"""Parsing of the targets, the time and each candidate column, as numbers or as categories."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.notes import MinorNote
from elute.core.typing import BoolArray, FloatArray
from elute.data.header_patterns import NAME_KINDS, ColumnKind
from elute.data.profiles import STAGE_SEPARATOR
from elute.reading.schema.inference_state import InferenceState
from elute.reading.schema.times import forward_fill_sparse_columns, read_times

# A spreadsheet converts a ratio such as 1:10 or 1/2 to a time of day or a date.
_RATIO_HEADER_PATTERN = re.compile(r"ratio|:|/| to ", re.IGNORECASE)
# Several numbers in one cell, such as "10-20" or "1/2/3".
_COMPOUND_NUMBER_PATTERN = r"[\d.,:/ –-]+"


def load_columns(state: InferenceState, target_columns: Sequence[str], time_column: str | None) -> None:
    """Set `state.frame` to the parsed `target_columns`, label columns, candidates and `time_column`."""
    _remove_date_columns(state)
    values_by_column: dict[str, pd.Series | FloatArray] = {
        name: state.parser.parse_numbers(name, allow_annotations=bool(time_column)) for name in target_columns
    }
    has_target_value = ~np.isnan(np.array(list(values_by_column.values()))).all(axis=0)
    _note_rows_without_target(state, has_target_value, target_columns[0])

    explicit_labels = [*state.overrides.id, *state.overrides.group]
    label_columns = [*explicit_labels, *state.find_candidates(ColumnKind.STUDY, *NAME_KINDS)]
    for name in dict.fromkeys([*label_columns, *state.candidates]):
        names_spectra = name == state.table.spectrum_name_header and name not in state.protected_columns
        if name in label_columns or names_spectra:
            values_by_column[name] = state.parser.parse_categories(name)
        else:
            values_by_column[name] = _parse_feature(state, name)
    state.frame = pd.DataFrame(values_by_column)
    if time_column is None:
        return

    # A label that is unique to each row identifies an observation, not a curve.
    row_count = len(state.frame)
    state.remove_candidates(
        [name for name in label_columns if name in state.candidates and state.frame[name].nunique() == row_count]
    )
    label_columns = [name for name in label_columns if name in (*state.candidates, *explicit_labels)]
    time = read_times(state.parser, time_column, has_target_value)
    state.frame[time_column] = time
    fillable_columns = [name for name in values_by_column if name not in target_columns]
    forward_fill_sparse_columns(state.parser, state.frame, time, fillable_columns, label_columns)


def _remove_date_columns(state: InferenceState) -> None:
    """Remove the candidates of `state` that contain dates. Raise `EluteError` for a date in a numeric column."""
    for name in filter(state.parser.has_dates, state.candidates):
        if _RATIO_HEADER_PATTERN.search(name) or state.parser.is_numeric(name):
            # Raises an error that names the cell which the spreadsheet converted to a date.
            state.parser.parse_numbers(name)
        state.remove_candidates([name], MinorNote("it holds dates or clock times"))


def _note_rows_without_target(state: InferenceState, has_target_value: BoolArray, target_column: str) -> None:
    if has_target_value.all():
        return
    location = state.table.format_cell_address(int(has_target_value.argmin()), target_column)
    state.parser.add_note(
        f"{(~has_target_value).sum()} of {len(has_target_value)} rows have no value to learn from and were not used. "
        f"The first is at {location}."
    )


def _parse_feature(state: InferenceState, name: str) -> pd.Series | FloatArray:
    """Parse the candidate `name` as numbers if most of its cells are numeric, and otherwise as categories."""
    has_stages = any(STAGE_SEPARATOR in text for text in state.parser.factorize_column(name).categories)
    if not has_stages and state.parser.is_numeric(name, strict=name in state.overrides.descriptor):
        return state.parser.parse_numbers(name, is_descriptor=True)
    categories = state.parser.parse_categories(name)
    if categories.dropna().str.fullmatch(_COMPOUND_NUMBER_PATTERN).all():
        state.parser.add_note(
            f"Read '{name}' as categories. To have its entries treated as amounts, write one number in each."
        )
    return categories
