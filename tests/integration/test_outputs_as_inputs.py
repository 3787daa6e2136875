"""The files that one command writes, as the input of another."""

import numpy as np
import pandas as pd
import pytest

import elute

TIMES = np.array([1.0, 2, 4, 8])
RATE_CONSTANTS = np.array([0.1, 0.23, 0.17, 0.3])
CURVES = pd.DataFrame(
    {
        "Formulation": np.repeat(["F1", "F2", "F3", "F4"], len(TIMES)),
        "Polymer (%)": np.repeat([10, 20, 30, 40], len(TIMES)),
        "Time (h)": np.tile(TIMES, len(RATE_CONSTANTS)),
        "Release (%)": (-100 * np.expm1(-np.outer(RATE_CONSTANTS, TIMES))).ravel().round(1),
    }
)


def write_release(path):
    concentrations = CURVES.rename(columns={"Release (%)": "Concentration (µg/mL)"})
    elute.release(concentrations, volume=1000, withdrawn=0, dose=100, out=path)


def write_fit(path):
    elute.fit(CURVES, law=["first-order", "korsmeyer-peppas"], out=path)


def write_inspection(path):
    elute.inspect(CURVES, out=path)


def write_comparison(path):
    elute.compare(CURVES, reference="F1", out=path)


@pytest.mark.parametrize(
    ("write_output", "suffix"),
    [
        (write_release, "csv"),
        (write_release, "xlsx"),
        (write_fit, "xlsx"),
        (write_inspection, "xlsx"),
        (write_comparison, "xlsx"),
    ],
)
def test_output_gives_original_curves_and_no_derived_descriptor(write_output, suffix, tmp_path):
    path = tmp_path / f"output.{suffix}"
    write_output(path)

    assert set(elute.read(path).roles.features) <= {"Polymer (%)"}
    values = elute.fit(path, law="first-order").profiles.value
    assert sorted(values) == pytest.approx(sorted(CURVES["Release (%)"]))


def test_table_of_fits_has_no_default_target():
    with pytest.raises(elute.EluteError, match="`target`"):
        elute.read(elute.fit(CURVES, law="first-order").table)


def test_interval_limits_are_not_replicates():
    release = CURVES["Release (%)"]
    columns = {"Release (%)_pred": release, "Release (%)_lower": release - 5, "Release (%)_upper": release + 5}
    predictions = CURVES.drop(columns="Release (%)").assign(**columns)

    with pytest.raises(elute.EluteError, match="`target`"):
        elute.fit(predictions)
    assert len(elute.fit(predictions, law="first-order", target="Release (%)_pred").profiles.curves) == 4
