"""Selection of the target columns and the time column from their headers."""

import re
from collections.abc import Sequence

import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.core.messages import format_names
from elute.data.header_patterns import ColumnKind, classify_header, has_amount_unit
from elute.reading.schema.designs import MIN_FACTOR_COUNT, find_center_point_design, has_design_levels, is_stratified
from elute.reading.schema.inference_state import InferenceState

# The error for a table without a target lists at most this many headers.
MAX_LISTED_HEADERS = 25

_PRIMARY_TARGET_KINDS = (ColumnKind.RELEASE, ColumnKind.ENCAPSULATION, ColumnKind.LOADING)
_SECONDARY_TARGET_KINDS = (ColumnKind.SIZE, ColumnKind.DISPERSITY, ColumnKind.CHARGE)
# Release at one time, such as "Burst release" or "Release at 24 h".
_SINGLE_TIME_PATTERN = re.compile(r"(?i)burst|\d ?(?:h|d|min)")


class NoTargetError(EluteError):
    """No column is a target. The table may still be valid as a calibration or as formulations to predict."""


def select_target_columns(state: InferenceState) -> list[str]:
    """Return the headers of the targets, and remove them from the candidates of `state`.

    Without an override, the targets are the first that exist of: release over time; release, EE and loading; size,
    dispersity and zeta potential. In a designed experiment, the last two sets are both targets, apart from a loading
    that is a factor. Raise `NoTargetError` if there is none.
    """
    has_time = bool(state.overrides.time or state.find_candidates(ColumnKind.TIME))
    curve_columns = _find_release_curve_columns(state) if has_time and not state.overrides.target else []
    is_designed = False
    if not curve_columns and not state.overrides.time:
        is_designed = _identify_design(state)
    if state.overrides.target:
        return list(state.overrides.target)
    primary_columns = curve_columns or _find_measurement_columns(state, _PRIMARY_TARGET_KINDS)
    names = primary_columns or _find_measurement_columns(state, _SECONDARY_TARGET_KINDS)
    if not names:
        raise NoTargetError(
            f"{state.table.name} has no column that looks like release, EE, loading or size among "
            f"{format_names(state.table.headers, MAX_LISTED_HEADERS)}. Name the column to predict with `target`."
        )
    relative_columns = [name for name in names if not has_amount_unit(name)]
    names = relative_columns or names
    if is_designed and primary_columns:
        secondary_columns = _find_measurement_columns(state, _SECONDARY_TARGET_KINDS)
        names = [*names, *(name for name in secondary_columns if _is_valid_response(state, name))]
    state.remove_candidates(names)
    if not primary_columns or (has_time and not curve_columns):
        state.parser.add_note(f"Found no column of release, so chose {format_names(names)}. `target` chooses another.")
    return names


def select_time_column(state: InferenceState, target_columns: Sequence[str]) -> str | None:
    """Return the header of the time for `target_columns`, or None, and remove it from the candidates of `state`."""
    if state.overrides.time:
        return state.overrides.time[0]
    has_release = any(classify_header(name) is ColumnKind.RELEASE for name in [*target_columns, *state.candidates])
    has_unclassified_target = any(classify_header(name) is ColumnKind.OTHER for name in target_columns)
    if not has_release and not has_unclassified_target:
        # With only EE or size as targets, a time is a process setting.
        return None
    time_columns = state.find_candidates(ColumnKind.TIME)
    if len(time_columns) > 1:
        raise EluteError(f"Each of {format_names(time_columns)} could be the time. Choose one with `time`.")
    state.remove_candidates(time_columns)
    return next(iter(time_columns), None)


def _identify_design(state: InferenceState) -> bool:
    """Return whether the table of `state` is a designed experiment, and record any loading that is a factor."""
    outcome_kinds = (*_PRIMARY_TARGET_KINDS, *_SECONDARY_TARGET_KINDS)
    outcome_count = len(state.overrides.target) + len(state.find_candidates(*outcome_kinds))
    if outcome_count < 2:
        return False
    loading_columns = _find_measurement_columns(state, [ColumnKind.LOADING])
    setting_kinds = (ColumnKind.OTHER, ColumnKind.CONDITION, ColumnKind.TIME)
    setting_columns = [
        name for name in state.candidates if classify_header(name) in setting_kinds and state.parser.is_numeric(name)
    ]
    runs = pd.DataFrame({name: state.parser.coerce_to_numeric(name) for name in [*setting_columns, *loading_columns]})

    design = find_center_point_design(runs)
    if design is not None:
        factors = design.factors
    else:
        factors = [name for name in runs.columns if is_stratified(runs[name])]
        has_only_factors = all(name in factors or has_design_levels(runs[name]) for name in setting_columns)
        if len(factors) < MIN_FACTOR_COUNT or not has_only_factors:
            factors = []
    # A measured loading can be evenly spread by chance, but a run sheet lists its factors before its results.
    other_outcomes = {*state.overrides.target, *state.find_candidates(*outcome_kinds)} - set(loading_columns)
    first_outcome_index = min(map(state.table.headers.index, other_outcomes), default=0)
    state.design_factors = [
        name
        for name in loading_columns
        if state.table.headers.index(name) < first_outcome_index and (name in factors or has_design_levels(runs[name]))
    ]
    for name in state.design_factors:
        state.parser.add_note(f"Read '{name}' as a factor, since its values follow a design. `target` predicts it.")
    return bool(factors)


def _is_valid_response(state: InferenceState, name: str) -> bool:
    """Return whether the candidate `name` holds only numbers, with more distinct values than a factor has."""
    try:
        values = pd.Series(state.parser.parse_numbers(name))
    except DataError:
        return False
    return values.nunique() > 1 and not has_design_levels(values)


def _find_release_curve_columns(state: InferenceState) -> list[str]:
    """Return the candidates of `state` that contain release over time, in table order."""
    names = _find_measurement_columns(state, [ColumnKind.RELEASE])
    if not names:
        # A release column of text is still the target, so that the error names its first invalid cell.
        names = sorted(state.find_candidates(ColumnKind.RELEASE), key=state.table.headers.index)
    return [name for name in names if not _SINGLE_TIME_PATTERN.search(name)] or names


def _find_measurement_columns(state: InferenceState, kinds: Sequence[ColumnKind]) -> list[str]:
    """Return the candidates of `state` that are of `kinds` and contain measurements, in table order."""
    names = sorted(state.find_candidates(*kinds), key=state.table.headers.index)
    return [name for name in names if name not in state.design_factors and state.parser.has_measurements(name)]
