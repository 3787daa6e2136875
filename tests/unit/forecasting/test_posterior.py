"""Conditioning of the prior, and the summaries of a posterior."""

import numpy as np
import pytest

from elute.forecasting.library import LOG_TIME_NODES, to_root_scale
from elute.forecasting.posterior import Posterior, PriorForecaster, Readings
from elute.forecasting.prior import sample_prior
from elute.forecasting.product_kinds import get_families
from elute.forecasting.summaries import choose_next_sampling_time, estimate_release_time

PROBABILITIES = np.array([0.5, 0.05, 0.95])
FIRST_WEEK = np.array([0.25, 1, 2, 3, 5, 7])


@pytest.fixture(scope="module")
def forecaster():
    return PriorForecaster()


def compute_interval(forecaster, times, fractions, time, standard_error=0.0):
    """Return the median and the 90% limits at `time`."""
    readings = Readings(np.array(times, float), np.array(fractions, float), np.full(len(times), standard_error))
    return forecaster.condition(readings).compute_quantiles(np.array([time], float), PROBABILITIES)[0]


def make_known_posterior(release_functions):
    """Return a posterior with one draw for each function of time, whose last reading is at time 10."""
    paths = np.column_stack([function(10 * np.exp(LOG_TIME_NODES)) for function in release_functions])
    return Posterior(
        last_time=10, scale=1, root_paths=to_root_scale(paths), root_noise=np.zeros(paths.shape[1]), misfit=1
    )


def test_intervals_cover_independent_draws_of_the_prior(forecaster):
    rng = np.random.default_rng(1)
    times = np.array([0.1, 0.25, 0.5, 1, 4])
    curves = sample_prior(300, get_families(None), rng).compute_release(times).T + rng.normal(
        0, 0.005, (300, len(times))
    )
    _, lower, upper = np.transpose([compute_interval(forecaster, times[:-1], curve[:-1], 4) for curve in curves])
    assert 0.86 < np.mean((lower <= curves[:, -1]) & (curves[:, -1] <= upper)) < 0.97


@pytest.mark.parametrize("times", [FIRST_WEEK, np.linspace(0.01, 7, 5_000)], ids=["sparse", "dense"])
def test_first_order_curve_is_continued(forecaster, times):
    median, lower, upper = compute_interval(forecaster, times, 1 - np.exp(-times / 8), 14)
    expected = 1 - np.exp(-14 / 8)
    assert median == pytest.approx(expected, abs=0.06)
    assert lower < expected < upper < lower + 0.35


@pytest.mark.parametrize("burst", [0, 0.03, 0.1, 0.25])
def test_flat_first_week_allows_both_a_late_phase_and_none(forecaster, burst):
    fractions = burst * (1 - np.exp(-FIRST_WEEK / 0.2)) + 0.001 * FIRST_WEEK
    _, lower, upper = compute_interval(forecaster, FIRST_WEEK, fractions, 42)
    assert lower < burst + 0.05
    assert upper > 0.8


def test_falling_curve_keeps_falling(forecaster):
    median, lower, _ = compute_interval(forecaster, [5, 10, 20, 30, 45, 60], [0.5, 0.75, 0.8, 0.72, 0.6, 0.52], 120)
    assert lower < median < 0.52


@pytest.mark.parametrize("plateau", [1.12, 1.4, 3])
def test_release_above_the_dose_is_not_capped(forecaster, plateau):
    median, lower, upper = compute_interval(forecaster, FIRST_WEEK, plateau * (1 - np.exp(-FIRST_WEEK)), 10)
    assert median == pytest.approx(plateau, rel=0.08)
    assert lower < plateau < upper


def test_interval_narrows_with_more_readings(forecaster):
    fractions = 1 - np.exp(-FIRST_WEEK / 8)
    widths = [np.ptp(compute_interval(forecaster, FIRST_WEEK[:count], fractions[:count], 14)) for count in (1, 2, 6)]
    assert min(widths[:2]) > 0.45 > widths[2]


def test_release_time_matches_known_paths():
    posterior = make_known_posterior([lambda t: 1 - np.exp(-t / 40)] * 3 + [lambda t: 0.6 * t / (t + 40)])
    release_time = estimate_release_time(posterior, 0.8, PROBABILITIES)
    assert release_time.median == pytest.approx(40 * np.log(5), rel=0.01)
    assert (release_time.upper, release_time.probability) == (np.inf, 0.75)


@pytest.mark.parametrize(
    ("release_function", "expected"),
    [(lambda t: t / 100, 20), (lambda t: t / 1_000, 30), (lambda t: t, 11), (lambda t: 0 * t + 0.9, np.nan)],
    ids=["one step", "latest", "earliest", "ended"],
)
def test_next_sampling_time(release_function, expected):
    posterior = make_known_posterior([release_function])
    assert choose_next_sampling_time(posterior) == pytest.approx(expected, rel=0.01, nan_ok=True)
