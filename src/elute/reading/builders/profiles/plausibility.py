"""Checks that a column is cumulative release: by the units that describe it, and by the order of its readings."""

import re

import numpy as np

from elute.core.exceptions import DataError, EluteError
from elute.core.typing import FloatArray, IntArray
from elute.core.units import TIME_UNIT_PATTERN
from elute.data.header_patterns import has_percent_unit
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import has_signal_unit

# Heuristic: a larger decrease between consecutive readings, as a fraction of the dose, suggests an entry error.
MAX_DECREASE_FRACTION = 0.2
# Heuristic: a decrease within this fraction of the dose is assay noise.
MAX_NOISE_FRACTION = 0.02

# "%/day", "µg/cm²/h", "mg h-1" or "release per day". "Release rate (%)" often denotes cumulative release.
_RATE_PATTERN = re.compile(
    rf"(?i)(?<![\d.])(?<!\d )(?:%|(?<![a-z])(?:[mnuµμ]|mc)(?:g|mol)|cm\^?[2²]|released?(?= per))"
    rf"(?:(?: ?/ ?| per )(?:{TIME_UNIT_PATTERN})(?![a-z/])|[ ·](?:{TIME_UNIT_PATTERN})\^?[-−⁻][1¹])"
)


def list_descriptions(columns: ColumnParser, header: str) -> list[str]:
    """Return the source headers of the column `header` and, unless they are cumulative, the lines of the title."""
    _, source_headers = columns.table.factorize_source_headers(header)
    title = columns.table.title
    if any("cum" in text.casefold() for text in [title, *source_headers]):
        return list(source_headers)
    # A line that ends in a number is a setting or a result, such as "Flux (µg/h): 12".
    return [*source_headers, *(line for line in title.splitlines() if not re.search(r"[ :=]\d[\d.,]*$|\d ?%/", line))]


def reject_rates_and_signals(columns: ColumnParser, descriptions: list[str], *, has_full_scale: bool) -> None:
    """Raise `EluteError` if one of `descriptions` states a rate or, without `has_full_scale`, a detector's unit."""
    for text in descriptions:
        if _RATE_PATTERN.search(text):
            raise EluteError(
                f"'{text}' in {columns.table.name} is a rate, not cumulative release. Multiply each rate by its "
                "interval, and add up the products."
            )
        if has_signal_unit(text) and not has_percent_unit(text) and not has_full_scale:
            raise EluteError(
                f"'{text}' in {columns.table.name} is a detector's signal, not a percentage. Give the signal that is "
                "100% with `dose`, or convert it with `elute.release`."
            )


def reject_restarting_times(
    columns: ColumnParser, time_header: str, fractions: FloatArray, times: FloatArray, curve_index: IntArray
) -> None:
    """Raise `DataError` if `times` restart in a curve whose `fractions` continue to rise, as when minutes become hours.

    The arrays have one entry for each row of `columns`.
    """
    rows = np.flatnonzero(~np.isnan(fractions) & (times > 0))
    rows = rows[np.argsort(curve_index[rows], kind="stable")]
    is_same_curve = np.diff(curve_index[rows]) == 0
    is_restart = is_same_curve & (np.diff(times[rows]) < 0)
    if not is_restart.any():
        return
    step_curves = curve_index[rows[1:]]
    is_decrease = is_same_curve & (np.diff(fractions[rows]) < -MAX_NOISE_FRACTION)
    is_restart &= (np.bincount(step_curves, is_restart) == 1)[step_curves]
    is_restart &= (np.bincount(step_curves, is_decrease) == 0)[step_curves]
    for index in np.flatnonzero(is_restart):
        row_index = int(rows[index + 1])
        earlier_rows = rows[: index + 1][curve_index[rows[: index + 1]] == curve_index[row_index]]
        later_time_rows = earlier_rows[times[earlier_rows] > times[row_index]]
        if fractions[row_index] - fractions[later_time_rows].min() > MAX_DECREASE_FRACTION:
            location = columns.table.format_cell_address(row_index, time_header)
            raise DataError(
                f"{location} goes back to {times[row_index]:g}, while the release continues to rise. If the unit "
                "changes there, write it in each cell, as in '45 min' and '2 h'. Otherwise correct the time.",
                location=location,
            )


def warn_on_decreases(
    columns: ColumnParser, header: str, fractions: FloatArray, curve_index: IntArray, row_indices: IntArray
) -> None:
    """Add a note on the first large decrease in `fractions`, which come from `row_indices` of the column `header`."""
    is_decrease = (np.diff(fractions) < -MAX_DECREASE_FRACTION) & (np.diff(curve_index) == 0)
    if not is_decrease.any():
        return
    index = is_decrease.argmax() + 1
    address = columns.table.format_cell_address(int(row_indices[index]), header)
    percentage_points = 100 * (fractions[index - 1] - fractions[index])
    columns.add_note(
        f"{address} is {percentage_points:.0f} points below the reading before it ({is_decrease.sum()} such in all). "
        "It was used; check both for an entry error."
    )
