"""Cumulative release from the mass of drug that was released in each sampling interval."""

import re

import numpy as np
import pandas as pd

from elute.assay.cumulative_release import (
    add_plausibility_notes,
    build_cumulative_profiles,
    build_label_table,
    format_doses,
    select_samples,
)
from elute.assay.result import Release
from elute.assay.vessel import FULL_EXCHANGE_KEYWORDS, VesselSettings
from elute.core.exceptions import AmbiguousInputError, DataError, EluteError, Interpretation
from elute.core.typing import IntArray
from elute.core.units import MILLIGRAMS_PER_UNIT, find_unit
from elute.data.header_patterns import CUMULATIVE_AMOUNT_HEADER, AssayRole, has_percent_unit, is_interval_header
from elute.data.profiles import Profiles
from elute.data.schema import PERCENT_SCALE
from elute.reading.builders.assay import read_setting
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.targets import MAX_INTERVAL_SUM, is_mostly_decreasing

# A daily amount is a rate, which equals the amount per interval only with daily samples.
_RATE_PATTERN = re.compile(r"(?i)\b(?:per (?:day|hour|week|h|d)|daily|hourly|rate)\b")


def accumulate_amounts(
    columns: ColumnParser, samples: Profiles, row_indices: IntArray, vessel: VesselSettings
) -> Release:
    """Sum the amounts in `samples` along each curve, unless `vessel` says that nothing was withdrawn.

    Parameters
    ----------
    columns
        The table, which supplies settings that are columns and receives the notes.
    samples
        The amounts, arranged as curves, with a unit of mass or percent in their name.
    row_indices : ndarray of shape (sample_count,)
        Row of the table for each point of `samples`.
    vessel
        The dose, and whether the medium was exchanged.

    Raises
    ------
    EluteError
        If the amounts could be cumulative already, or that of an interval is missing.
    """
    samples, row_indices = select_samples(columns, samples, row_indices)
    header = samples.value_name
    unit_size = MILLIGRAMS_PER_UNIT[find_unit(header, MILLIGRAMS_PER_UNIT) or "mg"]
    amounts = np.where(samples.time > 0, samples.value * unit_size, 0.0)
    is_per_interval = _is_per_interval(columns, samples, row_indices, vessel)
    if is_per_interval:
        if np.isnan(amounts).any():
            location = columns.table.format_cell_address(int(row_indices[np.isnan(amounts).argmax()]), header)
            raise DataError(f"{location} has no amount, so the later sums are unknown. Fill it in.", location=location)
        amounts = pd.Series(amounts).groupby(samples.curve_index).cumsum().to_numpy()
    is_percent = has_percent_unit(header)
    if is_percent and (vessel.dose is not None or np.nanmax(amounts) > MAX_INTERVAL_SUM * PERCENT_SCALE):
        raise EluteError(
            f"'{header}' holds percentages, which need no `dose` and cannot add up to more than the dose. If they are "
            "cumulative, say so in the header and use `elute.fit`."
        )
    doses = None if is_percent else read_setting(columns, AssayRole.DOSE, vessel.dose, row_indices, samples.curve_index)
    profiles = build_cumulative_profiles(samples, amounts, np.array(PERCENT_SCALE) if is_percent else doses)
    add_plausibility_notes(columns, profiles, has_dose=is_percent or doses is not None)

    table = build_label_table(samples)
    table[samples.time_name] = samples.time
    if is_per_interval:
        table["Amount in interval (%)" if is_percent else "Amount in interval (mg)"] = samples.value * unit_size
    if doses is not None:
        table[CUMULATIVE_AMOUNT_HEADER] = amounts
    table[profiles.value_name] = profiles.value
    table["Flag"] = ""
    if samples.is_simulated:
        table["Simulated"] = "yes"
    return Release(
        table=table,
        profiles=profiles,
        calibration=None,
        sink=None,
        settings={
            "Amounts": "per interval, summed" if is_per_interval else "cumulative",
            "Dose (100%)": format_doses(doses),
        },
        source=samples.source,
        is_simulated=samples.is_simulated,
        notes=(*columns.table.notes, *columns.notes),
    )


def _is_per_interval(columns: ColumnParser, samples: Profiles, row_indices: IntArray, vessel: VesselSettings) -> bool:
    """Return whether `samples` are amounts per interval, by `vessel`, by their header or because they decrease."""
    header = samples.value_name
    if str(vessel.withdrawn).casefold() in FULL_EXCHANGE_KEYWORDS:
        return True
    withdrawn_volumes = read_setting(columns, AssayRole.WITHDRAWN, vessel.withdrawn, row_indices, samples.curve_index)
    if withdrawn_volumes is not None:
        if not withdrawn_volumes.any():
            return False
        volumes = read_setting(columns, AssayRole.VOLUME, vessel.volume, row_indices, samples.curve_index)
        if volumes is not None and np.allclose(volumes, withdrawn_volumes):
            return True
        raise EluteError(
            f"'{header}' holds amounts, but the correction for partial sampling needs concentrations. "
            "If each is the amount released in its interval, give `withdrawn='all'`."
        )
    text = f"{header} {columns.table.title}"
    if _RATE_PATTERN.search(text):
        raise EluteError(
            f"'{header}' may be a rate. If each value is the amount released in its whole interval, give "
            "`withdrawn='all'`."
        )
    if is_interval_header(text) or is_mostly_decreasing(samples.value, samples.time, samples.curve_index):
        return True
    location = columns.table.format_cell_address(int(row_indices[0]), header)
    raise AmbiguousInputError(
        f"The amounts from {location} on could be per interval or cumulative.",
        location=location,
        interpretations=[
            Interpretation(description="the amount released in each interval", options={"withdrawn": "all"}),
            Interpretation(description="amounts that are cumulative already", options={"withdrawn": "0"}),
        ],
    )
