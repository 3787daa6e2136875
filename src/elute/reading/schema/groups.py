"""Assignment of rows to formulations, and to the groups that validation keeps together."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from elute.core.messages import format_names
from elute.core.table_grouping import count_codes, factorize_columns, merge_linked_codes
from elute.core.typing import IntArray
from elute.data.dataset import MIN_GROUP_COUNT
from elute.reading.schema.inference_state import InferenceState
from elute.reading.schema.labels import MIN_FORMULATION_COUNT, LabelColumns
from elute.reading.schema.quantities import find_quantities

# Heuristics that separate a measurement with an unknown header from a factor of a design. A measurement has more
# distinct values than this fraction of the recipes;
MIN_MEASUREMENT_DISTINCT_FRACTION = 0.6
# at least this many numeric factors remain without it;
MIN_DESIGN_FACTOR_COUNT = 2
# and without it, the number of recipes falls to at most this fraction.
MAX_REMAINING_RECIPE_FRACTION = 0.8


class RowGroups(NamedTuple):
    """The index of each row's formulation and of its validation group, both of shape (row_count,)."""

    formulation_index: IntArray
    group_index: IntArray


def assign_groups(
    state: InferenceState,
    curve_index: IntArray,
    *,
    study_column: str | None,
    labels: LabelColumns,
    condition_columns: Collection[str],
    measured_columns: Collection[str],
) -> RowGroups:
    """Assign the rows of `state` to formulations and groups.

    Rows are of one formulation if, within a study, they share a recipe or one of `labels`. A group is a study if there
    is a `study_column`, and otherwise a formulation. A recipe excludes `condition_columns` and `measured_columns`.
    """
    frame = state.frame
    feature_columns = [name for name in state.candidates if name not in condition_columns]
    recipe_columns = _select_recipe_columns(state, feature_columns, measured_columns, study_column)
    if recipe_columns is None and (any(labels) or not feature_columns):
        recipe_index = curve_index
    else:
        recipe_index = factorize_columns(frame, [study_column, *(recipe_columns or feature_columns)])
    # A row without a label gets a code beyond those of the labels, so that it is linked only by its recipe.
    label_indices = [
        np.where(frame[name].isna(), len(frame) + recipe_index, factorize_columns(frame, [study_column, name]))
        for name in labels
        if name
    ]
    formulation_index = merge_linked_codes(recipe_index, *label_indices)
    group_index = formulation_index if study_column is None else _group_studies(state, study_column, feature_columns)

    group_column = study_column or labels.formulation_column
    if group_column is not None and count_codes(group_index) < frame[group_column].nunique():
        state.parser.add_note(
            f"Entries of '{group_column}' that share a recipe count as one group (`group` keeps them apart)."
        )
    return RowGroups(formulation_index=formulation_index, group_index=group_index)


def _group_studies(state: InferenceState, study_column: str, feature_columns: Sequence[str]) -> IntArray:
    """Return each row's group: its study, merged with any study that has a row with equal `feature_columns`."""
    study_index = factorize_columns(state.frame, [study_column])
    if state.overrides.group:
        return study_index
    merged_index = merge_linked_codes(study_index, factorize_columns(state.frame, feature_columns))
    # If merging more than halves the studies, the features are too few for an equal recipe to indicate copied data.
    min_group_count = max(count_codes(study_index) / 2, MIN_GROUP_COUNT)
    return merged_index if count_codes(merged_index) >= min_group_count else study_index


def _select_recipe_columns(
    state: InferenceState, feature_columns: list[str], measured_columns: Collection[str], study_column: str | None
) -> list[str] | None:
    """Return those of `feature_columns` that define a recipe, or None if they distinguish too few recipes."""
    setting_columns = [name for name in feature_columns if name not in measured_columns]
    setting_columns = _remove_probable_measurements(state, setting_columns, study_column)
    # Replicates of a recipe differ in their measurements, so those count only if the settings are insufficient.
    for columns in (setting_columns, feature_columns):
        if count_codes(factorize_columns(state.frame, columns)) >= MIN_GROUP_COUNT:
            return columns
    return None


def _remove_probable_measurements(state: InferenceState, names: list[str], study_column: str | None) -> list[str]:
    """Return `names` without the columns that alone distinguish the replicates of a design, whatever their header."""
    frame = state.frame
    recipe_count = count_codes(factorize_columns(frame, [study_column, *names]))
    numeric_columns = [name for name in names if not state.is_categorical(name)]
    quantities = find_quantities(numeric_columns, state.overrides.ratio)
    ratio_columns = [quantity.column for quantity in quantities if quantity.kind == "ratio"]
    measurement_columns = [
        name
        for name in numeric_columns
        if frame[name].nunique() > MIN_MEASUREMENT_DISTINCT_FRACTION * recipe_count
        and name not in (*ratio_columns, *state.overrides.descriptor)
    ]
    if not measurement_columns or len(numeric_columns) - len(measurement_columns) < MIN_DESIGN_FACTOR_COUNT:
        return names
    factor_columns = [name for name in names if name not in measurement_columns]
    remaining_recipe_count = count_codes(factorize_columns(frame, [study_column, *factor_columns]))
    if not MIN_FORMULATION_COUNT < remaining_recipe_count <= MAX_REMAINING_RECIPE_FRACTION * recipe_count:
        return names
    state.parser.add_note(
        f"Rows that differ only in {format_names(measurement_columns)} were kept together as replicates. Pass "
        "`measured` for a column that is measured after manufacture, or `descriptor` for one that is set."
    )
    return factor_columns
