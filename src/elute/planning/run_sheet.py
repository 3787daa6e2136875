"""The sheets on which the results of suggested runs are recorded, in the layout of the training table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.planning.problem import PlanningProblem

# Header of the run names if the training table has no ID, and the name of the group that new runs share.
DEFAULT_ID_COLUMN = "Run"
NEW_GROUP_NAME = "New runs"
# Prefix of new names if the existing ones are not numbered.
DEFAULT_NAME_PREFIX = "N"
# Rows for each run on the sheet of readings, besides the times of the goals.
MAX_SAMPLING_TIMES = 12
# With more groups per formulation than this, the group column names single runs, not studies (heuristic).
MIN_GROUPS_PER_FORMULATION = 0.8
_NUMBERED_NAME_PATTERN = re.compile(r"(?P<prefix>.*?)(?P<number>\d{1,9})")


class RunSheet(NamedTuple):
    """The table of runs, its column of run names, its empty result columns, and the table of readings over time."""

    runs: pd.DataFrame
    id_column: str
    result_columns: list[str]
    readings: pd.DataFrame


def build_run_sheet(problem: PlanningProblem, settings: pd.DataFrame, known_runs: Dataset) -> RunSheet:
    """Add names that continue those of `known_runs`, and empty columns for the results, to `settings`.

    Columns that `settings` already has, in any letter case, are kept as they are.
    """
    roles = problem.roles
    training_data = problem.evaluator.training_data
    header_by_key = {header.casefold(): header for header in settings.columns}
    curve_targets = [target.name for target in roles.targets if target.is_curve]
    reading_keys = [name.casefold() for name in (*curve_targets, roles.time_column) if name is not None]
    runs = settings.drop(columns=[header_by_key[key] for key in reading_keys if key in header_by_key])

    id_column = DEFAULT_ID_COLUMN
    if roles.id_column and roles.id_column != problem.material_column:
        id_column = roles.id_column
    group_column = roles.group_column
    has_group_column = group_column != id_column and group_column in training_data.table
    if group_column and has_group_column and group_column.casefold() not in header_by_key:
        formulation_count = len(np.unique(training_data.formulation_index))
        if training_data.group_count > MIN_GROUPS_PER_FORMULATION * formulation_count:
            runs.insert(0, group_column, generate_run_names(known_runs.table[group_column].dropna(), len(runs)))
        else:
            runs.insert(0, group_column, NEW_GROUP_NAME)
    if id_column.casefold() in header_by_key:
        id_column = header_by_key[id_column.casefold()]
    else:
        run_count = pd.Series([known_runs.curve_index.max() + 1])
        existing_names = known_runs.table[id_column].dropna() if id_column in known_runs.table else run_count
        runs.insert(0, id_column, generate_run_names(existing_names, len(runs)))

    result_columns = [target.name for target in roles.targets if not target.is_curve] + list(roles.measured_features)
    runs = runs.assign(**{name: np.nan for name in result_columns if name.casefold() not in header_by_key})
    readings = pd.DataFrame()
    if curve_targets and roles.time_column is not None and roles.time_column in training_data.table:
        goal_times = [time for goal in problem.evaluator.goals for time in goal.times]
        times = np.union1d(_find_frequent_times(training_data, roles.time_column), goal_times)
        readings = build_readings_sheet(runs[id_column], roles.time_column, times, curve_targets)
    return RunSheet(runs=runs, id_column=id_column, result_columns=result_columns, readings=readings)


def build_readings_sheet(
    run_names: pd.Series, time_column: str, times: FloatArray, target_names: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each of `run_names` at each of `times`, with an empty column for each of `target_names`."""
    table = pd.DataFrame(
        {run_names.name: np.repeat(run_names.to_numpy(), len(times)), time_column: np.tile(times, len(run_names))}
    )
    return table.assign(**dict.fromkeys(target_names, np.nan))


def generate_run_names(existing_names: pd.Series, name_count: int) -> list[str | int]:
    """Return `name_count` names that continue the most frequent numbering: F18 and F19 after F17."""
    distinct_names = existing_names.astype(str).unique()
    matches = list(filter(None, map(_NUMBERED_NAME_PATTERN.fullmatch, distinct_names)))
    prefix = DEFAULT_NAME_PREFIX
    if len(matches) > len(distinct_names) / 2:
        prefix = pd.Series([match["prefix"] for match in matches]).mode()[0]
    numbers = [match["number"] for match in matches if match["prefix"].casefold() == prefix.casefold()] or ["0"]
    first_number = max(map(int, numbers)) + 1
    digit_count = min(map(len, numbers))
    new_numbers = range(first_number, first_number + name_count)
    return [f"{prefix}{number:0{digit_count}}" if prefix else number for number in new_numbers]


def _find_frequent_times(dataset: Dataset, time_column: str) -> FloatArray:
    """Return the most frequent sampling times after zero, at most as many as the median curve has."""
    times = dataset.table[time_column]
    median_point_count = int(np.median(np.bincount(dataset.curve_index)))
    frequent_times = np.sort(times[times > 0].value_counts().index[:median_point_count].to_numpy())
    return frequent_times[select_evenly_spaced_indices(len(frequent_times), MAX_SAMPLING_TIMES)]
