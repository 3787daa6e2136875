"""The linear calibration curve that relates concentration to an instrument's reading."""

from dataclasses import dataclass, field

import numpy as np

from elute.core.exceptions import DataError
from elute.core.typing import FloatArray

# A line passes through any two standards, so R² is informative only from three.
MIN_STANDARDS_FOR_R2 = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class CalibrationCurve:
    """The line ``reading = slope * concentration + intercept``.

    Attributes
    ----------
    slope
        Change of the reading per `unit` of concentration.
    intercept
        Reading at zero concentration.
    unit
        Unit of the concentrations, or None if unknown.
    standard_concentrations, standard_readings : ndarray of shape (standard_count,)
        The standards to which the line was fitted. Empty if the user gave the slope.
    """

    slope: float
    intercept: float = 0.0
    unit: str | None = None
    standard_concentrations: FloatArray = field(default_factory=lambda: np.empty(0), repr=False)
    standard_readings: FloatArray = field(default_factory=lambda: np.empty(0), repr=False)

    def compute_concentrations(self, sample_readings: FloatArray) -> FloatArray:
        """Return the concentration, in `unit`, that corresponds to each of `sample_readings`."""
        return (sample_readings - self.intercept) / self.slope

    @property
    def r2(self) -> float:
        """Coefficient of determination of the standards; NaN for fewer than `MIN_STANDARDS_FOR_R2`."""
        if len(self.standard_concentrations) < MIN_STANDARDS_FOR_R2:
            return np.nan
        return float(np.corrcoef(self.standard_concentrations, self.standard_readings)[0, 1] ** 2)

    @property
    def concentration_range(self) -> tuple[float, float]:
        """Lowest positive and highest standard concentration; unbounded without standards."""
        positive_concentrations = self.standard_concentrations[self.standard_concentrations > 0]
        if not len(positive_concentrations):
            return -np.inf, np.inf
        return float(positive_concentrations.min()), float(positive_concentrations.max())


def fit_calibration_curve(
    concentrations: FloatArray, readings: FloatArray, unit: str | None, source: str
) -> CalibrationCurve:
    """Fit a calibration curve with an intercept by ordinary least squares.

    Parameters
    ----------
    concentrations, readings : ndarray of shape (standard_count,)
        The standards. A pair with a NaN is skipped.
    unit
        Unit of `concentrations`, or None if unknown.
    source
        Name of the file or sheet of standards, for error messages.

    Raises
    ------
    DataError
        If the standards do not determine a line with a positive slope.
    """
    is_complete = ~np.isnan(concentrations) & ~np.isnan(readings)
    concentrations = concentrations[is_complete]
    readings = readings[is_complete]
    if len(np.unique(concentrations)) < 2 or np.ptp(readings) == 0:
        raise DataError(
            f"{source} needs at least two standards with different concentrations and readings.", location=source
        )
    slope, intercept = np.polyfit(concentrations, readings, 1).tolist()
    if slope <= 0:
        raise DataError(
            f"In {source} the reading does not increase with the concentration. Check its columns.", location=source
        )
    return CalibrationCurve(
        slope=slope, intercept=intercept, unit=unit, standard_concentrations=concentrations, standard_readings=readings
    )
