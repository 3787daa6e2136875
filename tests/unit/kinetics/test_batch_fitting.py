"""The search for the global optimum, with and without a lag."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support import textbook
from tests.support.release_curves import fit_curve


def test_fit_finds_lag_in_densely_sampled_curve():
    time = np.linspace(0.1, 40, 400)
    noise = np.random.default_rng(0).normal(0, 0.5, len(time))
    release = textbook.compute_release("first-order", time, k=0.3, t_lag=17.33) + noise
    assert fit_curve(time, release, law="first-order+lag")["t_lag"].iloc[0] == pytest.approx(17.33, abs=0.03)


@pytest.mark.slow
@settings(max_examples=12, phases=[Phase.generate])
@given(st.lists(st.floats(0, 22), min_size=7, max_size=9), st.integers(0, 99))
def test_switch_never_increases_sse(increments, seed):
    time = np.cumsum(np.random.default_rng(seed).exponential(2, len(increments)))
    sse = fit_curve(time, np.minimum(2 + np.cumsum(increments), 104))["sse"]
    for law_name in sse.index:
        nested_law_name, _, switch = law_name.rpartition("+")
        if nested_law_name and switch != "to60" and not law_name.startswith("two-phase"):
            assert sse[law_name] <= 1.01 * sse[nested_law_name] + 1e-4, law_name
