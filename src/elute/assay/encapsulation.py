"""Encapsulation efficiency (EE) and loading capacity (LC) from total and free drug."""

import re
from dataclasses import dataclass

import numpy as np

from elute.assay.concentration import ConcentrationConverter, add_range_notes
from elute.assay.result import Release
from elute.core.exceptions import AmbiguousInputError, EluteError, Interpretation
from elute.core.messages import format_names
from elute.core.typing import FloatArray, StringArray
from elute.core.units import MG_PER_ML_PER_UNIT, MILLIGRAMS_PER_UNIT, find_unit
from elute.data.header_patterns import AssayRole, classify_assay_header, has_percent_unit
from elute.reading.builders.assay import AssaySetting, find_assay_column, read_setting
from elute.reading.parsing.columns import ColumnParser

# Enough headers to recognize the table, within a few lines of a terminal.
MAX_LISTED_HEADERS = 15

# Words in a header or title that say what was assayed: the liquid around the particles, or the particles.
_INDIRECT_METHOD_PATTERN = re.compile(r"(?i)\bindirect|supernatant|filtrate|\bfree\b|\b(?:un|non-?)(?:entrap|encaps)")
_DIRECT_METHOD_PATTERN = re.compile(r"(?i)\bdirect (?:method|assay)|\(direct\)|method\W+direct\b")
_PARTICLE_ASSAY_PATTERN = re.compile(r"(?i)\bdirect|dissolv|extract|\blys[ei]|digest|disrupt|pellet|solvent")


@dataclass(frozen=True, kw_only=True)
class BatchSettings:
    """The masses of each batch as the user gave them. Each is a number in mg, a text with a unit, a header or None.

    Attributes
    ----------
    total
        Drug added.
    free
        Drug that was not entrapped.
    entrapped
        Drug that was measured in the particles, by the direct method.
    carrier
        Carrier material.
    particles
        Loaded particles, including their drug.
    volume
        Volume of the solution in which the free or entrapped drug was measured, in mL by default.
    """

    total: AssaySetting
    free: AssaySetting
    entrapped: AssaySetting
    carrier: AssaySetting
    particles: AssaySetting
    volume: AssaySetting


@dataclass(frozen=True, kw_only=True)
class _DrugAmounts:
    """The `total` and `free` drug of each batch, in mg if `is_mass` and otherwise in mg/mL.

    `flags` marks readings outside the calibration range. It is None if no readings were converted.
    `is_direct` says that the entrapped drug was measured, and the free drug is the difference.
    """

    total: FloatArray
    free: FloatArray
    is_mass: bool = True
    is_direct: bool = False
    flags: StringArray | None = None


def compute_encapsulation(columns: ColumnParser, converter: ConcentrationConverter, batch: BatchSettings) -> Release:
    """Compute the EE of each row and, if the mass of the particles is known, its LC.

    Parameters
    ----------
    columns
        A table with a row for each batch. It receives the notes.
    converter
        Settings that convert readings of the supernatant to concentrations.
    batch
        The masses, or the columns that hold them.

    Returns
    -------
    Release
        The input table with EE and LC in percent, and a column of flags.

    Raises
    ------
    EluteError
        If the total or free drug cannot be determined.
    """
    table = columns.table
    drug = _read_drug_amounts(columns, converter, batch)
    flags = np.full(len(table.frame), "", object) if drug.flags is None else drug.flags
    is_inconsistent = (drug.free > drug.total) | (drug.free < 0) | (drug.total == 0)
    flags[is_inconsistent] = "free drug is not between zero and the total"
    if is_inconsistent.any():
        columns.add_note(
            f"In {is_inconsistent.sum()} rows the free drug is not between zero and the total. They are marked under "
            "'Flag'."
        )

    entrapped_drug = drug.total - drug.free
    new_columns = {
        table.get_unique_header("EE (%)", "EE (%), calculated"): _compute_percentages(entrapped_drug, drug.total)
    }
    particle_masses, loading_definition = _read_particle_masses(columns, batch, entrapped_drug)
    if particle_masses is not None and drug.is_mass:
        new_columns[table.get_unique_header("LC (%)", "LC (%), calculated")] = _compute_percentages(
            entrapped_drug, particle_masses
        )
    else:
        # Settings are printed as they are in every interface, so this text names no parameter.
        loading_definition = "not calculated: it needs the drug as a mass, and the mass of the carrier or particles"
    new_columns[table.get_unique_header("Flag")] = flags
    return Release(
        table=columns.to_output_frame().assign(**new_columns),
        profiles=None,
        calibration=converter.calibration,
        sink=None,
        settings={"EE": "entrapped / total" if drug.is_direct else "(total − free) / total", "LC": loading_definition},
        source=table.name,
        is_simulated=columns.has_simulated_rows(),
        notes=(*table.notes, *columns.notes),
    )


def _compute_percentages(numerators: FloatArray, denominators: FloatArray) -> FloatArray:
    """Return `numerators` in percent of `denominators`; NaN where the denominator is not positive."""
    return 100 * numerators / np.where(denominators > 0, denominators, np.nan)


def _read_batch_setting(columns: ColumnParser, role: AssayRole, setting: AssaySetting) -> FloatArray | None:
    """Return `setting`, or else the column with `role`, for every row; None if there is neither."""
    row_indices = np.arange(len(columns.table.frame))
    return read_setting(columns, role, setting, row_indices, row_indices)


def _read_optional_mass(columns: ColumnParser, role: AssayRole, setting: AssaySetting) -> FloatArray | None:
    """Like `_read_batch_setting`, but disregard a column that only describes the recipe, such as "Polymer (%)"."""
    header = find_assay_column(columns.table, role) if setting is None else None
    if header is not None:
        is_relative = has_percent_unit(header) or _get_concentration_unit(header)
        is_name = not find_unit(header, MILLIGRAMS_PER_UNIT) and np.isnan(columns.coerce_to_numeric(header)).all()
        if is_relative or is_name:
            return None
    return _read_batch_setting(columns, role, setting)


def _read_particle_masses(
    columns: ColumnParser, batch: BatchSettings, entrapped_drug: FloatArray
) -> tuple[FloatArray | None, str]:
    """Return the mg of loaded particles in each batch, or None if unknown, and the resulting definition of LC."""
    if batch.carrier is None:
        particle_masses = _read_optional_mass(columns, AssayRole.PARTICLES, batch.particles)
        if particle_masses is not None:
            return particle_masses, "entrapped drug / mass of the loaded particles"
    carrier_masses = _read_optional_mass(columns, AssayRole.CARRIER, batch.carrier)
    if carrier_masses is None:
        return None, ""
    return carrier_masses + entrapped_drug, "entrapped drug / (entrapped drug + carrier)"


def _get_concentration_unit(header: str | None) -> str | None:
    return find_unit(header, MG_PER_ML_PER_UNIT) if header else None


def _read_drug_amounts(columns: ColumnParser, converter: ConcentrationConverter, batch: BatchSettings) -> _DrugAmounts:
    """Read the total and free drug, from two columns of concentrations or else as masses."""
    table = columns.table
    total_header = find_assay_column(table, AssayRole.TOTAL, batch.total)
    free_header = None if batch.entrapped is not None else find_assay_column(table, AssayRole.FREE, batch.free)
    total_unit = _get_concentration_unit(total_header)
    free_unit = _get_concentration_unit(free_header)
    is_free_mass = free_header is not None and find_unit(free_header, MILLIGRAMS_PER_UNIT) is not None
    is_free_final = bool(total_unit and free_unit) or is_free_mass
    if is_free_final and (converter.has_settings or find_assay_column(table, AssayRole.DILUTION)):
        raise EluteError(f"'{free_header}' is used without conversion. Leave out any calibration, blank and dilution.")
    if total_unit and free_unit:
        return _DrugAmounts(
            total=columns.parse_numbers(str(total_header)) * MG_PER_ML_PER_UNIT[total_unit],
            free=columns.parse_numbers(str(free_header)) * MG_PER_ML_PER_UNIT[free_unit],
            is_mass=False,
        )

    total_masses = _read_batch_setting(columns, AssayRole.TOTAL, batch.total)
    if total_masses is None:
        raise EluteError(
            f"{table.name} has neither times nor a column of total drug among "
            f"{format_names(table.headers, MAX_LISTED_HEADERS)}. "
            "For release, name the times with `time`; for EE, give `total`."
        )
    reading_header = None
    signal_roles = (AssayRole.READING, AssayRole.CONCENTRATION)
    if free_header and (free_unit or converter.calibration or classify_assay_header(free_header) in signal_roles):
        reading_header = free_header
    elif free_header is None and batch.free is None:
        if batch.entrapped is not None or find_assay_column(table, AssayRole.ENTRAPPED):
            return _read_entrapped_drug(columns, converter, batch, total_masses)
        reading_header = _find_reading_header(columns)
        if reading_header is not None and _is_direct_method(columns, batch, reading_header):
            return _convert_readings(columns, converter, reading_header, batch.volume, total_masses, is_direct=True)
    if reading_header is not None:
        return _convert_readings(columns, converter, reading_header, batch.volume, total_masses, is_direct=False)

    free_masses = _read_batch_setting(columns, AssayRole.FREE, batch.free)
    if free_masses is None:
        raise EluteError(f"{table.name} has no column of free drug. Name it with `free`, or give `entrapped`.")
    return _DrugAmounts(total=total_masses, free=free_masses)


def _find_reading_header(columns: ColumnParser) -> str | None:
    """Return the header of the readings or concentrations, which may be like "Conc after lysis (µg/mL)"; or None."""
    table = columns.table
    described_headers = [
        header
        for header in table.headers
        if (_PARTICLE_ASSAY_PATTERN.search(header) or _INDIRECT_METHOD_PATTERN.search(header))
        and classify_assay_header(header.split()[0]) in (AssayRole.READING, AssayRole.CONCENTRATION)
    ]
    return (
        find_assay_column(table, AssayRole.READING)
        or find_assay_column(table, AssayRole.CONCENTRATION)
        or (described_headers[0] if len(described_headers) == 1 else None)
    )


def _read_entrapped_drug(
    columns: ColumnParser, converter: ConcentrationConverter, batch: BatchSettings, total_masses: FloatArray
) -> _DrugAmounts:
    """Return `total_masses` with the entrapped drug of `batch`, which is a mass, a concentration or a reading."""
    header = find_assay_column(columns.table, AssayRole.ENTRAPPED, batch.entrapped)
    if header is not None:
        is_signal = classify_assay_header(header) in (AssayRole.READING, AssayRole.CONCENTRATION)
        needs_conversion = converter.has_settings and not find_unit(header, MILLIGRAMS_PER_UNIT)
        if is_signal or needs_conversion or _get_concentration_unit(header):
            return _convert_readings(columns, converter, header, batch.volume, total_masses, is_direct=True)
    entrapped_masses = _read_batch_setting(columns, AssayRole.ENTRAPPED, batch.entrapped)
    assert entrapped_masses is not None
    return _DrugAmounts(total=total_masses, free=total_masses - entrapped_masses, is_direct=True)


def _is_direct_method(columns: ColumnParser, batch: BatchSettings, header: str) -> bool:
    """Return whether the readings under `header` are of dissolved particles, and not of the supernatant.

    Raises `AmbiguousInputError` if the table names neither method, but the particles were weighed or dissolved.
    """
    table = columns.table
    annotations = [text for sheet in table.source_sheets for text in (sheet.label, *sheet.annotations)]
    text = " ".join([*table.headers, *annotations]).replace("_", " ")
    is_indirect = _INDIRECT_METHOD_PATTERN.search(text) is not None
    if _DIRECT_METHOD_PATTERN.search(" ".join([table.title, *table.headers])) and not is_indirect:
        return True
    has_particle_mass = batch.particles is not None or find_assay_column(table, AssayRole.PARTICLES) is not None
    if not _PARTICLE_ASSAY_PATTERN.search(text) and (is_indirect or not has_particle_mass):
        return False
    location = table.format_cell_address(0, header)
    raise AmbiguousInputError(
        f"{location} could be the drug in the particles or the drug outside them.",
        location=location,
        interpretations=[
            Interpretation(description="dissolved particles (the direct method)", options={"entrapped": header}),
            Interpretation(description="the supernatant (the indirect method)", options={"free": header}),
        ],
    )


def _convert_readings(
    columns: ColumnParser,
    converter: ConcentrationConverter,
    header: str,
    volume: AssaySetting,
    total_masses: FloatArray,
    *,
    is_direct: bool,
) -> _DrugAmounts:
    """Return `total_masses` with the drug that `header` gives in `volume`: entrapped if `is_direct`, else free."""
    quantity = "entrapped drug" if is_direct else "free drug"
    solution = "solution" if is_direct else "supernatant"
    volumes = _read_batch_setting(columns, AssayRole.VOLUME, volume)
    if volumes is None:
        raise EluteError(f"To convert '{header}' to an amount of {quantity}, give the {solution}'s `volume`.")
    columns.add_note(f"Took the {quantity} from '{header}'.")
    row_indices = np.arange(len(columns.table.frame))
    readings = columns.parse_numbers(header, allow_annotations=True)
    concentrations = converter.convert_readings(columns, header, readings, row_indices, row_indices)
    add_range_notes(columns, concentrations.flags)
    measured_masses = concentrations.mg_per_ml * volumes
    free_masses = total_masses - measured_masses if is_direct else measured_masses
    return _DrugAmounts(total=total_masses, free=free_masses, is_direct=is_direct, flags=concentrations.flags)
