"""Cumulative release from readings over time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elute
from tests.support.assay_samples import CONCENTRATIONS, EXPECTED_RELEASE_PERCENTS, HOURS, SAMPLE_TABLE, VESSEL_OPTIONS
from tests.support.files import write_rows


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, EXPECTED_RELEASE_PERCENTS),
        ({"replaced": 0}, [12.5, 29.75, 45.5, 55.0]),
        ({"withdrawn": "all", "dose": "4000 ug"}, np.cumsum(CONCENTRATIONS) * 25 / 40),
        ({"withdrawn": "all", "replaced": 30}, [12.5, 50, 110, 185]),
        ({"withdrawn": 0, "volume": "0.025 L"}, CONCENTRATIONS * 1.25),
    ],
)
def test_release_matches_hand_calculation(options, expected):
    result = elute.release(SAMPLE_TABLE, **VESSEL_OPTIONS | options)
    assert result["Release (%)"].tolist() == pytest.approx(expected)

    table_with_time_zero = pd.concat([SAMPLE_TABLE.iloc[:1] * 0, SAMPLE_TABLE])
    result = elute.release(table_with_time_zero, **VESSEL_OPTIONS | options)
    assert result["Release (%)"].tolist() == pytest.approx([0, *expected])


@pytest.mark.slow
@given(st.lists(st.tuples(st.floats(0, 0.2), st.floats(0, 3), st.floats(0, 3)), min_size=2, max_size=8))
def test_release_recovers_amounts_of_simulated_vessel(sampling_steps):
    volume = 30.0
    dissolved_amount = 0.0
    rows = []
    for hour, (released_amount, withdrawn_volume, replaced_volume) in enumerate(sampling_steps, 1):
        dissolved_amount += released_amount
        rows.append((hour, dissolved_amount / volume, withdrawn_volume, replaced_volume))
        dissolved_amount *= 1 - withdrawn_volume / volume
        volume = volume - withdrawn_volume + replaced_volume
    table = pd.DataFrame(rows, columns=["Time (h)", "Conc (mg/mL)", "Sample volume (mL)", "Replaced (mL)"])

    actual = elute.release(table, volume=30)["Release (mg)"].tolist()

    expected = np.cumsum([released_amount for released_amount, _, _ in sampling_steps])
    assert actual == pytest.approx(expected, abs=1e-9)


def test_release_reads_blank_curve_and_calibration_from_workbook(tmp_path):
    rows = [
        [hour, 0.01 * concentration + 0.01 * hour, 0.005 * concentration + 0.01 * hour, 0.01 * hour]
        for hour, concentration in zip(HOURS, CONCENTRATIONS.tolist(), strict=True)
    ]
    sheets = {
        "Standards": [["Concentration (mg/L)", "Absorbance"], [2, 0.02], [20, 0.2], [60, 0.6]],
        "Run": [["Time (h)", "F1", "F2", "Blank"], *rows],
    }
    output_path = tmp_path / "release.xlsx"

    result = elute.release(write_rows(tmp_path / "run.xlsx", sheets), out=output_path, **VESSEL_OPTIONS)

    expected = [*EXPECTED_RELEASE_PERCENTS, *np.divide(EXPECTED_RELEASE_PERCENTS, 2)]
    assert result["Release (%)"].tolist() == pytest.approx(expected)
    for source in (result, output_path):
        summaries = elute.fit(source, law="higuchi").summaries.set_index("id")
        assert summaries["last_release"].to_dict() == pytest.approx({"F1": 70, "F2": 35})


def test_release_interpolates_drug_removed_by_lost_sample():
    table = SAMPLE_TABLE.assign(**{"Concentration (µg/mL)": [10, "spilled", 40, 50]})
    result = elute.release(table, **VESSEL_OPTIONS)
    np.testing.assert_allclose(result["Release (%)"], [12.5, np.nan, 53, 69.5])


@pytest.mark.parametrize(("solubility", "expected"), [(0.24, True), ("200 µg/mL", False)])
def test_release_checks_sink_conditions(solubility, expected):
    assert elute.release(SAMPLE_TABLE, solubility=solubility, **VESSEL_OPTIONS).sink.is_satisfied is expected


@pytest.mark.parametrize(
    ("options", "message_pattern"),
    [
        ({"volume": None}, "`volume`"),
        ({"withdrawn": None}, "`withdrawn`"),
        ({"withdrawn": 10, "replaced": 0}, "has 5 mL of medium"),
        ({"volume": "25 mg"}, "volume`? must be a number"),
        ({"dose": "2,5"}, "dose`? must be a number"),
        ({"volume": "2 x 25 mL"}, "volume`? must be a number"),
        ({"carrier": 5}, r"leave out \W+carrier"),
        ({"dose": 0}, "above zero"),
        ({"dose": "Weight"}, "no column 'Weight'"),
        ({"dilution": 0.1}, "1 or more"),
        ({"slope": 0.02}, "concentrations already"),
        ({"unit": "mg/mL"}, "the header says µg/mL"),
    ],
)
def test_release_rejects_invalid_setting(options, message_pattern):
    with pytest.raises(elute.EluteError, match=message_pattern):
        elute.release(SAMPLE_TABLE, **VESSEL_OPTIONS | options)


@pytest.mark.real_data
def test_release_converts_public_absorbance_file(shared):
    readings = pd.read_csv(shared / "lab-files" / "absorbance.csv")
    standards = pd.read_csv(shared / "lab-files" / "calibration.csv")

    result = elute.release(readings, calibration=standards, volume=10, withdrawn="all", dose=1)

    slope, intercept = np.polyfit(*standards.to_numpy().T, 1)
    first_curve_absorbances = readings[readings["group_name"] == "G1_4AP"]["absorbance"][::6]
    expected = np.cumsum((first_curve_absorbances - intercept) / slope).tolist()
    assert len(result.profiles.curves) == 24
    assert result.profiles.curves.profile_index.max() + 1 == 4
    assert result["Release (%)"][:20].tolist() == pytest.approx(expected)


def test_release_accepts_different_dilutions_and_times_per_curve():
    table = pd.DataFrame(
        {
            "Time (h)": [1, 2, 3, 4, 8],
            "F1 Abs": [0.1, 0.25, None, 0.2, 0.1],
            "F1 DF": ["neat", 1, None, "1:2", 5],
            "F2 Abs": [0.1, 0.25, 0.4, 0.5, None],
            "F2 DF": [1, 1, 1, 1, None],
        }
    )
    result = elute.release(table, slope=0.01, **VESSEL_OPTIONS)
    assert result["Release (%)"].tolist() == pytest.approx(EXPECTED_RELEASE_PERCENTS * 2)


def test_release_below_one_percent_is_not_read_as_fraction():
    result = elute.release(SAMPLE_TABLE, **VESSEL_OPTIONS | {"dose": 200})
    assert elute.fit(result, law="higuchi").summaries["dissolution_efficiency"][0] < 1
