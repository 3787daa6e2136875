"""Interpretation of a column as cumulative release: its scale, its direction and its implausible readings."""

from dataclasses import replace

import numpy as np

from elute.core.exceptions import DataError, EluteError
from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import (
    CUMULATIVE_AMOUNT_HEADER,
    ColumnKind,
    classify_header,
    is_interval_header,
    is_remaining_header,
)
from elute.data.profiles import Profiles
from elute.reading.builders.long_table import has_file_dose
from elute.reading.builders.profiles.columns import find_time_column, require_release_column
from elute.reading.builders.profiles.curves import arrange_curves
from elute.reading.builders.profiles.loading import CurveData, CurveOptions, open_curve_table
from elute.reading.builders.profiles.plausibility import (
    list_descriptions,
    reject_rates_and_signals,
    reject_restarting_times,
    warn_on_decreases,
)
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.value_units import find_header_unit, is_concentration_unit, is_labeled_as_release
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.schema.scales import convert_mixed_scales, parse_dose, validate_single_scale
from elute.reading.schema.targets import (
    infer_fractional_target,
    is_non_cumulative,
    mask_late_nondetects,
)

PERCENT_RELEASE_HEADER = "Release (%)"
UNLABELED_FRACTION_ASSUMPTION = "The readings have no label or unit, and are assumed to be fractions released (0 to 1)."
# Heuristic: a reading at time zero within this fraction of the dose is assay noise.
MAX_INITIAL_FRACTION = 0.02


def read_profiles(source: CurveData, options: CurveOptions, dose: float | str | None = None) -> Profiles:
    """Read the cumulative release in `source` with `options`. `dose` is the amount that is 100%, for amounts."""
    table = open_curve_table(source, options, dose)
    return build_release_profiles(
        table.columns, table.overrides, table.options, None if has_file_dose(source) else dose
    )


def build_release_profiles(
    columns: ColumnParser, overrides: RoleOverrides, options: CurveOptions, dose: float | str | None
) -> Profiles:
    """Build the profiles of cumulative release in `columns`. See `arrange_curves` and `read_profiles` for the rest."""
    time_header = find_time_column(columns, overrides)
    header = require_release_column(columns, overrides, time_header)
    profiles, row_indices = arrange_curves(columns, overrides, options, time_header, header)

    # The checks report cell addresses, so they need arrays in the order of the table's rows.
    row_count = len(columns.table.frame)
    values = np.full(row_count, np.nan)
    values[row_indices] = profiles.value
    curve_index = np.zeros(row_count, int)
    curve_index[row_indices] = profiles.curve_index
    times = np.zeros(row_count)
    times[row_indices] = profiles.time

    if dose is not None and columns.table.declared_scale is not None:
        raise EluteError("`dose` is for amounts, and `scale` for percentages or fractions. Give only one.")
    _reject_concentrations(columns, header)
    descriptions = list_descriptions(columns, header)
    reject_rates_and_signals(
        columns, descriptions, has_full_scale=dose is not None or bool(columns.table.declared_scale)
    )
    if not overrides.target and not options.get("exclude"):
        _reject_curves_in_other_units(columns, header, row_indices)
    values = convert_mixed_scales(columns, header, values, curve_index)
    full_scale = parse_dose(header, dose) or _infer_full_scale(columns, header, values, curve_index)
    is_inferred = dose is None and columns.table.declared_scale is None
    if is_inferred and full_scale == 1 and not is_labeled_as_release(columns.table, header):
        profiles = replace(profiles, assumption=UNLABELED_FRACTION_ASSUMPTION)
        columns.add_note(
            f"{UNLABELED_FRACTION_ASSUMPTION} If they are absorbances or concentrations, `elute.release` converts "
            "them. Otherwise `scale` states their scale."
        )
    values = convert_to_released(header, values, full_scale)
    if is_remaining_header(header):
        columns.add_note(f"'{header}' is what remains, so release was taken as {full_scale:g} less that.")
        profiles = replace(profiles, value_name=PERCENT_RELEASE_HEADER if full_scale == 100 else "Release")
    values = mask_late_nondetects(columns, header, values, curve_index, times)

    table_name = columns.table.name
    location = f"{table_name}, column '{header}'"
    if np.isnan(values[times > 0]).all():
        message = f"{table_name} has no reading after time zero. Check '{time_header}' and '{header}'."
        raise DataError(message, location=location)
    interval_text = next(filter(is_interval_header, descriptions), None)
    if interval_text and is_non_cumulative(interval_text, values, times, curve_index, full_scale):
        raise DataError(
            f"'{interval_text}' in {table_name} is the release in each interval, not cumulative release. "
            "`elute.release` adds it up.",
            location=location,
        )
    reject_restarting_times(columns, time_header, values / full_scale, times, curve_index)
    if is_non_cumulative(header, values, times, curve_index, full_scale):
        raise DataError(
            f"'{header}' in {table_name} falls with time, but cumulative release rises. If it is what remains, "
            "say 'remaining' in its header or title. If it is the amount in each sample, `elute.release` adds it up. "
            "If the drug precipitates, add a reading of 0 at time zero and write 'dissolved' in the header.",
            location=location,
        )
    if (np.abs(values[times == 0]) > MAX_INITIAL_FRACTION * full_scale).any():
        columns.add_note("Some readings at time zero are not zero. Like all readings at time zero, they were not used.")

    sorted_values = values[row_indices]
    warn_on_decreases(columns, header, sorted_values / full_scale, profiles.curve_index, row_indices)
    missing_count = int(np.isnan(sorted_values).sum())
    if missing_count:
        columns.add_note(
            f"{missing_count} of {len(row_indices)} readings are missing; the rest of their curves were used."
        )
    return replace(profiles, value=sorted_values, dose=full_scale, notes=(*columns.table.notes, *columns.notes))


def convert_to_released(header: str, values: FloatArray, full_scale: float) -> FloatArray:
    """Return `values` as release: subtracted from `full_scale` if `header` names the drug that remains."""
    return full_scale - values if is_remaining_header(header) else values


def _reject_concentrations(columns: ColumnParser, header: str) -> None:
    """Raise `EluteError` if `header` states a unit of concentration."""
    unit = find_header_unit(header)
    if unit is not None and is_concentration_unit(unit):
        raise EluteError(
            f"'{header}' in {columns.table.name} holds concentrations, not cumulative release. `elute.release` "
            "calculates that from the volume of the medium and the dose."
        )


def _reject_curves_in_other_units(columns: ColumnParser, header: str, row_indices: IntArray) -> None:
    """Raise `DataError` if a wide table has a curve outside `row_indices`, since its unit is not that of `header`."""
    table = columns.table
    for other_header in sorted(table.generated_headers - {header}):
        if classify_header(other_header) is not ColumnKind.RELEASE:
            continue
        is_omitted = ~np.isnan(columns.coerce_to_numeric(other_header))
        is_omitted[row_indices] = False
        if is_omitted.any():
            location = table.format_cell_address(int(is_omitted.argmax()), other_header)
            raise DataError(
                f"{location} holds '{other_header}', but other curves hold '{header}'. Convert them to one unit, "
                "or leave some columns out with `ignore`.",
                location=location,
            )


def _infer_full_scale(columns: ColumnParser, header: str, values: FloatArray, curve_index: IntArray) -> float:
    """Return 1 if `values` are fractions and 100 if they are percentages. Raise `EluteError` for amounts."""
    table = columns.table
    if header == PERCENT_RELEASE_HEADER and CUMULATIVE_AMOUNT_HEADER in table.headers:
        return 100.0  # `elute.release` wrote the table, so even very small values are percentages.
    target = infer_fractional_target(columns, header, values, True)
    if target.upper_bound is None:
        raise EluteError(
            f"'{header}' in {table.name} holds amounts, not percentages. Give the amount that is 100% with `dose`."
        )
    if not table.is_unambiguous_percent(header):
        validate_single_scale(columns, target, values, curve_index)
    return target.upper_bound
