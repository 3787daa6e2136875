"""Conversion of readings to concentrations: blank subtraction, calibration and dilution."""

from dataclasses import dataclass

import numpy as np

from elute.assay.calibration_curve import CalibrationCurve
from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.messages import format_names
from elute.core.typing import FloatArray, IntArray, StringArray
from elute.core.units import MG_PER_ML_PER_UNIT, find_unit, parse_header_unit
from elute.data.header_patterns import AssayRole, classify_assay_header
from elute.reading.builders.assay import AssaySetting, read_setting
from elute.reading.builders.stated_dilution import read_stated_dilutions
from elute.reading.builders.stated_unit import read_stated_unit
from elute.reading.parsing.columns import ColumnParser

DEFAULT_UNIT = "µg/mL"
EXAMPLE_UNITS = ("µg/mL", "mg/mL", "mg/L", "ng/mL")
# Header given to the values of a wide table that does not name its quantity.
DEFAULT_READING_HEADER = "Reading"
# The customary lower limit for the linearity of an assay.
MIN_CALIBRATION_R2 = 0.99
# Excludes infinity and values that no dilution series reaches.
MAX_DILUTION_FACTOR = 1e12
# A reading equal to that of the lowest or highest standard must not be flagged because of rounding.
LOWER_RANGE_FACTOR = 0.999999
UPPER_RANGE_FACTOR = 1.000001

ABOVE_RANGE_FLAG = "above the calibration"
BELOW_RANGE_FLAG = "below the calibration"


@dataclass(frozen=True, kw_only=True)
class Concentrations:
    """Concentrations in the undiluted medium.

    Attributes
    ----------
    values : ndarray of shape (sample_count,)
        Concentrations in `unit`; NaN for a sample without a reading.
    unit
        A key of `units.MG_PER_ML`.
    flags : ndarray of shape (sample_count,)
        Text that marks a reading outside the calibration range; otherwise empty.
    """

    values: FloatArray
    unit: str
    flags: StringArray

    @property
    def mg_per_ml(self) -> FloatArray:
        """The concentrations in mg/mL."""
        return self.values * MG_PER_ML_PER_UNIT[self.unit]


@dataclass(frozen=True, kw_only=True)
class ConcentrationConverter:
    """The user's settings for converting readings to concentrations.

    Attributes
    ----------
    calibration
        The calibration curve, or None if the readings are concentrations.
    unit
        Unit of the concentrations, as the user typed it.
    blank
        Value or column to subtract from each reading.
    dilution
        Value or column by which to multiply each concentration.
    """

    calibration: CalibrationCurve | None
    unit: str | None
    blank: AssaySetting
    dilution: AssaySetting

    @property
    def has_settings(self) -> bool:
        """Whether the user gave any of the settings."""
        return any(setting is not None for setting in (self.calibration, self.unit, self.blank, self.dilution))

    def convert_readings(
        self, columns: ColumnParser, header: str, readings: FloatArray, row_indices: IntArray, curve_indices: IntArray
    ) -> Concentrations:
        """Compute ``(reading - blank - intercept) / slope * dilution`` for each reading.

        Parameters
        ----------
        columns
            The table, which supplies settings that are columns and receives the notes.
        header
            Header of the column from which `readings` come.
        readings, row_indices, curve_indices : ndarray of shape (sample_count,)
            Each sample's reading, row of the table and curve.

        Raises
        ------
        EluteError
            If the settings contradict the column, or a required one is missing.
        """
        header_unit = find_unit(header, MG_PER_ML_PER_UNIT)
        self._validate_column(header, header_unit)
        calibration = self.calibration or CalibrationCurve(slope=1.0)
        blanks = read_setting(columns, AssayRole.BLANK, self.blank, row_indices, curve_indices)
        dilutions = read_setting(columns, AssayRole.DILUTION, self.dilution, row_indices, curve_indices)
        if dilutions is None:
            dilutions = read_stated_dilutions(columns, header, row_indices, curve_indices)
        if dilutions is not None and not ((dilutions >= 1) & (dilutions < MAX_DILUTION_FACTOR)).all():
            raise EluteError("A dilution is the factor by which a sample was diluted, so it is 1 or more: 10 for 1:10.")

        concentrations = calibration.compute_concentrations(readings if blanks is None else readings - blanks)
        is_below_quantitation_limit = columns.find_below_limit_rows(header)[row_indices] & (readings == 0)
        concentrations[is_below_quantitation_limit] = 0
        flags = _flag_out_of_range(concentrations, calibration)
        if calibration.r2 < MIN_CALIBRATION_R2:
            columns.add_note(
                f"The calibration curve has poor linearity (R² {calibration.r2:.3f}). Check its standards."
            )
        if dilutions is not None:
            concentrations = concentrations * dilutions
        unit = self._resolve_unit(columns, header_unit or calibration.unit)
        return Concentrations(values=concentrations, unit=unit, flags=flags)

    def _validate_column(self, header: str, header_unit: str | None) -> None:
        """Raise `EluteError` unless the column `header` either holds concentrations or can be calibrated."""
        role = classify_assay_header(header)
        if header_unit is not None or role is AssayRole.CONCENTRATION:
            if self.calibration is not None:
                raise EluteError(
                    f"'{header}' holds concentrations already. Leave out the calibration, or give `target`."
                )
            parse_header_unit(header, MG_PER_ML_PER_UNIT)  # Raises for a unit that is not a mass per volume.
            return
        is_instrument_reading = role is AssayRole.READING and header != DEFAULT_READING_HEADER
        if self.calibration is None and (self.unit is None or is_instrument_reading):
            message = f"'{header}' needs a calibration: give `calibration`, or `slope` and `intercept`."
            if self.unit is None:
                message += " If it holds concentrations, give their `unit`."
            raise EluteError(message)

    def _resolve_unit(self, columns: ColumnParser, table_unit: str | None) -> str:
        """Return the concentration unit, from `table_unit`, the user's `unit`, the table's text or the default."""
        user_unit = find_unit(self.unit, MG_PER_ML_PER_UNIT) if self.unit else None
        if self.unit and not user_unit:
            raise InvalidParameterError(
                parameter="unit",
                value=self.unit,
                requirement=f"a mass per volume, such as {format_names(EXAMPLE_UNITS)}",
            )
        if (
            user_unit
            and table_unit
            and not np.isclose(MG_PER_ML_PER_UNIT[user_unit], MG_PER_ML_PER_UNIT[table_unit], atol=0)
        ):
            raise EluteError(f"`unit` is {user_unit}, but the header says {table_unit}. Leave it out.")
        unit = table_unit or user_unit or read_stated_unit(columns.table, DEFAULT_UNIT)
        if unit is None:
            columns.add_note(
                f"The concentrations have no unit, and were taken as {DEFAULT_UNIT}. `unit` gives another."
            )
        return unit or DEFAULT_UNIT


def add_range_notes(columns: ColumnParser, flags: StringArray) -> None:
    """Add a note to `columns` with the number of `flags` above, and below, the calibration range."""
    advice_by_flag = {ABOVE_RANGE_FLAG: "Dilute them and read again", BELOW_RANGE_FLAG: "They are less certain"}
    for flag, advice in advice_by_flag.items():
        flagged_count = int((flags == flag).sum())
        if flagged_count:
            columns.add_note(
                f"{flagged_count} of {len(flags)} readings are {flag} range. {advice}; they are marked under 'Flag'."
            )


def _flag_out_of_range(concentrations: FloatArray, calibration: CalibrationCurve) -> StringArray:
    """Return a flag for each of `concentrations`, which is empty within the range of `calibration`."""
    lower_limit, upper_limit = calibration.concentration_range
    is_above = concentrations > upper_limit * UPPER_RANGE_FACTOR
    is_below = concentrations < lower_limit * LOWER_RANGE_FACTOR
    return np.select([is_above, is_below], [ABOVE_RANGE_FLAG, BELOW_RANGE_FLAG], "").astype(object)
