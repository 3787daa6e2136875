"""Selection of the label columns: those that name a study, a formulation or a curve."""

import re
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from elute.core.table_grouping import count_codes, factorize_columns, merge_linked_codes
from elute.core.typing import IntArray
from elute.data.dataset import MIN_GROUP_COUNT
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.schema.inference_state import InferenceState

# All thresholds are heuristics.
# With fewer distinct values, a "Formulation" column contains a type, such as gel or cream, and not names.
MIN_FORMULATION_COUNT = 5
# A column names recipes if at least this fraction of the rows have the most frequent recipe of their label.
MIN_LABEL_PURITY = 0.9
# A text column is a name, not a category, if its distinct values exceed this fraction of the recipes, of which there
# must be at least `MIN_RECIPE_COUNT_FOR_NAMES`.
MIN_NAME_DISTINCT_FRACTION = 0.9
MIN_RECIPE_COUNT_FOR_NAMES = 8
# A shorter sequence 1, 2, 3, … may be the levels of a factor.
MIN_SERIAL_NUMBER_COUNT = 12

# Such a column may also denote an arm of one experiment, or a supplier.
_AMBIGUOUS_STUDY_PATTERN = re.compile("group|source", re.IGNORECASE)
# If different recipes share a value, "Polymer ID" is a categorical feature, whereas "Run" counts replicates.
_CATEGORY_HEADER_PATTERN = re.compile(r"(?i)formula|product|.\W?id$")


class LabelColumns(NamedTuple):
    """The column that names each curve or sample, and a coarser one that names its formulation; None if absent."""

    id_column: str | None
    formulation_column: str | None


def select_study_column(state: InferenceState) -> str | None:
    """Return the column that defines the validation groups, or None. Remove all study columns from the candidates."""
    value_counts = {name: state.frame[name].nunique() for name in state.find_candidates(ColumnKind.STUDY)}
    ambiguous_columns = set(filter(_AMBIGUOUS_STUDY_PATTERN.search, value_counts))
    study_columns = [
        name for name, count in value_counts.items() if count >= (MIN_GROUP_COUNT if name in ambiguous_columns else 2)
    ]
    study_columns.sort(key=lambda name: (name in ambiguous_columns, -value_counts[name]))
    state.remove_candidates([name for name, count in value_counts.items() if name in study_columns or count == 1])
    study_column = next(iter([*state.overrides.group, *study_columns]), None)
    if study_column is not None:
        _fill_missing_studies(state, study_column)
    return study_column


def select_label_columns(
    state: InferenceState, study_column: str | None, non_recipe_columns: Collection[str]
) -> LabelColumns:
    """Select the columns that name curves and formulations, and remove them from the candidates of `state`.

    A name need only be unique within `study_column`. Rows with one name may differ in `non_recipe_columns`.
    """
    frame = state.frame
    label_columns = _find_label_candidates(state)
    recipe_columns = [name for name in state.candidates if name not in {*label_columns, *non_recipe_columns}]
    recipe_index = factorize_columns(frame, recipe_columns)

    id_columns = [
        name
        for name in label_columns
        if _compute_purity(factorize_columns(frame, [study_column, name]), recipe_index) >= MIN_LABEL_PURITY
    ]
    id_columns.sort(key=lambda name: -frame[name].nunique())
    formulation_columns = [
        name
        for name in label_columns
        if name not in id_columns
        and classify_header(name) is ColumnKind.FORMULATION
        and count_codes(merge_linked_codes(recipe_index, factorize_columns(frame, [name]))) >= MIN_FORMULATION_COUNT
    ]
    counter_columns = [name for name in label_columns if not _CATEGORY_HEADER_PATTERN.search(name)]
    state.remove_candidates([*id_columns, *formulation_columns, *counter_columns])

    id_column = next(iter([*state.overrides.id, *id_columns]), None)
    if id_column is None and study_column is not None and classify_header(study_column) in NAME_KINDS:
        id_column = study_column
    if id_column:
        id_count = frame[id_column].nunique()
        formulation_columns += [
            name for name in reversed(id_columns) if MIN_GROUP_COUNT <= frame[name].nunique() < id_count
        ]
    return LabelColumns(id_column=id_column, formulation_column=next(iter(formulation_columns), None))


def _fill_missing_studies(state: InferenceState, study_column: str) -> None:
    """Fill `study_column` downward if each study is stated once; note how missing values are treated."""
    studies = state.frame[study_column]
    missing_count = studies.isna().sum()
    if not missing_count:
        return
    if studies.dropna().is_unique and pd.notna(studies.iloc[0]):
        state.frame[study_column] = studies.ffill()
        state.parser.add_note(f"Empty cells in '{study_column}' were read as continuing the entry above.")
    else:
        state.parser.add_note(f"The {missing_count} rows with no '{study_column}' were kept together as one group.")


def _find_label_candidates(state: InferenceState) -> list[str]:
    """Return the candidates of `state` whose header or whose values indicate a name."""
    label_columns = state.find_candidates(*NAME_KINDS)
    feature_columns = [name for name in state.candidates if name not in label_columns]
    recipe_count = count_codes(factorize_columns(state.frame, feature_columns))
    for name in feature_columns:
        if name in state.protected_columns:
            continue
        values = state.frame[name]
        if state.is_categorical(name):
            is_label = (
                len(feature_columns) > 1
                and recipe_count >= MIN_RECIPE_COUNT_FOR_NAMES
                and values.nunique() > MIN_NAME_DISTINCT_FRACTION * recipe_count
            )
        else:
            is_label = _is_serial_number(values)
        if is_label:
            state.parser.add_note(f"'{name}' never repeats, so it was read as a name (`descriptor` keeps it).")
            label_columns.append(name)
    return label_columns


def _is_serial_number(values: pd.Series) -> bool:
    """Return whether `values` count the rows, from 0 or from 1."""
    if len(values) < MIN_SERIAL_NUMBER_COUNT:
        return False
    return values.iloc[0] in (0, 1) and bool((values.diff().iloc[1:] == 1).all())


def _compute_purity(label_index: IntArray, recipe_index: IntArray) -> float:
    """Return the fraction of rows whose `recipe_index` is the most frequent one for their `label_index`."""
    pair_counts = pd.Series(recipe_index).groupby(label_index).value_counts()
    return float(pair_counts.groupby(level=0).max().sum() / len(label_index))
