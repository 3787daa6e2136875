"""Assignment of the columns of one table of traces to times, signals, labels, the power and the pulse state."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.typing import BoolArray
from elute.core.units import find_time_unit
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_percent_unit,
    normalize_header,
)
from elute.reading.builders.traces.detection import (
    MIN_DENSE_POINT_COUNT,
    find_power_header,
    get_quantity_header,
    is_non_run_name,
)
from elute.reading.builders.traces.times import convert_time_columns
from elute.reading.builders.traces.wells_in_rows import melt_well_rows
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import RoleOverrides

LABEL_KINDS = (*NAME_KINDS, ColumnKind.REPLICATE, ColumnKind.STUDY)

# Heuristic: a column that increases by 1 at least this many times, and never otherwise, counts the readings.
MIN_COUNTER_STEP_COUNT = 3
# Heuristic: a setting changes in fewer than this fraction of at least this many steps, unlike a noisy signal.
MAX_SETTING_CHANGE_FRACTION = 0.01
MIN_SETTING_STEP_COUNT = 10
# A mean can be detected only among at least two runs and itself.
MIN_COLUMNS_FOR_MEAN = 3
# Bounds the cost of detecting a mean.
MAX_ROWS_FOR_MEAN = 2_000
# Heuristic: unlike a noisy run, a mean is closer to the mean of all columns than this fraction of the median distance.
MAX_RELATIVE_MEAN_DISTANCE = 0.01

_PULSE_STATE_PATTERN = re.compile(r"(?:pulse|us|ultrasound|laser|light)(?: (?:on|state|on off|number))?|on|on off")


@dataclass(frozen=True, kw_only=True, eq=False)
class TraceColumns:
    """The roles of the columns of one table.

    Attributes
    ----------
    parser
        The table's columns.
    time_headers, signal_headers, label_headers
        Headers of the times, of the readings, and of the columns that identify or describe runs.
    power_header, state_header
        Headers of the power of the source and of its on/off state, or None.
    is_time_restart
        For each row, whether it is the first or has an earlier time than the row above.
    time_name, value_name
        Names of the time and the signal in the result.
    notes
        Messages for the user on the columns that were left out.
    """

    parser: ColumnParser
    time_headers: list[str]
    signal_headers: list[str]
    label_headers: list[str]
    power_header: str | None
    state_header: str | None
    is_time_restart: BoolArray
    time_name: str
    value_name: str
    notes: list[str]

    @property
    def table(self) -> RawTable:
        """The table that `parser` reads."""
        return self.parser.table


class _ColumnPartition(NamedTuple):
    label_headers: list[str]
    signal_headers: list[str]


def assign_trace_columns(table: RawTable, overrides: RoleOverrides, power_name: str | None) -> TraceColumns:
    """Assign the roles of the columns of `table`, apart from those that `overrides` and `power_name` set."""
    table = melt_well_rows(table)
    resolved_overrides = overrides.resolve_columns(table)
    table, time_headers = convert_time_columns(table, overrides)
    overrides = resolved_overrides

    parser = ColumnParser(table)
    power_header = find_power_header(table, power_name)
    free_headers = [
        header
        for header in table.headers
        if header not in (*time_headers, power_header, *overrides.ignore)
        and classify_header(header) is not ColumnKind.REMARK
    ]
    state_header = next((header for header in free_headers if _is_pulse_state_column(parser, header)), None)
    is_time_restart = np.r_[True, np.diff(parser.parse_numbers(time_headers[0])) < 0]
    label_headers, signal_headers = _partition_columns(
        parser, [header for header in free_headers if header != state_header], overrides, is_time_restart
    )

    skipped_headers = [] if overrides.target else _find_non_run_columns(parser, signal_headers)
    notes = []
    if skipped_headers:
        notes.append(f"Left out {format_names(skipped_headers)}: not a separate run. `target` includes it.")
    signal_headers = [header for header in signal_headers if header not in skipped_headers]
    release_headers = [header for header in signal_headers if classify_header(header) is ColumnKind.RELEASE]
    if overrides.target:
        signal_headers = list(overrides.target)
    elif release_headers and len(time_headers) == 1:
        signal_headers = release_headers
    if not signal_headers:
        raise EluteError(f"{table.name} has no column of readings that change over time. Name it with `target`.")
    return TraceColumns(
        parser=parser,
        time_headers=time_headers,
        signal_headers=signal_headers,
        label_headers=[header for header in label_headers if header not in signal_headers],
        power_header=power_header,
        state_header=state_header,
        is_time_restart=is_time_restart,
        time_name=_choose_time_name(table, time_headers[0]),
        value_name=_choose_value_name(table, signal_headers, has_release=bool(release_headers)),
        notes=notes,
    )


def _is_pulse_state_column(parser: ColumnParser, header: str) -> bool:
    """Return whether the column `header` says when the source is on. A constant such as 20 is a pulse length."""
    if not _PULSE_STATE_PATTERN.fullmatch(normalize_header(header)):
        return False
    values = parser.coerce_to_numeric(header)
    return not parser.is_numeric(header) or bool((np.nan_to_num(values) <= 1).any())


def _partition_columns(
    parser: ColumnParser, headers: list[str], overrides: RoleOverrides, is_time_restart: BoolArray
) -> _ColumnPartition:
    """Divide `headers` into labels and signals, omitting spreads, empty columns and counters of the readings."""
    assigned_labels = (*overrides.id, *overrides.group, *overrides.descriptor)
    partition = _ColumnPartition(label_headers=[], signal_headers=[])
    for header in headers:
        kind = classify_header(header)
        if kind is ColumnKind.SPREAD:
            continue
        if header in assigned_labels or not parser.has_measurements(header):
            _, distinct_texts = parser.factorize_column(header)
            if distinct_texts:
                partition.label_headers.append(header)
            continue
        values = parser.coerce_to_numeric(header)
        steps = np.diff(values)[~is_time_restart[1:]]
        if len(steps) >= MIN_COUNTER_STEP_COUNT and (steps == 1).all():
            continue
        is_integer_label = kind in LABEL_KINDS and not (values % 1).any()
        is_setting = (
            len(steps) >= MIN_SETTING_STEP_COUNT and np.mean(np.nan_to_num(steps) != 0) < MAX_SETTING_CHANGE_FRACTION
        )
        if is_integer_label or is_setting:
            partition.label_headers.append(header)
        else:
            partition.signal_headers.append(header)
    return partition


def _find_non_run_columns(parser: ColumnParser, signal_headers: list[str]) -> list[str]:
    """Return the temperatures and times among `signal_headers`, and the summaries, which would leak held-out runs."""
    condition_headers = [header for header in signal_headers if classify_header(header) is ColumnKind.CONDITION]
    non_run_headers = [
        header
        for header in signal_headers
        if classify_header(header) is ColumnKind.TIME
        or is_non_run_name(header)
        or is_non_run_name(parser.table.header_parts.get(header, ("", header))[1])
    ]
    if len(non_run_headers) == len(signal_headers):
        non_run_headers = condition_headers
    other_headers = [header for header in signal_headers if header not in non_run_headers]
    if len(other_headers) < MIN_COLUMNS_FOR_MEAN or len(parser.table.frame) < MIN_DENSE_POINT_COUNT:
        return non_run_headers
    values = np.array([parser.coerce_to_numeric(header)[:MAX_ROWS_FOR_MEAN] for header in other_headers])
    distances = np.nan_to_num(np.abs(values - values.mean(axis=0))).mean(axis=1)
    is_mean = distances < MAX_RELATIVE_MEAN_DISTANCE * np.median(distances)
    return non_run_headers + [other_headers[index] for index in np.flatnonzero(is_mean)]


def _choose_time_name(table: RawTable, time_header: str) -> str:
    """Return the name of the times under `time_header`, with the declared unit of `table` if it states none."""
    name = "Time" if time_header.casefold() == "x" else get_quantity_header(table, time_header)
    if table.declared_time_unit and not find_time_unit(name):
        return f"{name} ({table.declared_time_unit})"
    return name


def _choose_value_name(table: RawTable, signal_headers: list[str], *, has_release: bool) -> str:
    """Return the quantity that `signal_headers` share, or else a generic name that depends on `has_release`."""
    quantities = {get_quantity_header(table, header) for header in signal_headers}
    name = min(quantities)
    is_shared_quantity = len(quantities) == 1 and (
        has_release or classify_assay_header(name) is AssayRole.READING or len(signal_headers) == 1
    )
    if not is_shared_quantity:
        name = "Release" if has_release else "Signal"
    if all(map(has_percent_unit, signal_headers)) and not has_percent_unit(name):
        return "Release (%)"
    return name
