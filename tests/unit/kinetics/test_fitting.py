"""The table of fits: invariances, statistics and statuses."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

import elute
from tests.support import textbook
from tests.support.release_curves import RELEASE, TIMES, fit_curve


@pytest.fixture(scope="module")
def baseline_fits():
    """All default laws, fitted in hours and percent."""
    return fit_curve(TIMES, RELEASE)


@pytest.mark.parametrize("time_factor", [60, 3_600, 1 / 24])
def test_fit_is_invariant_to_time_unit(baseline_fits, time_factor):
    actual = fit_curve(TIMES * time_factor, RELEASE)
    assert actual["status"].tolist() == baseline_fits["status"].tolist()
    for column, scale in {"sse": 1, "rank": 1, "t50": time_factor, "mdt": time_factor, "n": 1}.items():
        np.testing.assert_allclose(actual[column], baseline_fits[column] * scale, rtol=1e-5)


def test_fit_ignores_time_zero_and_missing_reading(baseline_fits):
    actual = fit_curve(np.r_[0, TIMES, 30], np.r_[0, RELEASE, np.nan])
    pd.testing.assert_frame_equal(actual, baseline_fits)


def test_fit_reports_fractions_for_fractional_release(baseline_fits):
    actual = elute.fit(pd.DataFrame({"Time (h)": TIMES, "Mt/M∞": RELEASE / 100})).table.set_index("law")
    for column, scale in {"sse": 1e-4, "fmax": 0.01, "t50": 1, "weight": 1}.items():
        np.testing.assert_allclose(actual[column], baseline_fits[column] * scale, rtol=1e-4, atol=1e-12)


def test_fit_to_60_percent_has_separate_exponent_and_no_rank(baseline_fits):
    assert baseline_fits.loc["korsmeyer-peppas+to60", "n"] == pytest.approx(0.593, abs=5e-4)
    assert baseline_fits.loc["korsmeyer-peppas", "n"] == pytest.approx(0.486, abs=5e-4)
    assert np.isnan(baseline_fits.loc["korsmeyer-peppas+to60", "rank"])


def test_akaike_weights_sum_to_one(baseline_fits):
    assert baseline_fits["weight"].sum() == pytest.approx(1)


@pytest.mark.parametrize(("weights", "sigma"), [("none", np.ones(8)), ("1/y", np.sqrt(RELEASE)), ("1/y²", RELEASE)])
def test_intervals_and_criteria_match_scipy(weights, sigma):
    def compute_weibull(time, a, b, fmax):
        return textbook.compute_release("weibull", time, a=a, b=b, fmax=fmax)

    (a, b, fmax), covariance = curve_fit(compute_weibull, TIMES, RELEASE, [5, 1, 100], sigma)
    a_half_width, _, fmax_half_width = stats.t.ppf(0.975, 5) * np.sqrt(np.diag(covariance))
    sse = (((compute_weibull(TIMES, a, b, fmax) - RELEASE) / sigma) ** 2).sum()

    row = fit_curve(TIMES, RELEASE, law="weibull+fmax", weights=weights).iloc[0]

    assert row[["a", "b", "fmax", "sse"]].tolist() == pytest.approx([a, b, fmax, sse], rel=1e-4)
    assert row["fmax_lower"] == pytest.approx(fmax - fmax_half_width, rel=1e-3)
    assert row["fmax_upper"] == pytest.approx(fmax + fmax_half_width, rel=1e-3)
    assert row["a_upper"] == pytest.approx(a * np.exp(a_half_width / a), rel=1e-3)
    assert row["aicc"] == pytest.approx(8 * np.log(sse / 8) + 6 + 24 / 4, abs=1e-4)
    assert row["aic_ddsolver"] == pytest.approx(8 * np.log(sse) + 6, abs=1e-4)


def test_fit_reports_status_and_note_for_each_row():
    table = pd.DataFrame({"Time (h)": [2, 8, 24], "Colon": ["ND", 35, 80], "Placebo": [0, 0, 0], "Fast": [60, 85, 95]})
    rows = elute.fit(table, law="first-order, zero-order+lag, weibull+lag+fmax").table
    assert rows["status"].to_numpy().reshape(3, 3).tolist() == [
        ["ok", "ok", "too few points"],
        ["failed", "failed", "too few points"],
        ["ok", "at bound", "too few points"],
    ]
    assert rows["note"][2] == "needs 5 times after zero"
    assert rows["note"][3] == "nothing was released"
    assert rows["note"][7] == "t_lag is at its bound"
    assert rows["sse"].isna().tolist() == rows["status"].isin(["failed", "too few points"]).tolist()


@pytest.mark.slow
@pytest.mark.real_data
def test_fit_is_no_worse_than_published_liposome_fits(shared):
    release_path = shared / "liposomes" / "release.csv"
    readings = pd.read_csv(release_path).query("`time (Hrs)` > 1e-9")
    published = pd.read_csv(shared / "liposomes" / "published_fits.csv")
    published["law"] = published["Model"].str.lower().str.replace("_", "-")
    published["id"] = published["IVR_ID"].astype(str)

    fits = elute.fit(release_path, law=list(published["law"].unique())).table.merge(published.dropna())

    assert len(fits) > 900
    for row in fits.itertuples():
        time, release = readings.loc[readings["IVR_ID"] == row.IVR_ID, ["time (Hrs)", "release_percent"]].to_numpy().T
        parameters = textbook.parse_published_parameters(row.law, row.Optimized_Parameters)
        published_sse = ((textbook.compute_release(row.law, time, **parameters) - release) ** 2).sum()
        assert row.sse <= published_sse * (1 + 1e-7), (row.id, row.law)
