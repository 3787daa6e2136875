"""Lysis, saturation and the plateau of fluorescence traces."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.data.pulse_schedule import build_periodic_pulses
from tests.support.pulsed_runs import STEPPED_TIMES, simulate_stepped_fluorescence

PULSES = build_periodic_pulses(20, 20, 20, 200)
LYSIS_TIME = 220


@pytest.mark.parametrize("pulses", [[[150, 170]], [[20, 25], [200, 230]], build_periodic_pulses(20, 20, 80, 240)])
def test_pulse_is_not_detected_as_lysis(pulses):
    table = simulate_stepped_fluorescence(pulses, 0.01)
    with pytest.raises(elute.EluteError, match="no lysis plateau"):
        elute.trace(table)
    assert len(elute.trace(table, plateau=500).table) == len(table)


def test_lysis_is_detected_after_high_release():
    result = elute.trace(simulate_stepped_fluorescence(PULSES, 0.023, LYSIS_TIME))
    np.testing.assert_allclose(result.runs["lysis"][0], LYSIS_TIME, atol=2)


def test_lysis_starts_when_lid_opens():
    table = simulate_stepped_fluorescence(PULSES, 0.005, LYSIS_TIME)
    is_lid_open = (STEPPED_TIMES > 214) & (STEPPED_TIMES < LYSIS_TIME)
    result = elute.trace(table.assign(Intensity=table["Intensity"].mask(is_lid_open, 3)))
    np.testing.assert_allclose(result.runs["lysis"][0], 214, atol=2)


def test_lysis_is_detected_in_quenched_signal():
    table = simulate_stepped_fluorescence(PULSES, 0.005, LYSIS_TIME)
    result = elute.trace(table.assign(Intensity=600 - table["Intensity"]), plateau=100)
    np.testing.assert_allclose(result.runs["lysis"][0], LYSIS_TIME, atol=2)


def test_saturation_is_detected_in_integer_counts():
    table = simulate_stepped_fluorescence(PULSES, 0.01, LYSIS_TIME)
    with pytest.raises(elute.EluteError, match="saturated"):
        elute.trace(table.assign(Intensity=(table["Intensity"] / 2).round().clip(upper=220)))


def test_saturation_before_lysis_is_detected_despite_plateau_override():
    table = simulate_stepped_fluorescence(PULSES, 0.01, LYSIS_TIME)
    with pytest.raises(elute.EluteError, match="saturated"):
        elute.trace(table.assign(Intensity=table["Intensity"].clip(upper=280)), plateau=500)


@pytest.mark.parametrize("row_count", [1, 5])
def test_triton_table_needs_no_time_column(row_count):
    triton_table = pd.DataFrame({"Intensity": [500, 501, 499, 500, 500][:row_count]})
    result = elute.trace(simulate_stepped_fluorescence([[20, 90]], 0.01), triton=triton_table)
    assert result.runs["plateau"][0] == pytest.approx(500, abs=1)
