"""The Monte Carlo error that the f2 bootstrap reports."""

import numpy as np
import pytest

from tests.support.dissolution import MEANS, compare_products, simulate_product


@pytest.mark.slow
def test_monte_carlo_error_matches_sd_over_seeds():
    products = [simulate_product("Ref", MEANS, sd=5), simulate_product("Test", MEANS - 6, sd=6)]
    summaries = [compare_products(*products, seed=seed, resamples=5_000).summary for seed in range(40)]
    observed_sd = np.std([summary["f2_lower"] for summary in summaries])
    reported_error = np.mean([summary["f2_mc_error"] for summary in summaries])
    assert observed_sd == pytest.approx(reported_error, rel=0.3)
