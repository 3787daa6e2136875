"""The result of `elute.release`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from elute.assay.calibration_curve import CalibrationCurve
from elute.core.result import Result, to_json_compatible
from elute.data.profiles import Profiles

# USP <1092>: sink conditions need at least three times the volume that the dose would saturate.
MIN_SINK_CAPACITY = 3
# A capacity of exactly the minimum must not fail because of rounding.
SINK_RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class SinkCheck:
    """Comparison of the drug's solubility with the dose and the measured concentrations.

    Attributes
    ----------
    capacity
        Number of doses that the medium can dissolve at its smallest volume.
    saturation
        Highest measured concentration, as a fraction of the solubility.
    """

    capacity: float
    saturation: float

    @property
    def is_satisfied(self) -> bool:
        """Whether `capacity` is at least `MIN_SINK_CAPACITY`."""
        return self.capacity >= MIN_SINK_CAPACITY * (1 - SINK_RELATIVE_TOLERANCE)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Release(Result):
    """Cumulative release, or encapsulation efficiency and loading capacity, computed from assay readings.

    Attributes
    ----------
    table : DataFrame
        One row for each sample or batch, with the readings and the values computed from them.
        ``result[column]`` returns one of its columns.
    profiles : Profiles or None
        The release curves, or None for encapsulation.
    calibration : CalibrationCurve or None
        The calibration curve, or None if the input held concentrations or masses.
    sink : SinkCheck or None
        The check of sink conditions, or None if no solubility was given.
    settings : dict of str to str
        The volumes and dose, or the definitions of EE and LC, as text by name.
    source : str
        Name of the input table.
    is_simulated : bool
        Whether the input is labeled as simulated data.
    notes : tuple of str
        Assumptions and warnings.
    """

    table: pd.DataFrame
    profiles: Profiles | None
    calibration: CalibrationCurve | None
    sink: SinkCheck | None
    settings: Mapping[str, str]
    source: str
    is_simulated: bool
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values, as the command line prints it."""
        return to_json_compatible(
            {
                "source": self.source,
                "simulated": self.is_simulated,
                "settings": self.settings,
                "calibration": None if self.calibration is None else _serialize_calibration(self.calibration),
                "sink": None if self.sink is None else _serialize_sink_check(self.sink),
                "rows": self.table,
                "notes": self.notes,
            }
        )


def _serialize_calibration(calibration: CalibrationCurve) -> dict[str, object]:
    return {
        "slope": calibration.slope,
        "intercept": calibration.intercept,
        "r2": calibration.r2,
        "range": calibration.concentration_range,
        "unit": calibration.unit,
    }


def _serialize_sink_check(sink: SinkCheck) -> dict[str, object]:
    return {"holds": sink.is_satisfied, "capacity": sink.capacity, "saturation": sink.saturation}
