"""Fits of replicate units and of their mean."""

import pandas as pd
import pytest
from scipy.optimize import curve_fit

import elute
from tests.support.release_curves import RELEASE, TIMES, fit_curve

# Three vessels whose mean is RELEASE.
VESSELS = pd.DataFrame({"Time (h)": TIMES, "V1": RELEASE - 2, "V2": RELEASE + TIMES / 8, "V3": RELEASE + 2 - TIMES / 8})


def test_best_reports_mean_and_sd_over_units():
    result = elute.fit(VESSELS, law="weibull")
    assert result["id"].tolist() == ["V1", "V2", "V3"]
    assert result.best[["b", "b_sd"]].iloc[0].tolist() == pytest.approx([result["b"].mean(), result["b"].std()])


def test_mean_option_fits_mean_curve():
    actual = elute.fit(VESSELS, law="weibull", mean=True)["sse"].tolist()
    assert actual == pytest.approx(fit_curve(TIMES, RELEASE, law="weibull")["sse"].tolist())


def test_inverse_variance_weights_use_sd_over_units():
    sd = VESSELS[["V1", "V2", "V3"]].std(axis=1)
    expected, _ = curve_fit(lambda time, k: k * time, TIMES, RELEASE, sigma=sd)
    assert elute.fit(VESSELS, law="zero-order", mean=True, weights="1/sd2")["k"].tolist() == pytest.approx(expected)


def test_ranking_ignores_truncated_unit():
    table = pd.DataFrame(
        {"Time (h)": TIMES[:5], "V1": RELEASE[:5], "V2": RELEASE[:5] + 1, "V3": [12, 19, 27, None, None]}
    )
    assert elute.fit(table, law="zero-order, korsmeyer-peppas").best["law"].tolist() == ["korsmeyer-peppas"]
