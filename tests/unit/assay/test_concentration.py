"""Calibration, blank, dilution and units of concentration."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.core.units import MG_PER_ML_PER_UNIT, find_unit
from tests.support.assay_samples import CONCENTRATIONS, EXPECTED_RELEASE_PERCENTS, HOURS, VESSEL_OPTIONS

DILUTIONS = np.array([1, 1, 1, 5])
ABSORBANCE_TABLE = pd.DataFrame(
    {"Time": HOURS, "Absorbance": 0.02 * CONCENTRATIONS / DILUTIONS + 0.04, "Dilution factor": DILUTIONS}
)


def test_release_applies_calibration_blank_and_dilution():
    concentrations = np.array([12.0, 20, 30])
    standards = pd.DataFrame(
        {
            "Conc. (mcg/ml)": concentrations,
            "Abs 1": 0.02 * concentrations + 0.011,
            "Abs 2": 0.02 * concentrations + 0.009,
        }
    )
    result = elute.release(ABSORBANCE_TABLE, calibration=standards, blank=0.03, **VESSEL_OPTIONS)
    assert result["Release (%)"].tolist() == pytest.approx(EXPECTED_RELEASE_PERCENTS)
    assert result["Flag"].tolist() == ["below the calibration", "", "above the calibration", "below the calibration"]


def test_release_applies_slope_and_intercept():
    result = elute.release(ABSORBANCE_TABLE, slope=0.02, intercept=0.04, **VESSEL_OPTIONS)
    assert result["Release (%)"].tolist() == pytest.approx(EXPECTED_RELEASE_PERCENTS)


@pytest.mark.parametrize("header", ["Conc (µg/mL)", "conc_ug_ml", "C [mcg/ml]", "Conc (μg mL-1)", "ug per mL"])
def test_concentration_unit_is_recognized_in_any_spelling(header):
    assert find_unit(header, MG_PER_ML_PER_UNIT) == "µg/mL"


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Time (h)": [1, 2], "Concentration (mg/5 mL)": [1, 2]}, VESSEL_OPTIONS),
        ({"Time (h)": [1, 2], "Concentration (µM)": [1, 2]}, VESSEL_OPTIONS | {"unit": "ug/mL"}),
        ({"Total drug (mg)": [10], "Free drug (%)": [20]}, {}),
    ],
)
def test_release_rejects_unconvertible_unit(columns, options):
    with pytest.raises(elute.EluteError, match="in a unit that cannot be used"):
        elute.release(pd.DataFrame(columns), **options)
