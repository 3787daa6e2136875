"""The ensemble on simulated curves that precipitate, or whose plateau exceeds 100%."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.ensembles import fit_and_reload_ensemble

pytestmark = pytest.mark.slow

TIME = "Time (h)"
RELEASE = "Release (%)"
TIMES = np.array([1.0, 2, 4, 8, 12, 24])


def simulate_curves(polymer_contents):
    """Return curves that fall to 30% below 3% of polymer, reach 110% above 8%, and otherwise reach 94%."""
    table = pd.DataFrame({"Polymer (%)": np.repeat(polymer_contents, len(TIMES))})
    table[TIME] = np.tile(TIMES, len(polymer_contents))
    table["Formulation"] = "F" + table["Polymer (%)"].astype(str)
    retained = np.where(table["Polymer (%)"] < 3, np.exp(-table[TIME] / 21), 1)
    table[RELEASE] = np.where(table["Polymer (%)"] > 8, 110, 94) * retained * -np.expm1(-table[TIME] / 1.3)
    return table


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table = simulate_curves(np.linspace(1, 9, 17))
    table[RELEASE] += np.random.default_rng(0).normal(0, 1, len(table))
    return fit_and_reload_ensemble(table, "forest", tmp_path_factory.mktemp("falling"))


@pytest.mark.parametrize("polymer_content", [1.7, 5.2, 8.8])
def test_prediction_follows_measured_shape(model, polymer_content):
    curve = simulate_curves([polymer_content])
    np.testing.assert_allclose(elute.predict(model, curve)[f"{RELEASE}_pred"], curve[RELEASE], atol=8)


def test_limits_and_samples_of_falling_curve_fall(model):
    curve = simulate_curves([1.7])
    prediction = elute.predict(model, curve).table
    limits = prediction[[f"{RELEASE}_lower", f"{RELEASE}_upper"]].to_numpy()
    assert (limits[2] - limits[-1] > 15).all()
    samples = model.sample(curve, 200)[RELEASE]
    assert np.median(samples[:, 2] - samples[:, -1]) > 30


def test_forecast_keeps_given_fall_and_continues_it(model):
    curve = simulate_curves([1.7])
    predicted = elute.predict(model, curve, given=curve.head(4))[f"{RELEASE}_pred"]
    np.testing.assert_allclose(predicted[:4], curve[RELEASE][:4], rtol=1e-6)
    np.testing.assert_allclose(predicted[4:], curve[RELEASE][4:], atol=8)
