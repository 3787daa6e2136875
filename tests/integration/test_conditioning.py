"""The ensemble's predictions of simulated eroding depots, given a batch that is slower or faster than its recipe."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.ensembles import fit_and_reload_ensemble

pytestmark = pytest.mark.slow

TIME = "Time (days)"
TEMPERATURE = "Temperature (C)"
RELEASE = "Release (%)"
PREDICTED = f"{RELEASE}_pred"
SAMPLING_DAYS = np.array([2.0, 5, 8, 12, 16, 20, 24, 30, 38, 56])
ACCELERATION_FACTOR = 4


def simulate_batch(molecular_weight, rate_factor=1.0):
    """Return the curves at 37 and 45 °C of a batch that is half released on day 18 at 46 kDa and 37 °C."""
    progress = rate_factor * SAMPLING_DAYS / (18 * (molecular_weight / 46) ** 0.5)
    batch = {"Formulation": f"F{molecular_weight}", "Polymer MW (kDa)": molecular_weight}
    curve = pd.DataFrame({**batch, TEMPERATURE: 37, TIME: SAMPLING_DAYS, RELEASE: 2 + 94 / (1 + progress**-6)})
    accelerated_curve = curve.assign(**{TEMPERATURE: 45, TIME: SAMPLING_DAYS / ACCELERATION_FACTOR})
    return curve, accelerated_curve


def compute_mean_width(prediction):
    return (prediction[f"{RELEASE}_upper"] - prediction[f"{RELEASE}_lower"]).mean()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = pd.concat([curve for weight in range(30, 66, 3) for curve in simulate_batch(weight)], ignore_index=True)
    table[RELEASE] += rng.normal(0, 0.5, len(table))
    return fit_and_reload_ensemble(table, "forest", tmp_path_factory.mktemp("conditioning"))


@pytest.mark.parametrize("rate_factor", [0.55, 1.8])
def test_accelerated_curve_sets_rate_of_its_batch(model, rate_factor):
    curve, accelerated_curve = simulate_batch(46, rate_factor)
    prior = elute.predict(model, curve)
    posterior = elute.predict(model, curve, given=accelerated_curve)
    assert posterior.scores[RELEASE].mae < prior.scores[RELEASE].mae / 3
    assert posterior.coverage[RELEASE] >= 0.9
    assert not posterior["in_domain"].any()
    assert any("curves of its group contradict" in note for note in posterior.notes)


def test_contradicting_early_points_are_flagged_and_widen_interval(model):
    expected_curve, _ = simulate_batch(61)
    fast_curve, _ = simulate_batch(61, rate_factor=2.2)
    expected = elute.predict(model, expected_curve.iloc[4:], given=expected_curve.head(4))
    contradicted = elute.predict(model, fast_curve.iloc[4:], given=fast_curve.head(4))
    assert expected["in_domain"].all()
    assert any("given points contradict" in note for note in contradicted.notes)
    assert compute_mean_width(contradicted) > compute_mean_width(expected)
    assert contradicted.coverage[RELEASE] > 0.8


def test_agreeing_accelerated_curve_is_not_flagged(model):
    curve, accelerated_curve = simulate_batch(46)
    posterior = elute.predict(model, curve, given=accelerated_curve)
    assert posterior["in_domain"].all()
    assert posterior.scores[RELEASE].mae < 5


def test_samples_match_intervals_given_group(model):
    curve, accelerated_curve = simulate_batch(46, rate_factor=0.55)
    samples = model.sample(curve, 2000, given=accelerated_curve)[RELEASE]
    np.testing.assert_allclose(
        np.median(samples, axis=0), elute.predict(model, curve, given=accelerated_curve)[PREDICTED], atol=5
    )
