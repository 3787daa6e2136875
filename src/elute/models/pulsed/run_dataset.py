"""The labels of pulsed runs as a dataset with a row for each run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.assay.run_labels import find_descriptor_headers
from elute.core.exceptions import EluteError
from elute.core.table_grouping import factorize_columns
from elute.core.units import find_time_unit
from elute.data.dataset import MIN_GROUP_COUNT, Dataset
from elute.data.header_patterns import ColumnKind, classify_header, normalize_header
from elute.data.schema import Roles, Target
from elute.data.target_bounds import infer_full_scale
from elute.data.traces import Traces

# The name of the target if the table gives its values no header, as with a column for each run.
DEFAULT_TARGET_NAME = "Release"


def build_release_target(traces: Traces) -> Target:
    """Return the target that `traces` measure. Raise `EluteError` if they are not release from zero."""
    if not traces.is_release:
        initial_values = traces.value[traces.run_offsets[:-1]]
        raise EluteError(
            f"The readings in {traces.source} start at {np.median(initial_values):.4g}, so they are not release from "
            "zero. If they are raw fluorescence, convert them with `elute.trace` first, and train on its output."
        )
    return Target.from_header(
        DEFAULT_TARGET_NAME if traces.value_name == "Signal" else traces.value_name,
        is_curve=True,
        lower_bound=0.0,
        upper_bound=infer_full_scale(traces.value_name, traces.robust_maximum),
    )


def build_run_dataset(
    traces: Traces,
    target: Target,
    *,
    group_names: Sequence[str],
    descriptor_names: Sequence[str],
    notes: Sequence[str],
) -> Dataset:
    """Build the dataset of the labels of `traces`. Its first feature is the power.

    Parameters
    ----------
    traces, target
        The runs, which must have a power column, and what they measure.
    group_names, descriptor_names
        The columns that the user chose as the group, and as descriptors.
    notes
        The assumptions that were made so far.

    Returns
    -------
    Dataset
        A row for each run. The groups are the batches if there are enough, and otherwise the runs.

    Raises
    ------
    EluteError
        If the column in `group_names` has too few groups.
    """
    labels = traces.run_labels.infer_objects()
    headers = [str(header) for header in labels]
    power_column = str(traces.power_column)
    chosen_groups = _match_headers(headers, group_names)
    chosen_descriptors = _match_headers(headers, descriptor_names)
    group_candidates = [*chosen_groups, *filter(_is_batch_header, headers)]
    group_column = next((header for header in group_candidates if header not in chosen_descriptors), None)
    descriptors = [
        header
        for header in dict.fromkeys([*find_descriptor_headers(labels), *chosen_descriptors])
        if header not in (power_column, group_column) and labels[header].nunique() > 1
    ]
    numeric_descriptors = [header for header in descriptors if pd.api.types.is_numeric_dtype(labels[header])]
    text_descriptors = [header for header in descriptors if header not in numeric_descriptors]
    columns = [power_column, *descriptors]
    if group_column:
        columns.append(group_column)
    table = labels[columns].astype(dict.fromkeys(text_descriptors, "str"))

    run_index = np.arange(len(labels))
    # A batch number that recurs at another power may name the same batch or another. Assuming the same cannot leak.
    group_index = factorize_columns(table, [*descriptors, group_column]) if group_column else run_index
    group_count = len(np.unique(group_index))
    dataset_notes = list(notes)
    if group_count < MIN_GROUP_COUNT:
        if group_column in chosen_groups:
            raise EluteError(
                f"'{group_column}' has {group_count} groups; holding them out needs {MIN_GROUP_COUNT}. "
                "Leave out `group`."
            )
        if group_count > 1:
            dataset_notes.append(
                f"'{group_column}' has too few entries to hold out, so the scores are for a new run of these."
            )
        group_index = run_index
        group_column = None

    roles = Roles(
        targets=(target,),
        time_column=traces.time_name,
        time_unit=find_time_unit(traces.time_name),
        id_column=None,
        group_column=group_column,
        numeric_features=(power_column, *numeric_descriptors),
        categorical_features=tuple(text_descriptors),
        condition_features=(),
        measured_features=(),
        ignored=(),
    )
    return Dataset(
        _table=table,
        roles=roles,
        curve_index=run_index,
        formulation_index=factorize_columns(table, descriptors),
        group_index=group_index,
        source=traces.source,
        is_simulated=traces.is_simulated,
        notes=tuple(dataset_notes),
    )


def _match_headers(headers: Sequence[str], names: Sequence[str]) -> list[str]:
    """Return the `headers` that equal one of `names` after normalization."""
    normalized_names = {normalize_header(name) for name in names}
    return [header for header in headers if normalize_header(header) in normalized_names]


def _is_batch_header(header: str) -> bool:
    return classify_header(header) is ColumnKind.STUDY or normalize_header(header).startswith(("batch", "lot"))
