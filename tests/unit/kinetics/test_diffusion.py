"""Diffusion coefficients from Crank's laws."""

import pytest

import elute
from tests.support import textbook
from tests.support.release_curves import RELEASE, TIMES, fit_curve, make_curve_table


def test_fit_recovers_diffusion_coefficient_from_size():
    expected_cm2_per_s = 1e-11
    radius_cm = 25e-4
    release = textbook.compute_release("crank-sphere", TIMES, k=expected_cm2_per_s * 3_600 / radius_cm**2)
    actual = fit_curve(TIMES, release, law="crank-sphere", size="50 µm")["d_cm2_per_s"].iloc[0]
    assert actual == pytest.approx(expected_cm2_per_s, rel=1e-3, abs=0)


def test_size_requires_time_unit():
    with pytest.raises(elute.EluteError, match="unit of time"):
        elute.fit(make_curve_table(TIMES, RELEASE, time_header="Time"), size="50 um")
