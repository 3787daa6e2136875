"""Selection of the best law."""

import pytest

import elute
from tests.support.release_curves import make_curve_table


def test_best_law_fits_plateau_below_dose():
    best = elute.fit(make_curve_table([1, 2, 4, 8, 24, 48, 72], [14, 24, 37, 49, 55, 55.5, 55])).best.iloc[0]
    assert best["r2"] > 0.999
    assert best["fmax"] == pytest.approx(55.2, abs=0.5)
    assert "t75" not in best


def test_two_phase_law_is_reported_as_closer_fit():
    result = elute.fit(make_curve_table([1, 3, 7, 14, 21, 28, 35], [18, 22, 24, 27, 55, 85, 92], time_header="Day"))
    assert result.table.set_index("law").loc["two-phase-weibull", "r2"] > 0.995
    assert result.closer_fits["law"].str.startswith("two-phase").tolist() == [True]
    assert result.mechanisms["mechanism"].tolist() == [""]
