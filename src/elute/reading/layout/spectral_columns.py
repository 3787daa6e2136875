"""Detection of spectra in the columns of a table of results.

Numbered columns can be sampling times as well as spectral positions. The thresholds are heuristics that separate them.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import IntArray
from elute.core.units import find_time_unit
from elute.data.header_patterns import NAME_KINDS, POST_MANUFACTURE_KINDS, ColumnKind, classify_header
from elute.data.spectra import MIN_SPECTRUM_POINTS, SPECTRUM_COLUMN, Spectrum, parse_ordinate
from elute.reading.layout.header_rows import MIN_SPECTRAL_AXIS_LENGTH
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser, parse_number_block
from elute.reading.parsing.spectral_headers import PLAIN_NUMBER_STYLE, parse_spectral_header

# Numbered columns that start below this position are times, unless there are at least the following number of them.
LOW_AXIS_START = 50
MIN_LOW_AXIS_COLUMNS = 200
# A step between headers of more than this multiple of the median step ends an axis.
MAX_STEP_RATIO = 2.5

# The test for release curves looks at this many rows and columns.
CURVE_TEST_ROW_COUNT = 20
CURVE_TEST_COLUMN_COUNT = 30
# A release curve starts below this fraction of its maximum,
MAX_CURVE_START_FRACTION = 0.6
# never falls by more than this fraction of its maximum,
MAX_CURVE_DECREASE_FRACTION = 0.1
# and stays below this percentage, even with assay error.
MAX_RELEASE_PERCENT = 150

# The style of a header with a spectral unit, or with a prefix such as "X", "Abs_" or "wavenumber ".
_SPECTRAL_STYLE_PATTERN = re.compile(r".*\|.+|(?:x|a|abs\w*|od|w[ln]?|wave\w*|nm|cm|nir|ir|uv|raman|band)[_ .]*\|")
# Beside such a column, numbered columns are its predictors.
_RESULT_KINDS = (ColumnKind.RELEASE, ColumnKind.LOADING, *POST_MANUFACTURE_KINDS)
# The header that is generated for a column without one.
_GENERATED_HEADER_PATTERN = re.compile("Column [A-Z]")


def collapse_spectral_columns(table: RawTable) -> RawTable:
    """Replace the columns of `table` that are headed by wavenumbers or wavelengths with one column of spectra.

    Returns `table` itself if it has no such columns.
    """
    if len(table.headers) <= MIN_SPECTRUM_POINTS:
        return table
    position_by_header = _find_axis_headers(table.headers)
    if not position_by_header or len(position_by_header) == len(table.headers):
        return table
    spectral_headers = list(position_by_header)
    axis = np.array(list(position_by_header.values()))
    other_columns = table.select_columns([header for header in table.headers if header not in position_by_header])
    if axis.min() < LOW_AXIS_START and (len(axis) < MIN_LOW_AXIS_COLUMNS or not _has_numeric_column(other_columns)):
        # If no other column could hold the results, then these columns do, at dense sampling times.
        return table
    if _is_numbered_curve_table(other_columns, spectral_headers[0]):
        return table
    first_header = parse_spectral_header(spectral_headers[0])
    is_plain_number = first_header is not None and first_header.style == PLAIN_NUMBER_STYLE
    if is_plain_number and _has_release_curves(table, spectral_headers):
        return table

    addresses = np.column_stack([table.addresses[header] for header in spectral_headers])
    intensities = parse_number_block(table, table.frame[spectral_headers].to_numpy(), addresses)
    ordinate = parse_ordinate(spectral_headers[0])
    spectra = [
        Spectrum(name="", axis=axis, intensity=row, ordinate=ordinate) if np.isfinite(row).any() else None
        for row in intensities
    ]
    collapsed_table = attach_spectra(other_columns, spectra, addresses[:, 0])
    return replace(collapsed_table, spectral_headers=tuple(spectral_headers)).with_notes(
        f"Read the {len(spectral_headers):,} columns from '{spectral_headers[0]}' to '{spectral_headers[-1]}' "
        "as a spectrum."
    )


def attach_spectra(table: RawTable, spectra: Sequence[Spectrum | None], addresses: IntArray) -> RawTable:
    """Add a column with the digests of `spectra` to `table`.

    `spectra` has one entry for each row, None if the row has no spectrum. `addresses` are their source addresses.
    """
    digests = np.array([spectrum.digest if spectrum else "" for spectrum in spectra], object)
    # In reverse order, so that the first of identical spectra supplies the name.
    spectrum_by_digest = {spectrum.digest: spectrum for spectrum in reversed(spectra) if spectrum}
    return replace(table.with_column(SPECTRUM_COLUMN, digests, addresses), spectra=spectrum_by_digest)


def is_possibly_spectra_only(table: RawTable) -> bool:
    """Return whether `table` could be a file of spectra rather than of results.

    That is a spectral map, whose other columns have no headers, or a long table without a recognized quantity.
    """
    if table.spectra:
        return all(header == SPECTRUM_COLUMN or _GENERATED_HEADER_PATTERN.fullmatch(header) for header in table.headers)
    has_no_known_quantity = all(classify_header(header) in (ColumnKind.OTHER, *NAME_KINDS) for header in table.headers)
    return has_no_known_quantity and len(table.frame) >= MIN_SPECTRAL_AXIS_LENGTH


def _find_axis_headers(headers: list[str]) -> dict[str, float]:
    """Return the position of each of `headers` that lies in a long, evenly spaced run of one style."""
    style_by_header = {}
    position_by_header = {}
    for header in headers:
        spectral_header = parse_spectral_header(header)
        if spectral_header is not None:
            style_by_header[header] = spectral_header.style
            position_by_header[header] = spectral_header.position

    axis_headers = []
    for style, group in groupby(headers, style_by_header.get):
        if style is not None:
            run = list(group)
            axis_headers += _select_evenly_spaced_headers(run, [position_by_header[header] for header in run])
    return {header: position_by_header[header] for header in axis_headers}


def _select_evenly_spaced_headers(headers: list[str], positions: list[float]) -> list[str]:
    """Return `headers` without those, such as a few sampling times, whose `positions` lie outside a long axis."""
    if len(headers) < MIN_SPECTRUM_POINTS:
        return []
    steps = np.diff(positions)
    median_step = np.median(steps)
    if median_step == 0:
        return []
    step_ratios = steps / median_step
    segments = np.split(np.array(headers), 1 + np.flatnonzero((step_ratios < 0) | (step_ratios > MAX_STEP_RATIO)))
    return [str(header) for segment in segments if len(segment) >= MIN_SPECTRUM_POINTS for header in segment]


def _is_numbered_curve_table(other_columns: RawTable, first_header: str) -> bool:
    """Return whether the numbered columns from `first_header` on are curves over the times in `other_columns`."""
    time_headers = [
        header
        for header in other_columns.headers
        if classify_header(header) is ColumnKind.TIME or find_time_unit(header)
    ]
    has_result_column = any(classify_header(header) in _RESULT_KINDS for header in other_columns.headers)
    spectral_header = parse_spectral_header(first_header)
    if not time_headers or has_result_column or spectral_header is None:
        return False
    if spectral_header.style == PLAIN_NUMBER_STYLE:
        return spectral_header.position == 1 and len(time_headers) == len(other_columns.headers)
    return _SPECTRAL_STYLE_PATTERN.fullmatch(spectral_header.style) is None


def _has_release_curves(table: RawTable, headers: list[str]) -> bool:
    """Return whether most rows of `table` rise across `headers` as cumulative release does, and spectra do not."""
    parser = ColumnParser(table.select_rows(np.arange(min(len(table.frame), CURVE_TEST_ROW_COUNT))))
    column_indices = select_evenly_spaced_indices(len(headers), CURVE_TEST_COLUMN_COUNT)
    # Shape (column_count, row_count), with 0 for a missing value.
    values = np.nan_to_num([parser.coerce_to_numeric(headers[index]) for index in column_indices])
    running_maxima = np.maximum.accumulate(values)
    row_maxima = running_maxima[-1]
    decreases = (running_maxima - values) * (values != 0)
    starts_low = values[0] < MAX_CURVE_START_FRACTION * row_maxima
    is_nearly_monotonic = (decreases <= MAX_CURVE_DECREASE_FRACTION * row_maxima).all(axis=0)
    is_curve = starts_low & is_nearly_monotonic
    return bool(2 * is_curve.sum() > len(is_curve) and row_maxima.max() <= MAX_RELEASE_PERCENT)


def _has_numeric_column(table: RawTable) -> bool:
    """Return whether `table` has a numeric column that is not an identifier."""
    parser = ColumnParser(table)
    return any(classify_header(header) not in NAME_KINDS and parser.is_numeric(header) for header in table.headers)
