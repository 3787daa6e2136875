"""Splitting of one table of traces into runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elute.core.exceptions import DataError
from elute.core.grouping import factorize_rows, factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.header_patterns import classify_header
from elute.reading.builders.traces.columns import LABEL_KINDS, TraceColumns
from elute.reading.builders.traces.detection import get_quantity_header
from elute.reading.layout.raw_table import RawTable

RUN_HEADER = "Run"

# Heuristic: if more than this fraction of the rows repeat the time above, the rows of several runs alternate.
MIN_INTERLEAVED_FRACTION = 0.3
# Heuristic: a step back by more than this fraction of the time span starts a new run; a smaller one is jitter.
MIN_RESTART_FRACTION = 0.05
# Heuristic: with fewer rows than this for each restart, the rows are shuffled, and not repeated runs.
MIN_ROWS_PER_RESTART = 10

_IS_ON_BY_TEXT = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One recording.

    Attributes
    ----------
    labels
        The values that identify and describe the run, by header.
    time, value
        The points in time order, of shape (point_count,).
    pulses
        Start and end times of the pulses, of shape (pulse_count, 2); None if the table does not record them.
    """

    labels: dict[str, object]
    time: FloatArray
    value: FloatArray
    pulses: FloatArray | None


class _RunRows(NamedTuple):
    """The rows of a run in time order, and its one-based number among the runs with the same labels."""

    row_indices: IntArray
    repeat_number: int


def extract_runs(columns: TraceColumns) -> list[Run]:
    """Return the runs in `columns`: one for each signal column, combination of labels and restart of the time."""
    table = columns.table
    values_by_label = {header: _read_labels(columns, header) for header in columns.label_headers}
    label_codes = factorize_rows([pd.factorize(values)[0] for values in values_by_label.values()], len(table.frame))
    power = None if columns.power_header is None else columns.parser.parse_numbers(columns.power_header)
    is_on = _read_pulse_state(columns)
    if power is not None:
        power = pd.Series(power).ffill().to_numpy()
        _reject_first_row(table, ~(power >= 0), str(columns.power_header), "needs a power of zero or more.")
        if not _is_power_switched(columns, power, label_codes):
            label_codes = factorize_rows([label_codes, power], len(label_codes))
        elif is_on is None:
            is_on = power > 0

    run_header = table.get_unique_header(RUN_HEADER) if RUN_HEADER in values_by_label else RUN_HEADER
    has_several_signals = len(columns.signal_headers) > 1
    runs = []
    for header in columns.signal_headers:
        time_header = _find_preceding_time_header(columns, header)
        times = columns.parser.parse_numbers(time_header)
        values = columns.parser.parse_numbers(header, allow_annotations=True)
        has_value = ~np.isnan(values)
        _reject_first_row(
            table, np.isnan(times) & has_value, time_header, "is empty, but its row has a reading. Add its time."
        )
        for rows, repeat_number in _split_rows(label_codes, times, has_value):
            labels: dict[str, object] = {name: column[rows[0]] for name, column in values_by_label.items()}
            if power is not None:
                labels[str(columns.power_header)] = _get_run_power(columns, power, rows)
            name_parts = [_get_signal_name(columns, header, time_header)] if has_several_signals else []
            if repeat_number > 1:
                name_parts.append(f"#{repeat_number}")
            if name_parts or not values_by_label:
                labels[run_header] = " ".join(name_parts) or "#1"
            pulses = None if is_on is None else _find_pulse_times(times[rows], is_on[rows])
            runs.append(Run(labels=labels, time=times[rows], value=values[rows], pulses=pulses))
    return runs


def _reject_first_row(table: RawTable, is_invalid: BoolArray, header: str, problem: str) -> None:
    """Raise `DataError` for the first row of the column `header` that `is_invalid`. `problem` follows its address."""
    if is_invalid.any():
        location = table.format_cell_address(int(is_invalid.argmax()), header)
        raise DataError(f"{location} {problem}", location=location)


def _read_labels(columns: TraceColumns, header: str) -> NDArray[np.generic]:
    """Return each row's value under `header`. A label may be written only on the first row of its run."""
    parser = columns.parser
    if classify_header(header) in LABEL_KINDS or not parser.is_numeric(header):
        labels = parser.parse_categories(header)
    else:
        labels = pd.Series(parser.parse_numbers(header, is_descriptor=True))
    if labels.isna().any():
        labels = labels.groupby(columns.is_time_restart.cumsum()).ffill()
    return labels.to_numpy()


def _read_pulse_state(columns: TraceColumns) -> BoolArray | None:
    """Return for each row whether the source is on, or None if `columns` has no state column."""
    header = columns.state_header
    if header is None:
        return None
    if columns.parser.is_numeric(header):
        return np.nan_to_num(columns.parser.parse_numbers(header)) > 0
    codes, texts = columns.parser.factorize_column(header)
    invalid_codes = [code for code, text in enumerate(texts) if text.casefold() not in _IS_ON_BY_TEXT]
    _reject_first_row(columns.table, np.isin(codes, invalid_codes), header, "must be on or off.")
    # The code -1 of a missing value selects the appended False.
    return np.array([*(_IS_ON_BY_TEXT[text.casefold()] for text in texts), False])[codes]


def _is_power_switched(columns: TraceColumns, power: FloatArray, label_codes: IntArray) -> bool:
    """Return whether `power` alternates with zero within a run, so that it records pulses and does not label runs."""
    is_within_run = ~columns.is_time_restart[1:] & (np.diff(label_codes) == 0)
    if not (np.diff(power == 0) & is_within_run).any():
        return False
    times = columns.parser.coerce_to_numeric(columns.time_headers[0])
    return bool(np.mean(np.diff(times) == 0) <= MIN_INTERLEAVED_FRACTION)


def _find_preceding_time_header(columns: TraceColumns, signal_header: str) -> str:
    """Return the nearest time column to the left of `signal_header`, or else the first."""
    headers = columns.table.headers
    signal_index = headers.index(signal_header)
    preceding_headers = [header for header in columns.time_headers if headers.index(header) < signal_index]
    return max(preceding_headers, key=headers.index, default=columns.time_headers[0])


def _get_run_power(columns: TraceColumns, power: FloatArray, row_indices: IntArray) -> float:
    """Return the one non-zero `power` of the run at `row_indices`, or 0. Raise `DataError` if there are several."""
    run_power = power[row_indices]
    is_other_power = (run_power > 0) & (run_power != run_power.max())
    if is_other_power.any():
        row_index = int(row_indices[is_other_power.argmax()])
        location = columns.table.format_cell_address(row_index, str(columns.power_header))
        raise DataError(
            f"{location} changes the power within a run. Keep one power for each run, or 0 while it is off.",
            location=location,
        )
    return float(run_power.max())


def _get_signal_name(columns: TraceColumns, signal_header: str, time_header: str) -> str:
    """Return the sample's name above `signal_header` or its `time_header`, or else `signal_header`."""
    table = columns.table
    signal_upper, _ = table.header_parts.get(signal_header, ("", ""))
    time_upper, _ = table.header_parts.get(time_header, ("", ""))
    upper = signal_upper or time_upper
    if upper and (get_quantity_header(table, signal_header) != signal_header or len(columns.time_headers) > 1):
        return upper
    return signal_header


def _split_rows(label_codes: IntArray, times: FloatArray, has_value: BoolArray) -> Iterator[_RunRows]:
    """Split the rows where `has_value` into runs, by `label_codes` and by the restarts of `times`."""
    sorted_rows = np.argsort(label_codes, kind="stable")
    sorted_rows = sorted_rows[has_value[sorted_rows]]
    if not len(sorted_rows):
        return
    for rows in np.split(sorted_rows, find_first_rows(factorize_sorted(label_codes[sorted_rows]))[1:]):
        restart_indices = 1 + np.flatnonzero(np.diff(times[rows]) < -MIN_RESTART_FRACTION * np.ptp(times[rows]))
        is_shuffled = len(restart_indices) > len(rows) / MIN_ROWS_PER_RESTART
        for repeat_number, run_rows in enumerate([rows] if is_shuffled else np.split(rows, restart_indices), 1):
            time_order = np.argsort(times[run_rows], kind="stable")
            yield _RunRows(row_indices=run_rows[time_order], repeat_number=repeat_number)


def _find_pulse_times(times: FloatArray, is_on: BoolArray) -> FloatArray:
    """Return the start and end among `times` of each stretch where `is_on`, of shape (pulse_count, 2)."""
    change_indices = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
    # A pulse that lasts to the end of the run ends one sampling interval later.
    time_after_end = 2 * times[-1] - times[max(len(times) - 2, 0)]
    return np.r_[times, time_after_end][change_indices].reshape(-1, 2)
