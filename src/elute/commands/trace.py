"""The command ``elute trace``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from elute.assay.fluorescence import normalize_fluorescence
from elute.assay.trace_overrides import TraceOverrides, parse_signal_level
from elute.assay.trace_result import Trace
from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.reading import ID_COLUMN, IGNORED_COLUMNS, TIME_COLUMN
from elute.commands.options.shared import DATA_ARGUMENT, Force, OutputPath, PowerColumn, Pulse, PulseStart
from elute.commands.outputs import OutputFiles
from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.data.pulse_schedule import parse_pulse_timing
from elute.data.traces import Traces
from elute.reading.builders.long_table import read_trace_tables
from elute.reading.builders.traces import find_time_headers, read_traces
from elute.reading.io.grid import TableSource
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import ColumnNames, RoleOverrides, SheetOptions
from elute.reading.source import read_raw_tables

# A signal value, or the range of times to take it from.
SignalLevel = float | str | tuple[float, float] | None
# Keeps the message about unlisted runs to about one line.
MAX_LISTED_RUNS = 5


@validate_keywords
def trace(
    data: Annotated[TableSource | Sequence[TableSource], DATA_ARGUMENT],
    *,
    triton: Annotated[TableSource | None, Option(label="Readings after lysis")] = None,
    triton_time: float | None = None,
    baseline: SignalLevel = None,
    plateau: SignalLevel = None,
    pulse: Pulse = None,
    pulse_start: PulseStart = None,
    layout: TableSource | None = None,
    time: Annotated[str | None, TIME_COLUMN] = None,
    target: Annotated[ColumnNames, Option(label="Columns of readings", suggestions="columns")] = None,
    id: Annotated[str | None, ID_COLUMN] = None,
    power: PowerColumn = None,
    ignore: Annotated[ColumnNames, IGNORED_COLUMNS] = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[SheetOptions],
) -> Trace:
    """Turn raw fluorescence into the cumulative fraction released, and find the pulses.

    Parameters
    ----------
    data
        Tables or a fluorimeter's exports.

        Also a DataFrame, or a list of files or DataFrames.
    triton
        A file with the readings after lysis.
    triton_time
        When Triton was added, in the time column's unit.
    baseline
        The signal at no release, or the range of times to take it from, such as ``0:30``.
    plateau
        The signal at complete release, or the range of times to take it from.
    pulse
        The times on and off, in the time column's unit, such as ``20/20``, or ``20/20x3`` for three pulses.
    pulse_start
        When the first pulse began, in the time column's unit.
    layout
        A table that says what is in each well or run.
    time
        The time column.
    target
        A column of readings.
    id
        The column that names the runs.
    power
        The column with the power of the ultrasound, light or heat.
    ignore
        A column to leave out.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    **reading
        The sheet, cells, header row, time unit and missing-value markers of `data`, as for `read`.

    Returns
    -------
    Trace
        The fraction released over time in each run, and the detected pulses.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(data, triton, layout)
    if triton is not None and plateau is not None:
        raise EluteError("`triton` and `plateau` both give the plateau. Leave out one.")
    baseline_level = parse_signal_level(baseline, "baseline")
    plateau_level = parse_signal_level(plateau, "plateau")
    schedule = parse_pulse_timing(pulse, pulse_start)
    overrides = TraceOverrides(
        baseline=baseline_level,
        plateau=plateau_level,
        lysis_time=triton_time,
        schedule=schedule,
        pulse_start=pulse_start,
    )

    traces = read_traces(
        read_trace_tables(data, reading, time_header=time),
        RoleOverrides.from_options(time=time, target=target, id=id, ignore=ignore),
        power,
    )
    lysed_traces = None
    if triton is not None:
        lysis_tables = [(label, _ensure_time_column(table, time)) for label, table in read_trace_tables(triton, {})]
        lysed_traces = read_traces(lysis_tables, RoleOverrides.from_options(time=time, id=id))
    if layout is not None:
        traces = _join_layout(traces, layout)
    return outputs.write(normalize_fluorescence(traces, lysed_traces, overrides))


def _ensure_time_column(table: RawTable, time_header: str | None) -> RawTable:
    """Return `table`, with row numbers as times if it has none: readings of a plateau need no times."""
    has_times = table.find_header(time_header) if time_header else find_time_headers(table, RoleOverrides())
    if has_times:
        return table
    if table.declared_time_unit is not None:
        raise EluteError(f"{table.name} has no time column. Remove time_unit from its FileSource.")
    return table.with_column(time_header or "Time", np.arange(len(table.frame), dtype=float), prepend=True)


def _join_layout(traces: Traces, layout: TableSource) -> Traces:
    """Add the columns of `layout` to the runs of `traces`, matching its first column to the runs' labels."""
    table = read_raw_tables(layout)[0]
    columns = ColumnParser(table)
    key_header, *value_headers = table.headers
    keys = columns.parse_categories(key_header).str.casefold()
    if not keys.is_unique:
        raise EluteError(f"{table.name} lists a run twice in '{key_header}'. Give each one row.")
    values_by_header = {
        header: columns.parse_numbers(header) if columns.is_numeric(header) else columns.parse_categories(header)
        for header in value_headers
    }
    layout_rows = pd.DataFrame(values_by_header).set_axis(keys)

    label_columns = [traces.run_labels[header].astype(str).str.casefold() for header in traces.run_labels]
    run_keys = max(label_columns, key=lambda labels: labels.isin(keys).sum())
    unlisted_runs = [
        name for name, is_listed in zip(traces.run_names, run_keys.isin(keys), strict=True) if not is_listed
    ]
    if unlisted_runs:
        raise EluteError(
            f"{table.name} has no row for {format_names(unlisted_runs, MAX_LISTED_RUNS)} in its first column. Add them."
        )
    matched_rows = layout_rows.reindex(run_keys).reset_index(drop=True)
    return replace(
        traces, run_labels=traces.run_labels.assign(**{header: matched_rows[header] for header in value_headers})
    )
