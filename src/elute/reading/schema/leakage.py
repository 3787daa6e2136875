"""Exclusion of the columns that would leak a target into the features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.table_grouping import factorize_columns
from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import (
    CUMULATIVE_AMOUNT_HEADER,
    NAME_KINDS,
    POST_MANUFACTURE_KINDS,
    RELATED_OUTCOME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_amount_unit,
    has_percent_unit,
)
from elute.data.schema import classify_target_header
from elute.data.target_bounds import FRACTIONAL_QUANTITIES
from elute.reading.schema.designs import (
    find_center_point_design,
    find_orthogonal_factors,
    has_measured_values,
    has_set_values,
    is_noisy_function,
)
from elute.reading.schema.fitted_constants import find_fitted_constants
from elute.reading.schema.inference_state import InferenceState
from elute.reading.schema.outcome_headers import (
    count_labeled_responses,
    find_result_headers,
    is_assay_input_header,
    is_fitted_constant_header,
    is_parameter_symbol,
    is_release_outcome_header,
    is_setting_header,
)
from elute.reading.schema.target_formulas import find_target_formulas
from elute.reading.schema.trimmed_regression import fit_trimmed
from elute.reading.schema.verdicts import has_verdict_levels, is_grade_header, is_target_grade

# The thresholds are heuristics that separate a copy of the target from a feature that predicts it well. With fewer
# distinct values a high correlation arises more often by chance, so the criterion is stricter.
# With fewer distinct values than this, only equality in at least `MIN_EQUAL_ROW_COUNT` rows counts.
MIN_DISTINCT_FOR_CORRELATION = 5
MIN_EQUAL_ROW_COUNT = 6
# With fewer distinct values than this, `MAX_SMALL_SAMPLE_PEARSON` applies in place of `MAX_PEARSON`.
MIN_DISTINCT_FOR_LARGE_SAMPLE = 10
MAX_PEARSON = 0.999
MAX_SMALL_SAMPLE_PEARSON = 0.99999
# With at least this many distinct values, a monotonic transform counts too.
MIN_DISTINCT_FOR_SPEARMAN = 20
MAX_SPEARMAN = 0.9999
# A copy keeps this rank correlation even with mistyped rows, so a lower one needs no regression.
MIN_SPEARMAN_WITH_TYPOS = 0.3

# These enter the formula of a target, but are known before the batch is made.
_SETTING_ROLES = (AssayRole.TOTAL, AssayRole.DOSE, AssayRole.CARRIER, AssayRole.VOLUME)


def remove_leaking_columns(state: InferenceState, target_columns: Sequence[str], *, has_time: bool) -> None:
    """Remove the candidates of `state` that are outcomes related to one of `target_columns`.

    Raises
    ------
    AmbiguousInputError
        If another candidate is a copy of a target.
    """
    has_amount = CUMULATIVE_AMOUNT_HEADER in state.candidates
    if has_time and has_amount and CUMULATIVE_AMOUNT_HEADER not in state.protected_columns:
        state.remove_candidates([CUMULATIVE_AMOUNT_HEADER], MinorNote("it is the release in another unit"))
    _remove_unprotected(state, find_result_headers(state.table.headers), "it is a result of a fitted model")
    verdicts = [
        name for name in state.candidates if state.is_categorical(name) and has_verdict_levels(state.frame[name])
    ]
    _remove_unprotected(state, verdicts, "it is a verdict on the results")
    _remove_labeled_responses(state, has_time=has_time)
    for target_column in target_columns:
        assay_inputs = [name for name in _get_numeric_candidates(state) if is_assay_input_header(name, target_column)]
        if has_time:
            assay_inputs += _find_proportional_signals(state, target_column)
        _remove_unprotected(state, assay_inputs, f"it is a measurement from which '{target_column}' is calculated")
        if has_time or is_release_outcome_header(target_column):
            constants = list(filter(is_fitted_constant_header, state.candidates))
            _remove_unprotected(state, constants, "it is calculated from the release curve")
        _remove_related_outcomes(state, target_column)
        if not has_time:
            _validate_no_grades(state, target_column)


def remove_derived_columns(state: InferenceState, target_columns: Sequence[str], time_column: str | None) -> None:
    """Remove the candidates of `state` whose values show that they are outcomes, whatever their headers.

    These are the measurements from which one of `target_columns` was calculated, the constants fitted to its curves
    over `time_column`, and the other responses of a designed experiment. No candidate may vary along a curve.

    Raises
    ------
    AmbiguousInputError
        If the values of a candidate fit both an outcome and a factor.
    """
    columns = state.frame[_get_numeric_candidates(state)]
    if columns.empty:
        return
    if time_column is None:
        runs = columns
        for target_column in target_columns:
            _remove_formula_inputs(state, columns, target_column)
    else:
        label_columns = [*state.overrides.id, *state.find_candidates(*NAME_KINDS)]
        curve_index = factorize_columns(state.frame, list(dict.fromkeys([*label_columns, *state.candidates])))
        runs = columns.iloc[np.unique(curve_index, return_index=True)[1]]
        # Replicate curves share their constants, and so count once.
        distinct_runs = runs.drop_duplicates()
        possible_constants = columns[[name for name in columns.columns if not has_set_values(distinct_runs[name])]]
        for target_column in target_columns:
            _remove_fitted_constants(state, possible_constants, target_column, time_column, curve_index)

    design = find_center_point_design(runs)
    if design is not None:
        # A model of curves is also validated without the properties that are measured after manufacture.
        measured_columns = state.find_candidates(*POST_MANUFACTURE_KINDS) if time_column else []
        responses = [name for name in design.responses if name not in measured_columns]
        _remove_unprotected(state, responses, "it varies between the center points, so it is a response, not a factor")
    elif time_column is None:
        _remove_design_responses(state, target_columns)


def is_target_copy(values: FloatArray, target_values: FloatArray) -> bool:
    """Return whether `values` are `target_values` after rescaling, rounding or a monotonic transform, but for typos."""
    is_complete = ~np.isnan(values) & ~np.isnan(target_values)
    pairs = np.array([values[is_complete], target_values[is_complete]])
    distinct_count = _count_distinct_values(pairs)
    if distinct_count < MIN_DISTINCT_FOR_CORRELATION:
        is_equal = np.array_equal(*pairs)
        return bool(distinct_count > 1 and pairs.shape[1] >= MIN_EQUAL_ROW_COUNT and is_equal)
    spearman = _compute_absolute_correlation(np.array(list(map(_compute_ranks, pairs))))
    if spearman < MIN_SPEARMAN_WITH_TYPOS:
        return False
    max_pearson = MAX_PEARSON if distinct_count >= MIN_DISTINCT_FOR_LARGE_SAMPLE else MAX_SMALL_SAMPLE_PEARSON
    fit = fit_trimmed([np.ones_like(pairs[1:]), pairs[1:]], pairs[0])
    trimmed_pairs = pairs[:, np.isfinite(fit.residuals[0])]
    can_trim = _count_distinct_values(trimmed_pairs) >= MIN_DISTINCT_FOR_CORRELATION
    if _compute_absolute_correlation(trimmed_pairs if can_trim else pairs) > max_pearson:
        return True
    return bool(distinct_count >= MIN_DISTINCT_FOR_SPEARMAN and spearman > MAX_SPEARMAN)


def _get_numeric_candidates(state: InferenceState) -> list[str]:
    return [name for name in state.candidates if not state.is_categorical(name)]


def _remove_labeled_responses(state: InferenceState, *, has_time: bool) -> None:
    """Remove the candidates of `state` that the design software labeled as responses, which are its last columns."""
    # A model of curves is also validated without the properties that are measured after manufacture.
    measured_columns = state.find_candidates(*POST_MANUFACTURE_KINDS) if has_time else []
    for sheet in state.table.source_sheets:
        response_count = max(map(count_labeled_responses, sheet.annotations), default=0)
        if response_count:
            responses = [
                name for name in list(sheet.header_by_column.values())[-response_count:] if name not in measured_columns
            ]
            _remove_unprotected(state, responses, "the table labels it as a response")


def _validate_no_grades(state: InferenceState, target_column: str) -> None:
    """Raise `AmbiguousInputError` if a candidate of `state` may grade `target_column` by limits."""
    for name in state.candidates:
        is_label = state.is_categorical(name) and classify_header(name) is ColumnKind.OTHER
        may_be_grade = is_grade_header(name) or (is_label and not is_setting_header(name))
        if may_be_grade and is_target_grade(name, state.frame[name], state.frame[target_column]):
            _require_role(state, name, f"each of its levels is one range of '{target_column}'")


def _find_proportional_signals(state: InferenceState, target_column: str) -> list[str]:
    """Return the readings and concentrations among the candidates of `state` that copy `target_column`."""
    return [
        name
        for name in _get_numeric_candidates(state)
        if classify_assay_header(name) in (AssayRole.READING, AssayRole.CONCENTRATION)
        and is_target_copy(state.frame[name].to_numpy(), state.frame[target_column].to_numpy())
    ]


def _remove_unprotected(state: InferenceState, names: Sequence[str], reason: str) -> None:
    """Remove those of `names` that are candidates of `state` without a role from the user, and note `reason`."""
    removable_names = [name for name in state.candidates if name in names and name not in state.protected_columns]
    state.remove_candidates(removable_names, f"{reason} (`descriptor` keeps it)")


def _remove_formula_inputs(state: InferenceState, columns: pd.DataFrame, target_column: str) -> None:
    """Remove the measurements among `columns` from which `target_column` follows by a mass balance."""
    measurement_names = [
        name
        for name in columns.columns
        if classify_assay_header(name) not in _SETTING_ROLES and not has_set_values(columns[name])
    ]
    is_fractional = classify_target_header(target_column) in FRACTIONAL_QUANTITIES or has_percent_unit(target_column)
    target = state.frame[target_column].to_numpy()
    matches = find_target_formulas(columns, target, measurement_names, is_fractional=is_fractional)
    for name, match in matches.items():
        inputs = f"it and {format_names(match.operands)}" if match.operands else "it"
        if match.is_certain:
            _remove_unprotected(state, [name], f"'{target_column}' is calculated from {inputs}")
        elif not is_setting_header(name):
            _require_role(state, name, f"'{target_column}' can be calculated from {inputs}, to within rounding")


def _remove_fitted_constants(
    state: InferenceState, columns: pd.DataFrame, target_column: str, time_column: str, curve_index: IntArray
) -> None:
    """Remove those of `columns` that are constants fitted to the curves of `target_column`."""
    time = state.frame[time_column].to_numpy()
    certainties = find_fitted_constants(columns, time, state.frame[target_column].to_numpy(), curve_index)
    constants = [name for name, is_certain in certainties.items() if is_certain]
    if constants:
        # The other parameters of the same fit need not resemble any statistic.
        constants += filter(is_parameter_symbol, columns.columns)
    _remove_unprotected(state, constants, f"its values are constants fitted to '{target_column}'")
    for name in certainties:
        _require_role(state, name, f"its values are close to a constant fitted to each curve of '{target_column}'")


def _remove_design_responses(state: InferenceState, target_columns: Sequence[str]) -> None:
    """Remove the other responses of a design without center points. A run sheet lists them after its factors."""
    headers = state.table.headers
    names = [name for name in _get_numeric_candidates(state) if name in headers]
    first_target_index = min(map(headers.index, target_columns))
    factors = find_orthogonal_factors(state.frame[[name for name in names if headers.index(name) < first_target_index]])
    if not factors:
        return
    for name in names:
        values = state.frame[name]
        is_measurement = has_measured_values(values) and not has_set_values(values)
        # A recognized property of the batch is validated separately, as a measured feature.
        if name in factors or not is_measurement or classify_header(name) in POST_MANUFACTURE_KINDS:
            continue
        depends_on_factors = is_noisy_function(values, state.frame[factors])
        if headers.index(name) > first_target_index and (depends_on_factors or not is_setting_header(name)):
            _remove_unprotected(state, [name], "it is among the results of a designed experiment, and is not a factor")
        elif depends_on_factors and not is_setting_header(name):
            _require_role(state, name, f"it depends on {format_names(factors)} as a response of the design does")


def _require_role(state: InferenceState, name: str, evidence: str) -> None:
    """Raise `AmbiguousInputError` with `evidence` if `name` is a candidate of `state` without a role from the user."""
    if name in state.candidates and name not in state.protected_columns:
        raise _build_role_question(state, name, f"'{name}' may be a result and not a factor: {evidence}.")


def _build_role_question(state: InferenceState, name: str, cause: str) -> AmbiguousInputError:
    """Build the error that states `cause`, and asks whether the column `name` is known before the experiment."""
    return AmbiguousInputError(
        cause,
        location=f"{state.table.name}, column '{name}'",
        interpretations=[
            Interpretation(description="a result, which is left out", options={"ignore": name}),
            Interpretation(description="a value that is known beforehand", options={"descriptor": name}),
        ],
    )


def _remove_related_outcomes(state: InferenceState, target_column: str) -> None:
    target_kind = classify_header(target_column)
    if is_fitted_constant_header(target_column):
        target_kind = ColumnKind.CURVE_SUMMARY
    related_kinds = next((kinds for kinds in RELATED_OUTCOME_KINDS if target_kind in kinds), set())
    for name in list(state.candidates):
        if name in state.overrides.descriptor or state.is_categorical(name):
            continue
        kind = classify_header(name)
        is_related = kind in related_kinds and name not in state.design_factors
        is_same_quantity = kind is target_kind and has_amount_unit(name) == has_amount_unit(target_column)
        # A related outcome such as loading may be proportional to the target without being a mistake in the table.
        may_be_proportional = is_related and not is_same_quantity
        is_copy = is_target_copy(state.frame[name].to_numpy(), state.frame[target_column].to_numpy())
        if is_copy and not may_be_proportional:
            cause = f"The descriptor '{name}' copies the target '{target_column}', so any score would be meaningless."
            raise _build_role_question(state, name, cause)
        if is_related:
            state.remove_candidates(
                [name], f"it is an outcome that largely determines '{target_column}' (`descriptor` keeps it)"
            )


def _count_distinct_values(pairs: FloatArray) -> int:
    """Return the lower of the numbers of distinct values in the two rows of `pairs`."""
    return min(len(np.unique(values)) for values in pairs)


def _compute_ranks(values: FloatArray) -> FloatArray:
    """Return the rank of each of `values`, with ties averaged. Importing `scipy.stats` takes longer than reading."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes]


def _compute_absolute_correlation(pairs: FloatArray) -> float:
    return float(abs(np.corrcoef(pairs[0], pairs[1])[0, 1]))
