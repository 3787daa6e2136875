"""Recognition of tables that hold fluorescence traces or pulsed release."""

import re

import numpy as np

from elute.core.units import find_time_unit
from elute.data.header_patterns import AssayRole, ColumnKind, classify_assay_header, classify_header, normalize_header
from elute.data.traces import Traces
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import RoleOverrides

# Heuristic: beside runs with fewer points, a power is a setting of the process, as in sonication.
MIN_DENSE_POINT_COUNT = 60
# A plate has at most 384 wells. A wider table holds spectra.
MAX_TRACE_COLUMN_COUNT = 400
# Heuristic: a recording starts within this many sampling intervals of time zero, unlike a spectral axis.
MAX_START_INTERVAL_COUNT = 3
# Heuristic: raw fluorescence starts above this fraction of its maximum, whereas release starts near zero.
MIN_INITIAL_FLUORESCENCE_FRACTION = 0.1

_POWER_PATTERN = re.compile(
    r"(?:(?:us|ultrasound|laser|light|acoustic) )?(?:power(?: density)?|irradiance)(?: m?w(?: cm\w?)?)?"
)
_POWER_DENSITY_UNIT_PATTERN = re.compile(r"(?i)W ?/ ?cm")
_NON_RUN_PATTERN = re.compile(r"(?:.* )?(?:mean|average|avg|ave|median|min|max|temp|temperature)(?: .*)?")
_FLUORESCENCE_PATTERN = re.compile(r"(?i)intensity|fluor|counts|\brfu")
_INSTRUMENT_UNIT_PATTERN = re.compile(r"(?i)a\.u\.|counts")


def find_power_header(table: RawTable, power_name: str | None) -> str | None:
    """Return the header of `table` that `power_name` names or, if that is None, the first that names a power."""
    if power_name is not None:
        return table.require_header(power_name, "for `power`")
    for header in table.headers:
        if _POWER_PATTERN.fullmatch(normalize_header(header)) or _POWER_DENSITY_UNIT_PATTERN.search(header):
            return header
    return None


def find_time_headers(table: RawTable, overrides: RoleOverrides) -> list[str]:
    """Return the time column that `overrides` names, or else every time column of `table`."""
    overrides = overrides.with_file_roles(table)
    if overrides.time:
        return [table.require_header(overrides.time[0], "for `time`")]
    time_headers = []
    for header in table.headers:
        _, lower = table.header_parts.get(header, ("", header))
        # Fluorimeters export their axes as "X" and "Y".
        if ColumnKind.TIME in (classify_header(header), classify_header(lower)) or header.casefold() == "x":
            time_headers.append(header)
    return time_headers


def get_quantity_header(table: RawTable, header: str) -> str:
    """Return the lower row of `header` in `table` if it names the quantity below a sample's name, or else `header`."""
    _, lower = table.header_parts.get(header, ("", header))
    is_quantity = (
        classify_header(lower) in (ColumnKind.TIME, ColumnKind.RELEASE)
        or classify_assay_header(lower) is AssayRole.READING
    )
    return lower if is_quantity and find_time_unit(lower) == find_time_unit(header) else header


def is_non_run_name(name: str) -> bool:
    """Return whether `name` labels a summary of runs, or a condition such as the temperature, and not a run."""
    is_summary = _NON_RUN_PATTERN.fullmatch(normalize_header(name)) is not None
    return is_summary or name.startswith("T°") or classify_header(name) is ColumnKind.CONDITION


def is_pulsed_table(table: RawTable, overrides: RoleOverrides, min_point_count: int = MIN_DENSE_POINT_COUNT) -> bool:
    """Return whether `table` has runs of `min_point_count` points, and a power that `overrides` gives no other role."""
    power_header = find_power_header(table, None)
    if not power_header:
        return False
    if any(table.find_header(name) == power_header for name in (*overrides.descriptor, *overrides.ignore)):
        return False
    time_headers = find_time_headers(table, overrides)
    if not time_headers:
        return False
    times = ColumnParser(table).coerce_to_numeric(time_headers[0])
    run_count = 1 + int((np.diff(times) < 0).sum())
    return len(np.unique(times)) >= min_point_count and len(times) / run_count >= min_point_count


def is_possible_trace_table(table: RawTable, overrides: RoleOverrides) -> bool:
    """Return whether `table` may hold traces, by a test that is cheaper than reading its runs with `overrides`."""
    if is_pulsed_table(table, overrides):
        return True
    if len(table.headers) > MAX_TRACE_COLUMN_COUNT or not find_time_headers(table, overrides):
        return False
    return not any(classify_header(header) is ColumnKind.RELEASE for header in table.headers)


def is_fluorescence(traces: Traces) -> bool:
    """Return whether `traces` are raw fluorescence: by their header, or as dense runs that start well above zero."""
    if _FLUORESCENCE_PATTERN.search(traces.value_name):
        median_point_count = np.median(np.diff(traces.run_offsets))
        return bool(median_point_count >= MIN_DENSE_POINT_COUNT or _INSTRUMENT_UNIT_PATTERN.search(traces.value_name))
    times, _ = traces.get_run(0)
    if len(times) < MIN_DENSE_POINT_COUNT or traces.is_release:
        return False
    starts_at_time_zero = times[0] <= MAX_START_INTERVAL_COUNT * np.median(np.diff(times))
    return bool(starts_at_time_zero and traces.value[0] > MIN_INITIAL_FLUORESCENCE_FRACTION * traces.robust_maximum)
