"""Combination of the runs of several tables into `Traces`, in the units of the first table."""

import re
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.data.header_patterns import has_fraction_unit
from elute.data.target_bounds import infer_full_scale
from elute.data.traces import Traces, format_row_labels
from elute.reading.builders.traces.columns import TraceColumns, assign_trace_columns
from elute.reading.builders.traces.runs import RUN_HEADER, Run, extract_runs
from elute.reading.layout.raw_table import RawTable
from elute.reading.schema.overrides import RoleOverrides

FILE_HEADER = "File"
# The final level of a run is the median of this many points, so that one spike does not set it.
FINAL_POINT_COUNT = 5

_POWER_UNIT_PATTERN = re.compile(r"(?<![A-Za-z])(?P<prefix>[kmuµμ]?)W(?![A-Za-bd-z])(?:\W*(?P<area>c?m))?")
_FACTOR_BY_PREFIX = {"k": 1e3, "": 1.0, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6}
# A number at the end of a label, with an optional unit of power: "_6.2", " 9mW/cm2", "-0p5W".
_POWER_SUFFIX_PATTERN = re.compile(r"(?i)(?:^|[ _-]+)(?P<number>\d+(?:[.,p]\d+)?) ?(?P<unit>m?W\W?(?:cm\W?2)?)?$")


class _TableRuns(NamedTuple):
    """The label of one table, the roles of its columns, and its runs."""

    label: str
    columns: TraceColumns
    runs: list[Run]


def read_traces(
    labeled_tables: Sequence[tuple[str, RawTable]],
    overrides: RoleOverrides,
    power: str | None = None,
    *,
    is_release: bool = False,
) -> Traces:
    """Read the runs of all tables, in the units of the first.

    Parameters
    ----------
    labeled_tables
        A (label, table) pair for each table. The label is the name of its file or sheet.
    overrides
        The column roles that the user set.
    power
        Name of the power column, or None to detect it.
    is_release
        Whether the signal is release, so that fractions and percentages are converted to one scale.

    Raises
    ------
    EluteError
        If a table has no times or readings, or the tables have incompatible units.
    """
    all_columns = [assign_trace_columns(table, overrides, power) for _, table in labeled_tables]
    tables = [
        _TableRuns(label=label, columns=columns, runs=extract_runs(columns))
        for (label, _), columns in zip(labeled_tables, all_columns, strict=True)
    ]
    table_names = [columns.table.name for columns in all_columns]
    if len({columns.power_header is None for columns in all_columns}) > 1:
        raise EluteError(f"Of {format_names(table_names)}, only some have a power column. Add it to each.")
    runs = _convert_runs(tables, _infer_full_scales(tables) if is_release else [1.0] * len(tables))
    source = ", ".join(dict.fromkeys(table_names))
    if not runs:
        raise EluteError(f"{source} has no readings.")

    run_labels = pd.DataFrame([run.labels for run in runs], pd.RangeIndex(len(runs)))
    name_headers = [header for header in run_labels if run_labels[header].nunique() > 1]
    if not name_headers and RUN_HEADER in run_labels:
        name_headers = [RUN_HEADER]
    pulses = [run.pulses for run in runs if run.pulses is not None]
    notes = [note for columns in all_columns for note in (*columns.table.notes, *columns.parser.notes, *columns.notes)]
    return Traces(
        run_labels=run_labels,
        run_names=[name or RUN_HEADER for name in format_row_labels(run_labels[name_headers])],
        run_index=np.repeat(np.arange(len(runs)), [len(run.time) for run in runs]),
        time=np.concatenate([run.time for run in runs]),
        value=np.concatenate([run.value for run in runs]),
        time_name=all_columns[0].time_name,
        value_name=all_columns[0].value_name,
        power_column=all_columns[0].power_header,
        recorded_pulses=pulses if len(pulses) == len(runs) else None,
        source=source,
        is_simulated=any(columns.parser.has_simulated_rows() for columns in all_columns),
        notes=tuple(dict.fromkeys(notes)),
    )


def _convert_runs(tables: list[_TableRuns], full_scales: list[float]) -> list[Run]:
    """Return the runs of all `tables` with the headers and units of the first. `full_scales` has one for each table."""
    template = tables[0].columns
    file_labels = [_remove_power_suffix(table) for table in tables]
    has_distinct_files = len(set(file_labels)) > 1
    converted_runs = []
    for (_, columns, runs), file_label, full_scale in zip(tables, file_labels, full_scales, strict=True):
        time_factor = _compute_time_factor(columns, template)
        for run in runs:
            labels: dict[str, object] = {FILE_HEADER: file_label} if has_distinct_files else {}
            labels |= {template.table.find_header(header) or header: value for header, value in run.labels.items()}
            if columns.power_header and template.power_header:
                power_key = template.table.find_header(columns.power_header) or columns.power_header
                power = cast("float", labels.pop(power_key)) * _compute_power_factor(columns, template)
                # Rounding keeps equal powers equal after a conversion of units.
                labels[template.power_header] = float(f"{power:.12g}")
            converted_runs.append(
                Run(
                    labels=labels,
                    time=time_factor * run.time,
                    value=run.value * (full_scales[0] / full_scale),
                    pulses=None if run.pulses is None else time_factor * run.pulses,
                )
            )
    return converted_runs


def _remove_power_suffix(table: _TableRuns) -> str:
    """Return the label of `table` without a final power, so that the files of one formulation share a label.

    A number without a unit is removed only if it is the power of the runs: "PEG_2000" and "PEG_5000" stay distinct.
    """
    match = _POWER_SUFFIX_PATTERN.search(table.label)
    if match is None:
        return table.label
    powers = {run.labels.get(str(table.columns.power_header)) for run in table.runs}
    if match["unit"] or powers == {float(re.sub("[,pP]", ".", match["number"]))}:
        return table.label[: match.start()]
    return table.label


def _compute_time_factor(columns: TraceColumns, template: TraceColumns) -> float:
    """Return the factor from the time unit of `columns` to that of `template`; 1 if either is unknown."""
    unit = find_time_unit(columns.time_name)
    template_unit = find_time_unit(template.time_name)
    if unit and template_unit:
        return SECONDS_PER_UNIT[unit] / SECONDS_PER_UNIT[template_unit]
    if columns.table.declared_time_unit:
        raise EluteError(
            f"The times in {columns.table.name} are in {unit}, but {template.table.name} states no unit to convert "
            "them to. Put the unit in the header of its times, or in its FileSource."
        )
    return 1.0


def _compute_power_factor(columns: TraceColumns, template: TraceColumns) -> float:
    """Return the factor from the power unit of `columns` to that of `template`; 1 if either is unknown."""
    unit = _POWER_UNIT_PATTERN.search(str(columns.power_header))
    template_unit = _POWER_UNIT_PATTERN.search(str(template.power_header))
    if not unit or not template_unit:
        return 1.0
    if unit["area"] != template_unit["area"]:
        raise EluteError(
            f"{columns.table.name} has '{columns.power_header}', and {template.table.name} "
            f"'{template.power_header}'. Use one unit in both."
        )
    return _FACTOR_BY_PREFIX[unit["prefix"]] / _FACTOR_BY_PREFIX[template_unit["prefix"]]


def _infer_full_scales(tables: list[_TableRuns]) -> list[float]:
    """Return the value of complete release in each of `tables`. Raise `EluteError` if one is ambiguous."""
    full_scales = []
    for table in tables:
        max_final_value = max((np.median(run.value[-FINAL_POINT_COUNT:]) for run in table.runs), default=0)
        full_scales.append(infer_full_scale(table.columns.value_name, float(max_final_value)))
    percent_table = tables[int(np.argmax(full_scales))].columns.table
    for table, full_scale in zip(tables, full_scales, strict=True):
        if full_scale < max(full_scales) and not has_fraction_unit(table.columns.value_name):
            raise EluteError(
                f"Release is in percent in {percent_table.name}, but may be a fraction in "
                f"{table.columns.table.name}. Convert it, or put % in its headers."
            )
    return full_scales
