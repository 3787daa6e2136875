"""Cumulative release from a table of samples taken over time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from elute.assay.blank_correction import find_blank_curves, subtract_blank_curves, validate_no_placebo
from elute.assay.concentration import ConcentrationConverter, Concentrations, add_range_notes
from elute.assay.result import Release, SinkCheck
from elute.assay.sampling_correction import compute_cumulative_amounts
from elute.assay.vessel import SampleVolumes, VesselSettings, read_sample_volumes
from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.notes import MinorNote
from elute.core.typing import FloatArray, IntArray
from elute.core.units import MG_PER_ML_PER_UNIT, parse_quantity
from elute.data.header_patterns import CUMULATIVE_AMOUNT_HEADER, AssayRole
from elute.data.profiles import Profiles
from elute.reading.builders.assay import AssaySetting, find_assay_column, read_setting
from elute.reading.builders.profiles import describe_repeated_time
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.targets import is_mostly_decreasing

# Heuristic: a peak outside this range more likely comes from a wrong dose, volume or unit than from assay error.
MIN_PLAUSIBLE_PEAK_PERCENT = 1.2
MAX_PLAUSIBLE_PEAK_PERCENT = 120.0


def compute_cumulative_release(
    columns: ColumnParser,
    samples: Profiles,
    row_indices: IntArray,
    converter: ConcentrationConverter,
    vessel: VesselSettings,
) -> Release:
    """Convert readings over time to cumulative release, corrected for sampling.

    Parameters
    ----------
    columns
        The table, which supplies settings that are columns and receives the notes.
    samples
        The readings, arranged as curves.
    row_indices : ndarray of shape (sample_count,)
        Row of the table for each point of `samples`.
    converter
        Settings that convert readings to concentrations.
    vessel
        Volumes, dose and solubility.

    Returns
    -------
    Release
        Release in percent of the dose, or in mg if there is no dose.

    Raises
    ------
    EluteError
        If a curve repeats a time, or a setting is missing or inconsistent.
    """
    samples, row_indices = select_samples(columns, samples, row_indices)
    raw_readings = samples.value
    is_blank_curve = find_blank_curves(samples, converter.blank)
    if is_blank_curve.any():
        is_formulation_row = ~is_blank_curve[samples.curve_index]
        columns.add_note(
            f"Subtracted the readings of '{samples.curves.profile_names[is_blank_curve][0]}' at each time."
        )
        samples = subtract_blank_curves(samples, is_blank_curve)
        row_indices = row_indices[is_formulation_row]
        raw_readings = raw_readings[is_formulation_row]
        converter = replace(converter, blank=0.0)
    elif converter.blank is None and find_assay_column(columns.table, AssayRole.BLANK) is None:
        validate_no_placebo(samples)

    concentrations = _compute_concentrations(columns, samples, row_indices, converter)
    volumes = read_sample_volumes(columns, vessel, samples, row_indices)
    amounts = compute_cumulative_amounts(
        samples.curve_index, samples.time, concentrations.mg_per_ml, volumes.medium, volumes.withdrawn
    )
    doses = read_setting(columns, AssayRole.DOSE, vessel.dose, row_indices, samples.curve_index)
    profiles = build_cumulative_profiles(samples, amounts, doses)
    concentrations.flags[np.isnan(profiles.value)] = "no reading"
    add_range_notes(columns, concentrations.flags)
    add_plausibility_notes(columns, profiles, has_dose=doses is not None)

    table = build_label_table(samples)
    table[samples.time_name] = samples.time
    table[samples.value_name] = raw_readings
    table[f"Concentration in medium ({concentrations.unit})"] = concentrations.values
    if doses is not None:
        table[CUMULATIVE_AMOUNT_HEADER] = amounts
    table[profiles.value_name] = profiles.value
    table["Flag"] = concentrations.flags
    if samples.is_simulated:
        table["Simulated"] = "yes"
    return Release(
        table=table,
        profiles=profiles,
        calibration=converter.calibration,
        sink=_check_sink_conditions(vessel.solubility, concentrations, volumes.medium, doses),
        settings=_describe_settings(samples, volumes, doses),
        source=samples.source,
        is_simulated=samples.is_simulated,
        notes=(*columns.table.notes, *columns.notes),
    )


def select_samples(columns: ColumnParser, samples: Profiles, row_indices: IntArray) -> tuple[Profiles, IntArray]:
    """Return `samples` and `row_indices` without the empty cells of a wide table.

    In a wide table, a curve has empty cells at the times at which only other curves were sampled.
    Raises `EluteError` if a curve repeats a time.
    """
    duplicate_message = describe_repeated_time(samples)
    if duplicate_message:
        raise EluteError(
            f"{duplicate_message} Correct the time, or keep only their mean: one sample was withdrawn, not two."
        )
    header = samples.value_name
    is_wide_table = header in columns.table.generated_headers
    is_empty = columns.table.frame[header].astype(object).fillna("").eq("").to_numpy()[row_indices] & is_wide_table
    if is_empty.any():
        columns.add_note("Empty cells were read as no sample taken. Write 'lost' where one was taken but not read.")
    return samples.select_rows(~is_empty), row_indices[~is_empty]


def build_cumulative_profiles(samples: Profiles, amounts: FloatArray, doses: FloatArray | None) -> Profiles:
    """Return `samples` with the cumulative `amounts` (mg) as values: in percent of `doses` (mg), if there are any."""
    if doses is not None and not doses.all():
        raise EluteError("The dose must be above zero.")
    return replace(
        samples,
        value=amounts if doses is None else 100 * amounts / doses,
        value_name="Release (mg)" if doses is None else "Release (%)",
        sd=np.full(len(amounts), np.nan),
        notes=(),
    )


def _compute_concentrations(
    columns: ColumnParser, samples: Profiles, row_indices: IntArray, converter: ConcentrationConverter
) -> Concentrations:
    """Convert `samples` with `converter`. At time zero nothing is released, whatever the reading."""
    concentrations = converter.convert_readings(
        columns, samples.value_name, samples.value, row_indices, samples.curve_index
    )
    is_sampled = samples.time > 0
    return replace(
        concentrations,
        values=np.where(is_sampled, concentrations.values, 0.0),
        flags=np.where(is_sampled, concentrations.flags, ""),
    )


def add_plausibility_notes(columns: ColumnParser, profiles: Profiles, *, has_dose: bool) -> None:
    """Add notes to `columns` about lost samples, and about `profiles` with an implausible peak or direction."""
    lost_count = int(np.isnan(profiles.value).sum())
    if lost_count:
        columns.add_note(
            f"{lost_count} samples have no reading. The drug that they removed was interpolated from the adjacent "
            "time points."
        )
    if has_dose:
        peak_percent = np.nanmax(profiles.value)
        if peak_percent > MAX_PLAUSIBLE_PEAK_PERCENT or peak_percent < MIN_PLAUSIBLE_PEAK_PERCENT:
            columns.add_note(
                f"Release reaches {peak_percent:.3g}% of the dose. Check the dose, the volumes and the unit of "
                "concentration."
            )
    else:
        columns.add_note(MinorNote("Without `dose`, release is an amount and not a percentage."))
    if is_mostly_decreasing(profiles.value, profiles.time, profiles.curve_index):
        columns.add_note("The cumulative release decreases. Check for a dilution that was not given, and `withdrawn`.")


def _check_sink_conditions(
    solubility: AssaySetting, concentrations: Concentrations, medium_volumes: FloatArray, doses: FloatArray | None
) -> SinkCheck | None:
    """Compare `solubility` with `doses` (mg) and `concentrations`; return None if it was not given."""
    if solubility is None:
        return None
    solubility_mg_per_ml = parse_quantity(solubility, MG_PER_ML_PER_UNIT, "mg/mL", "solubility")
    if not solubility_mg_per_ml:
        raise InvalidParameterError(parameter="solubility", value=solubility, requirement="above zero")
    if doses is None:
        raise EluteError("The sink check compares the solubility with the dose. Give `dose` too.")
    return SinkCheck(
        capacity=float((solubility_mg_per_ml * medium_volumes / doses).min()),
        saturation=float(np.nanmax(concentrations.mg_per_ml) / solubility_mg_per_ml),
    )


def build_label_table(samples: Profiles) -> pd.DataFrame:
    """Return a row for each point of `samples`, with the labels of its curve."""
    curves = samples.curves
    labels_by_header = dict(curves.labels) or {"Sample": curves.profile_names}
    if any(curves.unit_names):
        labels_by_header["Replicate"] = curves.unit_names
    if any(curves.remarks):
        labels_by_header["Remark"] = curves.remarks
    return pd.DataFrame({header: labels[samples.curve_index] for header, labels in labels_by_header.items()})


def _describe_settings(samples: Profiles, volumes: SampleVolumes, doses: FloatArray | None) -> dict[str, str]:
    """Return the ranges of `volumes` and `doses` as text, by the names that the report shows."""
    is_sampled = samples.time > 0
    return {
        "Volume": _format_range(volumes.initial, "mL"),
        "Withdrawn": _format_range(volumes.withdrawn[is_sampled], "mL"),
        "Replaced": _format_range(volumes.replaced[is_sampled], "mL"),
        "Dose (100%)": format_doses(doses),
    }


def format_doses(doses: FloatArray | None) -> str:
    """Return the range of `doses` (mg) as text."""
    return "not given" if doses is None else _format_range(doses, "mg")


def _format_range(values: FloatArray, unit: str) -> str:
    """Format `values` as "2 mL" if they are all equal, and otherwise as "2 to 5 mL"."""
    minimum = values.min(initial=np.inf)
    maximum = values.max(initial=0)
    return f"{maximum:g} {unit}" if minimum >= maximum else f"{minimum:g} to {maximum:g} {unit}"
