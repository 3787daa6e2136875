"""The sequence of steps that infers the schema of a training table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import InvalidParameterError
from elute.core.notes import MinorNote
from elute.core.table_grouping import factorize_columns
from elute.core.typing import IntArray
from elute.core.units import find_time_unit
from elute.data.header_patterns import POST_MANUFACTURE_KINDS, ColumnKind
from elute.data.schema import DerivedFeature, PhysicalQuantity, Roles, Target, TargetQuantity
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.layout.raw_table import RawTable
from elute.reading.schema.column_loading import load_columns
from elute.reading.schema.derived_columns import add_derived_features
from elute.reading.schema.groups import RowGroups, assign_groups
from elute.reading.schema.inference_state import InferenceState
from elute.reading.schema.labels import LabelColumns, select_label_columns, select_study_column
from elute.reading.schema.leakage import remove_derived_columns, remove_leaking_columns
from elute.reading.schema.materials import merge_groups_by_name, select_material_columns
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.schema.quantities import find_quantities, has_coded_levels, validate_signs
from elute.reading.schema.stages import join_training_stages
from elute.reading.schema.targets import add_failure_column, infer_training_target, mask_late_nondetects
from elute.reading.schema.times import remove_time_varying_columns, repair_curve_features, validate_no_hidden_time
from elute.reading.schema.value_columns import select_target_columns, select_time_column


@dataclass(frozen=True, kw_only=True, eq=False)
class InferredTable:
    """The schema of a table, with its parsed columns and the grouping of its rows.

    Attributes
    ----------
    roles
        The schema, without the preprocessing of any spectra.
    frame
        The parsed columns that have a role, in table order, followed by the generated columns.
    curve_index, formulation_index, group_index
        As in `Dataset`, except that groups with similar spectra are not merged.
    has_study_column
        Whether the groups are studies, and not formulations.
    is_simulated
        Whether the table marks any row as simulated.
    notes
        The assumptions that were made in inference.
    """

    roles: Roles
    frame: pd.DataFrame
    curve_index: IntArray
    formulation_index: IntArray
    group_index: IntArray
    has_study_column: bool
    is_simulated: bool
    notes: tuple[str, ...]


class _ColumnSelection(NamedTuple):
    """The columns of each role. The remaining candidates are the features, including `conditions` and `measured`."""

    targets: list[str]
    time: str | None
    study: str | None
    labels: LabelColumns
    materials: list[str]
    conditions: list[str]
    measured: list[str]
    derived_features: tuple[DerivedFeature, ...]

    @property
    def id_column(self) -> str | None:
        """The column that names a curve; without one, the column that distinguishes most materials."""
        return self.labels.id_column or next(iter(self.materials), None)

    @property
    def group_column(self) -> str | None:
        """The column that names a study or a formulation; without one, the coarsest of several material columns."""
        return self.study or self.labels.formulation_column or next(reversed(self.materials[1:]), None)


def infer_schema(table: RawTable, overrides: RoleOverrides) -> InferredTable:
    """Give each column of `table` the role that `overrides` assigns, or else one inferred from its header and values.

    Raises
    ------
    NoTargetError
        If no column is a target.
    EluteError
        If `overrides` does not fit `table`, or a model cannot be trained on its values.
    """
    state = InferenceState(table, overrides)
    selection = _select_columns(state)
    curve_index = _identify_curves(state, selection)
    row_groups = _group_rows(state, selection, curve_index)
    targets = tuple(
        infer_training_target(state.parser, state.frame, name, selection.time, curve_index)
        for name in selection.targets
    )
    if selection.time is None and any(target.quantity is TargetQuantity.RELEASE for target in targets):
        validate_no_hidden_time(state, row_groups.formulation_index)
    roles = _build_roles(state, selection, targets)

    used_columns = [header for header in table.headers if header not in roles.ignored]
    frame = state.frame[[*used_columns, *(feature.name for feature in roles.derived_features)]]
    frame = add_failure_column(state.parser, frame, roles)
    return InferredTable(
        roles=roles,
        frame=frame,
        curve_index=curve_index,
        formulation_index=row_groups.formulation_index,
        group_index=row_groups.group_index,
        has_study_column=selection.study is not None,
        notes=tuple(state.parser.notes),
        is_simulated=state.parser.has_simulated_rows(),
    )


def _select_columns(state: InferenceState) -> _ColumnSelection:
    """Remove from the candidates of `state` every column that is not a feature, and parse the columns.

    Each step considers only the candidates that the earlier steps left, so their order is their precedence.
    """
    # These steps need only the headers and the raw cells.
    target_columns = select_target_columns(state)
    time_column = select_time_column(state, target_columns)
    state.remove_candidates(state.find_candidates(ColumnKind.REMARK, ColumnKind.REPLICATE))
    state.remove_candidates(
        state.find_candidates(ColumnKind.SPREAD), MinorNote("it describes the scatter of a measurement")
    )

    load_columns(state, target_columns, time_column)
    remove_leaking_columns(state, target_columns, has_time=time_column is not None)
    study_column = select_study_column(state)
    staged_columns = []
    if time_column is not None:
        staged_columns = join_training_stages(state, time_column, target_columns[0], study_column)
        remove_time_varying_columns(state, time_column, study_column)
    remove_derived_columns(state, target_columns, time_column)
    derived_features = add_derived_features(state)

    # Without a time there is no release test, so a pH or a temperature is a process setting.
    inferred_conditions = state.find_candidates(ColumnKind.CONDITION) if time_column else []
    condition_columns = list(dict.fromkeys([*state.overrides.condition, *inferred_conditions, *staged_columns]))
    measured_columns = [*state.overrides.measured, *state.find_candidates(*POST_MANUFACTURE_KINDS)]

    # Labels come last, since they are recognized by their agreement with the remaining features.
    material_columns = select_material_columns(state) if state.table.spectra else []
    labels = select_label_columns(state, study_column, [*condition_columns, *measured_columns])
    return _ColumnSelection(
        targets=target_columns,
        time=time_column,
        study=study_column,
        labels=labels,
        materials=material_columns,
        conditions=condition_columns,
        measured=measured_columns,
        derived_features=derived_features,
    )


def _identify_curves(state: InferenceState, selection: _ColumnSelection) -> IntArray:
    """Return each row's curve index, and repair in `state.frame` the values that depend on the rest of their curve."""
    frame = state.frame
    if selection.time is None:
        # Each row is a curve. Ranking the rows by content makes the indices independent of the row order.
        content_codes = factorize_columns(frame, [*state.candidates, *selection.targets])
        return np.argsort(np.argsort(content_codes, kind="stable"))

    if selection.id_column is not None:
        key_columns = [selection.id_column, selection.study, *selection.conditions]
        feature_columns = [name for name in state.candidates if name not in selection.conditions]
        repair_curve_features(state.parser, frame, key_columns, selection.time, feature_columns)
    curve_index = factorize_columns(frame, [selection.study, selection.id_column, *state.candidates])
    time = frame[selection.time].to_numpy()
    for name in selection.targets:
        frame[name] = mask_late_nondetects(state.parser, name, frame[name].to_numpy(), curve_index, time)
    return curve_index


def _group_rows(state: InferenceState, selection: _ColumnSelection, curve_index: IntArray) -> RowGroups:
    """Assign the rows of `state` to formulations and validation groups."""
    row_groups = assign_groups(
        state,
        curve_index,
        study_column=selection.study,
        labels=selection.labels,
        condition_columns=selection.conditions,
        measured_columns=selection.measured,
    )
    if not state.table.spectra or selection.study is not None:
        return row_groups
    group_index = merge_groups_by_name(state, row_groups.group_index, selection.materials, selection.id_column)
    return row_groups._replace(group_index=group_index)


def _build_roles(state: InferenceState, selection: _ColumnSelection, targets: tuple[Target, ...]) -> Roles:
    """Build the schema, in which the remaining candidates of `state` are the features."""
    features = state.candidates
    numeric_features = tuple(name for name in features if not state.is_categorical(name))
    used_columns = {
        *selection.targets,
        selection.time,
        selection.id_column,
        selection.group_column,
        *features,
        *(feature.source_column for feature in selection.derived_features),
    }
    return Roles(
        targets=targets,
        time_column=selection.time,
        time_unit=find_time_unit(selection.time or ""),
        id_column=selection.id_column,
        group_column=selection.group_column,
        numeric_features=numeric_features,
        categorical_features=tuple(name for name in features if name not in (*numeric_features, SPECTRUM_COLUMN)),
        condition_features=tuple(name for name in features if name in selection.conditions),
        measured_features=tuple(name for name in features if name in selection.measured),
        ignored=tuple(header for header in state.table.headers if header not in used_columns),
        quantities=_infer_quantities(state, numeric_features, selection.targets),
        derived_features=selection.derived_features,
    )


def _infer_quantities(
    state: InferenceState, numeric_features: Sequence[str], target_columns: Sequence[str]
) -> tuple[PhysicalQuantity, ...]:
    """Return the physical quantities among `numeric_features`. Validate their signs and those of `target_columns`."""
    for name in state.overrides.ratio:
        if name not in numeric_features:
            raise InvalidParameterError(
                parameter="ratio", value=name, requirement="a descriptor that holds numbers or ratios such as 1:10"
            )
    physical_columns = [name for name in numeric_features if not has_coded_levels(state.frame[name])]
    quantities = find_quantities(physical_columns, state.overrides.ratio)
    validate_signs(state.parser, state.frame, (*quantities, *find_quantities(target_columns)))
    return quantities
